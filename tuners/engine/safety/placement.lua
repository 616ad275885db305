--- The audit's rules about where code runs from.
---
--- The problem: code that is put in RAM, or in a boot section, often runs while the rest of memory
--- cannot be read. No compiler knows that, so it may call a helper there, or read a table.
---
--- The idea: divide the file into zones, once by explicit section and once by memory region. A
--- function's needs are the calls and constants outside its zone, its own and those of whatever it
--- calls within the zone. No function may have a need that it lacked in the baseline.
---
--- Why that is right: inlining and outlining within a zone move instructions between a function and
--- its callees, which leaves its needs as they were. Every other way out of a zone shows as a branch, as
--- an address that is formed, or as a call through a pointer, and each of those is a need.
local graph = require("lope.util.graph")
local library = require("lope.safety.library")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local regions = require("lope.safety.regions")

--- A division of one file.
---@class lope.Zones
---@field file lope.Listing
---@field names table<string, string> The words for each section's zone, by its name. Nil for the main zone.
---@field main string The words for the main zone.
---@field is_by_region boolean

---@class lope.OutsideNeed
---@field kind "call"|"constant"|"pointer"
---@field keys string[] It is an old need if the baseline had it under any of these.
---@field routine lope.Routine
---@field target lope.Target?

local placement = {}

--- The functions and data of each explicit section, in order.
---@param file lope.Listing
---@return table<string, lope.ListedSymbol[]>
function placement.explicit_sections(file)
  local layout, held, compilers_own = file.memory.layout, {}, {}
  if layout.machine == "wasm" then
    return held
  end
  local main_section = layout.is_image and regions.main_section(layout)
  if main_section then
    compilers_own[main_section.name] = true
  end
  for _, symbol in ipairs(file.symbols) do
    if symbol.kind == "F" or symbol.kind == "O" then
      held[symbol.section] = held[symbol.section] or {}
      table.insert(held[symbol.section], symbol)
      local runs_from_ram = symbol.kind == "F" and symbol.section == ".data" -- As a linker script may put it.
      if not runs_from_ram and not listing.is_explicit(symbol.section, symbol.name) then
        compilers_own[symbol.section] = true
      end
    end
  end
  for section, members in pairs(held) do
    lists.sort_by(members, function(symbol)
      return symbol.address
    end)
    if compilers_own[section] then
      held[section] = nil
    end
  end
  return held
end

---@param file lope.Listing
---@return lope.Zones
local function by_section(file)
  local names = {}
  for section in pairs(placement.explicit_sections(file)) do
    names[section] = "the section " .. section
  end
  return { file = file, names = names, main = "the usual sections", is_by_region = false }
end

--- An object has no regions yet, and a WebAssembly module never has.
---@param file lope.Listing
---@param declared lope.Region[]?
---@param baseline lope.Listing?
---@return lope.Zones
local function by_region(file, declared, baseline)
  local layout, names, main = file.memory.layout, {}, "the main region"
  if layout.is_image and layout.machine ~= "wasm" then
    names, main = regions.of_sections(layout, declared, baseline and baseline.memory.layout)
  end
  for section, region in pairs(names) do
    names[section] = region ~= main and region or nil
  end
  return { file = file, names = names, main = main, is_by_region = true }
end

--- The routines that are in an explicit section, or outside the main region, each with the words for where.
---@param file lope.Listing
---@param declared lope.Region[]?
---@return table<lope.Routine, string>
function placement.placed(file, declared)
  local sections, memories, placed = by_section(file), by_region(file, declared), {}
  for _, routine in ipairs(file.routines) do
    placed[routine] = memories.names[routine.section] or sections.names[routine.section]
  end
  return placed
end

--- A compiler or a linker adds these where it wants them, so they may come and go.
---@param name string
---@return boolean
local function is_helper(name)
  return name:find("^OUTLINED_FUNCTION_") ~= nil or listing.is_veneer(name) or library.has(name)
end

---@param members lope.ListedSymbol[]?
---@return table<string, integer> places Each name's place in the list.
local function places_of(members)
  return lists.index(lists.map(members or {}, function(symbol)
    return listing.stem(symbol.name)
  end))
end

---@type lope.AuditRule
function placement.section_members(tuned, baseline, options)
  local before, after = placement.explicit_sections(baseline), placement.explicit_sections(tuned)
  for _, section in ipairs(lists.keys(before)) do
    local places = places_of(after[section])
    for _, symbol in ipairs(before[section]) do
      local may_go = options.image and not tuned.by_name[symbol.name] and (symbol.kind == "O" or is_helper(symbol.name))
      if not places[listing.stem(symbol.name)] and not may_go then
        local blamed = symbol.kind == "F" and symbol.name or nil
        return ("%s is no longer in the section %s"):format(symbol.name, section), blamed
      end
    end
  end
end

