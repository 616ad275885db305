--- Asks an installed compiler which options it takes, and turns them into parameters.
---
--- What a compiler lists is not what it accepts: that differs by version and by target, and one bad flag
--- fails a whole trial. So Lope tries every value on a small sample first. To run the compiler once for
--- each would take minutes, so it gives one value of every option at once, and bisects a list that fails.
--- A value is rejected only if it fails alone, or if the compiler names it. The answer is kept in the cache
--- until the compiler's file changes.
local cache = require("lope.util.cache")
local check = require("lope.util.check")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local parameter_space = require("lope.parameter_space")
local parameters = require("lope.parameters")
local process = require("lope.process")
local requests = require("lope.flags.requests")
local text = require("lope.util.text")

--- A parameter that stands for flags.
---@class lope.FlagOption: lope.Parameter
---@field form string[] The words, in which "%s" stands for the value. Empty for an on/off flag.
---@field fixed_by string[] Patterns for the flags by which a user settles it.
---@field needs string? The `allow` that it needs.
---@field is_early boolean? It acts before code is generated, so it may change what is inlined or fused.
---@field needs_image boolean? It is searched only where the link is tried too.
---@field priors table<string, number>? By value.

local discovery = {}

discovery.OPTIONS =
  lists.merge(require("lope.runner").OPTIONS, { compiler = "string?", allow = "strings?", level = "string?" })
discovery.OPTIONS.keep, discovery.OPTIONS.without = "strings?", "strings?"

--- A compiler has taken some flags only if it then prints this function. Its exit status does not tell:
--- clang reads an unknown -mllvm option that starts with "h" as -h, prints its help, and succeeds.
local SAMPLE_NAME = "lope_sample"
local SAMPLE = ("int %s(int x) { return x + 1; }\n"):format(SAMPLE_NAME)

--- An -f flag that is on, off or left alone.
---@param name string Without its -f.
---@return lope.FlagOption
function discovery.switch(name)
  local pattern = text.pattern(name)
  local option =
    { form = {}, fixed_by = { "%-f" .. pattern .. "$", "%-f" .. pattern .. "=", "%-fno%-" .. pattern .. "$" } }
  return lists.merge(parameters.constructors.flag("-f" .. name), option)
end

--- A flag with one of some values, or left alone.
---@param name string
---@param form string[]
---@param values any[]
---@param fixed_by string[]
---@return lope.FlagOption
function discovery.choice(name, form, values, fixed_by)
  return lists.merge(
    parameters.constructors.enum(name, lists.join({ "default" }, values)),
    { form = form, fixed_by = fixed_by }
  )
end

--- The words for one value of an option.
---@param option lope.FlagOption
---@param value any
---@return string[]
function discovery.words(option, value)
  if #option.form == 0 then
    return { value == "on" and option.name or option.name:sub(1, 2) .. "no-" .. option.name:sub(3) }
  end
  return lists.map(option.form, function(word)
    return (word:gsub("%%s", { ["%s"] = parameters.show(value) }))
  end)
end

---@param configuration lope.Configuration
---@param space lope.Parameters
---@return string[]
function discovery.flags(configuration, space)
  local flags = {}
  for _, option in ipairs(space) do
    if configuration[option.name] ~= nil then
      local words = discovery.words(option --[[@as lope.FlagOption]], configuration[option.name])
      table.move(words, 1, #words, #flags + 1, flags)
    end
  end
  return flags
end

--- What a compiler prints, in English whatever the locale.
---@param argv string[]
---@return string
function discovery.ask(argv)
  return process.output(argv, { environment = { "LC_ALL=C", "COLUMNS=200" }, timeout = 60 })
end

--- The options without the values that the compiler rejects.
---@param options lope.FlagOption[]
---@param command string[] Compiles a small C file from standard input, and prints its assembly.
---@return lope.FlagOption[]
function discovery.accepted(options, command)
  local rejected = {}
  local function try(trials)
    local argv = lists.join(command, table.unpack(lists.pluck(trials, "words")))
    local result = #trials > 0 and process.run(argv, { input = SAMPLE, timeout = 60 })
    if not result or result.ok and result.stdout:find(SAMPLE_NAME, 1, true) then
      return
    elseif result.timed_out or result.status == 127 then -- That says nothing of the flags, and must not be remembered.
      errors.fail("%s %s", command[1], process.describe(result))
    end
    -- An old clang knows few of the -mllvm options, but it names all the others at once.
    local suspects = lists.filter(trials, function(trial)
      local is_named = result.stderr:find(("line argument '%s'"):format(trial.words[#trial.words]), 1, true)
      rejected[trial.key] = is_named ~= nil or #trials == 1
      return not rejected[trial.key]
    end)
    if #suspects < #trials then
      try(suspects)
    else
      process.map({ lists.slice(trials, 1, #trials // 2), lists.slice(trials, #trials // 2 + 1) }, try)
    end
  end
  process.output(command, { input = SAMPLE, timeout = 60 }) -- Or else every value would seem to be at fault.
  local rounds = {} -- Each holds one value of every option.
  for _, option in ipairs(options) do
    local values = option.values and lists.slice(option.values, 2) or { option.min, option.max }
    for i, value in ipairs(option.withheld and {} or values) do
      rounds[i] = rounds[i] or {}
      table.insert(rounds[i], { key = option.name .. tostring(value), words = discovery.words(option, value) })
    end
  end
  for _, each in ipairs(rounds) do
    try(each)
  end
  return lists.filter(options, function(option)
    local function is_accepted(value)
      return not rejected[option.name .. tostring(value)]
    end
    if not option.values then
      return is_accepted(option.min) and is_accepted(option.max)
    end
    option.values = lists.filter(option.values, is_accepted)
    return #option.values > 1
  end)
end

--- What `discover` finds out about a compiler, remembered until that compiler changes.
---@param program string
---@param variant string
---@param discover fun(): table
---@return table
function discovery.remembered(program, variant, discover)
  if not fs.which(program) then
    errors.fail("cannot find %s; install it, or give its path with --compiler", program)
  end
  local key = table.concat({ "accepted flags", require("lope.core").version, cache.identity(program), variant }, "\n")
  local stored = cache.get(key)
  if not stored then
    stored = json.encode(discover())
    cache.put(key, stored)
  end
  return json.decode(stored)
end

--- A lope.Toolchain's `space`, from its options.
---@param options lope.FlagOption[]
---@param allow string[]?
---@return fun(flags: string[], judge: function?): lope.Parameters
function discovery.space(options, allow)
  local kinds = { "numerics", "abi", "architecture" }
  for _, kind in ipairs(allow or {}) do
    if not lists.index(kinds)[kind] then
      check.unknown("kind of flag to allow", kind, kinds)
    end
  end
  local allowed, positions = lists.index(allow or {}), lists.index(lists.pluck(options, "name"))
  return function(flags, judge)
    local words = lists.map(compiler_flags.group(flags), function(group)
      return table.concat(group, "=")
    end)
    local open = lists.filter(options, function(option)
      return (not option.needs or allowed[option.needs]) and not compiler_flags.find(words, option.fixed_by)
    end)
    local undoes = requests.judge(flags)
    local space = parameter_space.permitted(open, function(name, value)
      local is_early = options[positions[name]].is_early
      return undoes(name, value, is_early) or judge and judge(name, value, is_early)
    end)
    for _, option in ipairs(options) do
      for value, weight in pairs(option.priors or {}) do
        space.priors[option.values and option.name .. "=" .. value or option.name] = weight
      end
    end
    return space
  end
end

return discovery
