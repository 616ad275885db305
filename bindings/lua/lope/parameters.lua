--- Typed parameters, and the configurations made of them. A configuration is a table from name to
--- value in which an absent name means the default.
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.Parameter
---@field name string
---@field kind "enum"|"integer"|"log_integer"|"float"|"permutation"|"subset"|"same"
---@field values any[]? The choices of an enum, or the items of a permutation or a subset.
--- A subset is its items as words. Only a family is "same": it takes what the parameter in its name does.
---@field min number?
---@field max number?
---@field default any
---@field cheap boolean? Changing only such parameters reuses the first half of a build.
---@field part string? The function that it alone affects.
---@field trait string? What it has in common with that parameter of other functions.
---@field instructions integer? The size of the function that it is a trait of.
---@field trips integer? How often the loop that it unrolls repeats, if that is seldom.
---@field is_early boolean? It is a flag that acts before code is generated.
---@field needs_image boolean? It is a flag that only a link can judge.
---@field is_for_functions boolean? One function can have this flag too, as `fn:FLAG:FUNCTION`.
---@field unit string? For such a setting, the unit that defines the function.
---@field is_of_link boolean? And whether the link takes it, in place of that unit's compilation.
---@field description string?
---@field withheld string? Why it is to be left out of its space.

---@alias lope.Configuration table<string, any>

local parameters = {}

--- The prior of taking a setting back, in the units of scripts/train.lua.
local UNDO_WEIGHT = 100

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
local function admits(parameter, value)
  if parameter.kind == "enum" then
    return lists.index(parameter.values)[value] ~= nil
  elseif parameter.kind == "subset" then
    return type(value) == "string" and not lists.difference(text.words(value), parameter.values)[1]
  elseif parameter.kind == "permutation" then
    local present = type(value) == "table" and #value == #parameter.values and lists.index(value)
    return present and #lists.gather(parameter.values, function(item)
      return present[item]
    end) == #value or false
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
    if not admits(parameter, default) then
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
  end
  return parameter.kind == "integer" and (offset + 0.5) / (span + 1) or span > 0 and offset / span or 0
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
  local offset = parameter.kind == "float" and unit * span
    or math.floor(parameter.kind == "integer" and unit * (span + 1) or (span + 2) ^ unit - 1)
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

--- An environment's parameters, in order, with its constraints.
---@class lope.Parameters
---@field [integer] lope.Parameter
---@field by_name table<string, lope.Parameter>
---@field left_out table<string, string> Why each withheld "name", or "name=value", is not among them.
---@field unlisted (fun(name: string): lope.Parameter?)? Gives those that are too many to list.
---@field families lope.Parameter[] One stands for each kind of those, with a name such as "passes:FUNCTION".
---@field refuses_word (fun(parameter: lope.Parameter, word: string): string?)? Says why one may not have a word.
---@field describes (fun(name: string, value: any): string?)? Gives a sentence about a parameter.
---@field exempts (fun(configuration: lope.Configuration, name: string): table<string, any>)? For `exemption`.
---@field units string[]? In an image, the units that take settings of their own, as "@UNIT:NAME".
---@field tally table? Where a tuner leaves what it learns, for training the priors.
---@field constraints (fun(configuration: lope.Configuration): boolean)[]
---@field portfolio lope.Configuration[] Known to do well, best first.
---@field priors table<string, number> How much a "name=value" tends to pay.
local Parameters = {}
Parameters.__index = Parameters

---@param list lope.Parameter[]
---@param constraints function[]?
---@return lope.Parameters
function parameters.new(list, constraints)
  local self = { by_name = {}, left_out = {}, constraints = constraints or {}, portfolio = {}, priors = {} }
  self.families = {}
  for i, parameter in ipairs(list) do
    if type(parameter) ~= "table" or not parameter.kind then
      errors.misuse("parameter %d was not made by lope.parameters", i)
    elseif self.by_name[parameter.name] then
      errors.misuse("two parameters are called '%s'", parameter.name)
    end
    self[i], self.by_name[parameter.name] = parameter, parameter
  end
  for i, constraint in ipairs(self.constraints) do
    if type(constraint) ~= "function" and not (getmetatable(constraint) or {}).__call then
      errors.misuse("constraint %d must be a function of a configuration", i)
    end
  end
  return setmetatable(self, Parameters)
end

