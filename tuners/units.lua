--- Searches an image whose units are compiled apart.
---
--- The problem. Each unit has settings that suit it best, but a trial takes a whole link, and a build has more units
--- than a budget has trials.
---
--- The idea. What a setting does to one unit does not depend on the others, and every trial tells the size of each
--- unit. So one link can test a different change in many units, and keep exactly those that paid. The search first
--- tries settings for the whole build, and notes which suited each unit best. Then it changes many units at once, and
--- what has paid in one unit becomes likelier in the others. Where the compiler can build one function alone, the
--- tuner `functions` has the rest of the budget.
---
--- Why it is right. The sizes of units only choose what to try. After each gain the changes that have paid are linked
--- together, and that image must be the smallest so far and pass the audit. If it fails, the unit that is blamed
--- loses its last gain, or else all units go back to the best image.

--- The weight of a setting that has no prior, and how many trials a prior counts for.
local FLOOR, PRIOR_TRIALS = 1, 6

--- A trial of many units should take about this share of the budget.
local PACE = 0.015

--- A unit as the search has it.
---@class lope.SearchedUnit
---@field name string
---@field size number With its settings.
---@field settings table<string, any> All that it has, whether or not the whole build has them.
---@field odds table<integer, number> By the index of a move: less than 1 once that has been tried here.
---@field stale integer Trials since it last gained.
---@field former { size: number, settings: table }? As it was before its last gain.
---@field is_busy boolean? A change of it is being measured.

--- A move is a setting that a unit may take. It records what it has done in all units.
---@class lope.UnitMove
---@field parameter lope.Parameter
---@field value any Nil where a new one is drawn each time.
---@field prior number
---@field gain number
---@field trials integer

