--- Compares tuners in pairs. The seeds of a benchmark are averaged first, so that each program counts
--- once and the interval is over programs.
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local stats = require("lope.util.stats")

---@class lope.Pair
---@field tuner string
---@field against string
---@field wins integer Benchmarks on which the tuner itself reached more.
---@field ties integer
---@field losses integer
---@field ratio number? The geomean of its score over the other's, where both are positive.
---@field low number?
---@field high number?

local TIE = 1e-9

---@param tuner string
---@param against string
---@param scores table<string, table<string, number>> By tuner, then by benchmark.
---@return lope.Pair
local function compare(tuner, against, scores)
  local pair, ratios = { tuner = tuner, against = against, wins = 0, ties = 0, losses = 0 }, {}
  for _, benchmark in ipairs(lists.keys(scores[tuner])) do
    local ours, theirs = scores[tuner][benchmark], scores[against][benchmark]
    if theirs then
      local outcome = ours > theirs and "wins" or "losses"
      if math.abs(ours - theirs) <= TIE then
        outcome = "ties"
      end
      pair[outcome] = pair[outcome] + 1
      if ours > 0 and theirs > 0 then
        table.insert(ratios, ours / theirs)
      end
    end
  end
  pair.ratio = ratios[1] and stats.geomean(ratios)
  pair.low, pair.high = stats.geomean_interval(ratios, 0.95)
  return pair
end

---@param report lope.Report
---@return lope.Pair[]
return function(report)
  local tuners, scores, found = lists.pluck(report.tuners, "tuner"), {}, {}
  for _, tuner in ipairs(tuners) do
    scores[tuner] = {}
  end
  for _, summary in ipairs(report.benchmarks) do
    scores[summary.tuner][summary.benchmark] = summary.own_geomean
  end
  for i, tuner in ipairs(tuners) do
    for _, against in ipairs(lists.slice(tuners, i + 1)) do
      table.insert(found, compare(tuner, against, scores))
    end
  end
  return json.array(lists.filter(found, function(pair)
    return pair.wins + pair.ties + pair.losses > 0
  end))
end
