--- Finds the units that a test blames, by halving. A group that passes beside those already admitted is
--- admitted too, so the result is a set that has itself passed, or else is empty.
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
