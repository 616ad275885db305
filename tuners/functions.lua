--- Searches in three phases: the whole module, then what is inlined, then each function by itself.
--- A probe builds one function, so a gain in it is never lost to a loss in another.

--- What a probe costs beyond its function's instructions, and what is too small to be worth one.
local OVERHEAD, SMALLEST = 30, 6

--- The weight of a change that has no prior, and how many probes a prior counts for.
local FLOOR, PRIOR_PROBES = 0.01, 12

--- How much more a function that the user has edited is probed, and when one counts as settled.
local FOCUS, SETTLED = 30, 300

--- The first whole-module trials gain the most, however small the budget.
local OPENING = 8

--- Functions that are apart gain more from their own recipes, so that is worth this share of the size.
local WORTH_APART = 0.006

--- The shares of a function's size that options of its own must gain it, in each way of joining.
local OWN_GAINS = { 0, 0.02, math.huge }

--- A function as the search has it.
---@class lope.Subject: lope.FunctionInfo
---@field chosen table<string, boolean> Its steps, traits and own options, as words.
---@field cost number? With those.
---@field first_cost number
---@field shared { chosen: table<string, boolean>, cost: number } Its best with the module's options.
---@field moves string[] The words that it may take or drop.
---@field odds table<string, number> By word: less than 1 once that has been tried here.
---@field stale integer Probes since it last gained.
---@field urgency number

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

local function is_option(word)
  return word:find("^%-") ~= nil
end

