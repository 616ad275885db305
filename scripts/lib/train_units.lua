--- Trains the priors of one family of targets, on single source files.
---
--- It starts from the present base, drops what no longer pays, tries every change on a few programs and those
--- that matter on all, and adds those that pay on average. Short searches from that base give the rest of the
--- portfolio, and the weights for single functions.
local function_weights = require("lib.function_weights")
local lope = require("lope")
local programs = require("lib.programs")
local tablex = require("pl.tablex")
local training = require("lib.training")

local key_of, log, with = training.key_of, training.log, training.with

local PORTFOLIO_SIZE = 5

--- The key of a setting's weight. A number has one for all its values.
local function weight_key(parameter, value)
  return parameter.values and key_of(parameter.name, value) or parameter.name
end

--- A configuration without what is withheld from one program.
local function fitted(env, configuration)
  return env.parameters:adapt(configuration)
end

--- The size of each configuration on one program, and the failures.
local function sizes_of(env, configurations)
  local candidates = tablex.imap(function(configuration)
    return fitted(env, configuration)
  end, configurations)
  return env:evaluate(candidates, "size")
end

--- gains[i][p] is the logarithm of base ÷ size, for change i on program p. A failure counts as a loss.
local function measure(envs, base, changes)
  local gains = tablex.imap(function()
    return {}
  end, changes)
  for p, env in ipairs(envs) do
    local candidates = { base }
    for i, change in ipairs(changes) do
      candidates[i + 1] = with(base, change)
    end
    local sizes, failures = sizes_of(env, candidates)
    for i, change in ipairs(changes) do
      gains[i][p] = sizes[1] and sizes[i + 1] and math.log(sizes[1] / sizes[i + 1]) or -0.05
      if failures[i + 1] then
        log("%s fails: %s", change.key, failures[i + 1].error_details:sub(1, 100))
      end
    end
  end
  return gains
end

local function mean(values, shape)
  return tablex.reduce("+", tablex.imap(shape or tonumber, values), 0) / #values
end

--- Sets each change's `mean` gain and its `upside`, and returns the changes, best mean first.
local function rank(envs, base, changes)
  for i, gains in ipairs(measure(envs, base, changes)) do
    changes[i].mean = mean(gains)
    -- The square root favours a change that often helps over one that helped once, a lot.
    changes[i].upside = mean(gains, function(gain)
      return math.sqrt(math.max(gain, 0))
    end) ^ 1.5
    changes[i].matters = mean(gains, math.abs) > 0
  end
  local ranked = tablex.copy(changes)
  table.sort(ranked, function(a, b)
    return a.mean > b.mean or (a.mean == b.mean and a.key < b.key)
  end)
  return ranked
end