---@type lope.AuditRule
function placement.section_order(tuned, baseline, options)
  local before, after = placement.explicit_sections(baseline), placement.explicit_sections(tuned)
  for _, section in ipairs(options.image and {} or lists.keys(before)) do
    local places, last = places_of(after[section]), 0
    for _, symbol in ipairs(before[section]) do
      local place = symbol.kind == "O" and places[listing.stem(symbol.name)] or last
      if place < last then
        return ("the data in the section %s has another order"):format(section)
      end
      last = place
    end
  end
end

--- The zones in which a file has a function of some name, as a set of their words.
---@param zones lope.Zones
---@param name string
---@return table<string, boolean>
local function zones_with(zones, name)
  local found = {}
  for _, routine in ipairs(zones.file.namesakes[name] or {}) do
    found[zones.names[routine.section] or zones.main] = true
  end
  return found
end

---@type lope.AuditRule
function placement.region_departures(tuned, baseline, options)
  local before, after = by_region(baseline, options.regions), by_region(tuned, options.regions, baseline)
  for _, routine in ipairs(baseline.routines) do
    local region = before.names[routine.section]
    local stays = not region or lists.any(routine.names, function(name)
      return zones_with(after, name)[region]
    end)
    if not stays and not (is_helper(routine.name) and not tuned.routine[routine.name]) then
      return ("%s no longer runs from %s"):format(routine.name, region), routine.name
    end
  end
end

--- This also finds a part or a copy of a function that is left in another region.
---@type lope.AuditRule
function placement.region_arrivals(tuned, baseline, options)
  local before, after = by_region(baseline, options.regions), by_region(tuned, options.regions, baseline)
  for _, routine in ipairs(next(after.names) and tuned.routines or {}) do
    local region = after.names[routine.section] or after.main
    for _, name in ipairs(routine.name:find("^OUTLINED_FUNCTION_") and {} or routine.names) do
      local old = zones_with(before, name)
      if next(old) and not old[region] then
        local words = "%s runs from %s, and in the baseline from %s"
        return words:format(routine.name, region, lists.keys(old)[1]), routine.name
      end
    end
  end
end

--- A script that merges input sections leaves their flags unsure. A table of pointers may make the main
--- section writable, and code may make a section of variables seem read-only.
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
      add("call", names_of(file, edge, false), edge)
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

--- A function from some routines to the set of those that reach one of them within its zone.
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

--- The numbers that the code of each zone forms. One that stays the same while everything else
--- moves is a plain number, though it may fall among the constants.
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

---@param zones lope.Zones
---@param need lope.OutsideNeed
---@param numbers table<string, table<integer, boolean>> The other file's.
---@return boolean
local function is_in_both(zones, need, numbers)
  local in_zone = numbers[zones.names[need.routine.section] or zones.main] or {}
  return need.kind == "constant" and in_zone[need.target.address] == true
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
    if not is_number and not is_checked[identity] then
      is_checked[identity] = true
      for _, key in ipairs(need.keys) do
        old = lists.join(old, holders[zone .. "\n" .. key] or {})
      end
      local had_it, has_it = users_before(old), users_after({ need.routine })
      for _, routine in ipairs(lists.join({ need.routine }, after.file.routines)) do
        local twin = has_it[routine] and listing.counterpart(routine, after.file, before.file)
        if twin and not had_it[twin] and not is_helper(routine.name) then
          return describe(after, need, routine)
        end
      end
      if not old[1] then
        return describe(after, need, need.routine)
      end
    end
  end
end

--- Strings and the tables that a compiler makes have no symbols, so they can only be counted.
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
    return compare(by_region(tuned, options.regions, baseline), by_region(baseline, options.regions), kind)
  end
  local function of_sections(tuned, baseline)
    return compare(by_section(tuned), by_section(baseline), kind)
  end
  return of_regions, of_sections
end

placement.region_calls, placement.section_calls = rules_of(gained_need, "call")
placement.region_pointers, placement.section_pointers = rules_of(gained_need, "pointer")
placement.region_constants, placement.section_constants = rules_of(gained_need, "constant")
placement.region_constant_count, placement.section_constant_count = rules_of(more_constants, "constant")

--- Where the instructions cannot be read, placed code is only known to be right if it is unchanged.
---@type lope.AuditRule
function placement.unread_code(tuned, baseline, options)
  if not baseline.blind_spot then
    return nil
  end
  local sections, memories, contents = by_section(baseline), by_region(baseline, options.regions), {}
  for _, section in ipairs(tuned.memory.layout.sections) do
    contents[section.name] = (contents[section.name] or "") .. (section.contents or "")
  end
  for _, section in ipairs(baseline.memory.layout.sections) do
    local zone = memories.names[section.name] or sections.names[section.name]
    local routine = zone and lists.find(baseline.routines, function(each)
      return each.body.section == section
    end)
    local is_watched = zone and (routine or section.is_code)
    if is_watched and not (contents[section.name] or ""):find(section.contents or "", 1, true) then
      return ("code in %s has changed, and %s"):format(zone, baseline.blind_spot), routine and routine.name or nil
    end
  end
end

return placement
