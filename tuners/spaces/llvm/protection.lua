--- Says which functions of a module may not be given which edits, and why.
---
--- An edit that is safe for most code can break some: to drop tail calls overflows the stack of a loop that
--- is made of them. Each such edit names what it needs of a function, and this file finds the functions
--- that lack each need, from their traits and from the graph of calls.
---
--- The module is not yet optimised, and the edits decide what will be inlined where. So a function counts as
--- doing all that any function which may be inlined into it does. That withholds some edits needlessly, but
--- it holds for every configuration.
local alias_types = require("lope.llvm.alias_types")
local graph = require("lope.util.graph")
local instructions = require("lope.safety.instructions")
local library = require("lope.safety.library")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- What an edit may need of a function:
---
---   plain     nothing about it is unknown to Lope, and --keep does not name it
---   frame     it has no inline assembly, which may use the frame register
---   tail      none of its tail calls can be part of a loop
---   inline    it may be forced into its callers
---   noinline  it may be kept out of its callers
---   merge     another function with the same code may stand in for it
---   outline   parts of it may move to other functions
---   move      its code may be generated apart from the rest
---@alias lope.FunctionNeed "plain"|"frame"|"tail"|"inline"|"noinline"|"merge"|"outline"|"move"

---@class lope.Protection
---@field hazards lope.Hazards
---@field kept lope.DefinedFunction[]
---@field handlers table<string, boolean> Naked functions and interrupt handlers, by name.
---@field blind_spot string? What the audit cannot read in this target's code.
---@field private refusals table<lope.FunctionNeed, table<lope.DefinedFunction, string>>
local Protection = {}
Protection.__index = Protection

local IS_PLACED = "is in an explicit section or a special region"

--- The hazards that one function's trait makes, with what is then true of that function.
local HAZARDOUS_TRAITS = {
  volatile_blocks = { "volatile-block", "copies or fills a volatile structure" },
  dynamic_stack = { "dynamic-stack", "allocates stack as it runs" },
}

--- Whether an attribute can be given to a function of this name. The file of attributes cannot quote.
---@param name string
---@return boolean
function Protection.is_nameable(name)
  return name:find("^[%w_.$]+$") ~= nil
end

--- A module's graph of calls.
---@class lope.CallGraph
---@field functions lope.DefinedFunction[]
---@field callees lope.Successors
---@field inlinable lope.Successors The callees that may be inlined.
---@field tails lope.Successors The callees that may be reached by a tail call.

---@param summary lope.ModuleSummary
---@return lope.CallGraph
local function call_graph(summary)
  local function defined(names)
    local found = {}
    for _, name in ipairs(names) do
      if summary.by_name[name] then
        table.insert(found, summary.by_name[name])
      end
    end
    return found
  end
  local calls = { functions = summary.functions }
  function calls.callees(caller)
    return defined(caller.calls)
  end
  function calls.tails(caller)
    return defined(caller.tails)
  end
  function calls.inlinable(caller)
    return lists.filter(defined(caller.calls), function(callee)
      return not callee.traits.noinline
    end)
  end
  return calls
end

---@param functions lope.DefinedFunction[]
---@param trait string
---@return lope.DefinedFunction[]
local function having(functions, trait)
  return lists.filter(functions, function(defined)
    return defined.traits[trait]
  end)
end

--- The functions whose tail calls may lead back to them: by a pointer, a cycle or another file. A loop
--- of jumps must also enter a function by a jump, so a static one that is only ever called is on none.
---@param calls lope.CallGraph
---@param summary lope.ModuleSummary
---@return table<lope.DefinedFunction, boolean>
local function tail_loops(calls, summary)
  local cycles = graph.cycles(calls.functions, calls.tails)
  local starts = lists.filter(calls.functions, function(defined)
    return defined.traits["indirect-tail"]
      or cycles[defined]
      or lists.any(defined.tails, function(name)
        return not summary.by_name[name] and not library.has(name)
      end)
  end)
  local entries = lists.filter(calls.functions, function(defined)
    return cycles[defined] or not defined.traits.internal or defined.traits.addressed
  end)
  local is_jumped_to, found = graph.reach(entries, calls.tails), {}
  for defined in pairs(graph.reach(starts, graph.reverse(calls.functions, calls.tails))) do
    found[defined] = is_jumped_to[defined] and true or nil
  end
  found[summary.by_name.main or {}] = nil
  return found
