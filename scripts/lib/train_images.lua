--- Trains the priors for linked images, on whole programs.
---
--- A whole program is dear to build, so edits race: each is tried on one program after another, and drops
--- out once it has shown that it does nothing or does harm. The base then takes, one at a time, each edit
--- that still pays on most programs.
local fs = require("lope.util.fs")
local function_weights = require("lib.function_weights")
local lists = require("lope.util.lists")
local lope = require("lope")
local object = require("lope.object")
local programs = require("lib.programs")

--- Gains are logarithms of base ÷ size. An edit joins the base if its mean gain is at least the first, and
--- no program may count for more than the second, so that one lucky program decides nothing.
local LEAST_GAIN, MOST_COUNTED = 0.0003, 0.006

--- After so many programs, an edit stays in the race only if it has gained this much on one of them.
local HEATS = { [2] = 0.0005, [4] = 0.0015 }

local PORTFOLIO_SIZE = 4

--- The weight of a word that has helped no function.
local UNTRAINED = 4

--- A setting, and what it has gained on each program so far.
---@class train.Edit
---@field name string
---@field value any Nil takes the setting away.
---@field key string
---@field gains number[]

local function log(format, ...)
  io.stderr:write(format:format(...), "\n")
end

local function sum(values)
  local total = 0
  for _, value in ipairs(values) do
    total = total + value
  end
  return total
end

--- As lists.map, with each item's position too.
local function map_at(list, change)
  local mapped = {}
  for i, item in ipairs(list) do
    mapped[i] = change(item, i)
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

---@param base table
---@param edits train.Edit[]
---@return table
local function with(base, edits)
  local changed = lists.merge(base)
  for _, edit in ipairs(edits) do
    changed[edit.name] = edit.value
  end
  return changed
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
---@return train.Edit[]
local function list_edits(parameters, base)
  local edits = {}
  for _, parameter in ipairs(parameters) do
    for _, value in ipairs(not parameter.trait and parameter.values or {}) do
      if value ~= (base[parameter.name] or parameter.default) then
        local key = value == true and parameter.name or parameter.name .. "=" .. tostring(value)
        table.insert(
          edits,
          { name = parameter.name, value = value ~= parameter.default and value or nil, key = key, gains = {} }
        )
      end
    end
  end
  return edits
end

--- Fills in the gains of the edits, and gives those that have stayed to the end, the best first.
---@param envs lope.Env[]
---@param base table
---@param edits train.Edit[]
---@param known table<string, number> The present weights. An edit that has one is spared the first heat.
---@return train.Edit[]
local function race(envs, base, edits, known)
  for p, env in ipairs(envs) do
    log("program %d: %d edits", p, #edits)
    local gains = gains_of(
      env,
      base,
      lists.map(edits, function(edit)
        return with(base, { edit })
      end)
    )
    for i, edit in ipairs(edits) do
      edit.gains[p] = gains[i]
    end
    edits = lists.filter(edits, function(edit)
      local is_spared = p == 2 and (not edit.value or (known[edit.key] or 0) >= 100)
      return not HEATS[p] or is_spared or math.max(table.unpack(edit.gains)) >= HEATS[p]
    end)
  end
  return lists.sort_by(edits, function(edit)
    return -clipped_mean(edit.gains)
  end)
end

---@param envs lope.Env[]
---@param base table
---@param ranked train.Edit[]
---@return table
local function grow(envs, base, ranked)
  for _, edit in ipairs(ranked) do
    if clipped_mean(edit.gains) >= (edit.value and LEAST_GAIN or 0) then
      local gain = clipped_mean(lists.map(envs, function(env)
        return gains_of(env, base, { with(base, { edit }) })[1]
      end))
      if gain >= (edit.value and LEAST_GAIN or 0) then
        base = with(base, { edit })
        log("kept %s: %.4f", edit.key, gain)
      end
    end
  end
  return base
end

--- The base, and then variants of it. Each has the edits that suited one program, and is chosen for what
--- it adds to the best so far on the others.
---@param envs lope.Env[]
---@param base table
---@param ranked train.Edit[]
---@return table[]
local function cover(envs, base, ranked)
  local variants = map_at(envs, function(_, p)
    local suited = lists.sort_by(lists.join(ranked), function(edit)
      return -edit.gains[p]
    end)
    return with(base, lists.slice(suited, 1, 4))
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
  local edits = list_edits(parameters, base)
  local ranked = race(envs, base, edits, parameters.priors)
  base = grow(envs, base, ranked)

  local weights = {}
  for name, value in pairs(parameters.portfolio[1]) do
    local key = value == true and name or name .. "=" .. value
    weights[key] = parameters.priors[key]
  end
  for _, edit in ipairs(edits) do
    local known = parameters.priors[edit.key]
    if edit.value then -- What earlier training has found counts as much as this.
      weights[edit.key] = math.floor((1e5 * upside(edit.gains, #envs) + (known or 0)) / (known and 2 or 1))
    end
  end
  weights = lists.merge(weights, function_weights.measure(envs, base), { ["function untrained"] = UNTRAINED })
  return cover(envs, base, ranked), weights
end
