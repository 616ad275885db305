--- Builds of the llvm environment that follow a profile.
---
--- LLVM matches a profile to a function by a hash of its control flow, at the place in the pipeline
--- where it was counted. Any edit before that place would lose the counts. So Lope counts and reads
--- them in an opening stage that no edit touches, and the edited pipeline follows, whole. clang's own
--- profile-guided build, which the result is compared with, counts elsewhere and has its own profile.
local Plan = require("lope.plan")
local build = require("lope.llvm.build")
local candidates = require("lope.candidates")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local hot_marks = require("lope.llvm.hot_marks")
local hot_spots = require("lope.llvm.hot_spots")
local lists = require("lope.util.lists")
local parameter_space = require("lope.parameter_space")
local process = require("lope.process")
local profile = require("lope.profile")
local tools = require("lope.llvm.tools")

---@class lope.Profiles
---@field clang string For clang's own profile-guided build.
---@field own string For the opening stage.
---@field check string? For replay.sh.

local guided = {}

local GENERATE = { "-fprofile-generate" }
local CLANG_PROFILE, OWN_PROFILE, PROFILED = "clang.profdata", "own.profdata", "profiled.ll"

--- As in clang, small functions are inlined first, so that each copy gets counts of its own.
local OPENING = "inferattrs,function(lower-expect,simplifycfg,sroa,early-cse),ipsccp,globalopt,always-inline,"
  .. "cgscc(inline,function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>)),globaldce,"

--- Whether a candidate follows the profile.
---@param candidate table
---@return boolean
function guided.is_wanted(candidate)
  return candidates.kind(candidate) == "configuration"
    and lists.any(lists.keys(candidate), parameter_space.needs_profile)
end

--- Adds the opening stage.
---@param plan lope.Plan
---@param program lope.Program
---@param input string
---@param passes string Those that end it.
---@param options string[]
---@param output string
---@return string output
local function add_opening(plan, program, input, passes, options, output)
  options = lists.join({ "-inline-threshold=75" }, program:driver().options, options)
  local fields = { word = program:opt(), input = { input }, option = options, passes = { OPENING .. passes } }
  return plan:add("optimise", output, fields)
end

--- Adds the opening stage that reads the profile. It writes text, in which hot spots can be marked.
---@param plan lope.Plan
---@param program lope.Program
---@param input string
---@return string output
local function add_reading(plan, program, input)
  plan.files[OWN_PROFILE], plan.check = program.profiles.own, program.profiles.check
  local options = { "-S", "-pgo-test-profile-file=" .. Plan.own(OWN_PROFILE) }
  return add_opening(plan, program, input, "pgo-instr-use,pgo-icall-prom,function(pgo-memop-opt)", options, PROFILED)
end

--- The program with counters after the opening stage, and no further optimised.
---@param program lope.Program
---@return lope.Plan
local function counting_plan(program)
  local plan = Plan.new(program.benchmark.directory)
  local input = program:add_front_end(plan)
  local counting = add_opening(plan, program, input, "pgo-instr-gen,instrprof,elim-avail-extern", {}, "counting.bc")
  build.add_generator(plan, program, counting, {}, Plan.OBJECT)
  return plan
end

--- Runs the program with counters, sets its `profiles`, and says where its time goes.
---@param program lope.Program
---@param timing lope.Timing
---@return lope.HotSpots
function guided.take_profiles(program, timing)
  local plans = { program:baseline_plan(GENERATE), counting_plan(program) }
  local recipes = lists.map(plans, function(plan)
    return program:linked(plan, GENERATE)
  end)
  local taken = profile.take(recipes, timing, function(folder)
    return profile.merged(folder, tools.find("llvm-profdata"))
  end)
  program.profiles = { clang = taken[1], own = taken[2], check = profile.staleness_check(program.benchmark) }

  local plan = Plan.new(program.benchmark.directory)
  local module = plan:recipe(add_reading(plan, program, program:add_front_end(plan))):build("it with its profile")
  local argv = lists.join(program:opt(), { "-disable-output", "-passes=print<loops>,print<block-freq>" })
  local analysed = process.run(argv, { input = module, output_limit = 1 << 30 })
  if not analysed.ok then
    errors.fail("%s %s", fs.name(argv[1]), process.describe(analysed))
  end
  return hot_spots.find(module, analysed.stderr)
end

--- How a configuration that follows the profile is built.
---@param space lope.EditSpace
---@param configuration lope.Configuration
---@return lope.Plan
function guided.plan(space, configuration)
  local program = space.program
  if #lists.keys(configuration) == 1 and configuration.profile then
    local plan = program:baseline_plan({ "-fprofile-use=" .. Plan.own(CLANG_PROFILE) })
    plan.files[CLANG_PROFILE], plan.check = program.profiles.clang, program.profiles.check
    return plan
  end
  local design = space:design(configuration)
  function design.opening(plan, input)
    return hot_marks.add(plan, add_reading(plan, program, input), configuration)
  end
  -- A mark on a loop must not let LLVM reorder its floating-point sums, nor warn if it cannot follow the mark.
  local first, strict = design.stages[1], "-hints-allow-reordering=false"
  first.options = lists.join(lists.difference(first.options, { strict }), { strict })
  first.passes = first.passes:gsub("transform%-warning,", "")
  if configuration["whole-program"] then
    first.passes = "internalize," .. first.passes
    table.insert(first.options, "-internalize-public-api-list=main")
  end
  return build.plan(program, design)
end

return guided
