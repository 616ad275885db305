--- Compares a candidate's machine code with the baseline's, and says why it may not take its place.
--- Each rule errs towards refusing, since that costs only bytes.
local compiler_flags = require("lope.compiler_flags")
local graph = require("lope.util.graph")
local library = require("lope.safety.library")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")

---@class lope.AuditOptions
---@field freestanding boolean? No library will supply a new symbol.
---@field linkable table<string, any>? If given, exactly these may be new undefined symbols.
---@field handlers table<string, any>? Naked functions and handlers, whose code may not show what they are.
---@field only_called table<string, any>? Local functions whose address is never taken.
---@field is_linked_next boolean? The object's link is tried and audited too, which shows what it must define.
---@field image boolean? The files are linked, so unused symbols may come and go.

---@alias lope.AuditRule fun(tuned: lope.Listing, baseline: lope.Listing, options: lope.AuditOptions): string?

local audit = {}

--- Whether these flags build a program that may have no library.
---@param flags string[]
---@return boolean
function audit.is_freestanding(flags)
  return compiler_flags.find(flags, { "%-ffreestanding$", "%-nostdlib$", "%-nodefaultlibs$" }) ~= nil
end

--- The routine of another listing that goes by one of this one's names.
---@param routine lope.Routine
---@param other lope.Listing
---@return lope.Routine?
local function counterpart(routine, other)
  local found = other.routine[routine.name]
  for _, name in ipairs(routine.names) do
    found = found or other.routine[name]
  end
  return found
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

---@type lope.AuditRule
local function undefined(tuned, baseline, options)
  for _, name in ipairs(lists.difference(tuned.object.undefined, baseline.object.undefined)) do
    local is_supplied = library.has(name:match("^[^@]*")) and not options.freestanding
    if options.linkable then
      is_supplied = options.linkable[name] ~= nil
    end
    if not is_supplied then
      return ("it needs the symbol %s, which the baseline does not"):format(name)
    end
  end
end

--- The functions and data of each explicit section, in order.
---@param file lope.Listing
---@return table<string, lope.ListedSymbol[]>
function audit.explicit_sections(file)
  local held, compilers_own = {}, {}
  for _, symbol in ipairs(file.symbols) do
    if symbol.kind == "F" or symbol.kind == "O" then
      held[symbol.section] = held[symbol.section] or {}
      table.insert(held[symbol.section], symbol)
      local runs_from_ram = symbol.kind == "F" and symbol.section == ".data" -- As a linker script may put it.
      if not runs_from_ram and not listing.is_explicit(symbol.section, symbol.name) then
        compilers_own[symbol.section] = true
      end
    end
  end
  for section, members in pairs(held) do
    lists.sort_by(members, function(symbol)
      return symbol.address
    end)
    if compilers_own[section] then
      held[section] = nil
    end
  end
  return held
end

---@param members lope.ListedSymbol[]
---@return table<string, integer> places Each name's place in the list.
local function places_of(members)
  return lists.index(lists.map(members, function(symbol)
    return listing.stem(symbol.name)
  end))
end

---@type lope.AuditRule
local function section_contents(tuned, baseline, options)
  local before, after = audit.explicit_sections(baseline), audit.explicit_sections(tuned)
  for _, section in ipairs(lists.keys(before)) do
    local places, last_data = places_of(after[section] or {}), 0
    for _, symbol in ipairs(before[section]) do
      local place = places[listing.stem(symbol.name)]
      local may_go = options.image and not tuned.by_name[symbol.name]
      if not place and not may_go then
        return ("%s is no longer in the section %s"):format(symbol.name, section)
      elseif place and symbol.kind == "O" and not options.image then
        if place < last_data then
          return ("the data in the section %s has another order"):format(section)
        end
        last_data = place
      end
    end
  end
end

--- What the code in a section needs from outside it.
---@param file lope.Listing
---@param section string
---@return table<string, string[]> callees The names of each, by the first of them.
---@return integer constants How many read-only objects it refers to.
local function needs_of(file, section)
  local callees, constants = {}, {}
  for _, routine in ipairs(file.routines) do
    if routine.section == section then
      for _, edge in ipairs(routine.edges) do
        -- Assembly may jump to a place without a name, which is then known by any symbol before it.
        local target = edge.to or file.by_name[edge.name]
        if not target or target.section ~= section then
          callees[edge.name] = edge.to and edge.to.names or { edge.name }
        end
      end
      for name in pairs(routine.references) do
        local symbol = file.by_name[name]
        if (symbol and symbol.section or name):find("^%.s?rodata") then
          constants[name] = true
        end
      end
    end
  end
  return callees, #lists.keys(constants)
end

