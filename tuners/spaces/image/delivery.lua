--- Runs the user's own build with new settings. Only what passes there is reported and written, and
--- afterwards the user's files are as their own build left them.
local Undo = require("lope.build.undo")
local core = require("lope.core")
local digests = require("lope.build.digests")
local entries = require("lope.image.entries")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local launcher = require("lope.build.launcher")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local run = require("lope.build.run")
local sizes = require("lope.build.sizes")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")
local tuning_paths = require("lope.build.tuning_paths")
local twins = require("lope.image.twins")

--- Settings that the user's build has been run with.
---@class lope.Delivered
---@field configuration lope.Configuration
---@field entries lope.ImageEntries
---@field built lope.BuiltImage Its `image` and `sizes` are those of that build.
---@field program string? The image as the whole build has left it; none if it does not fit.
---@field others string[] The other images that have changed with it.
---@field faulty table<lope.ImageUnit, string>? The units whose settings have been withdrawn, and why.
---@field is_replaced boolean? The check has built another image.

---@class lope.Delivery
---@field project lope.ImageProject
---@field image lope.Image
---@field check string?
---@field limits lope.Limits?
---@field judge fun(built: lope.BuiltImage): lope.Failure?
---@field own string? The image as the user's build has left it.
---@field is_linked_twice boolean?
---@field notes string[]
---@field undo lope.Undo
---@field private trial string A tuning file beside the real one.
---@field private twins lope.Twin[]
---@field private wanted table<string, lope.Configuration> The configuration of each image to measure, by its hash.
---@field private results table<string, string[][]> The files that the whole build has made of each.
---@field private timeout number? For the check.
---@field private is_soiled boolean? The files on disk are from a build that has been refused.
---@field private lock file*
local Delivery = {}
Delivery.__index = Delivery

local PATIENCE = 10 -- In runs of the untuned check.

--- The files that builds usually make of an image. One whose link fails has not shown which it makes.
---@param path string
---@return string[]
local function usual_copies(path)
  local copies = {}
  for _, ending in ipairs(text.words(".bin .hex .ihex .srec .s19 .uf2 .dfu .img .eep")) do
    table.insert(copies, path .. ending)
    table.insert(copies, path:gsub("%.[^./]*$", "") .. ending)
  end
  return copies
end

---@param project lope.ImageProject
---@param fields table `check` and `judge`.
---@return lope.Delivery
function Delivery.new(project, fields)
  local image = project.image
  local self = setmetatable(lists.merge(fields, { project = project, image = image, notes = {} }), Delivery)
  self.trial, self.wanted, self.results = ("%s/.lope-tuning-%d.json"):format(image.graph.root, core.pid()), {}, {}
  self.twins, self.lock = twins.find(image), project.lock(image.graph.root)
  self.is_linked_twice = self.twins[1] and true
  local derived = lists.join(project.derived, image.step.hash and {} or usual_copies(project.path))
  self.undo = Undo.new(lists.join(image.graph:written(), derived, { project.path, self.trial }))
  self.own = image.step.hash and self:remember_files() or nil
  return self
end

function Delivery:close()
  if self.is_soiled and self.project.derived[1] and not core.signal() then
    -- The build may have copied the refused image to places that Lope does not know.
    errors.protect(self.run, self, self.project.build, { units = {}, images = {} }, "building your own files again")
  end
  self.undo:close()
  self.lock:close()
end
Delivery.__close = Delivery.close

--- Keeps what the build has just made of the image, for --measure.
---@private
---@return string program
function Delivery:remember_files()
  local program = fs.read(self.project.path)
  self.results[core.hash(program)] = lists.gather(
    lists.join(self.project.derived, { self.project.path }),
    function(path)
      return fs.kind(path) == "file" and { path, fs.read(path) }
    end
  )
  return program
end

--- Runs a command of the user's with a tuning of Lope's.
---@private
---@param line string
---@param tuning lope.Tuning
---@param doing string
---@param options { timeout: number?, environment: string[]? }?
---@return lope.ProcessResult
function Delivery:run(line, tuning, doing, options)
  options = options or {}
  tuning_file.write(self.trial, tuning)
  return run.shell(line, {
    folder = self.undo.folder,
    directory = self.image.graph.root,
    environment = lists.join({ "LOPE_TUNING=" .. self.trial, "LOPE_STRICT=1" }, options.environment or {}),
    timeout = options.timeout,
    show = function(latest)
      self.image.say(latest == "" and "%s" or "%s: %s", doing, latest)
    end,
  })
end

--- Fails unless the check passes on the user's own build.
function Delivery:prove()
  local result = self:run(assert(self.check), { units = {}, images = {} }, "checking the untuned build")
  if not result.ok then
    local message = "the check fails on the untuned build, so it can say nothing about tuning: it %s\n%s"
    errors.fail(message, process.describe(result), result.stdout:sub(-1000))
  end
  self.timeout = 10 + PATIENCE * (result.seconds + self.image.graph.seconds)
end

--- The whole tuning file, with some entries for the image.
---@param own lope.ImageEntries?
---@return lope.Tuning
function Delivery:tuning(own)
  return entries.whole(self.project.stored.others, own, self.image.bystanders)
end

--- Why a build with new settings has failed.
---@param result lope.ProcessResult
---@return string
local function failure_of(result)
  local name, why = launcher.refusal_in(result.stdout)
  if name then
    return ("%s is refused: %s"):format(name, why)
  end
  return ("the build %s: %s"):format(process.describe(result), text.printable(result.stdout:sub(-300)))
end

