--- Learns how much each step, trait and option tends to pay in one function, for the tuner `functions`.
--- One build gives a word to every function of a program, and the size of each shows what it gained.
local Prober = require("lope.llvm.prober")
local lists = require("lope.util.lists")

local function_weights = {}

--- For each word, the settings that give it to all the functions that may take it, or take it from them.
---@param functions lope.FunctionInfo[]
---@param base lope.Configuration
---@return table<string, { changes: table<string, any>, takers: lope.FunctionInfo[], is_held: boolean? }>
local function list_words(functions, base)
  local words = {}
  local function add(word, info, setting, value, is_held)
    words[word] = words[word] or { changes = {}, takers = {}, is_held = is_held }
    words[word].changes[setting] = value
    table.insert(words[word].takers, info)
  end
  for _, info in ipairs(functions) do
    for _, step in ipairs(info.steps) do
      add(step, info, "passes:" .. info.name, step)
    end
    for _, trait in ipairs(info.traits) do
      add("fn:" .. trait, info, ("fn:%s:%s"):format(trait, info.name), true)
    end
    for _, option in ipairs(info.options) do
      local name, value = option:match("^([^=]*)=(.*)")
      local is_held = base["codegen:" .. name] == value
      -- What the outliner shares between functions is in the size of none of them.
      if not name:find("outliner") then
        add(option, info, "codegen:" .. name, is_held and "unset" or value, is_held)
      end
    end
  end
  return words
end

--- The weights, by the keys and in the units that the tuner `functions` reads.
---@param envs lope.Env[]
---@param base lope.Configuration
---@return table<string, integer>
function function_weights.measure(envs, base)
  local tally = {}
  for _, env in ipairs(envs) do
    local parameters = env.parameters --[[@as lope.Parameters]]
    local plain = parameters:adapt(lists.merge(base, { ["codegen:-enable-machine-outliner"] = "never" }))
    local prober = Prober.new(env:open() --[[@as lope.LlvmSession]], plain)
    local words = list_words(prober:functions(), plain)
    prober:close()
    local names, candidates = lists.keys(words), { plain }
    for i, word in ipairs(names) do
      candidates[i + 1] = parameters:configuration(plain, words[word].changes)
    end
    local sizes = env:evaluate(candidates, "SizeByFunction")
    for i, word in ipairs(names) do
      for _, info in ipairs(sizes[i + 1] and words[word].takers or {}) do
        local before, after = sizes[1][info.name] or 0, sizes[i + 1][info.name] or math.huge
        local kind = info.has_loops and "loops " or "plain "
        local key = (words[word].is_held and "drop " or kind) .. word
        local seen = tally[key] or { gain = 0, probes = 0 }
        local gain = math.sqrt(100 * math.max(before - after, 0) / (before + 200))
        tally[key] = { gain = seen.gain + gain, probes = seen.probes + 1 }
      end
    end
  end
  local weights = {}
  for key, seen in pairs(tally) do
    weights["function " .. key] = math.floor(1000 * seen.gain / (seen.probes + 4))
  end
  return weights
end

return function_weights
