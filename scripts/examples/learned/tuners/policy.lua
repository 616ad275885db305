--- A learned policy: a linear model for each action predicts its gain from the program's features.
local lope = require("lope")
local model = require("model")

local weights = lope.json.decode(lope.pack.read("weights.json"))

return {
  description = "Takes the action with the greatest predicted gain, among those not tried since the last gain.",

  run = function(env, run)
    local tried, cost = {}, run:cost()
    while run:has_budget() do
      local features, choice, most = model.features(env:observe("Autophase")), nil, -math.huge
      for _, action in ipairs(env.action_space.names) do
        local predicted = model.predict(weights[action], features)
        if not tried[action] and predicted > most then
          choice, most = action, predicted
        end
      end
      if not choice then
        return
      end
      env:step(choice)
      tried[choice] = true
      if run:cost() < cost then
        tried, cost = { [choice] = true }, run:cost()
      else
        env:undo()
      end
    end
  end,
}
