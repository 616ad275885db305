--- Trains the model on your own programs, and writes overruled.json to the working directory.
---
---   lope train.lua PROGRAM...      each is a file, a benchmark's URI or the name of a dataset
---
--- It takes each kind of call site in turn, the commonest first. It overrules LLVM there, compiles the
--- programs that have such a call, and keeps the change if they shrink by more than chance would explain.
local lope = require("lope")

local model = dofile(arg[0]:gsub("[^/]*$", "") .. "model.lua")

--- A kind needs so many programs, and their mean gain must be so many standard errors.
local FEWEST_PROGRAMS, MARGIN = 3, 1

--- After so many programs, a change that has done harm on average is given up.
local TRIAL_PROGRAMS = 8

---@class inline.Program
---@field env lope.Env
---@field baseline integer
---@field size integer With the model so far.
---@field kinds table<string, boolean>

---@param env lope.Env
---@param overruled table<string, boolean>
---@return { size: integer, kinds: table<string, boolean> }
local function compile(env, overruled)
  env:reset()
  local kinds = model.play(env, overruled)
  return { size = env:observe("size"), kinds = kinds }
end

---@type inline.Program[]
local programs = {}

---@param benchmark string
local function add_program(benchmark)
  local env = lope.make("llvm-inline", { benchmark = benchmark })
  local plain = compile(env, {})
  table.insert(programs, { env = env, baseline = plain.size, size = plain.size, kinds = plain.kinds })
end

for _, name in ipairs(arg) do
  if name:find("[/.]") then
    add_program(name)
  else
    for uri in lope.datasets.get(name):uris() do
      add_program(uri)
    end
  end
end
assert(programs[1], "usage: lope train.lua PROGRAM...")
programs = lope.random(1):shuffled(programs)

--- The commonest kind that has not been tried, and the programs that have it.
---@param tried table<string, boolean>
---@return string?
---@return inline.Program[]
local function next_kind(tried)
  local having, best = {}, nil
  for _, program in ipairs(programs) do
    for kind in pairs(program.kinds) do
      having[kind] = having[kind] or {}
      table.insert(having[kind], program)
    end
  end
  for kind, list in pairs(having) do
    local lead = best and #list - #having[best] or 1
    if not tried[kind] and #list >= FEWEST_PROGRAMS and (lead > 0 or lead == 0 and kind < best) then
      best = kind
    end
  end
  return best, having[best]
end

--- What the programs become under a model, if that is clearly smaller.
---@param affected inline.Program[]
---@param overruled table<string, boolean>
---@return table[]? outcomes
local function improved(affected, overruled)
  local outcomes, sum, squares = {}, 0, 0
  for i, program in ipairs(affected) do
    outcomes[i] = compile(program.env, overruled)
    local gain = math.log(program.size / outcomes[i].size)
    sum, squares = sum + gain, squares + gain ^ 2
    if i >= TRIAL_PROGRAMS and sum < 0 then
      return nil
    end
  end
  return sum > MARGIN * math.sqrt(squares) and outcomes or nil
end

local overruled, tried = {}, {}
for kind, affected in next_kind, tried do
  tried[kind], overruled[kind] = true, true
  local outcomes, ratios = improved(affected, overruled), {}
  overruled[kind] = outcomes and true
  for i, outcome in ipairs(outcomes or {}) do
    affected[i].size, affected[i].kinds = outcome.size, outcome.kinds
  end
  for i, program in ipairs(programs) do
    ratios[i] = program.baseline / program.size
  end
  print(("%-42s %-10s -Oz / model = %.4f"):format(kind, outcomes and "overruled" or "left", lope.geomean(ratios)))
  io.stdout:flush()
  lope.json.write("overruled.json", overruled)
end
