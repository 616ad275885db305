--- Statistics for two programs that were timed side by side.
---
--- A machine's speed drifts by more than most edits gain, so times from different moments cannot be
--- compared. Each round therefore runs both programs, and gives one ratio. An interruption spoils a
--- single ratio by a lot, so the highest and lowest are trimmed (Tukey and McLaughlin's interval).
local lists = require("lope.util.lists")
local stats = require("lope.util.stats")

local paired = {}

--- The share of the ratios that is trimmed at each end.
local TRIMMED = 0.2

---@class lope.Speedup
---@field ratio number
---@field low number
---@field high number
---@field confidence number
---@field pairs integer

--- The ratios in order, and how many at each end are not to be trusted.
---@param ratios number[]
---@return number[] sorted
---@return integer trimmed
local function ranked(ratios)
  local sorted = lists.join(ratios)
  table.sort(sorted)
  return sorted, #sorted == 3 and 1 or math.floor(#sorted * TRIMMED)
end

--- The typical ratio.
---@param ratios number[]
---@return number
function paired.typical(ratios)
  local sorted, trimmed = ranked(ratios)
  return stats.geomean(lists.slice(sorted, trimmed + 1, #sorted - trimmed))
end

--- The typical ratio with its interval. It needs five ratios or more.
---@param ratios number[]
---@param confidence number
---@return lope.Speedup
function paired.speedup(ratios, confidence)
  local sorted, trimmed = ranked(ratios)
  local count, kept = #sorted, #sorted - 2 * trimmed
  local clamped = lists.map(sorted, function(ratio)
    return math.min(math.max(ratio, sorted[trimmed + 1]), sorted[count - trimmed])
  end)
  local logs = lists.map(clamped, math.log)
  local mean, squares = stats.mean(logs), 0
  for _, value in ipairs(logs) do
    squares = squares + (value - mean) ^ 2
  end
  local margin = math.exp(stats.t_quantile(confidence, kept - 1) * math.sqrt(squares / (kept * (kept - 1))))
  local ratio = paired.typical(ratios)
  return { ratio = ratio, low = ratio / margin, high = ratio * margin, confidence = confidence, pairs = count }
end

--- The standard deviation of a ratio's logarithm, from the ratios of one program to itself.
---@param ratios number[]
---@return number
function paired.noise(ratios)
  return 1.48 * stats.median(lists.map(ratios, function(ratio)
    return math.abs(math.log(ratio))
  end))
end

return paired
