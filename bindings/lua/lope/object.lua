--- What an object, a linked image or an archive holds.
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")

---@class lope.Object
---@field size integer Text plus data, as `size` prints them.
---@field text integer
---@field exports string[] Defined global symbols, sorted.
---@field undefined string[]
---@field defined table<string, boolean> Local symbols too.
---@field functions table<string, integer> Bytes of code and of its .eh_frame entry.
---@field is_dynamic boolean It has symbols for the dynamic linker.
---@field sections { name: string, contents: string, code: boolean }[]

local object = {}

---@param bytes string An ELF or WebAssembly file.
---@return lope.Object
function object.read(bytes)
  local raw, why = core.read_object(bytes)
  raw = errors.expect(raw, "cannot measure the compiler's output: " .. tostring(why))
  local exports, undefined, functions, defined = {}, {}, {}, {}
  for _, symbol in ipairs(raw.symbols) do
    defined[symbol.name] = symbol.defined or nil
    if not symbol.defined then
      undefined[symbol.name] = true
    elseif symbol.global then
      exports[symbol.name] = true
    end
    if symbol.defined and symbol.is_function and symbol.size > 0 then
      functions[symbol.name] = symbol.size
    end
  end
  return {
    size = raw.text + raw.data,
    text = raw.text,
    exports = lists.keys(exports),
    undefined = lists.keys(undefined),
    defined = defined,
    functions = functions,
    sections = raw.sections,
    is_dynamic = lists.index(lists.pluck(raw.sections, "name"))[".dynsym"] ~= nil,
  }
end

--- An object's bytes of machine code, of unwind tables, and of other data.
---@param read lope.Object
---@return { code: integer, unwind: integer, data: integer }
function object.split(read)
  local code, unwind = read.sections[1] and 0 or read.text, 0 -- WebAssembly has no sections here.
  for _, section in ipairs(read.sections) do
    if section.code then
      code = code + #section.contents
    elseif section.name:find("^%.eh_frame") or section.name:find("^%.ARM%.ex") then
      unwind = unwind + #section.contents
    end
  end
  return { code = code, unwind = unwind, data = read.size - code - unwind }
end

--- A section that takes memory when the program runs. WebAssembly has two, "code" and "data".
---@class lope.Section
---@field name string
---@field address integer
---@field load_address integer Where it is stored, if start-up code copies it to `address`.
---@field size integer
---@field contents string? Nil where the file holds none, as for .bss.
---@field is_code boolean
---@field is_writable boolean
---@field is_note boolean
---@field is_thread_local boolean

---@class lope.Symbol
---@field name string
---@field address integer Without the Thumb bit. In an object it is an offset into the section.
---@field size integer
---@field binding "local"|"global"|"weak"
---@field visibility "default"|"internal"|"hidden"|"protected"
---@field kind "function"|"object"|"file"|"other"|"section"|"mapping" The last two are not among a layout's `symbols`.
---@field section integer? An index into the layout's sections; nil if it is undefined or absolute.
---@field function_index integer? What a WebAssembly call names it by.
---@field is_undefined boolean
---@field is_thumb boolean
---@field is_dynamic boolean

--- A place that the linker or the loader has still to fill in.
---@class lope.Relocation
---@field section integer? Nil for the loader's, whose address says where it is.
---@field address integer
---@field type integer
---@field symbol lope.Symbol?
---@field addend integer? Nil where the bytes at the place hold it.

---@class lope.Layout
---@field machine string "x86_64", "x86", "arm", "aarch64", "riscv", "avr", "wasm" and others, or "unknown".
---@field flags integer ELF's e_flags.
---@field entry integer
---@field pointer_size integer
---@field is_image boolean It is linked.
---@field is_big_endian boolean
---@field attributes string The section in which Arm and RISC-V name their instruction set.
---@field sections lope.Section[] In the file's order.
---@field symbols lope.Symbol[] In the symbol table's order.
---@field dynamic_symbols lope.Symbol[] For the dynamic linker, or a WebAssembly module's imports and exports.
---@field mappings lope.Symbol[] Such as $t and $d, which say what the bytes from there on are.
---@field relocations lope.Relocation[] Empty unless they were asked for.

--- What a file holds, and at which addresses.
---@param bytes string An ELF or WebAssembly file.
---@param options { relocations: boolean? }?
---@return lope.Layout? layout
---@return string? message Why the bytes are not an object.
function object.layout(bytes, options)
  local layout, why = core.read_layout(bytes, options and options.relocations)
  if not layout then
    return nil, why
  end
  local every_symbol = layout.symbols
  layout.symbols, layout.dynamic_symbols, layout.mappings = {}, {}, {}
  for _, symbol in ipairs(every_symbol) do
    if symbol.kind == "mapping" then
      table.insert(layout.mappings, symbol)
    elseif symbol.kind ~= "section" and (symbol.name ~= "" or symbol.kind == "file") then
      table.insert(symbol.is_dynamic and layout.dynamic_symbols or layout.symbols, symbol)
    end
  end
  for _, relocation in ipairs(layout.relocations) do
    relocation.symbol = every_symbol[relocation.symbol]
  end
  return layout
end

local MEMBER_HEADER = "c16 c32 c10 c2" -- The name; the date, owner and mode; the size; a closing mark.
local ARCHIVE_TABLES = lists.index({ "/", "//", "/SYM64/" })

--- The files in an archive, in GNU's or BSD's format. A thin archive holds only their paths, which
--- start from its own folder unless they are absolute.
---@param bytes string
---@return { name: string, contents: string? }[]? members
---@return string? message Why the bytes are not an archive.
function object.members(bytes)
  local is_thin = bytes:sub(1, 8) == "!<thin>\n"
  if not is_thin and bytes:sub(1, 8) ~= "!<arch>\n" then
    return nil, "not an archive"
  end
  local damaged = "the archive is truncated or damaged"
  local members, long_names, at = {}, "", 9
  while at <= #bytes do
    if at + MEMBER_HEADER:packsize() - 1 > #bytes then
      return nil, damaged
    end
    local padded_name, _, digits, mark, start = MEMBER_HEADER:unpack(bytes, at)
    local name, size = padded_name:match("^(.-) *$"), tonumber(digits:match("^(%d+) *$"))
    local is_stored = not is_thin or ARCHIVE_TABLES[name] ~= nil
    if mark ~= "`\n" or not size or is_stored and start + size - 1 > #bytes then
      return nil, damaged
    end
    local contents = is_stored and bytes:sub(start, start + size - 1) or nil
    at = is_stored and start + size + size % 2 or start

    local name_offset, name_length = tonumber(name:match("^/(%d+)")), tonumber(name:match("^#1/(%d+)$"))
    if name == "//" then
      long_names = contents or ""
    elseif not ARCHIVE_TABLES[name] then
      if name_offset then
        name = long_names:match("^([^\n]-)/?\n", name_offset + 1)
      elseif name_length and contents then -- BSD puts a long name before the contents.
        name, contents = contents:sub(1, name_length):match("^[^\0]*"), contents:sub(name_length + 1)
      else
        name = name:gsub("/$", "")
      end
      if not name then
        return nil, damaged
      elseif not name:find("^__%.SYMDEF") then
        table.insert(members, { name = name, contents = contents })
      end
    end
  end
  return members
end

return object
