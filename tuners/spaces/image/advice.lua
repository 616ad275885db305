--- What the choices that are the user's would save. Each figure is a link with and without the choice.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")

---@class lope.Advice
---@field change string
---@field bytes integer

local advice = {}

local LEAST_BYTES, MOST_CALLS, MOST_TRIED_CALLS = 16, 3, 40

---@param image lope.Image
---@param changes lope.LinkChanges
---@param flags string[]
---@return integer
local function size_with(image, changes, flags)
  return object.read(image.link:try(lists.merge(changes, { flags = lists.join(changes.flags or {}, flags) }))).size
end

--- The user's own build, with more flags for every unit and for the link.
---@param image lope.Image
---@param compiling string[]
---@param linking string[]
---@return integer saved
local function rebuilt(image, compiling, linking)
  local files = {}
  for _, unit in ipairs(image:open_units()) do
    files[unit.object] =
      image:store(command.compile(unit.command, lists.join(unit.command.flags, compiling, { "-g0" })))
  end
  return image.entry.baseline - size_with(image, { files = files }, linking)
end

--- The library routines that the user's code calls, likeliest to be large first.
---@param image lope.Image
---@return string[]
local function library_calls(image)
  local wanted, own, linked = {}, {}, object.read(image.baseline).functions
  for _, file in ipairs(image.code_files) do
    local read = errors.protect(object.read, fs.read(file)) or { undefined = {}, exports = {} }
    wanted, own = lists.join(wanted, read.undefined), lists.join(own, read.exports)
  end
  local calls = lists.filter(lists.keys(lists.index(lists.difference(wanted, own))), function(name)
    return linked[name]
  end)
  lists.sort_by(calls, function(name)
    return name:find("^__") and 1 or 0
  end)
  return lists.slice(calls, 1, MOST_TRIED_CALLS)
end

--- Measures the choices one by one. The caller may stop it at any time, and keep what is there.
---@param image lope.Image
---@param found { choices: lope.Advice[], calls: lope.Advice[] }
function advice.measure(image, found)
  local words = image.link.command.words
  local function add(list, change, measure, ...)
    local bytes = errors.protect(measure, ...)
    if bytes and bytes >= LEAST_BYTES then
      table.insert(list, { change = change, bytes = bytes })
      lists.sort_by(list, function(each)
        return -each.bytes
      end)
    end
  end
  local plain = errors.protect(size_with, image, image.code, {})
  local function saving(flags)
    return plain and plain - size_with(image, image.code, flags)
  end
  add(found.choices, "dropping unwind tables, if nothing unwinds", function()
    return object.split(object.read(image.best)).unwind
  end)
  if image.link:uses_lld() and not image.link:is_wasm() and not compiler_flags.find(words, { "%-Wl,%-%-icf" }) then
    add(found.choices, "-Wl,--icf=safe", saving, { "-Wl,--icf=safe" })
  end
  local calls = {}
  for _, name in ipairs(library_calls(image)) do
    add(calls, name, saving, { "-Wl,--wrap=" .. name, "-Wl,--unresolved-symbols=ignore-all" })
    found.calls = lists.slice(calls, 1, MOST_CALLS)
    process.pause()
  end
  if not image.link:is_wasm() and not compiler_flags.find(words, { "%-Wl,%-%-?gc%-sections" }) then
    local sections = { "-ffunction-sections", "-fdata-sections" }
    add(
      found.choices,
      "-ffunction-sections -fdata-sections -Wl,--gc-sections, before tuning",
      rebuilt,
      image,
      sections,
      { "-Wl,--gc-sections" }
    )
  end
  if not image.uses_lto then
    add(found.choices, "-flto, before tuning", rebuilt, image, { "-flto" }, { "-flto" })
  end
end

return advice
