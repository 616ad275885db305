--- A hill climb for spaces with thousands of settings, of which few help any one program.
---
--- Trying each setting in turn would take the whole budget, and trying them at random would waste most
--- of it. So each setting has odds, and a trial changes the best candidate by a few that are drawn by
--- those odds. They start at the environment's priors. They fall when a trial with the setting changes
--- nothing or does harm, and all recover a little when the best moves, since a setting that was useless
--- may then pay. Where trials keep changing nothing, each tries more settings at once.
---
--- A setting for one function shows in that function's size alone. So from time to time one trial, a sweep, gives a
--- trait to every function at once, and the functions that became smaller are tried again without the others.
---
--- The odds only order the trials. They never reach zero, so no setting is ruled out, and only a
--- measured cost makes a new best.

local FLOOR = 1 -- The prior of a setting that has none.
local CHEAP = 3 -- How much more often a setting is tried if it needs only half a build.

--- A setting that a trial may take.
---@class lope.OddsSetting
---@field parameter lope.Parameter
---@field value any Nil for a number or an order, which gets a new value each time.
---@field prior number
---@field odds number

---@param parameters lope.Parameters
---@return lope.OddsSetting[]
local function list_settings(parameters)
  local settings = {}
  local function add(parameter, value)
    local prior = parameters:prior(parameter, value) or FLOOR
    if value == parameter.default then -- Going back is worth a try where going there was.
      prior = math.max(prior, parameters.priors.undo or FLOOR)
    end
    prior = prior * (parameter.cheap and CHEAP or 1)
    table.insert(settings, { parameter = parameter, value = value, prior = prior, odds = prior })
  end
  for _, parameter in ipairs(parameters) do
    if parameter.kind == "enum" then
      for _, value in ipairs(parameter.values) do
        add(parameter, value)
      end
    else
      add(parameter, nil)
    end
  end
  return settings
end

