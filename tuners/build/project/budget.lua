--- Shares a budget among the searches of a project, one for each unit.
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
---@field seed table? Its edits in the file that is being replaced.
---@field open fun(): lope.Env
---@field accept fun(result: table) Takes the result of lope.tune.
---@field note string?

---@class lope.Budget
---@field deadline number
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
  local deadline = core.clock() + (options.time or options.evals and math.huge or DEFAULT_SECONDS)
  local fields =
    { deadline = deadline, evals = options.evals, seed = options.seed or 0, saved = 0, done = 0, progress = progress }
  fields.idle = options.without or {}
  return setmetatable(fields, Budget)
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
---@param subject lope.BudgetShare
---@param share number Of what is left.
---@param seeds table[]
---@param on_tick fun(saved: number, fraction: number)
---@return table result
function Budget:search(subject, share, seeds, on_tick)
  local started, left = core.clock(), self.deadline - core.clock()
  local env <close> = subject.open()
  if self.idle[1] then
    self.idle = patterns.idle_withouts(self.idle, env:open():nameable())
  end
  local result, saved = {}, 0
  self.seed = self.seed + 1
  require("lope.search.tune").run({
    env = env,
    -- Its final check comes on top, and takes about two compilations.
    time = left < math.huge and math.max(
      left * share - (core.clock() - started) - (share < 1 and 2 * subject.seconds or 0),
      Budget.least(subject.seconds) / 2
    ) or nil,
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
      subject.accept(found)
      self.saved = self.saved + saved
    end,
  })
  return result
end

--- Searches the subjects, the largest first. Each starts from its old settings and the recent winners.
---@param subjects lope.BudgetShare[]
function Budget:spend(subjects)
  local weight, winners = 0, {}
  subjects = lists.sort_by(lists.join(subjects), function(subject)
    weight = weight + subject.weight
    return -subject.weight
  end)
  local total = weight
  for i, subject in ipairs(subjects) do
    local share = subject.weight / math.max(weight, 1)
    local function on_tick(saved, fraction)
      if self.progress then
        local place = #subjects > 1 and ("unit %d of %d, "):format(i, #subjects) or ""
        local done = 1 - (weight - subject.weight * (fraction or 0)) / total
        self.done = math.max(self.done, done)
        self.progress:update(
          self.done,
          "%s%d bytes saved: %s",
          place,
          self.saved + math.floor(saved or 0),
          text.printable(subject.file)
        )
      end
    end
    local is_short = self.deadline - core.clock() < Budget.least(subject.seconds) and i > 1
    if subject.weight > 0 and (is_short or self.evals == 0) then
      subject.note = Budget.UNREACHED
    elseif subject.weight > 0 then
      local result, why =
        errors.protect(self.search, self, subject, math.min(share, 1), lists.join({ subject.seed }, winners), on_tick)
      subject.note = why and "not searched: " .. why:match("[^\n]*") or subject.note
      winners = lists.slice(lists.join({ result and result.configuration }, winners), 1, SHARED_WINNERS)
    end
    weight = weight - subject.weight
  end
end

--- Warns of each pattern of --without that took nothing out of any search.
function Budget:warn_of_idle()
  for _, pattern in ipairs(self.idle) do
    errors.warn("--without '%s' names no edit of the code that was searched", pattern)
  end
end

--- What to tell the user if the time did not reach every unit.
---@param units { note: string?, seconds: number? }[]
---@return string?
function Budget.shortfall(units)
  local timed, missed = lists.pluck(units, "seconds"), 0
  for _, unit in ipairs(units) do
    missed = missed + (unit.note == Budget.UNREACHED and 1 or 0)
  end
  if missed > 0 then
    local needed = 2 * #units * Budget.least(require("lope.util.stats").mean(timed))
    return ("the budget did not reach %d of %d units; a search of each needs about --time %d"):format(
      missed,
      #units,
      math.ceil(needed)
    )
  end
end

return Budget
