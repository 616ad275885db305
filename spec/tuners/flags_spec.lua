local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local function space(source)
  return h.folder({ ["space.lua"] = 'local P = require("lope").parameters\n' .. source })
end

describe("gcc", function()
  local function parameters(flags, options)
    options.benchmark = { sources = h.data("lanes.c"), flags = flags }
    local env <close> = lope.make("gcc", options)
    return env.parameters
  end

  it("is tuned for size, with flags that rebuild the result", function()
    local result, out = h.tune({ h.data("fw_proto.c"), "--env", "gcc", "--evals", "40" })
    assert.is_true(result.best < result.baseline)
    local object = h.folder() .. "/a.o"
    h.output(h.join({ "gcc", "-Os", "-c", h.data("fw_proto.c"), "-o", object }, result.flags))
    assert.equal(result.best, h.size(object))
    local again =
      h.tune({ h.data("fw_proto.c"), "--env", "gcc", "--evals", "2", "--seed-config", out .. "/final_config.json" })
    assert.equal(result.best, again.best)
  end)

  it("starts from trained flags for size alone, less those that the user has fixed", function()
    local function portfolio(flags, level)
      return parameters(flags, { level = level }).portfolio
    end
    local plain, fixed = portfolio({})[1], portfolio({ "-Os" })[1]
    assert.same({ "z", "integer" }, { plain["-O"], math.type(plain["uninlined-function-insns"]) })
    assert.is_nil(fixed["-O"])
    assert.same({}, portfolio({}, "-O3"))
  end)

  it("offers no flag that is fixed, unsafe or not allowed", function()
    local function names(flags, allow)
      return parameters(flags, { allow = allow }).by_name
    end
    local plain, fixed =
      names({}), names({ "-O2", "-fno-peephole2", "--param", "max-inline-insns-auto=9", "-ffast-math" }, { "numerics" })
    for _, name in ipairs({ "-O", "-fpeephole2", "max-inline-insns-auto" }) do
      assert.same({ true, false }, { plain[name] ~= nil, fixed[name] ~= nil })
    end
    for _, name in ipairs({
      "-ffast-math",
      "-fshort-enums",
      "-fasynchronous-unwind-tables",
      "-fstack-protector",
      "-fexceptions",
    }) do
      assert.is_nil(plain[name], name)
    end
    assert.truthy(fixed["-fassociative-math"])
    h.contains(h.ok("/", "tune --env gcc --print-space"), "-fpeephole2")
  end)

  it("drops the options that it rejects", function()
    local discovery = require("lope.flags.discovery")
    local options = {
      discovery.switch("peephole2"),
      discovery.switch("no-such-flag"),
      discovery.choice("-fira-region", { "-fira-region=%s" }, { "one", "wrong" }, {}),
    }
    local kept = discovery.accepted(options, h.words("gcc -Werror -xc -S - -o -"))
    assert.same({ { "default", "on", "off" }, { "default", "one" } }, lists.pluck(kept, "values"))
  end)

  it("rejects a trial whose numbers differ, unless they are within the tolerance", function()
    local function attempt(tolerance)
      local env <close> = lope.make(
        "gcc",
        { benchmark = h.data("compensated_sum.c"), level = "-O2", allow = { "numerics" }, tolerance = tolerance }
      )
      local times, errors = env:evaluate({ { ["-ffast-math"] = "on" } }, "runtime")
      return times[1], errors[1]
    end
    local time, failure = attempt()
    assert.same({ false, "wrong_output" }, { time, failure.error_type })
    h.contains(failure.error_details, "where the baseline prints '2000000.0'")
    assert.is_number((attempt(0.5)))
  end)
end)

