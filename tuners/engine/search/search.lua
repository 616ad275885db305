--- One search: it measures what a tuner submits, counts that against the budget, and keeps the best so far.
local Run = require("lope.search.run")
local candidates = require("lope.candidates")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local mending = require("lope.search.mending")
local process = require("lope.process")
local run_watched = require("lope.search.watchdog")
local vetting = require("lope.search.vetting")

--- The candidate that stays in the environment's state. In a search of configurations, any other empty
--- table is the default configuration.
local STAY = {}

---@class lope.Trial
---@field candidate table From the episode's start.
---@field cost number math.huge for a failure.
---@field failure lope.Failure?
---@field details table?
---@field excess number? By how much it breaks the user's limits. Its cost then holds a penalty.
---@field is_vetted boolean? It has passed the checks that a new best must.
---@field length integer? Of the candidate, once it has been counted.
---@field is_configuration boolean? Set by the store.

--- A candidate that the search has not seen before.
---@class lope.FreshCandidate
---@field key string
---@field candidate table From the episode's start.
---@field stored lope.Trial? Its trial in an earlier run, which spares building it.

--- What `submit` has started, and `collect` waits for.
---@class lope.Ticket
---@field keys string[] Of every candidate that was submitted, in order.
---@field fresh lope.FreshCandidate[]
---@field batch lope.Batch? Builds those that are fresh and not stored, or else the probes.
---@field probes integer? How many there are, in a ticket for probes.

---@class lope.Search
---@field env lope.Env
---@field objective lope.Objective
---@field kind "sequence"|"configuration"
---@field started number
---@field deadline number
---@field leeway number For how long after the deadline a new best may still be checked.
---@field limit number Of evaluations.
---@field saves_for_pruning boolean? The budget ends early by what pruning the best would take.
---@field is_free boolean? Trials are neither counted nor stored.
---@field free_trials number How many more such trials there may be.
---@field pace number Seconds for each evaluation.
---@field evaluations integer Different candidates measured, or being measured.
---@field probes integer Single functions measured. They count as evaluations by their share of the program.
---@field private prober lope.Prober?
---@field private has_failed_probe boolean?
---@field private owed number The part of an evaluation that probes have used and not yet counted.
---@field failed integer
---@field failures table<string, { count: integer, first: string }> By their type.
---@field best lope.Trial
---@field leaders lope.Trial[] Each best so far and some runners-up, to fall back on.
---@field history { seconds: number, evaluations: integer, cost: number }[]
---@field store lope.Store?
---@field previews lope.Previews?
---@field model_folder string?
---@field on_tick function?
---@field breach string? What the last candidate that broke a limit did.
---@field checks_all boolean? Every trial is measured against the limits.
---@field private is_mending boolean?
---@field private ran_dry boolean? The tuner has stopped proposing anything new.
---@field overran boolean? The tuner ignored the end of its budget, and was stopped.
---@field private known table<string, number> Costs, by the hash of the candidate's key.
---@field private recent table<string, lope.Trial> Whole trials, while they are few.
---@field private recent_count integer
---@field private tickets table<lope.Ticket, boolean> Not yet collected.
---@field private repeats integer Proposals since the last new one.
---@field private seen integer Different candidates, including those that break a constraint.
---@field private size number How many configurations there are.
---@field private stored table<string, lope.Trial> From an earlier run, and not yet asked for.
local Search = {}
Search.__index = Search

--- A tuner that proposes nothing new this many times in a row has run dry.
local MOST_REPEATS = 5000

--- How many trials are kept whole, and how many runners-up.
local MOST_RECENT, MOST_LEADERS = 4096, 256

--- A probe counts as at least this share of an evaluation.
local LEAST_PROBE_SHARE = 0.02

--- Pruning takes about so many trials for each setting, and at most this share of the time.
local PRUNING_TRIALS, MOST_PRUNING = 1.5, 0.12

