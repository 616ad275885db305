--- lope tune: makes a program or a linked image smaller or faster, or a project smaller.
local Benchmark = require("lope.benchmark")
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
  parser:option(
    "--objective",
    "size (the default), instcount, runtime, an environment's own, or a number of --measure."
  )
  parser:option("--tuner", "A name from `lope info`, FILE.lua, or DATASET:NAME.")
  parser:option("--set", "An option of the tuner's."):argname("<option=value>"):count("*")
  parser
    :option("--time", "Seconds. Default: 10; 60 for an image or a project; no limit with --evals.")
    :convert(cli.number("--time", "positive"))
  parser:option("--evals", "The most candidates to measure."):convert(cli.number("--evals", "count"))
  parser:option("--jobs", "Compilations at once. Default: one for each core."):convert(cli.number("--jobs", "count"))
  parser:option("--seed", "Default: 0."):convert(cli.number("--seed", "integer"))
  parser
    :option("--run", "How to run the program, {} standing for it. Its behaviour is then checked. It may be repeated.")
    :count("*")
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
  parser:flag("--json", "Print the result as JSON, and nothing else.")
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
    "Limits",
    parser:option("--measure", "A shell command that prints lines of NAME NUMBER for the image, or for {}."),
    parser
      :option("--limit", "A bound on one of them or on a region of an image, such as ticks=+2% or FLASH=61440.")
      :argname("<name=bound>")
      :count("*")
  )
  parser:group(
    "Images and projects",
    parser:option("--build", "The command that builds it all, with lope cc before the compiler. It is remembered."),
    parser:option("--image", "The linked file that it makes. It is tuned, and lope-tuning.json written."),
    parser:option("--project", "Tune every unit of this compile_commands.json, and write lope-tuning.json."),
    parser:option("--check", "A shell command that tests the project.")
  )
  return parser
end

---@return lope.Benchmark?
local function benchmark_of(given, flags)
  if #given.input > 1 or (given.input[1] and Benchmark.is_path(given.input[1])) then
    local has_own_build = (given.env or ""):find("%.lua$") ~= nil
    return Benchmark.new({ sources = given.input, flags = flags }, has_own_build):with_runs(given.run)
  elseif given.input[1] or given.run[1] or flags[1] then
    return resolve(given.input[1] or Benchmark.DEFAULT):with(flags):with_runs(given.run)
  end
end

--- What each default action of the llvm environment does.
---@param env lope.Env
local function print_actions(env)
  local rows = { { "action", "description" } }
  for i, name in ipairs(env.name == "llvm" and env.action_space.names or {}) do
    rows[i + 1] = { name, ("It %s."):format(require("lope.llvm.descriptions").pipeline(env.action_space.texts[i])) }
  end
  if rows[2] then
    print("\n" .. text.columns(rows))
  end
end

--- Prints what a search of the environment may change.
---@param env lope.Env
---@param as_json boolean?
local function print_space(env, as_json)
  local space = env.parameters
  if not as_json then
    print(space or env.action_space)
    return print_actions(env)
  end
  local function listed(list)
    return lope.json.array(lists.map(list, function(each)
      local description = each.description or assert(space):describe(each.name)
      local plain = { name = each.name, kind = each.kind, default = each.default, description = description }
      return lists.merge(plain, { values = each.values, min = each.min, max = each.max })
    end))
  end
  cli.print_json({
    format = 1,
    parameters = listed(space or {}),
    families = listed(space and space.families or {}),
    actions = lope.json.array(lists.join(env.action_space.names)),
  })
end

--- For --json.
---@param result table
local function print_result(result)
  local plain = lists.merge(result)
  plain.state = nil
  cli.print_json(plain)
end

--- Refuses the inputs, and the options that are for one program.
---@param given table
---@param flags string[]
---@param own string The options that are this mode's own, as words.
---@param reason string
local function refuse_strays(given, flags, own, reason)
  local allowed = lists.index(text.words("time evals jobs seed notify keep without check " .. own))
  local stray = given.input[1] or flags[1]
  for _, name in ipairs(lists.keys(given)) do
    if not stray and not allowed[name] and (type(given[name]) ~= "table" or given[name][1]) then
      stray = "--" .. name:gsub("_", "-")
    end
  end
  if stray then
    errors.misuse("%s; leave out '%s'", reason, stray)
  end
end

---@param assignments string[] Each is OPTION=VALUE.
---@return table<string, string>
local function tuner_options(assignments)
  local options = {}
  for _, assignment in ipairs(assignments) do
    local name, value = assignment:match("^([^=]+)=(.*)$")
    if not name then
      errors.misuse("--set takes OPTION=VALUE, not '%s'", assignment)
    end
    options[name] = value
  end
  return options
end

--- With --trust, trusts the packs that the input and the tuner come from.
---@param given table
local function trust_packs(given)
  local input = given.input[1]
  local is_member = input and not Benchmark.is_path(input) and not input:find("^file:")
  local packs = lists.join({ is_member and input or nil }, { (given.tuner or ""):match("^(.*):[^/]*$") })
  for _, each in ipairs(given.trust and packs or {}) do
    lope.datasets.trust(each)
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
  local measuring = { measure = given.measure, limits = given.limit[1] and given.limit }
  local searching = { tuner = given.tuner, options = tuner_options(given.set), seeds = given.seed_config }
  searching.resume, searching.out = given.resume, given.out
  if given.build or given.image then
    if not given.image then
      errors.misuse("--build and --image go together: the command that builds, and the file that it links")
    end
    local own = "build image objective run measure limit tuner set seed_config resume out trust json print_space"
    refuse_strays(given, flags, own, "--build takes all from the build")
    trust_packs(given)
    local image = { build = given.build, image = given.image }
    if given.print_space then
      local env <close> = lope.make("image", lists.merge(image, { keep = common.keep, without = common.without }))
      print_space(env, given.json)
      return 0
    end
    local on_result = given.json and print_result or require("lope.commands.summaries.image")
    local goal = { objective = given.objective, run = given.run[1] and given.run, check = given.check }
    lope.tune_image(lists.merge(common, measuring, searching, image, goal, { on_result = on_result }))
    return 0
  elseif given.project then
    refuse_strays(given, flags, "project json", "--project takes each unit's flags from its file and tunes for size")
    local on_result = given.json and print_result or require("lope.commands.summaries.project")
    lope.tune_project(lists.merge(common, { project = given.project, check = given.check, on_result = on_result }))
    return 0
  elseif given.env == "image" or fs.name(given.input[1] or "") == "lope-tuning.json" then
    errors.misuse("an image is tuned by --image FILE, with --build the first time")
  elseif given.check then
    errors.misuse("--check goes with --project or --build; for one program use --run")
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

  trust_packs(given)
  local folder = given.out or "lope-out"
  local options = lists.merge(common, measuring, searching, {
    benchmark = benchmark_of(given, flags),
    env = given.env,
    env_options = {
      compiler = given.compiler,
      allow = given.allow[1] and given.allow,
      tolerance = given.tolerance,
      run_timeout = given.run_timeout,
    },
    objective = given.objective,
    out = folder,
    on_result = given.json and print_result or function(result)
      require("lope.commands.summaries.program")(result, folder)
    end,
  })
  if given.print_space then
    local env <close> = require("lope.search.tune").environment(options)
    print_space(env, given.json)
  else
    lope.tune(options)
  end
  return 0
end
