--- The audit's rules about how functions are entered and left: handlers, tail calls, recursion and guards.
---
--- A program can rely on these, though its language promises none of them. An interpreter whose handlers jump to each
--- other runs in constant stack, until one of those jumps becomes a call. Inlining moves calls from one function to
--- another, so most rules here compare what a function can reach in the call graph, and not its own instructions.
local graph = require("lope.util.graph")
local library = require("lope.safety.library")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")

local control = {}

local counterpart = listing.counterpart

--- Makes a function that lists the routines which a routine calls, or jumps to. Without a flow it lists both.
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
function control.is_handler(routine)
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
  local callers, handlers = {}, lists.index(lists.filter(file.routines, control.is_handler))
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
function control.handler_calls(tuned, baseline, options)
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
function control.gained_special_return(tuned, baseline)
  for _, routine in ipairs(tuned.routines) do
    local twin = routine.counts["special return"] and counterpart(routine, tuned, baseline)
    if routine.counts["special return"] and not (twin and twin.counts["special return"]) then
      return ("%s returns as a handler does, and in the baseline it does not"):format(routine.name), routine.name
    end
  end
end

---@type lope.AuditRule
function control.lost_special_return(tuned, baseline)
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
function control.open_exits(file)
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
function control.tail_calls(tuned, baseline, options)
  local before, after = control.open_exits(baseline), control.open_exits(tuned)
  local may_loop = on_loops(baseline, options.only_called or {})
  for _, routine in ipairs(baseline.routines) do
    local old = before[routine]
    local is_at_risk = old.jump > 0 and may_loop[routine] and routine.name ~= "main"
    local new = is_at_risk and after[counterpart(routine, baseline, tuned)]
    if new and new.jump < old.jump and new.call > old.call then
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
function control.recursion(tuned, baseline)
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
      -- Inlining copies the calls of a larger cycle. So they are compared only for a function that calls just itself.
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
function control.landing_pads(tuned, baseline)
  for _, routine in ipairs(baseline.routines) do
    local twin = routine.guard and tuned.routine[routine.name] and counterpart(routine, baseline, tuned)
    if twin and not twin.guard then
      return ("%s no longer starts with %s"):format(routine.name, routine.guard), routine.name
    end
  end
end

---@type lope.AuditRule
function control.return_thunk(tuned, baseline)
  local always_uses_thunk = baseline.by_name.__x86_return_thunk and not first_with(baseline, "return")
  local plain = always_uses_thunk and first_with(tuned, "return")
  if plain then
    return ("%s returns without the return thunk"):format(plain.name), plain.name
  end
end

---@type lope.AuditRule
function control.unwind_tables(tuned, baseline)
  for _, table_name in ipairs({ ".eh_frame", ".ARM.exidx" }) do
    if baseline.sections[table_name] and tuned.routines[1] and not tuned.sections[table_name] then
      return ("it loses the unwind table %s"):format(table_name)
    end
  end
end

return control
