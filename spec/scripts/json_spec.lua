local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local ROWS =
  "benchmark,reward,walltime,commandline\nbenchmark://starter-v0/sort,9.5,1.0,opt -sroa input.bc -o output.bc\n"

describe("--json", function()
  local folder = h.folder({
    ["f.c"] = "int f(int x) { return x * 3; }",
    ["wrong.csv"] = ROWS,
    ["one.lua"] = 'return { objective = "instcount", benchmarks = { "f.c" }, tuners = { "random" }, evals = 2 }',
  })
  local function printed(arguments, status)
    local result = h.lope(folder, arguments .. " --json")
    assert.equal(status or 0, result.status, result.stderr)
    return lope.json.decode(result.stdout)
  end

  it("is all that info and datasets print", function()
    assert.is_truthy(lists.index(lists.pluck(printed("info").observation_spaces, "name")).Autophase)
    assert.equal("benchmark://starter-v0", printed("datasets").datasets[1].name)
    assert.is_truthy(lists.index(printed("datasets list starter-v0").benchmarks)["benchmark://starter-v0/sort"])
    assert.equal("passes:FUNCTION", printed("tune f.c --print-space").families[1].name)
  end)

  it("is all that an experiment and a validation print, even one that fails", function()
    assert.equal(1, printed("experiment one.lua --out one --jobs 1").report.count)
    assert.equal(1, printed("validate one --jobs 1").valid)
    h.contains(printed("validate wrong.csv --jobs 1", 1).results[1].message, "but the replay gives")
  end)
end)

describe("a report without gnuplot", function()
  it("has its tables, and says what is missing", function()
    local folder = h.folder({ ["rows.csv"] = ROWS })
    local result = h.lope(folder, "report rows.csv --html r.html --csv r.csv", { environment = { "PATH=" .. folder } })
    assert.equal(0, result.status, result.stderr)
    h.contains(result.stderr, "gnuplot is not installed")
    assert.matches("plots are missing.*starter%-v0/sort", fs.read(folder .. "/r.html"))
    h.contains(fs.read(folder .. "/r.csv"), "starter-v0/sort")
  end)
end)
