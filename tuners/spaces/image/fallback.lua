--- Chooses what is delivered, since the search's winner may still fail in the user's own build or their check.
---
--- Lope then bisects the units to find those at fault, and takes the winner without their settings. It
--- also tries the next configurations, until one passes whole, and keeps the cheapest of all that have passed.
local bisect = require("lope.build.bisect")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

local MOST_FAULTY = 8 -- Finding each such unit takes several builds.

--- As `Delivery:try`, but it returns a refusal. A full disk says nothing about the settings, so that is raised.
---@param delivery lope.Delivery
---@param configuration lope.Configuration
---@param only table<lope.ImageUnit, any>?
---@return lope.Delivered?
---@return string? why
local function attempt(delivery, configuration, only)
  local delivered, why = errors.protect(delivery.try, delivery, configuration, only)
  if why and (why:find("No space left on device") or why:find("quota exceeded")) then
    errors.fail("%s", why)
  elseif why and fs.shortage() then
    errors.fail("%s", fs.shortage())
  end
  return delivered, why
end

--- Withdraws the settings of the units that are at fault.
---@param delivery lope.Delivery
---@param configuration lope.Configuration
---@param reason string Why it is refused with them all.
---@return lope.Delivered?
local function without_faulty(delivery, configuration, reason)
  local all, passed, faulty, count = delivery.image:open_units(), nil, {}, 0
  bisect(all, function(group)
    local delivered
    if #group < #all and count < MOST_FAULTY then
      local why
      delivered, why = attempt(delivery, configuration, lists.index(group))
      reason = why or reason
    end
    passed = delivered or passed
    return delivered ~= nil
  end, function(unit)
    faulty[unit] = "with its settings, " .. reason:match("[^\n]*")
    if count >= MOST_FAULTY then
      faulty[unit] = "too many others have failed to try it"
    end
    count = count + 1
  end)
  if passed then
    passed.faulty = faulty
  end
  return passed
end

---@param delivery lope.Delivery
---@param configurations lope.Configuration[] The best first.
---@param cost_of fun(delivered: lope.Delivered?): number Given nothing, the cost of the user's build.
---@return lope.Delivered? delivered Nil if none is better than that build.
return function(delivery, configurations, cost_of)
  local best, least = nil, cost_of(nil)
  for i, configuration in ipairs(configurations) do
    local delivered, why = attempt(delivery, configuration)
    if why and i == 1 and not why:find("it must build everything") and not core.signal() then
      delivered = without_faulty(delivery, configuration, why)
    end
    if why and not delivered then
      local note = ("the %s settings gave way: %s"):format(i == 1 and "best" or "next", why:match("[^\n]*"))
      table.insert(delivery.notes, note)
    end
    local cost = delivered and cost_of(delivered) or math.huge
    if cost < least then
      best, least = delivered, cost
    end
    if best and not why then
      break
    end
  end
  return best
end
