-- What a researcher needs for figures that are fit to publish.
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("the research that failed:", function()
  h.cases("research", it, pending)
end)

describe("a report to publish", function()
  local folder
  setup(function()
    folder = h.folder({
      ["programs/one_%.c"] = h.read(h.data("tokens.c")),
      ["programs/two.c"] = h.read(h.data("fw_proto.c")),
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
