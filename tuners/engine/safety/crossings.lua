--- The audit's rules about what code needs from outside the zone that it runs from.
---
--- The problem. Code that is put in RAM, or in a boot section, often runs while the rest of memory
--- cannot be read. No compiler knows that, so it may call a helper there, or read a table.
---
--- The idea. Divide the file into zones, once by explicit section and once by memory region. A
--- function's needs are the calls and constants outside its zone, its own and those of whatever it
--- calls within the zone. No function may have a need that it lacked in the baseline.
---
--- Why it is right. Inlining and outlining within a zone move instructions between a function and
--- its callees, which leaves its needs as they were. Every other way out of a zone shows as a branch, as
--- an address that is formed, or as a call through a pointer, and each of those is a need.
local graph = require("lope.util.graph")
local library = require("lope.safety.library")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local names = require("lope.safety.names")
local regions = require("lope.safety.regions")
local zoning = require("lope.safety.zoning")

---@class lope.OutsideNeed
---@field kind "call"|"constant"|"pointer"
---@field keys string[] It is an old need if the baseline had it under any of these.
---@field routine lope.Routine
---@field target lope.Target?

local crossings = {}

--- Whether a section holds constants. Its flags alone do not say, where a linker script has merged input sections:
--- a table of pointers may make the main section writable, and code may make a section of variables seem read-only.
---@param section lope.Section
---@param main_section lope.Section?
---@param is_read_by_main boolean
---@return boolean
local function holds_constants(section, main_section, is_read_by_main)
  if is_read_by_main and section.is_code and section.load_address ~= section.address then
    return false
  end
  return not section.is_writable or section == main_section or section.name:find("rodata") ~= nil
end

--- The names by which the baseline may know a function. Start-up code that copies a section names
--- its first function too, by a symbol of the script's.
---@param file lope.Listing
---@param target lope.Target
---@param is_reference boolean
---@return string[]
local function names_of(file, target, is_reference)
  local symbols = is_reference and target.section and file.memory:symbols_at(target.section, target.address) or {}
  return lists.join(target.names[1] and target.names or { target.name }, lists.pluck(symbols, "name"))
end

--- What each routine itself needs from outside its zone.
---@param zones lope.Zones
---@return lope.OutsideNeed[]
local function needs_of(zones)
  local file, needs = zones.file, {}
  local main_section = regions.main_section(file.memory.layout)
  for _, routine in ipairs(file.routines) do
    local zone = zones.names[routine.section]
    local function add(kind, keys, target)
      table.insert(needs, { kind = kind, keys = keys, routine = routine, target = target })
    end
    -- Whatever another file defines is taken to be in the main zone.
    local function is_outside(target)
      return zones.names[target.section and target.section.name] ~= zone
    end
    for _, edge in ipairs(lists.filter(routine.edges, is_outside)) do
      -- A script may give the libraries a section of their own. Ordinary code may call them there.
      if zone or zones.is_by_region or not library.has(edge.name) then
        add("call", names_of(file, edge, false), edge)
      end
    end
    for _, target in ipairs((zone or zones.is_by_region) and lists.filter(routine.references, is_outside) or {}) do
      if target.to or not target.section then
        add("call", names_of(file, target, true), target)
      elseif holds_constants(target.section, main_section, not zone) then
        -- The main code's constants may all be in another region. Any that it reads there is then as good as another.
        local any_constant = "a constant of " .. (zones.names[target.section.name] or zones.main)
        add("constant", zone and target.names[1] and target.names or { any_constant }, target)
      end
    end
    if zone and (routine.counts["indirect call"] or routine.counts["indirect jump"]) then
      add("pointer", { "a pointer" })
    end
  end
  return needs
end

--- Makes a function that finds every routine which reaches one of some routines without leaving its zone.
---@param zones lope.Zones
---@return fun(routines: lope.Routine[]): table<lope.Routine, boolean>
local function users_in(zones)
  local callers = graph.reverse(zones.file.routines, function(routine)
    return lists.gather(routine.edges, function(edge)
      return edge.to and zones.names[edge.to.section] == zones.names[routine.section] and edge.to
    end)
  end)
  return function(routines)
    return graph.reach(routines, callers)
  end
end

--- The numbers that the code of each zone forms. Addresses move from one build to another. So a number that is the
--- same in both is taken for a plain number, even if a constant happens to lie there.
---@param zones lope.Zones
---@return table<string, table<integer, boolean>>
local function numbers_of(zones)
  local numbers = {}
  for _, routine in ipairs(zones.file.routines) do
    local zone = zones.names[routine.section] or zones.main
    numbers[zone] = numbers[zone] or {}
    for number in pairs(routine.numbers) do
      numbers[zone][number] = true
    end
  end
  return numbers
end

--- Whether the address of a needed constant is a number that the same zone forms in the other file too.
---@param zones lope.Zones
---@param need lope.OutsideNeed
---@param numbers table<string, table<integer, boolean>> The other file's.
---@return boolean
local function is_in_both(zones, need, numbers)
  local in_zone = numbers[zones.names[need.routine.section] or zones.main] or {}
  return need.kind == "constant" and in_zone[need.target.address] == true
end

