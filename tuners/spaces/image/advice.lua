--- What the choices that are the user's would save. Each figure is a link with and without the choice,
--- and a choice is offered only if its image passes the audit, as a candidate's must.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local inputs = require("lope.build.inputs")
local json = require("lope.util.json")
local library = require("lope.image.library")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")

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
---@return lope.Built
local function rebuilt(image, units, compiling, linking, jobs)
  local objects = {}
  process.map(units, function(unit)
    local flags = lists.join(compiler_flags.without_precompiled(unit.command.flags), compiling, { "-g0" })
    local bytes = command.compile(unit.command, flags)
    objects[unit.hash] = image.scratch.path .. "/" .. inputs.keep(image.scratch.path, bytes)
  end, jobs or 1)
  return image:link_with({ objects = objects, after = linking })
end

--- The size that the user's build has at the compiler's level for size, if it is at another.
---@param image lope.Image
---@param faulty table<lope.ImageUnit, any> Units that keep their level all the same.
---@return integer?
function advice.ordinary(image, faulty)
  local level, jobs = compilers.LEVELS[image.family], image.options.jobs
  if image.prevailing == level then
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
      names[input.kind == "archive" and ("%s(%s)"):format(input.name, each.name) or each.name] = is_open[each.hash]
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

--- Measures the choices one by one. The caller may stop it at any time, and keep what is there.
---@param image lope.Image
---@param found lope.AllAdvice
function advice.measure(image, found)
  local words = image.link.command.words
  local pool <close> = process.pool(1)
  local function offer(list, change, bytes)
    if bytes and bytes >= LEAST_BYTES then
      table.insert(list, { change = change, bytes = bytes })
      lists.sort_by(list, function(each)
        return -each.bytes
      end)
    end
  end
  local function measure(change, compiling, linking, now_merged)
    pool:start(function()
      local changed = errors.protect(rebuilt, image, compiling[1] and image:open_units() or {}, compiling, linking)
      local bytes = changed and image.baseline.sizes.flash - changed.sizes.flash or 0
      offer(
        found.choices,
        change,
        bytes >= LEAST_BYTES and not image.baseline:fault(changed.image, now_merged) and bytes
      )
    end)
  end
  local family = linker.family(image.link.command)
  offer(
    found.choices,
    "dropping unwind tables, if nothing unwinds",
    object.split(object.read(image.baseline.image.bytes)).unwind
  )
  if family == "lld" and not compiler_flags.find(words, { "%-Wl,%-%-icf" }) then
    measure("-Wl,--icf=safe", {}, linker.pass("--icf=safe"))
  end
  if family ~= "wasm" and not compiler_flags.find(words, { "%-Wl,%-%-?gc%-sections" }) then
    local sections = { "-ffunction-sections", "-fdata-sections" }
    measure(
      "-ffunction-sections -fdata-sections -Wl,--gc-sections, before tuning",
      sections,
      linker.pass("--gc-sections")
    )
  end
  if not image.uses_lto and not image.link.command.is_bare then
    measure("-flto, before tuning", { "-flto" }, { "-flto" }, files_of_units(image))
  end
  pool:wait()
end

return advice
