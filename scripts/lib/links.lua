--- Tunes a generated build, and compares the images that `lope cc` then gives with the untuned ones.
--- It needs scripts/ on package.path.
local errors = require("lope.util.errors")
local files = require("lib.links_files")
local fs = require("lope.util.fs")
local lfs = require("lfs")
local linked = require("lib.links_image")
local lists = require("lope.util.lists")
local lope = require("lope")
local plan = require("lib.links_plan")
local process = require("lope.process")
local text = require("lope.util.text")

local links = {}

---@class links.Report
---@field seed integer
---@field plan links.Plan
---@field way string The rung of the ladder, or "error".
---@field has_gained boolean
---@field notes string[] What Lope has said of the rungs and the units that it left.
---@field fault string? How a tuned build differs from the untuned one, or fails.

local MOST_DRAWS = 20
local BUILD = text.command({ "sh", "build.sh", process.lope, "cc" })
local LEFT_ALONE = "^at the level for size"

--- One seed in this many has a whole search.
local SEARCH_PERIOD = 10

--- Runs one of a build's scripts.
---@param folder string
---@param words string[]
---@param environment string[]?
---@return lope.ProcessResult
local function run_script(folder, words, environment)
  return process.run(lists.join({ "sh" }, words), { directory = folder, environment = environment, timeout = 240 })
end

--- Builds, and looks at each image.
---@param folder string
---@param images string[]
---@param launcher string[]
---@param environment string[]?
---@return links.Seen[]? seen
---@return string said What the build has printed, or why nothing was seen.
local function build_and_look(folder, images, launcher, environment)
  for _, name in ipairs(images) do
    os.remove(("%s/%s"):format(folder, name))
    os.remove(("%s/%s.map"):format(folder, name))
  end
  local built, all = run_script(folder, lists.join({ "build.sh" }, launcher), environment), {}
  if not built.ok then
    return nil, "the build fails: " .. text.trim(built.stderr)
  end
  for i, name in ipairs(images) do
    all[i] = linked.look_at(folder .. "/" .. name)
    if not all[i] then
      return nil, ("the image %s crashes"):format(name)
    end
  end
  return all, built.stderr
end

---@param images string[]
---@param tuned links.Seen[]
---@param plain links.Seen[]
---@return string?
local function first_difference(images, tuned, plain)
  for i, name in ipairs(images) do
    local found = linked.difference(tuned[i], plain[i])
    if found then
      return ("in the image %s, %s"):format(name, found)
    end
  end
end

--- Writes the first plan of a seed that builds and runs without Lope.
---@param seed integer
---@param folder string
---@return links.Plan
---@return string[] images
---@return links.Seen[] plain
local function write_working(seed, folder)
  local draw, why = plan.stream(seed), nil
  for _ = 1, MOST_DRAWS do
    local build, plain = draw(), nil
    fs.remove(folder)
    local images = files.write(build, fs.make_folder(folder))
    local prebuilt = run_script(folder, { "prebuild.sh" })
    why = prebuilt.stderr
    if prebuilt.ok then
      plain, why = build_and_look(folder, images, {})
    end
    if plain then
      return build, images, plain
    end
  end
  error(("no build of the seed %d works without Lope: %s"):format(seed, why), 0)
end

--- How a build has been tuned.
---@class links.Tuned
---@field way string
---@field notes string[]
---@field claims_gain boolean?

--- Tunes as a user does, with a short search.
---@param folder string
---@param image string
---@return links.Tuned
local function tune_by_search(folder, image)
  local before = fs.cwd()
  local _ <close> = errors.defer(function()
    lfs.chdir(before)
  end)
  assert(lfs.chdir(folder))
  local result = lope.tune_image({ build = BUILD, image = image, evals = 2, jobs = 1 })
  local notes = lists.filter(result.notes, function(note)
    return note:find(", since ") or note:find("gave way") or note:find("left alone")
  end)
  for _, untuned in ipairs(result.untuned) do
    if untuned.reason:find(LEFT_ALONE) then
      table.insert(notes, "a unit is left alone: " .. untuned.reason)
    end
  end
  return { way = result.way, notes = notes, claims_gain = result.best < result.baseline }
