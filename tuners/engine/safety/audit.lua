--- Compares a candidate's machine code with the baseline's, and says why it may not take its place.
---
--- Most firmware cannot run where it is tuned, and nobody can prove two programs equal. But a program
--- relies on some things that the language does not promise and the optimiser does not know: that a
--- function in RAM calls nothing in flash, or that a tail call keeps the stack flat. Each rule reads one
--- such property from both files, and refuses a candidate that has lost what the baseline had.
---
--- A rule needs no knowledge of what the program is meant to do, because the user's own build is the
--- standard. Each errs towards refusing, since that costs only bytes, and code that cannot be read is
--- refused too. docs/safety.md lists the rules, and what they leave out.
local compiler_flags = require("lope.compiler_flags")
local crossings = require("lope.safety.crossings")
local graph = require("lope.util.graph")
local library = require("lope.safety.library")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local placement = require("lope.safety.placement")
local startup = require("lope.safety.startup")
local zoning = require("lope.safety.zoning")

---@class lope.AuditOptions
---@field freestanding boolean? No library will supply a new symbol.
---@field linkable table<string, any>? If given, exactly these may be new undefined symbols.
---@field handlers table<string, any>? Naked functions and handlers, whose code may not show what they are.
---@field only_called table<string, any>? Local functions whose address is never taken.
---@field discardable table<string, any>? Inline functions, of which each file that needs one has its own copy.
---@field is_linked_next boolean? The object's link is tried and audited too, which shows what it must define.
---@field prebuilt table<string, any>? The symbols of an image that come from machine code which the build has not made.
---@field is_whole_program boolean? Nothing outside the object refers to its symbols, but for main.
---@field image boolean? The files are linked, so unused symbols may come and go.
---@field regions lope.Region[]? The linker script's. Without them, they are inferred from the image's addresses.

--- It gives a fault and the function that it blames, or nothing.
---@alias lope.AuditRule fun(tuned: lope.Listing, baseline: lope.Listing, options: lope.AuditOptions): string?, string?

local audit = { explicit_sections = zoning.explicit_sections }

local counterpart = listing.counterpart

--- Whether these flags build a program that may have no library.
---@param flags string[]
---@return boolean
function audit.is_freestanding(flags)
  return compiler_flags.find(flags, { "%-ffreestanding$", "%-nostdlib$", "%-nodefaultlibs$" }) ~= nil
end

--- What other files can see: a description of each symbol, by name.
---@param file lope.Listing
---@param options lope.AuditOptions
---@return table<string, string>
local function interface(file, options)
  if options.image then
    return file.dynamic
  end
  local described = {}
  for _, name in ipairs(file.object.exports) do
    local symbol = file.by_name[name]
    -- Every object that needs one of these, or an inline function of C++, has its own copy.
    local is_inline = options.is_linked_next and name:find("^_Z") and symbol and symbol.binding == "weak"
    if not name:find("^DW%.ref%.") and not is_inline then
      described[name] = symbol and ("%s %s"):format(symbol.binding, symbol.visibility) or "global"
    end
  end
  return described
end

---@type lope.AuditRule
local function symbols(tuned, baseline, options)
  local before, after = interface(baseline, options), interface(tuned, options)
  if options.is_whole_program then
    before, after = { main = before.main }, { main = after.main }
  end
  for name in pairs(options.discardable or {}) do
    if not (before[name] and after[name]) then
      before[name], after[name] = nil, nil
    end
  end
  for _, name in ipairs(lists.keys(lists.merge(before, after))) do
    if not after[name] then
      return ("it loses the exported symbol %s"):format(name)
    elseif not before[name] then
      return ("it adds the exported symbol %s"):format(name)
    elseif before[name] ~= after[name] then
      return ("it makes %s %s, where the baseline's is %s"):format(name, after[name], before[name])
    end
  end
end

