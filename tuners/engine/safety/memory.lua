--- A file as the processor will see it: what is at each address. An object has no addresses yet, so
--- its sections and its undefined symbols are given some, and its relocations are resolved to those.
--- Objects and images are then read in the same way.
local lists = require("lope.util.lists")

---@class lope.Memory
---@field layout lope.Layout With addresses, even for an object.
---@field relocations table<integer, lope.Relocation> The first at each address.
---@field undefined table<integer, lope.Symbol> By the address that each was given.
---@field private in_order lope.Section[] By address.
---@field private symbols table<lope.Section, lope.Symbol[]> By address.
local Memory = {}
Memory.__index = Memory

--- Far from the numbers that programs are likely to hold, and within 32 bits.
local FIRST_ADDRESS = 0x6a5e0000
--- Between two sections, so that an address at the end of one is not the start of the next.
local GAP = 64

--- The last item whose address is not above this one.
---@param list any[] In the order of their addresses.
---@param address integer
---@return any
---@return integer index
function Memory.last_at(list, address)
  local low, high = 0, #list
  while low < high do
    local middle = (low + high + 1) // 2
    if list[middle].address <= address then
      low = middle
    else
      high = middle - 1
    end
  end
  return list[low], low
end

local function address_of(item)
  return item.address
end

---@private
function Memory:give_addresses()
  local layout, free, is_placed = self.layout, FIRST_ADDRESS, {}
  for _, section in ipairs(layout.sections) do
    section.address, section.load_address = free, free
    free = (free + section.size) // GAP * GAP + 2 * GAP
  end
  for _, symbol in ipairs(lists.join(layout.symbols, layout.mappings, lists.pluck(layout.relocations, "symbol"))) do
    if not is_placed[symbol] and symbol.section then
      symbol.address = symbol.address + layout.sections[symbol.section].address
    elseif not is_placed[symbol] and symbol.is_undefined then
      symbol.address, self.undefined[free], free = free, symbol, free + GAP
    end
    is_placed[symbol] = true
  end
  for _, relocation in ipairs(layout.relocations) do
    relocation.address = relocation.address + layout.sections[relocation.section].address
  end
end

---@param layout lope.Layout With its relocations. An object's is changed.
---@return lope.Memory
function Memory.new(layout)
  local self = setmetatable({ layout = layout, relocations = {}, undefined = {}, symbols = {} }, Memory)
  if not layout.is_image or layout.machine == "wasm" then
    self:give_addresses()
  end
  for _, relocation in ipairs(layout.relocations) do
    if relocation.symbol or layout.is_image then -- The others are hints to the linker.
      self.relocations[relocation.address] = self.relocations[relocation.address] or relocation
    end
  end
  for _, section in ipairs(layout.sections) do
    self.symbols[section] = {}
  end
  self.in_order = lists.filter(layout.sections, function(section)
    return section.size > 0 and (section.contents or not section.is_thread_local)
  end)
  lists.sort_by(self.in_order, address_of)
  for _, symbol in ipairs(layout.symbols) do
    if symbol.section and not symbol.name:find("^%.L") then
      table.insert(self.symbols[layout.sections[symbol.section]], symbol)
    end
  end
  for _, symbols in pairs(self.symbols) do
    lists.sort_by(symbols, address_of)
  end
  return self
end

---@param section lope.Section?
---@param address integer
---@return boolean
local function holds(section, address)
  return section ~= nil and address >= section.address and address < section.address + section.size
end

---@param address integer
---@param likeliest lope.Section? Overlays share their addresses, and code means its own.
---@return lope.Section?
function Memory:section_at(address, likeliest)
  local section = holds(likeliest, address) and likeliest or Memory.last_at(self.in_order, address)
  return holds(section, address) and section or nil
end

--- A section's symbols, by address.
---@param section lope.Section
---@return lope.Symbol[]
function Memory:symbols_in(section)
  return self.symbols[section]
end

--- The symbols that start at an address, or else those of the nearest start if they reach it.
---@param section lope.Section
---@param address integer
---@return lope.Symbol[]
function Memory:symbols_at(section, address)
  local symbols, found = self.symbols[section], {}
  local nearest, index = Memory.last_at(symbols, address)
  while symbols[index] and symbols[index].address == nearest.address do
    if address < nearest.address + math.max(symbols[index].size, 1) then
      table.insert(found, 1, symbols[index])
    end
    index = index - 1
  end
  return found
end

--- The number that the file stores at an address.
---@param address integer
---@param format string As string.unpack takes it, such as "i4".
---@param likeliest lope.Section?
---@return integer?
function Memory:number_at(address, format, likeliest)
  local section = self:section_at(address, likeliest)
  if not (section and section.contents and holds(section, address + format:packsize() - 1)) then
    return nil
  end
  local order = self.layout.is_big_endian and ">" or "<"
  return (string.unpack(order .. format, section.contents, address - section.address + 1))
end

--- The pointer at an address, once the linker and the loader have done their work.
---@param address integer
---@param likeliest lope.Section?
---@return integer?
function Memory:pointer_at(address, likeliest)
  local relocation = self.relocations[address]
  if not relocation then
    return self:number_at(address, self.layout.pointer_size == 8 and "I8" or "I4", likeliest)
  end
  local symbol = relocation.symbol
  if symbol and symbol.is_undefined and self.layout.is_image then
    return nil
  end
  local addend = relocation.addend or self:number_at(address, symbol and "i4" or "I4", likeliest) or 0
  return (symbol and symbol.address + (symbol.is_thumb and 1 or 0) or 0) + addend
end

--- The address of the instruction that a pointer to code leads to.
---@param pointer integer
---@return integer
function Memory:code_address(pointer)
  return self.layout.machine == "arm" and pointer & ~1 or pointer
end

return Memory
