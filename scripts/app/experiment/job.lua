--- One job of an experiment: the process that does it, and the supervisor that outlives its faults.
local Benchmark = require("lope.benchmark")
local config = require("lope.experiment.config")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local process = require("lope.process")
local states = require("lope.states")
local text = require("lope.util.text")

local job = {}

local HEARTBEAT = "\0"
local OVERRAN = 3 -- An exit status.

--- The command that calls one of this module's functions in a new process.
---@param name "work"|"supervise"
---@param ... string|number
---@return string[]
function job.command(name, ...)
  return lists.join(
    { process.lope, "-e", ("require('lope.experiment.job').%s(...)"):format(name) },
    lists.map({ ... }, tostring)
  )
end

---@param folder string
---@param number string
function job.work(folder, number)
  local settled, index, beat = config.read(folder), assert(math.tointeger(number)), 0
  local about = config.job(settled, index)
  local fields = about.benchmark.fields
  local result = require("lope.search.tune").run({
    benchmark = fields and setmetatable(fields, Benchmark) or about.benchmark.uri,
    env = settled.env,
    env_options = settled.env_options,
    objective = settled.objective,
    tuner = about.tuner.name,
    options = about.tuner.options,
    evals = settled.evals,
    time = settled.time,
    seed = about.seed,
    jobs = 1,
    models = ("%s/model-%03d"):format(folder, index),
    on_tick = function()
      if core.clock() > beat then
        beat = core.clock() + 0.2
        io.stdout:write(HEARTBEAT):flush()
      end
    end,
  })
  if result.overran then
    io.stderr:write("the tuner did not return when its budget ended")
    os.exit(OVERRAN)
  end
  local state = result.state
  result.state, result.replica = nil, about.replica
  fs.write_all({
    { config.path(folder, "details", index), json.encode(result) .. "\n" },
    { config.path(folder, "results", index), states.format({ state }, true) },
  })
end

--- Records a job's failure, unless it has a result after all.
---@param folder string
---@param settled table
---@param number integer
---@param kind string
---@param message string
function job.fail(folder, settled, number, kind, message)
  local about = config.job(settled, number)
  if not fs.kind(config.path(folder, "results", number)) then
    local record = {
      benchmark = about.benchmark.uri,
      tuner = about.tuner.label,
      replica = about.replica,
      error_type = kind,
      error_message = message,
    }
    fs.write(config.path(folder, "errors", number), json.pretty(lists.merge(record, { format = config.FORMAT })))
  end
end

--- Runs a job and sees that it leaves a result or an error. One that neither measures nor compiles
--- for `stall` seconds is killed.
---@param folder string
---@param number integer|string
---@param stall number|string
---@param settled table?
function job.supervise(folder, number, stall, settled)
  number, stall, settled = assert(math.tointeger(number)), assert(tonumber(stall)), settled or config.read(folder)
  local options = { interactive = true, timeout = settled.time and settled.time * 1.1 + 10 }
  local child <close> = errors.expect(process.spawn(job.command("work", folder, number), options))
  local heard = core.clock()
  repeat
    process.await(child)
    heard = child:read():find(HEARTBEAT, 1, true) and core.clock() or heard
  until child:result() or core.clock() - heard > stall
  local result = child:result()
  if not result then
    job.fail(folder, settled, number, "timeout", ("the tuner tried nothing for %g s (stall_timeout)"):format(stall))
    return
  end
  local kind = "error"
  if result.timed_out or result.status == OVERRAN then
    kind = "timeout"
  elseif result.signal then
    kind = "crash"
  end
  local said = text.trim(result.stderr:sub(-4000):gsub("^lope: ", "") --[[@as string]])
  if said == "" or result.signal then
    said = "the job " .. process.describe(result) .. ", with no result"
  end
  job.fail(folder, settled, number, kind, said)
end

return job
