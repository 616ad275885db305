--- Compiles a program's sources to unoptimised bitcode.
---
--- A dataset's sources are compiled once, and their bitcode is kept in the cache. The command alone does
--- not say whether that is still right, since a header may have changed. So an entry lists every file that
--- clang has read for it, with a fingerprint of their contents, and is used only while that is the same.
local Plan = require("lope.plan")
local cache = require("lope.util.cache")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.inputs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local tools = require("lope.llvm.tools")

---@param paths string[]
---@param directory string
---@return string
local function fingerprint(paths, directory)
  return core.hash(table.concat(lists.gather(paths, function(path)
    return core.hash(errors.protect(fs.read, fs.absolute(path, directory)) or "")
  end)))
end

---@param key string
---@param directory string
---@return string? bitcode Nil if the cache has none, or if its files have changed.
local function cached(key, directory)
  local stored = cache.get(key)
  if not stored then
    return nil
  end
  local header, start = string.unpack("s4", stored)
  local made_from = json.decode(header)
  return made_from.fingerprint == fingerprint(made_from.paths, directory) and stored:sub(start) or nil
end

---@param key string
---@param bitcode string
---@param benchmark lope.Benchmark
---@param folder string It holds clang's dependency files.
local function keep(key, bitcode, benchmark, folder)
  local paths = lists.join(benchmark.sources)
  for _, name in ipairs(fs.list(folder)) do
    if name:find("%.d$") then
      paths = lists.join(paths, inputs.prerequisites(fs.read(folder .. "/" .. name)))
    end
  end
  local header = json.encode({ paths = paths, fingerprint = fingerprint(paths, benchmark.directory) })
  cache.put(key, string.pack("s4", header) .. bitcode)
end

---@param program lope.Program
---@return string bitcode
return function(program)
  local benchmark = program.benchmark
  local plan = Plan.new(benchmark.directory)
  local recipe = plan:recipe(program:add_front_end(plan, benchmark.in_dataset and { "-MD" } or nil))
  local key = benchmark.in_dataset and cache.identity(tools.find("clang")) .. recipe:commandline()
  local bitcode = key and cached(key, benchmark.directory)
  if bitcode then
    return bitcode
  end

  local scratch <close> = fs.scratch()
  local ok, why = recipe:run(scratch.path)
  if not ok then
    errors.fail("cannot compile '%s': %s", table.concat(benchmark.sources, "', '"):gsub("^$", benchmark.uri), why)
  end
  bitcode = fs.read(scratch.path .. "/" .. Plan.PROGRAM)
  if key then
    keep(key, bitcode, benchmark, scratch.path)
  end
  return bitcode
end
