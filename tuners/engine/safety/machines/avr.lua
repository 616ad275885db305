--- AVR. An address is held in a pair of 8-bit registers, which goes by the lower one's number here.
--- Only lpm reads the memory that holds the code, and a pointer to code counts 16-bit words.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local Z = "30"

local ONLY_READ = lists.index(text.words("cp cpc cpi cpse tst push sbrc sbrs bst"))

---@param mnemonic string
---@param operands string
---@return lope.Effect?
local function branch(mnemonic, operands)
  local flow, distance = mnemonic:find("call$") and "call" or "jump", tonumber(operands:match("%.([+-]%d+)$") or "")
  if distance then
    return { flow = flow, offset = distance, pc = 2 }
  elseif mnemonic == "call" or mnemonic == "jmp" then
    return { flow = flow, offset = tonumber(operands), is_absolute = true }
  elseif mnemonic:find("^e?icall$") or mnemonic:find("^e?ijmp$") then
    local indirect = flow == "call" and "indirect call" or "indirect jump"
    return { flow = indirect, offset = 0, base = Z, keeps = 0xffff, shift = 1 }
  elseif mnemonic == "ret" then
    return { flow = "return" }
  elseif mnemonic == "reti" then
    return { flow = "special return" }
  end
end

---@param digits string?
---@return string? pair
---@return integer shift Of this register within it.
local function pair_of(digits)
  local number = digits and math.tointeger(tonumber(digits))
  return number and tostring(number & ~1), number and (number & 1) * 8 or 0
end

---@param mnemonic string
---@param operands string
---@return lope.Effect
local function effect_of(mnemonic, operands)
  local effect, pair, shift = branch(mnemonic, operands), pair_of(operands:match("^r(%d+)"))
  if effect or ONLY_READ[mnemonic] then
    return effect or {}
  end
  local number = tonumber(operands:match(", (%d+)$") or "")
  if mnemonic:find("^e?lpm$") then
    effect = { offset = 0, base = Z, keeps = 0xffff, loads = "part" }
  elseif mnemonic == "movw" then
    effect = { offset = 0, base = pair_of(operands:match("(%d+)$")), is_partial = true }
  elseif number and mnemonic == "ldi" and shift == 0 then -- Compilers load the low half first.
    effect = { offset = number, is_absolute = true, is_partial = true }
  elseif number and mnemonic == "ldi" then
    effect = { offset = number << 8, base = pair, keeps = 0xff, is_partial = true }
  elseif number and mnemonic == "subi" and shift == 0 then -- With sbci, it adds an index to a table's address.
    effect = { offset = 0x10000 - number, is_absolute = true, is_indexed = true, is_partial = true }
  elseif number and mnemonic == "sbci" and shift == 8 then
    effect = { offset = -(number << 8), base = pair, is_partial = true }
  elseif mnemonic == "add" or mnemonic == "adc" or mnemonic == "adiw" then
    effect = { offset = 0, base = pair, is_indexed = true, is_partial = true }
  else
    effect = {}
  end
  effect.writes = pair
  return effect
end

---@type lope.Machine
return {
  triples = { "^avr" },
  step = function()
    return 2
  end,
  decoders = function()
    return { { triple = "avr", cpu = "atxmega128a1u" }, { triple = "avr", cpu = "attiny10" } }
  end,
  effect = effect_of,
  results = { "24", "22", Z },
  wraps_at = 8192,
}
