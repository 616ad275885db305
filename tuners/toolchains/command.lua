--- One compiler command, as a build system writes it: a compilation or a link.
local Benchmark = require("lope.benchmark")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

--- A command that compiles one C or C++ file to an object.
---@class lope.Command
---@field prefix string[] What runs the compiler, such as ccache.
---@field compiler string
---@field source string
---@field output string
---@field flags string[] All but the source, -c and -o.
---@field directory string
---@field link_output string? The image, where the command is part of a link and its object has no lasting name.

--- A command that links.
---@class lope.LinkCommand
---@field prefix string[]
---@field compiler string
---@field words string[] All but -o. Each word for the linker has a -Wl, of its own, even where `is_bare`.
---@field is_bare boolean? `compiler` is the linker itself.
---@field output string
---@field directory string

local command = {}

local DEEPEST_RESPONSE, MOST_WORDS, LARGEST_RESPONSE = 16, 200000, 16 << 20

local BUILDS_NOTHING = compiler_flags.of_kind("other")

--- The tools that neither compile nor link. A build with one prefix for its toolchain runs them through lope cc too.
local OTHER_TOOLS = lists.index({ "ar", "as", "nm", "objcopy", "objdump", "ranlib", "readelf", "size", "strip" })

---@param words string[]
---@param directory string
---@param depth integer
---@param into string[]
---@return string[]
local function expand(words, directory, depth, into)
  for _, word in ipairs(words) do
    local name = word:match("^@(.+)")
    local path = name and fs.absolute(name, directory)
    if path and fs.kind(path) then
      if depth >= DEEPEST_RESPONSE then
        errors.fail("the response file '%s' nests deeper than %d", name, DEEPEST_RESPONSE)
      end
      local inner, why = text.split_command(text.decode(fs.read_at_most(path, LARGEST_RESPONSE)))
      if not inner then
        return errors.fail("cannot read '%s': %s", name, why)
      end
      expand(inner, directory, depth + 1, into)
    elseif #into == MOST_WORDS then
      errors.fail("the command has over %d words", MOST_WORDS)
    else
      table.insert(into, word)
    end
  end
  return into
end

--- A command's words, sorted by what they are.
---@class lope.Invocation
---@field prefix string[]
---@field compiler string
---@field groups string[][] Each flag with its value, and each input alone. No -c and no -o.
---@field output string?
---@field compiles boolean
---@field words string[] All that follow the compiler, with its response files read.
---@field other string? The flag or the tool by which it builds neither an object nor an image.

---@param argv string[]
---@param directory string
---@return lope.Invocation
local function read(argv, directory)
  local first, prefix = 1, {}
  while true do
    local name = fs.name(argv[first] or "")
    if name == "lope" then
      first = first + 2
    elseif name == "ccache" or name == "sccache" or name == "distcc" then
      table.insert(prefix, argv[first])
      first = first + 1
    else
      break
    end
  end
  local found = { prefix = prefix, compiler = argv[first] or "", groups = {}, compiles = false }
  local tool = fs.name(found.compiler):gsub("%-[%d.]+$", ""):match("[^-]*$")
  found.other = OTHER_TOOLS[tool] and tool
  found.words = expand(lists.slice(argv, first + 1), directory, 0, {})
  for _, written in ipairs(compiler_flags.group(found.words)) do
    local group = compiler_flags.shortened(written)
    local word = group[1]
    if compiler_flags.matches(word, BUILDS_NOTHING) or group[2] == "-emit-pch" then
      found.other = group[2] or word
    elseif compiler_flags.lacks_value(group) then -- The compiler itself will say so.
      found.other = word
    elseif word:find("^%-x") and table.concat(group):find("header$") then
      found.other = table.concat(group, " ")
    elseif word == "-c" then
      found.compiles = true
    elseif word:find("^%-o") and not word:find("^%-obj") then
      found.output = group[2] or word:sub(3)
    else
      table.insert(found.groups, group)
    end
  end
  return found
end

---@param word string
---@return boolean
function command.is_source(word)
  local language = not word:find("^%-") and Benchmark.language_of(word)
  return language == "c" or language == "c++"
end

---@param output string
---@return boolean
local function is_file(output)
  return output ~= "" and output ~= "-" and not output:find("^/dev/[^/]*$")
end

--- The flags, with the language where the compiler's name and the source's suffix disagree.
---@param compiler string
---@param source string
---@param flags string[]
---@return string[]
local function with_language(compiler, source, flags)
  if Benchmark.language_of(source) == "c" and compiler:find("%+%+[^/]*$") then
    return lists.join({ "-xc++" }, flags)
  end
  return flags
end

