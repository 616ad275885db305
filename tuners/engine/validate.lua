--- Replays saved states, and checks their rewards and their programs' behaviour.
local check = require("lope.util.check")
local commandline = require("lope.llvm.commandline")
local core = require("lope.core")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local llvm = require("lope.llvm")
local process = require("lope.process")
local rebuild = require("lope.rebuild")
local resolve = require("lope.datasets.resolve")
local winner = require("lope.winner")

local validate = {}

---@class lope.Validation
---@field state lope.State
---@field ok boolean Nothing was found to be wrong.
---@field unchecked string? Why its reward could not be compared. It is then `ok` without having passed.
---@field reward number? What the replay gave.
---@field behaviour string What was checked by running the program.
---@field notes string[] They name the passes in it that do not keep behaviour.
---@field message string? Why it failed.

local OPTIONS =
  { reward = "string?", jobs = "count?", trust = "boolean?", benchmarks = "table?", on_result = "function?" }

--- The actions of a line for opt, and what to say if its reward turns out to differ.
local function read_actions(state, jobs)
  local texts, origin = commandline.parse(state.commandline, llvm.service(jobs).legacy)
  if origin.removed then
    return texts, ("LLVM has since removed %s, for which Lope runs the nearest pass"):format(origin.removed)
  elseif origin.legacy or origin.major and origin.major ~= core.llvm_major then
    return texts, ("the row is from LLVM %d, and this is LLVM %d"):format(origin.major or 10, core.llvm_major)
  end
  return texts
end

---@param result lope.Validation
---@param env lope.Env
---@param candidate table?
local function note_cautions(result, env, candidate)
  local session = env:open()
  result.notes = json.array(candidate and session.cautions and session:cautions(candidate) or {})
end

--- Takes an episode's actions again, and sets the result's reward. The two functions below return what this one does.
---@param result lope.Validation
---@param env lope.Env
---@param texts string[]
---@param reward_space string?
---@return boolean? same Whether the program behaves as the baseline does; nil if it was not run.
---@return string? why
local function replay_actions(result, env, texts, reward_space)
  local space = reward_space and env.reward_spaces[reward_space]
  if reward_space and not space then
    errors.fail("the row's reward space, %s, is a script's own, so its reward cannot be checked", reward_space)
  end
  local is_scored = space and space.deterministic
  -- The row holds the actions that were really taken, so none may be withheld now. PassesAll withholds none.
  env:reset({
    reward_space = is_scored and reward_space or false,
    action_space = env.name == "llvm" and "PassesAll" or nil,
  })
  note_cautions(result, env, texts)
  if is_scored and env.name == "llvm" then
    env:evaluate({ texts }) -- Unlike a step, this lets other rows go on meanwhile.
  end
  local _, _, _, info = env:step(texts)
  if info.error_type then
    errors.fail("the replay failed: %s", info.error_details)
  end
  result.reward = env.episode_reward
  return env:open():check_behaviour({})
end

--- Builds a candidate again as a search builds its winner.
---@param result lope.Validation
---@param found lope.Winner
local function replay_build(result, found)
  local env = found.env
  note_cautions(result, env, found.candidate)
  local objective = require("lope.search.objective")(env, found.objective)
  local artifact, why = objective.confirm(found.candidate and env:prepare(found.candidate), math.huge)
  if objective.close then
    objective.close()
  end
  if not artifact then
    return errors.fail("the replay failed: %s", why)
  end
  result.reward = (artifact.state or {}).reward or objective.baseline / math.max(artifact.cost, 1e-12)
  return artifact.is_checked or nil, artifact.checked
end

--- Replays a row whose comment says what it is.
---@param result lope.Validation
---@param about lope.Rebuild
---@param options table
local function replay_commented(result, about, options)
  local state = result.state
  if about.objective == "runtime" then
    result.unchecked = "run times vary, and the row holds no run command"
  elseif about.env == "image" and (about.objective or "size") ~= "size" then
    result.unchecked = "its objective is measured by a command that the row does not hold"
  end
  if result.unchecked then
    return nil, result.unchecked
  end
  local found =
    winner.open(state, { trust = options.trust, jobs = options.jobs, benchmark = options.benchmarks[state.benchmark] })
  local env <close> = found.env
  if about.objective then
    return replay_build(result, found)
  end
  return replay_actions(result, env, found.candidate or {}, found.reward_space)
end

--- Compares a replay with its row.
---@param result lope.Validation
---@param same boolean? Whether the program behaves as the baseline does; nil if it was not run.
---@param why string?
local function judge(result, same, why)
  local saved, replayed = result.state.reward, result.reward
  if same == false then
    result.behaviour, result.message = "differs", "its behaviour differs from the baseline's: " .. why
    return
  elseif same then
    result.behaviour = "output as the baseline's"
  else
    result.behaviour = "not run: " .. assert(why):match("[^\n]*"):gsub("^not checked: ", "")
  end
  if saved and not replayed then
    result.unchecked = result.unchecked or "its reward varies between runs, or the row does not name its reward space"
  elseif saved and math.abs(saved - replayed) > math.max(1e-5 * math.abs(saved), 1e-10) then
    result.message = ("the row has the reward %.6f, but the replay gives %.6f"):format(saved, replayed)
  end
end

---@param state lope.State
---@return lope.Validation
local function validate_one(state, options)
  local result, excuse = { state = state, behaviour = "not run", notes = json.array({}) }, nil
  local ok, same, why = errors.try(function()
    local about = rebuild.read(state)
    if about then
      return replay_commented(result, about, options)
    elseif state.benchmark:find("^environment://") then
      errors.fail(winner.NO_FILE)
    end
    local texts
    texts, excuse = read_actions(state, options.jobs)
    local benchmark = options.benchmarks[state.benchmark] or resolve(state.benchmark, options.trust)
    local env <close> = environments.make("llvm", { benchmark = benchmark, jobs = options.jobs })
    return replay_actions(result, env, texts, options.reward)
  end)
  if ok then
    judge(result, same, why)
  elseif same.kind == "bug" then
    errors.raise(same)
  else
    result.message = same.message
  end
  result.ok = not result.message
  if result.message and excuse then
    result.message = ("%s (%s)"):format(result.message, excuse)
  end
  return result
end

--- Validates states side by side.
---@param list lope.State[]
---@param options table? docs/lua.md lists them.
---@return lope.Validation[]
function validate.states(list, options)
  check.fields(options or {}, OPTIONS, "lope.validate")
  options = lists.merge({ reward = rebuild.DEFAULT_REWARD, jobs = core.cores(), benchmarks = {} }, options or {})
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
