--- The mlir environment: loop schedules for linalg kernels. It uses only Lope's public API, as docs/flags.md has it.
local choices = require("lope.mlir.choices")
local harness = require("lope.mlir.harness")
local lope = require("lope")
local reader = require("lope.mlir.kernel")
local schedule = require("lope.mlir.schedule")

local LOWERING = {
  "--llvm-request-c-wrappers",
  "--canonicalize",
  "--cse",
  "--convert-linalg-to-loops",
  "--lower-vector-multi-reduction=lowering-strategy=inner-reduction",
  "--convert-vector-to-scf=full-unroll",
  "--expand-strided-metadata",
  "--lower-affine",
  "--convert-scf-to-cf",
  "--convert-vector-to-llvm=reassociate-fp-reductions",
  "--finalize-memref-to-llvm=use-aligned-alloc", -- Aligning by hand would hide that a buffer is private.
  "--convert-to-llvm",
  "--convert-math-to-libm",
  "--convert-func-to-llvm",
  "--reconcile-unrealized-casts",
}

--- LLVM fuses a multiplication and an addition only if both allow it, and no pass of mlir-opt marks them so.
local ALLOW_FUSING = "s/= (fmul|fadd|fsub) (<|float|double)/= \\1 contract \\2/"

--- The transform dialect changes with each release, so the scripts are for this one.
local MLIR_OPT, MLIR_TRANSLATE, PACKAGE = "mlir-opt-22", "mlir-translate-22", "mlir-22-tools"

---@class mlir.Input: mlir.Kernel
---@field clang string[] With the user's flags.
---@field reference string The file of the unscheduled kernel's results.
---@field tolerance number?

---@param input lope.SpaceInput
---@return mlir.Input?
---@return string? message
local function read(input)
  if not lope.run({ MLIR_OPT, "--version" }).ok then
    return nil, ("the mlir environment needs %s; install the package %s"):format(MLIR_OPT, PACKAGE)
  end
  local kernel, message = reader.read(input.text, input.name, MLIR_OPT)
  if not kernel then
    return nil, message
  end
  ---@cast kernel mlir.Input
  kernel.clang = { lope.llvm_tool("clang"), "-O3", "-march=native", "-fPIC", "-w" }
  table.move(input.flags, 1, #input.flags, #kernel.clang + 1, kernel.clang)
  kernel.reference, kernel.tolerance = input.folder .. "/reference", input.tolerance
  return kernel
end

---@param configuration lope.Configuration
---@param files lope.SpaceFiles
---@param kernel mlir.Input
---@return any[][]
local function build(configuration, files, kernel)
  local lowered, translated = files.temporary("lowered.mlir"), files.temporary("program.ll")
  local script = files.write("schedule.mlir", (schedule.script(kernel, configuration)))
  local applying = { "--transform-preload-library=transform-library-paths=" .. script, "--transform-interpreter" }
  files.write("program.h", harness.header(kernel))
  return {
    {
      MLIR_OPT,
      files.write("kernel.mlir", kernel.text),
      "--mlir-disable-threading",
      applying,
      LOWERING,
      "-o",
      lowered,
    },
    { MLIR_TRANSLATE, "--mlir-to-llvmir", lowered, "-o", translated },
    { "sed", "-E", "-i", ALLOW_FUSING, translated },
    { kernel.clang, "-c", translated, "-o", files.output },
  }
end

---@param files lope.SpaceFiles
---@param kernel mlir.Input
---@return any[]
local function link(_, files, kernel)
  local main = files.write("main.c", harness.main(kernel, kernel.tolerance))
  return { lope.llvm_tool("clang"), "-O1", "-w", main, files.output, "-lm", "-o", files.program }
end

--- The registers and caches that a schedule must fit.
---@param kernel mlir.Input
---@return table
local function machine(_, kernel)
  local asking = { table.unpack(kernel.clang) }
  table.move({ "-E", "-dM", "-x", "c", "-" }, 1, 5, #asking + 1, asking)
  local macros = lope.run(asking).stdout
  local function cache_bytes(name, usual)
    local bytes = math.tointeger(tonumber(lope.run({ "getconf", name }).stdout)) or 0
    return bytes > 0 and bytes or usual
  end
  local vector_bytes = 16
  if macros:find("__AVX512F__") then
    vector_bytes = 64
  elseif macros:find("__AVX__") then
    vector_bytes = 32
  end
  return {
    vector_bytes = vector_bytes,
    registers = (macros:find("__AVX512F__") or macros:find("__aarch64__")) and 32 or 16,
    inner_cache = cache_bytes("LEVEL1_DCACHE_SIZE", 32 << 10),
    outer_cache = cache_bytes("LEVEL2_CACHE_SIZE", 512 << 10),
  }
end

---@param costs { baseline: number, best: number }
---@param kernel mlir.Input
---@return table
local function describe(costs, kernel)
  local flops = 0
  for _, operation in ipairs(kernel.operations) do
    flops = flops + operation.flops
  end
  local gflops = { baseline = flops / costs.baseline / 1e9, best = flops / costs.best / 1e9 }
  local f32, f64 =
    harness.tolerance(kernel, "f32", kernel.tolerance), harness.tolerance(kernel, "f64", kernel.tolerance)
  local checked = "on every run, each result is the unscheduled kernel's, to within %.1e (f32) or %.1e (f64)"
    .. " of its array's largest value; integers are equal"
  return {
    gflops = gflops,
    checked = checked:format(f32, f64),
    summary = { { "GFLOP/s", ("%.1f, from %.1f"):format(gflops.best, gflops.baseline) } },
  }
end

return {
  name = "mlir",
  benchmark = "linalg-v0/matmul-256",
  baseline = "no schedule",
  tuner = "linalg-v0:tiles",
  read = read,
  parameters = choices.parameters,
  constraints = {
    function(configuration, kernel)
      return (select(2, schedule.script(kernel, configuration)))
    end,
  },
  build = build,
  link = link,
  output = "program.o",
  products = { "schedule.mlir", "program.h" },
  run = function(configuration, kernel)
    return { "{}", kernel.reference, choices.is_plain(kernel, configuration) and "record" or nil }
  end,
  is_self_timed = true,
  describe = describe,
  observations = {
    LoopNest = function(_, kernel)
      return lope.json.decode(lope.json.encode(kernel.operations))
    end,
    Machine = machine,
    Schedule = function(configuration, kernel)
      return (schedule.script(kernel, configuration))
    end,
  },
}
