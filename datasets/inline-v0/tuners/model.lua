local lope = require("lope")
local model = require("model")

return {
  description = "For llvm-inline: answers as the trained model does, in one compilation and with no search.",

  ---@param env lope.Env
  run = function(env)
    model.play(env, lope.json.decode(lope.pack.read("overruled.json")))
  end,
}
