--- The default tuner under --limit.
---
--- The problem. The settings that save most bytes, such as outlining, also cost most time. So a search that only
--- refused slow candidates would keep little of its gain.
---
--- The idea. Nearly all the time is spent in a few functions, and the bytes are saved in all of them. So this tuner
--- runs `functions`, and when that finds a smaller candidate which breaks a limit, it repairs that candidate. It
--- bisects the list of possible remedies, and always keeps the half that removes the most excess for each byte that it
--- gives back. The excess is the share by which a candidate is over its limits.
---
--- Why it is right. A repair is an ordinary candidate. The search measures it against the limits before it can become
--- the best, so a poor repair costs only trials.

--- A candidate is worth a repair if it is smaller than the best by this share.
local WORTH_REPAIR = 0.004

--- Remedies that cost no more than this share of the size are not worth halving again.
local CHEAP = 0.0004

--- A change must remove this share of the excess. Up to so many changes are measured one by one.
local LEAST_RELIEF, MOST_SINGLES = 0.05, 40

--- Halving stops at a step that is so many times as dear as the best. The time is then spread over many functions.
local DEARER = 1.1

--- Settings whose names hold one of these words take away the optimisation of loops, where the time is spent.
local LOOP_WORDS = { "licm", "lsr", "loop", "indvars", "preheader" }

--- A candidate that has been measured against the limits.
---@class lope.Weighed
---@field candidate lope.Configuration
---@field size number
---@field excess number
---@field parts table<string, integer> The size of each function.

--- A change that may bring a candidate within its limits.
---@class lope.Remedy
---@field name string
---@field weight number About what it costs, to balance halves.
---@field changes table<string, any>

---@return lope.Weighed
local function weighed(candidate, cost, details)
  details = details or {}
  local excess = details.excess or cost == math.huge and math.huge or 0
  return { candidate = candidate, size = details.size or cost, excess = excess, parts = details.parts or {} }
end

--- For each function, the remedy that gives it a trait which makes it faster.
---@param env lope.Env
---@param from lope.Weighed
---@param trait string
---@return lope.Remedy[]
local function hastenings(env, from, trait)
  local remedies = {}
  for name, size in pairs(from.parts) do
    local setting = ("fn:%s:%s"):format(trait, name)
    if env.parameters.by_name[setting] and not from.candidate[setting] then
      table.insert(remedies, { name = name, weight = size, changes = { [setting] = true } })
    end
  end
  return remedies
end

--- For each function, the remedy that exempts it from the module's settings, which the others then keep.
---@param env lope.Env
---@param from lope.Weighed
---@return lope.Remedy[]
local function exemptions(env, from)
  local remedies = {}
  for name, size in pairs(from.parts) do
    local changes = {}
    for setting, value in pairs(env.parameters:exemption(from.candidate, name)) do
      -- A trait that the function has of its own may be an earlier remedy, so it stays.
      if value and value ~= (from.candidate[setting] or "") then
        changes[setting] = value
      end
    end
    if next(changes) then
      table.insert(remedies, { name = name, weight = size, changes = changes })
    end
  end
  return remedies
end

--- The remedies that go back to a safe candidate, each in one setting of the module or in all those of one function.
---@param env lope.Env
---@param from lope.Configuration
---@param safe lope.Configuration
---@return lope.Remedy[] remedies By name, so those of the code generator, which are cheap to try, lead.
local function withdrawals(env, from, safe)
  local remedies, by_name = {}, {}
  for _, side in ipairs({ from, safe }) do
    for setting in pairs(side) do
      local part = setting:match("^fn:[^:]*:(.+)") or setting:match("^passes:(.+)") or setting:match("^own:(.+)")
      local name, parameter = part or setting, env.parameters.by_name[setting]
      if from[setting] ~= safe[setting] and not (side == from and setting:find("^fn:no%-outline:")) then
        if not by_name[name] then
          by_name[name] = { name = name, weight = 1, changes = {} }
          table.insert(remedies, by_name[name])
        end
        local default = "" -- That of a parameter which is not listed, such as "passes:FUNCTION".
        if parameter then
          default = parameter.default
        end
        by_name[name].changes[setting] = safe[setting] or default
      end
    end
  end
  table.sort(remedies, function(a, b)
    return a.name < b.name
  end)
  return remedies
