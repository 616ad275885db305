--- The way of tuning an image that clang links with LTO: Lope optimises the module that the linker has
--- resolved, and links one object in place of all the bitcode.
local Module = require("lope.image.module")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local merged = require("lope.build.merged")

---@class lope.ByModule: lope.Way
---@field position lope.LinkPosition
---@field private module lope.ImageModule
---@field private choices string[]
local ByModule = { name = "merged", tuner = "functions" }
ByModule.__index = ByModule

--- A unit that stays as it is must not be merged, so it is compiled to machine code by itself.
---@param unit lope.ImageUnit
---@return lope.UnitSettings
function ByModule.left_alone(unit)
  return { role = command.uses_lto(unit.command.flags) and "apart" or "kept" }
end

---@param image lope.Image
---@param units lope.ImageUnit[]
---@param position lope.LinkPosition
---@return lope.ByModule
function ByModule.new(image, units, position)
  local self, settings, flags = setmetatable({ position = position }, ByModule), {}, {}
  for _, unit in ipairs(image.units) do
    settings[unit] = unit.fixed or unit.entry and ByModule.left_alone(unit)
  end
  for _, unit in ipairs(units) do
    settings[unit] = { role = "merged" }
    flags = merged.choices(lists.join(flags, compiler_flags.without_level(unit.command.flags)))
  end
  local path = image.scratch.path .. "/merged.bc"
  local objects = image:compile(settings, image.options.jobs)
  fs.write(path, merged.resolve(image.link, objects, objects).bytes)
  self.choices, self.module = flags, Module.open(image, merged.benchmark(image.link.command, path, flags))
  self.spaces = { self.module.parameters }
  image.baseline:learn_from(self.module.session)
  return self
end

function ByModule.unit_settings()
  return { role = "merged" }
end

function ByModule:link_settings(sorted)
  local edits = lists.merge(sorted.shared)
  for _, settings in pairs(sorted.functions) do
    for name, value in pairs(settings) do
      edits[name] = value
    end
  end
  return { way = self.name, position = self.position, choices = json.array(self.choices), edits = edits }
end

function ByModule:generate(settings)
  return self.module:generate(settings.edits)
end

function ByModule:audit_merged(file)
  return self.module:fault(fs.read(file))
end

function ByModule:prober(sorted)
  return self.module.prober(self.module.parameters:configuration(self:link_settings(sorted).edits))
end

function ByModule:close()
  self.module.session:close()
end

return ByModule
