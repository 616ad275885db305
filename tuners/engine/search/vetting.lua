--- Checks a trial before it may become the best of its search: by the audit, the program's behaviour and the limits.
--- Those checks are dear, so only a trial that would lead gets them.
local lists = require("lope.util.lists")

local vetting = {}

--- How many actions or settings a candidate has.
---@param candidate table
---@return integer
function vetting.length(candidate)
  return candidate[1] and #candidate or #lists.keys(candidate)
end

--- Whether a trial is cheaper than the best, or as cheap and simpler.
---@param trial lope.Trial
---@param best lope.Trial
---@return boolean
function vetting.would_lead(trial, best)
  if trial.failure or trial.cost ~= best.cost then
    return trial.cost < best.cost
  end
  return vetting.length(trial.candidate) < vetting.length(best.candidate)
end

--- Whether a trial has checks still to pass. One that does not beat the baseline cannot be delivered, and has none.
---@param search lope.Search
---@param trial lope.Trial
---@return boolean
function vetting.is_due(search, trial)
  local bound = search.checks_all and math.huge or search.objective.baseline
  return search.objective.vet ~= nil and trial.cost < bound and not trial.is_vetted
end

--- Makes a trial that breaks a limit dearer. It is no failure, so a search can climb from it back within the limit.
---@param trial lope.Trial
---@param excess number
local function penalise(trial, excess)
  trial.details = lists.merge(trial.details or {}, { size = trial.cost, excess = excess })
  trial.cost = math.ceil(trial.cost * (1 + excess))
  trial.excess, trial.is_vetted = excess, true
end

--- Makes a trial a failure. It keeps its size and what the audit blames, so that it can be mended.
---@param trial lope.Trial
---@param failure lope.Failure
local function refuse(trial, failure)
  if failure.error_type == "audit" and trial.details then
    trial.details.size = trial.cost
    trial.details.blamed = { unit = failure.unit, ["function"] = failure.blamed }
  end
  trial.cost, trial.failure = math.huge, failure
end

--- Checks the trials that would become the best, the cheapest first, until one passes. While the best itself
--- breaks a limit, every trial that beats the baseline might replace it.
---@param search lope.Search
---@param trials lope.Trial[]
function vetting.vet(search, trials)
  local order = lists.filter(trials, function(trial)
    local may_lead = vetting.would_lead(trial, search.best) or search.best.excess
    return (may_lead or search.checks_all) and vetting.is_due(search, trial)
  end)
  lists.sort_by(order, function(trial)
    return vetting.length(trial.candidate)
  end)
  lists.sort_by(order, function(trial)
    return trial.cost
  end)
  for _, trial in ipairs(order) do
    local task = search:await(function()
      return search.objective.vet(trial.candidate, trial.details and trial.details.product)
    end)
    local failure = task.done and task.results[1]
    if not task.done then
      refuse(trial, { error_type = "interrupted", error_details = "cancelled" })
    elseif failure and failure.excess then
      penalise(trial, failure.excess)
      trial.failure, search.breach = nil, failure.error_details
    elseif failure then
      refuse(trial, failure)
    else
      trial.failure, trial.is_vetted = nil, true
      if not search.checks_all then
        return
      end
    end
  end
end

return vetting
