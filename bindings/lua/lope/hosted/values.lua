--- Observations as the C library has them.
local json = require("lope.util.json")

local values = {}

--- The numbers of lope_kind.
values.KINDS = { string = 0, bytes = 1, integer = 2, float = 3, boolean = 4, table = 5, any = 5 }

local FORMATS = { integer = "i8", boolean = "i8", float = "d" }

--- Appends a number, or those of a vector, or those of a matrix row by row.
---@param packed string[]
---@param format string
---@param value any
local function pack(packed, format, value)
  if type(value) == "table" then
    for _, item in ipairs(value) do
      pack(packed, format, item)
    end
  elseif type(value) == "boolean" then
    packed[#packed + 1] = string.pack(format, value and 1 or 0)
  else
    packed[#packed + 1] = string.pack(format, value)
  end
end

---@param space lope.ObservationSpace
---@param value any
---@return string
function values.encode(space, value)
  if FORMATS[space.type] then
    local packed = {}
    pack(packed, FORMATS[space.type], value)
    return table.concat(packed)
  end
  return values.KINDS[space.type] == values.KINDS.table and json.encode(value) or value
end

return values
