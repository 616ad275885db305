--- Finds the units whose settings make a test fail, by bisection.
---
--- Two units may each pass alone and fail together. So a group is always tested together with the units
--- that have been admitted already, and is admitted only if that passes. A group that fails is halved, until
--- one unit is left to blame. The result is therefore a set that has itself passed the test, or else is empty.
local lists = require("lope.util.lists")

---@generic T
---@param units T[] Those with settings.
---@param passes fun(tuned: T[]): boolean
---@param demote fun(unit: T): boolean? Is told of a unit at fault. True means that it has other settings to try.
---@return T[] good
return function(units, passes, demote)
  local good = {}
  local function admit(group)
    if passes(lists.join(good, group)) then
      good = lists.join(good, group)
    elseif #group > 1 then
      admit(lists.slice(group, 1, #group // 2))
      admit(lists.slice(group, #group // 2 + 1))
    elseif group[1] and demote(group[1]) then
      admit(group)
    end
  end
  admit(units)
  return good
end
