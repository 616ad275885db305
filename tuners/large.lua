--- The default for a very large module, of which a budget allows only some dozens of builds.
---
--- The problem. Most of a build's time goes to the optimiser, and the module has too many functions to probe each.
---
--- The idea. This tuner runs the optimiser only for its starting points. Every later trial is a sweep: it generates
--- code once, and tests a change in every function at the same time. The size of each function shows whether its
--- change paid. The sweeps try the code generator's options, then each function's steps and traits, and last the
--- options that single functions may have of their own.
---
--- Why it is right. A function's size shows what its own change did only while functions share no code, so a sweep
--- turns the machine outliner off. What it finds is then tried as an ordinary candidate, with the outliner on.

local OUTLINER = "codegen:-enable-machine-outliner"

--- The shares of the budget at which the starting points, and then the module's options, must end.
local STARTS_END, OPTIONS_END = 0.12, 0.35

--- The sweeps of steps leave the time of so many sweeps, for own options, for joining and for some mending.
local CLOSING_SWEEPS = 18

--- A function tries only its likeliest steps and traits, as each step costs the stock tools a run of opt.
local MOST_WORDS = 12

--- Functions may have any mix of so many options as their own. Each mix is an object of its own.
local OWN_OPTIONS = 3

--- Leaving the module's object costs a function some shared code. So it must gain at least these bytes.
local OWN_GAINS = { 6, 24 }

--- One value of one of the code generator's options.
---@class lope.SweptOption
---@field name string
---@field value string
---@field worth number Its prior, and once it is measured, the bytes that it saves the functions that gain.

--- A function as the sweeps have it.
---@class lope.Swept: lope.FunctionInfo
---@field words string[] The steps and traits that it has yet to take or drop, likeliest first.
---@field chosen table<string, boolean>
---@field size number With those.
---@field word string? The last that paid.

---@param list table[] Of things with a `worth` and a `name`.
local function sort_by_worth(list)
  table.sort(list, function(a, b)
    if a.worth ~= b.worth then
      return a.worth > b.worth
    end
    return a.name .. (a.value or "") < b.name .. (b.value or "")
  end)
end

--- A configuration whose functions share no code.
---@param env lope.Env
---@param run lope.Run
---@param base lope.Configuration
---@return lope.Configuration
local function unshared(env, run, base)
  local can_turn_off = env.parameters.by_name[OUTLINER] and not env.parameters:refusal(OUTLINER, "never")
  return run.space:with(base, { [OUTLINER] = can_turn_off and "never" or nil })
end

--- Measures configurations side by side until a share of the budget is spent.
---@param run lope.Run
---@param list lope.Configuration[]
---@param share number
---@return table<integer, table<string, integer>> parts The sizes of the functions, for each that was built.
local function measure(run, list, share)
  local parts, sent = {}, 0
  run:stream(function()
    sent = sent + 1
    return (sent == 1 or run:progress() < share) and list[sent] or nil, sent
  end, function(_, _, index, details)
    parts[index] = details and details.parts
  end)
  return parts
end

