return {
  description = "A genetic algorithm: tournaments choose two parents, and their child replaces the worst.",
  searches = { "sequence", "configuration" },
  options = {
    population = { default = 24, min = 2, description = "candidates kept" },
    tournament = { default = 3, min = 1, description = "candidates that compete to be a parent" },
  },

  ---@param run lope.Run
  run = function(_, run)
    local population = {} -- The cheapest first.
    local function parent()
      local rank = #population
      for _ = 1, run.options.tournament do
        rank = math.min(rank, run.random:integer(#population))
      end
      return population[rank].candidate
    end

    run:stream(function()
      if #population < run.options.population then
        return run.space:sample()
      end
      return run.space:mutate(run.space:crossover(parent(), parent()))
    end, function(candidate, cost)
      local rank = #population + 1
      while rank > 1 and population[rank - 1].cost > cost do
        rank = rank - 1
      end
      table.insert(population, rank, { candidate = candidate, cost = cost })
      population[run.options.population + 1] = nil
    end)
  end,
}
