--- What the environments share about profiles: running an instrumented program, and the setting
--- that has a build follow its counts. A profile steers only heuristics, so one that is stale or
--- that misses some inputs costs speed, and never correctness.
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local parameter_space = require("lope.parameter_space")
local process = require("lope.process")
local runner = require("lope.runner")
local text = require("lope.util.text")

--- What a profile adds to a space.
---@class lope.Offer
---@field parameters lope.Parameter[]
---@field priors lope.TrainedPriors

local profile = {}

---@type lope.Parameter
profile.PARAMETER = {
  name = "profile",
  kind = "enum",
  values = { false, true },
  default = false,
  description = "Follows a profile of the run commands. Alone, it is the compiler's own profile-guided build.",
}

--- Counters slow a program down, by up to this factor where its threads share them.
local SLOWDOWN = 10

--- Taking a profile lasts about as long as so many builds and runs, and may use this share of the time.
local BUILDS, RUNS, MOST_SHARE = 4, 6, 0.6

--- The prior of the setting `profile`. It matters when the best so far is a build without the profile.
local WEIGHT = 200

local NO_PROFILE = "the run wrote no profile, as happens when the program does not end by exit or by leaving main"

local CHANGED = "replay.sh: a source has changed since the profile was taken. Changed functions may be slower, "
  .. "and the settings were checked only on the old source; tune again."

--- Builds instrumented programs side by side, and runs each by every run command, one at a time.
---@param recipes lope.Recipe[]
---@param timing lope.Timing
---@param collect fun(folder: string): any Reads what one of them has left in its folder.
---@return any[] profiles
function profile.take(recipes, timing, collect)
  local scratch <close> = fs.scratch()
  local folders = process.map(recipes, function(recipe, i)
    local folder = fs.make_folder(("%s/%d"):format(scratch.path, i))
    local _, why = recipe:run(folder)
    if why and (why:find("clang_rt.profile", 1, true) or why:find("-lgcov", 1, true)) then
      errors.fail("the compiler's profile runtime is missing; for clang, install libclang-rt-N-dev")
    elseif why then
      errors.fail("the instrumented program cannot be built: %s", why)
    end
    return folder
  end, timing.jobs)
  local profiles = {}
  for i, folder in ipairs(folders) do
    local environment = { "LLVM_PROFILE_FILE=" .. folder .. "/%m.profraw", "GCOV_PREFIX=", "GCOV_PREFIX_STRIP=0" }
    local benchmark = lists.merge(timing.base.benchmark, { environment = environment })
    local result = runner.run(benchmark, folder .. "/" .. recipes[i].artifact, SLOWDOWN * timing:patience())
    if result.status ~= timing.reference.status then
      errors.fail("the instrumented program %s", process.describe(result))
    end
    profiles[i] = collect(folder)
  end
  return profiles
end

--- The files with this suffix that a run has written to. It fails if there are none.
---@param folder string
---@param suffix string
---@return table<string, string> contents By name.
function profile.written(folder, suffix)
  local files = {}
  for _, name in ipairs(fs.list(folder)) do
    local contents = name:sub(-#suffix) == suffix and fs.read(folder .. "/" .. name)
    if contents and contents ~= "" then
      files[name] = contents
    end
  end
  if not next(files) then
    errors.fail(NO_PROFILE)
  end
  return files
end

--- The profile of a program of clang's, in the form that clang reads.
---@param folder string Where it has run.
---@param profdata string The command llvm-profdata.
---@return string
function profile.merged(folder, profdata)
  local raw = lists.keys(profile.written(folder, ".profraw"))
  process.output(lists.join({ profdata, "merge", "-o", "merged.profdata" }, raw), { directory = folder })
  return fs.read(folder .. "/merged.profdata")
end

--- A line for replay.sh, which warns when a source is no longer what it is now.
---@param benchmark lope.Benchmark
---@return string?
function profile.staleness_check(benchmark)
  if not benchmark.sources[1] then
    return nil
  end
  local sum = ("cat %s | cksum"):format(text.command(benchmark.sources))
  local now = text.trim(process.output({ "sh", "-c", sum }, { directory = benchmark.directory }))
  return ('[ "$(%s)" = %s ] ||\n  echo %s >&2'):format(sum, text.quote(now), text.quote(CHANGED))
end

--- Has a search start from the profile-guided build. Where there can be none, it says why.
---@param timing lope.Timing
---@param space lope.Parameters
---@param take fun(): lope.Offer Takes the profile.
---@param fault fun(object: string?, candidate: lope.Configuration): string? Audits a build.
---@param seconds number? What is left of the search's time.
---@return table fields For the objective.
function profile.guide(timing, space, take, fault, seconds)
  local guided = space:configuration({ profile = true })
  local ok, failure = errors.try(function()
    if BUILDS * timing.build_seconds + RUNS * timing.reference.seconds > MOST_SHARE * (seconds or math.huge) then
      errors.fail("taking one would use most of the time; raise --time")
    end
    local offer = take()
    space:extend(offer.parameters)
    timing:admit_guided(guided, fault)
    local ordinary = lists.slice(space.portfolio, 2)
    space:adopt(offer.priors)
    space.priors.profile = WEIGHT
    -- Every start of the portfolio follows the profile, except the second, which shows whether that pays.
    space.portfolio = lists.map(lists.join({ guided }, space.portfolio, ordinary), function(start)
      return space:configuration(start, guided)
    end)
    table.insert(space.portfolio, 2, space:configuration())
  end)
  if ok then
    return { first = guided, fallback = guided }
  elseif failure.kind ~= "failure" then
    errors.raise(failure)
  end
  space:withdraw(parameter_space.needs_profile, "the search has no profile")
  return { remark = "the search went without a profile: " .. failure.message:match("[^\n]*"):gsub(":$", "") }
end

return profile
