--- An LLVM module that takes edits: one unit of clang's, or the units that a linker has merged.
--- The search and `lope cc` both build it from here.
local Benchmark = require("lope.benchmark")
local EditSpace = require("lope.llvm.edit_space")
local Plan = require("lope.plan")
local Program = require("lope.llvm.program")
local Session = require("lope.llvm.session")
local batches = require("lope.batches")
local build = require("lope.llvm.build")
local cache = require("lope.util.cache")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local llvm = require("lope.llvm")
local native = require("lope.native")
local process = require("lope.process")
local summary = require("lope.llvm.summary")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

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

--- The options that rule edits out for a module, and the number of jobs.
--- `placed` names the functions that the image runs from a region of their own.
---@alias lope.ModuleOptions { jobs: integer?, keep: string[]?, without: string[]?, placed: string[]? }

--- Opens a session on a benchmark's bitcode.
---@param benchmark lope.Benchmark
---@param bitcode string? Where the front end has already run.
---@param options lope.ModuleOptions
---@return lope.LlvmSession
function module.open(benchmark, bitcode, options)
  local program = Program.new(benchmark, "-Oz")
  program.is_in_image = true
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

--- Has workers optimise a module, and the stock tool cut it into the parts whose code is generated apart.
---@param session lope.LlvmSession
---@param design lope.Design
---@return { bitcode: string, options: string[] }[] parts
local function optimise(session, design)
  local directory = session.program.benchmark.directory
  local plan = Plan.new(directory)
  build.add_optimiser(plan, session.program, Plan.PROGRAM, design)
  local made, failures = batches.complete(native.Session.submit(session, { plan.settings }, "Bitcode"))
  local whole = errors.expect(made[1], failures[1] and failures[1].error_details)
  if not design.parts[1] then
    return { { bitcode = whole, options = design.codegen } }
  end
  local function cut(kind, functions, options)
    local cutting = Plan.new(directory)
    cutting.files["whole.bc"] = whole
    cutting:add(kind, "part.bc", { word = { tools.find("llvm-extract") }, input = { "whole.bc" }, symbol = functions })
    return { bitcode = cutting:recipe("part.bc"):build("a part of the module"), options = options }
  end
  local moved = lists.join(table.unpack(lists.pluck(design.parts, "functions")))
  local parts = process.map(design.parts, function(part)
    return cut("extract", part.functions, part.codegen)
  end)
  return lists.join({ cut("remainder", moved, design.codegen) }, parts)
end

--- Runs a plan, or takes what it has made before of the same input.
---@param plan lope.Plan
---@param output string
---@param folder string
---@param input string? The hash of what it reads, if the result may be cached.
---@return string bytes
local function run_step(plan, output, folder, input)
  local recipe = plan:recipe(output)
  local key = input
    and ("code %s %s %s"):format(input, cache.identity(recipe.steps[1][1]), text.command(recipe.steps[1]))
  local bytes = key and cache.get(key)
  if not bytes then
    errors.expect(recipe:run(folder))
    bytes = fs.read(folder .. "/" .. output)
    if key then
      cache.put(key, bytes)
    end
  end
  return bytes
end

--- Workers run the passes, and the stock clang generates the code, since only that gives each function a
--- section of its own, as the user's link expects.
---@param session lope.LlvmSession
---@param configuration lope.Configuration
---@param folder string
---@param flags string[]?
---@return string object
local function build_object(session, configuration, folder, flags)
  local program = session.program
  local emitter = setmetatable({ flags = lists.join(program.flags, flags or {}) }, { __index = program })
  local joining = Plan.new(program.benchmark.directory)
  local objects = process.map(optimise(session, design_of(session, configuration)), function(part, i)
    local plan, input, output = Plan.new(program.benchmark.directory), ("part%d.bc"):format(i), ("part%d.o"):format(i)
    plan.files[input] = part.bitcode
    build.add_generator(plan, emitter, input, part.options, output)
    local may_cache = not flags -- A cached object would lack the files that those flags write beside it.
    joining.files[output] = run_step(plan, output, folder, may_cache and core.hash(part.bitcode) or nil)
    return output
  end)
  if not objects[2] then
    return joining.files[objects[1]]
  end
  return run_step(joining, build.add_reunion(joining, program, objects, Plan.OBJECT), folder, nil)
end

--- Builds a module's object, unless the cache has it.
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
  local configuration, clang = space:check(edits), session.program:clang()
  if (flags or {})[1] then
    return build_object(session, configuration, folder, flags)
  end
  local design, plan = session.space:design(configuration), Plan.new("/")
  build.add_optimiser(plan, session.program, Plan.PROGRAM, design)
  local inputs = { core.version, cache.identity(clang[1]), session.program.key, json.encode({ clang, design }) }
  for _, name in ipairs(lists.keys(plan.files)) do
    table.insert(inputs, plan.files[name])
  end
  local key = "module " .. table.concat(lists.join(inputs, plan.settings), "\0")
  local bytes = cache.get(key)
  if not bytes then
    bytes = build_object(session, configuration, folder)
    cache.put(key, bytes)
  end
  return bytes
end

return module
