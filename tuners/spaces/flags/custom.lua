--- A user's own space of parameters, with its build and run commands. docs/flags.md has the fields.
local Benchmark = require("lope.benchmark")
local Recipe = require("lope.recipe")
local check = require("lope.util.check")
local compiler = require("lope.flags.compiler")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local parameter_space = require("lope.parameter_space")
local parameters = require("lope.parameters")
local resolve = require("lope.datasets.resolve")
local text = require("lope.util.text")

--- What `read` is given.
---@class lope.SpaceInput
---@field text string That of the benchmark's first source.
---@field name string
---@field flags string[]
---@field folder string An empty one, which lasts until Lope ends.
---@field tolerance number?

--- What `build` and `link` are given.
---@class lope.SpaceFiles
---@field sources string[]
---@field flags string[]
---@field output string
---@field program string
---@field temporary fun(name: string): string
---@field write fun(name: string, contents: string): string

local custom = { OPTIONS = compiler.OPTIONS }

local FIELDS = {
  name = "string?",
  benchmark = "string?",
  baseline = "string?",
  tuner = "string?",
  read = "function?",
  parameters = "table|function",
  constraints = "table?",
  sources = "string|strings?",
  build = "function?",
  link = "function?",
  output = "string?",
  products = "strings?",
  run = "string|strings|function?",
  is_self_timed = "boolean?",
  describe = "function?",
  observations = "table?",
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

--- A declaration as it applies to one benchmark.
---@class lope.OpenedSpace
---@field input any What `read` has made of the benchmark.
---@field space lope.Parameters

---@param declaration table
---@param origin string
---@param benchmark lope.Benchmark?
---@param options table
---@return lope.OpenedSpace
local function open(declaration, origin, benchmark, options)
  local input
  if declaration.read and benchmark then
    local source = benchmark.text or fs.read(fs.absolute(benchmark.sources[1], benchmark.directory))
    input = errors.expect(declaration.read({
      text = text.decode(source),
      name = benchmark.sources[1] or benchmark.name,
      flags = benchmark.flags,
      folder = fs.scratch().path,
      tolerance = options.tolerance,
    }))
  end
  local list = type(declaration.parameters) == "function" and declaration.parameters(input) or declaration.parameters
  local space = parameter_space.new(list, declaration.constraints)
  space.constraints = lists.map(declaration.constraints or {}, function(constraint)
    return function(configuration)
      return constraint(configuration, input)
    end
  end)
  if #space == 0 or not (declaration.build or declaration.run or declaration.objectives) then
    errors.fail("%s: it needs parameters, and one of 'build', 'run' and 'objectives'", origin)
  elseif not space:allows(space:configuration()) then
    errors.fail("%s: the default configuration is the baseline, so it must meet the constraints", origin)
  end
  return { input = input, space = space }
end

--- The commands that `build` gives and, for a program to run, those of `link`.
---@param declaration table
---@param origin string
---@param opened lope.OpenedSpace
---@param job { benchmark: lope.Benchmark, configuration: lope.Configuration, target: string? }
---@return lope.Recipe
local function recipe_of(declaration, origin, opened, job)
  local output, links = declaration.output or "program", job.target == "program" and declaration.link
  local recipe = Recipe.new(job.benchmark.directory, links and "harness" or output)
  ---@type lope.SpaceFiles
  local files = {
    sources = job.benchmark.sources,
    flags = job.benchmark.flags,
    output = Recipe.temporary(output),
    program = Recipe.temporary("harness"),
    temporary = Recipe.temporary,
    write = function(name, contents)
      recipe.files[name] = contents
      return Recipe.temporary(name)
    end,
  }
  for _, field in ipairs(declaration.build and { "build", links and "link" or nil } or {}) do
    local given = declaration[field](opened.space:complete(job.configuration), files, opened.input)
    if type(given) ~= "table" or given[1] == nil then
      errors.fail("%s: '%s' must return a list of words, or a list of such lists", origin, field)
    end
    for _, command in ipairs(type(given[1]) == "table" and given or { given }) do
      recipe:add(flatten(command, {}))
    end
  end
  return recipe
end

--- Refuses a table of a declaration's whose values are not all functions.
---@param functions table?
---@param what string
---@param origin string
local function check_functions(functions, what, origin)
  for key, value in pairs(functions or {}) do
    if type(value) ~= "function" then
      errors.fail("%s: the %s '%s' must be a function", origin, what, key)
    end
  end
end

--- The names of the objectives, the default first.
---@param declaration table
---@param origin string
---@param measures table<string, function>
---@return string[]
local function objectives_of(declaration, origin, measures)
  local first = declaration.objective or lists.keys(declaration.objectives or {})[1]
  if not first then
    first = declaration.run and "runtime" or "size"
  end
  local objectives = lists.sort_by(lists.join(lists.keys(measures), { "runtime" }), function(each)
    return each == first and 0 or 1
  end)
  if objectives[1] ~= first then
    errors.fail("%s: %s", origin, check.unknown_message("objective", first, objectives))
  end
  return objectives
end

---@param declaration table
---@param name string
---@param directory string
---@return lope.Benchmark
local function default_benchmark(declaration, name, directory)
  if declaration.benchmark then
    return resolve(declaration.benchmark)
  elseif declaration.sources then
    return Benchmark.new({ sources = declaration.sources, directory = directory }, true)
  end
  local fields = { uri = "environment://" .. name, directory = directory, cannot_run = "no run command was given" }
  return Benchmark.member(fields)
end

---@param options table
---@param declaration any
---@param path string?
---@return lope.Compiler
function custom.compiler(options, declaration, path)
  local origin = path or "the environment"
  check.fields(declaration, FIELDS, origin, errors.fail)
  check_functions(declaration.objectives, "objective", origin)
  check_functions(declaration.observations, "observation", origin)
  options = lists.merge({ tolerance = declaration.tolerance, run_timeout = declaration.run_timeout }, options)
  local name = declaration.name or path and fs.name(path):sub(1, -5) or "custom"
  local default = default_benchmark(declaration, name, fs.absolute(path and fs.folder(path) or "."))

  local known = setmetatable({}, { __mode = "k" })
  local function opened(benchmark)
    local key = declaration.read and benchmark or default
    known[key] = known[key] or open(declaration, origin, key, options)
    return known[key]
  end

  local measures, views = {}, {}
  measures.size = declaration.build and function(built)
    return object.read(built.bytes).size
  end
  for key, measure in pairs(declaration.objectives or {}) do
    measures[key] = function(built)
      local complete = opened(built.benchmark).space:complete(built.configuration)
      return measure(complete, lists.merge(built, { configuration = complete }), opened(built.benchmark).input)
    end
  end
  for key, view in pairs(declaration.observations or {}) do
    views[key] = function(configuration, benchmark)
      return view(opened(benchmark).space:complete(configuration), opened(benchmark).input)
    end
  end
  local function recipe(job)
    return recipe_of(declaration, origin, opened(job.benchmark), job)
  end

  return compiler.new({
    name = name,
    version = name,
    baseline_name = declaration.baseline or "the defaults",
    benchmark = default,
    first_benchmark = declaration.read and function()
      return options.benchmark and resolve(options.benchmark, false, true) or default
    end,
    any_output = true,
    tuner = declaration.tuner,
    is_self_timed = declaration.is_self_timed,
    products = (declaration.link or declaration.products)
      and lists.join({ declaration.output }, declaration.products or {}),
    space = function(_, _, benchmark)
      return opened(benchmark).space
    end,
    -- The flags are the words by which the build differs from the baseline's.
    flags = function(configuration, _, benchmark)
      local words = flatten(recipe({ benchmark = benchmark, configuration = configuration }).steps, {})
      return lists.difference(words, flatten(recipe({ benchmark = benchmark, configuration = {} }).steps, {}))
    end,
    recipe = recipe,
    run = function(benchmark, configuration)
      local run = benchmark.run or declaration.run ---@type any
      if type(run) == "function" then
        run = run(configuration, opened(benchmark).input) or run
      end
      return benchmark:with({}, type(run) == "table" and flatten(run, {}) or run --[[@as string?]])
    end,
    report = (declaration.describe or declaration.link)
      and function(artifact, benchmark)
        local costs = { baseline = artifact.baseline or artifact.cost, best = artifact.cost }
        local fields = declaration.describe and declaration.describe(costs, opened(benchmark).input) or {}
        artifact.extra = lists.merge(artifact.extra or {}, fields)
      end,
    measures = measures,
    views = views,
    objectives = objectives_of(declaration, origin, measures),
  }, options)
end

return custom
