--- Trains a small policy on some programs, and writes a pack that has its weights and the other programs.
---
---   lope scripts/examples/learned/train.lua learned
local lope = require("lope")

local here, folder = arg[0]:gsub("[^/]*$", ""), arg[1] or "learned"
local model = dofile(here .. "model.lua")
local STEPS, EPOCHS, RATE = 6, 40, 0.05

local dataset = lope.datasets.get("starter-v0")
local train, test = dataset:split({ test = 0.4, seed = 1 })

-- Each sample is a state, with the share of its instructions that each action removes.
local env <close> = lope.make("llvm")
local actions, samples = env.action_space.names, {}
for _, uri in ipairs(train) do
  env:reset(uri)
  for _ = 1, STEPS do
    local now, gains, best = env:observe("IrInstructionCount"), {}, 1
    for i, count in ipairs((env:evaluate(actions, "IrInstructionCount"))) do
      gains[i] = count and 1 - count / now or -1
      best = gains[i] > gains[best] and i or best
    end
    table.insert(samples, { features = model.features(env:observe("Autophase")), gains = gains })
    env:step(best)
  end
end

local weights = {}
for i, action in ipairs(actions) do
  weights[action] = {}
  for _ = 1, EPOCHS do
    for _, sample in ipairs(samples) do
      local miss = sample.gains[i] - model.predict(weights[action], sample.features)
      for f, feature in ipairs(sample.features) do
        weights[action][f] = (weights[action][f] or 0) + RATE * miss * feature
      end
    end
  end
end

local function copy(from, name)
  local source <close> = assert(io.open(from, "rb"))
  local target <close> = assert(io.open(folder .. "/" .. name, "wb"))
  target:write(source:read("a"))
end
require("lfs").mkdir(folder)
require("lfs").mkdir(folder .. "/tuners")
for _, name in ipairs({ "dataset.lua", "model.lua", "tuners/policy.lua" }) do
  copy(here .. name, name)
end
for _, uri in ipairs(test) do
  local program = dataset:benchmark(uri)
  if #program.sources == 1 then
    copy(program.directory .. "/" .. program.sources[1], program.sources[1]:match("[^/]*$"))
  end
end
lope.json.write(folder .. "/weights.json", weights)
print(("trained on %d programs; wrote the pack %s"):format(#train, folder))