--- The name of the first function that calls a symbol.
---@param file lope.Listing
---@param name string
---@return string?
local function caller_of(file, name)
  local caller = lists.find(file.routines, function(routine)
    return lists.index(lists.pluck(routine.edges, "name"))[name]
  end)
  return caller and caller.name
end

---@type lope.AuditRule
local function undefined(tuned, baseline, options)
  for _, name in ipairs(lists.difference(tuned.object.undefined, baseline.object.undefined)) do
    local is_supplied = library.has(name:match("^[^@]*")) and not options.freestanding
    is_supplied = is_supplied or options.is_linked_next == true and library.is_shared_prologue(name)
    if options.linkable then
      is_supplied = options.linkable[name] ~= nil
    end
    if not is_supplied then
      return ("it needs the symbol %s, which the baseline does not"):format(name), caller_of(tuned, name)
    end
  end
end

--- A WebAssembly module's host supplies what the baseline imports, and is not known to have more.
---@type lope.AuditRule
local function imports(tuned, baseline)
  local layout = tuned.memory.layout
  local known = lists.index(lists.pluck(baseline.memory.layout.dynamic_symbols, "name"))
  for _, symbol in ipairs(layout.machine == "wasm" and layout.dynamic_symbols or {}) do
    if symbol.is_undefined and not known[symbol.name] then
      return ("it imports %s, which the baseline does not"):format(symbol.name), caller_of(tuned, symbol.name)
    end
  end
end

--- The baseline's blind spot is known beforehand, and edits are withheld for it. A new one is not.
---@type lope.AuditRule
local function readable_file(tuned, baseline)
  return not baseline.blind_spot and tuned.blind_spot or nil
end

--- An instruction that LLVM does not know may be a call. It is safe only where the baseline has it too.
---@type lope.AuditRule
local function readable_functions(tuned, baseline)
  for _, routine in ipairs(tuned.routines) do
    local twin = routine.unreadable ~= "" and counterpart(routine, tuned, baseline)
    if routine.unreadable ~= (twin and twin.unreadable or "") then
      return ("%s has an instruction that the audit cannot read"):format(routine.name), routine.name
    end
  end
end

--- A function from a routine to those that it reaches by this flow, or by either.
---@param flow "call"|"jump"|nil
---@return lope.Successors
local function targets(flow)
  return function(routine)
    local reached = {}
    for _, edge in ipairs(routine.edges) do
      if edge.to and edge.offset == 0 and edge.flow == (flow or edge.flow) then
        table.insert(reached, edge.to)
      end
    end
    return reached
  end
end

--- Whether the hardware enters a routine. A naked handler of AVR's is known only by its name.
---@param routine lope.Routine
---@return boolean
function audit.is_handler(routine)
  return routine.counts["special return"] ~= nil
    or lists.any(routine.names, function(name)
      return name:find("^__vector_%w+$")
    end)
end

--- The routines that call or jump to each handler, by the handler's name.
---@param file lope.Listing
---@param named table<string, any>
---@return table<string, lope.Routine[]>
local function handler_callers(file, named)
  local callers, handlers = {}, lists.index(lists.filter(file.routines, audit.is_handler))
  for _, routine in ipairs(file.routines) do
    for _, edge in ipairs(routine.edges) do
      if named[edge.name] or handlers[edge.to] then
        callers[edge.name] = lists.join(callers[edge.name] or {}, { routine })
      end
    end
  end
  return callers
end

--- A program may call a naked function, and inlining moves that call. So a caller is new only if the
--- baseline has no path from it to the handler.
---@type lope.AuditRule
local function handler_calls(tuned, baseline, options)
  local named = options.handlers or {}
  local before, after = handler_callers(baseline, named), handler_callers(tuned, named)
  for _, name in ipairs(lists.keys(after)) do
    local reached_it = graph.reach(before[name] or {}, graph.reverse(baseline.routines, targets()))
    for _, caller in ipairs(after[name]) do
      local twin = counterpart(caller, tuned, baseline)
      local was_inlined = not twin and before[name] and not named[caller.name]
      if not reached_it[twin] and not was_inlined then
        return ("%s reaches the handler %s, and in the baseline it does not"):format(caller.name, name), caller.name
      end
    end
  end