---@param fields table Some of those above: env, objective, kind, started, deadline and limit at least.
---@return lope.Search
function Search.new(fields)
  local self = setmetatable(
    lists.merge(fields, {
      evaluations = 0,
      failed = 0,
      probes = 0,
      pace = 0,
      free_trials = math.huge,
      stored = {},
      leeway = fields.leeway or 0,
      owed = 0,
      failures = {},
      leaders = {},
      history = {},
      known = {},
      recent = {},
      recent_count = 0,
      tickets = {},
      repeats = 0,
      seen = 0,
      size = fields.kind == "configuration" and fields.env.parameters:size() or math.huge,
    }),
    Search
  )
  local start = fields.kind == "configuration" and fields.env.parameters:configuration() or {}
  self.best = { candidate = start, cost = math.huge }
  return self
end

--- Ends the search on a failure that says nothing of the candidate.
---@param failure lope.Failure?
local function check_machine(failure)
  if failure and (failure.error_type == "io" or failure.error_type == "out_of_memory") then
    errors.fail("the machine cannot go on with the search: %s", failure.error_details)
  end
end

--- When the tuner's time ends. Some is kept for pruning, unless pruning could not get halfway in it.
---@private
---@return number
function Search:closing_time()
  if not self.saves_for_pruning or self.deadline == math.huge then
    return self.deadline
  end
  self.best.length = self.best.length or vetting.length(self.best.candidate)
  local needed, most = PRUNING_TRIALS * self.best.length * self.pace, MOST_PRUNING * (self.deadline - self.started)
  return self.deadline - (needed < 2 * most and math.min(needed, most) or 0)
end

---@return boolean
function Search:has_budget()
  local trials_left = self.is_free and self.free_trials or self.limit - self.evaluations
  return trials_left > 0
    and self.repeats < MOST_REPEATS
    and self.seen < self.size
    and core.clock() < self:closing_time()
    and not core.signal()
end

--- Whether anything that was submitted has yet to be collected.
---@return boolean
function Search:is_measuring()
  return next(self.tickets) ~= nil
end

--- Why the search ended before its budget did, in words; nil if it did not.
---@return string?
function Search:exhaustion()
  if self.seen >= self.size then
    local known = self.seen == 1 and "its only configuration is" or ("all %d configurations are"):format(self.seen)
    return ("the search has exhausted its space: %s known"):format(known)
  elseif self.ran_dry then
    return "the search has exhausted what its tuner can propose"
  end
end

---@return number
function Search:progress()
  local by_time = (core.clock() - self.started) / (self:closing_time() - self.started)
  return math.min(math.max(self.evaluations / self.limit, by_time), 1)
end

--- Runs a task for as long as there is time.
---@param action function
---@return { done: boolean?, results: table }
function Search:await(action)
  local pool <close> = process.pool(1)
  local task = pool:start(action)
  repeat
    local is_done = pool:wait(nil, 0.1)
  until is_done or core.clock() >= self.deadline + self.leeway or core.signal()
  return { done = task.done, results = task.results }
end

--- Tries to save the cheapest of the trials that the audit has refused.
---@private
---@param trials lope.Trial[]
function Search:mend(trials)
  if self.is_mending or self.is_free or self.objective.noisy or self.kind ~= "configuration" then
    return
  end
  local refused = mending.choose(trials, math.min(self.best.cost, self.objective.baseline))
  if not refused then
    return
  end
  local function try(list)
    local attempts = {}
    if self:has_budget() then
      local costs, details = self:collect(self:submit(list, true))
      for i, cost in ipairs(costs) do
        attempts[i] = { candidate = list[i], cost = cost, blamed = (details[i] or {}).blamed }
      end
    end
    return attempts
  end
  self.is_mending = true
  local _ <close> = errors.defer(function()
    self.is_mending = false
  end)
  mending.mend({ parameters = self.env.parameters, safe = self.best.candidate, try = try }, refused)
end

