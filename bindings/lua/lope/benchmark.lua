--- A benchmark is a program's sources and flags, and perhaps a way to run it.
local Uri = require("lope.uri")
local check = require("lope.util.check")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.BenchmarkOptions
---@field sources string|string[]|nil C, C++, CUDA, .ll or .bc files.
---@field text string? The program itself, in place of `sources`.
---@field flags string|string[]|nil
---@field run string|string[]|nil How to run the built program, "{}" standing for it.
---@field language string? That of `text`. With `sources` it may be any, and their suffixes are then not checked.
---@field directory string? Where paths start from; the working directory by default.

---@class lope.Benchmark
---@field uri string
---@field name string Short, for people.
---@field sources string[] As the user spelt them.
---@field flags string[]
---@field directory string
---@field run string|string[]|nil
---@field more_runs string[]? Further run commands, each of which is run and compared as `run` is.
---@field environment string[]? NAME=VALUE additions for its runs.
---@field cannot_run string? Why there is no run command.
---@field refused string? Why it must not be run unless the user says how.
---@field run_files table<string, string>? Written to a fresh folder, in which the program then runs.
---@field outputs string[]? Files that a run leaves there, to be compared.
---@field ignore_stdout boolean?
---@field expected string? What a correct run prints.
---@field prepare function? Called before the first run.
---@field text string? The source itself, where it is generated rather than a file.
---@field language string? That of `text`, as clang's -x names it.
---@field held { text: string }? Where a script gave the text. While a benchmark holds this, its URI can be resolved.
---@field in_dataset boolean?
---@field is_merged boolean? A linker has made it of an image's units.
---@field compiler string? The clang that a project's build names, which may imply a target.
local Benchmark = {}
Benchmark.__index = Benchmark

Benchmark.DEFAULT = "benchmark://starter-v0/interpreter"

local languages = { c = "c", i = "c", ll = "ir", bc = "ir", cu = "cuda", cl = "cl", mlir = "mlir" }
for suffix in ("cc cpp cxx c++ C ii"):gmatch("%S+") do
  languages[suffix] = "c++"
end

--- The language that a file's name implies.
---@param path string
---@return string?
function Benchmark.language_of(path)
  return languages[path:match("%.([^./]+)$")]
end

---@param value string|string[]|nil
---@return string[]
local function as_words(value)
  if type(value) == "string" then
    return errors.expect(text.split_command(value))
  end
  return lists.join(value or {})
end

local function check_source(source, directory, flags, any_language)
  local path = fs.absolute(source, directory)
  local file, why = io.open(path, "rb")
  local first
  if file then
    first, why = file:read(1)
    file:close()
  end
  if not first then
    errors.fail("cannot read '%s': %s", source, why and why:match("([^:]*)$"):gsub("^ ", "") or "it is empty")
  elseif not any_language and not Benchmark.language_of(source) and not compiler_flags.find(flags, { "%-x" }) then
    errors.fail("'%s' is not a .c, .cpp, .cu, .ll or .bc file; name its language with -x", source)
  end
end

---@param uri lope.Uri
---@return string
local function with_flags(uri, flags, directory)
  for _, flag in ipairs(flags) do
    uri:add("flag", flag)
  end
  if compiler_flags.find(flags, { "%-[Ii]" }) then
    uri:add("directory", directory)
  end
  return tostring(uri)
end

local function uri_of(sources, flags, directory)
  local uri = Uri.parse("file://")
  uri.path = Uri.escape(fs.absolute(sources[1], directory), "[%%?#%c]")
  for i = 2, #sources do
    uri:add("source", fs.absolute(sources[i], directory))
  end
  return with_flags(uri, flags, directory)
end

local TEXT_LANGUAGES = { "c", "c++", "ir" }

--- The texts that some benchmark still holds, by their hashes.
---@type table<string, { text: string }>
local held_texts = setmetatable({}, { __mode = "v" })

--- A program that is in no file. Its URI is text://LANGUAGE/HASH.
---@param options lope.BenchmarkOptions
---@param flags string[]
---@param directory string
---@return table fields
local function of_text(options, flags, directory)
  if options.sources then
    errors.misuse("lope.benchmark: give 'sources' or 'text', not both")
  elseif not lists.index(TEXT_LANGUAGES)[options.language] then
    errors.misuse("lope.benchmark: 'text' needs a 'language', which is %s", text.either(TEXT_LANGUAGES))
  end
  local hash = core.hash(options.text)
  held_texts[hash] = held_texts[hash] or { text = options.text }
  local uri = Uri.parse(("text://%s/%s"):format(options.language, hash))
  if options.text:find('#%s*include%s*"') and not compiler_flags.find(flags, { "%-[Ii]" }) then
    uri:add("directory", directory)
  end
  return {
    uri = with_flags(uri, flags, directory),
    name = ("%s-text-%s"):format(options.language, hash:sub(1, 8)),
    text = options.text,
    held = held_texts[hash],
    language = options.language,
    sources = {},
  }
end

--- A path that a compiler cannot take for a flag or a response file.
---@param path string
---@return string
function Benchmark.as_argument(path)
  return path:find("^[-@]") and "./" .. path or path
