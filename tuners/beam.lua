return {
  description = "Beam search: extends the best few lists of actions by every action.",
  options = {
    width = { default = 4, min = 1, description = "lists kept at each depth" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local beam = { { actions = {}, cost = run:cost() } }
    while #beam > 0 and run:has_budget() do
      local children, seen = {}, {}
      for _, parent in ipairs(beam) do
        env:reset()
        env:step(parent.actions)
        local actions = env.action_space.names -- An action may change the action space.
        for i, cost in ipairs((run:evaluate(actions))) do
          -- Two lists of one cost are nearly always one program.
          if cost < parent.cost and not seen[cost] then
            seen[cost] = true
            local longer = table.move(parent.actions, 1, #parent.actions, 1, { [#parent.actions + 1] = actions[i] })
            children[#children + 1] = { actions = longer, cost = cost }
          end
        end
      end
      table.sort(children, function(a, b)
        return a.cost < b.cost
      end)
      beam = table.move(children, 1, math.min(#children, run.options.width), 1, {})
    end
  end,
}
