--- What `lope tune` prints at its end, for a program, a project or an image.
local Output = require("lope.search.output")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local levels = require("lope.build.levels")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local summaries = {}

local MOST_UNITS, MOST_NOTES = 12, 6

---@param before number
---@param after number
---@return number
local function percent(before, after)
  return before ~= 0 and 100 * (before - after) / math.abs(before) or 0
end

--- Lines with a label each. One without a value is left out.
---@return string[][] lines
---@return fun(label: string, value: any)
local function labelled()
  local lines = {}
  return lines, function(label, value)
    if value then
      table.insert(lines, { label, value })
    end
  end
end

---@param add fun(label: string, value: any)
---@param notes string[]
local function add_notes(add, notes)
  for _, note in ipairs(lists.slice(notes, 1, MOST_NOTES)) do
    add("Note", note)
  end
  add("Note", #notes > MOST_NOTES and ("and %d more"):format(#notes - MOST_NOTES))
end

---@param add fun(label: string, value: any)
---@param measurements lope.Measurement[]?
local function add_measurements(add, measurements)
  for _, each in ipairs(measurements or {}) do
    local function change(value)
      return ("%+.1f%%"):format(0 - percent(each.baseline, value))
    end
    local interval = each.low and ("; %s to %s at 95%% confidence"):format(change(each.low), change(each.high)) or ""
    local limit = each.limit and "; the limit is " .. each.limit or ""
    if each.baseline then
      local line = "%s %.10g -> %.10g (%s%s%s)"
      add("Measured", line:format(each.name, each.baseline, each.best, change(each.best), interval, limit))
    else
      add("Measured", ("%s %.10g (your own build cannot be run%s)"):format(each.name, each.best, limit))
    end
  end
end

---@param before number
---@param after number
---@param word string
---@return string
local function gain(before, after, word)
  return after < before and ("%.1f%% %s"):format(percent(before, after), word) or "no gain: the baseline stands"
end

---@param result table
---@return string
local function describe_search(result)
  local failed = result.failed > 0 and (", %d failed"):format(result.failed) or ""
  local probes = result.probes and ("; %s of single functions"):format(text.count(result.probes, "probe")) or ""
  local searched = text.count(result.evaluations, "candidate") .. failed
  return ("%s in %.1f s (%s, seed %d)%s"):format(searched, result.seconds, result.tuner, result.seed, probes)
end

---@param speedup lope.Speedup
---@param rival string
---@return string
local function describe_speedup(speedup, rival)
  local line = "%.3f times as fast as %s; %.3f to %.3f at %g%% confidence"
  return line:format(speedup.ratio, rival, speedup.low, speedup.high, speedup.confidence * 100)
end

---@param result table
---@param folder string
function summaries.program(result, folder)
  local function amount(cost)
    return text.trim((math.type(cost) == "integer" and "%d %s" or "%.4g %s"):format(cost, result.unit))
  end
  print(text.paint("bold", text.printable(result.name)) .. ": " .. result.objective)
  local verdict = gain(result.baseline, result.best, result.objective == "runtime" and "less time" or "smaller")
  local rows, guided = { { "  " .. result.baseline_name, amount(result.baseline) } }, result.guided
  rows[#rows + 1] = guided and { "  with a profile", amount(guided.cost) }
  rows[#rows + 1] = { "  tuned", amount(result.best), verdict }
  print(text.columns(rows, "lr"))

  local lines, add = labelled()
  local sizes = result.sizes
  add("Speed", result.speedup and describe_speedup(result.speedup, result.baseline_name))
  for _, line in ipairs(result.summary or {}) do
    add(line[1], line[2])
  end
  if guided then
    local own = "the result is the compiler's own profile-guided build"
    add("Speed", guided.speedup and describe_speedup(guided.speedup, "the profile-guided build") or own)
  end
  if sizes then
    local parts = lists.gather({ "code", "unwind", "data" }, function(part)
      local before, after = sizes.baseline[part], sizes.best[part]
      return before + after > 0 and ("%s %d -> %d"):format(part == "unwind" and "unwind tables" or part, before, after)
    end)
    add("Bytes", parts[1] and table.concat(parts, ", "))
  end
  add_measurements(add, result.measurements)
  add("Flags", result.flags and result.flags[1] and text.command(result.flags))
  for _, name in ipairs(lists.keys(result.kernels or {})) do
    local kernel = result.kernels[name]
    add(
      "Kernel",
      ("%s: %d bytes, %d registers, %d bytes spilled"):format(name, kernel.size, kernel.registers, kernel.spills)
    )
  end
  add("Search", describe_search(result))
  add("Behaviour", result.checked)
  add("New symbols", (result.new_undefined or {})[1] and "it now needs " .. table.concat(result.new_undefined, ", "))
  add_notes(add, result.notes)
  local files = lists.filter(lists.join(result.products or {}, Output.PRODUCTS, { "result.json" }), function(name)
    return fs.kind(folder .. "/" .. name)
  end)
  add("Files", (files[2] and "%s/{%s}" or "%s/%s"):format(folder, table.concat(files, ",")))
  add("Rebuild", fs.kind(folder .. "/replay.sh") and ("sh %s OUT"):format(text.quote(folder .. "/replay.sh")))
  local is_explained = result.configuration and result.best < result.baseline and not result.products
  add("Why", is_explained and "lope explain " .. text.quote(folder))
  print("\n" .. text.columns(lines))
end

---@param summary lope.ProjectSummary
function summaries.project(summary)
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
    local share = ("%.1f%%"):format(percent(unit.baseline, unit.best))
    table.insert(rows, { unit.file, unit.baseline, unit.best, unit.baseline - unit.best, share })
  end
  print(text.columns(rows, "lrrrr") .. "\n")
  local lines, add = labelled()
  add_notes(add, lists.join(summary.notes, levels.notes(summary.units)))
  if lines[1] then
    print(text.columns(lines))
  end
  print("Behaviour: " .. summary.checked)
  print(('Wrote %s. Rebuild from clean with CC="lope cc %s".'):format(summary.path, summary.compiler))
end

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
  return things
    and things[1]
    and table.concat(
      lists.map(things, function(each)
        return ("%s %d"):format(each.name, each.bytes)
      end),
      ", "
    )
end

--- The objective, the flash and the RAM, before and after.
---@param summary lope.ImageSummary|table
---@return string
local function totals_table(summary)
  local flash = { "  flash", summary.flash.baseline, summary.flash.best }
  local rows = { { "", "your build", "tuned" }, flash, { "  RAM", summary.ram.baseline, summary.ram.best } }
  if summary.objective == "size" then
    table.insert(flash, gain(summary.baseline, summary.best, "smaller"))
    return text.columns(rows, "lrr")
  end
  local is_time, before, after = summary.objective == "runtime", summary.baseline, summary.best
  local function shown(value)
    return value < math.huge and (is_time and "%.4g" or "%.10g"):format(value) or "not run"
  end
  local row = { "  " .. (is_time and "seconds" or summary.objective), shown(before), shown(after) }
  if before < after and after < math.huge then
    table.insert(row, ("%.1f%% more, to be within the limits"):format(-percent(before, after)))
  elseif after <= before and before < math.huge then
    table.insert(row, gain(before, after, "less"))
  end
  table.insert(rows, 2, row)
  return text.columns(rows, "lrr")
end

---@param summary lope.ImageSummary|table With the fields of any result.
function summaries.image(summary)
  for _, line in ipairs(fit_lines(summary)) do
    print(text.paint("bold", line) .. "\n")
  end
  print(text.paint("bold", text.printable(summary.image)) .. ": " .. summary.objective)
  print(totals_table(summary))
  local regions = region_table(summary)
  if regions then
    print("\n" .. regions)
  end
  local lines, add = labelled()
  local ordinary = summary.ordinary
  if ordinary and ordinary < summary.best then
    add("Saved", ("less than by the compiler's own level for size, which gives %d bytes"):format(ordinary))
  elseif ordinary and ordinary > summary.baseline then
    local line = "all by the search, from a level that is %d bytes larger than your build"
    add("Saved", line:format(ordinary - summary.baseline))
  elseif ordinary then
    local line = "%d bytes by the compiler's own level for size, and %d more by the search"
    add("Saved", line:format(summary.baseline - ordinary, ordinary - summary.best))
  end
  add("Speed", summary.speedup and describe_speedup(summary.speedup, "your build"))
  add_measurements(add, summary.measurements)
  add("Tuned", summary.way ~= "none" and ("%s; %s"):format(summary.method, describe_search(summary)))
  add("Behaviour", summary.checked)
  for _, group in ipairs(summary.untuned) do
    local bytes = group.bytes and (" (%s)"):format(text.count(group.bytes, "byte")) or ""
    add("Untuned", ("%s: %s%s"):format(levels.first_few(group.files), group.reason, bytes))
  end
  add_notes(add, summary.notes)
  add("Largest", with_bytes(summary.largest))
  for _, each in ipairs(summary.advice.choices) do
    add("Yours to choose", ("%d bytes less by %s"):format(each.bytes, each.change))
  end
  local calls = lists.map(summary.advice.calls, function(call)
    return ("%s %d (%s)"):format(call.change, call.bytes, text.count(call.count, "call"))
  end)
  add("Library", calls[1] and "bytes that only one routine brings in: " .. table.concat(calls, ", "))
  for _, remark in ipairs(summary.advice.libraries) do
    add("Library", remark.is_for_speed and ("%s (%d bytes) is built for speed"):format(remark.name, remark.bytes))
    local unused = with_bytes(lists.slice(remark.unused, 1, 3))
    local line = "%s has no section for each function, so these members carry bytes that nothing uses: %s"
    add("Library", unused and line:format(remark.name, unused))
  end
  if summary.configuration then
    add("Wrote", summary.path .. "; the files on disk are your untuned build's")
    add("Rebuild", summary.build)
    add("Why", "lope explain " .. summary.path)
  end
  print("\n" .. text.columns(lines))
end

--- For --json.
---@param result table
function summaries.json(result)
  local plain = lists.merge(result)
  plain.state = nil
  io.stdout:write(json.pretty(plain))
end

return summaries
