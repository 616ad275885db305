return {
  description = "Greedy mutation: changes the best candidate a little, again and again.",
  searches = { "sequence", "configuration" },

  ---@param run lope.Run
  run = function(_, run)
    run:stream(function()
      return run.space:mutate((run:best()))
    end, function() end)
  end,
}
