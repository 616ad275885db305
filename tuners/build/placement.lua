--- Compares where two links of one program have put things, and which definitions they have chosen.
---
--- A linker script and start-up code rely on places that no single object shows, and an optimiser that
--- renames a section or drops a definition can break them with no error from the linker.
--- The two links hold different code, so functions and variables may come, go and change their size.
--- What an optimiser never changes must be the same, and each rule below checks one such thing:
---
---   - A symbol that both have comes from the same file, and is not a weak default in only one.
---   - It lies in the same output section, after the same symbol of the linker script.
---   - A weak definition that LTO has chosen does not lose to another, even where the user's image has no such symbol.
---   - A table, which is data in a section with a name of its own, has the same entries in the same order.
---   - The entry point is the same function, and still comes first if it did.
local Memory = require("lope.safety.memory")
local core = require("lope.core")
local lists = require("lope.util.lists")
local sizes = require("lope.build.sizes")
local text = require("lope.util.text")

--- A symbol, with the piece of the image that holds it.
---@class lope.PlacedSymbol: lope.Symbol
---@field piece lope.MapPiece
---@field origin string The file that defines it.
---@field may_be_folded boolean? Its origin may only be that of an equal function.

--- All the pieces of one name.
---@class lope.Table
---@field size integer
---@field origins string[]
---@field symbols string[]
---@field words integer[] Its contents, as addresses.
---@field is_code boolean?
---@field is_ordinary boolean Its name is one that a compiler gives by itself.

---@class lope.Placement
---@field image lope.ReadImage
---@field symbols table<string, lope.PlacedSymbol|false> False where a name is ambiguous.
---@field functions table<integer, table<string, boolean>> The names of those at each address.
---@field undefined table<string, boolean>
---@field tables table<string, lope.Table>

local placement = {}

--- The origin of what no file of the user's holds: the output of LTO, and of sources that a link compiles.
local GENERATED = "the code that the link generates"
placement.GENERATED = GENERATED

--- Sections that a compiler names after the one symbol in them, or else leaves as they are.
local PER_SYMBOL = lists.index(text.words([[
  text rodata data bss sdata sbss srodata tdata tbss ldata lbss lrodata progmem
]]))
local PLAIN_ENDINGS = text.words([[
  ^$ ^%.rel$ ^%.rel%.ro$ ^%.rel%.local$ ^%.rel%.ro%.local$ ^%.data$ ^%.str%d ^%.cst%d ^%.%.L MergedGlobals
]])

--- AVR's start-up code and its libraries are assembler, in which no symbol need say that it is a function.
local AVR_CODE = text.words("^%.init%d$ ^%.fini%d$ ^%.text%.libgcc ^%.text%.avr%-libc")

--- The bit of AVR's header which says only that the code was assembled for relaxation.
local AVR_RELAXABLE = 0x80

--- Sections whose contents follow from the code.
local DERIVED = text.words([[
  ^$ ^%.eh_frame ^%.ARM%.ex ^%.gcc_except ^%.sframe ^%.i?got ^%.i?plt ^%.rela?%. ^%.dyn ^%.gnu%.[hvl] ^%.hash$
  ^%.interp$ ^%.note ^COMMON$ ^%.scommon ^%.literal ^%.trampolines ^%.jumptables ^%.progmem%.gcc
]])

--- A symbol's name without what compilers add to tell copies apart.
---@param name string
---@return string
local function stem(name)
  return name:match("^[^.]+") or name
end

---@param piece { file: string }
---@return string
function placement.origin_of(piece)
  local is_generated = piece.file:find("%.lto%.") or piece.file:find(core.scratch() .. "/", 1, true)
  return is_generated and GENERATED or piece.file
end

--- The piece that holds an address.
---@param pieces lope.MapPiece[] By address.
---@param address integer
---@return lope.MapPiece?
function placement.piece_at(pieces, address)
  local piece = Memory.last_at(pieces, address)
  return piece and address < piece.address + piece.size and piece or nil
end

