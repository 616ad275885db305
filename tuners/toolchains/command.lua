--- A command that compiles one unit, as a build system writes it. link_command.lua reads those that link.
local Benchmark = require("lope.benchmark")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local fs = require("lope.util.fs")
local invocation = require("lope.toolchains.invocation")
local lists = require("lope.util.lists")
local process = require("lope.process")

--- A command that compiles one C or C++ file to an object.
---@class lope.Command
---@field prefix string[] What runs the compiler, such as ccache.
---@field compiler string
---@field source string
---@field output string
---@field flags string[] All but the source, -c and -o.
---@field directory string
---@field link_output string? The image, where the command is part of a link and its object has no lasting name.

local command = {}

---@param word string
---@return boolean
function command.is_source(word)
  local language = not word:find("^%-") and Benchmark.language_of(word)
  return language == "c" or language == "c++"
end

--- The flags, with the language where the compiler's name and the source's suffix disagree.
---@param compiler string
---@param source string
---@param flags string[]
---@return string[]
function command.with_language(compiler, source, flags)
  if Benchmark.language_of(source) == "c" and compiler:find("%+%+[^/]*$") then
    return lists.join({ "-xc++" }, flags)
  end
  return flags
end

---@param found lope.Invocation
---@return string[] flags
---@return string[] inputs
local function flags_and_inputs(found)
  local flags, inputs = {}, {}
  for _, group in ipairs(found.groups) do
    local into = group[1]:find("^%-.") and flags or inputs
    table.move(group, 1, #group, #into + 1, into)
  end
  return flags, inputs
end

--- Reads a command that compiles one C or C++ file to an object.
---@param argv string[]
---@param directory string
---@return lope.Command?
---@return string? why It is some other command.
function command.parse(argv, directory)
  local found = invocation.read(argv, directory)
  local flags, sources = flags_and_inputs(found)
  if found.other then
    return nil, "it is built with " .. found.other
  elseif not found.compiles or #sources ~= 1 or not command.is_source(sources[1]) then
    return nil, "it does not compile one C or C++ file"
  end
  local output = found.output or fs.name(sources[1]):gsub("%.[^.]*$", ".o")
  if not invocation.is_file(output) then
    return nil, "its output is not a file"
  end
  return {
    prefix = found.prefix,
    compiler = found.compiler,
    source = sources[1],
    output = output,
    flags = command.with_language(found.compiler, sources[1], flags),
    directory = directory,
  }
end

--- The commands that a compilation of several sources stands for; none if it is another command.
---@param argv string[]
---@param directory string
---@return string[][]
function command.split(argv, directory)
  local found = invocation.read(argv, directory)
  local flags, inputs = flags_and_inputs(found)
  if found.other or found.output or not found.compiles or #inputs < 2 then
    return {}
  end
  return lists.map(inputs, function(input)
    return lists.join(found.prefix, { found.compiler }, flags, { "-c", input })
  end)
end

--- The words of a compilation.
---@param parsed lope.Command
---@param flags string[]? In place of its own.
---@param output string? In place of its own.
---@return string[]
function command.argv(parsed, flags, output)
  return lists.join({ parsed.compiler }, flags or parsed.flags, { "-c", parsed.source, "-o", output or parsed.output })
end

--- Runs a compilation with these flags, writes none of the user's files, and returns the object.
---@param parsed lope.Command
---@param flags string[]
---@return string
function command.compile(parsed, flags)
  local scratch <close> = fs.scratch()
  local output = scratch.path .. "/" .. fs.name(parsed.output)
  local quiet = lists.join(compiler_flags.without(flags, compiler_flags.side_files), { "-w" })
  process.output(command.argv(parsed, quiet, output), { directory = parsed.directory })
  return fs.read(output)
end

--- The text that the compiler sees of a unit; nil if it cannot be preprocessed.
---@param parsed lope.Command
---@param more string[] Further flags.
---@return string?
function command.preprocess(parsed, more)
  local flags = compiler_flags.without(parsed.flags, lists.join(compiler_flags.side_files, { "%-g" }))
  local argv = lists.join({ parsed.compiler }, compiler_flags.without_precompiled(flags), more)
  local options = { directory = parsed.directory, output_limit = 1 << 30 }
  local result = process.run(lists.join(argv, { "-w", "-E", parsed.source }), options)
  return result.ok and result.stdout or nil
end

--- A command's optimisation level.
---@param parsed lope.Command
---@return string
function command.level(parsed)
  return compiler_flags.find(parsed.flags, compiler_flags.levels) or "-O0"
end

--- Whether these flags leave code generation to the linker.
---@param flags string[]
---@return boolean
function command.uses_lto(flags)
  return (compiler_flags.find(flags, compiler_flags.of_kind("lto")) or "-fno-lto") ~= "-fno-lto"
end

--- The path of a file from the project's root.
---@param path string
---@param directory string What `path` starts from.
---@param root string
---@return string
function command.relative(path, directory, root)
  path = fs.absolute(path, directory)
  path = fs.absolute(fs.name(path), core.real_path(fs.folder(path)) or fs.folder(path))
  local up = ""
  while root ~= "/" and not fs.is_below(path, root) do
    root, up = fs.folder(root), up .. "../"
  end
  return up .. path:sub(root == "/" and 2 or #root + 2)
end

--- A compilation's source, from the project's root.
---@param parsed lope.Command
---@param root string
---@return string
function command.source_from(parsed, root)
  return command.relative(parsed.source, parsed.directory, root)
end

--- The lasting file that a compilation or a link writes, from the project's root.
---@param parsed lope.Command|lope.LinkCommand
---@param root string
---@return string
function command.output_from(parsed, root)
  return command.relative(parsed.link_output or parsed.output, parsed.directory, root)
end

return command
