--- The audit's rules about the symbols that a file gives to other files, and those that it needs from them.
local library = require("lope.safety.library")
local lists = require("lope.util.lists")

local linkage = {}

--- What other files can see: a description of each symbol, by name.
---@param file lope.Listing
---@param options lope.AuditOptions
---@return table<string, string>
local function interface(file, options)
  if options.image then
    return file.dynamic
  end
  local described = {}
  for _, name in ipairs(file.object.exports) do
    local symbol = file.by_name[name]
    -- Every object that needs one of these, or an inline function of C++, has its own copy.
    local is_inline = options.is_linked_next and name:find("^_Z") and symbol and symbol.binding == "weak"
    if not name:find("^DW%.ref%.") and not is_inline then
      described[name] = symbol and ("%s %s"):format(symbol.binding, symbol.visibility) or "global"
    end
  end
  return described
end

---@type lope.AuditRule
function linkage.symbols(tuned, baseline, options)
  local before, after = interface(baseline, options), interface(tuned, options)
  if options.is_whole_program then
    before, after = { main = before.main }, { main = after.main }
  end
  for name in pairs(options.discardable or {}) do
    if not (before[name] and after[name]) then
      before[name], after[name] = nil, nil
    end
  end
  for _, name in ipairs(lists.keys(lists.merge(before, after))) do
    if not after[name] then
      return ("it loses the exported symbol %s"):format(name)
    elseif not before[name] then
      return ("it adds the exported symbol %s"):format(name)
    elseif before[name] ~= after[name] then
      return ("it makes %s %s, where the baseline's is %s"):format(name, after[name], before[name])
    end
  end
end

--- The name of the first function that calls a symbol.
---@param file lope.Listing
---@param name string
---@return string?
local function caller_of(file, name)
  local caller = lists.find(file.routines, function(routine)
    return lists.index(lists.pluck(routine.edges, "name"))[name]
  end)
  return caller and caller.name
end

---@type lope.AuditRule
function linkage.undefined(tuned, baseline, options)
  for _, name in ipairs(lists.difference(tuned.object.undefined, baseline.object.undefined)) do
    local is_supplied = library.has(name:match("^[^@]*")) and not options.freestanding
    is_supplied = is_supplied or options.is_linked_next == true and library.is_shared_prologue(name)
    if options.linkable then
      is_supplied = options.linkable[name] ~= nil
    end
    if not is_supplied then
      return ("it needs the symbol %s, which the baseline does not"):format(name), caller_of(tuned, name)
    end
  end
end

--- A WebAssembly module's host supplies what the baseline imports, and is not known to have more.
---@type lope.AuditRule
function linkage.imports(tuned, baseline)
  local layout = tuned.memory.layout
  local known = lists.index(lists.pluck(baseline.memory.layout.dynamic_symbols, "name"))
  for _, symbol in ipairs(layout.machine == "wasm" and layout.dynamic_symbols or {}) do
    if symbol.is_undefined and not known[symbol.name] then
      return ("it imports %s, which the baseline does not"):format(symbol.name), caller_of(tuned, symbol.name)
    end
  end
end

return linkage
