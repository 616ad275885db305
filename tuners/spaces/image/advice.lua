--- Measures the flags of choices.lua, which Lope leaves to the user. Each figure compares a link with the
--- flag and one without. A flag is offered only if its image passes the audit, as a candidate's must.
local choices = require("lope.image.choices")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local inputs = require("lope.build.inputs")
local json = require("lope.util.json")
local library = require("lope.image.library")
local lists = require("lope.util.lists")
local object = require("lope.object")
local placement = require("lope.build.placement")
local process = require("lope.process")
local realise = require("lope.build.realise")
local with_clang = require("lope.image.with_clang")

---@class lope.Advice
---@field change string
---@field bytes integer

---@class lope.AllAdvice
---@field choices lope.Advice[]
---@field calls lope.LibraryCall[] The library routines that bring in the most.
---@field libraries lope.LibraryRemark[]

local advice = {}

local LEAST_BYTES = 16

--- The user's own build, with more flags for some units and for the link.
---@param image lope.Image
---@param units lope.ImageUnit[]
---@param compiling string[]
---@param linking string[]
---@param jobs integer?
---@return lope.BuiltImage
local function rebuilt(image, units, compiling, linking, jobs)
  local objects = {}
  process.map(units, function(unit)
    local flags = lists.join(compiler_flags.without_precompiled(unit.command.flags), compiling, { "-g0" })
    local bytes = command.compile(unit.command, flags)
    objects[unit.hash] = inputs.store(image.scratch.path, bytes)
  end, jobs or 1)
  return image:link_with({ objects = objects, after = linking })
end

--- The size that the user's build has at the compiler's level for size, if it is at another.
---@param image lope.Image
---@param faulty table<lope.ImageUnit, any> Units that keep their level all the same.
---@return integer?
function advice.ordinary(image, faulty)
  local level, jobs = compilers.LEVELS[image.family], image.options.jobs
  if image.prevailing == level or image.prevailing == "-Oz" then
    return nil
  end
  image.say("measuring what plain %s gives", level)
  local units = lists.filter(image:open_units(), function(unit)
    return not faulty[unit]
  end)
  local built
  if image.way.name == "merged" then
    built = errors.protect(rebuilt, image, units, { level }, image.link.command.is_bare and {} or { level }, jobs)
  else
    built = errors.protect(image.build, image, { level = "size" }, { jobs = jobs, only = lists.index(units) })
  end
  return built and built.sizes.flash
end

--- The names that a map has for the objects of the units that may be tuned.
---@param image lope.Image
---@return table<string, boolean>
local function files_of_units(image)
  local names, is_open = {}, lists.index(lists.pluck(image:open_units(), "hash"))
  for _, input in ipairs(image.link.inputs) do
    for _, each in ipairs(input.objects) do
      names[inputs.name_in_map(input, each)] = is_open[each.hash]
    end
  end
  return names
end

--- The advice that needs no link.
---@param image lope.Image
---@return lope.AllAdvice
function advice.at_once(image)
  local calls, libraries = library.survey(image)
  return { choices = json.array({}), calls = json.array(calls), libraries = json.array(libraries) }
end

--- The tuned build with a choice; nil where Lope generates the code that the choice would change.
---@param image lope.Image
---@param configuration lope.Configuration
---@param tuned lope.BuiltImage
---@param choice lope.Choice
---@return lope.BuiltImage?
local function tuned_with(image, configuration, tuned, choice)
  local changes = lists.merge(tuned.changes, { after = lists.join(tuned.changes.after or {}, choice.linking) })
  if choice.compiling then
    if choice.is_lto or image.family == "clang" then
      return nil
    end
    local settings = image:settings(configuration).units
    changes.objects = lists.merge(changes.objects)
    for _, unit in ipairs(image:open_units()) do
      local flags = lists.join(realise.flags(unit.command, settings[unit]), choice.compiling, { "-g0" })
      local bytes = command.compile(unit.command, flags)
      changes.objects[unit.hash] = inputs.store(image.scratch.path, bytes)
    end
  end
  return image:link_with(changes)
end

--- Where an image has put all that does not come from some libraries.
---@param read lope.ReadImage
---@param libraries string[] Patterns for their files.
---@return lope.Placement
local function placement_without(read, libraries)
  local pieces = lists.filter(read.pieces, function(piece)
    return not compiler_flags.matches(piece.file, libraries)
  end)
  return placement.of(lists.merge(read, { pieces = pieces }))
end

--- Whether an image with a choice passes the comparison and the audit. Another C library has other code
--- and other constructors, so there only the rest of the image can be compared.
---@param image lope.Image
---@param changed lope.ReadImage
---@param choice lope.Choice
---@return boolean
local function passes(image, changed, choice)
  if choice.replaced then
    local own = placement_without(image.baseline.image, choice.replaced)
    return not placement.difference(placement_without(changed, choice.replaced), own, { bitcode = {} })
  end
  return not image.baseline:fault(changed, choice.is_lto and files_of_units(image) or nil)
end

--- What a choice saves: on top of the tuning where that can be built, and otherwise in the user's own build.
---@param image lope.Image
---@param configuration lope.Configuration
---@param tuned lope.BuiltImage
---@param choice lope.Choice
---@return lope.Advice?
local function measured(image, configuration, tuned, choice)
  local is_tuned = tuned.image ~= image.baseline.image
  local changed = is_tuned and tuned_with(image, configuration, tuned, choice)
  local before, note = tuned.sizes, ""
  if not changed then
    before, note = image.baseline.sizes, is_tuned and ", before tuning" or ""
    if choice.is_clang then
      changed = with_clang.build(image)
    else
      changed = rebuilt(image, choice.compiling and image:open_units() or {}, choice.compiling or {}, choice.linking)
    end
  end
  local bytes = before.flash - changed.sizes.flash
  if bytes >= LEAST_BYTES and passes(image, changed.image, choice) then
    return { change = choice.flags .. note .. (choice.condition and ", if " .. choice.condition or ""), bytes = bytes }
  end
end

--- Measures the choices one by one. The caller may stop it at any time, and keep what is there.
---@param image lope.Image
---@param found lope.AllAdvice
---@param configuration lope.Configuration? The search's winner.
function advice.measure(image, found, configuration)
  local function offer(each)
    if each and each.bytes >= LEAST_BYTES then
      table.insert(found.choices, each)
      lists.sort_by(found.choices, function(choice)
        return -choice.bytes
      end)
    end
  end
  local tuned = errors.protect(image.build, image, configuration or {}) or image:build({})
  local unwind = object.split(object.read(tuned.image.bytes)).unwind
  offer({ change = "dropping unwind tables, if nothing unwinds", bytes = unwind })
  for _, choice in ipairs(choices.of(image)) do
    offer((errors.protect(measured, image, configuration, tuned, choice)))
  end
end

return advice
