--- Averages and confidence intervals.
local lists = require("lope.util.lists")

local stats = {}

---@param values number[]
---@return number
function stats.mean(values)
  local sum = 0.0
  for _, value in ipairs(values) do
    sum = sum + value
  end
  return #values > 0 and sum / #values or 0.0
end

---@param values number[]
---@return number
function stats.median(values)
  local sorted = lists.join(values)
  table.sort(sorted)
  return (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2
end

local function all_positive(values)
  return #values > 0 and #values == #lists.filter(values, function(value)
    return value > 0
  end)
end

--- 0 when there are no values or one is not positive, as on CompilerGym's leaderboard.
---@param values number[]
---@return number
function stats.geomean(values)
  return all_positive(values) and math.exp(stats.mean(lists.map(values, math.log))) or 0.0
end

--- Student's t distribution: the share of it within ±t, by the series for whole degrees.
local function central_share(t, degrees)
  local angle = math.atan(t / math.sqrt(degrees))
  local cosine, odd = math.cos(angle), degrees % 2
  local term, sum = odd == 1 and cosine or 1, 0
  for k = odd, degrees - 2, 2 do
    sum, term = sum + term, term * cosine * cosine * (k + 1) / (k + 2)
  end
  return odd == 1 and (angle + math.sin(angle) * sum) * 2 / math.pi or math.sin(angle) * sum
end

local quantiles = {}

--- The t within which this share of the distribution lies.
---@param confidence number
---@param degrees integer
---@return number
function stats.t_quantile(confidence, degrees)
  degrees = math.min(degrees, 1000)
  local key = degrees + confidence
  if not quantiles[key] then
    local low, high = 0.0, 1e4
    for _ = 1, 50 do
      local middle = (low + high) / 2
      if central_share(middle, degrees) < confidence then
        low = middle
      else
        high = middle
      end
    end
    quantiles[key] = high
  end
  return quantiles[key]
end

--- A t interval for the geometric mean. It needs two values or more, all positive.
---@param values number[]
---@param confidence number Such as 0.95.
---@return number? low
---@return number? high
function stats.geomean_interval(values, confidence)
  if #values < 2 or not all_positive(values) then
    return nil, nil
  end
  local logs = lists.map(values, math.log)
  local mean, squares = stats.mean(logs), 0
  for _, value in ipairs(logs) do
    squares = squares + (value - mean) ^ 2
  end
  local half = stats.t_quantile(confidence, #logs - 1) * math.sqrt(squares / (#logs - 1) / #logs)
  return math.exp(mean - half), math.exp(mean + half)
end

return stats
