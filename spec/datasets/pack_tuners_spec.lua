-- Tuners that come in a pack, with and without trust.
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("a pack", function()
  local function elsewhere()
    return { environment = { "LOPE_HOME=" .. h.folder() } }
  end
  local function best(folder, home, arguments)
    h.ok(folder, "tune " .. arguments, home)
    local result = h.json(folder .. "/lope-out/result.json")
    return { result.best, result.actions or result.configuration, lists.pluck(result.history, "cost") }
  end

  local trained
  --- A new folder with the pack that the example trains, in `learned`.
  local function with_learned()
    if not trained then
      trained = h.folder()
      h.ok(trained, { h.root .. "/scripts/examples/learned/train.lua", "learned" })
    end
    local folder = h.folder()
    h.output({ "cp", "-r", trained .. "/learned", folder })
    return folder
  end

  it("carries a learned tuner, which gives one result in another home, trusted or not", function()
    local folder, here, there = with_learned(), elsewhere(), elsewhere()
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
    local folder, home = with_learned(), elsewhere()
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
    for _, tuner in ipairs(lope.tuners()) do
      files["p/tuners/" .. tuner.name .. ".lua"] = h.read("tuners/" .. tuner.name .. ".lua")
    end
    -- One process runs them all, so that the two searches of a pair share their builds.
    files["compare.lua"] = [[
      local lists, lope = require("lope.util.lists"), require("lope")
      local env <close> = lope.make("llvm", { benchmark = "p-v0/loops" })
      local function outcome(objective, tuner)
        env:reset()
        local result = lope.tune({ env = env, objective = objective, tuner = tuner, evals = 8 })
        return { result.best, result.actions or result.configuration, lists.pluck(result.history, "cost") }
      end
      local found = {}
      for _, tuner in ipairs(lope.tuners()) do
        local objective = lists.index(tuner.searches).configuration and tuner.name ~= "refine" and "size" or "instcount"
        found[tuner.name] = { outcome(objective, tuner.name), outcome(objective, "p-v0:" .. tuner.name) }
      end
      lope.json.write("found.json", found)]]
    local folder, home = h.folder(files), elsewhere()
    h.ok(folder, "datasets add p", home)
    h.ok(folder, "compare.lua", home)
    local found = h.json(folder .. "/found.json")
    for _, tuner in ipairs(lope.tuners()) do
      assert.same(found[tuner.name][1], found[tuner.name][2], tuner.name)
    end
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
