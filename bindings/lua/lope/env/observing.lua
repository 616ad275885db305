--- How an environment gets observations and rewards from its session.
local batches = require("lope.batches")
local candidates = require("lope.candidates")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local stats = require("lope.util.stats")

local observing = {}

--- A metatable for each labelled space, by which the REPL names the entries of its vectors.
local label_tables = setmetatable({}, { __mode = "k" })

---@param space lope.ObservationSpace
---@param value any
---@return any
local function labelled(space, value)
  if space.labels then
    label_tables[space] = label_tables[space] or { labels = space.labels }
    setmetatable(value, label_tables[space])
  end
  return value
end

--- Observes what the environment's configuration builds. Baselines are those of the benchmark itself.
---@param env lope.Env
---@param names string[]
---@return any[]? values
---@return lope.StepInfo info
local function observe_configuration(env, names)
  local session, answers = env:open(), {}
  for i, name in ipairs(names) do
    local values, failures
    if name:find("O[03z]$") then
      values, failures = session:step({}, { name })
      failures = { not values and failures or nil }
    else
      values, failures = batches.complete(session:submit({ env.configuration }, name))
    end
    if failures[1] or not values then
      return nil, failures[1] --[[@as lope.StepInfo]]
    end
    answers[i] = values[1]
  end
  return answers, {}
end

--- Steps the environment's session and observes. A failure undoes the step.
---@param env lope.Env
---@param wanted string[]
---@param texts string[]? The actions, unless this only observes.
---@param names string[]? Their names.
---@return any[]? values
---@return lope.StepInfo info
function observing.step(env, wanted, texts, names)
  local session, asked, list = env:open(), {}, {}
  for i, name in ipairs(wanted) do
    list[i] = env.observation_spaces:get(name)
    if not list[i].compute then
      table.insert(asked, name)
    end
  end
  local answers, info
  if not env.configuration then
    answers, info = session:step(texts or {}, asked)
  elseif texts and texts[1] then
    errors.misuse("a configuration has built this state, so it takes no actions; reset first")
  else
    answers, info = observe_configuration(env, asked)
  end
  if info.error_type == "invalid_argument" then
    errors.misuse("%s", info.error_details)
  elseif info.error_type == "interrupted" then
    errors.interrupt()
  elseif not answers then
    return nil, info
  elseif texts then
    env:push(lists.slice(names or texts, 1, info.taken), lists.slice(texts, 1, info.taken), info.actions)
  end
  info.new_action_space, info.taken, info.actions = info.actions ~= nil, nil, nil

  local values, position = {}, 0
  for i, space in ipairs(list) do
    if space.compute then
      local ok, value = errors.catch(space.compute, env)
      if not ok and texts then
        env:undo()
      end
      if not ok and value.kind ~= "failure" then
        errors.raise(value)
      elseif not ok then
        return nil, { error_type = "observation", error_details = value.message }
      end
      values[i] = value
    else
      position = position + 1
      values[i] = labelled(space, (answers or {})[position])
    end
  end
  return values, info
end

--- Starts observing prepared candidates.
---@param env lope.Env
---@param prepared table[]
---@param name string
---@return lope.Batch
function observing.submit(env, prepared, name)
  local space = env.observation_spaces:get(name)
  if not space.compute then
    return batches.map(env:open():submit(prepared, name), function(value)
      return labelled(space, value)
    end)
  end
  local start = env:fork()
  return batches.serial(#prepared, function(i)
    local twin <close> = start:fork()
    local texts = prepared[i] ---@type table?
    if candidates.kind(texts) == "configuration" then
      repeat
      until not twin:undo()
      twin:push({}, {})
      twin.configuration, texts = texts, nil
    end
    local values, info = observing.step(twin, { name }, texts)
    if i == #prepared then
      start:close()
    end
    if not values then
      return nil, info --[[@as lope.Failure]]
    end
    return values[1]
  end)
end

--- A cost as one number: the median, where it is a list of measurements.
---@param value number|number[]
---@return number
function observing.scalar(value)
  if type(value) ~= "table" then
    return value
  elseif #value == 0 then
    errors.fail("the benchmark cannot be run, so it has no run time")
  end
  return stats.median(value)
end

--- An observation of the episode's first state; false if it cannot be made.
---@param env lope.Env
---@param name string
---@return number|false
local function initial(env, name)
  if env.initial[name] == nil then
    local start <close> = env:fork()
    repeat
    until not start:undo()
    local values = observing.step(start, { name })
    env.initial[name] = values and observing.scalar(values[1]) or false
  end
  return env.initial[name]
end

--- The reward since the space was last read, given the cost now.
---@param env lope.Env
---@param space lope.RewardSpace
---@param observed any
---@return number
function observing.reward(env, space, observed)
  if space.compute then
    return space.compute(env)
  end
  local cost = observing.scalar(observed)
  local first = initial(env, space.cost) or cost
  local fall = (env.costs[space.name] or first) - cost
  env.costs = lists.merge(env.costs, { [space.name] = cost }) -- Earlier turns hold the old table.
  if space.baseline then
    env.initial[space.baseline] = env.initial[space.baseline] or env:observe(space.baseline)
    return fall / math.max(first - env.initial[space.baseline], 1)
  end
  return space.normalised and fall / math.max(first, 1) or fall
end

return observing
