--- The gcc environment: the -f flags and --param values that the installed gcc lists.
local compiler_flags = require("lope.compiler_flags")
local discovery = require("lope.flags.discovery")
local driver = require("lope.flags.driver")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- LEVEL is the level that the flags of `gcc.space` change, and so the one to give before them.
local gcc = { OPTIONS = discovery.OPTIONS, LEVEL = "-Os" }

local function patterns(names)
  return text.words((names:gsub("%-", "%%-")))
end

--- Listed as optimisations, but they change the language, drop protection, instrument, or write files.
local NEVER = patterns([[
  exceptions$ non-call-exceptions handle-exceptions delete-dead-exceptions nothrow-opt rtti
  .*unwind-tables .*threadsafe-statics stack-protector stack-c wrapv trapv harden- live-patching patchable-
  trivial-auto zero-call var-tracking branch-probabilities profile- opt-info save-optimization
  strict-enums strict-volatile allow-store-data-races tree-parallelize semantic-interposition plt$
  keep-gc-roots finite-loops lifetime-dse gnu-tm isolate-erroneous-paths-attribute unreachable-traps
  loop-parallelize-all delete-null-pointer-checks unconstrained-commons fold-simple-inlines stack-reuse
]])
local NUMERICS = patterns([[
  fast-math associative-math reciprocal-math finite-math-only signed-zeros trapping-math
  unsafe-math-optimizations math-errno cx- single-precision-constant float-store rounding-math
  signaling-nans fp-contract excess-precision fp-int-builtin-inexact
]])
local ABI = patterns("pack-struct short-enums short-wchar .*struct-return")
local IDLE_PARAMS = patterns([[
  analyzer- .*san- ggc- lto- hash-table openacc parloops graphite ssp- stack-clash .*debug .*vartrack
  profile- cxx- .*interference-size use-canonical-types .*-verif sms- selsched- tm- gimple-fe- omp-
  allow-packed hot-bb-count threader-debug .*max-size-for-validation
]])

local function flag_option(name, range, state)
  if compiler_flags.matches(name, NEVER) or state:find("^%-f") or state:find("available in") then
    return nil
  end
  local option
  if range == "" then
    -- Setting a flag to what it already is does nothing.
    local enabled = state == "[enabled]"
    option =
      lists.merge(discovery.switch(name), { priors = { on = enabled and 0.05 or 10, off = enabled and 10 or 0.05 } })
  elseif range:find("^=%[.*%]$") then
    local values = text.words((range:sub(3, -2):gsub("|", " ")))
    option = discovery.choice(
      "-f" .. name,
      { "-f" .. name .. "=%s" },
      values,
      { "%-f" .. discovery.pattern(name) .. "=" }
    )
    option.priors = {}
    for _, value in ipairs(values) do
      option.priors[value] = value == state and 0.05 or 10
    end
  end
  if option then
    option.needs = compiler_flags.matches(name, NUMERICS) and "numerics"
      or compiler_flags.matches(name, ABI) and "abi"
      or nil
  end
  return option
end

--- From a quarter of the default to four times it, as in OpenTuner's example.
local function param_option(name, range, default)
  local low, high = range:match("<(%-?%d+),(%-?%d+)>")
  local min = math.max(math.tointeger(low) or 0, math.min(default, default < 8 and 0 or default // 4))
  local max = math.min(math.tointeger(high) or (1 << 30), math.max(default * 4, 4))
  if min < max and default >= min and default <= max and not compiler_flags.matches(name, IDLE_PARAMS) then
    return {
      name = name,
      kind = max - min > 16 and "log_integer" or "integer",
      min = min,
      max = max,
      default = default,
      form = { "--param=" .. name .. "=%s" },
      fixed_by = { "%-%-param=" .. discovery.pattern(name) .. "=" },
      priors = { any = 1.5 },
    }
  end
end

--- The options that a gcc lists. It may not accept every value of them.
---@param program string
---@param level string
---@return lope.FlagOption[]
function gcc.listed(program, level)
  return discovery.remembered(program, "listed " .. level, function()
    local options, seen = { driver.level_option(level) }, {}
    local listing = discovery.ask({ program, level, "-Q", "--help=optimizers" }) .. "\n  -ffast-math [disabled]"
    for name, range, state in listing:gmatch("\n  %-f([%w-]+)(%S*)[ \t]*([^\n]*)") do
      local option = not seen[name] and flag_option(name, range, text.trim(state)) or nil
      options[#options + 1], seen[name] = option, seen[name] or option
    end
    listing = discovery.ask({ program, level, "-Q", "--help=params" })
    for name, range, default in listing:gmatch("\n  %-%-param=([%w-]+)=(%S*)[ \t]+(%d+)") do
      options[#options + 1] = param_option(name, range, math.tointeger(default))
    end
    local help = discovery.ask({ program, "--help=optimizers", "--help=params" }):gsub("\n   +", " ")
    for _, option in ipairs(options) do
      local flag = (option.name:find("^%-") and option.name or "--param=" .. option.name):gsub("%p", "%%%0")
      option.description = option.description or help:match("\n  " .. flag .. "%f[= ]%S* +([^\n]+)")
    end
    return options
  end)
end

---@param program string
---@param level string
---@return { version: string, options: lope.FlagOption[] }
local function discover(program, level)
  return {
    version = discovery.ask({ program, "--version" }):match("[^\n]*"),
    options = discovery.accepted(
      gcc.listed(program, level),
      { program, level, "-Werror", "-xc", "-S", "-", "-o", "-" }
    ),
  }
end

--- What scripts/train.lua has learned for a gcc's target.
---@param program string
---@return table
local function priors_for(program)
  local all = require("lope.flags.gcc_priors")
  return all[require("lope.llvm.knobs").family(discovery.ask({ program, "-dumpmachine" }))] or all.x86
end

--- Gives the space of flags for size, given the user's flags and a judge.
---@param program string
---@return fun(flags: string[], judge: function?): lope.Parameters
function gcc.space(program)
  local found = discovery.remembered(program, "-Os", function()
    return discover(program, "-Os")
  end)
  local make_space, trained = discovery.space(found.options), priors_for(program)
  return function(flags, judge)
    local space = make_space(flags, judge)
    space:adopt(trained)
    return space
  end
end

---@param options table
---@return lope.Compiler
function gcc.compiler(options)
  local program, level = options.compiler or "gcc", options.level or "-Os"
  local trained = level == "-Os" and fs.which(program) and priors_for(program) or nil
  return driver.compiler("gcc", program, level, discover, options, trained)
end

return gcc
