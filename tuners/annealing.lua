return {
  description = "Simulated annealing: accepts a worse neighbour, less often as the budget runs out.",
  searches = { "sequence", "configuration" },
  options = {
    temperature = { default = 0.01, min = 0, description = "a loss of this share is at first accepted one time in e" },
  },

  ---@param run lope.Run
  run = function(_, run)
    local current, current_cost = run:best()
    run:stream(function()
      return run.space:mutate(current)
    end, function(candidate, cost)
      local heat = run.options.temperature * (1 - run:progress()) ^ 2 * math.abs(current_cost)
      if cost <= current_cost or run.random:chance(math.exp((current_cost - cost) / heat)) then
        current, current_cost = candidate, cost
      end
    end)
  end,
}
