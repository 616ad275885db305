--- Runs a tuner, and stops it if it ignores the end of its budget.
---
--- A hook looks at the budget every so many of Lua's instructions. It stops the tuner only within the tuner's own
--- code, so that none of Lope's work is left half done.
local core = require("lope.core")
local errors = require("lope.util.errors")

local HOOK_INSTRUCTIONS = 10000

--- How long a tuner may ignore the end of its budget. In a search without a time limit the clock must decide
--- nothing, so instructions are counted instead. So many take about a minute.
local GRACE_SECONDS, GRACE_INSTRUCTIONS = 0.25, 5e9

---@param search lope.Search
---@param action function
---@return lope.Error? caught What ended it, unless it returned.
return function(search, action)
  local thread, overdue_since, idle = coroutine.create(action), nil, 0
  debug.sethook(thread, function()
    local is_spent = not search:has_budget() and not search:is_measuring()
    local is_timed = search.deadline < math.huge
    idle = is_spent and idle + HOOK_INSTRUCTIONS or 0
    if core.signal() or is_timed and (is_spent or core.clock() > search.deadline) then
      overdue_since = overdue_since or core.clock()
    end
    local is_late = overdue_since and core.clock() > overdue_since + GRACE_SECONDS
    if (is_late or idle > GRACE_INSTRUCTIONS) and not errors.is_ours(debug.getinfo(2, "S")) then
      search.overran = true
      errors.stop()
    end
  end, "", HOOK_INSTRUCTIONS)
  local ok, raised = errors.resume(thread)
  local caught = not ok and raised or nil
  if caught and caught.kind == "bug" then
    caught = errors.missing_colon(thread)
      or { kind = "failure", message = debug.traceback(thread, tostring(raised), 0) }
  end
  errors.close(thread, raised)
  return caught
end
