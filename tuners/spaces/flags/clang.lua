--- The clang environment: the optimisation flags that the installed clang lists, and the -mllvm
--- options of llvm/knobs.lua that it accepts.
local compiler_flags = require("lope.compiler_flags")
local discovery = require("lope.flags.discovery")
local driver = require("lope.flags.driver")
local knobs = require("lope.llvm.knobs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local clang = { OPTIONS = discovery.OPTIONS }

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

local function discover(program, level)
  local options, seen = { driver.level_option(level) }, {}
  for name in ("\n" .. discovery.ask({ program, "--autocomplete=-f" })):gmatch("\n%-f([%w-]+)") do
    name = name:gsub("^no%-", "")
    for _, kind in ipairs(lists.keys(KINDS)) do
      if not seen[name] and compiler_flags.matches(name, KINDS[kind]) then
        seen[name] = true
        options[#options + 1] = lists.merge(
          discovery.switch(name),
          { needs = kind ~= "safe" and kind or nil, priors = { on = 300, off = 300 } }
        )
      end
    end
  end
  local family = knobs.family(discovery.ask({ program, "-dumpmachine" }))
  local weights = (require("lope.llvm.priors")[family] or {}).weights or {}
  for _, knob in ipairs(lists.join(knobs.optimiser, knobs.codegen)) do
    if (knob.targets or family) == family then
      local option = discovery.choice(
        knob.name,
        { "-mllvm", knob.name .. "=%s" },
        knob.values,
        { "%-mllvm=%-*" .. discovery.pattern(knob.name:sub(2)) }
      )
      option.priors = {}
      for _, value in ipairs(knob.values) do
        option.priors[value] = weights["opt:" .. knob.name .. "=" .. value]
          or weights["codegen:" .. knob.name .. "=" .. value]
      end
      options[#options + 1] = option
    end
  end
  return {
    version = discovery.ask({ program, "--version" }):match("[^\n]*"),
    options = discovery.accepted(options, { program, level, "-Werror", "-xc", "-S", "-", "-o", "-" }),
  }
end

---@param options table
---@return lope.Compiler
function clang.compiler(options)
  local program, level = options.compiler or require("lope.llvm.tools").find("clang"), options.level or "-Oz"
  return driver.compiler("clang", program, level, discover, options)
end

return clang
