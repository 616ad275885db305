--- `--measure` and `--limit`: numbers that the user's command prints for a program, and bounds on them.
local Plan = require("lope.plan")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local stats = require("lope.util.stats")
local text = require("lope.util.text")

---@class lope.Limit
---@field name string
---@field written string
---@field percent number? Above the baseline's.
---@field absolute number?

--- One number of the baseline and of the result. A noisy one has an interval for the result's.
---@class lope.Measurement
---@field name string
---@field baseline number
---@field best number
---@field low number?
---@field high number?
---@field limit string?

---@alias lope.Sample table<string, number>

---@class lope.Limits
---@field bounds lope.Limit[]
---@field private command string
---@field private place (fun(program: string): string)? Puts a program where the command expects it, and says where.
---@field baseline string?
---@field private samples table<string, lope.Sample[]> By the program's hash.
---@field is_noisy table<string, boolean> By the name of each number that varies between runs.
---@field private timeout number
local Limits = {}
Limits.__index = Limits

local CONFIDENCE = 0.95

--- Each limit that is broken adds this to a candidate's excess, beside the share by which it is over.
Limits.BREACH = 0.02

--- How often a noisy number is measured during the search, and for the result.
local SEARCH_RUNS, FINAL_RUNS = 3, 12

---@param written string
---@return lope.Limit
function Limits.read(written)
  local name, bound = written:match("^([^=%s]+)=(.+)$")
  local percent = tonumber((bound or ""):match("^([+-][%d.]+)%%$") or "")
  local absolute = tonumber((bound or ""):match("^%d[%d.e]*$") or "")
  if not percent and not absolute then
    errors.misuse("a limit is NAME=+P%% or NAME=N, such as ticks=+2%% or stack=2048, not '%s'", written)
  end
  return { name = name, written = bound, percent = percent, absolute = absolute }
end

--- The most that a limit allows.
---@param bound lope.Limit
---@param baseline number
---@return number
function Limits.most(bound, baseline)
  return bound.absolute or baseline + math.abs(baseline) * bound.percent / 100
end

--- What breaking a limit adds to a candidate's excess.
---@param value number
---@param most number
---@return number
function Limits.excess(value, most)
  return Limits.BREACH + (value - most) / math.max(math.abs(most), 1e-9)
end

---@param command string?
---@param limits string[]?
---@param place (fun(program: string): string)? For an image. Without it, {} in the command stands for the program.
---@return lope.Limits? limits Nil if nothing is to be measured.
function Limits.new(command, limits, place)
  local bounds = lists.map(limits or {}, Limits.read)
  if not command and bounds[1] then
    errors.misuse("--limit needs --measure, the command that prints '%s NUMBER'", bounds[1].name)
  elseif not command then
    return nil
  elseif not place and not command:find("{}", 1, true) then
    errors.misuse("the --measure command has no {}, so it would never see the program that is built")
  end
  return setmetatable(
    { command = command, bounds = bounds, place = place, samples = {}, is_noisy = {}, timeout = 3600 },
    Limits
  )
end

--- Runs the command once.
---@param program string
---@return lope.Sample
---@return number seconds
function Limits:run(program)
  local scratch <close> = fs.scratch()
  local path = self.place and self.place(program) or scratch.path .. "/program"
  if not self.place then
    fs.write(path, program)
  end
  core.make_executable(path)
  local placed = fs.read(path)
  local line = self.command:gsub("{}", { ["{}"] = text.quote(fs.absolute(path)) })
  local result, sample = process.run({ "sh", "-c", line }, { timeout = self.timeout, output_limit = 1 << 26 }), {}
  if not result.ok then
    errors.fail("the --measure command %s", process.describe(result))
  elseif errors.protect(fs.read, path) ~= placed then
    errors.fail("the --measure command built '%s' again; it must only run it", path)
  end
  for _, printed in ipairs(text.lines(result.stdout .. "\n" .. result.stderr)) do
    local name, value = printed:match("^%s*([%a_][%w_.-]*)%s+([%d.eE+-]+)%s*$")
    if name and tonumber(value) then
      sample[name] = tonumber(value)
    end
  end
  for _, bound in ipairs(self.bounds) do
    if not sample[bound.name] then
      local found = next(sample) and table.concat(lists.keys(sample), ", ") or "no line 'NAME NUMBER'"
      errors.fail("the --measure command prints no '%s NUMBER'; it gives %s", bound.name, found)
    end
  end
  return sample, result.seconds
end

--- At least so many samples of a program.
---@param program string
---@param count integer
---@return lope.Sample[]
function Limits:sample(program, count)
  local key = core.hash(program)
  self.samples[key] = self.samples[key] or {}
  while #self.samples[key] < count do
    table.insert(self.samples[key], (self:run(program)))
  end
  return self.samples[key]
end

