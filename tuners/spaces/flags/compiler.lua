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

--- The values of a parameter that the action space lists.
---@param parameter lope.Parameter
---@return any[]
local function listed_values(parameter)
  local values = {}
  if parameter.kind == "enum" then
    return parameter.values
  end
  for i = 1, parameter.values and #parameter.values or LISTED_VALUES do
    values[i] = parameter.values
        and lists.join(lists.slice(parameter.values, i), lists.slice(parameter.values, 1, i - 1))
      or parameters.from_unit(parameter, (i - 1) / (LISTED_VALUES - 1))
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

---@param toolchain lope.Toolchain
---@param options table
---@return lope.Compiler
function compiler.new(toolchain, options)
  local first = toolchain.first_benchmark and toolchain.first_benchmark(options)
  local space, known = toolchain.space({}, nil, first), setmetatable({}, { __mode = "k" })
  local kinds = {
    Object = "bytes",
    SizeByFunction = "table",
    kernels = "table",
    Assembly = "string",
    choices = "table",
    command_line = "string",
  }
  local names = lists.join(
    lists.keys(toolchain.measures),
    { "runtime", "choices", "command_line", toolchain.assembly and "Assembly" or nil },
    lists.keys(toolchain.views or {})
  )
  local observations = lists.map(names, function(name)
    local kind = kinds[name]
      or (toolchain.views or {})[name] and "any"
      or (name == "size" or not toolchain.any_output and name ~= "runtime") and "integer"
      or "float"
    return {
      name = name,
      type = kind,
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
      known[benchmark] = known[benchmark] or Builds.new(toolchain, benchmark, options)
      known[benchmark].actions = first and (known[benchmark].actions or compiler.list_actions(known[benchmark].space))
      return Session.start(known[benchmark])
    end,
  }
end

return compiler
