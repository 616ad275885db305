--- The objects that a search has built lately, as files. Most candidates change few units, so the rest are here.
---
--- It keeps two generations. When the newer has grown to its size, the files of the older are removed,
--- except those that have been used meanwhile, which have moved to the newer.
local core = require("lope.core")
local fs = require("lope.util.fs")

---@class lope.ObjectCache
---@field private folder string
---@field private most integer The bytes of one generation.
---@field private newer table<string, string> Paths, by the hashes of their keys.
---@field private older table<string, string>
---@field private bytes integer That have been built since the newer began.
local ObjectCache = {}
ObjectCache.__index = ObjectCache

local GENERATION_BYTES = 128 << 20

---@param folder string
---@param image_bytes integer A large image needs room for a few whole builds.
---@return lope.ObjectCache
function ObjectCache.new(folder, image_bytes)
  local most = GENERATION_BYTES + 4 * image_bytes
  return setmetatable({ folder = folder, most = most, newer = {}, older = {}, bytes = 0 }, ObjectCache)
end

--- The path of an object, which is made unless it is here.
---@param key string
---@param make fun(): string Gives its bytes.
---@return string
function ObjectCache:path_of(key, make)
  key = core.hash(key)
  local path = self.newer[key] or self.older[key]
  if not path then
    local bytes = make()
    path, self.bytes = ("%s/%s.o"):format(self.folder, key), self.bytes + #bytes
    fs.write(path, bytes)
  end
  self.newer[key], self.older[key] = path, nil
  if self.bytes > self.most then
    for _, old in pairs(self.older) do
      os.remove(old)
    end
    self.newer, self.older, self.bytes = {}, self.newer, 0
  end
  return path
end

return ObjectCache
