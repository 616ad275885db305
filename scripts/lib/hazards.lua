--- Forces candidates on the programs of spec/data/hazards, runs what they build, and reports those
--- that break a program. It needs scripts/ on package.path.
---
---   local case = hazards.cases({ hazard = "naked", target = "cortex-m0" })[1]
---   local report = hazards.force(case, { { ["finish:mergefunc"] = true }, { "sroa", "mergefunc" } })
---   assert(report.wrong == 0, hazards.describe(report))
local Rig = require("lib.hazards_rig")
local fs = require("lope.util.fs")
local function_settings = require("lib.function_settings")
local listed = require("lib.hazards_list")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")

local hazards = {}

---@alias hazards.Candidate lope.Configuration|string[] A configuration, or a list of actions.

--- One hazard on one target, in one environment.
---@class hazards.Case
---@field name string Such as "naked on rv32".
---@field hazard hazards.Hazard
---@field target hazards.Target
---@field env string "llvm", "clang" or "gcc".
---@field linked ("plain"|"lto")? The image environment takes that one's place, with its compiler.

---@class hazards.Filter
---@field hazard string? A name, or several with commas between. All by default.
---@field target string? The same.
---@field env string? "llvm" by default.
---@field linked ("plain"|"lto")?

--- How an object goes wrong.
---@class hazards.Verdict
---@field fault string? Nil if it runs rightly.
---@field audit string? Why the audit stops it.

---@class hazards.Finding
---@field cause string The edits that it takes.
---@field candidate hazards.Candidate The same, as a candidate.
---@field fault string
---@field audit string?
---@field objects integer How many objects have this cause.

---@class hazards.Report
---@field case hazards.Case
---@field candidates integer
---@field not_built integer Candidates.
---@field run integer Distinct objects.
---@field stopped integer Objects that run wrongly, and that the audit stops.
---@field wrong integer Objects that run wrongly, and that nothing stops.
---@field untuned string? Why an image takes no edits.
---@field findings hazards.Finding[] Of both those kinds.

---@class hazards.Setting
---@field name string
---@field value any

local GROUP_SIZES = { 3, 10, 30 }

--- The items that a filter names.
---@generic T
---@param items T[]
---@param names string?
---@param noun string
---@return T[]
local function select_named(items, names, noun)
  if not names then
    return items
  end
  local known, selected = lists.pluck(items, "name"), {}
  for name in names:gmatch("[^,]+") do
    local position = lists.index(known)[name]
    if not position then
      error(("unknown %s '%s'; there are %s"):format(noun, name, table.concat(known, ", ")), 0)
    end
    table.insert(selected, items[position])
  end
  return selected
end

---@param filter hazards.Filter?
---@return hazards.Case[]
function hazards.cases(filter)
  filter = filter or {}
  local cases, env = {}, filter.env or "llvm"
  for _, hazard in ipairs(select_named(listed.programs, filter.hazard, "hazard")) do
    for _, target in ipairs(select_named(listed.targets, filter.target, "target")) do
      if lists.index(hazard.targets)[target.name] and not (env == "gcc" and hazard.clang_only) then
        local name = hazard.name .. " on " .. target.name
        table.insert(cases, { name = name, hazard = hazard, target = target, env = env, linked = filter.linked })
      end
    end
  end
  return cases
end

--- A program that this case needs and that is not installed.
---@param case hazards.Case
---@return string?
function hazards.missing(case)
  local needed = lists.join({ case.target.gcc }, lists.slice(case.target.emulator, 1, 1))
  if case.hazard.source:find("%.cpp$") then
    table.insert(needed, (case.target.gcc:gsub("gcc$", "g++")))
  end
  for _, program in ipairs(needed) do
    if not fs.which(program) then
      return program
    end
  end
end

--- Every value but the default of every parameter. A range gives its ends and a value between.
---@param env lope.Env
---@return hazards.Setting[]
local function all_settings(env)
  local settings = {}
  for _, parameter in ipairs(env.parameters) do
    local values = parameter.values
      or { parameter.min, parameter.min + math.floor(math.sqrt(parameter.max - parameter.min)), parameter.max }
    for _, value in ipairs(values) do
      if value ~= parameter.default then
        table.insert(settings, { name = parameter.name, value = value })
      end
    end
  end
  return settings
