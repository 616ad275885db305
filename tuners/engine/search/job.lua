--- Sets one search up, and runs its tuner within the time that it has.
local Benchmark = require("lope.benchmark")
local Limits = require("lope.limits")
local Memory = require("lope.search.memory")
local Search = require("lope.search.search")
local Tuner = require("lope.search.tuner")
local candidates = require("lope.candidates")
local core = require("lope.core")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local make_objective = require("lope.search.objective")
local process = require("lope.process")

--- The share of a budget that is kept for pruning, where candidates are dear.
local PRUNING_SHARE = 0.05

--- Where each candidate is a whole build, pruning may take so many for each that --evals allows.
local DEAR_PRUNING_TRIALS = 2

--- In a space of so many configurations or fewer, the winner is not pruned.
local SMALL_SPACE = 100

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
---@field latest number The time by which all must be over. It is within 10% and 2 s of the time given.
---@field notes string[]
---@field error string? What ended the search early.
---@field seeds table[] Candidates to try first.
local Job = {}
Job.__index = Job

---@param env lope.Env
---@param options table Those of lope.tune.
---@param started number When its time began to count.
---@return lope.Job
function Job.new(env, options, started)
  local latest = started + (options.time or math.huge) * 1.1 + 1.6
  return setmetatable({ env = env, options = options, started = started, latest = latest, notes = {} }, Job)
end

--- Runs the functions side by side, and says whether they ended in time.
---@param actions function[]
---@return boolean
function Job:in_time(actions)
  local pool <close> = process.pool(#actions)
  for _, action in ipairs(actions) do
    pool:start(action)
  end
  while not pool:wait(nil, math.min(self.latest - core.clock(), 1)) do
    if core.clock() >= self.latest then
      return false
    end
    if self.options.on_tick then
      self.options.on_tick()
    end
  end
  return true
end

--- Resets the environment on the benchmark, and lets the compiler warm up meanwhile.
---@private
---@param benchmark lope.Benchmark
---@return boolean is_in_time
function Job:start_environment(benchmark)
  local env, objective = self.env, self.options.objective
  local actions = {
    function()
      env:reset(benchmark)
    end,
  }
  if env.compiler.warm_up and type(objective) ~= "function" then
    table.insert(actions, function()
      errors.protect(env.compiler.warm_up, benchmark, objective)
    end)
  end
  return self:in_time(actions)
end

--- Makes the objective, and then adds the profile, the limits and the memory to it, where it has them.
---@private
function Job:open_objective()
  local options, env = self.options, self.env
  if type(options.objective) == "function" then
    self.objective = options.objective(env)
  else
    self.objective = make_objective(env, options.objective)
  end
  if self.objective.guide then
    local left = self.started + (options.time or math.huge) - core.clock()
    self.objective = lists.merge(self.objective, self.objective.guide(left))
  end
  if self.limits then
    self.objective = self.limits:bound(self.objective)
  end
  self.memory = Memory.open(env, self.objective, options)
  if self.memory then
    self.objective = self.memory:wrap(self.objective)
  end
end

--- The candidates to try first: the user's, and the winner of an earlier search.
---@private
---@return table[]
function Job:list_seeds()
  local env, seeds = self.env, lists.join(self.options.seeds or {})
  -- A search by --evals must give the same result whatever is remembered, so it starts afresh.
  if self.memory and not self.options.evals then
    seeds[#seeds + 1] = self.memory:best()
  end
  return lists.map(seeds, function(seed)
    seed = type(seed) == "string" and json.read(seed) or seed
    if self.objective.guide and type(seed) == "table" then
      env.parameters:leave_out_stale(seed)
    end
    local prepared = env:prepare(seed)
    return candidates.kind(prepared) == "configuration" and prepared or seed
  end)
end

--- A large program has a tuner of its own, unless the user has set limits or options for the usual one.
---@private
---@return string
function Job:default_tuner()
  local is_plain = not self.objective.has_limits and next(self.options.options or {}) == nil
  return is_plain and self.objective.large_tuner or self.objective.tuner
end

--- Builds the baseline, and chooses the objective, the tuner and the budget.
function Job:set_up()
  local options, env = self.options, self.env
  self.tuner = options.tuner and Tuner.resolve(options.tuner)
  self.limits = Limits.new(options.measure, options.limits)
  local benchmark = env.find_benchmark(options.benchmark or env.benchmark or Benchmark.DEFAULT)
  -- An objective that is given as a function, such as an image's, deals with the run commands itself.
  if options.run and type(options.objective) ~= "function" then
    benchmark = benchmark:with_runs(options.run)
  end
  local function open_objective()
    self:open_objective()
  end
  if not self:start_environment(benchmark) or not self:in_time({ open_objective }) then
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
  self.seeds = self:list_seeds()
  self.tuner = self.tuner or Tuner.resolve(self:default_tuner())

  -- Confirming the winner may use half of the time beyond `finish`. The search gives up whatever more that needs.
  local finish = self.started + (options.time or math.huge)
  local leeway = options.time and (self.latest - finish) / 2 or 0
  self.search = Search.new({
    env = env,
    objective = self.objective,
    kind = self.tuner:choose_kind(self.objective.kinds, "the " .. env.name .. " environment"),
    started = self.started,
    deadline = finish - math.max(self.objective.confirm_seconds * 1.3 - leeway, 0),
    leeway = leeway,
    limit = options.evals or math.huge,
  })
  self.tuner:settle(options.options or {}) -- A wrong option is reported before any file is written.
end

--- Drops the settings of the best configuration until each that is left earns something.
---@private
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

--- Runs the tuner, then prunes its best configuration. Where costs are exact, pruning takes as much of the time
--- as it needs, and its trials do not count as evaluations. Elsewhere it has a fixed share of the budget.
function Job:explore()
  local options, env, objective, search = self.options, self.env, self.objective, self.search
  local suggested = not options.tuner and objective.tuner_options or {}
  local run = search:run(options.seed or 0, self.tuner:settle(lists.merge(suggested, options.options or {})))
  local deadline, limit = search.deadline, search.limit
  local prunes = search.kind == "configuration" and env.parameters:size() > SMALL_SPACE
  local is_exact = prunes and objective.is_exact
  local share = prunes and not is_exact and PRUNING_SHARE or 0
  if limit < math.huge then
    search.limit = limit - math.floor(limit * share)
  end
  if deadline < math.huge then
    search.deadline = deadline - (deadline - core.clock()) * share
  end
  search.saves_for_pruning = is_exact
  search:drive(function()
    local first = lists.join(self.seeds)
    if search.kind == "configuration" then
      table.insert(first, 1, objective.first or run.space:start())
    end
    if #first == 1 and is_exact and not options.tuner then -- A second candidate keeps a second core busy.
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

function Job:close()
  if self.objective and self.objective.close then
    self.objective.close()
  end
end
Job.__close = Job.close

return Job
