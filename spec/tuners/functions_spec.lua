local batches = require("lope.batches")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local SOURCE = h.data("tokens.c")

local BASIC, NO_LSR = "-regalloc=basic", "-disable-lsr=true"

--- An objective whose costs are known. Probes of a, b and c gain by one option, and those of d by another.
--- In the whole, c loses by it, as it would by losing outlined code.
local function staged()
  local gains = { a = { [BASIC] = 20 }, b = { [BASIC] = 20 }, c = { [BASIC] = 20 }, d = { [NO_LSR] = 30 } }
  local function batch(list, measure)
    return batches.map(batches.serial(#list, tonumber), function(i)
      return measure(list[i])
    end)
  end
  local function probe(asked)
    return 100 - (gains[asked.of][asked.settings["own:" .. asked.of]] or 0)
  end
  local function whole(configuration)
    local parts = {}
    for name in pairs(gains) do
      parts[name] = name == "c" and configuration["own:c"] and 110 or probe({ of = name, settings = configuration })
    end
    return parts.a + parts.b + parts.c + parts.d, nil, { parts = parts }
  end
  local prober = {
    functions = function()
      return lists.map(lists.keys(gains), function(name)
        return { name = name, instructions = 100, steps = { "gvn" }, traits = {}, options = { BASIC, NO_LSR } }
      end)
    end,
    share = function()
      return 0
    end,
    submit = function(_, probes)
      return batch(probes, probe)
    end,
  }
  return {
    name = "staged",
    unit = "",
    baseline = 400,
    kinds = { "configuration" },
    tuner = "functions",
    confirm_seconds = 0,
    measure = tonumber,
    prober = function()
      return prober
    end,
    submit = function(list)
      return batch(list, whole)
    end,
    confirm = function(configuration)
      return { cost = whole(configuration or {}), files = {}, state = { commandline = "" } }
    end,
  }
end

describe("a search by function", function()
  it("gives a result that stock tools rebuild, with valid debug information", function()
    local result, out = h.tune({ SOURCE, "--evals", "30", "--tuner", "functions", "--run", "{}", "--", "-g" })
    assert.is_true(result.probes > 0 and result.best < result.baseline)
    h.output({ "sh", out .. "/replay.sh", out .. "/again.o" })
    assert.is_true(h.read(out .. "/again.o") == h.read(out .. "/tuned.o"))
    -- An object of several parts has debug sections for each, which only a link puts together.
    h.output({ h.clang, "-fuse-ld=lld", out .. "/again.o", "-o", out .. "/again" })
    h.output({ lope.llvm_tool("llvm-dwarfdump"), "--verify", out .. "/again" })
  end)

  it("keeps the sets of options that gain most, as many as it may, and only where they pay in the whole", function()
    local source = h.write(h.folder() .. "/four.c", (("abcd"):gsub(".", "int %0(int x) { return x * 7; }\n")))
    local function sets(objects)
      local options = { module = 0, inlining = 0, objects = objects }
      local result = lope.tune({ benchmark = source, objective = staged, evals = 30, jobs = 1, options = options })
      return lists.map({ "a", "b", "c", "d" }, function(name)
        return result.configuration["own:" .. name] or ""
      end)
    end
    assert.same({ BASIC, BASIC, "", "" }, sets(1))
    assert.same({ BASIC, BASIC, "", NO_LSR }, sets(2))
  end)

  it("probes one function, at about the cost that it has in the whole", function()
    local probed, whole
    local function run(env, search)
      local base = search.space:start()
      local largest = lists.sort_by(search:functions(base), function(info)
        return -info.instructions
      end)[1]
      probed = search:evaluate({ { of = largest.name } })[1]
      whole = env:evaluate({ base }, "SizeByFunction")[1][largest.name]
    end
    lope.tune({ benchmark = "starter-v0/interpreter", evals = 5, tuner = { searches = { "configuration" }, run = run } })
    assert.near(whole, probed, whole / 5)
  end)

  it("ends, after a stop and --resume, where an unbroken one does", function()
    local arguments = { SOURCE, "--evals", "40", "--seed", "3" }
    local unbroken, folder = h.tune(arguments), h.folder()
    local handle <close> = h.start(folder, h.join({ "tune" }, arguments))
    h.wait_until(function()
      local ok, result = pcall(h.json, folder .. "/lope-out/result.json")
      return ok and result.best < result.baseline
    end, { handle })
    h.signal(handle:id(), "KILL")
    h.finish(handle)
    local resumed = h.tune(h.join(arguments, { "--resume" }), folder)
    assert.same({ unbroken.best, unbroken.configuration }, { resumed.best, resumed.configuration })
  end)
end)

describe("--keep", function()
  it("leaves a function the size that the baseline gives it", function()
    local read = require("lope.object").read
    local _, out = h.tune({ SOURCE, "--evals", "12", "--keep", "main" })
    assert.equal(
      read(h.read(h.compile(SOURCE, { "-Oz", "-c" }, "a.o"))).functions.main,
      read(h.read(out .. "/tuned.o")).functions.main
    )
  end)

  for env, edit in pairs({ llvm = "drop:gvn*", gcc = "-fgcse*", clang = "*inline-threshold*" }) do
    it("and --without warn of a pattern that names nothing, in " .. env, function()
      local keep = h.join(h.words("--keep main --keep *.c --keep mian"), { "--without=" .. edit, "--without=gnv" })
      local said = h.lope(h.folder(), h.join({ "tune", SOURCE, "--env", env, "--evals", "1" }, keep)).stderr
      local named = {}
      for option in said:gmatch("(%-%-%a+ '.-') names no") do
        table.insert(named, option)
      end
      assert.same({ "--keep 'mian'", "--without 'gnv'" }, named)
    end)
  end
end)

describe("a limit", function()
  local MEASURE = "echo text $(llvm-size-" .. h.major .. " {} | awk 'NR == 2 { print $1 }')"

  it("alone is refused, and a measurement alone is reported", function()
    h.refuses(2, "--measure", h.folder(), { "tune", SOURCE, "--limit", "text=+0%" })
    local result = h.tune({ SOURCE, "--evals", "6", "--measure", MEASURE })
    assert.equal("text", result.measurements[1].name)
  end)

  it("that even the baseline breaks is a failure", function()
    local arguments = { "tune", SOURCE, "--evals", "2", "--measure", MEASURE, "--limit", "text=1" }
    local result = h.run(h.join({ require("lope.process").lope }, arguments), { directory = h.folder() })
    assert.equal(1, result.status)
    h.contains(result.stderr, "nor is the baseline")
  end)

  it("that every gain breaks leaves the baseline", function()
    local inverse = "echo cost $((100000 - $(llvm-size-" .. h.major .. " {} | awk 'NR == 2 { print $1 }')))"
    local result = h.tune({ SOURCE, "--evals", "8", "--measure", inverse, "--limit", "cost=+0%" })
    assert.is_true(result.baseline - result.best < 16)
    assert.is_true(h.tune({ SOURCE, "--evals", "8" }).best < result.best - 16)
  end)
end)

describe("the objective runtime", function()
  it("searches edits that are made for speed", function()
    local result = h.tune({ SOURCE, "--run", "{}", "--objective", "runtime", "--evals", "4" })
    assert.matches("O3", result.baseline_name)
    assert.same({ 0, 4 }, { result.failed, result.evaluations })
    h.contains(h.ok(h.folder(), "tune starter-v0/matrix --objective runtime --print-space"), "unroll")
  end)
end)
