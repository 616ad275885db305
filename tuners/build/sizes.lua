--- Counts what a chip must hold of an image: the bytes in flash, in RAM, and in each memory region.
local errors = require("lope.util.errors")
local link_map = require("lope.toolchains.link_map")
local lists = require("lope.util.lists")
local object = require("lope.object")
local text = require("lope.util.text")

---@class lope.RegionUse
---@field used integer
---@field size integer
---@field over integer? By how much it overflows.

---@class lope.ImageSizes
---@field flash integer What is stored: code, constants and the first values of data.
---@field ram integer Data, and code that is copied out of flash.
---@field regions table<string, lope.RegionUse>
---@field main string? The region that stores the most.

---@class lope.Padding
---@field place string Such as "in .text".
---@field bytes integer
---@field region string?

--- A linked image, read.
---@class lope.ReadImage: lope.Linked
---@field layout lope.Layout
---@field pieces lope.MapPiece[]
---@field regions lope.Region[] As its map has them.
---@field definers table<string, string>? Where the linker has folded functions: the file of each global symbol.

local sizes = {}

--- A gap in a section counts as free from this size. A smaller one only aligns, and nothing could use it.
local LEAST_FILL = 64

--- Memories that are programmed apart from the flash, by the name of their section or region.
local APART = { "eeprom", "^%.?[lhe]?fuses?$", "^%.?lock$", "^%.?signature$", "^%.?user_signatures$" }

---@param name string
---@return boolean
local function is_apart(name)
  return text.has_any(name:lower(), APART)
end

---@param region string
---@return boolean
local function is_flash(region)
  return region:lower():find("flash") ~= nil or region:lower():find("rom") ~= nil
end

---@param linked lope.Linked
---@return lope.ReadImage
function sizes.read(linked)
  local layout, why = object.layout(linked.bytes)
  return lists.merge(linked, link_map.read(linked.map), { layout = errors.expect(layout, why) })
end

