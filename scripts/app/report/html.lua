--- The parts of a page that needs no other file.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.ShownTable
---@field title string
---@field alignment string "l" or "r" for each column.
---@field rows any[][] The headings first.

local html = {}

local PAGE = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 66rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.15rem; margin: 2rem 0 0.5rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 1.2rem 0.2rem 0; text-align: left; border-bottom: 1px solid #e3e3e3; }
td { overflow-wrap: anywhere; }
td:not(.r) { min-width: 9em; }
th { border-color: #888; }
.r { text-align: right; }
td.r { white-space: nowrap; }
svg { width: 100%%; height: auto; }
%s
</style>
</head>
<body>
<h1>%s</h1>
%s
</body>
</html>
]]

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param value any
---@return string
function html.escape(value)
  return (text.printable(tostring(value)):gsub("[&<>\"']", ENTITIES))
end

---@param shown lope.ShownTable
---@return string
function html.table(shown)
  local lines = { ("<h2>%s</h2>\n<table>"):format(html.escape(shown.title)) }
  for r, row in ipairs(shown.rows) do
    local cells, tag = {}, r == 1 and "th" or "td"
    for c, cell in ipairs(row) do
      local class = shown.alignment:sub(c, c) == "r" and ' class="r"' or ""
      cells[c] = ("<%s%s>%s</%s>"):format(tag, class, html.escape(cell), tag)
    end
    lines[r + 1] = "<tr>" .. table.concat(cells) .. "</tr>"
  end
  return table.concat(lines, "\n") .. "\n</table>"
end

---@param sentences string[]
---@return string[]
function html.paragraphs(sentences)
  return lists.map(sentences, function(sentence)
    return "<p>" .. html.escape(sentence) .. "</p>"
  end)
end

---@param title string
---@param style string More rules.
---@param parts string[]
---@return string
function html.page(title, style, parts)
  return PAGE:format(title, style, title, table.concat(parts, "\n"))
end

return html
