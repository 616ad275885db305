--- Which memory region each section of a linked image runs from. One region may be unusable while
--- code runs from another: flash while it is written, or RAM before start-up has filled it.
local lists = require("lope.util.lists")

--- A region of the linker script's MEMORY command.
---@class lope.Region
---@field name string
---@field origin integer
---@field length integer

local regions = {}

--- Sections with more than this between them were put apart on purpose, and not just aligned.
local LARGEST_GAP = 1024

--- The section that takes whatever code the program and the script do not put elsewhere.
---@param layout lope.Layout
---@return lope.Section?
function regions.main_section(layout)
  local best, best_rank = nil, nil
  for _, section in ipairs(layout.sections) do
    local rank = section.size
    if section.name == ".text" then
      rank = math.huge
    elseif section.load_address ~= section.address then -- One that is copied ranks below all that are not.
      rank = -1 / (section.size + 1)
    end
    if section.is_code and section.size > 0 and (not best or rank > best_rank) then
      best, best_rank = section, rank
    end
  end
  return best
end

--- The smallest of the regions that hold an address, as a script may name part of one again.
---@param declared lope.Region[]
---@param address integer
---@return lope.Region?
local function declared_at(declared, address)
  local found = nil
  for _, region in ipairs(declared) do
    local holds = math.ult(address - region.origin, region.length)
    if holds and (not found or math.ult(region.length, found.length)) then
      found = region
    end
  end
  return found
end

--- Sections that follow each other closely, and are copied by the same distance or not at all.
---@param sections lope.Section[]
---@return lope.Section[][]
local function groups_of(sections)
  local groups, last = {}, nil
  lists.sort_by(sections, function(section)
    return section.address
  end)
  for _, section in ipairs(sections) do
    local gap = last and section.address - (last.address + last.size)
    local is_copied, was_copied = section.load_address ~= section.address, last and last.load_address ~= last.address
    if not last or gap < 0 or gap > LARGEST_GAP or is_copied ~= was_copied then
      table.insert(groups, {})
    end
    table.insert(groups[#groups], section)
    last = section
  end
  return groups
end

--- Gives a section the region that it has in the baseline, unless it has moved further than changes of
--- size explain. Smaller code leaves larger gaps, which must not make new regions.
---@param names table<string, string>
---@param sections lope.Section[]
---@param baseline lope.Layout
---@param declared lope.Region[]?
local function follow_baseline(names, sections, baseline, declared)
  local old_names, old_sections, total = regions.of_sections(baseline, declared), {}, LARGEST_GAP
  for _, section in ipairs(baseline.sections) do
    old_sections[section.name], total = section, total + section.size
  end
  for _, section in ipairs(sections) do
    local old = old_sections[section.name]
    if old and old_names[old.name] and math.abs(section.address - old.address) <= total then
      names[section.name] = old_names[old.name]
    end
  end
end

--- The words for each section's region, by the section's name. A section that no declared region holds
--- is judged by its addresses. A system's loader leaves gaps between code and constants too, so
--- constants that are far from any code, and are not copied, count as in the main region.
---@param layout lope.Layout
---@param declared lope.Region[]?
---@param baseline lope.Layout? An earlier build of the same image.
---@return table<string, string> names
---@return string main The words for the main section's region.
function regions.of_sections(layout, declared, baseline)
  local names, undeclared, has_function, main_section = {}, {}, {}, regions.main_section(layout)
  for _, symbol in ipairs(layout.symbols) do
    if symbol.kind == "function" and symbol.section then
      has_function[layout.sections[symbol.section]] = true
    end
  end
  for _, section in ipairs(layout.sections) do
    local region = declared_at(declared or {}, section.address)
    if region then
      names[section.name] = "the region " .. region.name
    elseif section.contents and section.size > 0 then
      table.insert(undeclared, section)
    end
  end
  local main = main_section and names[main_section.name] or "the main region"
  for _, group in ipairs(groups_of(undeclared)) do
    local is_apart = not lists.index(group)[main_section]
      and lists.any(group, function(section)
        return has_function[section] or section.is_code or section.load_address ~= section.address
      end)
    for _, section in ipairs(group) do
      names[section.name] = is_apart and ("the region at 0x%x"):format(group[1].address) or main
    end
  end
  if baseline then
    follow_baseline(names, undeclared, baseline, declared)
  end
  return names, main
end

return regions
