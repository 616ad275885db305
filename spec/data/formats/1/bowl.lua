return {
  parameters = { require("lope").parameters.integer("n", 1, 12) },
  objectives = {
    cost = function(c)
      return c.n ~= 5 and 1 + math.abs(c.n - 9) or nil
    end,
  },
}
