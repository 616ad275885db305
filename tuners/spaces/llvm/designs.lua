--- Turns a configuration of the parameters of edits.lua into a lope.Design. That has two runs of opt: clang's
--- own pipeline with its edits, and then what must come after the optimiser.
local Protection = require("lope.llvm.protection")
local alias_types = require("lope.llvm.alias_types")
local edits = require("lope.llvm.edits")
local knobs = require("lope.llvm.knobs")
local lists = require("lope.util.lists")

local designs = {}

--- What -O3 gives the inliner and the full unroller. A pipeline's text leaves these out, and they would be -O2's.
local O3_THRESHOLDS =
  { "-inlinedefault-threshold=250", "-locally-hot-callsite-threshold=525", "-unroll-threshold-default=300" }

--- The options that a configuration sets, sorted.
---@param configuration lope.Configuration
---@param prefix "opt:"|"codegen:"
---@return string[]
function designs.chosen_options(configuration, prefix)
  local options = {}
  for name, value in pairs(configuration) do
    if name:sub(1, #prefix) == prefix then
      table.insert(options, name:sub(#prefix + 1) .. "=" .. value)
    end
  end
  table.sort(options)
  return options
end

--- The passes that a configuration inserts at one place, as a pipeline.
---@param configuration lope.Configuration
---@param place string
---@param passes string[][]
---@return string
local function chosen_passes(configuration, place, passes)
  return table.concat(
    lists.gather(passes, function(pass)
      return configuration[place .. ":" .. pass[1]] and (pass[2] or pass[1])
    end),
    ","
  )
end

--- Gives a function a trait, if the settings ask for that and it can take it.
---@param stage lope.Stage
---@param trait lope.Trait
---@param defined lope.DefinedFunction
---@param setting fun(name: string): any
---@param protection lope.Protection
local function apply_trait(stage, trait, defined, setting, protection)
  local name = defined.name
  local wanted = setting("all:" .. trait.name)
  if setting(("fn:%s:%s"):format(trait.name, name)) then -- It gives the function the opposite of the others.
    wanted = not wanted
  end
  local clash = trait.name == "noinline" and setting("fn:inline:" .. name)
  if not wanted or clash or protection:lacks(defined, trait.need) then
    return
  elseif trait.add then
    table.insert(stage.attributes, name .. "," .. trait.add)
  end
  for _, attribute in ipairs(trait.remove or {}) do
    table.insert(stage.options, ("-force-remove-attribute=%s:%s"):format(name, attribute))
  end
end

---@param configuration lope.Configuration
---@param functions lope.DefinedFunction[] Those that can be named.
---@param protection lope.Protection
---@param early lope.Stage
---@param late lope.Stage
local function apply_traits(configuration, functions, protection, early, late)
  local used = {}
  for name in pairs(configuration) do
    used[name:match("^fn:([^:]*)") or name:match("^all:(.*)") or ""] = true
  end
  local function setting(name)
    return configuration[name]
  end
  for _, trait in ipairs(knobs.traits) do
    for _, defined in ipairs(used[trait.name] and functions or {}) do
      apply_trait(trait.early and early or late, trait, defined, setting, protection)
    end
  end
  -- Only a caller that is built for speed heeds this hint, and it does so whatever the module's threshold is.
  for _, defined in ipairs((used.speed or used.balance) and functions or {}) do
    if not protection:lacks(defined, "inline") then
      table.insert(early.attributes, defined.name .. ",inlinehint")
    end
  end
end

--- The traits that only the code generator reads.
---@type lope.Trait[]
designs.LATE_TRAITS = lists.filter(knobs.traits, function(trait)
  return not trait.early
end)

--- A configuration less those traits, so that a probe can choose them for its own function.
---@param configuration lope.Configuration
---@return lope.Configuration
function designs.without_late_traits(configuration)
  local is_late, kept = lists.index(lists.pluck(designs.LATE_TRAITS, "name")), {}
  for name, value in pairs(configuration) do
    if not is_late[name:match("^fn:([^:]*)") or name:match("^all:(.*)") or ""] then
      kept[name] = value
    end
  end
  return kept
end

--- A run of opt that gives some functions their late traits; nil if they have none.
---@param setting fun(name: string): any
---@param names string[]
---@param protection lope.Protection
---@param summary lope.ModuleSummary
---@return lope.Stage?
function designs.late_traits(setting, names, protection, summary)
  local stage = { passes = "forceattrs", options = {}, attributes = {} }
  for _, trait in ipairs(designs.LATE_TRAITS) do
    for _, name in ipairs(names) do
      if summary.by_name[name] then
        apply_trait(stage, trait, summary.by_name[name], setting, protection)
      end
    end
  end
  return (stage.options[1] or stage.attributes[1]) and stage or nil
end

--- Keeps the passes that span functions away from those that must stay whole. mergefunc joins only
--- functions with equal attributes, so one that no other function has is enough, and one for each
--- class of alias types keeps the classes apart.
---@param configuration lope.Configuration
---@param functions lope.DefinedFunction[] Those that can be named.
---@param protection lope.Protection
---@param summary lope.ModuleSummary
---@param late lope.Stage
local function apply_shields(configuration, functions, protection, summary, late)
  local classes = configuration["finish:mergefunc"] and alias_types.classes(summary) or {}
  for _, defined in ipairs(functions) do
    if configuration["finish:mergefunc"] and protection:lacks(defined, "merge") then
      table.insert(late.attributes, ("%s,lope-own=%s"):format(defined.name, defined.name))
    elseif classes[defined.name] then
      table.insert(late.attributes, ("%s,lope-types=%d"):format(defined.name, classes[defined.name]))
    end
    if configuration["codegen:-enable-machine-outliner"] == "always" and protection:lacks(defined, "outline") then
      table.insert(late.attributes, defined.name .. ",nooutline=1")
    end
  end
end

--- How to build a configuration.
---@param configuration lope.Configuration
---@param program lope.Program
---@param protection lope.Protection
---@return lope.Design
function designs.of(configuration, program, protection)
  local driver, inserted = program:driver(), {}
  local functions = lists.filter(program.summary.functions, function(defined)
    return Protection.is_nameable(defined.name)
  end)
  for _, place in ipairs(knobs.places) do
    inserted[place.after or "late"] = chosen_passes(configuration, place.name, knobs.insertable)
  end
  local stock = configuration.pipeline == "speed" and program:pipeline_for_speed() or driver.pipeline
  local pipeline = edits.each_pass(stock, function(pass, name, occurrence)
    local dropped = configuration["drop:" .. name] or configuration["drop:" .. occurrence]
    local more = inserted[occurrence] or ""
    return (dropped and knobs.droppable[name] or pass) .. (more ~= "" and "," .. more or "")
  end)

  -- LLVM-C writes bitcode without the order of use lists, so opt is told to do the same.
  local common = lists.join({ "-preserve-bc-uselistorder=false" }, driver.options)
  local early =
    { passes = pipeline, options = lists.join(common, designs.chosen_options(configuration, "opt:")), attributes = {} }
  early.attributes = program:size_attributes()
  if program.level == "-O3" then
    early.options = lists.join(O3_THRESHOLDS, early.options)
  end
  if configuration["opt:-force-vector-width"] then -- Or else LLVM would reorder floating-point sums for it.
    table.insert(early.options, "-hints-allow-reordering=false")
  end
  local late = { options = lists.join(common), attributes = {} }
  apply_traits(configuration, functions, protection, early, late)
  apply_shields(configuration, functions, protection, program.summary, late)
  local passes, finishers = {}, chosen_passes(configuration, "finish", knobs.finishers)
  if #late.attributes > 0 or #late.options > #common then
    table.insert(passes, "forceattrs")
  end
  if inserted.late ~= "" then
    table.insert(passes, "function(" .. inserted.late .. ")")
  end
  if finishers ~= "" then
    table.insert(passes, finishers)
  end
  late.passes = table.concat(passes, ",")
  return {
    stages = { early, late.passes ~= "" and late or nil },
    codegen = designs.chosen_options(configuration, "codegen:"),
  }
end

return designs
