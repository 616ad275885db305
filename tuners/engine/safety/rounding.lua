--- Finds the floating-point code whose results depend on how it is optimised.
---
--- Each operation rounds in one defined way, so optimising changes no result, with three exceptions.
--- A compiler may fuse a multiplication with an addition, which then round once, and it fuses those
--- that its earlier passes have left side by side. The x87 keeps more digits in a register than in
--- memory. And -ffast-math lets any pass regroup a sum.
local compiler_flags = require("lope.compiler_flags")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local rounding = {}

--- Patterns for a machine's floating-point instructions.
---@class lope.FloatInstructions
---@field fused string[]
---@field products string[] The multiplications of a processor that may also have fused instructions.
---@field others string[]
---@field extended string[]? Those that round to more digits than their operands have.

local words = text.words

local X86 = {
  fused = words("vfn?madd vfn?msub"),
  products = words("vmul[sp]"),
  others = words("v?add[sp] v?sub[sp] v?mul[sp] v?div[sp] fadd fsub fmul fdiv"),
}
local NONE = { fused = {}, products = {}, others = {} }

---@type table<string, lope.FloatInstructions>
local MACHINES = {
  x86_64 = X86,
  x86 = lists.merge(X86, { extended = words("fi?add fi?sub fi?mul fi?div") }),
  arm = { fused = words("vfn?m[as]"), products = words("vn?m[ul][las]%a*%.f"), others = words("v%a+%.f") },
  aarch64 = {
    fused = words("fn?ml[as] fn?mad fn?msu?b"),
    products = words("fn?mul"),
    others = words("fadd fsub fdiv"),
  },
  riscv = {
    fused = words("v?fw?n?ma[dc] v?fw?n?ms[ua]"),
    products = words("v?fw?mul"),
    others = words("v?fadd v?fsub v?fdiv"),
  },
  avr = NONE,
  wasm = NONE,
}

local SOFT_ROUTINES = words("__aeabi_[fd]r?sub __aeabi_[fd]add __aeabi_[fd]mul __aeabi_[fd]div __%l+[sdt][fc]3$")
local X87 = words("%-mfpmath=.*387 %-mfpmath=both %-mno%-sse2?$")
local FAST_MATH = words([[
  %-Ofast$ %-ffast%-math$ %-funsafe%-math%-optimizations$ %-fassociative%-math$ %-freciprocal%-math$
  %-ffp%-model=fast %-ffp%-model=aggressive %-fno%-signed%-zeros$ %-ffinite%-math%-only$
]])

---@param names table<string, any>
---@param patterns string[]
---@return boolean
local function has_any(names, patterns)
  for name in pairs(names) do
    if compiler_flags.matches(name, patterns) then
      return true
    end
  end
  return false
end

--- Whether the flags keep a compiler from fusing across statements. gcc does not in ISO C.
---@param flags string[]
---@return boolean
local function forbids_fusing(flags)
  local contraction = compiler_flags.find(flags, { "%-ffp%-contract=" })
  if contraction then
    return contraction == "-ffp-contract=off"
  end
  local standard = compiler_flags.find(flags, { "%-std=" }) or ""
  return compiler_flags.matches(standard, { "%-std=c%d", "%-std=iso" })
end

--- The hazards `fusable` and `loose_rounding` of a file.
---@param code lope.Listing
---@param flags string[] The user's.
---@return lope.Hazards
function rounding.hazards(code, flags)
  local known = not code.blind_spot and MACHINES[code.machine]
  local function has(kind)
    return not known or has_any(code.mnemonics, known[kind] or {}) -- Code that cannot be read may hold anything.
  end
  local hazards, multiplies = {}, has("fused") or has("products")
  local computes = multiplies or has("others") or code.machine == "wasm" or has_any(code.by_name, SOFT_ROUTINES)
  if known and has("fused") or multiplies and not forbids_fusing(flags) then
    hazards.fusable = "it could change which multiplications are fused with additions, and so how they round"
  end
  local fast = compiler_flags.find(flags, FAST_MATH)
  if fast and computes then
    hazards.loose_rounding = ("under %s it could change how floating-point code rounds"):format(fast)
  elseif multiplies and compiler_flags.find(flags, { "%-ffp%-contract=" }) == "-ffp-contract=fast" then
    hazards.loose_rounding = "under -ffp-contract=fast it could change how floating-point code rounds"
  elseif known and has("extended") or computes and compiler_flags.find(flags, X87) then
    hazards.loose_rounding = "it could change which values stay in the x87's registers, and so how they round"
  end
  return hazards
end

return rounding