end

--- Marks these functions as lacking some needs. The first reason for each is kept.
---@private
---@param members table<lope.DefinedFunction, any>
---@param lacking string The needs, as words.
---@param why string What is true of each.
function Protection:refuse(members, lacking, why)
  for _, need in ipairs(text.words(lacking)) do
    local refusals = self.refusals[need] or {}
    for member in pairs(members) do
      refusals[member] = refusals[member] or ("%s %s"):format(member.name, why)
    end
    self.refusals[need] = refusals
  end
end

--- The reason for the first function that lacks a need and passes a test.
---@private
---@param functions lope.DefinedFunction[]
---@param need lope.FunctionNeed
---@param test (fun(defined: lope.DefinedFunction): any)?
---@return string?
function Protection:first(functions, need, test)
  for _, defined in ipairs(functions) do
    if self:lacks(defined, need) and (not test or test(defined)) then
      return self:lacks(defined, need)
    end
  end
end

--- Whether a function has a stack protector. Its level is the last word of its `target`.
---@param defined lope.DefinedFunction
---@return boolean
local function is_protected(defined)
  return not defined.target:find(" 0$")
end

---@private
---@param calls lope.CallGraph
---@param placed lope.DefinedFunction[]
function Protection:survey_inlining(calls, placed)
  local functions = calls.functions
  local has_dynamic_stack = having(functions, "dynamic-stack")[1] ~= nil
  local helpers = graph.reach(placed, calls.inlinable)
  self:refuse(lists.index(placed), "inline merge outline move", IS_PLACED)
  self:refuse(helpers, "noinline", "may be inlined into an explicit section or a special region")
  for _, caller in ipairs(functions) do
    for _, callee in ipairs(calls.callees(caller)) do
      if callee.target ~= caller.target then
        self:refuse(
          { [callee] = true },
          "inline noinline",
          "has a caller with other target features or another stack protector"
        )
      end
      -- LLVM inlines a protected function into an unprotected one, and the protection is then lost.
      if is_protected(callee) and not is_protected(caller) and not callee.traits.noinline then
        self.hazards.fixed_inlining = ("%s would lose its stack protector inside %s"):format(callee.name, caller.name)
      end
    end
  end
  for _, defined in ipairs(functions) do
    local has = defined.traits
    local is_free = not has.noinline and not has.alwaysinline and defined.uses > 0
    if is_free and helpers[defined] then
      self.hazards.fixed_inlining = defined.name .. " " .. IS_PLACED .. ", or is called from one"
    elseif is_free and has.assembly and has_dynamic_stack then
      self.hazards.fixed_inlining = defined.name .. " has assembly that may use a caller's frame register"
    elseif is_free and has["reads-frame"] then
      self.hazards.fixed_inlining = defined.name .. " reads its own frame or return address"
    end
  end
end

--- Withholds what only the audit could show to be right, on a target whose code it cannot read.
---@private
---@param functions lope.DefinedFunction[]
function Protection:allow_for_blind_spot(functions)
  local hazards, why = self.hazards, self.blind_spot
  self:refuse(lists.index(functions), "tail merge outline", "is not audited, as " .. why)
  for _, hazard in ipairs({ "tail_loops", "mergeable", "unshielded", "handlers" }) do
    hazards[hazard] = hazards[hazard] or why
  end
  if hazards.placed then -- Any edit might make it call a helper.
    hazards.kept_whole = ("%s, and %s"):format(hazards.placed, why)
  end
end

