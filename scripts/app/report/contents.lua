--- The remarks and the tables of a report, whatever format they are then shown in.
local lists = require("lope.util.lists")
local rows = require("lope.report.rows")
local text = require("lope.util.text")

local contents = {}

local MOST_PROBLEMS_SHOWN = 20

local function figure(format, value)
  return value and text.number(format, value) or "-"
end

---@param estimate { low: number?, high: number? }
---@return string
local function interval(estimate)
  return estimate.low and figure("%.4f", estimate.low) .. " to " .. figure("%.4f", estimate.high) or "-"
end

local HEADINGS =
  { "results", "failed", "geomean", "95% interval", "reached itself", "baseline stood", "checked", "mean seconds" }

---@param summary lope.Summary
---@return any[]
local function figures(summary)
  local geomean, own = figure("%.4f", summary.geomean), figure("%.4f", summary.own_geomean)
  return {
    summary.count,
    summary.failures,
    geomean,
    interval(summary),
    own,
    summary.stood,
    summary.checked,
    figure("%.3f", summary.mean_walltime),
  }
end

--- The report's tables, as every format shows them.
---@param report lope.Report
---@return lope.ShownTable[]
function contents.tables(report)
  local shown = {}
  local function add(title, alignment, heading, list, cells)
    if list and list[1] then
      local lines = lists.join({ heading }, lists.map(list, cells))
      table.insert(shown, { title = title, alignment = alignment, rows = lines })
    end
  end
  local with_total =
    lists.join(report.tuners, #report.tuners > 1 and { lists.merge(report, { tuner = "(all)" }) } or {})
  add("By tuner", "lrrrrrrrr", lists.join({ "tuner" }, HEADINGS), with_total, function(summary)
    return lists.join({ summary.tuner }, figures(summary))
  end)
  local heading = { "tuner", "against", "wins", "ties", "losses", "ratio", "95% interval over benchmarks" }
  add("In pairs, by what each reached itself", "llrrrrr", heading, report.pairs, function(pair)
    return { pair.tuner, pair.against, pair.wins, pair.ties, pair.losses, figure("%.4f", pair.ratio), interval(pair) }
  end)
  add("By benchmark", "llrrrrrrrr", lists.join({ "benchmark", "tuner" }, HEADINGS), report.benchmarks, function(summary)
    return lists.join({ rows.short(summary.benchmark), summary.tuner }, figures(summary))
  end)
  heading = { "benchmark", "tuner", "stored", "this", "change", "" }
  add("Against the stored run", "llrrrl", heading, report.comparison, function(pair)
    local change = pair.before and pair.after and pair.before > 0 and 100 * (pair.after / pair.before - 1) or nil
    local before, after, verdict =
      figure("%.4f", pair.before), figure("%.4f", pair.after), pair.regressed and "regression" or ""
    return { rows.short(pair.benchmark), pair.tuner or "(all)", before, after, figure("%+.2f%%", change), verdict }
  end)
  local problems = lists.slice(report.problems, 1, MOST_PROBLEMS_SHOWN)
  add("Failures", "llrl", { "benchmark", "tuner", "jobs", "reason" }, problems, function(problem)
    return { rows.short(problem.benchmark), problem.tuner, problem.count, problem.message }
  end)
  return shown
end

--- What a reader must know before the tables.
---@param report lope.Report
---@return string[]
function contents.remarks(report)
  local remarks =
    lists.join({ ("Score: %s. Higher is better."):format(report.score) }, lists.slice(report.methods, 1, 5))
  if report.failures > 0 then
    local line = "%d of %d jobs have no result. The means cover the other %d."
    table.insert(remarks, line:format(report.failures, report.failures + report.count, report.count))
  end
  if report.stood > 0 then
    local line = "The baseline stood in %d of %d runs. "
      .. "The geomean scores those as the baseline; 'reached itself' does not."
    table.insert(remarks, line:format(report.stood, report.count))
  end
  if report.count > 0 then
    local winners = text.count(report.count - report.stood, "winner")
    table.insert(remarks, ("The behaviour of %d of %s was checked by running it."):format(report.checked, winners))
  end
  if report.geomean == 0 or report.own_geomean == 0 then
    table.insert(remarks, "A score of 0 or less makes its geomean 0, as on CompilerGym's leaderboard.")
  end
  if #report.problems > MOST_PROBLEMS_SHOWN then
    table.insert(remarks, ("Only the first %d failures are listed; --json has all."):format(MOST_PROBLEMS_SHOWN))
  end
  return remarks
end

return contents
