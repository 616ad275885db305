--- Prints the result of tuning a linked image.
local Lines = require("lope.commands.summaries.lines")
local levels = require("lope.build.levels")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- What the user of an image that was too large wants to know first.
---@param summary lope.ImageSummary
---@return string[]
local function fit_lines(summary)
  return lists.map(lists.keys(summary.over.baseline), function(name)
    local was = ("%s was %s over"):format(name, text.count(summary.over.baseline[name], "byte"))
    local region = summary.regions[name] or { used = name == "RAM" and summary.ram.best or summary.flash.best }
    if summary.over.best[name] then
      return ("%s; it is still %d over"):format(was, summary.over.best[name])
    end
    local most = math.min(region.size or math.huge, summary.bounds[name] or math.huge)
    return ("%s; it now has %d free"):format(was, most - region.used)
  end)
end

--- The bytes of each region that holds anything.
---@param summary lope.ImageSummary
---@return string?
local function region_table(summary)
  local rows = { { "  region", "size", "used", "free", "used now", "free now" } }
  for _, name in ipairs(lists.keys(summary.regions)) do
    local before, after = summary.baseline_regions[name], summary.regions[name]
    local function free(region)
      return region.over and -region.over or region.size - region.used
    end
    if before.used + after.used > 0 then
      table.insert(rows, { "  " .. name, after.size, before.used, free(before), after.used, free(after) })
    end
  end
  return rows[2] and text.columns(rows, "lrrrrr")
end

--- "name 12, other 8".
---@param things { name: string, bytes: integer }[]?
---@return string?
local function with_bytes(things)
  local phrases = lists.map(things or {}, function(each)
    return ("%s %d"):format(each.name, each.bytes)
  end)
  return phrases[1] and table.concat(phrases, ", ")
end

--- The objective, the flash and the RAM, before and after.
---@param summary lope.ImageSummary|table
---@return string
local function totals_table(summary)
  local flash = { "  flash", summary.flash.baseline, summary.flash.best }
  local rows = { { "", "your build", "tuned" }, flash, { "  RAM", summary.ram.baseline, summary.ram.best } }
  if summary.objective == "size" then
    table.insert(flash, Lines.gain(summary.baseline, summary.best, "smaller"))
    return text.columns(rows, "lrr")
  end
  local is_time, before, after = summary.objective == "runtime", summary.baseline, summary.best
  local function shown(value)
    return value < math.huge and (is_time and "%.4g" or "%.10g"):format(value) or "not run"
  end
  local row = { "  " .. (is_time and "seconds" or summary.objective), shown(before), shown(after) }
  if before < after and after < math.huge then
    table.insert(row, ("%.1f%% more, to be within the limits"):format(-Lines.percent(before, after)))
  elseif after <= before and before < math.huge then
    table.insert(row, Lines.gain(before, after, "less"))
  end
  table.insert(rows, 2, row)
  return text.columns(rows, "lrr")
end

---@param summary lope.ImageSummary|table With the fields of any result.
return function(summary)
  for _, line in ipairs(fit_lines(summary)) do
    print(text.paint("bold", line) .. "\n")
  end
  print(text.paint("bold", text.printable(summary.image)) .. ": " .. summary.objective)
  print(totals_table(summary))
  local regions = region_table(summary)
  if regions then
    print("\n" .. regions)
  end
  local lines = Lines.new()
  local ordinary = summary.ordinary
  if ordinary and ordinary < summary.best then
    lines:add("Saved", ("less than by the compiler's own level for size, which gives %d bytes"):format(ordinary))
  elseif ordinary and ordinary > summary.baseline then
    local line = "all by the search, from a level that is %s larger than your build"
    lines:add("Saved", line:format(text.count(ordinary - summary.baseline, "byte")))
  elseif ordinary then
    local line = "%s by the compiler's own level for size, and %d more by the search"
    lines:add("Saved", line:format(text.count(summary.baseline - ordinary, "byte"), ordinary - summary.best))
  end
  lines:add("Speed", summary.speedup and Lines.describe_speedup(summary.speedup, "your build"))
  if summary.objective == "size" and summary.configuration and not (summary.measurements or {})[1] then
    lines:add("Speed", "not measured; smaller code may be slower, unless --measure and --limit bound it")
  end
  lines:add_measurements(summary.measurements)
  lines:add("Tuned", summary.way ~= "none" and ("%s; %s"):format(summary.method, Lines.describe_search(summary)))
  lines:add("Behaviour", summary.checked)
  for _, group in ipairs(summary.untuned) do
    local bytes = group.bytes and (" (%s)"):format(text.count(group.bytes, "byte")) or ""
    lines:add("Untuned", ("%s: %s%s"):format(levels.first_few(group.files), group.reason, bytes))
  end
  lines:add_notes(summary.notes)
  lines:add("Largest", with_bytes(summary.largest))
  for _, each in ipairs(summary.advice.choices) do
    lines:add("Yours to choose", ("%d bytes less by %s"):format(each.bytes, each.change))
  end
  local calls = lists.map(summary.advice.calls, function(call)
    return ("%s %d (%s)"):format(call.change, call.bytes, text.count(call.count, "call"))
  end)
  lines:add("Library", calls[1] and "bytes that only one routine brings in: " .. table.concat(calls, ", "))
  for _, remark in ipairs(summary.advice.libraries) do
    lines:add("Library", remark.is_for_speed and ("%s (%d bytes) is built for speed"):format(remark.name, remark.bytes))
    local unused = with_bytes(lists.slice(remark.unused, 1, 3))
    local line = "%s has no section for each function, so these members carry bytes that nothing uses: %s"
    lines:add("Library", unused and line:format(remark.name, unused))
  end
  if summary.configuration then
    lines:add("Wrote", summary.path .. "; the files on disk are your untuned build's")
    lines:add("Rebuild", summary.build)
    lines:add("Why", "lope explain " .. summary.path)
  end
  print("\n" .. text.columns(lines))
end
