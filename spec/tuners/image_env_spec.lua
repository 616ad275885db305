-- The image as an environment.
local board = require("spec.support.board")
local core = require("lope.core")
local fs = require("lope.util.fs")
local h = require("spec.support")
local host = require("lope.sandbox.host")
local lists = require("lope.util.lists")
local lope = require("lope")

--- The size of the image that the user's own command builds now.
local function rebuilt(folder, name)
  h.output({ "sh", "build.sh", name or "fw" }, { directory = folder })
  return h.size(("%s/%s.elf"):format(folder, name or "fw"))
end

--- Probes a function, then changes it, and one unit if there are any. It raises if a step fails.
local PROBING = [[
return {
  searches = { "configuration" },
  run = function(env, run)
    local base, cost, details = run:best()
    assert(details.parts.checksum > 0 and env:observe("SizeByRegion").FLASH.size == 65536)
    local found
    for _, info in ipairs(run:functions(base)) do
      found = info.name == "checksum" and info or found
    end
    local setting = { ["passes:checksum"] = found.steps[1] }
    local probed = run:evaluate({ { of = "checksum" }, { of = "checksum", settings = setting } })
    assert(probed[1] == details.parts.checksum and probed[2] < cost, "the probes are wrong")
    assert(run:evaluate({ run.space:with(base, setting) })[1] < math.huge, "the function's setting fails")
    for unit in pairs(details.units or {}) do
      local name = "@" .. unit .. ":drop:gvn"
      assert(env.parameters:find(name), "a unit's setting is unknown")
      local costs, more = run:evaluate({ run.space:with(base, { [name] = true }) })
      assert(costs[1] < math.huge and more[1].units[unit] > 0, "the unit's setting fails")
    end
    run:save("units.txt", details.units and "some" or "none")
  end,
}]]

for toolchain, units in pairs({ clang = "some", lto = "none" }) do
  describe("the image environment, with " .. toolchain .. ",", function()
    local options, env = board.options(toolchain), nil
    local folder = options.directory
    lazy_setup(function()
      env = lope.make("image", options)
    end)
    lazy_teardown(function()
      env:close()
    end)

    it("observes the user's own image, and then a configuration's", function()
      env:reset()
      local baseline, before = h.size(folder .. "/fw.elf"), env:observe("SizeByFunction")
      assert.same({ FLASH = { used = baseline, size = 65536 }, RAM = { used = 68, size = 8192 } }, env:observe("SizeByRegion"))
      local sizes = env:evaluate({ env.parameters:configuration(), env.parameters.portfolio[1] }, "size")
      assert.same({ baseline, baseline }, { sizes[1], env:observe("size") })
      assert.is_true(sizes[2] < baseline)

      env:configure(env.parameters.portfolio[1])
      assert.same({ sizes[2], sizes[2] }, { env:observe("size"), env:observe("SizeByRegion").FLASH.used })
      assert.is_true(env:observe("SizeByFunction").checksum < before.checksum)
      assert.equal(sizes[2], h.size(h.write(h.folder() .. "/observed.elf", env:observe("Image"))))
      h.contains(env:observe("Assembly"), ".type checksum")
    end)

    it("generates one function's code with options of its own, in the search and in the user's build", function()
      local own = { ["own:checksum"] = "-regalloc=basic" }
      local images, failures = env:evaluate({ own, { ["own:checksum"] = "none" } }, "Image")
      assert.same({}, failures)
      assert.is_true(images[1] ~= images[2])
      env.compiler.save(env.parameters:check(own))
      assert.equal(env:evaluate({ own }, "size")[1], rebuilt(folder))
    end)

    for kind, tuner in pairs({ ["a user's file"] = h.write(folder .. "/mine.lua", PROBING), ["a pack's tuner"] = false }) do
      it("gives " .. kind .. " probes and details, and builds what it found", function()
        local out = h.folder()
        local result = lope.tune({ env = env, tuner = tuner or host.tuner(PROBING, "pack"), evals = 20, out = out })
        assert.equal(units, h.read(out .. "/model/units.txt"))
        assert.is_true(result.best < result.baseline)
        assert.equal(result.best, rebuilt(folder))
      end)
    end
  end)
end