describe("run time", function()
  for _, name in ipairs({ "llvm", "gcc" }) do
    it("can be cut short while " .. name .. " still builds", function()
      local env <close> = lope.make(name, { benchmark = "starter-v0/sort" })
      local batch = env:open():objective("runtime", env).submit({ env.parameters:configuration() })
      assert.is_false(batch:wait(0))
      assert.same({ false }, (batch:finish()))
    end)

    it("ends with its time budget in " .. name, function()
      local result = h.tune("starter-v0/sort --objective runtime --time 4 --env " .. name)
      assert.same({ true }, { result.complete, result.error })
    end)
  end

  it("is never a failure's, and each failure has its reason and its command", function()
    local folder = space([[return {
      sources = "stalls.c", parameters = { P.integer("MODE", 0, 5) }, run = "{}", run_timeout = 1,
      build = function(c, files) return { "gcc", "-DMODE=" .. c.MODE, files.sources, "-o", files.output } end,
    }]])
    h.write(folder .. "/stalls.c", h.read(h.data("stalls.c")))
    local tmp = h.folder()
    h.contains(h.ok(folder, "tune --env space.lua --time 200", { environment = { "TMPDIR=" .. tmp } }), "no gain")
    local result, reasons = h.json(folder .. "/lope-out/result.json"), {}
    assert.same(
      { 6, 5, { MODE = 0 } },
      { result.tested, result.failed, h.json(folder .. "/lope-out/final_config.json") }
    )
    for _, failure in ipairs(h.json(folder .. "/lope-out/failures.json")) do
      reasons[failure.candidate.MODE] = failure.error_type
      h.contains(failure.command, "-DMODE=" .. failure.candidate.MODE)
    end
    assert.same({ "wrong_output", "wrong_status", "crash", "timeout", "wrong_output" }, reasons)
    for _, pid in ipairs(fs.list("/proc")) do
      assert.is_nil((require("lope.core").real_path("/proc/" .. pid .. "/exe") or ""):find(tmp, 1, true))
    end
  end)

  it("is measured alone, once for identical code, and confirmed with an interval", function()
    local folder = space([[return {
      parameters = { P.enum("pause", { "0.2", "0.01" }), P.integer("idle", 1, 3) },
      build = function(c, files)
        local program = "echo run >> log; sleep " .. c.pause .. "; echo end >> log"
        return { "sh", "-c", 'echo build >> log; sleep 0.03; echo "$1" > "$0"; echo built >> log', files.output, program }
      end,
      run = "sh {}",
    }]])
    local result = h.tune("--env space.lua --evals 6 --jobs 2", folder)
    assert.equal("0.01", result.configuration.pause)
    assert.is_true(result.speedup.low > 1 and result.speedup.low < result.speedup.high)
    local building, runs, before = 0, 0, nil
    for _, event in ipairs(h.words(h.read(folder .. "/log"))) do
      building = building + (event == "build" and 1 or event == "built" and -1 or 0)
      assert.is_true((before == "run") == (event == "end") and (event ~= "run" or building == 0))
      runs, before = runs + (event == "run" and 1 or 0), event
    end
    assert.is_true(runs <= 5 + 2 * 16 + 2 * result.speedup.pairs) -- The baseline, one race, and the final pairs.
  end)

  it("is an objective of the llvm environment too", function()
    local result, out = h.tune("starter-v0/checksum --objective runtime --evals 3")
    assert.same({ "clang -O3", 3 }, { result.baseline_name, result.evaluations })
    h.output({ "sh", out .. "/replay.sh", out .. "/again" })
    assert.equal(h.read(h.root .. "/datasets/starter-v0/checksum.out"), h.output({ out .. "/again" }))
  end)

  it("keeps a bounded part of endless output", function()
    local result = require("lope.process").run({ "yes" }, { timeout = 0.2, output_limit = 1000 })
    assert.same({ true, true, 1000 }, { result.timed_out, result.truncated, #result.stdout })
  end)
end)

describe("a space in Lua", function()
  for source, message in pairs({
    ["return { parameters = { P.integer('n', 5, 1) } }"] = "space.lua:2: parameter 'n' needs a least and a greatest",
    ["return { parameters = { P.boolean('b') }, biuld = print }"] = "did you mean 'build'?",
    ["return { parameters = { P.boolean('b') }, build = function() return 'make' end }"] = "must return a list of words",
    ["return { parameters = { P.boolean('b') }, build = function() return { 'false' } end }"] = "false exited with status 1",
  }) do
    it("is refused: " .. message, function()
      local result = h.lope(space(source), "tune --env space.lua")
      assert.is_false(result.ok)
      h.contains(result.stderr, message)
    end)
  end
end)

describe("nvcc", function()
  local spec = fs.which("nvcc") and it or pending

  spec("reports each kernel's size, registers and spills, and never as speed", function()
    local env <close> = lope.make("nvcc", { benchmark = h.data("pressure.cu") })
    local kernels = env:evaluate({ {}, { ["ptxas:maxrregcount"] = 32 } }, "kernels")
    local free, squeezed = kernels[1]._Z3mixPfPKfi, kernels[2]._Z3mixPfPKfi
    assert.is_true(free.registers > 32 and free.spills == 0)
    assert.is_true(squeezed.registers <= 32 and squeezed.spills > 0 and squeezed.size > free.size)
    assert.equal(free.size + kernels[1]._Z5scalePfPKf.size, env:observe("size"))
    local result = h.lope(h.folder(), { "tune", h.data("pressure.cu"), "--env", "nvcc", "--objective", "runtime" })
    assert.is_true(result.stderr:find("no NVIDIA GPU") ~= nil or result.stderr:find("main") ~= nil)
  end)

  spec("tries fast math and other architectures only when allowed, and never a fixed flag", function()
    local function make(flags, allow)
      return lope.make("nvcc", { benchmark = { sources = h.data("pressure.cu"), flags = flags }, allow = allow })
    end
    assert.same({}, { make({}).parameters.by_name.use_fast_math, make({}).parameters.by_name["gpu-architecture"] })
    local open = make({ "-Xptxas", "-maxrregcount=64" }, { "numerics", "abi", "architecture" })
    assert.is_nil(open.parameters.by_name["ptxas:maxrregcount"])
    assert.is_true(#open.parameters.by_name["gpu-architecture"].values > 2)
    assert.is_true(open:evaluate({ { use_fast_math = "on" } }, "size")[1] < open:observe("size"))
    local old = make({ "-arch=sm_13" })
    h.raises("has no architecture sm_13", old.observe, old, "size")
  end)
end)
