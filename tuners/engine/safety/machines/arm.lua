--- 32-bit Arm, in both of its instruction sets.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local M_PROFILE = "+mve.fp,+fp-armv8d16,+fp64,+8msecext,+dsp,+pacbti,+lob"
local A_PROFILE = "+neon,+fp-armv8,+fullfp16,+dotprod,+crypto,+crc,+mp,+virtualization,+trustzone"
local PROFILE_IS_M = "\7M" -- The attribute Tag_CPU_arch_profile.
local BE8 = 0x800000 -- A big-endian image with this flag has little-endian instructions.

--- Each mnemonic that matters here, without its condition and its width.
local STEMS = {}
for _, stem in ipairs(text.words("b bl bx blx bxns blxns cbz cbnz adr add adds addw sub subs subw")) do
  STEMS[stem] = stem
end
for _, stem in ipairs(text.words("mov movs movw movt lsls ldr pop ldm tbb tbh")) do
  STEMS[stem] = stem
end
for _, stem in ipairs(lists.keys(STEMS)) do
  for _, condition in ipairs(text.words("eq ne hs lo cs cc mi pl vs vc hi ls ge lt gt le")) do
    STEMS[stem .. condition] = STEMS[stem .. condition] or stem
  end
end

--- The sum of some operands, such as "r1, #4", "pc, r3" or "r2, r0, lsl #2".
---@param operands string
---@param is_thumb boolean
---@return lope.Effect
local function sum_of(operands, is_thumb)
  local first, rest = operands:match("^(%w+),? ?(.*)")
  local effect = { offset = 0, base = first }
  local digits, rotation = rest:match("^#(%-?%w+),? ?#?(%d*)$")
  if digits then
    local value, bits = tonumber(digits) or 0, tonumber(rotation) or 0
    effect.offset = bits == 0 and value or (value >> bits | value << (32 - bits)) & 0xffffffff
  elseif rest:find("^%w+$") then
    effect.addend = rest
  elseif rest ~= "" then
    effect.is_indexed = true
  end
  if effect.base == "pc" or effect.addend == "pc" then
    effect.pc, effect.pc_alignment = is_thumb and 4 or 8, digits and 4 or nil
    effect.base, effect.addend = effect.base ~= "pc" and effect.base or effect.addend, nil
  end
  return effect
end

---@param stem string?
---@param operands string
---@param is_thumb boolean
---@return lope.Effect?
local function branch(stem, operands, is_thumb)
  local distance, pc = tonumber(operands:match("#(%-?%d+)$") or ""), is_thumb and 4 or 8
  if stem == "b" or stem == "cbz" or stem == "cbnz" then
    return { flow = "jump", offset = distance, pc = pc }
  elseif distance and (stem == "bl" or stem == "blx") then
    return { flow = "call", offset = distance, pc = pc, pc_alignment = stem == "blx" and 4 or nil }
  elseif stem == "blx" or stem == "blxns" then
    return { flow = "indirect call", offset = 0, base = operands }
  elseif stem == "bx" and operands == "pc" then -- It goes on with the next word, in Arm's instructions.
    return {}
  elseif stem == "bx" then
    return operands == "lr" and { flow = "return" } or { flow = "indirect jump", offset = 0, base = operands }
  elseif stem == "tbb" or stem == "tbh" then
    return { flow = "table" }
  elseif stem == "bxns" or operands:find("pc} ^", 1, true) then
    return { flow = "special return" }
  elseif (stem == "subs" or stem == "movs") and operands:find("^pc, lr") then
    return { flow = "special return" }
  elseif operands:find("^pc, lr$") or operands:find("^pc, %[sp") or operands:find("pc}$") then
    return { flow = "return" }
  end
end

--- What an instruction that is no branch puts in its first operand.
---@param mnemonic string
---@param stem string?
---@param first string
---@param rest string The other operands.
---@param is_thumb boolean
---@return lope.Effect
local function result_of(mnemonic, stem, first, rest, is_thumb)
  local number = tonumber(rest:match("^#(%-?%w+)$") or "")
  if mnemonic:find("^v?ldr") and rest:find("%[.*%]") then
    local effect = sum_of(rest:match("%[(.*)%]"), is_thumb)
    effect.loads = stem == "ldr" and "word" or "part"
    return effect
  elseif number and stem == "movt" then
    return { offset = number << 16, base = first, keeps = 0xffff }
  elseif number and (stem == "mov" or stem == "movs" or stem == "movw") then
    return { offset = number, is_absolute = true, is_partial = true }
  elseif number and stem == "adr" then
    return { offset = number, pc = is_thumb and 4 or 8, pc_alignment = 4 }
  elseif (stem == "mov" or stem == "movs") and rest:find("^%w+$") then
    return sum_of(rest, is_thumb)
  elseif stem == "lsls" and rest:find("#%d+$") then -- Armv6-M builds an address byte by byte.
    return { offset = 0, base = rest:match("^%w+"), shift = tonumber(rest:match("%d+$")), is_partial = true }
  elseif stem and (stem:find("^add") or stem:find("^sub") and rest:find("^[%w, ]*#%d+$")) then
    local effect = sum_of(rest:find("^%w+, ") and rest or first .. ", " .. rest, is_thumb)
    effect.offset = stem:find("^sub") and -effect.offset or effect.offset
    return effect
  end
  return {}
end

---@param mnemonic string
---@param operands string
---@param is_thumb boolean
---@return lope.Effect
local function effect_of(mnemonic, operands, is_thumb)
  if mnemonic == "eret" or mnemonic:find("^rfe") then
    return { flow = "special return" }
  end
  local stem = STEMS[mnemonic:match("^[^.]*")]
  local effect = branch(stem, operands, is_thumb)
  if effect then
    return effect
  elseif stem == "pop" or stem == "ldm" then
    return { clobbers = text.words((operands:match("{(.*)}"):gsub(",", ""))) }
  end
  local first, rest = operands:match("^(%w+), (.*)")
  if not first or mnemonic:find("^v?st") or mnemonic:find("^cm[pn]") or mnemonic:find("^t[se][tq]") then
    return {}
  end
  effect = result_of(mnemonic, stem, first, rest, is_thumb)
  if first ~= "pc" then
    effect.writes = first
  elseif effect.pc and not effect.loads and (effect.base or effect.is_indexed) then
    effect = { flow = "table", offset = 0, pc = effect.pc, base = effect.base } -- Or a veneer's jump.
  else
    effect.flow = "indirect jump"
  end
  return effect
end

---@type lope.Machine
return {
  triples = { "^arm", "^thumb" },
  step = function(is_thumb)
    return is_thumb and 2 or 4
  end,
  decoders = function(layout, is_thumb)
    local order = layout.is_big_endian and layout.flags & BE8 == 0 and ",+big-endian-instructions" or ""
    if not is_thumb then
      return { { triple = "armv8.2a", features = A_PROFILE .. order }, { triple = "armv7a", features = order:sub(2) } }
    end
    local m_profile = { triple = "thumbv8.1m.main", features = M_PROFILE .. order }
    local a_profile = { triple = "thumbv8.2a", features = A_PROFILE .. order }
    local older = { triple = "thumbv7a", features = order:sub(2) } -- Armv8 dropped the coprocessors.
    if layout.attributes:find(PROFILE_IS_M, 1, true) then
      return { m_profile, a_profile, older }
    end
    return { a_profile, m_profile, older }
  end,
  effect = effect_of,
  results = { "r0", "r1" },
}