end

--- Saves an entry of the portfolio, or no edits if Lope refuses that. It costs half of what a search does.
---@param folder string
---@param name string
---@param random lope.Random
---@return links.Tuned
local function tune_by_saving(folder, name, random)
  local env <close> = lope.make("image", { build = BUILD, image = name, directory = folder, jobs = 1 })
  local image = env.compiler.project.image
  local tuned = { way = image.way and image.way.name or "none", notes = lists.join(image.reasons) }
  for _, note in ipairs(lists.pluck(image.units, "note")) do
    if note:find(LEFT_ALONE) then
      table.insert(tuned.notes, "a unit is left alone: " .. note)
    end
  end
  if image.way then
    local plain, portfolio = env.parameters:configuration({ level = "size" }), env.parameters.portfolio
    local edited = env.parameters:configuration(lists.merge(portfolio[1] and random:choice(portfolio) or {}, plain))
    local _, why = errors.protect(env.compiler.save, edited)
    if why then
      table.insert(tuned.notes, "the edits are refused: " .. why)
      env.compiler.save(plain)
    end
  end
  return tuned
end

--- Edits a source. Lope may then build without its settings, or stop a build whose two links may
--- depend on each other, but any image that it gives must be right.
---@param report links.Report
---@param folder string
---@param images string[]
---@return string? fault
local function fault_after_edit(report, folder, images)
  files.edit(report.plan, folder)
  local tuned, said = build_and_look(folder, images, { process.lope, "cc" })
  local plain = build_and_look(folder, images, {})
  if not plain then
    return nil
  elseif not tuned and not said:find("its two links must agree") then
    return said
  end
  for line in said:gmatch("lope: ([^\n]*)") do
    if not line:find("only if the audit passes") and not line:find("is left out") then
      table.insert(report.notes, "after an edit, " .. line)
    end
  end
  return tuned and first_difference(images, tuned, plain)
end

--- Generates the build of a seed, tunes it, and compares.
---@param seed integer
---@param folder string? The build stays there, in place of what it held.
---@return links.Report
function links.try(seed, folder)
  -- Not in Lope's own scratch folder, where it takes every object for one that the link has generated.
  local temporary = text.trim(process.output({ "mktemp", "-d" }))
  local _ <close> = errors.defer(function()
    fs.remove(temporary)
  end)
  folder = folder or temporary .. "/project"
  local build, images, plain = write_working(seed, folder)
  local report = { seed = seed, plan = build, way = "error", has_gained = false, notes = {} }
  local tune = seed % SEARCH_PERIOD == 0 and tune_by_search or tune_by_saving
  local ok, result = errors.try(tune, folder, images[1], lope.random(seed))
  if not ok then
    report.fault = "tuning fails: " .. tostring(result)
    return report
  end
  report.way, report.notes = result.way, result.notes

  local tuned, said = build_and_look(folder, images, { process.lope, "cc" }, { "LOPE_STRICT=1" })
  if not tuned then
    report.fault = said
    return report
  end
  report.has_gained = tuned[1].stored < plain[1].stored
  report.fault = first_difference(images, tuned, plain)
  if not report.fault and result.claims_gain and not report.has_gained then
    report.fault = "Lope reports a gain that the build does not have"
  elseif not report.fault and build.edit then
    local fault = fault_after_edit(report, folder, images)
    report.fault = fault and "after an edit, " .. fault
  end
  return report
end

--- A line for a report, and one for each of its notes and for its fault.
---@param report links.Report
---@return string
function links.describe(report)
  local gain = report.has_gained and "smaller" or "no gain"
  local lines = { ("seed %d: %s: %s, %s"):format(report.seed, plan.toolchain(report.plan), report.way, gain) }
  for _, note in ipairs(report.notes) do
    table.insert(lines, "  note   " .. note)
  end
  if report.fault then
    table.insert(lines, "  WRONG  " .. report.fault)
    table.insert(lines, "  it has " .. table.concat(lists.keys(report.plan.has), " "))
  end
  return table.concat(lines, "\n")
end

return links
