--- What a tuner is given: `run`. Everything here is built on a few primitives, which a search
--- (search.lua), a technique inside another, and the sandbox each provide in their own way.
local Limits = require("lope.limits")
local Random = require("lope.util.random")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local make_space = require("lope.search.space")

---@class lope.Run
---@field kind "sequence"|"configuration" What the candidates are.
---@field space any A lope.SearchSpace of that kind.
---@field random lope.Random
---@field options table The tuner's.
---@field jobs integer
---@field baseline number The cost to beat.
---@field noisy boolean Whether measuring twice can give two costs.
---@field timed boolean Whether the clock can end the budget.
---@field limited boolean Whether the user has set limits. A trial that breaks one has `excess` in its details.
---@field breach number What each broken limit adds to that excess, however narrowly it is broken.
---@field pace number The share of the time that a trial took in an earlier search, or 0 if there was none.
---@field seed integer
---@field package env table
---@field has_budget fun(self: lope.Run): boolean
---@field progress fun(self: lope.Run): number The share of the budget that is spent.
---@field cost fun(self: lope.Run): number That of the environment's state.
---@field best fun(self: lope.Run): table, number, table? The best candidate, its cost and its details.
---@field submit fun(self: lope.Run, candidates: lope.Candidate[]): any Starts measuring.
---@field collect fun(self: lope.Run, ticket: any): number[], table[] Waits for what `submit` started.
---@field functions fun(self: lope.Run, base: lope.Configuration): lope.FunctionInfo[] Probes then start from `base`.
---@field check_all fun(self: lope.Run, is_wanted: boolean) Has every trial measured against the limits.
---@field save fun(self: lope.Run, name: string, contents: string): string? Keeps a model, and gives its path.
local Run = {}
Run.__index = Run

Run.PRIMITIVES = { "has_budget", "progress", "cost", "best", "submit", "collect", "functions", "check_all", "save" }

---@param primitives table<string, function> Plain functions, without `self`.
---@param env table
---@param about table The fields above from `kind` to `seed`, less `space`, `random` and `breach`.
---@return lope.Run
function Run.new(primitives, env, about)
  local random = Random.new(about.seed)
  local self = setmetatable({
    kind = about.kind,
    space = make_space(about.kind, env, random),
    random = random,
    options = about.options,
    jobs = about.jobs,
    baseline = about.baseline,
    noisy = about.noisy or false,
    timed = about.timed or false,
    limited = about.limited or false,
    breach = Limits.BREACH,
    pace = about.pace or 0,
    seed = about.seed,
    env = env,
  }, Run)
  for _, name in ipairs(Run.PRIMITIVES) do
    rawset(self, name, function(_, ...)
      return primitives[name](...)
    end)
  end
  return self
end

--- The cost of each candidate, measured on every core. One that fails, or that the budget did not
--- reach, costs math.huge.
---@param candidates lope.Candidate[]
---@return number[] costs
---@return table[] details Such as `parts`, the size of each function.
function Run:evaluate(candidates)
  return self:collect(self:submit(candidates))
end

--- The first of the cheapest candidates; nil if all fail.
---@param candidates lope.Candidate[]
---@return integer? index
---@return number cost
function Run:best_of(candidates)
  local index, least = nil, math.huge
  for i, cost in ipairs((self:evaluate(candidates))) do
    if cost < least then
      index, least = i, cost
    end
  end
  return index, least
end

