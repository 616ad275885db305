--- `lope cc`: compiles a unit by its recipe. Whenever that is not certain to work, the real
--- compiler takes over, so the worst outcome is the untuned object.
local batches = require("lope.batches")
local command = require("lope.project.command")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")
local tuning_file = require("lope.project.tuning_file")

local launcher = {}

local NO_PASSES = { "-Xclang", "-disable-llvm-passes" }

--- The front end writes to a scratch file, so the dependency file must be told the real one's name.
---@param parsed lope.Command
---@return string[]
local function dependency_flags(parsed)
  local function has(...)
    return compiler_flags.find(parsed.flags, { ... })
  end
  local named = has("%-MF", "%-Wp,%-MM?D,")
  local file = not named and { "-MF", parsed.output:gsub("%.[^./]*$", "") .. ".d" } or {}
  local target = not has("%-MT", "%-MQ") and { "-MQ", parsed.output } or {}
  return has("%-MM?D$", "%-Wp,%-MM?D,") and lists.join(file, target) or {}
end

--- Runs the recipe's passes in a worker, as the search did.
---@param parsed lope.Command
---@param edits table
---@param bitcode string
---@param runtime lope.LlvmService
---@return string bitcode
---@return string[] codegen
local function optimise(parsed, edits, bitcode, runtime)
  local Benchmark, Program = require("lope.benchmark"), require("lope.llvm.program")
  local program = Program.new(Benchmark.new({ sources = parsed.source, flags = parsed.flags }), "-Oz")
  program.bitcode, program.key = bitcode, "unit"
  local space = require("lope.llvm.edit_space").new(program, {}, {})
  local session = require("lope.llvm.session").start(runtime, program, space)
  local fault = space:parameters():fault(edits)
  if fault then
    errors.fail("%s", fault)
  end
  edits = space:parameters():check(edits)
  local values, failures = batches.complete(session:submit({ edits }, "Bitcode"))
  return values[1] or errors.fail("%s", failures[1].error_details), space:design(edits).codegen
end

--- Builds the object. Returns the compiler's diagnostics, or else nothing or why the recipe is unused.
---@param parsed lope.Command
---@param path string The tuning file.
---@return string? diagnostics
---@return string? stale
local function build(parsed, path)
  local root = core.real_path(fs.folder(path)) or fs.folder(path)
  local tuning = tuning_file.parse(fs.read(path), path)
  local units = tuning_file.units_for(tuning, command.relative_source(parsed, root), path)
  if #units == 0 then
    return
  end
  local unit = units[lists.index(lists.pluck(units, "flags"))[command.flags_digest(parsed, root)]]
  local service = require("lope.llvm").service(1)
  if not command.is_our_clang(parsed.compiler) then
    return nil, fs.name(parsed.compiler):find("clang") and "the compiler has changed" or nil
  elseif not unit or tuning.compiler ~= service.runtime:version() then
    return nil, unit and "the compiler has changed" or "its flags have changed"
  end

  local scratch <close> = fs.scratch()
  local clang = lists.join({ parsed.compiler }, compiler_flags.without(parsed.flags, compiler_flags.levels), { "-Oz" })
  local colour = text.has_colour(io.stderr)
    and not compiler_flags.find(clang, { "%-f[no-]*color", "%-f[no-]*diagnostics%-color" })
  if colour then
    table.insert(clang, "-fcolor-diagnostics")
  end
  local how = unit.edits and lists.join(NO_PASSES, { "-emit-llvm" }) or {}
  local made, headers = scratch.path .. "/unit", scratch.path .. "/headers"
  local front = process.run(
    lists.join(
      clang,
      how,
      dependency_flags(parsed),
      command.listing_headers(headers),
      { "-c", parsed.source, "-o", made }
    ),
    { output_limit = 1 << 28 }
  )
  if not front.ok then
    return
  elseif command.source_digest(parsed, headers, root) ~= unit.source then
    return nil, "its source or a header has changed"
  elseif not unit.edits then
    fs.write(parsed.output, fs.read(made))
    return front.stderr
  end

  local bitcode, codegen = optimise(parsed, unit.edits, fs.read(made), service)
  local back = lists.join(
    compiler_flags.without(clang, lists.join(compiler_flags.outputs, { "%-x" })),
    NO_PASSES,
    { "-Qunused-arguments" }
  )
  for _, option in ipairs(codegen) do
    back = lists.join(back, { "-mllvm", option })
  end
  local result = process.run(lists.join(back, { "-c", "-x", "ir", "-", "-o", parsed.output }), { input = bitcode })
  return result.ok and front.stderr .. result.stderr or nil
end

--- Does what the command would, and returns the exit status, unless the compiler replaces this process.
---@param argv string[] The compiler and its arguments.
---@return integer
function launcher.run(argv)
  local parsed = errors.protect(command.parse, argv, fs.cwd())
  local path = parsed and parsed.compiler == argv[1] and tuning_file.find(fs.absolute(parsed.source))
  if path then
    local ok, diagnostics, stale = errors.try(build, parsed, path)
    if ok and diagnostics then
      io.stderr:write(diagnostics)
      return 0
    elseif not ok then
      errors.warn(
        "%s: cannot use its recipe, so it is built untuned: %s",
        parsed.source,
        text.printable(tostring(diagnostics.message))
      )
    elseif stale then
      errors.warn(
        "%s: its recipe is stale, as %s; it is built untuned until lope tune --project runs again",
        parsed.source,
        stale
      )
    end
  end
  io.stderr:write("lope: cannot run ", select(2, core.exec(argv)), "\n")
  return 127
end

return launcher
