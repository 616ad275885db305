--- What searches find in the time or the trials that they are given.
local common = require("bench.common")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local object = require("lope.object")
local process = require("lope.process")
local programs = require("lib.programs")
local stats = require("lope.util.stats")

local measures = {}

--- Runs a tuner's command in a process of its own, and measures what its replay.sh builds.
---@return table result
local function tune(command, program, flags, ...)
  local scratch <close> = fs.scratch()
  local source, out = ("%s/%s.c"):format(scratch.path, program.name), scratch.path .. "/out"
  fs.write(source, fs.read(program.path))
  flags = lists.join(
    { "-iquote" .. fs.folder(program.path) },
    lists.slice(program.flags, program.flags[1] == "-xc" and 2 or 1),
    flags
  )
  local seconds = common.time(
    process.output,
    lists.join(command, { source, "--seed", "1", "--out", out }, lists.map({ ... }, tostring), { "--" }, flags)
  )
  local result = json.read(out .. "/result.json")
  local code_ratio
  if result.objective ~= "instcount" then
    process.output({ "sh", out .. "/replay.sh", out .. "/again.o" })
    process.output(lists.join({ lope.llvm_tool("clang"), "-w", "-Oz", "-c", source, "-o", out .. "/stock.o" }, flags))
    local stock, again = object.read(fs.read(out .. "/stock.o")), object.read(fs.read(out .. "/again.o"))
    result.baseline, result.best = stock.size, again.size
    code_ratio = object.split(stock).code / object.split(again).code
  end
  return { ratio = result.baseline / result.best, code_ratio = code_ratio, rate = result.evaluations / seconds }
end

local LOPE = { common.lope, "tune" }

