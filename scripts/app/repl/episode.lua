--- What several of the REPL's commands do to the episode, and how they print the outcome.
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local observing = require("lope.env.observing")
local show = require("lope.repl.show")
local text = require("lope.util.text")

local episode = {}

--- The observation that rank, greedy and climb minimise: the reward's cost.
---@param env lope.Env
---@return string
function episode.cost_name(env)
  local found = env.reward_space and env.reward_spaces:get(env.reward_space).cost
  return found or errors.misuse("choose a reward that has a cost first")
end

---@param env lope.Env
---@return number
function episode.cost(env)
  return observing.scalar(env:observe(episode.cost_name(env)))
end

--- Prints the benchmark's name, and its cost if it has one.
---@param env lope.Env
function episode.report(env)
  local ok, now = errors.try(episode.cost, env)
  print(("%s%s"):format(env.benchmark.name, ok and (": %s %s"):format(episode.cost_name(env), show(now)) or ""))
end

--- Takes an action, and prints what it has done.
---@param env lope.Env
---@param action string
---@return boolean ok
function episode.act(env, action)
  local observation, reward, done, info = env:step(action)
  if info.error_type then
    print(text.paint("red", ("%s failed (%s): %s"):format(action, info.error_type, info.error_details)))
    return false
  end
  local effect = "changed"
  if info.action_had_no_effect then
    effect = "no effect"
  elseif reward then
    effect = ("reward %s, total %s"):format(show(reward), show(env.episode_reward))
  end
  print(("%s: %s%s"):format(env.actions[#env.actions], effect, done and "; the episode has ended" or ""))
  if observation ~= nil then
    print(show(observation))
  end
  return true
end

--- A fork that has taken back every step.
---@param env lope.Env
---@return lope.Env
function episode.start_of(env)
  local start = env:fork()
  repeat
  until not start:undo()
  return start
end

--- Starts again and takes these actions. If that is interrupted, the episode is as it was.
---@param env lope.Env
---@param actions string[]
---@param options table? Those of env:reset.
function episode.restart(env, actions, options)
  local twin = env:fork()
  twin:reset(options)
  if env.configuration then
    twin:configure(env.configuration)
  end
  for _, action in ipairs(actions) do
    twin:step(action)
  end
  local session = env.session --[[@as lope.Session]]
  for key in pairs(lists.merge(env, twin)) do
    rawset(env, key, rawget(twin, key))
  end
  session:close()
end

--- The observation by which settings are judged: the size, where the environment has one.
---@param env lope.Env
---@return string
local function size_name(env)
  return env.observation_spaces.size and "size" or env.compiler.objectives[1]
end

---@param env lope.Env
---@param before number? The size to compare with.
function episode.show_size(env, before)
  local name, change = size_name(env), ""
  local now, count = env:observe(name), #lists.keys(env.configuration or {})
  if before then
    change = now == before and " (no change)" or (" (%+g)"):format(now - before)
  end
  local made = env.configuration and text.count(count, "setting") or text.count(#env.actions, "action")
  print(("%s: %s %s%s, with %s"):format(env.benchmark.name, name, now, change, made))
end

--- Takes a configuration, and shows what that does to the size. One that does not build is not taken.
---@param env lope.Env
---@param configuration table
function episode.reconfigure(env, configuration)
  if #env.actions > 0 then
    errors.misuse("settings build the program from its start; reset first, or save the actions")
  end
  local old, new = env.parameters:configuration(env.configuration or {}), env.parameters:configuration(configuration)
  local costs, failures = env:evaluate({ old, new }, size_name(env))
  if failures[2] then
    errors.fail("that does not build: %s", failures[2].error_details)
  end
  env:configure(configuration)
  episode.show_size(env, costs[1] or nil)
end

return episode
