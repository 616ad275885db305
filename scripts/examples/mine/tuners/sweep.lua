return {
  description = "Tries each configuration of the portfolio.",
  searches = { "configuration" },

  run = function(env, run)
    run:evaluate(env.parameters.portfolio)
  end,
}