end

---@param remedies lope.Remedy[]
---@return lope.Remedy[][] halves Of about equal weight.
local function halve(remedies)
  table.sort(remedies, function(a, b)
    return a.weight > b.weight or a.weight == b.weight and a.name < b.name
  end)
  local halves, weights = { {}, {} }, { 0, 0 }
  for _, remedy in ipairs(remedies) do
    local lighter = weights[1] <= weights[2] and 1 or 2
    table.insert(halves[lighter], remedy)
    weights[lighter] = weights[lighter] + remedy.weight
  end
  return halves
end

---@param run lope.Run
---@param from lope.Weighed
---@param remedies lope.Remedy[]
---@return lope.Configuration
local function remedied(run, from, remedies)
  local changes = {}
  for _, remedy in ipairs(remedies) do
    for name, value in pairs(remedy.changes) do
      changes[name] = value
    end
  end
  return run.space:with(from.candidate, changes)
end

--- Measures a candidate with each of two groups of remedies.
---@param run lope.Run
---@param from lope.Weighed
---@param groups lope.Remedy[][]
---@return lope.Weighed[]
local function try(run, from, groups)
  local candidates = { remedied(run, from, groups[1]), remedied(run, from, groups[2]) }
  local costs, details = run:evaluate(candidates)
  return { weighed(candidates[1], costs[1], details[1]), weighed(candidates[2], costs[2], details[2]) }
end

--- The bytes that removing all of the excess would cost, at the rate of one step. Infinite if that removes too little.
---@param from lope.Weighed
---@param step lope.Weighed?
---@return number
local function price(from, step)
  local relief = step and 1 - step.excess / from.excess or 0
  if not step or relief < LEAST_RELIEF then
    return math.huge
  end
  return (math.max(step.size - from.size, 0) + CHEAP * from.size) / relief
end

--- Halves the remedies, always into the half with the lower price, and gives the best step that it met.
---@param run lope.Run
---@param from lope.Weighed
---@param remedies lope.Remedy[]
---@param must_suffice boolean? Only a step that removes all of the excess will do.
---@return lope.Weighed?
local function descend(run, from, remedies, must_suffice)
  local best
  while #remedies > 1 do
    local halves = halve(remedies)
    local steps = try(run, from, halves)
    local side = price(from, steps[1]) <= price(from, steps[2]) and 1 or 2
    local its_price = price(from, steps[side])
    if its_price == math.huge or must_suffice and steps[side].excess > 0 then
      break
    elseif its_price < price(from, best) then
      best = steps[side]
    elseif its_price > DEARER * price(from, best) then
      break
    end
    remedies = steps[side].size - from.size > CHEAP * from.size and halves[side] or {}
  end
  return best
end

