--- Checks on random steps that the memo changes no result: lope scripts/check-memo.lua [--steps N] [BENCHMARK...]
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local memo = require("lib.memo")

local STARTERS = { "starter-v0/sort", "starter-v0/parser", "starter-v0/codec" }
local SPACES, EPISODES_OF_A_POLICY = { "Passes", "PassesAll" }, 25

local parser = require("argparse")("scripts/check-memo.lua")
parser:argument("benchmarks", "Default: three of starter-v0."):args("*")
parser:option("--steps", "How many to compare.", 100000):convert(tonumber)
parser:option("--seed", "Of the first policy.", 1):convert(tonumber)
local options = parser:parse()
local benchmarks = options.benchmarks[1] and options.benchmarks or STARTERS

local round, compared, failures = 0, 0, 0
while compared < options.steps do
  local benchmark, space = benchmarks[round // #SPACES % #benchmarks + 1], SPACES[round % #SPACES + 1]
  local differences, steps =
    memo.compare({ benchmark = benchmark, action_space = space }, EPISODES_OF_A_POLICY, options.seed + round)
  for _, difference in ipairs(differences) do
    print(("%s: %s"):format(benchmark, difference))
  end
  round, compared, failures = round + 1, compared + steps, failures + #differences
end
print(("%d steps, %d differences"):format(compared, failures))
os.exit(failures == 0 and 0 or 1)
