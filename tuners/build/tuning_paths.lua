--- Finds the tuning file of a project, and names the project's files so that they are known again in a later build.
local core = require("lope.core")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local run = require("lope.build.run")
local tuning_file = require("lope.build.tuning_file")

local tuning_paths = {}

--- The tuning files that may know a command: $LOPE_TUNING, or else the nearest at or above each folder.
---@param folders string[]
---@return string[]
function tuning_paths.find(folders)
  local named = run.variable("LOPE_TUNING")
  if named then
    return { fs.absolute(named) }
  end
  local found = {}
  for _, start in ipairs(folders) do
    local folder = core.real_path(start) or "/"
    while folder ~= "/" and not fs.kind(folder .. "/" .. tuning_file.NAME) do
      folder = fs.folder(folder)
    end
    local path = fs.absolute(tuning_file.NAME, folder)
    if fs.kind(path) and not lists.index(found)[path] then
      table.insert(found, path)
    end
  end
  return found
end

--- The folder that a tuning file's paths start from.
---@param path string
---@return string
function tuning_paths.root_of(path)
  return core.real_path(fs.folder(path)) or fs.folder(path)
end

--- What stays of a file's path from one run of a build to the next: its folder may be a temporary one.
---@param file string From the project's root.
---@return string
function tuning_paths.place_of(file)
  return file:find("^%.%./") and "*/" .. fs.name(file) or file
end

--- An image's path without what a version, a commit or a temporary folder adds to it.
---@param file string
---@return string
function tuning_paths.lasting_name(file)
  local name = file:find("^%.%./") and fs.name(file) or file
  name = name:gsub("%f[%w]g?%x*%d%x*%f[%W]", "#"):gsub("%d+", "#"):gsub("[-+]dirty", "")
  return (name:gsub("#[#.+_-]*#", "#"))
end

return tuning_paths
