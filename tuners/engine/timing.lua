--- Run time as an objective, for any environment that can build a program.
---
--- This file builds the programs, runs them and keeps those that are still needed. Builds run side by side. Timed
--- runs start only once every build has ended, and go one at a time. search_race.lua turns the times into costs,
--- and final_race.lua gives the figures that are reported.
local Plan = require("lope.plan")
local batches = require("lope.batches")
local candidates = require("lope.candidates")
local core = require("lope.core")
local errors = require("lope.util.errors")
local final_race = require("lope.final_race")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local runner = require("lope.runner")
local search_race = require("lope.search_race")
local stats = require("lope.util.stats")

local BASELINE_RUNS = 4

--- A run may wait so often and still count as one that never waits.
local STRAY_WAITS = 3

--- A self-timed baseline that takes over so many seconds is slow, and is run as seldom as can be. The search runs it
--- once, and takes the noise to be ASSUMED_NOISE until other runs show it. The final race runs it once more if it takes
--- FAR_BEHIND times as long as the winner, and otherwise in every round.
local SLOW_BASELINE, ASSUMED_NOISE, FAR_BEHIND = 0.25, 1.02, 3

---@class lope.TimingOptions
---@field jobs integer
---@field recipe fun(candidate: table?): lope.Recipe Its artifact is an executable. Nil is the baseline.
---@field benchmark fun(candidate: table?): lope.Benchmark Says how to run it.
---@field object string? The file beside the executable that is the object to audit.
---@field products string[]? The files beside the executable that a result keeps, in place of it and its object.
---@field tolerance number?
---@field time_limit number? For each run.
---@field is_self_timed boolean? A program ends its standard error with "seconds N", which is its time.

--- A candidate's program.
---@class lope.TimedProgram
---@field recipe lope.Recipe
---@field folder table
---@field benchmark lope.Benchmark
---@field path string?
---@field hash string? Of its code.
---@field failure lope.Failure? Where there is no `path` and no `hash`.

---@class lope.Timing: lope.TimingOptions
---@field pool lope.Pool
---@field reference lope.Behaviour
---@field baseline number
---@field base lope.TimedProgram
---@field guided lope.TimedProgram? The compiler's own profile-guided build.
---@field build_seconds number
---@field leader { candidate: table?, built: lope.TimedProgram?, cost: number } The search's best so far.
---@field guided_key string?
---@field private kept table<string, lope.TimedProgram> Those that may lead next, by their candidates' keys.
---@field timed table<string, lope.Entry> By the hash of the code.
---@field repeats number[] The latest ratios of a program's time to its time in the round before.
---@field private slow_lap lope.Lap? The one lap of a slow baseline.
---@field misbehaved table<string, lope.Failure> What each code has done wrong in any run, by its hash.
---@field final table<lope.TimedProgram, lope.Lap[]>? The laps of the last final race.
local Timing = {}
Timing.__index = Timing

--- A hash of the code that runs and of its run command. It leaves out names, debug information and the build's id.
---@param bytes string
---@param run string|string[]|nil
---@return string
local function code_hash(bytes, run)
  local program = errors.protect(object.read, bytes)
  if program then
    bytes = table.concat(lists.gather(program.sections, function(section)
      return not section.name:find("^%.note") and section.contents
    end))
  end
  return core.hash(bytes .. json.encode(run))
end