--- The settings of a configuration that give a function these words.
---@param subject lope.Subject
---@param chosen table<string, boolean>
---@param base lope.Configuration
---@return table<string, any>
local function settings_of(subject, chosen, base)
  local steps, options, settings = {}, {}, {}
  for _, word in ipairs(sorted_keys(chosen)) do
    if is_option(word) then
      table.insert(options, word)
    elseif not word:find("^fn:") then
      table.insert(steps, word)
    end
  end
  for _, trait in ipairs(subject.traits) do
    settings[("fn:%s:%s"):format(trait, subject.name)] = chosen["fn:" .. trait] or false
  end
  local shared = {}
  for name, value in pairs(base) do
    if name:find("^codegen:") then
      table.insert(shared, name:sub(#"codegen:" + 1) .. "=" .. value)
    end
  end
  table.sort(shared)
  local own = table.concat(options, " ")
  settings["passes:" .. subject.name] = table.concat(steps, " ")
  settings["own:" .. subject.name] = own == table.concat(shared, " ") and "" or own == "" and "none" or own
  return settings
end

--- The words that a configuration gives a function.
---@param info lope.FunctionInfo
---@param base lope.Configuration
---@return table<string, boolean>
local function words_of(info, base)
  local chosen, own = {}, base["own:" .. info.name]
  for word in ((base["passes:" .. info.name] or "") .. " " .. (own or "")):gmatch("%S+") do
    chosen[word] = word ~= "none" or nil
  end
  for name, value in pairs(own and {} or base) do
    if name:find("^codegen:") then
      chosen[name:sub(#"codegen:" + 1) .. "=" .. value] = true
    end
  end
  for _, trait in ipairs(info.traits) do
    chosen["fn:" .. trait] = base[("fn:%s:%s"):format(trait, info.name)]
  end
  return chosen
end

--- Takes a word, or drops it. An option's value takes the place of any other.
local function toggle(chosen, word)
  local was, option = chosen[word], word:match("^%-[^=]*=")
  for other in pairs(option and chosen or {}) do
    if other:sub(1, #option) == option then
      chosen[other] = nil
    end
  end
  chosen[word] = not was or nil
end

--- Runs the tuner `odds` on the whole module until a share of the budget is spent.
---@param run lope.Run
---@param odds lope.Technique
---@param share number
---@param fewest integer? Trials that it takes in any case.
---@return number pace The share that one trial takes.
local function search_module(run, odds, share, fewest)
  local trials = 2 -- Those that every search starts with.
  local last, longest = run:progress(), 0
  run:stream(function()
    if run:progress() < share or trials < (fewest or 0) then
      return odds:ask()
    end
  end, function(_, cost, token, details)
    odds:tell(token, cost, details)
    trials, last, longest = trials + 1, run:progress(), math.max(longest, run:progress() - last)
  end)
  -- The longest wait may have gone on something else, such as a repair.
  return math.max((run:progress() - longest) / trials, run.pace)
end

--- Measures probes side by side until a share of the budget is spent. Those not reached have no cost.
---@param run lope.Run
---@param probes lope.Probe[]
---@param share number
---@return table<integer, number>
local function measure(run, probes, share)
  local costs, sent = {}, 0
  run:stream(function()
    sent = sent + 1
    return run:progress() < share and probes[sent] or nil, sent
  end, function(_, cost, index)
    costs[index] = cost
  end)
  return costs
end

--- One round: measures each function that could vanish, in its callers and apart from them.
---@param run lope.Run
---@param base lope.Configuration
---@param share number
---@return table<string, number> gains The bytes that inlining each would save.
local function weigh_inlining(run, base, share)
  local list, by_name, apart, probes, owners = run:functions(base), {}, {}, {}, {}
  for _, info in ipairs(list) do
    by_name[info.name] = info
  end
  local function effort(info)
    local sum = info.instructions * #info.callers
    for _, caller in ipairs(info.callers) do
      sum = sum + (by_name[caller] or { instructions = math.huge }).instructions
    end
    return sum
  end
  local callees = {}
  for _, info in ipairs(list) do
    local is_hopeless = #info.callers > 1 and info.instructions * (#info.callers - 1) > 150
    if info.can_vanish and info.can_inline and not is_hopeless and effort(info) < math.huge then
      table.insert(callees, { info = info, effort = effort(info) })
    end
  end
  table.sort(callees, function(a, b)
    return a.effort < b.effort or a.effort == b.effort and a.info.name < b.info.name
  end)
  for _, callee in ipairs(callees) do
    for _, name in ipairs({ callee.info.name, table.unpack(callee.info.callers) }) do
      if not apart[name] then
        table.insert(probes, { of = name, inlined = false })
        apart[name] = #probes
      end
    end
    table.insert(probes, { of = callee.info.name, inlined = true })
    owners[#probes] = callee.info
  end
  local costs, gains = measure(run, probes, share), {}
  for index, info in pairs(owners) do
    if costs[index] then
      local gain = costs[apart[info.name]] - costs[index]
      for _, caller in ipairs(info.callers) do
        gain = gain + costs[apart[caller]]
      end
      gains[info.name] = gain == gain and gain or nil
    end
  end
  return gains
end

--- Takes the surest of some changes, and all of them, as two whole candidates, and gives the better.
---@param run lope.Run
---@param base lope.Configuration
---@param gains table<string, number> The bytes that each setting should save.
---@return lope.Configuration
---@return number cost
local function try_settings(run, base, gains)
  local candidates = {}
  for i, least in ipairs({ 1, 12 }) do
    local changes = {}
    for setting, gain in pairs(gains) do
      changes[setting] = gain >= least or nil
      if changes[setting] and setting:find("^fn:inline:") then
        changes[setting:gsub("^fn:", "fn:no")] = false
      end
    end
    candidates[i] = run.space:with(base, changes)
  end
  local index, cost = run:best_of(candidates)
  return candidates[index] or base, cost
end

--- Decides inlining by measurement. With the larger functions all kept apart, it learns which of them
--- do worse inside their callers; then, in rounds, which of those that are left would do better there.
---@param env lope.Env
---@param run lope.Run
---@param share number
---@return lope.Configuration base For the search of single functions.
local function search_inlining(env, run, share)
  local base, cost = run:best()
  local all_apart, losses = {}, {}
  for _, parameter in ipairs(env.parameters) do
    if parameter.trait == "noinline" and parameter.instructions >= run.options.apart then
      all_apart[parameter.name] = true
    end
  end
  if next(all_apart) then
    for name, gain in pairs(weigh_inlining(run, run.space:with(base, all_apart), (run:progress() + share) / 2)) do
      local setting = "fn:noinline:" .. name
      losses[setting] = all_apart[setting] and -gain
    end
    local apart, its_cost = try_settings(run, base, losses)
    if its_cost < cost * (1 + WORTH_APART) then
      base, cost = apart, its_cost
    end
  end
  while run:progress() < share do
    local gains = {}
    for name, gain in pairs(weigh_inlining(run, base, share)) do
      gains["fn:inline:" .. name] = gain
    end
    local inlined, its_cost = try_settings(run, base, gains)
    if its_cost >= cost then
      break
    end
    base, cost = inlined, its_cost
  end
  -- A tuner around this one may have found better, or repaired one that broke a limit.
  local best, least = run:best()
  return cost <= least * (1 + WORTH_APART) and base or best
end

--- Every function that is worth a probe, largest first.
---@param run lope.Run
---@param base lope.Configuration
---@return lope.Subject[]
local function list_subjects(run, base)
  local subjects = {}
  for _, info in ipairs(run:functions(base)) do
    if info.instructions >= SMALLEST and info.steps[1] then
      table.insert(subjects, info)
    end
  end
  table.sort(subjects, function(a, b)
    return a.instructions > b.instructions or a.instructions == b.instructions and a.name < b.name
  end)
  for rank, subject in ipairs(subjects) do
    subject.chosen, subject.odds, subject.stale = words_of(subject, base), {}, 0
    subject.urgency = (" " .. run.options.focus .. " "):find(" " .. subject.name .. " ", 1, true) and FOCUS or 1
    subject.moves = table.move(subject.steps, 1, #subject.steps, 1, {})
    for _, trait in ipairs(subject.traits) do
      table.insert(subject.moves, "fn:" .. trait)
    end
    if rank <= run.options.objects and subject.instructions >= run.options.own then
      table.move(subject.options, 1, #subject.options, #subject.moves + 1, subject.moves)
    end
  end
  return subjects
end

--- Climbs from each function's recipe, and spends each probe where a gain is likeliest.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration
---@param priors table<string, number>
---@param tally table<string, { gain: number, probes: number }> What each word has done, in all functions.
---@param share number
local function climb(run, subjects, base, priors, tally, share)
  local random = run.random
  local function key_of(subject, word)
    return (subject.chosen[word] and "drop " or subject.has_loops and "loops " or "plain ") .. word
  end
  local function weight(subject, word)
    local key = key_of(subject, word)
    local seen = tally[key] or { gain = 0, probes = 0 }
    local untrained = subject.chosen[word] and 10 * FLOOR or FLOOR * (1 + (priors["codegen:" .. word] or 0) / 50)
    local prior = (untrained + (priors["function " .. key] or 0) / 1000) / 2
    return (prior * PRIOR_PROBES + seen.gain) / (PRIOR_PROBES + seen.probes) * (subject.odds[word] or 1)
  end
  local function promise(subject)
    local yield = subject.instructions / (subject.instructions + OVERHEAD) * math.sqrt(#subject.moves)
    return subject.stale < SETTLED and subject.urgency * yield / (subject.stale + 12) ^ 2 or 0
  end
  local promises = {}
  for i, subject in ipairs(subjects) do
    promises[i] = promise(subject)
  end

  local function propose()
    local index = random:weighted(promises)
    local subject = subjects[index]
    local trial = { index = index, chosen = copy(subject.chosen), words = {}, keys = {} }
    if subject.cost then
      local weights = {}
      for i, word in ipairs(subject.moves) do
        weights[i] = weight(subject, word)
      end
      -- The longer a function has stood still, the further a trial jumps.
      for i = 1, random:integer(2 + math.min(subject.stale // 25, 3)) do
        local word = subject.moves[random:weighted(weights)]
        trial.words[i], trial.keys[i] = word, key_of(subject, word)
        toggle(trial.chosen, word)
      end
    end
    trial.from = subject.chosen
    return { of = subject.name, settings = settings_of(subject, trial.chosen, base) }, trial
  end

  local function tell(probe, cost, trial)
    local subject = subjects[trial.index]
    local gain = subject.cost and subject.cost < math.huge and subject.cost - cost or 0
    subject.first_cost = subject.first_cost or cost
    for i, word in ipairs(trial.words) do
      local seen = tally[trial.keys[i]] or { gain = 0, probes = 0 }
      -- The root favours a change that often helps over one that helped once, a lot.
      seen.gain = seen.gain + math.sqrt(100 * math.max(gain, 0) / (subject.first_cost + 200)) / #trial.words
      seen.probes, tally[trial.keys[i]] = seen.probes + 1, seen
      subject.odds[word] = (subject.odds[word] or 1)
        * (gain == 0 and 0.1 or gain < 0 and 0.35 ^ (1 / #trial.words) or 1)
    end
    local is_simpler = gain == 0 and #sorted_keys(trial.chosen) < #sorted_keys(subject.chosen)
    if gain > 0 or is_simpler or not subject.cost then
      subject.chosen, subject.cost = trial.chosen, cost
    end
    if probe.settings["own:" .. subject.name] == "" and cost < (subject.shared or { cost = math.huge }).cost then
      subject.shared = { chosen = trial.chosen, cost = cost }
    end
    subject.stale = gain > 0 and subject.stale // 3 or subject.stale + 1
    for word, odds in pairs(gain > 0 and subject.odds or {}) do
      subject.odds[word] = odds ^ 0.8
    end
    promises[trial.index] = promise(subject)
  end

  run:stream(function()
    if run:progress() < share and math.max(0, table.unpack(promises)) > 0 then
      return propose()
    end
  end, tell)
end

--- Drops each word that earns its function nothing, as far as a share of the budget allows.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration
---@param share number
local function prune(run, subjects, base, share)
  local queue = {}
  for _, subject in ipairs(subjects) do
    local has_own = settings_of(subject, subject.chosen, base)["own:" .. subject.name] ~= ""
    for position, word in ipairs(sorted_keys(subject.chosen)) do
      if subject.cost and (has_own or not is_option(word)) then
        local rank = position + (is_option(word) and 100 or 0)
        table.insert(queue, { subject = subject, word = word, rank = rank, index = #queue })
      end
    end
  end
  table.sort(queue, function(a, b) -- Neighbours in the queue are then of different functions.
    return a.rank > b.rank or a.rank == b.rank and a.index > b.index
  end)
  run:stream(function()
    local next_one = run:progress() < share and table.remove(queue)
    if next_one then
      next_one.from, next_one.chosen = next_one.subject.chosen, copy(next_one.subject.chosen)
      next_one.chosen[next_one.word] = nil
      return { of = next_one.subject.name, settings = settings_of(next_one.subject, next_one.chosen, base) }, next_one
    end
  end, function(_, cost, tried)
    if tried.from ~= tried.subject.chosen then
      table.insert(queue, 1, tried)
    elseif cost <= tried.subject.cost then
      tried.subject.chosen, tried.subject.cost = tried.chosen, cost
    end
  end)
end

--- The whole configuration. Leaving the module's object costs a function some shared code, so it has
--- its own options only if they gain it at least `least` of its size.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration What the probes started from.
---@param least number
---@return lope.Configuration
local function assemble(run, subjects, base, least)
  local changes = {}
  for _, subject in ipairs(subjects) do
    local shared, chosen = subject.shared, subject.chosen
    if shared and shared.cost - subject.cost < 4 + least * subject.cost and shared.cost > subject.cost then
      chosen = shared.chosen
    end
    for name, value in pairs(settings_of(subject, chosen, base)) do
      changes[name] = value
    end
  end
  return run.space:with(base, changes)
end

--- Joins the winners. A recipe may lose its function code that it shared with others, which no probe
--- shows, so those that did not pay in the whole module are then left out.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration
local function join(run, subjects, base)
  local candidates = { base }
  for i, least in ipairs(OWN_GAINS) do
    candidates[i + 1] = assemble(run, subjects, base, least)
  end
  local costs, details = run:evaluate(candidates)
  local winner = 2
  for i = 3, #costs do
    winner = costs[i] < costs[winner] and i or winner
  end
  local before, after, paying = (details[1] or {}).parts, (details[winner] or {}).parts, {}
  for _, subject in ipairs(before and after and subjects or {}) do
    if (after[subject.name] or 0) <= (before[subject.name] or 0) then
      table.insert(paying, subject)
    end
  end
  run:evaluate({ assemble(run, paying, base, OWN_GAINS[winner - 1]) })
end

--- Searches each function by itself, and joins the winners.
---@param env lope.Env
---@param run lope.Run
---@param base lope.Configuration
---@param closing number The share of the budget at which the joining must begin.
local function search_functions(env, run, base, closing)
  local subjects = list_subjects(run, base)
  if not subjects[1] then
    return
  end
  local tally = env.parameters.tally or {}
  climb(run, subjects, base, env.parameters.priors, tally, closing - (closing - run:progress()) * 0.08)
  prune(run, subjects, base, closing)
  local gainers = {}
  for _, subject in ipairs(subjects) do
    gainers[#gainers + 1] = subject.cost and subject.cost <= subject.first_cost and subject or nil
  end
  join(run, gainers, base)
end

--- Whether a configuration has recipes for single functions, as the winner of an earlier run does.
---@param configuration lope.Configuration
---@return boolean
local function has_recipes(configuration)
  for name in pairs(configuration) do
    if name:find("^passes:") or name:find("^own:") then
      return true
    end
  end
  return false
end

return {
  description = "Tunes the whole module, then its inlining, then each function by itself.",
  searches = { "configuration" },
  options = {
    module = { default = 0.25, min = 0, max = 1, description = "the share of the budget for the whole module" },
    inlining = { default = 0.25, min = 0, max = 1, description = "the share for inlining" },
    spare = { default = 0.0, min = 0, max = 1, description = "the share that is left after the functions" },
    apart = { default = 40, min = 0, description = "instructions from which a function is tried out of line" },
    objects = { default = 24, min = 0, description = "the most functions with their own code-generation options" },
    own = { default = 60, min = 0, description = "instructions from which a function may have those" },
    focus = { default = "", description = "functions to search before the others, as words" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local options, odds = run.options, run:technique("odds", { sweep = 1000000 })
    local is_resumed = has_recipes((run:best()))
    local pace = search_module(run, odds, is_resumed and 0 or options.module, not is_resumed and OPENING or nil)
    -- Joining takes three short trials' time on each core.
    local closing = 1 - options.spare - math.max(0.02, 2 * pace * run.jobs)
    local base = run:best()
    if not is_resumed and options.inlining > 0 and run:progress() + 8 * pace < closing then
      base = search_inlining(env, run, math.min(run:progress() + options.inlining, closing))
    end
    if run:progress() + 2 * pace < closing then
      search_functions(env, run, base, closing)
    end
    search_module(run, odds, 1)
  end,
}
