--- The llvm environment's parameters: edits to clang's own pipeline and to code generation.
---
---   drop:gvn  drop:instcombine#3    leave out a pass, everywhere or once
---   early:gvn-hoist  late:sink      insert a pass at one of knobs.places
---   finish:mergefunc                end with a module pass
---   opt:-inline-threshold           an option of the optimiser
---   codegen:-regalloc               an option of the code generator
---   all:frame-pointer               an attribute for every function
---   fn:frame-pointer:main           the opposite of that, for one function
---   pipeline=speed                  in an image, the passes of -O3 in place of those of -Oz
local Protection = require("lope.llvm.protection")
local alias_types = require("lope.llvm.alias_types")
local cache = require("lope.util.cache")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local knobs = require("lope.llvm.knobs")
local lists = require("lope.util.lists")
local parameter_space = require("lope.parameter_space")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

local edits = {}

--- A prior that training cannot give, in the units of llvm/priors.lua.
local INLINE_WEIGHT = 200

--- From so many instructions before the optimiser, a module is large. It then has more code to share.
local LARGE = 4500

--- What -O3 gives the inliner and the full unroller. A pipeline's text leaves these out, and they would be -O2's.
local O3_THRESHOLDS =
  { "-inlinedefault-threshold=250", "-locally-hot-callsite-threshold=525", "-unroll-threshold-default=300" }

local AFTER_THE_OPTIMISER = { late = true, finish = true, codegen = true }

--- Calls `change` on each pass of a pipeline, with its name and its "name#occurrence".
---@param pipeline string
---@param change fun(pass: string, name: string, occurrence: string): string?
---@return string
local function each_pass(pipeline, change)
  local seen = {}
  return (
    pipeline:gsub("[^(),]+", function(pass)
      local name = pass:match("^[^<]*")
      seen[name] = (seen[name] or 0) + 1
      return change(pass, name, name .. "#" .. seen[name])
    end)
  )
end

