--- A hill climb for spaces with thousands of settings, of which few help any one program.
---
--- Trying each setting in turn would take the whole budget, and trying them at random would waste most
--- of it. So each setting has odds, and a trial changes the best candidate by a few that are drawn by
--- those odds. They start at the environment's priors. They fall when a trial with the setting changes
--- nothing or does harm, and all recover a little when the best moves, since a setting that was useless
--- may then pay. Where trials keep changing nothing, each tries more settings at once.
---
--- The odds only order the trials. They never reach zero, so no setting is ruled out, and only a
--- measured cost makes a new best.

local FLOOR = 1 -- The prior of an edit that has none.
local CHEAP = 3 -- How much more often an edit is tried if it needs only half a build.

---@param parameters lope.Parameters
local function list_edits(parameters)
  local edits, odds = {}, {}
  for _, parameter in ipairs(parameters) do
    -- A number or an order has one edit, which draws a new value each time.
    for _, value in ipairs(parameter.kind == "enum" and parameter.values or { {} }) do
      local drawn = type(value) == "table"
      local key = (drawn or value == true) and parameter.name or parameter.name .. "=" .. tostring(value)
      local prior = parameters.priors[key] or FLOOR
      if value == parameter.default then -- Going back is worth a try where going there was.
        prior = math.max(prior, parameters.priors.undo or FLOOR)
      end
      prior = prior * (parameter.cheap and CHEAP or 1)
      edits[#edits + 1] = { parameter = parameter, value = value, drawn = drawn, prior = prior, index = #edits + 1 }
      odds[#edits] = prior
    end
  end
  return edits, odds
end

--- The prior of about the twentieth likeliest edit. A sweep with less waits its turn.
local function likely_prior(odds)
  local sorted = table.move(odds, 1, #odds, 1, {})
  table.sort(sorted)
  return sorted[math.max(#sorted - 20, 1)]
end

local function value_of(candidate, parameter)
  local value = candidate[parameter.name]
  if value == nil then
    return parameter.default
  end
  return value
end

--- The indices of the edits that would change a candidate.
local function open_edits(edits, candidate)
  local open = {}
  for i = 1, #edits do
    if edits[i].value ~= value_of(candidate, edits[i].parameter) then
      table.insert(open, i)
    end
  end
  return open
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
  description = "Starts from a portfolio, then learns each edit's odds of paying and tries the likeliest.",
  searches = { "configuration" },
  options = {
    edits = { default = 1.5, min = 1, description = "edits in a trial, at first" },
    sweep = { default = 120, min = 1, description = "trials between sweeps over the functions" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local space, random = run.space, run.random
    local edits, odds = list_edits(env.parameters)
    local sweeps, queue, width, count = list_sweeps(env.parameters), {}, run.options.edits, 0
    run:evaluate(env.parameters.portfolio)
    local edits_cutoff = likely_prior(odds)
    local leader, least = nil, select(2, run:best())
    local open, opened_for

    local function draw(best)
      if best ~= opened_for then
        open, opened_for = open_edits(edits, best), best
      end
      local trial = { changes = {}, edits = {} }
      local wanted = 1 + math.floor(random:float() * 2 * (width - 1) + 0.5)
      local weights = {}
      for k = 1, #open do
        weights[k] = odds[open[k]]
      end
      for _ = 1, open[1] and 20 * wanted or 0 do
        local edit = edits[open[random:weighted(weights)]]
        local parameter = edit.parameter
        -- One dear edit would make a trial of cheap ones dear.
        local fits = not trial.edits[1] or not parameter.cheap == not trial.edits[1].parameter.cheap
        if fits and trial.changes[parameter.name] == nil then
          trial.changes[parameter.name] = edit.drawn and space:value(parameter, value_of(best, parameter)) or edit.value
          trial.edits[#trial.edits + 1] = edit
        end
        if #trial.edits == wanted then
          break
        end
      end
      return trial
    end

    local function learn(trial, cost)
      local tried = #trial.edits
      local factor = cost == trial.cost and 0.15
        or cost < trial.cost and 1
        or tried == 1 and 0.2
        or 0.5 ^ (1 / (tried - 1))
      for _, edit in ipairs(trial.edits) do
        odds[edit.index] = math.max(odds[edit.index] * (edit.drawn and math.sqrt(factor) or factor), edit.prior / 200)
      end
      width = math.max(1.25, math.min(width * (cost == trial.cost and 1.2 or cost > trial.cost and 0.97 or 1), 16))
      for i = 1, cost < trial.cost and #edits or 0 do
        odds[i] = odds[i] + (edits[i].prior - odds[i]) * 0.02
      end
    end

    run:stream(function()
      local best, cost, details = run:best()
      local parts = details and details.parts
      for _, sweep in ipairs(parts and sweeps or {}) do
        local first = sweep.prior >= edits_cutoff and 0 or run.options.sweep // 2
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
      elseif trial.edits then
        learn(trial, cost)
      end
      -- Trials overlap, so two may pay without each other. The lesser goes on top of the greater.
      if cost < trial.cost then
        local leads = cost < least
        local lesser = not leads and trial or trial.cost > least and leader
        if lesser then
          table.insert(queue, 1, { changes = lesser.changes })
        end
        leader, least = leads and trial or leader, math.min(cost, least)
      end
    end)
  end,
}
