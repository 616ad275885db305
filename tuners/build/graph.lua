--- A build as data: every compilation and link that it ran through `lope cc`, in order, with the files
--- that each read and wrote. A step finds the one that made its input by the hash of that file.
local Link = require("lope.build.link")
local command = require("lope.toolchains.command")
local core = require("lope.core")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

---@class lope.UnitStep
---@field command lope.Command
---@field hash string Of its object.
---@field seconds number
---@field ended number On the wall clock.
---@field is_new boolean? The build has written its source.
---@field source string? The digest of its code, where that was taken at once.
---@field preprocessed string? The hash of its whole text, kept where its files may not outlast the build.

---@class lope.LinkStep
---@field command lope.LinkCommand
---@field inputs lope.LinkInput[]
---@field hash string? Of its output. A link that has overflowed has none.
---@field is_partial boolean?
---@field started number
---@field ended number

---@class lope.Graph
---@field root string The project's folder.
---@field folder string It holds steps/, and in files/ a copy of each file, named by its hash.
---@field units lope.UnitStep[]
---@field links lope.LinkStep[]
---@field seconds number What the whole build took.
---@field failure string? What the build printed, if it has failed by an overflow.
local Graph = {}
Graph.__index = Graph

--- Adds a step to the graph in a folder. Many processes may do so at once.
---@param folder string
---@param step table A lope.UnitStep or a lope.LinkStep, but for `ended`.
function Graph.add(folder, step)
  step.ended = core.wall_clock()
  local name = ("%.6f-%d-%s"):format(step.ended, core.pid(), core.hash(step.command.output))
  fs.write(folder .. "/steps/" .. name, json.encode(step))
end

---@param folder string
---@param root string
---@return lope.Graph
function Graph.read(folder, root)
  local self = setmetatable({ root = root, folder = folder, units = {}, links = {}, seconds = 0 }, Graph)
  for _, name in ipairs(fs.list(folder .. "/steps")) do
    local step = not name:find("^%.") and json.read(folder .. "/steps/" .. name)
    if step then
      table.insert(step.inputs and self.links or self.units, step)
    end
  end
  return self
end

--- Where the graph of a project, or of one of its images, is kept for `lope explain`.
---@param root string
---@param image string?
---@return string
function Graph.kept_in(root, image)
  return ("%s/builds-2/%s"):format(fs.home("cache"), core.hash(root .. "\0" .. (image or "")))
end

--- The path of the copy of a file.
---@param hash string
---@return string
function Graph:file(hash)
  return self.folder .. "/files/" .. hash
end

--- What a step writes, from the project's root.
---@param step lope.UnitStep|lope.LinkStep
---@return string
function Graph:output_of(step)
  return command.output_from(step.command, self.root)
end

--- A link that can be run again, with the partial links that made its inputs.
---@param step lope.LinkStep
---@return lope.Link
function Graph:link(step)
  return Link.new(step, self.folder .. "/files", function(hash)
    return lists.find(self.links, function(other)
      return other.is_partial and other.hash == hash and other.ended < step.ended
    end)
  end)
end

--- The units whose objects a link reads, by their paths.
---@param link lope.Link
---@return lope.UnitStep[]
function Graph:units_of(link)
  local linked, found = lists.index(lists.pluck(link:objects(), "hash")), {}
  for _, unit in ipairs(self.units) do
    local parsed = unit.command
    if linked[unit.hash] then
      found[fs.absolute(parsed.source, parsed.directory) .. "\0" .. self:output_of(unit)] = unit
    end
  end
  return lists.values(found)
end

--- The link that made an image. The build may have copied or changed its output afterwards.
---@param path string
---@return lope.LinkStep
function Graph:link_of(path)
  local bytes = errors.protect(fs.read, path)
  local real, hash = core.real_path(path) or inputs.path_of(path, fs.cwd()), bytes and core.hash(bytes)
  local tests = { -- The surest comes first.
    function(link)
      local output = inputs.path_of(link.command.output, link.command.directory)
      return (core.real_path(output) or output) == real
    end,
    function(link)
      if self.failure then
        return not link.hash -- It has overflowed.
      end
      return link.hash == hash
    end,
    function(link)
      return bytes and fs.name(link.command.output) == fs.name(path)
    end,
    function(link) -- The build has stripped it.
      local loaded = bytes and link.hash and errors.protect(digests.loaded, bytes)
      return loaded and loaded == errors.protect(digests.loaded, fs.read(self:file(link.hash)))
    end,
  }
  for _, test in ipairs(tests) do
    local found = lists.filter(self.links, test)
    if found[1] then
      return found[#found]
    end
  end
  -- Partial links make no image, and a build removes what it has linked only to try an option.
  local whole = lists.filter(self.links, function(link)
    return not link.is_partial
  end)
  local lasting = lists.filter(whole, function(link)
    return fs.kind(inputs.path_of(link.command.output, link.command.directory))
  end)
  local outputs = lists.keys(lists.index(lists.map(lasting[1] and lasting or whole, function(link)
    return self:output_of(link)
  end)))
  if outputs[1] then
    local named = table.concat(lists.slice(outputs, 1, 5), ", ")
    errors.fail("the build did not link '%s' through lope cc; it linked %s", path, named)
  elseif self.units[1] then
    errors.fail("the build compiled through lope cc, but did not link through it; put lope cc before the linker too")
  end
  return errors.fail(
    "the build ran no compiler through lope cc; it must build everything each time, as"
      .. " 'make clean && make CC=\"lope cc gcc\"' does"
  )
end

--- Every file that the steps write, and the archives between them.
---@return string[] paths
function Graph:written()
  local paths = {}
  for _, unit in ipairs(self.units) do
    paths[inputs.path_of(unit.command.output, unit.command.directory)] = not unit.command.link_output or nil
  end
  for _, link in ipairs(self.links) do
    for _, name in ipairs(inputs.outputs_of(link.command)) do
      paths[inputs.path_of(name, link.command.directory)] = true
    end
    for _, input in ipairs(link.inputs) do
      if input.kind == "archive" and input.hash then
        paths[input.path] = true
      end
    end
  end
  return lists.keys(paths)
end

return Graph
