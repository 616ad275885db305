--- The gcc environment: the -f flags and --param values that the installed gcc lists, and its target's options.
local compiler_flags = require("lope.compiler_flags")
local discovery = require("lope.flags.discovery")
local driver = require("lope.flags.driver")
local fs = require("lope.util.fs")
local gcc_flags = require("lope.flags.gcc_flags")
local gcc_passes = require("lope.flags.gcc_passes")
local lists = require("lope.util.lists")
local process = require("lope.process")
local target_options = require("lope.flags.target_options")
local text = require("lope.util.text")

--- LEVEL is the level that the flags of `gcc.space` change, and so the one to give before them.
local gcc = { OPTIONS = discovery.OPTIONS, LEVEL = "-Os" }

local function patterns(names)
  return text.words((names:gsub("%-", "%%-")))
end

--- These --param options do nothing for size or speed, or they change the language, its arithmetic or its protection.
local IDLE_PARAMS = patterns([[
  analyzer- .*san- ggc- lto- hash-table openacc parloops graphite ssp- stack-clash .*debug .*vartrack
  profile- cxx- .*interference-size use-canonical-types .*-verif sms- selsched- tm- gimple-fe- omp-
  allow-packed hot-bb-count threader-debug .*max-size-for-validation allow-store-data-races
]])

--- These act in the same passes as gcc_flags.LATE.
local LATE_PARAMS = patterns([[
  align- gcse- max-gcse- max-hoist-depth ira- lra- sched- max-sched- max-cse max-combine- .*crossjump max-rtl-if-
]])

--- The values of the choices that gcc before version 8 lists without them.
local UNLISTED_VALUES = { ["ira-algorithm"] = "=[CB|priority]", ["ira-region"] = "=[one|all|mixed]" }

---@param name string Without its -f.
---@param range string What follows the name in gcc's list, such as "=[one|all|mixed]".
---@param state string What gcc says that it is set to.
---@return lope.FlagOption?
local function flag_option(name, range, state)
  local needs
  if gcc_flags.NUMERICS[name] then
    needs = "numerics"
  elseif gcc_flags.ABI[name] then
    needs = "abi"
  end
  local is_reviewed = needs or gcc_flags.EARLY[name] or gcc_flags.LATE[name]
  if state:find("^%-f") or state:find("available in") then
    return nil
  end
  range = range == "=" and UNLISTED_VALUES[name] or range
  local option
  if range == "" then
    -- Setting a flag to what it already is does nothing.
    local enabled = state == "[enabled]"
    option =
      lists.merge(discovery.switch(name), { priors = { on = enabled and 0.05 or 10, off = enabled and 10 or 0.05 } })
  elseif range:find("^=%[.*%]$") then
    local values = text.words((range:sub(3, -2):gsub("|", " ")))
    option = discovery.choice("-f" .. name, { "-f" .. name .. "=%s" }, values, { "%-f" .. text.pattern(name) .. "=" })
    option.priors = {}
    for _, value in ipairs(values) do
      option.priors[value] = value == state and 0.05 or 10
    end
  end
  local withheld = not is_reviewed and "it is not known to keep a program's meaning and its protection" or nil
  return option and lists.merge(option, { needs = needs, is_early = not gcc_flags.LATE[name], withheld = withheld })
end

