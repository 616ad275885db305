--- Chooses the way in which an image is tuned.
---
--- The more of a build Lope takes over, the more it gains, and the more it can misunderstand. So the ways
--- are a ladder, from the largest gain to the least: the merged module in place of the user's bitcode; the
--- user's own LTO link with flags added; each unit by itself; nothing.
---
--- Lope takes the first rung on which it reproduces the user's image, and on which the build without edits
--- passes the audit. Any later difference is then due to the edits, and not to the way of building. A unit
--- that fails even at the plain level for size is found by bisection, and left alone.
local bisect = require("lope.build.bisect")
local command = require("lope.toolchains.command")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local merged = require("lope.build.merged")
local space = require("lope.image.space")

--- One rung of the ladder: how settings reach an image's code. by_*.lua each have one.
---@class lope.Way
---@field name "merged"|"link"|"units"
---@field tuner string The default.
---@field spaces lope.Parameters[]
---@field unit_settings fun(self: any, unit: lope.ImageUnit, sorted: lope.SortedSettings): lope.UnitSettings
---@field link_settings fun(self: any, sorted: lope.SortedSettings): lope.LinkSettings
---@field left_alone (fun(unit: lope.ImageUnit): lope.UnitSettings)? Where that is not the user's command.
---@field generate_unit (fun(self: any, unit: lope.ImageUnit, settings: lope.UnitSettings): string?)?
---@field generate (fun(self: any, settings: lope.LinkSettings): string)? The merged module's object.
---@field audit_unit (fun(self: any, unit: lope.ImageUnit, file: string): string?, string?)?
---@field audit_merged (fun(self: any, file: string): string?, string?)?
---@field function_parameter (fun(self: any, name: string): lope.Parameter?)? For gcc.
---@field unit_sizes (fun(self: any, linked: table<string, integer>): table<string, integer>)? Under LTO.
---@field prober (fun(self: any, sorted: lope.SortedSettings): table)?
---@field close fun(self: any)

local ladder = {}

local PLAIN = { level = "size" }

--- Why the build without edits may not replace the user's; nil if it may.
---@param image lope.Image
---@param units lope.ImageUnit[] Those that are tuned.
---@return lope.Failure?
local function plain_fault(image, units)
  image.say("building and auditing the image at the level for size")
  local built, why = errors.protect(image.build, image, PLAIN, { jobs = image.options.jobs, only = lists.index(units) })
  if not built then
    return { error_type = "build", error_details = why }
  end
  return image:fault(built)
end

--- The units with which the build without edits passes. Each of the others is given the reason.
---@param units lope.ImageUnit[]
---@param fault_of fun(units: lope.ImageUnit[]): lope.Failure?
---@param notes table<lope.ImageUnit, string>
---@return lope.ImageUnit[]
local function settle(units, fault_of, notes)
  local failure
  return bisect(units, function(group)
    failure = fault_of(group)
    return not failure
  end, function(unit)
    local why, own_name = failure.error_details:match("[^\n]*"), unit.file .. ": "
    notes[unit] = "at the level for size, " .. (why:sub(1, #own_name) == own_name and why:sub(#own_name + 1) or why)
  end)
end

--- Takes the top rung, or fails with the reason why not.
---@param image lope.Image
---@param notes table<lope.ImageUnit, string> For the units that it must leave alone.
local function try_merged(image, notes)
  local direct = lists.index(lists.pluck(image.link:objects(true), "hash"))
  local units = lists.filter(image:open_units(), function(unit)
    if not command.uses_lto(unit.command.flags) then
      notes[unit] = "it is built without -flto"
    elseif not direct[unit.hash] then
      notes[unit] = "a partial link generates its code"
    end
    return not notes[unit]
  end)
  if not units[1] then
    errors.fail("no unit that may be tuned reaches the link as bitcode")
  end
  merged.llvm_flags(image.link.command) -- It fails if the link asks for what only the linker's own LTO does.
  local positions = image.baseline:reproduce_merged()
  local function fault_of(group)
    if image.way then
      image.way:close()
    end
    image.way = nil
    local way = require("lope.image.by_module").new(image, group, positions[1])
    local failure
    image.way = way
    for _, position in ipairs(positions) do
      way.position = position
      failure = plain_fault(image, group)
      if not failure then
        return nil
      end
    end
    if failure.error_type ~= "audit" then -- Leaving more units out of the module cannot mend the link.
      errors.fail("%s", failure.error_details)
    end
    return failure
  end
  local good = settle(units, fault_of, notes)
  if not good[1] then
    errors.fail("%s", notes[units[1]])
  elseif #good < #units then
    errors.expect(not fault_of(good), "it fails the audit")
  end
end

--- Takes a rung on which each unit is compiled by itself.
---@param image lope.Image
---@param notes table<lope.ImageUnit, string>
local function try_units(image, notes)
  local units, has_modules = image:open_units(), image.family == "clang" and not image.uses_lto
  image.way = (has_modules and require("lope.image.by_unit") or require("lope.image.by_flags")).new(image, units)
  settle(image:open_units(), function(group)
    return plain_fault(image, group)
  end, notes)
end

--- Gives an image its way and its parameters.
---@param image lope.Image
function ladder.climb(image)
  if not image:open_units()[1] or image.reasons[1] then
    return
  end
  local rungs = { { try = try_units, refusal = "nothing is tuned, since %s" } }
  if image.family == "clang" and image.uses_lto then
    table.insert(rungs, 1, { try = try_merged, refusal = "the linker's own LTO is kept, which gains less, since %s" })
  end
  for _, rung in ipairs(rungs) do
    local notes = {}
    local _, why = errors.protect(rung.try, image, notes)
    if not why then
      for unit, note in pairs(notes) do
        unit.note = note
      end
      break
    elseif image.way then
      image.way:close()
    end
    image.way, image.baseline.auditor.options.only_called = nil, nil
    table.insert(image.reasons, rung.refusal:format(why:match("[^\n]*")))
  end
  if image.way and not image:open_units()[1] then
    image.way:close()
    image.way = nil
  elseif image.way then
    local names = image.way.name == "merged" and {} or lists.index(lists.pluck(image:open_units(), "name"))
    image.parameters = space.join(image.way.spaces, names, image.way)
  end
end

return ladder
