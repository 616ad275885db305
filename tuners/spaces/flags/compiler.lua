--- Makes a lope.Compiler of a lope.Toolchain.
local Builds = require("lope.flags.builds")
local Session = require("lope.flags.session")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local text = require("lope.util.text")

local compiler = {}

compiler.OPTIONS = require("lope.runner").OPTIONS

local LISTED_VALUES = 5 -- Of a number's range. Any other is still an action.

local TYPES = {
  Object = "bytes",
  SizeByFunction = "table",
  kernels = "table",
  Assembly = "string",
  choices = "table",
  command_line = "string",
}

--- The values of a parameter that the action space lists.
---@param parameter lope.Parameter
---@return any[]
local function listed_values(parameter)
  if parameter.kind == "enum" then
    return parameter.values
  end
  local values, items = {}, parameter.values
  if items then -- A permutation is listed in each of its rotations.
    for i = 1, #items do
      values[i] = lists.join(lists.slice(items, i), lists.slice(items, 1, i - 1))
    end
  else
    for i = 1, LISTED_VALUES do
      values[i] = parameters.from_unit(parameter, (i - 1) / (LISTED_VALUES - 1))
    end
  end
  return values
end

--- An action for each listed value of each parameter.
---@param space lope.Parameters
---@return lope.ActionList
function compiler.list_actions(space)
  local actions, seen = { name = "Settings" }, {}
  for _, parameter in ipairs(space) do
    for _, value in ipairs(listed_values(parameter)) do
      local name = parameter.name .. "=" .. parameters.show(value)
      if not seen[name] then
        table.insert(actions, { name = name, text = name })
      end
      seen[name] = true
    end
  end
  return actions
end

--- The type of an observation's values.
---@param toolchain lope.Toolchain
---@param name string
---@return string
local function type_of(toolchain, name)
  if TYPES[name] then
    return TYPES[name]
  elseif toolchain.views and toolchain.views[name] then
    return "any"
  elseif name == "size" then
    return "integer"
  elseif name == "runtime" or toolchain.any_output then -- A user's own measure may be any number.
    return "float"
  end
  return "integer"
end

---@param toolchain lope.Toolchain
---@param options table
---@return lope.Compiler
function compiler.new(toolchain, options)
  local first = toolchain.first_benchmark and toolchain.first_benchmark(options)
  local space, known = toolchain.space({}, nil, first), setmetatable({}, { __mode = "k" })
  local names = lists.join(
    lists.keys(toolchain.measures),
    { "runtime", "choices", "command_line", toolchain.assembly and "Assembly" or nil },
    lists.keys(toolchain.views or {})
  )
  local observations = lists.map(names, function(name)
    return {
      name = name,
      type = type_of(toolchain, name),
      shape = {},
      deterministic = name ~= "runtime",
      platform_dependent = name ~= "choices",
    }
  end)
  return {
    name = toolchain.name,
    version = toolchain.version,
    jobs = options.jobs,
    any_language = toolchain.any_output,
    path = options.compiler,
    benchmark = toolchain.benchmark,
    products = toolchain.products,
    action_spaces = { compiler.list_actions(space) },
    observations = observations,
    rewards = lists.map(toolchain.objectives, function(name)
      return { name = name, cost = name, deterministic = name ~= "runtime", platform_dependent = true }
    end),
    objectives = toolchain.objectives,
    action = function(action)
      local setting, why = Session.read_action(space, action)
      for _, builds in pairs(known) do -- A benchmark's target may have more.
        setting = setting or Session.read_action(builds.space, action)
      end
      return setting and action, why
    end,
    parse = function(line)
      return errors.expect(text.split_command(line))
    end,
    start = function(benchmark)
      local builds = known[benchmark] or Builds.new(toolchain, benchmark, options)
      known[benchmark] = builds
      if first and not builds.actions then -- Each benchmark then has parameters of its own.
        builds.actions = compiler.list_actions(builds.space)
      end
      return Session.start(builds)
    end,
  }
end

return compiler
