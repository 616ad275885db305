--- A linked image that is being tuned: its recorded link, its units, and the best build so far.
local Auditor = require("lope.safety.auditor")
local Keep = require("lope.build.keep")
local Link = require("lope.image.link")
local command = require("lope.toolchains.command")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local levels = require("lope.build.levels")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local units_of = require("lope.build.unit")

---@class lope.ImageUnit: lope.RecordedUnit
---@field file string
---@field entry lope.TunedUnit? Nil where it cannot be built again.
---@field note string? Why it is left alone.
---@field role ("merged"|"apart")? Its place in clang's LTO.
---@field space lope.Parameters? The flags that gcc may be given for it.
---@field auditor lope.Auditor? Of its object.

---@class lope.Image
---@field file string From the project's root.
---@field link lope.Link
---@field units lope.ImageUnit[] Those that reach it.
---@field family "clang"|"gcc"
---@field uses_lto boolean
---@field prevailing string The build's level.
---@field options table Those of lope.tune_image.
---@field scratch { path: string, close: function }
---@field baseline string The user's link, with its symbols.
---@field recorded string? The file that the build made, unless that is stripped.
---@field seconds number What the user's build takes.
---@field functions table<string, integer>? The bytes of each in the baseline.
---@field auditor lope.Auditor
---@field limits lope.Limits?
---@field changes lope.LinkChanges What gives the best image so far.
---@field best string That image.
---@field entry lope.TunedImage
---@field code lope.LinkChanges What links the user's units as machine code, without LTO's work.
---@field code_files string[] Those objects.
---@field keep lope.Keep
local Image = {}
Image.__index = Image

---@param recorded lope.Record
---@param path string
---@return lope.RecordedLink
local function link_of(recorded, path)
  local outputs = {}
  for _, link in ipairs(recorded.links) do
    local output = fs.absolute(link.command.output, link.command.directory)
    if (core.real_path(output) or output) == (core.real_path(path) or fs.absolute(path)) then
      return link
    end
    table.insert(outputs, command.relative(link.command.output, link.command.directory, fs.cwd()))
  end
  if outputs[1] then
    errors.fail(
      "the build did not link '%s' through lope cc; it linked %s",
      path,
      table.concat(lists.slice(outputs, 1, 5), ", ")
    )
  elseif recorded.units[1] then
    errors.fail("the build compiled through lope cc, but did not link through it; put lope cc before the linker too")
  end
  return errors.fail(
    'the build ran no compiler through lope cc; it must build all each time, as make -B CC="lope cc gcc" does'
  )
end

--- Takes each unit's digests, and notes why any is left alone.
---@private
---@param root string
function Image:survey_units(root)
  local version = self.entry.compiler
  process.map(self.units, function(unit)
    local parsed = unit.command
    unit.file = command.relative(parsed.source, parsed.directory, root)
    unit.entry, unit.note = errors.protect(units_of.entry, parsed, root, 0)
    if unit.entry then
      unit.entry.image, unit.entry.role = self.file, "kept"
      local for_function = self.keep:match(unit)
      unit.note = levels.why_kept(parsed, self.prevailing, self.options.keep)
        or for_function
        or unit.entry.compiler ~= version and "another compiler than the linker's builds it"
        or nil
    end
  end, self.options.jobs)
end

---@param recorded lope.Record
---@param root string
---@param options table
---@return lope.Image
function Image.open(recorded, root, options)
  local found = link_of(recorded, options.image)
  local link, compiler = Link.new(found.command, found.inputs), compilers.identify(found.command)
  local linked = lists.index(lists.pluck(link:objects(), "file"))
  local units = lists.filter(recorded.units, function(unit)
    return linked[unit.object]
  end)
  if not compiler or compiler.family == "other" then
    return errors.fail(
      "'%s' is linked by %s; Lope tunes with gcc, or the clang of %s",
      options.image,
      found.command.compiler,
      compilers.our_version()
    )
  elseif not units[1] then
    errors.fail(
      "no object of '%s' was compiled through lope cc in this build; it must build everything each time",
      options.image
    )
  end
  local file = command.relative(found.command.output, found.command.directory, root)
  local self = setmetatable({
    file = file,
    link = link,
    units = units,
    family = compiler.family,
    uses_lto = lists.any(units, function(unit)
      return command.uses_lto(unit.command.flags)
    end),
    prevailing = levels.prevailing(units),
    options = options,
    scratch = fs.scratch(),
    keep = Keep.new(options.keep),
    changes = { files = {} },
    code = {},
    code_files = lists.pluck(units, "object"),
    entry = { file = file, compiler = compiler.version },
  }, Image)
  self:survey_units(root)
  return self
end

--- The units that may be tuned.
---@return lope.ImageUnit[]
function Image:open_units()
  return lists.filter(self.units, function(unit)
    return not unit.note
  end)
end

--- Sets the image that every other is compared with.
---@param bytes string
function Image:set_baseline(bytes)
  self.baseline, self.best = bytes, bytes
  self.auditor = Auditor.new(bytes, { image = true })
  self.entry.baseline, self.entry.best = object.read(bytes).size, object.read(bytes).size
end

--- Writes an object where links can read it.
---@param bytes string
---@return string path
function Image:store(bytes)
  local path = ("%s/%s.o"):format(self.scratch.path, core.hash(bytes))
  fs.write(path, bytes)
  return path
end

--- The best changes so far, with other objects for some units.
---@param objects table<lope.ImageUnit, string> Their bytes.
---@return lope.LinkChanges
function Image:with(objects)
  local files = lists.merge(self.changes.files)
  for unit, bytes in pairs(objects) do
    files[unit.object] = self:store(bytes)
  end
  return lists.merge(self.changes, { files = files })
end

--- Why an image may not replace the baseline; nil if it may.
---@param bytes string
---@return lope.Failure?
function Image:judge(bytes)
  local fault = self.auditor:fault(bytes)
  if fault then
    return { error_type = "audit", error_details = fault }
  end
  return self.limits and self.limits:judge(bytes)
end

--- Makes these changes the best, if their image is smaller and passes.
---@param changes lope.LinkChanges
---@param linked string? Their image, where it is known.
---@return boolean? taken
---@return string? why
function Image:offer(changes, linked)
  local bytes, why = linked, nil
  if not bytes then
    bytes, why = errors.protect(self.link.try, self.link, changes)
  end
  if not bytes or object.read(bytes).size >= self.entry.best then
    return nil, why or "its image is no smaller"
  end
  local failure = self:judge(bytes)
  if failure then
    return nil, failure.error_details
  end
  self.changes, self.best, self.entry.best = changes, bytes, object.read(bytes).size
  return true
end

function Image:__close()
  self.scratch:close()
end

return Image
