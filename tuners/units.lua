--- Searches an image whose units are compiled apart.
---
--- What a setting does to one unit does not depend on the others, and every trial tells the size of
--- each. So one link can test a different change in every unit, and keep exactly those that paid.
--- The search first tries settings for the whole build, and notes which suited each unit best. Then
--- it changes many units at once. What has paid in one unit becomes likelier in the others.
--- Where the compiler can build one function alone, the tuner `functions` has the rest of the budget.

--- The weight of an edit that has no prior, and how many trials a prior counts for.
local FLOOR, PRIOR_TRIALS = 1, 6

--- A trial of many units should take about this share of the budget.
local PACE = 0.015

--- A unit as the search has it.
---@class lope.SearchedUnit
---@field name string
---@field size number With its settings.
---@field settings table<string, any> All that it has, whether or not the whole build has them.
---@field odds table<integer, number> By edit: less than 1 once that has been tried here.
---@field stale integer Trials since it last gained.
---@field former { [1]: number, [2]: table }? Its size and settings before its last gain.
---@field is_busy boolean? A change of it is being measured.

--- One value of one parameter, and what it has done in all units.
---@class lope.UnitEdit
---@field parameter lope.Parameter
---@field value any Nil where a new one is drawn each time.
---@field prior number
---@field gain number
---@field trials integer

local function copy(map)
  local twin = {}
  for key, value in pairs(map) do
    twin[key] = value
  end
  return twin
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    table.insert(keys, key)
  end
  table.sort(keys)
  return keys
end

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
---@return lope.UnitEdit[]
local function list_edits(parameters)
  local edits = {}
  for _, parameter in ipairs(parameters) do
    local is_for_units = not parameter.part and parameter.name ~= "level"
    for _, value in ipairs(is_for_units and (parameter.kind == "enum" and parameter.values or { {} }) or {}) do
      local is_drawn = type(value) == "table"
      local prior =
        parameters.priors[(is_drawn or value == true) and parameter.name or parameter.name .. "=" .. tostring(value)]
      prior = math.max(prior or FLOOR, value == parameter.default and parameters.priors.undo or 0)
      local edit = { parameter = parameter, prior = prior, gain = 0, trials = 0 }
      if not is_drawn then
        edit.value = value
      end
      table.insert(edits, edit)
    end
  end
  return edits
end

--- Tries settings for the whole build, and gives each unit those that have suited it best.
---@param env lope.Env
---@param run lope.Run
---@param share number
---@return table<string, lope.SearchedUnit>
local function search_build(env, run, share)
  local units, odds, trials = {}, run:technique("odds", { sweep = 1000000 }), 0
  local function note(candidate, cost, details)
    for name, size in pairs(details and (cost < math.huge or details.blamed) and details.units or {}) do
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

--- Draws a change of one unit: one or two edits, by what they have done here and elsewhere.
---@param run lope.Run
---@param unit lope.SearchedUnit
---@param edits lope.UnitEdit[]
---@param weights number[]
---@return { unit: lope.SearchedUnit, settings: table<string, any>, drawn: integer[] }
local function draw(run, unit, edits, weights)
  local change, wanted =
    { unit = unit, settings = copy(unit.settings), drawn = {} }, run.random:integer(2 + unit.stale // 20)
  for _ = 1, 30 * wanted do
    local index = run.random:weighted(weights)
    local parameter, value = edits[index].parameter, edits[index].value
    local current = change.settings[parameter.name]
    if current == nil then
      current = parameter.default
    end
    if value ~= current and run.random:chance(unit.odds[index] or 1) then
      change.settings[parameter.name] = value == nil and run.space:value(parameter, current) or value or false
      table.insert(change.drawn, index)
    end
    if #change.drawn == wanted then
      break
    end
  end
  return change
end

--- Changes many units in each trial, until a share of the budget is spent.
---@param env lope.Env
---@param run lope.Run
---@param units table<string, lope.SearchedUnit>
---@param share number
local function search_units(env, run, units, share)
  local base, edits, names = run.space:with(run:best(), {}), list_edits(env.parameters), sorted_keys(units)
  for key in pairs(base) do
    if key:find("^@") then
      base[key] = nil
    end
  end
  local most = math.max(#names // (run.jobs == 1 and 1 or 2 * run.jobs), 1) -- Each trial in flight has its own.
  local width, last, mean_prior = math.min(most, 4), run:progress(), 0
  for _, edit in ipairs(edits) do
    mean_prior = mean_prior + edit.prior / #edits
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
    if run:progress() >= share or not edits[1] then
      return nil
    elseif has_gained then -- What has paid so far becomes the best only once it is tried alone.
      has_gained = false
      return chosen_with({}), {}
    end
    local weights, promises, changes = {}, {}, {}
    for i, edit in ipairs(edits) do
      weights[i] = (edit.prior * PRIOR_TRIALS + edit.gain * mean_prior * 100) / (PRIOR_TRIALS + edit.trials)
    end
    for i, name in ipairs(names) do
      promises[i] = (units[name].is_busy and 1e-6 or 1) * (units[name].size + 1) / (units[name].stale + 8)
    end
    for _ = 1, width do
      local index = run.random:weighted(promises)
      promises[index], units[names[index]].is_busy = 0, true
      table.insert(changes, draw(run, units[names[index]], edits, weights))
    end
    return chosen_with(changes), changes
  end

  local function tell(_, cost, changes, details)
    local blamed = details and details.blamed
    for _, change in ipairs(changes) do
      local unit, size = change.unit, details and details.units and details.units[change.unit.name]
      local is_refused = not size or cost == math.huge and (not blamed or (blamed.unit or unit.name) == unit.name)
      local gain = is_refused and -1 or unit.size - size
      for _, index in ipairs(change.drawn) do
        edits[index].trials = edits[index].trials + 1
        edits[index].gain = edits[index].gain + math.sqrt(100 * math.max(gain, 0) / (unit.size + 200)) / #change.drawn
        unit.odds[index] = (unit.odds[index] or 1) * (gain == 0 and 0.05 or gain < 0 and 0.2 ^ (1 / #change.drawn) or 1)
      end
      unit.is_busy, unit.stale = false, gain > 0 and unit.stale // 2 or unit.stale + 1
      if gain > 0 then
        unit.former, unit.size, unit.settings, has_gained = { unit.size, unit.settings }, size, change.settings, true
      end
    end
    -- A change that paid is audited only once the whole image is a new best, so it may be refused then.
    local culprit = blamed and units[blamed.unit]
    if culprit and not changes[1] then
      local former = culprit.former or { math.huge, settings_of(env, run:best(), culprit.name) }
      culprit.size, culprit.settings, culprit.former, has_gained = former[1], former[2], nil, true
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
    local inner = { module = 0, inlining = 0.15, objects = options.objects, focus = options.focus }
    local rest = run:technique(has_functions and "functions" or "odds", has_functions and inner or {})
    run:stream(function()
      return rest:ask()
    end, function(_, cost, token, details)
      rest:tell(token, cost, details)
    end)
  end,
}
