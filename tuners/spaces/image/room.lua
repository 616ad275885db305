--- How much room an image has: the regions of its linker script, and the user's limits on them.
local Limits = require("lope.limits")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.Room
---@field bounds table<string, number> The most that a limit allows, by region.
---@field others string[] The limits that are not on a region.
---@field private baseline lope.ImageSizes
local Room = {}
Room.__index = Room

--- In a region other than the flash, each byte too many costs as much as this many bytes of flash.
local PENALTY = 16

--- The bytes in use, by region. An image always has "flash" and "RAM", whatever its script calls them.
---@param sizes lope.ImageSizes
---@return table<string, integer>
local function used_of(sizes)
  local used = { flash = sizes.flash, FLASH = sizes.flash, RAM = sizes.ram }
  for name, region in pairs(sizes.regions) do
    used[name] = region.used
  end
  return used
end

---@param baseline lope.ImageSizes
---@param limits string[]
---@return lope.Room
function Room.new(baseline, limits)
  local self, used = setmetatable({ baseline = baseline, bounds = {}, others = {} }, Room), used_of(baseline)
  for _, written in ipairs(limits) do
    local bound = Limits.read(written)
    if used[bound.name] then
      self.bounds[bound.name] = math.floor(Limits.most(bound, used[bound.name]))
    else
      table.insert(self.others, written)
    end
  end
  return self
end

--- The names that a limit may have without --measure.
---@return string[]
function Room:names()
  return next(self.baseline.regions) and lists.keys(self.baseline.regions) or { "FLASH", "RAM" }
end

--- By how many bytes each region is over its size or its limit.
---@param sizes lope.ImageSizes
---@return table<string, integer>
function Room:excesses(sizes)
  local over = {}
  for name, used in pairs(used_of(sizes)) do
    local bytes = math.max((sizes.regions[name] or {}).over or 0, used - (self.bounds[name] or used))
    over[name] = bytes > 0 and bytes or nil
  end
  return over
end

--- By how many bytes the flash may still grow. It is negative where it is over, and nil where nothing bounds it.
---@param sizes lope.ImageSizes
---@return integer?
function Room:free(sizes)
  local free
  for name, used in pairs(used_of(sizes)) do
    local region = sizes.regions[name]
    local most = math.min(self.bounds[name] or math.huge, region and region.size or math.huge)
    if most < math.huge and (name == self.baseline.main or name:lower() == "flash") then
      free = math.min(free or math.huge, region and region.over and -region.over or math.huge, most - used)
    end
  end
  return free
end

--- What a search for size minimises: the flash, and any excess elsewhere that the baseline had already.
---@param sizes lope.ImageSizes
---@return integer
function Room:cost(sizes)
  local cost, before = sizes.flash, self:excesses(self.baseline)
  for name, bytes in pairs(self:excesses(sizes)) do
    if before[name] and name ~= self.baseline.main and name:lower() ~= "flash" then
      cost = cost + PENALTY * bytes
    end
  end
  return cost
end

--- Refuses an image that is further over a region's size or limit than the baseline was.
---@param sizes lope.ImageSizes
---@return lope.Failure?
function Room:breach(sizes)
  local over, before, used = self:excesses(sizes), self:excesses(self.baseline), used_of(sizes)
  for _, name in ipairs(lists.keys(over)) do
    if over[name] > (before[name] or 0) then
      return {
        error_type = "limit",
        error_details = ("%s is %s over"):format(name, text.count(over[name], "byte")),
        excess = Limits.excess(used[name], used[name] - over[name]),
      }
    end
  end
end

return Room
