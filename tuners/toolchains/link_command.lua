--- A command that links, as a build system writes it: through a compiler's driver, or to the linker itself.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local fs = require("lope.util.fs")
local invocation = require("lope.toolchains.invocation")
local lists = require("lope.util.lists")

---@class lope.LinkCommand
---@field prefix string[]
---@field compiler string
---@field words string[] All but -o. Each word for the linker has a -Wl, of its own, even where `is_bare`.
---@field is_bare boolean? `compiler` is the linker itself.
---@field output string
---@field directory string

local link_command = {}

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
    for _, word in ipairs(invocation.expand(passed, directory)) do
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
  if has_input and invocation.is_file(output) then
    local link = { prefix = {}, compiler = found.compiler, words = words, output = output, directory = directory }
    return lists.merge(link, { is_bare = true })
  end
end

--- Reads a command that links.
---@param argv string[]
---@param directory string
---@return lope.LinkCommand?
function link_command.parse(argv, directory)
  local found = invocation.read(argv, directory)
  if is_linker(found.compiler) then
    return parse_bare_link(found, directory)
  end
  local has_input = lists.any(found.groups, function(group)
    return not group[1]:find("^%-") or group[1]:find("^%-l") or group[1]:find("^%-Wl,.*[@.]")
  end)
  local output = found.output or "a.out"
  if found.other or found.compiles or not has_input or not invocation.is_file(output) then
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
function link_command.split(link, folder)
  local compilations, words = {}, {}
  local flags, has_language = link_command.compiling_flags(link), compiler_flags.find(link.words, { "%-x" })
  for _, group in ipairs(compiler_flags.group(link.words)) do
    local source = group[1]
    if command.is_source(source) and not has_language then
      group = { ("%s/%d-%s.o"):format(folder, #compilations + 1, fs.name(source)) }
      table.insert(compilations, {
        prefix = {},
        compiler = link.compiler,
        source = source,
        output = group[1],
        flags = command.with_language(link.compiler, source, flags),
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
function link_command.compiling_flags(link)
  return compiler_flags.without(link.words, lists.join(compiler_flags.of_kind("linking"), { "[^-]" }))
end

return link_command
