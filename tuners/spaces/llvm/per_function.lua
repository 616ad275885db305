--- What may be done to one function by itself, as two parameters:
---
---   passes:NAME = "resink gvn clean"       steps that run on it after the whole module's passes
---   own:NAME    = "-disable-lsr=true ..."  the code generator's options for it, in place of the module's
---
--- Tuning files name the steps, so none may change its meaning or its place in the order.
local Protection = require("lope.llvm.protection")
local knobs = require("lope.llvm.knobs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local per_function = {}

--- A function with this as its own options has none at all.
per_function.NO_OPTIONS = "none"

local COMBINE = "instcombine<no-verify-fixpoint>"
local SHARE = "hoist-common-insts;sink-common-insts;switch-range-to-icmp"

---@class lope.FunctionStep
---@field name string
---@field passes string
---@field only string? The trait without which it can change nothing.

--- In the order in which they run.
---@type lope.FunctionStep[]
per_function.steps = {}
for line in
  ([[
  tails         -         sroa,tailcallelim
  unswitch      switches  lower-switch
  thread        -         jump-threading
  propagate     -         correlated-propagation
  constrain     -         constraint-elimination
  rotate        loops     loop(loop-rotate<header-duplication>)
  licm          loops     loop-mssa(licm)
  indvars       loops     loop(indvars)
  idiom         loops     loop(loop-idiom)
  unroll        loops     loop(loop-unroll-full)
  reassociate   -         reassociate
  combine       -         COMBINE
  resink        -         reg2mem,simplifycfg<SHARE>,sroa
  rehoist       -         reg2mem,gvn-hoist,sroa
  rebuild       -         reg2mem,sroa
  pre           -         gvn<pre;load-pre>
  gvn           -         gvn<no-pre;no-load-pre>
  hoist         -         gvn-hoist
  cse           -         early-cse<memssa>
  motion        -         mldst-motion<split-footer-bb>
  nary          -         nary-reassociate
  memory        -         memcpyopt,dse
  compares      -         mergeicmps
  recombine     -         COMBINE
  speculate     -         simplifycfg<SHARE;bonus-inst-threshold=4;forward-switch-cond;no-keep-loops>
  lookup        switches  simplifycfg<switch-to-lookup>
  clean         -         simplifycfg<SHARE>
  reduce        loops     loop(loop-reduce)
  edges         -         break-crit-edges
  sink          -         sink
  constants     -         consthoist
  simplify      -         instsimplify
  ]]):gmatch("[^\n]*%S")
do
  local name, only, passes = table.unpack(text.words(line))
  passes = passes:gsub("COMBINE", COMBINE):gsub("SHARE", SHARE)
  table.insert(per_function.steps, { name = name, passes = passes, only = only ~= "-" and only or nil })
end

local STEP_NAMES = lists.pluck(per_function.steps, "name")

--- The parameter of one function that a name stands for, with every word that it could ever take.
---@param name string
---@param options string[] Each "-option=value" of the code generator.
---@return lope.Parameter?
function per_function.parameter(name, options)
  local family, part = name:match("^(%l+):(.+)$")
  if family == "passes" then
    return { name = name, kind = "subset", values = STEP_NAMES, default = "", part = part }
  elseif family == "own" then
    local values = lists.join(options, { per_function.NO_OPTIONS })
    return { name = name, kind = "subset", values = values, default = "", part = part }
  end
end

--- The two parameters as a listing of the space shows them, with FUNCTION in place of a name.
---@param steps string[] Those on offer, as `options` are.
---@param options string[]
---@return lope.Parameter[]
function per_function.families(steps, options)
  local passes = { values = steps, description = "Runs these steps on one function, after the whole module's passes." }
  local own = { description = "Generates one function's code with these options, in place of the module's." }
  return lists.join(
    steps[1] and { lists.merge(assert(per_function.parameter("passes:FUNCTION", {})), passes) } or {},
    { lists.merge(assert(per_function.parameter("own:FUNCTION", options)), own) }
  )
end

--- Why a function may not have a step, or else its own options; nil if it may.
---@param defined lope.DefinedFunction
---@param step string?
---@param protection lope.Protection
---@param judge fun(name: string, value: any): string?
---@return string?
function per_function.refusal(defined, step, protection, judge)
  if not Protection.is_nameable(defined.name) then
    return "its name cannot be given to the tools"
  elseif step then
    return protection:lacks(defined, "plain")
      or judge("passes:" .. step, true)
      or judge("passes:" .. defined.name, true)
  end
  return protection:lacks(defined, "move") or protection.hazards.inseparable or judge("own:" .. defined.name, true)
end

--- The words of an "own:" setting, as options.
---@param value string
---@return string[]
function per_function.options(value)
  return lists.difference(text.words(value), { per_function.NO_OPTIONS })
end

--- The steps that make up for the passes that an edited pipeline may have dropped or added.
local CATCHING_UP = "tails combine clean"

local EDITS_PIPELINE = lists.index(text.words("drop first early middle last late opt"))

--- The settings that exempt a function from a configuration's edits. Its traits and code generation are
--- then the baseline's. The optimiser's pipeline is one for the whole module, so the function gets those steps.
---@param configuration lope.Configuration
---@param name string
---@return table<string, any>
function per_function.exemption(configuration, name)
  local changes = { ["passes:" .. name] = "", ["own:" .. name] = "" }
  for parameter in pairs(configuration) do
    local family = parameter:match("^%l+")
    if family == "codegen" then
      changes["own:" .. name] = per_function.NO_OPTIONS
    elseif EDITS_PIPELINE[family] then
      changes["passes:" .. name] = CATCHING_UP
    end
  end
  for _, trait in ipairs(knobs.traits) do -- A function's trait is the opposite of the module's.
    changes[("fn:%s:%s"):format(trait.name, name)] = configuration["all:" .. trait.name] or false
  end
  return changes
end

--- The layers and parts that a configuration's settings for single functions make.
---@param configuration lope.Configuration
---@return lope.Layer[]
---@return lope.Part[]
function per_function.design(configuration)
  local takers, sharers = {}, {}
  local function add(groups, key, name)
    groups[key] = groups[key] or {}
    table.insert(groups[key], name)
  end
  for _, key in ipairs(lists.keys(configuration)) do
    local family, name = key:match("^(%l+):(.+)$")
    if family == "own" then
      add(sharers, configuration[key], name)
    end
    for _, step in ipairs(family == "passes" and text.words(configuration[key]) or {}) do
      add(takers, step, name)
    end
  end
  local layers = lists.gather(per_function.steps, function(step)
    return takers[step.name] and { passes = step.passes, functions = takers[step.name] }
  end)
  local parts = lists.map(lists.keys(sharers), function(options)
    return { functions = sharers[options], codegen = per_function.options(options) }
  end)
  return layers, parts
end

return per_function
