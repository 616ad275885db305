--- Finds the benchmark that a URI, a path or a table stands for.
local Benchmark = require("lope.benchmark")
local Uri = require("lope.uri")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")

--- A URI may come from a stranger's states file, so its flags are held to the harmless ones.
---@param uri lope.Uri
---@param trusted boolean?
---@return string[]
local function flags_of(uri, trusted)
  local flags = uri.query.flag or {}
  local harmful = not trusted and compiler_flags.first_harmful(flags, function()
    return true
  end)
  if harmful then
    errors.fail("the flag '%s' is refused inside a URI; use lope.benchmark{ flags = } or validate --trust", harmful)
  end
  return flags
end

---@param given string|lope.Benchmark|lope.BenchmarkOptions A URI, a path or a benchmark.
---@param trusted boolean? Accepts any flags in a URI, and trusts the pack that it names.
---@param any_language boolean?
---@param source string? The text that a text:// URI names, as a state has saved it.
---@return lope.Benchmark
return function(given, trusted, any_language, source)
  if getmetatable(given) == Benchmark then
    return given --[[@as lope.Benchmark]]
  elseif type(given) ~= "string" then
    return Benchmark.new(given --[[@as lope.BenchmarkOptions]], any_language)
  elseif Benchmark.is_path(given) then
    return Benchmark.new({ sources = given }, any_language)
  end
  local uri = Uri.parse(given)
  if uri.scheme == "file" then
    return Benchmark.new({
      sources = lists.join({ Uri.unescape(uri.dataset .. uri.path) }, uri.query.source or {}),
      flags = flags_of(uri, trusted),
      directory = (uri.query.directory or {})[1],
    }, any_language)
  elseif uri.scheme == "text" then
    return Benchmark.new({
      text = Benchmark.text_of(uri, source),
      language = uri.dataset,
      flags = flags_of(uri, trusted),
      directory = (uri.query.directory or {})[1],
    })
  end
  local flags, dataset = flags_of(uri, trusted), require("lope.datasets").api.get(uri.scheme .. "://" .. uri.dataset)
  dataset.trusted = dataset.trusted or trusted
  local member = dataset:benchmark(uri)
  return flags[1] and member:with(flags) or member
end
