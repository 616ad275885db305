--- The audit's rules about the functions that the hardware, the loader and start-up code call.
local lists = require("lope.util.lists")

local startup = {}

--- The names of the function that a pointer leads to; none if it leads to no function.
---@param file lope.Listing
---@param pointer integer?
---@return string[]
local function names_at(file, pointer)
  local routine = pointer and file.at[file.memory:code_address(pointer)]
  return routine and routine.names or {}
end

--- Whether two lists of names are of the same function, or are both of none.
---@param these string[]
---@param those string[]
---@return boolean
local function is_same(these, those)
  return #lists.difference(these, those) < #these or #these + #those == 0
end

--- For each pointer in a range of addresses, the names of its function.
---@param file lope.Listing
---@param start integer
---@param size integer
---@return string[][]
local function functions_in(file, start, size)
  local width, found = file.memory.layout.pointer_size, {}
  for address = start, start + size - width, width do
    table.insert(found, names_at(file, file.memory:pointer_at(address)))
  end
  return found
end

--- Each array of constructors or destructors, by name. A script may merge one into another section.
---@param file lope.Listing
---@return table<string, string[][]>
local function arrays_of(file)
  local arrays = {}
  for _, section in ipairs(file.memory.layout.sections) do
    if section.name:find("^%.%a+_array") or section.name:find("^%.[cd]tors") then
      arrays[section.name] = lists.join(arrays[section.name] or {}, functions_in(file, section.address, section.size))
    end
  end
  for _, name in ipairs({ "preinit_array", "init_array", "fini_array" }) do
    local start, stop = file.by_name["__" .. name .. "_start"], file.by_name["__" .. name .. "_end"]
    local is_merged = start and stop and not arrays["." .. name] and stop.address > start.address
    if is_merged and file.memory.layout.is_image and file.memory:section_at(stop.address - 1) then
      arrays["." .. name] = functions_in(file, start.address, stop.address - start.address)
    end
  end
  return arrays
end

---@type lope.AuditRule
function startup.constructors(tuned, baseline)
  local before, after = arrays_of(baseline), arrays_of(tuned)
  for _, name in ipairs(lists.keys(lists.merge(before, after))) do
    local old, new = before[name] or {}, after[name] or {}
    for i = 1, math.max(#old, #new) do
      if not (old[i] and new[i] and is_same(old[i], new[i])) then
        return ("its constructors or destructors in %s are not the baseline's"):format(name)
      end
    end
  end
end

--- Without an entry symbol, a linker gives the address of whichever function comes first.
---@type lope.AuditRule
function startup.entry(tuned, baseline)
  local layout = baseline.memory.layout
  local section = layout.is_image and baseline.memory:section_at(baseline.memory:code_address(layout.entry))
  local old = names_at(baseline, layout.entry)
  local may_be_default = section and section.address == layout.entry and tuned.memory.layout.entry == layout.entry
  if section and old[1] and not may_be_default and not is_same(old, names_at(tuned, tuned.memory.layout.entry)) then
    return ("it no longer starts at %s"):format(old[1])
  end
end

local MOST_VECTORS = 496 -- A Cortex-M's 16 exceptions and 480 interrupts.

--- A Cortex-M's handlers are plain functions, known only by its vector table. That comes first in the
--- image, and holds the stack's address and then a handler or a zero for each exception.
---@param file lope.Listing
---@return string[][] handlers The names of each, from the reset handler on.
local function vectors_of(file)
  local memory, first = file.memory, nil
  local is_arm_image = memory.layout.is_image and memory.layout.machine == "arm"
  for _, section in ipairs(is_arm_image and memory.layout.sections or {}) do
    if section.contents and section.size > 0 and not section.is_note then
      first = first and first.load_address <= section.load_address and first or section
    end
  end
  if not first or file.at[first.address] then
    return {}
  end
  local handlers, stated = {}, math.max(0, table.unpack(lists.pluck(memory:symbols_at(first, first.address), "size")))
  for address = first.address + 4, first.address + (stated > 0 and stated or 4 * MOST_VECTORS) - 4, 4 do
    local pointer = memory:section_at(address, first) == first and memory:pointer_at(address, first)
    local is_handler = pointer and pointer & 1 == 1 and names_at(file, pointer)[1]
    local is_unused = pointer == 0 and handlers[1]
    if not pointer or not (is_handler or is_unused) then
      break
    end
    table.insert(handlers, names_at(file, pointer))
  end
  return handlers
end

---@type lope.AuditRule
function startup.vectors(tuned, baseline)
  local after = vectors_of(tuned)
  for number, old in ipairs(vectors_of(baseline)) do
    if old[1] and not is_same(old, after[number] or {}) then
      return ("vector %d no longer leads to %s"):format(number, old[1])
    end
  end
end

--- A weak default has the name of the handler that should replace it, and only its binding shows.
---@type lope.AuditRule
function startup.weak_defaults(tuned, baseline, options)
  for _, old in ipairs(options.image and baseline.symbols or {}) do
    local new = old.kind == "F" and old.binding == "global" and tuned.by_name[old.name]
    if new and new.binding == "weak" then
      return ("a weak definition of %s replaces the program's own"):format(old.name), old.name
    end
  end
end

return startup