--- Takes in a measured candidate.
---@param key string
---@param trial lope.Trial
function Search:record(key, trial)
  if self.recent_count >= MOST_RECENT then
    self.recent, self.recent_count = {}, 0
  end
  self.known[key], self.recent[key], self.recent_count = trial.cost, trial, self.recent_count + 1
  if trial.failure then
    local kind = trial.failure.error_type
    self.failures[kind] = self.failures[kind] or { count = 0, first = trial.failure.error_details }
    self.failed, self.failures[kind].count = self.failed + 1, self.failures[kind].count + 1
  end
  local best = self.best
  local is_fallback = trial.is_vetted or not self.objective.has_limits and #self.leaders < MOST_LEADERS
  if trial.cost < self.objective.baseline and (trial.cost < best.cost or is_fallback) then
    self.leaders[#self.leaders + 1] = trial
  end
  if trial.cost < best.cost then
    self.best = trial
    if self.objective.follow then
      self.objective.follow(trial.candidate, trial.cost)
    end
    self.history[#self.history + 1] =
      { seconds = core.clock() - self.started, evaluations = self.evaluations, cost = trial.cost }
    if self.previews and trial.cost < self.objective.baseline and not trial.excess then
      self.previews:want(trial.candidate)
    end
  elseif vetting.would_lead(trial, best) and not vetting.is_due(self, trial) then
    self.best = trial
  end
end

--- Takes in the trials of an earlier run. In a replay they answer the tuner when it asks for them, so
--- it takes the path that it took then. Otherwise they count against the budget at once.
---@param trials lope.Trial[]
---@param is_replay boolean
function Search:resume(trials, is_replay)
  for _, trial in ipairs(trials) do
    local key = core.hash(candidates.key(trial.candidate))
    trial.is_vetted, trial.excess, self.stored[key] = true, trial.details and trial.details.excess, trial
    if not is_replay then
      self.evaluations, self.seen = self.evaluations + 1, self.seen + 1
      self:record(key, trial)
    end
  end
end

---@private
---@param candidate lope.Candidate
---@return table relative As the objective takes it.
---@return table absolute From the episode's start.
function Search:prepare(candidate)
  if self.kind == "configuration" and type(candidate) == "table" and next(candidate) == nil and candidate ~= STAY then
    candidate = self.env.parameters:configuration()
  end
  local prepared = self.env:prepare(candidate)
  if candidates.kind(prepared) == "configuration" then
    return prepared, prepared
  end
  return prepared, lists.join(self.env.texts or {}, prepared)
end

--- What to tell the user where the baseline stands, if candidates have broken the limits.
---@return string?
function Search:breach_note()
  return self.breach and "no smaller candidate is within the limits; the last: " .. self.breach
end

--- The functions of the program as a configuration optimises it. Probes then start from there.
---@param base lope.Configuration
---@return lope.FunctionInfo[] functions None where the compiler cannot build one alone.
function Search:functions(base)
  if not self.objective.prober then
    return {}
  end
  local prepared = self.env:prepare(self.env.parameters:configuration(base))
  local task = self:await(function()
    return errors.protect(self.objective.prober, prepared)
  end)
  if not task.done then
    errors.stop()
  end
  self.prober = task.results[1]
  if not self.prober and task.results[2] then
    errors.warn("the search goes on without probing single functions: %s", task.results[2])
  end
  return self.prober and self.prober:functions() or {}
end

---@private
---@param probes lope.Probe[]
---@return lope.Ticket
function Search:submit_probes(probes)
  local prober = self.prober --[[@as lope.Prober]]
  local ticket = { keys = {}, fresh = {}, probes = #probes, batch = prober:submit(probes) }
  for _, probe in ipairs(probes) do
    self.owed = self.owed + math.max(prober:share(probe), LEAST_PROBE_SHARE)
  end
  local whole = math.floor(math.min(self.owed, self.limit - self.evaluations))
  self.probes, self.evaluations, self.owed = self.probes + #probes, self.evaluations + whole, self.owed - whole
  self.tickets[ticket], self.repeats = true, 0
  return ticket
end

--- A probe that fails costs only itself, unless the machine is at fault. The first failure is shown.
---@private
---@param failure lope.Failure?
function Search:note_probe(failure)
  if not failure or failure.error_type == "interrupted" then
    return
  end
  check_machine(failure)
  if not self.has_failed_probe then
    self.has_failed_probe = true
    errors.warn("a probe of one function failed, and is passed over: %s", failure.error_details:match("[^\n]*"))
  end
end

--- Counts trials against the budget, or gives them back.
---@private
---@param change integer
function Search:count(change)
  if self.is_free then
    self.free_trials = self.free_trials - change
  else
    self.evaluations = self.evaluations + change
  end
end

--- Starts measuring those of some candidates that are new, as far as the budget allows.
---@param list lope.Candidate[]
---@param free boolean? Measure even if the budget is spent.
---@return lope.Ticket
function Search:submit(list, free)
  if not free and not self:has_budget() then
    errors.stop()
  end
  if type(list[1]) == "table" and type(list[1].of) == "string" and self.prober then
    return self:submit_probes(list)
  end
  local ticket, to_build = { keys = {}, fresh = {} }, {}
  for i, candidate in ipairs(list) do
    local relative, absolute = self:prepare(candidate)
    local key = core.hash(candidates.key(absolute))
    ticket.keys[i] = key
    local stored = self.stored[key]
    self.stored[key] = nil
    if self.known[key] then
      if stored then
        self.repeats, self.recent[key] = 0, stored
      else
        self.repeats = self.repeats + 1
      end
      self.ran_dry = self.ran_dry or self.repeats == MOST_REPEATS
    elseif candidates.kind(absolute) == "configuration" and not self.env.parameters:allows(absolute) then
      self.known[key], self.seen, self.repeats = math.huge, self.seen + 1, self.repeats + 1
    elseif self.evaluations < self.limit or self.is_free then
      self.known[key], self.seen, self.repeats = math.huge, self.seen + 1, 0
      self:count(1)
      table.insert(ticket.fresh, { key = key, candidate = absolute, stored = stored })
      if not stored then
        table.insert(to_build, relative)
      end
    end
  end
  ticket.batch = to_build[1] and self.objective.submit(to_build) or nil
  self.tickets[ticket] = true
  return ticket
end

---@private
function Search:tick()
  if self.previews then
    -- With nothing in flight the tuner may now think for long, so the best is written first.
    self.previews:advance(self:is_measuring() and 0 or math.max(self.deadline - core.clock(), 0))
  end
  if self.on_tick then
    self.on_tick()
  end
end

--- Waits for a ticket's batch until the deadline, and gives what it has measured by then.
---@private
---@param ticket lope.Ticket
---@return any[] values
---@return table<integer, lope.Failure> failures
---@return table[]? details
function Search:finish(ticket)
  local batch = self.tickets[ticket] and ticket.batch
  while batch and not batch:wait(math.max(math.min(self.deadline - core.clock(), 0.1), 0)) do
    if core.clock() >= self.deadline or core.signal() then
      break
    end
    self:tick()
  end
  self.tickets[ticket] = nil
  if not batch then
    return {}, {}
  end
  return batch:finish()
end

---@private
---@param ticket lope.Ticket
---@return number[] costs
function Search:collect_probes(ticket)
  local values, failures = self:finish(ticket)
  self:tick()
  for i = 1, ticket.probes do
    self:note_probe(failures[i])
    values[i] = values[i] and self.objective.measure(values[i]) or math.huge
  end
  return values
end

--- The trial of each of a ticket's fresh candidates. A ticket that was collected before has none.
---@private
---@param ticket lope.Ticket
---@return lope.Trial[]
function Search:collect_trials(ticket)
  if not self.tickets[ticket] then
    return {}
  end
  local values, failures, details = self:finish(ticket)
  local trials, built = {}, 0
  for i, fresh in ipairs(ticket.fresh) do
    trials[i] = fresh.stored
    if not fresh.stored then
      built = built + 1
      local cost, its_details = values[built] or math.huge, details and details[built]
      trials[i] = { candidate = fresh.candidate, cost = cost, failure = failures[built], details = its_details }
    end
    if type(trials[i].cost) ~= "number" then
      errors.misuse("the objective %s gave a %s, and not a number", self.objective.name, type(trials[i].cost))
    end
  end
  return trials
end

--- Gives the budget back for a candidate that was never measured.
---@private
---@param fresh lope.FreshCandidate
function Search:forget(fresh)
  self.known[fresh.key], self.seen = nil, self.seen - 1
  self:count(-1)
end

--- Waits for what `submit` has started, and vets and records its trials.
---@param ticket lope.Ticket
---@return number[] costs
---@return table[] details
function Search:collect(ticket)
  if ticket.probes then
    return self:collect_probes(ticket), {}
  end
  local trials = self:collect_trials(ticket)
  if self.probes == 0 then
    self.pace = math.max((core.clock() - self.started) / math.max(self.evaluations, 1), self.objective.pace or 0)
  end
  vetting.vet(self, trials)
  for i, trial in ipairs(trials) do
    local fresh = ticket.fresh[i]
    if trial.details then
      trial.details.product = nil
    end
    if trial.failure and trial.failure.error_type == "interrupted" then
      self:forget(fresh)
    else
      check_machine(trial.failure)
      if self.store and not self.is_free and not fresh.stored then
        self.store:add(trial, core.clock() - self.started)
      end
      self:record(fresh.key, trial)
    end
  end
  self:tick()

  local costs, details = {}, {}
  for i, key in ipairs(ticket.keys) do
    costs[i], details[i] = self.known[key] or math.huge, (self.recent[key] or {}).details
  end
  self:mend(trials)
  return costs, details
end

--- The cost of the environment's state.
---@return number
function Search:cost()
  return self:collect(self:submit({ self.env.configuration or STAY }, true))[1]
end

--- Has every trial measured against the user's limits, and not only one that would be the best.
---@param is_wanted boolean
function Search:check_all(is_wanted)
  self.checks_all = is_wanted and self.objective.has_limits
end

--- Writes a file that the tuner wants kept, such as a model.
---@param name string
---@param contents string
---@return string? path Nil for a search without a folder.
function Search:save(name, contents)
  if type(name) ~= "string" or not name:find("^%w[%w._-]*$") or #name > 100 or type(contents) ~= "string" then
    errors.misuse("run:save takes a plain file name, such as model.json, and a string")
  elseif not self.model_folder then
    return nil
  end
  fs.write(fs.make_folder(self.model_folder) .. "/" .. name, contents)
  return self.model_folder .. "/" .. name
end

--- The `run` for a tuner.
---@param seed integer
---@param options table
---@return lope.Run
function Search:run(seed, options)
  local primitives = {}
  for _, name in ipairs(Run.PRIMITIVES) do
    primitives[name] = function(argument)
      return self[name](self, argument)
    end
  end
  function primitives.save(name, contents)
    return self:save(name, contents)
  end
  function primitives.best()
    return self.best.candidate, self.best.cost, self.best.details
  end
  local objective = self.objective
  return Run.new(primitives, self.env, {
    kind = self.kind,
    seed = seed,
    options = options,
    jobs = self.env.jobs,
    baseline = objective.baseline,
    noisy = objective.noisy,
    timed = self.deadline < math.huge,
    limited = objective.has_limits,
    pace = self.limit == math.huge and (objective.pace or 0) / (self.deadline - self.started) or 0,
  })
end

--- Calls `action` until it returns or its budget ends, and then cancels what it left in flight. Its errors are raised.
---@param action function
function Search:drive(action)
  local caught = run_watched(self, action)
  for ticket in pairs(self.tickets) do
    for _, fresh in ipairs(ticket.fresh) do
      self:forget(fresh)
    end
    if ticket.batch then
      ticket.batch:close()
    end
  end
  self.tickets, self.repeats = {}, 0
  if caught and errors.exit_status(caught) then
    errors.raise(caught)
  end
end

return Search
