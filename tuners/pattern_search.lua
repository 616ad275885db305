return {
  description = "Pattern search: steps each way along each parameter, and halves the step when none pays.",
  searches = { "configuration" },

  ---@param run lope.Run
  run = function(_, run)
    local space, step, moves, least = run.space, 0.5, {}, math.huge
    run:stream(function()
      local best, cost = run:best()
      if #moves == 0 then
        if cost >= least then -- No move has paid. Once the step is too small to matter, it starts large again.
          step = step > 0.004 and step / 2 or 0.25 + run.random:float() / 2
        end
        least, moves = cost, { 0 }
        for i = 1, #space.dimensions do
          moves[2 * i], moves[2 * i + 1] = i, -i
        end
        moves = run.random:shuffled(moves)
      end
      local move, point = table.remove(moves), space:to_point(best)
      if move == 0 then
        return space:mutate(best) -- The only move that reaches a permutation.
      end
      point[math.abs(move)] = point[math.abs(move)] + (move > 0 and step or -step)
      return space:from_point(point, best)
    end, function() end)
  end,
}