end

---@type lope.AuditRule
local function gained_special_return(tuned, baseline)
  for _, routine in ipairs(tuned.routines) do
    local twin = routine.counts["special return"] and counterpart(routine, tuned, baseline)
    if routine.counts["special return"] and not (twin and twin.counts["special return"]) then
      return ("%s returns as a handler does, and in the baseline it does not"):format(routine.name), routine.name
    end
  end
end

---@type lope.AuditRule
local function lost_special_return(tuned, baseline)
  for _, routine in ipairs(baseline.routines) do
    local twin = routine.counts["special return"] and counterpart(routine, baseline, tuned)
    if twin and not twin.counts["special return"] then
      return ("%s no longer returns as a handler does"):format(routine.name), routine.name
    end
  end
end

--- How each routine leaves for code that may jump back to it: by a pointer, round a cycle of jumps,
--- or into another file. If those jumps become calls, a loop that ran in constant stack overflows it.
---@param file lope.Listing
---@return table<lope.Routine, { jump: integer, call: integer }>
function audit.open_exits(file)
  local function is_foreign(edge)
    return not edge.to and not library.has(edge.name)
  end
  local starts = lists.filter(file.routines, function(routine)
    -- A routine of the compiler's own jumps through a pointer only to finish a switch or a prologue.
    return routine.counts["indirect jump"] and not library.has(routine.name)
      or lists.any(routine.edges, function(edge)
        return edge.flow == "jump" and is_foreign(edge)
      end)
  end)
  for routine in pairs(graph.cycles(file.routines, targets("jump"))) do
    table.insert(starts, routine)
  end
  local is_open, exits = graph.reach(starts, graph.reverse(file.routines, targets("jump"))), {}
  for _, routine in ipairs(file.routines) do
    local counts = { jump = routine.counts["indirect jump"] or 0, call = routine.counts["indirect call"] or 0 }
    for _, edge in ipairs(routine.edges) do
      if edge.offset == 0 and (is_foreign(edge) or is_open[edge.to]) then
        counts[edge.flow] = counts[edge.flow] + 1
      end
    end
    exits[routine] = counts
  end
  -- The outliner may move a function's last call away, and the function then jumps there. The call is still its own.
  for _, routine in ipairs(file.routines) do
    for _, edge in ipairs(routine.edges) do
      if edge.to and edge.to ~= routine and edge.to.name:find("^OUTLINED_FUNCTION_") then
        exits[routine].call = exits[routine].call + exits[edge.to].call
      end
    end
  end
  return exits
end

--- The routines that a loop of jumps could pass through. Every other is only ever entered by a call.
---@param file lope.Listing
---@param only_called table<string, any>
---@return table<lope.Routine, any>
local function on_loops(file, only_called)
  local cycles = graph.cycles(file.routines, targets("jump"))
  local entries = lists.filter(file.routines, function(routine)
    return cycles[routine] or lists.any(routine.names, function(name)
      return not only_called[name]
    end)
  end)
  return graph.reach(entries, targets("jump"))
end

---@type lope.AuditRule
local function tail_calls(tuned, baseline, options)
  local before, after = audit.open_exits(baseline), audit.open_exits(tuned)
  local may_loop = on_loops(baseline, options.only_called or {})
  for _, routine in ipairs(baseline.routines) do
    local old, new = before[routine], before[routine].jump > 0 and after[counterpart(routine, baseline, tuned)]
    if new and may_loop[routine] and new.jump < old.jump and new.call > old.call and routine.name ~= "main" then
      return ("a tail call of %s becomes a call, so the stack may grow"):format(routine.name), routine.name
    end
  end
end

