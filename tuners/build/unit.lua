--- One unit of a project: its entry in the tuning file, and the environment that searches it.
local Benchmark = require("lope.benchmark")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local digests = require("lope.build.digests")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local module = require("lope.build.module")

local unit = {}

--- An entry with no edits.
---@param parsed lope.Command
---@param root string
---@param source string? The digest of its code, where that is known.
---@return lope.TunedUnit
function unit.entry(parsed, root, source)
  return {
    file = command.source_from(parsed, root),
    output = command.output_from(parsed, root),
    compiler = (compilers.identify(parsed) or {}).version,
    level = command.level(parsed),
    flags = digests.flags(parsed, root),
    source = source or errors.expect(digests.code(parsed, root), "it cannot be preprocessed"),
  }
end

--- A function that finds the entry which an old file has for a unit.
---@param old lope.TunedUnit[]
---@return fun(entry: { file: string, output: string? }): lope.TunedUnit?
function unit.finder(old)
  local known = {}
  for _, entry in ipairs(old) do
    known[entry.file .. "\0" .. (entry.output or "")] = entry
  end
  return function(entry)
    return known[entry.file .. "\0" .. (entry.output or "")] or known[entry.file .. "\0"]
  end
end

--- The old entries that the new ones do not replace, and then the new.
---@param old lope.TunedUnit[]
---@param new lope.TunedUnit[]
---@return lope.TunedUnit[]
function unit.replacing(old, new)
  local find, files = unit.finder(new), lists.index(lists.pluck(new, "file"))
  local kept = lists.filter(old, function(entry)
    return not find(entry) and (entry.output or not files[entry.file])
  end)
  return lists.join(kept, new)
end

--- The environment of one unit, reset.
---@param parsed lope.Command
---@param options { jobs: integer?, keep: string[]?, without: string[]? }
---@return lope.Env
function unit.environment(parsed, options)
  local name, given = "llvm", { jobs = options.jobs, keep = options.keep, without = options.without }
  if compilers.family(parsed) == "gcc" then
    local flags = compiler_flags.without(parsed.flags, lists.join(compiler_flags.side_files, compiler_flags.levels))
    name, given.compiler = "gcc", compilers.locate(parsed.compiler, parsed.directory)
    given.benchmark = Benchmark.new({ sources = parsed.source, flags = flags, directory = parsed.directory })
  else
    given.benchmark = module.of_unit(parsed)
  end
  local env = environments.make(name, given)
  env:reset()
  return env
end

return unit
