--- Finds where a function's calls and jumps go, and which addresses it forms.
---
--- The problem. Few machines hold an address in one instruction. It is built from halves, added to the
--- program counter or loaded from a pool, and then called through a register or used to read a table.
---
--- The idea. Go through the instructions once, in the order of their addresses, and keep what is known
--- of each register. Branches are not followed, so a register's value may be one that another path
--- does not give it.
---
--- Why it is right. Compilers keep the parts of an address in order, so every address that a
--- function forms is seen, whichever path uses it. A call through a register counts as indirect even
--- where its target seems known. And a jump counts as a switch only where its table is found and leads
--- back into the function; in any doubt it is a tail call, which the audit protects.
local instructions = require("lope.safety.instructions")

--- What is known of a register.
---@class lope.Value
---@field number integer
---@field is_exact boolean? Otherwise something unknown, such as an index, has been added.
---@field is_partial boolean? It has not yet been shown to be an address.
---@field is_entry boolean? It was loaded from memory, and `number` says from where.

---@class lope.Instruction : lope.Effect
---@field size integer
---@field guard string? Its mnemonic, if it can guard a function's entry.
---@field is_unreadable boolean?

---@class lope.Branch
---@field flow "call"|"jump"
---@field from integer The instruction's address.
---@field to integer

---@class lope.Trace
---@field branches lope.Branch[]
---@field counts table<lope.Flow, integer> Of the flows other than direct calls and jumps.
---@field addresses table<integer, boolean> What it forms: true if outright, false if from another address.
---@field anchors table<integer, integer|false> Addresses that it only reaches others from, with one of those.
---@field slots lope.Branch[] Its jumps through a pointer in memory, each with the pointer's address.
---@field guard string? Its first instruction, if that guards the entry.
---@field unreadable string The bytes that LLVM could not decode.

---@class lope.Tracer
---@field mnemonics table<string, true> Those that it has met.
---@field private memory lope.Memory
---@field private machine lope.Machine
---@field private effects table<boolean, table<string, lope.Instruction>> By its line, for Thumb and for the rest.
---@field private fixed table<string, lope.Value>
---@field private mask integer The bits of an address.
---@field private functions table<integer, integer> WebAssembly's: the address of each, by its index.
---@field private entries table<integer, any> The addresses at which functions start.
---@field private body lope.Body The function that is being traced. The two fields below are what is known of it.
---@field private registers table<string, lope.Value>
---@field private found lope.Trace
local Tracer = {}
Tracer.__index = Tracer

local UNREADABLE = "?"
--- What is added to a number below this makes a count, and not an address, until it is used as one.
local SMALL = 4096

---@param memory lope.Memory
---@param machine lope.Machine
---@param bodies lope.Body[]
---@return lope.Tracer
function Tracer.new(memory, machine, bodies)
  local self = setmetatable({
    mnemonics = {},
    memory = memory,
    machine = machine,
    effects = { [true] = {}, [false] = {} },
    fixed = {},
    mask = memory.layout.pointer_size == 8 and -1 or 0xffffffff,
    functions = {},
    entries = {},
  }, Tracer)
  local addresses = {}
  for _, symbol in ipairs(memory.layout.symbols) do
    addresses[symbol.name] = symbol.address
    if symbol.function_index then
      self.functions[symbol.function_index] = symbol.address
    end
  end
  for register, value in pairs(machine.fixed or {}) do
    local number = type(value) == "string" and addresses[value] or math.tointeger(value)
    self.fixed[register] = number and { number = number, is_exact = true, is_partial = true }
  end
  for _, body in ipairs(bodies) do
    self.entries[body.address] = true
  end
  return self
end

--- Most instructions recur, so each text is parsed once.
---@private
---@param line string
---@param is_thumb boolean
---@return lope.Instruction
function Tracer:parse(line, is_thumb)
  local size, mnemonic, operands = line:match("^(%d+) (%S*) ?(.*)")
  ---@type table
  local effect = mnemonic == UNREADABLE and { is_unreadable = true }
    or self.machine.effect(mnemonic, operands, is_thumb)
  effect.size = tonumber(size)
  effect.guard = instructions.guards_entry(mnemonic, operands) and mnemonic or nil
  self.effects[is_thumb][line], self.mnemonics[mnemonic] = effect, true
  return effect
end

