--- The llvm environment's observations as Lua offers them. The C library makes all of them, but knows
--- nothing of a dataset's input files and expected output, so running a program is done here.
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local runner = require("lope.runner")
local text = require("lope.util.text")

---@param env lope.Env
---@return boolean
local function is_runnable(env)
  return env.benchmark.run ~= nil and env:observe("IsBuildable")
end

---@param env lope.Env
---@return number[]
local function run_times(env)
  local session = env:open() --[[@as lope.LlvmSession]]
  local times = {}
  if not is_runnable(env) then
    return times
  end
  local warm_ups = tonumber(session:control("llvm.get_warmup_runs_count_per_runtime_observation", ""))
  local runs = tonumber(session:control("llvm.get_runtimes_per_observation_count", ""))
  local reference = errors.expect(session:reference())
  local scratch <close> = fs.scratch()
  local path = errors.expect(session.program:link(env:observe("Object"), scratch.path))
  for i = 1, warm_ups + runs do
    local result = runner.run(env.benchmark, path, session.run_timeout or runner.TIME_LIMIT)
    local difference = runner.difference(result, reference, session.tolerance)
    if difference then
      errors.fail("%s", difference.error_details)
    elseif i > warm_ups then
      table.insert(times, result.seconds)
    end
  end
  return times
end

local COMPUTED = { IsRunnable = is_runnable, Runtime = run_times }

local UNSUPPORTED = text.words("Inst2vec Inst2vecPreprocessedText Inst2vecEmbeddingIndices")

---@param native lope.ObservationSpace[] The C library's.
---@return lope.ObservationSpace[]
return function(native)
  local offered = lists.map(native, function(space)
    return lists.merge(space, { compute = COMPUTED[space.name] })
  end)
  for _, name in ipairs(UNSUPPORTED) do
    local why = ("Lope does not support CompilerGym's %s; add_observation can make one from Ir"):format(name)
    table.insert(offered, { name = name, unsupported = why })
  end
  return offered
end
