--- Checks that the default space keeps a program's behaviour: builds random candidates, runs each,
--- and compares its output and exit status with the baseline's. A failure is shrunk to its cause.
---
---   build/lope scripts/differential.lua [CANDIDATES] [SEED]
---
--- The programs are starter-v0's and Csmith's. A third of them are built for 32-bit Arm and run
--- under qemu-arm. A quarter of the candidates are lists of default actions; the rest are
--- configurations. Both are dealt from shuffled decks, so that everything appears equally often.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local errors = require("lope.util.errors")
local function_settings = require("lib.function_settings")
local lope = require("lope")
local tablex = require("pl.tablex")

local wanted, random = tonumber(arg[1] or "2000"), lope.random(tonumber(arg[2] or "1"))
local PER_PROGRAM, EDITS, ACTIONS = math.min(20, wanted // 3), 40, 30
local ARM = { "--target=thumbv7-linux-gnueabihf", "-static" }

local small = lope.datasets.generator({
  name = "generator://small-csmith-v0",
  command = function(seed)
    -- Csmith takes pointers to packed members, which is undefined and can fault on Arm.
    return { "csmith", "--seed", tostring(seed), "--max-funcs", "4", "--max-block-depth", "3", "--no-packed-struct" }
  end,
  language = "c",
  flags = { "-I/usr/include/csmith", "-Wno-incompatible-pointer-types" },
  run = "{}",
})

local decks, dealt = {}, {}

--- The next card of a deck, which is shuffled again when it runs out.
local function deal(name, cards)
  decks[name] = decks[name] and decks[name][1] and decks[name] or random:shuffled(cards)
  local card = table.remove(decks[name])
  local key = type(card) == "table" and card.name .. "=" .. tostring(card.value) or card
  dealt[key] = (dealt[key] or 0) + 1
  return card
end

local function random_candidate(env, deck)
  if random:chance(0.25) then
    local actions = {}
    for i = 1, ACTIONS do
      actions[i] = deal("actions", env.action_space.names)
    end
    return actions
  end
  local edits, configuration = {}, {}
  for _, parameter in ipairs(env.parameters) do
    for i = 2, parameter.trait and 0 or #parameter.values do
      edits[#edits + 1] = { name = parameter.name, value = parameter.values[i] }
    end
    configuration[parameter.name] = parameter.trait and random:chance(0.1) or nil
  end
  for _ = 1, EDITS do
    local edit = deal(deck, edits)
    configuration[edit.name] = edit.value
  end
  -- What a search builds on must be right above all.
  local start = random:chance(0.5) and random:choice(env.parameters.portfolio) or {}
  local base = env.parameters:configuration(start, configuration)
  return env.parameters:configuration(base, random:chance(0.5) and function_settings.random(env, random, base) or {})
end

--- Removes all that the verdict does not depend on: false for wrong, nil for not built.
local function shrink(env, candidate, verdict)
  local keys = tablex.keys(candidate)
  table.sort(keys, function(a, b)
    return a > b
  end)
  for _, key in ipairs(keys) do
    local smaller = tablex.deepcopy(candidate)
    if type(key) == "number" then
      table.remove(smaller, key)
    else
      smaller[key] = nil
    end
    if
      verdict == nil and not env:evaluate({ smaller }, "size")[1]
      or verdict == false and env:compare({ smaller })[1] == false
    then
      candidate = smaller
    end
  end
  return candidate
end

--- Whether a program ends well within its time limit. One that is near the limit ends only on some runs.
local function is_quick(env)
  local seconds = errors.protect(env.observe, env, "Runtime")
  return seconds ~= nil and seconds[1] < 1
end

local starters, checked, on_arm, failures, round = lope.datasets.get("starter-v0"):sample(8, random:bits()), 0, 0, 0, 0
local rejected = 0
while checked < wanted do
  round = round + 1
  local is_arm = checked // PER_PROGRAM % 3 == 2
  local source = round % 4 == 1 and lope.datasets.get("starter-v0"):benchmark(starters[round // 4 % 8 + 1])
    or small:benchmark(small:sample(1, random:bits())[1])
  -- Some of Csmith's programs never end; `timeout` ends them, and they are skipped.
  local benchmark = source:with(is_arm and ARM or {}, { "timeout", "2", is_arm and "qemu-arm" or "env", "{}" })
  local env <close> = lope.make("llvm", { benchmark = benchmark })
  if env:observe("IrInstructionCount") < 4000 and is_quick(env) and env:compare({ {} })[1] then
    local candidates = {}
    for i = 1, PER_PROGRAM do
      candidates[i] = random_candidate(env, is_arm)
    end
    local same, reasons = env:compare(candidates)
    for i, why in pairs(reasons) do
      -- One that the compiler cannot build is never a result, so it costs only time.
      failures, rejected = failures + (same[i] == false and 1 or 0), rejected + (same[i] == nil and 1 or 0)
      why = why:match("[^\n]*")
      print(
        ("%s%s: %s\n  %s"):format(
          source.uri,
          is_arm and " on Arm" or "",
          why,
          require("pl.pretty").write(shrink(env, candidates[i], same[i]), "")
        )
      )
      io.stdout:flush()
    end
    checked, on_arm = checked + PER_PROGRAM, on_arm + (is_arm and PER_PROGRAM or 0)
  end
end

local fewest = math.min(table.unpack(tablex.values(dealt)))
print(
  ("%d candidates, %d of them on Arm; each of %d passes and settings at least %d times"):format(
    checked,
    on_arm,
    tablex.size(dealt),
    fewest
  )
)
print(("%d not built, %d wrong"):format(rejected, failures))
os.exit(failures == 0)
