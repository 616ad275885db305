--- lope-tuning.json: the edits for each unit and image, with digests of what they were found for.
--- It is JSON with one entry on each line, so that `lope cc` decodes only the lines that it needs.
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.TunedUnit
---@field file string From the tuning file's folder, as are all its paths.
---@field output string? Its object. An entry without one has the digests and the rules of format 1.
---@field compiler string
---@field level string? The build's own.
---@field flags string A digest.
---@field source string A digest.
---@field baseline integer
---@field best integer
---@field edits table<string, any>? None means the compiler's plain level for size.
---@field role ("merged"|"apart"|"kept")? Its recipe is its image's; it is left out of LTO; it is left alone.
---@field image string? The image that it was tuned for.

---@class lope.TunedImage
---@field file string
---@field compiler string
---@field baseline integer
---@field best integer
---@field edits table<string, any>? For the link, where that generates the code.
---@field choices string[]? The flags by which its units have ruled edits in or out.
---@field shape string? A digest.
---@field functions table<string, integer[]>? The bytes of each, before and after.

---@class lope.Tuning
---@field units lope.TunedUnit[]
---@field images lope.TunedImage[]

local tuning_file = { NAME = "lope-tuning.json" }

local FORMAT = 2
local LARGEST = 64 << 20
local START, END = ('{"format": %d,\n"images": [\n'):format(FORMAT), "]}\n"

local SHARED = { file = "string", compiler = "string", baseline = "integer", best = "integer", edits = "table?" }
local FIELDS = {
  units = lists.merge(
    SHARED,
    { flags = "string", source = "string", output = "string?", level = "string?", role = "string?", image = "string?" }
  ),
  images = lists.merge(SHARED, { choices = "strings?", shape = "string?", functions = "table?" }),
}

---@param entry any
---@param kind "units"|"images"
---@param path string
local function check_entry(entry, kind, path)
  if type(entry) ~= "table" or type(entry.file) ~= "string" then
    errors.fail("%s: one of its %s has no 'file'", path, kind)
  end
  local where = ("%s: %s"):format(path, entry.file)
  check.fields(entry, FIELDS[kind], where, errors.fail)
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

---@param written string
---@param path string For messages.
---@return lope.Tuning
function tuning_file.parse(written, path)
  local tuning, why = json.decode(text.decode(written))
  if type(tuning) ~= "table" then
    errors.fail("'%s' is not valid JSON: %s", path, why or "expected an object")
  end
  check.format(tuning.format, FORMAT, path)
  check.fields(
    tuning,
    { format = "integer", compiler = "string?", units = "table", images = "table?" },
    path,
    errors.fail
  )
  for _, unit in ipairs(tuning.units) do
    if type(unit) == "table" and tuning.format == 1 then
      unit.compiler = tuning.compiler
    end
    check_entry(unit, "units", path)
  end
  for _, image in ipairs(tuning.images or {}) do
    check_entry(image, "images", path)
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

--- The entries on the lines that mention a file; nil unless the text is laid out as Lope writes it.
---@param written string
---@param kind "units"|"images"
---@param file string
---@return table[]?
local function scan(written, kind, file)
  local divide = written:find('\n"units": [\n', 1, true)
  if
    not divide
    or written:sub(1, #START) ~= START
    or written:sub(-#END) ~= END
    or written:find("\n=======", 1, true)
  then
    return nil
  end
  local opening, entries = '\n{"file": ' .. json.encode(file) .. ",", {}
  local at = written:find(opening, 1, true)
  while at do
    if (at > divide) == (kind == "units") then
      local entry = json.decode(written:match("^[^\n]*}", at + 1) or "")
      if not entry then
        return nil
      end
      table.insert(entries, entry)
    end
    at = written:find(opening, at + 1, true)
  end
  return entries
end

--- The entries for one source or image.
---@param written string
---@param kind "units"|"images"
---@param file string
---@param path string For messages.
---@return table[]
function tuning_file.entries_in(written, kind, file, path)
  local entries = scan(written, kind, file) or tuning_file.parse(written, path)[kind]
  return lists.filter(entries, function(entry)
    check_entry(entry, kind, path)
    return entry.file == file
  end)
end

---@param path string
---@param kind "units"|"images"
---@param file string
---@return table[]
function tuning_file.entries(path, kind, file)
  return tuning_file.entries_in(fs.read_at_most(path, LARGEST), kind, file, path)
end

---@param entries table[]
---@return string
local function lines_of(entries)
  local sorted = lists.sort_by(lists.join(entries), function(entry)
    return entry.file .. "\0" .. (entry.output or "")
  end)
  local lines = lists.map(sorted, function(entry)
    local rest = lists.merge(entry)
    rest.file = nil
    return ('{"file": %s, %s'):format(json.encode(entry.file), json.encode(rest):sub(2))
  end)
  return table.concat(lines, ",\n") .. (lines[1] and "\n" or "")
end

---@param path string
---@param tuning lope.Tuning
function tuning_file.write(path, tuning)
  fs.write(path, ('%s%s],\n"units": [\n%s%s'):format(START, lines_of(tuning.images), lines_of(tuning.units), END))
end

--- The tuning files that may know a command: $LOPE_TUNING, or else the nearest at or above each folder.
---@param folders string[]
---@return string[]
function tuning_file.find(folders)
  local named = fs.variable("LOPE_TUNING")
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

return tuning_file
