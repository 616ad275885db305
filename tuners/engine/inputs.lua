--- The files that a compilation reads, and whether any has been saved since some moment.
local core = require("lope.core")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")

local inputs = {}

--- The files that a make rule depends on.
---@param rule string
---@return string[]
function inputs.prerequisites(rule)
  local paths = {}
  local list = rule:gsub("\\\n", " "):gsub("\\([ #])", { [" "] = "\1", ["#"] = "#" }):gsub("%$%$", "$")
  for word in (list:match(": (.*)") or ""):gmatch("%S+") do
    if not word:find(":$") then
      table.insert(paths, (word:gsub("\1", " ")))
    end
  end
  return paths
end

--- A source or header of the benchmark that was saved or removed after `moment`; nil if none was.
---@param benchmark lope.Benchmark
---@param compiler string[] With its flags.
---@param moment number From core.wall_clock.
---@return string?
function inputs.saved_since(benchmark, compiler, moment)
  local paths = benchmark.sources
  if paths[1] and not benchmark.in_dataset and not benchmark:has("ir") then
    local listed = process.run(lists.join(compiler, { "-M" }, paths), { directory = benchmark.directory })
    paths = lists.join(paths, inputs.prerequisites(listed.stdout))
  end
  for _, path in ipairs(paths) do
    if (core.changed_at(fs.absolute(path, benchmark.directory)) or math.huge) > moment then
      return path
    end
  end
end

return inputs
