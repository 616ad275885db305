--- Benchmark URIs: [scheme://]dataset[/path][?key=value&...][#fragment]
local errors = require("lope.util.errors")

---@class lope.Uri
---@field scheme string
---@field dataset string
---@field path string Empty, or starts with "/".
---@field query table<string, string[]>
---@field keys string[] The query's keys, in order.
---@field fragment string
local Uri = {}
Uri.__index = Uri

---@param value string
---@return string
function Uri.unescape(value)
  return (value:gsub("%%(%x%x)", function(digits)
    return string.char(tonumber(digits, 16))
  end))
end

---@param value string
---@param special string A pattern for the characters to escape.
---@return string
function Uri.escape(value, special)
  return (value:gsub(special, function(character)
    return ("%%%02X"):format(character:byte())
  end))
end

local function escape_field(value)
  return (Uri.escape(value, "[^A-Za-z0-9_.~ -]"):gsub(" ", "+"))
end

--- Adds to the query. A blank value is dropped.
---@param key string
---@param value string
function Uri:add(key, value)
  if value == "" then
    return
  elseif not self.query[key] then
    self.query[key], self.keys[#self.keys + 1] = {}, key
  end
  table.insert(self.query[key], value)
end

---@param written string
---@return lope.Uri
function Uri.parse(written)
  if written == "" then
    errors.misuse("the benchmark's URI is empty")
  end
  local rest, fragment = written:match("^([^#]*)#?(.*)$")
  local location, query = rest:match("^([^?]*)%??(.*)$")
  local scheme, place = location:match("^(%a[%w+.-]*)://(.*)$")
  local dataset, path = (place or location):match("^([^/]*)(.*)$")
  local self = setmetatable({
    scheme = (scheme or "benchmark"):lower(),
    dataset = dataset,
    path = path,
    query = {},
    keys = {},
    fragment = fragment,
  }, Uri)
  for field in query:gsub("%+", " "):gmatch("[^&]+") do
    local key, value = field:match("^([^=]*)=?(.*)$")
    self:add(Uri.unescape(key), Uri.unescape(value))
  end
  return self
end

--- The canonical form, by which URIs are compared.
---@return string
function Uri:__tostring()
  local fields = {}
  for _, key in ipairs(self.keys) do
    for _, value in ipairs(self.query[key]) do
      fields[#fields + 1] = escape_field(key) .. "=" .. escape_field(value)
    end
  end
  return ("%s://%s%s"):format(self.scheme, self.dataset, self.path)
    .. (#fields > 0 and "?" .. table.concat(fields, "&") or "")
    .. (self.fragment ~= "" and "#" .. self.fragment or "")
end

return Uri
