--- The default tuner for size: the whole module, then what is inlined, then each function by itself.
---
--- The problem. A setting for the whole module shrinks some functions and grows others, so most of its gain is lost.
--- But there are far too many functions to give each its own trials of the whole module.
---
--- The idea. Once inlining is settled, each function's size depends almost only on its own settings. So each function
--- gets a hill climb of its own, by probes, which build that function alone at a fraction of the cost of a trial. The
--- climb takes and drops words. A word is a step, which is a group of passes; a trait, written "fn:TRAIT"; or an
--- option of the code generator. What a word has done in one function makes it likelier in the others.
---
--- Most of what a function can gain lies in those options. They hold for a whole run of the code generator, so each
--- set of them costs the user's build one more run, and its functions share no outlined code with the rest. So every
--- function first searches freely, and then a few sets are chosen for all of them to pick from.
---
--- Why it is right. Probes miss what functions share, so their gains are only estimates. The winners are joined and
--- measured as whole candidates, and only those can become the best.

--- In instructions: what a probe costs beyond its function, and the smallest function that is worth one.
local OVERHEAD, SMALLEST = 30, 6

--- The weight of a word that has no prior, and how many probes a prior counts for.
local FLOOR, PRIOR_PROBES = 10, 12

--- How much more often a function that the user has edited is probed.
local FOCUS = 30

--- A function is left alone after so many probes without a gain.
local SETTLED = 300

--- The first trials of the whole module gain the most, so it gets so many however small the budget is.
local OPENING = 8

--- Functions that are not inlined gain more from their own settings. So a start that keeps them apart is taken
--- even if it is larger by this share.
local WORTH_APART = 0.006

--- The shares of its time that the search of functions keeps for pruning, and for sharing sets of options.
local PRUNING, SHARING = 0.08, 0.12

--- The bytes that a set of options must gain in all, and those that a function must gain by taking it.
local LEAST_FOR_SET, LEAST_FOR_FUNCTION = 6, 2

--- Some words for a function, and what it costs with them.
---@alias lope.Variant { chosen: table<string, boolean>, cost: number }

--- A function as the search has it.
---@class lope.Subject: lope.FunctionInfo
---@field chosen table<string, boolean> Its steps, traits and own options, as words.
---@field cost number? Its size with those words, once it has been probed.
---@field first_cost number Its size in its first probe.
---@field variants table<string, lope.Variant> Its best with each set of options. The module's is "".
---@field moves string[] The words that it may take or drop.
---@field odds table<string, number> By word: less than 1 once that has been tried here.
---@field stale integer Probes since it last gained.
---@field urgency number FOCUS or 1.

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