--- Whether a function's address is a plain number on which that function has come to lie. The routine
--- does not branch there, and in the baseline it formed the same number, which then led to no function.
---@param need lope.OutsideNeed
---@param after lope.Listing
---@param before lope.Listing
---@return boolean
local function is_coincidence(need, after, before)
  local target = need.target
  if not (target and target.to) or lists.index(need.routine.edges)[target] then
    return false
  end
  local twin = listing.counterpart(need.routine, after, before)
  local pointer = target.address | (target.to.body.symbols[1].is_thumb and 1 or 0)
  if not twin or twin.numbers[pointer] == nil then
    return false
  end
  return not lists.any(twin.references, function(reference)
    return reference.to and reference.address == target.address
  end)
end

---@param zones lope.Zones
---@param need lope.OutsideNeed
---@param blamed lope.Routine
---@return string fault
---@return string name
local function describe(zones, need, blamed)
  local code = ("%s, in %s,"):format(blamed.name, zones.names[blamed.section] or zones.main)
  if need.kind == "pointer" then
    return code .. " gains a call through a pointer, which may lead out of it", blamed.name
  elseif need.kind == "call" then
    return ("%s gains a call out of it, to %s"):format(code, need.target.name), blamed.name
  end
  return code .. " reads a new table outside it", blamed.name
end

--- The first need of this kind that a function has gained.
---@param after lope.Zones
---@param before lope.Zones
---@param kind string
---@return string? fault
---@return string? name
local function gained_need(after, before, kind)
  local needs = lists.filter(next(after.names) and needs_of(after) or {}, function(need)
    return need.kind == kind
  end)
  if not needs[1] then
    return nil
  end
  local holders, numbers, users_after, users_before = {}, numbers_of(before), users_in(after), users_in(before)
  for _, need in ipairs(needs_of(before)) do
    for _, key in ipairs(need.keys) do
      local zoned = (before.names[need.routine.section] or "") .. "\n" .. key
      holders[zoned] = holders[zoned] or {}
      table.insert(holders[zoned], need.routine)
    end
  end
  local is_checked = {}
  for _, need in ipairs(needs) do
    local zone, old = after.names[need.routine.section] or "", {}
    local identity = ("%s\n%s"):format(need.routine, table.concat(need.keys, " "))
    local is_number = is_in_both(after, need, numbers) and (need.target.offset ~= 0 or not need.target.names[1])
    if not is_number and not is_checked[identity] and not is_coincidence(need, after.file, before.file) then
      is_checked[identity] = true
      for _, key in ipairs(need.keys) do
        old = lists.join(old, holders[zone .. "\n" .. key] or {})
      end
      local had_it, has_it = users_before(old), users_after({ need.routine })
      for _, routine in ipairs(lists.join({ need.routine }, after.file.routines)) do
        local twin = has_it[routine] and listing.counterpart(routine, after.file, before.file)
        if twin and not had_it[twin] and not names.is_helper(routine.name) then
          return describe(after, need, routine)
        end
      end
      if not old[1] then
        return describe(after, need, need.routine)
      end
    end
  end
end

--- The first zone that reads more constants outside it than it did. Strings and the tables that a compiler makes
--- have no symbols, so they can only be counted.
---@param after lope.Zones
---@param before lope.Zones
---@return string? fault
---@return string? name
local function more_constants(after, before)
  local function count(zones, other)
    local counts, seen, first, numbers = {}, {}, {}, numbers_of(other)
    for _, need in ipairs(needs_of(zones)) do
      local zone = zones.names[need.routine.section]
      if zone and need.kind == "constant" and not is_in_both(zones, need, numbers) then
        local identity = ("%s\n%s"):format(zone, need.target.names[1] or need.target.address)
        counts[zone] = (counts[zone] or 0) + (seen[identity] and 0 or 1)
        seen[identity], first[zone] = true, first[zone] or need
      end
    end
    return counts, first
  end
  if not next(after.names) then
    return nil
  end
  local old, new, first = count(before, after), count(after, before)
  for _, zone in ipairs(lists.keys(new)) do
    if new[zone] > (old[zone] or 0) then
      return describe(after, first[zone], first[zone].routine)
    end
  end
end

--- A rule that compares two files by region, and then by section.
---@param compare fun(after: lope.Zones, before: lope.Zones, kind: string): string?, string?
---@param kind string
---@return lope.AuditRule by_region
---@return lope.AuditRule by_section
local function rules_of(compare, kind)
  local function of_regions(tuned, baseline, options)
    local declared = options.regions
    return compare(zoning.by_region(tuned, declared, baseline), zoning.by_region(baseline, declared), kind)
  end
  local function of_sections(tuned, baseline)
    return compare(zoning.by_section(tuned), zoning.by_section(baseline), kind)
  end
  return of_regions, of_sections
end

crossings.region_calls, crossings.section_calls = rules_of(gained_need, "call")
crossings.region_pointers, crossings.section_pointers = rules_of(gained_need, "pointer")
crossings.region_constants, crossings.section_constants = rules_of(gained_need, "constant")
crossings.region_constant_count, crossings.section_constant_count = rules_of(more_constants, "constant")

return crossings
