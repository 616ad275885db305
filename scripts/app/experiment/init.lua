--- lope.experiment: every tuner on every benchmark, several times, each job in its own process.
local Progress = require("lope.util.progress")
local check = require("lope.util.check")
local config = require("lope.experiment.config")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local job = require("lope.experiment.job")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local process = require("lope.process")
local settle = require("lope.experiment.settle")

local experiment = {}

local STALL_TIMEOUT = 30

local OPTIONS = {
  out = "string",
  executor = "string?",
  jobs = "count?",
  resume = "boolean?",
  slurm = "table?",
  progress = "boolean?",
  notify = "boolean|function?",
}

local executors = {}

executors["local"] = function(folder, settled, numbers, options, on_done)
  local taken, jobs = 0, options.jobs or core.cores()
  process.map(lists.slice(numbers, 1, jobs), function()
    while taken < #numbers do
      taken = taken + 1
      local number = numbers[taken]
      job.supervise(folder, number, options.stall, settled)
      on_done(number)
    end
  end, jobs)
end

function executors.slurm(...)
  return require("lope.experiment.slurm").run(...)
end

--- Writes config.json to a new folder, or checks it against that of a folder being resumed.
local function claim(folder, settled, resume)
  if not fs.kind(folder .. "/config.json") then
    local stray = lists.filter(fs.list(folder), function(name)
      return name:find("^results?[.-]")
    end)[1]
    if stray then
      errors.fail("'%s' already holds %s; choose another --out", folder, stray)
    end
    require("lope.rebuild").vouch(json.pretty(settled))
    return fs.write(folder .. "/config.json", json.pretty(settled))
  elseif not resume then
    errors.fail("'%s' already holds an experiment; add --resume to go on with it, or choose another --out", folder)
  end
  local before = config.read(folder)
  before.versions.lope = settled.versions.lope -- An upgrade of Lope alone may go on.
  for i, tuner in ipairs(before.tuners) do -- The first release kept no digest of a pack.
    tuner.pack_digest = tuner.pack_digest or (settled.tuners[i] or {}).pack_digest
  end
  for _, key in ipairs(lists.keys(lists.merge(before, settled))) do
    if key ~= "name" and json.encode(before[key]) ~= json.encode(settled[key]) then
      local message = "cannot resume '%s': the experiment's '%s' has changed; undo that, or choose another --out"
      errors.fail(message, folder, key)
    end
  end
end

--- The jobs that have no result. A failure is a result, unless the cluster caused it.
local function missing_jobs(folder, settled)
  local present, numbers = lists.index(fs.list(folder)), {}
  for number = 1, config.count(settled) do
    local failure = config.path(folder, "errors", number)
    local failed = present[fs.name(failure)] ~= nil
    if failed and tostring(json.read(failure).error_type):find("^slurm_") then
      failed = not os.remove(failure)
    end
    if not failed and not present[fs.name(config.path(folder, "results", number))] then
      table.insert(numbers, number)
    end
  end
  return numbers
end

local function duration(seconds)
  return ("%d:%02d:%02d"):format(seconds // 3600, seconds // 60 % 60, math.floor(seconds % 60))
end

---@param settled table
---@param options table
---@return { folder: string, jobs: integer, ran: integer, failed: integer }
local function execute(settled, options)
  local folder = fs.absolute(fs.make_folder(options.out))
  local _ <close> = fs.try_lock(folder .. "/.lock")
    or errors.fail("another run is using '%s'; choose another --out", options.out)
  claim(folder, settled, options.resume)
  if options.resume and fs.kind(folder .. "/logs") and fs.which("scancel") then
    require("lope.experiment.slurm").cancel(folder) -- A killed run leaves its arrays behind.
  end

  local numbers, total, done, failed, started = missing_jobs(folder, settled), config.count(settled), 0, 0, core.clock()
  local progress <close> = options.progress and Progress.new(settled.name or "experiment") or nil
  local function on_done(number)
    if number then -- Without one it only shows the progress.
      done = done + 1
      failed = failed + (fs.kind(config.path(folder, "results", number)) and 0 or 1)
    end
    local left = done > 0 and duration((core.clock() - started) / done * (#numbers - done)) or "?"
    local finished = total - #numbers + done
    if progress then
      progress:update(finished / total, "%d of %d jobs, %d failed, %s left", finished, total, failed, left)
    end
  end
  on_done(nil)
  if numbers[1] then
    executors[options.executor](folder, settled, numbers, options, on_done)
  end

  local succeeded = #lists.filter(fs.list(folder), function(name)
    return name:find("^results%-%d+%.csv$")
  end)
  return { folder = folder, jobs = total, ran = #numbers, failed = total - succeeded }
end

--- Runs an experiment. docs/experiments.md has the fields and options.
---@param description string|table A Lua file, or what one returns.
---@param options table
---@return { folder: string, jobs: integer, ran: integer, failed: integer }
function experiment.run(description, options)
  check.fields(options, OPTIONS, "lope.experiment")
  check.fields(options.slurm or {}, config.SLURM_FIELDS, "lope.experiment: slurm")
  local executor = options.executor or "local"
  if not executors[executor] then
    check.unknown("executor", executor, lists.keys(executors))
  end
  local origin = type(description) == "string" and description or "the experiment"
  local given = description
  if type(description) == "string" then
    given = fs.run_lua(description)
  end
  local settled = settle(given, origin)
  options = lists.merge(options, {
    executor = executor,
    stall = given.stall_timeout or STALL_TIMEOUT,
    slurm = lists.merge(given.slurm or {}, options.slurm or {}),
  })
  local title = "lope experiment " .. (settled.name or origin)
  return require("lope.notify").around(options.notify or given.notify, title, function()
    local summary = execute(settled, options)
    local details = ("%d of %d jobs failed. The results are in %s"):format(summary.failed, summary.jobs, summary.folder)
    return summary, details, summary.failed > 0 and "finished with failures" or nil
  end)
end

return experiment
