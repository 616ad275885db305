--- x86 and x86-64, in AT&T's syntax: the destination comes last.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local PREFIXES = lists.index(text.words("rep repne lock bnd addr32 data16"))

--- A smaller number is taken for a field's offset, as no program is linked into the first page.
local LOWEST_ADDRESS = 0x1000

--- One name for all the widths of a register; nil for any other operand.
---@param operand string
---@return string?
local function register(operand)
  return operand:match("^%%(r%d+)") or operand:match("^%%[re]?([sd]i)l?$") or operand:match("^%%[re]?([sb]p)l?$")
    or operand:match("^%%[re]?([abcd])[xlh]$")
end

--- The address in an operand such as "16(%rax,%rcx,8)"; nil if the instruction has none.
---@param operands string
---@return lope.Effect?
local function address_in(operands)
  local digits, inside = operands:match("(%-?%d*)%(([%%,][^)]*)%)")
  if not digits then
    digits, inside = operands:match("^%*?(%d+)%f[,\0]"), ""
  end
  if not digits then
    return nil
  end
  local offset, base, rest = tonumber(digits) or 0, inside:match("^([^,]*)(.*)")
  if base == "%rip" then
    return { offset = offset, pc_at_end = true }
  end
  local addend = register(rest:match("^,([^,]*)$") or "")
  return {
    offset = offset,
    is_absolute = offset >= LOWEST_ADDRESS,
    base = register(base),
    addend = addend,
    is_indexed = rest ~= "" and not addend,
  }
end

---@param flow "call"|"jump"
---@param operands string
---@return lope.Effect
local function branch(flow, operands)
  if not operands:find("^%*") then
    return { flow = flow, offset = tonumber(operands), pc_at_end = true }
  end
  local effect = address_in(operands)
  if effect then
    effect.loads = "word"
  else
    effect = { offset = 0, base = register(operands:sub(2)) }
  end
  effect.flow = flow == "call" and "indirect call" or "indirect jump"
  return effect
end

---@param mnemonic string
---@param operands string
---@return lope.Effect
local function effect_of(mnemonic, operands)
  if PREFIXES[mnemonic] and operands ~= "" then
    return effect_of(operands:match("^(%S*) ?(.*)"))
  elseif mnemonic == "notrack" then
    return { flow = operands:find("^call") and "indirect call" or "table" }
  elseif mnemonic:find("^l?call") then
    return branch("call", operands)
  elseif mnemonic:find("^l?j") then
    return branch("jump", operands)
  elseif mnemonic:find("^ret") then
    return { flow = "return" }
  elseif mnemonic:find("^u?iret") or mnemonic:find("^sysret") then
    return { flow = "special return" }
  elseif mnemonic:find("^nop") then
    return {}
  end

  local only_reads = mnemonic:find("^cmp[bwlq]$") or mnemonic:find("^test") or mnemonic:find("^push")
  local writes = not only_reads and register(operands:match("[^ ]*$")) or nil
  local constant, source = tonumber(operands:match("^%$(%d+)") or ""), register(operands:match("^([^,]*), ") or "")
  local is_move, is_add = mnemonic:find("^mov[lq]$") or mnemonic == "movabsq", mnemonic:find("^add[lq]$")
  local address = address_in(operands)
  if constant and constant >= LOWEST_ADDRESS and (is_move or is_add or mnemonic:find("^push")) then
    return { writes = writes, offset = math.tointeger(constant), is_absolute = true, is_indexed = is_add ~= nil }
  elseif address then
    address.writes = writes
    if not mnemonic:find("^lea") then
      address.loads = mnemonic == "movq" and "word" or "part"
    end
    return address
  elseif source and (is_move or is_add or mnemonic == "movslq") then
    return { writes = writes, offset = 0, base = source, addend = is_add and writes or nil }
  end
  return { writes = writes }
end

---@type lope.Machine
return {
  triples = { "^x86", "^i%d86" },
  step = function()
    return 1
  end,
  decoders = function(layout)
    return { { triple = layout.machine == "x86" and "i686" or "x86_64" } }
  end,
  effect = effect_of,
  results = { "a", "d" },
  ends_relative = lists.index({ 2, 4, 9, 41, 42 }), -- PC32, PLT32 and the kinds of GOTPCREL.
}