--- Whether an address is in the function in hand, past its entry.
---@private
---@param address integer?
---@return boolean
function Tracer:is_inside(address)
  if not address then
    return false
  end
  local body, target = self.body, self.memory:code_address(address)
  return target > body.address and target <= body.address + body.size and not self.entries[target]
end

--- In an object: the address that the linker will put in an instruction, if it will.
---@private
---@param effect lope.Effect
---@param at integer
---@param size integer
---@return integer?
function Tracer:linked(effect, at, size)
  local memory = self.memory
  for place = at, at + size - 1 do
    local relocation = memory.relocations[place]
    local symbol = relocation and relocation.symbol
    if symbol then
      local addend = relocation.addend
      if not addend and memory.layout.machine == "arm" then -- The instruction's own operand is the addend.
        addend = effect.keeps and 0 or effect.offset + (effect.pc or 0)
      end
      addend = addend or memory:number_at(place, "i4") or 0
      local ends_relative = self.machine.ends_relative and self.machine.ends_relative[relocation.type]
      return symbol.address + addend + (ends_relative and at + size - place or 0)
    end
  end
end

--- The sum of two registers. Of a table's address and an index, the address is kept.
---@private
---@param first lope.Value?
---@param second lope.Value?
---@return lope.Value?
function Tracer:add(first, second)
  if first and second and first.is_exact and second.is_exact and not (first.is_entry or second.is_entry) then
    return { number = first.number + second.number, is_exact = true, is_partial = first.is_partial }
  end
  local kept = first or second
  if first and second then
    -- A place in the function says most of where a jump may go, then a table's entry, then the larger number.
    if self:is_inside(first.number) ~= self:is_inside(second.number) then
      kept = self:is_inside(first.number) and first or second
    elseif first.is_entry ~= second.is_entry then
      kept = first.is_entry and first or second
    elseif second.number > first.number then
      kept = second
    end
  end
  return kept and { number = kept.number, is_partial = kept.is_partial, is_entry = kept.is_entry }
end

--- The sum that an effect describes; nil if nothing is known of it.
---@private
---@param effect lope.Effect
---@param at integer
---@param size integer
---@return lope.Value?
---@return boolean? is_new It is not just another address with something added.
function Tracer:sum(effect, at, size)
  local stands_alone = effect.is_absolute or effect.pc or effect.pc_at_end
  if not self.memory.layout.is_image then
    -- The other parts of an address add nothing to the first, which the relocation gives in full.
    local is_first_part = stands_alone or effect.keeps or self.machine.ends_relative
    local linked = is_first_part and self:linked(effect, at, size)
    if linked then
      return { number = linked, is_exact = not effect.is_indexed and (effect.keeps ~= nil or not effect.base) }
    end
  end
  local held = self.registers[effect.base]
  if effect.addend then
    held = self:add(held, self.registers[effect.addend])
  end
  if held and held.is_entry then -- An entry of a table stays one when the table's address is added.
    if not (stands_alone or effect.loads or effect.shift or effect.keeps) then
      return held
    end
    held = nil
  end
  if not held and not stands_alone or held and effect.shift and not held.is_exact then
    return nil
  end
  local number = effect.offset + (held and (held.number & (effect.keeps or -1)) << (effect.shift or 0) or 0)
  if effect.pc or effect.pc_at_end then
    number = number + ((at + (effect.pc or size)) & -(effect.pc_alignment or 1))
  end
  local is_exact = not effect.is_indexed and (held and held.is_exact or not effect.base)
  -- Half of an address stays partial when it is copied, and so does a small number when something is added to it.
  local is_plain_sum = not (stands_alone or effect.keeps or effect.loads or effect.flow)
  local stays_partial = held and held.is_partial and is_plain_sum and (effect.offset == 0 or held.number < SMALL)
  local is_partial = effect.is_partial or stays_partial
  return { number = number & self.mask, is_exact = is_exact, is_partial = is_partial }, not held or held.is_partial
end

--- What memory holds at an address. Only a function's own pool and the linker's table cannot change.
---@private
---@param address lope.Value
---@param is_word boolean
---@return lope.Value
function Tracer:load(address, is_word)
  local memory, section = self.memory, self.memory:section_at(address.number, self.body.section)
  local is_fixed = self:is_inside(address.number) or section and section.name == ".got"
  local pointer = is_word and address.is_exact and is_fixed and memory:pointer_at(address.number, section)
  if pointer then
    self.found.addresses[pointer] = true
    return { number = pointer, is_exact = true }
  end
  return { number = address.number, is_exact = address.is_exact, is_entry = true }
