--- clang's LTO: the one module that the linker makes of an image's bitcode, with every symbol that
--- nothing outside it needs made internal.
local Benchmark = require("lope.benchmark")
local Link = require("lope.image.link")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local merged = {}

--- Flags of a compilation that rule edits in or out. A tuning file may hold these and no others.
local CHOICES = text.words([[
  %-fno%-[a-z-]*vectorize$ %-fno%-unroll%-loops$ %-f[no-]*omit%-frame%-pointer$ %-f[no-]*jump%-tables$
  %-f[no-]*optimize%-sibling%-calls$ %-ffreestanding$ %-m[no-]*outline$ %-m[no-]*global%-merge$
]])

--- Flags of a link that say what code to generate.
local TARGETING = text.words("%-%-target %-target %-m %-%-config %-%-no%-default%-config %-femulated")

--- Those of some flags that a tuning file may hold as an image's choices.
---@param flags string[]
---@return string[]
function merged.choices(flags)
  return lists.keys(lists.index(lists.filter(flags, function(flag)
    return compiler_flags.matches(flag, CHOICES)
  end)))
end

--- Has the linker resolve the module, and stop before it optimises.
---@param link lope.Link
---@param files table<string, string>? Unoptimised bitcode, in place of the user's.
---@return string bitcode
function merged.resolve(link, files)
  local scratch <close> = fs.scratch()
  if link:is_wasm() then
    link:try({ files = files, flags = { "-Wl,--lto-O0", "-Wl,--save-temps" } }, scratch.path)
    return fs.read(("%s/out/%s.0.2.internalize.bc"):format(scratch.path, fs.name(link.command.output)))
  end
  local bitcode = link:try({ files = files, flags = { "-Wl,-plugin-opt=O0", "-Wl,-plugin-opt=emit-llvm" } })
  if not bitcode:find("^BC") then
    errors.fail("the linker does not give the merged module; link with lld or GNU ld")
  end
  return bitcode
end

--- The module as the llvm environment takes it.
---@param link lope.Link
---@param path string Of its bitcode.
---@param choices string[]
---@return lope.Benchmark
function merged.benchmark(link, path, choices)
  local flags = command.compiling_flags(link.command)
  flags = lists.join(
    merged.choices(choices),
    lists.join(table.unpack(lists.filter(compiler_flags.group(flags), function(group)
      return compiler_flags.matches(group[1], TARGETING)
    end)))
  )
  -- The linker's own LTO always makes these sections.
  flags = lists.join(flags, { "-ffunction-sections", "-fdata-sections" })
  local benchmark = Benchmark.new({ sources = path, flags = flags, directory = link.command.directory })
  benchmark.compiler = compilers.locate(link.command.compiler, link.command.directory)
  benchmark.name, benchmark.is_merged = fs.name(link.command.output), true
  return benchmark
end

--- The changes that put one object in place of all the bitcode.
---@param link lope.Link
---@param object string Its path.
---@return lope.LinkChanges
function merged.replacing(link, object)
  local files = {}
  for _, each in ipairs(link:objects()) do
    if Link.kind_of(each.file) == "bitcode" then
      files[each.file] = false
    end
  end
  return { files = files, added = { object } }
end

return merged
