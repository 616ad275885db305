--- Lope's public API. docs/lua.md describes it; every other module is internal.
--- Each part is loaded when it is first used.
local core = require("lope.core")

---@class lope
---@field make fun(name: string|table|nil, options: table?): lope.Env
---@field benchmark fun(options: lope.BenchmarkOptions): lope.Benchmark
---@field [string] any
local lope = { version = core.version, clock = core.clock }

--- A module, and the field of it if not the whole.
local parts = {
  make = { "lope.environments", "make" },
  environments = { "lope.environments", "names" },
  benchmark = { "lope.benchmark", "new" },
  parameters = { "lope.parameters", "constructors" },
  wrappers = { "lope.wrappers" },
  datasets = { "lope.datasets", "api" },
  make_dataset = { "lope.build.corpus", "make" },
  states = { "lope.states" },
  validate = { "lope.validate", "states" },
  tune = { "lope.search.tune", "run" },
  tuners = { "lope.search.tuner", "list" },
  ask_tell = { "lope.search.ask_tell", "new" },
  tune_project = { "lope.build.project", "run" },
  tune_image = { "lope.image.tune" },
  experiment = { "lope.experiment", "run" },
  report = { "lope.report", "new" },
  explain = { "lope.explain", "new" },
  json = { "lope.util.json", "api" },
  llvm_tool = { "lope.llvm.tools", "find" },
  run = { "lope.process", "run" },
  random = { "lope.util.random", "new" },
  geomean = { "lope.util.stats", "geomean" },
}

return setmetatable(lope, {
  names = parts,
  __index = function(_, name)
    local part = parts[name]
    if part then
      local module = require(part[1])
      lope[name] = part[2] and module[part[2]] or module
    end
    return rawget(lope, name)
  end,
})
