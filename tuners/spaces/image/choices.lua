--- The flags that may shrink an image, and that Lope leaves to the user. Each changes what the build
--- promises, or is safe only on a condition that Lope cannot check. advice.lua measures them.
local compiler_flags = require("lope.compiler_flags")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local relaxation = require("lope.build.relaxation")

---@class lope.Choice
---@field flags string As the user would write them.
---@field condition string? On which it is safe.
---@field compiling string[]? For every unit that may be tuned.
---@field linking string[]
---@field is_lto boolean? It has the link generate the units' code.
---@field is_clang boolean? It has clang compile them.
---@field replaced string[]? Patterns for the libraries that it exchanges for others.

local choices = {}

--- The option for shared prologues, by machine.
local PROLOGUES = { avr = "-mcall-prologues", riscv = "-msave-restore" }

--- gcc's option against aligning arrays further than their types ask, by machine.
local DATA_ALIGNMENT = { riscv = "-malign-data=natural", x86 = "-malign-data=abi", x86_64 = "-malign-data=abi" }

local NEWLIB = { ".*/lib[cg]%.a", ".*/lib[cg]_nano%.a", ".*/libs[tu][dp]c%+%+" }

--- A choice of one flag, for the compilations and for the code that a link generates.
---@param image lope.Image
---@param flag string
---@param condition string
---@return lope.Choice
local function of_compiler(image, flag, condition)
  local linking = image.uses_lto and not image.link.command.is_bare and { flag } or {}
  return { flags = flag, condition = condition, compiling = { flag }, linking = linking }
end

---@param option string
---@param condition string?
---@return lope.Choice
local function of_linker(option, condition)
  return { flags = "-Wl," .. option, condition = condition, linking = linker.pass(option) }
end

--- Whether the search could give a setting to every unit.
---@param image lope.Image
---@param name string
---@return boolean
local function is_searched(image, name)
  return image.way ~= nil and not lists.any(image.way.spaces, function(space)
    return not space.by_name[name]
  end)
end

--- The choices that suit an image. Time may run out, so those that usually save most for their time come first.
---@param image lope.Image
---@return lope.Choice[]
function choices.of(image)
  local link, machine, found = image.link.command, image.baseline.image.layout.machine, {}
  local family, is_gcc = linker.family(link), image.family == "gcc"
  local flags = lists.join(link.words, table.unpack(lists.pluck(lists.pluck(image:open_units(), "command"), "flags")))
  local function has(...)
    return compiler_flags.find(flags, { ... }) ~= nil
  end
  local function add(is_open, choice)
    found[#found + 1] = is_open and choice or nil
  end

  add(machine == "avr" and not relaxation.settled_by(link) and not is_searched(image, relaxation.PARAMETER), {
    flags = "-mrelax",
    condition = "no code counts on the size or time of a jmp or call",
    linking = relaxation.flags(),
  })
  -- gcc reaches neighbouring variables from one address, but not if each has a section of its own.
  local has_data_sections = compiler_flags.find(link.words, { "%-fdata%-sections$" })
  add(is_gcc and image.uses_lto and has_data_sections and machine ~= "avr", {
    flags = "-fno-data-sections in the link",
    condition = "the linker script picks no variable by the name of its section",
    linking = { "-fno-data-sections" },
  })
  add(family == "lld" and not has("%-Wl,.*%-%-icf", "%-%-icf"), of_linker("--icf=safe"))
  add(family ~= "wasm" and not has("%-Wl,.*%-gc%-sections", "%-%-?gc%-sections"), {
    flags = "-ffunction-sections -fdata-sections -Wl,--gc-sections",
    compiling = { "-ffunction-sections", "-fdata-sections" },
    linking = linker.pass("--gc-sections"),
  })
  local has_full_newlib = lists.any(image.baseline.image.pieces, function(piece)
    return piece.file:find("/lib[cg]%.a%(libc?_a%-")
  end)
  add(is_gcc and has_full_newlib and not link.is_bare, {
    flags = "--specs=nano.specs",
    condition = "printf needs no floats, long long or C99 formats",
    compiling = { "--specs=nano.specs" },
    linking = { "--specs=nano.specs" },
    replaced = NEWLIB,
  })
  local prologues = (is_gcc or machine == "riscv") and PROLOGUES[machine]
  if prologues and not has("%-m[no-]*call%-prologues", "%-m[no-]*save%-restore") then
    local condition = "no loop of tail calls or global register variable forbids it"
    add(not is_searched(image, prologues), of_compiler(image, prologues, condition))
  end
  add(machine == "riscv" and has("%-mno%-relax$", "%-Wl,.*%-no%-relax", "%-%-no%-relax$"), {
    flags = "-mrelax in place of -mno-relax",
    condition = "start-up code sets gp before anything uses it",
    compiling = { "-mrelax" },
    linking = lists.join(link.is_bare and {} or { "-mrelax" }, linker.pass("--relax")),
  })
  add(
    not image.uses_lto and not link.is_bare,
    { flags = "-flto", compiling = { "-flto" }, linking = { "-flto" }, is_lto = true }
  )
  add(is_gcc and family == "gnu" and not link.is_bare and machine ~= "avr", {
    flags = "clang -Oz -flto in place of gcc",
    condition = "your tests pass with it",
    compiling = {},
    linking = {},
    is_lto = true,
    is_clang = true,
  })
  add(family == "lld" and not has("%-Wl,.*%-O2"), of_linker("-O2"))
  add(
    family ~= "wasm" and not has("%-.*%-sort%-section"),
    of_linker("--sort-section=alignment", "nothing relies on the order of sections")
  )
  add(
    machine == "arm" and has("%-mno%-unaligned%-access$"),
    of_compiler(image, "-munaligned-access", "the chip and all its memories allow that")
  )
  if is_gcc and DATA_ALIGNMENT[machine] and not has("%-malign%-data=") then
    add(true, of_compiler(image, DATA_ALIGNMENT[machine], "no array is read through a wider type"))
  end
  return found
end

return choices
