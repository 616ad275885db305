--- What an object file holds.
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")

---@class lope.Object
---@field size integer Text plus data, as `size` prints them.
---@field text integer
---@field exports string[] Defined global symbols, sorted.
---@field undefined string[]
---@field functions table<string, integer> Bytes of code and of its .eh_frame entry.
---@field sections { name: string, contents: string, code: boolean }[]

local object = {}

---@param bytes string An ELF or WebAssembly file.
---@return lope.Object
function object.read(bytes)
  local raw, why = core.read_object(bytes)
  raw = errors.expect(raw, "cannot measure the compiler's output: " .. tostring(why))
  local exports, undefined, functions = {}, {}, {}
  for _, symbol in ipairs(raw.symbols) do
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
    functions = functions,
    sections = raw.sections,
  }
end

--- The names of `these` that `those` lacks.
---@param these string[]
---@param those string[]
---@return string[]
function object.difference(these, those)
  local known = lists.index(those)
  return lists.map(these, function(name)
    return not known[name] and name
  end)
end

--- Why `tuned` cannot stand in for `baseline`; nil if it can.
---@param tuned lope.Object
---@param baseline lope.Object
---@param forbidden fun(name: string): any Says whether a new undefined symbol would break the link.
---@return string?
function object.mismatch(tuned, baseline, forbidden)
  local lost = object.difference(baseline.exports, tuned.exports)[1]
  local gained = object.difference(tuned.exports, baseline.exports)[1]
  if lost or gained then
    return ("it %s the exported symbol %s"):format(lost and "loses" or "adds", lost or gained)
  end
  for _, name in ipairs(object.difference(tuned.undefined, baseline.undefined)) do
    if forbidden(name) then
      return ("it needs the symbol %s, which the baseline does not"):format(name)
    end
  end
end

return object
