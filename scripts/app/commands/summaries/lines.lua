--- The labelled lines of what `lope tune` prints at its end, and the phrases that its summaries share.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.SummaryLines: string[][]
local Lines = {}
Lines.__index = Lines

local MOST_NOTES = 6

---@return lope.SummaryLines
function Lines.new()
  return setmetatable({}, Lines)
end

--- Adds a line, unless it has no value.
---@param label string
---@param value any
function Lines:add(label, value)
  if value then
    table.insert(self, { label, value })
  end
end

---@param notes string[]
function Lines:add_notes(notes)
  for _, note in ipairs(lists.slice(notes, 1, MOST_NOTES)) do
    self:add("Note", note)
  end
  self:add("Note", #notes > MOST_NOTES and ("and %d more"):format(#notes - MOST_NOTES))
end

---@param measurements lope.Measurement[]?
function Lines:add_measurements(measurements)
  for _, each in ipairs(measurements or {}) do
    local function change(value)
      local shown = ("%+.1f%%"):format(-Lines.percent(each.baseline, value))
      return shown == "-0.0%" and "+0.0%" or shown
    end
    local interval = each.low and ("; %s to %s at 95%% confidence"):format(change(each.low), change(each.high)) or ""
    local limit = each.limit and "; the limit is " .. each.limit or ""
    if each.baseline then
      local line = "%s %.10g -> %.10g (%s%s%s)"
      self:add("Measured", line:format(each.name, each.baseline, each.best, change(each.best), interval, limit))
    else
      self:add("Measured", ("%s %.10g (your own build cannot be run%s)"):format(each.name, each.best, limit))
    end
  end
end

--- By how many percent a figure has fallen.
---@param before number
---@param after number
---@return number
function Lines.percent(before, after)
  return before ~= 0 and 100 * (before - after) / math.abs(before) or 0
end

---@param before number
---@param after number
---@param word string
---@return string
function Lines.gain(before, after, word)
  return after < before and ("%.1f%% %s"):format(Lines.percent(before, after), word) or "no gain: the baseline stands"
end

---@param result table
---@return string
function Lines.describe_search(result)
  local failed = result.failed > 0 and (", %d failed"):format(result.failed) or ""
  local probes = result.probes and ("; %s of single functions"):format(text.count(result.probes, "probe")) or ""
  local searched = text.count(result.evaluations, "candidate") .. failed
  return ("%s in %.1f s (%s, seed %d)%s"):format(searched, result.seconds, result.tuner, result.seed, probes)
end

---@param speedup lope.Speedup
---@param rival string
---@return string
function Lines.describe_speedup(speedup, rival)
  local line = "%.3f times as fast as %s; %.3f to %.3f at %g%% confidence"
  return line:format(speedup.ratio, rival, speedup.low, speedup.high, speedup.confidence * 100)
end

return Lines
