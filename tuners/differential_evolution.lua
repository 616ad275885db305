return {
  description = "Differential evolution: each member in turn is challenged by a + F(b - c).",
  searches = { "configuration" },
  options = {
    population = { default = 16, min = 4, description = "candidates kept" },
    crossover = { default = 0.5, min = 0, max = 1, description = "the share of a challenger that is new" },
  },

  ---@param run lope.Run
  run = function(_, run)
    local space, random, population, turn = run.space, run.random, {}, 0
    run:stream(function()
      if #population < run.options.population then
        return space:sample()
      end
      turn = turn % #population + 1
      local member, donors = population[turn], random:shuffled(population)
      local a = random:chance(0.5) and run:best() or donors[1].candidate
      local point, base = space:to_point(member.candidate), space:to_point(a)
      local b, c = space:to_point(donors[2].candidate), space:to_point(donors[3].candidate)
      local scale = 0.5 + random:float() / 2
      for i = 1, #point do
        point[i] = random:chance(run.options.crossover) and base[i] + scale * (b[i] - c[i]) or point[i]
      end
      -- Mutation reaches permutations, and keeps a population that has converged alive.
      local challenger = space:from_point(point, a)
      return random:chance(0.2) and space:mutate(challenger) or challenger, member
    end, function(candidate, cost, member)
      if not member then
        population[#population + 1] = { candidate = candidate, cost = cost }
      elseif cost <= member.cost then
        member.candidate, member.cost = candidate, cost
      end
    end)
  end,
}