--- The settings of a configuration that reach a unit, other than those for single functions.
---@param env lope.Env
---@param configuration lope.Configuration
---@param name string
---@return table<string, any>
local function settings_of(env, configuration, name)
  local settings, prefix = {}, "@" .. name .. ":"
  for key, value in pairs(configuration) do
    local parameter = env.parameters.by_name[key]
    if key:sub(1, #prefix) == prefix then
      settings[key:sub(#prefix + 1)] = value
    elseif parameter and not parameter.part and key ~= "level" and configuration[prefix .. key] == nil then
      settings[key] = value
    end
  end
  return settings
end

--- The configuration in which each unit has these settings, and all else is as in `base`.
---@param env lope.Env
---@param run lope.Run
---@param base lope.Configuration It has no settings for single units.
---@param chosen table<string, table<string, any>> By the unit's name.
---@return lope.Configuration
local function assemble(env, run, base, chosen)
  local changes, shared = { level = "size" }, settings_of(env, base, "")
  for name, settings in pairs(chosen) do
    for key in pairs(shared) do
      if settings[key] == nil then
        changes["@" .. name .. ":" .. key] = env.parameters.by_name[key].default
      end
    end
    for key, value in pairs(settings) do
      if value ~= shared[key] and (shared[key] ~= nil or value ~= env.parameters.by_name[key].default) then
        changes["@" .. name .. ":" .. key] = value
      end
    end
  end
  return run.space:with(base, changes)
end

---@param parameters lope.Parameters
---@return lope.UnitMove[]
local function list_moves(parameters)
  local moves = {}
  local function add(parameter, value)
    local prior = parameters:prior(parameter, value) or FLOOR
    prior = math.max(prior, value == parameter.default and parameters.priors.undo or 0)
    table.insert(moves, { parameter = parameter, value = value, prior = prior, gain = 0, trials = 0 })
  end
  for _, parameter in ipairs(parameters) do
    local is_for_units = not parameter.part and parameter.name ~= "level"
    if is_for_units and parameter.kind == "enum" then
      for _, value in ipairs(parameter.values) do
        add(parameter, value)
      end
    elseif is_for_units then
      add(parameter, nil)
    end
  end
  return moves
end

--- Tries settings for the whole build, and gives each unit those that have suited it best.
---@param env lope.Env
---@param run lope.Run
---@param share number
---@return table<string, lope.SearchedUnit>
local function search_build(env, run, share)
  local units, odds, trials = {}, run:technique("odds", { sweep = 1000000 }), 0
  local function note(candidate, cost, details)
    if not details or cost == math.huge and not details.blamed then
      return
    end
    for name, size in pairs(details.units or {}) do
      local is_blamed = details.blamed and (details.blamed.unit or name) == name
      if not is_blamed and size < (units[name] or { size = math.huge }).size then
        units[name] = { name = name, size = size, settings = settings_of(env, candidate, name), odds = {}, stale = 0 }
      end
    end
  end
  note(run:best())
  run:stream(function()
    trials = trials + 1
    if run:progress() < share or trials == 1 and not next(units) then
      return odds:ask()
    end
  end, function(candidate, cost, token, details)
    odds:tell(token, cost, details)
    note(candidate, cost, details)
  end)
  return units
end

--- Draws a change of one unit: a few settings, by what they have done here and elsewhere.
---@param env lope.Env
---@param run lope.Run
---@param unit lope.SearchedUnit
---@param moves lope.UnitMove[]
---@param weights number[]
---@return { unit: lope.SearchedUnit, settings: table<string, any>, drawn: integer[] }
local function draw(env, run, unit, moves, weights)
  local change, wanted = { unit = unit, settings = {}, drawn = {} }, run.random:integer(2 + unit.stale // 20)
  for name, value in pairs(unit.settings) do
    change.settings[name] = value
  end
  for _ = 1, 30 * wanted do
    local index = run.random:weighted(weights)
    local parameter, value = moves[index].parameter, moves[index].value
    local current = env.parameters:value_in(change.settings, parameter)
    if value ~= current and run.random:chance(unit.odds[index] or 1) then
      if value == nil then
        value = run.space:value(parameter, current)
      end
      change.settings[parameter.name] = value
      table.insert(change.drawn, index)
    end
    if #change.drawn == wanted then
      break
    end
  end
  return change
end

--- Learns what one change has made of its unit, and keeps it if it paid.
---@param change { unit: lope.SearchedUnit, settings: table<string, any>, drawn: integer[] }
---@param moves lope.UnitMove[]
---@param cost number
---@param details table
---@return boolean has_paid
local function learn(change, moves, cost, details)
  local unit, blamed = change.unit, details.blamed
  local size = details.units and details.units[unit.name]
  local is_others_fault = blamed and blamed.unit and blamed.unit ~= unit.name
  local gain = size and (cost < math.huge or is_others_fault) and unit.size - size or -1
  for _, index in ipairs(change.drawn) do
    moves[index].trials = moves[index].trials + 1
    moves[index].gain = moves[index].gain + math.sqrt(100 * math.max(gain, 0) / (unit.size + 200)) / #change.drawn
    if gain <= 0 then
      unit.odds[index] = (unit.odds[index] or 1) * (gain == 0 and 0.05 or 0.2 ^ (1 / #change.drawn))
    end
  end
  unit.is_busy, unit.stale = false, gain > 0 and unit.stale // 2 or unit.stale + 1
  if gain > 0 then
    unit.former = { size = unit.size, settings = unit.settings }
    unit.size, unit.settings = size, change.settings
  end
  return gain > 0
end

--- Changes many units in each trial, until a share of the budget is spent.
---@param env lope.Env
---@param run lope.Run
---@param units table<string, lope.SearchedUnit>
---@param share number
local function search_units(env, run, units, share)
  local base, moves, names = run.space:with(run:best(), {}), list_moves(env.parameters), {}
  for name in pairs(units) do
    table.insert(names, name)
  end
  table.sort(names)
  for key in pairs(base) do
    if key:find("^@") then
      base[key] = nil
    end
  end
  -- A trial changes `width` units. Each trial in flight has units of its own, so `most` is the widest that it can be.
  local most = math.max(#names // (run.jobs == 1 and 1 or 2 * run.jobs), 1)
  local width, last, mean_prior = math.min(most, 4), run:progress(), 0
  for _, move in ipairs(moves) do
    mean_prior = mean_prior + move.prior / #moves
  end
  local function chosen_with(changes)
    local chosen = {}
    for name, unit in pairs(units) do
      chosen[name] = unit.settings
    end
    for _, change in ipairs(changes) do
      chosen[change.unit.name] = change.settings
    end
    return assemble(env, run, base, chosen)
  end

  local has_gained = true
  local function propose()
    if run:progress() >= share or not moves[1] then
      return nil
    elseif has_gained then -- What has paid so far becomes the best only once it is tried alone.
      has_gained = false
      return chosen_with({}), {}
    end
    local weights, promises, changes = {}, {}, {}
    for i, move in ipairs(moves) do
      weights[i] = (move.prior * PRIOR_TRIALS + move.gain * mean_prior * 100) / (PRIOR_TRIALS + move.trials)
    end
    for i, name in ipairs(names) do
      promises[i] = (units[name].is_busy and 1e-6 or 1) * (units[name].size + 1) / (units[name].stale + 8)
    end
    for _ = 1, width do
      local index = run.random:weighted(promises)
      promises[index], units[names[index]].is_busy = 0, true
      table.insert(changes, draw(env, run, units[names[index]], moves, weights))
    end
    return chosen_with(changes), changes
  end

  local function tell(_, cost, changes, details)
    local blamed = details and details.blamed
    for _, change in ipairs(changes) do
      has_gained = learn(change, moves, cost, details or {}) or has_gained
    end
    -- A change that paid is audited only once the whole image is a new best, so it may be refused then.
    local culprit = blamed and units[blamed.unit]
    if culprit and not changes[1] then
      local former = culprit.former or { size = math.huge, settings = settings_of(env, run:best(), culprit.name) }
      culprit.size, culprit.settings, culprit.former, has_gained = former.size, former.settings, nil, true
    elseif cost == math.huge and not changes[1] then
      local best, _, of_best = run:best()
      for name, unit in pairs(units) do
        unit.settings, unit.size = settings_of(env, best, name), of_best and of_best.units[name] or unit.size
      end
    elseif changes[1] then
      width = math.max(math.min(run:progress() - last < PACE and width * 2 or width * 3 // 4, most), 1)
    end
    last = run:progress()
  end
  run:stream(propose, tell)
  if run:has_budget() then
    run:evaluate({ chosen_with({}) })
  end
end

return {
  description = "Tunes an image's whole build, then all its units at once, then each function where it can.",
  searches = { "configuration" },
  options = {
    build = { default = 0.2, min = 0, max = 1, description = "the share of the budget for the whole build" },
    functions = { default = 0.55, min = 0, max = 1, description = "the share for functions, where they can be probed" },
    objects = { default = 24, min = 0, description = "the most sets of code-generation options beside the module's" },
    focus = { default = "", description = "functions to search before the others, as words" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local options, has_functions = run.options, false
    for _, parameter in ipairs(env.parameters) do
      has_functions = has_functions or parameter.part ~= nil
    end
    local units = search_build(env, run, options.build)
    if next(units) then
      search_units(env, run, units, has_functions and 1 - options.functions or 0.98)
    end
    if has_functions then
      run:hand_over("functions", { module = 0, inlining = 0.15, objects = options.objects, focus = options.focus })
    else
      run:hand_over("odds")
    end
  end,
}
