--- The goal of making an image fast: the least time, or the least of a measured number, within its limits.
---
--- Every candidate is linked, audited and then run. Runs go one at a time, since the image has one place
--- on disk and perhaps one board to run on. Where readings are noisy, nothing is built during a run either.
local batches = require("lope.batches")
local core = require("lope.core")
local errors = require("lope.util.errors")
local lap_times = require("lope.laps")
local lists = require("lope.util.lists")
local meters = require("lope.image.meters")
local object = require("lope.object")
local paired = require("lope.paired")
local process = require("lope.process")
local stats = require("lope.util.stats")

--- A candidate that breaks a limit costs more than this, and so more than any that does not.
local UNFIT = 1e18

--- The figure for an image that overflows a region. In JSON it is null.
local NOT_RUN = math.huge

--- A noisy number is read this often in the search. The result is read in pairs with the baseline.
local REPEATS, FEWEST_PAIRS, MOST_PAIRS, SECONDS_FOR_PAIRS = 3, 8, 30, 5
local CONFIDENCE = 0.99

---@class lope.SpeedGoal: lope.ImageGoal
---@field private name string
---@field private delivery lope.Delivery
---@field private builds lope.ImageBuilds
---@field private meter lope.Meter
---@field private take_turn fun(): table
---@field private values table<string, number> The search's reading of each image, by its hash.
---@field private findings table<lope.Delivered, table> The final readings of each, as fields of the result.
---@field private own number? The reading of the user's build, if that links.
local Goal = { better = "faster", is_for_size = false }
Goal.__index = Goal

--- The search's reading of an image.
---@private
---@param program string
---@return number
function Goal:value(program)
  local key = core.hash(program)
  if not self.values[key] then
    local readings = { self.meter.read(program).total }
    for i = 2, self.meter.is_noisy() and REPEATS or 1 do
      readings[i] = self.meter.read(program).total
    end
    self.values[key] = readings[2] and stats.median(readings) or readings[1]
  end
  return self.values[key]
end

--- Runs an image, once no other is running.
---@private
---@param program string
---@return number value
---@return lope.Failure? breach Of a limit on a measured number.
function Goal:measure(program)
  local limits = self.delivery.limits
  local _ <close> = self.take_turn()
  local value = self:value(program)
  if limits and not limits.baseline then
    limits:set_baseline(program)
  end
  return value, limits and limits:judge(program)
end

--- The share by which an image is over the sizes of its regions, and the limits on them.
---@private
---@param sizes lope.ImageSizes
---@return number
function Goal:excess(sizes)
  local over = 0
  for _, bytes in pairs(self.builds.room:excesses(sizes)) do
    over = over + bytes
  end
  return over / math.max(sizes.flash, 1)
end

--- The cost of an image, with what a tuner is told of it. One that is only over a limit is run all the
--- same, since a tuner learns from that where the time goes.
---@private
---@param program string? Nil for one that overflows a region, and so must not be run.
---@param built lope.BuiltImage
---@return number|false cost
---@return lope.Failure?
---@return table? details
function Goal:weigh(program, built)
  local sizes, parts = built.sizes, object.read(built.image.bytes).functions
  local details, excess = { size = sizes.flash, free = self.builds.room:free(sizes), parts = parts }, self:excess(sizes)
  if program then
    local ok, value, breach = errors.try(self.measure, self, program)
    if not ok and value.kind ~= "failure" then
      errors.raise(value)
    elseif not ok then
      return false, { error_type = "behaviour", error_details = value.message }
    elseif breach and not breach.excess then
      return false, breach
    end
    details.value, details.breaks_limit = value, breach ~= nil
    excess = excess + (breach and breach.excess or 0)
  end
  if excess > 0 then
    return UNFIT * (1 + excess), nil, details
  end
  return details.value or false, nil, details
end

--- Builds, audits and runs a configuration.
---@param configuration lope.Configuration
---@param jobs integer?
---@return number|false cost
---@return lope.Failure?
---@return table? details
function Goal:try(configuration, jobs)
  local image = self.builds.image
  local built, why = errors.protect(image.build, image, configuration, { jobs = jobs })
  if not built then
    return false, { error_type = "build", error_details = why }
  elseif built.image == image.baseline.image then
    return self:weigh(self.delivery.own, built)
  end
  local failure = image:fault(built)
  if failure then
    return false, failure, { blamed = { unit = failure.unit, ["function"] = failure.blamed } }
  end
  local can_run = not next(built.image.overflows)
  return self:weigh(can_run and self.delivery:program_of(configuration, built) or nil, built)
end

function Goal:cost(configuration)
  return self:try(configuration, self.builds.image.options.jobs) or math.huge
