return {
  description = "Tries random candidates. A walk of actions ends after `patience` steps without a gain.",
  searches = { "sequence", "configuration" },
  options = {
    patience = { default = 50, min = 1, description = "steps without a gain before starting again" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    if run.kind == "configuration" then
      return run:stream(function()
        return run.space:sample()
      end, function() end)
    end
    -- The next few steps are drawn beforehand, so that the cores measure them together. But an action may change
    -- the action space. So the first step is taken alone, and once the space has changed, every step is.
    local ahead, has_changed = 1, false
    while run:has_budget() do
      env:reset()
      local least, idle = math.huge, 0
      while idle < run.options.patience and run:has_budget() do
        local walks = {}
        for i = 1, math.min(ahead, run.options.patience - idle) do
          walks[i] = table.move(walks[i - 1] or {}, 1, i - 1, 1, {})
          walks[i][i] = env.action_space:sample()
        end
        local furthest
        for i, cost in ipairs((run:evaluate(walks))) do
          idle = cost < least and 0 or idle + 1
          least = math.min(least, cost)
          furthest = cost < math.huge and walks[i] or furthest
        end
        local _, _, _, info = env:step(furthest or {})
        has_changed = has_changed or info.new_action_space
        ahead = has_changed and 1 or 2 * run.jobs
      end
    end
  end,
}
