--- The nvcc environment: flags of nvcc itself, ptxas, nvlink and the host compiler.
local Plan = require("lope.plan")
local Recipe = require("lope.recipe")
local compiler_flags = require("lope.compiler_flags")
local discovery = require("lope.flags.discovery")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local text = require("lope.util.text")

local nvcc = { OPTIONS = discovery.OPTIONS }

local BOTH = { "true", "false" }

--- Name, tool, values (none for a bare flag), other spellings, and the `allow` that it needs.
local OPTIONS = {
  { "use_fast_math", nil, nil, "", "numerics" },
  { "ftz", nil, BOTH, "", "numerics" },
  { "prec-div", nil, BOTH, "", "numerics" },
  { "prec-sqrt", nil, BOTH, "", "numerics" },
  { "fmad", nil, BOTH, "", "numerics" },
  { "no-align-double", nil, nil, "", "abi" },
  { "relocatable-device-code", nil, { "true" }, "rdc dc device-c", "abi" },
  { "extra-device-vectorization", nil, nil, "" },
  { "fmad", "ptxas", BOTH, "", "numerics" },
  { "def-load-cache", "ptxas", { "ca", "cg", "cs", "lu", "cv" }, "dlcm" },
  { "opt-level", "ptxas", { 0, 1, 2, 3 }, "" },
  { "allow-expensive-optimizations", "ptxas", BOTH, "" },
  { "maxrregcount", "ptxas", { 24, 32, 40, 48, 64, 96, 128, 255 }, "" },
  { "preserve-relocs", "nvlink", nil, "" },
}

local function declare(name, tool, values, spellings, needs)
  local flag, fixed_by = "--" .. name .. (values and "=%s" or ""), {}
  for _, spelling in ipairs(text.words(name .. " " .. spellings)) do
    fixed_by[#fixed_by + 1] = ".-%-" .. text.pattern(spelling) .. "%f[^%w_-]"
  end
  if name == "opt-level" then
    table.insert(fixed_by, "%-+X?ptxas[%w-]*=.*%-O%d")
  end
  -- Fast math settles these too.
  if needs == "numerics" then
    table.insert(fixed_by, "%-+use_fast_math")
  end
  local form = tool and { "-X" .. tool, flag } or { flag }
  local option = discovery.choice((tool and tool .. ":" or "") .. name, form, values or { "on" }, fixed_by)
  option.needs = needs
  return option
end

local function discover(program)
  local help = { nvcc = discovery.ask({ program, "--help" }) }
  for _, tool in ipairs({ "ptxas", "nvlink" }) do
    local beside = fs.folder(require("lope.core").real_path(fs.which(program) or program) or program) .. "/" .. tool
    help[tool] = errors.protect(discovery.ask, { fs.kind(beside) and beside or tool, "--help" })
  end
  local options = lists.gather(OPTIONS, function(row)
    local listed = help[row[2] or "nvcc"]
    return (not listed or listed:find("\n--" .. row[1], 1, true)) and declare(table.unpack(row, 1, 5))
  end)
  local architectures = lists.sort_by(text.words(discovery.ask({ program, "--list-gpu-code" })), function(name)
    return tonumber(name:match("%d+"))
  end)
  local architecture = discovery.choice(
    "gpu-architecture",
    { "--gpu-architecture=%s" },
    architectures,
    { "%-arch", "%-%-gpu%-", "%-+gen[%w-]*code" }
  )
  architecture.needs = "architecture"
  return {
    version = discovery.ask({ program, "--version" }):match("release[^\n]*") or "unknown",
    architectures = architectures,
    options = lists.join(options, {
      architecture,
      discovery.choice(
        "compiler:-O",
        { "-Xcompiler", "-O%s" },
        { 1, 2, 3 },
        { "%-O", "%-%-optimize", "%-+X?compiler[%w-]*=.*%-O" }
      ),
      discovery.choice("compiler:-funroll-loops", { "-Xcompiler", "-funroll-loops" }, { "on" }, { ".*unroll%-loops" }),
    }),
  }
end

--- Each kernel's bytes of code, registers and spilled bytes.
---@param built lope.Built
---@return table<string, { size: integer, registers: integer, spills: integer }>
local function kernels_of(built)
  local kernels, current = {}, {}
  for _, section in ipairs(object.read(built.bytes).sections) do
    if section.code then
      kernels[section.name:gsub("^%.text%.", "")] = { size = #section.contents, registers = 0, spills = 0 }
    end
  end
  for line in built.log:gmatch("[^\n]+") do
    current = kernels[line:match("Function properties for (%S+)") or ""] or current
    current.spills = math.tointeger(line:match("(%d+) bytes spill stores")) or current.spills
    current.registers = math.tointeger(line:match("Used (%d+) registers")) or current.registers
  end
  return kernels
end

local function over_kernels(field, combine)
  return function(built)
    local total = 0
    for _, kernel in pairs(kernels_of(built)) do
      total = combine(total, kernel[field])
    end
    return total
  end
end

local function sum(a, b)
  return a + b
end

local function cannot_time()
  local listing = process.run({ "nvidia-smi", "-L" }, { timeout = 30 })
  if not (listing.ok and listing.stdout:find("GPU")) and not fs.kind("/dev/nvidia0") then
    return "this machine has no NVIDIA GPU; the objectives size, registers and spills need none"
  end
end

---@param options table
---@return lope.Compiler
function nvcc.compiler(options)
  local program = options.compiler or "nvcc"
  local found = discovery.remembered(program, "", function()
    return discover(program)
  end)
  return require("lope.flags.compiler").new({
    name = "nvcc",
    version = "nvcc " .. found.version,
    baseline_name = "nvcc",
    space = discovery.space(found.options, options.allow),
    flags = discovery.flags,
    recipe = function(job)
      local benchmark, linked = job.benchmark, job.target == "program"
      local wanted = table.concat(benchmark.flags, " "):match("%-arch[%a]*[= ](sm_%d+)")
      if not benchmark:has("cuda") or (#benchmark.sources > 1 and not linked) then
        errors.fail("the nvcc environment takes one .cu file, or several for run time; %s is not that", benchmark.name)
      elseif wanted and not lists.index(found.architectures)[wanted] then
        errors.fail("this nvcc has no architecture %s; it lists %s", wanted, table.concat(found.architectures, ", "))
      end
      local recipe = Recipe.new(benchmark.directory, linked and Plan.EXECUTABLE or Plan.OBJECT)
      local theirs = compiler_flags.without(benchmark.flags, compiler_flags.outputs)
      recipe:add(
        { program, "-w" },
        linked and {} or { "-cubin", "-Xptxas", "-v" },
        discovery.flags(job.configuration, job.space),
        benchmark.sources,
        theirs,
        { "-o", Recipe.temporary(recipe.artifact) }
      )
      return recipe
    end,
    objectives = { "size", "registers", "spills", "runtime" },
    measures = {
      size = over_kernels("size", sum),
      registers = over_kernels("registers", math.max),
      spills = over_kernels("spills", sum),
      kernels = kernels_of,
      Object = function(built)
        return built.bytes
      end,
    },
    describe = function(built)
      return { kernels = kernels_of(built) }
    end,
    cannot_time = cannot_time,
  }, options)
end

return nvcc
