--- A report as a page, as Markdown and as LaTeX.
local contents = require("lope.report.contents")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local html = require("lope.report.html")
local lists = require("lope.util.lists")
local plots = require("lope.report.plots")
local text = require("lope.util.text")

local exports = {}

---@param report lope.Report
---@return string
function exports.html(report)
  local tables, figures = lists.map(contents.tables(report), html.table), {}
  if report.count > 0 and not fs.which("gnuplot") then
    errors.warn("the page has no plots, as gnuplot is not installed")
    figures = html.paragraphs({ "The plots are missing, as gnuplot was not installed." })
  elseif report.count > 0 then
    local count = #lists.keys(lists.index(lists.pluck(report.benchmarks, "benchmark")))
    local cut = count > plots.MOST_BENCHMARKS and (": the first %d of %d"):format(plots.MOST_BENCHMARKS, count) or ""
    local by_evaluations = plots.progress(report, "evaluations", html.escape)
    figures = lists.join(
      by_evaluations and { "<h2>Best so far against evaluations</h2>", by_evaluations } or {},
      { "<h2>Best so far against time</h2>", plots.progress(report, "seconds", html.escape) },
      { ("<h2>Score by benchmark%s</h2>"):format(cut), plots.bars(report, html.escape) }
    )
  end
  return html.page(
    "Lope report",
    "",
    lists.join(html.paragraphs(contents.remarks(report)), { tables[1] }, figures, lists.slice(tables, 2))
  )
end

--- One line of a table.
---@param row any[]
---@param escape fun(cell: string): string
---@param separator string
---@return string
local function line_of(row, escape, separator)
  return table.concat(
    lists.map(row, function(cell)
      return (escape(text.printable(tostring(cell))))
    end),
    separator
  )
end

---@param cell string
---@return string
local function for_markdown(cell)
  return (cell:gsub("[\\`*_%[%]<>|&~$!#]", "\\%0"))
end

---@param report lope.Report
---@return string
function exports.markdown(report)
  local parts = {
    "# Lope report",
    table.concat(lists.map(lists.map(contents.remarks(report), text.printable), for_markdown), "\n\n"),
  }
  for _, shown in ipairs(contents.tables(report)) do
    local lines = lists.map(shown.rows, function(row)
      return "| " .. line_of(row, for_markdown, " | ") .. " |"
    end)
    table.insert(lines, 2, "|" .. shown.alignment:gsub(".", { l = ":---|", r = "---:|" }))
    table.insert(parts, ("## %s\n\n%s"):format(shown.title, table.concat(lines, "\n")))
  end
  return table.concat(parts, "\n\n") .. "\n"
end

local LATEX_WORDS = {
  ["\\"] = "\\textbackslash{}",
  ["~"] = "\\textasciitilde{}",
  ["^"] = "\\textasciicircum{}",
  ["<"] = "\\textless{}",
  [">"] = "\\textgreater{}",
  ["|"] = "\\textbar{}",
  ["["] = "{[}",
  ["*"] = "{*}",
}

---@param cell string
---@return string
local function for_latex(cell)
  return (
    cell:gsub("[\\~^<>|[*&%%$#_{}]", function(character)
      return LATEX_WORDS[character] or ("\\" .. character)
    end)
  )
end

--- Tables that need no package.
---@param report lope.Report
---@return string
function exports.latex(report)
  local lines = { "% Lope report" }
  for _, remark in ipairs(contents.remarks(report)) do
    table.insert(lines, "% " .. text.printable(remark))
  end
  for _, shown in ipairs(contents.tables(report)) do
    table.insert(
      lines,
      ("\n\\begin{table}\n\\centering\n\\caption{%s}\n\\begin{tabular}{%s}\n\\hline"):format(
        shown.title,
        shown.alignment
      )
    )
    for i, row in ipairs(shown.rows) do
      table.insert(lines, line_of(row, for_latex, " & ") .. " \\\\" .. (i == 1 and "\n\\hline" or ""))
    end
    table.insert(lines, "\\hline\n\\end{tabular}\n\\end{table}")
  end
  return table.concat(lines, "\n") .. "\n"
end

return exports
