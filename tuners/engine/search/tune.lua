--- lope.tune: sets a search up, runs its tuner, and reports only what a fresh build confirms.
local Benchmark = require("lope.benchmark")
local Limits = require("lope.limits")
local Memory = require("lope.search.memory")
local Previews = require("lope.search.previews")
local Progress = require("lope.util.progress")
local Search = require("lope.search.search")
local Tuner = require("lope.search.tuner")
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local core = require("lope.core")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local make_objective = require("lope.search.objective")
local process = require("lope.process")
local rebuild = require("lope.rebuild")
local states = require("lope.states")

local tune = {}

local FORMAT = 1
local DEFAULT_SECONDS = 10

--- The share of a budget that is kept for pruning, where candidates are dear.
local PRUNING_SHARE = 0.05

--- Where each candidate is a whole build, pruning may take so many for each that --evals allows.
local DEAR_PRUNING_TRIALS = 2

--- Failures that get a note however few they are. Others get one from this share of the trials.
local NOTED_FAILURES = { audit = "failed the audit", behaviour = "behaved differently, and gave way" }
local MANY = 0.1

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

--- Runs the functions side by side, and says whether they ended in time.
---@param job lope.Job
---@param actions function[]
---@return boolean
local function in_time(job, actions)
  local pool <close> = process.pool(#actions)
  for _, action in ipairs(actions) do
    pool:start(action)
  end
  while not pool:wait(nil, math.min(job.latest - core.clock(), 1)) do
    if core.clock() >= job.latest then
      return false
    end
    if job.options.on_tick then
      job.options.on_tick()
    end
  end
  return true
end

--- The environment for a job, and whether it is ours to close.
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

--- One call of lope.tune.
---@class lope.Job
---@field options table
---@field env lope.Env
---@field objective lope.Objective
---@field tuner lope.Tuner
---@field search lope.Search
---@field output lope.Output?
---@field limits lope.Limits?
---@field memory lope.Memory?
---@field started number
---@field latest number By when all must be over: within 10% and 2 s of the time given.
---@field notes string[]
---@field error string? What ended the search early.
---@field seeds table[] Candidates to try first.
local Job = {}
Job.__index = Job

--- How far the best is below the baseline, or below the reference that the objective has in its place.
---@return number
function Job:saved()
  local reference = self.objective.reference or self.objective.baseline
  return math.max(reference - self.search.best.cost, 0)
end

--- The least cost that the tuner reached by itself, even if the baseline's is less.
---@return number?
function Job:reached()
  local best = self.search.best
  return best.cost < math.huge and not best.excess and best.cost or nil
end

--- The command line of a result's state.
---@param artifact lope.Artifact
---@param candidate table?
---@return string
function Job:commandline(artifact, candidate)
  local env, name = self.env, self.objective.name
  local bare = artifact.state and artifact.state.commandline
  if bare and rebuild.is_implied(env) then
    return bare
  elseif bare then
    return states.commented(env, nil, candidate or env.compiler.parse(bare), name, bare)
  end
  local commands = artifact.recipe and artifact.recipe:commandline() or env:open():commandline(candidate or {})
  if candidates.kind(candidate) == "configuration" then
    return states.commented(env, candidate, nil, name, commands)
  end
  return states.commented(env, nil, candidate, name, commands)
end

---@param artifact lope.Artifact
---@param candidate table?
---@param complete boolean
---@return table
function Job:publish(artifact, candidate, complete)
  local env, objective, search = self.env, self.objective, self.search
  local baseline, seconds = artifact.baseline or objective.baseline, core.clock() - self.started
  local is_configuration = candidates.kind(candidate) == "configuration"
  local session = env:open()
  local cautions = candidate and session.cautions and session:cautions(candidate) or {}
  local result = lists.merge({
    format = FORMAT,
    benchmark = env.benchmark.uri,
    name = env.benchmark.name,
    env = env.name,
    origin = env.origin,
    compiler_path = env.compiler.path,
    products = env.compiler.products,
    start = objective.start,
    budget = { time = self.options.time, evals = self.options.evals },
    lope = core.version,
    compiler = env.compiler_version,
    objective = objective.name,
    unit = objective.unit,
    tuner = self.tuner.name,
    seed = self.options.seed or 0,
    baseline = baseline,
    baseline_name = objective.baseline_name,
    best = artifact.cost,
    reached = self:reached(),
    checked = artifact.checked,
    is_checked = artifact.is_checked and complete or false,
    evaluations = search.evaluations,
    probes = search.probes > 0 and search.probes or nil,
    recalled = self.memory and self.memory.recalled > 0 and self.memory.recalled or nil,
    tested = search.evaluations,
    failed = search.failed,
    seconds = seconds,
    complete = complete,
    error = self.error,
    overran = search.overran and not core.signal() or nil,
    history = json.array(search.history),
    notes = json.array(lists.join(cautions, self.notes)),
    configuration = is_configuration and candidate or nil,
    actions = candidate and not is_configuration and json.array(lists.join(candidate)) or nil,
  }, artifact.extra or {})

  local state = artifact.state or {}
  result.state = {
    benchmark = env.benchmark.uri,
    reward = state.reward or (artifact.cost > 0 and baseline / artifact.cost or baseline == 0 and 1 or nil),
    walltime = seconds,
    commandline = self:commandline(artifact, candidate),
  }
  if self.output or env.options.compiler then
    rebuild.vouch(rebuild.identity(result.state, env.origin))
  end
  if self.output then
    local configuration = is_configuration and candidate or not candidate and search.kind == "configuration" and {}
    self.output:publish(result, artifact, configuration and env.parameters:complete(configuration) or nil)
  end
  return result
end

--- The best candidate that a fresh build confirms, or else the baseline.
---@return lope.Artifact
---@return table? candidate
function Job:confirm()
  local objective, search = self.objective, self.search
  local ranked = lists.sort_by(lists.join({ search.best }, search.leaders), function(trial)
    return trial.cost
  end)
  local queue = lists.gather(ranked, function(trial)
    return trial.cost < objective.baseline and not trial.excess and trial.candidate
  end)
  -- Each further test of a noisy objective is another chance of a false gain.
  local fallback = not objective.has_limits and objective.fallback or nil
  queue = objective.noisy and lists.join({ queue[1] }, { fallback }) or queue

  local index, stride, tried, rejected = 1, 1, {}, 0
  while queue[index] and core.clock() < self.latest do
    local candidate, artifact, why = queue[index], nil, nil
    if not tried[candidates.key(candidate)] then
      tried[candidates.key(candidate)] = true
      local finished = in_time(self, {
        function()
          -- A stored trial may never have been audited, and confirming a time does not audit.
          local failure = self.options.resume and objective.noisy and objective.vet and objective.vet(candidate)
          if failure then
            why = failure.error_details
          else
            artifact, why = objective.confirm(candidate, self.latest - core.clock())
          end
        end,
      })
      if artifact and artifact.gives_way and fallback then
        why = artifact.gives_way
      elseif artifact and artifact.cost < (artifact.baseline or objective.baseline) then
        return artifact, candidate
      end
      rejected = rejected + 1
      if rejected == 1 then
        why = not finished and "there was no time to check it" or why or "a fresh build does not beat the baseline"
        self.notes[#self.notes + 1] = "the search's best gave way: " .. why
      end
      -- Neighbours tend to share a fault, so when time is short the stride grows.
      local left = (self.latest - core.clock()) / math.max(objective.confirm_seconds, 0.01)
      stride = #queue - index > left and stride * 2 or 1
    end
    index = index < #queue and math.min(index + stride, #queue) or index + 1
  end
  return (errors.expect(objective.confirm(nil, 0))), nil
end

--- Drops the settings of the best configuration until each that is left earns something.
---@param run lope.Run
function Job:prune(run)
  local search, objective = self.search, self.objective
  search:drive(function()
    repeat
      local best = search.best
      if best.cost >= objective.baseline or best.excess or candidates.kind(best.candidate) ~= "configuration" then
        return
      end
      run:shrink(best.candidate, best.cost)
    until objective.noisy or search.best == best or not search:has_budget()
  end)
end

--- Runs the tuner, then prunes its best configuration. Where Lope's own builds give exact costs, that
--- takes what it needs of the time, and nothing of the evaluations.
function Job:explore()
  local options, env, objective, search = self.options, self.env, self.objective, self.search
  local suggested = not options.tuner and objective.tuner_options or {}
  local run = search:run(options.seed or 0, self.tuner:settle(lists.merge(suggested, options.options or {})))
  local deadline, limit = search.deadline, search.limit
  local prunes = search.kind == "configuration" and env.parameters:size() > 100
  local is_exact = prunes and objective.is_exact
  local share = (not prunes or is_exact) and 0 or PRUNING_SHARE
  search.limit = limit < math.huge and limit - math.floor(limit * share) or limit
  search.deadline = deadline < math.huge and deadline - (deadline - core.clock()) * share or deadline
  search.saves_for_pruning = is_exact
  search:drive(function()
    local first =
      lists.join(search.kind == "configuration" and { objective.first or run.space:start() } or {}, self.seeds)
    if #first == 1 and is_exact and not options.tuner then -- Or else one core would be idle.
      first[2] = env.parameters.portfolio[1]
    end
    run:evaluate(first)
    self.tuner.run(env, run)
    if #env.texts > 0 then
      run:cost()
    end
  end)
  self.notes = lists.join(self.notes, { search:exhaustion() })
  search.deadline, search.limit, search.saves_for_pruning, search.is_free = deadline, limit, false, is_exact
  search.free_trials = objective.is_dear and DEAR_PRUNING_TRIALS * limit or math.huge
  if prunes then
    self:prune(run)
  end
end

--- Readies the output folder: the baseline is there from the start, and each new best replaces it.
function Job:begin_output()
  local env, objective, search, output = self.env, self.objective, self.search, self.output
  ---@cast output -nil
  local identity = {
    benchmark = env.benchmark.uri,
    compiler = env.compiler_version,
    objective = objective.name,
    program = objective.identity,
    limits = self.options.limits and table.concat(self.options.limits, " "),
  }
  local before = self.options.resume and errors.protect(json.read, output.folder .. "/result.json") or {}
  if not self.options.resume then
    self:publish(errors.expect(objective.confirm(nil, 0)), nil, false)
  end
  output:open_store(identity, self.options.resume)
  local trials = lists.filter(output.store:trials(), function(trial)
    if not trial.is_configuration then
      return true
    end
    local settings = #lists.keys(trial.candidate)
    env.parameters:leave_out_stale(trial.candidate)
    trial.candidate = env:prepare(env.parameters:configuration(trial.candidate))
    return #lists.keys(trial.candidate) == settings -- Or else its cost is that of an edit which is now left out.
  end)
  search:resume(
    trials,
    not self.options.time and before.tuner == self.tuner.name and before.seed == (self.options.seed or 0)
  )
  search.store = output.store
  search.previews = objective.preview
    and Previews.new(objective, function(artifact, candidate)
      self:publish(artifact, candidate, false)
    end)
end

--- A large program has a tuner of its own, unless the user has set limits or options for the usual one.
---@return string
function Job:default_tuner()
  local is_plain = not self.objective.has_limits and next(self.options.options or {}) == nil
  return is_plain and self.objective.large_tuner or self.objective.tuner
end

function Job:set_up()
  local options, env = self.options, self.env
  local benchmark = env.find_benchmark(options.benchmark or env.benchmark or Benchmark.DEFAULT)
  local is_own = type(options.objective) == "function" -- Such as an image's, which has its limits.
  if options.run and not is_own then
    benchmark = benchmark:with_runs(options.run)
  end
  local warm_up = not is_own and env.compiler.warm_up or nil
  local ready = in_time(self, {
    function()
      env:reset(benchmark)
    end,
    warm_up and function()
      errors.protect(warm_up, benchmark, options.objective)
    end,
  }) and in_time(self, {
    function()
      self.objective = is_own and options.objective(env) or make_objective(env, options.objective)
      if self.objective.guide then
        local left = self.started + (options.time or math.huge) - core.clock()
        self.objective = lists.merge(self.objective, self.objective.guide(left))
      end
      if self.limits then
        self.objective = self.limits:bound(self.objective)
      end
      self.memory = Memory.open(env, self.objective, options)
      self.objective = self.memory and self.memory:wrap(self.objective) or self.objective
    end,
  })
  if not ready then
    errors.fail(
      "one compilation%s of %s alone exceeds the %g s allowed; raise --time",
      benchmark.run and " and run" or "",
      benchmark.name,
      options.time
    )
  end
  if (options.keep or options.without) and env.session.nameable then
    require("lope.safety.patterns").warn_of_idle(options, benchmark.sources, env.session:nameable())
  end
  env:seed(options.seed or 0)
  self.notes = { self.objective.remark }
  -- A search by --evals must give the same result whatever is remembered, so it starts afresh.
  local earlier = self.memory and not options.evals and self.memory:best() or nil
  self.seeds = lists.map(lists.join(options.seeds or {}, { earlier }), function(seed)
    seed = type(seed) == "string" and json.read(seed) or seed
    if self.objective.guide and type(seed) == "table" then
      env.parameters:leave_out_stale(seed)
    end
    local prepared = env:prepare(seed)
    return candidates.kind(prepared) == "configuration" and prepared or seed
  end)
  self.tuner = self.tuner or Tuner.resolve(self:default_tuner())

  -- The final check may use half of the leeway; the search gives up the rest.
  local finish = self.started + (options.time or math.huge)
  local overrun = self.objective.confirm_seconds * 1.3 - (options.time and (self.latest - finish) / 2 or 0)
  self.search = Search.new({
    env = env,
    objective = self.objective,
    kind = self.tuner:choose_kind(self.objective.kinds, "the " .. env.name .. " environment"),
    started = self.started,
    deadline = finish - math.max(overrun, 0),
    leeway = options.time and (self.latest - finish) / 2 or 0,
    limit = options.evals or math.huge,
  })
end

--- Says so when candidates failed in ways that the user should know of.
function Job:note_failures()
  local search = self.search
  for _, kind in ipairs(lists.keys(search.failures)) do
    local failures = search.failures[kind]
    if NOTED_FAILURES[kind] or failures.count >= math.max(search.evaluations * MANY, 3) then
      local what = NOTED_FAILURES[kind] or ("failed (%s)"):format(kind:gsub("_", " "))
      local first = tostring(failures.first):match("[^\n]*"):sub(1, 120)
      table.insert(
        self.notes,
        ("%d of %d candidates %s; the first: %s"):format(failures.count, search.evaluations, what, first)
      )
    end
  end
end

--- Why the result cannot be trusted, whatever it is: an input has changed, or the machine is out of
--- something that builds need.
---@param has_gain boolean
---@return string?
function Job:spoiled(has_gain)
  local path = self.objective.changed_input and self.objective.changed_input()
  if path then
    return ("'%s' changed during the search, so its figures are void; tune again"):format(path)
  elseif not has_gain and (self.search.failed > 0 or self.search.best.cost < self.objective.baseline) then
    return fs.shortage()
  end
end

---@return table result
function Job:run()
  local options = self.options
  self.tuner = options.tuner and Tuner.resolve(options.tuner)
  self.limits = Limits.new(options.measure, options.limits)
  self:set_up()
  self.tuner:settle(options.options or {})
  local search, objective = self.search, self.objective
  local output <close> = options.out and require("lope.search.output").open(options.out, self.env) or nil
  self.output, search.model_folder = output, options.models or options.out and options.out .. "/model"
  if output then
    self:begin_output()
  end

  local progress <close> = options.progress and Progress.new(self.env.benchmark.name) or nil
  search.on_tick = function()
    local best = math.min(search.best.cost, objective.baseline)
    if options.on_tick then
      options.on_tick(self:saved(), search:progress())
    end
    if not progress then
      return
    end
    local gain = 100 * (1 - best / math.max(objective.baseline, 1e-9))
    progress:update(
      search:progress(),
      "%.6g -> %.6g %s (-%.1f%%), %d tried",
      objective.baseline,
      best,
      objective.unit,
      gain,
      search.evaluations
    )
  end

  local mode = core.on_signal("defer")
  local _ <close> = errors.defer(function()
    core.on_signal(mode)
  end)
  local ok, raised = errors.catch(self.explore, self)
  if search.previews then
    search.previews:close()
  end
  local failure = not ok and raised ---@type lope.Error|false
  if core.signal() then
    self.latest = math.min(self.latest, core.clock() + 2 + 3 * objective.confirm_seconds)
    self.notes[#self.notes + 1] = "interrupted; this is the best so far"
  elseif search.overran then
    self.notes[#self.notes + 1] = "the tuner did not return when its budget ended, and was stopped"
  elseif search.evaluations == 0 and not failure then
    self.notes[#self.notes + 1] = "one compilation alone exceeds what is left of the time; raise --time"
  end
  if failure and not output then
    errors.raise(failure)
  end
  self:note_failures()
  local artifact, candidate = self:confirm()
  if search.breach and not candidate then
    table.insert(self.notes, "no smaller candidate is within the limits; the last: " .. search.breach)
  end
  local spoiled = not failure and self:spoiled(candidate ~= nil)
  if spoiled then
    failure, artifact, candidate =
      { kind = "failure", message = spoiled }, errors.expect(objective.confirm(nil, 0)), nil
  end
  local breach = not failure and not candidate and self.limits and self.limits:baseline_breach()
  if breach then
    failure = { kind = "failure", message = breach }
  end
  if objective.deliver and not failure then
    artifact, candidate = objective.deliver(candidate, search, self.notes)
  end
  if self.memory and not failure then
    self.memory:save(candidate, artifact.cost, search.pace)
  end
  self.error = failure and tostring(failure.message):match("[^\n]*") or nil
  local result = self:publish(artifact, candidate, true)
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
  local search = Search.new({ env = start, objective = objective, kind = candidates.kind(candidate) })
  local fields = { env = start, objective = objective, search = search, output = output, tuner = { name = "repl" } }
  local job = setmetatable(lists.merge(fields, { options = {}, started = core.clock(), notes = {} }), Job)
  return job:publish(artifact, candidate, true)
end

--- Searches for a better build of one benchmark. docs/lua.md lists the options.
---@param options table
---@return table result The fields of result.json, and `state`.
function tune.run(options)
  local started = core.clock()
  check.fields(options, tune.OPTIONS, "lope.tune")
  options = lists.merge({ time = not options.evals and DEFAULT_SECONDS or nil }, options)
  options.run = type(options.run) == "string" and { options.run } or options.run
  local task = "lope tune "
    .. tostring(type(options.benchmark) == "table" and options.benchmark.name or options.benchmark or "")
  task = (options.env_options or {}).image and "lope tune --image " .. options.env_options.image or task
  local result = require("lope.notify").around(options.notify, task, function()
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
    local latest = started + (options.time or math.huge) * 1.1 + 1.6
    local job = setmetatable({ options = options, env = env, started = started, latest = latest, notes = {} }, Job)
    local _ <close> = errors.defer(function()
      if job.objective and job.objective.close then
        job.objective.close()
      end
    end)
    local result = job:run()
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
