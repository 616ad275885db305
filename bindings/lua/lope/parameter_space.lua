--- The parameters of an environment taken together, and the configurations that are made of them.
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local text = require("lope.util.text")

--- A table of settings, from name to value. A name that is absent has its default.
---@alias lope.Configuration table<string, any>

local parameter_space = {}

--- The prior of taking a setting back, in the units of scripts/train.lua.
local UNDO_WEIGHT = 100

--- An environment's parameters, in order, with its constraints.
---@class lope.Parameters
---@field [integer] lope.Parameter
---@field by_name table<string, lope.Parameter>
---@field left_out table<string, string> Why each withheld "name", or "name=value", is not among them.
---@field unlisted (fun(name: string): lope.Parameter?)? Finds one of those that are too many to list.
---@field families lope.Parameter[] Each stands for one kind of unlisted parameter, such as "passes:FUNCTION".
---@field refuses_word (fun(parameter: lope.Parameter, word: string): string?)? Why a subset may not have it.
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
function parameter_space.new(list, constraints)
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
function parameter_space.permitted(list, judge)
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
  local self = parameter_space.new(kept)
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
function parameter_space.needs_profile(name)
  return name == "profile" or name == "whole-program" or name:find("^hot:") ~= nil
end

--- Leaves out, and does not refuse, the settings of an earlier search that needed its profile. Internal.
---@param settings table<string, any>
function Parameters:leave_out_stale(settings)
  for name in pairs(settings) do
    if type(name) == "string" and parameter_space.needs_profile(name) and not self.by_name[name] then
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

--- Why a setting is left out of this space; nil if it is not. It is "" for the default of a parameter
--- that is left out, which needs no warning.
---@param name string
---@param value any
---@return string?
function Parameters:refusal(name, value)
  local unlisted = not self.by_name[name] and self:find(name)
  if unlisted and unlisted.kind == "subset" and parameters.admits(unlisted, value) then
    for _, word in ipairs(text.words(value)) do
      local why = self.refuses_word(unlisted, word)
      if why then
        return why
      end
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
    local is_known = parameter and parameters.admits(parameter, value) or self:refusal(name, value)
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

--- The configuration of the settings that this space takes. The others are dropped without a warning.
---@param settings table<string, any>
---@return lope.Configuration
function Parameters:adapt(settings)
  local kept = {}
  for name, value in pairs(settings) do
    local parameter = self:find(name)
    if parameter and parameters.admits(parameter, value) and not self:refusal(name, value) then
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

--- A parameter's value in a configuration, which is its default if the configuration does not name it.
---@param configuration table<string, any>
---@param parameter lope.Parameter
---@return any
function Parameters.value_in(_, configuration, parameter)
  local value = configuration[parameter.name]
  if value == nil then
    return parameter.default
  end
  return value
end

--- The prior of a setting; nil if it has none.
---@param parameter lope.Parameter
---@param value any Nil stands for any value of a number or an order.
---@return number?
function Parameters:prior(parameter, value)
  if value == nil or value == true then
    return self.priors[parameter.name]
  end
  return self.priors[parameter.name .. "=" .. tostring(value)]
end

--- Every parameter's value, defaults included: OpenTuner's form of a configuration.
---@param configuration lope.Configuration
---@return table<string, any>
function Parameters:complete(configuration)
  local complete = lists.merge(configuration)
  for _, parameter in ipairs(self) do
    complete[parameter.name] = self:value_in(configuration, parameter)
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
---@param trained lope.TrainedPriors
function Parameters:adopt(trained)
  self.priors.undo = UNDO_WEIGHT
  for key, weight in pairs(trained.weights) do
    self.priors[key] = (self.priors[key] or 0) + weight
  end
  self.portfolio = lists.map(trained.portfolio, function(listed)
    local settings = {}
    for name, written in listed:gmatch("([^%s=]+)=?(%S*)") do
      -- A bare name stands for true. Any other value is text or a number, whichever the parameter takes.
      for _, value in ipairs({ written == "" or written, tonumber(written) }) do
        if self.by_name[name] and parameters.admits(self.by_name[name], value) then
          settings[name] = value
        end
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

return parameter_space
