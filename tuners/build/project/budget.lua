--- Shares a budget among the searches of a project, one for each unit.
---
--- A large unit has more bytes to save, so the units are searched from the largest down, and each gets the
--- share of what is left that its size has among the units still to come. What one search does not use, or
--- overruns, is thus spread over the rest, and the whole ends on time. Units of one project tend to like the
--- same settings, so each search starts from the unit's old settings and from the latest winners.
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local patterns = require("lope.safety.patterns")
local text = require("lope.util.text")

--- A unit, which gets a search and settings of its own.
---@class lope.BudgetShare
---@field file string
---@field weight number Its share of the budget goes by this.
---@field seconds number What one compilation takes.
---@field seed table? Its settings in the file that is being replaced.
---@field open fun(): lope.Env
---@field accept fun(result: table) Takes the result of lope.tune.
---@field note string?

---@class lope.Budget
---@field deadline number
---@field seconds number All that it began with.
---@field evals integer? What is left of them.
---@field seed integer
---@field saved integer Bytes so far.
---@field done number The share of the budget that is spent.
---@field progress lope.Progress?
---@field private idle string[] The patterns of --without that have named no edit so far.
local Budget = {}
Budget.__index = Budget

local DEFAULT_SECONDS = 60
local SHARED_WINNERS = 4

--- A search with less time than this many compilations, and this much for its start, finds nothing.
local FEWEST_COMPILATIONS, START_SECONDS = 5, 0.15

Budget.UNREACHED = "the budget did not reach it"

---@param options { time: number?, evals: integer?, seed: integer?, without: string[]? }
---@param progress lope.Progress?
---@return lope.Budget
function Budget.new(options, progress)
  local seconds = options.time or (options.evals and math.huge or DEFAULT_SECONDS)
  return setmetatable({
    deadline = core.clock() + seconds,
    seconds = seconds,
    evals = options.evals,
    seed = options.seed or 0,
    saved = 0,
    done = 0,
    progress = progress,
    idle = options.without or {},
  }, Budget)
end

--- Shows what is going on.
---@param format string
function Budget:say(format, ...)
  if self.progress then
    self.progress:update(nil, format, ...)
  end
end

--- The least time that a search of a unit needs.
---@param seconds number What one compilation of it takes.
---@return number
function Budget.least(seconds)
  return FEWEST_COMPILATIONS * seconds + START_SECONDS
end

---@private
---@param unit lope.BudgetShare
---@param share number Of what is left.
---@param seeds table[]
---@param on_tick fun(saved: number, fraction: number)
---@return table result
function Budget:search(unit, share, seeds, on_tick)
  local started, left = core.clock(), self.deadline - core.clock()
  local env <close> = unit.open()
  if self.idle[1] then
    self.idle = patterns.idle_withouts(self.idle, env:open():nameable())
  end
  local result, saved = {}, 0
  self.seed = self.seed + 1
  local seconds
  if left < math.huge then
    local confirming = share < 1 and 2 * unit.seconds or 0 -- That comes on top, and takes about two compilations.
    seconds = math.max(left * share - (core.clock() - started) - confirming, Budget.least(unit.seconds) / 2)
  end
  require("lope.search.tune").run({
    env = env,
    time = seconds,
    evals = self.evals and math.ceil(self.evals * share),
    seed = self.seed,
    seeds = lists.map(seeds, function(edits)
      return env.parameters:adapt(edits)
    end),
    on_tick = function(so_far, fraction)
      saved = so_far or saved
      on_tick(saved, fraction)
    end,
    on_result = function(found)
      result, self.evals = found, self.evals and math.max(self.evals - found.evaluations, 0)
      unit.accept(found)
      self.saved = self.saved + saved
    end,
  })
  return result
end

--- Searches the units, the largest first.
---@param units lope.BudgetShare[]
function Budget:spend(units)
  local weight, winners = 0, {}
  units = lists.sort_by(lists.join(units), function(unit)
    weight = weight + unit.weight
    return -unit.weight
  end)
  local total = weight
  for i, unit in ipairs(units) do
    local share = unit.weight / math.max(weight, 1)
    local function on_tick(saved, fraction)
      if self.progress then
        local place = #units > 1 and ("unit %d of %d, "):format(i, #units) or ""
        local done = 1 - (weight - unit.weight * (fraction or 0)) / total
        self.done = math.max(self.done, done)
        local bytes = self.saved + math.floor(saved or 0)
        self.progress:update(self.done, "%s%s saved: %s", place, text.count(bytes, "byte"), text.printable(unit.file))
      end
    end
    local is_short = self.deadline - core.clock() < Budget.least(unit.seconds) and i > 1
    if unit.weight > 0 and (is_short or self.evals == 0) then
      unit.note = Budget.UNREACHED
    elseif unit.weight > 0 then
      local result, why =
        errors.protect(self.search, self, unit, math.min(share, 1), lists.join({ unit.seed }, winners), on_tick)
      unit.note = why and "not searched: " .. why:match("[^\n]*") or unit.note
      winners = lists.slice(lists.join({ result and result.configuration }, winners), 1, SHARED_WINNERS)
    end
    weight = weight - unit.weight
  end
end

--- Warns of each pattern of --without that took nothing out of any search.
function Budget:warn_of_idle()
  for _, pattern in ipairs(self.idle) do
    errors.warn("--without '%s' names no edit of the code that was searched", pattern)
  end
end

--- What to tell the user if the budget did not reach every unit.
---@param units { note: string?, seconds: number? }[]
---@return string?
function Budget:shortfall(units)
  local timed, missed = lists.pluck(units, "seconds"), 0
  for _, unit in ipairs(units) do
    missed = missed + (unit.note == Budget.UNREACHED and 1 or 0)
  end
  if missed == 0 then
    return nil
  end
  local line = ("the budget did not reach %d of %s; a search of each needs "):format(missed, text.count(#units, "unit"))
  if self.evals == 0 then
    return line .. "more --evals"
  end
  -- The estimate from the compilations can be too low, and the time that was given has just proved too short.
  local estimate = 2 * #units * Budget.least(require("lope.util.stats").mean(timed))
  return line .. ("about --time %d"):format(math.ceil(math.max(estimate, 2 * self.seconds)))
end

return Budget
