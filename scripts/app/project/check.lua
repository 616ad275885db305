--- `--check`: puts the tuned objects where the project's build expects them, runs its tests, and
--- finds the units at fault.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local tools = require("lope.llvm.tools")
local tuning_file = require("lope.project.tuning_file")

---@class lope.CheckOptions
---@field command string
---@field jobs integer?
---@field root string
---@field compiler string
---@field say fun(message: string)

---@class lope.Check: lope.CheckOptions
---@field units lope.ProjectUnit[] With `entry` set.
---@field trial string The tuning file that the command's own `lope cc` reads.
---@field built table<lope.ProjectUnit, { tuned: boolean, bytes: string }>
---@field timeout number
---@field replaced boolean? The command has put other objects in place of tuned ones.
local Check = {}
Check.__index = Check

local TIME_LIMIT, PATIENCE = 3600, 10 -- The second is in runs of the untuned tests.
local CANARY = "Lope put this here to see whether its --check command links this file.\n"

local function object_of(unit)
  return fs.absolute(unit.command.output, unit.command.directory)
end

local function on_disk(unit)
  return (errors.protect(fs.read, object_of(unit)))
end

---@param units lope.ProjectUnit[]
---@param options lope.CheckOptions
---@return lope.Check
function Check.new(units, options)
  local trial = ("%s/.lope-tuning-%d.json"):format(options.root, core.pid())
  return setmetatable(lists.merge(options, { units = units, trial = trial, built = {}, timeout = TIME_LIMIT }), Check)
end

--- Builds with the edits of these units alone. An object that is already right is left.
---@private
---@param tuned lope.ProjectUnit[]
function Check:place(tuned)
  local chosen = lists.index(tuned)
  local entries = lists.map(self.units, function(unit)
    local entry = lists.merge(unit.entry)
    entry.edits = chosen[unit] and entry.edits or nil
    return entry
  end)
  tuning_file.write(self.trial, self.compiler, entries)
  process.map(self.units, function(unit)
    local parsed, wanted, built = unit.command, chosen[unit] ~= nil, self.built[unit]
    if not built or built.tuned ~= wanted or on_disk(unit) ~= built.bytes then
      fs.make_folder(fs.folder(object_of(unit)))
      local launcher = { process.lope, "cc", tools.find("clang") }
      process.output(
        lists.join(launcher, parsed.flags, { "-c", parsed.source, "-o", parsed.output }),
        { directory = parsed.directory, environment = { "LOPE_TUNING=" .. self.trial } }
      )
      self.built[unit] = { tuned = wanted, bytes = fs.read(object_of(unit)) }
    end
  end, self.jobs)
end

---@private
---@return lope.ProcessResult
function Check:run()
  local environment = { "LOPE_TUNING=" .. self.trial }
  return process.run({ "sh", "-c", self.command }, { environment = environment, timeout = self.timeout })
end

--- Whether the command notices that no object is an object any more, or builds its own.
---@private
---@return boolean
function Check:uses_objects()
  local _ <close> = errors.defer(function()
    for unit, built in pairs(self.built) do
      fs.write(object_of(unit), built.bytes)
    end
  end)
  for _, unit in ipairs(self.units) do
    fs.write(object_of(unit), CANARY)
  end
  return not self:run().ok or #lists.filter(self.units, function(unit)
    return on_disk(unit) ~= CANARY
  end) > 0
end

--- Fails unless the command could tell a good build from a bad one.
function Check:prove()
  self.say("checking with plain -Oz")
  self:place({})
  local result = self:run()
  if not result.ok then
    errors.fail(
      "the check fails with plain -Oz, so it can say nothing about tuning: it %s\n%s",
      process.describe(result),
      result.stdout:sub(-1000)
    )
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
  self.say(("checking with %d tuned units"):format(#tuned))
  self:place(tuned)
  local result = self:run()
  for _, unit in ipairs(tuned) do
    local bytes = self.built[unit].bytes
    self.replaced = self.replaced or (on_disk(unit) or bytes) ~= bytes
  end
  return result.ok
end

--- Returns each unit that fails the check to -Oz, and says what was checked.
---@return string
function Check:judge()
  local good, faulty = {}, 0
  local function admit(group)
    if self:passes(lists.join(good, group)) then
      good = lists.join(good, group)
    elseif #group > 1 then
      admit(lists.slice(group, 1, #group // 2))
      admit(lists.slice(group, #group // 2 + 1))
    elseif group[1] then
      local unit = group[1]
      unit.entry.edits, unit.entry.best = nil, unit.entry.baseline
      unit.note, faulty = "fails the check when tuned; left at -Oz", faulty + 1
    end
  end
  admit(lists.filter(self.units, function(unit)
    return unit.entry.edits
  end))
  self:place(good)
  if self.replaced then
    return "not checked: the command rebuilt the objects without lope cc"
  end
  return "the check passes" .. (faulty > 0 and (", with %d of the units back at -Oz"):format(faulty) or "")
end

function Check:__close()
  os.remove(self.trial)
end

return Check
