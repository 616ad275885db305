--- lope tune: makes one program, or a whole project, smaller or faster.
local Benchmark = require("lope.benchmark")
local Output = require("lope.search.output")
local cli = require("lope.cli")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local resolve = require("lope.datasets.resolve")
local text = require("lope.util.text")

--- Kinds of file that belong to an option, not among the inputs.
local OPTION_FOR = { json = "--project", lua = "--env" }

local function make_parser()
  local parser = cli.parser(
    "tune",
    "Searches for a build that beats the compiler's own, and writes a script that repeats it.",
    "compiler flags go after --"
  )
  parser:usage("Usage: lope tune [INPUT...] [OPTIONS] [-- COMPILER FLAGS]")
  parser
    :argument("input", "A benchmark URI, or .c, .cpp, .cu, .ll or .bc files. Default: an embedded program.")
    :args("*")
  parser:option("--env", "llvm (the default), another name from `lope info`, FILE.lua or BACKEND.so.")
  parser:option("--objective", "size (the default), instcount, runtime, or one of the environment's own.")
  parser:option("--tuner", "A name from `lope info`, FILE.lua, or DATASET:NAME.")
  parser:option("--set", "An option of the tuner's."):argname("<option=value>"):count("*")
  parser:option("--time", "Seconds. Default: 10, or no limit with --evals."):convert(cli.number("--time", "positive"))
  parser:option("--evals", "The most candidates to measure."):convert(cli.number("--evals", "count"))
  parser:option("--jobs", "Compilations at once. Default: one for each core."):convert(cli.number("--jobs", "count"))
  parser:option("--seed", "Default: 0."):convert(cli.number("--seed", "integer"))
  parser:option("--run", "How to run the program, {} standing for it. Its behaviour is then checked.")
  parser
    :option("--tolerance", "How far numbers in its output may differ, relatively.")
    :convert(cli.number("--tolerance", "positive"))
  parser:option("--run-timeout", "Seconds for each run of it."):convert(cli.number("--run-timeout", "positive"))
  parser:option("--keep", "Sources or functions, by glob, that stay as your flags build them."):count("*")
  parser:option("--without", "Edits, by glob, to leave out of the search."):count("*")
  parser:option("--out", "The folder for the results. Default: lope-out.")
  parser:flag("--resume", "Go on from the trials in that folder.")
  parser:option("--seed-config", "A JSON configuration to try first."):argname("<file>"):count("*")
  parser:flag("--trust", "Trust the packs that the input and the tuner come from, for this run.")
  parser:flag("--print-space", "Print the environment's parameters, and stop.")
  parser:flag("--notify", "Send a mail at the end; see docs/experiments.md.")
  parser:group(
    "Flag environments",
    parser:option("--compiler", "The compiler's path."),
    parser
      :option("--allow", "Also try flags that change these.")
      :choices({ "numerics", "abi", "architecture" })
      :count("*")
  )
  parser:group(
    "Whole projects",
    parser:option("--project", "Tune every unit of this compile_commands.json, and write lope-tuning.json."),
    parser:option("--check", "A shell command that rebuilds and tests the project.")
  )
  return parser
end

local function percent(before, after)
  return before ~= 0 and 100 * (before - after) / math.abs(before) or 0
end

local function print_result(result, folder)
  local function amount(cost)
    return text.trim((math.type(cost) == "integer" and "%d %s" or "%.4g %s"):format(cost, result.unit))
  end
  local gain = result.best < result.baseline
      and ("%.1f%% %s"):format(
        percent(result.baseline, result.best),
        result.objective == "runtime" and "less time" or "smaller"
      )
    or "no gain: the baseline stands"
  print(text.paint("bold", text.printable(result.name)) .. ": " .. result.objective)
  local rows = { { "  " .. result.baseline_name, amount(result.baseline) }, { "  tuned", amount(result.best), gain } }
  print(text.columns(rows, "lr"))

  local speedup, lines = result.speedup, {}
  local function add(label, value)
    if value then
      table.insert(lines, { label, value })
    end
  end
  add(
    "Speed",
    speedup
      and ("%.3f times as fast; %.3f to %.3f at %g%% confidence"):format(
        speedup.ratio,
        speedup.low,
        speedup.high,
        speedup.confidence * 100
      )
  )
  add("Flags", result.flags and result.flags[1] and text.command(result.flags))
  for _, name in ipairs(lists.keys(result.kernels or {})) do
    local kernel = result.kernels[name]
    add(
      "Kernel",
      ("%s: %d bytes, %d registers, %d bytes spilled"):format(name, kernel.size, kernel.registers, kernel.spills)
    )
  end
  local failed = result.failed > 0 and (", %d failed"):format(result.failed) or ""
  add(
    "Search",
    ("%s%s in %.1f s (%s, seed %d)"):format(
      text.count(result.evaluations, "candidate"),
      failed,
      result.seconds,
      result.tuner,
      result.seed
    )
  )
  add("Behaviour", result.checked)
  add("New symbols", (result.new_undefined or {})[1] and "it now needs " .. table.concat(result.new_undefined, ", "))
  for _, note in ipairs(result.notes) do
    add("Note", note)
  end
  local files = lists.filter(lists.join(Output.PRODUCTS, { "result.json" }), function(name)
    return fs.kind(folder .. "/" .. name)
  end)
  add("Files", (files[2] and "%s/{%s}" or "%s/%s"):format(folder, table.concat(files, ",")))
  add("Rebuild", fs.kind(folder .. "/replay.sh") and ("sh %s OUT"):format(text.quote(folder .. "/replay.sh")))
  print("\n" .. text.columns(lines))
