--- Whether time and memory stay in proportion as the work grows.
local common = require("bench.common")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local programs = require("lib.programs")

local measures = {}

function measures.memory()
  local env <close> = lope.make("llvm", {
    benchmark = programs.benchmark(programs.corpus[6], { "-g" }),
    observation_space = "Autophase",
    reward_space = "IrInstructionCountOz",
  })
  local early
  env:seed(1)
  for step = 1, 100000 do
    if step % 50 == 1 then
      env:reset()
    end
    env:step(env.action_space:sample())
    early = step == 10000 and common.resident() or early
  end
  print(
    ("  after 100,000 steps / after 10,000: %.3f (%d MB)"):format(
      common.resident() / early,
      common.resident() // 1024
    )
  )
end

local ONE_CANDIDATE = [[
  local env = lope.make("llvm", { benchmark = { sources = arg[1], flags = { table.unpack(arg, 2) } }, jobs = 1 })
  local count, default = env:observe("IrInstructionCount"), env.parameters:configuration()
  local started = lope.clock()
  assert(env:evaluate({ default }, "size")[1])
  print(count, lope.clock() - started)]]

--- Microseconds and kilobytes for each instruction, and the count.
local function candidate_cost(program, repeats)
  local count, peak
  local seconds = common.interleave(repeats, {
    function()
      local _, kilobytes, output =
        common.usage(lists.join({ common.lope, "-e", ONE_CANDIDATE, program.path }, program.flags))
      count, peak = tonumber(output:match("%d+")), kilobytes
      return assert(tonumber(output:match("\t(%S+)")))
    end,
  })
  return seconds / count * 1e6, peak / count, count
end

--- Copies of stb_image.h under different names, linked into one module of 300,000 instructions.
local function huge_module(folder)
  local large, units = programs.large, {}
  for i = 1, 11 do
    units[i] = ("%s/%d.c"):format(folder, i)
    fs.write(units[i], (fs.read(large.path):gsub("stbi_", "stbi" .. i .. "_")))
  end
  local env <close> = lope.make("llvm", { benchmark = { sources = units, flags = large.flags } })
  return { name = "11 of them", path = env:write_bitcode(folder .. "/huge.bc"), flags = {} }
end

function measures.large(options)
  local times, memories = {}, {}
  for i, program in ipairs(programs.corpus) do
    times[i], memories[i] = candidate_cost(program, options.repeats)
  end
  local scratch <close> = fs.scratch()
  common.table(
    { programs.large, huge_module(scratch.path) },
    { "time / usual", "memory / usual", "instructions" },
    function(program)
      local time, memory, count = candidate_cost(program, 1)
      return time / lope.geomean(times), memory / lope.geomean(memories), count
    end
  )
end

local DATASET = [[
  local url, sha256 = "file://" .. arg[1], require("lope.transfer").sha256_file(arg[1])
  local set = lope.datasets.tar({ name = "big-v0", urls = { url }, sha256 = sha256,
    manifest_urls = { url }, manifest_sha256 = sha256 })
  print(assert(set[arg[2] ](set)))]]

function measures.datasets()
  local scratch <close> = fs.scratch()
  local function run(label, shell, method)
    process.output({ "sh", "-c", shell }, { directory = scratch.path })
    local seconds, kilobytes = common.usage(
      { common.lope, "-e", DATASET, scratch.path .. "/file", method },
      { "LOPE_HOME=" .. scratch.path }
    )
    print(("  %s: %.2f s, %d MB"):format(label, seconds, kilobytes // 1024))
  end
  for _, lines in ipairs({ 100000, 1000000 }) do
    run(
      ("a manifest of %d lines"):format(lines),
      ("seq -f some/long/folder/name_%%.0f %d | gzip > file"):format(lines),
      "size"
    )
  end
  run("a 1 GB archive", "head -c 1G /dev/urandom > data.c && tar cf file --remove-files data.c", "install")
end

function measures.report()
  for _, replicas in ipairs({ 10, 100 }) do
    local scratch <close> = fs.scratch()
    local out = scratch.path
    lope.experiment(
      { objective = "instcount", benchmarks = { "starter-v0/sort" }, tuners = { "greedy" }, evals = 100 },
      { out = out }
    )
    local config, results, details =
      json.read(out .. "/config.json"), fs.read(out .. "/results-001.csv"), fs.read(out .. "/details-001.json")
    config.replicas = replicas
    for i = 1, 100 do
      config.benchmarks[i] = { uri = "benchmark://copy-v0/" .. i, name = tostring(i) }
    end
    fs.write(out .. "/config.json", json.pretty(config))
    for job = 1, 100 * replicas do
      fs.write(
        ("%s/results-%03d.csv"):format(out, job),
        (results:gsub("starter%-v0/sort", "copy-v0/" .. (job - 1) % 100 + 1))
      )
      fs.write(("%s/details-%03d.json"):format(out, job), details)
    end
    print(
      ("  %d jobs, with --html: %.2f s"):format(
        100 * replicas,
        (common.usage({ common.lope, "report", out, "--html", out .. "/page.html" }))
      )
    )
  end
end

return measures