end

--- Whether a jump to this value is a switch's. Its table holds addresses, or distances from itself.
---@private
---@param target lope.Value
---@return boolean
function Tracer:is_switch(target)
  local memory, table_at = self.memory, target.number
  if self:is_inside(table_at) then -- One fixed word of the function's own pool is a pointer, and no table.
    return not (target.is_entry and target.is_exact)
  elseif not target.is_entry then
    return false
  elseif memory.relocations[table_at] then
    return self:is_inside(memory:pointer_at(table_at))
  end
  local distance = memory:number_at(table_at, "i4")
  return distance ~= nil and (self:is_inside(table_at + distance) or self:is_inside(distance & 0xffffffff))
    or self:is_inside(memory:pointer_at(table_at))
end

---@private
---@param flow lope.Flow
---@param at integer
---@param target lope.Value?
---@param is_paired boolean The instruction before gave the first half of the target, as RISC-V's auipc does.
function Tracer:follow(flow, at, target, is_paired)
  local found, machine = self.found, self.machine
  local direct = flow:find("call$") and "call" or "jump"
  local is_known = target and target.is_exact and not target.is_entry
  if is_known and is_paired then
    flow = direct
  elseif target and flow == "indirect jump" and self:is_switch(target) then
    flow, is_known = "table", false
  end
  if target and is_known then
    local to = self.memory:code_address(self.functions[target.number] or target.number)
    if machine.wraps_at and self.memory.layout.is_image and not self.memory:section_at(to) then
      to = to % machine.wraps_at
    end
    if flow == direct or flow == "table" or self.entries[to] or self.memory.undefined[to] then
      table.insert(found.branches, { flow = direct, from = at, to = to })
    end
  elseif target and target.is_exact then
    table.insert(found.slots, { flow = direct, from = at, to = target.number })
  end
  if flow == direct and not is_known then
    flow = direct == "call" and "indirect call" or "indirect jump"
  end
  if flow ~= direct then
    found.counts[flow] = (found.counts[flow] or 0) + 1
  end
  if direct == "call" then
    for _, register in ipairs(machine.results) do
      self.registers[register] = nil
    end
  end
end

---@private
---@param effect lope.Effect
---@param at integer
---@param size integer
---@param previous lope.Effect
function Tracer:execute(effect, at, size, previous)
  local value, is_new = nil, nil
  if effect.offset then
    value, is_new = self:sum(effect, at, size)
  end
  if value and not value.is_entry and not value.is_partial and (effect.loads or not effect.flow) then
    local addresses, anchors, base = self.found.addresses, self.found.anchors, self.registers[effect.base]
    addresses[value.number] = addresses[value.number] or is_new or false
    if base and not is_new and base.number ~= value.number and anchors[base.number] == nil then
      anchors[base.number] = value.number
    end
    if effect.loads then
      anchors[value.number] = false
    end
  end
  if value and effect.loads then
    value = self:load(value, effect.loads == "word")
  end
  if effect.flow then
    local is_paired = previous.is_partial and previous.pc and previous.writes == effect.base
    self:follow(effect.flow, at, value, is_paired == true)
  elseif effect.writes and not self.fixed[effect.writes] then
    self.registers[effect.writes] = value
  end
  if effect.clobbers then
    for _, register in ipairs(effect.clobbers) do
      self.registers[register] = nil
    end
  end
end

---@param body lope.Body With its instructions decoded.
---@return lope.Trace
function Tracer:trace(body)
  local found = { branches = {}, counts = {}, addresses = {}, anchors = {}, slots = {}, unreadable = "" }
  self.body, self.found, self.registers = body, found, setmetatable({}, { __index = self.fixed })
  local previous = nil
  for _, run in ipairs(body.runs) do
    local effects, at = self.effects[run.is_thumb], run.address
    for _, line in ipairs(run.lines) do
      local effect = effects[line] or self:parse(line, run.is_thumb)
      if not previous then
        found.guard = effect.guard
      end
      if effect.is_unreadable then
        found.unreadable = found.unreadable .. run.bytes:sub(at - run.address + 1, at - run.address + effect.size)
      end
      self:execute(effect, at, effect.size, previous or effect)
      previous, at = effect, at + effect.size
    end
  end
  return found
end

return Tracer