--- From a quarter of the default to four times it, as in OpenTuner's example.
---@param name string
---@param default integer
---@param low integer? The least value that gcc takes, if it says.
---@param high integer?
---@return lope.FlagOption?
local function param_option(name, default, low, high)
  local min = math.max(low or 0, math.min(default, default < 8 and 0 or default // 4))
  local max = math.min(high or (1 << 30), math.max(default * 4, 4))
  if min < max and default >= min and default <= max and not compiler_flags.matches(name, IDLE_PARAMS) then
    return {
      name = name,
      kind = max - min > 16 and "log_integer" or "integer",
      min = min,
      max = max,
      default = default,
      form = { "--param=" .. name .. "=%s" },
      fixed_by = { "%-%-param=" .. text.pattern(name) .. "=" },
      is_early = not compiler_flags.matches(name, LATE_PARAMS),
      priors = { any = 1.5 },
    }
  end
end

--- The --param values in gcc's list of them, which has had one form before version 10 and another since.
---@param listing string
---@return lope.FlagOption[]
local function param_options(listing)
  local options, integer = {}, math.tointeger
  for name, range, default in listing:gmatch("\n  %-%-param=([%w-]+)=(%S*)[ \t]+(%d+)") do
    local low, high = range:match("<(%-?%d+),(%-?%d+)>")
    options[#options + 1] = param_option(name, tonumber(default, 10), integer(low), integer(high))
  end
  for name, default, low, high in listing:gmatch("\n  ([%w-]+)%s+default (%d+) minimum (%-?%d+) maximum (%d+)") do
    local is_bounded = integer(high) > integer(low)
    options[#options + 1] = param_option(name, tonumber(default, 10), integer(low), is_bounded and integer(high) or nil)
  end
  return options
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
      local option = not seen[name] and flag_option(name, range, text.trim(state))
      if option then
        seen[name] = true
        table.insert(options, option)
      end
    end
    options = lists.join(options, param_options(discovery.ask({ program, level, "-Q", "--help=params" })))
    local help = discovery.ask({ program, "--help=optimizers", "--help=params" }):gsub("\n   +", " ")
    help = help:gsub("\n  %-%-param=", "\n  ")
    for _, option in ipairs(options) do
      local flag = text.pattern(option.name)
      option.description = option.description or help:match("\n  " .. flag .. "%f[= ]%S* +([^\n]+)")
    end
    return lists.join(options, target_options.listed("gcc", discovery.ask({ program, "-dumpmachine" })))
  end)
end

---@param program string
---@param level string
---@return { version: string, options: lope.FlagOption[] }
local function discover(program, level)
  return {
    version = discovery.ask({ program, "--version" }):match("[^\n]*"),
    options = discovery.accepted(
      lists.join(gcc.listed(program, level), level == "-O3" and require("lope.flags.speed").gcc_options(program) or {}),
      { program, level, "-Werror", "-xc", "-S", "-", "-o", "-" }
    ),
  }
end

--- What scripts/train.lua has learned for a gcc's target, with that target's own options.
---@param program string
---@param target string[]? The flags that choose the processor, where the code is firmware.
---@return table
local function priors_for(program, target)
  local all, triple = require("lope.flags.gcc_priors"), discovery.ask({ program, "-dumpmachine" })
  local family = target_options.family(triple)
  local general, firmware = all[family == "arm" and "arm" or "x86"], nil
  if family == "avr" or family == "riscv" then
    firmware = all[family]
  elseif family == "arm" and target then
    local macros = process.run(lists.join({ program }, target, { "-dM", "-E", "-xc", "-" }), { input = "" }).stdout
    firmware = macros:find("__thumb2__") and all.thumb2 or macros:find("__thumb__") and all.thumb1
  end
  if not firmware then
    return target_options.priors(triple, general)
  end
  -- Firmware is trained on a short list of edits, so the others keep some of their general weight.
  local weights = lists.merge(firmware.weights)
  for key, weight in pairs(general.weights) do
    weights[key] = (weights[key] or 0) + weight // 4
  end
  local portfolio = lists.join(firmware.portfolio, general.portfolio)
  return target_options.priors(triple, { weights = weights, portfolio = portfolio })
end

--- Gives the space of flags for size, given the user's flags and a judge.
---@param program string
---@param target string[]? The flags that choose the processor.
---@return fun(flags: string[], judge: lope.Judge): lope.Parameters
function gcc.space(program, target)
  local found = discovery.remembered(program, "-Os", function()
    return discover(program, "-Os")
  end)
  local make_space, trained = discovery.space(found.options), priors_for(program, target)
  return function(flags, judge)
    local space = make_space(flags, judge)
    space:adopt(trained)
    if not compiler_flags.find(flags, gcc_passes.FIXED_BY) then
      gcc_passes.offer(space, program, judge)
    end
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
