--- Sorts the words of a compiler's command line: what runs the compiler, its flags, its inputs and its output.
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- A command's words, sorted by what they are.
---@class lope.Invocation
---@field prefix string[]
---@field compiler string
---@field groups string[][] Each flag with its value, and each input alone. No -c and no -o.
---@field output string?
---@field compiles boolean
---@field words string[] All that follow the compiler, with its response files read.
---@field other string? The flag or the tool by which it builds neither an object nor an image.

local invocation = {}

local DEEPEST_RESPONSE, MOST_WORDS, LARGEST_RESPONSE = 16, 200000, 16 << 20

local BUILDS_NOTHING = compiler_flags.of_kind("other")

--- The tools that neither compile nor link. A build with one prefix for its toolchain runs them through lope cc too.
local OTHER_TOOLS = lists.index({ "ar", "as", "nm", "objcopy", "objdump", "ranlib", "readelf", "size", "strip" })

--- Adds some words to a list, with the contents of each response file in place of its name.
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

--- Some words with their response files read.
---@param words string[]
---@param directory string
---@return string[]
function invocation.expand(words, directory)
  return expand(words, directory, 0, {})
end

---@param argv string[]
---@param directory string
---@return lope.Invocation
function invocation.read(argv, directory)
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
  found.words = invocation.expand(lists.slice(argv, first + 1), directory)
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

--- Whether an output is a file, and not a stream or a device.
---@param output string
---@return boolean
function invocation.is_file(output)
  return output ~= "" and output ~= "-" and not output:find("^/dev/[^/]*$")
end

return invocation
