--- Searches gcc's flags for an image, where each trial is dear.
---
--- The problem. gcc has hundreds of flags, the best differ from one function to the next, and a trial is a whole build.
---
--- The idea. A link tells the size of every function and unit, and most flags act on each by itself. So one trial, a
--- sweep, makes a different change in every part, and each part keeps its change only if it has become smaller. The
--- parts are first the whole build, then its units, and then its functions. Each flag is tried on the smallest kind of
--- part that can take it. What has paid in one part becomes likelier in the others.
---
--- Why it is right. The sizes of parts only choose what to try. A sweep's own image holds the losing changes too, so
--- the changes that have paid are built together from time to time, and once more at the end. That image is measured
--- and audited like any other, and if it is refused the parts go back to the last one that was accepted.

--- The weight of a move that has no prior, how many trials a prior counts for, and the most moves in a change.
local FLOOR, PRIOR_TRIALS, MOST_MOVES = 1, 40, 6

--- The bytes of functions' names in the settings of one command. A setting names its function for up to four
--- passes, and gcc hands all its options on in one variable, which Linux limits to 128 KiB.
local MOST_NAME_BYTES = 36000

--- Without LTO, a large build first has its flags chosen on a sample of so many units. Large means four times that.
local SAMPLE = 16

--- A move is a setting that a part may take. It records what it has done in all parts.
---@class lope.SweptMove
---@field parameter lope.Parameter
---@field value any Nil where a new one is drawn each time.
---@field prior number
---@field gain number
---@field trials number

--- The whole build, a unit or a function.
---@class lope.SweptPart
---@field name string
---@field size number With its settings.
---@field settings table<string, any> What the sweeps have changed, by the names that the whole build has for them.
---@field kept { size: number, settings: table<string, any> } As it is in the last image that was accepted.
---@field odds table<lope.SweptMove, number> Less than 1 once a move has been tried here.
---@field width number How many moves to try at once.
---@field waiting table<string, any>[] Changes that have paid, but not yet on top of its present settings.
---@field latest table<string, any>? The last change that it has kept.
---@field command string? For a function, the unit whose command takes its settings, or "" for the link.
---@field is_blamed boolean? The audit has refused it.

--- What one trial does to one part.
---@class lope.SweptChange
---@field settings table<string, any>
---@field moves lope.SweptMove[] Those that were drawn for it.
---@field whole table<string, any>? With the part's earlier settings.
---@field size number? The part's, without it.

--- A kind of part.
---@class lope.SweptLevel
---@field takes fun(parameter: lope.Parameter): boolean
---@field sizes fun(cost: number, details: table): table<string, number>
---@field key fun(part: string, name: string): string The name of a part's own parameter.
---@field prior string What the keys of its priors start with.
---@field sample string[]? The units that take the settings of its one part.

---@alias lope.SweepStart { candidate: lope.Configuration, cost: number, details: table }

--- A new table with the fields of one table, and then those of another.
local function copy(map, more)
  local twin = {}
  for _, each in ipairs({ map, more }) do
    for key, value in pairs(each) do
      twin[key] = value
    end
  end
  return twin
end

--- The names of the parts, the largest first.
---@param sizes table<string, number>
---@return string[]
local function by_size(sizes)
  local names = {}
  for name in pairs(sizes) do
    table.insert(names, name)
  end
  table.sort(names, function(a, b)
    return sizes[a] > sizes[b] or sizes[a] == sizes[b] and a < b
  end)
  return names
end

---@param parameters lope.Parameters
---@param level lope.SweptLevel
---@return lope.SweptMove[]
local function list_moves(parameters, level)
  local moves, priors = {}, parameters.priors
  local function add(parameter, value) -- A value of nil or false is drawn anew each time.
    local key = value == nil and parameter.name or parameter.name .. "=" .. tostring(value)
    local prior = math.max(priors[level.prior .. key] or 0, (priors[key] or FLOOR) / 4)
    if value == parameter.default then
      prior = math.max(prior, (priors.undo or 0) / 2)
    end
    table.insert(moves, { parameter = parameter, value = value or nil, prior = prior, gain = 0, trials = 0 })
  end
  for _, parameter in ipairs(parameters) do
    local is_taken = parameter.name ~= "level" and level.takes(parameter)
    if is_taken and parameter.values then
      for _, value in ipairs(parameter.values) do
        add(parameter, value)
      end
    elseif is_taken then
      add(parameter, nil)
    end
  end
  return moves