end

local function print_project(summary)
  local rows = { { "unit", "-Oz", "tuned", "saved", "", "" } }
  for _, unit in ipairs(lists.join(summary.units, { lists.merge(summary, { file = "total" }) })) do
    rows[#rows + 1] = not unit.baseline and { unit.file, "", "", "", "", unit.note }
      or {
        unit.file,
        unit.baseline,
        unit.best,
        unit.baseline - unit.best,
        ("%.1f%%"):format(percent(unit.baseline, unit.best)),
        unit.note,
      }
  end
  print(text.columns(rows, "lrrrr"))
  print("\nBehaviour: " .. summary.checked)
  print(('Wrote %s. Rebuild from clean with CC="lope cc %s".'):format(summary.path, summary.compiler))
end

---@return lope.Benchmark?
local function benchmark_of(given, flags)
  if #given.input > 1 or (given.input[1] and Benchmark.is_path(given.input[1])) then
    return lope.benchmark({ sources = given.input, flags = flags, run = given.run })
  elseif given.input[1] or given.run or flags[1] then
    return resolve(given.input[1] or Benchmark.DEFAULT):with(flags, given.run)
  end
end

---@param argv string[]
return function(argv)
  local cut = lists.index(argv)["--"] or #argv + 1
  local given, flags = make_parser():parse(lists.slice(argv, 1, cut - 1)), lists.slice(argv, cut + 1)
  local common = {
    time = given.time,
    evals = given.evals,
    jobs = given.jobs,
    seed = given.seed,
    notify = given.notify,
    keep = given.keep[1] and given.keep,
    without = given.without[1] and given.without,
    progress = true,
  }
  if given.project then
    local stray = given.input[1] or flags[1]
    for _, name in ipairs(lists.keys(given)) do
      local value = given[name]
      local is_set = common[name] == nil and (type(value) ~= "table" or value[1])
      stray = stray or is_set and name ~= "project" and name ~= "check" and "--" .. name:gsub("_", "-")
    end
    if stray then
      errors.misuse("--project takes each unit's flags from its file and tunes for size; leave out '%s'", stray)
    end
    return lope.tune_project(
      lists.merge(common, { project = given.project, check = given.check, on_result = print_project })
    ) and 0
  end
  if given.check then
    errors.misuse("--check goes with --project; for one program use --run")
  elseif (given.compiler or given.allow[1]) and not environments.accepts(given.env, "compiler") then
    local takers = lists.filter(environments.names(), function(name)
      return environments.is_built_in(name) and environments.accepts(name, "compiler")
    end)
    errors.misuse("--%s goes with --env %s", given.compiler and "compiler" or "allow", text.either(takers))
  end
  for _, input in ipairs(given.input) do
    local option = OPTION_FOR[input:match("%.(%a+)$")]
    if option and fs.kind(input) and not flags[1] then
      errors.misuse("'%s' is not a program; did you mean %s %s?", input, option, text.quote(input))
    end
  end

  if given.trust then
    local input = given.input[1]
      and not Benchmark.is_path(given.input[1])
      and not given.input[1]:find("^file:")
      and given.input[1]
    for _, each in ipairs(lists.join({ input or nil }, { (given.tuner or ""):match("^(.*):[^/]*$") })) do
      lope.datasets.trust(each)
    end
  end
  local folder = given.out or "lope-out"
  local options = lists.merge(common, {
    benchmark = benchmark_of(given, flags),
    env = given.env,
    env_options = {
      compiler = given.compiler,
      allow = given.allow[1] and given.allow,
      tolerance = given.tolerance,
      run_timeout = given.run_timeout,
    },
    objective = given.objective,
    tuner = given.tuner,
    options = {},
    seeds = given.seed_config,
    out = folder,
    resume = given.resume,
    on_result = function(result)
      print_result(result, folder)
    end,
  })
  for _, setting in ipairs(given.set) do
    local name, value = setting:match("^([^=]+)=(.*)$")
    if not name then
      errors.misuse("--set takes OPTION=VALUE, not '%s'", setting)
    end
    options.options[name] = value
  end
  if given.print_space then
    local env <close> = require("lope.search.tune").environment(options)
    print(env.parameters or env.action_space)
  else
    lope.tune(options)
  end
  return 0
end