describe("an image that gcc builds", function()
  local options, env = board.options("gcc"), nil
  lazy_setup(function()
    env = lope.make("image", options)
  end)
  lazy_teardown(function()
    env:close()
  end)

  local function expect_search(tuner, evals)
    os.remove(options.directory .. "/lope-tuning.json")
    local result = lope.tune({ env = env, tuner = tuner, evals = evals })
    assert.is_true(result.evaluations > 2 and result.best < result.baseline)
    assert.equal(0, result.failed)
    assert.equal(result.best, rebuilt(options.directory))
  end

  for _, tuner in ipairs(lope.tuners()) do
    if lists.index(tuner.searches).configuration then
      it("is searched by " .. tuner.name, function()
        expect_search(tuner.name, 4)
      end)
    end
  end

  it("is searched unit by unit from the sandbox", function()
    expect_search(host.tuner(h.read("tuners/units.lua"), "pack"), 10)
  end)

  it("refuses a tuner of sequences", function()
    h.raises("configuration", lope.tune, { env = env, tuner = "greedy", evals = 2 })
  end)
end)

describe("an image environment", function()
  it("keeps its files while a fork needs them, and no longer", function()
    local root = core.scratch()
    local before, env = fs.list(root), lope.make("image", board.options("lto"))
    local project = env.compiler.project
    before = lists.join(before, { fs.name(project.image.graph.root) })
    local twin = env:fork()
    env:close()
    env:close()
    assert.is_number(twin:evaluate({ twin.parameters.portfolio[1] }, "size")[1])
    twin:close()
    assert.same({}, lists.difference(fs.list(root), before))
  end)

  it("generates merged code in the units' code model, which the link does not name", function()
    local folder = board.options("lto").directory
    local cc = ("%s cc %s --target=riscv64-unknown-elf -flto -O2"):format(require("lope.process").lope, h.clang)
    local build = ("%s -mcmodel=medany -c main.c sums.c && %s -nostdlib -fuse-ld=lld -T link.ld main.o sums.o -o fw.elf")
    h.write(folder .. "/link.ld", (h.read(folder .. "/link.ld"):gsub("= 0,", "= 0x80000000,"):gsub("0x2000", "0x9000")))
    local env <close> = lope.make("image", { build = build:format(cc, cc), image = "fw.elf", directory = folder })
    assert.same({}, env.compiler.project.image.reasons)
    assert.equal("merged", env.compiler.save({ level = "size" }).entries.image.way)
  end)

  it("takes --tuner and --set, and with --resume measures nothing twice", function()
    local folder = board.options("gcc").directory
    local function tune(more)
      h.ok(folder, "tune --build 'sh build.sh fw' --image fw.elf --tuner listed.lua --evals 9 --out out " .. more)
      local database <close> = require("lope.util.database").open(folder .. "/out/trials.sqlite", 1, {})
      return database:run("SELECT id, seconds, candidate FROM trials WHERE candidate LIKE '%@%' ORDER BY id")
    end
    h.write(folder .. "/listed.lua", [[
      return { searches = { "configuration" }, options = { count = 0 }, run = function(_, run)
        for i = 1, run.options.count do
          assert(run:evaluate({ { [({ "@main.c", "@sums.c" })[i] .. ":-fgcse"] = "off" } })[1] < math.huge)
        end
      end }]])
    local first = tune("--set count=1")
    local second = tune("--set count=2 --resume")
    assert.same({ 1, 2 }, { #first, #second })
    assert.same(first[1], second[1])
  end)
end)

describe("a variable that the linker script has no rule for", function()
  local function placed_in(section)
    local symbol = { name = "count", kind = "object", origin = "a.o", piece = { name = section, output = section } }
    local layout = { flags = 0, entry = 0, sections = {} }
    return { image = { layout = layout }, symbols = { count = symbol }, functions = {}, undefined = {}, tables = {} }
  end

  it("may be in a merged group of another number, but in no other section", function()
    local difference, old = require("lope.build.placement").difference, placed_in(".bss..L_MergedGlobals.245")
    assert.is_nil(difference(placed_in(".bss..L_MergedGlobals.8"), old, { bitcode = {} }))
    h.contains(difference(placed_in(".bss.fast"), old, { bitcode = {} }), "count lies in .bss.fast")
  end)
end)
