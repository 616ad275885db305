--- lope report: sums up experiments and saved states.
local cli = require("lope.cli")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")

--- Whether the baseline has a score for this row of a comparison, and this run tried it too.
local function is_shared(pair)
  return pair.before and (pair.after or pair.regressed)
end

---@param argv string[]
return function(argv)
  local parser = cli.parser("report", "Sums up results by tuner and by benchmark.")
  parser:argument("sources", "Experiment folders, `lope tune` folders and CSV files of states."):args("+")
  parser
    :option("--score", "The states' reward (the default), or the ratio baseline / result.")
    :choices({ "reward", "ratio" })
  parser:option("--baseline", "A stored run to compare with, benchmark by benchmark.")
  parser:flag("--fail-on-regression", "Exit with 1 if any benchmark is worse than in that run.")
  parser
    :option("--threshold", "The percentage by which it may be worse. Default: 0.")
    :convert(cli.number("--threshold", "number"))
  parser:flag("--json", "Print JSON instead of tables.")
  parser:option("--html", "Also write one page with plots."):argname("<file>")
  parser:option("--csv", "Also write the table by benchmark for a spreadsheet."):argname("<file>")
  parser:option("--markdown", "Also write the tables as Markdown."):argname("<file>")
  parser:option("--latex", "Also write the tables as LaTeX."):argname("<file>")
  local given = parser:parse(argv)
  if given.fail_on_regression and not given.baseline then
    errors.misuse("--fail-on-regression needs --baseline")
  end

  local report = lope.report(
    given.sources,
    { baseline = given.baseline, score = given.score, threshold = (given.threshold or 0) / 100 }
  )
  io.write(given.json and report:json() or tostring(report) .. "\n")
  for _, format in ipairs({ "html", "csv", "markdown", "latex" }) do
    if given[format] then
      fs.write_over_own(given[format], report[format](report))
    end
  end
  if given.fail_on_regression and not lists.any(report.comparison, is_shared) then
    errors.fail("nothing was compared: '%s' has a result for none of these benchmarks", given.baseline)
  end
  return given.fail_on_regression and report.regressions > 0 and 1 or 0
end
