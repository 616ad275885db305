--- lope.report: results summed up by tuner and by benchmark.
local check = require("lope.util.check")
local csv = require("lope.util.csv")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local rows = require("lope.report.rows")
local stats = require("lope.util.stats")
local text = require("lope.util.text")

---@class lope.Summary
---@field count integer Results.
---@field failures integer Jobs without one. They are in no mean.
---@field geomean number?
---@field own_geomean number? Of what the tuner reached itself, where `geomean` has the baseline in its place.
---@field stood integer Results in which the baseline stood.
---@field checked integer Winners that were run, and behaved as the baseline does.
---@field low number? With `high`, a 95% interval for the geomean.
---@field high number?
---@field mean_walltime number?
---@field tuner string?
---@field benchmark string?

---@class lope.Report: lope.Summary
---@field score string What is averaged.
---@field tuners lope.Summary[]
---@field benchmarks lope.Summary[] For each tuner on each.
---@field pairs lope.Pair[]
---@field methods string[] The budgets, seeds and versions.
---@field problems { tuner: string, benchmark: string, message: string, count: integer }[]
---@field comparison { tuner: string?, benchmark: string, before: number?, after: number?, regressed: boolean }[]?
---@field regressions integer?
---@field rows lope.Row[] Internal.
local Report = {}
Report.__index = Report

local FORMAT = 1
local MOST_PROBLEMS_SHOWN = 20

