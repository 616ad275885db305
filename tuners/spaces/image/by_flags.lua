--- The way of tuning an image through its compiler's flags. With LTO the user's own link generates the
--- code, and every unit takes the same flags; without it, each unit takes those that suit it.
local Auditor = require("lope.safety.auditor")
local audit = require("lope.safety.audit")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local edit_flags = require("lope.build.edit_flags")
local fs = require("lope.util.fs")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local process = require("lope.process")
local relaxation = require("lope.build.relaxation")

---@class lope.ByFlags: lope.Way
---@field private image lope.Image
---@field package space_of table<lope.ImageUnit, lope.Parameters>
---@field private auditors table<lope.ImageUnit, lope.Auditor>
local ByFlags = {}
ByFlags.__index = ByFlags

--- The baseline's code, less that of its prebuilt libraries.
---@param image lope.Image
---@return lope.Listing
local function own_code(image)
  local whole = image.baseline.auditor:listing()
  local routines = lists.filter(whole.routines, function(routine)
    -- AVR's libgcc does not mark its routines as functions, so they are not known as prebuilt.
    return not image.baseline.prebuilt[routine.name] and not routine.name:find("^__tablejump")
  end)
  return lists.merge(whole, { routines = routines })
end

--- The flags of some units that say how to compile, each once.
---@param units lope.ImageUnit[]
---@return string[]
local function choices_of(units)
  local flags, seen = {}, {}
  for _, unit in ipairs(units) do
    local idle = compiler_flags.of_kind("output", "side", "inert", "cpp", "level")
    for _, group in ipairs(compiler_flags.group(unit.command.flags)) do
      local key = table.concat(group, " ")
      if not seen[key] and (not compiler_flags.matches(group[1], idle) or key:find("FORTIFY")) then
        seen[key] = table.move(group, 1, #group, #flags + 1, flags)
      end
    end
  end
  return flags
end

--- What the link rules out for every unit.
---@param image lope.Image
---@return lope.Hazards
local function link_hazards(image)
  local link, hazards = image.link.command, {}
  local has_runtime = lists.any(lists.join(link.words, image.baseline.image.files), function(word)
    return word == "-lgcc" or word:find("libgcc%.a") or word:find("clang_rt%.builtins")
  end)
  if not has_runtime and (link.is_bare or compiler_flags.find(link.words, { "%-nostdlib$", "%-nodefaultlibs$" })) then
    hazards.no_helpers = "the link has neither libgcc nor compiler-rt"
  end
  if image.baseline.image.layout.machine == "avr" then
    local flag = relaxation.settled_by(link)
    hazards.fixed_jumps = flag and ("the flag %s has settled that"):format(flag)
      or (image.options.keep or {})[1] and "it would change the code that --keep names"
      or relaxation.hazard(image.baseline.image)
      or relaxation.distrust(link)
  end
  return hazards
end

---@param image lope.Image
---@param units lope.ImageUnit[]
---@return lope.ByFlags
function ByFlags.new(image, units)
  local self = setmetatable({ image = image, space_of = {}, auditors = {}, spaces = {} }, ByFlags)
  self.name, self.tuner = image.uses_lto and "link" or "units", (image.uses_lto or #units == 1) and "odds" or "units"
  local known, options = {}, { keep = image.options.keep, placed = image.placed }
  local of_link = link_hazards(image)
  local function survey(group, code)
    local flags, hazards = choices_of(group), edit_flags.hazards(code, lists.pluck(group, "command"), options)
    hazards = lists.merge(hazards, of_link)
    local key = table.concat(lists.join(flags, lists.keys(hazards)), " ")
    if not known[key] then
      local about = { hazards = hazards, flags = flags, without = image.options.without or {} }
      local made = edit_flags.space(group[1].command, about)
      known[key] = known[key] or made -- Another task may have made it meanwhile.
    end
    local level = compilers.LEVELS[image.family]
    local rounding = { fusable = hazards.fusable, loose_rounding = hazards.loose_rounding }
    local refusal = needs.judge({ hazards = rounding, flags = {}, without = {} })("-O", level:sub(3), true)
    for _, unit in ipairs(group) do
      self.space_of[unit] = known[key]
      if refusal and command.level(unit.command) ~= level then
        unit.note = ("it keeps its %s, as %s"):format(command.level(unit.command), refusal)
      end
    end
  end
  if image.uses_lto then
    survey(units, own_code(image))
  else
    process.map(units, function(unit, i)
      image.say("looking for hazards: unit %d of %d", i, #units)
      survey({ unit }, listing.read(fs.read(image.graph:file(unit.hash))))
    end, image.options.jobs)
  end
  self.spaces = lists.map(lists.keys(known), function(key)
    return known[key]
  end)
  -- gcc's flags are searched from -Os. A build that has chosen -Oz would lose by that in every first trial.
  for _, space in ipairs(image.family == "gcc" and image.prevailing == "-Oz" and self.spaces or {}) do
    space.portfolio = lists.map(space.portfolio, function(configuration)
      return space:adapt(lists.merge(configuration, { ["-O"] = "z" }))
    end)
  end
  return self
end

function ByFlags:unit_settings(unit, sorted)
  local edits = self.space_of[unit]:adapt(lists.merge(sorted.shared, sorted.units[unit.name] or {}))
  return { role = self.image.family == "clang" and "flags" or nil, edits = next(edits) and edits or nil }
end

function ByFlags:link_settings(sorted)
  return { way = self.name, edits = self.name == "link" and self.spaces[1]:adapt(sorted.shared) or sorted.shared }
end

--- An object shows more than the image does, where the link does not generate the code.
function ByFlags:audit_unit(unit, file)
  if self.name == "units" then
    local options = { freestanding = audit.is_freestanding(unit.command.flags), is_linked_next = true }
    self.auditors[unit] = self.auditors[unit] or Auditor.new(fs.read(self.image.graph:file(unit.hash)), options)
    return self.auditors[unit]:fault(fs.read(file))
  end
end

function ByFlags.close() end

return ByFlags
