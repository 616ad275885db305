local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("the research that failed:", function()
  h.cases("research", it, pending)
end)

describe("a winner", function()
  local folder, result
  setup(function()
    folder = h.folder({ ["a<b>.c"] = h.read("datasets/starter-v0/interpreter.c") })
    result = h.tune({ "a<b>.c", "--evals", "40" }, folder)
  end)
  local function session(input)
    return h.ok(folder, {}, { input = input })
  end

  it("is explained by part, function and setting, each of which earns a byte", function()
    local explained = lope.json.decode((h.ok(folder, "explain --json")))
    assert.same({ result.baseline, result.best }, { explained.baseline, explained.best })
    assert.equal(result.best, explained.parts[1].after + explained.parts[2].after + explained.parts[3].after)
    assert.same(lists.keys(result.configuration), lists.keys(lists.index(lists.pluck(explained.settings, "name"))))
    for _, setting in ipairs(explained.settings) do
      assert.is_true(setting.bytes > 0 and #setting.description > 10, setting.name)
    end
    assert.is_true(explained.functions[1].after < explained.functions[1].before)
  end)

  it("is explained on one page, where names stay text", function()
    h.contains(h.ok(folder, "explain lope-out --html why.html"), "Lost without each setting")
    local page = h.read(folder .. "/why.html")
    h.contains(page, "a&lt;b&gt;")
    h.contains(page, "<svg")
    assert.is_nil(page:find("a<b>", 1, true) or page:find("src=", 1, true))
  end)

  it("is loaded in the REPL, changed, saved and restored", function()
    local name = lists.keys(result.configuration)[1]
    local printed, said =
      session(("load lope-out\nunset %s\nsave less.lua\nsave less.o\nsave less\nsizes main\n"):format(name))
    assert.equal("", said)
    local first, second = printed:match("size (%d+).-size (%d+) %(%+")
    assert.same({ result.best, h.size(folder .. "/less.o") }, { tonumber(first), tonumber(second) })
    assert.equal(tonumber(second), h.json(folder .. "/less/result.json").best)
    local value = require("lope.parameters").show(result.configuration[name])
    h.contains(
      session(("load less.lua\nset '%s=%s'\n"):format(name, value):gsub("=true'", "'")),
      ("size %d (-"):format(result.best)
    )
  end)

  it("is saved as a state that validates, and never over its own figures", function()
    local _, said = session("load lope-out\nsave one.csv\nsave lope-out/result.json\nrank\n")
    assert.matches("holds more than settings.*made by settings", said)
    assert.equal(result.best, h.json(folder .. "/lope-out/result.json").best)
    assert.near(result.baseline / result.best, lope.states.read(folder .. "/one.csv")[1].reward, 1e-5)
    h.ok(folder, "validate one.csv")
  end)

  it("takes an option by its bare name, and says which way that decides", function()
    local printed = session("benchmark starter-v0/sort\nset codegen:-disable-machine-cse\nsettings\n")
    h.contains(printed, "instructions are removed: no.")
  end)

  it("has a diff that names the function of each hunk", function()
    assert.matches("\n@@[^\n]* main\n", (session("load lope-out\ndiff asm main\n")))
  end)

  it("is a state that an environment takes", function()
    local env <close> = lope.make("llvm", { benchmark = folder .. "/a<b>.c" })
    env:reset()
    env:apply(lope.states.read(folder .. "/lope-out/results.csv")[1])
    assert.equal(result.best, env:observe("size"))
  end)
end)

describe("every edit", function()
  it("has a description", function()
    local env <close> = lope.make("llvm")
    env:reset()
    for _, parameter in ipairs(env.parameters) do
      assert.is_true(#(env.parameters:describe(parameter.name) or "") > 10, parameter.name)
    end
  end)
end)

describe("a flag search's winner", function()
  it("has no flag that changes no byte", function()
    local _, out = h.tune("starter-v0/sort --env gcc --evals 16")
    local explained = lope.explain(out)
    assert.is_true(#explained.settings > 0)
    for _, setting in ipairs(explained.settings) do
      assert.is_true(setting.bytes > 0, setting.name)
    end
  end)
end)

describe("a report to publish", function()
  local folder
  setup(function()
    folder = h.folder({
      ["programs/one_%.c"] = h.read("datasets/starter-v0/sort.c"),
      ["programs/two.c"] = h.read("datasets/starter-v0/graph.c"),
      ["e.lua"] = 'return { objective = "instcount", benchmarks = { "programs/*.c" }, tuners = { "random", "refine" }, replicas = 2, seed = 7, evals = 12 }',
    })
    h.ok(folder, "experiment e.lua --out out")
  end)

  it("compares tuners in pairs, by benchmark and not by seed", function()
    local report = lope.report(folder .. "/out")
    local pair = report.pairs[1]
    assert.same({ 8, 1, 2 }, { report.count, #report.pairs, pair.wins + pair.ties + pair.losses })
    assert.is_true(report.tuners[1].own_geomean < report.tuners[1].geomean and report.tuners[1].stood > 0)
  end)

  it("is exported with its method, and with names as text", function()
    h.ok(folder, "report out --markdown t.md --latex t.tex --html t.html")
    h.contains(h.read(folder .. "/t.md"), "one\\_%")
    h.contains(h.read(folder .. "/t.tex"), "one\\_\\%")
    for _, fact in ipairs({ "12 ", "seed", "LLVM " .. h.major, "evaluations" }) do
      h.contains(h.read(folder .. "/t.html"), fact)
    end
  end)
end)

describe("a dataset's split", function()
  it("is seeded, and leaves no program out or in both", function()
    local dataset = lope.datasets.get("starter-v0")
    for seed = 1, 20 do
      local train, test = dataset:split({ test = 0.25, seed = seed })
      assert.same({ 6, 2, 8 }, { #train, #test, #lists.keys(lists.index(lists.join(train, test))) })
      assert.same({ train, test }, { dataset:split({ test = 0.25, seed = seed }) })
    end
    assert.are_not.same({ dataset:split({ test = 0.5, seed = 1 }) }, { dataset:split({ test = 0.5, seed = 2 }) })
  end)
end)

describe("a pack", function()
  local function elsewhere()
    return { environment = { "LOPE_HOME=" .. h.folder() } }
  end
  local function best(folder, home, arguments)
    h.ok(folder, "tune " .. arguments, home)
    local result = h.json(folder .. "/lope-out/result.json")
    return { result.best, result.actions or result.configuration, lists.pluck(result.history, "cost") }
  end

  it("carries a learned tuner, which gives one result in another home, trusted or not", function()
    local folder, here, there = h.folder(), elsewhere(), elsewhere()
    h.ok(folder, { h.root .. "/scripts/examples/learned/train.lua", "learned" })
    h.ok(folder, "datasets pack learned")
    h.ok(folder, "datasets add learned --trust", here)
    h.ok(folder, "datasets add learned-v0.tar.gz", there)
    local program = h.ok(folder, "datasets list learned-v0", there):match("learned%-v0/%w+")
    local arguments = program .. " --objective instcount --tuner learned-v0:policy --evals 60"
    local found = best(folder, here, arguments)
    assert.same(found, best(folder, there, arguments))
    assert.is_true(#found[3] > 2)
  end)

  it("whose weights have changed does not resume an experiment", function()
    local folder, home = h.folder(), elsewhere()
    h.ok(folder, { h.root .. "/scripts/examples/learned/train.lua", "learned" })
    h.ok(folder, "datasets add learned", home)
    local experiment = [[return { benchmarks = "starter-v0/sort", objective = "instcount", evals = 2,
      tuners = { "learned-v0:policy" } }]]
    h.write(folder .. "/e.lua", experiment)
    h.ok(folder, "experiment e.lua --out runs", home)
    h.write(folder .. "/learned/weights.json", "{}")
    h.ok(folder, "datasets add learned", home)
    h.refuses(1, "'tuners' has changed", folder, "experiment e.lua --out runs --resume", home)
  end)

  it("runs a copy of each built-in tuner untrusted, with the same result", function()
    local files = { ["p/dataset.lua"] = 'return { name = "p-v0" }', ["p/loops.c"] = h.read(h.data("plain_loops.c")) }
    local names = lists.pluck(lope.tuners(), "name")
    for _, name in ipairs(names) do
      files["p/tuners/" .. name .. ".lua"] = h.read("tuners/" .. name .. ".lua")
    end
    local folder, home = h.folder(files), elsewhere()
    h.ok(folder, "datasets add p", home)
    require("lope.process").map(lope.tuners(), function(tuner)
      local objective = lists.index(tuner.searches)["configuration"] and tuner.name ~= "refine" and "size"
        or "instcount"
      local arguments = ("p-v0/loops --evals 8 --objective %s --tuner "):format(objective)
      assert.same(
        best(h.folder(), home, arguments .. tuner.name),
        best(h.folder(), home, arguments .. "p-v0:" .. tuner.name),
        tuner.name
      )
    end)
  end)

  it("lets its tuner read nothing outside it", function()
    local tuner = 'local lope = require("lope") lope.pack.read(%q) return { run = function() end }'
    local folder, home = h.folder({ ["p/dataset.lua"] = 'return { name = "p-v0" }', ["p/a.c"] = "int a;" }), elsewhere()
    h.write(folder .. "/p/tuners/up.lua", tuner:format("../installed.json"))
    h.ok(folder, "datasets add p", home)
    for _, trust in ipairs({ "", " --trust" }) do
      h.refuses(1, "../installed.json", folder, "tune p-v0/a --evals 2 --tuner p-v0:up" .. trust, home)
    end
  end)
end)
