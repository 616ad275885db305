--- A linked image of a recorded build, and what each configuration makes of it.
local Baseline = require("lope.build.baseline")
local ObjectCache = require("lope.image.object_cache")
local cache = require("lope.util.cache")
local command = require("lope.toolchains.command")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local realise = require("lope.build.realise")
local sizes = require("lope.build.sizes")
local space = require("lope.image.space")
local survey = require("lope.safety.survey")

--- What a configuration asks of each step of the build.
---@class lope.ImageSettings
---@field link lope.LinkSettings
---@field units table<lope.ImageUnit, lope.UnitSettings>

--- The image that a configuration gives.
---@class lope.BuiltImage
---@field image lope.ReadImage
---@field sizes lope.ImageSizes
---@field objects table<string, string> The file of each unit that has changed, by the hash of the user's.
---@field merged string? That of the merged module.
---@field changes lope.LinkChanges

---@class lope.ImageOptions
---@field image string
---@field keep string[]?
---@field without string[]?
---@field jobs integer

---@class lope.Image
---@field file string From the project's root.
---@field graph lope.Graph
---@field step lope.LinkStep
---@field link lope.Link
---@field units lope.ImageUnit[]
---@field bystanders lope.TunedUnit[]
---@field prevailing string The build's level.
---@field compiler lope.KnownCompiler
---@field family string
---@field uses_lto boolean
---@field baseline lope.Baseline
---@field placed string[] The functions that run from a region of their own.
---@field drops_unwind boolean
---@field way lope.Way? None if nothing can be tuned.
---@field reasons string[] Why each higher rung of the ladder was not taken.
---@field parameters lope.Parameters
---@field options lope.ImageOptions
---@field say fun(format: string, ...)
---@field scratch { path: string, close: function }
---@field private objects lope.ObjectCache
local Image = {}
Image.__index = Image

--- A firmware's link drops the unwind tables of objects, or merges them into an entry or two.
local FEW_UNWIND_BYTES = 16

--- Links the user's objects again, and fails unless that gives the user's image.
---@private
function Image:reproduce()
  self.say("linking your image again, to compare")
  local baseline, why = errors.protect(Baseline.new, self.link, {})
  local overflows = baseline and next(baseline.image.overflows)
  if self.graph.failure and not overflows then
    errors.fail("%s", self.graph.failure)
  elseif not baseline then
    return errors.fail("Lope cannot run the link of '%s' again, so it cannot tune it: %s", self.options.image, why)
  end
  self.baseline = baseline
  local recorded = self.step.hash and fs.read(self.graph:file(self.step.hash))
  if recorded and digests.loaded(recorded) ~= digests.loaded(baseline.image.bytes) then
    table.insert(self.reasons, "nothing is tuned, since the same link gives other bytes when Lope runs it again")
  elseif baseline.obstacle then
    table.insert(self.reasons, "nothing is tuned, since " .. baseline.obstacle)
  elseif baseline.image.escaped[1] then
    local reason = "nothing is tuned, since the linker finds %s by an absolute path in a file that Lope cannot redirect"
    table.insert(self.reasons, reason:format(baseline.image.escaped[1]))
  end
end

