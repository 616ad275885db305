--- Replays saved states, and checks their rewards and their programs' behaviour.
local check = require("lope.util.check")
local commandline = require("lope.llvm.commandline")
local core = require("lope.core")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local llvm = require("lope.llvm")
local process = require("lope.process")
local resolve = require("lope.datasets.resolve")
local states = require("lope.states")
local winner = require("lope.winner")

local validate = {}

---@class lope.Validation
---@field state lope.State
---@field ok boolean
---@field reward number? What the replay gave.
---@field behaviour string What was checked by running the program.
---@field message string? Why it failed.

local DEFAULT_REWARD = "IrInstructionCountOz"
local OPTIONS =
  { reward = "string?", jobs = "count?", trust = "boolean?", benchmarks = "table?", on_result = "function?" }

--- The actions of a line for opt, and what to say if its reward turns out to differ.
local function read_actions(state, jobs)
  local texts, origin = commandline.parse(state.commandline, llvm.service(jobs).legacy)
  local excuse = origin.removed
      and ("LLVM has since removed %s, for which Lope runs the nearest pass"):format(origin.removed)
    or (origin.legacy or origin.major and origin.major ~= core.llvm_major)
      and ("the row is from LLVM %d, and this is LLVM %d"):format(origin.major or 10, core.llvm_major)
  return texts, excuse
end

local function replay_actions(result, texts, options)
  local benchmark = options.benchmarks[result.state.benchmark] or resolve(result.state.benchmark, options.trust)
  local env <close> =
    environments.make("llvm", { benchmark = benchmark, reward_space = options.reward, jobs = options.jobs })
  local space = env.reward_spaces:get(options.reward)
  if space.deterministic then
    env:evaluate({ texts }) -- Unlike a step, this lets other rows go on meanwhile.
  end
  local _, _, _, info = env:step(texts)
  if info.error_type then
    errors.fail("the replay failed: %s", info.error_details)
  end
  result.reward = space.deterministic and env.episode_reward or nil
  return env:open():check_behaviour({})
end

--- A row that `lope tune` wrote ends with a comment that says what its commands build.
local function replay_build(result, options)
  local state = result.state
  if states.rebuild(state).objective == "runtime" then
    return nil, "run times vary, and the row holds no run command"
  end
  local found =
    winner.open(state, { trust = options.trust, jobs = options.jobs, benchmark = options.benchmarks[state.benchmark] })
  local env <close> = found.env
  local objective = require("lope.search.objective")(env, found.objective)
  local candidate = found.candidate and env:prepare(found.candidate)
  local artifact, why = objective.confirm(candidate, math.huge)
  if objective.close then
    objective.close()
  end
  if not artifact then
    return errors.fail("the replay failed: %s", why)
  end
  result.reward = (artifact.state or {}).reward or objective.baseline / math.max(artifact.cost, 1e-12)
  return artifact.is_checked or nil, artifact.checked
end

---@param state lope.State
---@return lope.Validation
local function validate_one(state, options)
  local result, excuse = { state = state, behaviour = "not run" }, nil
  local ok, same, why = errors.try(function()
    if states.rebuild(state) then
      return replay_build(result, options)
    elseif state.benchmark:find("^environment://") then
      errors.fail(winner.FROM_LUA)
    end
    local texts
    texts, excuse = read_actions(state, options.jobs)
    return replay_actions(result, texts, options)
  end)
  if not ok then
    if same.kind == "bug" then
      errors.raise(same)
    end
    result.message = same.message
  elseif same == false then
    result.message = "its behaviour differs from the baseline's: " .. why
  elseif
    state.reward
    and result.reward
    and math.abs(state.reward - result.reward) > math.max(1e-5 * math.abs(state.reward), 1e-10)
  then
    result.message = ("the row has the reward %.6f, but the replay gives %.6f"):format(state.reward, result.reward)
  end
  if ok then
    result.behaviour = same and "output as the baseline's"
      or same == nil and "not run: " .. why:match("[^\n]*"):gsub("^not checked: ", "")
      or "differs"
  end
  result.ok = not result.message
  result.message = result.message and excuse and ("%s (%s)"):format(result.message, excuse) or result.message
  return result
end

--- Validates states side by side.
---@param list lope.State[]
---@param options table? docs/lua.md lists them.
---@return lope.Validation[]
function validate.states(list, options)
  check.fields(options or {}, OPTIONS, "lope.validate")
  options = lists.merge({ reward = DEFAULT_REWARD, jobs = core.cores(), benchmarks = {} }, options or {})
  -- An unknown reward is misuse, not the failure of every row.
  local _ <close> = environments.make("llvm", { reward_space = options.reward, jobs = options.jobs })
  local results, reported = {}, 0
  process.map(list, function(state, i)
    results[i] = validate_one(state, options)
    while results[reported + 1] do
      reported = reported + 1
      if options.on_result then
        options.on_result(results[reported])
      end
    end
  end, options.jobs)
  return results
end

return validate
