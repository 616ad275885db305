--- The way of tuning an image that Lope's own clang builds without LTO: each unit is a module that
--- takes LLVM's edits, and a function's settings go to the unit that defines it.
local Module = require("lope.image.module")
local batches = require("lope.batches")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local module = require("lope.build.module")
local object = require("lope.object")
local process = require("lope.process")

---@class lope.ByUnit: lope.Way
---@field private image lope.Image
---@field private units lope.ImageUnit[]
---@field package modules table<lope.ImageUnit, lope.ImageModule>
local ByUnit = { name = "units" }
ByUnit.__index = ByUnit

---@param image lope.Image
---@param units lope.ImageUnit[]
---@return lope.ByUnit
function ByUnit.new(image, units)
  local self = setmetatable({ image = image, units = units, modules = {} }, ByUnit)
  local kept = object.read(image.baseline.image.bytes).defined
  self.spaces = process.map(units, function(unit, i)
    image.say("running the front end: unit %d of %d", i, #units)
    local exports = next(kept) and object.read(fs.read(image.graph:file(unit.hash))).exports or {}
    self.modules[unit] = Module.open(
      image,
      module.of_unit(unit.command),
      lists.filter(exports, function(name)
        return not kept[name]
      end)
    )
    image.baseline:learn_from(self.modules[unit].session)
    return self.modules[unit].parameters
  end, image.options.jobs)
  self.tuner = #units > 1 and "units" or "functions"
  return self
end

function ByUnit:unit_settings(unit, sorted)
  local own, settings = self.modules[unit], lists.merge(sorted.shared, sorted.units[unit.name] or {})
  for _, defined in ipairs(next(sorted.functions) and own.session.program.summary.functions or {}) do
    for name, value in pairs(sorted.functions[defined.name] or {}) do
      settings[name] = value
    end
  end
  local edits = own.parameters:adapt(settings)
  return { edits = next(edits) and edits or nil }
end

function ByUnit:link_settings(sorted)
  return { way = self.name, edits = sorted.shared }
end

function ByUnit:generate_unit(unit, settings)
  return self.modules[unit] and self.modules[unit]:generate(settings.edits)
end

function ByUnit:audit_unit(unit, file)
  return self.modules[unit]:fault(fs.read(file))
end

--- A prober that hands each probe to that of the function's unit. Where static functions of several
--- units have one name, none of them is offered, since a setting would go to them all.
function ByUnit:prober(sorted)
  local owners, functions, count = {}, {}, 0
  for _, unit in ipairs(self.units) do
    if not unit.note then
      local own = self.modules[unit]
      local prober = own.prober(own.parameters:configuration(self:unit_settings(unit, sorted).edits or {}))
      for _, info in ipairs(prober:functions()) do
        owners[info.name] = owners[info.name] == nil and prober
        table.insert(functions, info)
      end
      count = count + 1
    end
  end
  local function owner_of(probe)
    return owners[probe.of] or errors.misuse("there is no function '%s' among those that run:functions gave", probe.of)
  end
  return {
    functions = function()
      return lists.filter(functions, function(info)
        return owners[info.name]
      end)
    end,
    share = function(_, probe)
      return owner_of(probe):share(probe) / count
    end,
    key = function(_, probe)
      return owner_of(probe):key(probe)
    end,
    submit = function(_, probes)
      return batches.joined(lists.map(probes, function(probe)
        return owner_of(probe):submit({ probe })
      end))
    end,
  }
end

function ByUnit:close()
  for _, own in pairs(self.modules) do
    own.session:close()
  end
end

return ByUnit