---@param list lope.Row[]
---@param ... string Fields that the rows share.
---@return lope.Summary
local function summarise(list, ...)
  local scores = lists.pluck(list, "reward")
  local summary = { count = #scores, failures = #list - #scores }
  summary.geomean = scores[1] and stats.geomean(scores)
  summary.own_geomean = scores[1] and stats.geomean(lists.pluck(list, "own"))
  summary.stood, summary.checked = #lists.pluck(list, "stood"), #lists.pluck(list, "is_checked")
  summary.low, summary.high = stats.geomean_interval(scores, 0.95)
  summary.mean_walltime = scores[1] and stats.mean(lists.pluck(list, "walltime"))
  for _, field in ipairs({ ... }) do
    summary[field] = list[1][field]
  end
  return summary
end

local function summarise_by(list, ...)
  local fields = { ... }
  return json.array(lists.map(rows.group(list, ...), function(group)
    return summarise(group, table.unpack(fields))
  end))
end

local function read(sources, score)
  local list = rows.read(sources)
  for _, row in ipairs(score == "ratio" and list or {}) do
    if row.reward and row.meaning ~= rows.RATIO then
      local details = row.details()
      if not details then
        return errors.fail("a states file has no baselines, so its score cannot be a ratio")
      end
      row.reward = details.baseline / math.max(details.best, 1)
    end
    row.meaning = rows.RATIO
  end
  for _, row in ipairs(list) do
    rows.qualify(row)
  end
  return list
end

--- Benchmark by benchmark; and tuner by tuner, where the two runs share tuners.
local function compare(after, before, threshold)
  local known, shared = lists.index(lists.pluck(before, "tuner")), false
  for _, row in ipairs(after) do
    shared = shared or known[row.tuner] ~= nil
    row.side = "after"
  end
  return json.array(
    lists.map(rows.group(lists.join(after, before), "benchmark", shared and "tuner" or nil), function(group)
      local sides = {}
      for _, side in ipairs(rows.group(group, "side")) do
        sides[side[1].side or "before"] = summarise(side)
      end
      local old, new = sides.before or {}, sides.after or {}
      local worse = old.geomean
        and sides.after
        and ((new.geomean or 0) < old.geomean * (1 - threshold - 1e-9) or new.failures > old.failures)
      return {
        tuner = shared and group[1].tuner or nil,
        benchmark = group[1].benchmark,
        before = old.geomean,
        after = new.geomean,
        regressed = worse or false,
      }
    end)
  )
end

---@param sources string|string[] Experiment folders, `lope tune` folders and states files.
---@param options { baseline: string?, threshold: number?, score: "reward"|"ratio"|nil }?
---@return lope.Report
function Report.new(sources, options)
  options = options or {}
  check.fields(options, { baseline = "string?", threshold = "number?", score = "string?" }, "lope.report")
  if not lists.index({ "reward", "ratio" })[options.score or "reward"] then
    check.unknown("score", options.score, { "reward", "ratio" })
  end
  local list = read(type(sources) == "string" and { sources } or sources, options.score)
  local meanings = lists.keys(lists.index(lists.pluck(list, "meaning")))
  local self = setmetatable(summarise(list), Report) --[[@as lope.Report]]
  self.rows, self.score = list, (#meanings > 1 and "a mixture of " or "") .. table.concat(meanings, " and ")
  self.tuners = summarise_by(list, "tuner")
  self.benchmarks = lists.sort_by(summarise_by(list, "benchmark", "tuner"), function(summary)
    return summary.benchmark
  end)
  self.pairs = require("lope.report.pairs")(self)
  self.methods = json.array(lists.keys(lists.index(lists.pluck(list, "method"))))
  local failed = lists.filter(list, function(row)
    return row.failure
  end)
  self.problems = json.array(lists.map(rows.group(failed, "tuner", "benchmark", "failure"), function(group)
    return { tuner = group[1].tuner, benchmark = group[1].benchmark, message = group[1].failure, count = #group }
  end))
  if options.baseline then
    self.comparison = compare(list, read({ options.baseline }, options.score), options.threshold or 0)
    self.regressions = #lists.pluck(self.comparison, "regressed")
  end
  return self
end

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

--- The report's tables, as every format shows them. Internal.
---@return lope.ShownTable[]
function Report:tables()
  local shown = {}
  local function add(title, alignment, heading, list, cells)
    if list and list[1] then
      table.insert(
        shown,
        { title = title, alignment = alignment, rows = lists.join({ heading }, lists.map(list, cells)) }
      )
    end
  end
  local with_total = lists.join(self.tuners, #self.tuners > 1 and { lists.merge(self, { tuner = "(all)" }) } or {})
  add("By tuner", "lrrrrrrrr", lists.join({ "tuner" }, HEADINGS), with_total, function(summary)
    return lists.join({ summary.tuner }, figures(summary))
  end)
  local heading = { "tuner", "against", "wins", "ties", "losses", "ratio", "95% interval over benchmarks" }
  add("In pairs, by what each reached itself", "llrrrrr", heading, self.pairs, function(pair)
    return { pair.tuner, pair.against, pair.wins, pair.ties, pair.losses, figure("%.4f", pair.ratio), interval(pair) }
  end)
  add("By benchmark", "llrrrrrrrr", lists.join({ "benchmark", "tuner" }, HEADINGS), self.benchmarks, function(summary)
    return lists.join({ rows.short(summary.benchmark), summary.tuner }, figures(summary))
  end)
  heading = { "benchmark", "tuner", "stored", "this", "change", "" }
  add("Against the stored run", "llrrrl", heading, self.comparison, function(pair)
    local change = pair.before and pair.after and pair.before > 0 and 100 * (pair.after / pair.before - 1) or nil
    local before, after, verdict =
      figure("%.4f", pair.before), figure("%.4f", pair.after), pair.regressed and "regression" or ""
    return { rows.short(pair.benchmark), pair.tuner or "(all)", before, after, figure("%+.2f%%", change), verdict }
  end)
  local problems = lists.slice(self.problems, 1, MOST_PROBLEMS_SHOWN)
  add("Failures", "llrl", { "benchmark", "tuner", "jobs", "reason" }, problems, function(problem)
    return { rows.short(problem.benchmark), problem.tuner, problem.count, problem.message }
  end)
  return shown
end

--- What a reader must know before the tables. Internal.
---@return string[]
function Report:remarks()
  local remarks = lists.join({ ("Score: %s. Higher is better."):format(self.score) }, lists.slice(self.methods, 1, 5))
  local function remark(applies, format, ...)
    if applies then
      table.insert(remarks, format:format(...))
    end
  end
  local winners = self.count - self.stood
  remark(
    self.failures > 0,
    "%d of %d jobs have no result. The means cover the other %d.",
    self.failures,
    self.failures + self.count,
    self.count
  )
  remark(
    self.stood > 0,
    "The baseline stood in %d of %d runs. The geomean scores those as the baseline; 'reached itself' does not.",
    self.stood,
    self.count
  )
  remark(
    self.count > 0,
    "The behaviour of %d of %s was checked by running it.",
    self.checked,
    text.count(winners, "winner")
  )
  remark(
    self.geomean == 0 or self.own_geomean == 0,
    "A score of 0 or less makes its geomean 0, as on CompilerGym's leaderboard."
  )
  remark(
    #self.problems > MOST_PROBLEMS_SHOWN,
    "Only the first %d failures are listed; --json has all.",
    MOST_PROBLEMS_SHOWN
  )
  return remarks
end

function Report:__tostring()
  return table.concat(
    lists.join(
      { table.concat(self:remarks(), "\n") },
      lists.map(self:tables(), function(shown)
        return text.paint("bold", shown.title) .. "\n" .. text.columns(shown.rows, shown.alignment)
      end)
    ),
    "\n\n"
  )
end

---@return string
function Report:json()
  local plain = lists.merge(self, { format = FORMAT })
  plain.rows = nil
  return json.pretty(plain)
end

--- The table by benchmark, for a spreadsheet.
---@return string
function Report:csv()
  local numbers = { "count", "failures", "geomean", "low", "high", "mean_walltime", "own_geomean", "stood", "checked" }
  return csv.line(lists.join({ "benchmark", "tuner" }, numbers))
    .. table.concat(lists.map(self.benchmarks, function(summary)
      return csv.line(
        lists.join(
          { csv.inert(summary.benchmark), csv.inert(summary.tuner) },
          lists.map(numbers, function(name)
            return summary[name] and text.number("%.10g", summary[name]) or ""
          end)
        )
      )
    end))
end

--- One page that needs no other file. Its plots need gnuplot.
---@return string
function Report:html()
  return require("lope.report.exports").html(self)
end

---@return string
function Report:markdown()
  return require("lope.report.exports").markdown(self)
end

---@return string
function Report:latex()
  return require("lope.report.exports").latex(self)
end

return Report