--- Measures the baseline, and learns which numbers are noisy.
---@param program string
function Limits:set_baseline(program)
  local first, seconds = self:run(program)
  if not next(first) then
    errors.fail("the --measure command prints no line of the form 'NAME NUMBER'")
  end
  self.baseline, self.timeout, self.samples[core.hash(program)] = program, 10 + 20 * seconds, { first }
  for _, sample in ipairs(self:sample(program, SEARCH_RUNS)) do
    for name, value in pairs(first) do
      if sample[name] ~= value then
        self.is_noisy[name] = true
      end
    end
  end
end

---@private
---@param program string
---@param count integer Of runs, if any number is noisy.
---@return table<string, lope.Measurement>
function Limits:compare(program, count)
  count = next(self.is_noisy) and count or 1
  for runs = 1, count do -- In turns, so that both meet the same changes in the machine's load.
    self:sample(program, runs)
    self:sample(self.baseline, runs)
  end
  local before, after, found = self:sample(self.baseline, count), self:sample(program, count), {}
  for name, first in pairs(before[1]) do
    local olds, news = lists.pluck(before, name), lists.pluck(after, name)
    found[name] = news[1] and { name = name, baseline = first, best = news[1] }
    if self.is_noisy[name] and #olds >= count and #news >= count then
      local baseline, ratios = stats.mean(olds), {}
      for i = 1, count do
        ratios[i] = news[i] / olds[i]
      end
      local low, high = stats.geomean_interval(ratios, CONFIDENCE)
      found[name] = {
        name = name,
        baseline = baseline,
        best = stats.mean(news),
        low = low and low * baseline,
        high = high and high * baseline,
      }
    end
  end
  return found
end

---@private
---@param program string
---@param is_final boolean The whole interval of a noisy number must then be within its limit.
---@return lope.Failure?
function Limits:breach(program, is_final)
  if not self.bounds[1] then
    return nil
  end
  local found, why = errors.protect(self.compare, self, program, is_final and FINAL_RUNS or SEARCH_RUNS)
  if not found then
    return { error_type = "measurement", error_details = why }
  end
  local failure = { error_type = "limit", excess = 0 }
  for _, bound in ipairs(self.bounds) do
    local measured = found[bound.name]
    local most = Limits.most(bound, measured.baseline)
    local value = is_final and measured.high or measured.best
    if value > most then
      failure.excess = failure.excess + Limits.excess(value, most)
      failure.error_details = ("its %s is %s%.10g, over the limit of %.10g"):format(
        bound.name,
        value ~= measured.best and "up to " or "",
        value,
        most
      )
    end
  end
  return failure.error_details and failure or nil
end

--- Which limit a candidate breaks; nil if none.
---@param program string
---@return lope.Failure?
function Limits:judge(program)
  return self:breach(program, false)
end

--- The error for a search that hands over the baseline, if the baseline breaks a limit too.
---@return string?
function Limits:baseline_breach()
  local failure = self.baseline and self:judge(self.baseline)
  return failure and "no build is within the limits, nor is the baseline: " .. failure.error_details
end

--- As `judge`, for the build that is delivered. It is measured afresh, free of the search's luck.
---@param program string
---@return lope.Failure?
function Limits:confirm(program)
  if next(self.is_noisy) then
    self.samples = {}
  end
  return self:breach(program, true)
end

--- Every number, for the baseline and for the result.
---@param program string
---@return lope.Measurement[]
function Limits:report(program)
  local found, why = errors.protect(self.compare, self, program, FINAL_RUNS)
  if not found then
    errors.warn("the result's measurements are not shown: %s", why)
    return {}
  end
  for _, bound in ipairs(self.bounds) do
    if found[bound.name] then
      found[bound.name].limit = bound.written
    end
  end
  return lists.map(lists.keys(found), function(name)
    return found[name]
  end)
end

--- The same objective, for one program, whose candidates must be within the limits.
---@param objective lope.Objective
---@return lope.Objective
function Limits:bound(objective)
  local program_of = objective.program
  if not program_of then
    return errors.misuse("--measure goes with the objective size, in an environment that builds objects")
  end
  self:set_baseline(program_of(nil, nil))
  return lists.merge(objective, {
    has_limits = self.bounds[1] ~= nil,
    tuner = self.bounds[1] and objective.tuner == "functions" and "limits" or objective.tuner,
    confirm_seconds = objective.confirm_seconds
      + (next(self.is_noisy) and 2 * FINAL_RUNS or 1) * (self.timeout - 10) / 20,
    vet = function(candidate, product)
      return objective.vet(candidate, product) or self.bounds[1] and self:judge(program_of(candidate, product))
    end,
    confirm = function(candidate, seconds)
      local artifact, why = objective.confirm(candidate, seconds)
      if not artifact then
        return nil, why
      end
      local program = candidate and program_of(candidate, artifact.files[Plan.OBJECT]) or self.baseline
      local failure = candidate and self:confirm(program)
      artifact.extra = lists.merge(artifact.extra or {}, { measurements = candidate and self:report(program) })
      if failure then
        return nil, failure.error_details
      end
      return artifact
    end,
  })
end

return Limits