--- LLVM-C ignores an option that it does not know, so stock clang is asked which it rejects.
---@return table<string, integer> rejected Names, and "name=value"s.
function edits.rejected_options()
  local argv, clang = text.words("-fsyntax-only -x c /dev/null"), tools.find("clang")
  for _, option in ipairs(lists.join(knobs.optimiser, knobs.codegen, knobs.fast_optimiser, knobs.fast_codegen)) do
    for _, value in ipairs(option.values) do
      table.move({ "-mllvm", option.name .. "=" .. value }, 1, 2, #argv + 1, argv)
    end
  end
  local key = cache.identity(clang) .. table.concat(argv)
  local complaints = cache.get(key)
  if not complaints then
    local result = process.run(lists.join({ clang }, argv), { timeout = 60 })
    if not result.ok and result.status ~= 1 then -- Status 1 is how it rejects an option.
      errors.fail("%s %s", clang, process.describe(result))
    end
    complaints = result.stderr
    cache.put(key, complaints)
  end
  local rejected = {}
  for option in complaints:gmatch("Unknown command line argument '([^']*)'") do
    rejected[option] = 1
  end
  for name, value in complaints:gmatch("for the %-*(%-%S+) option: [^\n']*'([^']*)'") do
    rejected[name .. "=" .. value] = 1
  end
  return rejected
end

--- Whether a function can take a trait at all, protected or not.
---@param defined lope.DefinedFunction
---@param trait lope.Trait
---@return boolean
local function suits(defined, trait)
  local has = defined.traits
  local is_free = not (has.noinline or has.alwaysinline) and defined.uses > 0 and has.internal ~= nil
  return Protection.is_nameable(defined.name) and (is_free or not trait.callee)
end

---@param add fun(name: string): lope.Parameter
---@param family string
---@param program lope.Program
---@param protection lope.Protection
local function add_traits(add, family, program, protection)
  for _, trait in ipairs(knobs.traits) do
    local flag = compiler_flags.find(program.flags, trait.unless or {})
    local settled = flag and ("the flag %s has settled that"):format(flag)
    local suits_program = (not trait.fast or program.level == "-O3") and (not trait.for_images or program.is_in_image)
    if (trait.targets or family) == family and suits_program then
      if not trait.callee then
        local all = add("all:" .. trait.name)
        all.cheap, all.withheld = not trait.early, settled
      end
      for _, defined in ipairs(program.summary.functions) do
        if suits(defined, trait) then
          local parameter = add(("fn:%s:%s"):format(trait.name, defined.name))
          parameter.trait, parameter.part = trait.name, not trait.callee and defined.name or nil
          parameter.instructions = defined.instructions
          parameter.cheap, parameter.withheld = not trait.early, settled or protection:lacks(defined, trait.need)
        end
      end
    end
  end
end

--- Some options with more of them, and with more values for those that both lists have.
---@param options { name: string, values: string[] }[]
---@param more { name: string, values: string[] }[]
---@return { name: string, values: string[], targets: string? }[]
local function widened(options, more)
  local all, positions = lists.join(options), lists.index(lists.pluck(options, "name"))
  for _, option in ipairs(more) do
    local at = positions[option.name] or #all + 1
    local values = all[at] and all[at].values or {}
    all[at] = lists.merge(option, { values = lists.join(values, lists.difference(option.values, values)) })
  end
  return all
end

--- The edits that suit a compiler and a module.
---@param program lope.Program
---@param protection lope.Protection
---@param rejected table<string, integer>
---@return lope.Parameter[]
local function list_edits(program, protection, rejected)
  local driver = program:driver()
  local list, family = {}, knobs.family(driver.triple)
  local function add(name, values)
    list[#list + 1] = { name = name, kind = "enum", values = values or { false, true } }
    list[#list].cheap = AFTER_THE_OPTIMISER[name:match("^%a+")]
    list[#list].default = list[#list].values[1]
    return list[#list]
  end

  local occurrences, present = {}, {}
  each_pass(driver.pipeline, function(_, name, occurrence)
    present[occurrence] = true
    if knobs.droppable[name] then
      table.insert(occurrences, { name, occurrence })
    end
  end)
  for _, found in ipairs(occurrences) do
    if found[2]:find("#1$") then
      add("drop:" .. found[1])
    end
    if present[found[1] .. "#2"] then
      add("drop:" .. found[2])
    end
  end
  for _, place in ipairs(knobs.places) do
    for _, pass in ipairs((not place.after or present[place.after]) and knobs.insertable or {}) do
      add(place.name .. ":" .. pass[1])
    end
  end
  for _, pass in ipairs(knobs.finishers) do
    add("finish:" .. pass[1])
  end

  local fixed = lists.index(lists.gather(driver.options, function(option)
    return option:match("^%-*(%-[^=]*)")
  end))
  local stages = { { "opt:", knobs.optimiser }, { "codegen:", knobs.codegen } }
  if program.level == "-O3" then
    stages = {
      { "opt:", widened(knobs.optimiser, knobs.fast_optimiser) },
      { "codegen:", widened(knobs.codegen, knobs.fast_codegen) },
    }
  end
  for _, stage in ipairs(stages) do
    for _, option in ipairs(stage[2]) do
      local values = lists.filter(option.values, function(value)
        return not rejected[option.name .. "=" .. value]
      end)
      if #values > 0 and not fixed[option.name] and (option.targets or family) == family then
        add(stage[1] .. option.name, lists.join({ "unset" }, values))
      end
    end
  end
  add_traits(add, family, program, protection)
  if program.is_in_image then
    add("pipeline", { "size", "speed" }).description = "Runs the passes of -O3, and not those of -Oz."
  end
  return list
end

---@param program lope.Program
---@param protection lope.Protection
---@param judge fun(name: string, value: any): string? Says why an edit may not be used on the module.
---@return lope.Parameters
function edits.parameters(program, protection, judge)
  local driver = program:driver()
  local space = parameter_space.permitted(list_edits(program, protection, edits.rejected_options()), judge)
  if program.level == "-O3" then
    return require("lope.llvm.speed").adopt(space, program.summary)
  end
  local trained = require("lope.llvm.priors")
  local family = knobs.trained_family(driver.triple)
  local special = program.drops_unwind and trained[family .. "_image"]
    or program.summary.instructions >= LARGE and trained[family .. "_large"]
  space:adopt(special or trained[family] or trained.arm)
  for _, parameter in ipairs(space) do -- A search for size has no use for these.
    if parameter.name:find("^%l+:speed%f[:\0]") or parameter.name:find("^%l+:balance%f[:\0]") then
      space.priors[parameter.name] = 0
    end
  end
  space.priors["pipeline=speed"] = 0
  for _, defined in ipairs(program.summary.functions) do
    -- A function with one use is inlined anyway, and that nearly always pays.
    space.priors["fn:inline:" .. defined.name] = defined.uses > 1 and INLINE_WEIGHT or nil
    space.priors["fn:noinline:" .. defined.name] = defined.uses > 1 and INLINE_WEIGHT or INLINE_WEIGHT / 4
  end
  return space
end

--- The options that a configuration sets, sorted.
---@param configuration lope.Configuration
---@param prefix "opt:"|"codegen:"
---@return string[]
function edits.chosen_options(configuration, prefix)
  local options = {}
  for name, value in pairs(configuration) do
    if name:sub(1, #prefix) == prefix then
      table.insert(options, name:sub(#prefix + 1) .. "=" .. value)
    end
  end
  table.sort(options)
  return options
end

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
  local wanted = not setting("all:" .. trait.name) ~= not setting(("fn:%s:%s"):format(trait.name, name))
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
edits.LATE_TRAITS = lists.filter(knobs.traits, function(trait)
  return not trait.early
end)

--- A configuration less those traits, so that a probe can choose them for its own function.
---@param configuration lope.Configuration
---@return lope.Configuration
function edits.without_late_traits(configuration)
  local is_late, kept = lists.index(lists.pluck(edits.LATE_TRAITS, "name")), {}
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
function edits.late_traits(setting, names, protection, summary)
  local stage = { passes = "forceattrs", options = {}, attributes = {} }
  for _, trait in ipairs(edits.LATE_TRAITS) do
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
function edits.design(configuration, program, protection)
  local driver, inserted = program:driver(), {}
  local functions = lists.filter(program.summary.functions, function(defined)
    return Protection.is_nameable(defined.name)
  end)
  for _, place in ipairs(knobs.places) do
    inserted[place.after or "late"] = chosen_passes(configuration, place.name, knobs.insertable)
  end
  local stock = configuration.pipeline == "speed" and program:pipeline_for_speed() or driver.pipeline
  local pipeline = each_pass(stock, function(pass, name, occurrence)
    local dropped = configuration["drop:" .. name] or configuration["drop:" .. occurrence]
    local more = inserted[occurrence] or ""
    return (dropped and knobs.droppable[name] or pass) .. (more ~= "" and "," .. more or "")
  end)

  -- LLVM-C writes bitcode without the order of use lists, so opt is told to do the same.
  local common = lists.join({ "-preserve-bc-uselistorder=false" }, driver.options)
  local early =
    { passes = pipeline, options = lists.join(common, edits.chosen_options(configuration, "opt:")), attributes = {} }
  early.attributes = program:size_attributes()
  if program.level == "-O3" then
    early.options = lists.join(O3_THRESHOLDS, early.options)
  end
  if configuration["opt:-force-vector-width"] then -- Or else LLVM takes it as leave to reorder floating-point sums.
    table.insert(early.options, "-hints-allow-reordering=false")
  end
  local late = { options = lists.join(common), attributes = {} }
  apply_traits(configuration, functions, protection, early, late)
  apply_shields(configuration, functions, protection, program.summary, late)
  local finishers = chosen_passes(configuration, "finish", knobs.finishers)
  late.passes = table.concat(
    lists.filter({
      (#late.attributes > 0 or #late.options > #common) and "forceattrs" or "",
      inserted.late ~= "" and "function(" .. inserted.late .. ")" or "",
      finishers,
    }, function(part)
      return part ~= ""
    end),
    ","
  )
  return {
    stages = { early, late.passes ~= "" and late or nil },
    codegen = edits.chosen_options(configuration, "codegen:"),
  }
end

return edits
