--- An LLVM module that has a recipe: one unit of clang's, or the units that a linker has merged.
--- The search and `lope cc` both build it from here.
local Benchmark = require("lope.benchmark")
local EditSpace = require("lope.llvm.edit_space")
local Plan = require("lope.plan")
local Program = require("lope.llvm.program")
local Session = require("lope.llvm.session")
local batches = require("lope.batches")
local build = require("lope.llvm.build")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local llvm = require("lope.llvm")
local summary = require("lope.llvm.summary")

local module = {}

--- A unit as the llvm environment takes it.
---@param parsed lope.Command
---@return lope.Benchmark
function module.of_unit(parsed)
  local flags = compiler_flags.without_precompiled(compiler_flags.without(parsed.flags, compiler_flags.side_files))
  local benchmark = Benchmark.new({ sources = parsed.source, flags = flags, directory = parsed.directory })
  benchmark.compiler = compilers.locate(parsed.compiler, parsed.directory)
  return benchmark
end

--- Opens a session on a benchmark's bitcode.
---@param benchmark lope.Benchmark
---@param bitcode string?
---@return lope.LlvmSession
local function start(benchmark, bitcode)
  local program = Program.new(benchmark, "-Oz")
  if bitcode then
    program.bitcode, program.key = bitcode, core.hash(bitcode)
  end
  return Session.start(llvm.service(1), program, EditSpace.new(program, {}, {}))
end

--- A configuration's design. After an edit of the source, a function that had options of its own may
--- be inlined away, and there is then nothing to split off.
---@param session lope.LlvmSession
---@param configuration lope.Configuration
---@return lope.Design
local function design_of(session, configuration)
  local design = session.space:design(configuration)
  if not design.parts[1] then
    return design
  end
  local written = batches.complete(session:submit({ configuration }, "ModuleSummary"))[1]
  local left = summary.read(written).by_name
  design.parts = lists.gather(design.parts, function(part)
    local functions = lists.filter(part.functions, function(name)
      return left[name]
    end)
    return functions[1] and { functions = functions, codegen = part.codegen }
  end)
  return design
end

--- Generates code with the stock tools. The passes run in a worker, as they did in the search.
---@param session lope.LlvmSession
---@param edits table<string, any>
---@param folder string For the object, and for what `flags` write beside it.
---@param flags string[]? More for the code generator.
---@return string object
function module.generate(session, edits, folder, flags)
  local space = session.space:parameters()
  local fault = space:fault(edits)
  if fault then
    errors.fail("%s", fault)
  end
  local configuration = space:check(edits)
  local made, failures = batches.complete(session:submit({ configuration }, "Bitcode"))
  if not made[1] then
    errors.fail("%s", failures[1].error_details)
  end
  local plan, program = Plan.new(session.program.benchmark.directory), session.program
  local emitter = setmetatable({ flags = lists.join(program.flags, flags or {}) }, { __index = program })
  plan.files[Plan.BITCODE] = made[1]
  build.add_back_end(plan, emitter, Plan.BITCODE, design_of(session, configuration), Plan.OBJECT)
  errors.expect(plan:recipe(Plan.OBJECT):run_side_by_side(folder))
  return fs.read(folder .. "/" .. Plan.OBJECT)
end

--- Builds a module by its recipe.
---@param benchmark lope.Benchmark
---@param bitcode string? Where the front end has already run.
---@param edits table<string, any>
---@param folder string
---@param flags string[]?
---@return string object
---@return lope.LlvmSession
function module.build(benchmark, bitcode, edits, folder, flags)
  local session = start(benchmark, bitcode)
  return module.generate(session, edits, folder, flags), session
end

return module
