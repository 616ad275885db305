--- Gives each candidate of a search for run time its cost.
---
--- The problem. A machine's speed drifts by more than most edits gain, and single runs are noisy. A search that
--- compared each time with the least so far would soon hold one lucky time that nothing could beat.
---
--- The idea. A candidate is never compared with a time from earlier. It races the leader, which is the search's best
--- so far: each round runs both, until it is plain which is faster. Its cost is the leader's cost, multiplied by the
--- ratio of their times. That cost is below the leader's only if the candidate has clearly won.
---
--- Why it is right. Drift slows both programs of a round alike, so it leaves their ratio alone. A candidate may
--- still win by luck, so no cost from here is reported. final_race.lua times the winner again.
local lap_times = require("lope.laps")
local lists = require("lope.util.lists")
local paired = require("lope.paired")

--- A candidate in a race. It has a `cost` once its race is over, which is false for a failure.
---@class lope.Entry
---@field built lope.TimedProgram
---@field laps lope.Lap[]
---@field cost number|false|nil
---@field failure lope.Failure?
---@field ratio number? Its time over the leader's, as measured, even where that is within the noise.

local search_race = {}

local LEAST_GAIN = lap_times.LEAST_GAIN
local FEWEST_ROUNDS, MOST_ROUNDS = 3, 16

--- Margins, in standard errors. An entry must lead by the first to win early, and by the second to win in the last
--- round. It is out once it falls short of the least gain by the third.
local EARLY_MARGIN, LAST_MARGIN, STAYING_MARGIN = 3, 1.7, 0.7

--- An entry is out after one round if it took over so many seconds, and so many times as long as the leader.
local DEAR_SECONDS, LOSER = 0.2, 1.3

--- The noise is estimated from so many of the latest laps.
local NOISE_SAMPLES = 100

--- Learns the noise from the last two of one program's laps. A lap that was reused tells nothing.
---@param timing lope.Timing
---@param laps lope.Lap[]
function search_race.learn_noise(timing, laps)
  local latest, before = laps[#laps], laps[#laps - 1]
  if before and latest ~= before then
    table.insert(timing.repeats, latest.total / before.total)
  end
  if #timing.repeats > NOISE_SAMPLES then
    table.remove(timing.repeats, 1)
  end
end

--- What an entry costs against the leader, once its laps so far settle that.
---@param timing lope.Timing
---@param entry lope.Entry
---@param leader lope.Entry
---@return number? factor By which the leader's cost is multiplied. Nil if the race must go on.
---@return number? ratio As it was measured.
local function judge(timing, entry, leader)
  local rounds, ratios = #entry.laps, lap_times.ratios(entry.laps, leader.laps)
  -- Two ratios are too few to trim, so the entry has the benefit of the better one.
  local ratio = rounds == 2 and math.min(ratios[1], ratios[2]) or paired.typical(ratios)
  local standard_error = math.exp(paired.noise(timing.repeats) / math.sqrt(rounds))
  local margin = standard_error ^ (rounds < MOST_ROUNDS and EARLY_MARGIN or LAST_MARGIN)
  local is_faster = rounds >= FEWEST_ROUNDS and ratio * math.max(margin, LEAST_GAIN) < 1

  -- The profile-guided build takes the lead unless it is clearly slower, as edits tend to gain more with a profile.
  if entry.built == timing.guided then
    if rounds >= FEWEST_ROUNDS and ratio > margin * LEAST_GAIN then
      return ratio, ratio
    elseif is_faster or rounds == MOST_ROUNDS then
      return math.min(ratio, 1 / math.sqrt(LEAST_GAIN)), ratio
    end
    return nil
  end

  local is_out = ratio > standard_error ^ STAYING_MARGIN / LEAST_GAIN
  if rounds == 1 then
    is_out = ratio > LOSER * standard_error and entry.laps[1].total > DEAR_SECONDS
  end
  if is_faster and not lap_times.lost_command(entry.laps, leader.laps, standard_error * LEAST_GAIN) then
    return ratio, ratio
  elseif is_out or rounds == MOST_ROUNDS then
    return math.max(ratio, math.sqrt(LEAST_GAIN)), ratio
  end
end

--- Runs some entries and the leader in turn, until each has a cost.
---@param timing lope.Timing
---@param entries lope.Entry[]
local function race(timing, entries)
  local leader, cost = { built = timing.leader.built, laps = {} }, timing.leader.cost
  while entries[1] do
    local order = lists.join(entries)
    -- The leader runs in the middle, so that it is near all the others in time. A lone entry and it take turns.
    table.insert(order, (#order + #leader.laps % 2) // 2 + 1, leader)
    for _, entry in ipairs(order) do
      local lap, failure = timing:search_lap(entry.built)
      if failure and entry == leader then -- The leader goes wrong now and then, so the baseline takes its place.
        timing:restart()
        for _, each in ipairs(entries) do
          each.cost, each.failure = false, failure
        end
        return
      elseif failure then
        entry.cost, entry.failure = false, failure
      end
      entry.laps[#entry.laps + 1] = lap
    end
    search_race.learn_noise(timing, leader.laps)
    entries = lists.filter(entries, function(entry)
      if entry.cost == nil then
        local factor, ratio = judge(timing, entry, leader)
        entry.cost, entry.ratio = factor and cost * factor, ratio
      end
      return entry.cost == nil
    end)
  end
end

--- Races programs against the leader. Those with the same code share an entry, also from one batch to the next.
---@param timing lope.Timing
---@param programs lope.TimedProgram[]
---@param entries lope.Entry[] Gets the entry of each program before the race, which may be cancelled.
function search_race.run(timing, programs, entries)
  local leader = timing.leader.built --[[@as lope.TimedProgram]]
  local fresh, is_fresh = {}, {}
  timing.timed[leader.hash] = { built = leader, laps = {}, cost = timing.leader.cost }
  for i, built in ipairs(programs) do
    local known = timing.timed[built.hash]
    if built.failure then
      entries[i] = { built = built, laps = {}, cost = false, failure = built.failure }
    elseif known and (known.cost ~= nil or is_fresh[known]) then
      entries[i] = known
    else
      entries[i] = { built = built, laps = {} }
      timing.timed[built.hash], is_fresh[entries[i]] = entries[i], true
      table.insert(fresh, entries[i])
    end
  end
  race(timing, fresh)
end

return search_race
