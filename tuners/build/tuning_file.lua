--- lope-tuning.json: the settings for each image and unit, with digests of what they were found for.
--- In the file a unit has only what differs from its image's settings; in memory it has them all.
local cache = require("lope.util.cache")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.TunedUnit: lope.UnitSettings
---@field file string From the tuning file's folder, as are all its paths.
---@field output string? Its object. An entry without one has the digests and the rules of format 1.
---@field compiler string
---@field level string? The build's own.
---@field flags string A digest.
---@field source string A digest.
---@field baseline integer?
---@field best integer?
---@field image string? The name of the image that it was tuned for.
---@field keep string[]? Its image's, as is `placed`.
---@field placed string[]?

---@class lope.TunedImage: lope.LinkSettings
---@field name string Its file, unless another board's image has that too.
---@field file string
---@field compiler string
---@field baseline integer
---@field best integer
---@field build string? The command that it was tuned with, and then the options that last.
---@field objective string? Where it is not the size.
---@field run string[]?
---@field measure string?
---@field keep string[]?
---@field without string[]?
---@field limits string[]?
---@field target string? With `definitions`, the digests that tell boards apart.
---@field definitions string?
---@field placed string[]? The functions that run from a region of their own.
---@field audited string[]? A digest of each image of the tuned build, as it has passed the audit.
---@field is_linked_twice boolean? The build takes addresses from an earlier link of the same code.
---@field functions table<string, integer[]>? The bytes of each that has changed, before and after.

---@class lope.Tuning
---@field units lope.TunedUnit[]
---@field images lope.TunedImage[]

local tuning_file = { NAME = "lope-tuning.json" }

local FORMAT = 3
local LARGEST = 64 << 20

--- From this size a file is not decoded for each unit, but once, into an index in the cache.
local INDEXED_FROM = 16 << 10

--- Each kind's fields, in the order in which they are written.
local FIELDS = {
  images = text.words([[
    file=string name=string? build=string? objective=string? run=strings? measure=string?
    keep=strings? without=strings? limits=strings?
    compiler=string target=string? definitions=string? way=string? position=string? is_linked_twice=boolean?
    baseline=integer best=integer choices=strings? placed=strings? audited=strings? shape=string? edits=table?
    functions=table?
  ]]),
  units = text.words([[
    file=string output=string? image=string? compiler=string? level=string? flags=string source=string
    role=string? baseline=integer? best=integer? without=strings? edits=table?
  ]]),
}
local CHOICES = {
  way = lists.index(text.words("merged link units")),
  position = lists.index(text.words("end objects bitcode")),
  role = lists.index(text.words("kept apart merged flags")),
}

---@type table<string, table<string, string>>
local TYPES = {}
for kind, fields in pairs(FIELDS) do
  TYPES[kind] = {}
  for i, field in ipairs(fields) do
    fields[i], TYPES[kind][field:match("^[^=]*")] = field:match("^(.*)=(.*)$")
  end
end

---@param entry any
---@param kind "units"|"images"
---@param path string
local function check_entry(entry, kind, path)
  if type(entry) ~= "table" or type(entry.file) ~= "string" then
    errors.fail("%s: one of its %s has no 'file'", path, kind)
  end
  local where = ("%s: %s"):format(path, entry.file)
  check.fields(entry, TYPES[kind], where, errors.fail)
  for field, choices in pairs(CHOICES) do
    if entry[field] and not choices[entry[field]] then
      errors.fail("%s: '%s' must be %s", where, field, text.either(lists.keys(choices)))
    end
  end
  for name in pairs(entry.edits or {}) do
    if type(name) ~= "string" then
      errors.fail("%s: 'edits' must be an object", where)
    end
  end
  for name, sizes in pairs(entry.functions or {}) do
    if type(sizes) ~= "table" or math.type(sizes[1]) ~= "integer" or math.type(sizes[2]) ~= "integer" then
      errors.fail("%s: the function %s needs two sizes", where, name)
    end
  end
end

--- Whether a unit starts from its image's edits.
---@param unit lope.TunedUnit
---@param image lope.TunedImage?
---@return boolean
local function shares_edits(unit, image)
  return image ~= nil and image.way ~= "merged" and (unit.role or "flags") == "flags"
end

--- The edits that an image's units start from. Those for single functions are for its link alone.
---@param image lope.TunedImage
---@return table<string, any>
local function shared_edits(image)
  local edits = {}
  for name, value in pairs(image.edits or {}) do
    if not name:find("^fn:") then
      edits[name] = value
    end
  end
  return edits
end

---@param images lope.TunedImage[]
---@return table<string, lope.TunedImage>
local function by_name(images)
  local found = {}
  for _, image in ipairs(images) do
    found[image.name] = image
  end
  return found
end

--- The way of an image whose entry names none, as in the older formats.
---@param image lope.TunedImage
---@return string
local function implied_way(image)
  if not image.edits then
    return "units"
  end
  return image.compiler:find("^gcc") and "link" or "merged"
end

