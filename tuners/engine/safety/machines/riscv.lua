--- RISC-V of either width.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- For a file that does not name its extensions, and for assembly that uses more than it names.
local GENERAL = "+m,+a,+f,+d,+c,+zicsr,+zifencei,+zba,+zbb,+zbc,+zbs,+zicbom,+zicboz,+v"

local BRANCHES = lists.index(text.words("j beq bne blt bge bltu bgeu beqz bnez blez bgez bltz bgtz"))
local RETURNS = lists.index(text.words("ret cm.popret cm.popretz"))

--- The 20 bits that lui and auipc take, as the number that they add.
---@param digits string
---@return integer
local function upper(digits)
  return (((math.tointeger(tonumber(digits)) or 0) ~ 0x80000) - 0x80000) << 12
end

---@param mnemonic string
---@param operands string
---@return lope.Effect?
local function branch(mnemonic, operands)
  local last = operands:match("[^ ]*$")
  if BRANCHES[mnemonic] or mnemonic == "jal" then
    return { flow = mnemonic == "jal" and "call" or "jump", offset = tonumber(last), pc = 0 }
  elseif RETURNS[mnemonic] or mnemonic == "jr" and operands == "t0" then -- An outlined function returns by t0.
    return { flow = "return" }
  elseif mnemonic == "jr" or mnemonic == "jalr" then
    local digits, base = last:match("^(%-?%d+)%((%w+)%)$")
    local flow = mnemonic == "jr" and "indirect jump" or "indirect call"
    return { flow = flow, offset = tonumber(digits or 0), base = base or last }
  elseif mnemonic == "cm.jt" or mnemonic == "cm.jalt" then
    return { flow = mnemonic == "cm.jt" and "indirect jump" or "indirect call" }
  elseif mnemonic:find("^[msu]n?ret$") then
    return { flow = "special return" }
  end
end

--- What an instruction that is no branch puts in its first operand.
---@param mnemonic string
---@param rest string The other operands.
---@return lope.Effect
local function result_of(mnemonic, rest)
  local second, third = rest:match("^([^,]*),? ?(.*)")
  local digits, base = rest:match("^(%-?%d+)%((%w+)%)$")
  if digits then
    return { offset = tonumber(digits), base = base, loads = mnemonic:find("^l[wd]$") and "word" or "part" }
  elseif mnemonic == "lui" then
    return { offset = upper(rest), is_absolute = true, is_partial = true }
  elseif mnemonic == "auipc" then
    return { offset = upper(rest), pc = 0, is_partial = true }
  elseif mnemonic == "li" then
    return { offset = tonumber(rest), is_absolute = true, is_partial = true }
  elseif mnemonic == "addi" or mnemonic == "mv" then
    return { offset = tonumber(third) or 0, base = second }
  elseif mnemonic == "add" then
    return { offset = 0, base = second, addend = third }
  elseif mnemonic:find("^sh%dadd") or mnemonic == "add.uw" then
    return { offset = 0, base = third, is_indexed = true }
  end
  return {}
end

---@param mnemonic string
---@param operands string
---@return lope.Effect
local function effect_of(mnemonic, operands)
  local effect, first, rest = branch(mnemonic, operands), operands:match("^(%w+), (.*)")
  if effect or not first or mnemonic:find("^f?s[bhwd]$") then
    return effect or {}
  end
  effect = result_of(mnemonic, rest)
  effect.writes = first ~= "zero" and first or nil
  return effect
end

---@type lope.Machine
return {
  triples = { "^riscv" },
  step = function()
    return 2
  end,
  decoders = function(layout)
    local triple, features = layout.pointer_size == 8 and "riscv64" or "riscv32", {}
    -- The attributes hold a name such as "rv32i2p1_m2p0_zicsr2p0".
    for extension in (layout.attributes:match("rv%d+([%w_]+)") or ""):gmatch("[^_]+") do
      table.insert(features, "+" .. extension:gsub("%d+p%d+$", ""))
    end
    local general = { triple = triple, features = GENERAL }
    return features[1] and { { triple = triple, features = table.concat(features, ",") }, general } or { general }
  end,
  effect = effect_of,
  results = { "a0", "a1" },
  fixed = { zero = 0, gp = "__global_pointer$" },
}
