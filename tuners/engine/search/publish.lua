--- Describes a search's result, as result.json does, and writes it to the output folder if the job has one.
local candidates = require("lope.candidates")
local core = require("lope.core")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local rebuild = require("lope.rebuild")
local states = require("lope.states")

local FORMAT = 1

--- The least cost that the tuner reached by itself, even if the baseline's is less.
---@param search lope.Search
---@return number?
local function reached(search)
  local best = search.best
  return best.cost < math.huge and not best.excess and best.cost or nil
end

--- The reward of a result's state. It is the baseline over the cost, unless the objective has its own.
---@param artifact lope.Artifact
---@param baseline number
---@return number?
local function reward(artifact, baseline)
  if artifact.state and artifact.state.reward then
    return artifact.state.reward
  elseif artifact.cost > 0 then
    return baseline / artifact.cost
  end
  return baseline == 0 and 1 or nil
end

--- The command line of a result's state.
---@param job lope.Job
---@param artifact lope.Artifact
---@param candidate table?
---@return string
local function commandline(job, artifact, candidate)
  local env, name = job.env, job.objective.name
  local bare = artifact.state and artifact.state.commandline
  if bare and rebuild.is_implied(env) then
    return bare
  elseif bare then
    return states.commented(env, nil, candidate or env.compiler.parse(bare), name, bare)
  end
  local commands = artifact.recipe and artifact.recipe:commandline() or env:open():commandline(candidate or {})
  if candidates.kind(candidate) == "configuration" then
    return states.commented(env, candidate, nil, name, commands)
  end
  return states.commented(env, nil, candidate, name, commands)
end

---@param job lope.Job
---@param artifact lope.Artifact
---@param candidate table?
---@param complete boolean False while the search goes on.
---@return table result The fields of result.json, and `state`.
return function(job, artifact, candidate, complete)
  local env, objective, search = job.env, job.objective, job.search
  local baseline, seconds = artifact.baseline or objective.baseline, core.clock() - job.started
  local is_configuration = candidates.kind(candidate) == "configuration"
  local session = env:open()
  local cautions = candidate and session.cautions and session:cautions(candidate) or {}
  local result = lists.merge({
    format = FORMAT,
    benchmark = env.benchmark.uri,
    name = env.benchmark.name,
    env = env.name,
    origin = env.origin,
    compiler_path = env.compiler.path,
    products = env.compiler.products,
    start = objective.start,
    budget = { time = job.options.time, evals = job.options.evals },
    lope = core.version,
    compiler = env.compiler_version,
    objective = objective.name,
    unit = objective.unit,
    tuner = job.tuner.name,
    seed = job.options.seed or 0,
    baseline = baseline,
    baseline_name = objective.baseline_name,
    best = artifact.cost,
    reached = reached(search),
    checked = artifact.checked,
    is_checked = artifact.is_checked and complete or false,
    evaluations = search.evaluations,
    probes = search.probes > 0 and search.probes or nil,
    recalled = job.memory and job.memory.recalled > 0 and job.memory.recalled or nil,
    tested = search.evaluations,
    failed = search.failed,
    seconds = seconds,
    complete = complete,
    error = job.error,
    overran = search.overran and not core.signal() or nil,
    history = json.array(search.history),
    notes = json.array(lists.join(cautions, job.notes)),
    configuration = is_configuration and candidate or nil,
    actions = candidate and not is_configuration and json.array(lists.join(candidate)) or nil,
  }, artifact.extra or {})

  result.state = {
    benchmark = env.benchmark.uri,
    reward = reward(artifact, baseline),
    walltime = seconds,
    commandline = commandline(job, artifact, candidate),
  }
  if job.output or env.options.compiler then
    rebuild.vouch(rebuild.identity(result.state, env.origin))
  end
  if job.output then
    local has_parameters = is_configuration or not candidate and search.kind == "configuration"
    job.output:publish(result, artifact, has_parameters and env.parameters:complete(candidate or {}) or nil)
  end
  return result
end
