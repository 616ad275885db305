--- Writes the plan that takes unoptimised bitcode to an object.
local Plan = require("lope.plan")
local compiler_flags = require("lope.compiler_flags")
local lists = require("lope.util.lists")
local tools = require("lope.llvm.tools")

--- One run of opt.
---@class lope.Stage
---@field passes string
---@field options string[]
---@field attributes string[] Lines for the forceattrs pass.

--- Passes for some functions alone.
---@class lope.Layer
---@field passes string
---@field functions string[]

--- Functions that have their code generated apart from the rest.
---@class lope.Part
---@field functions string[]
---@field codegen string[]

--- What a candidate does to a module, in order.
---@class lope.Design
---@field opening (fun(plan: lope.Plan, input: string): string)? Adds steps before the stages, and gives their output.
---@field stages lope.Stage[]
---@field layers lope.Layer[]?
---@field closing lope.Stage? A last run of opt, after the layers.
---@field parts lope.Part[]?
---@field codegen string[] Options for -mllvm, for all that is in no part.

local build = {}

--- Adds the runs of opt.
---@param plan lope.Plan
---@param program lope.Program
---@param input string
---@param design lope.Design
---@return string bitcode
function build.add_optimiser(plan, program, input, design)
  local steps = lists.join(design.stages, { (design.layers or {})[1] and design.layers }, { design.closing })
  for i, step in ipairs(steps) do
    local output = i == #steps and Plan.BITCODE or ("stage%d.bc"):format(i)
    if step == design.layers then
      input = plan:add("refine", output, { word = program:opt(), input = { input } })
      for _, layer in ipairs(step) do
        plan:extend({ passes = { layer.passes }, symbol = layer.functions })
      end
    else
      local fields = { option = step.options, attribute = step.attributes, passes = { step.passes } }
      input = plan:add("optimise", output, lists.merge(fields, { word = program:opt(), input = { input } }))
    end
  end
  return input
end

--- Adds a step that drops what the program's image does not hold. Only workers can take it.
---@param plan lope.Plan
---@param program lope.Program
---@param input string
---@return string output
function build.add_discard(plan, program, input)
  if not (program.unused or {})[1] then
    return input
  end
  return plan:add("discard", "used.bc", { input = { input }, symbol = program.unused })
end

--- Adds a step that puts several objects in one file.
---@param plan lope.Plan
---@param program lope.Program
---@param objects string[]
---@param output string
---@return string output
function build.add_join(plan, program, objects, output)
  local linker = { tools.find("ld.lld"), "-r", "--unique" }
  if program:driver().triple:find("^wasm") then
    linker = { tools.find("wasm-ld"), "-r" }
  end
  return plan:add("join", output, { word = linker, input = objects })
end

--- Adds the step that generates code.
---@param plan lope.Plan
---@param program lope.Program
---@param input string
---@param options string[]
---@param output string
---@return string output
function build.add_generator(plan, program, input, options, output)
  local clang = compiler_flags.without(program:clang(), { "%-x" })
  local fields = { word = clang, input = { input }, implied = program:driver().options, option = options }
  return plan:add("generate", output, fields)
end

--- Whether a program's functions can be given to the code generator in parts. Splitting makes the
--- local symbols global, and they must be told apart afterwards to be made local again.
---@param summary lope.ModuleSummary
---@return boolean
function build.can_split(summary)
  return not summary.triple:find("^wasm") and not (summary.hidden and summary.assembly)
end

--- Adds the steps that join the objects of a module's parts, and make its local symbols local again.
---@param plan lope.Plan
---@param program lope.Program
---@param objects string[]
---@param output string
---@return string output
function build.add_reunion(plan, program, objects, output)
  return plan:add("hide", output, {
    word = { tools.find("llvm-objcopy") },
    input = { build.add_join(plan, program, objects, "joined.o") },
    symbol = program.summary.hidden and program.summary.exports or nil,
  })
end

--- Adds the steps from optimised bitcode to one object.
---@param plan lope.Plan
---@param program lope.Program
---@param input string
---@param design lope.Design
---@param output string
---@return string output
local function add_back_end(plan, program, input, design, output)
  if not (design.parts or {})[1] then
    return build.add_generator(plan, program, input, design.codegen, output)
  end
  local splitter, moved, objects = { tools.find("llvm-extract") }, {}, {}
  for i, part in ipairs(design.parts) do
    local bitcode = ("part%d.bc"):format(i)
    plan:add("extract", bitcode, { word = splitter, input = { input }, symbol = part.functions })
    objects[i] = build.add_generator(plan, program, bitcode, part.codegen, ("part%d.o"):format(i))
    moved = lists.join(moved, part.functions)
  end
  local rest = plan:add("remainder", "rest.bc", { word = splitter, input = { input }, symbol = moved })
  table.insert(objects, 1, build.add_generator(plan, program, rest, design.codegen, "rest.o"))
  return build.add_reunion(plan, program, objects, output)
end

--- The whole plan, from the program's sources to its object.
---@param program lope.Program
---@param design lope.Design
---@return lope.Plan
function build.plan(program, design)
  local plan = Plan.new(program.benchmark.directory)
  local input = program:add_front_end(plan)
  input = design.opening and design.opening(plan, input) or input
  local bitcode = build.add_optimiser(plan, program, input, design)
  if not program.plain_sources[1] then
    add_back_end(plan, program, bitcode, design, Plan.OBJECT)
    return plan
  end
  local objects = { add_back_end(plan, program, bitcode, design, "searched.o") }
  local plain = program:add_compiles(plan, program.plain_sources, { "-c" }, "plain%d.o")
  build.add_join(plan, program, lists.join(objects, plain), Plan.OBJECT)
  return plan
end

return build
