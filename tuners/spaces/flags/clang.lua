--- The clang environment: the optimisation flags that the installed clang lists, and the -mllvm
--- options of llvm/knobs.lua that it accepts.
local compiler_flags = require("lope.compiler_flags")
local discovery = require("lope.flags.discovery")
local driver = require("lope.flags.driver")
local knobs = require("lope.llvm.knobs")
local lists = require("lope.util.lists")
local target_options = require("lope.flags.target_options")
local text = require("lope.util.text")

--- LEVEL is the level that the flags of `clang.space` change, and so the one to give before them.
local clang = { OPTIONS = discovery.OPTIONS, LEVEL = "-Oz" }

--- clang does not say which of its flags are optimisations, so they are picked by name.
local KINDS = {
  safe = text.words([[
    unroll%-loops$ vectorize$ slp%-vectorize$ inline%-functions$ jump%-tables$ optimize%-sibling%-calls$
    omit%-frame%-pointer$ loop%-interchange$ global%-isel$ split%-cold%-code$
  ]]),
  numerics = text.words([[
    fast%-math$ associative%-math$ reciprocal%-math$ finite%-math%-only$ signed%-zeros$ approx%-func$
    math%-errno$ unsafe%-math%-optimizations$
  ]]),
  abi = text.words("short%-enums$ short%-wchar$ pack%-struct$"),
}

--- clang only warns of a flag that it ignores. What it says of the target itself is no flag's fault.
local STRICT =
  text.words("-Werror=ignored-optimization-argument -Werror=unused-command-line-argument -Werror=global-isel")

--- clang's own words about a flag, or else about its opposite.
---@param listing string
---@param name string Without its -f.
---@return string
local function describe(listing, name)
  local pattern = text.pattern(name)
  local on = listing:match("\n%-f" .. pattern .. "\t([^\n]+)")
  local off = listing:match("\n%-fno%-" .. pattern .. "\t([^\n]+)")
  if on then
    return on
  elseif off then
    return "When off: " .. off
  end
  return ("Turns %s on or off."):format(name)
end

--- The options that a clang lists, and those of llvm/knobs.lua for its target. It may not accept them all.
---@param program string
---@param level string
---@param target string[]? The flags that name the target.
---@return lope.FlagOption[]
function clang.listed(program, level, target)
  local options, seen = { driver.level_option(level) }, {}
  local listing = "\n" .. discovery.ask({ program, "--autocomplete=-f" })
  for name in listing:gmatch("\n%-f([%w-]+)") do
    name = name:gsub("^no%-", "")
    for _, kind in ipairs(lists.keys(KINDS)) do
      if not seen[name] and compiler_flags.matches(name, KINDS[kind]) then
        seen[name] = true
        options[#options + 1] = lists.merge(discovery.switch(name), {
          needs = kind ~= "safe" and kind or nil,
          is_early = true,
          priors = { on = 300, off = 300 },
          description = describe(listing, name),
        })
      end
    end
  end
  local triple = discovery.ask(lists.join({ program, "-dumpmachine" }, target or {}))
  local family = knobs.family(triple)
  local weights = (require("lope.llvm.priors")[family] or {}).weights or {}
  local is_reviewed = family ~= "other" or compiler_flags.matches(triple, { "aarch64", "arm64", "wasm" })
  local is_of_optimiser = lists.index(knobs.optimiser)
  for _, knob in ipairs(lists.join(knobs.optimiser, is_reviewed and knobs.codegen or {})) do
    if (knob.targets or family) == family then
      local option = discovery.choice(
        knob.name,
        { "-mllvm", knob.name .. "=%s" },
        knob.values,
        { "%-mllvm=%-*" .. text.pattern(knob.name:sub(2)) }
      )
      option.is_early = is_of_optimiser[knob] ~= nil
      option.priors, option.description = {}, require("lope.llvm.descriptions").option(knob.name)
      for _, value in ipairs(knob.values) do
        option.priors[value] = weights["opt:" .. knob.name .. "=" .. value]
          or weights["codegen:" .. knob.name .. "=" .. value]
      end
      options[#options + 1] = option
    end
  end
  return lists.join(options, target_options.listed("clang", triple))
end

---@param program string
---@param level string
---@param target string[] The flags that name the target.
---@return { version: string, options: lope.FlagOption[] }
local function discover(program, level, target)
  return {
    version = discovery.ask({ program, "--version" }):match("[^\n]*"),
    options = discovery.accepted(
      clang.listed(program, level, target),
      lists.join({ program, level, "-xc", "-S", "-", "-o", "-" }, STRICT, target)
    ),
  }
end

--- What scripts/train.lua has learned of LLVM's options, under the names that they have here.
---@param triple string
---@return { weights: table<string, number>, portfolio: string[] }
local function priors_for(triple)
  local all = require("lope.llvm.priors")
  local trained = all[knobs.trained_family(triple)] or all.arm
  local portfolio = lists.map(trained.portfolio, function(listed)
    return (listed:gsub("opt:", ""):gsub("codegen:", ""))
  end)
  return target_options.priors(triple, { weights = {}, portfolio = portfolio })
end

--- Gives the space of flags for size, given the user's flags and a judge.
---@param program string
---@param target_flags string[]? Of these, only the flags that name the target and its processor count.
---@return fun(flags: string[], judge: function?): lope.Parameters
function clang.space(program, target_flags)
  local target = driver.target_flags(target_flags or {})
  local found = discovery.remembered(program, clang.LEVEL .. table.concat(target), function()
    return discover(program, clang.LEVEL, target)
  end)
  local make_space = discovery.space(found.options)
  local trained = priors_for(discovery.ask(lists.join({ program, "-w", "-print-effective-triple" }, target)))
  return function(flags, judge)
    local space = make_space(flags, judge)
    space:adopt(trained)
    return space
  end
end

---@param options table
---@return lope.Compiler
function clang.compiler(options)
  local program, level = options.compiler or require("lope.llvm.tools").find("clang"), options.level or clang.LEVEL
  return driver.compiler("clang", program, level, discover, options)
end

return clang
