--- Priors for run time: those that scripts/train_speed.lua has learned, and edits of single functions
--- for those that are hot, or likely to be where there is no profile.
local graph = require("lope.util.graph")
local knobs = require("lope.llvm.knobs")
local lists = require("lope.util.lists")
local trained = require("lope.speed_priors").llvm

local speed = {}

--- In the units of the trained weights: for an option that training has not tried, and for a hot function's traits.
local OPTION_WEIGHT, HOT_WEIGHT = 10, 100

local HOT_TRAITS = { "compact", "tune-zen", "no-jump-tables" }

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
  local hot = lists.filter(summary.functions, function(defined)
    return defined.name ~= "main"
  end)
  local is_hot = likely_hot(summary)
  for _, defined in ipairs(hot) do
    for _, trait in ipairs(is_hot[defined] and { "inline", "noinline", "compact" } or {}) do
      weights[("fn:%s:%s"):format(trait, defined.name)] = HOT_WEIGHT // math.max(#hot // 8, 1)
    end
  end
  space:adopt({ weights = lists.merge(weights, trained.weights), portfolio = lists.join({ "" }, trained.portfolio) })
  return space
end

--- Moves the priors of single functions to those in which a profile shows that the time goes.
---@param space lope.Parameters
---@param shares table<string, number> Of the work, by function.
function speed.focus(space, shares)
  for _, parameter in ipairs(space) do
    if parameter.trait then
      local share = lists.index(HOT_TRAITS)[parameter.trait] and shares[parameter.part] or 0
      space.priors[parameter.name] = HOT_WEIGHT * share
    end
  end
end

return speed
