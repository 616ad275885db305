--- One program as the inliner gets it: which call sites are left to LLVM, and the stock commands that build it.
local Auditor = require("lope.safety.auditor")
local Channel = require("lope.inline.channel")
local Plan = require("lope.plan")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local graph = require("lope.util.graph")
local lists = require("lope.util.lists")

---@class lope.InlineModule
---@field llvm lope.LlvmSession The same program in the llvm environment, which can link, run and audit it.
---@field channel_options lope.ChannelOptions
---@field is_offered table<string, boolean> Whether the calls of a function are offered, by its name.
---@field private made_auditor lope.Auditor?
---@field start lope.InlinePosition? Kept by the first session.
local Module = {}
Module.__index = Module

Module.TIME_LIMIT, Module.MEMORY_LIMIT = 60, 4 << 30

--- Whether a function with one of these traits is inlined must not change. LLVM decides that by its size,
--- so the calls inside it must not change either.
local SENSITIVE_TRAITS = { "reads-frame", "assembly", "naked" }

--- Says of each function whether its calls may be given any answer.
---@param space lope.EditSpace
---@return table<string, boolean>
local function survey(space)
  local summary, protection = space.program.summary, space:protection()
  local function inlinable(caller)
    return lists.gather(caller.calls, function(name)
      local callee = summary.by_name[name]
      return callee and not callee.traits.noinline and callee
    end)
  end
  local sensitive = lists.filter(summary.functions, function(defined)
    return lists.any(SENSITIVE_TRAITS, function(trait)
      return defined.traits[trait]
    end)
  end)
  local within = graph.reach(lists.join(sensitive, protection.kept), inlinable)
  local holders = graph.reach(sensitive, graph.reverse(summary.functions, inlinable))
  local is_offered, is_whole_file_fixed = {}, space:judge()("decision", true)
  for _, defined in ipairs(summary.functions) do
    local is_protected = protection:lacks(defined, "inline") or protection:lacks(defined, "noinline")
    is_offered[defined.name] = not (is_whole_file_fixed or is_protected or within[defined] or holders[defined])
  end
  return is_offered
end

---@param llvm lope.LlvmSession
---@param options table Those of lope.make.
---@return lope.InlineModule
function Module.new(llvm, options)
  local program = llvm.program
  local flag = compiler_flags.find(program.flags, compiler_flags.untunable)
  if flag then
    errors.fail("the inliner cannot be driven in a build with %s; leave the flag out", flag)
  end
  local module, is_offered = program.bitcode, survey(llvm.space)
  if program:size_attributes()[1] then
    local plan = Plan.new(program.benchmark.directory)
    module = plan:recipe(program:add_marked_module(plan)):build("'" .. program.benchmark.name .. "'")
  end
  local channel_options = {
    clang = compiler_flags.without(program:clang(), { "%-x" }),
    module = module,
    directory = program.benchmark.directory,
    time_limit = options.time_limit or Module.TIME_LIMIT,
    memory_limit = options.memory_limit or Module.MEMORY_LIMIT,
    names_callees = lists.any(program.summary.functions, function(defined)
      return not is_offered[defined.name]
    end),
  }
  return setmetatable({ llvm = llvm, channel_options = channel_options, is_offered = is_offered }, Module)
end

--- Whether the call that a remark is about may be given any answer. The name runs into the digits after it,
--- so every reading of it must be offered. A call whose callee cannot be told is not.
---@param remark string?
---@return boolean
function Module:offers(remark)
  local name, is_known = (remark or ""):gsub("%a+$", ""), false
  while name:find("[%d-]$") do
    name = name:sub(1, -2)
    if self.is_offered[name] == false then
      return false
    end
    is_known = is_known or self.is_offered[name] == true
  end
  return is_known
end

--- Compares objects with clang -Oz's. An inline function of C++ is in an object only while that calls it,
--- so such symbols may come and go with the answers.
---@return lope.Auditor
function Module:auditor()
  if not self.made_auditor then
    local program, discardable = self.llvm.program, {}
    for _, defined in ipairs(program.summary.functions) do
      discardable[defined.name] = defined.traits.discardable
    end
    local options = lists.merge(self.llvm.space:audit_options(), { discardable = discardable })
    self.made_auditor = Auditor.new(program:baseline(), options)
  end
  return self.made_auditor
end

--- The stock commands that compile the program with a whole list of answers.
---@param answers lope.Answers
---@param flags string[]? For another output than the object.
---@return lope.Recipe
function Module:recipe(answers, flags)
  local program = self.llvm.program
  local plan = Plan.new(program.benchmark.directory)
  local input = program:add_marked_module(plan)
  plan.files["answers.in"] = Channel.encode(answers)
  local words = lists.join(self.channel_options.clang, Channel.flags(Plan.own("answers")), flags or { "-c" })
  plan:add("compile", Plan.OBJECT, { word = lists.join(words, { "-x", "ir" }), input = { input } })
  local recipe = plan:recipe(Plan.OBJECT)
  -- If an edited source asks more questions, LLVM would wait for ever. These zeros answer "keep".
  table.insert(recipe.steps, 1, { "truncate", "--size=+8M", recipe.temporary("answers.in") })
  return recipe
end

return Module
