local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("lope tune", function()
  it("beats clang -Oz on the embedded program, checks it, and replays to the byte", function()
    local result, out, printed = h.tune("--evals 40")
    assert.is_true(result.best < result.baseline)
    assert.same({ 1, "size", h.size(out .. "/tuned.o") }, { result.format, result.objective, result.best })
    assert.equal("output and exit status equal the baseline's", result.checked)
    h.contains(printed, "% smaller")
    h.contains(h.output({ lope.llvm_tool("llvm-size"), "-A", out .. "/tuned.o" }), ".eh_frame")
    local elsewhere = h.folder()
    for _, name in ipairs({ "tuned.o", "tuned.bc" }) do
      h.output({ "sh", out .. "/replay.sh", name }, { directory = elsewhere })
      assert.is_true(h.read(out .. "/" .. name) == h.read(elsewhere .. "/" .. name))
    end
    os.remove(elsewhere .. "/tuned.o")
    h.output({ "sh", "-c", lope.states.read(out .. "/results.csv")[1].commandline }, { directory = elsewhere })
    assert.equal(result.best, h.size(elsewhere .. "/tuned.o"))
    h.contains(h.ok(out, "validate results.csv"), "1 valid, 0 failed")
  end)

  it("writes an instcount state that validates", function()
    local result, out =
      h.tune({ h.data("fw_proto.c"), "--objective", "instcount", "--evals", "150", "--", "-DUNUSED=1" })
    assert.is_true(result.best < result.baseline)
    h.contains(result.checked, "not checked")
    assert.is_true(lope.states.read(out .. "/results.csv")[1].reward > 1)
    h.contains(h.ok("/", { "validate", out .. "/results.csv" }), "1 valid, 0 failed")
  end)

  it("works with any characters in its paths, and keeps the spelling of __FILE__", function()
    local odd = "a b'c\"$(touch x)`é"
    local folder = fs.make_folder(h.folder() .. "/" .. odd)
    h.write(
      folder .. "/-" .. odd .. ".c",
      h.read(h.data("tokens.c")) .. "const char *where(void) { return __FILE__; }"
    )
    local options = { environment = { "TMPDIR=" .. folder, "LOPE_HOME=" .. folder } }
    h.ok(folder, { "tune", "./-" .. odd .. ".c", "--evals", "8", "--run", "{} | cat", "--out=-" .. odd }, options)
    local out = folder .. "/-" .. odd
    assert.is_true(h.json(out .. "/result.json").best < h.json(out .. "/result.json").baseline)
    h.output({ "sh", out .. "/replay.sh", "-again.o" }, lists.merge(options, { directory = out }))
    assert.is_true(h.read(out .. "/tuned.o") == h.read(out .. "/-again.o"))
    h.contains(h.read(out .. "/tuned.o"), "./-" .. odd .. ".c")
    h.contains(h.ok("/", { "validate", out .. "/results.csv" }), "1 valid")
    assert.is_nil(h.exists(folder .. "/x"))
  end)

  it("delivers the best so far on Ctrl-C", function()
    local folder = h.folder()
    local handle <close> = h.start(folder, h.words("tune --time 200"))
    h.wait_until(function()
      local result = h.exists(folder .. "/lope-out/result.json") and h.json(folder .. "/lope-out/result.json")
      return result and result.best < result.baseline
    end, { handle })
    h.refuses(1, "another run is writing", folder, "tune --evals 1")
    h.signal(handle:id(), "INT")
    assert.equal(130, h.finish(handle).status)
    local result = h.json(folder .. "/lope-out/result.json")
    assert.same({ true, h.size(folder .. "/lope-out/tuned.o") }, { result.complete, result.best })
    assert.is_true(result.best < result.baseline)
  end)

  it("resumes after a kill without measuring again", function()
    local folder = h.folder({
      ["slow.lua"] = [[
      return {
        parameters = { require("lope").parameters.integer("n", 1, 40) },
        build = function(c) return { "sh", "-c", "sleep 0.02; echo $0 >> built", c.n } end,
        objectives = { cost = function(c) return math.abs(c.n - 33) end },
      }]],
    })
    local handle <close> = h.start(folder, h.words("tune --env slow.lua --evals 40 --jobs 1"))
    h.wait_until(function()
      return h.exists(folder .. "/built") and #h.words(h.read(folder .. "/built")) > 12
    end)
    h.signal(handle:id(), "KILL")
    h.finish(handle)
    assert.equal(1, lope.report(folder .. "/lope-out").failures)
    local result = h.tune("--env slow.lua --evals 40 --jobs 1 --resume", folder)
    assert.same({ 40, 0 }, { result.evaluations, result.best })
    -- Beside the 40: each run's baseline, the trial in flight at the kill, and the final check.
    assert.is_true(#h.words(h.read(folder .. "/built")) <= 44)
    h.refuses(1, "has changed", folder, { "tune", h.data("lanes.c"), "--resume" })
    assert.equal(0, h.json(folder .. "/lope-out/result.json").best)
  end)

  it("leaves earlier results whole when the disk is full", function()
    local _, out = h.tune({ h.data("lanes.c"), "--evals", "2" })
    local names = fs.list(out)
    local before = lists.map(names, function(name)
      return h.read(out .. "/" .. name)
    end)
    local folder = h.folder({
      ["large.lua"] = ([[
      return { name = "%s", actions = { "a" }, start = function() return 1 end, step = function() end, observations = { n = tonumber } }
    ]]):format(("x"):rep(3000)),
    })
    local result = h.run(
      { "sh", "-c", 'ulimit -f 4; exec "$0" tune --env large.lua --evals 2 --out "$1"', h.prefix .. "/bin/lope", out },
      { directory = folder }
    )
    assert.equal(1, result.status)
    h.contains(result.stderr, "cannot write")
    assert.same(names, fs.list(out))
    for i, name in ipairs(names) do
      assert.is_true(before[i] == h.read(out .. "/" .. name), name)
    end
  end)

  it("says when one compilation alone exceeds the time", function()
    local folder = h.folder({
      ["slow.lua"] = 'return { parameters = { lope.parameters.boolean("b") }, build = function() return { "sleep", "100" } end }',
    })
    h.write(folder .. "/slow.lua", "local lope = require('lope') " .. h.read(folder .. "/slow.lua"))
    h.refuses(1, "alone exceeds", folder, "tune --env slow.lua --time 0.1")
  end)

  it("refuses what it cannot replay or run", function()
    h.refuses(1, "-fsanitize=address", h.folder(), { "tune", h.data("lanes.c"), "--", "-fsanitize=address" })
    h.refuses(1, "no main function", h.folder(), { "tune", h.data("lanes.c"), "--run", "{}" })
    for _, env in ipairs({ "llvm", "gcc" }) do
      h.refuses(1, "has no {}", h.folder(), { "tune", h.data("plain_loops.c"), "--env", env, "--run", "true" })
    end
    h.raises("env.unwrapped", lope.tune, { env = lope.wrappers.time_limit(lope.make("llvm"), 3), evals = 1 })
  end)

  it("replaces no file of the user's, and no result before its options are known to be good", function()
    local folder = h.folder({ program = "mine" })
    h.refuses(1, "Lope did not write", folder, "tune --evals 1 --out .")
    assert.equal("mine", h.read(folder .. "/program"))
    local _, out = h.tune({ h.data("plain_loops.c"), "--evals", "8" }, folder)
    local result, bitcode = h.read(out .. "/result.json"), h.read(out .. "/tuned.bc")
    h.refuses(1, "replace the input", folder, "tune lope-out/tuned.bc --evals 1")
    h.refuses(1, "absent.json", folder, "tune --evals 1 --seed-config absent.json")
    assert.is_true(result == h.read(out .. "/result.json") and bitcode == h.read(out .. "/tuned.bc"))
  end)

  it("says when the baseline that it compares with fails, and keeps to --run-timeout", function()
    local source = h.data("plain_loops.c")
    h.contains(h.tune({ source, "--evals", "8", "--run", "{}; exit 3" }).checked, "fails with status 3")
    h.refuses(1, "cannot run", h.folder(), { "tune", source, "--run", "{}; sleep 50", "--run-timeout", "0.1" })
  end)

  it("names the user's own level as a flag search's baseline, and resumes no changed header", function()
    local folder = h.folder({ ["a.c"] = '#include "a.h"\nint f(int x) { return x * N; }', ["a.h"] = "#define N 77" })
    assert.equal("gcc -O2", h.tune("a.c --env gcc --evals 3 -- -O2", folder).baseline_name)
    h.write(folder .. "/a.h", "#define N 78")
    h.refuses(1, "has changed", folder, "tune a.c --env gcc --evals 3 --resume -- -O2")
  end)

  it("validates another user's row with any flags only under --trust", function()
    local _, out = h.tune({ h.data("lanes.c"), "--evals", "2", "--", "-Xclang", "-fno-pch-timestamp" })
    h.contains(h.lope(out, "validate results.csv", { environment = { "LOPE_HOME=" .. h.folder() } }).stdout, "--trust")
    h.contains(h.ok(out, "validate --trust results.csv"), "1 valid")
  end)
end)

describe("the command line", function()
  it("has --help everywhere", function()
    for _, command in ipairs({
      "",
      "tune",
      "cc",
      "datasets",
      "datasets add",
      "validate",
      "experiment",
      "report",
      "info",
    }) do
      h.contains(h.ok("/", command .. " --help"), "Usage:")
    end
  end)

  for arguments, message in pairs({
    tnue = "did you mean 'tune'?",
    ["--nope"] = "unknown option",
    ["tune --time soon"] = "--time must be a number above 0",
    ["tune --jobs 0"] = "--jobs must be a whole number above 0",
    ["tune --tuner gredy"] = "did you mean 'greedy'?",
    ["tune --objective sise"] = "did you mean 'size'?",
    ["tune --env gc"] = "did you mean 'gcc'?",
    ["datasets add"] = "missing argument",
  }) do
    it("exits 2 on: lope " .. arguments, function()
      h.refuses(2, message, h.folder(), arguments)
    end)
  end

  it("runs scripts with their arguments, and describes itself", function()
    assert.equal(
      "a b\t2\n",
      (
        h.ok(h.folder({ ["s.lua"] = "\239\187\191#!lope\r\nprint(..., #arg)" }), { "s.lua", "a b", "--c" })
          :gsub("\t%-%-c", "")
      )
    )
    for _, word in ipairs({ "LLVM " .. h.major, "nvcc", "PassesAll", "Autophase", "IrInstructionCountOz", "patience" }) do
      h.contains(h.ok("/", "info"), word)
    end
  end)

  it("is not needed: stock Lua loads the module", function()
    if os.getenv("LOPE_SANITIZE") then
      return pending("stock Lua has no sanitizer runtime")
    end
    local script = 'print(require("lope").tune({ objective = "instcount", tuner = "greedy", evals = 9 }).evaluations)'
    assert.equal("9\n", h.output({ "lua5.4", "-e", script }, { environment = h.LUA_PATHS, directory = "/" }))
  end)
end)