---@type lope.AuditRule
local function section_calls(tuned, baseline)
  for _, section in ipairs(lists.keys(audit.explicit_sections(tuned))) do
    local before, constants_before = needs_of(baseline, section)
    local after, constants_after = needs_of(tuned, section)
    local known = {}
    for _, names in pairs(before) do
      known = lists.merge(known, lists.index(names))
    end
    for _, callee in ipairs(lists.keys(after)) do
      local is_known = lists.any(after[callee], function(name)
        return known[name]
      end)
      if not is_known then
        return ("code in the section %s gains a call out of it, to %s"):format(section, callee)
      end
    end
    if constants_after > constants_before then
      return ("code in the section %s reads a new table outside it"):format(section)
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

--- The routines that call or jump to each handler, by the handler's name.
---@param file lope.Listing
---@param named table<string, any>
---@return table<string, lope.Routine[]>
local function handler_callers(file, named)
  local callers = {}
  for _, routine in ipairs(file.routines) do
    for _, edge in ipairs(routine.edges) do
      if named[edge.name] or edge.to and edge.to.counts["special return"] then
        callers[edge.name] = lists.join(callers[edge.name] or {}, { routine })
      end
    end
  end
  return callers
end

--- A program may call a naked function, and inlining moves that call. So a caller is new only if the
--- baseline has no path from it to the handler.
---@type lope.AuditRule
local function handlers(tuned, baseline, options)
  local named = options.handlers or {}
  local before, after = handler_callers(baseline, named), handler_callers(tuned, named)
  for _, name in ipairs(lists.keys(after)) do
    local reached_it = graph.reach(before[name] or {}, graph.reverse(baseline.routines, targets()))
    for _, caller in ipairs(after[name]) do
      local twin = counterpart(caller, baseline)
      local was_inlined = not twin and before[name] and not named[caller.name]
      if not reached_it[twin] and not was_inlined then
        return ("%s reaches the handler %s, and in the baseline it does not"):format(caller.name, name)
      end
    end
  end
  for _, routine in ipairs(tuned.routines) do
    local twin = counterpart(routine, baseline)
    if routine.counts["special return"] and not (twin and twin.counts["special return"]) then
      return ("%s returns as a handler does, and in the baseline it does not"):format(routine.name)
    end
  end
  for _, routine in ipairs(baseline.routines) do
    local twin = counterpart(routine, tuned)
    if twin and routine.counts["special return"] and not twin.counts["special return"] then
      return ("%s no longer returns as a handler does"):format(routine.name)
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
    return routine.counts["indirect jump"] ~= nil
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
    local old, new = before[routine], after[counterpart(routine, tuned)]
    if new and may_loop[routine] and new.jump < old.jump and new.call > old.call and routine.name ~= "main" then
      return ("a tail call of %s becomes a call, so the stack may grow"):format(routine.name)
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
        local old = old_cycles[counterpart(member, baseline)]
        if old then
          allowed, was_alone = math.max(allowed, total(before, old)), #old == 1
        end
      end
      -- Inlining moves calls around a larger cycle, so only one of a single function can be counted.
      local calls = total(after, members)
      if calls > allowed and (allowed == 0 or was_alone and #members == 1) then
        return ("%s gains a recursive call"):format(routine.name)
      end
    end
  end
end

---@param file lope.Listing
---@param flow lope.Flow
---@return boolean
local function uses(file, flow)
  return lists.any(file.routines, function(routine)
    return routine.counts[flow]
  end)
end

---@type lope.AuditRule
local function landing_pads(tuned, baseline)
  for _, routine in ipairs(baseline.routines) do
    local twin = tuned.routine[routine.name]
    if twin and routine.guard and not twin.guard then
      return ("%s no longer starts with %s"):format(routine.name, routine.guard)
    end
  end
  if baseline.by_name.__x86_return_thunk and uses(tuned, "return") and not uses(baseline, "return") then
    return "it returns without the return thunk"
  end
  for _, table_name in ipairs({ ".eh_frame", ".ARM.exidx" }) do
    if baseline.sections[table_name] and tuned.routines[1] and not tuned.sections[table_name] then
      return ("it loses the unwind table %s"):format(table_name)
    end
  end
end

---@type lope.AuditRule
local function constructors(tuned, baseline)
  for _, name in ipairs(lists.keys(lists.merge(baseline.sections, tuned.sections))) do
    local is_list = name:find("^%.%a+_array") or name:find("^%.[cd]tors")
    local is_same = baseline.sections[name] == tuned.sections[name]
      and baseline.constructors[name] == tuned.constructors[name]
    if is_list and not is_same then
      return ("its constructors or destructors in %s are not the baseline's"):format(name)
    end
  end
end

---@type lope.AuditRule[]
local RULES =
  { symbols, undefined, constructors, section_contents, section_calls, handlers, tail_calls, recursion, landing_pads }

--- Why `tuned` may not replace `baseline`; nil if it may.
---@type lope.AuditRule
function audit.fault(tuned, baseline, options)
  for _, rule in ipairs(RULES) do
    local fault = rule(tuned, baseline, options)
    if fault then
      return fault
    end
  end
end

return audit
