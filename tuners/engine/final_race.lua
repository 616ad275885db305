--- Times a search's winner afresh, against the baseline and the profile-guided build.
---
--- The problem. The winner is the fastest of many noisy measurements, so part of its gain in the search is luck.
---
--- The idea. It is built again, and races its rivals in new rounds. Each round runs every program once, in an order
--- that rotates, and gives one ratio for each rival. The winner stands only if the whole interval of those ratios
--- shows a gain.
---
--- Why it is right. These runs had no part in choosing the winner, so they hold none of that luck. To stop as soon as
--- the result looks good would bring luck back, so the race ends early only when it is beyond all doubt.
local candidates = require("lope.candidates")
local core = require("lope.core")
local lap_times = require("lope.laps")
local lists = require("lope.util.lists")
local paired = require("lope.paired")
local stats = require("lope.util.stats")

local final_race = {}

local FEWEST_PAIRS, MOST_PAIRS = 5, 60

--- The profile-guided build is an ordinary one, and not the best of many tries, so less confidence is asked of it.
local CONFIDENCE, GUIDED_CONFIDENCE, BEYOND_DOUBT = 0.95, 0.6, 0.9999

final_race.FEWEST_PAIRS = FEWEST_PAIRS

--- Why a program is not clearly faster than a rival; nil if it is.
---@param laps lope.Lap[]
---@param rival lope.Lap[]
---@param confidence number
---@return string?
local function doubt(laps, rival, confidence)
  local speedup = paired.speedup(lap_times.ratios(rival, laps), confidence)
  if speedup.low <= 1 or speedup.ratio < lap_times.LEAST_GAIN then
    return ("it is %.3f to %.3f times as fast (%g%% interval)"):format(speedup.low, speedup.high, confidence * 100)
  end
  local command = lap_times.lost_command(laps, rival, lap_times.LEAST_GAIN)
  return command and ("it is slower with run command %d"):format(command)
end

--- Times a program, the baseline and the profile-guided build in rounds, in an order that rotates.
---@param timing lope.Timing
---@param built lope.TimedProgram
---@param deadline number
---@return table<lope.TimedProgram, lope.Lap[]>? laps
---@return string? why
local function compare(timing, built, deadline)
  local sides, laps = lists.join({ built, timing.base }, { timing.guided ~= built and timing.guided or nil }), {}
  for _, side in ipairs(sides) do
    laps[side] = {}
  end
  for round = 1, MOST_PAIRS do
    local started = core.clock()
    for place = 1, #sides do
      local side = sides[(place + round) % #sides + 1]
      local lap, failure = timing:final_lap(side, laps[side][1], laps[built][1])
      if failure then
        return nil, failure.error_details
      end
      laps[side][round] = lap
    end
    if round >= FEWEST_PAIRS then
      local is_open = lists.any(lists.slice(sides, 2), function(rival)
        return doubt(laps[built], laps[rival], BEYOND_DOUBT)
      end)
      local next_round_ends = core.clock() + (core.clock() - started)
      if not is_open or next_round_ends > deadline then
        break
      end
    end
  end
  return laps
end

--- Builds a candidate afresh and times it against the baseline, and against the profile-guided build.
---@param timing lope.Timing
---@param candidate table?
---@param seconds number
---@return lope.Artifact? artifact Nil unless it is clearly faster than the baseline.
---@return string? why
function final_race.confirm(timing, candidate, seconds)
  if not candidate then
    return timing:artifact(timing.base, timing.baseline)
  end
  local deadline, guided = core.clock() + seconds * 0.8, timing.guided
  local is_guided = candidates.key(candidate) == timing.guided_key
  local built = is_guided and guided or timing:build(candidate)
  local _ <close> = not is_guided and built.folder or nil
  local failure = built.failure or timing.misbehaved[built.hash] -- A program may go wrong in only some runs.
  if failure then
    return nil, failure.error_details
  end
  -- The profile-guided build has already raced if it follows a winner that gave way.
  local laps, why = is_guided and timing.final or nil, nil
  if not laps then
    laps, why = compare(timing, built, deadline)
  end
  if not laps then
    return nil, why
  end
  timing.final = laps
  why = doubt(laps[built], laps[timing.base], is_guided and GUIDED_CONFIDENCE or CONFIDENCE)
  if why then
    return nil, "no gain: " .. why
  end

  local baseline = stats.median(lists.pluck(laps[timing.base], "total"))
  local speedup = paired.speedup(lap_times.ratios(laps[timing.base], laps[built]), CONFIDENCE)
  local artifact = timing:artifact(built, baseline / speedup.ratio)
  artifact.baseline, artifact.extra.speedup = baseline, speedup
  if is_guided then
    artifact.extra.guided = { cost = artifact.cost }
  elseif guided then
    local beyond = paired.speedup(lap_times.ratios(laps[guided], laps[built]), CONFIDENCE)
    artifact.extra.guided = { cost = artifact.cost * beyond.ratio, speedup = beyond }
    why = doubt(laps[built], laps[guided], CONFIDENCE)
    if why and not doubt(laps[guided], laps[timing.base], GUIDED_CONFIDENCE) then
      artifact.gives_way = "against the profile-guided build, " .. why
    end
  end
  return artifact
end

return final_race