local function size_on(flags)
  return function(options)
    local headings = { "long", "its code alone", "3 s", "peer, long", "candidates / peer's" }
    common.table(
      lists.filter(programs.corpus, function(program)
        return (#flags == 0 or not program.hosted)
      end),
      lists.slice(headings, 1, options.stock_search and 5 or 3),
      function(program)
        local long, short =
          tune(LOPE, program, flags, "--time", options.seconds), tune(LOPE, program, flags, "--time", 3)
        if not options.stock_search then
          return long.ratio, long.code_ratio, short.ratio
        end
        local peer = tune({ options.stock_search }, program, flags, "--time", options.seconds)
        return long.ratio, long.code_ratio, short.ratio, peer.ratio, long.rate / peer.rate
      end
    )
  end
end
measures["size-host"], measures["size-m4"] = size_on({}), size_on(programs.CORTEX_M4)

--- One very large file, for ten times the long budget.
function measures.amalgamation(options)
  if not options.amalgamation then
    return print("  skipped: give --amalgamation")
  end
  local program = { name = fs.name(options.amalgamation):gsub("%.c$", ""), path = options.amalgamation, flags = {} }
  common.table({ program }, { "clang -Oz / tuned" }, function()
    return tune(LOPE, program, {}, "--time", 10 * options.seconds).ratio
  end)
end

--- A search that does not reach default<Oz> is given that, so the plain ones cannot score below 1.
function measures.instcount(options)
  common.table(programs.corpus, { "default, 3 s", "random, long", "greedy, long" }, function(program)
    local function ratio(tuner, seconds)
      return tune(LOPE, program, {}, "--objective", "instcount", "--tuner", tuner, "--time", seconds).ratio
    end
    return ratio("refine", 3), ratio("random", options.seconds), ratio("greedy", options.seconds)
  end)
end

--- The same candidates on both sides, each in a process of its own with empty caches.
function measures.jobs(options)
  local SCRIPT = [[
    local benchmark = { sources = arg[2], flags = { table.unpack(arg, 3) } }
    local env = lope.make("llvm", { benchmark = benchmark, jobs = tonumber(arg[1]) })
    local random, candidates = lope.random(1), {}
    for i = 1, 16 do
      candidates[i] = { ["opt:-inline-threshold"] = random:choice({ "0", "15", "30", "50" }) }
      for _ = 1, 6 do
        local parameter = random:choice(env.parameters)
        candidates[i][parameter.name] = random:choice(parameter.values)
      end
    end
    env:evaluate({ "sroa", "gvn", "dce", "dse" }, "IrInstructionCount")
    local result = lope.tune({ env = env, evals = 17, tuner = { searches = { "configuration" }, run = function(_, run)
      local started = lope.clock()
      run:stream(function() return table.remove(candidates) end, function() end)
      print(lope.clock() - started)
      os.exit()
    end } })]]
  common.table(programs.corpus, { "2 jobs / 1 job" }, function(program)
    local function side(jobs)
      return function()
        return assert(
          tonumber(process.output(lists.join({ common.lope, "-e", SCRIPT, jobs, program.path }, program.flags)))
        )
      end
    end
    local one, two = common.interleave(options.repeats, { side("1"), side("2") })
    return one / two
  end)
end

local TRIALS, SEEDS = 300, 5
local SMALLEST = { "enough", "gzjoin", "zran", "stb_c_lexer", "stb_hexwave", "stb_rect_pack" }

--- Lope's own time is its process's CPU time, which leaves out the compiler's.
local OUR_SIDE = [[
  local result = lope.tune({ env = "gcc", benchmark = { sources = arg[3], flags = { table.unpack(arg, 4) } },
    evals = tonumber(arg[1]), seed = tonumber(arg[2]), jobs = 1, out = "out" })
  result.own = os.clock() / result.evaluations
  print(require("lope.util.json").encode(result))]]

function measures.opentuner(options)
  if not options.opentuner then
    return print("  skipped: give --opentuner")
  end
  local reached = {}
  common.table(
    lists.filter(programs.corpus, function(program)
      return lists.index(SMALLEST)[program.name]
    end),
    { "-Os / Lope", "-Os / OpenTuner", "-Os / Lope at half", "own time / OpenTuner's" },
    function(program)
      local env <close> = lope.make("gcc", { benchmark = programs.benchmark(program) })
      local request = {
        options = lists.join(env.parameters),
        trials = TRIALS,
        command = lists.join({ "gcc", "-Os", "-w", "-c" }, program.flags, { program.path }),
      }
      local runs = process.map({ 1, 2, 3, 4, SEEDS }, function(seed)
        local scratch <close> = fs.scratch()
        local theirs = json.decode(
          process.output(
            { options.opentuner, common.folder .. "/opentuner_side.py" },
            { directory = scratch.path, input = json.encode(lists.merge(request, { seed = seed })) }
          )
        )
        local ours = json.decode(
          process.output(
            lists.join({ common.lope, "-e", OUR_SIDE, tostring(TRIALS), tostring(seed), program.path }, program.flags),
            { directory = scratch.path }
          )
        )
        local final, at_half, needed =
          math.min(table.unpack(lists.gather(theirs.sizes, tonumber))), ours.baseline, math.huge
        for _, event in ipairs(ours.history) do
          at_half = event.evaluations <= TRIALS // 2 and event.cost or at_half
          needed = event.cost <= final and math.min(needed, event.evaluations) or needed
        end
        reached[#reached + 1] = needed
        return { ours.baseline / ours.best, ours.baseline / final, ours.baseline / at_half, ours.own / theirs.own }
      end)
      return table.unpack(lists.map({ 1, 2, 3, 4 }, function(column)
        return lope.geomean(lists.pluck(runs, column))
      end))
    end
  )
  print(
    ("  trials to reach OpenTuner's final size: median %s; within half in %d of %d runs"):format(
      stats.median(reached),
      #lists.filter(reached, function(needed)
        return needed <= TRIALS // 2
      end),
      #reached
    )
  )
end

--- Every configuration gives other code, and the same speed.
function measures.null()
  local scratch <close> = fs.scratch()
  fs.write(
    scratch.path .. "/spin.c",
    "const int mark = MARK; int main(void) { for (volatile int i = 0; i < 8000000; i++) {} }"
  )
  local none = 0
  for seed = 1, 20 do
    local result = lope.tune({
      benchmark = scratch.path .. "/spin.c",
      seed = seed,
      evals = 20,
      env = {
        parameters = { lope.parameters.integer("MARK", 1, 90) },
        run = "{}",
        build = function(configuration, files)
          return { "gcc", "-O2", "-DMARK=" .. configuration.MARK, files.sources, "-o", files.output }
        end,
      },
    })
    none = none + (result.best == result.baseline and 1 or 0)
  end
  print(("  no gain in %d of 20 runs"):format(none))
end

return measures
