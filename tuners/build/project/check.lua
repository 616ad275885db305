--- `--project --check`: puts the tuned objects where the project's build expects them, runs its tests,
--- and finds the units at fault. Afterwards the objects are the user's own again.
local Undo = require("lope.build.undo")
local bisect = require("lope.build.bisect")
local command = require("lope.toolchains.command")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local run = require("lope.build.run")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")

---@class lope.CheckOptions
---@field command string
---@field jobs integer?
---@field root string
---@field say fun(message: string)

---@class lope.Check: lope.CheckOptions
---@field units lope.ProjectUnit[] With `entry` set.
---@field trial string The tuning file that the command's own `lope cc` reads.
---@field built table<lope.ProjectUnit, { edits: table|false, bytes: string }>
---@field timeout number
---@field undo lope.Undo
---@field replaced boolean? The command has put other objects in place of tuned ones.
local Check = {}
Check.__index = Check

local TIME_LIMIT, PATIENCE = 3600, 10 -- The second is in runs of the untuned tests.
local CANARY = "Lope put this here to see whether its --check command links this file.\n"

---@param unit lope.ProjectUnit
---@return string
local function object_of(unit)
  return fs.absolute(unit.command.output, unit.command.directory)
end

---@param unit lope.ProjectUnit
---@return string?
local function on_disk(unit)
  return (errors.protect(fs.read, object_of(unit)))
end

--- The user's own commands run first, so that what is put back afterwards is up to date.
---@param units lope.ProjectUnit[]
---@param options lope.CheckOptions
---@return lope.Check
function Check.new(units, options)
  local trial = ("%s/.lope-tuning-%d.json"):format(options.root, core.pid())
  local saved = process.map(units, function(unit)
    local parsed = unit.command
    fs.make_folder(fs.folder(object_of(unit)))
    process.run(command.argv(unit.own), { directory = parsed.directory })
    return object_of(unit)
  end, options.jobs)
  local undo = Undo.new(lists.join(saved, { trial }))
  undo:outdate(saved) -- Or the next build would trust what the check has linked from tuned objects.
  local fields = { units = units, trial = trial, built = {}, timeout = TIME_LIMIT, undo = undo }
  return setmetatable(lists.merge(options, fields), Check)
end

--- Builds these units with their settings, and the others without. An object that is already right is left.
---@private
---@param tuned lope.ProjectUnit[]
function Check:place(tuned)
  local chosen = lists.index(tuned)
  local entries = lists.map(self.units, function(unit)
    local entry = lists.merge(unit.entry)
    entry.edits = chosen[unit] and entry.edits or nil
    return entry
  end)
  tuning_file.write(self.trial, { units = entries, images = {} })
  process.map(self.units, function(unit, i)
    local edits, built = entries[i].edits or false, self.built[unit]
    if not built or built.edits ~= edits or on_disk(unit) ~= built.bytes then
      local options = { directory = unit.command.directory, environment = { "LOPE_TUNING=" .. self.trial } }
      process.output(lists.join({ process.lope, "cc" }, command.argv(unit.command)), options)
      self.built[unit] = { edits = edits, bytes = fs.read(object_of(unit)) }
    end
  end, self.jobs)
end

---@private
---@param doing string
---@return lope.ProcessResult
function Check:run(doing)
  return run.shell(self.command, {
    folder = self.undo.folder,
    environment = { "LOPE_TUNING=" .. self.trial },
    timeout = self.timeout,
    show = function(latest)
      self.say(doing .. ": " .. latest)
    end,
  })
end

--- Overwrites each object with junk and runs the command. If that still passes and leaves the junk alone,
--- the command does not test these objects.
---@private
---@return boolean
function Check:uses_objects()
  for _, unit in ipairs(self.units) do
    fs.write(object_of(unit), CANARY)
  end
  local is_noticed = not self:run("checking that the objects are linked").ok
    or lists.any(self.units, function(unit)
      return on_disk(unit) ~= CANARY
    end)
  for unit, built in pairs(self.built) do
    fs.write(object_of(unit), built.bytes)
  end
  return is_noticed
end

--- Fails unless the command passes on the untuned objects, and notices junk in their place.
---@param level string The plain level for size.
function Check:prove(level)
  self:place({})
  local result = self:run("checking with plain " .. level)
  if not result.ok then
    local message = "the check fails with plain %s, so it can say nothing about tuning: it %s\n%s"
    errors.fail(message, level, process.describe(result), result.stdout:sub(-1000))
  end
  self.timeout = 10 + PATIENCE * result.seconds
  if not self:uses_objects() then
    errors.fail(
      "the check passes whatever the objects hold, so it can say nothing about tuning;"
        .. " have it link first, as 'cmake --build build && ctest --test-dir build' does"
    )
  end
end

---@private
---@param tuned lope.ProjectUnit[]
---@return boolean
function Check:passes(tuned)
  self:place(tuned)
  local result = self:run("checking with " .. text.count(#tuned, "tuned unit"))
  for _, unit in ipairs(tuned) do
    local bytes = self.built[unit].bytes
    self.replaced = self.replaced or (on_disk(unit) or bytes) ~= bytes
  end
  return result.ok
end

--- Gives each unit that fails the check its old settings again, or else none, and says what was checked.
---@return string
function Check:judge()
  local faulty = {}
  local tuned = lists.filter(self.units, function(unit)
    return unit.entry.edits
  end)
  bisect(tuned, function(group)
    return self:passes(group)
  end, function(unit)
    local entry, old = assert(unit.entry), unit.standing
    faulty[unit.file], unit.standing = true, nil
    if old and old.edits ~= entry.edits then
      entry.edits, entry.best, unit.note = old.edits, old.best, "its new settings fail the check, so it keeps the old"
      return true
    end
    entry.edits, entry.best, unit.note = nil, entry.baseline, "it fails the check when tuned, so it gets no settings"
    return false
  end)
  if self.replaced then
    return "not checked: the command rebuilt the objects without lope cc"
  end
  local count = #lists.keys(faulty)
  if count > 0 then
    return ("the check passes, without the new settings of %d of the units"):format(count)
  end
  return "the check passes"
end

function Check:__close()
  local _ <close> = self.undo
end

return Check
