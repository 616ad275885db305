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

--- clang's own words about a flag, or else about its opposite.
---@param listing string
---@param name string Without its -f.
---@return string
local function describe(listing, name)
  local pattern = discovery.pattern(name)
  local off = listing:match("\n%-fno%-" .. pattern .. "\t([^\n]+)")
  return listing:match("\n%-f" .. pattern .. "\t([^\n]+)")
    or off and "When off: " .. off
    or ("Turns %s on or off."):format(name)
end

---@param program string
---@param level string
---@param target string[] The flag that names one, if any.
local function discover(program, level, target)
  local options, seen = { driver.level_option(level) }, {}
  local listing = "\n" .. discovery.ask({ program, "--autocomplete=-f" })
  for name in listing:gmatch("\n%-f([%w-]+)") do
    name = name:gsub("^no%-", "")
    for _, kind in ipairs(lists.keys(KINDS)) do
      if not seen[name] and compiler_flags.matches(name, KINDS[kind]) then
        seen[name] = true
        options[#options + 1] = lists.merge(
          discovery.switch(name),
          {
            needs = kind ~= "safe" and kind or nil,
            priors = { on = 300, off = 300 },
            description = describe(listing, name),
          }
        )
      end
    end
  end
  local family = knobs.family(discovery.ask(lists.join({ program, "-dumpmachine" }, target)))
  local weights = (require("lope.llvm.priors")[family] or {}).weights or {}
  for _, knob in ipairs(lists.join(knobs.optimiser, knobs.codegen)) do
    if (knob.targets or family) == family then
      local option = discovery.choice(
        knob.name,
        { "-mllvm", knob.name .. "=%s" },
        knob.values,
        { "%-mllvm=%-*" .. discovery.pattern(knob.name:sub(2)) }
      )
      option.priors, option.description = {}, require("lope.llvm.descriptions").option(knob.name)
      for _, value in ipairs(knob.values) do
        option.priors[value] = weights["opt:" .. knob.name .. "=" .. value]
          or weights["codegen:" .. knob.name .. "=" .. value]
      end
      options[#options + 1] = option
    end
  end
  return {
    version = discovery.ask({ program, "--version" }):match("[^\n]*"),
    options = discovery.accepted(
      options,
      lists.join({ program, level, "-Werror", "-xc", "-S", "-", "-o", "-" }, target)
    ),
  }
end

---@param options table
---@return lope.Compiler
function clang.compiler(options)
  local program, level = options.compiler or require("lope.llvm.tools").find("clang"), options.level or "-Oz"
  return driver.compiler("clang", program, level, discover, options)
end

return clang
