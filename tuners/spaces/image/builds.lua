--- Builds an image's configurations for a session: its observations, and its size as an objective.
local Room = require("lope.image.room")
local batches = require("lope.batches")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local space = require("lope.image.space")
local text = require("lope.util.text")

--- It does for an image what lope.Builds does for a program, so flags/session.lua serves both.
---@class lope.ImageBuilds
---@field image lope.Image
---@field space lope.Parameters
---@field auditor lope.Auditor
---@field room lope.Room
---@field made_with table The options of lope.make that open the image.
---@field private pool lope.Pool
---@field private unfinished integer The builds that have been asked for and have not ended.
---@field private objects table<string, { functions: table<string, integer>, size: integer }> By path.
local Builds = {}
Builds.__index = Builds

---@param built lope.BuiltImage
---@return table<string, integer>
local function function_sizes(built)
  return object.read(built.image.bytes).functions
end

---@type table<string, { type: string, of: fun(built: lope.BuiltImage): any }>
Builds.OBSERVATIONS = {
  size = {
    type = "integer",
    of = function(built)
      return built.sizes.flash
    end,
  },
  SizeByFunction = { type = "table", of = function_sizes },
  SizeByRegion = {
    type = "table",
    of = function(built)
      local regions = {}
      for name, region in pairs(built.sizes.regions) do
        regions[name] = lists.merge(region)
      end
      return regions
    end,
  },
  Assembly = {
    type = "string",
    of = function(built)
      local texts = require("lope.safety.listing").text(built.image.bytes)
      return table.concat(lists.map(lists.keys(texts), function(name)
        return (".type %s, @function\n%s\n.size %s\n"):format(name, texts[name], name) -- As a compiler marks one.
      end))
    end,
  },
  Image = {
    type = "bytes",
    of = function(built)
      local region = next(built.image.overflows)
      if region then
        errors.fail("the image overflows %s, so it must not be run", region)
      end
      return built.image.bytes
    end,
  },
}

---@param image lope.Image
---@return lope.ImageBuilds
function Builds.new(image)
  local self = { image = image, space = image.parameters, auditor = image.baseline.auditor, objects = {} }
  self.made_with = {}
  self.pool, self.unfinished = process.pool(image.options.jobs), 0
  self.room = Room.new(image.baseline.sizes, {})
  return setmetatable(self, Builds)
end

--- Stops whatever is still being built.
function Builds:close()
  self.pool:close()
end

--- Starts building some configurations.
---@private
---@param list lope.Configuration[]
---@param read fun(built: lope.BuiltImage): any, lope.Failure?, table?
---@return lope.Batch
function Builds:each(list, read)
  self.unfinished = self.unfinished + #list
  return batches.tasks(self.pool, list, function(configuration)
    local _ <close> = errors.defer(function()
      self.unfinished = self.unfinished - 1
    end)
    local is_alone = self.unfinished == 1 -- It may then compile its units on every core.
    local ok, value, failure, details = errors.try(function()
      return read(self.image:build(configuration, { jobs = is_alone and self.image.options.jobs or nil }))
    end)
    if not ok and value.kind ~= "failure" then
      errors.raise(value)
    elseif not ok then
      return false, { error_type = "build", error_details = value.message }
    end
    return value, failure, details
  end)
end

---@param list lope.Configuration[]
---@param observation string
---@return lope.Batch
function Builds:submit(list, observation)
  return self:each(list, Builds.OBSERVATIONS[observation].of)
end

function Builds.check_behaviour()
  return nil, "an image is run only by the --check and --measure commands of a search"
end

function Builds.flags() end

--- A script that records the build, links a configuration of it, and writes that image to a file.
local LINKING = table.concat({
  "local options, settings, name = ...",
  'local env <close> = lope.make("image", lope.json.decode(options))',
  "env:configure(lope.json.decode(settings))",
  'local image = env:observe("Image")',
  'assert(assert(io.open(name, "wb")):write(image)):close()',
}, "; ")

--- One line for a shell that builds a configuration as tuned-IMAGE. The user's own image stays as it is.
---@param configuration lope.Configuration
---@return string
function Builds:commandline(configuration)
  local name = "tuned-" .. fs.name(self.made_with.image or "image")
  local linking = text.command({ "lope", "-e", LINKING, json.encode(self.made_with), json.encode(configuration), name })
  return ("%s && chmod +x %s"):format(linking, text.quote(name))
end

--- The bytes of an object, less the unwind tables if the image's link drops those.
---@param image lope.Image
---@param read lope.Object
---@return integer
local function stored_size(image, read)
  return read.size - (image.drops_unwind and object.split(read).unwind or 0)
end

--- About how many bytes of an image each unit stands for. Only the differences are exact.
---@private
---@param built lope.BuiltImage
---@param linked table<string, integer> The image's functions.
---@return table<string, integer>? bytes Nil for the merged module.
function Builds:unit_sizes(built, linked)
  local image, bytes = self.image, {}
  if not image.way or image.way.name ~= "units" then
    return image.way and image.way.unit_sizes and image.way:unit_sizes(linked)
  end
  local read = {}
  for _, unit in ipairs(image:open_units()) do
    local path = built.objects[unit.hash] or image.graph:file(unit.hash)
    local own = self.objects[path]
    if not own then
      local whole = object.read(fs.read(path))
      own = { functions = whole.functions, size = stored_size(image, whole) }
    end
    read[path], bytes[unit.name] = own, own.size
    for name, size in pairs(next(linked) and own.functions or {}) do
      bytes[unit.name] = bytes[unit.name] - (linked[name] and 0 or size)
    end
  end
  self.objects = read
  return bytes
end

--- Why a candidate may not be the best; nil if it may.
---@param built lope.BuiltImage
---@return lope.Failure?
function Builds:judge(built)
  return self.image:fault(built) or self.room:breach(built.sizes)
end

---@param name string
---@return lope.Objective?
function Builds:objective(name)
  if name ~= "size" then
    return nil
  end
  local image, way = self.image, self.image.way
  local sources = lists.map(lists.pluck(image.units, "entry"), function(entry)
    return entry.flags .. entry.source
  end)
  return {
    name = "size",
    unit = "bytes",
    baseline = self.room:cost(image.baseline.sizes),
    baseline_name = "your build",
    first = image.parameters:adapt({ level = way and "size" or nil }),
    kinds = { "configuration" },
    tuner = way and way.tuner or "odds",
    is_exact = true,
    is_dear = true,
    identity = core.hash(table.concat(sources) .. image.baseline.sizes.flash .. (way and way.name or "")),
    content = function()
      return core.hash(image:content() .. json.encode(self.room.bounds))
    end,
    confirm_seconds = 0.2,
    submit = function(list)
      return self:each(list, function(built)
        local parts = function_sizes(built)
        local details =
          { parts = parts, units = self:unit_sizes(built, parts), product = built, is_lto = image.uses_lto }
        return self.room:cost(built.sizes), nil, details
      end)
    end,
    vet = function(candidate, product)
      local built = product or image:build(candidate) --[[@as lope.BuiltImage]]
      return self:judge(built)
    end,
    prober = way and way.prober and function(base)
      return way:prober(space.sort(base))
    end,
    measure = function(bytes)
      return stored_size(image, object.read(bytes))
    end,
    confirm = function(candidate)
      local built, why = errors.protect(image.build, image, candidate or {}, { jobs = image.options.jobs })
      local failure = built and candidate and self:judge(built)
      if not built or failure then
        return nil, why or failure and failure.error_details
      end
      return { cost = self.room:cost(built.sizes), files = {}, checked = "not checked: it has not been delivered" }
    end,
  }
end

return Builds