--- Keeps every core busy: proposes a few candidates ahead, and reports them in order, so that a
--- seed gives one result. It ends with the budget, or when nothing is proposed or outstanding.
---@param propose fun(): lope.Candidate?, any A candidate, and anything to hand to `tell`.
---@param tell fun(candidate: any, cost: number, note: any, details: table?)
function Run:stream(propose, tell)
  local window, flying = self.jobs == 1 and 1 or 2 * self.jobs, {}
  repeat
    while #flying < window and self:has_budget() do
      local candidate, note = propose()
      if not candidate then
        break
      end
      flying[#flying + 1] = { candidate = candidate, note = note, ticket = self:submit({ candidate }) }
    end
    local oldest = table.remove(flying, 1)
    if oldest then
      local costs, details = self:collect(oldest.ticket)
      tell(oldest.candidate, costs[1], oldest.note, details[1])
    end
  until not oldest
end

--- Drops the settings of a configuration that do not matter.
---
--- Most do not matter, and a trial for each would take too long. So one trial drops a whole group, and only a group
--- whose loss costs something is halved and tried again.
---
--- Trials overlap, and two groups may each be needless only while the other stays. So a group is dropped only if its
--- trial started from the current configuration, and is otherwise tried again. The result has therefore been
--- measured just as it is returned.
---@param start lope.Configuration
---@param cost number
---@param slack number? How much dearer than `cost` the result may be.
---@return lope.Configuration
function Run:shrink(start, cost, slack)
  local current, names, groups = start, lists.keys(start), {}
  local size = math.max(#names // 12, 1)
  for first = 1, #names, size do
    groups[#groups + 1] = lists.slice(names, first, first + size - 1)
  end
  self:stream(function()
    local group, smaller = table.remove(groups, 1), self.space:with(current, {})
    for _, name in ipairs(group or {}) do
      smaller[name] = nil
    end
    return group and smaller, { group = group, base = current }
  end, function(smaller, its_cost, note)
    local group = note.group
    if its_cost > cost + (slack or 0) then
      if #group > 1 then
        table.insert(groups, lists.slice(group, 1, #group // 2))
        table.insert(groups, lists.slice(group, #group // 2 + 1))
      end
    elseif note.base == current then
      current = smaller
      if not slack then
        cost = its_cost
      end
    else
      table.insert(groups, 1, group)
    end
  end)
  return current
end

--- A tuner that another tuner drives: `ask` gives its next candidate, and `tell` gives it that candidate's cost.
---@class lope.Technique
---@field ask fun(self: any): lope.Candidate?, any Nil while it waits for costs, and once it has ended.
---@field tell fun(self: any, token: any, cost: number, details: table?)
---@field ended boolean?

--- Runs a built-in tuner inside this one. The two share the best candidate so far.
---@param name string
---@param options table?
---@return lope.Technique
function Run:technique(name, options)
  local tuner, queue, outer = require("lope.search.tuner").built_in(name), {}, {}
  for _, primitive in ipairs(Run.PRIMITIVES) do
    outer[primitive] = function(...)
      return self[primitive](self, ...)
    end
  end
  function outer.submit(candidates)
    local ticket = { costs = {}, details = {}, missing = #candidates }
    for i, candidate in ipairs(candidates) do
      queue[#queue + 1] = { candidate = candidate, ticket = ticket, index = i }
    end
    return ticket
  end
  function outer.collect(ticket)
    while ticket.missing > 0 do
      coroutine.yield()
    end
    return ticket.costs, ticket.details
  end
  local about = lists.merge(self, { seed = self.random:bits(), options = tuner:settle(options or {}) })
  local inner, thread, technique = Run.new(outer, self.env, about), coroutine.create(tuner.run), {}

  function technique.ask()
    if #queue == 0 and not technique.ended then
      local ok, why = errors.resume(thread, self.env, inner)
      if not ok then
        errors.raise(why)
      end
      technique.ended = coroutine.status(thread) == "dead"
    end
    local asked = table.remove(queue, 1)
    return asked and asked.candidate, asked
  end
  function technique.tell(_, asked, cost, details)
    local ticket = asked.ticket
    ticket.costs[asked.index], ticket.details[asked.index], ticket.missing = cost, details, ticket.missing - 1
  end
  return technique
end

--- Gives the rest of the budget to a built-in tuner.
---@param name string
---@param options table?
function Run:hand_over(name, options)
  local technique = self:technique(name, options)
  self:stream(function()
    return technique:ask()
  end, function(_, cost, token, details)
    technique:tell(token, cost, details)
  end)
end

return Run
