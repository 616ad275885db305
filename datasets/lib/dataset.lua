--- What every kind of dataset shares. A kind supplies `paths` and `member`, and what else differs.
local Benchmark = require("lope.benchmark")
local Random = require("lope.util.random")
local Uri = require("lope.uri")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

---@class lope.Dataset
---@field name string Such as "benchmark://mine-v0".
---@field kind string
---@field version integer
---@field description string
---@field license string?
---@field deprecated string? What to use instead.
---@field sort_order integer
---@field count integer? The size, where it is known without looking.
---@field declaration table
---@field root fun(self: any): string The folder of its files.
---@field tuner_file (fun(self: any, name: string): string)?
---@field keeps_sandbox boolean? A built-in pack is trusted, but its tuners run in the sandbox until --trust.
---@field trusted boolean?
---@field removed boolean?
---@field from_script boolean? Other processes do not know it.
local Dataset = {}
Dataset.__index = Dataset

local FIELDS = {
  name = "string",
  description = "string?",
  license = "string?",
  deprecated = "string|boolean?",
  sort_order = "integer?",
  count = "integer?",
  flags = "strings?",
  run = "string|strings?",
  member = "function?",
}

Dataset.FILE_FIELDS = { suffix = "string?", members = "strings?" }

---@param name string
---@return string
function Dataset.canonical(name)
  local uri = Uri.parse(name)
  return uri.scheme .. "://" .. uri.dataset
end

--- A class for a kind of dataset.
---@return any
function Dataset.extend()
  local class = setmetatable({ __tostring = Dataset.__tostring }, Dataset)
  class.__index = class
  return class
end

---@param class table
---@param kind string
---@param declaration table
---@param fields table<string, string> The kind's own.
---@return any
function Dataset.new(class, kind, declaration, fields)
  check.fields(declaration, lists.merge(FIELDS, fields), "lope.datasets." .. kind)
  local uri = Uri.parse(declaration.name)
  if not uri.dataset:find("^[%w][%w._+-]*$") or #uri.dataset > 100 or uri.path ~= "" or uri.scheme == "file" then
    errors.misuse("'%s' is not a dataset's name; write one such as benchmark://mine-v0", declaration.name)
  end
  return setmetatable({
    name = Dataset.canonical(declaration.name),
    kind = kind,
    version = math.tointeger(uri.dataset:match("%-v(%d+)")) or 0,
    description = declaration.description or "",
    license = declaration.license,
    deprecated = declaration.deprecated == true and "choose another" or declaration.deprecated or nil,
    sort_order = declaration.sort_order or 0,
    count = declaration.count,
    declaration = declaration,
  }, class)
end

--- The members' paths: the files with the suffix, less that suffix.
---@return fun(): string?
function Dataset:paths()
  local suffix, listed, i = self.declaration.suffix or "", self.declaration.members, 0
  if listed then
    return function()
      i = i + 1
      return listed[i]
    end
  end
  errors.expect(self:install())
  local walk = fs.walk(self:root())
  return function()
    for path in walk do
      if
        suffix == "" and Benchmark.language_of(path)
        or suffix ~= "" and #path > #suffix and path:sub(-#suffix) == suffix
      then
        return path:sub(1, #path - #suffix)
      end
    end
  end
end

--- The fields of the lope.Benchmark at a path; nil if there is none.
---@param path string
---@param uri lope.Uri
---@return table?
function Dataset:member(path, uri)
  errors.expect(self:install())
  local declaration, root = self.declaration, self:root()
  local fields = {
    sources = { path .. (declaration.suffix or "") },
    directory = root,
    flags = declaration.flags,
    run = declaration.run,
  }
  fields = lists.merge(fields, declaration.member and errors.expect(declaration.member(path, root, uri.query)) or {})
  fields.sources = lists.map(fields.sources, Benchmark.as_argument)
  return (fields.text or fs.kind(root .. "/" .. fields.sources[1]) == "file") and fields or nil
end

--- Iterates over the URIs.
---@return fun(): string?
function Dataset:uris()
  local next_path = self:paths()
  return function()
    local path = next_path()
    return path and self.name .. "/" .. Uri.escape(path, "[%%?#]")
  end
end

--- The number of benchmarks; 0 where there is no end to them.
---@return integer
function Dataset:size()
  local size = 0
  for _ in self:paths() do
    size = size + 1
  end
  return size
end

---@param name any A lope.Uri, a URI, or a path in the dataset.
---@return lope.Benchmark
function Dataset:benchmark(name)
  local uri = type(name) == "table" and name or Uri.parse(name:find("://") and name or self.name .. "/" .. name)
  local path = Uri.unescape(uri.path):gsub("^/", "")
  local fields = path ~= "" and fs.stays_inside(path) and self:member(path, uri)
  if not fields then
    local some = {}
    for each in self:paths() do
      some[#some + 1] = each
      if #some == 2000 then
        break
      end
    end
    if path == "" and some[1] then
      errors.fail("%s is a dataset; name one of its benchmarks, such as %s/%s", self.name, self.name, some[1])
    end
    errors.fail("%s: %s", self.name, check.unknown_message("benchmark", path, some))
  end
  if self.deprecated then
    errors.deprecated(self.name, self.deprecated)
  end
  uri.query.flag, uri.keys = nil, lists.filter(uri.keys, function(key)
    return key ~= "flag"
  end)
  return Benchmark.member(lists.merge(fields --[[@as table]], { uri = tostring(uri) }))
end

--- URIs drawn without replacement. One seed gives one sample.
---@param count integer
---@param seed integer?
---@return string[]
function Dataset:sample(count, seed)
  local random, sample, seen = Random.new(seed or 0), {}, 0
  for uri in self:uris() do
    seen = seen + 1
    local place = seen <= count and seen or random:integer(seen)
    sample[place] = place <= count and uri or nil
  end
  return random:shuffled(sample)
end

--- Two lists of URIs that share none: one to train on, and one to test on. One seed gives one split.
---@param options { test: number?, seed: integer? }? `test` is the second's share, by default 0.2.
---@return string[] train
---@return string[] test
function Dataset:split(options)
  options = options or {}
  check.fields(options, { test = "positive?", seed = "integer?" }, "split")
  local share, uris = options.test or 0.2, {}
  if share >= 1 then
    errors.misuse("split: 'test' is a share, below 1")
  elseif self.kind == "generator" then
    errors.misuse("%s has no end, so it cannot be split", self.name)
  end
  for uri in self:uris() do
    table.insert(uris, uri)
  end
  uris = Random.new(options.seed or 0):shuffled(uris)
  local tested = math.max(math.min(math.floor(#uris * share + 0.5), #uris - 1), 1)
  return lists.keys(lists.index(lists.slice(uris, tested + 1))), lists.keys(lists.index(lists.slice(uris, 1, tested)))
end

---@return boolean
function Dataset.installed()
  return true
end

---@return boolean? ok
---@return string? message
function Dataset.install()
  return true
end

---@return boolean? ok
---@return string? message
function Dataset:remove()
  return nil, ("Lope has installed nothing for %s, so there is nothing to remove"):format(self.name)
end

function Dataset:__tostring()
  return self.name .. (self.description ~= "" and ": " .. self.description or "")
end

return Dataset
