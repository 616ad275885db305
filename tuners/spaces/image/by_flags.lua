--- The way of tuning an image through its compiler's flags. With LTO the user's own link generates the
--- code, and what one unit rules out is ruled out for all. With gcc, a function may have flags of its own too.
local Auditor = require("lope.safety.auditor")
local audit = require("lope.safety.audit")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local edit_flags = require("lope.build.edit_flags")
local fs = require("lope.util.fs")
local gcc_passes = require("lope.flags.gcc_passes")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local object = require("lope.object")
local process = require("lope.process")
local relaxation = require("lope.build.relaxation")

---@class lope.ByFlags: lope.Way
---@field private image lope.Image
---@field package space_of table<lope.ImageUnit, lope.Parameters>
---@field private level table<string, any> The setting that all others are on top of.
---@field private owners table<string, lope.ImageUnit[]>? See `find_owners`.
---@field private by_unit table<lope.SortedSettings, table<lope.ImageUnit, table<string, any>>> Functions' settings.
---@field private auditors table<lope.ImageUnit, lope.Auditor>
local ByFlags = {}
ByFlags.__index = ByFlags

--- A function's name without what gcc adds for a clone or a part of it.
---@param name string
---@return string
local function stem_of(name)
  return name:match("^[^.]*")
end

--- The units that define each function of gcc's. With LTO a setting reaches every function of its name, so a
--- name that a unit which is left alone has too belongs to none.
---@param image lope.Image
---@return table<string, lope.ImageUnit[]> By the function's stem.
local function find_owners(image)
  local owners, is_barred = {}, {}
  for _, unit in ipairs(image.units) do
    local bytes, stems = fs.read(image.graph:file(unit.hash)), {}
    for name in pairs(image.uses_lto and {} or object.read(bytes).functions) do
      stems[stem_of(name)] = true
    end
    for stem in bytes:gmatch("%.gnu%.lto_([%w_]+)%.") do -- For LTO, each function has a section.
      stems[stem] = true
    end
    for stem in pairs(stems) do
      if unit.note or unit.fixed then
        is_barred[stem] = image.uses_lto
      else
        owners[stem] = owners[stem] or {}
        table.insert(owners[stem], unit)
      end
    end
  end
  for stem, barred in pairs(is_barred) do
    owners[stem] = not barred and owners[stem] or nil
  end
  return owners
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
        seen[key] = true
        table.move(group, 1, #group, #flags + 1, flags)
      end
    end
  end
  return flags
end

--- The hazards that lie in the link, and so hold for every unit.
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
    if flag then
      hazards.fixed_jumps = ("the flag %s has settled that"):format(flag)
    elseif (image.options.keep or {})[1] then
      hazards.fixed_jumps = "it would change the code that --keep names"
    else
      hazards.fixed_jumps = relaxation.hazard(image.baseline.image) or relaxation.distrust(link)
    end
  end
  return hazards
end

---@param image lope.Image
---@param units lope.ImageUnit[]
---@return lope.ByFlags
function ByFlags.new(image, units)
  local self = setmetatable({ image = image, space_of = {}, auditors = {}, spaces = {} }, ByFlags)
  self.name = image.uses_lto and "link" or "units"
  if image.family == "gcc" then
    self.tuner = "sweeps"
  else
    self.tuner = (image.uses_lto or #units == 1) and "odds" or "units"
  end
  self.by_unit = setmetatable({}, { __mode = "k" })
  local known, options = {}, { keep = image.options.keep, placed = image.placed, jobs = image.options.jobs }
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
    survey(units, image.baseline:own_code())
  else
    process.map(units, function(unit, i)
      image.say("looking for hazards: unit %d of %d", i, #units)
      survey({ unit }, self:auditor_of(unit):listing())
    end, image.options.jobs)
  end
  self.spaces = lists.values(known)
  -- gcc's flags are searched from -Os. A build that has chosen -Oz keeps it, unless a setting names another level.
  self.level = image.family == "gcc" and image.prevailing == "-Oz" and { ["-O"] = "z" } or {}
  return self
end

--- The units that define a function and may be tuned.
---@private
---@param name string
---@return lope.ImageUnit[]
function ByFlags:units_with(name)
  if not self.owners then
    self.owners = self.image.family == "gcc" and find_owners(self.image) or {}
  end
  return self.owners[stem_of(name)] or {}
end

function ByFlags:function_parameter(name)
  local unit = self:units_with(select(2, gcc_passes.read(name)) or "")[1]
  local parameter = unit and self.space_of[unit]:find(name)
  return parameter and lists.merge(parameter, { unit = unit.name, is_of_link = self.name == "link" })
end

function ByFlags:unit_sizes(linked)
  local bytes = {}
  for name, size in pairs(linked) do
    local units = self:units_with(name)
    if #units == 1 then
      bytes[units[1].name] = (bytes[units[1].name] or 0) + size
    end
  end
  return bytes
end

--- The settings of the functions that a unit's own compilation generates.
---@private
---@param unit lope.ImageUnit
---@param sorted lope.SortedSettings
---@return table<string, any>
function ByFlags:function_settings(unit, sorted)
  if not self.by_unit[sorted] then
    local by_unit = {}
    for name, settings in pairs(self.name == "units" and sorted.functions or {}) do
      for _, owner in ipairs(self:units_with(name)) do
        by_unit[owner] = lists.merge(by_unit[owner] or {}, settings)
      end
    end
    self.by_unit[sorted] = by_unit
  end
  return self.by_unit[sorted][unit] or {}
end

function ByFlags:unit_settings(unit, sorted)
  local wanted =
    lists.merge(self.level, sorted.shared, sorted.units[unit.name] or {}, self:function_settings(unit, sorted))
  local edits = self.space_of[unit]:adapt(wanted)
  return { role = self.image.family == "clang" and "flags" or nil, edits = next(edits) and edits or nil }
end

function ByFlags:link_settings(sorted)
  local wanted = lists.merge(self.level, sorted.shared)
  if self.name == "units" then
    return { way = self.name, edits = wanted }
  end
  for name, settings in pairs(sorted.functions) do
    for key, value in pairs(self:units_with(name)[1] and settings or {}) do
      wanted[key] = value
    end
  end
  return { way = self.name, edits = self.spaces[1]:adapt(wanted) }
end

---@package
---@param unit lope.ImageUnit
---@return lope.Auditor
function ByFlags:auditor_of(unit)
  if not self.auditors[unit] then
    local options = { freestanding = audit.is_freestanding(unit.command.flags), is_linked_next = true }
    self.auditors[unit] = Auditor.new(fs.read(self.image.graph:file(unit.hash)), options)
  end
  return self.auditors[unit]
end

--- An object shows more than the image does, where the link does not generate the code.
function ByFlags:audit_unit(unit, file)
  if self.name == "units" then
    return self:auditor_of(unit):fault(fs.read(file))
  end
end

function ByFlags.close() end

return ByFlags
