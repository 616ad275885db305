--- Child processes, and tasks that wait for them side by side. A task is a coroutine in which
--- `process.run` lets the others go on, so the code of one job reads from top to bottom.
local Progress = require("lope.util.progress")
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local process = {}

---@class lope.ProcessOptions
---@field directory string?
---@field environment string[]? NAME=VALUE additions.
---@field input string?
---@field interactive boolean? Keeps standard input open.
---@field timeout number? Seconds.
---@field output_limit integer? Bytes kept of each stream; 1 MiB by default.

---@class lope.ProcessResult
---@field ok boolean It exited with status 0 in time.
---@field status integer?
---@field signal string? Such as "SEGV".
---@field timed_out boolean?
---@field truncated boolean?
---@field seconds number
---@field processor_seconds number
---@field waits integer How often it slept, or waited for input, a thread or a child.
---@field stdout string
---@field stderr string
---@field stdout_hash integer Of all the output, kept or not.

local in_task = setmetatable({}, { __mode = "k" })

--- Starts a command. It and its children are killed when the handle closes or Lope dies.
---@param argv string[]
---@param options lope.ProcessOptions?
---@return lope.Process? handle
---@return string? message
function process.spawn(argv, options)
  options = options or {}
  return core.spawn(
    argv,
    options.environment or {},
    options.directory,
    options.input or "",
    options.interactive or false,
    options.timeout or 0,
    options.output_limit or (1 << 20)
  )
end

--- Waits a second at most for news of a process. In a task, the others go on meanwhile.
---@param handle lope.Process
---@param seconds number? In place of that second.
function process.await(handle, seconds)
  if in_task[coroutine.running()] then
    coroutine.yield({ handle })
  else
    core.poll({ handle }, seconds or 1)
    Progress.beat()
    errors.check_interrupt()
  end
end

--- Runs a command to its end. One that cannot start has status 127.
---@param argv string[]
---@param options lope.ProcessOptions?
---@return lope.ProcessResult
function process.run(argv, options)
  local handle <close>, why = process.spawn(argv, options)
  if not handle then
    return {
      ok = false,
      status = 127,
      seconds = 0,
      processor_seconds = 0,
      waits = 0,
      stdout = "",
      stderr = why or "",
      stdout_hash = 0,
    }
  end
  while true do
    process.await(handle)
    local result = handle:result()
    if result then
      return result
    end
  end
end

--- Lets the other tasks go on, if this is one. For a task that waits on something but a process.
function process.pause()
  if in_task[coroutine.running()] then
    coroutine.yield(false)
  end
end

--- Lets tasks take turns at something. It returns a function that waits for a turn. The turn lasts until the
--- value that this function returns is closed.
---@return fun(): table
function process.turns()
  local is_taken = false
  return function()
    while is_taken do
      coroutine.yield({})
    end
    is_taken = true
    return errors.defer(function()
      is_taken = false
    end)
  end
end

--- How a command ended, with the start of what it said.
---@param result lope.ProcessResult
---@return string
function process.describe(result)
  local ending
  if result.timed_out then
    ending = ("timed out after %.3g s"):format(result.seconds)
  elseif result.signal then
    ending = "died of SIG" .. result.signal
  else
    ending = "exited with status " .. result.status
  end
  local said = text.trim(result.stderr:sub(1, 2000))
  return said == "" and ending or ending .. ":\n" .. said
end

--- The standard output of a command that must succeed.
---@param argv string[]
---@param options lope.ProcessOptions?
---@return string
function process.output(argv, options)
  local result = process.run(argv, lists.merge({ output_limit = 1 << 30 }, options or {}))
  if not result.ok then
    errors.fail("%s %s", argv[1], process.describe(result))
  end
  return result.stdout
end

---@class lope.Task
---@field thread thread
---@field handles lope.Process[]|false|nil What it waits for. False if it has more to do at once.
---@field done boolean?
---@field results table? What the function returned, packed.

--- Runs tasks in order, at most `jobs` at once. They advance only inside `wait`.
---@class lope.Pool
---@field private jobs integer
---@field private waiting lope.Task[]
---@field private first integer The next of `waiting` to start.
---@field private running lope.Task[]
local Pool = {}
Pool.__index = Pool

---@param jobs integer
---@return lope.Pool
function process.pool(jobs)
  return setmetatable({ jobs = jobs, waiting = {}, first = 1, running = {} }, Pool)
end

---@param action function
---@return lope.Task
function Pool:start(action)
  local task = { thread = coroutine.create(action) }
  in_task[task.thread] = true
  self.waiting[#self.waiting + 1] = task
  return task
end

--- Stops a task and kills what it is waiting for.
---@param task lope.Task
function process.cancel(task)
  if not task.done then
    task.done = true
    errors.close(task.thread)
  end
end

---@param task lope.Task
local function resume(task)
  local results = table.pack(errors.resume(task.thread))
  if not results[1] then
    task.done = true
    errors.close(task.thread, results[2])
    errors.raise(results[2])
  elseif coroutine.status(task.thread) == "dead" then
    task.done, task.results = true, table.pack(table.unpack(results, 2, results.n))
  else
    task.handles = results[2]
  end
end

--- Advances every task that can, and returns the processes that the others wait for.
---@private
---@return lope.Process[] handles
---@return boolean is_idle No task can go on until one of them has news.
function Pool:advance()
  local handles, is_idle, i = {}, true, 1
  while self.running[i] or (i <= self.jobs and self.waiting[self.first]) do
    local task = self.running[i]
    if not task then
      task, self.first = self.waiting[self.first], self.first + 1
      self.running[i] = task
    end
    if not task.done then
      resume(task)
    end
    if task.done then
      table.remove(self.running, i)
    else
      handles, is_idle = lists.join(handles, task.handles or {}), is_idle and task.handles ~= false
      i = i + 1
    end
  end
  if self.first > #self.waiting then
    self.waiting, self.first = {}, 1
  end
  return handles, is_idle
end

--- Waits for these tasks, or for all, and says whether they are done. A task's error is raised here.
---@param tasks lope.Task[]?
---@param seconds number?
---@return boolean
function Pool:wait(tasks, seconds)
  local deadline = core.clock() + (seconds or math.huge)
  while true do
    local handles, is_idle = self:advance()
    local done = tasks ~= nil
    for _, task in ipairs(tasks or {}) do
      done = done and task.done == true
    end
    if done or #self.running == 0 then
      return true
    elseif core.clock() >= deadline then
      return false
    end
    if in_task[coroutine.running()] and not seconds then -- The tasks of the pool above go on meanwhile.
      coroutine.yield(is_idle and handles)
    else
      core.poll(handles, is_idle and math.min(deadline - core.clock(), 1) or 0)
      Progress.beat()
      errors.check_interrupt()
    end
  end
end

function Pool:close()
  for _, each in ipairs(lists.join(self.running, self.waiting)) do
    process.cancel(each)
  end
end
Pool.__close = Pool.close

--- Calls `action` on each item, as tasks, and returns the results in order.
---@param items any[]
---@param action fun(item: any, index: integer): any
---@param jobs integer? One for each core by default.
---@return any[]
function process.map(items, action, jobs)
  local pool <close> = process.pool(jobs or core.cores())
  local results = {}
  for i, item in ipairs(items) do
    pool:start(function()
      results[i] = action(item, i)
    end)
  end
  pool:wait()
  return results
end

--- The `lope` executable of this installation.
process.lope = core.prefix .. "/bin/lope"

return process
