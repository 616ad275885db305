--- Opens an image of the user's project: runs and records their build, and finds its tuning so far.
local Image = require("lope.image.image")
local Progress = require("lope.util.progress")
local core = require("lope.core")
local entries = require("lope.image.entries")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local ladder = require("lope.image.ladder")
local lists = require("lope.util.lists")
local record = require("lope.build.record")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")
local units = require("lope.image.units")

---@class lope.ImageProject
---@field image lope.Image
---@field name string The image, as the user has named it.
---@field path string Its absolute path.
---@field build string
---@field stored lope.Stored
---@field remembered table The fields of its entry that last from one tuning to the next.
---@field derived string[] The files that the build makes once it has linked.
---@field has_later_steps boolean It makes such files, or changes the image.
---@field seconds number What opening it has taken, the build included.
---@field progress lope.Progress?
---@field scratch { path: string, close: function } It holds the graph.
local Project = {}
Project.__index = Project

--- Keeps other runs from building in a project until the result is closed.
---@param root string
---@return file*
function Project.lock(root)
  local lock = fs.try_lock(("%s/%s.lock"):format(fs.make_folder(fs.home("cache") .. "/locks"), core.hash(root)))
  return errors.expect(lock, "another run is tuning this project")
end

--- The build that a tuning file has stored. The user has asked for it, and sees it before it runs.
---@param tuning lope.Tuning
---@param name string?
---@return string build
---@return string image
local function stored_build(tuning, name)
  local found = lists.filter(tuning.images, function(entry)
    return entry.build and (not name or entry.name == name)
  end)
  if found[2] then
    errors.misuse("%s has several images; name one of %s", tuning_file.NAME, text.either(lists.pluck(found, "name")))
  elseif not found[1] then
    errors.misuse("give the command that builds the image, and the file that it links; no tuning file here has them")
  end
  io.stderr:write(
    ("lope: running the build that %s has stored: %s\n"):format(tuning_file.NAME, text.printable(found[1].build))
  )
  return found[1].build, found[1].file
end

---@param old string[]?
---@param given string[]?
---@return string[]
local function both(old, given)
  return lists.join(old or {}, lists.difference(given or {}, old or {}))
end

--- Shows what is going on.
---@param format string
function Project:say(format, ...)
  if self.progress then
    self.progress:say(format, ...)
  end
end

---@param options table Those of lope.make.
---@return lope.ImageProject
function Project.open(options)
  local root =
    errors.expect(core.real_path(options.directory or "."), ("there is no folder '%s'"):format(options.directory))
  local tuning = tuning_file.read(root .. "/" .. tuning_file.NAME)
  local self = setmetatable({ build = options.build, name = options.image, scratch = fs.scratch() }, Project)
  if not options.build then
    self.build, self.name = stored_build(tuning, options.image)
  elseif not options.image then
    errors.misuse("the build and the image go together: the command that builds, and the file that it links")
  end
  self.path = fs.absolute(self.name, root)
  local progress <close> = options.progress and Progress.new(fs.name(self.name)) or nil
  self.progress = progress
  local function say(...)
    self:say(...)
  end

  local _ <close> = Project.lock(root)
  local started = core.clock()
  local graph = record.run(self.build, root, self.scratch.path .. "/graph", say)
  local step = graph:link_of(self.path)
  if graph.failure and step.hash then
    errors.fail("%s", graph.failure) -- It is another image that overflows.
  elseif step.hash and not fs.kind(self.path) then
    errors.fail("the build has linked '%s', and then removed it", self.name)
  end
  self.derived = lists.difference(record.derived_files(graph), { self.path })
  self.has_later_steps = self.derived[1] ~= nil or not step.hash or core.hash(fs.read(self.path)) ~= step.hash
  self.stored = entries.find(tuning, graph, step, self.build)
  local old = self.stored.old and self.stored.old.image or {}
  self.remembered =
    { build = self.build, keep = both(old.keep, options.keep), without = both(old.without, options.without) }
  self.remembered.measure, self.remembered.limits = old.measure, old.limits
  self.remembered.objective, self.remembered.run = old.objective, old.run

  local given =
    { image = self.name, jobs = options.jobs, keep = self.remembered.keep, without = self.remembered.without }
  self.image = Image.open(graph, step, given, say)
  units.fix_shared(self.image.units, self.stored.others.units)
  ladder.climb(self.image)
  self.seconds = core.clock() - started
  return self
end

--- The configuration that the tuning file has for the image; the empty one if it has none.
---@return lope.Configuration
function Project:stored_configuration()
  local old = self.stored.old
  return old and entries.configuration(old, self.image) or self.image.parameters:configuration()
end

return Project
