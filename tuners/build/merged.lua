--- clang's LTO: the one module that the linker makes of an image's bitcode, with every symbol that
--- nothing outside it needs made internal.
local Benchmark = require("lope.benchmark")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local link_command = require("lope.toolchains.link_command")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local tools = require("lope.llvm.tools")

local merged = {}

--- The options for the linker's LTO that Lope may ignore: a driver adds them by itself, or they change no code.
local USUAL_OPTIONS = { "O[1-3sz]$", "mcpu=", "thinlto", "jobs=", "lto%-partitions=", "save%-temps", "cache" }

--- The driver's flags that ask for work that only the linker's own LTO does.
local OWN_LTO_FLAGS = { "%-fwhole%-program%-vtables", "%-fpass%-" }

--- Picks the flags that rule edits in or out. A tuning file holds them as the image's `choices`.
---@param flags string[]
---@return string[]
function merged.choices(flags)
  return lists.keys(lists.index(compiler_flags.only(flags, compiler_flags.of_kind("choice"))))
end

--- The options that a link gives to the linker's LLVM, as flags of clang's. It fails if the link asks
--- for something that Lope's own code generation would leave undone.
---@param link lope.LinkCommand
---@return string[]
function merged.llvm_flags(link)
  local flags, own = {}, linker.options(link, "own_lto")[1]
  local unknown = own and "--" .. own.name or compiler_flags.find(link.words, OWN_LTO_FLAGS)
  for _, option in ipairs(linker.options(link, "llvm")) do
    local value = option.value or ""
    if value:find("^%-") then
      flags = lists.join(flags, { "-mllvm", value })
    elseif not compiler_flags.matches(value, USUAL_OPTIONS) then
      unknown = "-plugin-opt=" .. value
    end
  end
  unknown = unknown or compiler_flags.untunable_in(link.words)
  if unknown then
    errors.fail("only the linker's own LTO knows what to do with %s", unknown)
  end
  return flags
end

--- Adds a replacement for each object of ThinLTO's, since a linker keeps those out of the module that it
--- merges. Such an object is an ordinary one once opt has written it again without its summary.
---@param link lope.Link
---@param objects table<string, string|false>
---@param own table<string, any> The objects that Lope has compiled for the merged module, by hash.
---@return table<string, string|false>
local function without_thin_lto(link, objects, own)
  local replaced = lists.merge(objects)
  for hash in pairs(link:bitcode(objects)) do
    local file = objects[hash] or link.store .. "/" .. hash
    -- Bitcode for full LTO has a module flag of this name, which is off. ThinLTO's has none.
    if not own[hash] and not fs.read(file):find("ThinLTO", 1, true) then
      replaced[hash] = link.stand_ins:product("full " .. file, {}, function(path)
        process.output({ tools.find("opt"), "-preserve-bc-uselistorder", file, "-o", path })
      end)
    end
  end
  return replaced
end

--- Has the linker resolve the module, and stop before it optimises.
---@param link lope.Link
---@param objects table<string, string|false>
---@param own table<string, any> The objects that Lope has compiled for the module, by the link's hashes.
---@return lope.Linked linked Its `bytes` are the bitcode.
function merged.resolve(link, objects, own)
  local changes = { objects = without_thin_lto(link, objects, own) }
  changes.after = linker.pass("-plugin-opt=O0", "-plugin-opt=emit-llvm")
  if linker.is_for_wasm(link.command) then
    changes.after, changes.suffix = linker.pass("--lto-O0", "--save-temps"), ".0.2.internalize.bc"
  end
  local linked = link:try(changes)
  if not linked.bytes:find("^BC") then
    errors.fail("the linker does not give the merged module, as lld and GNU ld do")
  end
  return linked
end

--- The module as the llvm environment takes it. Its target and its ABI are the bitcode's own, as they
--- are for the linker's LTO, whatever the link's command says.
---@param link lope.LinkCommand
---@param path string Of its bitcode.
---@param choices string[]
---@return lope.Benchmark
function merged.benchmark(link, path, choices)
  local target = compiler_flags.only(link_command.compiling_flags(link), compiler_flags.of_kind("target"))
  local flags = lists.join(
    merged.choices(choices),
    compiler_flags.without(target, compiler_flags.of_kind("abi")),
    merged.llvm_flags(link),
    { "-ffunction-sections", "-fdata-sections" } -- The linker's own LTO always makes these sections.
  )
  local benchmark = Benchmark.new({ sources = path, flags = flags, directory = "/" })
  benchmark.compiler = not link.is_bare and compilers.locate(link.compiler, link.directory) or nil
  benchmark.name, benchmark.is_merged = link.output:match("[^/]*$"), true
  return benchmark
end

--- The changes that put machine code in place of all the bitcode.
---@param link lope.Link
---@param objects table<string, string|false> Those that are replaced already.
---@param added string[]
---@param position lope.LinkPosition?
---@return lope.LinkChanges
function merged.replacing(link, objects, added, position)
  local replaced = lists.merge(objects)
  for hash in pairs(link:bitcode(objects)) do
    replaced[hash] = false
  end
  return { objects = replaced, added = added, position = position }
end

return merged
