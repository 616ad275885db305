--- A report as one page.
local lists = require("lope.util.lists")
local plots = require("lope.report.plots")
local text = require("lope.util.text")

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Lope report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.15rem; margin: 2rem 0 0.5rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 1.2rem 0.2rem 0; text-align: left; border-bottom: 1px solid #e3e3e3; overflow-wrap: anywhere; }
th { border-color: #888; }
.r { text-align: right; white-space: nowrap; }
svg { width: 100%; height: auto; }
</style>
</head>
<body>
<h1>Lope report</h1>]]

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param value any
---@return string
local function escape(value)
  return (text.printable(tostring(value)):gsub("[&<>\"']", ENTITIES))
end

local function section(shown)
  local lines = { ("<h2>%s</h2>\n<table>"):format(shown.title) }
  for r, row in ipairs(shown.rows) do
    local cells, tag = {}, r == 1 and "th" or "td"
    for c, cell in ipairs(row) do
      cells[c] = ("<%s%s>%s</%s>"):format(
        tag,
        shown.alignment:sub(c, c) == "r" and ' class="r"' or "",
        escape(cell),
        tag
      )
    end
    lines[r + 1] = "<tr>" .. table.concat(cells) .. "</tr>"
  end
  return table.concat(lines, "\n") .. "\n</table>"
end

---@param report lope.Report
---@return string
return function(report)
  local tables, figures = lists.map(report:tables(), section), {}
  if report.count > 0 then
    local count = #lists.keys(lists.index(lists.pluck(report.benchmarks, "benchmark")))
    figures = {
      "<h2>Best so far against time</h2>",
      plots.progress(report, escape),
      ("<h2>Score by benchmark%s</h2>"):format(
        count > plots.MOST_BENCHMARKS and (": the first %d of %d"):format(plots.MOST_BENCHMARKS, count) or ""
      ),
      plots.bars(report, escape),
    }
  end
  local remarks = lists.map(report:remarks(), function(remark)
    return "<p>" .. escape(remark) .. "</p>"
  end)
  return table.concat(
    lists.join({ HEAD }, remarks, { tables[1] }, figures, lists.slice(tables, 2), { "</body>\n</html>\n" }),
    "\n"
  )
end
