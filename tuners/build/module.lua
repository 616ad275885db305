--- An LLVM module that takes edits: one unit of clang's, or the units that a linker has merged.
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

--- What a module's edits are applied under, besides its own code.
---@class lope.ModuleOptions
---@field jobs integer?
---@field keep string[]?
---@field without string[]?
---@field placed string[]? The functions that the image runs from a region of their own.

--- Opens a session on a benchmark's bitcode.
---@param benchmark lope.Benchmark
---@param bitcode string? Where the front end has already run.
---@param options lope.ModuleOptions
---@return lope.LlvmSession
function module.open(benchmark, bitcode, options)
  local program = Program.new(benchmark, "-Oz")
  program.placed = lists.index(options.placed or {})
  if bitcode then
    program.bitcode, program.key = bitcode, core.hash(bitcode)
  end
  return Session.start(llvm.service(options.jobs or 1), program, EditSpace.new(program, {}, options))
end

--- The function that a setting is for; nil if it is for a whole module.
---@param name string
---@return string?
function module.function_of(name)
  return name:match("^fn:[^:]*:(.+)") or name:match("^passes:(.+)") or name:match("^own:(.+)")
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
  local space, defined = session.space:parameters(), session.program.summary.by_name
  edits = lists.merge(edits)
  for name in pairs(edits) do
    local part = module.function_of(name)
    if part and not defined[part] then -- It has been removed or renamed since.
      edits[name] = nil
    end
  end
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

return module
