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
---@field low number? With `high`, a 95% interval for the geomean.
---@field high number?
---@field mean_walltime number?
---@field tuner string?
---@field benchmark string?

---@class lope.Report: lope.Summary
---@field score string What is averaged.
---@field tuners lope.Summary[]
---@field benchmarks lope.Summary[] For each tuner on each.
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
        errors.fail("a states file has no baselines, so its score cannot be a ratio")
      end
      row.reward = details.baseline / math.max(details.best, 1)
    end
    row.meaning = rows.RATIO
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

local function figures(summary)
  local interval = summary.low and figure("%.4f", summary.low) .. " to " .. figure("%.4f", summary.high) or "-"
  return {
    summary.count,
    summary.failures,
    figure("%.4f", summary.geomean),
    interval,
    figure("%.3f", summary.mean_walltime),
  }
end

--- The report's tables, as text, HTML and CSV all show them. Internal.
---@return { title: string, alignment: string, rows: any[][] }[]
function Report:tables()
  local headings = { "results", "failed", "geomean", "95% interval", "mean seconds" }
  local function make(title, alignment, heading, list, cells)
    return list
        and list[1]
        and { title = title, alignment = alignment, rows = lists.join({ heading }, lists.map(list, cells)) }
      or nil
  end
  local with_total = lists.join(self.tuners, #self.tuners > 1 and { lists.merge(self, { tuner = "(all)" }) } or {})
  return lists.join({
    make("By tuner", "lrrrrr", lists.join({ "tuner" }, headings), with_total, function(summary)
      return lists.join({ summary.tuner }, figures(summary))
    end),
  }, {
    make("By benchmark", "llrrrrr", lists.join({ "benchmark", "tuner" }, headings), self.benchmarks, function(summary)
      return lists.join({ rows.short(summary.benchmark), summary.tuner }, figures(summary))
    end),
  }, {
    make(
      "Against the stored run",
      "llrrrl",
      { "benchmark", "tuner", "stored", "this", "change", "" },
      self.comparison,
      function(pair)
        local change = pair.before and pair.after and pair.before > 0 and 100 * (pair.after / pair.before - 1) or nil
        return {
          rows.short(pair.benchmark),
          pair.tuner or "(all)",
          figure("%.4f", pair.before),
          figure("%.4f", pair.after),
          figure("%+.2f%%", change),
          pair.regressed and "regression" or "",
        }
      end
    ),
  }, {
    make(
      "Failures",
      "llrl",
      { "benchmark", "tuner", "jobs", "reason" },
      lists.slice(self.problems, 1, MOST_PROBLEMS_SHOWN),
      function(problem)
        return { rows.short(problem.benchmark), problem.tuner, problem.count, problem.message }
      end
    ),
  })
end

--- What a reader must know before the tables. Internal.
---@return string[]
function Report:remarks()
  return lists.join({ ("Score: %s. Higher is better."):format(self.score) }, {
    self.failures > 0 and ("%d of %d jobs have no result. The means cover the other %d."):format(
      self.failures,
      self.failures + self.count,
      self.count
    ) or nil,
  }, { self.geomean == 0 and "A score of 0 or less makes its geomean 0, as on CompilerGym's leaderboard." or nil }, {
    #self.problems > MOST_PROBLEMS_SHOWN and ("Only the first %d failures are listed; --json has all."):format(
      MOST_PROBLEMS_SHOWN
    ) or nil,
  })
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
  local numbers = { "count", "failures", "geomean", "low", "high", "mean_walltime" }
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

--- One page that needs no other file. It needs gnuplot.
---@return string
function Report:html()
  return require("lope.report.html")(self)
end

return Report
