--- Reads what a search has found, so that it can be built again: by validate, explain and the REPL.
local Benchmark = require("lope.benchmark")
local cache = require("lope.util.cache")
local check = require("lope.util.check")
local core = require("lope.core")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local profile = require("lope.profile")
local resolve = require("lope.datasets.resolve")
local result_file = require("lope.result_file")
local states = require("lope.states")

--- The comment that ends the command line of a result's state.
---@class lope.Rebuild
---@field env string
---@field objective string
---@field candidate table?
---@field sources string[]?
---@field directory string

---@class lope.Winner
---@field env lope.Env Reset on its benchmark.
---@field objective string
---@field candidate table? Nil where the baseline stands.

local winner = {}

winner.FROM_LUA =
  "the row is from an environment in a Lua file, which validate does not run, and explain only with --trust"

--- Notes that this user made something. Its flags and files are then no stranger's.
---@param made string
function winner.vouch(made)
  cache.put("made here " .. made, "yes")
end

---@param made string
---@return boolean
function winner.is_own(made)
  return cache.get("made here " .. made) ~= nil
end

--- What a state is known by.
---@param state lope.State
---@param origin string? The Lua file of its environment.
---@return string
function winner.identity(state, origin)
  return table.concat({ state.benchmark, state.commandline, origin }, "\0")
end

---@class lope.WinnerOptions
---@field trust boolean?
---@field jobs integer?
---@field origin string? The Lua file of its environment.
---@field benchmark lope.Benchmark? Where its URI cannot be resolved.
---@field compiler string? The one that --compiler named.

--- Opens the environment of a state. The caller closes it.
---@param state lope.State
---@param options lope.WinnerOptions
---@return lope.Winner
function winner.open(state, options)
  local about, trusted = states.rebuild(state), options.trust or winner.is_own(winner.identity(state, options.origin))
  if not about then
    local env = environments.make(
      "llvm",
      { benchmark = options.benchmark or resolve(state.benchmark, trusted), jobs = options.jobs }
    )
    return { env = env, objective = "instcount", candidate = env:parse_commandline(state.commandline) }
  end
  local fields =
    { env = "string", objective = "string", candidate = "table?", sources = "strings?", directory = "string" }
  check.fields(about, fields, "the row's comment", errors.fail)
  local name, given = about.env, { jobs = options.jobs }
  if name == "image" then
    errors.fail("it is a result for an image, which its own build makes; explain or load its lope-tuning.json instead")
  elseif options.origin and trusted then
    name = options.origin
    given.benchmark = about.sources and Benchmark.new({ sources = about.sources, directory = about.directory }, true)
  elseif options.origin or not environments.is_built_in(name) then
    errors.fail(winner.FROM_LUA)
  else
    given.benchmark = options.benchmark or resolve(state.benchmark, trusted)
    if not given.benchmark.in_dataset then -- The spelling of a path is part of the object.
      given.benchmark =
        Benchmark.new({ sources = about.sources, flags = given.benchmark.flags, directory = about.directory })
    end
    given.allow = environments.accepts(name, "allow") and { "numerics", "abi", "architecture" } or nil
    given.level = about.objective == "runtime" and environments.accepts(name, "level") and "-O3" or nil
    given.compiler = trusted and options.compiler or nil
  end
  local env, candidate = environments.make(name, given), about.candidate
  if candidate and getmetatable(candidate) ~= core.json_array then
    candidate = env.parameters:configuration(candidate)
    profile.leave_out_stale(env.parameters, candidate)
  end
  return { env = env, objective = about.objective, candidate = candidate }
end

--- Opens the result in a folder of `lope tune`.
---@param path string The folder, or its result.json.
---@param options lope.WinnerOptions
---@return lope.Winner
---@return table result
function winner.load(path, options)
  local folder = fs.kind(path) == "directory" and path or fs.folder(path)
  if not fs.kind(folder .. "/result.json") then
    errors.fail("'%s' is not a result of lope tune: it has no result.json", path)
  end
  local result = result_file.read(folder .. "/result.json")
  local state =
    errors.expect(errors.expect(states.read(folder .. "/results.csv"))[1], folder .. "/results.csv has no row")
  local found = winner.open(state, lists.merge(options, { origin = result.origin, compiler = result.compiler_path }))
  found.objective = result.objective
  return found, result
end

return winner
