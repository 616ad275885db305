--- lope.tune. It runs the stages of a search in order: job.lua sets it up and runs its tuner, confirming.lua
--- chooses the winner, and publish.lua writes the result.
local Job = require("lope.search.job")
local Previews = require("lope.search.previews")
local Progress = require("lope.util.progress")
local Search = require("lope.search.search")
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local confirming = require("lope.search.confirming")
local core = require("lope.core")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local make_objective = require("lope.search.objective")
local publish = require("lope.search.publish")

local tune = {}

local DEFAULT_SECONDS = 10

tune.OPTIONS = {
  benchmark = "string|table?",
  env = "string|table?",
  env_options = "table?",
  keep = "strings?",
  without = "strings?",
  objective = "string|function?",
  run = "string|strings?",
  measure = "string?",
  limits = "strings?",
  check = "string?",
  tuner = "string|table?",
  options = "table?",
  time = "positive?",
  evals = "count?",
  jobs = "count?",
  seed = "integer?",
  seeds = "table?",
  out = "string?",
  models = "string?",
  resume = "boolean?",
  progress = "boolean?",
  notify = "boolean|function?",
  on_result = "function?",
  on_tick = "function?",
}

--- The environment for a job, and whether it was made here, and so must be closed.
---@param options table
---@return lope.Env
---@return boolean
function tune.environment(options)
  local env = options.env or environments.DEFAULT
  if type(env) == "table" and env.compiler then
    if env.unwrapped then
      errors.misuse("lope.tune: a search evaluates past wrappers; give it env.unwrapped")
    elseif options.keep or options.without then
      errors.misuse("lope.tune: give 'keep' and 'without' to lope.make, as the environment is already made")
    end
    return env, false
  end
  local given = lists.merge(options.env_options or {}, { jobs = options.jobs, benchmark = options.benchmark })
  given.keep, given.without = options.keep or given.keep, options.without or given.without
  if options.objective == "runtime" and environments.accepts(env, "level") then
    given.level = given.level or "-O3"
  end
  return environments.make(env, given), true
end

--- Readies the output folder: the baseline is there from the start, and each new best replaces it.
---@param job lope.Job
---@param output lope.Output
local function begin_output(job, output)
  local env, objective, search = job.env, job.objective, job.search
  local identity = {
    benchmark = env.benchmark.uri,
    compiler = env.compiler_version,
    objective = objective.name,
    program = objective.identity,
    limits = job.options.limits and table.concat(job.options.limits, " "),
  }
  local before = job.options.resume and errors.protect(json.read, output.folder .. "/result.json") or {}
  if not job.options.resume then
    publish(job, confirming.baseline(job), nil, false)
  end
  output:open_store(identity, job.options.resume)
  local trials = lists.filter(output.store:trials(), function(trial)
    if not trial.is_configuration then
      return true
    end
    local settings = #lists.keys(trial.candidate)
    env.parameters:leave_out_stale(trial.candidate)
    trial.candidate = env:prepare(env.parameters:configuration(trial.candidate))
    -- A trial that has lost a setting is dropped, as its stored cost is no longer its own.
    return #lists.keys(trial.candidate) == settings
  end)
  local is_same_search = before.tuner == job.tuner.name and before.seed == (job.options.seed or 0)
  search:resume(trials, is_same_search and not job.options.time)
  search.store = output.store
  if objective.preview then
    search.previews = Previews.new(objective, function(artifact, candidate)
      publish(job, artifact, candidate, false)
    end)
  end
end

--- Tells the caller's `on_tick` and the progress line how far the search has come.
---@param job lope.Job
---@param progress lope.Progress?
local function show_progress(job, progress)
  local search, objective = job.search, job.objective
  if job.options.on_tick then
    local saved = (objective.reference or objective.baseline) - search.best.cost
    job.options.on_tick(math.max(saved, 0), search:progress())
  end
  if progress then
    local best = math.min(search.best.cost, objective.baseline)
    local gain = 100 * (1 - best / math.max(objective.baseline, 1e-9))
    local line = "%.6g -> %.6g %s (-%.1f%%), %d tried"
    progress:update(search:progress(), line, objective.baseline, best, objective.unit, gain, search.evaluations)
  end
end

