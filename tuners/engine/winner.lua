--- Reads what a search has found, so that it can be built again: by validate, explain and the REPL.
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local rebuild = require("lope.rebuild")
local resolve = require("lope.datasets.resolve")
local result_file = require("lope.result_file")
local states = require("lope.states")

---@class lope.Winner
---@field env lope.Env Reset on its benchmark.
---@field objective string
---@field reward_space string? Where the state is an episode's, and has one.
---@field candidate table? Nil where the baseline stands.

local winner = {}

winner.NO_FILE = "the row is from an environment in a Lua file or a table, and does not name the file"

---@class lope.WinnerOptions
---@field trust boolean?
---@field jobs integer?
---@field origin string? The Lua file of its environment.
---@field benchmark lope.Benchmark? Is used in place of the state's URI.
---@field compiler string? The one that --compiler named.

--- What to give lope.make for a state. Whatever would run a program that the state names needs trust.
---@param about lope.Rebuild
---@param options lope.WinnerOptions
---@param trusted boolean?
---@return string name
---@return table options
local function arguments_for_make(about, options, trusted)
  local origin, given = options.origin or about.origin, lists.merge(about.options or {}, { jobs = options.jobs })
  if origin and not trusted then
    errors.fail("the row is from an environment in a Lua file, which is run only with --trust")
  elseif not origin and not environments.is_installed(about.env) then
    errors.fail(winner.NO_FILE)
  elseif about.env == "image" and not given.build then
    errors.fail("it is a result for an image, and does not name its build; explain or load its lope-tuning.json")
  end
  for _, name in ipairs({ "build", "compiler", "argument" }) do
    if given[name] and not trusted then
      errors.fail("the row names a %s of its own, which is used only with --trust: %s", name, given[name])
    end
  end
  if environments.accepts(about.env, "allow") then
    given.allow = given.allow or { "numerics", "abi", "architecture" }
  end
  if not about.format and about.objective == "runtime" and environments.accepts(about.env, "level") then
    given.level = "-O3" -- The first format did not say so.
  end
  given.compiler = given.compiler or trusted and options.compiler or nil
  return origin or about.env, given
end

--- Opens the environment of a state. The caller closes it.
---@param state lope.State
---@param options lope.WinnerOptions
---@return lope.Winner
function winner.open(state, options)
  local about, trusted = rebuild.read(state), options.trust or rebuild.is_own(rebuild.identity(state, options.origin))
  local function find(uri, source)
    return options.benchmark or resolve(uri, trusted, about ~= nil, source)
  end
  if not about then
    local env = environments.make("llvm", { benchmark = find(state.benchmark), jobs = options.jobs })
    return { env = env, objective = "instcount", candidate = env:parse_commandline(state.commandline) }
  end
  local name, given = arguments_for_make(about, options, trusted)
  given.benchmark = rebuild.benchmark(state.benchmark, about, find)
  local env, candidate = environments.make(name, given), about.candidate
  for key, value in pairs(about.target or {}) do
    env:send_param(key, value)
  end
  if candidate and not rebuild.is_sequence(candidate) then
    local space = errors.expect(env.parameters, "the row has a configuration, and its environment has no parameters")
    candidate = space:configuration(candidate)
    space:leave_out_stale(candidate)
  end
  local objective = about.objective or env.compiler.objectives[1]
  return { env = env, objective = objective, reward_space = about.reward_space, candidate = candidate }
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
