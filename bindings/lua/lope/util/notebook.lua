--- Many small notes under one key of the cache. They are read at once and written at once, since a file
--- for each would cost more than some of them save.
local cache = require("lope.util.cache")
local core = require("lope.core")

---@class lope.Notebook
---@field private key string
---@field package notes table<string, string> Those that it had when it was opened, by the hash of their names.
---@field private written { hash: string, note: string }[] The new ones, in order.
local Notebook = {}
Notebook.__index = Notebook

local NOTE, MOST_BYTES = "s1s4", 16 << 20

--- Calls `visit` on each stored note, the newest first. The cache has checked that the bytes are whole.
---@param key string
---@param visit fun(hash: string, note: string)
local function each_stored(key, visit)
  local stored, position = cache.get(key) or "", 1
  while position <= #stored do
    local hash, note, following = string.unpack(NOTE, stored, position)
    visit(hash, note)
    position = following
  end
end

---@param key string
---@return lope.Notebook
function Notebook.open(key)
  local self = setmetatable({ key = "notebook " .. key, notes = {}, written = {} }, Notebook)
  each_stored(self.key, function(hash, note)
    self.notes[hash] = note
  end)
  return self
end

--- A note that was stored before the notebook was opened.
---@param name string
---@return string?
function Notebook:get(name)
  return self.notes[core.hash(name)]
end

---@param name string
---@param note string
function Notebook:put(name, note)
  table.insert(self.written, { hash = core.hash(name), note = note })
end

--- Stores the new notes before those that the cache has by now, which may be another process's. The
--- oldest are dropped where they do not all fit.
function Notebook:save()
  local packed, seen, room = {}, {}, math.min(MOST_BYTES, cache.limit() // 4)
  local function add(hash, note)
    if not seen[hash] and room > 0 then
      packed[#packed + 1], seen[hash] = string.pack(NOTE, hash, note), true
      room = room - #packed[#packed]
    end
  end
  for i = #self.written, 1, -1 do
    add(self.written[i].hash, self.written[i].note)
  end
  each_stored(self.key, add)
  cache.put(self.key, table.concat(packed))
  self.written = {}
end

--- Drops every note, here and in the cache.
function Notebook:erase()
  self.notes, self.written = {}, {}
  cache.put(self.key, "")
end

return Notebook
