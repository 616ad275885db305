return {
  description = "From the portfolio, tries each edit once in the order of its prior, and keeps those that pay.",
  searches = { "configuration" },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local edits, priors = {}, env.parameters.priors
    for _, parameter in ipairs(env.parameters) do
      for _, value in ipairs(parameter.kind == "enum" and parameter.values or {}) do
        local key = value == true and parameter.name or parameter.name .. "=" .. tostring(value)
        edits[#edits + 1] = { key = key, prior = priors[key] or 0, change = { [parameter.name] = value } }
      end
    end
    table.sort(edits, function(a, b)
      return a.prior < b.prior or (a.prior == b.prior and a.key > b.key)
    end)

    run:evaluate(env.parameters.portfolio)
    run:stream(function()
      local edit = table.remove(edits)
      return edit and run.space:with(run:best(), edit.change)
    end, function() end)
  end,
}
