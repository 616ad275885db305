--- Random candidates and variations of them, for either kind. A tuner that uses only these works
--- on lists of actions and on configurations alike.
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")

---@class lope.SearchSpace
---@field start fun(self: any): table The empty list, or the default configuration.
---@field sample fun(self: any): table
---@field mutate fun(self: any, candidate: table): table
---@field crossover fun(self: any, a: table, b: table): table

---@class lope.SequenceSpace: lope.SearchSpace
---@field actions string[]
---@field random lope.Random
local Sequences = {}
Sequences.__index = Sequences

local LONGEST_SAMPLE = 50

function Sequences.start()
  return {}
end

function Sequences:sample()
  local sequence = {}
  for i = 1, self.random:integer(LONGEST_SAMPLE) do
    sequence[i] = self.random:choice(self.actions)
  end
  return sequence
end

function Sequences:mutate(candidate)
  local random, sequence = self.random, lists.join(candidate)
  repeat
    local roll = #sequence > 0 and random:float() or 0
    if roll < 0.6 then
      table.insert(sequence, random:integer(#sequence + 1), random:choice(self.actions))
    elseif roll < 0.8 then
      table.remove(sequence, random:integer(#sequence))
    else
      sequence[random:integer(#sequence)] = random:choice(self.actions)
    end
  until random:chance(0.4)
  return sequence
end

function Sequences:crossover(a, b)
  return lists.join(lists.slice(a, 1, self.random:integer(0, #a)), lists.slice(b, self.random:integer(#b + 1)))
end

---@class lope.ConfigurationSpace: lope.SearchSpace
---@field parameters lope.Parameters
---@field random lope.Random
---@field dimensions lope.Parameter[] Those that have a place in a point: all but permutations.
local Configurations = {}
Configurations.__index = Configurations

--- In a larger space a sample changes about this many parameters; changing all gives rubbish.
local MOST_SAMPLED = 24

function Configurations:start()
  return self.parameters:configuration()
end

--- A value of the parameter: any, or another near the one given.
---@param parameter lope.Parameter
---@param near any
---@return any
function Configurations:value(parameter, near)
  local random = self.random
  if parameter.kind == "permutation" then
    local order = near and lists.join(near) or random:shuffled(parameter.values)
    table.insert(order, random:integer(#order), (table.remove(order, random:integer(#order))))
    return order
  end
  local value
  for _ = 1, 8 do
    -- Half of the draws of a number are a step from where it is, and most steps are short.
    if near ~= nil and parameter.min and random:chance(0.5) then
      local step = random:normal() * 0.3 * random:float() ^ 2
      value = parameters.from_unit(parameter, parameters.to_unit(parameter, near) + step)
    else
      value = parameters.from_unit(parameter, random:float())
    end
    if value ~= near then
      break
    end
  end
  return value
end

--- The candidate with these changes.
---@param candidate lope.Configuration
---@param changes table<string, any>
---@return lope.Configuration
function Configurations:with(candidate, changes)
  return self.parameters:configuration(candidate, changes)
end

function Configurations:sample()
  local values = {}
  for _, parameter in ipairs(self.parameters) do
    if self.random:chance(MOST_SAMPLED / #self.parameters) then
      values[parameter.name] = self:value(parameter)
    end
  end
  return self.parameters:configuration(values)
end

function Configurations:mutate(candidate)
  local changes, again = {}, #self.parameters > 100 and 0.75 or 0.4
  repeat
    local parameter = self.random:choice(self.parameters)
    changes[parameter.name] = self:value(parameter, self.parameters:value_in(candidate, parameter))
  until not self.random:chance(again)
  return self:with(candidate, changes)
end

function Configurations:crossover(a, b)
  local child = {}
  for _, name in ipairs(lists.keys(lists.merge(a, b))) do
    child[name] = (self.random:chance(0.5) and a or b)[name]
  end
  return self.parameters:configuration(child)
end

--- A configuration as a point in the unit cube.
---@param candidate lope.Configuration
---@return number[]
function Configurations:to_point(candidate)
  return lists.map(self.dimensions, function(parameter)
    return parameters.to_unit(parameter, self.parameters:value_in(candidate, parameter))
  end)
end

--- The configuration nearest a point. Its permutations are those of `base`.
---@param point number[]
---@param base lope.Configuration
---@return lope.Configuration
function Configurations:from_point(point, base)
  local values = {}
  for i, parameter in ipairs(self.dimensions) do
    values[parameter.name] = parameters.from_unit(parameter, point[i])
  end
  return self:with(base, values)
end

---@param kind "sequence"|"configuration"
---@param env { action_space: { names: string[] }?, parameters: lope.Parameters? }
---@param random lope.Random
---@return lope.SearchSpace
return function(kind, env, random)
  if kind == "sequence" then
    return setmetatable({ actions = env.action_space.names, random = random }, Sequences)
  end
  local dimensions = lists.filter(env.parameters, function(parameter)
    return parameter.kind ~= "permutation"
  end)
  return setmetatable({ parameters = env.parameters, dimensions = dimensions, random = random }, Configurations)
end