--- How many calls, and not jumps, each recursive routine makes into its own cycle.
---@param file lope.Listing
---@return table<lope.Routine, integer>
---@return table<lope.Routine, lope.Routine[]> cycles
local function recursive_calls(file)
  local cycles, counts = graph.cycles(file.routines, targets()), {}
  for routine, members in pairs(cycles) do
    counts[routine] = #lists.filter(targets("call")(routine), function(callee)
      return cycles[callee] == members
    end)
  end
  return counts, cycles
end

---@type lope.AuditRule
local function recursion(tuned, baseline)
  local before, old_cycles = recursive_calls(baseline)
  local after, new_cycles = recursive_calls(tuned)
  local function total(counts, members)
    local sum = 0
    for _, member in ipairs(members) do
      sum = sum + counts[member]
    end
    return sum
  end
  for _, routine in ipairs(tuned.routines) do
    local members = new_cycles[routine]
    if members and members[1] == routine then
      local allowed, was_alone = 0, false
      for _, member in ipairs(members) do
        local old = old_cycles[counterpart(member, tuned, baseline)]
        if old then
          allowed, was_alone = math.max(allowed, total(before, old)), #old == 1
        end
      end
      -- Inlining moves calls around a larger cycle, so only one of a single function can be counted.
      local calls = total(after, members)
      if calls > allowed and (allowed == 0 or was_alone and #members == 1) then
        return ("%s gains a recursive call"):format(routine.name), routine.name
      end
    end
  end
end

---@param file lope.Listing
---@param flow lope.Flow
---@return lope.Routine?
local function first_with(file, flow)
  return lists.find(file.routines, function(routine)
    return routine.counts[flow]
  end)
end

---@type lope.AuditRule
local function landing_pads(tuned, baseline)
  for _, routine in ipairs(baseline.routines) do
    local twin = routine.guard and tuned.routine[routine.name] and counterpart(routine, baseline, tuned)
    if twin and not twin.guard then
      return ("%s no longer starts with %s"):format(routine.name, routine.guard), routine.name
    end
  end
end

---@type lope.AuditRule
local function return_thunk(tuned, baseline)
  local always_uses_thunk = baseline.by_name.__x86_return_thunk and not first_with(baseline, "return")
  local plain = always_uses_thunk and first_with(tuned, "return")
  if plain then
    return ("%s returns without the return thunk"):format(plain.name), plain.name
  end
end

---@type lope.AuditRule
local function unwind_tables(tuned, baseline)
  for _, table_name in ipairs({ ".eh_frame", ".ARM.exidx" }) do
    if baseline.sections[table_name] and tuned.routines[1] and not tuned.sections[table_name] then
      return ("it loses the unwind table %s"):format(table_name)
    end
  end
end

--- Where two would refuse a file, the one with the plainer reason comes first.
---@type lope.AuditRule[]
local RULES = {
  readable_file,
  symbols,
  imports,
  undefined,
  startup.constructors,
  startup.entry,
  startup.vectors,
  startup.weak_defaults,
  readable_functions,
  placement.region_departures,
  placement.region_arrivals,
  placement.section_members,
  placement.section_order,
  crossings.region_calls,
  crossings.section_calls,
  crossings.region_constants,
  crossings.section_constants,
  crossings.region_constant_count,
  crossings.section_constant_count,
  crossings.region_pointers,
  crossings.section_pointers,
  placement.unread_code,
  handler_calls,
  gained_special_return,
  lost_special_return,
  tail_calls,
  recursion,
  landing_pads,
  return_thunk,
  unwind_tables,
}

--- Why `tuned` may not replace `baseline`, and the function that is to blame if one is; nil if it may.
---@type lope.AuditRule
function audit.fault(tuned, baseline, options)
  for _, rule in ipairs(RULES) do
    local fault, blamed = rule(tuned, baseline, options)
    if fault then
      return fault, blamed and listing.original(blamed)
    end
  end
end

return audit