--- The options of a set, as words.
---@param set string As an "own:" setting has it. The empty one is the module's.
---@param base lope.Configuration
---@return table<string, boolean>
local function options_of(set, base)
  local chosen = {}
  for word in set:gmatch("%S+") do
    chosen[word] = word ~= "none" or nil
  end
  for name, value in pairs(set == "" and base or {}) do
    if name:find("^codegen:") then
      chosen[name:sub(#"codegen:" + 1) .. "=" .. value] = true
    end
  end
  return chosen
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
  local own = table.concat(options, " ")
  if own == table.concat(sorted_keys(options_of("", base)), " ") then
    own = "" -- It has just the module's options.
  elseif own == "" then
    own = "none"
  end
  settings["passes:" .. subject.name] = table.concat(steps, " ")
  settings["own:" .. subject.name] = own
  return settings
end

--- The words that a configuration gives a function.
---@param info lope.FunctionInfo
---@param base lope.Configuration
---@return table<string, boolean>
local function words_of(info, base)
  local chosen = options_of(base["own:" .. info.name] or "", base)
  for word in (base["passes:" .. info.name] or ""):gmatch("%S+") do
    chosen[word] = true
  end
  for _, trait in ipairs(info.traits) do
    chosen["fn:" .. trait] = base[("fn:%s:%s"):format(trait, info.name)]
  end
  return chosen
end

--- Takes a word, or drops it. An option's value takes the place of any other.
local function toggle(chosen, word)
  local was, option = chosen[word], word:match("^%-[^=]*=")
  for other in pairs(chosen) do
    if option and other:sub(1, #option) == option then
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

--- Measures each function that inlining would remove, both inside its callers and apart from them.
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
      gains[info.name] = gain == gain and gain or nil -- Failed probes can leave it not a number.
    end
  end
  return gains
end

--- Tries two whole candidates, and gives the better: one with every setting that gains, and one with only the surest.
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
  for _, subject in ipairs(subjects) do
    subject.chosen, subject.odds, subject.stale, subject.variants = words_of(subject, base), {}, 0, {}
    subject.urgency = (" " .. run.options.focus .. " "):find(" " .. subject.name .. " ", 1, true) and FOCUS or 1
    subject.moves = table.move(subject.steps, 1, #subject.steps, 1, {})
    for _, trait in ipairs(subject.traits) do
      table.insert(subject.moves, "fn:" .. trait)
    end
    if run.options.objects > 0 and subject.instructions >= run.options.own then
      table.move(subject.options, 1, #subject.options, #subject.moves + 1, subject.moves)
    end
  end
  return subjects
end

--- Keeps a probe's words, if they are the function's best with their options.
---@param subject lope.Subject
---@param probe lope.Probe
---@param chosen table<string, boolean>
---@param cost number
local function note_variant(subject, probe, chosen, cost)
  local set = probe.settings["own:" .. subject.name]
  local known = subject.variants[set] or { cost = math.huge, chosen = {} }
  if cost < known.cost or cost == known.cost and #sorted_keys(chosen) < #sorted_keys(known.chosen) then
    subject.variants[set] = { chosen = chosen, cost = cost }
  end
end

--- Climbs from each function's settings, and spends each probe where a gain is likeliest.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration
---@param priors table<string, number>
---@param tally table<string, { gain: number, probes: number }> What each word has done, in all functions.
---@param share number
local function climb(run, subjects, base, priors, tally, share)
  local random, floor = run.random, (priors["function untrained"] or FLOOR) / 1000
  local function key_of(subject, word)
    return (subject.chosen[word] and "drop " or subject.has_loops and "loops " or "plain ") .. word
  end
  local function weight(subject, word)
    local key = key_of(subject, word)
    local seen = tally[key] or { gain = 0, probes = 0 }
    local untrained = subject.chosen[word] and 10 * floor or floor * (1 + (priors["codegen:" .. word] or 0) / 50)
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
      if gain <= 0 then
        subject.odds[word] = (subject.odds[word] or 1) * (gain == 0 and 0.1 or 0.35 ^ (1 / #trial.words))
      end
    end
    local is_simpler = gain == 0 and #sorted_keys(trial.chosen) < #sorted_keys(subject.chosen)
    if gain > 0 or is_simpler or not subject.cost then
      subject.chosen, subject.cost = trial.chosen, cost
    end
    note_variant(subject, probe, trial.chosen, cost)
    if gain > 0 then -- The function has changed, so the words that failed before get some of their odds back.
      subject.stale = subject.stale // 3
      for word, odds in pairs(subject.odds) do
        subject.odds[word] = odds ^ 0.8
      end
    else
      subject.stale = subject.stale + 1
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
  end, function(probe, cost, tried)
    note_variant(tried.subject, probe, tried.chosen, cost)
    if tried.from ~= tried.subject.chosen then
      table.insert(queue, 1, tried)
    elseif cost <= tried.subject.cost then
      tried.subject.chosen, tried.subject.cost = tried.chosen, cost
    end
  end)
end

--- A function's cheapest variant with one of some sets of options. The first set is the module's.
---@param subject lope.Subject
---@param sets string[]
---@return lope.Variant? variant Nil if it has been probed with none of them.
local function best_variant(subject, sets)
  local best, least = nil, math.huge
  for _, set in ipairs(sets) do
    local variant = subject.variants[set]
    local cost = variant and variant.cost + (set == "" and 0 or LEAST_FOR_FUNCTION)
    if cost and cost < least then
      best, least = variant, cost
    end
  end
  return best
end

--- Chooses sets of options, each time the one that gains most over those before it.
---@param subjects lope.Subject[]
---@param most integer
---@return string[] sets The module's, and at most so many more.
local function choose_sets(subjects, most)
  local sets = { "" }
  while #sets <= most do
    local gains = {}
    for _, subject in ipairs(subjects) do
      -- A function that has come with options of its own is taken to have had a reason.
      local least = (best_variant(subject, sets) or { cost = (subject.first_cost or 0) + 2 * LEAST_FOR_SET }).cost
      for set, variant in pairs(least < math.huge and subject.variants or {}) do
        gains[set] = (gains[set] or 0) + math.max(least - variant.cost - LEAST_FOR_FUNCTION, 0)
      end
    end
    local winner, bar = nil, LEAST_FOR_SET
    for _, set in ipairs(sorted_keys(gains)) do
      if gains[set] >= bar then
        winner, bar = set, gains[set] + 1
      end
    end
    if not winner then
      break
    end
    table.insert(sets, winner)
  end
  return sets
end

--- Probes each function's steps with each of the chosen sets, as far as a share of the budget allows.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration
---@param share number
local function share_sets(run, subjects, base, share)
  local queue, sent = {}, 0
  for _, set in ipairs(choose_sets(subjects, run.options.objects)) do
    local options = options_of(set, base)
    for _, subject in ipairs(subjects) do
      local may_take = subject.options[1] and subject.instructions >= run.options.own
      local known = subject.variants[set]
      if may_take and subject.cost and not (known and known.cost <= subject.cost) then
        local chosen = copy(options)
        for word in pairs(subject.chosen) do
          if not is_option(word) then
            chosen[word] = true
          end
        end
        table.insert(queue, { subject = subject, chosen = chosen })
      end
    end
  end
  run:stream(function()
    sent = sent + 1
    local asked = run:progress() < share and queue[sent]
    if asked then
      return { of = asked.subject.name, settings = settings_of(asked.subject, asked.chosen, base) }, asked
    end
  end, function(probe, cost, asked)
    note_variant(asked.subject, probe, asked.chosen, cost)
  end)
end

--- The whole configuration in which each function has the variant that `pick` gives it, if any.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration
---@param pick fun(subject: lope.Subject): lope.Variant?
---@return lope.Configuration
local function assemble(run, subjects, base, pick)
  local changes = {}
  for _, subject in ipairs(subjects) do
    local variant = pick(subject)
    for name, value in pairs(variant and settings_of(subject, variant.chosen, base) or {}) do
      changes[name] = value
    end
  end
  return run.space:with(base, changes)
end

--- Joins the winners. With its own settings a function may stop sharing code with others, which no probe
--- shows. So the whole is built with the module's options alone and with all the sets, and each function
--- then takes what has made it smallest there. Outlined code is in no function's size, so that is tried
--- again with a margin against the sets.
---@param run lope.Run
---@param subjects lope.Subject[]
---@param base lope.Configuration
local function join(run, subjects, base)
  local chosen_sets = choose_sets(subjects, run.options.objects)
  local ways, candidates, is_chosen = { {}, { "" }, chosen_sets }, {}, {}
  for _, set in ipairs(chosen_sets) do
    is_chosen[set] = true
  end
  for i, sets in ipairs(ways) do
    candidates[i] = assemble(run, subjects, base, function(subject)
      return best_variant(subject, sets)
    end)
  end
  local _, details = run:evaluate(candidates)
  local function with_margin(margin)
    return assemble(run, subjects, base, function(subject)
      local best, least = nil, math.huge
      for i, sets in ipairs(ways) do
        local size = ((details[i] or {}).parts or {})[subject.name] or math.huge
        size = sets[2] and size * (1 + margin) or size
        -- The first way leaves a function as the base has it, which must not bring in one set more.
        if size < least and (sets[1] or is_chosen[base["own:" .. subject.name] or ""]) then
          best, least = best_variant(subject, sets), size
        end
      end
      return best
    end)
  end
  run:evaluate({ with_margin(0), with_margin(0.025) })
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
  local span = closing - run:progress()
  climb(run, subjects, base, env.parameters.priors, tally, closing - span * (PRUNING + SHARING))
  prune(run, subjects, base, closing - span * SHARING)
  share_sets(run, subjects, base, closing)
  join(run, subjects, base)
end

--- Whether a configuration has settings for single functions, as the winner of an earlier run does.
---@param configuration lope.Configuration
---@return boolean
local function has_function_settings(configuration)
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
    objects = { default = 24, min = 0, description = "the most sets of code-generation options beside the module's" },
    own = { default = 30, min = 0, description = "instructions from which a function may take one" },
    focus = { default = "", description = "functions to search before the others, as words" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local options, odds = run.options, run:technique("odds", { sweep = 1000000 })
    local is_resumed = has_function_settings((run:best()))
    local pace = search_module(run, odds, is_resumed and 0 or options.module, not is_resumed and OPENING or nil)
    -- Joining takes two rounds of trials, and an audit after each.
    local closing = 1 - options.spare - math.max(0.02, 2.5 * pace * run.jobs)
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
