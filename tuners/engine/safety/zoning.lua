--- Divides a file into zones, by explicit section or by memory region. Code that is in none of them is
--- in the main zone, where a compiler also puts whatever it adds.
local is_explicit = require("lope.safety.names").is_explicit
local lists = require("lope.util.lists")
local regions = require("lope.safety.regions")

--- A division of one file.
---@class lope.Zones
---@field file lope.Listing
---@field names table<string, string> The words for each section's zone, by its name. Nil for the main zone.
---@field main string The words for the main zone.
---@field is_by_region boolean

local zoning = {}

--- Most rules ask for a file's explicit sections, so they are found once.
local known_sections = setmetatable({}, { __mode = "k" })

--- The functions and data of each explicit section, in order.
---@param file lope.Listing
---@return table<string, lope.ListedSymbol[]>
function zoning.explicit_sections(file)
  local layout, held, compilers_own = file.memory.layout, {}, {}
  if known_sections[file] or layout.machine == "wasm" then
    return known_sections[file] or held
  end
  known_sections[file] = held
  local main_section = layout.is_image and regions.main_section(layout)
  if main_section then
    compilers_own[main_section.name] = true
  end
  for _, symbol in ipairs(file.symbols) do
    if symbol.kind == "F" or symbol.kind == "O" then
      held[symbol.section] = held[symbol.section] or {}
      table.insert(held[symbol.section], symbol)
      local runs_from_ram = symbol.kind == "F" and symbol.section == ".data" -- As a linker script may put it.
      if not runs_from_ram and not is_explicit(symbol.section, symbol.name) then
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
function zoning.by_section(file)
  local names = {}
  for section in pairs(zoning.explicit_sections(file)) do
    names[section] = "the section " .. section
  end
  return { file = file, names = names, main = "the usual sections", is_by_region = false }
end

--- An object has no regions yet, and a WebAssembly module never has.
---@param file lope.Listing
---@param declared lope.Region[]?
---@param baseline lope.Listing?
---@return lope.Zones
function zoning.by_region(file, declared, baseline)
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
function zoning.placed(file, declared)
  local sections, memories, placed = zoning.by_section(file), zoning.by_region(file, declared), {}
  for _, routine in ipairs(file.routines) do
    placed[routine] = memories.names[routine.section] or sections.names[routine.section]
  end
  return placed
end

return zoning