--- Runs the tuner, and notes it if that was cut short.
---@param job lope.Job
---@return lope.Error? failure
local function explore(job)
  local search = job.search
  local ok, failure = errors.catch(job.explore, job)
  if search.previews then
    search.previews:close()
  end
  if core.signal() then
    job.latest = math.min(job.latest, core.clock() + 2 + 3 * job.objective.confirm_seconds)
    table.insert(job.notes, "interrupted; this is the best so far")
  elseif search.overran then
    table.insert(job.notes, "the tuner did not return when its budget ended, and was stopped")
  elseif search.evaluations == 0 and ok then
    table.insert(job.notes, "one compilation alone exceeds what is left of the time; raise --time")
  end
  return not ok and failure or nil
end

--- Runs every stage. After a failure of the search, the best so far is still written to the output folder.
---@param job lope.Job
---@return table result
local function run_job(job)
  job:set_up()
  local options, search = job.options, job.search
  local output <close> = options.out and require("lope.search.output").open(options.out, job.env) or nil
  job.output, search.model_folder = output, options.models or options.out and options.out .. "/model"
  if output then
    begin_output(job, output)
  end
  local progress <close> = options.progress and Progress.new(job.env.benchmark.name) or nil
  function search.on_tick()
    show_progress(job, progress)
  end

  local mode = core.on_signal("defer")
  local _ <close> = errors.defer(function()
    core.on_signal(mode)
  end)
  local stopped_by = explore(job)
  if stopped_by and not output then
    errors.raise(stopped_by)
  end
  local artifact, candidate, failure = confirming.conclude(job, stopped_by)
  job.error = failure and tostring(failure.message):match("[^\n]*")
  local result = publish(job, artifact, candidate, true)
  if failure then
    errors.raise(failure)
  end
  return result
end

--- Builds an environment's state with stock tools, checks it, and writes it as a search would its winner.
---@param env lope.Env
---@param folder string
---@return table result
function tune.save(env, folder)
  local candidate = env.configuration or lists.join(env.texts)
  local start <close> = env:fork()
  start:reset()
  local objective = make_objective(start, nil)
  local artifact, why = objective.confirm(candidate, math.huge)
  artifact = errors.expect(artifact, ("it cannot be delivered: %s"):format(why))
  local output <close> = require("lope.search.output").open(folder, env)
  local job = Job.new(start, {}, core.clock())
  job.search = Search.new({ env = start, objective = objective, kind = candidates.kind(candidate) })
  job.objective, job.output = objective, output
  job.tuner = { name = "repl" } --[[@as any]]
  return publish(job, artifact, candidate, true)
end

--- What a notification calls the search.
---@param options table
---@return string
local function task_name(options)
  local image, benchmark = (options.env_options or {}).image, options.benchmark
  if image then
    return "lope tune --image " .. image
  end
  return "lope tune " .. tostring(type(benchmark) == "table" and benchmark.name or benchmark or "")
end

--- Searches for a better build of one benchmark. docs/lua.md lists the options.
---@param options table
---@return table result The fields of result.json, and `state`.
function tune.run(options)
  local started = core.clock()
  check.fields(options, tune.OPTIONS, "lope.tune")
  options = lists.merge({ time = not options.evals and DEFAULT_SECONDS or nil }, options)
  options.run = type(options.run) == "string" and { options.run } or options.run
  local result = require("lope.notify").around(options.notify, task_name(options), function()
    local env, owned = tune.environment(options)
    local _ <close> = owned and env or nil
    local preparation <close> = env.compiler.prepare and env.compiler.prepare(options) or nil
    if preparation then
      options, started = preparation.options, core.clock() - preparation.seconds
    elseif options.check then
      errors.misuse("lope.tune: 'check' is for an image; one program is checked by its run command")
    elseif options.resume and not options.out then
      errors.misuse("lope.tune: 'resume' needs 'out'")
    end
    local job <close> = Job.new(env, options, started)
    local result = run_job(job)
    return result, ("%s went from %g to %g %s"):format(result.objective, result.baseline, result.best, result.unit)
  end)
  if options.on_result then
    options.on_result(result)
  end
  if core.signal() then
    errors.interrupt()
  elseif result.breach then
    errors.fail("%s", result.breach)
  end
  return result
end

return tune
