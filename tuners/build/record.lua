--- What a build did, as `lope cc` saw it. A record is a folder in the cache, with a copy of each object.
local Link = require("lope.image.link")
local command = require("lope.toolchains.command")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local process = require("lope.process")

---@class lope.RecordedUnit
---@field command lope.Command
---@field object string The copy of what it made.
---@field seconds number

---@class lope.RecordedLink
---@field command lope.LinkCommand
---@field inputs lope.LinkInput[]

---@class lope.Record
---@field folder string
---@field units lope.RecordedUnit[]
---@field links lope.RecordedLink[]
---@field seconds number What the whole build took.

local record = {}

local FIND_SECONDS = 10

--- Copies an object into the record. Equal objects have one copy, and that is how a link finds its units.
---@param folder string
---@param path string
---@return string copy
local function keep(folder, path)
  local bytes = fs.read(path)
  local copy = ("%s/objects/%s"):format(folder, core.hash(bytes))
  fs.write(copy, bytes)
  return copy
end

--- Compiles each source that a link names, so that it is recorded as the other units are.
---@param link lope.LinkCommand
---@param folder string
---@param scratch string
---@return lope.RecordedUnit[]
local function take_sources(link, folder, scratch)
  local units = {}
  for i, word in ipairs(link.words) do
    if command.is_source(word) then
      local parsed, started = command.within(link, word, ("%s/%d.o"):format(scratch, i)), core.clock()
      fs.write(parsed.output, command.compile(parsed, parsed.flags))
      link.words[i] = parsed.output
      table.insert(units, { command = parsed, object = keep(folder, parsed.output), seconds = core.clock() - started })
      parsed.output = link.output
    end
  end
  return units
end

--- Runs a command of `lope cc` untuned, and adds it to the record that LOPE_RECORD names.
---@param argv string[]
---@param parsed lope.Command?
---@param link lope.LinkCommand?
---@return integer status
function record.add(argv, parsed, link)
  local folder = assert(fs.variable("LOPE_RECORD"))
  if link and not fs.kind(folder .. "/linking") then
    fs.write(folder .. "/linking", "")
  end
  local result = process.run(argv, { output_limit = 1 << 28 })
  io.stdout:write(result.stdout)
  io.stderr:write(result.stderr)
  if not result.ok then
    return result.status or 1
  end
  local scratch <close> = fs.scratch()
  local added = { units = {}, links = {} }
  if parsed and fs.kind(parsed.output) then
    added.units[1] = { command = parsed, object = keep(folder, parsed.output), seconds = result.seconds }
  elseif link then
    added.units = take_sources(link, folder, scratch.path)
    local inputs = Link.open(link, scratch.path, function(archive)
      return core.changed_at(archive) >= core.changed_at(folder .. "/started")
    end).inputs
    for _, object in ipairs(Link.new(link, inputs):objects()) do
      object.file = keep(folder, object.file)
    end
    added.links[1] = { command = link, inputs = inputs }
  end
  fs.write(("%s/commands/%.6f-%d"):format(folder, core.wall_clock(), core.pid()), json.encode(added))
  return 0
end

--- The files in some folders that were written once the build had begun to link, hidden ones apart.
---@param recorded lope.Record
---@param folders string[]
---@return string[]
function record.late_files(recorded, folders)
  local visible = { "-mindepth", "1", "-name", ".*", "-prune", "-o" }
  local late = { "-type", "f", "-newer", recorded.folder .. "/linking", "-print0" }
  local found = process.run(lists.join({ "find" }, folders, visible, late), { timeout = FIND_SECONDS })
  local paths = {}
  for path in found.stdout:gmatch("([^\0]+)\0") do
    table.insert(paths, path)
  end
  return paths
end

--- Where the record of a project, or of one of its images, is kept.
---@param root string
---@param image string?
---@return string
function record.folder(root, image)
  return ("%s/builds/%s"):format(fs.home("cache"), core.hash(root .. "\0" .. (image or "")))
end

--- Runs the user's shell command, and shows that time passes.
---@param line string
---@param environment string[]
---@param tick fun()
---@param timeout number?
---@return lope.ProcessResult
function record.shell(line, environment, tick, timeout)
  local pool <close> = process.pool(1)
  local task = pool:start(function()
    return process.run(
      { "sh", "-c", "exec 2>&1; " .. line },
      { environment = environment, timeout = timeout, output_limit = 1 << 26 }
    )
  end)
  while not pool:wait(nil, 0.2) do
    tick()
  end
  return task.results[1]
end

---@param folder string
---@param seconds number?
---@return lope.Record
function record.read(folder, seconds)
  local units, links, latest = {}, {}, {}
  for _, name in ipairs(fs.list(folder .. "/commands")) do
    local added = json.read(folder .. "/commands/" .. name)
    links = lists.join(added.links, links) -- The last link of a file is the one that counts.
    for _, unit in ipairs(added.units) do
      local parsed = unit.command
      latest[fs.absolute(parsed.source, parsed.directory) .. "\0" .. fs.absolute(parsed.output, parsed.directory)] =
        unit
    end
  end
  for _, key in ipairs(lists.keys(latest)) do
    table.insert(units, latest[key])
  end
  return { folder = folder, units = units, links = links, seconds = seconds or 0 }
end

--- Runs the build untuned, and records it.
---@param build string
---@param folder string
---@param tick fun(commands: integer)
---@return lope.Record
function record.run(build, folder, tick)
  fs.remove(folder)
  fs.make_folder(folder .. "/objects")
  fs.make_folder(folder .. "/commands")
  fs.write(folder .. "/started", "")
  local result = record.shell(build, { "LOPE_RECORD=" .. folder }, function()
    tick(#fs.list(folder .. "/commands"))
  end)
  if not result.ok then
    errors.fail("the build %s\n%s", process.describe(result), result.stdout:sub(-2000))
  end
  return record.read(folder, result.seconds)
end

return record