end

---@class lope.Sweep
---@field env lope.Env
---@field run lope.Run
---@field level lope.SweptLevel
---@field base lope.Configuration
---@field moves lope.SweptMove[]
---@field parts lope.SweptPart[]
---@field closing number How many rounds' time one more round and the last trial take together.
---@field has_gained boolean? A part has changed since the gains were last tried together.
local Sweep = {}
Sweep.__index = Sweep

--- Starts from the best so far.
---@param env lope.Env
---@param run lope.Run
---@param level lope.SweptLevel
---@param start lope.SweepStart
---@return lope.Sweep
function Sweep.new(env, run, level, start)
  local self = setmetatable({ env = env, run = run, level = level, base = start.candidate, parts = {} }, Sweep)
  self.moves = list_moves(env.parameters, level)
  self.closing = start.details.is_lto and 2.2 or 1.8 -- Without LTO, the last trial can use every core.
  local sizes = level.sizes(start.cost, start.details)
  for _, name in ipairs(by_size(sizes)) do
    local parameter
    for _, move in ipairs(self.moves) do
      parameter = parameter or env.parameters:find(level.key(name, move.parameter.name))
    end
    if parameter and sizes[name] > 0 then
      local part = { name = name, size = sizes[name], settings = {}, odds = {}, waiting = {} }
      part.kept, part.width = { size = part.size, settings = part.settings }, part.size < 200 and 3 or 1
      part.command = parameter.is_of_link and "" or parameter.unit
      table.insert(self.parts, part)
    end
  end
  return self
end

--- The value that a move would give a part; nil if that would change nothing, or is not allowed.
---@private
---@param part lope.SweptPart
---@param move lope.SweptMove
---@return any
function Sweep:value_for(part, move)
  local name, default = move.parameter.name, move.parameter.default
  local key = self.level.key(part.name, name)
  local own = self.env.parameters:find(key)
  if not own then
    return nil
  end
  local inherited = own.unit and self.base[("@%s:%s"):format(own.unit, name)] or self.base[name] or default
  local current = part.settings[name] or self.base[key] or inherited
  if move.value == nil then
    return self.run.space:value(move.parameter, current)
  end
  -- A function has no flag to take back, but only passes to turn off and on.
  local value = own.unit and move.value == default and "on" or move.value
  local is_idle = value == current or own.unit and value == "on" and current ~= "off"
  for _, allowed in ipairs(not is_idle and own.values or {}) do
    if allowed == value then
      return value
    end
  end
end

--- Draws a change of one part, by what each move has done here and elsewhere.
---@private
---@param part lope.SweptPart
---@return lope.SweptChange
function Sweep:draw(part)
  local change, weights, left = { settings = table.remove(part.waiting), moves = {} }, {}, 0
  if change.settings then
    return change
  end
  for i, move in ipairs(self.moves) do
    local promise = (move.prior * PRIOR_TRIALS + move.gain) / (PRIOR_TRIALS + move.trials)
    weights[i] = (promise * (part.odds[move] or 1)) ^ 2
    left = left + (weights[i] > 0 and 1 or 0)
  end
  change.settings = {}
  while left > 0 and #change.moves < math.floor(part.width) do
    local index = self.run.random:weighted(weights)
    local move = self.moves[index]
    local value = change.settings[move.parameter.name] == nil and self:value_for(part, move) or nil
    weights[index], left = 0, left - 1
    if value ~= nil then
      change.settings[move.parameter.name], part.odds[move] = value, (part.odds[move] or 1) * 0.1
      table.insert(change.moves, move)
    end
  end
  return change
end

