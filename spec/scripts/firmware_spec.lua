-- The firmware of scripts/examples, built by its own Makefile and booted in QEMU.
local fs = require("lope.util.fs")
local h = require("spec.support")
local logger = require("spec.support.logger")

local must, sh = logger.must, logger.sh

local function tune(folder, build, image, ...)
  return h.ok(folder, h.join({ "tune", "--build", build, "--image", image }, { ... }), { environment = { logger.PATH } })
end

--- A copy of a folder in a new place, whose path has a space.
local function copy_of(folder)
  local copy = fs.make_folder(h.folder() .. "/a checkout")
  h.output({ "cp", "-r", folder .. "/.", copy })
  return copy
end

--- The example firmware, with one small program that calls the C library in place of its six large ones.
--- The specs of the manual tune the whole.
local function firmware()
  local folder = copy_of("scripts/examples/firmware")
  local function replace(name, pattern, replacement)
    local changed, count = h.read(folder .. "/" .. name):gsub(pattern, replacement)
    assert.equal(1, count, pattern)
    h.write(folder .. "/" .. name, changed)
  end
  replace("Makefile", "\nPROGRAMS = [^\n]*", "\nPROGRAMS = ranks")
  replace("Makefile", "\nSTARTER = [^\n]*", "\nSTARTER = .")
  replace("board.c", "int failed = .-;", "int run_ranks(void);\n  int failed = run_ranks();")
  h.output({ "cp", h.data("ranks.c"), h.data("ranks.out"), folder })
  return folder
end

