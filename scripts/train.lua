--- Learns which edits to clang's pipeline, or which of gcc's flags, tend to make code smaller.
---
---   mkdir sources && (cd sources && apt-get source lua5.4 bzip2 libyaml cjson mbedtls zlib libgsm speexdsp)
---   build/lope scripts/train.lua sources llvm [FAMILY...]    rewrites tuners/spaces/llvm/priors.lua
---   build/lope scripts/train.lua sources gcc [FAMILY...]     rewrites tuners/spaces/flags/gcc_priors.lua
---
--- gcc's families thumb1, thumb2, avr and riscv are trained on firmware instead: sources/FAMILY must hold units that
--- have been preprocessed for that target, as -save-temps leaves them. See lib/firmware_training.lua.
---
--- For each other family of targets it starts from the present base, drops what no longer pays, tries every
--- edit on a few programs and those that matter on all, and adds those that pay on average. Short
--- searches from that base give the rest of the portfolio, and the weights for single functions.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local function_weights = require("lib.function_weights")
local lope = require("lope")
local programs = require("lib.programs")
local tablex = require("pl.tablex")
local text = require("lope.util.text")

local NEWLIB = "-isystem/usr/include/newlib"
local CORTEX_M4F = { "--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", NEWLIB }

--- `every` takes only each so-manyth program, where a family has less time. A family `for_images` is
--- trained on whole programs, by lib/train_images.lua. One with `programs` of its own is slow to build,
--- so it tries only the edits that already have a weight.
local TARGETS = {
  llvm = {
    { name = "arm", flags = programs.CORTEX_M4, every = 1 },
    { name = "arm_image", flags = CORTEX_M4F, for_images = true },
    { name = "x86", flags = {}, every = 1 },
    { name = "x86_large", flags = {}, every = 1, programs = programs.training_large },
    { name = "thumb1", flags = { "--target=thumbv6m-none-eabi", NEWLIB }, every = 2 },
    { name = "riscv", flags = { "--target=riscv32-unknown-elf", "-march=rv32imac", NEWLIB }, every = 2 },
    { name = "wasm", flags = { "--target=wasm32", "-D__IEEE_LITTLE_ENDIAN", "-D_JBLEN=8", NEWLIB }, every = 2 },
  },
  gcc = {
    { name = "arm", flags = { "-mcpu=cortex-m4", "-mthumb" }, compiler = "arm-none-eabi-gcc", every = 1 },
    { name = "x86", flags = {}, every = 2 },
    { name = "thumb1", flags = { "-mcpu=cortex-m0", "-mthumb" }, compiler = "arm-none-eabi-gcc", is_firmware = true },
    { name = "thumb2", flags = { "-mcpu=cortex-m4", "-mthumb" }, compiler = "arm-none-eabi-gcc", is_firmware = true },
    {
      name = "avr",
      flags = { "-mmcu=atmega328p" },
      compiler = "avr-gcc",
      start = { ["-mcall-prologues"] = "on" },
      is_firmware = true,
    },
    {
      name = "riscv",
      flags = { "-march=rv32imac_zicsr", "-mabi=ilp32" },
      compiler = "riscv64-unknown-elf-gcc",
      start = { ["-msave-restore"] = "on" },
      is_firmware = true,
    },
  },
}
local FILES = { llvm = "tuners/spaces/llvm/priors.lua", gcc = "tuners/spaces/flags/gcc_priors.lua" }
local PORTFOLIO_SIZE, LEAST_WEIGHT = 5, 3

--- The family that is being trained.
local target

local function log(format, ...)
  io.stderr:write(format:format(...), "\n")
end

local function key_of(name, value)
  return value == true and name or name .. "=" .. tostring(value)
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

--- gains[i][p] is the logarithm of base ÷ size, for edit i on program p. A failure counts as a loss.
local function measure(envs, base, edits)
  local gains = tablex.imap(function()
    return {}
  end, edits)
  for p, env in ipairs(envs) do
    local candidates = { base }
    for i, edit in ipairs(edits) do
      candidates[i + 1] = with(base, edit)
    end
    local sizes, failures = sizes_of(env, candidates)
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

local function train(environment, sources)
  if target.is_firmware then
    return require("lib.firmware_training").train(target, sources .. "/" .. target.name, log)
  end
  local envs, few, edits = {}, {}, {}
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
      local edit = { name = parameter.name, value = value, key = key_of(parameter.name, value), parameter = parameter }
      local is_idle = value == parameter.default or (parameter.priors and parameter.priors[value] or 1) < 1
      if not is_idle and (known[edit.key] or not target.programs) then
        table.insert(edits, edit)
      end
    end
  end

  local base, likely = thin(envs, tablex.copy(few[1].parameters.portfolio[1] or {})), {}
  for _, edit in ipairs(rank(few, base, edits)) do
    edit.first_upside = edit.upside
    local is_promising = edit.upside > 0.0002 or (known[edit.key] or 0) >= 80
    if is_promising and base[edit.name] ~= edit.value then
      table.insert(likely, edit)
    end
  end
  log("%d of %d edits are likely", #likely, #edits)
  local stages = grow(envs, base, rank(envs, base, likely), 45)
  base = stages[#stages]

  local weights = {}
  for _, edit in ipairs(edits) do
    local key = weight_key(edit.parameter, edit.value)
    weights[key] = (weights[key] or 0) + math.floor((0.8 * edit.upside + 0.2 * edit.first_upside) * 1e5)
  end
  -- Short searches stay near the base, so the present portfolio competes with their winners.
  local present = envs[1].parameters.portfolio
  local winners = tablex.insertvalues(search_each(envs, base, weights), present)
  if environment == "llvm" then
    tablex.update(weights, function_weights.measure(envs, base))
  end
  return cover(envs, base, winners), weights
end

local function write(path, families)
  local file <close> = assert(io.open(path, "w"))
  file:write(
    "--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.\nreturn {\n"
  )
  for family, trained in tablex.sort(families) do
    file:write(("  %s = {\n    portfolio = {\n"):format(family))
    for _, listed in ipairs(trained.portfolio) do
      file:write(("      [[\n%s\n      ]],\n"):format(text.wrap(text.words(listed), "        ")))
    end
    file:write("    },\n    weights = {\n")
    for key, weight in tablex.sort(trained.weights) do
      file:write(weight >= LEAST_WEIGHT and ("      [%q] = %d,\n"):format(key, weight) or "")
    end
    file:write("    },\n  },\n")
  end
  file:write("}\n")
end

local sources, environment = arg[1], arg[2]
local targets = assert(TARGETS[environment], "usage: lope scripts/train.lua SOURCES llvm|gcc [FAMILY...]")
local path = arg[0]:gsub("[^/]*$", "../") .. FILES[environment]
for _, listed_target in ipairs(targets) do
  target = listed_target
  if not arg[3] or tablex.find(arg, target.name) then
    local portfolio, weights
    if target.for_images then
      portfolio, weights = require("lib.train_images")(sources, target.flags)
    else
      portfolio, weights = train(environment, sources)
    end
    local families = dofile(path)
    families[target.name] = { portfolio = {}, weights = weights }
    for i, configuration in ipairs(portfolio) do
      local listed = tablex.pairmap(key_of, configuration)
      table.sort(listed)
      families[target.name].portfolio[i] = table.concat(listed, " ")
    end
    write(path, families)
  end
end
