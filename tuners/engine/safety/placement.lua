--- The audit's rules that keep functions and data in the sections and the regions that they were in.
local lists = require("lope.util.lists")
local names = require("lope.safety.names")
local zoning = require("lope.safety.zoning")

local placement = {}

---@param members lope.ListedSymbol[]?
---@return table<string, integer> places Each name's place in the list.
local function places_of(members)
  return lists.index(lists.map(members or {}, function(symbol)
    return names.stem(symbol.name)
  end))
end

--- Whether an image may do without a symbol. An optimiser may fold a datum into the code that reads it.
--- One that no code names was kept for the hardware, or for code that walks its section.
---@param symbol lope.ListedSymbol
---@param file lope.Listing
---@return boolean
local function may_go(symbol, file)
  if symbol.kind == "F" then
    return names.is_helper(symbol.name)
  end
  return lists.any(file.routines, function(routine)
    return lists.index(lists.pluck(routine.references, "name"))[symbol.name]
  end)
end

--- A prebuilt symbol cannot be inlined or merged. If it is gone, the linker has found no use for it.
---@param name string
---@param options lope.AuditOptions
---@return boolean
local function is_prebuilt(name, options)
  return options.prebuilt ~= nil and options.prebuilt[name] ~= nil
end

---@type lope.AuditRule
function placement.section_members(tuned, baseline, options)
  local before, after = zoning.explicit_sections(baseline), zoning.explicit_sections(tuned)
  for _, section in ipairs(lists.keys(before)) do
    local places = places_of(after[section])
    for _, symbol in ipairs(before[section]) do
      local is_gone = options.image and not tuned.by_name[symbol.name]
      local is_unused = is_gone and (is_prebuilt(symbol.name, options) or may_go(symbol, baseline))
      if not places[names.stem(symbol.name)] and not is_unused then
        local blamed = symbol.kind == "F" and symbol.name or nil
        return ("%s is no longer in the section %s"):format(symbol.name, section), blamed
      end
    end
  end
end

---@type lope.AuditRule
function placement.section_order(tuned, baseline, options)
  local before, after = zoning.explicit_sections(baseline), zoning.explicit_sections(tuned)
  for _, section in ipairs(options.image and {} or lists.keys(before)) do
    local places, last = places_of(after[section]), 0
    for _, symbol in ipairs(before[section]) do
      local place = symbol.kind == "O" and places[names.stem(symbol.name)] or last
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
  local before, after = zoning.by_region(baseline, options.regions), zoning.by_region(tuned, options.regions, baseline)
  for _, routine in ipairs(baseline.routines) do
    local region = before.names[routine.section]
    local stays = not region or lists.any(routine.names, function(name)
      return zones_with(after, name)[region]
    end)
    local may_be_unused = names.is_helper(routine.name) or is_prebuilt(routine.name, options)
    if not stays and not (may_be_unused and not tuned.routine[routine.name]) then
      return ("%s no longer runs from %s"):format(routine.name, region), routine.name
    end
  end
end

--- This also finds a part or a copy of a function that is left in another region.
---@type lope.AuditRule
function placement.region_arrivals(tuned, baseline, options)
  local before, after = zoning.by_region(baseline, options.regions), zoning.by_region(tuned, options.regions, baseline)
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

--- Where the instructions cannot be read, placed code is only known to be right if it is unchanged.
---@type lope.AuditRule
function placement.unread_code(tuned, baseline, options)
  if not baseline.blind_spot then
    return nil
  end
  local sections, memories, contents = zoning.by_section(baseline), zoning.by_region(baseline, options.regions), {}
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
