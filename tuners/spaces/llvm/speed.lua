--- Priors for run time. They are set by judgement, not trained: timing is too noisy and too particular
--- to one machine for that. Edits of single functions go to those that are likely to be hot.
local graph = require("lope.util.graph")
local knobs = require("lope.llvm.knobs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local speed = {}

local OPTION_WEIGHT, PASS_WEIGHT, HOT_WEIGHT = 200, 120, 150

local PORTFOLIO = {
  "opt:-inline-threshold=1000 opt:-unroll-threshold=600",
  "codegen:-tail-dup-pred-size=1000 codegen:-tail-dup-succ-size=1000",
  "opt:-unroll-runtime=true opt:-unroll-allow-partial=true opt:-unroll-partial-threshold=400",
  "opt:-unroll-runtime=false opt:-force-vector-width=1 opt:-slp-threshold=1000",
  "opt:-vectorizer-maximize-bandwidth=true opt:-force-vector-interleave=4 opt:-runtime-memory-check-threshold=32",
  "codegen:-x86-cmov-converter=false opt:-two-entry-phi-node-folding-threshold=20 opt:-phi-node-folding-threshold=20",
  "codegen:-align-all-functions=6 codegen:-x86-experimental-pref-innermost-loop-alignment=6",
  "codegen:-x86-branches-within-32B-boundaries=true codegen:-enable-ext-tsp-block-placement=true",
}

local PASSES = text.words([[
  drop:loop-unroll drop:loop-vectorize drop:slp-vectorizer drop:simple-loop-unswitch drop:jump-threading drop:licm
  drop:reassociate drop:tailcallelim late:licm middle:gvn-hoist finish:argpromotion codegen:-disable-lsr=true
  codegen:-x86-cmov-converter=false codegen:-x86-cmov-converter-force-mem-operand=false codegen:-enable-misched=false
  codegen:-jump-is-expensive=true codegen:-disable-machine-licm=true codegen:-min-jump-table-entries=1000
  all:tune-zen opt:-two-entry-phi-node-folding-threshold=0
]])

--- The functions that loop or recurse, and all that they call.
---@param summary lope.ModuleSummary
---@return table<lope.DefinedFunction, boolean>
local function likely_hot(summary)
  local function callees(caller)
    return lists.gather(caller.calls, function(name)
      return summary.by_name[name]
    end)
  end
  local cycles = graph.cycles(summary.functions, callees)
  local repeating = lists.filter(summary.functions, function(defined)
    return defined.traits.loops or cycles[defined]
  end)
  return graph.reach(repeating, callees)
end

---@param space lope.Parameters
---@param summary lope.ModuleSummary
---@return lope.Parameters
function speed.adopt(space, summary)
  local weights = {}
  for prefix, options in pairs({ ["opt:"] = knobs.fast_optimiser, ["codegen:"] = knobs.fast_codegen }) do
    for _, option in ipairs(options) do
      for _, value in ipairs(option.values) do
        weights[("%s%s=%s"):format(prefix, option.name, value)] = OPTION_WEIGHT // #option.values
      end
    end
  end
  for _, edit in ipairs(PASSES) do
    weights[edit] = PASS_WEIGHT
  end
  local hot = lists.filter(summary.functions, function(defined)
    return defined.name ~= "main"
  end)
  local is_hot = likely_hot(summary)
  for _, defined in ipairs(hot) do
    for _, trait in ipairs(is_hot[defined] and { "inline", "noinline", "compact" } or {}) do
      weights[("fn:%s:%s"):format(trait, defined.name)] = HOT_WEIGHT // math.max(#hot // 8, 1)
    end
  end
  space:adopt({ weights = weights, portfolio = PORTFOLIO })
  return space
end

return speed
