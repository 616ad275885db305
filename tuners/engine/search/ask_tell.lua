--- A tuner for scripts that measure by themselves: ask for a configuration, tell its cost.
local Search = require("lope.search.search")
local Tuner = require("lope.search.tuner")
local batches = require("lope.batches")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local parameter_space = require("lope.parameter_space")

---@class lope.AskTell
---@field private leader lope.Configuration?
---@field private least number?
---@field private thread thread
---@field package queue table[] Proposed and not yet asked for.
---@field private asked table<table, table>
local AskTell = {}
AskTell.__index = AskTell

---@param options table docs/flags.md lists them.
---@return lope.AskTell
function AskTell.new(options)
  check.fields(options, {
    parameters = "table",
    constraints = "table?",
    tuner = "string|table?",
    options = "table?",
    seed = "integer?",
    jobs = "count?",
    seeds = "table?",
  }, "lope.ask_tell")
  local space, tuner =
    parameter_space.new(options.parameters, options.constraints), Tuner.resolve(options.tuner or "bandit")
  local self = setmetatable({ queue = {}, asked = {} }, AskTell)
  local env = { parameters = space, jobs = options.jobs or 1 }
  function env.prepare(_, candidate)
    return space:check(candidate)
  end

  local function submit(candidates)
    local batch = { costs = {}, failures = {}, missing = #candidates }
    for i, candidate in ipairs(candidates) do
      self.queue[#self.queue + 1] = { batch = batch, index = i, configuration = space:complete(candidate) }
    end
    return batches.new(function()
      if batch.missing == 0 then
        return true
      end
      coroutine.yield() -- The script goes on until it next asks.
      return false
    end, function()
      return batch.costs, batch.failures
    end)
  end
  local search = Search.new({
    env = env,
    objective = { baseline = math.huge, submit = submit },
    kind = tuner:choose_kind({ "configuration" }, "ask_tell"),
    started = core.clock(),
    deadline = math.huge,
    limit = math.huge,
  })
  local run = search:run(options.seed or 0, tuner:settle(options.options or {}))
  local seeds = lists.map(lists.join({ {} }, options.seeds or {}), function(seed)
    return space:check(seed)
  end)
  self.thread = coroutine.create(function()
    run:evaluate(seeds)
    tuner.run(env --[[@as lope.Env]], run)
  end)
  return self
end

--- The next configuration to measure. Nil when the space is exhausted, or while the tuner needs
--- the costs of those already asked for.
---@return lope.Configuration?
function AskTell:ask()
  if #self.queue == 0 and coroutine.status(self.thread) ~= "dead" then
    local ok, why = errors.resume(self.thread)
    if not ok and why.kind ~= "stop" then
      errors.raise(why)
    end
  end
  local next_one = table.remove(self.queue, 1)
  if next_one then
    self.asked[next_one.configuration] = next_one
    return next_one.configuration
  end
end

---@param configuration lope.Configuration As `ask` gave it.
---@param cost number|false|nil Nothing for a failure.
function AskTell:tell(configuration, cost)
  local asked = self.asked[configuration]
  if not asked then
    errors.misuse("tell takes a configuration that ask gave, once")
  end
  if cost and (type(cost) ~= "number" or cost ~= cost) then
    errors.misuse("a cost is a number, or false for a failure")
  end
  self.asked[configuration] = nil
  local batch = asked.batch
  batch.costs[asked.index], batch.missing = cost or false, batch.missing - 1
  batch.failures[asked.index] = not cost and { error_type = "failed", error_details = "" } or nil
  if cost and cost < (self.least or math.huge) then
    self.leader, self.least = configuration, cost
  end
end

--- The best that has been told.
---@return lope.Configuration?
---@return number?
function AskTell:best()
  return self.leader, self.least
end

return AskTell
