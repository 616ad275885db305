--- For run time, where a search gets tens of trials and each cost is uncertain. Most edits change
--- nothing, so a trial tests several at once. Trials go in generations, which keeps every core building
--- and lets their programs share the runs of the best. An edit's odds fall when its trial does harm or
--- nothing. Changes that seemed to pay, but not clearly or not the most, are tried again together.
local UNLIKELY = 0.1 -- The odds of all the edits that have no prior, against those of the others.
local UNDO = 20 -- The odds of taking a setting back, in the units of the priors.
local OPENING = 8 -- After so many trials, the portfolio has only every other one.
local PROMISING, HARMFUL = 0.99, 1.04 -- Ratios to the best's time.

---@param parameters lope.Parameters
local function list_edits(parameters)
  local edits, odds = {}, {}
  local function add(parameter, value, prior)
    table.insert(edits, { parameter = parameter, value = value })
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
      local key = value == true and parameter.name or parameter.name .. "=" .. tostring(value)
      add(parameter, value, parameters.priors[key])
    end
    if parameter.kind ~= "enum" then -- Its value is drawn each time.
      add(parameter, nil, parameters.priors[parameter.name])
    end
  end
  local total = 1
  for _, prior in ipairs(odds) do
    total = total + prior
  end
  for i, prior in ipairs(odds) do
    odds[i] = prior + UNLIKELY * total / #odds
  end
  return edits, odds
end

local function value_of(candidate, parameter)
  local value = candidate[parameter.name]
  if value == nil then
    return parameter.default
  end
  return value
end

--- The changes that lead from the portfolio's first configuration to each of the others.
---@param parameters lope.Parameters
local function list_openings(parameters)
  local openings, first = {}, parameters.portfolio[1]
  for i = 2, #parameters.portfolio do
    local changes, listed = {}, parameters.portfolio[i]
    for _, parameter in ipairs(parameters) do
      if value_of(listed, parameter) ~= value_of(first, parameter) then
        changes[parameter.name] = value_of(listed, parameter)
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
  description = "For run time: tries a portfolio and then groups of likely edits, each on top of the best so far.",
  searches = { "configuration" },
  options = {
    edits = { default = 3, min = 1, description = "edits in a trial" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local edits, odds = list_edits(env.parameters)
    local queue, count = list_openings(env.parameters), 0
    run:evaluate({ env.parameters.portfolio[1] })

    local function draw(best)
      local trial, weights, open = { changes = {}, edits = {} }, {}, 0
      for i, edit in ipairs(edits) do
        weights[i] = edit.value ~= value_of(best, edit.parameter) and odds[i] or 0
        if weights[i] > 0 and edit.value == edit.parameter.default then
          weights[i] = weights[i] + UNDO
        end
        open = open + (weights[i] > 0 and 1 or 0)
      end
      for _ = 1, math.min(run.random:integer(2 * run.options.edits - 1), open) do
        local index = run.random:weighted(weights)
        local parameter, value = edits[index].parameter, edits[index].value
        if value == nil then
          value = run.space:value(parameter, value_of(best, parameter))
        end
        trial.changes[parameter.name], weights[index] = value, 0
        table.insert(trial.edits, index)
      end
      return trial
    end

    local function learn(trial)
      local factor = 0.4
      if not trial.ratio then -- It failed, or changed nothing.
        factor = 0.1
      elseif trial.ratio > HARMFUL then
        factor = 0.1 ^ (1 / #trial.edits)
      end
      for _, index in ipairs(trial.edits) do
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
        if trial.edits and trial.edits[1] then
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