--- Runs the whole build with a configuration, or fails with the reason why that is of no use.
---@private
---@param configuration lope.Configuration
---@param judge fun(built: lope.BuiltImage): lope.Failure?
---@param only table<lope.ImageUnit, any>? The units that are tuned, if not all.
---@return lope.Delivered
function Delivery:build(configuration, judge, only)
  local image, project = self.image, self.project
  local fields = lists.merge(project.stored.identity, project.remembered, { is_linked_twice = self.is_linked_twice })
  local own = entries.of(image, image:settings(configuration, only), fields)
  -- If the build gives the image that the search has audited, that need not be done again.
  local built = not only and image:build(configuration, { jobs = image.options.jobs }) or nil
  local failure = built and judge(built)
  if failure then
    errors.fail("%s", failure.error_details)
  end
  own.image.audited = built and { digests.image(built.image.bytes), digests.loaded(built.image.bytes) }

  self.is_soiled = true
  os.remove(core.real_path(project.path) or project.path)
  run.take_link_reports(self.undo.folder)
  local place = tuning_paths.place_of(image.file)
  local awaiting = { environment = { ("LOPE_AWAITED=%s %s"):format(own.image.name, place) } }
  local result = self:run(project.build, self:tuning(own), "building with the new settings", awaiting)
  local reports = lists.filter(run.take_link_reports(self.undo.folder), function(report)
    return report.image == own.image.name
  end)
  if not result.ok and built and next(built.image.overflows) and next(linker.overflows(result.stdout)) then
    -- The search has found that even the winner overflows, so the failed link is expected.
    built.image.overflows = linker.overflows(result.stdout)
    built.sizes, own.image.best = sizes.count(built.image, image.baseline.regions), built.sizes.flash
    return { configuration = configuration, entries = own, built = built, others = {} }
  elseif not result.ok then
    errors.fail("%s", failure_of(result))
  end
  local named = lists.filter(reports, function(report)
    return tuning_paths.place_of(report.file) == place
  end)
  local main = named[#named]
  if not main or not fs.kind(project.path) then
    return errors.fail("the build has not linked the image again; it must build everything each time")
  end
  local disagreement = twins.disagreement(self.twins, main, reports)
  if disagreement then
    errors.fail("%s", disagreement)
  elseif main.map ~= "" or not built then
    local read = sizes.read({ bytes = main.bytes, map = main.map, overflows = {}, files = {}, escaped = {} })
    built = lists.merge(built or { objects = {} }, { image = read, sizes = sizes.count(read, image.baseline.regions) })
    failure = judge(built) -- With debug information a compiler may give slightly other code.
    if failure then
      errors.fail("%s", failure.error_details)
    end
  end
  ---@cast built -nil
  own.image.best, own.image.audited = built.sizes.flash, lists.keys(lists.index(lists.pluck(reports, "digest")))
  local others = lists.keys(lists.index(lists.pluck(lists.difference(reports, named), "file")))
  return {
    configuration = configuration,
    entries = own,
    built = built,
    program = self:remember_files(),
    others = others,
  }
end

--- An image for --measure. `place` needs its configuration, to run the build's steps after the link.
---@param configuration lope.Configuration
---@param built lope.BuiltImage
---@return string program
function Delivery:program_of(configuration, built)
  self.wanted[core.hash(built.image.bytes)] = configuration
  return built.image.bytes
end

--- Puts an image where --measure expects it, with all that the build makes of it.
---@param program string
---@return string path
function Delivery:place(program)
  local key, path = core.hash(program), self.project.path
  if not self.results[key] and (self.project.has_later_steps or self.twins[1]) then
    local function audit(built) -- An image that is only over a limit may still be measured.
      return self.image:fault(built)
    end
    self.results[key] = self.results[core.hash(assert(self:build(self.wanted[key], audit).program))]
  end
  for _, file in ipairs(self.results[key] or { { path, program } }) do
    if errors.protect(fs.read, file[1]) ~= file[2] then
      fs.write(file[1], file[2])
    end
  end
  return path
end

--- Builds, measures and checks a configuration, or fails with the reason why it is refused.
---@param configuration lope.Configuration
---@param only table<lope.ImageUnit, any>?
---@return lope.Delivered
function Delivery:try(configuration, only)
  local delivered = self:build(configuration, self.judge, only)
  local program, limits = delivered.program, self.limits
  if program and self.check then
    local tuning = self:tuning(delivered.entries)
    if not self:run(self.check, tuning, "checking the tuned build", { timeout = self.timeout }).ok then
      errors.fail("the check fails")
    end
    local after = errors.protect(fs.read, self.project.path)
    delivered.is_replaced = after ~= nil and digests.image(after) ~= digests.image(program)
  end
  if program and limits and not limits.baseline then
    limits:set_baseline(program)
  end
  local failure = program and limits and limits:confirm(program)
  if failure then
    errors.fail("%s", failure.error_details)
  end
  self.is_soiled = false
  return delivered
end

--- Writes the tuning file. The user's objects are then dated long ago, so that the next build, even
--- one that only brings things up to date, is the tuned one.
---@param delivered lope.Delivered?
function Delivery:write(delivered)
  local image, old = self.image, self.project.stored.old
  local path = image.graph.root .. "/" .. tuning_file.NAME
  if delivered then
    delivered.entries.image.functions = entries.function_sizes(image.baseline.image.bytes, delivered.built.image.bytes)
    local outputs = { inputs.path_of(image.step.command.output, image.step.command.directory) }
    for _, unit in ipairs(image.units) do
      table.insert(outputs, inputs.path_of(unit.command.output, unit.command.directory))
    end
    self.undo:outdate(outputs)
  elseif old then
    fs.write(image.graph.root .. "/lope-tuning.old.json", fs.read(path))
    table.insert(self.notes, "the image has no settings now; the file as it was is in lope-tuning.old.json")
  end
  tuning_file.write(path, self:tuning(delivered and delivered.entries))
end

return Delivery