---@param written string
---@param path string For messages.
---@return lope.Tuning
function tuning_file.parse(written, path)
  local tuning, why = json.decode(text.decode(written))
  if type(tuning) ~= "table" then
    errors.fail("'%s' is not valid JSON: %s", path, why or "expected an object")
  end
  check.format(tuning.format, FORMAT, path)
  local fields = { format = "integer", compiler = "string?", units = "table", images = "table?" }
  check.fields(tuning, fields, path, errors.fail)
  for _, image in ipairs(tuning.images or {}) do
    check_entry(image, "images", path)
    image.name, image.shape = image.name or image.file, nil
    image.way = image.way or implied_way(image)
  end
  local images = by_name(tuning.images or {})
  for _, unit in ipairs(tuning.units) do
    check_entry(unit, "units", path)
    local image = images[unit.image]
    unit.compiler = unit.compiler or image and image.compiler or tuning.compiler
    local needs_sizes = not unit.image and not unit.role
    if not unit.compiler or (needs_sizes and not (unit.baseline and unit.best)) then
      errors.fail("%s: %s: it needs a 'compiler', a 'baseline' and a 'best'", path, unit.file)
    elseif tuning.format >= 3 and shares_edits(unit, image) then
      local edits = shared_edits(image)
      for _, name in ipairs(unit.without or {}) do
        edits[name] = nil
      end
      edits = lists.merge(edits, unit.edits or {})
      unit.edits, unit.without = next(edits) and edits or nil, nil
    end
    unit.keep, unit.placed = image and image.keep, image and image.placed
  end
  return { units = lists.join(tuning.units), images = lists.join(tuning.images or {}) }
end

--- A whole file; an empty one where there is none.
---@param path string
---@return lope.Tuning
function tuning_file.read(path)
  if not fs.kind(path) then
    return { units = {}, images = {} }
  end
  return tuning_file.parse(fs.read_at_most(path, LARGEST), path)
end

--- The entries of the units whose sources have a name, in whatever folder.
---@param path string
---@param name string
---@return lope.TunedUnit[]
function tuning_file.units_named(path, name)
  local written = fs.read_at_most(path, LARGEST)
  local key = #written >= INDEXED_FROM and ("tuning %d %s %s"):format(FORMAT, core.version, core.hash(written))
  local index = key and cache.get(key)
  if not index then
    local lines = lists.map(tuning_file.parse(written, path).units, function(unit)
      return "\n" .. json.encode(fs.name(unit.file)) .. json.encode(unit)
    end)
    index = table.concat(lines)
    if key then
      cache.put(key, index)
    end
  end
  local entries, opening = {}, "\n" .. json.encode(name)
  local _, at = index:find(opening, 1, true)
  while at do
    table.insert(entries, (json.decode(index:match("^[^\n]*", at + 1))))
    _, at = index:find(opening, at, true)
  end
  return entries
end

--- A unit as the file has it.
---@param unit lope.TunedUnit
---@param image lope.TunedImage?
---@return table
local function abridged(unit, image)
  local written = lists.merge(unit)
  if image and image.compiler == unit.compiler then
    written.compiler = nil
  end
  if image and shares_edits(unit, image) then
    local own, shared = lists.merge(unit.edits or {}), shared_edits(image)
    written.without = lists.difference(lists.keys(shared), lists.keys(own))
    for name, value in pairs(shared) do
      if own[name] == value then
        own[name] = nil
      end
    end
    written.edits = next(own) and own or nil
  end
  return written
end

--- An entry's fields, as JSON. Each of an image's edits and functions has a line of its own.
---@param entry table
---@param kind "units"|"images"
---@return string[]
local function fields_of(entry, kind)
  return lists.gather(FIELDS[kind], function(field)
    local value = entry[field]
    if value == nil or (TYPES[kind][field] == "strings?" and not value[1]) then
      return nil
    elseif field == "name" and value == entry.file then
      return nil
    elseif kind == "units" or TYPES[kind][field] ~= "table?" or not next(value) then
      return ('"%s": %s'):format(field, json.encode(value))
    end
    local lines = lists.map(lists.keys(value), function(name)
      return ("    %s: %s"):format(json.encode(name), json.encode(value[name]))
    end)
    return ('"%s": {\n%s\n  }'):format(field, table.concat(lines, ",\n"))
  end)
end

---@param tuning lope.Tuning
---@return string
function tuning_file.format(tuning)
  local named = by_name(tuning.images)
  local images = lists.map(lists.keys(named), function(name)
    return "{\n  " .. table.concat(fields_of(named[name], "images"), ",\n  ") .. "\n}"
  end)
  local sorted = lists.sort_by(lists.join(tuning.units), function(unit)
    return table.concat({ unit.file, unit.output or "", unit.image or "" }, "\0")
  end)
  local units = lists.map(sorted, function(unit)
    return "{" .. table.concat(fields_of(abridged(unit, named[unit.image]), "units"), ", ") .. "}"
  end)
  local function list(entries)
    return "[\n" .. table.concat(entries, ",\n") .. (entries[1] and "\n]" or "]")
  end
  return ('{"format": %d,\n"images": %s,\n"units": %s}\n'):format(FORMAT, list(images), list(units))
end

---@param path string
---@param tuning lope.Tuning
function tuning_file.write(path, tuning)
  fs.write(path, tuning_file.format(tuning))
end

return tuning_file