--- Measures remedies one by one until those found would be ample, and joins the cheapest that suffice.
---@param run lope.Run
---@param from lope.Weighed
---@param remedies lope.Remedy[]
---@return lope.Weighed?
local function survey(run, from, remedies)
  local useful, relief, sent = {}, 0, 0
  local ample = 1.5 * (from.excess - run.breach)
  run:stream(function()
    sent = sent + 1
    if remedies[sent] and relief < ample then
      return remedied(run, from, { remedies[sent] }), remedies[sent]
    end
  end, function(candidate, cost, remedy, details)
    local step = weighed(candidate, cost, details)
    if price(from, step) < math.huge then
      table.insert(useful, { remedy = remedy, price = price(from, step), relief = from.excess - step.excess })
      relief = relief + from.excess - step.excess
    end
  end)
  table.sort(useful, function(a, b)
    return a.price < b.price or a.price == b.price and a.remedy.name < b.remedy.name
  end)
  local enough, left = {}, ample
  for _, found in ipairs(useful) do
    if left > 0 then
      table.insert(enough, found.remedy)
      left = left - found.relief
    end
  end
  if enough[1] then
    local steps = try(run, from, { enough, table.move(enough, 1, math.max(#enough - 1, 1), 1, {}) })
    return steps[1].excess < steps[2].excess and steps[1] or steps[2]
  end
end

--- Gives loops their optimisations back: only the moving of invariant code, or all of them.
---@param run lope.Run
---@param from lope.Weighed
---@param remedies lope.Remedy[]
---@return lope.Weighed?
local function restore_loops(run, from, remedies)
  local invariants, all = {}, {}
  for _, remedy in ipairs(remedies) do
    for _, word in ipairs(remedy.changes[remedy.name] ~= nil and LOOP_WORDS or {}) do
      if remedy.name:find(word, 1, true) then
        table.insert(all, remedy)
        invariants[#invariants + 1] = word == "licm" and remedy or nil
        break
      end
    end
  end
  if not all[1] then
    return nil
  end
  local steps = try(run, from, { invariants, all })
  local step = price(from, steps[1]) <= price(from, steps[2]) and steps[1] or steps[2]
  return price(from, step) < math.huge and step or nil
end

--- The kinds of remedy that a repair has finished with.
---@alias lope.RepairState { has_tried_loops: boolean?, is_outlining_spent: boolean?, has_tried_exempting: boolean? }

--- One step towards the limits. In order, it gives loops their optimisations back, keeps hot functions from the
--- outliner while that is cheap, and exempts some functions from the module's settings if that alone suffices.
--- Then it takes other settings back, and at last compiles hot functions for speed.
---@param env lope.Env
---@param run lope.Run
---@param from lope.Weighed
---@param safe lope.Configuration
---@param state lope.RepairState
---@return lope.Weighed?
local function step_from(env, run, from, safe, state)
  if not state.has_tried_loops then
    state.has_tried_loops = true
    local step = restore_loops(run, from, withdrawals(env, from.candidate, safe))
    if step then
      return step
    end
  end
  if not state.is_outlining_spent then
    local step = descend(run, from, hastenings(env, from, "no-outline"))
    state.is_outlining_spent = price(from, step) > WORTH_REPAIR * from.size
    if step then
      return step
    end
  end
  if not state.has_tried_exempting then
    state.has_tried_exempting = true
    local step = descend(run, from, exemptions(env, from), true)
    if step then
      return step
    end
  end
  local remedies = withdrawals(env, from.candidate, safe)
  local step = (#remedies <= MOST_SINGLES and survey or descend)(run, from, remedies)
  if price(from, step) < math.huge then
    return step
  end
  return descend(run, from, hastenings(env, from, "not-minsize"))
end

--- Takes steps until the candidate is within the limits, or no longer smaller than the best.
---@param env lope.Env
---@param run lope.Run
---@param broken lope.Weighed
local function repair(env, run, broken)
  local best, least, details = run:best()
  local has_safe = not (details and details.excess)
  local state = {}
  local from = broken ---@type lope.Weighed?
  while from and from.excess > 0 and (from.size < least or not has_safe) do
    from = step_from(env, run, from, has_safe and best or {}, state)
  end
end

return {
  description = "Runs `functions`, and repairs the smaller candidates that break a --limit.",
  searches = { "configuration" },
  options = {
    objects = { default = 24, min = 0, description = "as for `functions`" },
    focus = { default = "", description = "as for `functions`" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local options = { objects = run.options.objects, focus = run.options.focus, spare = run.limited and 0.15 or 0 }
    local inner = run:technique("functions", options)
    while not inner.ended and run:has_budget() do
      local broken ---@type lope.Weighed?
      local least_penalised = math.huge -- Of several to repair, the one that is nearest to its limits for its size.
      run:stream(function()
        if not broken then
          return inner:ask()
        end
      end, function(candidate, cost, token, details)
        inner:tell(token, cost, details)
        local _, least, of_best = run:best()
        local trial, bar = weighed(candidate, cost, details), of_best and of_best.excess and math.huge or least
        if details and details.excess and trial.size < bar * (1 - WORTH_REPAIR) and cost < least_penalised then
          broken, least_penalised = trial, cost
        end
      end)
      if broken then
        run:check_all(true)
        repair(env, run, broken)
        run:check_all(false)
      end
    end
  end,
}