--- A trial of all that has paid so far.
---@param explores boolean It also has a new change of each part, the largest first, while its command has room.
---@return table
function Sweep:propose(explores)
  local trial, settings, written = { changes = {}, explores = explores }, { level = "size" }, {}
  local function count(part, more)
    for _ in pairs(part.command and more or {}) do
      written[part.command] = (written[part.command] or 0) + #part.name + 1
    end
  end
  for _, part in ipairs(self.parts) do
    count(part, part.settings)
  end
  for _, part in ipairs(self.parts) do
    local is_open = explores and not part.is_blamed and (written[part.command or ""] or 0) < MOST_NAME_BYTES
    local change = is_open and self:draw(part) or { settings = {}, moves = {} } ---@type lope.SweptChange
    count(part, change.settings)
    trial.is_new = trial.is_new or next(change.settings) ~= nil
    change.whole, change.size, trial.changes[part] = copy(part.settings, change.settings), part.size, change
    for name, value in pairs(change.whole) do
      settings[self.level.key(part.name, name)] = value
      for _, unit in ipairs(self.level.sample or {}) do
        settings[("@%s:%s"):format(unit, name)] = value
      end
    end
  end
  trial.candidate, self.has_gained = self.run.space:with(self.base, settings), explores and self.has_gained
  return trial
end

