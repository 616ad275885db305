--- The default tuner for run time.
---
--- The problem. A search gets only tens of trials, each cost is uncertain, and most settings change nothing.
---
--- The idea. A trial changes the best candidate by several settings at once, which are drawn by their odds. The odds
--- start at the priors, and fall each time that a setting is tried, most of all if its trial fails, does harm or
--- gives the same code. Changes that seemed to pay, but not clearly or not the most, are tried again together. Trials
--- go in generations, which keeps every core building and lets their programs share the runs of the best.
---
--- Why it is right. The odds only choose what to try. A candidate becomes the best only by clearly beating the best
--- so far, with the two timed side by side.

local UNLIKELY = 0.1 -- This share of all the priors is spread evenly, so that a setting without one has some odds.
local UNDO = 20 -- The odds of taking a setting back, in the units of the priors.
local OPENING = 8 -- After so many trials, only every other one comes from the queue of changes that are waiting.
local PROMISING, HARMFUL = 0.99, 1.04 -- Ratios to the best's time.

---@param parameters lope.Parameters
---@return { parameter: lope.Parameter, value: any }[] settings One without a value gets a new one each time.
---@return number[] odds
local function list_settings(parameters)
  local settings, odds = {}, {}
  local function add(parameter, value, prior)
    table.insert(settings, { parameter = parameter, value = value })
    table.insert(odds, prior or 0)
  end
  local keys = {}
  for key in pairs(parameters.priors) do
    table.insert(keys, key)
  end
  table.sort(keys)
  for _, key in ipairs(keys) do -- The values of numbers that have priors of their own.
    local name, written = key:match("^(.-)=(.*)$")
    local parameter, value = parameters.by_name[name], tonumber(written or "")
    if parameter and parameter.min and value and value >= parameter.min and value <= parameter.max then
      add(parameter, value, parameters.priors[key])
    end
  end
  for _, parameter in ipairs(parameters) do
    for _, value in ipairs(parameter.kind == "enum" and parameter.values or {}) do
      add(parameter, value, parameters:prior(parameter, value))
    end
    if parameter.kind ~= "enum" then
      add(parameter, nil, parameters:prior(parameter, nil))
    end
  end
  local total = 1
  for _, prior in ipairs(odds) do
    total = total + prior
  end
  for i, prior in ipairs(odds) do
    odds[i] = prior + UNLIKELY * total / #odds
  end
  return settings, odds
end

--- The changes that lead from the portfolio's first configuration to each of the others.
---@param parameters lope.Parameters
local function list_openings(parameters)
  local openings, first = {}, parameters.portfolio[1]
  for i = 2, #parameters.portfolio do
    local changes, listed = {}, parameters.portfolio[i]
    for _, parameter in ipairs(parameters) do
      if parameters:value_in(listed, parameter) ~= parameters:value_in(first, parameter) then
        changes[parameter.name] = parameters:value_in(listed, parameter)
      end
    end
    table.insert(openings, { changes = changes })
  end
  return openings
end

--- One trial with the changes of several. Where they disagree, the first has its way.
local function united(trials)
  local changes = {}
  for i = #trials, 1, -1 do
    for name, value in pairs(trials[i].changes) do
      changes[name] = value
    end
  end
  return { changes = changes, is_second_try = true }
end

return {
  description = "For run time: tries a portfolio and then groups of likely settings, each on top of the best so far.",
  searches = { "configuration" },
  options = {
    edits = { default = 3, min = 1, description = "settings that a trial changes" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local parameters = assert(env.parameters)
    local settings, odds = list_settings(parameters)
    local queue, count = list_openings(parameters), 0
    run:evaluate({ parameters.portfolio[1] })

    local function draw(best)
      local trial, weights, open = { changes = {}, settings = {} }, {}, 0
      for i, setting in ipairs(settings) do
        weights[i] = setting.value ~= parameters:value_in(best, setting.parameter) and odds[i] or 0
        if weights[i] > 0 and setting.value == setting.parameter.default then
          weights[i] = weights[i] + UNDO
        end
        open = open + (weights[i] > 0 and 1 or 0)
      end
      for _ = 1, math.min(run.random:integer(2 * run.options.edits - 1), open) do
        local index = run.random:weighted(weights)
        local parameter, value = settings[index].parameter, settings[index].value
        if value == nil then
          value = run.space:value(parameter, parameters:value_in(best, parameter))
        end
        trial.changes[parameter.name], weights[index] = value, 0
        table.insert(trial.settings, index)
      end
      return trial
    end

    local function learn(trial)
      local factor = 0.4
      if not trial.ratio then -- It failed, or changed nothing.
        factor = 0.1
      elseif trial.ratio > HARMFUL then
        factor = 0.1 ^ (1 / #trial.settings)
      end
      for _, index in ipairs(trial.settings) do
        odds[index] = math.max(odds[index] * factor, 1e-9)
      end
    end

    while run:has_budget() do
      local best, before = run:best()
      local trials, list = {}, {}
      for i = 1, 2 * math.min(run.jobs, 8) do
        count = count + 1
        local is_queues_turn = count <= OPENING or count % 2 == 1
        trials[i] = is_queues_turn and table.remove(queue, 1) or draw(best)
        list[i] = run.space:with(best, trials[i].changes)
      end
      local costs, details = run:evaluate(list)
      local leader, least = run:best()
      local promising = {}
      for i, trial in ipairs(trials) do
        local is_new = costs[i] < math.huge and costs[i] ~= before and before > 0
        trial.ratio = is_new and ((details[i] or {}).ratio or costs[i] / before) or nil
        local leads = leader ~= best and costs[i] == least
        if trial.settings and trial.settings[1] then
          learn(trial)
        end
        if not leads and (trial.ratio or 1) < PROMISING and (leader ~= best or not trial.is_second_try) then
          table.insert(promising, trial)
        end
      end
      table.sort(promising, function(a, b)
        return a.ratio < b.ratio
      end)
      if promising[1] then
        table.insert(queue, 1, united(promising))
      end
      if promising[2] and leader ~= best then
        table.insert(queue, 1, united({ promising[1] }))
      end
    end
  end,
}
