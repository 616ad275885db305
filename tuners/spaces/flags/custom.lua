--- A user's own space of parameters, with its build and run commands. docs/flags.md has the fields.
local Benchmark = require("lope.benchmark")
local Recipe = require("lope.recipe")
local check = require("lope.util.check")
local compiler = require("lope.flags.compiler")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local parameters = require("lope.parameters")

local custom = { OPTIONS = compiler.OPTIONS }

local FIELDS = {
  name = "string?",
  parameters = "table",
  constraints = "table?",
  sources = "string|strings?",
  build = "function?",
  run = "string|strings|function?",
  objectives = "table?",
  objective = "string?",
  tolerance = "positive?",
  run_timeout = "positive?",
}

--- Words from nested lists, with numbers written out.
local function flatten(value, words)
  for _, item in ipairs(value) do
    if type(item) == "table" then
      flatten(item, words)
    else
      table.insert(words, parameters.show(item))
    end
  end
  return words
end

--- The commands that `build` gives: one list of words, or a list of them.
local function commands_of(declaration, origin, benchmark, configuration)
  if not declaration.build then
    return {}
  end
  local files = {
    sources = benchmark.sources,
    flags = benchmark.flags,
    output = Recipe.temporary("program"),
    temporary = Recipe.temporary,
  }
  local given = declaration.build(configuration, files)
  if type(given) ~= "table" or given[1] == nil then
    errors.fail("%s: 'build' must return a list of words, or a list of such lists", origin)
  end
  return lists.map(type(given[1]) == "table" and given or { given }, function(command)
    return flatten(command, {})
  end)
end

---@param options table
---@param declaration any
---@param path string?
---@return lope.Compiler
function custom.compiler(options, declaration, path)
  local origin = path or "the environment"
  check.fields(declaration, FIELDS, origin, errors.fail)
  local space = parameters.new(declaration.parameters, declaration.constraints)
  local name = declaration.name or path and fs.name(path):sub(1, -5) or "custom"
  local directory = fs.absolute(path and fs.folder(path) or ".")
  if #space == 0 or not (declaration.build or declaration.run or declaration.objectives) then
    errors.fail("%s: it needs parameters, and one of 'build', 'run' and 'objectives'", origin)
  elseif not space:allows(space:configuration()) then
    errors.fail("%s: the default configuration is the baseline, so it must meet the constraints", origin)
  end

  local measures = lists.merge(declaration.build and {
    size = function(built)
      return object.read(built.bytes).size
    end,
  } or {})
  for key, measure in pairs(declaration.objectives or {}) do
    if type(measure) ~= "function" then
      errors.fail("%s: the objective '%s' must be a function", origin, key)
    end
    measures[key] = function(built)
      local complete = space:complete(built.configuration)
      return measure(complete, lists.merge(built, { configuration = complete }))
    end
  end
  local first = declaration.objective
    or lists.keys(declaration.objectives or {})[1]
    or declaration.run and "runtime"
    or "size"
  local objectives = lists.sort_by(lists.join(lists.keys(measures), { "runtime" }), function(each)
    return each == first and 0 or 1
  end)
  if objectives[1] ~= first then
    errors.fail("%s: %s", origin, check.unknown_message("objective", first, objectives))
  end

  local function commands(configuration, benchmark)
    return commands_of(declaration, origin, benchmark, space:complete(configuration))
  end
  return compiler.new({
    name = name,
    version = name,
    baseline_name = "the defaults",
    benchmark = declaration.sources and Benchmark.new({ sources = declaration.sources, directory = directory }, true)
      or Benchmark.member({
        uri = "environment://" .. name,
        directory = directory,
        cannot_run = "no run command was given",
      }),
    any_output = true,
    space = function()
      return space
    end,
    -- The flags are the words by which the build differs from the baseline's.
    flags = function(configuration, _, benchmark)
      return lists.difference(flatten(commands(configuration, benchmark), {}), flatten(commands({}, benchmark), {}))
    end,
    recipe = function(job)
      local recipe = Recipe.new(job.benchmark.directory, "program")
      for _, command in ipairs(commands(job.configuration, job.benchmark)) do
        recipe:add(command)
      end
      return recipe
    end,
    run = function(benchmark, configuration)
      local run = benchmark.run or declaration.run
      run = type(run) == "function" and run(configuration) or run
      return benchmark:with({}, type(run) == "table" and flatten(run, {}) or run --[[@as string?]])
    end,
    measures = measures,
    objectives = objectives,
  }, lists.merge({ tolerance = declaration.tolerance, run_timeout = declaration.run_timeout }, options))
end

return custom
