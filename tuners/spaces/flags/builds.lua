--- Builds one benchmark under configurations, and measures what comes out.
local Auditor = require("lope.safety.auditor")
local audit = require("lope.safety.audit")
local batches = require("lope.batches")
local candidates = require("lope.candidates")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local process = require("lope.process")
local runner = require("lope.runner")
local survey = require("lope.safety.survey")

--- What differs between gcc, clang, nvcc and a user's own space.
---@class lope.Toolchain
---@field name string
---@field version string
---@field baseline_name string
---@field benchmark lope.Benchmark? The default.
---@field space fun(flags: string[], judge: function?, benchmark: lope.Benchmark?): lope.Parameters
---@field first_benchmark (fun(options: table): lope.Benchmark)? Where the space depends on the benchmark.
---@field views table<string, fun(configuration: lope.Configuration, benchmark: lope.Benchmark): any>? Need no build.
---@field products string[]? The files of a build that a result keeps.
---@field report (fun(artifact: lope.Artifact, benchmark: lope.Benchmark))? Adds to a result for run time.
---@field tuner string? The default.
---@field is_self_timed boolean? Its programs print their own times.
---@field audited string[]? The compiler and its level, where its objects can be audited.
---@field flags fun(configuration: lope.Configuration, space: lope.Parameters, benchmark: lope.Benchmark): string[]
---@field recipe fun(job: lope.BuildJob): lope.Recipe
---@field measures table<string, fun(built: lope.Built): any> Observations of an object, by name.
---@field objectives string[] Those of the measures that are costs, and "runtime"; the default first.
---@field assembly boolean? It can build the target "assembly".
---@field reproducible boolean? Equal commands build equal objects.
---@field describe (fun(built: lope.Built): table)? More fields for result.json.
---@field run (fun(benchmark: lope.Benchmark, configuration: table): lope.Benchmark)?
---@field cannot_time (fun(): string?)?
---@field any_output boolean? Its output need not be an object with symbols to keep.

---@class lope.BuildJob
---@field benchmark lope.Benchmark
---@field configuration lope.Configuration
---@field space lope.Parameters
---@field target "object"|"program"|"assembly"

---@class lope.Built
---@field path string
---@field bytes string
---@field log string What the last command printed.
---@field benchmark lope.Benchmark
---@field configuration lope.Configuration
---@field run fun(): lope.Behaviour

---@class lope.Builds
---@field toolchain lope.Toolchain
---@field benchmark lope.Benchmark
---@field options table Those of lope.make.
---@field space lope.Parameters
---@field pool lope.Pool
---@field known table<string, any> Numbers already measured.
---@field known_count integer
---@field made_at number On the wall clock.
---@field actions lope.ActionList?
---@field auditor lope.Auditor?
---@field judge lope.Judge
---@field timing lope.Timing?
---@field profile lope.FlagProfile? Set by a search for run time.
---@field reference lope.Behaviour?
local Builds = {}
Builds.__index = Builds

local MOST_KNOWN = 10000

---@param toolchain lope.Toolchain
---@param benchmark lope.Benchmark
---@param options table
---@return lope.Builds
function Builds.new(toolchain, benchmark, options)
  local self = setmetatable({
    toolchain = toolchain,
    benchmark = benchmark,
    options = options,
    space = toolchain.space(benchmark.flags, nil, benchmark),
    pool = process.pool(options.jobs),
    known = {},
    known_count = 0,
    made_at = core.wall_clock(),
  }, Builds)
  local hazards = toolchain.audited and self:survey() or {}
  local judge =
    needs.judge({ hazards = hazards, flags = benchmark.flags, without = options.without or {}, allow = options.allow })
  self.judge = judge
  if toolchain.audited or options.without then
    self.space = toolchain.space(benchmark.flags, judge, benchmark)
  end
  return self
end

--- Builds the baseline, sets `auditor`, and says what in the program rules flags out.
---@private
---@return lope.Hazards?
function Builds:survey()
  local targets = #self.benchmark.sources > 1 and { "object" } or { "object", "assembly" }
  local built = process.map(targets, function(target)
    return self:with_build(nil, target, function(each)
      return each.bytes
    end)
  end, self.options.jobs)
  if not built[1] then
    return nil -- Whatever next builds the baseline says why it fails.
  end
  self.auditor = Auditor.new(built[1], { freestanding = audit.is_freestanding(self.benchmark.flags) })
  self.auditor:warn_if_blind()
  local benchmark, compiler = self.benchmark, self.toolchain.audited[1]
  local hazards = survey.hazards(self.auditor:listing(), built[2] or nil, benchmark, self.options.keep or {})
  if self.toolchain.name == "clang" then -- It may inline assembly where the frame register is in use. gcc refuses.
    hazards.fixed_inlining = hazards.fixed_inlining or hazards.assembly
  end
  for _, source in ipairs(benchmark.sources) do
    local unit = { compiler = compiler, flags = benchmark.flags, source = source, directory = benchmark.directory }
    hazards.fixed_inlining = hazards.fixed_inlining or survey.fixed_inlining(unit)
  end
  return hazards
end

---@param configuration lope.Configuration?
---@return string[]
function Builds:flags(configuration)
  return json.array(self.toolchain.flags(configuration or self.space:configuration(), self.space, self.benchmark))
end

---@param configuration lope.Configuration?
---@param target string
---@return lope.Recipe
function Builds:recipe(configuration, target)
  local recipe = self.toolchain.recipe({
    benchmark = self.benchmark,
    configuration = configuration or {},
    space = self.space,
    target = target,
  })
  if configuration and configuration.profile and self.profile then
    return self.profile.apply(recipe)
  end
  return recipe
