--- Learns which edits tend to make a profile-guided build faster, and rewrites tuners/spaces/speed_priors.lua.
---
---   build/lope scripts/train_speed.lua [gcc] [llvm]
---
--- Each group of lib/speed_edits.lua races the profile-guided build of each program. A search keeps an
--- edit only where it pays, so a group's weight is its mean gain with losses counted as nothing. The
--- portfolio is the groups by weight, after one that joins those which pay on average.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local batches = require("lope.batches")
local edits = require("lib.speed_edits")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local priors = require("lope.speed_priors")
local programs = require("lib.speed_programs")
local stats = require("lope.util.stats")
local text = require("lope.util.text")

local FILE = "tuners/spaces/speed_priors.lua"

--- A weight is in hundredths of a percent. Every group has the least, as ten programs show only so much.
local UNIT, LEAST_WEIGHT = 1e4, 20

--- One program's gain counts up to this, so that it does not decide the order alone.
local MOST_GAIN = 0.15

--- So many groups have a place of their own in the portfolio. The others share one between two.
local ALONE = 10

local BATCH, PAYS = 6, 0.99

--- In llvm, a setting that changes nothing. With it, a build goes through the pipeline that edits change.
local NEUTRAL = { gcc = "", llvm = "drop:lower-expect" }

--- The configuration that follows the profile and has these settings, as far as the program allows them.
local function configuration(space, listed)
  local settings = { profile = true }
  for name, written in listed:gmatch("([^%s=]+)=?(%S*)") do
    local parameter = space.by_name[name]
    local value = written == "" or written ---@type any
    if parameter and written == "native" then
      value = parameter.values[2]
    elseif parameter and (parameter.min or type(parameter.values[2]) == "number") then
      value = tonumber(written)
    end
    settings[name] = value
  end
  return space:adapt(settings)
end

--- The settings that give every hot spot a mark.
local function marking(space, mark)
  local kind, value = mark:match("(.*)=(.*)")
  local settings = lists.gather(space, function(parameter)
    local own = value == "trips" and parameter.trips or value
    return parameter.name:match("^hot:([^:]*)") == kind and own ~= "trips" and parameter.name .. "=" .. own
  end)
  return table.concat(settings, " ")
end

--- Adds each group's time on one program, over that of the profile-guided build, to `ratios`.
local function measure(name, program, ratios)
  local scratch <close> = fs.scratch()
  fs.write(scratch.path .. "/program.c", program.source)
  local benchmark = lope.benchmark({ sources = scratch.path .. "/program.c", flags = "-lm", run = "{}" })
  local env <close> = lope.make(name, { benchmark = benchmark, level = "-O3" })
  local objective = assert(env:open():objective("runtime", env))
  local remark, space = objective.guide().remark, env.parameters
  assert(not remark, remark)
  objective.follow(configuration(space, NEUTRAL[name]), 1)
  local groups = lists.join(edits[name], name == "llvm" and edits.marks or {})
  local is_mark = lists.index(edits.marks)
  for first = 1, #groups, BATCH do
    local tried = lists.filter(lists.slice(groups, first, first + BATCH - 1), function(group)
      return not is_mark[group] or marking(space, group) ~= ""
    end)
    local batch = objective.submit(lists.map(tried, function(group)
      return configuration(space, is_mark[group] and marking(space, group) or group)
    end))
    local costs, failures = batches.complete(batch)
    for i, group in ipairs(tried) do
      ratios[group] = lists.join(ratios[group] or {}, { costs[i] or 1 })
      print(name, program.name, costs[i] and ("%.3f"):format(costs[i]) or failures[i].error_details, group)
    end
    io.stdout:flush()
  end
  if objective.close then
    objective.close()
  end
end

local function weight_of(ratios)
  local gains = lists.map(ratios or {}, function(ratio)
    return math.min(math.max(1 - ratio, 0), MOST_GAIN)
  end)
  return math.floor(LEAST_WEIGHT + UNIT * stats.mean(gains))
end

--- The weights and the portfolio for some groups.
local function priors_of(groups, ratios)
  local weights, paying = {}, {}
  local ranked = lists.sort_by(lists.join(groups), function(group)
    return -weight_of(ratios[group])
  end)
  for _, group in ipairs(ranked) do
    local settings = text.words(group)
    for _, setting in ipairs(settings) do
      weights[setting] = (weights[setting] or 0) + weight_of(ratios[group]) // #settings
    end
    if ratios[group] and stats.geomean(ratios[group]) < PAYS then
      table.insert(paying, 1, group) -- A later setting overrides an earlier one.
    end
  end
  local joined = paying[2] and table.concat(paying, " ")
  local portfolio, rest = lists.join({ joined }, lists.slice(ranked, 1, ALONE)), lists.slice(ranked, ALONE + 1)
  local half = (#rest + 1) // 2
  for i = 1, half do
    table.insert(portfolio, table.concat({ rest[i], rest[i + half] }, " "))
  end
  return { weights = weights, portfolio = portfolio }
end

local function written(all)
  local lines = { "--- Written by scripts/train_speed.lua. A weight is how much an edit tends to pay.", "return {" }
  local function add(...)
    table.insert(lines, string.format(...))
  end
  for _, name in ipairs(lists.keys(all)) do
    add("  %s = {\n    portfolio = {", name)
    for _, listed in ipairs(all[name].portfolio) do
      add("      [[\n        %s\n      ]],", (listed:gsub("(%S+ %S+) ", "%1\n        ")))
    end
    add("    },\n    weights = {")
    for _, key in ipairs(lists.keys(all[name].weights)) do
      add("      [%q] = %d,", key, all[name].weights[key])
    end
    add("    },\n  },")
  end
  return table.concat(lines, "\n") .. "\n}\n"
end

for _, name in ipairs(arg[1] and arg or { "gcc", "llvm" }) do
  local ratios = {}
  for _, program in ipairs(programs) do
    measure(name, program, ratios)
  end
  priors[name] = priors_of(edits[name], ratios)
  if name == "llvm" then
    priors.marks = { weights = priors_of(edits.marks, ratios).weights, portfolio = {} }
  end
  fs.write(FILE, written(priors))
end
