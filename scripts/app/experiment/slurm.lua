--- Runs an experiment's jobs as Slurm job arrays. The shared folder is the only channel back.
local config = require("lope.experiment.config")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local job = require("lope.experiment.job")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local slurm = {}

local ENDED = lists.index(
  text.words("BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED REVOKED TIMEOUT")
)

local FLAGS = { partition = "--partition=", cores = "--cpus-per-task=", memory = "--mem=", time = "--time=" }

--- How long a file may take to show on a network file system after its task has ended.
local FILE_DELAY, FILE_DELAY_IF_COMPLETED = 3, 60
local LONGEST_OUTAGE = 600

---@param folder string Absolute.
---@return string
local function job_name(folder)
  return "lope-" .. core.hash(core.real_path(folder) or folder):sub(1, 12)
end

--- A command of Slurm's, free of the user's variables that would filter what it sees.
---@param argv string[]
---@return string[]
local function unfiltered(argv)
  local words = { "env" }
  for name in ("\0" .. process.output({ "env", "-0" })):gmatch("\0(" .. argv[1]:upper() .. "_[%w_]*)=") do
    table.move({ "-u", name }, 1, 2, #words + 1, words)
  end
  return lists.join(words, argv)
end

--- Cancels whatever is still queued or running for this folder.
---@param folder string
function slurm.cancel(folder)
  local result = process.run(unfiltered({ "scancel", "--me", "--name=" .. job_name(folder) }), { timeout = 60 })
  if not result.ok then
    errors.warn("could not cancel the Slurm jobs named %s: scancel %s", job_name(folder), process.describe(result))
  end
end

--- The most tasks in one array, and the most of ours at once: half of what the cluster can hold.
---@return integer
---@return integer
local function array_limit()
  local listing = process.output({ "scontrol", "show", "config" }, { timeout = 120 })
  local size = math.tointeger(listing:match("MaxArraySize%s*=%s*(%d+)")) or 1001
  local limit = math.min(size, math.tointeger(listing:match("max_array_tasks=(%d+)")) or size)
  if limit == 0 then
    errors.fail("this cluster allows no job arrays (MaxArraySize is 0)")
  end
  local room = math.max((math.tointeger(listing:match("MaxJobCount%s*=%s*(%d+)")) or 10000) // 2, 1)
  return math.min(limit, room), room
end

--- Submits one array, whose task i runs the job numbers[i + 1].
---@return string? id
---@return string? why
local function submit(folder, numbers, stall, requests, at_once)
  local script = table.concat({
    "#!/bin/sh",
    "set -- " .. table.concat(numbers, " "),
    'shift "$SLURM_ARRAY_TASK_ID"',
    ('exec %s "$1" %s >%s/"$1".log 2>&1\n'):format(
      text.command(job.command("supervise", folder)),
      stall,
      text.quote(folder .. "/logs")
    ),
  }, "\n")
  local argv = { "sbatch", "--parsable", "--no-requeue", "--output=/dev/null", "--job-name=" .. job_name(folder) }
  argv[#argv + 1] = ("--array=0-%d%s"):format(#numbers - 1, at_once and "%" .. at_once or "")
  for key, flag in pairs(FLAGS) do
    if requests[key] then
      table.insert(argv, flag .. requests[key])
    end
  end
  local result = process.run(lists.join(argv, requests.options or {}), { input = script, timeout = 300 })
  return result.ok and result.stdout:match("%d+") or nil, "sbatch " .. process.describe(result)
end

--- The state of each task that Slurm still remembers, by "array_task"; nil if it does not answer.
local function task_states(folder)
  local argv = {
    "squeue",
    "--all",
    "--me",
    "--noheader",
    "--array",
    "--states=all",
    "--name=" .. job_name(folder),
    "--format=%F %K %T",
  }
  local result, found = process.run(unfiltered(argv), { timeout = 120, output_limit = 1 << 28 }), {}
  for array, task, state in result.stdout:gmatch("(%d+) (%S+) (%u[%u_]*)") do
    found[array .. "_" .. task] = state
  end
  return result.ok and found or nil
end

---@param folder string
---@param settled table
---@param numbers integer[]
---@param options { stall: number, slurm: table, jobs: integer? }
---@param on_done fun(number: integer?)
function slurm.run(folder, settled, numbers, options, on_done)
  if not fs.which("sbatch") then
    errors.fail("cannot find sbatch; run this on a Slurm login node, or use --executor local")
  end
  local limit, room = array_limit()
  local tasks, submitted, pause, answered = {}, 0, 0.25, core.clock()
  fs.make_folder(folder .. "/logs")
  local _ <close> = errors.defer(function()
    if submitted < #numbers or next(tasks) then
      local mode = core.on_signal("defer")
      slurm.cancel(folder)
      core.on_signal(mode)
    end
  end)

  while submitted < #numbers or next(tasks) do
    -- A site may limit how many jobs are queued. With none of ours there, a refused array is halved, and
    -- only the refusal of one task is final. A full controller says to try later.
    while submitted < #numbers and #lists.keys(tasks) + limit <= room do
      local chunk = lists.slice(numbers, submitted + 1, submitted + limit)
      local id, why = submit(folder, chunk, options.stall, options.slurm, options.jobs)
      if not id and (next(tasks) or tostring(why):find("temporarily")) then
        break
      elseif not id and #chunk == 1 then
        errors.fail("%s", why)
      elseif not id then
        limit, chunk = #chunk // 2, {}
      end
      for i, number in ipairs(chunk) do
        tasks[("%s_%d"):format(id, i - 1)] = { number = number }
      end
      submitted = submitted + #chunk
    end

    core.poll({}, pause)
    errors.check_interrupt()
    pause = math.min(pause * 1.1, 10)
    local found = task_states(folder)
    answered = found and core.clock() or answered
    if core.clock() - answered > LONGEST_OUTAGE then
      errors.fail("squeue has not answered for %d s; --resume goes on later", LONGEST_OUTAGE)
    end
    for key, task in pairs(tasks) do
      if found and (not found[key] or ENDED[found[key]]) then
        task.ended, task.state = task.ended or core.clock(), found[key] or task.state
      end
      local has_file = fs.kind(config.path(folder, "results", task.number))
        or fs.kind(config.path(folder, "errors", task.number))
      local lost = not has_file
        and task.ended
        and core.clock() - task.ended > (task.state == "COMPLETED" and FILE_DELAY_IF_COMPLETED or FILE_DELAY)
      if lost then
        local state = task.state or "CANCELLED" -- A task cancelled while it waits leaves no record.
        local message = ("Slurm task %s ended as %s; --resume runs it again"):format(key, state)
        job.fail(folder, settled, task.number, "slurm_" .. state:lower(), message)
      end
      if has_file or lost then
        tasks[key] = nil
        on_done(task.number)
      end
    end
    on_done(nil)
  end
end

return slurm
