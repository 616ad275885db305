--- Trains the priors for linked images, on whole programs.
---
--- A whole program is dear to build, so changes race: each is tried on one program after another, and drops
--- out once it has shown that it does nothing or does harm. The base then takes, one at a time, each change
--- that still pays on most programs.
local fs = require("lope.util.fs")
local function_weights = require("lib.function_weights")
local lists = require("lope.util.lists")
local lope = require("lope")
local object = require("lope.object")
local programs = require("lib.programs")
local training = require("lib.training")

local key_of, log, with = training.key_of, training.log, training.with

--- Gains are logarithms of base ÷ size. A change joins the base if its mean gain is at least the first, and
--- no program may count for more than the second, so that one lucky program decides nothing.
local LEAST_GAIN, MOST_COUNTED = 0.0003, 0.006

--- After so many programs, a change stays in the race only if it has gained this much on one of them.
local HEATS = { [2] = 0.0005, [4] = 0.0015 }

local PORTFOLIO_SIZE = 4

--- The weight of a word that has helped no function.
local UNTRAINED = 4

--- A change, and what it has gained on each program so far.
---@class training.Racer: training.Change
---@field key string
---@field gains number[]

local function sum(values)
  local total = 0
  for _, value in ipairs(values) do
    total = total + value
  end
  return total
end

--- As lists.map, with each item's position too.
local function map_at(list, convert)
  local mapped = {}
  for i, item in ipairs(list) do
    mapped[i] = convert(item, i)
  end
  return mapped
end

---@param gains number[]
---@return number
local function clipped_mean(gains)
  return sum(lists.map(gains, function(gain)
    return math.min(gain, MOST_COUNTED)
  end)) / #gains
end

--- How much a search should want to try a change. The root favours one that often helps.
---@param gains number[]
---@param count integer Of the programs. Those without a gain count as none.
---@return number
local function upside(gains, count)
  return (sum(lists.map(gains, function(gain)
    return math.sqrt(math.max(gain, 0))
  end)) / count) ^ 1.5
end

--- What each configuration gains over a base on one program, less the unwind tables that a firmware's
--- link drops. A failure counts as a loss.
---@param env lope.Env
---@param base table
---@param configurations table[]
---@return number[]
local function gains_of(env, base, configurations)
  local adapted = lists.map(lists.join({ base }, configurations), function(configuration)
    return env.parameters:adapt(configuration)
  end)
  local sizes = lists.map((env:evaluate(adapted, "Object")), function(bytes)
    local read = bytes and object.read(bytes)
    return read and read.size - object.split(read).unwind
  end)
  return lists.map(lists.slice(sizes, 2), function(size)
    return size and sizes[1] and math.log(sizes[1] / size) or -0.05
  end)
end

--- Every change of one setting of the whole module.
---@param parameters lope.Parameters
---@param base table
---@return training.Racer[]
local function list_changes(parameters, base)
  local changes = {}
  for _, parameter in ipairs(parameters) do
    for _, value in ipairs(not parameter.trait and parameter.values or {}) do
      if value ~= (base[parameter.name] or parameter.default) then
        local key = key_of(parameter.name, value)
        table.insert(
          changes,
          { name = parameter.name, value = value ~= parameter.default and value or nil, key = key, gains = {} }
        )
      end
    end
  end
  return changes
end

--- Fills in the gains of the changes, and gives those that have stayed to the end, the best first.
---@param envs lope.Env[]
---@param base table
---@param changes training.Racer[]
---@param known table<string, number> The present weights. A change that has one is spared the first heat.
---@return training.Racer[]
local function race(envs, base, changes, known)
  for p, env in ipairs(envs) do
    log("program %d: %d changes", p, #changes)
    local gains = gains_of(
      env,
      base,
      lists.map(changes, function(change)
        return with(base, change)
      end)
    )
    for i, change in ipairs(changes) do
      change.gains[p] = gains[i]
    end
    changes = lists.filter(changes, function(change)
      local is_spared = p == 2 and (not change.value or (known[change.key] or 0) >= 100)
      return not HEATS[p] or is_spared or math.max(table.unpack(change.gains)) >= HEATS[p]
    end)
  end
  return lists.sort_by(changes, function(change)
    return -clipped_mean(change.gains)
  end)
end

---@param envs lope.Env[]
---@param base table
---@param ranked training.Racer[]
---@return table
local function grow(envs, base, ranked)
  for _, change in ipairs(ranked) do
    if clipped_mean(change.gains) >= (change.value and LEAST_GAIN or 0) then
      local gain = clipped_mean(lists.map(envs, function(env)
        return gains_of(env, base, { with(base, change) })[1]
      end))
      if gain >= (change.value and LEAST_GAIN or 0) then
        base = with(base, change)
        log("kept %s: %.4f", change.key, gain)
      end
    end
  end
  return base
end

--- The base, and then variants of it. Each has the changes that suited one program, and is chosen for what
--- it adds to the best so far on the others.
---@param envs lope.Env[]
---@param base table
---@param ranked training.Racer[]
---@return table[]
local function cover(envs, base, ranked)
  local variants = map_at(envs, function(_, p)
    local suited = lists.sort_by(lists.join(ranked), function(change)
      return -change.gains[p]
    end)
    return with(base, table.unpack(lists.slice(suited, 1, 4)))
  end)
  local portfolio, best = { base }, {}
  local gains = map_at(envs, function(env, p)
    local its = gains_of(env, base, variants)
    its[p], best[p] = 0, 0
    return its
  end)
  while #portfolio < PORTFOLIO_SIZE do
    local added = map_at(variants, function(_, v)
      return sum(map_at(gains, function(its, p)
        return math.max(its[v] - best[p], 0)
      end)) / #envs
    end)
    local most = math.max(table.unpack(added))
    if most < LEAST_GAIN then
      break
    end
    local chosen = lists.index(added)[most]
    log("the portfolio gains %.4f", most)
    table.insert(portfolio, variants[chosen])
    for p in ipairs(envs) do
      best[p] = math.max(best[p], gains[p][chosen])
    end
  end
  return portfolio
end

---@param sources string A folder of Debian's source packages.
---@param flags string[] Those of the target.
---@return table[] portfolio
---@return table<string, integer> weights
return function(sources, flags)
  local scratch <close> = fs.scratch()
  local envs = map_at(programs.training_groups(sources), function(program, i)
    local env = lope.make("llvm", { benchmark = programs.merged(program, flags, ("%s/%d.bc"):format(scratch.path, i)) })
    local session = env:open() --[[@as lope.LlvmSession]]
    session.program.drops_unwind = true
    return env
  end)
  local parameters = envs[1].parameters
  local base = lists.merge(parameters.portfolio[1])
  local changes = list_changes(parameters, base)
  local ranked = race(envs, base, changes, parameters.priors)
  base = grow(envs, base, ranked)

  local weights = {}
  for name, value in pairs(parameters.portfolio[1]) do
    local key = key_of(name, value)
    weights[key] = parameters.priors[key]
  end
  for _, change in ipairs(changes) do
    local known = parameters.priors[change.key]
    if change.value then -- What earlier training has found counts as much as this.
      weights[change.key] = math.floor((1e5 * upside(change.gains, #envs) + (known or 0)) / (known and 2 or 1))
    end
  end
  weights = lists.merge(weights, function_weights.measure(envs, base), { ["function untrained"] = UNTRAINED })
  return cover(envs, base, ranked), weights
end