--- Reads an image's part of a graph. It has no way of being tuned yet: ladder.lua chooses one.
---@param graph lope.Graph
---@param step lope.LinkStep
---@param options lope.ImageOptions
---@param say fun(format: string, ...)
---@return lope.Image
function Image.open(graph, step, options, say)
  local self = setmetatable({ graph = graph, step = step, options = options, say = say, reasons = {} }, Image)
  self.link, self.scratch = graph:link(step), fs.scratch()
  self.file = graph:output_of(step)
  local found = require("lope.image.units").survey(graph, step, self.link, lists.merge(options, { say = say }))
  self.units, self.prevailing, self.bystanders = found.list, found.prevailing, found.bystanders
  if graph.failure and not self.units[1] then
    errors.fail("%s", graph.failure)
  elseif not self.units[1] then
    local message = "no object of '%s' was compiled through lope cc in this build; it must build everything each time"
    errors.fail(message, options.image)
  end
  local first = self:open_units()[1] or self.units[1]
  self.compiler = compilers.identify(first.command) or { family = "other", version = first.command.compiler }
  self.family = self.compiler.family
  if self.family == "other" then
    errors.fail("'%s' is compiled by %s; Lope tunes with gcc and clang", options.image, first.command.compiler)
  end
  self.uses_lto = lists.any(self:open_units(), function(unit)
    return command.uses_lto(unit.command.flags)
  end)
  self:reproduce()
  local bytes, regions = self.baseline.image.bytes, self.baseline.regions
  self.objects = ObjectCache.new(self.scratch.path, #bytes)
  self.placed = lists.filter(lists.keys(survey.placed(bytes, regions[1] and regions)), function(name)
    return not self.baseline.prebuilt[name]
  end)
  self.drops_unwind = object.split(object.read(bytes)).unwind <= FEW_UNWIND_BYTES
  self.parameters = space.join({}, {})
  return self
end

function Image:close()
  if self.way then
    self.way:close()
  end
  self.baseline:close()
  self.link:close()
  self.scratch:close()
end
Image.__close = Image.close

--- The units that may be tuned.
---@return lope.ImageUnit[]
function Image:open_units()
  return lists.filter(self.units, function(unit)
    return not unit.note
  end)
end

--- A hash of all that decides which image a configuration gives. A unit counts by its source and its
--- flags, since gcc's objects for LTO differ from one build to the next.
---@return string
function Image:content()
  local link, is_unit = self.link.command, lists.index(lists.pluck(self.units, "hash"))
  local function identity(parsed)
    return cache.identity(compilers.locate(parsed.compiler, parsed.directory))
  end
  local units = lists.map(self.units, function(unit)
    return { unit.name, unit.entry or unit.hash, identity(unit.command), unit.note or "", unit.fixed or {} }
  end)
  local inputs = lists.map(self.link.inputs, function(input)
    local objects = lists.map(input.objects, function(each)
      return (is_unit[each.hash] or self.link:is_partial(each)) and "built" or each.hash
    end)
    return objects[1] and objects or input.hash or cache.identity(input.path)
  end)
  return core.hash(json.encode({
    units = units,
    inputs = inputs,
    link = { identity(link), link.words },
    baseline = digests.loaded(self.baseline.image.bytes),
    choices = { self.way and self.way.name or "", self.options.keep or {}, self.options.without or {} },
  }))
end

--- What a configuration asks of each step.
---@param configuration lope.Configuration Not empty.
---@param only table<lope.ImageUnit, any>? Leaves every other unit alone.
---@return lope.ImageSettings
function Image:settings(configuration, only)
  local way, sorted, units = assert(self.way), space.sort(configuration), {}
  for _, unit in ipairs(self.units) do
    if unit.fixed then
      units[unit] = unit.fixed
    elseif not unit.note and (not only or only[unit]) then
      units[unit] = way:unit_settings(unit, sorted)
    elseif unit.entry then
      units[unit] = way.left_alone and way.left_alone(unit) or { role = "kept" }
    end
  end
  return { link = way:link_settings(sorted), units = units }
end

---@private
---@param unit lope.ImageUnit
---@param settings lope.UnitSettings
---@return string? path Nil where it is the user's own object.
function Image:object_of(unit, settings)
  local parsed, way = unit.command, self.way
  local has_back_end = realise.has_back_end(parsed, settings)
  if realise.is_unchanged(parsed, settings) then
    return nil
  end
  return self.objects:path_of(unit.name .. json.encode(settings), function()
    local generated = has_back_end and way and way.generate_unit and way:generate_unit(unit, settings)
    if not generated and has_back_end and settings.edits then
      local module, scratch <close> = require("lope.build.module"), fs.scratch()
      generated = module.generate(module.open(module.of_unit(parsed), nil, {}), settings.edits, scratch.path)
    end
    return generated or command.compile(parsed, lists.join(realise.flags(parsed, settings), { "-g0" }))
  end)
end

--- Builds the units.
---@param settings table<lope.ImageUnit, lope.UnitSettings>
---@param jobs integer? By default one, for a trial among others.
---@return table<string, string> objects Those that differ from the user's, by the hash of those.
function Image:compile(settings, jobs)
  local objects = {}
  process.map(self.units, function(unit, i)
    objects[unit.hash] = settings[unit] and self:object_of(unit, settings[unit])
    if jobs then
      self.say("compiling: unit %d of %d", i, #self.units)
    end
  end, jobs or 1)
  return objects
end

--- Links with some changes.
---@param changes lope.LinkChanges
---@return lope.BuiltImage
function Image:link_with(changes)
  local image = sizes.read(self.link:try(changes))
  return { image = image, sizes = sizes.count(image, self.baseline.regions), objects = {}, changes = changes }
end

--- Whether a configuration asks for the user's own build.
---@param configuration lope.Configuration
---@return boolean
function Image:is_own(configuration)
  return not self.way or not next(configuration)
end

--- Builds the image of a configuration.
---@param configuration lope.Configuration
---@param options { jobs: integer?, only: table<lope.ImageUnit, any>? }?
---@return lope.BuiltImage
function Image:build(configuration, options)
  options = options or {}
  if self:is_own(configuration) then
    return { image = self.baseline.image, sizes = self.baseline.sizes, objects = {}, changes = {} }
  end
  local settings, merged = self:settings(configuration, options.only), nil
  local objects = self:compile(settings.units, options.jobs)
  if not next(objects) and not next(settings.link.edits or {}) then
    return self:build({})
  end
  local changes = realise.link(self.link, objects, settings.link, function()
    merged = self.objects:path_of(tostring(self.way) .. json.encode(settings.link.edits), function()
      return self.way:generate(settings.link)
    end)
    return merged
  end)
  return lists.merge(self:link_with(changes), { objects = objects, merged = merged })
end

--- Why an image may not replace the baseline; nil if it may.
---@param built lope.BuiltImage
---@return lope.Failure?
function Image:fault(built)
  local way = self.way
  if not way or built.image == self.baseline.image then
    return nil
  end
  for _, unit in ipairs(way.audit_unit and self:open_units() or {}) do
    local fault, blamed
    if built.objects[unit.hash] then
      fault, blamed = way:audit_unit(unit, built.objects[unit.hash])
    end
    if fault then
      return {
        error_type = "audit",
        error_details = ("%s: %s"):format(unit.file, fault),
        blamed = blamed,
        unit = unit.name,
      }
    end
  end
  if built.merged and way.audit_merged then
    local fault, blamed = way:audit_merged(built.merged)
    if fault then
      return { error_type = "audit", error_details = fault, blamed = blamed }
    end
  end
  local failure = self.baseline:fault(built.image)
  if failure and failure.blamed and way.name == "units" then
    local holder = lists.find(self:open_units(), function(unit)
      return object.read(fs.read(built.objects[unit.hash] or self.graph:file(unit.hash))).defined[failure.blamed]
    end)
    failure.unit = holder and holder.name
  end
  return failure
end

return Image