--- Reads a command that compiles one C or C++ file to an object.
---@param argv string[]
---@param directory string
---@return lope.Command?
---@return string? why It is some other command.
function command.parse(argv, directory)
  local found, flags, sources = read(argv, directory), {}, {}
  for _, group in ipairs(found.groups) do
    local into = group[1]:find("^%-.") and flags or sources
    table.move(group, 1, #group, #into + 1, into)
  end
  if found.other then
    return nil, "it is built with " .. found.other
  elseif not found.compiles or #sources ~= 1 or not command.is_source(sources[1]) then
    return nil, "it does not compile one C or C++ file"
  end
  local output = found.output or fs.name(sources[1]):gsub("%.[^.]*$", ".o")
  if not is_file(output) then
    return nil, "its output is not a file"
  end
  return {
    prefix = found.prefix,
    compiler = found.compiler,
    source = sources[1],
    output = output,
    flags = with_language(found.compiler, sources[1], flags),
    directory = directory,
  }
end

--- The commands that a compilation of several sources stands for; none if it is another command.
---@param argv string[]
---@param directory string
---@return string[][]
function command.split(argv, directory)
  local found, flags, inputs = read(argv, directory), {}, {}
  for _, group in ipairs(found.groups) do
    local into = group[1]:find("^%-.") and flags or inputs
    table.move(group, 1, #group, #into + 1, into)
  end
  if found.other or found.output or not found.compiles or #inputs < 2 then
    return {}
  end
  return lists.map(inputs, function(input)
    return lists.join(found.prefix, { found.compiler }, flags, { "-c", input })
  end)
end

--- Whether a program is a linker, and not a compiler's driver.
---@param program string
---@return boolean
local function is_linker(program)
  local name = "-" .. fs.name(program):gsub("%-[%d.]+$", "")
  return name:find("%-ld$") ~= nil or name:find("%-ld%.%a+$") ~= nil
end

--- The words of a driver's link, with each word for the linker by itself.
---@param groups string[][]
---@param directory string
---@return string[]
local function link_words(groups, directory)
  local words = {}
  for _, group in ipairs(groups) do
    local passed = group[1] == "-Xlinker" and { group[2] } or {}
    for word in (group[1]:match("^%-Wl,(.*)") or ""):gmatch("[^,]+") do
      table.insert(passed, word)
    end
    for _, word in ipairs(expand(passed, directory, 0, {})) do
      table.insert(words, "-Wl," .. word)
    end
    if not passed[1] then
      table.move(group, 1, #group, #words + 1, words)
    end
  end
  return words
end

--- Reads a command of the linker itself.
---@param found lope.Invocation
---@param directory string
---@return lope.LinkCommand?
local function parse_bare_link(found, directory)
  local words, output, has_input = {}, "a.out", false
  for i, word in ipairs(found.words) do
    if found.words[i - 1] == "-o" or found.words[i - 1] == "--output" or word:find("^%-%-output=") then
      output = word:gsub("^%-%-output=", "")
    elseif word ~= "-o" and word ~= "--output" then
      table.insert(words, "-Wl," .. word)
      has_input = has_input or fs.kind(fs.absolute(word:gsub("^%-T", ""), directory)) == "file"
    end
  end
  if has_input and is_file(output) then
    local link = { prefix = {}, compiler = found.compiler, words = words, output = output, directory = directory }
    return lists.merge(link, { is_bare = true })
  end
end

--- Reads a command that links.
---@param argv string[]
---@param directory string
---@return lope.LinkCommand?
function command.parse_link(argv, directory)
  local found = read(argv, directory)
  if is_linker(found.compiler) then
    return parse_bare_link(found, directory)
  end
  local has_input = lists.any(found.groups, function(group)
    return not group[1]:find("^%-") or group[1]:find("^%-l") or group[1]:find("^%-Wl,.*[@.]")
  end)
  local output = found.output or "a.out"
  if found.other or found.compiles or not has_input or not is_file(output) then
    return nil
  end
  local words = link_words(found.groups, directory)
  return { prefix = found.prefix, compiler = found.compiler, words = words, output = output, directory = directory }
end

--- Takes the compilations out of a link that names sources. The link then names their objects.
---@param link lope.LinkCommand
---@param folder string For those objects.
---@return lope.Command[] compilations
---@return lope.LinkCommand
function command.split_link(link, folder)
  local compilations, words = {}, {}
  local flags, has_language = command.compiling_flags(link), compiler_flags.find(link.words, { "%-x" })
  for _, group in ipairs(compiler_flags.group(link.words)) do
    local source = group[1]
    if command.is_source(source) and not has_language then
      group = { ("%s/%d-%s.o"):format(folder, #compilations + 1, fs.name(source)) }
      table.insert(compilations, {
        prefix = {},
        compiler = link.compiler,
        source = source,
        output = group[1],
        flags = with_language(link.compiler, source, flags),
        directory = link.directory,
        link_output = link.output,
      })
    end
    table.move(group, 1, #group, #words + 1, words)
  end
  return compilations, lists.merge(link, { words = words })
end

--- The flags of a link that would also go to a compilation.
---@param link lope.LinkCommand
---@return string[]
function command.compiling_flags(link)
  return compiler_flags.without(link.words, lists.join(compiler_flags.of_kind("linking"), { "[^-]" }))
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
