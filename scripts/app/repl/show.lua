--- Values as the REPL prints them.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local MOST_ITEMS, DEEPEST = 200, 3

local function scalar(value)
  if type(value) == "string" then
    return (("%q"):format(value):gsub("\\\n", "\\n"))
  end
  return math.type(value) == "float" and ("%.6g"):format(value):gsub("^%-?%d+$", "%0.0") or tostring(value)
end

local function render(value, indent, depth)
  local meta = type(value) == "table" and getmetatable(value) or {}
  if type(value) ~= "table" or type(meta) == "table" and meta.__tostring then
    return scalar(value)
  elseif depth > DEEPEST then
    return "{...}"
  end
  local items, inner, labels = {}, indent .. "  ", type(meta) == "table" and meta.labels
  for i, item in ipairs(value) do
    if not labels then
      table.insert(items, render(item, inner, depth + 1))
    elseif item ~= 0 then -- A vector with names shows only the entries that are not zero.
      table.insert(items, labels[i] .. "=" .. scalar(item))
    end
  end
  local flat, keys = not table.concat(items):find("\n"), {}
  for key in pairs(value) do
    if not (math.type(key) == "integer" and key >= 1 and key <= #value) then
      table.insert(keys, key)
    end
  end
  for _, key in ipairs(lists.sort_by(keys, tostring)) do
    local name = type(key) == "string" and key:find("^[%a_][%w_]*$") and key or "[" .. scalar(key) .. "]"
    items[#items + 1] = name .. " = " .. render(value[key], inner, depth + 1)
  end
  if #items > MOST_ITEMS then
    items = lists.join(lists.slice(items, 1, MOST_ITEMS), { ("... %d more"):format(#items - MOST_ITEMS) })
  end

  local line, prefix = table.concat(items, ", "), labels and ("%d values, 0 but for "):format(#value) or ""
  if #line + #indent < 80 and not line:find("\n") then
    return prefix .. (#items > 0 and "{ " .. line .. " }" or "{}")
  end
  local ended = lists.map(items, function(item)
    return item .. ","
  end)
  local body = flat and #keys == 0 and text.wrap(ended, inner) or inner .. table.concat(ended, "\n" .. inner)
  return ("%s{\n%s\n%s}"):format(prefix, body, indent)
end

---@param value any
---@return string
return function(value)
  if type(value) == "string" then
    return value:find("[\0-\8]") and ("<%d bytes>"):format(#value) or value
  end
  return render(value, "", 1)
end