--- The regions of an image that lld has linked with `tells_regions`, or else those of its map.
---@param image lope.ReadImage
---@return lope.Region[]
function sizes.regions_of(image)
  local regions, values = lists.join(image.regions), {}
  for _, symbol in ipairs(image.layout.symbols) do
    values[symbol.name] = symbol.name:find("^__lope_") and symbol.address or nil
  end
  for _, symbol in ipairs(lists.keys(values)) do
    local name = symbol:match("^__lope_origin_(.*)")
    regions[#regions + 1] = name and { name = name, origin = values[symbol], length = values["__lope_length_" .. name] }
  end
  return lists.sort_by(regions, function(region)
    return region.origin
  end)
end

--- The smallest region that holds an address. One that has overflowed reaches as far as its contents.
---@param regions lope.Region[]
---@param address integer
---@param overflows table<string, integer>
---@return string?
local function region_at(regions, address, overflows)
  local found
  for _, region in ipairs(regions) do
    local is_within = address >= region.origin
      and address - region.origin < region.length + (overflows[region.name] or 0)
    if is_within and overflows[region.name] then
      return region.name
    elseif is_within and (not found or region.length < found.length) then
      found = region
    end
  end
  return found and found.name
end

--- The bytes of a section that are only padding or fill.
---@param section lope.Section
---@param pieces lope.MapPiece[]?
---@return integer
local function fill_of(section, pieces)
  if not pieces or not section.contents then
    return 0
  end
  local fill, reached = 0, section.address
  for _, piece in ipairs(lists.join(pieces, { { address = section.address + section.size, size = 0 } })) do
    if piece.address - reached >= LEAST_FILL then
      fill = fill + piece.address - reached
    end
    reached = math.max(reached, piece.address + piece.size)
  end
  return fill
end

--- An image's pieces, by their output section and then by address.
---@param image lope.ReadImage
---@return table<string, lope.MapPiece[]>
function sizes.pieces_by_section(image)
  local by_section = {}
  for _, piece in ipairs(image.pieces) do
    by_section[piece.output] = by_section[piece.output] or {}
    table.insert(by_section[piece.output], piece)
  end
  for _, pieces in pairs(by_section) do
    table.sort(pieces, function(a, b)
      return a.address < b.address
    end)
  end
  return by_section
end

--- By how much each region overflows. Where the linker has not said, it is as far as its sections run on.
--- A linker also holds the first values of data against no region, if the script places them with AT(ADDRESS).
---@param image lope.ReadImage
---@param regions lope.Region[]
---@return table<string, integer>
local function overflows_of(image, regions)
  local overflows, spans = lists.merge(image.overflows), {}
  for _, section in ipairs(image.layout.sections) do
    table.insert(spans, { first = section.address, size = section.size })
    local stored = { first = section.load_address, size = section.contents and section.size or 0 }
    local is_copied = stored.size > 0 and stored.first ~= section.address
    stored.is_unchecked = is_copied and not region_at(regions, stored.first + stored.size - 1, image.overflows)
    table.insert(spans, stored)
  end
  lists.sort_by(spans, function(span)
    return span.first
  end)
  for _, region in ipairs(regions) do
    local ending = region.origin + region.length
    local reached, is_unsaid = ending + (overflows[region.name] or 0), overflows[region.name] == 1
    for _, span in ipairs(spans) do
      if (is_unsaid or span.is_unchecked) and span.first >= region.origin and span.first < reached + LEAST_FILL then
        reached = math.max(reached, span.first + span.size)
        overflows[region.name] = reached - ending
      end
    end
  end
  return overflows
end

--- The regions as an image fills them: one that has overflowed reaches to the end of its contents, and
--- takes the place of any empty region that they run into.
---@param image lope.ReadImage
---@param regions lope.Region[]
---@return lope.Region[]
function sizes.stretched(image, regions)
  local starts = lists.index(lists.pluck(image.layout.sections, "address"))
  local overflows = overflows_of(image, regions)
  return lists.gather(regions, function(region)
    local over = overflows[region.name]
    if over then
      return lists.merge(region, { length = region.length + over })
    end
    local is_overrun = overflows[region_at(regions, region.origin, overflows)] ~= nil
    return (starts[region.origin] or not is_overrun) and region
  end)
end

--- The padding among what an image stores, largest first. It lies within a section, or within a region
--- between one section and the next.
---@param image lope.ReadImage
---@param regions lope.Region[]
---@return lope.Padding[]
function sizes.padding(image, regions)
  local stored = lists.filter(image.layout.sections, function(section)
    return section.contents and section.size > 0
  end)
  lists.sort_by(stored, function(section)
    return section.load_address
  end)
  local overflows = overflows_of(image, regions)
  local found, pieces, last_region, reached = {}, sizes.pieces_by_section(image), nil, 0
  for _, section in ipairs(stored) do
    local region = region_at(regions, section.load_address, overflows)
    local gap, fill = section.load_address - reached, fill_of(section, pieces[section.name])
    if region and region == last_region and gap >= LEAST_FILL then
      table.insert(found, { place = "before " .. section.name, bytes = gap, region = region })
    end
    if fill > 0 then
      table.insert(found, { place = "in " .. section.name, bytes = fill, region = region })
    end
    last_region, reached = region, section.load_address + section.size
  end
  return lists.sort_by(found, function(padding)
    return -padding.bytes
  end)
end

---@param image lope.ReadImage
---@param regions lope.Region[]
---@return lope.ImageSizes
function sizes.count(image, regions)
  local overflows = overflows_of(image, regions)
  local counted, stored = { flash = 0, ram = 0, regions = {} }, {}
  for _, region in ipairs(regions) do
    counted.regions[region.name] = { used = 0, size = region.length, over = overflows[region.name] }
  end
  local pieces = regions[1] and sizes.pieces_by_section(image) or {}
  for _, section in ipairs(image.layout.sections) do
    local bytes = section.size - fill_of(section, pieces[section.name])
    local runs_in = region_at(regions, section.address, overflows)
    local stored_in = section.contents and region_at(regions, section.load_address, overflows)
    for _, name in ipairs(lists.join({ runs_in }, { stored_in ~= runs_in and stored_in or nil })) do
      counted.regions[name].used = counted.regions[name].used + bytes
    end
    if not is_apart(section.name) and not is_apart(runs_in or "") and section.name ~= ".relro_padding" then
      local is_copied = section.address ~= section.load_address
      local is_in_flash = stored_in and stored_in == runs_in and is_flash(stored_in)
      counted.flash = counted.flash + (section.contents and bytes or 0)
      if (section.is_writable or is_copied) and not is_in_flash then
        counted.ram = counted.ram + bytes
      end
      if stored_in then
        stored[stored_in] = (stored[stored_in] or 0) + bytes
      end
    end
  end
  counted.main = lists.sort_by(lists.keys(stored), function(name)
    return -stored[name]
  end)[1]
  if image.layout.machine == "wasm" then
    counted.flash = object.read(image.bytes).size
  end
  return counted
end

return sizes
