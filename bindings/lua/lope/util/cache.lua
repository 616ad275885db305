--- A folder of files that can be made again, bounded in bytes. The least recently used go first.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lfs = require("lfs")
local lists = require("lope.util.lists")

local cache = {}

local DEFAULT_LIMIT, BLOCK = 1 << 30, 4096

local unchecked = nil -- Bytes written since the folder was last measured.

local function folder()
  return fs.home("cache") .. "/built-1"
end

local function trim(limit)
  local entries, total = {}, 0
  for _, name in ipairs(fs.list(folder())) do
    local entry = lfs.attributes(folder() .. "/" .. name)
    if entry then
      entry.path = folder() .. "/" .. name
      entries[#entries + 1], total = entry, total + entry.size
    end
  end
  lists.sort_by(entries, function(entry)
    return entry.modification
  end)
  for _, entry in ipairs(entries) do
    if total <= limit then
      break
    end
    os.remove(entry.path)
    total = total - entry.size
  end
end

--- The most bytes that the folder may hold.
---@return integer
function cache.limit()
  return math.tointeger(tonumber(os.getenv("LOPE_CACHE_BYTES") or "")) or DEFAULT_LIMIT
end

---@param key string
---@return string?
function cache.get(key)
  local path = folder() .. "/" .. core.hash(key)
  local stored = errors.protect(fs.read, path)
  if stored and stored:sub(1, 32) == core.hash(stored:sub(33)) then
    lfs.touch(path)
    return stored:sub(33)
  end
end

--- A cache that cannot be written costs time and nothing else, so this never fails.
---@param key string
---@param value string
function cache.put(key, value)
  errors.protect(function()
    fs.write(fs.make_folder(folder()) .. "/" .. core.hash(key), core.hash(value) .. value)
    local limit = cache.limit()
    -- A build runs many short processes. Each starts at a random count, so that few measure the folder.
    unchecked = unchecked or tonumber(core.hash(core.pid() .. key):sub(1, 12), 16) % (limit // 16 + 1)
    unchecked = unchecked + #value + BLOCK
    if unchecked > limit // 16 then
      trim(limit - limit // 16)
      unchecked = 0
    end
  end)
end

--- What changes when a program is replaced, without running it.
---@param program string
---@return string
function cache.identity(program)
  local path = core.real_path(fs.which(program) or program) or program
  local about = lfs.attributes(path) or {}
  return ("%s %s %s"):format(path, about.size, about.modification)
end

return cache
