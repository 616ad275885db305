--- The toolchain of a compiler with gcc's command line.
local Plan = require("lope.plan")
local Recipe = require("lope.recipe")
local compiler_flags = require("lope.compiler_flags")
local discovery = require("lope.flags.discovery")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local object = require("lope.object")

local driver = {}

--- The parameter for the optimisation level, as OpenTuner names it.
---@param level string The default, such as "-Os".
---@return lope.FlagOption
function driver.level_option(level)
  local default = tonumber(level:sub(3)) or level:sub(3)
  local values = lists.join(
    { default },
    lists.filter({ 0, 1, 2, 3, "s", "z" }, function(value)
      return value ~= default
    end)
  )
  return {
    name = "-O",
    kind = "enum",
    values = values,
    default = default,
    form = { "-O%s" },
    is_early = true,
    description = "Chooses the optimisation level.",
    fixed_by = compiler_flags.levels,
    priors = { ["0"] = 0.01, z = 100, s = 20, ["2"] = 5 },
  }
end

local TARGET_FLAGS = { "%-%-target=", "%-target$", "%-mcpu=", "%-march=", "%-mthumb$", "%-marm$", "%-m32$", "%-m64$" }

--- The flags that choose the target and its processor, on which clang's options depend.
---@param flags string[]
---@return string[]
function driver.target_flags(flags)
  local naming = lists.filter(compiler_flags.group(flags), function(group)
    return compiler_flags.matches(group[1], TARGET_FLAGS)
  end)
  return lists.join(table.unpack(naming))
end

---@param job lope.BuildJob
---@param program string
---@param level string
---@return lope.Recipe
local function recipe_of(job, program, level)
  local benchmark = job.benchmark
  if benchmark:has("ir") and program:find("gcc") or benchmark:has("cuda") or benchmark:has("mlir") then
    errors.fail("%s cannot compile %s; choose another --env", program, benchmark.name)
  end
  -- The user's flags come last, and so win.
  local theirs = compiler_flags.without(benchmark.flags, compiler_flags.outputs)
  local command = lists.join({ program, level, "-w" }, discovery.flags(job.configuration, job.space), theirs)
  if job.target ~= "program" and compiler_flags.has_lto(theirs) then
    errors.warn("with -flto an object has no machine code, so Lope measures and audits objects without that flag")
    table.insert(command, "-fno-lto")
  end
  local name = ({ object = Plan.OBJECT, program = Plan.EXECUTABLE, assembly = "tuned.s" })[job.target]
  local recipe, output = Recipe.new(benchmark.directory, name), { "-o", Recipe.temporary(name) }
  if job.target == "assembly" or (job.target == "object" and #benchmark.sources <= 1) then
    local step =
      recipe:add(command, { job.target == "object" and "-c" or "-S" }, benchmark:input_words(recipe, 1), output)
    step.input = benchmark.text and "source" or nil
    return recipe
  end
  local units = benchmark:compile_each(recipe, lists.join(command, { "-c" }), ".o")
  local flags = compiler_flags.without(lists.slice(command, 2), { "%-x" })
  if job.target == "object" then -- Joining objects takes the user's linker, but not the options of a real link.
    local linker = compiler_flags.only(flags, { "%-fuse%-ld", "%-%-ld%-path" })
    flags = compiler_flags.without(flags, compiler_flags.of_kind("linking"))
    recipe:add({ program }, units, flags, linker, { "-r", "-nostdlib" }, output)
  else
    recipe:add({ program }, units, flags, { benchmark:has("c++") and "-lstdc++" or "-lm", "-lm" }, output)
  end
  return recipe
end

---@param name string
---@param program string
---@param level string
---@param discover fun(program: string, level: string, target: string[]): table Gives the `version` and the `options`.
---@param options table Those of lope.make.
---@param trained table? From scripts/train.lua.
---@return lope.Compiler
function driver.compiler(name, program, level, discover, options, trained)
  local function found_for(flags)
    local target = name == "clang" and driver.target_flags(flags) or {}
    return discovery.remembered(program, level .. table.concat(target), function()
      return discover(program, level, target)
    end)
  end
  return require("lope.flags.compiler").new({
    name = name,
    version = found_for({}).version,
    baseline_name = name .. " " .. level,
    space = function(flags, judge)
      local searched = lists.filter(found_for(flags).options, function(option)
        return not option.needs_image
      end)
      local space = discovery.space(searched, options.allow)(flags, judge)
      if trained then
        space:adopt(trained)
      end
      return space
    end,
    flags = discovery.flags,
    recipe = function(job)
      return recipe_of(job, program, level)
    end,
    assembly = true,
    audited = { program, level },
    reproducible = true,
    objectives = { "size", "runtime" },
    measures = {
      size = function(built)
        return object.read(built.bytes).size
      end,
      Object = function(built)
        return built.bytes
      end,
      SizeByFunction = function(built)
        return object.read(built.bytes).functions
      end,
    },
  }, options)
end

return driver
