--- Records a build as a graph. Lope runs the user's command, and each `lope cc` in it adds its own step.
local Graph = require("lope.build.graph")
local Undo = require("lope.build.undo")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local run = require("lope.build.run")
local text = require("lope.util.text")

local record = {}

local FIND_SECONDS, MOST_SHOWN = 10, 8000

--- The paths without which a unit cannot be compiled again.
---@param parsed lope.Command
---@return string[]
function record.places_of(parsed)
  local names = { parsed.source, "." }
  for _, group in ipairs(compiler_flags.group(compiler_flags.only(parsed.flags, compiler_flags.of_kind("folder")))) do
    table.insert(names, group[2] or group[1]:match("^%-I(.*)") or ".")
  end
  return lists.map(names, function(name)
    return inputs.path_of(name, parsed.directory)
  end)
end

--- Whether a unit is made of files that this build has written outside the project, or of a source
--- that it has written anywhere. Those may be gone when it ends.
---@param parsed lope.Command
---@param folder string
---@return boolean
local function may_vanish(parsed, folder)
  local root, started = fs.read(folder .. "/started"), core.changed_at(folder .. "/started")
  for i, path in ipairs(record.places_of(parsed)) do
    local is_outside = path ~= root and not fs.is_below(path, root)
    if (i == 1 or is_outside) and (core.changed_at(path) or 0) >= started then
      return true
    end
  end
  return false
end

--- Runs a compilation untuned, and adds it to the graph in a folder.
---@param parsed lope.Command
---@param argv string[]
---@param folder string
---@return integer status
function record.compile(parsed, argv, folder)
  local result = process.run(argv, { output_limit = 1 << 28 })
  if result.ok and fs.kind(parsed.output) == "file" then
    local store = folder .. "/files"
    local step = { command = parsed, hash = inputs.keep(store, fs.read(parsed.output)), seconds = result.seconds }
    if may_vanish(parsed, folder) then
      local whole = command.preprocess(parsed, {})
      step.is_new = (core.changed_at(parsed.source) or 0) >= core.changed_at(folder .. "/started")
      step.source = digests.code(parsed, fs.read(folder .. "/started"))
      step.preprocessed = whole and inputs.keep(store, whole)
    end
    Graph.add(folder, step)
  end
  return run.pass_on(result)
end

--- Runs a link untuned, and adds it to the graph in a folder, even if it fails by an overflow.
---@param link lope.LinkCommand
---@param folder string
---@return integer status
function record.link(link, folder)
  local started, store = core.wall_clock(), folder .. "/files"
  local result = linker.run(link, lists.join(link.words, linker.TRACE, { "-o", link.output }))
  local trace = linker.read_trace(result.stdout, link.directory)
  if result.ok and fs.kind(link.output) == "file" or next(linker.overflows(result.stderr)) then
    local function is_unit(hash)
      return fs.kind(store .. "/" .. hash) ~= nil
    end
    local options = { store = store, is_unit = is_unit, since = core.changed_at(folder .. "/started") }
    Graph.add(folder, {
      command = link,
      inputs = inputs.find(link, trace.files, options),
      hash = result.ok and inputs.keep(store, fs.read(link.output)) or nil,
      is_partial = linker.options(link, "partial")[1] ~= nil,
      started = started,
    })
  end
  return run.pass_on(lists.merge(result, { stdout = trace.rest }))
end

--- Whether Lope's own messages go to this file.
---@param path string
---@return boolean
local function is_own_output(path)
  return path == core.real_path("/proc/self/fd/1") or path == core.real_path("/proc/self/fd/2")
end

--- The files in the project, and beside its images, that other steps than Lope's wrote once the build
--- had linked an image: a .bin, say, or a table of addresses. Hidden files are left out.
---@param graph lope.Graph
---@return string[]
function record.derived_files(graph)
  local folders, first = { [graph.root] = true }, math.huge
  for _, link in ipairs(graph.links) do
    local folder = fs.folder(inputs.path_of(link.command.output, link.command.directory))
    folders[folder] = fs.kind(folder) and not link.command.output:find("^/tmp/[^/]*$") or nil
    first = link.is_partial and first or math.min(first, link.started)
  end
  local visible = { "-mindepth", "1", "-name", ".*", "-prune", "-o" }
  local new = { "-type", "f", "-cnewer", graph.folder .. "/started", "-print0" }
  local found = process.run(
    lists.join({ "find" }, lists.keys(folders), visible, new),
    { timeout = FIND_SECONDS, output_limit = 1 << 28 }
  )
  local paths, is_written = {}, lists.index(graph:written())
  for path in found.stdout:gmatch("([^\0]+)\0") do
    local is_lopes = path:find(fs.home("cache"), 1, true) or path:find(fs.folder(graph.folder), 1, true)
    local is_late = (core.changed_at(path) or 0) >= first
    if is_late and not is_written[path] and not is_lopes and not path:find("%.d$") and not is_own_output(path) then
      paths[path] = true
    end
  end
  return lists.keys(paths)
end

--- Runs the build untuned, and records it.
---@param build string
---@param root string
---@param folder string An empty one.
---@param say fun(format: string, ...)
---@return lope.Graph
function record.run(build, root, folder, say)
  fs.make_folder(folder .. "/files")
  fs.make_folder(folder .. "/steps")
  fs.write(folder .. "/started", root)
  local undo <close> = Undo.new({})
  local counted, count = 0, 0
  local result = run.shell(build, {
    folder = undo.folder,
    directory = root,
    environment = { "LOPE_RECORD=" .. folder },
    show = function(latest)
      if core.clock() > counted + 0.5 then
        counted, count = core.clock(), #fs.list(folder .. "/steps")
      end
      say("recording the build, %s%s", text.count(count, "command"), latest == "" and "" or ": " .. latest)
    end,
  })
  local graph = Graph.read(folder, root)
  graph.seconds = result.seconds
  if not result.ok then
    graph.failure = ("the build %s\n%s"):format(process.describe(result), result.stdout:sub(-MOST_SHOWN))
    if #lists.pluck(graph.links, "hash") == #graph.links then
      errors.fail("%s", graph.failure)
    end
  end
  return graph
end

return record
