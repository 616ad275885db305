--- lope.report: results summed up by tuner and by benchmark.
local check = require("lope.util.check")
local contents = require("lope.report.contents")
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

function Report:__tostring()
  local sections = { table.concat(contents.remarks(self), "\n") }
  for _, shown in ipairs(contents.tables(self)) do
    table.insert(sections, text.paint("bold", shown.title) .. "\n" .. text.columns(shown.rows, shown.alignment))
  end
  return table.concat(sections, "\n\n")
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
  local lines = { csv.line(lists.join({ "benchmark", "tuner" }, numbers)) }
  for _, summary in ipairs(self.benchmarks) do
    local cells = { csv.inert(summary.benchmark), csv.inert(summary.tuner) }
    for _, name in ipairs(numbers) do
      table.insert(cells, summary[name] and text.number("%.10g", summary[name]) or "")
    end
    table.insert(lines, csv.line(cells))
  end
  return table.concat(lines)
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