end

--- Reads an image and the user's own afresh, in pairs and in alternating order.
---@private
---@param program string
---@return table findings
function Goal:race(program)
  local own, started = assert(self.delivery.own), core.clock()
  local laps = { [own] = {}, [program] = {} }
  for pair = 1, MOST_PAIRS do
    for _, side in ipairs(pair % 2 == 0 and { own, program } or { program, own }) do
      laps[side][pair] = self.meter.read(side)
    end
    if laps[own][pair].total <= 0 or laps[program][pair].total <= 0 then
      errors.fail("%s varies between runs, and then it must be above zero", self.name)
    end
    if pair >= FEWEST_PAIRS and core.clock() > started + SECONDS_FOR_PAIRS then
      break
    end
  end
  local command = lap_times.lost_command(laps[program], laps[own], lap_times.LEAST_GAIN)
  if command then
    errors.fail("it is slower with run command %d", command)
  end
  local speedup = paired.speedup(lap_times.ratios(laps[own], laps[program]), CONFIDENCE)
  local baseline = stats.median(lists.pluck(laps[own], "total"))
  return { baseline = baseline, best = baseline / speedup.ratio, speedup = speedup }
end

function Goal:delivered_cost(delivered)
  if not delivered then
    return self.objective.baseline
  end
  local cost, failure, details = self:weigh(delivered.program, delivered.built)
  local refusal = failure and failure.error_details
  self.findings[delivered] = { baseline = self.own, best = details and details.value }
  if cost and cost < UNFIT and self.own and self.meter.is_noisy() then
    local findings, why = errors.protect(self.race, self, assert(delivered.program))
    if not findings then
      cost, refusal = false, why
    elseif findings.speedup.low < lap_times.LEAST_GAIN and self.objective.baseline < UNFIT then
      local line = "no gain: it is %.3f to %.3f times as fast (%d%% interval)"
      cost, refusal = false, line:format(findings.speedup.low, findings.speedup.high, CONFIDENCE * 100)
    else
      self.findings[delivered], cost = findings, self.own / findings.speedup.ratio
    end
  end
  if refusal then
    table.insert(self.delivery.notes, "the search's best gave way: " .. refusal)
  end
  return cost or math.huge
end

function Goal:report(delivered, summary)
  local findings = delivered and self.findings[delivered] or { baseline = self.own, best = self.own }
  summary.baseline, summary.best = findings.baseline or NOT_RUN, findings.best or NOT_RUN
  summary.speedup = findings.speedup
  if delivered and self.meter.agreement then
    summary.checked = ("%s; %s"):format(summary.checked:gsub("; not tested, as no .*", ""), self.meter.agreement)
  end
end

--- Runs the user's own image, and gives the goal.
---@param name string "runtime", or that of a number that --measure prints.
---@param plain lope.Objective The size.
---@param delivery lope.Delivery
---@param builds lope.ImageBuilds
---@return lope.ImageGoal
function Goal.new(name, plain, delivery, builds)
  local image = builds.image
  local meter = name == "runtime" and meters.of_runs(delivery, delivery.project.remembered.run)
    or meters.of_number(delivery, name)
  local fields = { name = name, delivery = delivery, builds = builds, meter = meter, values = {}, findings = {} }
  local self = setmetatable(lists.merge(fields, { take_turn = process.turns() }), Goal)
  local started = core.clock()
  self.own = delivery.own and self:value(delivery.own)
  local seconds, is_noisy = core.clock() - started, meter.is_noisy()
  local baseline, failure = self:weigh(delivery.own, image:build({}))
  local pool = process.pool(is_noisy and 1 or image.options.jobs)
  self.objective = {
    name = name,
    unit = meter.unit,
    baseline = errors.expect(baseline or nil, failure and failure.error_details),
    baseline_name = plain.baseline_name,
    first = plain.first,
    kinds = plain.kinds,
    tuner = "hasten",
    noisy = is_noisy,
    identity = plain.identity,
    confirm_seconds = plain.confirm_seconds + (is_noisy and 2 * FEWEST_PAIRS * seconds / REPEATS or 0),
    submit = function(list)
      return batches.tasks(pool, list, function(configuration)
        return self:try(configuration, is_noisy and image.options.jobs or nil)
      end)
    end,
    confirm = function(candidate)
      local cost, why = self:try(candidate or {}, image.options.jobs)
      local artifact = cost and { cost = cost, files = {}, checked = "not checked: it has not been delivered" }
      return artifact or nil, why and why.error_details
    end,
    close = function()
      pool:close()
    end,
  }
  return self
end

return Goal
