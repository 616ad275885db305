--- Says what is at the addresses that the tracer finds, looking through the linker's veneers and stubs.
local Memory = require("lope.safety.memory")
local lists = require("lope.util.lists")
local names = require("lope.safety.names")

--- What is at an address that a function goes to or forms.
---@class lope.Target
---@field name string A section's name stands for a place in it that has no symbol.
---@field names string[] The stems of its symbols; none where it has none.
---@field address integer
---@field offset integer From the start of its symbol.
---@field section lope.Section? Nil where it is in another file, or in a chip's ROM.
---@field to lope.Routine? The function that is there.

--- A call or a jump to another function, after any veneer or stub of the linker's.
---@class lope.Edge : lope.Target
---@field flow "call"|"jump"

--- A file's functions, and what the tracer found in each.
---@class lope.Code
---@field memory lope.Memory
---@field bodies table<lope.Section, lope.Body[]> By address.
---@field traces table<lope.Body, lope.Trace>
---@field routines table<lope.Body, lope.Routine> Veneers and stubs have none.

local targets = {}

---@param code lope.Code
---@param address integer
---@param likeliest lope.Section
---@return lope.Body?
---@return lope.Section?
local function body_at(code, address, likeliest)
  local section = code.memory:section_at(address, likeliest)
  local body = section and Memory.last_at(code.bodies[section] or {}, address)
  return body and address < body.address + body.size and body or nil, section
end

--- Where a veneer leads: to the one place outside it that it jumps to, or whose address it holds.
---@param code lope.Code
---@param veneer lope.Body
---@return integer?
function targets.destination(code, veneer)
  local trace = code.traces[veneer]
  for _, pointer in ipairs(lists.join(lists.pluck(trace.branches, "to"), lists.keys(trace.addresses))) do
    local address = code.memory:code_address(pointer)
    if address < veneer.address or address >= veneer.address + veneer.size then
      return address
    end
  end
end

--- The symbol that a stub for a dynamic library leads to. The stub ends in a jump through a pointer,
--- which the loader fills in.
---@param code lope.Code
---@param stubs lope.Body
---@param address integer
---@return string
local function stub_name(code, stubs, address)
  local jump = lists.find(code.traces[stubs].slots, function(slot)
    return slot.from >= address
  end)
  local relocation = jump and code.memory.relocations[jump.to]
  return relocation and relocation.symbol and relocation.symbol.name or stubs.section.name
end

local MOST_VENEERS = 4 -- In a row. More would mean that they form a circle.

---@param code lope.Code
---@param address integer
---@param likeliest lope.Section
---@return lope.Target
function targets.at(code, address, likeliest)
  local memory = code.memory
  local body, section = body_at(code, address, likeliest)
  for _ = 1, MOST_VENEERS do
    local onward = body and body.symbols[1] and not code.routines[body] and targets.destination(code, body)
    if onward then
      address = onward
      body, section = body_at(code, address, likeliest)
    end
  end
  local routine = code.routines[body]
  if routine then
    local offset = address - routine.body.address
    local name, stems = routine.name, routine.names
    return { name = name, names = stems, address = address, offset = offset, section = section, to = routine }
  elseif body and not body.symbols[1] then
    local name = stub_name(code, body, address)
    return { name = name, names = { name }, address = address, offset = 0 }
  end
  local symbols = section and memory:symbols_at(section, address) or { memory.undefined[address] }
  local name = symbols[1] and symbols[1].name or section and section.name or ("0x%x"):format(address)
  local offset = symbols[1] and address - symbols[1].address or 0
  return { name = name, names = names.stems(symbols), address = address, offset = offset, section = section }
end

--- The addresses that a function of an object forms, which its relocations give on any machine.
---@param memory lope.Memory
---@param body lope.Body
---@param trace lope.Trace?
---@return table<integer, boolean>
local function relocated_addresses(memory, body, trace)
  local addresses, sections, is_traced = {}, {}, {}
  for place = body.address, body.address + body.size - 1 do
    local symbol = memory.relocations[place] and memory.relocations[place].symbol
    local section = symbol and symbol.kind == "section" and memory.layout.sections[symbol.section]
    if section then
      sections[section] = true
    elseif symbol then
      addresses[symbol.address] = true
    end
  end
  -- A relocation that names only a section has an addend, whose meaning depends on the instruction.
  for pointer, is_outright in pairs(trace and trace.addresses or {}) do
    local section = memory:section_at(pointer)
    if section and sections[section] then
      addresses[pointer], is_traced[section] = is_outright, true
    end
  end
  for section in pairs(sections) do
    if not is_traced[section] and not (trace and section.is_code) then
      addresses[section.address] = true
    end
  end
  return addresses
end

--- Gives a routine its references. A number that merely falls inside a function is not one.
---@param code lope.Code
---@param routine lope.Routine
function targets.add_references(code, routine)
  local memory, body, trace = code.memory, routine.body, code.traces[routine.body]
  local is_image = memory.layout.is_image
  routine.numbers = is_image and trace and trace.addresses or {}
  local addresses = is_image and routine.numbers or relocated_addresses(memory, body, trace)
  for _, pointer in ipairs(lists.keys(addresses)) do
    local is_code = body_at(code, memory:code_address(pointer), body.section) ~= nil
    local target = targets.at(code, is_code and memory:code_address(pointer) or pointer, body.section)
    local counts = target.names[1] ~= nil or target.section ~= nil and addresses[pointer]
    if target.to then
      local lacks_thumb_bit = is_image and target.to.body.symbols[1].is_thumb and pointer & 1 == 0
      counts = target.offset == 0 and not lacks_thumb_bit and target.to ~= routine
    elseif counts and trace and trace.anchors[pointer] then -- gcc reaches many data from the address of the first.
      local reached = targets.at(code, trace.anchors[pointer] --[[@as integer]], body.section)
      counts = reached.section ~= target.section or reached.to ~= nil or not reached.names[1]
    end
    if counts then
      table.insert(routine.references, target)
    end
  end
end

--- Gives a routine its edges. Branches within it are dropped.
---@param code lope.Code
---@param routine lope.Routine
function targets.add_edges(code, routine)
  local body, trace = routine.body, code.traces[routine.body]
  routine.counts, routine.guard, routine.unreadable = trace.counts, trace.guard, trace.unreadable
  for _, branch in ipairs(trace.branches) do
    local is_within = branch.to >= body.address and branch.to < body.address + body.size
    if not is_within or branch.flow == "call" and branch.to == body.address then
      local edge = targets.at(code, branch.to, body.section) --[[@as lope.Edge]]
      edge.flow = branch.flow
      table.insert(routine.edges, edge)
    end
  end
end

return targets
