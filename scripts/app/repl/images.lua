--- What the REPL's commands do with a linked image: they open it from its tuning file, and store it there.
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")

local images = {}

--- Whether a path has the name that `lope cc` looks for.
---@param path string
---@return boolean
function images.is_tuning_file(path)
  return fs.name(path) == tuning_file.NAME
end

--- The entry of the image that the user means.
---@param path string
---@param name string?
---@return lope.TunedImage
local function choose(path, name)
  if not fs.kind(path) then
    errors.fail("there is no '%s'; lope tune --build COMMAND --image FILE writes it", path)
  end
  local entries = tuning_file.read(path).images
  local names = lists.pluck(entries, "name")
  if not entries[1] then
    errors.fail("'%s' has settings for no linked image; lope tune --build COMMAND --image FILE adds one", path)
  elseif not name and entries[2] then
    errors.misuse("'%s' has several images; add the name of one: %s", path, text.either(names))
  elseif name and not lists.index(names)[name] then
    check.unknown("image", name, names)
  end
  return entries[lists.index(names)[name] or 1]
end

--- Opens an image of a tuning file, with its settings. That runs the image's build once.
---@param env lope.Env If it is that image already, it supplies the build that an older file lacks.
---@param path string
---@param name string? The image, where the file has several.
---@return lope.Env
function images.open(env, path, name)
  local entry, root = choose(path, name), core.real_path(fs.folder(path))
  local options = { image = entry.name, directory = root, progress = true }
  local project = env.compiler.project
  if not entry.build and project and project.path == fs.absolute(entry.file, root) then
    options.build, options.image = project.build, project.name
  elseif not entry.build then
    local message = "'%s' is from an older Lope, which did not store the command that builds '%s'. "
      .. "Give it, and load again:\n"
      .. '  env = lope.make("image", { build = "COMMAND", image = %q, directory = %q })'
    errors.fail(message, path, entry.file, entry.file, fs.folder(path))
  end
  local opened = lope.make("image", options)
  local ok, why = errors.catch(function()
    opened:reset({ reward_space = "size" })
    opened:configure(opened.compiler.project:stored_configuration())
    opened:observe("size")
  end)
  if not ok then
    opened:close()
    errors.raise(why)
  end
  return opened
end

--- Audits the state in the user's own build, and stores it in the project's tuning file.
---@param env lope.Env
---@param path string That file, or its name alone.
function images.save(env, path)
  local project = env.compiler.project
  if not project then
    return errors.misuse("%s is for linked images, and env is no image; choose another name", tuning_file.NAME)
  end
  local root = project.image.graph.root
  if path ~= tuning_file.NAME and core.real_path(fs.folder(path)) ~= root then
    local message = "the settings of '%s' belong in %s/%s, where its build finds them"
    errors.misuse(message, project.name, root, tuning_file.NAME)
  end
  local session = env:open() --[[@as lope.FlagSession]]
  local delivered = env.compiler.save(env.configuration or session:reach({}))
  if delivered then
    local size, baseline = delivered.built.sizes.flash, project.image.baseline.sizes.flash
    local warning = size > baseline and ", but it is larger than your own build" or ""
    print(("%s: %d bytes, against %d untuned; the audit passes%s"):format(project.name, size, baseline, warning))
  else
    print(("%s has no settings now, so its build is your own"):format(project.name))
  end
  print("wrote " .. (core.real_path(".") == root and "" or root .. "/") .. tuning_file.NAME)
end

--- The units that may have settings of their own; none where env is no image.
---@param env lope.Env
---@return string[]
function images.unit_names(env)
  local project = env.compiler.project
  if not (project and project.image.way and project.image.way.name == "units") then
    return {}
  end
  return lists.pluck(project.image:open_units(), "name")
end

--- Says which half of an unknown @UNIT:NAME is wrong.
---@param env lope.Env
---@param name string
function images.check_unit_setting(env, name)
  local unit, rest = name:match("^@([^:]*):(.+)")
  if not unit or env.name ~= "image" or env.parameters:find(name) then
    return
  end
  local units = images.unit_names(env)
  if not units[1] then
    errors.misuse("the units of '%s' are not tuned apart; set %s for the whole image", env.benchmark.name, rest)
  elseif not lists.index(units)[unit] then
    check.unknown("unit", unit, units)
  elseif not env.parameters:find(rest) then
    check.unknown("parameter", rest, lists.pluck(env.parameters, "name"))
  end
end

--- The rows that `sizes` shows under an image's functions.
---@param env lope.Env
---@return table[]
function images.totals(env)
  local regions = env:observe("SizeByRegion")
  local rows = lists.map(lists.keys(regions), function(name)
    local region = regions[name]
    return { region.used, ("in the region %s%s"):format(name, region.size and (", of %d"):format(region.size) or "") }
  end)
  return lists.join({ { env:observe("size"), "the whole image, with its data" } }, rows)
end

return images
