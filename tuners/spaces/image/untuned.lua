--- Lists the files of an image that have stayed as they were, with the reason and the bytes of each group.
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local placement = require("lope.build.placement")
local text = require("lope.util.text")

--- Files that are left alone for one reason.
---@class lope.Untuned
---@field files string[]
---@field reason string
---@field bytes integer? What they store; nil where the link's LTO hides that.

--- The tables that a linker makes itself. GNU ld's map lists them under the first file of the link.
local LINKER_TABLES = text.words([[
  ^%.dyn ^%.rel[ar]?%. ^%.i?plt ^%.i?got ^%.gnu%.[hv] ^%.hash$ ^%.interp$ ^%.eh_frame_hdr$ ^%.note%.gnu
]])

---@param image lope.Image
---@param read lope.ReadImage
---@return table<string, integer> bytes What each file stores in an image. An archive counts as one too.
local function stored_by_file(image, read)
  local is_stored, bytes = {}, {}
  for _, section in ipairs(read.layout.sections) do
    is_stored[section.name] = section.contents ~= nil and not text.has_any(section.name, LINKER_TABLES)
  end
  for _, piece in ipairs(read.pieces) do
    local origin = placement.origin_of(piece)
    local archive = origin:match("^(.*)%b()$")
    for _, name in ipairs(is_stored[piece.output] and { origin, archive } or {}) do
      bytes[name] = (bytes[name] or 0) + piece.size
    end
  end
  return image.baseline.image.pieces[1] and bytes or {}
end

---@param image lope.Image
---@param read lope.ReadImage
---@param faulty table<lope.ImageUnit, string> Units that delivery has left alone too.
---@return lope.Untuned[]
return function(image, read, faulty)
  local bytes, groups, units = stored_by_file(image, read), {}, {}
  local function add(reason, file, size)
    local group = groups[reason] or { reason = reason, files = {} }
    groups[reason] = group
    if size then
      group.bytes = (group.bytes or 0) + size
    end
    table.insert(group.files, file)
  end
  for _, unit in ipairs(image.units) do
    units[unit.hash] = unit
  end
  local is_told = {}
  for _, input in ipairs(image.link.inputs) do
    for _, object in ipairs(input.objects[1] and input.objects or { { name = input.name } }) do
      local is_member, unit = input.kind == "archive" and object.hash, units[object.hash]
      local size = bytes[is_member and ("%s(%s)"):format(input.name, object.name) or input.name]
      if unit and (unit.note or faulty[unit]) then
        is_told[unit] = true
        add(unit.note or faulty[unit], unit.file, size)
      elseif size and not unit and not image.link:is_partial(object) then
        local reason = input.hash and "lope cc has not compiled it from C or C++" or "it is prebuilt"
        add(reason, object.name:match("[^/]*$"), size)
      end
    end
  end
  for _, unit in ipairs(image.units) do
    if (unit.note or faulty[unit]) and not is_told[unit] then
      add(unit.note or faulty[unit], unit.file, nil)
    end
  end
  return json.array(lists.values(groups))
end
