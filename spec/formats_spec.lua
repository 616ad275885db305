-- spec/data/formats/N holds files as format N wrote them. They are never written again.
local h = require("spec.support")
local json = require("lope.util.json")
local lope = require("lope")

local function samples()
  local copy = h.folder() .. "/samples"
  h.output({ "cp", "-r", h.data("formats/1"), copy })
  return copy
end

describe("format 2 of a state's comment", function()
  it("opens, and gives the state's level and actions", function()
    local env <close> = lope.make("llvm", { jobs = 1 })
    env:apply(assert(lope.states.read(h.data("formats/2/states.csv")))[1])
    assert.same(
      { "starter-v0/sort", "-O3", "sroa", "gvn" },
      { env.benchmark.name, env.options.level, table.unpack(env.actions) }
    )
  end)
end)

for _, format in ipairs({ 2, 3 }) do
  describe("format " .. format, function()
    it("opens as a tuning file, whose images and units still build as recorded", function()
      if h.major ~= 22 then
        return pending("its edits are for LLVM 22")
      end
      local folder = h.folder() .. "/project"
      h.output({ "cp", "-r", h.data(("formats/%d/project"):format(format)), folder })
      local written = h.read(folder .. "/lope-tuning.json"):gsub("LLVM 22[%d.]*", lope.make("llvm").compiler_version)
      local tuning = json.decode(h.read(h.write(folder .. "/lope-tuning.json", written)))
      local environment = { "LOPE_STRICT=1", "PATH=" .. h.prefix .. "/bin:" .. os.getenv("PATH") }
      local result = h.run({ "sh", "build.sh" }, { directory = folder, environment = environment })
      assert.same({ true, "" }, { result.ok, result.stderr })
      for _, image in ipairs(tuning.images) do
        assert.equal(image.best, h.size(folder .. "/" .. image.file))
      end
    end)
  end)
end

describe("format 1", function()
  it("opens as a result, with its state and its final configuration", function()
    local folder = samples()
    assert.same(
      { 1, 9 },
      { lope.report(folder .. "/tune").count, lope.states.read(folder .. "/tune/results.csv")[1].reward }
    )
    assert.equal(1, h.tune("--env bowl.lua --evals 2 --seed-config tune/final_config.json", folder).best)
  end)

  it("opens as trials, none of which is measured again", function()
    local folder = samples()
    h.write(
      folder .. "/bowl.lua",
      (h.read(folder .. "/bowl.lua"):gsub("return c.n", "io.stderr:write('measured ') %0"))
    )
    local _, said = h.ok(folder, "tune --env bowl.lua --evals 12 --out tune --resume")
    local result = h.json(folder .. "/tune/result.json")
    assert.same({ 1, 12, 1 }, { result.best, result.evaluations, result.failed })
    assert.equal(2, select(2, said:gsub("measured", ""))) -- The baseline, and the final check.
    assert.same(h.json(h.data("formats/1/tune/failures.json")), h.json(folder .. "/tune/failures.json"))
  end)

  it("opens as an experiment", function()
    local report = lope.report(h.data("formats/1/experiment"), { score = "ratio" })
    local details = h.json(h.data("formats/1/experiment/details-001.json"))
    assert.same({ 1, 1, "error: no idea" }, { report.count, report.failures, report.problems[1].message })
    assert.near(details.baseline / details.best, report.geomean, 1e-12)
  end)

  it("opens as a tuning file, whose digests and edits still hold", function()
    if h.major ~= 22 then
      return pending("its edits are for LLVM 22")
    end
    local folder = samples() .. "/project"
    local tuning = h.json(folder .. "/lope-tuning.json")
    tuning.compiler = lope.make("llvm").compiler_version
    h.write(folder .. "/lope-tuning.json", json.pretty(tuning))
    local _, said = h.ok(folder, { "cc", h.clang, "-O2", "-c", "loops.c" })
    h.contains(said, "finish:iroutliner is left out: it is withdrawn")
    assert.is_nil(said:find("untuned"))
    assert.equal(tuning.units[1].best, h.size(folder .. "/loops.o"))
  end)

  it("opens as a pack, and as what is installed", function()
    local folder = samples()
    local LIST =
      'local set = %s for uri in set:uris() do print(uri, lope.make("llvm", { benchmark = uri }):observe("size") > 0) end'
    local archive =
      'lope.datasets.tar({ name = "archive-v0", urls = { "file:///gone" }, suffix = ".c", sha256 = "%s" })'
    local options = { environment = { "LOPE_HOME=" .. folder .. "/home" } }
    for name, set in pairs({
      ["sample-v0"] = 'lope.datasets.get("sample-v0")',
      ["archive-v0"] = archive:format(
        h.json(folder .. "/home/data/datasets/benchmark/archive-v0/installed.json").sha256
      ),
    }) do
      assert.equal("benchmark://" .. name .. "/zero\ttrue\n", (h.ok(folder, { "-e", LIST:format(set) }, options)))
    end
    h.contains(
      h.ok(folder, "datasets add sample-v0.tar.gz", { environment = { "LOPE_HOME=" .. h.folder() } }),
      "1 program,"
    )
  end)

  it("opens as a log of transitions, and takes more", function()
    local path = samples() .. "/transitions.sqlite"
    local env = lope.wrappers.sqlite_logger(lope.make("llvm"), path)
    env:reset()
    env:step("gvn")
    env:close()
    local database <close> = require("lope.util.database").open(path, 1)
    assert.same(
      { { actions = '["sroa"]' }, { actions = '["gvn"]' } },
      database:run("SELECT actions FROM Transitions ORDER BY id")
    )
  end)
end)
