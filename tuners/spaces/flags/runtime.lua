--- Run time as the objective of a flag environment, with a profile where the compiler is gcc or clang.
local Recipe = require("lope.recipe")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local process = require("lope.process")
local profile = require("lope.profile")
local requests = require("lope.flags.requests")
local speed = require("lope.flags.speed")
local text = require("lope.util.text")
local whole_program = require("lope.whole_program")

---@class lope.FlagProfile
---@field apply fun(recipe: lope.Recipe): lope.Recipe Puts the profile into a recipe that asks for it.

--- How a compiler takes a profile and uses it.
---@class lope.Profiler
---@field generate fun(unit: integer): string[] The flags for a unit, by its number.
---@field use fun(unit: integer): string[]
---@field collect fun(folder: string, compiler: string): table<string, string> The files that `use` needs.

local USE, FOLDER = "-fprofile-use", Recipe.temporary("")

---@type table<string, lope.Profiler>
local PROFILERS = {
  -- gcc knows a static function by its unit's output, which is in another scratch folder in each build.
  -- -dumpbase gives it one name for all of them. Nothing is written there.
  gcc = {
    generate = function(unit)
      return { "-fprofile-generate=" .. FOLDER, "-dumpbase", "/unit" .. unit }
    end,
    use = function(unit)
      return { USE .. "=" .. FOLDER, "-fprofile-correction", "-Wno-coverage-mismatch", "-dumpbase", "/unit" .. unit }
    end,
    collect = function(folder)
      return profile.written(folder, ".gcda")
    end,
  },
  clang = {
    generate = function()
      return { "-fprofile-generate" }
    end,
    use = function()
      return { USE .. "=" .. Recipe.temporary("clang.profdata") }
    end,
    collect = function(folder, compiler)
      local profdata = text.trim(process.output({ compiler, "-print-prog-name=llvm-profdata" }))
      return { ["clang.profdata"] = profile.merged(folder, profdata) }
    end,
  },
}

--- Gives each step that compiles a unit some more flags, in place of a bare -fprofile-use.
---@param recipe lope.Recipe
---@param flags_for fun(unit: integer): string[]
local function add_to_units(recipe, flags_for)
  local unit = 0
  for _, step in ipairs(recipe.steps) do
    local places = lists.index(step)
    if places[USE] then
      table.remove(step, places[USE])
    end
    if places["-c"] or places["-S"] then
      unit = unit + 1
      local flags = flags_for(unit)
      table.move(flags, 1, #flags, #step + 1, step)
    end
  end
end

--- Takes a profile, which the builds then use where a configuration asks for it.
---@param builds lope.Builds
local function take_profile(builds)
  local profiler, flags = PROFILERS[builds.toolchain.name], builds.benchmark.flags
  local theirs = compiler_flags.without(flags, compiler_flags.outputs)
  local clash = compiler_flags.find(theirs, compiler_flags.of_kind("side", "unreplayed"))
  if clash then
    errors.fail("the flag %s rules one out", clash)
  end
  local why = requests.judge(flags)("profile", true, true) or builds.judge("profile", true, true)
  if why then
    errors.fail("%s", why)
  end
  local recipe = builds:recipe(nil, "program")
  add_to_units(recipe, profiler.generate)
  table.insert(recipe.steps[#recipe.steps], "-fprofile-generate")
  local files = profile.take({ recipe }, builds:timer(), function(folder)
    return profiler.collect(folder, builds.toolchain.audited[1])
  end)[1]
  local check = profile.staleness_check(builds.benchmark)
  builds.profile = {
    apply = function(wanting)
      add_to_units(wanting, profiler.use)
      wanting.files, wanting.check = lists.merge(wanting.files, files), check
      return wanting
    end,
  }
end

--- Every run is compared with the baseline's, and a new best's object is audited.
---@param builds lope.Builds
---@return table objective
return function(builds)
  local timing, name = builds:timer(), builds.toolchain.name
  if builds.toolchain.audited and not builds.auditor then
    local _, failure = builds:observe(builds.space:configuration(), "Object")
    local why = failure and failure.error_details or "its first build failed"
    errors.fail("cannot audit %s, as it does not build as one object: %s", builds.benchmark.name, why)
  end
  local audit = builds.auditor and whole_program.audit(builds.auditor)
  local function fault(object, configuration)
    if not audit then
      return nil
    end
    local failure
    if not object then
      object, failure = builds:observe(configuration, "Object")
    end
    return failure and failure.error_details or audit(object, configuration)
  end
  local objective = timing:objective()
  function objective.vet(configuration, object)
    local why = fault(object, configuration)
    return why and { error_type = "audit", error_details = why } or nil
  end
  local report = builds.toolchain.report
  if report then
    function objective.confirm(configuration, seconds)
      local artifact, why = timing:confirm(configuration, seconds)
      if artifact then
        if timing.products then -- The program that was timed is only a harness around those.
          artifact.recipe = builds:recipe(configuration, "object")
        end
        report(artifact, builds.benchmark)
      end
      return artifact, why
    end
  end
  if builds.toolchain.audited then
    objective.tuner = "race"
    function objective.guide(seconds)
      speed.adopt(builds.space, name)
      return profile.guide(timing, builds.space, function()
        take_profile(builds)
        local parameter = lists.merge(profile.PARAMETER, { form = { USE } })
        local offer = { parameters = { parameter }, priors = { weights = {}, portfolio = {} } }
        if name == "gcc" and #builds.benchmark.sources <= 1 then
          whole_program.add_to(offer, builds.auditor, timing, builds.judge)
        end
        return offer
      end, fault, seconds)
    end
  end
  return objective
end