end

--- Each setting alone and, for llvm, each default action after sroa and the settings for single functions.
---@param env lope.Env
---@return hazards.Candidate[]
function hazards.singles(env)
  local candidates = lists.map(all_settings(env), function(setting)
    return { [setting.name] = setting.value }
  end)
  if env.name == "llvm" then
    for _, action in ipairs(env.action_space.names) do
      table.insert(candidates, { "sroa", action })
    end
    candidates = lists.join(candidates, function_settings.singles(env))
  elseif env.name == "image" then
    candidates = lists.join(candidates, function_settings.of_image(env))
  end
  return candidates
end

--- Random groups of settings, half of them on top of an entry of the portfolio. For llvm, every
--- fourth group is a sequence of default actions, and every second has settings for single functions.
---@param env lope.Env
---@param random lope.Random
---@param count integer
---@return hazards.Candidate[]
function hazards.groups(env, random, count)
  local settings, portfolio, groups = all_settings(env), env.parameters.portfolio, {}
  for i = 1, settings[1] and count or 0 do
    local size, group = random:choice(GROUP_SIZES), {}
    if env.name == "llvm" and i % 4 == 0 then
      for position = 1, size do
        group[position] = random:choice(env.action_space.names)
      end
    else
      if #portfolio > 0 and random:chance(0.5) then
        group = lists.merge(random:choice(portfolio))
      end
      for _ = 1, size do
        local setting = random:choice(settings)
        group[setting.name] = setting.value
      end
      group = env.parameters:configuration(group)
      if env.name == "llvm" and i % 2 == 1 then
        group = env.parameters:configuration(group, function_settings.random(env, random, group))
      end
    end
    groups[i] = group
  end
  return groups
end

--- Whether a candidate is a configuration. An empty one is known by its metatable.
---@param candidate hazards.Candidate
---@return boolean
local function is_configuration(candidate)
  return getmetatable(candidate) ~= nil or type(next(candidate)) == "string"
end

---@param candidate hazards.Candidate
---@return string
local function show(candidate)
  if not is_configuration(candidate) then
    return ("the actions [%s]"):format(table.concat(candidate, " "))
  elseif next(candidate) == nil then
    return "the default configuration"
  end
  local settings = lists.map(lists.keys(candidate), function(name)
    return candidate[name] == true and name or ("%s=%s"):format(name, candidate[name])
  end)
  return table.concat(settings, " ")
end

--- Removes the edits that a failure does not need: all of them, then halves, and so on down to single ones.
---@param env lope.Env
---@param candidate hazards.Candidate
---@param still_fails fun(smaller: hazards.Candidate): boolean
---@return hazards.Candidate
local function shrink(env, candidate, still_fails)
  local function with_only(keys)
    local smaller = {}
    for position, key in ipairs(keys) do
      smaller[is_configuration(candidate) and key or position] = candidate[key]
    end
    return is_configuration(candidate) and env.parameters:configuration(smaller) or smaller
  end

  local keys = lists.keys(candidate)
  local span = #keys
  while span > 0 do
    local first = 1
    while first <= #keys do
      local rest = lists.join(lists.slice(keys, 1, first - 1), lists.slice(keys, first + span))
      if still_fails(with_only(rest)) then
        keys = rest
      else
        first = first + span
      end
    end
    span = span // 2
  end
  return with_only(keys)
end

---@param case hazards.Case
---@param rig hazards.Rig
---@param jobs integer
---@return lope.Env
local function open(case, rig, jobs)
  if case.linked then
    return lope.make("image", lists.merge(rig:write_build(), { jobs = jobs }))
  end
  return lope.make(case.env, {
    benchmark = lope.benchmark({ sources = rig.source, flags = rig.flags }),
    compiler = case.env == "gcc" and case.target.gcc or nil,
    jobs = jobs,
  })
