--- A stand-in for the whole file system, in which a link can be given other files under their own names.
---
--- A linker script selects by the names of files, and a linker finds files by many routes: its command
--- line, a search path, a script. So Lope changes no name. It makes a folder in which everything is a
--- symbolic link to the real thing, except along the paths to the files that it replaces, and links there.
---
--- A symbolic link of the user's to a folder is made to lead to the mirror's copy of that folder, so every
--- relative route to a replaced file ends at the replacement. A folder that the link writes to is always
--- the mirror's own, so nothing of the user's is written. redirect.lua deals with absolute paths.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lfs = require("lfs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.Mirror
---@field root string What stands for "/".
---@field private opened table<string, boolean> The folders that are the mirror's own, by their real paths.
---@field private placed table<string, string> What stands at each path.
local Mirror = {}
Mirror.__index = Mirror

---@param root string An empty folder.
---@return lope.Mirror
function Mirror.new(root)
  local self = setmetatable({ root = root, opened = {}, placed = {} }, Mirror)
  self:open("/")
  return self
end

--- Makes a folder the mirror's own, so that what is written there does not reach the user's.
---@param written string Absolute. Each folder that it passes through is opened too.
function Mirror:open(written)
  if self.opened[written] ~= nil then
    return
  elseif written ~= "/" then
    self:open(fs.folder(written))
  end
  local folder = core.real_path(written) or written
  if folder ~= written then
    self.opened[written] = false
    return self:open(folder)
  end
  self.opened[folder] = true
  if folder ~= "/" then
    os.remove(self.root .. folder)
  end
  fs.make_folder(self.root .. folder)
  for _, name in ipairs(errors.protect(fs.list, folder) or {}) do
    local path = fs.absolute(name, folder)
    local is_detour = lfs.symlinkattributes(path, "mode") == "link" and fs.kind(path) == "directory"
    errors.expect(lfs.link(is_detour and self.root .. core.real_path(path) or path, self.root .. path, true))
  end
end

--- Leaves a path empty, for a file that is to be written.
---@param path string
function Mirror:clear(path)
  self:open(fs.folder(path))
  os.remove(self.root .. path)
  self.placed[path] = nil
end

--- Has a path lead to another file.
---@param path string
---@param file string
function Mirror:place(path, file)
  if self.placed[path] ~= file then
    self:clear(path)
    errors.expect(lfs.link(file, self.root .. path, true))
    self.placed[path] = file
  end
end

--- The paths of the files that have been written in the mirror's own folders.
---@return string[]
function Mirror:written()
  local paths = {}
  for _, folder in ipairs(lists.keys(self.opened)) do
    for _, name in ipairs(self.opened[folder] and fs.list(self.root .. folder) or {}) do
      if lfs.symlinkattributes(self.root .. fs.absolute(name, folder), "mode") == "file" then
        table.insert(paths, fs.absolute(name, folder))
      end
    end
  end
  return paths
end

--- Some text with the user's paths in place of the mirror's.
---@param written string
---@return string
function Mirror:unmask(written)
  return (written:gsub(text.pattern(self.root) .. "%f[/]", ""))
end

return Mirror
