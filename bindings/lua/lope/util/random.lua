--- A seeded stream of random numbers (SplitMix64) that shares nothing with `math.random`.
---@class lope.Random
---@field private state integer
local Random = {}
Random.__index = Random

---@param seed integer
---@return lope.Random
function Random.new(seed)
  local self = setmetatable({ state = math.tointeger(seed) }, Random)
  self.state = self:bits()
  return self
end

---@return integer
function Random:bits()
  self.state = self.state + 0x9e3779b97f4a7c15
  local z = self.state
  z = (z ~ z >> 30) * 0xbf58476d1ce4e5b9
  z = (z ~ z >> 27) * 0x94d049bb133111eb
  return z ~ z >> 31
end

--- From 0 up to, but not including, 1.
---@return number
function Random:float()
  return (self:bits() >> 11) * 0x1p-53
end

--- From `low` to `high`, both included; from 1 when given one number.
---@param low integer
---@param high integer?
---@return integer
function Random:integer(low, high)
  if not high then
    low, high = 1, low
  end
  return low + (self:bits() >> 1) % (high - low + 1)
end

---@param probability number
---@return boolean
function Random:chance(probability)
  return self:float() < probability
end

--- Normally distributed, with mean 0 and deviation 1.
---@return number
function Random:normal()
  return math.sqrt(-2 * math.log(1 - self:float())) * math.cos(2 * math.pi * self:float())
end

---@generic T
---@param list T[]
---@return T
function Random:choice(list)
  return list[self:integer(#list)]
end

--- An index, chosen in proportion to its weight.
---@param weights number[]
---@return integer
function Random:weighted(weights)
  local total = 0
  for i = 1, #weights do
    total = total + weights[i]
  end
  local left = self:float() * total
  for i = 1, #weights do
    left = left - weights[i]
    if left < 0 then
      return i
    end
  end
  return self:integer(#weights)
end

--- A shuffled copy.
---@param list any[]
---@return any[]
function Random:shuffled(list)
  local copy = {}
  for i = 1, #list do
    local j = self:integer(i)
    copy[i] = copy[j]
    copy[j] = list[i]
  end
  return copy
end

--- A copy that will give the same numbers.
---@return lope.Random
function Random:copy()
  return setmetatable({ state = self.state }, Random)
end

return Random