end

--- A program in files.
---@param options lope.BenchmarkOptions
---@param flags string[]
---@param directory string
---@param any_language boolean?
---@return table fields
local function of_files(options, flags, directory, any_language)
  local given = type(options.sources) == "string" and { options.sources } or options.sources
  local sources = lists.map(given --[[@as string[] ]], function(source)
    source = fs.expand_home(source)
    check_source(source, directory, flags, any_language or options.language ~= nil)
    return Benchmark.as_argument(source)
  end)
  if #sources == 0 then
    errors.misuse("lope.benchmark: 'sources' is empty")
  end
  local name = table.concat(lists.map(sources, fs.name), "+")
  return { uri = uri_of(sources, flags, directory), name = name, sources = sources }
end

--- The text that a text:// URI names.
---@param uri lope.Uri
---@param saved string? What a state says that it is.
---@return string
function Benchmark.text_of(uri, saved)
  local hash = uri.path:sub(2)
  if saved and core.hash(saved) ~= hash then
    errors.fail("the text in the row's comment is not that of %s", tostring(uri))
  end
  local source = saved or (held_texts[hash] or {}).text
  return errors.expect(source, ("%s names a text that is not held here; apply a state of it"):format(uri))
end

--- Whether a script gave it as text.
---@return boolean
function Benchmark:is_text()
  return self.held ~= nil
end

---@param options lope.BenchmarkOptions
---@param any_language boolean? Internal: it is for an environment that has its own build.
---@return lope.Benchmark
function Benchmark.new(options, any_language)
  check.fields(options, {
    sources = type(options) == "table" and options.text and "string|strings?" or "string|strings",
    text = "string?",
    flags = "string|strings?",
    run = "string|strings?",
    directory = "string?",
    language = "string?",
  }, "lope.benchmark")
  local directory, flags = fs.absolute(options.directory or "."), as_words(options.flags)
  local self = options.text and of_text(options, flags, directory) or of_files(options, flags, directory, any_language)
  self.flags, self.directory, self.run = flags, directory, options.run
  self.cannot_run = not options.run and "no run command was given" or nil
  return setmetatable(self, Benchmark)
end

--- A dataset's member, from the fields of lope.Benchmark.
---@param fields table
---@return lope.Benchmark
function Benchmark.member(fields)
  local defaults = { name = fields.uri:match("://(.*)"), sources = {}, flags = {}, directory = "/" }
  defaults.cannot_run = not fields.run and "its dataset gives no run command" or nil
  return setmetatable(lists.merge(defaults, fields, { in_dataset = true }), Benchmark)
end

--- A copy with more flags, or another run command.
---@param flags string[]
---@param run string|string[]|nil
---@return lope.Benchmark
function Benchmark:with(flags, run)
  local copy, uri = setmetatable(lists.merge(self), Benchmark), Uri.parse(self.uri)
  for _, flag in ipairs(flags) do
    uri:add("flag", flag)
  end
  copy.uri, copy.flags = tostring(uri), lists.join(self.flags, flags)
  if run then
    copy.run, copy.cannot_run, copy.refused = run, nil, nil
  end
  if run or #flags > 0 then
    copy.expected = nil
  end
  return copy
end

--- A copy that is run by each of these commands. Without any, it is the benchmark itself.
---@param commands string[]
---@return lope.Benchmark
function Benchmark:with_runs(commands)
  if not commands[1] then
    return self
  end
  local copy = self:with({}, commands[1])
  copy.more_runs = lists.slice(commands, 2)
  return copy
end

--- Whether a name that a user gave is a path rather than a URI.
---@param name string
---@return boolean
function Benchmark.is_path(name)
  return not name:find("^%a[%w+.-]*://")
    and (fs.kind(name) == "file" or Benchmark.language_of(name) ~= nil or name:find("^[.~]*/") ~= nil)
end

--- Whether any source is in this language.
---@param language string
---@return boolean
function Benchmark:has(language)
  return self.language == language or lists.index(lists.gather(self.sources, Benchmark.language_of))[language] ~= nil
end

--- Adds a step that compiles each source, and returns the temporary files that they make.
---@param recipe lope.Recipe
---@param command string[] The compiler and its flags.
---@param suffix string
---@return string[]
function Benchmark:compile_each(recipe, command, suffix)
  local made = {}
  for i = 1, self.text and 1 or #self.sources do
    made[i] = recipe.temporary(("unit%d%s"):format(i, suffix))
    local step = recipe:add(command, self:input_words(recipe, i), { "-o", made[i] })
    step.input = self.text and "source" or nil
  end
  return made
end

--- The words that name a source to a compiler. Generated text comes on standard input, so that no
--- scratch path becomes part of the object.
---@param recipe lope.Recipe
---@param index integer
---@return string[]
function Benchmark:input_words(recipe, index)
  recipe.files.source = self.text
  return self.text and { "-x", self.language, "-" } or { self.sources[index] }
end

function Benchmark:__tostring()
  return self.uri
end

return Benchmark
