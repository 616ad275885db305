--- An image's part of the tuning file: finds it, reads it as a configuration, and writes it from one.
local digests = require("lope.build.digests")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local module = require("lope.build.module")
local object = require("lope.object")
local tuned_units = require("lope.build.unit")
local tuning_paths = require("lope.build.tuning_paths")

--- An image's entry, and those of its units.
---@class lope.ImageEntries
---@field image lope.TunedImage
---@field units lope.TunedUnit[]

--- A tuning file, as one image sees it.
---@class lope.Stored
---@field identity { name: string, file: string, target: string, definitions: string } Of the image's entry.
---@field old lope.ImageEntries?
---@field others lope.Tuning

local entries = {}

--- Finds the entry that a new tuning of an image replaces. That is one for the same board, under the
--- same name or under one that differs only by a version.
---@param tuning lope.Tuning
---@param graph lope.Graph
---@param step lope.LinkStep
---@param build string
---@return lope.Stored
function entries.find(tuning, graph, step, build)
  local link <close> = graph:link(step)
  local file, is_linked = graph:output_of(step), {}
  local target, definitions = digests.board(lists.pluck(graph:units_of(link), "command"), graph.root)
  for _, other in ipairs(graph.links) do
    is_linked[graph:output_of(other)] = other ~= step
  end
  local found = lists.find(tuning.images, function(entry)
    local is_renamed = tuning_paths.lasting_name(entry.file) == tuning_paths.lasting_name(file)
      and not is_linked[entry.file]
    local is_same_board = not entry.target
      or (entry.target == target and (entry.build == build or entry.definitions == definitions))
    return (entry.file == file or is_renamed) and is_same_board
  end)
  local others = { units = {}, images = lists.difference(tuning.images, { found }) }
  local old = found and { image = found, units = {} }
  for _, unit in ipairs(tuning.units) do
    if old and unit.image == old.image.name then
      table.insert(old.units, unit)
    else
      table.insert(others.units, unit)
    end
  end
  if file:find("^%.%./") and not fs.kind(fs.absolute(file, graph.root)) then -- It was in a temporary folder.
    file = fs.name(file)
  end
  local taken, name, count = lists.index(lists.pluck(others.images, "name")), file, 1
  while taken[name] do
    count = count + 1
    name = ("%s#%d"):format(file, count)
  end
  return {
    identity = { name = name, file = file, target = target, definitions = definitions },
    old = old,
    others = others,
  }
end

--- The configuration that some entries stand for, as far as the image still takes it.
---@param old lope.ImageEntries
---@param image lope.Image
---@return lope.Configuration
function entries.configuration(old, image)
  local shared, find = old.image.edits or {}, tuned_units.finder(old.units)
  local settings = lists.merge(shared)
  for _, unit in ipairs(old.image.way ~= "merged" and image:open_units() or {}) do
    local own = (find(unit.entry) or {}).edits or {}
    for name in pairs(lists.merge(shared, own)) do
      local default = (image.parameters.by_name[name] or {}).default
      if module.function_of(name) then
        settings[name] = own[name] or shared[name]
      elseif own[name] ~= shared[name] then
        settings[("@%s:%s"):format(unit.name, name)] = own[name] == nil and default or own[name] or false
      end
    end
  end
  local configuration = image.parameters:adapt(settings)
  return next(configuration) and configuration or image.parameters:adapt({ level = "size" })
end

--- The entries that give a configuration's image.
---@param image lope.Image
---@param settings lope.ImageSettings
---@param fields table More for the image's entry, with its name.
---@return lope.ImageEntries
function entries.of(image, settings, fields)
  local about = { compiler = image.compiler.version, baseline = image.baseline.sizes.flash, placed = image.placed }
  local entry = lists.merge(about, { best = about.baseline }, settings.link, fields)
  local units = lists.gather(image.units, function(unit)
    return unit.entry and lists.merge(unit.entry, settings.units[unit], { image = entry.name })
  end)
  return { image = entry, units = units }
end

--- The bytes of each function that has changed, before and after.
---@param before string
---@param after string
---@return table<string, integer[]>
function entries.function_sizes(before, after)
  local old, new, sizes = object.read(before).functions, object.read(after).functions, {}
  for name in pairs(lists.merge(old, new)) do
    if old[name] ~= new[name] then
      sizes[name] = { old[name] or 0, new[name] or 0 }
    end
  end
  return sizes
end

--- The whole tuning file, with an image's entries in it.
---@param others lope.Tuning
---@param own lope.ImageEntries?
---@param bystanders lope.TunedUnit[]
---@return lope.Tuning
function entries.whole(others, own, bystanders)
  if not own then
    return others
  end
  local of_images = lists.filter(others.units, function(unit)
    return unit.image
  end)
  local loose = tuned_units.replacing(lists.difference(others.units, of_images), own.units)
  local is_known, is_own = tuned_units.finder(others.units), tuned_units.finder(own.units)
  bystanders = lists.filter(bystanders, function(entry)
    -- A table that is compiled for each of two links must be built alike for both.
    local is_table = (is_own(entry) or {}).role == "apart"
    return not is_table and (is_known(entry) or {}).source ~= entry.source
  end)
  return { units = lists.join(of_images, loose, bystanders), images = lists.join(others.images, { own.image }) }
end

return entries
