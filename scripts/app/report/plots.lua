--- A report's plots, as SVG from gnuplot. gnuplot is given numbers and stand-ins, never a name.
local lists = require("lope.util.lists")
local process = require("lope.process")
local rows = require("lope.report.rows")
local text = require("lope.util.text")

local plots = {}

plots.MOST_BENCHMARKS = 60

local MOMENTS, LONGEST_LABEL = 120, 44

--- Okabe and Ito's colours, which stay apart for colour-blind readers.
local COLOURS = { "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#f0e442" }

local STYLE = [[
set border 3 lc rgb '#888888'
set tics nomirror out
set key outside right top Left reverse samplen 2
]]

local function number(value)
  return text.number("%.8g", value)
end

--- Runs the script that `write` makes with its `label` function, then puts the names in.
---@param height integer
---@param escape fun(value: string): string
---@param write fun(label: fun(name: string): string): string[]
---@return string svg
local function draw(height, escape, write)
  local names = {}
  local script = write(function(name)
    local length = utf8.len(name)
    if (length or #name) > LONGEST_LABEL then
      name = "..." .. name:sub(length and utf8.offset(name, 3 - LONGEST_LABEL) or 3 - LONGEST_LABEL)
    end
    names[#names + 1] = name
    return ("'~%d~%s'"):format(#names, ("x"):rep((utf8.len(name) or #name) - 3)) -- As wide as the name.
  end)
  local terminal = ("set terminal svg size 920,%d dynamic noenhanced font 'sans-serif,13'\n"):format(height)
  local svg = process.output(
    { "gnuplot", "--default-settings" },
    { input = terminal .. STYLE .. table.concat(script, "\n") .. "\n", timeout = 120 }
  )
  return (
    svg:match("<svg.*</svg>"):gsub("~(%d+)~x*", function(index)
      return escape(names[math.tointeger(index)])
    end)
  )
end

--- A row's score after each new best. Until the tuner beats the baseline, the baseline stands, as it
--- does in the table. A states file has no history, only its end: that is drawn as one step.
---@param row lope.Row
---@return { seconds: number, evaluations: integer?, score: number }[]
local function steps_of(row)
  local details = row.details()
  if not details then
    return { { seconds = row.walltime, score = math.max(row.reward, 1) } }
  end
  return lists.map(details.history, function(event)
    local cost = math.min(math.max(event.cost, details.best), details.baseline) -- What was rejected does not count.
    return { seconds = event.seconds, evaluations = event.evaluations, score = math.max(rows.score(row, cost), 1) }
  end)
end

--- The geomean of some rows' scores at each point of an axis.
---@param list lope.Row[]
---@param axis "seconds"|"evaluations"
---@param extent number
---@return string[] lines
---@return number last
local function curve(list, axis, extent)
  local gains, lines, total = {}, {}, 0
  for _, row in ipairs(list) do
    local reached = 1
    for _, step in ipairs(steps_of(row)) do
      local moment = math.min(math.ceil(step[axis] / extent * MOMENTS), MOMENTS)
      gains[moment], reached = (gains[moment] or 0) + math.log(step.score / reached), step.score
    end
  end
  for moment = 0, MOMENTS do
    total = total + (gains[moment] or 0)
    table.insert(lines, number(moment * extent / MOMENTS) .. " " .. number(math.exp(total / #list)))
  end
  return lines, math.exp(total / #list)
end

---@param report lope.Report
---@param axis "seconds"|"evaluations"
---@param escape fun(value: string): string
---@return string? svg Nil if no row says how far along this axis it went.
function plots.progress(report, axis, escape)
  local extent = 1e-3
  local plotted = lists.filter(report.rows, function(row)
    local its = axis == "seconds" and row.walltime or (row.details() or {}).evaluations
    extent = math.max(extent, its or 0)
    return row.reward and its
  end)
  if not plotted[1] then
    return nil
  end
  return draw(360, escape, function(label)
    local script, curves, top = {}, {}, 1.001
    for i, group in ipairs(rows.group(plotted, "tuner")) do
      local lines, last = curve(group, axis, extent)
      script, top = lists.join(script, { ("$curve%d << END"):format(i) }, lines, { "END" }), math.max(top, last)
      local style = ("dt %d lc rgb '%s'"):format((i - 1) // #COLOURS + 1, COLOURS[(i - 1) % #COLOURS + 1])
      curves[i] = ("$curve%d with steps lw 2 %s title %s"):format(i, style, label(group[1].tuner))
    end
    return lists.join(script, {
      ("set xlabel '%s'; set ylabel 'score so far (geomean)'; set grid ytics lc rgb '#dddddd' dt 1"):format(axis),
      ("set xrange [0:%s]; set yrange [%s:%s]"):format(
        number(extent),
        number(1 - (top - 1) / 20),
        number(1 + (top - 1) * 1.08)
      ),
      "plot " .. table.concat(curves, ", "),
    })
  end)
end

--- Bars start at 1, the score of the baseline, so a loss points the other way.
---@param report lope.Report
---@param escape fun(value: string): string
---@return string svg
function plots.bars(report, escape)
  local groups, tuners =
    lists.slice(rows.group(report.benchmarks, "benchmark"), 1, plots.MOST_BENCHMARKS),
    lists.pluck(report.tuners, "tuner")
  return draw(math.max(90 + #groups * (12 + 12 * #tuners), 80 + 22 * #tuners), escape, function(label)
    local script, bars, tics, boxes, low, high = {}, {}, {}, {}, 0.999, 1.001
    local places, thickness = lists.index(tuners), 0.8 / #tuners
    for row, group in ipairs(groups) do
      tics[row] = ("%s %d"):format(label(rows.short(group[1].benchmark)), row)
      for _, summary in ipairs(group) do
        local place, score = places[summary.tuner], summary.geomean
        if score then
          local y = row - 0.4 + thickness * (place - 0.5)
          boxes[place] = boxes[place] or {}
          local box = { score, y, math.min(score, 1), math.max(score, 1), y - thickness * 0.45, y + thickness * 0.45 }
          table.insert(boxes[place], table.concat(lists.map(box, number), " "))
          low, high = math.min(low, score), math.max(high, score)
        end
      end
    end
    for _, place in ipairs(lists.keys(boxes)) do
      script = lists.join(script, { ("$bars%d << END"):format(place) }, boxes[place], { "END" })
      bars[#bars + 1] = ("$bars%d using 1:2:3:4:5:6 with boxxyerror lc rgb '%s' title %s"):format(
        place,
        COLOURS[(place - 1) % #COLOURS + 1],
        label(tuners[place])
      )
    end
    local margin = (high - low) / 20
    return lists.join(script, {
      "set style fill solid 1; set xlabel 'score (geomean)'; set grid xtics lc rgb '#dddddd' dt 1",
      ("set ytics scale 0 (%s); set yrange [%s:0.4]"):format(table.concat(tics, ", "), number(#groups + 0.6)),
      ("set xrange [%s:%s]; set arrow from 1, graph 0 to 1, graph 1 nohead lc rgb '#444444'"):format(
        number(low - margin),
        number(high + margin)
      ),
      "plot " .. table.concat(bars, ", "),
    })
  end)
end

return plots
