--- Gives one function a flag of its own, in gcc, with no change to its source.
---
--- The attribute `optimize` would need an edit of the source, stops inlining, and before gcc 12 drops the
--- command's own flags. But -fdisable-PASS=NAME and -fenable-PASS=NAME open and close the gate of one pass for
--- the functions that they name. Many flags do nothing else, so `fn:FLAG:NAME` stands for those passes.
---
--- Only passes that run after inlining are named. So a setting changes no other function, and with LTO
--- it needs only the link. A pass is turned on only if -Os runs it anyway, and if its gate asks for nothing
--- but the flag. Each function thus gets a pipeline that gcc's own flags could have given it.
local discovery = require("lope.flags.discovery")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local gcc_passes = {}

--- A user who names passes has settled them all.
gcc_passes.FIXED_BY = { "%-fdisable%-", "%-fenable%-" }

--- For each flag, a pattern for its passes. One that `may_enable` can also be turned back on.
---@type table<string, { passes: string, may_enable: boolean? }>
local FLAGS = {
  ["-fauto-inc-dec"] = { passes = "rtl%-auto_inc_dec" },
  ["-fcprop-registers"] = { passes = "rtl%-cprop_hardreg", may_enable = true },
  ["-fforward-propagate"] = { passes = "rtl%-fwprop%d", may_enable = true },
  ["-fgcse"] = { passes = "rtl%-cprop%d rtl%-hoist" },
  ["-fif-conversion"] = { passes = "rtl%-ce[12]", may_enable = true },
  ["-fif-conversion2"] = { passes = "rtl%-ce3", may_enable = true },
  ["-fivopts"] = { passes = "tree%-ivopts", may_enable = true },
  ["-fmove-loop-invariants"] = { passes = "rtl%-loop2_invariant", may_enable = true },
  ["-foptimize-sibling-calls"] = { passes = "tree%-tailc" },
  ["-freorder-blocks"] = { passes = "rtl%-bbro" },
  ["-frerun-cse-after-loop"] = { passes = "rtl%-cse2", may_enable = true },
  ["-fschedule-insns2"] = { passes = "rtl%-sched2", may_enable = true },
  ["-fsplit-wide-types"] = { passes = "rtl%-subreg%d" },
  ["-fssa-phiopt"] = { passes = "tree%-phiopt%d", may_enable = true },
  ["-fthread-jumps"] = { passes = "tree%-thread%l*%d" },
  ["-ftree-ch"] = { passes = "tree%-ch%d?", may_enable = true },
  ["-ftree-dominator-opts"] = { passes = "tree%-dom%d", may_enable = true },
  ["-ftree-forwprop"] = { passes = "tree%-forwprop%d", may_enable = true },
  ["-ftree-fre"] = { passes = "tree%-fre%d" },
  ["-ftree-loop-im"] = { passes = "tree%-lim%d", may_enable = true },
  ["-ftree-loop-ivcanon"] = { passes = "tree%-ivcanon", may_enable = true },
  ["-ftree-loop-optimize"] = { passes = "tree%-loop", may_enable = true },
  ["-ftree-pre"] = { passes = "tree%-pre" },
  ["-ftree-reassoc"] = { passes = "tree%-reassoc%d", may_enable = true },
  ["-ftree-scev-cprop"] = { passes = "tree%-sccp", may_enable = true },
  ["-ftree-sink"] = { passes = "tree%-sink%d?", may_enable = true },
  ["-ftree-slsr"] = { passes = "tree%-slsr", may_enable = true },
  ["-ftree-vrp"] = { passes = "tree%-vrp%d" },
}

---@type table<string, string[]>
local known = {}

--- The flag and the function that a parameter is for; nil if it is not for a function.
---@param name string
---@return string? flag
---@return string? function_name
function gcc_passes.read(name)
  local flag, function_name = name:match("^fn:([^:]*):([%a_][%w_.]*)$")
  if FLAGS[flag] then
    return flag, function_name
  end
end

--- The passes that a gcc runs at -Os once it has inlined, in order.
---@param program string
---@return string[]
local function late_passes(program)
  known[program] = known[program]
    or discovery.remembered(program, "passes after inlining", function()
      local argv = { program, "-Os", "-fdump-passes", "-xc", "-S", "-", "-o", "-" }
      local listed, passes = process.run(argv, { input = "void f(void) {}", timeout = 60 }).stderr, {}
      -- The passes between these two are those of -Og and of transactional memory.
      local before, after = listed:match("ipa%-simdclone(.-)tree%-uncprop1.-tree%-optimized(.*)")
      for name in (before and before .. after or ""):gmatch("(%S+)%s*:%s*ON") do
        table.insert(passes, name)
      end
      return passes
    end)
  return known[program]
end

---@param passes string[]
---@param flag string
---@return string[]
local function passes_of(passes, flag)
  local patterns = text.words(FLAGS[flag].passes)
  return lists.filter(passes, function(pass)
    return lists.any(patterns, function(pattern)
      return pass:find("^" .. pattern .. "$")
    end)
  end)
end

--- Lets a space take `fn:FLAG:NAME`, with those values of the flag that it takes for a whole unit.
---@param space lope.Parameters
---@param program string
---@param judge lope.Judge
function gcc_passes.offer(space, program, judge)
  local passes, offered = late_passes(program), {}
  for flag, row in pairs(FLAGS) do
    local parameter = space.by_name[flag]
    local values = lists.filter(parameter and passes_of(passes, flag)[1] and parameter.values or {}, function(value)
      return value == "off" or value == "on" and row.may_enable
    end)
    offered[flag] = values[1] and values
  end
  function space.unlisted(name)
    local flag = gcc_passes.read(name)
    local values = lists.filter(offered[flag] or {}, function(value)
      return not judge(name, value)
    end)
    return values[1] and { name = name, kind = "enum", values = lists.join({ "default" }, values), default = "default" }
  end
  function space.describes(name, value)
    local flag = gcc_passes.read(name)
    return flag and space:describe(flag, value)
  end
  for _, flag in ipairs(lists.keys(offered)) do
    space.by_name[flag].is_for_functions = true
    local family = space.unlisted(("fn:%s:FUNCTION"):format(flag))
    if family then
      table.insert(space.families, lists.merge(family, { description = ("Sets %s for one function."):format(flag) }))
    end
  end
end

--- The words for the settings of single functions.
---@param program string
---@param settings table<string, any> Only those for functions count.
---@return string[]
function gcc_passes.words(program, settings)
  local functions = {}
  for _, name in ipairs(lists.keys(settings)) do
    local flag, function_name = gcc_passes.read(name)
    local verb = ({ on = "enable", off = "disable" })[settings[name]]
    if flag and verb then
      local key = verb .. " " .. flag
      functions[key] = functions[key] or {}
      table.insert(functions[key], function_name)
    end
  end
  local words, passes = {}, next(functions) and late_passes(program) or {}
  for _, key in ipairs(lists.keys(functions)) do
    local verb, flag = key:match("(%S+) (%S+)")
    for _, pass in ipairs(passes_of(passes, flag)) do
      table.insert(words, ("-f%s-%s=%s"):format(verb, pass, table.concat(functions[key], ",")))
    end
  end
  return words
end

return gcc_passes