end

--- Why the audit stops what a candidate has built; nil if it does not.
---@param env lope.Env
---@param candidate hazards.Candidate
---@param object string
---@return string?
local function audit(env, candidate, object)
  if env.name ~= "image" then
    return env.audit and env:audit(object) or nil
  end
  local image = env.compiler.project.image
  local failure = image:fault(image:build(candidate))
  return failure and failure.error_details
end

--- Builds the candidates and runs each distinct object once.
---@param case hazards.Case
---@param candidates hazards.Candidate[]|fun(env: lope.Env): hazards.Candidate[]
---@param jobs integer? 1 by default.
---@return hazards.Report
function hazards.force(case, candidates, jobs)
  jobs = jobs or 1
  local rig <close> = Rig.new(case)
  local env <close> = open(case, rig, jobs)
  local product = case.linked and "Image" or "Object"
  if type(candidates) == "function" then
    candidates = candidates(env)
  end
  local report = { case = case, candidates = #candidates, not_built = 0, stopped = 0, wrong = 0, findings = {} }
  if case.linked and not env.compiler.project.image.way then
    local image = env.compiler.project.image
    report.untuned = image.reasons[#image.reasons] or lists.pluck(image.units, "note")[1]
  end

  local objects, built_by = {}, {}
  for i, object in ipairs(env:evaluate(candidates, product)) do
    if not object then
      report.not_built = report.not_built + 1
    elseif not built_by[object] then
      built_by[object] = candidates[i]
      table.insert(objects, object)
    end
  end
  report.run = #objects

  ---@type table<string, hazards.Verdict>
  local verdicts = {}
  local function judge(candidate, object, fault)
    verdicts[object] = { fault = fault, audit = fault and audit(env, candidate, object) }
  end
  local faults = process.map(objects, function(object)
    return rig:fault(object)
  end, jobs)
  for i, object in ipairs(objects) do
    judge(built_by[object], object, faults[i])
  end

  ---@return hazards.Verdict
  local function verdict_on(candidate)
    local object = env:evaluate({ candidate }, product)[1]
    if object and not verdicts[object] then
      judge(candidate, object, rig:fault(object))
    end
    return verdicts[object] or {}
  end

  local by_cause = {}
  for _, object in ipairs(objects) do
    local verdict = verdicts[object]
    if verdict.fault then
      local count = verdict.audit and "stopped" or "wrong"
      report[count] = report[count] + 1
      local candidate = shrink(env, built_by[object], function(smaller)
        local other = verdict_on(smaller)
        if other.fault and (other.audit == nil) == (verdict.audit == nil) then
          verdict = other
          return true
        end
        return false
      end)
      local cause = show(candidate)
      if not by_cause[cause] then
        by_cause[cause] = lists.merge(verdict, { cause = cause, candidate = candidate, objects = 0 })
        table.insert(report.findings, by_cause[cause])
      end
      by_cause[cause].objects = by_cause[cause].objects + 1
    end
  end
  return report
end

--- The case on which a hazard's breakage is tried.
---@param hazard hazards.Hazard
---@return hazards.Case
function hazards.broken_case(hazard)
  return hazards.cases({ hazard = hazard.name, target = hazard.breakage.target, env = hazard.breakage.env })[1]
end

--- Breaks a hazard on purpose, and runs it.
---@param hazard hazards.Hazard
---@return string? fault How the program goes wrong; nil if nothing shows.
function hazards.run_broken(hazard)
  local rig <close> = Rig.new(hazards.broken_case(hazard))
  return rig:fault(rig:build_broken(hazard.breakage))
end

--- A line for each finding.
---@param report hazards.Report
---@return string
function hazards.describe(report)
  return table.concat(lists.map(report.findings, function(finding)
    local about = ("%s, through %s: %s"):format(report.case.name, finding.cause, finding.fault)
    if finding.audit then
      return ("stopped  %s (the audit says: %s)\n"):format(about, finding.audit)
    end
    return ("WRONG    %s\n"):format(about)
  end))
end

return hazards
