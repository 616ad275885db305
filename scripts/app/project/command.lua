--- One compiler command, as a build system writes it.
local Benchmark = require("lope.benchmark")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.Command
---@field compiler string
---@field source string
---@field output string
---@field flags string[] All but the source, -c and -o.
---@field directory string

local command = {}

local DEEPEST_RESPONSE, MOST_WORDS = 16, 200000

local NOT_AN_OBJECT = text.words([[
  %-E$ %-S$ %-M$ %-MM$ %-MJ %-fsyntax%-only %-emit%- %-### %-v$ %-%-help %-%-version %-%-analyze %-save%-temps
  %-%-precompile %-fmodule %-Rpass %-arch$ %-%-$
]])

--- Flags that change nothing in the object's code, or whose effect shows in the headers' contents.
local INERT = text.words([[
  %-W[^pa] %-Wa[^,] %-Wp[^,] %-w$ %-pedantic %-pipe$ %-g %-I %-i[sqd]
  %-f[no-]*diagnostics %-f[no-]*color %-f%a+%-prefix%-map
]])

local function expand(words, directory, depth, into)
  for _, word in ipairs(words) do
    local path = word:find("^@.") and fs.absolute(word:sub(2), directory)
    if path and fs.kind(path) then
      if depth >= DEEPEST_RESPONSE then
        errors.fail("the response file '%s' nests deeper than %d", word:sub(2), DEEPEST_RESPONSE)
      end
      local inner, why = text.split_command(text.decode(fs.read(path)))
      expand(inner or errors.fail("cannot read '%s': %s", word:sub(2), why), directory, depth + 1, into)
    else
      into[#into + 1] = #into < MOST_WORDS and word or errors.fail("the command has over %d words", MOST_WORDS)
    end
  end
  return into
end

--- Reads a command that compiles one C or C++ file to an object.
---@param argv string[]
---@param directory string
---@return lope.Command?
---@return string? why It is some other command.
function command.parse(argv, directory)
  local first = 1
  while argv[first] and fs.name(argv[first]):find("^s?ccache$") or fs.name(argv[first] or "") == "lope" do
    first = first + (fs.name(argv[first]) == "lope" and 2 or 1)
  end
  local parsed, sources, compiles = { compiler = argv[first], flags = {}, directory = directory }, {}, false
  for _, group in ipairs(compiler_flags.group(expand(lists.slice(argv, first + 1), directory, 0, {}))) do
    local word = group[1]
    if compiler_flags.matches(word, NOT_AN_OBJECT) or compiler_flags.matches(word, compiler_flags.untunable) then
      return nil, "it is built with " .. word
    elseif word == "-c" then
      compiles = true
    elseif word:find("^%-o") and not word:find("^%-obj") then
      parsed.output = group[2] or word:sub(3)
    elseif word:find("^%-.") then
      table.move(group, 1, #group, #parsed.flags + 1, parsed.flags)
    else
      sources[#sources + 1] = word
    end
  end
  local language = Benchmark.language_of(sources[1] or "")
  if not compiles or #sources ~= 1 or (language ~= "c" and language ~= "c++") then
    return nil, "it does not compile one C or C++ file"
  end
  parsed.source, parsed.output = sources[1], parsed.output or fs.name(sources[1]):gsub("%.[^.]*$", ".o")
  if parsed.output == "-" or parsed.output:find("^/dev/[^/]*$") then
    return nil, "its output is not a file"
  elseif language == "c" and parsed.compiler:find("%+%+[^/]*$") then
    parsed.flags = lists.join({ "-xc++" }, parsed.flags)
  end
  return parsed
end

--- Whether the compiler is the clang that Lope's recipes are for.
---@param compiler string
---@return boolean
function command.is_our_clang(compiler)
  local path = fs.which(compiler)
  local ours = fs.which(require("lope.llvm.tools").find("clang"))
  return path ~= nil and ours ~= nil and core.real_path(path) == core.real_path(ours)
end

--- A digest of the flags that decide the code. It is the same in every checkout of a project.
---@param parsed lope.Command
---@param root string
---@return string
function command.flags_digest(parsed, root)
  local flags = compiler_flags.without(parsed.flags, lists.join(compiler_flags.outputs, INERT))
  return core.hash((table.concat(flags, "\n"):gsub(root:gsub("%p", "%%%0"), "."))):sub(1, 12)
end

--- The flags that make clang list the headers that it reads.
---@param path string
---@return string[]
function command.listing_headers(path)
  return { "-Xclang", "-header-include-file", "-Xclang", path }
end

--- A digest of the source and of the project's headers that it includes.
---@param parsed lope.Command
---@param listing string The file that `listing_headers` named.
---@param root string
---@return string
function command.source_digest(parsed, listing, root)
  local digests = { [core.hash(fs.read(fs.absolute(parsed.source, parsed.directory)))] = true }
  for line in (errors.protect(fs.read, listing) or ""):gmatch("[^\n]+") do
    local path = core.real_path(fs.absolute(line:gsub("\\(.)", "%1"), parsed.directory))
    if path and path:sub(1, #root + 1) == root .. "/" then
      digests[core.hash(fs.read(path))] = true
    end
  end
  return core.hash(table.concat(lists.keys(digests))):sub(1, 12)
end

--- The path of the command's source from the project's root.
---@param parsed lope.Command
---@param root string
---@return string
function command.relative_source(parsed, root)
  local path = fs.absolute(parsed.source, parsed.directory)
  path = (core.real_path(fs.folder(path)) or fs.folder(path)) .. "/" .. fs.name(path)
  local up = ""
  while root ~= "/" and path:sub(1, #root + 1) ~= root .. "/" do
    root, up = fs.folder(root), up .. "../"
  end
  return up .. path:sub(root == "/" and 2 or #root + 2)
end

return command