--- Learns what one change has made of its part.
---@private
---@param part lope.SweptPart
---@param change table
---@param size number
function Sweep:learn(part, change, size)
  local gain, count = change.size - size, #change.moves
  for _, move in ipairs(change.moves) do
    -- In the units of the priors, which are hundred-thousandths of the bytes. A small part tells less.
    local weight = math.min(change.size / 200, 10) / count
    local share = math.max(gain, 0) / math.max(change.size, 1) / count
    move.trials, move.gain = move.trials + weight, move.gain + weight * 1e5 * share
    if gain < 0 and count > 1 then -- The loss may be another move's.
      part.odds[move] = part.odds[move] * 5
    end
  end
  if gain == 0 then
    part.width = math.min(part.width * 2, MOST_MOVES)
  elseif gain < 0 then
    part.width = math.max(part.width * 0.6, 1)
  end
  if gain > 0 and size < part.size then
    -- Trials overlap, so two may pay without each other. The lesser is then tried on top of the greater.
    if part.size < change.size and count > 0 then
      part.waiting[#part.waiting + 1] = part.latest
    end
    part.size, part.settings, part.latest, self.has_gained = size, change.whole, change.settings, true
  elseif gain > 0 and count > 0 then
    table.insert(part.waiting, change.settings)
  end
end

--- Takes in what a trial has given.
---@param trial table
---@param cost number
---@param details table?
function Sweep:tell(trial, cost, details)
  local blamed = details and details.blamed or {}
  local culprit = self.level.prior == "" and blamed.unit or blamed["function"]
  local is_passed = cost < math.huge and not (details and details.excess)
  local sizes = details and (cost < math.huge or culprit) and self.level.sizes(cost, details) or {}
  local has_culprit = false
  for _, part in ipairs(self.parts) do
    has_culprit = has_culprit or part.name == culprit
  end
  for _, part in ipairs(self.parts) do
    local change, size = trial.changes[part], sizes[part.name]
    if part.name == culprit or not trial.explores and not is_passed and not has_culprit then
      part.size, part.settings, part.waiting = part.kept.size, part.kept.settings, {}
      part.is_blamed, self.has_gained = part.name == culprit, self.has_gained or has_culprit
    elseif not trial.explores and is_passed and size then
      part.kept = { size = size, settings = change.whole }
      part.size = part.size == change.size and size or part.size -- Its neighbours may have moved it a little.
    elseif size and next(change.settings) then
      self:learn(part, change, size)
    end
  end
end

--- Sweeps until a share of the budget is spent. Each round has a trial for every core.
---@param share number
---@param pace number The share that a round is expected to take.
---@return number pace
function Sweep:search(share, pace)
  local run, rounds = self.run, 0
  local is_whole = #self.parts == 1 -- A sweep that pays is then the best by itself.
  while self.parts[1] and run:has_budget() do
    local started = run:progress()
    local is_last = started + (is_whole and 0.5 or self.closing) * pace >= share
    if is_last and (is_whole or not self.has_gained) then
      break
    end
    local trials, candidates = {}, {}
    rounds = rounds + 1
    for i = 1, is_last and 1 or run.jobs do
      local collects = is_last or i == 1 and not is_whole and self.has_gained and rounds % 8 == 0
      trials[i] = self:propose(not collects)
      candidates[i] = trials[i].candidate
    end
    local costs, details = run:evaluate(candidates)
    for i, trial in ipairs(trials) do
      self:tell(trial, costs[i], details[i])
    end
    if trials[#trials].explores and not trials[#trials].is_new then
      share = 0 -- Nothing is left to try, so the next round is the last.
    end
    pace = math.max(run:progress() - started, 0.8 * pace, run.pace)
  end
  return pace
end

--- Whether one unit's size shows all that a flag does to it. Under LTO an early flag also changes the units into
--- which its code is inlined, and -m flags are the link's.
---@param parameter lope.Parameter
---@param is_lto boolean?
---@return boolean
local function is_for_units(parameter, is_lto)
  local is_shared = parameter.needs_image or is_lto and (parameter.is_early or parameter.name:find("^%-m"))
  return not is_shared and not parameter.is_for_functions
end

---@param unit string
---@param name string
---@return string
local function unit_key(unit, name)
  return ("@%s:%s"):format(unit, name)
end

--- The whole build as one part, under LTO or by a sample.
---@param sample string[]? Units that stand for the others, which are left as they are.
---@return lope.SweptLevel
local function whole_build(sample)
  return {
    prior = "",
    sample = sample,
    takes = function(parameter)
      return sample ~= nil or not parameter.is_for_functions and not is_for_units(parameter, true)
    end,
    sizes = function(cost)
      return { [""] = cost }
    end,
    key = function(_, name)
      return sample and unit_key(sample[1], name) or name
    end,
  }
end

---@param is_lto boolean?
---@return lope.SweptLevel
local function each_unit(is_lto)
  return {
    prior = "",
    takes = function(parameter)
      return is_for_units(parameter, is_lto)
    end,
    sizes = function(_, details)
      return details.units or {}
    end,
    key = unit_key,
  }
end

---@type lope.SweptLevel
local EACH_FUNCTION = {
  prior = "function ",
  takes = function(parameter)
    return parameter.is_for_functions == true
  end,
  sizes = function(_, details)
    return details.parts
  end,
  key = function(name, flag)
    return ("fn:%s:%s"):format(flag, name)
  end,
}

--- The best so far, with the sizes of its parts; nil if the objective does not give them.
---@param run lope.Run
---@return lope.SweepStart?
local function best_start(run)
  local candidate, cost, details = run:best()
  if not (details and details.parts) and run:has_budget() then
    candidate = run.space:with(candidate, { level = "size" }) -- The user's own build is still the best.
    local costs, all = run:evaluate({ candidate })
    cost, details = costs[1], all[1]
  end
  if details and details.parts and cost < math.huge then
    return { candidate = candidate, cost = cost, details = details }
  end
end

--- Finds flags for the whole build on a few of its units.
---@param env lope.Env
---@param run lope.Run
---@param start lope.SweepStart
---@param names string[] The units, the largest first.
---@return lope.Configuration
local function search_sample(env, run, start, names)
  local sample = {}
  for i = 1, SAMPLE do
    sample[i] = names[(2 * i - 1) * #names // (3 * SAMPLE)]
  end
  local sweep = Sweep.new(env, run, whole_build(sample), start)
  local part, portfolio = sweep.parts[1], env.parameters.portfolio
  -- Each configuration of the portfolio also resets the flags of the others, so that it takes their place.
  local defaults = {}
  for _, configuration in ipairs(portfolio) do
    for name in pairs(configuration) do
      defaults[name] = name ~= "level" and env.parameters.by_name[name].default or nil
    end
  end
  for i = #portfolio, 1, -1 do
    local settings = copy(defaults, portfolio[i])
    settings.level = nil
    table.insert(part.waiting, settings)
  end
  sweep:search(run:progress() + run.options.build * (1 - run:progress()), 0) -- The first trial has built every unit.
  local shared = {}
  for name, value in pairs(portfolio[1]) do -- A sample cannot repay a routine that all units would share.
    shared[name] = env.parameters.by_name[name].needs_image and value or nil
  end
  return run.space:with(start.candidate, copy(part.settings, shared))
end

--- Whether two configurations agree on the flags that only a link can judge.
---@param env lope.Env
---@param a lope.Configuration
---@param b lope.Configuration
---@return boolean
local function links_alike(env, a, b)
  for name in pairs(copy(a, b)) do
    if a[name] ~= b[name] and (env.parameters.by_name[name] or {}).needs_image then
      return false
    end
  end
  return true
end

--- Gives each unit whichever of some configurations for the whole build has suited it best. Without LTO, all
--- those objects are there already.
---@param env lope.Env
---@param run lope.Run
---@param tried lope.Configuration[]
local function pick_for_units(env, run, tried)
  local start = best_start(run)
  if not start or not run:has_budget() then
    return
  end
  local best, least, chosen, settings = start.candidate, copy(start.details.units), {}, {}
  local costs, details = run:evaluate(tried)
  for i, configuration in ipairs(tried) do
    local is_sound = costs[i] < math.huge and details[i] and links_alike(env, configuration, best)
    for unit, size in pairs(is_sound and details[i].units or {}) do
      if size < least[unit] then
        least[unit], chosen[unit] = size, configuration
      end
    end
  end
  for unit, configuration in pairs(chosen) do
    for name in pairs(copy(best, configuration)) do
      local parameter = name ~= "level" and env.parameters.by_name[name]
      if parameter and configuration[name] ~= (best[unit_key(unit, name)] or best[name]) then
        settings[unit_key(unit, name)] = configuration[name] or parameter.default
      end
    end
  end
  if run:has_budget() then
    run:evaluate({ run.space:with(best, settings) })
  end
end

--- Sweeps over the whole build, then over its units, and then over its functions.
---@param env lope.Env
---@param run lope.Run
local function sweep_image(env, run)
  local options, portfolio, start, pace = run.options, env.parameters.portfolio, best_start(run), 0
  local function sweep(level, share)
    start = best_start(run)
    pace = start and Sweep.new(env, run, level, start):search(share, pace) or pace
  end

  local is_lto, units = start and start.details.is_lto, by_size(start and start.details.units or {})
  local tried = { run.space:with({}, { level = "size" }) }
  if start and not is_lto and #units > 4 * SAMPLE and portfolio[1] then
    local found, started = search_sample(env, run, start, units), run:progress()
    table.move({ portfolio[1], found }, 1, 2, 2, tried)
    run:evaluate({ found })
    pace = run.jobs * (run:progress() - started) -- Alone, that trial has had every core.
  elseif start then
    for first = 1, #portfolio, run.jobs do
      local started = run:progress()
      if run:has_budget() and (first <= 3 or started < options.build / 2) then
        run:evaluate(table.move(portfolio, first, first + run.jobs - 1, 1, {}))
        table.move(portfolio, first, first + run.jobs - 1, #tried + 1, tried)
        pace = run:progress() - started
      end
    end
  end
  if is_lto then
    sweep(whole_build(), options.build)
  else
    pick_for_units(env, run, tried)
  end
  sweep(each_unit(is_lto), options.build + options.units)
  sweep(EACH_FUNCTION, 1)
end

return {
  description = "Tunes gcc's flags for an image. Each link tries another change in every unit or function.",
  searches = { "configuration" },
  options = {
    build = { default = 0.3, min = 0, max = 1, description = "the share of the budget for the whole build" },
    units = { default = 0.2, min = 0, max = 1, description = "the share for single units; functions have the rest" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    if env.parameters.units then -- Only an image has units and functions to sweep.
      sweep_image(env, run)
    end
    run:hand_over("odds")
  end,
}
