--- lope explain: says why a result is smaller.
local cli = require("lope.cli")
local fs = require("lope.util.fs")
local lope = require("lope")

---@param argv string[]
return function(argv)
  local parser = cli.parser("explain", "Shows where the bytes of a result were saved, and what each setting is worth.")
  parser:argument("result", "A folder of `lope tune`, or a lope-tuning.json. Default: lope-out."):args("?")
  parser:flag("--json", "Print JSON instead of tables.")
  parser:option("--html", "Also write one page, with each function's assembly."):argname("<file>")
  parser
    :option("--time", "The most seconds for measuring the settings. Default: 120.")
    :convert(cli.number("--time", "positive"))
  parser:option("--jobs", "Compilations at once. Default: one for each core."):convert(cli.number("--jobs", "count"))
  parser:flag("--trust", "Accept any compiler flags, and any environment's file, in somebody else's result.")
  local given = parser:parse(argv)
  local has_only_tuning = fs.kind("lope-tuning.json") and not fs.kind("lope-out")
  local path = given.result or (has_only_tuning and "lope-tuning.json" or "lope-out")
  local explanation = lope.explain(path, { time = given.time, jobs = given.jobs, trust = given.trust, progress = true })
  io.write(given.json and explanation:json() or tostring(explanation) .. "\n")
  if given.html then
    fs.write_over_own(given.html, explanation:html())
  end
  return 0
end