--- The prior of about the twentieth likeliest setting. A sweep with a lower prior does not come first.
---@param settings lope.OddsSetting[]
---@return number
local function likely_prior(settings)
  local priors = {}
  for i, setting in ipairs(settings) do
    priors[i] = setting.prior
  end
  table.sort(priors)
  return priors[math.max(#priors - 20, 1)]
end

--- The settings that would change a candidate.
---@param parameters lope.Parameters
---@param settings lope.OddsSetting[]
---@param candidate lope.Configuration
---@return lope.OddsSetting[]
local function open_settings(parameters, settings, candidate)
  local open = {}
  for _, setting in ipairs(settings) do
    if setting.value ~= parameters:value_in(candidate, setting.parameter) then
      table.insert(open, setting)
    end
  end
  return open
end

--- What a trial multiplies the odds of its settings by. The more there were, the less each is blamed for a loss.
---@param cost number
---@param before number The cost of the candidate that the trial changed.
---@param count integer Of its settings.
---@return number
local function odds_factor(cost, before, count)
  if cost < before then
    return 1
  elseif cost == before then
    return 0.15
  end
  return count == 1 and 0.2 or 0.5 ^ (1 / (count - 1))
end

--- Parameters that each affect one function, grouped by trait. One trial tests a whole group, since
--- each function's own size shows whether its change paid.
local function list_sweeps(parameters)
  local sweeps, by_trait = {}, {}
  for _, parameter in ipairs(parameters) do
    if parameter.part then
      if not by_trait[parameter.trait] then
        local prior = parameters.priors["all:" .. parameter.trait] or FLOOR
        by_trait[parameter.trait] = { prior = prior * (parameter.cheap and CHEAP or 1) }
        sweeps[#sweeps + 1] = by_trait[parameter.trait]
      end
      table.insert(by_trait[parameter.trait], parameter)
    end
  end
  return sweeps
end

--- The changes of a sweep that made their own function smaller.
local function paying_parts(trial, parts)
  local kept = {}
  for _, parameter in ipairs(trial.sweep) do
    local before, after = trial.parts[parameter.part], parts[parameter.part]
    if before and after and after < before then
      kept[parameter.name] = trial.changes[parameter.name]
    end
  end
  return next(kept) and kept
end

return {
  description = "Starts from a portfolio, then learns each setting's odds of paying and tries the likeliest.",
  searches = { "configuration" },
  options = {
    edits = { default = 1.5, min = 1, description = "settings that a trial changes, at first" },
    sweep = { default = 120, min = 1, description = "trials between sweeps over the functions" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local space, random, parameters = run.space, run.random, assert(env.parameters)
    local settings, sweeps = list_settings(parameters), list_sweeps(parameters)
    local queue, width, count = {}, run.options.edits, 0
    run:evaluate(parameters.portfolio)
    local likely = likely_prior(settings)
    local leader, least = nil, select(2, run:best())
    local open, opened_for

    local function draw(best)
      if best ~= opened_for then
        open, opened_for = open_settings(parameters, settings, best), best
      end
      local trial = { changes = {}, settings = {} }
      local wanted = 1 + math.floor(random:float() * 2 * (width - 1) + 0.5)
      local weights = {}
      for i, setting in ipairs(open) do
        weights[i] = setting.odds
      end
      for _ = 1, open[1] and 20 * wanted or 0 do
        local setting = open[random:weighted(weights)]
        local parameter, value = setting.parameter, setting.value
        -- One dear setting would make a trial of cheap ones dear.
        local fits = not trial.settings[1] or not parameter.cheap == not trial.settings[1].parameter.cheap
        if fits and trial.changes[parameter.name] == nil then
          if value == nil then
            value = space:value(parameter, parameters:value_in(best, parameter))
          end
          trial.changes[parameter.name] = value
          table.insert(trial.settings, setting)
        end
        if #trial.settings == wanted then
          break
        end
      end
      return trial
    end

    local function learn(trial, cost)
      local factor = odds_factor(cost, trial.cost, #trial.settings)
      for _, setting in ipairs(trial.settings) do
        -- One value of a number says less about all its others.
        local its_factor = setting.value == nil and math.sqrt(factor) or factor
        setting.odds = math.max(setting.odds * its_factor, setting.prior / 200)
      end
      if cost < trial.cost then
        for _, setting in ipairs(settings) do
          setting.odds = setting.odds + (setting.prior - setting.odds) * 0.02
        end
      else
        width = width * (cost == trial.cost and 1.2 or 0.97)
      end
      width = math.max(1.25, math.min(width, 16))
    end

    run:stream(function()
      local best, cost, details = run:best()
      local parts = details and details.parts
      for _, sweep in ipairs(parts and sweeps or {}) do
        local first = sweep.prior >= likely and 0 or run.options.sweep // 2
        if count % run.options.sweep == first then
          table.insert(queue, { sweep = sweep })
        end
      end
      count = count + 1
      local trial = table.remove(queue, 1) or draw(best)
      if trial.sweep then
        trial.changes, trial.parts = {}, parts or {}
        for _, parameter in ipairs(trial.sweep) do
          trial.changes[parameter.name] = trial.parts[parameter.part] and not best[parameter.name]
        end
      end
      trial.cost = cost
      return space:with(best, trial.changes), trial
    end, function(_, cost, trial, details)
      if trial.sweep then
        local kept = details and paying_parts(trial, details.parts)
        if kept then
          table.insert(queue, { changes = kept })
        end
        return
      elseif trial.settings then
        learn(trial, cost)
      end
      -- Trials overlap, so two may pay without each other. The lesser is then tried on top of the greater.
      if cost < trial.cost and cost < least then
        if leader and trial.cost > least then
          table.insert(queue, 1, { changes = leader.changes })
        end
        leader, least = trial, cost
      elseif cost < trial.cost then
        table.insert(queue, 1, { changes = trial.changes })
      end
    end)
  end,
}
