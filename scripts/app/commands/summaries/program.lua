--- Prints the result of tuning one program.
local Lines = require("lope.commands.summaries.lines")
local Output = require("lope.search.output")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@param result table
---@param folder string
return function(result, folder)
  local function amount(cost)
    return text.trim((math.type(cost) == "integer" and "%d %s" or "%.4g %s"):format(cost, result.unit))
  end
  print(text.paint("bold", text.printable(result.name)) .. ": " .. result.objective)
  local verdict = Lines.gain(result.baseline, result.best, result.objective == "runtime" and "less time" or "smaller")
  local rows, guided = { { "  " .. result.baseline_name, amount(result.baseline) } }, result.guided
  if guided then
    table.insert(rows, { "  with a profile", amount(guided.cost) })
  end
  table.insert(rows, { "  tuned", amount(result.best), verdict })
  print(text.columns(rows, "lr"))

  local lines = Lines.new()
  local sizes = result.sizes
  lines:add("Speed", result.speedup and Lines.describe_speedup(result.speedup, result.baseline_name))
  for _, line in ipairs(result.summary or {}) do
    lines:add(line[1], line[2])
  end
  if guided then
    local own = "the result is the compiler's own profile-guided build"
    lines:add("Speed", guided.speedup and Lines.describe_speedup(guided.speedup, "the profile-guided build") or own)
  end
  if sizes then
    local parts = lists.gather({ "code", "unwind", "data" }, function(part)
      local before, after = sizes.baseline[part], sizes.best[part]
      return before + after > 0 and ("%s %d -> %d"):format(part == "unwind" and "unwind tables" or part, before, after)
    end)
    lines:add("Bytes", parts[1] and table.concat(parts, ", "))
  end
  lines:add_measurements(result.measurements)
  lines:add("Flags", result.flags and result.flags[1] and text.command(result.flags))
  for _, name in ipairs(lists.keys(result.kernels or {})) do
    local kernel = result.kernels[name]
    local line = "%s: %d bytes, %d registers, %d bytes spilled"
    lines:add("Kernel", line:format(name, kernel.size, kernel.registers, kernel.spills))
  end
  lines:add("Search", Lines.describe_search(result))
  lines:add("Behaviour", result.checked)
  lines:add(
    "New symbols",
    (result.new_undefined or {})[1] and "it now needs " .. table.concat(result.new_undefined, ", ")
  )
  lines:add_notes(result.notes)
  local files = lists.filter(lists.join(result.products or {}, Output.PRODUCTS, { "result.json" }), function(name)
    return fs.kind(folder .. "/" .. name)
  end)
  lines:add("Files", (files[2] and "%s/{%s}" or "%s/%s"):format(folder, table.concat(files, ",")))
  lines:add("Rebuild", fs.kind(folder .. "/replay.sh") and ("sh %s OUT"):format(text.quote(folder .. "/replay.sh")))
  local is_explained = result.configuration and result.best < result.baseline and not result.products
  lines:add("Why", is_explained and "lope explain " .. text.quote(folder))
  print("\n" .. text.columns(lines))
end
