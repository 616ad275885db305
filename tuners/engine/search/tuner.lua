--- Finds a tuner and checks its declaration.
local bundle = require("lope.search.bundle")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

---@class lope.TunerOption
---@field default any
---@field type string "integer", "number", "string" or "boolean".
---@field description string?
---@field min number?
---@field max number?

---@class lope.Tuner
---@field name string
---@field description string
---@field options table<string, lope.TunerOption>
---@field searches string[] "sequence", "configuration" or both.
---@field run fun(env: lope.Env, run: lope.Run)
---@field pack string? The folder of the pack that ships it.
local Tuner = {}
Tuner.__index = Tuner

local FOLDER = core.prefix .. "/share/lope/tuners/"

--- CompilerGym's names.
local renamed = { opentuner_ga = "genetic", e_greedy = "greedy", tabular_q = "q_learning" }

---@param option lope.TunerOption
---@param value any
---@return string?
local function option_fault(option, value)
  local fault = check.fault(value, option.type)
  if fault then
    return fault
  elseif option.min and value < option.min then
    return ("must be at least %s"):format(option.min)
  elseif option.max and value > option.max then
    return ("must be at most %s"):format(option.max)
  end
end

--- The number or boolean that a text spells, or else that text.
---@param written string
---@return any
local function from_text(written)
  if written == "true" or written == "false" then
    return written == "true"
  end
  return tonumber(written) or written
end

--- An option is declared by its default alone, or by a table.
local function declare_option(name, given, origin)
  local option = type(given) == "table" and lists.merge(given) or { default = given }
  local where = ("%s: option '%s'"):format(origin, name)
  check.fields(option, {
    default = "number|string|boolean",
    type = "string?",
    description = "string?",
    min = "number?",
    max = "number?",
  }, where, errors.fail)
  option.type = option.type or math.type(option.default) == "integer" and "integer" or type(option.default)
  if not lists.index({ "integer", "number", "string", "boolean" })[option.type] then
    errors.fail("%s: the type must be integer, number, string or boolean, not '%s'", where, option.type)
  end
  local fault = option_fault(option, option.default)
  if fault then
    errors.fail("%s: the default %s", where, fault)
  end
  return option
end

---@param declaration any
---@param name string
---@param origin string For messages.
---@return lope.Tuner
function Tuner.new(declaration, name, origin)
  local fields = { description = "string?", options = "table?", searches = "strings?", run = "function" }
  check.fields(declaration, fields, origin, errors.fail)
  local options = {}
  for key, given in pairs(declaration.options or {}) do
    if type(key) ~= "string" then
      errors.fail("%s: 'options' goes by name", origin)
    end
    options[key] = declare_option(key, given, origin)
  end
  for _, kind in ipairs(declaration.searches or {}) do
    if kind ~= "sequence" and kind ~= "configuration" then
      errors.fail("%s: 'searches' takes sequence and configuration, not '%s'", origin, kind)
    end
  end
  return setmetatable({
    name = name,
    description = declaration.description or "",
    options = options,
    searches = declaration.searches or { "sequence" },
    run = declaration.run,
  }, Tuner)
end

---@return string[]
local function names()
  return lists.gather(fs.list(FOLDER), function(file)
    return file:match("^(.*)%.lua$")
  end)
end

local loaded = {}

---@param name string
---@return lope.Tuner
function Tuner.built_in(name)
  if renamed[name] then
    errors.deprecated(("the tuner name '%s'"):format(name), ("use '%s'"):format(renamed[name]))
    name = renamed[name]
  end
  if not loaded[name] then
    if not lists.index(names())[name] then
      check.unknown("tuner", name, names())
    end
    loaded[name] = Tuner.new(fs.run_lua(FOLDER .. name .. ".lua"), name, FOLDER .. name .. ".lua")
  end
  return loaded[name]
end

--- The built-in tuners.
---@return lope.Tuner[]
function Tuner.list()
  return lists.map(names(), Tuner.built_in)
end

--- A tuner that a pack ships.
---@param pack_name string
---@param name string
---@return lope.Tuner
local function of_pack(pack_name, name)
  local pack = require("lope.datasets").api.get(pack_name)
  if not pack.tuner_file then
    errors.fail("%s is not a pack, so it has no tuners", pack.name)
  end
  local path, label = pack:tuner_file(name), pack.name:match("://(.*)") .. ":" .. name
  local declaration
  if pack.trusted and not pack.keeps_sandbox then
    declaration = bundle.run(path)
  else
    declaration = require("lope.sandbox.host").tuner(fs.read(path), label, bundle.reader(pack:root()))
  end
  local tuner = Tuner.new(declaration, label, path)
  tuner.pack = pack:root()
  return tuner
end

---@param given string|table A name, a Lua file, "dataset:name" or a declaration.
---@return lope.Tuner
function Tuner.resolve(given)
  if type(given) == "table" then
    return getmetatable(given) == Tuner and given or Tuner.new(given, "custom", "the tuner")
  elseif given:find("%.lua$") then
    local declaration = bundle.run(given)
    if declaration == nil then
      errors.fail("%s: expected a table with `run`, but the file returns nothing; a script is run by lope FILE", given)
    end
    return Tuner.new(declaration, fs.name(given):sub(1, -5), given)
  elseif given:find(":") then
    return of_pack(given:match("^(.*):(.*)$"))
  elseif fs.kind(given .. ".lua") and not renamed[given] and not lists.index(names())[given] then
    errors.misuse("unknown tuner '%s'; did you mean the file '%s.lua'?", given, given)
  end
  return Tuner.built_in(given)
end

--- Every option's value. Text, as from a command line, is converted to the option's type.
---@param given table<string, any>
---@return table<string, any>
function Tuner:settle(given)
  local values = {}
  for name, option in pairs(self.options) do
    values[name] = option.default
  end
  for name, value in pairs(given) do
    local option = self.options[name]
    if not option then
      local unknown = check.unknown_message("option", name, lists.keys(self.options))
      errors.misuse("tuner %s: %s%s", self.name, unknown, next(self.options) and "" or "; it has none")
    elseif type(value) == "string" and option.type ~= "string" then
      value = from_text(value)
    end
    local fault = option_fault(option, value)
    if fault then
      errors.misuse("tuner %s: option '%s' %s", self.name, name, fault)
    end
    values[name] = option.type == "integer" and math.tointeger(value) or value
  end
  return values
end

--- The first of these kinds of candidate that the tuner searches.
---@param kinds string[]
---@param where string
---@return "sequence"|"configuration"
function Tuner:choose_kind(kinds, where)
  for _, kind in ipairs(kinds) do
    if lists.index(self.searches)[kind] then
      return kind
    end
  end
  return errors.misuse("tuner %s searches %ss, and %s offers only %ss", self.name, self.searches[1], where, kinds[1])
end

return Tuner
