--- lope experiment: runs tuners on benchmarks, here or on a cluster.
local cli = require("lope.cli")
local contents = require("lope.report.contents")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local lope = require("lope")
local text = require("lope.util.text")

---@param argv string[]
return function(argv)
  local parser = cli.parser("experiment", "Runs every tuner of an experiment on every benchmark, several times.")
  parser:argument("file", "The experiment, a Lua file; see docs/experiments.md.")
  parser:option("--out", "The folder for the results."):count(1)
  parser:option("--executor", "Where the jobs run. Default: local."):choices({ "local", "slurm" })
  parser
    :option("--jobs", "Jobs at once. Default: one for each core; on Slurm, no limit.")
    :convert(cli.number("--jobs", "count"))
  parser:flag("--resume", "Run only the jobs that the folder lacks.")
  parser:flag("--notify", "Send a mail at the end.")
  parser:flag("--json", "Print JSON instead of tables.")
  parser:group(
    "Slurm, for each job",
    parser:option("--partition"),
    parser:option("--cores"):convert(cli.number("--cores", "count")),
    parser:option("--memory", "As sbatch's --mem takes it."),
    parser:option("--time", "As sbatch's --time takes it.")
  )
  local given = parser:parse(argv)
  for _, option in ipairs({ "partition", "cores", "memory", "time" }) do
    if given[option] and given.executor ~= "slurm" then
      errors.warn("--%s is ignored, as it is only for --executor slurm; a search's budget is in the file", option)
    end
  end
  local summary = lope.experiment(given.file, {
    out = given.out,
    executor = given.executor,
    jobs = given.jobs,
    resume = given.resume,
    notify = given.notify,
    slurm = { partition = given.partition, cores = given.cores, memory = given.memory, time = given.time },
    progress = true,
  })
  local report, status = lope.report(given.out), summary.failed == 0 and 0 or 1
  if given.json then
    cli.print_json(lists.merge(summary, { format = 1, report = lope.json.decode(report:json()) }))
    return status
  end
  print(("Ran %d of %s; %d failed.\n"):format(summary.ran, text.count(summary.jobs, "job"), summary.failed))
  local first = contents.tables(report)[1]
  print(table.concat(contents.remarks(report), "\n") .. "\n" .. text.columns(first.rows, first.alignment))
  print("\nFor more: " .. text.command({ "lope", "report", given.out, "--html", "report.html" }))
  return status
end
