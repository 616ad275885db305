--- Ways to make a lope.Batch, and to wait for one.
local core = require("lope.core")
local errors = require("lope.util.errors")
local process = require("lope.process")

local batches = {}

--- A batch whose work is done one candidate at a time, while somebody waits for it.
---@param count integer
---@param evaluate fun(index: integer): any, lope.Failure?
---@return lope.Batch
function batches.serial(count, evaluate)
  local values, failures = {}, {}
  return batches.new(function(seconds)
    local deadline = core.clock() + seconds
    while #values < count do
      local index = #values + 1
      local value, failure = evaluate(index)
      values[index], failures[index] = value or false, failure
      if core.clock() >= deadline then
        break
      end
    end
    return #values == count
  end, function()
    return batches.cancel_rest(values, failures, count)
  end)
end

--- A batch in which each item is a task of a pool.
---@param pool lope.Pool
---@param items any[]
---@param evaluate fun(item: any): any, lope.Failure?, table?
---@return lope.Batch
function batches.tasks(pool, items, evaluate)
  local values, failures, details, tasks = {}, {}, {}, {}
  for i, item in ipairs(items) do
    tasks[i] = pool:start(function()
      values[i], failures[i], details[i] = evaluate(item)
    end)
  end
  local function cancel()
    for _, task in ipairs(tasks) do
      process.cancel(task)
    end
  end
  return batches.new(function(seconds)
    return pool:wait(tasks, seconds)
  end, function()
    cancel()
    batches.cancel_rest(values, failures, #items)
    return values, failures, details
  end, cancel)
end

--- Marks the candidates that have no value as cancelled.
---@param values any[]
---@param failures table<integer, lope.Failure>
---@param count integer
---@return any[]
---@return table<integer, lope.Failure>
function batches.cancel_rest(values, failures, count)
  for i = 1, count do
    if values[i] == nil then
      values[i], failures[i] = false, { error_type = "interrupted", error_details = "cancelled" }
    end
  end
  return values, failures
end

--- A lope.Batch from its two functions. `finish` is called at most once.
---@param wait fun(seconds: number): boolean
---@param finish_once fun(): any[], table<integer, lope.Failure>, table[]?
---@param cancel function? Frees a batch whose results nobody wants.
---@return lope.Batch
function batches.new(wait, finish_once, cancel)
  local finished = false
  local function close()
    if not finished and cancel then
      cancel()
    end
    finished = true
  end
  return setmetatable({
    wait = function(_, seconds)
      return wait(seconds)
    end,
    finish = function()
      finished = true
      return finish_once()
    end,
    close = close,
  }, { __close = close })
end

--- One batch of some batches that have one value each.
---@param list lope.Batch[]
---@return lope.Batch
function batches.joined(list)
  return batches.new(function(seconds)
    for _, batch in ipairs(list) do
      if not batch:wait(seconds) then
        return false
      end
    end
    return true
  end, function()
    local values, failures = {}, {}
    for i, batch in ipairs(list) do
      local its_values, its_failures = batch:finish()
      values[i], failures[i] = its_values[1], its_failures[1]
    end
    return values, failures
  end, function()
    for _, batch in ipairs(list) do
      batch:close()
    end
  end)
end

--- Waits for a batch and finishes it. In a task, the other tasks go on meanwhile.
---@param batch lope.Batch
---@return any[] values
---@return table<integer, lope.Failure>
---@return table[]? details
function batches.complete(batch)
  local _ <close> = batch
  while not batch:wait(0.002) do
    errors.check_interrupt()
    process.pause()
  end
  return batch:finish()
end

--- The same batch, with `change` applied to each value. It may turn a value into a failure.
---@param batch lope.Batch
---@param change fun(value: any): any, lope.Failure?, table?
---@return lope.Batch
function batches.map(batch, change)
  return batches.new(function(seconds)
    return batch:wait(seconds)
  end, function()
    local values, failures = batch:finish()
    local details = {}
    for i, value in ipairs(values) do
      if not failures[i] then
        values[i], failures[i], details[i] = change(value)
      end
    end
    return values, failures, details
  end, function()
    batch:close()
  end)
end

return batches
