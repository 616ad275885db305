--- lope.tune_image: records the user's build, tunes one linked image of it, and writes lope-tuning.json.
local Budget = require("lope.build.project.budget")
local Delivery = require("lope.image.delivery")
local Image = require("lope.image")
local Limits = require("lope.limits")
local Progress = require("lope.util.progress")
local Undo = require("lope.build.undo")
local advice = require("lope.image.advice")
local check = require("lope.util.check")
local command = require("lope.toolchains.command")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local levels = require("lope.build.levels")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local project = require("lope.build.project")
local record = require("lope.image.record")
local tuning_file = require("lope.build.tuning_file")
local units_of = require("lope.build.unit")

--- Searches that share a portion of what is left of the budget.
---@class lope.Phase
---@field subjects lope.Subject[]
---@field portion number? By default all.
---@field is_optional boolean? Its units have a recipe already, so it is no loss if some are not reached.

--- What the file that is being replaced has for the image.
---@class lope.OldRecipes
---@field image lope.TunedImage?
---@field units lope.TunedUnit[]
---@field unit fun(entry: lope.TunedUnit): lope.TunedUnit?

---@class lope.ImageSummary
---@field path string
---@field image string
---@field build string
---@field baseline integer
---@field best integer
---@field ram { baseline: integer, best: integer }
---@field checked string
---@field measurements lope.Measurement[]
---@field breach string? The build's own image stands, and breaks a limit.
---@field advice { choices: lope.Advice[], calls: lope.Advice[] }
---@field notes string[]

local tune = {}

local FORMER = "lope-tuning.old.json"

local OPTIONS =
  lists.merge(project.OPTIONS, { build = "string", image = "string", measure = "string?", limits = "strings?" })

--- Every file that a trial build may change, and that the next build would trust.
---@param recorded lope.Record
---@param trial string
---@return lope.Saved[]
local function files_at_risk(recorded, trial)
  local saved, seen = { { path = trial } }, {}
  local function add(name, directory, is_fresh)
    local path = fs.absolute(name, directory)
    if not seen[path] then
      seen[path] = { path = path }
      table.insert(saved, seen[path])
    end
    seen[path].is_fresh = seen[path].is_fresh or is_fresh
  end
  for _, unit in ipairs(recorded.units) do
    add(unit.command.output, unit.command.directory)
  end
  for _, link in ipairs(recorded.links) do
    for _, input in ipairs(link.inputs) do
      if input.is_archive then
        add(input.name, link.command.directory)
      end
    end
    add(link.command.output, link.command.directory, true)
  end
  return saved
end

