--- Makes the files that stand in for a link's inputs once some objects are replaced: archives with other
--- members, and the outputs of partial links that have read such objects.
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lfs = require("lfs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

---@class lope.StandIns
---@field private command lope.LinkCommand
---@field private store string The folder with the copies of the link's inputs.
---@field private partials table<string, lope.Link> The partial link that made each object, by its hash.
---@field private folder string For the files that are made here.
---@field private made table<string, string> A hash of the parts that each of those was last made of.
---@field private gcc_archiver string[]?
local StandIns = {}
StandIns.__index = StandIns

---@param link lope.LinkCommand
---@param store string
---@param partials table<string, lope.Link>
---@param folder string
---@return lope.StandIns
function StandIns.new(link, store, partials, folder)
  return setmetatable({ command = link, store = store, partials = partials, folder = folder, made = {} }, StandIns)
end

--- A file that is made again only when its parts have changed.
---@param name string
---@param parts string[]
---@param make fun(path: string)
---@return string path
function StandIns:product(name, parts, make)
  local path, key = self.folder .. "/" .. core.hash(name), core.hash(table.concat(parts, "\0"))
  if self.made[path] ~= key then
    self.made[path] = nil
    os.remove(path)
    make(path)
    self.made[path] = key
  end
  return path
end

--- The file that stands for an object after the changes; false if it is left out.
---@param object lope.LinkedObject
---@param objects table<string, string|false>
---@return string|false
function StandIns:file_of(object, objects)
  local partial, parts, is_changed = self.partials[object.hash], { object.hash }, false
  for i, inner in ipairs(partial and partial:objects() or {}) do
    parts[i + 1] = objects[inner.hash] or ""
    is_changed = is_changed or objects[inner.hash] ~= nil
  end
  if is_changed then
    return self:product(table.concat(parts), {}, function(path)
      fs.write(path, partial:try({ objects = objects }).bytes)
    end)
  elseif objects[object.hash] == nil then
    return self.store .. "/" .. object.hash
  end
  return objects[object.hash]
end

--- The index of gcc's LTO objects needs gcc's own archiver.
---@private
---@return string[]
function StandIns:archiver()
  local compiler = compilers.locate(self.command.compiler, self.command.directory)
  if not compilers.is_gcc_link(self.command) then
    return { tools.find("llvm-ar") }
  end
  local function ask(question)
    return text.trim(process.output({ compiler, question }))
  end
  self.gcc_archiver = self.gcc_archiver
    or { ask("-print-prog-name=ar"), "--plugin", ask("-print-file-name=liblto_plugin.so") }
  return self.gcc_archiver
end

--- Makes an archive of its members as they are after the changes.
---@param input lope.LinkInput
---@param objects table<string, string|false>
---@param mirror lope.Mirror
---@return string path
function StandIns:archive(input, objects, mirror)
  local files, names = {}, {}
  for _, member in ipairs(input.objects) do
    local file = self:file_of(member, objects)
    if file then
      table.insert(files, file)
      table.insert(names, member.name)
    end
  end
  return self:product(mirror.root .. input.path, files, function(path)
    local scratch <close> = fs.scratch()
    local paths, copies = {}, {}
    for i, name in ipairs(names) do
      copies[name] = (copies[name] or 0) + 1 -- Two members may have one name.
      paths[i] = fs.make_folder(scratch.path .. "/" .. copies[name]) .. "/" .. name
      errors.expect(lfs.link(files[i], paths[i], true))
    end
    fs.write(scratch.path .. "/members", text.command(paths))
    fs.write(path, "!<arch>\n")
    if paths[1] then
      process.output(lists.join(self:archiver(), { "-qcs", path, "@" .. scratch.path .. "/members" }))
    end
  end)
end

return StandIns
