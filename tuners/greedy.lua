return {
  description = "Takes the best single action until none pays. With `epsilon`, sometimes a random one.",
  options = {
    epsilon = { default = 0.0, min = 0, max = 1, description = "the chance of a random action" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local epsilon = run.options.epsilon
    while run:has_budget() do
      if run.random:chance(epsilon) then
        env:step(env.action_space:sample())
        run:cost()
      else
        local actions, now = env.action_space.names, run:cost() -- An action may change the action space.
        local index, cost = run:best_of(actions)
        if index and cost < now then
          env:step(actions[index])
        elseif epsilon > 0 then
          env:reset() -- Another episode may be luckier.
        else
          return
        end
      end
    end
  end,
}
