--- What an instruction does to the flow of control, for each architecture, as llvm-objdump prints it.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- "special return" leaves an interrupt handler or the secure state. "table" is a switch's jump.
---@alias lope.Flow "call"|"jump"|"indirect call"|"indirect jump"|"table"|"return"|"special return"

---@alias lope.Classifier fun(mnemonic: string, operands: string, previous: string): lope.Flow?

local instructions = {}

local function set(words)
  return lists.index(text.words(words))
end

--- The first instruction of a function that guards its entry.
local GUARDS = set("endbr32 endbr64 bti pac pacbti paciasp pacibsp lpad sg")

---@type lope.Classifier
local function x86(mnemonic, operands, previous)
  local is_indirect = operands:find("*", 1, true) ~= nil
  if mnemonic:find("^call") then
    return is_indirect and "indirect call" or "call"
  elseif mnemonic == "notrack" then
    return "table"
  elseif mnemonic:find("^j") and is_indirect then
    local is_table = operands:find("(,", 1, true) or previous:find("^add[lq]\t%%")
    return is_table and "table" or "indirect jump"
  elseif mnemonic:find("^j") then
    return "jump"
  elseif mnemonic:find("^ret") then
    return "return"
  elseif mnemonic:find("^u?iret") or mnemonic:find("^sysret") then
    return "special return"
  end
end

local ARM_BRANCHES = { cbz = "b", cbnz = "b" }
for _, stem in ipairs({ "b", "bl", "bx", "blx", "bxns", "blxns" }) do
  for _, condition in ipairs(lists.join({ "" }, text.words("eq ne hs lo cs cc mi pl vs vc hi ls ge lt gt le"))) do
    ARM_BRANCHES[stem .. condition], ARM_BRANCHES[stem .. condition .. ".w"] = stem, stem
  end
end

---@type lope.Classifier
local function arm(mnemonic, operands)
  local stem = ARM_BRANCHES[mnemonic]
  if stem == "b" then
    return "jump"
  elseif stem == "bx" then
    return operands == "lr" and "return" or "indirect jump"
  elseif stem == "bxns" or mnemonic == "eret" or mnemonic:find("^rfe") or operands:find("pc} ^", 1, true) then
    return "special return"
  elseif stem then
    return operands:find("^0x") and "call" or "indirect call"
  elseif (mnemonic == "subs" or mnemonic == "movs") and operands:find("^pc, lr") then
    return "special return"
  end
end

---@type lope.Classifier
local function aarch64(mnemonic, _, previous)
  if mnemonic == "bl" then
    return "call"
  elseif mnemonic == "b" or mnemonic:find("^b%.") or mnemonic:find("^[ct]bn?z$") then
    return "jump"
  elseif mnemonic:find("^blr") then
    return "indirect call"
  elseif mnemonic == "br" or mnemonic:find("^bra") then
    return previous:find("^add\tx%d+, x%d+, [xw]") and "table" or "indirect jump"
  elseif mnemonic:find("^ret") then
    return "return"
  elseif mnemonic:find("^eret") then
    return "special return"
  end
end

---@type lope.Classifier
local function riscv(mnemonic, operands, previous)
  local is_direct = previous:find("^auipc") ~= nil
  if mnemonic == "jal" then
    return "call"
  elseif mnemonic == "jalr" then
    return is_direct and "call" or "indirect call"
  elseif mnemonic == "jr" and operands == "t0" then -- How an outlined function returns.
    return "return"
  elseif mnemonic == "jr" then
    return is_direct and "jump" or "indirect jump"
  elseif mnemonic == "j" then
    return "jump"
  elseif mnemonic == "ret" then
    return "return"
  elseif mnemonic:find("^[msu]n?ret$") then
    return "special return"
  end
end

--- The classifier for a file format, such as "elf32-littlearm"; nil for one that Lope cannot read.
---@param format string
---@return lope.Classifier?
function instructions.classifier(format)
  if format:find("x86%-64") or format:find("i386") then
    return x86
  elseif format:find("aarch64") then
    return aarch64
  elseif format:find("arm") then
    return arm
  elseif format:find("riscv") then
    return riscv
  end
end

--- Whether a function that starts with this instruction has to.
---@param mnemonic string
---@param operands string
---@return boolean
function instructions.guards_entry(mnemonic, operands)
  return GUARDS[mnemonic] ~= nil or operands:find("^fpcxtns") ~= nil
end

return instructions
