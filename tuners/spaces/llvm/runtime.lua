--- Run time as the objective of the llvm environment. Stock tools build every candidate.
local Plan = require("lope.plan")
local Timing = require("lope.timing")
local candidates = require("lope.candidates")
local errors = require("lope.util.errors")
local guided = require("lope.llvm.guided")
local hot_marks = require("lope.llvm.hot_marks")
local lists = require("lope.util.lists")
local profile = require("lope.profile")
local size = require("lope.search.size")
local speed = require("lope.llvm.speed")
local whole_program = require("lope.whole_program")

---@param summary lope.ModuleSummary
---@return boolean
local function has_assembly(summary)
  return summary.assembly or lists.any(summary.functions, function(defined)
    return defined.traits.assembly
  end)
end

---@param env lope.Env
---@param session lope.LlvmSession
---@return lope.Objective
return function(env, session)
  local program, space = session.program, session.space
  local why = program:cannot_link()
  if why then
    errors.fail("cannot time %s: %s", program.benchmark.name, why)
  end
  local function plan_of(candidate)
    if not candidate then
      return program:baseline_plan()
    end
    return guided.is_wanted(candidate) and guided.plan(space, candidate) or session:plan(candidate)
  end
  local timing = Timing.new({
    jobs = env.jobs,
    tolerance = session.tolerance,
    time_limit = session.run_timeout,
    object = Plan.OBJECT,
    recipe = function(candidate)
      return program:linked(plan_of(candidate))
    end,
    benchmark = function()
      return program.benchmark
    end,
  })
  local audit = whole_program.audit(session:auditor())
  local function fault(object, candidate)
    if not object then
      local files, failure = size.build(plan_of(candidate):recipe(Plan.OBJECT))
      return failure or audit(files[Plan.OBJECT], candidate)
    end
    return audit(object, candidate)
  end
  local function take_profile()
    local refusal = space.keep[1] and "--keep rules one out" or space:judge()("profile", true)
    if refusal then
      errors.fail("%s", refusal)
    end
    local spots = guided.take_profiles(program, timing)
    local parameters, priors = hot_marks.parameters(spots, space)
    speed.focus(space:parameters(), spots.functions)
    local offer = { parameters = lists.join({ profile.PARAMETER }, parameters), priors = priors }
    if not has_assembly(program.summary) then
      whole_program.add_to(offer, session:auditor(), timing, space:judge())
    end
    return offer
  end

  return lists.merge(timing:objective(), {
    baseline_name = "clang " .. program.level,
    kinds = { "configuration", "sequence" },
    tuner = "race",
    identity = program.key,
    guide = program.level == "-O3" and function(seconds)
      return profile.guide(timing, space:parameters(), take_profile, fault, seconds)
    end or nil,
    submit = function(list)
      return timing:submit(lists.map(list, function(candidate)
        return candidates.kind(candidate) == "configuration" and candidate or lists.join(env.texts, candidate)
      end))
    end,
    vet = function(candidate, object)
      local found = fault(object, candidate)
      return found and { error_type = "audit", error_details = found }
    end,
    changed_input = function()
      local path = program:saved_input()
      if path and size.build(plan_of(nil):recipe(Plan.OBJECT))[Plan.OBJECT] ~= program:baseline() then
        return path
      end
    end,
    close = function()
      timing:close()
    end,
  })
end