--- A space without the parameters and values that may not be used. It still takes a configuration
--- that names one, and leaves that setting out with a warning.
---@param list lope.Parameter[]
---@param judge fun(name: string, value: any): string? Says why a value may not be used.
---@return lope.Parameters
function parameters.permitted(list, judge)
  local kept, left_out = {}, {}
  for _, parameter in ipairs(list) do
    local name, why = parameter.name, parameter.withheld
    if parameter.kind == "enum" then
      local values = {}
      for _, value in ipairs(parameter.values) do
        local refusal = value ~= parameter.default and (parameter.withheld or judge(name, value))
        left_out[name .. "=" .. tostring(value)], why = refusal or nil, refusal or why
        if not refusal then
          table.insert(values, value)
        end
      end
      if #values > 1 then
        parameter, why = lists.merge(parameter, { values = values }), nil
      end
    else
      why = why or judge(name, "")
    end
    if why then
      left_out[name], left_out[name .. "=" .. tostring(parameter.default)] = why, ""
    else
      table.insert(kept, parameter)
    end
  end
  local self = parameters.new(kept)
  self.left_out = left_out
  return self
end

--- Adds the parameters that it does not have yet. Internal.
---@param list lope.Parameter[]
function Parameters:extend(list)
  for _, parameter in ipairs(list) do
    if not self.by_name[parameter.name] then
      self[#self + 1], self.by_name[parameter.name] = parameter, parameter
    end
  end
end

--- Leaves out the parameters whose names pass a test. Internal.
---@param test fun(name: string): boolean
---@param why string
function Parameters:withdraw(test, why)
  for i = #self, 1, -1 do
    local name = self[i].name
    if test(name) then
      table.remove(self, i)
      self.by_name[name], self.left_out[name] = nil, why
    end
  end
end

--- Whether a setting is offered only together with a profile.
---@param name string
---@return boolean
function parameters.needs_profile(name)
  return name == "profile" or name == "whole-program" or name:find("^hot:") ~= nil
end

--- Leaves out, and does not refuse, the settings of an earlier search that needed its profile. Internal.
---@param settings table<string, any>
function Parameters:leave_out_stale(settings)
  for name in pairs(settings) do
    if type(name) == "string" and parameters.needs_profile(name) and not self.by_name[name] then
      self.left_out[name] = "it needs the profile of an earlier search, which only that result's replay.sh has"
    end
  end
end

--- The parameter of this name, listed or not.
---@param name any
---@return lope.Parameter?
function Parameters:find(name)
  return self.by_name[name] or self.unlisted and type(name) == "string" and self.unlisted(name) or nil
end

--- What a parameter does, in a sentence, where that is known.
---@param name string
---@param value any
---@return string?
function Parameters:describe(name, value)
  local description = (self.by_name[name] or {}).description
  if description and value == "off" then
    return "Turns this off: " .. description
  end
  return description or self.describes and self.describes(name, value)
end

--- Why a setting is left out of this space; nil if it is not, and "" if it is only a default.
---@param name string
---@param value any
---@return string?
function Parameters:refusal(name, value)
  local parameter = not self.by_name[name] and self:find(name) or {}
  local is_subset = parameter.kind == "subset"
  for _, word in ipairs(is_subset and admits(parameter, value) and text.words(value) or {}) do
    local why = self.refuses_word(parameter, word)
    if why then
      return why
    end
  end
  if next(self.left_out) then
    return self.left_out[("%s=%s"):format(name, value)] or self.left_out[name]
  end
end

--- A new configuration: the defaults, then each of these in turn. It checks nothing.
---@param ... table<string, any>
---@return lope.Configuration
function Parameters:configuration(...)
  local merged = lists.merge(...)
  for name, value in pairs(merged) do
    local default = (self.by_name[name] or {}).default
    if
      value == default
      or value == "" and self.unlisted
      or (type(value) == "table" and parameters.show(value) == parameters.show(default))
    then
      merged[name] = nil
    end
  end
  return candidates.configuration(merged)
end

--- Why this is not a configuration of these parameters; nil if it is.
---@param configuration table
---@return string?
function Parameters:fault(configuration)
  for name, value in pairs(configuration) do
    local parameter = self:find(name)
    local is_known = parameter and admits(parameter, value) or self:refusal(name, value)
    if not is_known and not parameter then
      return check.unknown_message("parameter", name, lists.pluck(self, "name"))
    elseif parameter and not is_known then
      return ("parameter '%s' cannot be %s; it takes %s"):format(
        name,
        parameter.min and type(value) == "string" and ("the text '%s'"):format(value) or parameters.show(value),
        parameters.range(parameter)
      )
    end
  end
end

--- Those of some settings that this space takes. It says nothing of the others.
---@param settings table<string, any>
---@return lope.Configuration
function Parameters:adapt(settings)
  local kept = {}
  for name, value in pairs(settings) do
    local parameter = self:find(name)
    if parameter and admits(parameter, value) and not self:refusal(name, value) then
      kept[name] = value
    end
  end
  return self:configuration(kept)
end

--- The changes that undo for one function, as far as they can, what a configuration does to them all.
---@param configuration lope.Configuration
---@param name string The function's.
---@return table<string, any>
function Parameters:exemption(configuration, name)
  local changes = {}
  for setting, value in pairs(self.exempts and self.exempts(configuration, name) or {}) do
    if self:find(setting) and not self:refusal(setting, value) then
      changes[setting] = value
    end
  end
  return changes
end

--- A checked copy, with whole numbers as integers and without the settings that are left out.
---@param configuration table
---@return lope.Configuration
function Parameters:check(configuration)
  local fault = self:fault(configuration)
  if fault then
    errors.misuse("%s", fault)
  end
  local copy = self:configuration(configuration)
  for name, value in pairs(copy) do
    local parameter, refusal = self:find(name), self:refusal(name, value)
    if refusal then
      copy[name] = nil
      if refusal ~= "" then
        errors.warn("%s is left out: %s", value == true and name or name .. "=" .. tostring(value), refusal)
      end
    elseif parameter and parameter.kind == "enum" then
      copy[name] = parameter.values[lists.index(parameter.values)[value]]
    elseif parameter and parameter.min then
      copy[name] = parameter.kind == "float" and value + 0.0 or math.tointeger(value)
    end
  end
  return copy
end

---@param configuration lope.Configuration
---@param parameter lope.Parameter
---@return any
function parameters.value(configuration, parameter)
  local value = configuration[parameter.name]
  if value == nil then
    return parameter.default
  end
  return value
end

--- Every parameter's value, defaults included: OpenTuner's form of a configuration.
---@param configuration lope.Configuration
---@return table<string, any>
function Parameters:complete(configuration)
  local complete = lists.merge(configuration)
  for _, parameter in ipairs(self) do
    complete[parameter.name] = parameters.value(configuration, parameter)
  end
  return complete
end

--- Whether the constraints all hold.
---@param configuration lope.Configuration
---@return boolean
function Parameters:allows(configuration)
  local complete = self.constraints[1] and self:complete(configuration)
  for _, constraint in ipairs(self.constraints) do
    if not constraint(complete) then
      return false
    end
  end
  return true
end

---@alias lope.TrainedPriors { weights: table<string, number>, portfolio: string[] }

--- Takes in what scripts/train.lua has learned, as far as it suits these parameters. Internal.
---@param trained { weights: table<string, number>, portfolio: string[] }
function Parameters:adopt(trained)
  self.priors.undo = UNDO_WEIGHT
  for key, weight in pairs(trained.weights) do
    self.priors[key] = (self.priors[key] or 0) + weight
  end
  self.portfolio = lists.map(trained.portfolio, function(listed)
    local settings = {}
    for name, written in listed:gmatch("([^%s=]+)=?(%S*)") do
      for _, value in ipairs({ written == "" or written, tonumber(written) }) do
        settings[name] = self.by_name[name] and admits(self.by_name[name], value) and value or settings[name]
      end
    end
    return self:configuration(settings)
  end)
end

--- The number of configurations, before constraints.
---@return number
function Parameters:size()
  local size = 1.0
  for _, parameter in ipairs(self) do
    size = size * parameters.count(parameter)
  end
  return size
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

function Parameters:__tostring()
  local rows = { { "parameter", "default", "values", "description" } }
  for i, parameter in ipairs(lists.join(self, self.families)) do
    local description = parameter.description or self:describe(parameter.name)
    rows[i + 1] = { parameter.name, parameters.show(parameter.default), parameters.range(parameter), description }
  end
  local printed = text.columns(rows)
  for _, name in ipairs(lists.keys(self.left_out)) do
    local whole = name:match("^(.*)=")
    if self.left_out[name] ~= "" and not name:find("^fn:") and not self.left_out[whole] then
      printed = ("%s\n%s is left out: %s"):format(printed, name, self.left_out[name])
    end
  end
  return printed
end

return parameters
