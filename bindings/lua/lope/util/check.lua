--- Checks what callers pass, and suggests what they may have meant.
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")

local check = {}

---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local above, older = {}, {}
  for j = 0, #b do
    above[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local change = above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1)
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
    above, older = row, above
  end
  return above[#b]
end

--- "unknown WHAT 'NAME'; did you mean ...?"
---@param what string
---@param name any
---@param valid string[]
---@return string
function check.unknown_message(what, name, valid)
  name = tostring(name):sub(1, 200)
  local nearest, least = nil, math.huge
  for _, candidate in ipairs(valid) do
    local distance = edit_distance(name:lower(), candidate:lower())
    if distance < least then
      nearest, least = candidate, distance
    end
  end
  local message = ("unknown %s '%s'"):format(what, name)
  if nearest and least <= math.max(#name // 3, math.min(#name // 2, 2)) then
    return ("%s; did you mean '%s'?"):format(message, nearest)
  end
  return nearest and #valid <= 16 and ("%s; choose from %s"):format(message, table.concat(valid, ", ")) or message
end

---@param what string
---@param name any
---@param valid string[]
---@return any never
function check.unknown(what, name, valid)
  return errors.misuse("%s", check.unknown_message(what, name, valid))
end

local function is_list_of_strings(value)
  if type(value) ~= "table" then
    return false
  end
  local count = 0
  for _, item in pairs(value) do
    count = count + 1
    if type(item) ~= "string" or item:find("\0", 1, true) then
      return false
    end
  end
  return count == #value
end

---@type table<string, { [1]: string, [2]: fun(value: any): any }>
local kinds = {
  strings = { "a list of strings", is_list_of_strings },
  integer = {
    "a whole number",
    function(value)
      return type(value) == "number" and math.tointeger(value)
    end,
  },
  count = {
    "a whole number above 0",
    function(value)
      return type(value) == "number" and math.tointeger(value) and value > 0
    end,
  },
  positive = {
    "a number above 0",
    function(value)
      return type(value) == "number" and value > 0 and value < math.huge
    end,
  },
}

--- What is wrong with the value; nil if nothing is.
---@param value any
---@param expected string Lua types or the kinds above, joined by "|". A final "?" admits nil.
---@return string?
function check.fault(value, expected)
  if value == nil and expected:sub(-1) == "?" then
    return nil
  end
  local names = {}
  for name in expected:gmatch("%a+") do
    local kind = kinds[name]
    if name == "any" or type(value) == name or (kind and kind[2](value)) then
      return nil
    end
    names[#names + 1] = kind and kind[1] or "a " .. name
  end
  if value == nil then
    return "is missing; it must be " .. table.concat(names, " or ")
  end
  local shown = type(value) == "string" and ("'%s'"):format(value:sub(1, 60))
    or (type(value) == "number" or type(value) == "boolean") and tostring(value)
    or "a " .. type(value)
  return ("must be %s, not %s"):format(table.concat(names, " or "), shown)
end

--- Raises unless `given` is a table of these fields alone, each of its type.
---@param given any
---@param fields table<string, string>
---@param where string
---@param raise function? By default the fault is the caller's.
function check.fields(given, fields, where, raise)
  raise = raise or errors.misuse
  if type(given) ~= "table" then
    raise("%s: expected a table, not %s", where, given == nil and "nil" or "a " .. type(given))
  end
  for key in pairs(given) do
    if not fields[key] then
      raise("%s: %s", where, check.unknown_message("option", key, lists.keys(fields)))
    end
  end
  for _, key in ipairs(lists.keys(fields)) do
    local fault = check.fault(given[key], fields[key])
    if fault then
      raise("%s: '%s' %s", where, key, fault)
    end
  end
end

--- What a stored value must be like. It is a type, as `check.fault` takes them; or a list of one shape, for
--- a list of such items; or a table of shapes by field. A field whose name ends with "?" may be absent.
---@alias lope.Shape string|table

--- Fails unless a value that was read from a file has a shape. It may have other fields too.
---@param value any
---@param shape lope.Shape
---@param path string The file's.
---@param place string? Where in the file the value is.
function check.shape(value, shape, path, place)
  local fault = check.fault(value, type(shape) == "string" and shape or "table")
  if not fault and type(shape) == "table" and shape[1] and next(value) ~= nil and value[1] == nil then
    fault = "must be a list"
  end
  if fault then
    errors.fail("'%s' is damaged: %s %s", path, place or "it", fault)
  elseif type(shape) == "string" then
    return
  end
  for i, item in ipairs(shape[1] and value or {}) do
    check.shape(item, shape[1], path, ("%s[%d]"):format(place or "item", i))
  end
  for _, key in ipairs(shape[1] and {} or lists.keys(shape --[[@as table]])) do
    local name = key:gsub("%?$", "")
    if value[name] ~= nil or name == key then
      check.shape(value[name], shape[key], path, place and place .. "." .. name or name)
    end
  end
end

--- Raises unless a stored file has a format that this release reads.
---@param found any
---@param newest integer
---@param path string
function check.format(found, newest, path)
  if math.type(found) ~= "integer" or found < 1 then
    errors.fail("'%s' has no format number, so Lope did not write it", path)
  elseif found > newest then
    errors.fail("'%s' has format %d, and this Lope reads up to %d; upgrade Lope", path, found, newest)
  end
end

return check
