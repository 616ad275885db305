--- JSON files.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local text = require("lope.util.text")

local json = { encode = core.json_encode, decode = core.json_decode }

--- Marks a list, so that it is written as [] when empty.
---@generic T: table
---@param list T
---@return T
function json.array(list)
  return setmetatable(list, core.json_array)
end

---@param value any
---@return string
function json.pretty(value)
  return json.encode(value, true) .. "\n"
end

--- What scripts see as `lope.json`. Bad text raises, and an empty table is an object unless marked.
json.api = { array = json.array, encode = json.encode }

---@param written string
---@return any
function json.api.decode(written)
  local value, why = json.decode(text.decode(written))
  if why then
    errors.fail("the text is not valid JSON: %s", why)
  end
  return value
end

---@param path string
---@return table
function json.api.read(path)
  return json.read(fs.expand_home(path))
end

---@param path string
---@param value any
function json.api.write(path, value)
  fs.write(fs.expand_home(path), json.pretty(value))
end

--- Reads a file that holds an object or an array.
---@param path string
---@param limit integer? On its bytes.
---@return table
function json.read(path, limit)
  local value, why = json.decode(text.decode(limit and fs.read_at_most(path, limit) or fs.read(path)))
  if type(value) ~= "table" then
    errors.fail("'%s' is not valid JSON: %s", path, why or "expected an object or an array")
  end
  return value
end

return json