--- Whether the build makes files from its image, such as a .bin or a map. Only it can renew them.
---@param recorded lope.Record
---@param saved lope.Saved[]
---@param folders string[]
---@return boolean
local function derives_files(recorded, saved, folders)
  local is_saved, cache = lists.index(lists.pluck(saved, "path")), fs.home("cache")
  return lists.any(record.late_files(recorded, folders), function(path)
    return not is_saved[path] and path:sub(1, #cache) ~= cache
  end)
end

--- Takes the image's entries out of a tuning.
---@param tuning lope.Tuning
---@param file string
---@return lope.OldRecipes
---@return lope.Tuning others
local function split_old(tuning, file)
  local old, others = { units = {}, unit = units_of.finder(tuning.units) }, { units = {}, images = {} }
  for _, entry in ipairs(tuning.units) do
    table.insert(entry.image == file and old.units or others.units, entry)
  end
  for _, entry in ipairs(tuning.images) do
    if entry.file == file then
      old.image = entry
    else
      table.insert(others.images, entry)
    end
  end
  return old, others
end

--- The entries of the image's units, and of the other builds of their sources, which are left alone.
---@param image lope.Image
---@param recorded lope.Record
---@param others lope.Tuning
---@param root string
---@return lope.TunedUnit[]
local function unit_entries(image, recorded, others, root)
  local entries, ours, is_known =
    lists.pluck(image.units, "entry"), lists.index(image.units), units_of.finder(others.units)
  local files = lists.index(lists.pluck(image.units, "file"))
  for _, unit in ipairs(recorded.units) do
    local parsed = unit.command
    local is_twin = not ours[unit] and files[command.relative(parsed.source, parsed.directory, root)]
    local entry = is_twin and errors.protect(units_of.entry, parsed, root, 0)
    if entry and not is_known(entry) then
      table.insert(entries, lists.merge(entry, { role = "kept", image = image.file }))
    end
  end
  return entries
end

---@param image lope.Image
---@param budget lope.Budget
---@param phases lope.Phase[]
---@return string[] notes
local function search(image, budget, phases)
  local notes = {}
  for _, phase in ipairs(phases) do
    budget:spend(phase.subjects, phase.portion)
    if not phase.is_optional then
      notes = lists.join(
        notes,
        { Budget.shortfall(phase.subjects) },
        levels.notes(lists.filter(phase.subjects, function(subject)
          return subject.note ~= Budget.UNREACHED
        end))
      )
    end
  end
  budget:warn_of_idle()
  if #phases[1].subjects == 1 or image.best == image.baseline and phases[1].subjects[1] then
    notes = lists.join(notes, phases[1].subjects[1].remarks or {})
  end
  return notes
end

--- Delivers, while the core that a build leaves idle measures the advice.
---@param delivery lope.Delivery
---@param new lope.Recipes?
---@param old lope.OldRecipes
---@param found { choices: lope.Advice[], calls: lope.Advice[] }
---@return lope.Recipes?
---@return string?
local function deliver(delivery, new, old, found)
  local image = delivery.image
  local pool <close> = process.pool(image.limits and 1 or 2)
  local delivering = pool:start(function()
    return delivery:choose(new, old)
  end)
  pool:start(function()
    advice.measure(image, found)
  end)
  pool:wait({ delivering })
  pool:wait(nil, image.options.time and 2 + image.seconds / 2)
  return delivering.results[1], delivering.results[2]
end

--- The bytes of each function that has changed, before and after.
---@param before string
---@param after string
---@return table<string, integer[]>
local function function_sizes(before, after)
  local old, new, sizes = object.read(before).functions, object.read(after).functions, {}
  for name in pairs(lists.merge(old, new)) do
    if old[name] ~= new[name] then
      sizes[name] = { old[name] or 0, new[name] or 0 }
    end
  end
  return sizes
end

--- Puts what `lope explain` needs into the entry, and beside the record.
---@param image lope.Image
---@param recipes lope.Recipes
---@param tuned string The image that they give, with its symbols.
---@param folder string
local function keep_for_explain(image, recipes, tuned, folder)
  recipes.image.functions = function_sizes(image.baseline, tuned)
  local options = image.options
  local about =
    { image = fs.absolute(options.image), seconds = image.seconds, best = recipes.image.best, keep = options.keep }
  fs.write_all({
    { folder .. "/baseline", image.baseline },
    { folder .. "/tuned", tuned },
    { folder .. "/tuned.json", json.encode(about) },
  })
end

--- Data and bss, as the stock tool counts them, less the linker's padding to the end of a page.
---@param image string
---@return integer
local function ram_of(image)
  local size = require("lope.llvm.tools").find("llvm-size")
  local data, bss = process.output({ size, "-" }, { input = image }):match("\n%s*%d+%s+(%d+)%s+(%d+)")
  local padding = process.output({ size, "-A", "-" }, { input = image }):match("%.relro_padding%s+(%d+)")
  return tonumber(data, 10) + tonumber(bss, 10) - tonumber(padding or "0", 10)
end

---@param options table
---@param delivery lope.Delivery
---@param is_tuned boolean
---@return string
local function describe_check(options, delivery, is_tuned)
  if not is_tuned then
    return "the image is the build's own"
  elseif not options.check then
    return "the audit passes; not tested, as no --check command was given"
  end
  return delivery.replaced and "the audit passes; not checked, as the command rebuilt the image without lope cc"
    or "the audit and the check pass"
end

---@param options table
---@return lope.ImageSummary
---@return string line
local function run(options)
  local progress <close> = options.progress and Progress.new(fs.name(options.image)) or nil
  local function say(format, ...)
    if progress then
      progress:update(nil, format, ...)
    end
  end
  local root = core.real_path(".") or fs.cwd()
  local path, trial = root .. "/" .. tuning_file.NAME, ("%s/.lope-tuning-%d.json"):format(root, core.pid())
  local limits, tuning = Limits.new(options.measure, options.limits, options.image), tuning_file.read(path)
  local folder = record.folder(root, command.relative(core.real_path(options.image) or options.image, fs.cwd(), root))
  local lock <close> = fs.try_lock(fs.make_folder(fs.folder(folder)) .. "/" .. core.hash(root) .. ".lock")
  if not lock then
    errors.fail("another run is tuning this project")
  end
  local recorded = record.run(options.build, folder, function(count)
    say("recording the build: %d commands", count)
  end)
  local image <close> = Image.open(recorded, root, options)
  local own = fs.read(options.image)
  image.seconds, image.limits = recorded.seconds, limits
  image.recorded = next(object.read(own).functions) and own or nil
  local saved = files_at_risk(recorded, trial)
  local has_derived = derives_files(recorded, saved, { root, fs.folder(fs.absolute(options.image)) })
  local _ <close> = Undo.new(saved)
  local old, others = split_old(tuning, image.file)
  local delivery = Delivery.new({ image = image, others = others, trial = trial, say = say })
  if options.check then
    delivery:prove()
  end
  if limits then
    limits:set_baseline(own)
  end
  image.keep:warn_of_idle("image")

  say("preparing the search")
  local phases = require("lope.image." .. image.family).phases(image, old)
  local ok, notes = errors.catch(search, image, Budget.new(options, progress), phases)
  if not ok and notes.kind ~= "interrupt" then
    errors.raise(notes)
  end
  notes = ok and notes or { "interrupted; this is the best so far" }
  local new = image.best ~= image.baseline
      and { image = image.entry, units = unit_entries(image, recorded, others, root) }
    or nil
  local found = { choices = {}, calls = {} }
  local recipes, best = deliver(delivery, new, old, found)
  if recipes then
    keep_for_explain(image, recipes, image.recorded and best or image.best, folder)
  elseif old.image then
    fs.write(root .. "/" .. FORMER, fs.read(path))
    table.insert(delivery.notes, "the image has no recipes now; the file as it was is in " .. FORMER)
  end
  tuning_file.write(path, recipes and delivery:tuning(recipes) or others)
  if has_derived then
    delivery:renew()
  end

  local remark = recipes and levels.remark(image.prevailing, units_of.LEVELS[image.family])
  local summary = {
    path = tuning_file.NAME,
    image = options.image,
    build = options.build,
    baseline = object.read(own).size,
    best = object.read(best or own).size,
    ram = { baseline = ram_of(own), best = ram_of(best or own) },
    checked = describe_check(options, delivery, recipes ~= nil),
    measurements = limits and limits:report(best or own) or {},
    breach = limits and not recipes and limits:baseline_breach() or nil,
    advice = found,
    notes = lists.join({ remark }, levels.notes(image.units), notes, delivery.notes),
  }
  return summary, ("%s went from %d to %d bytes"):format(options.image, summary.baseline, summary.best)
end

--- Writes lope-tuning.json in the working directory. docs/images.md has the options.
---@param options table
---@return lope.ImageSummary
function tune.run(options)
  check.fields(options, OPTIONS, "lope.tune_image")
  local summary = project.conduct(options, "lope tune --image " .. options.image, run)
  if summary.breach then
    errors.fail("%s", summary.breach)
  end
  return summary
end

return tune