describe("a firmware", function()
  local function make(toolchain, lto, launcher)
    return ("make -s CLANG=%s TOOLCHAIN=%s LTO=%s LAUNCHER='%s'"):format(h.clang, toolchain, lto, launcher or "lope cc")
  end

  for _, case in ipairs({ { "gcc", "-flto" }, { "gcc", "" }, { "clang", "" } }) do
    it(("gets smaller with %s %s, and boots"):format(case[1], case[2]), function()
      local folder, build = firmware(), make(case[1], case[2])
      local printed = tune(folder, build .. " -B", "firmware.elf", "--evals", "2")
      local before = h.size(folder .. "/firmware.elf")
      assert.equal("", select(2, must(folder, build .. " -B test")))
      assert.is_true(h.size(folder .. "/firmware.elf") < before, printed)
      assert.matches(("flash +%d +%d "):format(before, h.size(folder .. "/firmware.elf")), printed)
      h.contains(printed, "qsort")
    end)
  end

  describe("tuned with clang -flto", function()
    local BUILD = make("clang", "-flto")
    local folder, printed, plain, tuned
    setup(function()
      folder = firmware()
      must(folder, make("clang", "-flto", ""))
      plain = h.size(folder .. "/firmware.elf")
      printed = tune(folder, BUILD .. " -B", "firmware.elf", "--evals", "8", "--check", BUILD .. " test")
      assert.equal(plain, h.size(folder .. "/firmware.elf"))
      must(folder, BUILD .. " -B test && llvm-objcopy-" .. h.major .. " -O binary firmware.elf flash.bin")
      tuned = h.size(folder .. "/firmware.elf")
    end)

    it("is smaller, as the summary says", function()
      assert.is_true(tuned < plain)
      assert.matches(("flash +%d +%d "):format(plain, tuned), printed)
      h.contains(printed, "the audit and the check pass")
      assert.matches("Speed +not measured", printed)
      assert.matches("Library .*qsort %d+", printed)
    end)

    it("has the same bytes in another folder, after a comment and an unused definition", function()
      local copy = copy_of(folder)
      h.write(copy .. "/console.c", "/* A comment. */\n" .. h.read(copy .. "/console.c"))
      h.write(copy .. "/Makefile", h.read(copy .. "/Makefile") .. "CFLAGS += -DGIT_REV=7\n")
      assert.equal("", select(2, must(copy, BUILD .. " -B", { "LOPE_STRICT=1" })))
      must(copy, "llvm-objcopy-" .. h.major .. " -O binary firmware.elf flash.bin")
      assert.is_true(h.read(copy .. "/flash.bin") == h.read(folder .. "/flash.bin"))
    end)

    it("stays tuned after an edit, with one line, and under LOPE_STRICT fails without its settings", function()
      local copy = copy_of(folder)
      h.write(copy .. "/board.c", (h.read(copy .. "/board.c"):gsub("PERIOD = 250", "PERIOD = 200")))
      local _, said = must(copy, BUILD .. " -B && " .. BUILD .. " test")
      assert.matches("^lope: [^\n]*board.c: its source or a header has changed[^\n]*\n$", said)
      assert.is_true(h.size(copy .. "/firmware.elf") < plain)
      assert.is_false(sh(copy, make("clang", "") .. " -B", { "LOPE_STRICT=1" }).ok)
    end)

    it("stays tuned when a function with options of its own is inlined away", function()
      local copy, json = copy_of(folder), require("lope").json
      local file = copy .. "/lope-tuning.json"
      h.write(file, (h.read(file):gsub('"edits": ?{', '%0"own:put_number":"-disable-lsr=true",', 1)))
      assert.is_truthy(json.decode(h.read(file)))
      must(copy, BUILD .. " -B && " .. BUILD .. " test", { "LOPE_STRICT=1" })
      assert.is_nil(require("lope.object").read(h.read(copy .. "/firmware.elf")).functions.put_number)
      assert.is_true(h.size(copy .. "/firmware.elf") < plain)
    end)

    it("is explained from its tuning file", function()
      local explained = require("lope").json.decode((h.ok(folder, "explain lope-tuning.json --json --time 3")))
      assert.same({ plain, tuned }, { explained.baseline, explained.best })
      assert.is_true(#explained.settings > 0 and #explained.files > 1)
    end)

    it("keeps its settings when a new winner fails the check", function()
      local copy = copy_of(folder)
      local check = ("%s && test $(llvm-size-%d firmware.elf | awk 'NR == 2 { print $1 + $2 }') -ge %d"):format(
        BUILD,
        h.major,
        tuned
      )
      tune(copy, BUILD .. " -B", "firmware.elf", "--evals", "12", "--seed", "5", "--check", check)
      must(copy, BUILD .. " -B")
      assert.equal(tuned, h.size(copy .. "/firmware.elf"))
    end)
  end)

  it("keeps within a limit, and reports what it measures", function()
    local folder, build = firmware(), make("clang", "-flto")
    local measure = make("clang", "-flto", "") .. " -o firmware.elf run"
    local function ticks()
      must(folder, build .. " -B")
      return tonumber(must(folder, measure):match("ticks (%d+)"))
    end
    local before = ticks()
    local printed =
      tune(folder, build .. " -B", "firmware.elf", "--evals", "8", "--measure", measure, "--limit", "ticks=+1%")
    assert.matches("ticks[^\n]*" .. before, printed)
    assert.is_true(ticks() <= before * 1.01)
    local own, tuned = printed:match("flash +(%d+) +(%d+)")
    assert.is_true(tonumber(tuned) < tonumber(own), printed)
  end)

  it("is left as the user built it after a kill during the check", function()
    local folder, build = firmware(), make("clang", "-flto")
    must(folder, build .. " -B && cp ranks.o own.o")
    local check = "cmp -s ranks.o own.o || { touch waiting; sleep 100; }"
    local arguments = { "tune", "--build", build .. " -B", "--image", "firmware.elf", "--evals", "2", "--check", check }
    local handle <close> = h.start(folder, arguments, { environment = { logger.PATH } })
    h.wait_until(function()
      return h.exists(folder .. "/waiting")
    end, { handle })
    h.signal(handle:id(), "KILL")
    h.finish(handle)
    h.wait_until(function()
      return sh(folder, "cmp ranks.o own.o").ok
    end)
    must(folder, build .. " test")
  end)
end)