--- Each change to one option of the code generator, likeliest first.
---@param env lope.Env
---@param base lope.Configuration
---@return lope.SweptOption[]
local function list_options(env, base)
  local options, priors = {}, env.parameters.priors
  for _, parameter in ipairs(env.parameters) do
    local name = parameter.name
    for _, value in ipairs(name:find("^codegen:") and not name:find("outliner") and parameter.values or {}) do
      local word = name:sub(#"codegen:" + 1) .. "=" .. (value == parameter.default and base[name] or value)
      local worth = priors[(value == parameter.default and "function drop " or "function loops ") .. word] or 0
      worth = worth + (priors["codegen:" .. word] or 0) / 10
      if worth > 0 and value ~= (base[name] or parameter.default) then
        table.insert(options, { name = name, value = value, worth = worth })
      end
    end
  end
  sort_by_worth(options)
  return options
end

--- Sweeps the module with each option, and gives the module those that pay in sum.
---@param env lope.Env
---@param run lope.Run
---@return lope.SweptOption[] options Those that single functions would gain most from, first.
local function sweep_options(env, run)
  local base = run:best()
  local options, list = list_options(env, base), { unshared(env, run, base) }
  for i, option in ipairs(options) do
    list[i + 1] = run.space:with(list[1], { [option.name] = option.value })
  end
  local parts, paying, measured = measure(run, list, OPTIONS_END), {}, {}
  for i, option in ipairs(options) do
    local gained, lost = 0, 0
    for name, after in pairs(parts[1] and parts[i + 1] or {}) do
      local change = after - (parts[1][name] or after)
      gained, lost = gained + math.max(-change, 0), lost + math.max(change, 0)
    end
    if gained > lost and not paying[option.name] then
      paying[option.name] = option.value
      local former = base[option.name] or env.parameters.by_name[option.name].default
      table.insert(measured, { name = option.name, value = former, worth = lost })
    elseif gained > 0 then
      table.insert(measured, { name = option.name, value = option.value, worth = gained })
    end
  end
  run:evaluate({ run.space:with(base, paying) })
  sort_by_worth(measured)
  return measured
end

--- A function's likeliest steps and traits.
---@param info lope.FunctionInfo
---@param priors table<string, number>
---@return string[]
local function likely_words(info, priors)
  local all, likely = {}, {}
  local function add(word)
    local key = ("function %s %s"):format(info.has_loops and "loops" or "plain", word)
    table.insert(all, { name = word, worth = priors[key] or 0 })
  end
  for _, step in ipairs(info.steps) do
    add(step)
  end
  for _, trait in ipairs(info.traits) do
    add("fn:" .. trait)
  end
  sort_by_worth(all)
  for i = 1, math.min(#all, MOST_WORDS) do
    likely[i] = all[i].name
  end
  return likely
end

--- The functions that a sweep may change. One that has settings already, as after a mending, keeps them.
--- So does one that calls itself, since the audit refuses many harmless changes to those.
---@param env lope.Env
---@param run lope.Run
---@param base lope.Configuration
---@return lope.Swept[]
local function list_functions(env, run, base)
  local list = {}
  for _, info in ipairs(run:functions(base)) do
    local is_settled = base["passes:" .. info.name] or base["own:" .. info.name]
    for _, caller in ipairs(info.callers) do
      is_settled = is_settled or caller == info.name
    end
    if not is_settled then
      ---@cast info lope.Swept
      info.words, info.chosen = likely_words(info, env.parameters.priors), {}
      for _, trait in ipairs(info.traits) do
        info.chosen["fn:" .. trait] = base[("fn:%s:%s"):format(trait, info.name)]
      end
      table.insert(list, info)
    end
  end
  return list
end

--- Adds the settings that give a function some words.
---@param settings table<string, any>
---@param swept lope.Swept
---@param chosen table<string, boolean>
local function add_settings(settings, swept, chosen)
  local steps = {}
  for _, step in ipairs(swept.steps) do
    if chosen[step] then
      table.insert(steps, step)
    end
  end
  settings["passes:" .. swept.name] = table.concat(steps, " ")
  for _, trait in ipairs(swept.traits) do
    settings[("fn:%s:%s"):format(trait, swept.name)] = chosen["fn:" .. trait] or false
  end
end

--- Sweeps the module with the next step or trait of each function, and joins those that paid.
---@param env lope.Env
---@param run lope.Run
---@param base lope.Configuration
---@param functions lope.Swept[]
local function sweep_steps(env, run, base, functions)
  local plain = unshared(env, run, base)
  local first = measure(run, { plain }, 1)[1] or {}
  for _, swept in ipairs(functions) do
    swept.size = first[swept.name] or 0
  end
  local told, started = 0, run:progress()

  local function propose()
    if told > 0 and run:progress() + CLOSING_SWEEPS * (run:progress() - started) / told > 1 then
      return nil
    end
    local settings, changes = {}, {}
    for _, swept in ipairs(functions) do
      local word, chosen = table.remove(swept.words, 1), {}
      for held in pairs(swept.chosen) do
        chosen[held] = true
      end
      if word then
        chosen[word] = not chosen[word] or nil
        table.insert(changes, { swept = swept, word = word, chosen = chosen, size = swept.size })
      end
      add_settings(settings, swept, chosen)
    end
    return changes[1] and run.space:with(plain, settings) or nil, changes
  end

  local function tell(_, _, changes, details)
    for _, change in ipairs(details and changes or {}) do
      local swept, size = change.swept, details.parts[change.swept.name] or math.huge
      -- Sweeps overlap, so two words may pay without each other. The lesser is tried again on the greater.
      if size < change.size and swept.size < change.size then
        table.insert(swept.words, 1, size < swept.size and swept.word or change.word)
      end
      if size < swept.size then
        swept.size, swept.chosen, swept.word = size, change.chosen, change.word
      end
    end
    told = told + 1
  end

  run:stream(propose, tell)
  local settings = {}
  for _, swept in ipairs(functions) do
    add_settings(settings, swept, swept.chosen)
  end
  run:evaluate({ run.space:with(base, settings) })
end

--- A configuration's options for the code generator, as the value of an "own:" setting.
---@param configuration lope.Configuration
---@return string
local function as_own(configuration)
  local words = {}
  for name, value in pairs(configuration) do
    if name:find("^codegen:") then
      table.insert(words, name:sub(#"codegen:" + 1) .. "=" .. value)
    end
  end
  table.sort(words)
  return words[1] and table.concat(words, " ") or "none"
end

--- Sweeps the module with every mix of a few options, and gives each function the mix that suits it.
---@param env lope.Env
---@param run lope.Run
---@param functions lope.Swept[]
---@param options lope.SweptOption[]
local function sweep_own_options(env, run, functions, options)
  local base = run:best()
  local mixes, list = { base }, {}
  for i = 1, math.min(#options, OWN_OPTIONS) do
    for j = 1, #mixes do
      table.insert(mixes, run.space:with(mixes[j], { [options[i].name] = options[i].value }))
    end
  end
  for i, mix in ipairs(mixes) do
    list[i] = unshared(env, run, mix)
  end
  local parts, joined = measure(run, list, 1), {}
  for i, least in ipairs(OWN_GAINS) do
    local settings = {}
    for _, swept in ipairs(parts[1] and functions or {}) do
      local name = swept.name
      local may_take = swept.options[1] and not base["own:" .. name]
      local bar = may_take and (parts[1][name] or 0) - least + 1 or 0
      for j = 2, #mixes do
        if parts[j] and (parts[j][name] or math.huge) < bar then
          bar, settings["own:" .. name] = parts[j][name], as_own(mixes[j])
        end
      end
    end
    joined[i] = run.space:with(base, settings)
  end
  run:evaluate(joined)
end

return {
  description = "For a very large module: each trial tests a change in every function at once.",
  searches = { "configuration" },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local portfolio = env.parameters.portfolio
    for first = 1, #portfolio, run.jobs do
      if first == 1 or run:progress() < STARTS_END then
        run:evaluate(table.move(portfolio, first, math.min(first + run.jobs - 1, #portfolio), 1, {}))
      end
    end
    local options = sweep_options(env, run)
    local base = run:best()
    local functions = list_functions(env, run, base)
    sweep_steps(env, run, base, functions)
    sweep_own_options(env, run, functions, options)

    run:hand_over("odds")
  end,
}
