local lope = require("lope")
local model = require("model")

return {
  description = "For llvm-inline: starts from the model, then changes its answer for one kind of call site at a time.",

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local overruled = lope.json.decode(lope.pack.read("overruled.json"))
    local kinds, least, tried = model.play(env, overruled), run:cost(), {}
    while run:has_budget() do
      local untried = {}
      for kind in pairs(kinds) do
        untried[#untried + 1] = not tried[kind] and kind or nil
      end
      if not untried[1] then
        return
      end
      table.sort(untried)
      local kind = run.random:choice(untried)
      overruled[kind], tried[kind] = not overruled[kind], true
      env:reset()
      local met = model.play(env, overruled)
      if run:cost() < least then
        kinds, least, tried = met, run:cost(), { [kind] = true }
      else
        overruled[kind] = not overruled[kind]
      end
    end
  end,
}