---@param summary lope.ModuleSummary
---@param keep table<string, any> The names of the functions that stay as the user's flags build them.
---@param placed_names table<string, any>? Those of the functions that the linker puts in a special region.
---@return lope.Protection
function Protection.new(summary, keep, placed_names)
  local self = setmetatable({ refusals = {}, hazards = {}, handlers = {} }, Protection)
  local calls, functions = call_graph(summary), summary.functions
  local inliners = graph.reverse(functions, calls.inlinable)
  local function holding(trait)
    return graph.reach(having(functions, trait), inliners)
  end
  self.kept = lists.filter(functions, function(defined)
    return keep[defined.name]
  end)
  local everything = "plain frame tail inline noinline merge outline move"
  self:refuse(lists.index(self.kept), everything, "is named by --keep")
  self:refuse(lists.index(having(functions, "unknown")), everything, "uses a feature that Lope does not know")
  self:refuse(holding("unknown"), "frame tail merge outline move", "may hold code that Lope does not know")
  self:refuse(holding("assembly"), "frame merge inline move", "may hold inline assembly")
  self:refuse(holding("own-address"), "merge", "may use its own address")
  self:refuse(lists.index(having(functions, "replaceable")), "merge", "may be replaced by another definition")
  self:refuse(lists.index(having(functions, "shared")), "move", "may have a copy in other files")
  self:refuse(lists.index(having(functions, "anchored")), "move", "has an alias, or is marked to be retained")
  local loops = tail_loops(calls, summary)
  self:refuse(loops, "tail", "may need its tail calls to keep the stack flat")
  -- Merging modules adds a number to a static function's name, which the user's image may lack.
  local placed = lists.filter(functions, function(defined)
    local names = placed_names or {}
    return defined.traits.section or names[defined.name] or names[defined.name:gsub("%.%d+$", "")]
  end)
  self:survey_inlining(calls, placed)

  for _, defined in ipairs(functions) do
    self.handlers[defined.name] = (defined.traits.naked or defined.traits.handler) and true
  end
  local function is_unnameable(defined)
    return not Protection.is_nameable(defined.name)
  end
  local hazards = self.hazards
  hazards.tail_loops = self:first(functions, "tail", function(defined)
    return loops[defined] or defined.traits["reads-frame"]
  end)
  hazards.mergeable = self:first(functions, "merge") or alias_types.mixed(summary)
  hazards.unshielded = self:first(functions, "merge", is_unnameable) or alias_types.mixed(summary, is_unnameable)
  hazards.placed = placed[1] and ("%s %s"):format(placed[1].name, IS_PLACED)
  for hazard, trait in pairs(HAZARDOUS_TRAITS) do
    local holder = having(functions, trait[1])[1]
    hazards[hazard] = holder and ("%s %s"):format(holder.name, trait[2])
  end
  if summary.by_name.memcpy or summary.by_name.memset or summary.by_name.memmove then
    hazards.own_library = "it defines memcpy, memset or memmove"
  end
  if text.has_any(summary.triple, { "^thumb", "^arm", "^aarch64" }) then
    hazards.exclusives = self:first(functions, "frame")
  elseif not text.has_any(summary.triple, { "^x86", "^i%d86", "^riscv", "^wasm" }) then
    hazards.unfamiliar = "its target is " .. summary.triple
  end
  hazards.guarded = summary.guarded and "the code has landing pads or guarded returns" or nil
  hazards.kept = self.kept[1] and self:lacks(self.kept[1], "plain")
  if not instructions.reads_triple(summary.triple) then
    self.blind_spot = instructions.unread(summary.triple:match("^[^-]*"))
    self:allow_for_blind_spot(functions)
  end
  return self
end

--- Why a function lacks what an edit needs; nil if it has it.
---@param defined lope.DefinedFunction
---@param need lope.FunctionNeed
---@return string?
function Protection:lacks(defined, need)
  return self.refusals[need][defined]
end

return Protection
