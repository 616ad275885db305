--- What an object file holds.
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

return object
