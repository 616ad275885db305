--- The REPL's commands that change and list the settings of a configuration.
local check = require("lope.util.check")
local episode = require("lope.repl.episode")
local errors = require("lope.util.errors")
local images = require("lope.repl.images")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local registry = require("lope.repl.registry")
local text = require("lope.util.text")

local define = registry.define

---@param env lope.Env
---@param typed string
---@return string[]
local function parameter_names(env, typed)
  local unit, rest = typed:match("^(@[^:]*:)(.*)")
  if unit then
    return lists.map(parameter_names(env, rest), function(name)
      return unit .. name
    end)
  elseif typed:find("^@") then
    return lists.map(images.unit_names(env), function(name)
      return "@" .. name .. ":"
    end)
  end
  local parameter = env.parameters and env.parameters.by_name[typed:match("^(.-)=")]
  if not parameter then
    return lists.pluck(env.parameters or {}, "name")
  end
  return lists.map(parameter.values or {}, function(value)
    return parameter.name .. "=" .. parameters.show(value)
  end)
end

--- NAME=VALUE, or a bare name, which means true.
---@param space lope.Parameters
---@param word string
---@return string name
---@return any value
local function read_setting(space, word)
  local name, written = word:match("^(.-)=(.*)$")
  name, written = name or word, written or "true"
  local parameter = space:find(name) or {}
  for _, value in ipairs(parameter.kind == "enum" and parameter.values or {}) do
    if parameters.show(value) == written then
      return name, value
    end
  end
  if written == "true" or written == "false" then
    return name, written == "true"
  end
  return name, parameter.min and tonumber(written) or written
end

define("set", "PARAMETER[=VALUE]...", "add settings to the configuration, and show the size", function(env, ...)
  local space = errors.expect(env.parameters, "this environment has no parameters")
  local configuration = lists.merge(env.configuration or {})
  for _, word in ipairs({ ... }) do
    local name, value = read_setting(space, word)
    images.check_unit_setting(env, name)
    local fault = space:fault({ [name] = value }) or space:refusal(name, value)
    if fault and fault ~= "" then
      errors.misuse("%s", fault)
    end
    local negation, rest = name:match("^fn:(n?o?)inline:(.*)")
    if rest then -- A function cannot be both.
      configuration[(negation == "" and "fn:noinline:" or "fn:inline:") .. rest] = nil
    end
    configuration[name] = value
  end
  episode.reconfigure(env, configuration)
end, parameter_names)

define("unset", "PARAMETER...", "take settings out of the configuration, and show the size", function(env, ...)
  local configuration = lists.merge(env.configuration or {})
  for _, name in ipairs({ ... }) do
    if configuration[name] == nil then
      errors.misuse("%s", check.unknown_message("setting", name, lists.keys(configuration)))
    end
    configuration[name] = nil
  end
  episode.reconfigure(env, configuration)
end, function(env)
  return lists.keys(env.configuration or {})
end)

define("settings", "", "list the configuration's settings", function(env)
  local configuration = env.configuration or {}
  for _, name in ipairs(lists.keys(configuration)) do
    local value = configuration[name]
    print(text.printable(value == true and name or name .. "=" .. parameters.show(value)))
    print(text.wrap(text.words(env.parameters:describe(name, value) or ""), "    "))
  end
  if not next(configuration) then
    print("the configuration has no settings; try set, or load")
  end
end)
