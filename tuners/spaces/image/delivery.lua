--- Runs the user's own build with the new recipes. Only what passes there is reported and written.
local Budget = require("lope.build.project.budget")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local record = require("lope.image.record")
local tuning_file = require("lope.build.tuning_file")
local units_of = require("lope.build.unit")

--- The entries for one image.
---@class lope.Recipes
---@field image lope.TunedImage
---@field units lope.TunedUnit[]

---@class lope.Delivery
---@field image lope.Image
---@field others lope.Tuning What the old file has for other images and units.
---@field trial string A tuning file beside the real one.
---@field say fun(message: string)
---@field timeout number? For the check.
---@field replaced boolean? The check has built another image.
---@field has_built boolean? The files on disk are a trial's.
---@field notes string[]
local Delivery = {}
Delivery.__index = Delivery

local PATIENCE = 10 -- In runs of the untuned check.

---@param fields table
---@return lope.Delivery
function Delivery.new(fields)
  return setmetatable(lists.merge(fields, { notes = {} }), Delivery)
end

--- The whole tuning file, with these recipes.
---@param recipes lope.Recipes
---@return lope.Tuning
function Delivery:tuning(recipes)
  return {
    units = units_of.replacing(self.others.units, recipes.units),
    images = lists.join(self.others.images, { recipes.image }),
  }
end

---@private
---@param line string
---@param doing string
---@param timeout number?
---@return lope.ProcessResult
function Delivery:run(line, doing, timeout)
  local environment =
    { "LOPE_TUNING=" .. self.trial, "LOPE_STRICT=1", "LOPE_SHAPE=" .. self.image.scratch.path .. "/shape" }
  return record.shell(line, environment, function()
    self.say(doing)
  end, timeout)
end

--- Fails unless the check passes on the user's own build.
function Delivery:prove()
  tuning_file.write(self.trial, { units = {}, images = {} })
  local result = self:run(self.image.options.check, "checking the untuned build")
  if not result.ok then
    local message = "the check fails on the untuned build, so it can say nothing about tuning: it %s\n%s"
    errors.fail(message, process.describe(result), result.stdout:sub(-1000))
  end
  self.timeout = 10 + PATIENCE * (result.seconds + self.image.seconds)
end

--- Runs the build untuned again, if a trial has run it. That renews what it derives from the image.
function Delivery:renew()
  if self.has_built then
    tuning_file.write(self.trial, { units = {}, images = {} })
    os.remove(core.real_path(self.image.options.image) or self.image.options.image)
    if not self:run(self.image.options.build, "building your own files again").ok then
      table.insert(self.notes, "your build failed when it was run again untuned; rebuild before you use its files")
    end
  end
end

--- Builds and checks the image, and sets what its entry says of it.
---@private
---@param recipes lope.Recipes
---@return string? bytes
---@return string? why
function Delivery:try(recipes)
  local image, options = self.image, self.image.options
  local shape = image.scratch.path .. "/shape"
  recipes.image.shape, self.has_built = nil, true
  tuning_file.write(self.trial, self:tuning(recipes))
  os.remove(shape)
  os.remove(core.real_path(options.image) or options.image)
  local result = self:run(options.build, "building with the recipes")
  local bytes = errors.protect(fs.read, options.image)
  if not result.ok or not bytes then
    return nil, ("the build %s: %s"):format(process.describe(result), result.stdout:sub(-300))
  end
  local read = object.read(bytes)
  if read.size >= image.entry.baseline then
    return nil, "the build gives no smaller an image; it must build everything each time"
  end
  -- A stripped image shows the audit nothing, but the search has audited the same link with its symbols.
  local fault = image.recorded and image.auditor:fault(bytes)
  if fault then
    return nil, "the audit refuses it, as " .. fault
  end
  local failure = image.limits and image.limits:confirm(bytes)
  if failure then
    return nil, failure.error_details
  end
  recipes.image.best, recipes.image.shape = read.size, errors.protect(fs.read, shape)
  if options.check then
    tuning_file.write(self.trial, self:tuning(recipes))
    if not self:run(options.check, "checking the tuned build", self.timeout).ok then
      return nil, "the check fails"
    end
    local after = errors.protect(fs.read, options.image)
    self.replaced = after ~= nil and object.read(after).size ~= read.size
  end
  return bytes
end

--- Without LTO a unit's recipe can be withdrawn alone, so those that the check blames are.
---@private
---@param recipes lope.Recipes
---@param old lope.OldRecipes
---@return lope.Recipes
local function without_faulty(self, recipes, old)
  local tuned = lists.filter(recipes.units, function(entry)
    return not entry.role
  end)
  local function only(group)
    local chosen = lists.index(group)
    local units = lists.map(recipes.units, function(entry)
      local withdrawn = lists.merge(entry, { role = "kept", best = entry.baseline })
      withdrawn.edits = nil
      return chosen[entry] and entry or withdrawn
    end)
    return { image = recipes.image, units = units }
  end
  return only(Budget.bisect(tuned, function(group)
    return #group < #tuned and self:try(only(group)) ~= nil
  end, function(entry)
    local before = (old.unit(entry) or {}).edits
    table.insert(self.notes, ("%s fails the check with its new recipe"):format(entry.file))
    tuned = lists.join(tuned, { entry }) -- Or else the whole group would be taken as already tried.
    if before and before ~= entry.edits then
      entry.edits = before
      return true
    end
    return false
  end))
end

--- The first that passes of: the new recipes, those of them that the check does not blame, and the old.
---@param new lope.Recipes?
---@param old lope.OldRecipes
---@return lope.Recipes?
---@return string? image
function Delivery:choose(new, old)
  local previous = old.image
    and { image = lists.merge(old.image, { baseline = self.image.entry.baseline }), units = old.units }
  local is_no_better = new and previous and old.image.baseline == new.image.baseline and old.image.best < new.image.best
  local queue = is_no_better and { previous, new } or lists.join({ new }, { previous })
  for i, recipes in ipairs(queue) do
    local bytes, why = self:try(recipes)
    if why == "the check fails" and recipes == new and not self.image.uses_lto then
      recipes = without_faulty(self, recipes, old)
      bytes = self:try(recipes)
    end
    if bytes then
      if recipes == previous then
        table.insert(self.notes, "the old recipes stand")
      end
      return recipes, bytes
    end
    table.insert(self.notes, ("the %s recipes gave way: %s"):format(queue[i] == new and "new" or "old", why))
  end
end

return Delivery
