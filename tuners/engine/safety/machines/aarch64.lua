--- 64-bit Arm.

--- One name for both widths of a register; nil for any other operand.
---@param operand string
---@return string?
local function register(operand)
  return operand:match("^[xw](%d+)$")
end

--- The number in operands such as "#16", "#0xff" or "#1, lsl #12", and its shift.
---@param operands string
---@return integer?
---@return integer
local function immediate(operands)
  local number, shift = tonumber(operands:match("^#(%-?%w+)") or ""), tonumber(operands:match("lsl #(%d+)$") or 0)
  number = number and math.tointeger(number)
  return number and number << shift, shift --[[@as integer]]
end

--- The sum of some operands, such as "x1, #4" or "x2, w0, sxtb #2".
---@param operands string
---@return lope.Effect
local function sum_of(operands)
  local first, rest = operands:match("^(%w*),? ?(.*)")
  local offset, addend = immediate(rest), register(rest)
  return {
    offset = offset or 0,
    base = register(first),
    addend = addend,
    is_indexed = not register(first) or rest ~= "" and not offset and not addend,
  }
end

---@param mnemonic string
---@param operands string
---@return lope.Effect?
local function branch(mnemonic, operands)
  local distance, target = tonumber(operands:match("#(%-?%d+)$") or ""), register(operands:match("^%w*"))
  if mnemonic == "bl" then
    return { flow = "call", offset = distance, pc = 0 }
  elseif mnemonic == "b" or mnemonic:find("^bc?%.") or mnemonic:find("^[ct]bn?z$") then
    return { flow = "jump", offset = distance, pc = 0 }
  elseif mnemonic:find("^blr") then
    return { flow = "indirect call", offset = 0, base = target }
  elseif mnemonic == "br" or mnemonic:find("^bra") then
    return { flow = "indirect jump", offset = 0, base = target }
  elseif mnemonic:find("^ret") then
    return { flow = "return" }
  elseif mnemonic:find("^eret") then
    return { flow = "special return" }
  end
end

--- What an instruction that is no branch puts in its first operand.
---@param mnemonic string
---@param first string
---@param rest string The other operands.
---@return lope.Effect
local function result_of(mnemonic, first, rest)
  local number, shift = immediate(rest)
  if mnemonic:find("^ld") then
    local effect = number and { offset = number, pc = 0 } or sum_of(rest:match("%[(.*)%]") or "")
    local second = register(rest:match("^%w*"))
    effect.loads = mnemonic == "ldr" and first:find("^x") and "word" or "part"
    effect.clobbers = second and { second }
    return effect
  elseif number and mnemonic == "adr" then
    return { offset = number, pc = 0 }
  elseif number and mnemonic == "adrp" then
    return { offset = number, pc = 0, pc_alignment = 4096, is_partial = true }
  elseif number and (mnemonic == "mov" or mnemonic == "movz") then
    return { offset = number, is_absolute = true, is_partial = true }
  elseif number and mnemonic == "movk" then
    return { offset = number, base = register(first), keeps = ~(0xffff << shift) }
  elseif mnemonic == "add" or mnemonic == "mov" then
    return sum_of(rest)
  end
  return {}
end

---@param mnemonic string
---@param operands string
---@return lope.Effect
local function effect_of(mnemonic, operands)
  local effect, first, rest = branch(mnemonic, operands), operands:match("^(%w+), (.*)")
  if effect or not first or mnemonic:find("^st") or mnemonic:find("^c?cm[pn]$") or mnemonic == "tst" then
    return effect or {}
  end
  effect = result_of(mnemonic, first, rest)
  effect.writes = register(first)
  return effect
end

---@type lope.Machine
return {
  triples = { "^aarch64", "^arm64" },
  step = function()
    return 4
  end,
  decoders = function()
    return { { triple = "aarch64", features = "+all" } }
  end,
  effect = effect_of,
  results = { "0", "1" },
}
