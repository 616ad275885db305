--- Run time as an objective, for any environment that can build a program.
---
--- Builds run side by side. Timed runs start only once every build has ended, and go one at a time.
local Plan = require("lope.plan")
local batches = require("lope.batches")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local runner = require("lope.runner")
local stats = require("lope.util.stats")

local REPEATS = 3
local LOSER = 1.25 -- A run this much slower than the best is not repeated.
local FEWEST_PAIRS, MOST_PAIRS = 5, 30
local CONFIDENCE = 0.99
local LEAST_GAIN = 1.01 -- Two copies of one program can differ by less, through their layout alone.

---@class lope.TimingOptions
---@field jobs integer
---@field recipe fun(candidate: table?): lope.Recipe Its artifact is an executable. Nil is the baseline.
---@field benchmark fun(candidate: table?): lope.Benchmark Says how to run it.
---@field tolerance number?
---@field time_limit number? For each run.

---@class lope.Timing: lope.TimingOptions
---@field pool lope.Pool
---@field reference lope.Behaviour
---@field baseline number
---@field base table The baseline, built.
---@field fastest number
---@field build_seconds number
---@field timed table<string, { cost: number|false, failure: lope.Failure? }> By the hash of the code.
local Timing = {}
Timing.__index = Timing

--- What runs, without names, debug information and the build's id.
local function code_hash(bytes, run)
  local program = errors.protect(object.read, bytes)
  local parts = program
      and lists.gather(program.sections, function(section)
        return not section.name:find("^%.note") and section.contents
      end)
    or { bytes }
  return core.hash(table.concat(parts) .. json.encode(run))
end

---@param candidate table?
---@return table built `path`, or else `failure`.
function Timing:build(candidate)
  local recipe, folder = self.recipe(candidate), fs.scratch()
  local built = { recipe = recipe, folder = folder, benchmark = self.benchmark(candidate) }
  local ok, why = recipe:run(folder.path)
  local path = folder.path .. "/" .. recipe.artifact
  if ok and (#recipe.steps == 0 or fs.kind(path)) then
    built.path, built.hash = path, code_hash(fs.kind(path) and fs.read(path) or "", built.benchmark.run)
  else
    built.failure = { error_type = "build", error_details = why or "the build wrote no program" }
  end
  return built
end

--- One run, checked against the baseline's.
---@param built table
---@return number? seconds
---@return lope.Failure?
function Timing:run(built)
  local result = runner.run(built.benchmark, built.path, self.time_limit or runner.patience(self.reference))
  local failure = runner.difference(result, self.reference, self.tolerance)
  return not failure and result.seconds or nil, failure
end

--- A warm-up, then the median of a few runs.
---@param built table
---@return number|false
---@return lope.Failure?
function Timing:measure(built)
  local times = {}
  for i = 0, REPEATS do
    local seconds, failure = self:run(built)
    if not seconds then
      return false, failure
    elseif seconds > self.fastest * (i == 0 and 2 * LOSER or LOSER) and #times == 0 then
      return seconds
    end
    if i > 0 then
      table.insert(times, seconds)
    end
  end
  self.fastest = math.min(self.fastest, stats.median(times))
  return stats.median(times)
end

---@param options lope.TimingOptions
---@return lope.Timing
function Timing.new(options)
  local self = setmetatable(lists.merge(options, { pool = process.pool(options.jobs), fastest = math.huge }), Timing)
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
  local seconds, failure = self:measure(base)
  if failure then
    errors.fail("cannot time %s, as two runs of the baseline differ: %s", base.benchmark.name, failure.error_details)
  end
  ---@cast seconds number
  self.baseline, self.timed = seconds, { [base.hash] = { cost = seconds } }
  return self
end

---@param candidates table[]
---@return lope.Batch
function Timing:submit(candidates)
  local built, tasks, costs, failures, timer = {}, {}, {}, {}, nil
  for i, candidate in ipairs(candidates) do
    tasks[i] = self.pool:start(function()
      built[i] = self:build(candidate)
    end)
  end
  local function time_all()
    for i, each in ipairs(built) do
      local known = self.timed[each.hash] or { cost = false, failure = each.failure }
      if each.hash and not self.timed[each.hash] then
        known.cost, known.failure = self:measure(each)
        self.timed[each.hash] = known
      end
      costs[i], failures[i] =
        known.cost, known.failure and lists.merge(known.failure, { command = each.recipe:commandline() })
    end
  end
  local function cancel()
    for _, each in ipairs(lists.join(tasks, { timer })) do
      process.cancel(each)
    end
    for _, each in pairs(built) do
      each.folder:close()
    end
  end
  return batches.new(function(seconds)
    if not timer and self.pool:wait(nil, seconds) then
      timer = self.pool:start(time_all)
    end
    return timer ~= nil and self.pool:wait({ timer }, seconds)
  end, function()
    cancel()
    return batches.cancel_rest(costs, failures, #candidates)
  end, cancel)
end

---@param built table
---@param cost number
---@return lope.Artifact
function Timing:artifact(built, cost)
  return {
    cost = cost,
    recipe = built.recipe,
    files = {
      program = errors.protect(fs.read, built.path),
      [Plan.OBJECT] = errors.protect(fs.read, built.folder.path .. "/" .. Plan.OBJECT),
    },
    checked = "on every run, " .. runner.agreement(self.reference, self.tolerance),
    is_checked = true,
    extra = {},
  }
end

--- Builds a candidate afresh and times it in pairs with the baseline, in alternating order.
---@param candidate table?
---@param seconds number
---@return lope.Artifact? artifact Nil unless it is clearly faster.
---@return string? why
function Timing:confirm(candidate, seconds)
  if not candidate then
    return self:artifact(self.base, self.baseline)
  end
  local deadline, built = core.clock() + seconds * 0.8, self:build(candidate)
  local _ <close> = built.folder
  if built.failure then
    return nil, built.failure.error_details
  end
  local times, ratios = { [self.base] = {}, [built] = {} }, {}
  for pair = 0, MOST_PAIRS do
    for _, side in ipairs(pair % 2 == 0 and { self.base, built } or { built, self.base }) do
      local taken, failure = self:run(side)
      if failure then
        return nil, failure.error_details
      end
      times[side][pair] = taken -- Pair 0 is the warm-up.
    end
    ratios[pair] = times[self.base][pair] / times[built][pair]
    if pair >= FEWEST_PAIRS and core.clock() + 2 * self.baseline > deadline then
      break
    end
  end
  local low, high = stats.geomean_interval(ratios, CONFIDENCE)
  if low < LEAST_GAIN then
    return nil, ("no gain: it is %.3f to %.3f times as fast (%d%% interval)"):format(low, high, CONFIDENCE * 100)
  end
  local artifact = self:artifact(built, stats.geomean(times[built]))
  artifact.baseline = stats.geomean(times[self.base])
  artifact.extra.speedup =
    { ratio = stats.geomean(ratios), low = low, high = high, confidence = CONFIDENCE, pairs = #ratios }
  return artifact
end

--- The objective's fields that do not depend on the environment.
---@return table
function Timing:objective()
  return {
    name = "runtime",
    unit = "s",
    noisy = true,
    baseline = self.baseline,
    confirm_seconds = self.build_seconds + 2 * (FEWEST_PAIRS + 3) * (self.baseline + 0.002),
    submit = function(candidates)
      return self:submit(candidates)
    end,
    confirm = function(candidate, seconds)
      return self:confirm(candidate, seconds)
    end,
  }
end

return Timing
