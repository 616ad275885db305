--- A dataset without end: a program that makes a benchmark from a seed, which is the path.
local Dataset = require("lope.datasets.dataset")
local Random = require("lope.util.random")
local cache = require("lope.util.cache")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local process = require("lope.process")

---@class lope.GeneratorDataset: lope.Dataset
local Generator = Dataset.extend()

local LAST_SEED, TIME_LIMIT = 4294967294, 300

---@param declaration table
---@return lope.GeneratorDataset
function Generator.new(declaration)
  return Dataset.new(
    Generator,
    "generator",
    declaration,
    { command = "function", language = "string", package = "string?" }
  )
end

function Generator:installed()
  local command = errors.protect(self.declaration.command, 0)
  return command ~= nil and fs.which(command[1]) ~= nil
end

function Generator:install()
  if self:installed() then
    return true
  end
  return nil, ("%s needs a program that is not on PATH; install %s"):format(self.name, self.declaration.package or "it")
end

function Generator.size()
  return 0
end

function Generator.paths()
  local seed = -1
  return function()
    seed = seed + 1
    return seed <= LAST_SEED and tostring(seed) or nil
  end
end

function Generator:sample(count, seed)
  local random, sample = Random.new(seed or 0), {}
  for i = 1, count do
    sample[i] = ("%s/%d"):format(self.name, random:integer(0, LAST_SEED))
  end
  return sample
end

function Generator:member(path)
  local declaration, seed = self.declaration, path:find("^%d+$") and math.tointeger(tonumber(path))
  if not seed or seed > LAST_SEED then
    errors.fail("%s takes a seed from 0 to %d, not '%s'", self.name, LAST_SEED, path)
  end
  errors.expect(self:install())
  local command = declaration.command(seed)
  local key = cache.identity(command[1]) .. table.concat(command, "\n")
  local source = cache.get(key)
  if not source then
    local scratch <close> = fs.scratch() -- csmith leaves a file where it runs.
    source = process.output(command, { directory = scratch.path, timeout = TIME_LIMIT })
    cache.put(key, source)
  end
  return {
    text = source,
    language = declaration.language,
    flags = declaration.flags,
    run = declaration.run,
    run_files = {},
  }
end

return Generator
