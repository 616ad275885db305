--- Learns which edits to clang's pipeline, or which of gcc's flags, tend to make code smaller.
---
---   mkdir sources && (cd sources && apt-get source lua5.4 bzip2 libyaml)
---   build/lope scripts/train.lua sources llvm > priors.lua    for bindings/lua/lope/llvm/
---   build/lope scripts/train.lua sources gcc > gcc_priors.lua  for bindings/lua/lope/flags/
---
--- For each family of targets it tries every edit on a few programs, combines those that pay on
--- average into a base, then weighs every edit against that base on all the programs. Short
--- searches from the base give the rest of the portfolio.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local lope = require("lope")
local programs = require("lib.programs")
local tablex = require("pl.tablex")

local TARGETS = {
  llvm = { { name = "arm", flags = programs.CORTEX_M4 }, { name = "x86", flags = {} } },
  gcc = { { name = "size", flags = {}, every = 2 } }, -- A trial is a whole compilation, so it has fewer programs.
}
local PORTFOLIO_SIZE = 5

local function log(format, ...)
  io.stderr:write(format:format(...), "\n")
end

local function key_of(name, value)
  return value == true and name or name .. "=" .. value
end

--- The key of a setting's weight. A number has one for all its values.
local function weight_key(parameter, value)
  return parameter.values and key_of(parameter.name, value) or parameter.name
end

local function with(configuration, edit)
  local copy = tablex.copy(configuration)
  copy[edit.name] = edit.value
  return copy
end

--- gains[i][p] is the logarithm of base ÷ size, for edit i on program p. A failure counts as a loss.
local function measure(envs, base, edits)
  local gains = tablex.imap(function()
    return {}
  end, edits)
  for p, env in ipairs(envs) do
    local candidates = { env.parameters:configuration(base) }
    for i, edit in ipairs(edits) do
      candidates[i + 1] = env.parameters:configuration(with(base, edit))
    end
    local sizes, failures = env:evaluate(candidates, "size")
    for i, edit in ipairs(edits) do
      gains[i][p] = sizes[1] and sizes[i + 1] and math.log(sizes[1] / sizes[i + 1]) or -0.05
      if failures[i + 1] then
        log("%s fails: %s", edit.key, failures[i + 1].error_details:sub(1, 100))
      end
    end
  end
  return gains
end

local function mean(values, shape)
  return tablex.reduce("+", tablex.imap(shape or tonumber, values), 0) / #values
end

--- Sets each edit's `mean` gain and its `upside`, and returns the edits, best mean first.
local function rank(envs, base, edits)
  for i, gains in ipairs(measure(envs, base, edits)) do
    edits[i].mean = mean(gains)
    -- The square root favours an edit that often helps over one that helped once, a lot.
    edits[i].upside = mean(gains, function(gain)
      return math.sqrt(math.max(gain, 0))
    end) ^ 1.5
    edits[i].matters = mean(gains, math.abs) > 0
    log("%-60s mean %7.4f upside %7.4f", edits[i].key, edits[i].mean, edits[i].upside)
  end
  local ranked = tablex.copy(edits)
  table.sort(ranked, function(a, b)
    return a.mean > b.mean or (a.mean == b.mean and a.key < b.key)
  end)
  return ranked
end

--- Adds each of the first edits that still pays on average, and returns each stage of the growth.
local function grow(envs, base, ranked, count)
  local stages = { base }
  for i = 1, count do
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
  local winners = {}
  for p, env in ipairs(envs) do
    env.parameters.portfolio = { env.parameters:configuration(base) }
    env.parameters.priors = tablex.union({ undo = 100 }, weights)
    winners[p] = lope.tune({ env = env, tuner = "odds", evals = 120, seed = p }).configuration or {}
  end
  for p, winner in ipairs(winners) do
    for name, value in pairs(winner) do
      winner[name] = not name:find("^fn:") and value or nil
      if winner[name] and base[name] ~= value then
        local key = weight_key(envs[p].parameters.by_name[name], value)
        weights[key] = (weights[key] or 0) + 25
      end
    end
  end
  return winners
end

--- The base, then the winners that each add most to the best so far on programs other than their own.
local function cover(envs, base, winners)
  local sizes, best, portfolio = {}, {}, { base }
  for p, env in ipairs(envs) do
    sizes[p] = env:evaluate(
      tablex.imap(function(configuration)
        return env.parameters:configuration(configuration)
      end, { base, table.unpack(winners) }),
      "size"
    )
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

local function train(environment, target, sources)
  local envs, few, edits = {}, {}, {}
  for i, program in ipairs(programs.training(sources)) do
    if (#target.flags == 0 or not program.hosted) and i % (target.every or 1) == 0 then
      envs[#envs + 1] = lope.make(environment, { benchmark = programs.benchmark(program, target.flags) })
      if #envs % 4 == 1 then
        table.insert(few, envs[#envs])
      end
    end
  end
  for _, parameter in ipairs(envs[1].parameters) do
    for _, value in ipairs(parameter.trait and {} or parameter.values or { parameter.min, parameter.max }) do
      local edit = { name = parameter.name, value = value, key = key_of(parameter.name, value), parameter = parameter }
      local is_idle = value == parameter.default or (parameter.priors and parameter.priors[value] or 1) < 1
      if not is_idle then
        table.insert(edits, edit)
      end
    end
  end

  local first = grow(envs, {}, rank(few, {}, edits), 50)
  local base, remaining = first[#first], {}
  for _, edit in ipairs(edits) do
    edit.first_upside = edit.upside
    if edit.matters and base[edit.name] ~= edit.value then
      table.insert(remaining, edit)
    end
  end
  local second = grow(envs, base, rank(envs, base, remaining), 40)

  local likely = tablex.filter(remaining, function(edit)
    return edit.upside > 0.0004 and second[#second][edit.name] ~= edit.value
  end)
  local third = grow(envs, second[#second], rank(envs, second[#second], likely), 20)

  local weights = {}
  for _, edit in ipairs(edits) do
    local key = weight_key(edit.parameter, edit.value)
    weights[key] = (weights[key] or 0) + math.floor((0.8 * edit.upside + 0.2 * edit.first_upside) * 1e5)
  end
  local winners = search_each(envs, third[#third], weights)
  return cover(envs, third[#third], winners), weights
end

local function write(family, portfolio, weights)
  print(("  %s = {\n    portfolio = {"):format(family))
  for _, configuration in ipairs(portfolio) do
    local listed = tablex.pairmap(key_of, configuration)
    table.sort(listed)
    print(("      [[\n        %s\n      ]],"):format(table.concat(listed, "\n        ")))
  end
  print("    },\n    weights = {")
  for key, weight in tablex.sort(weights) do
    io.write(weight > 0 and ("      [%q] = %d,\n"):format(key, weight) or "")
  end
  print("    },\n  },")
end

local sources, environment = arg[1], arg[2]
local targets = assert(TARGETS[environment], "usage: lope scripts/train.lua SOURCES llvm|gcc")
print("--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.")
print("return {")
for _, target in ipairs(targets) do
  write(target.name, train(environment, target, sources))
  io.stdout:flush()
end
print("}")
