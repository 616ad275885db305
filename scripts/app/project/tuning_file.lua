--- lope-tuning.json: for each unit, the edits that shrink it and digests of what they were found for.
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")

---@class lope.TunedUnit
---@field file string From the tuning file's folder.
---@field flags string A digest.
---@field source string A digest.
---@field baseline integer
---@field best integer
---@field edits table<string, any>? None means plain -Oz.

local tuning_file = { NAME = "lope-tuning.json" }

local FORMAT = 1
local LARGEST = 64 << 20

local UNIT =
  { file = "string", flags = "string", source = "string", baseline = "integer", best = "integer", edits = "table?" }

---@param written string
---@param path string For messages.
---@return { compiler: string, units: lope.TunedUnit[] }
function tuning_file.parse(written, path)
  if #written > LARGEST then
    errors.fail("'%s' is larger than %d MB", path, LARGEST >> 20)
  end
  local tuning, why = json.decode(require("lope.util.text").decode(written))
  if type(tuning) ~= "table" then
    errors.fail("'%s' is not valid JSON: %s", path, why or "expected an object")
  end
  check.format(tuning.format, FORMAT, path)
  check.fields(tuning, { format = "integer", compiler = "string", units = "table" }, path, errors.fail)
  for i, unit in ipairs(tuning.units) do
    if not (type(unit) == "table" and type(unit.file) == "string") then
      errors.fail("%s: unit %d has no 'file'", path, i)
    end
  end
  return tuning
end

--- The units for one source, checked. Only these are, as a large project's file is read for each.
---@param tuning { units: lope.TunedUnit[] }
---@param file string
---@param path string
---@return lope.TunedUnit[]
function tuning_file.units_for(tuning, file, path)
  return require("lope.util.lists").map(tuning.units, function(unit)
    return unit.file == file and (check.fields(unit, UNIT, ("%s: %s"):format(path, file), errors.fail) or unit)
  end)
end

---@param path string
---@param compiler string
---@param units lope.TunedUnit[]
function tuning_file.write(path, compiler, units)
  fs.write(path, json.pretty({ format = FORMAT, compiler = compiler, units = json.array(units) }))
end

--- The tuning file for a source: $LOPE_TUNING, or the nearest in the source's folder or above.
---@param source string Absolute.
---@return string?
function tuning_file.find(source)
  local named = fs.variable("LOPE_TUNING")
  if named then
    return fs.absolute(named)
  end
  local folder = core.real_path(fs.folder(source)) or "/"
  while folder ~= "/" and not fs.kind(folder .. "/" .. tuning_file.NAME) do
    folder = fs.folder(folder)
  end
  local path = fs.absolute(tuning_file.NAME, folder)
  return fs.kind(path) and path
end

return tuning_file