---@param candidate table?
---@return lope.TimedProgram
function Timing:build(candidate)
  local recipe, folder = self.recipe(candidate), fs.scratch()
  local built = { recipe = recipe, folder = folder, benchmark = self.benchmark(candidate) }
  local _, why = recipe:run(folder.path)
  local path = folder.path .. "/" .. recipe.artifact
  if not why and (#recipe.steps == 0 or fs.kind(path)) then
    built.path, built.hash = path, code_hash(fs.kind(path) and fs.read(path) or "", built.benchmark.run)
  else
    built.failure = { error_type = "build", error_details = why or "the build wrote no program" }
  end
  return built
end

--- How long one run command may take.
---@param built lope.TimedProgram?
---@return number
function Timing:patience(built)
  local usual = runner.patience(self.reference)
  if self.is_self_timed and built and built ~= self.base then -- The best may be far faster than the baseline.
    usual = math.min(usual, 2 + 10 * self.leader.cost)
  end
  return self.time_limit or usual
end

--- The time of a run. A program that never waits would take just its processor time on an idle machine,
--- so that is used, and other work on the machine then disturbs it far less. Where the baseline did not
--- wait, a few waits are taken to be the system's, as when it moves a new process to another core.
---@param result lope.ProcessResult
---@param reference lope.ProcessResult
---@return number
local function seconds_of(result, reference)
  local has_waited = result.waits > (reference.waits == 0 and STRAY_WAITS or 0)
  return has_waited and result.seconds or math.min(math.max(result.processor_seconds, 1e-6), result.seconds)
end

--- The time that a self-timed program has printed.
---@param result lope.ProcessResult
---@return number
local function printed_seconds(result)
  local seconds = tonumber(result.stderr:match("seconds (%S+)%s*$") or "")
  if not (seconds and seconds > 0) then
    errors.fail("a self-timed program must end its standard error with 'seconds N'; it %s", process.describe(result))
  end
  return seconds --[[@as number]]
end

--- Runs a program once by each run command, and checks it against the baseline.
---@param built lope.TimedProgram
---@return lope.Lap?
---@return lope.Failure?
function Timing:lap(built)
  local result = runner.run(built.benchmark, built.path, self:patience(built))
  local failure = runner.difference(result, self.reference, self.tolerance)
  if failure then
    if failure.error_type ~= "timeout" then -- A busy machine can cause that.
      self.misbehaved[built.hash] = failure
    end
    return nil, failure
  end
  local lap, references = {}, self.reference.each or { self.reference }
  for i, run in ipairs(result.each or { result }) do
    if built == self.base then
      references[i].waits = math.min(references[i].waits, run.waits)
    end
    lap[i] = self.is_self_timed and printed_seconds(run) or seconds_of(run, references[i])
  end
  lap.total = stats.mean(lap) * #lap
  return lap
end

--- As `lap`, for a round of a race in the search.
---@param built lope.TimedProgram
---@return lope.Lap?
---@return lope.Failure?
function Timing:search_lap(built)
  if self.slow_lap and built == self.base then
    return self.slow_lap
  end
  return self:lap(built)
end

--- As `lap`, for a round of the final race.
---@param built lope.TimedProgram
---@param first lope.Lap? Its lap in the first round, once that is over.
---@param winners_first lope.Lap?
---@return lope.Lap?
---@return lope.Failure?
function Timing:final_lap(built, first, winners_first)
  if self.slow_lap and built == self.base and first and winners_first then
    if first.total > FAR_BEHIND * winners_first.total then
      return first
    end
  end
  return self:lap(built)
end

--- The baseline's typical time. Its runs also give a first idea of the noise.
---@private
---@return number
function Timing:time_baseline()
  local base, reference, laps = self.base, self.reference, {}
  local printed = self.is_self_timed and not reference.each and printed_seconds(reference)
  if printed and printed > SLOW_BASELINE then
    self.slow_lap, self.repeats = { printed, total = printed }, { ASSUMED_NOISE }
    return printed
  end
  for i = 1, BASELINE_RUNS do
    local lap, failure = self:lap(base)
    if failure then
      errors.fail("cannot time %s, as two runs of the baseline differ: %s", base.benchmark.name, failure.error_details)
    end
    laps[i] = lap
    search_race.learn_noise(self, laps)
  end
  return stats.median(lists.pluck(laps, "total"))
end

---@param options lope.TimingOptions
---@return lope.Timing
function Timing.new(options)
  local fields = { pool = process.pool(options.jobs), repeats = {}, kept = {}, misbehaved = {} }
  local self = setmetatable(lists.merge(options, fields), Timing)
  local started = core.clock()
  local base = self:build(nil)
  self.base, self.build_seconds = base, core.clock() - started
  if base.failure then
    errors.fail("cannot build %s: %s", base.benchmark.name, base.failure.error_details)
  end
  local reference, why = runner.reference(base.benchmark, base.path, self.time_limit)
  if not reference then
    return errors.fail("cannot time %s: %s", base.benchmark.name, why)
  end
  self.reference = reference
  self.baseline = self:time_baseline()
  self:restart()
  return self
end

--- Makes the baseline the leader, and forgets the costs that were measured against others.
function Timing:restart()
  self.leader = { built = self.base, cost = self.baseline }
  self.timed = { [self.base.hash] = { built = self.base, laps = {}, cost = self.baseline } }
end

--- The object that a program was linked from, where there is one to audit.
---@private
---@param built lope.TimedProgram
---@return string?
function Timing:object_of(built)
  return self.object and errors.protect(fs.read, built.folder.path .. "/" .. self.object) or nil
end

--- Builds and checks the profile-guided build, which a winner must then beat too. It fails if that is unfit.
---@param candidate lope.Configuration
---@param fault fun(object: string?, candidate: lope.Configuration): string? Audits it.
function Timing:admit_guided(candidate, fault)
  local built = self:build(candidate)
  local failure = built.failure or select(2, self:lap(built))
  local why = failure and failure.error_details or fault(self:object_of(built), candidate)
  if why then
    built.folder:close()
    errors.fail("the profile-guided build is refused, as %s", why)
  end
  self.guided, self.guided_key = built, candidates.key(candidate)
end

--- Removes a program, unless it is still needed.
---@private
---@param built lope.TimedProgram?
function Timing:release(built)
  if built and built ~= self.base and built ~= self.guided and built ~= self.leader.built then
    built.folder:close()
  end
end

--- Has later candidates race this one.
---@param candidate table
---@param cost number
function Timing:follow(candidate, cost)
  local key, former = candidates.key(candidate), self.leader.built
  self.leader = { candidate = candidate, cost = cost, built = key == self.guided_key and self.guided or self.kept[key] }
  self.kept[key] = nil
  self:release(former)
end

--- Starts building a batch's candidates.
---@private
---@param list table[]
---@param built lope.TimedProgram[] Is filled in.
---@return lope.Task[]
function Timing:start_builds(list, built)
  local tasks = {}
  for i, candidate in ipairs(list) do
    tasks[i] = self.pool:start(function()
      local is_guided = self.guided and candidates.key(candidate) == self.guided_key
      built[i] = is_guided and self.guided or self:build(candidate)
    end)
  end
  return tasks
end

---@param list table[]
---@return lope.Batch batch Its details have each candidate's `ratio`, and the object of one that may lead.
function Timing:submit(list)
  local built, entries, timer = {}, {}, nil
  local tasks = self:start_builds(list, built)
  local function time_all()
    if not self.leader.built then -- Its program is gone, as after --resume.
      local again = self:build(self.leader.candidate)
      self.leader.built = again.path and again or self.base
    end
    search_race.run(self, built, entries)
  end
  local function finish()
    for _, task in ipairs(lists.join(tasks, { timer })) do
      process.cancel(task)
    end
    for _, each in pairs(self.kept) do
      self:release(each)
    end
    self.kept = {}
    local costs, failures, details = {}, {}, {}
    for i, each in pairs(built) do
      local entry = entries[i] or {}
      costs[i], details[i] = entry.cost, { ratio = entry.built == each and entry.ratio or nil }
      failures[i] = entry.failure and lists.merge(entry.failure, { command = each.recipe:commandline() })
      if entry.cost and entry.cost <= self.leader.cost then
        self.kept[candidates.key(list[i])], details[i].product = each, self:object_of(each)
      else
        self:release(each)
      end
    end
    batches.cancel_rest(costs, failures, #list)
    return costs, failures, details
  end
  return batches.new(function(seconds)
    if not timer and self.pool:wait(nil, seconds) then
      timer = self.pool:start(time_all)
    end
    return timer ~= nil and self.pool:wait({ timer }, seconds)
  end, finish, finish)
end

---@param built lope.TimedProgram
---@param cost number
---@return lope.Artifact
function Timing:artifact(built, cost)
  local files = { program = not self.products and errors.protect(fs.read, built.path) or nil }
  for _, name in ipairs(self.products or { Plan.OBJECT }) do
    files[name] = errors.protect(fs.read, built.folder.path .. "/" .. name)
  end
  return {
    cost = cost,
    recipe = built.recipe,
    files = files,
    checked = "on every run, " .. runner.agreement(self.reference, self.tolerance),
    is_checked = true,
    extra = {},
  }
end

Timing.confirm = final_race.confirm

--- Removes the programs that it holds.
function Timing:close()
  for _, built in pairs(lists.merge(self.kept, { self.base, self.guided }, { leader = self.leader.built })) do
    built.folder:close()
  end
end

--- The objective's fields that do not depend on the environment.
---@return table
function Timing:objective()
  self:restart()
  self.final = nil
  local runs = self.slow_lap and 1.5 or 3 * (final_race.FEWEST_PAIRS + 3)
  local builds = self.is_self_timed and 10 or 1 -- A self-timed baseline builds far faster than a winner does.
  return {
    name = "runtime",
    unit = "s",
    noisy = true,
    baseline = self.baseline,
    confirm_seconds = builds * self.build_seconds + runs * (self.reference.seconds + 0.002),
    submit = function(list)
      return self:submit(list)
    end,
    follow = function(candidate, cost)
      self:follow(candidate, cost)
    end,
    confirm = function(candidate, seconds)
      return self:confirm(candidate, seconds)
    end,
  }
end

return Timing
