--- Prints the result of tuning a project unit by unit.
local Lines = require("lope.commands.summaries.lines")
local levels = require("lope.build.levels")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local MOST_UNITS = 12

---@param summary lope.ProjectSummary
return function(summary)
  local measured = lists.filter(summary.units, function(unit)
    return unit.baseline
  end)
  local shown = lists.join(measured)
  if #shown > MOST_UNITS then
    lists.sort_by(shown, function(unit)
      return unit.best - unit.baseline
    end)
    local rest = { file = text.count(#shown - MOST_UNITS, "other unit"), baseline = 0, best = 0 }
    for _, unit in ipairs(lists.slice(shown, MOST_UNITS + 1)) do
      rest.baseline, rest.best = rest.baseline + unit.baseline, rest.best + unit.best
    end
    shown = lists.join(lists.slice(shown, 1, MOST_UNITS), { rest })
  end
  local rows = { { "unit", summary.level, "tuned", "saved", "" } }
  for _, unit in ipairs(lists.join(shown, { lists.merge(summary, { file = "total" }) })) do
    local share = ("%.1f%%"):format(Lines.percent(unit.baseline, unit.best))
    table.insert(rows, { unit.file, unit.baseline, unit.best, unit.baseline - unit.best, share })
  end
  print(text.columns(rows, "lrrrr") .. "\n")
  local lines = Lines.new()
  lines:add_notes(lists.join(summary.notes, levels.notes(summary.units)))
  if lines[1] then
    print(text.columns(lines))
  end
  print("Behaviour: " .. summary.checked)
  print(('Wrote %s. Rebuild from clean with CC="lope cc %s".'):format(summary.path, summary.compiler))
end
