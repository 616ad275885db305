--- The few table helpers that start-up needs. Loading Penlight would double its time.
local errors = require("lope.util.errors")

local lists = {}

--- A new list of the items of all these lists.
---@param ... any[]
---@return any[]
function lists.join(...)
  local joined = {}
  for _, list in ipairs({ ... }) do
    table.move(list, 1, #list, #joined + 1, joined)
  end
  return joined
end

---@param list any[]
---@param first integer
---@param last integer?
---@return any[]
function lists.slice(list, first, last)
  return table.move(list, first, math.min(last or #list, #list), 1, {})
end

--- The result of `change` for each item.
---@generic T, U
---@param list T[]
---@param change fun(item: T): U
---@return U[]
function lists.map(list, change)
  local mapped = {}
  for i, item in ipairs(list) do
    mapped[i] = change(item)
  end
  return mapped
end

--- What `look` finds in the items. It gives nil or false for an item in which it finds nothing.
---@param list any[]
---@param look fun(item: any): any
---@return any[]
function lists.gather(list, look)
  local found = {}
  for _, item in ipairs(list) do
    local value = look(item)
    if value then
      found[#found + 1] = value
    end
  end
  return found
end

--- The items that pass a test.
---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return T[]
function lists.filter(list, test)
  local kept = {}
  for _, item in ipairs(list) do
    if test(item) then
      kept[#kept + 1] = item
    end
  end
  return kept
end

--- The first item that passes a test.
---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return T?
function lists.find(list, test)
  for _, item in ipairs(list) do
    if test(item) then
      return item
    end
  end
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return boolean
function lists.any(list, test)
  return lists.find(list, test) ~= nil
end

--- The items of `these` that `those` lacks.
---@param these any[]
---@param those any[]
---@return any[]
function lists.difference(these, those)
  local known = lists.index(those)
  return lists.filter(these, function(item)
    return not known[item]
  end)
end

--- One field of each item that has it.
---@param list table[]
---@param field string|integer
---@return any[]
function lists.pluck(list, field)
  return lists.gather(list, function(item)
    return item[field]
  end)
end

---@param list any[]
---@return table<any, integer> positions The first position of each item.
function lists.index(list)
  local positions = {}
  for i = #list, 1, -1 do
    positions[list[i]] = i
  end
  return positions
end

---@param map table
---@return any[] keys Sorted.
function lists.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@param map table
---@return any[] values In the order of their keys.
function lists.values(map)
  return lists.map(lists.keys(map), function(key)
    return map[key]
  end)
end

--- A new table with the fields of all these, the later winning.
---@param ... table
---@return table
function lists.merge(...)
  local merged = {}
  for _, map in ipairs({ ... }) do
    for key, value in pairs(map) do
      merged[key] = value
    end
  end
  return merged
end

--- Sorts in place by a number or a string, keeping the order of equals.
---@param list any[]
---@param rank fun(item: any): any
---@return any[]
function lists.sort_by(list, rank)
  local rows = {}
  for i, item in ipairs(list) do
    rows[i] = { rank(item), i, item }
  end
  table.sort(rows, function(a, b)
    return a[1] < b[1] or (a[1] == b[1] and a[2] < b[2])
  end)
  for i, row in ipairs(rows) do
    list[i] = row[3]
  end
  return list
end

--- An iterator over what `produce` yields. Unlike coroutine.wrap's, it leaves an error's text
--- alone, and may be called after its end.
---@param produce function
---@return fun(): any
function lists.generate(produce, ...)
  local thread, arguments = coroutine.create(produce), table.pack(...)
  return function()
    if coroutine.status(thread) ~= "dead" then
      local ok, value = errors.resume(thread, table.unpack(arguments, 1, arguments.n))
      if not ok then
        errors.close(thread, value)
        errors.raise(value)
      end
      return value
    end
  end
end

return lists
