--- Decides what a search hands over once it has ended: its best candidate that a fresh build confirms, or else
--- the baseline. The notes of the job say what was refused on the way.
local candidates = require("lope.candidates")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

local confirming = {}

--- Failures that get a note however few they are. Others get one from this share of the trials.
local NOTED_FAILURES = { audit = "failed the audit", behaviour = "behaved differently, and gave way" }
local MANY = 0.1

--- Says so when candidates failed in ways that the user should know of.
---@param job lope.Job
local function note_failures(job)
  local search = job.search
  for _, kind in ipairs(lists.keys(search.failures)) do
    local failures = search.failures[kind]
    if NOTED_FAILURES[kind] or failures.count >= math.max(search.evaluations * MANY, 3) then
      local what = NOTED_FAILURES[kind] or ("failed (%s)"):format(kind:gsub("_", " "))
      local first = tostring(failures.first):match("[^\n]*"):sub(1, 120)
      table.insert(
        job.notes,
        ("%d of %d candidates %s; the first: %s"):format(failures.count, search.evaluations, what, first)
      )
    end
  end
end

--- The candidates that beat the baseline within the limits, the cheapest first.
---@param job lope.Job
---@param fallback lope.Configuration?
---@return table[]
local function list_finalists(job, fallback)
  local objective, search = job.objective, job.search
  local ranked = lists.sort_by(lists.join({ search.best }, search.leaders), function(trial)
    return trial.cost
  end)
  local finalists = lists.gather(ranked, function(trial)
    return trial.cost < objective.baseline and not trial.excess and trial.candidate
  end)
  if objective.noisy then -- Each further test would be another chance of a false gain.
    return lists.join({ finalists[1] }, { fallback })
  end
  return finalists
end

--- Builds one candidate afresh and checks it.
---@param job lope.Job
---@param candidate table
---@param fallback lope.Configuration?
---@return lope.Artifact? artifact Nil unless it may be handed over.
---@return string? why
local function confirm_one(job, candidate, fallback)
  local objective, artifact, why = job.objective, nil, nil
  local function confirm()
    -- A stored trial may never have been audited, and confirming a time does not audit.
    local failure = job.options.resume and objective.noisy and objective.vet and objective.vet(candidate)
    if failure then
      why = failure.error_details
    else
      artifact, why = objective.confirm(candidate, job.latest - core.clock())
    end
  end
  if not job:in_time({ confirm }) then
    return nil, "there was no time to check it"
  elseif artifact and artifact.gives_way and fallback then
    return nil, artifact.gives_way
  elseif artifact and artifact.cost < (artifact.baseline or objective.baseline) then
    return artifact
  end
  return nil, why or "a fresh build does not beat the baseline"
end

---@param job lope.Job
---@return lope.Artifact
function confirming.baseline(job)
  return errors.expect(job.objective.confirm(nil, 0))
end

--- The best candidate that a fresh build confirms, or else the baseline.
---@param job lope.Job
---@return lope.Artifact
---@return table? candidate
local function find_winner(job)
  local objective = job.objective
  local fallback = not objective.has_limits and objective.fallback or nil
  local finalists, tried = list_finalists(job, fallback), {}
  local index, stride = 1, 1
  while finalists[index] and core.clock() < job.latest do
    local candidate = finalists[index]
    if not tried[candidates.key(candidate)] then
      tried[candidates.key(candidate)] = true
      local artifact, why = confirm_one(job, candidate, fallback)
      if artifact then
        return artifact, candidate
      elseif index == 1 then
        table.insert(job.notes, "the search's best gave way: " .. why)
      end
      -- Neighbours tend to share a fault. So where there is no time for them all, more and more are skipped.
      local affordable = (job.latest - core.clock()) / math.max(objective.confirm_seconds, 0.01)
      stride = #finalists - index > affordable and stride * 2 or 1
    end
    if index == #finalists then
      break
    end
    index = math.min(index + stride, #finalists)
  end
  return confirming.baseline(job), nil
end

--- Why no result of this search can be trusted: an input has changed, or the machine is out of
--- something that builds need.
---@param job lope.Job
---@param has_gain boolean
---@return string?
local function why_spoiled(job, has_gain)
  local path = job.objective.changed_input and job.objective.changed_input()
  if path then
    return ("'%s' changed during the search, so its figures are void; tune again"):format(path)
  elseif not has_gain and (job.search.failed > 0 or job.search.best.cost < job.objective.baseline) then
    return fs.shortage()
  end
end

--- Confirms the winner, delivers it and remembers it.
---@param job lope.Job
---@param failure lope.Error? What ended the search early. Its winner is then neither delivered nor remembered.
---@return lope.Artifact
---@return table? candidate Nil where the baseline stands.
---@return lope.Error? failure What to raise once the result is written.
function confirming.conclude(job, failure)
  local objective, search = job.objective, job.search
  note_failures(job)
  local artifact, candidate = find_winner(job)
  if not candidate and not objective.deliver then -- A delivery may still find one, so it says this itself.
    job.notes[#job.notes + 1] = search:breach_note()
  end
  if failure then
    return artifact, candidate, failure
  end
  local spoiled = why_spoiled(job, candidate ~= nil)
  if spoiled then
    return confirming.baseline(job), nil, { kind = "failure", message = spoiled }
  end
  local breach = not candidate and job.limits and job.limits:baseline_breach()
  if breach then
    return artifact, nil, { kind = "failure", message = breach }
  end
  if objective.deliver then
    artifact, candidate = objective.deliver(candidate, search, job.notes)
  end
  if job.memory then
    job.memory:save(candidate, artifact.cost, search.pace)
  end
  return artifact, candidate
end

return confirming