end

--- One line for a shell that builds a configuration. A user's own space may have nothing to build.
---@param configuration lope.Configuration
---@return string
function Builds:commandline(configuration)
  local recipe = self:recipe(configuration, "object")
  return recipe.steps[1] and recipe:commandline() or ":"
end

---@param configuration lope.Configuration?
---@return lope.Benchmark
function Builds:runnable(configuration)
  local run = self.toolchain.run
  return run and run(self.benchmark, self.space:complete(configuration or {})) or self.benchmark
end

--- Builds a configuration and gives the result to `use`, whose failure is the configuration's.
---@param configuration lope.Configuration?
---@param target string
---@param use fun(built: lope.Built, recipe: lope.Recipe): any, any
---@return any value
---@return any more A lope.Failure where the value is nil or false.
function Builds:with_build(configuration, target, use)
  local scratch <close> = fs.scratch()
  local recipe = self:recipe(configuration, target)
  local function failure(kind, details)
    return false, { error_type = kind, error_details = details, command = recipe:commandline() }
  end
  local last, why, failed = recipe:run(scratch.path)
  if why then
    return failure(failed and failed.timed_out and "timeout" or "build", why)
  end
  local path = scratch.path .. "/" .. recipe.artifact
  local ok, value, more = errors.try(use, {
    path = path,
    bytes = errors.protect(fs.read, path) or "",
    log = last and last.stdout .. last.stderr or "",
    benchmark = self.benchmark,
    configuration = configuration or {},
    run = function()
      return runner.run(self:runnable(configuration), path, self.options.run_timeout or runner.TIME_LIMIT)
    end,
  }, recipe)
  if not ok then
    return failure("measurement", tostring(value.message or "it gave no value"))
  elseif not value then
    return failure("measurement", tostring(more or "it gave no value"))
  end
  return value, more
end

--- Calls `measure` on each configuration, as tasks.
---@param configurations lope.Configuration[]
---@param measure fun(configuration: lope.Configuration): any, lope.Failure?
---@return lope.Batch
function Builds:batch(configurations, measure)
  return batches.tasks(self.pool, configurations, function(configuration)
    if not self.space:allows(configuration) then
      return false, { error_type = "constraint", error_details = "it breaks a constraint" }
    end
    return measure(configuration)
  end)
end

---@return lope.Timing
function Builds:timer()
  local why = self.toolchain.cannot_time and self.toolchain.cannot_time()
  if why then
    errors.fail("cannot time %s: %s", self.benchmark.name, why)
  end
  if self.timing then
    return self.timing
  end
  local is_one_object = #self.benchmark.sources <= 1 and not compiler_flags.has_lto(self.benchmark.flags)
  local products = self.toolchain.report and self.toolchain.products
  self.timing = require("lope.timing").new({
    jobs = self.options.jobs,
    tolerance = self.options.tolerance,
    time_limit = self.options.run_timeout,
    is_self_timed = self.toolchain.is_self_timed,
    object = self.auditor and is_one_object and "unit1.o" or nil,
    products = products and lists.join({ self:recipe(nil, "object").artifact }, products),
    recipe = function(configuration)
      return self:recipe(configuration, "program")
    end,
    benchmark = function(configuration)
      return self:runnable(configuration)
    end,
  })
  return self.timing
end

---@param configuration lope.Configuration
---@param name string
---@return any, lope.Failure?
function Builds:observe(configuration, name)
  if name == "choices" then
    return self.space:complete(configuration)
  elseif (self.toolchain.views or {})[name] then
    return self.toolchain.views[name](configuration, self.benchmark)
  elseif name == "command_line" then
    return self:recipe(configuration, "object"):commandline()
  end
  local key = name .. candidates.key(configuration)
  if self.known[key] then
    return self.known[key]
  end
  local value, failure = self:with_build(configuration, name == "Assembly" and "assembly" or "object", function(built)
    return name == "Assembly" and built.bytes or self.toolchain.measures[name](built)
  end)
  if type(value) == "number" then
    if self.known_count == MOST_KNOWN then
      self.known, self.known_count = {}, 0
    end
    self.known[key], self.known_count = value, self.known_count + 1
  end
  return value, not value and failure or nil
end

---@param configurations lope.Configuration[]
---@param name string
---@return lope.Batch
function Builds:submit(configurations, name)
  if name == "runtime" then
    return self:timer():submit(configurations)
  end
  return self:batch(configurations, function(configuration)
    return self:observe(configuration, name)
  end)
end

---@param configuration lope.Configuration?
---@return boolean? same Nil where the program cannot be run.
---@return string? why
function Builds:check_behaviour(configuration)
  local why = self:runnable(nil).cannot_run or self.toolchain.cannot_time and self.toolchain.cannot_time()
  if not why and not self.reference then
    local reference, failure = self:with_build(nil, "program", function(built)
      return runner.reference(self:runnable(nil), built.path, self.options.run_timeout)
    end)
    if reference then
      self.reference = reference
    else
      why = failure.error_details
    end
    if why and not self.benchmark.in_dataset then
      errors.fail("cannot run %s: %s", self.benchmark.name, why)
    end
  end
  if why then
    return nil, why
  elseif not configuration then
    return true
  end
  local same, failure = self:with_build(configuration, "program", function(built)
    local result =
      runner.run(self:runnable(configuration), built.path, self.options.run_timeout or runner.patience(self.reference))
    local difference = runner.difference(result, self.reference, self.options.tolerance)
    return not difference, difference and difference.error_details
  end)
  return same, failure and failure.error_details
end

---@param name string
---@return table?
function Builds:objective(name)
  return require("lope.flags.objectives")(self, name)
end

return Builds