--- Adds each of the first changes that still pays on average, and returns each stage of the growth.
local function grow(envs, base, ranked, count)
  local stages = { base }
  for i = 1, math.min(count, #ranked) do
    local gain = ranked[i].mean > 0 and mean(measure(envs, stages[#stages], { ranked[i] })[1]) or 0
    if gain > 0.0004 then
      stages[#stages + 1] = with(stages[#stages], ranked[i])
      log("kept %s: %.4f", ranked[i].key, gain)
    end
  end
  return stages
end

--- Tunes each program briefly. What the winners add gains weight, as it pays in company too.
local function search_each(envs, base, weights)
  local winners, tally, seconds = {}, {}, 6
  for p, env in ipairs(envs) do
    env.parameters.tally = tally
    env.parameters.portfolio = { fitted(env, base) }
    env.parameters.priors = tablex.union({ undo = 100 }, weights)
    winners[p] = lope.tune({ env = env, tuner = "functions", time = seconds, seed = p }).configuration or {}
  end
  for p, winner in ipairs(winners) do
    for name, value in pairs(winner) do
      winner[name] = envs[p].parameters.by_name[name] and not name:find("^fn:") and value or nil
      if winner[name] and base[name] ~= value then
        local key = weight_key(envs[p].parameters.by_name[name], value)
        weights[key] = (weights[key] or 0) + 25
      end
    end
  end
  for key, seen in pairs(tally) do
    weights["function " .. key] = math.floor(1000 * seen.gain / (seen.probes + 4))
  end
  return winners
end

--- The base, then the winners that each add most to the best so far on programs other than their own.
local function cover(envs, base, winners)
  local sizes, best, portfolio = {}, {}, { base }
  for p, env in ipairs(envs) do
    sizes[p] = sizes_of(env, { base, table.unpack(winners) })
    best[p] = table.remove(sizes[p], 1)
    sizes[p][p] = false
  end
  for _ = 1, PORTFOLIO_SIZE - 1 do
    local chosen, most = nil, 0
    for w = 1, #winners do
      local gain = 0
      for p = 1, #envs do
        gain = gain + math.max(math.log(best[p] / (sizes[p][w] or math.huge)), 0) / #envs
      end
      chosen, most = gain > most and w or chosen, math.max(gain, most)
    end
    portfolio[#portfolio + 1] = winners[chosen]
    log("the portfolio gains %.4f", most)
    for p = 1, #envs do
      best[p] = math.min(best[p], sizes[p][chosen] or math.huge)
    end
  end
  return portfolio
end

--- The base without the settings that do not pay on average.
local function thin(envs, base)
  for name in tablex.sort(tablex.copy(base)) do
    if mean(measure(envs, base, { { name = name, key = name } })[1]) >= 0 then
      base = with(base, { name = name })
    end
  end
  return base
end

---@param target table A row of scripts/train.lua.
---@param environment "llvm"|"gcc"
---@param sources string A folder of Debian's source packages.
---@return table[] portfolio
---@return table<string, integer> weights
return function(target, environment, sources)
  local envs, few, changes = {}, {}, {}
  for i, program in ipairs((target.programs or programs.training)(sources)) do
    if (#target.flags == 0 or not program.hosted) and i % target.every == 0 then
      local benchmark = programs.benchmark(program, target.flags)
      local env = lope.make(environment, { benchmark = benchmark, compiler = target.compiler })
      if pcall(env.observe, env, "size") then
        table.insert(envs, env)
        few[#few + 1] = #envs % 4 == 2 and env or nil
      end
    end
  end
  log("%s: %d programs", target.name, #envs)
  local known = envs[1].parameters.priors
  for _, parameter in ipairs(few[1].parameters) do
    for _, value in ipairs(parameter.trait and {} or parameter.values or { parameter.min, parameter.max }) do
      local change =
        { name = parameter.name, value = value, key = key_of(parameter.name, value), parameter = parameter }
      local is_idle = value == parameter.default or (parameter.priors and parameter.priors[value] or 1) < 1
      if not is_idle and (known[change.key] or not target.programs) then
        table.insert(changes, change)
      end
    end
  end

  local base, likely = thin(envs, tablex.copy(few[1].parameters.portfolio[1] or {})), {}
  for _, change in ipairs(rank(few, base, changes)) do
    change.first_upside = change.upside
    local is_promising = change.upside > 0.0002 or (known[change.key] or 0) >= 80
    if is_promising and base[change.name] ~= change.value then
      table.insert(likely, change)
    end
  end
  log("%d of %d changes are likely", #likely, #changes)
  local stages = grow(envs, base, rank(envs, base, likely), 45)
  base = stages[#stages]

  local weights = {}
  for _, change in ipairs(changes) do
    local key = weight_key(change.parameter, change.value)
    weights[key] = (weights[key] or 0) + math.floor((0.8 * change.upside + 0.2 * change.first_upside) * 1e5)
  end
  -- Short searches stay near the base, so the present portfolio competes with their winners.
  local present = envs[1].parameters.portfolio
  local winners = tablex.insertvalues(search_each(envs, base, weights), present)
  if environment == "llvm" then
    tablex.update(weights, function_weights.measure(envs, base))
  end
  return cover(envs, base, winners), weights
end
