local WINDOW, EXPLORATION = 500, 0.05

--- Wins are rare in a large space, and without them all techniques would get equal shares. So
--- there the first is favoured: it gets about the square of this times the trials of another.
local LARGE_SPACE, FAVOUR = 100, 8

--- A technique's share of the area under its curve of wins, in which recent wins weigh more, plus
--- a bonus for being little tried.
local function score(outcomes, technique)
  local uses, area = 0, 0
  for _, outcome in ipairs(outcomes) do
    if outcome.technique == technique then
      uses = uses + 1
      area = area + (outcome.won and uses or 0)
    end
  end
  if uses == 0 then
    return math.huge
  end
  return area / (uses * (uses + 1) / 2) + technique.exploration * math.sqrt(2 * math.log(#outcomes, 2) / uses)
end

return {
  description = "An AUC bandit: gives each trial to the technique that has lately found the most new bests.",
  searches = { "configuration" },
  options = {
    techniques = {
      default = "odds,hill_climb,differential_evolution,nelder_mead,pattern_search,random",
      description = "built-in tuners, joined by commas",
    },
  },

  ---@param run lope.Run
  run = function(env, run)
    local techniques, outcomes, least = {}, {}, select(2, run:best())
    for name in run.options.techniques:gmatch("[^, ]+") do
      local exploration = EXPLORATION * (#techniques == 0 and #env.parameters > LARGE_SPACE and FAVOUR or 1)
      techniques[#techniques + 1] = { asker = run:technique(name), place = #techniques, exploration = exploration }
    end

    run:stream(function()
      for _, technique in ipairs(techniques) do
        technique.score = score(outcomes, technique)
      end
      table.sort(techniques, function(a, b)
        return a.score > b.score or (a.score == b.score and a.place < b.place)
      end)
      for _, technique in ipairs(techniques) do
        local candidate, token = technique.asker:ask()
        if candidate then
          return candidate, { technique = technique, token = token }
        end
      end
    end, function(_, cost, outcome, details)
      outcome.technique.asker:tell(outcome.token, cost, details)
      outcome.won, least = cost < least, math.min(cost, least)
      outcomes[#outcomes + 1] = outcome
      if #outcomes > WINDOW then
        table.remove(outcomes, 1)
      end
    end)
  end,
}
