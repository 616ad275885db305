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
---
--- designs.lua says how a configuration of them is built.
local Protection = require("lope.llvm.protection")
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

local AFTER_THE_OPTIMISER = { late = true, finish = true, codegen = true }

--- Calls `change` on each pass of a pipeline, with its name and its "name#occurrence".
---@param pipeline string
---@param change fun(pass: string, name: string, occurrence: string): string?
---@return string
function edits.each_pass(pipeline, change)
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

--- Merges two lists of options. An option that is in both gets the values of both.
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
  edits.each_pass(driver.pipeline, function(_, name, occurrence)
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
  local of_image = program.drops_unwind and trained[family .. "_image"]
  local of_large = program.summary.instructions >= LARGE and trained[family .. "_large"]
  space:adopt(of_image or of_large or trained[family] or trained.arm)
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

return edits
