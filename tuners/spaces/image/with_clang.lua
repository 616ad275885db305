--- Builds an image of gcc's with Lope's clang and LTO instead, to measure that as advice.
---
--- Only the compiler changes. The units see gcc's system headers, and the link is the user's own, with LLVM's
--- plug-in in place of gcc's. So the libraries and the linker script stay as they are.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

local with_clang = {}

--- Flags for gcc's own driver, its LTO and its debug information.
local OF_GCC = text.words("%-%-?specs %-flto %-fwhole%-program %-f[no-]*use%-linker%-plugin %-g %-W %-%-param")

--- The flags that give clang the target and the system headers which gcc has for a unit.
---@param parsed lope.Command
---@return string[]
local function surroundings(parsed)
  local function ask(...)
    local choosing = compiler_flags.only(parsed.flags, { "%-m", "%-%-?specs", "%-%-sysroot", "%-nostdinc" })
    local argv = lists.join({ compilers.locate(parsed.compiler, parsed.directory) }, choosing, { ... })
    return process.run(argv, { input = "", directory = parsed.directory, environment = { "LC_ALL=C" } })
  end
  local is_cxx = require("lope.benchmark").language_of(parsed.source) == "c++"
  local answer, triple = ask("-dM", "-E", "-v", is_cxx and "-xc++" or "-xc", "-"), text.trim(ask("-dumpmachine").stdout)
  if answer.stdout:find("__riscv_xlen 32") then
    triple = triple:gsub("^riscv64", "riscv32")
  end
  local flags =
    { "--target=" .. triple, "-nostdlibinc", answer.stdout:find("MINIMAL_ENUM 1") and "-fshort-enums" or nil }
  for folder in (answer.stderr:match("<%.%.%.> search starts here:(.-)End of search") or ""):gmatch("\n ([^\n]+)") do
    table.insert(flags, "-idirafter" .. folder)
  end
  return flags
end

--- Compiles a unit to bitcode, without the flags that clang does not know.
---@param parsed lope.Command
---@param more string[]
---@return string bytes
local function compile(parsed, more)
  local theirs =
    compiler_flags.without(compiler_flags.without_level(compiler_flags.without_precompiled(parsed.flags)), OF_GCC)
  local flags = lists.join(more, theirs, { "-Oz", "-flto", "-Wno-everything" })
  local as_clang = lists.merge(parsed, { compiler = tools.find("clang") })
  local bytes, why = errors.protect(command.compile, as_clang, flags)
  if bytes then
    return bytes
  end
  local known = lists.filter(flags, function(flag)
    return not (flag:find("^%-[fm]") and why:find("'" .. flag .. "'", 1, true))
  end)
  if #known == #flags then
    errors.fail("%s", why)
  end
  return command.compile(as_clang, known)
end

--- The image, with clang for each unit that may be tuned. It fails where the sources need gcc.
---@param image lope.Image
---@return lope.BuiltImage
function with_clang.build(image)
  local clang = errors.expect(core.real_path(fs.which(tools.find("clang")) or ""), "clang is not installed")
  local plugin, objects, known = fs.folder(fs.folder(clang)) .. "/lib/LLVMgold.so", {}, {}
  errors.expect(fs.kind(plugin), "LLVM's plug-in for GNU ld is not installed")
  for _, unit in ipairs(image.units) do
    local parsed, bytes = unit.command, nil
    if not unit.note then
      local key = text.command(compiler_flags.only(parsed.flags, { "%-m" })) .. parsed.source:match("[^.]*$")
      known[key] = known[key] or surroundings(parsed)
      bytes = compile(parsed, known[key])
    elseif command.uses_lto(parsed.flags) then
      bytes = command.compile(parsed, lists.join(parsed.flags, { "-fno-lto", "-g0" }))
    end
    objects[unit.hash] = bytes and inputs.store(image.scratch.path, bytes)
  end
  local options = linker.pass("-plugin=" .. plugin, "-plugin-opt=-function-sections", "-plugin-opt=-data-sections")
  return image:link_with({ objects = objects, after = lists.join({ "-fno-lto", "-fno-use-linker-plugin" }, options) })
end

return with_clang
