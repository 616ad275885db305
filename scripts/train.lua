--- Learns which edits to clang's pipeline tend to pay, and writes bindings/lua/lope/llvm/priors.lua.
---
---   mkdir sources && (cd sources && apt-get source lua5.4 bzip2 libyaml)
---   build/lope scripts/train.lua sources > priors.lua
---
--- For each family of targets it tries every edit on a few programs, combines those that pay on
--- average into a base, then weighs every edit against that base on all the programs.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local lope = require("lope")
local programs = require("lib.programs")
local tablex = require("pl.tablex")

local TARGETS = { x86 = {}, arm = programs.CORTEX_M4 }

local function log(format, ...)
  io.stderr:write(format:format(...), "\n")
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
      local _ = failures[i + 1] and log("%s fails: %s", edit.key, failures[i + 1].error_details:sub(1, 100))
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

local function train(flags, sources)
  local envs, few, edits = {}, {}, {}
  for _, program in ipairs(programs.training(sources)) do
    if #flags == 0 or not program.hosted then
      envs[#envs + 1] = lope.make("llvm", { benchmark = programs.benchmark(program, flags) })
      few[#few + 1] = #envs % 3 == 1 and envs[#envs] or nil
    end
  end
  for _, parameter in ipairs(envs[1].parameters) do
    for i = 2, parameter.trait and 0 or #parameter.values do
      local value = parameter.values[i]
      local key = value == true and parameter.name or parameter.name .. "=" .. value
      edits[#edits + 1] = { name = parameter.name, value = value, key = key }
    end
  end

  local first = grow(envs, {}, rank(few, {}, edits), 50)
  local base, remaining = first[#first], {}
  for _, edit in ipairs(edits) do
    edit.first_upside = edit.upside
    remaining[#remaining + 1] = edit.matters and base[edit.name] ~= edit.value and edit or nil
  end
  local second = grow(envs, base, rank(envs, base, remaining), 40)

  local weights, keys = {}, {}
  for _, edit in ipairs(edits) do
    local weight = math.floor((0.75 * edit.upside + 0.25 * edit.first_upside) * 1e5)
    weights[#weights + 1] = weight > 0 and ("      [%q] = %d,"):format(edit.key, weight) or nil
    keys[edit.name .. tostring(edit.value)] = edit.key
  end
  local portfolio = tablex.imap(function(configuration)
    local listed = tablex.pairmap(function(name, value)
      return keys[name .. tostring(value)]
    end, configuration)
    table.sort(listed)
    return ("      [[\n        %s\n      ]],"):format(table.concat(listed, "\n        "))
  end, { second[#second], base, first[(#first + 1) // 2] })
  return ("    portfolio = {\n%s\n    },\n    weights = {\n%s\n    },"):format(table.concat(portfolio, "\n"), table.concat(weights, "\n"))
end

local sources = assert(arg[1], "usage: lope scripts/train.lua SOURCES")
print("--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.")
print("return {")
for _, family in ipairs({ "arm", "x86" }) do
  print(("  %s = {\n%s\n  },"):format(family, train(TARGETS[family], sources)))
  io.stdout:flush()
end
print("}")
