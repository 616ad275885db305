--- An experiment's config.json, which settle.lua writes: the jobs that it stands for, and where their files are.
local Benchmark = require("lope.benchmark")
local check = require("lope.util.check")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")

local config = {}

config.FORMAT = 1

config.MOST_JOBS = 1000000

--- What config.json holds.
---@type lope.Shape
local SETTLED = {
  env = "string",
  objective = "string",
  benchmarks = { { uri = "string", name = "string", ["fields?"] = { sources = "strings", flags = "strings" } } },
  tuners = { { name = "string", label = "string", options = "table?" } },
  replicas = "count",
  seed = "integer",
  evals = "count?",
  time = "positive?",
  ["versions?"] = { lope = "string?", compiler = "string?" },
}

config.SLURM_FIELDS =
  { partition = "string?", cores = "count?", memory = "string|count?", time = "string|count?", options = "strings?" }

---@param settled table
---@return integer
function config.count(settled)
  return #settled.benchmarks * #settled.tuners * math.min(settled.replicas, config.MOST_JOBS + 1)
end

--- Jobs count from 1: every benchmark for one tuner, every tuner for one replica. A job's seed does
--- not depend on which other jobs there are.
---@param settled table
---@param number integer
---@return { benchmark: table, tuner: table, replica: integer, seed: integer }
function config.job(settled, number)
  local index, benchmarks, tuners = number - 1, #settled.benchmarks, #settled.tuners
  local job = {
    benchmark = settled.benchmarks[index % benchmarks + 1],
    tuner = settled.tuners[index // benchmarks % tuners + 1],
    replica = index // benchmarks // tuners + 1,
  }
  job.seed =
    tonumber(core.hash(json.encode({ settled.seed, job.benchmark.name, job.tuner.label, job.replica })):sub(1, 7), 16)
  return job
end

--- The path of one of a job's files.
---@param folder string
---@param kind "results"|"errors"|"details"
---@param number integer
---@return string
function config.path(folder, kind, number)
  return ("%s/%s-%03d.%s"):format(folder, kind, number, kind == "results" and "csv" or "json")
end

---@param folder string
---@return table
function config.read(folder)
  local settled = json.read(folder .. "/config.json")
  check.format(settled.format, config.FORMAT, folder .. "/config.json")
  check.shape(settled, SETTLED, folder .. "/config.json")
  if config.count(settled) > config.MOST_JOBS then
    errors.fail("'%s/config.json' is damaged: an experiment may have %d jobs at most", folder, config.MOST_JOBS)
  end
  return settled
end

--- The benchmarks that an experiment's own script has declared, by URI; none for another folder.
--- Unless the experiment is this user's or trusted, their flags must be harmless and nothing is run.
---@param folder string
---@param trust boolean?
---@return table<string, lope.Benchmark>
function config.declared(folder, trust)
  local settled, declared = fs.kind(folder .. "/config.json") and json.read(folder .. "/config.json"), {}
  settled = settled and settled.format and config.read(folder)
  trust = trust or settled and require("lope.rebuild").is_own(fs.read(folder .. "/config.json"))
  for _, entry in ipairs(settled and settled.benchmarks or {}) do
    local fields = entry.fields
    local harmful = fields
      and not trust
      and compiler_flags.first_harmful(fields.flags, function()
        return true
      end)
    if harmful then
      errors.fail("the flag '%s' of %s is refused without --trust", harmful, entry.uri)
    elseif fields and not trust then
      fields.run, fields.more_runs, fields.compiler = nil, nil, nil
      fields.cannot_run = "its run command is refused without --trust"
    end
    declared[entry.uri] = fields and setmetatable(fields, Benchmark)
  end
  return declared
end

return config
