--- Single parameters: how one is declared, and which values it takes. parameter_space.lua puts them together.
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.Parameter
---@field name string
---@field kind "enum"|"integer"|"log_integer"|"float"|"permutation"|"subset"|"same"
---@field values any[]? The choices of an enum, or the items of a permutation or a subset.
--- The value of a subset is some of its items, as words. The kind "same" is for a family, such as "@UNIT:NAME",
--- whose members take the values of the parameter NAME.
---@field min number?
---@field max number?
---@field default any
---@field cheap boolean? Changing only such parameters reuses the first half of a build.
---@field part string? The function that it alone affects.
---@field trait string? Its name without the function's, such as "noinline".
---@field instructions integer? The size of the function that it is a trait of.
---@field trips integer? How often the loop that it unrolls repeats, if that is seldom.
---@field is_early boolean? It is a flag that acts before code is generated.
---@field needs_image boolean? It is a flag that only a link can judge.
---@field is_for_functions boolean? One function can have this flag too, as `fn:FLAG:FUNCTION`.
---@field unit string? For such a setting, the unit that defines the function.
---@field is_of_link boolean? For such a setting, whether the link takes it and the unit's compilation does not.
---@field description string?
---@field withheld string? Why it is to be left out of its space.

local parameters = {}

--- A value as it appears in keys and in the names of actions.
---@param value any
---@return string
function parameters.show(value)
  if type(value) == "table" then
    return table.concat(lists.map(value, tostring), ",")
  end
  return math.type(value) == "float" and text.float(value) or tostring(value)
end

--- Whether the parameter can have this value.
---@param parameter lope.Parameter
---@param value any
---@return boolean
function parameters.admits(parameter, value)
  if parameter.kind == "enum" then
    return lists.index(parameter.values)[value] ~= nil
  elseif parameter.kind == "subset" then
    return type(value) == "string" and not lists.difference(text.words(value), parameter.values)[1]
  elseif parameter.kind == "permutation" then
    return type(value) == "table" and #value == #parameter.values and not lists.difference(parameter.values, value)[1]
  end
  return type(value) == "number"
    and value >= parameter.min
    and value <= parameter.max
    and (parameter.kind == "float" or math.tointeger(value) ~= nil)
end

local function declare(parameter, default)
  if type(parameter.name) ~= "string" or parameter.name == "" then
    errors.misuse("a parameter's first argument is its name")
  elseif parameter.values then
    local shown = type(parameter.values) == "table" and lists.map(parameter.values, tostring) or {}
    if #shown == 0 or #lists.keys(lists.index(shown)) < #shown then
      errors.misuse("parameter '%s' needs a list of different values", parameter.name)
    end
    parameter.default = parameter.values
    if parameter.kind == "enum" then
      parameter.default = parameter.values[1]
    end
  else
    local expected = parameter.kind == "float" and "number" or "integer"
    if
      check.fault(parameter.min, expected)
      or check.fault(parameter.max, expected)
      or parameter.min > parameter.max
    then
      errors.misuse("parameter '%s' needs a least and a greatest %s, in that order", parameter.name, expected)
    elseif expected == "integer" then
      parameter.min, parameter.max = math.tointeger(parameter.min), math.tointeger(parameter.max)
    end
    parameter.default = parameter.min
  end
  if default ~= nil then
    if not parameters.admits(parameter, default) then
      errors.misuse("parameter '%s' cannot default to %s", parameter.name, parameters.show(default))
    end
    parameter.default = default
  end
  return parameter
end

--- The constructors that scripts see as `lope.parameters`. The default is the first value or the
--- least, unless one is given.
local constructors = {}
parameters.constructors = constructors

---@param name string
---@param values any[]
---@param default any
---@return lope.Parameter
function constructors.enum(name, values, default)
  return declare({ name = name, kind = "enum", values = values or {} }, default)
end

---@param name string
---@param default boolean?
---@return lope.Parameter
function constructors.boolean(name, default)
  return constructors.enum(name, { false, true }, default)
end

--- "on", "off", or "default" to say nothing.
---@param name string
---@return lope.Parameter
function constructors.flag(name)
  return constructors.enum(name, { "default", "on", "off" })
end

---@param name string
---@param min integer
---@param max integer
---@param default integer?
---@return lope.Parameter
function constructors.power_of_two(name, min, max, default)
  declare({ name = name, kind = "integer", min = min, max = max })
  local values = {}
  for exponent = 0, 62 do
    if 1 << exponent >= min and 1 << exponent <= max then
      table.insert(values, 1 << exponent)
    end
  end
  return constructors.enum(name, values, default)
end

---@param name string
---@param items any[]
---@param default any[]?
---@return lope.Parameter
function constructors.permutation(name, items, default)
  return declare({ name = name, kind = "permutation", values = items or {} }, default)
end

---@param kind string
---@return fun(name: string, min: number, max: number, default: number?): lope.Parameter
local function numeric(kind)
  return function(name, min, max, default)
    return declare({ name = name, kind = kind, min = min, max = max }, default)
  end
end
constructors.integer = numeric("integer")
constructors.log_integer = numeric("log_integer")
constructors.float = numeric("float")

--- Where a value lies in its range, from 0 to 1. Not for permutations.
---@param parameter lope.Parameter
---@param value any
---@return number
function parameters.to_unit(parameter, value)
  if parameter.kind == "enum" then
    return (lists.index(parameter.values)[value] - 0.5) / #parameter.values
  end
  local offset, span = value - parameter.min, parameter.max - parameter.min + 0.0
  if parameter.kind == "log_integer" then
    return math.log(offset + 1.25) / math.log(span + 2)
  elseif parameter.kind == "integer" then
    return (offset + 0.5) / (span + 1)
  end
  return span > 0 and offset / span or 0
end

--- The value at this point of the range. Points outside 0 to 1 give the nearer end.
---@param parameter lope.Parameter
---@param unit number
---@return any
function parameters.from_unit(parameter, unit)
  unit = math.max(0, math.min(unit, 1))
  if parameter.kind == "enum" then
    return parameter.values[math.min(math.floor(unit * #parameter.values) + 1, #parameter.values)]
  end
  local span = parameter.max - parameter.min + 0.0
  local offset = unit * span
  if parameter.kind == "integer" then
    offset = math.floor(unit * (span + 1))
  elseif parameter.kind ~= "float" then
    offset = math.floor((span + 2) ^ unit - 1)
  end
  return math.min(parameter.min + offset, parameter.max)
end

--- How many values a parameter has.
---@param parameter lope.Parameter
---@return number
function parameters.count(parameter)
  if parameter.kind == "permutation" then
    local orders = 1.0
    for n = 2, #parameter.values do
      orders = orders * n
    end
    return orders
  elseif parameter.kind == "float" then
    return parameter.max > parameter.min and math.huge or 1
  end
  return parameter.values and #parameter.values or parameter.max - parameter.min + 1.0
end

--- The values that a parameter takes, in words.
---@param parameter lope.Parameter
---@return string
function parameters.range(parameter)
  if parameter.kind == "same" then
    return "as that parameter's"
  elseif parameter.values then
    local listed = table.concat(lists.map(parameter.values, parameters.show), ", ")
    return (({ permutation = "an order of ", subset = "words from " })[parameter.kind] or "") .. listed
  end
  return ("%s to %s (%s)"):format(parameter.min, parameter.max, parameter.kind:gsub("_", " "))
end

return parameters
