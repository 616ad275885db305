--- An observation as a key of the table.
local function key_of(observation)
  return type(observation) == "table" and table.concat(observation, " ") or tostring(observation)
end

--- The action of greatest value, and that value. An untried action is worth 0.
local function greediest(values, count, random)
  local offset, best, most = random:integer(count), 1, -math.huge
  for i = 1, count do
    local action = (i + offset) % count + 1
    if (values[action] or 0) > most then
      best, most = action, values[action] or 0
    end
  end
  return best, most
end

return {
  description = "Tabular Q-learning, with an observation as the state.",
  options = {
    observation = { default = "Autophase", description = "the state; without this space, the actions so far" },
    length = { default = 12, min = 1, description = "steps in an episode" },
    epsilon = { default = 0.2, min = 0, max = 1, description = "the chance of a random action" },
    rate = { default = 0.5, min = 0, max = 1, description = "the learning rate" },
    discount = { default = 0.9, min = 0, max = 1, description = "the weight of later rewards" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local options, q = run.options, {}
    local function values_here()
      local key =
        key_of(env.observation_spaces[options.observation] and env:observe(options.observation) or env.actions)
      q[key] = q[key] or {}
      return q[key]
    end

    while run:has_budget() do
      env:reset()
      local values, cost = values_here(), run:cost()
      for _ = 1, options.length do
        local action = run.random:chance(options.epsilon) and env.action_space:sample()
          or greediest(values, #env.action_space.names, run.random)
        local _, _, done = env:step(action)
        local after, next_values = run:cost(), values_here()
        local reward = (cost - after) / math.max(math.abs(run.baseline), 1)
        local future = select(2, greediest(next_values, #env.action_space.names, run.random))
        local target = math.abs(reward) < math.huge and not done and reward + options.discount * future or -1
        values[action] = (1 - options.rate) * (values[action] or 0) + options.rate * target
        values, cost = next_values, after
        if done or not run:has_budget() then
          break
        end
      end
    end
  end,
}
