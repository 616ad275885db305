--- The instruction sets that the audit reads. Each file in machines/ turns the text of one
--- instruction, as LLVM's disassembler writes it, into an effect that is the same for every machine.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- "special return" leaves an interrupt handler or the secure state. "table" is a switch's jump.
---@alias lope.Flow "call"|"jump"|"indirect call"|"indirect jump"|"table"|"return"|"special return"

--- What an instruction does to the flow of control, and to the registers that may hold addresses.
--- Its result is the sum of `offset`, the program counter and two registers, or what memory holds at
--- that sum. A call or a jump goes to the result, and otherwise `writes` receives it.
---@class lope.Effect
---@field flow lope.Flow?
---@field writes string? A register. It becomes unknown where the effect has no `offset`.
---@field clobbers string[]? Other registers, which become unknown.
---@field offset integer?
---@field is_absolute boolean? The offset may be an address by itself.
---@field pc integer? The program counter is added, and reads as this far past the instruction's start.
---@field pc_at_end boolean? It reads as the instruction's end instead.
---@field pc_alignment integer? It is first rounded down to a multiple of this.
---@field base string? A register.
---@field addend string? A second register.
---@field is_indexed boolean? Something else is added too, such as a scaled register.
---@field shift integer? The base is first shifted left by so many bits.
---@field keeps integer? The base is first masked with this.
---@field loads "word"|"part"? It reads a whole pointer from memory, or something else.
---@field is_partial boolean? The result may be half of an address, or only a number.

--- One of LLVM's disassemblers.
---@class lope.Decoder
---@field triple string
---@field cpu string?
---@field features string?

---@class lope.Machine
---@field triples string[] Patterns for LLVM's names of its targets.
---@field step fun(is_thumb: boolean): integer The size of its shortest instruction.
---@field decoders fun(layout: lope.Layout, is_thumb: boolean): lope.Decoder[] To be tried in order.
---@field effect fun(mnemonic: string, operands: string, is_thumb: boolean): lope.Effect
---@field results string[] The registers in which a call returns its result.
---@field fixed table<string, string|integer>? Registers that always hold a number, or a symbol's address.
---@field ends_relative table<integer, any>? The relocations that count from an instruction's end.
---@field wraps_at integer? A relative jump may go round the end of a memory of this size.

local instructions = {}

---@type table<string, lope.Machine>
local MACHINES = {
  aarch64 = require("lope.safety.machines.aarch64"),
  arm = require("lope.safety.machines.arm"),
  avr = require("lope.safety.machines.avr"),
  riscv = require("lope.safety.machines.riscv"),
  wasm = require("lope.safety.machines.wasm"),
  x86 = require("lope.safety.machines.x86"),
  x86_64 = require("lope.safety.machines.x86"),
}

--- The first instruction of a function that guards its entry.
local GUARDS = lists.index(text.words("endbr32 endbr64 bti pac pacbti paciasp pacibsp lpad sg"))

--- Nil for a machine whose instructions the audit cannot read.
---@param name string As lope.Layout gives it.
---@return lope.Machine?
function instructions.machine(name)
  return MACHINES[name]
end

--- What the audit cannot see in the code for a machine, as a sentence.
---@param name string
---@return string
function instructions.unread(name)
  return ("the audit cannot read the instructions of %s, or recognise its interrupt handlers"):format(name)
end

--- Whether the audit reads the instructions of one of LLVM's targets.
---@param triple string
---@return boolean
function instructions.reads_triple(triple)
  for _, machine in pairs(MACHINES) do
    for _, pattern in ipairs(machine.triples) do
      if triple:find(pattern) then
        return true
      end
    end
  end
  return false
end

--- Whether a function that starts with this instruction has to.
---@param mnemonic string
---@param operands string
---@return boolean
function instructions.guards_entry(mnemonic, operands)
  return GUARDS[mnemonic] ~= nil or operands:find("^fpcxtns") ~= nil
end

return instructions