--- Whether a compiler has chosen a piece's name by itself.
---@param piece lope.MapPiece
---@param held lope.Symbol[]
---@return boolean
local function is_ordinary(piece, held)
  local kind, ending = piece.name:match("^%.(%a+)(.*)")
  if not PER_SYMBOL[kind] then
    return false
  elseif not held[1] or text.has_any(ending, PLAIN_ENDINGS) then
    return true
  end
  return lists.any(held, function(symbol)
    return ending:find(stem(symbol.name), 1, true)
  end)
end

--- Adds a piece to the table of its name.
---@param place lope.Placement
---@param piece lope.MapPiece
---@param section lope.Section
---@param held lope.Symbol[]
local function add_to_table(place, piece, section, held)
  local found = place.tables[piece.name] or { size = 0, origins = {}, symbols = {}, words = {}, is_ordinary = true }
  place.tables[piece.name] = found
  found.size = found.size + piece.size
  found.is_code = found.is_code or place.image.layout.machine == "avr" and text.has_any(piece.name, AVR_CODE)
  found.is_ordinary = found.is_ordinary and is_ordinary(piece, held)
  if found.origins[#found.origins] ~= placement.origin_of(piece) then
    table.insert(found.origins, placement.origin_of(piece))
  end
  for _, symbol in ipairs(held) do
    found.is_code = found.is_code or symbol.kind == "function"
    table.insert(found.symbols, stem(symbol.name))
  end
  if found.is_ordinary or not section.contents then
    return
  end
  local layout = place.image.layout
  local format = (layout.is_big_endian and ">I" or "<I") .. layout.pointer_size
  local offset = piece.address - section.address
  local last = math.min(offset + piece.size, section.size)
  for at = offset + 1, last - layout.pointer_size + 1, layout.pointer_size do
    table.insert(found.words, (format:unpack(section.contents, at)))
  end
end

--- Whether a symbol was local before the link, which also makes the hidden ones local.
---@param symbol lope.Symbol
---@return boolean
local function is_private(symbol)
  return symbol.binding == "local" and symbol.visibility == "default"
end

--- Finds the file that defines a symbol. That is the file of its piece, unless the linker has folded it.
---@param symbol lope.Symbol
---@param piece lope.MapPiece
---@param definers table<string, string>? Nil if the linker folds nothing.
---@return lope.PlacedSymbol
local function locate(symbol, piece, definers)
  local placed = lists.merge(symbol, { piece = piece, origin = placement.origin_of(piece) })
  if definers and definers[symbol.name] and not is_private(symbol) then
    placed.origin = placement.origin_of({ file = definers[symbol.name] })
  elseif definers then
    placed.may_be_folded = piece.name:find("^%.text%.") ~= nil and not piece.name:find(symbol.name, 1, true)
  end
  return placed
end

--- Indexes an image by its symbols and its tables.
---@param image lope.ReadImage
---@return lope.Placement
function placement.of(image)
  local place = { image = image, symbols = {}, functions = {}, undefined = {}, tables = {} }
  local by_section, held = sizes.pieces_by_section(image), {}
  for _, symbol in ipairs(image.layout.symbols) do
    local section = image.layout.sections[symbol.section]
    local is_thing = symbol.kind == "function" or symbol.kind == "object"
    local piece = section and is_thing and placement.piece_at(by_section[section.name] or {}, symbol.address)
    place.undefined[symbol.name] = symbol.is_undefined or nil
    if piece then
      local placed = locate(symbol, piece, image.definers)
      local is_static = is_private(symbol) and placed.origin ~= GENERATED
      local key = is_static and symbol.name .. " " .. placed.origin or symbol.name
      place.symbols[key] = place.symbols[key] == nil and placed
      held[piece] = held[piece] or {}
      table.insert(held[piece], symbol)
    end
    if piece and symbol.kind == "function" then
      local address = symbol.address | (symbol.is_thumb and 1 or 0)
      place.functions[address] = lists.merge(place.functions[address] or {}, { [stem(symbol.name)] = true })
    end
  end
  for _, section in ipairs(image.layout.sections) do
    for _, piece in ipairs(by_section[section.name] or {}) do
      if not text.has_any(piece.name, DERIVED) and piece.file ~= "<internal>" and piece.file ~= "linker stubs" then
        local in_order = lists.sort_by(held[piece] or {}, function(symbol)
          return ("%020d%s"):format(symbol.address, symbol.name)
        end)
        add_to_table(place, piece, section, in_order)
      end
    end
  end
  return place
end

--- Whether the file that a symbol lies in says nothing about which definition has won: C++ has copies
--- of its inline functions, and a linker may fold equal functions and constants.
---@param symbol lope.PlacedSymbol
---@return boolean
local function is_anywhere(symbol)
  local is_copy = symbol.name:find("^_Z") and symbol.binding ~= "global" or symbol.name:find("%.") ~= nil
  return symbol.may_be_folded or is_copy or symbol.origin == "<internal>"
end

--- A piece's output section. Where the script has no rule for it, that takes the piece's own name, so
--- the serial number that LLVM gives to a group of merged variables is left off.
---@param piece lope.MapPiece
---@return string
local function output_of(piece)
  return (piece.output:gsub("(%.L_MergedGlobals)%.%d+$", "%1"))
end

---@param old lope.PlacedSymbol
---@param new lope.PlacedSymbol
---@param bitcode table<string, any> The files whose code the link may generate.
---@param merged table<string, any> The symbols for which LTO has chosen the merged module's definition.
---@return string?
local function symbol_difference(old, new, bitcode, merged)
  local is_helper = old.name:find("^__") and old.origin:match("^(.*)%(") == (new.origin:match("^(.*)%(") or "")
  local is_kept_apart = old.origin == GENERATED and bitcode[new.origin] and not merged[new.name]
  local is_same_file = old.origin == new.origin or is_kept_apart
  if not is_helper and not old.name:find("^_Z") and old.binding ~= "weak" and new.binding == "weak" then
    return ("a weak default from %s takes the place of %s"):format(new.origin, old.name)
  elseif not is_helper and not is_same_file and not is_anywhere(old) and not is_anywhere(new) then
    return ("%s comes from %s, and in your build from %s"):format(old.name, new.origin, old.origin)
  end
  -- An optimiser may find that a variable is constant, or zero, and so put it in another kind of section.
  local is_same_kind = old.piece.name:match("^%.?%a*") == new.piece.name:match("^%.?%a*")
    and old.piece.name:find("%.rel") == new.piece.name:find("%.rel")
  if old.kind ~= "function" and not is_same_kind then
    return nil
  elseif output_of(old.piece) ~= output_of(new.piece) then
    return ("%s lies in %s, and in your build in %s"):format(old.name, new.piece.output, old.piece.output)
  elseif old.piece.marker ~= new.piece.marker then
    local marker = old.piece.marker ~= "" and old.piece.marker or new.piece.marker
    return ("%s lies on the other side of %s"):format(old.name, marker)
  end
end

--- The names of the functions that a table points to.
---@param entries lope.Table
---@param place lope.Placement
---@return string[]
local function targets_of(entries, place)
  return lists.gather(entries.words, function(word)
    return place.functions[word] and lists.keys(place.functions[word])[1]
  end)
end

--- The names that another list has too, in their own order, joined into one string.
---@param names string[]
---@param others string[]
---@return string
local function shared_order(names, others)
  local is_shared = lists.index(others)
  return table.concat(
    lists.filter(names, function(name)
      return is_shared[name]
    end),
    " "
  )
end

--- Whether two sets of names have one in common.
---@param these table<string, boolean>
---@param those table<string, boolean>
---@return boolean
local function overlap(these, those)
  return lists.any(lists.keys(these), function(name)
    return those[name]
  end)
end

---@param name string
---@param old lope.Placement
---@param new lope.Placement
---@param bitcode table<string, any> The files whose code the link may generate.
---@return string?
local function table_difference(name, old, new, bitcode)
  local before, after = old.tables[name], new.tables[name]
  if not before or not after then
    return ("the section %s is %s"):format(name, before and "lost" or "new")
  end
  -- A unit that is kept out of LTO has its own name in the map. If it holds the whole table, that is all.
  local is_one_unit = #before.origins == 1 and before.origins[1] == GENERATED and #after.origins == 1
  is_one_unit = is_one_unit and bitcode[after.origins[1]] and before.size == after.size
  if not is_one_unit and table.concat(before.origins, "\n") ~= table.concat(after.origins, "\n") then
    return ("the section %s is gathered from other files, or in another order"):format(name)
  elseif name:find("^%.%a+_array") or name:find("^%.[cd]tors") then
    -- An optimiser may do a constructor's work itself, so only the order of those that are left counts.
    local first, second = targets_of(before, old), targets_of(after, new)
    local is_reordered = shared_order(first, second) ~= shared_order(second, first)
    return is_reordered and ("the constructors in %s run in another order"):format(name) or nil
  elseif before.size ~= after.size or table.concat(before.symbols, " ") ~= table.concat(after.symbols, " ") then
    return ("the section %s has other entries, or has them in another order"):format(name)
  end
  for i, word in ipairs(before.words) do
    local were, are = old.functions[word], new.functions[after.words[i]] or {}
    if were and word ~= after.words[i] and not overlap(were, are) then
      return ("an entry of the section %s no longer leads to %s"):format(name, lists.keys(were)[1])
    end
  end
end

--- The functions at the entry point, and whether that is the first thing that the image stores.
---@param place lope.Placement
---@return table<string, boolean>
---@return boolean
local function entry_of(place)
  local layout = place.image.layout
  local address = layout.entry & ~1 -- Without the bit that marks Thumb code.
  local is_preceded = lists.any(layout.sections, function(section)
    return section.contents and section.size > 0 and section.load_address < address
  end)
  return place.functions[layout.entry] or {}, not is_preceded
end

---@class lope.PlacementOptions
---@field bitcode table<string, any> The names of the link's files of bitcode.
---@field is_same_code boolean? Nothing may come or go either.

--- The first way in which a link differs from the user's; nil if there is none.
---@param new lope.Placement
---@param old lope.Placement
---@param options lope.PlacementOptions
---@return string?
function placement.difference(new, old, options)
  local ignored = old.image.layout.machine == "avr" and AVR_RELAXABLE or 0
  if new.image.layout.flags | ignored ~= old.image.layout.flags | ignored then
    return "its header names another ABI"
  end
  for _, name in ipairs(lists.keys(lists.merge(old.tables, new.tables))) do
    local known = old.tables[name] or new.tables[name]
    local is_table = not known.is_ordinary and (old.tables[name] or not PER_SYMBOL[name:match("^%.(%a+)")])
    if is_table and (not known.is_code or options.is_same_code) then
      local why = table_difference(name, old, new, options.bitcode)
      if why then
        return why
      end
    end
  end
  local merged = new.image.added_symbols or {}
  for _, key in ipairs(lists.keys(lists.merge(old.symbols, new.symbols))) do
    local before, after = old.symbols[key], new.symbols[key]
    local why = before and after and symbol_difference(before, after, options.bitcode, merged)
    if why then
      return why
    elseif after and not before and merged[key] and after.origin ~= GENERATED and not is_anywhere(after) then
      return ("%s comes from %s, and LTO has chosen another definition"):format(key, after.origin)
    elseif (before and new.undefined[key]) or (after and old.undefined[key] and not key:find("^__")) then
      return ("the weak reference to %s is %s"):format(key, before and "no longer met" or "now met")
    elseif options.is_same_code and (before == nil or after == nil) and not key:find("^__") then
      return ("%s is %s"):format(key:match("^%S+"), before == nil and "new" or "lost")
    end
  end
  local were, led = entry_of(old)
  local are, leads = entry_of(new)
  if next(were) and not overlap(were, are) then
    return "its entry point is another function"
  elseif led and not leads then
    return "its entry point no longer comes first"
  end
end

return placement
