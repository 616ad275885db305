-- Life in a project once its image is tuned, and after a run that was stopped.
local fs = require("lope.util.fs")
local h = require("spec.support")
local lfs = require("lfs")
local lists = require("lope.util.lists")
local logger = require("spec.support.logger")

local GCC = logger.GCC .. " -O2"
local UNITS = logger.build(GCC)
local LINK = "lope cc " .. GCC .. " -nostdlib -T link.ld "
local PLAIN = logger.build(GCC, "")

describe("a tuned project", function()
  it("keeps its settings when the version in the image's name changes", function()
    local folder = logger.folder({ version = "1.2.3-4-gab12cd3" })
    local build = UNITS .. "; " .. LINK .. "start.o filter.o -o fw-$(cat version).elf"
    local result = logger.tune(folder, build, "--image", "fw-1.2.3-4-gab12cd3.elf")
    h.write(folder .. "/version", "1.10.0")
    logger.must(folder, build, { "LOPE_STRICT=1" })
    assert.equal(result.best, h.size(folder .. "/fw-1.10.0.elf"))
    logger.tune(folder, build, "--image", "fw-1.10.0.elf")
    assert.same({ "fw-1.10.0.elf" }, lists.pluck(h.json(folder .. "/lope-tuning.json").images, "file"))
  end)

  it("keeps the settings of each board, also where only a macro tells them apart", function()
    local folder, sizes = logger.folder(), {}
    local boards = { PLAIN, logger.build(GCC .. " -Dtaps=knobs", ""), (PLAIN:gsub("cortex%-m4", "cortex-m3")) }
    for i, build in ipairs(boards) do
      sizes[i] = logger.tune(folder, build, "--seed", tostring(i)).best
    end
    for i, build in ipairs(boards) do
      assert.equal("", select(2, logger.must(folder, build, { "LOPE_STRICT=1" })))
      assert.equal(sizes[i], h.size(folder .. "/fw.elf"))
    end
    assert.equal(3, #h.json(folder .. "/lope-tuning.json").images)
  end)

  it("remembers --keep, and names what stays untuned with its bytes", function()
    local folder = logger.folder()
    logger.tune(folder, PLAIN, "--keep", "start.c")
    local untuned = logger.tune(folder, PLAIN).untuned
    assert.same({ { files = { "start.c" }, reason = "--keep names it", bytes = h.size(folder .. "/start.o") } }, untuned)
  end)

  it("is built by an incremental make as by a clean one, after tuning and after the file changes", function()
    local folder = logger.folder({
      Makefile = ("CC = lope cc %s\nfw.elf: start.o filter.o\n\t$(CC) -nostdlib -T link.ld $^ -o $@\n"):format(GCC)
        .. "%.o: %.c\n\t$(CC) -MMD -c $<\n-include *.d\n",
    })
    local result = logger.tune(folder, "rm -f *.o; make -s")
    logger.must(folder, "make -s && make -q")
    assert.equal(result.best, h.size(folder .. "/fw.elf"))
    logger.must(folder, "rm lope-tuning.json; make -s && make -q")
    assert.equal(result.baseline, h.size(folder .. "/fw.elf"))
  end)

  it("says in one line which units have changed", function()
    local folder = logger.folder()
    local result = logger.tune(folder, PLAIN)
    logger.must(folder, "echo 'int one;' >>start.c; echo 'int two;' >>filter.c")
    local _, said = logger.must(folder, PLAIN, { "LOPE_STRICT=1" })
    assert.matches("^lope: filter.c, start.c: its source or a header has changed[^\n]*\n$", said)
    assert.equal(result.best, h.size(folder .. "/fw.elf"))
  end)

  it("gives the user's own image, with a warning, after an edit that its settings would break", function()
    local folder, build = logger.folder(), logger.build(logger.CLANG .. " -O2 -flto=thin", "-fuse-ld=lld")
    assert.equal("merged", logger.tune(folder, build).way)
    h.write(folder .. "/link.ld", (h.read(folder .. "/link.ld"):gsub("KEEP%(%*", "KEEP(*start.o"):gsub("/DISCARD/ : { ", "%0*(.vectors) ")))
    h.contains(select(2, logger.must(folder, build)), "the section .vectors is lost")
    assert.is_false(logger.sh(folder, "cp fw.elf fallen.elf; " .. build, { "LOPE_STRICT=1" }).ok)
    logger.must(folder, "rm lope-tuning.json; " .. build .. "; cmp fw.elf fallen.elf")
  end)

  it("gives the same image, map and debug information twice, which name only the user's files", function()
    local folder = logger.folder()
    local build = logger.build(logger.CLANG .. " -O2 -g -flto", '-fuse-ld=lld -Wl,-Map="$PWD/fw.map"')
    logger.tune(folder, build)
    logger.must(folder, ("%s; cp fw.elf 1.elf; cp fw.map 1.map"):format(build))
    logger.must(folder, build .. "; cmp fw.elf 1.elf; cmp fw.map 1.map", { "LOPE_HOME=" .. h.folder() })
    assert.is_nil((h.read(folder .. "/fw.map") .. h.read(folder .. "/fw.elf")):gsub(folder:gsub("%p", "%%%0"), ""):find("/tmp/"))
    h.contains(h.read(folder .. "/fw.elf"), "filter.c")
  end)
end)

describe("a run that is stopped", function()
  local function start(folder, build, ...)
    local arguments = h.join({ "tune", "--build", build, "--image", "fw.elf", "--evals", "2" }, { ... })
    local handle = h.start(folder, arguments, { environment = { logger.PATH } })
    h.wait_until(function()
      return h.exists(folder .. "/waiting")
    end, { handle })
    return handle
  end

  it("by Ctrl-C lets the build clean up after itself", function()
    local folder = logger.folder()
    local handle <close> = start(folder, "trap 'rm waiting; exit 1' INT; touch waiting; sleep 100")
    h.signal(handle:id(), "INT")
    assert.same({ 130 }, { h.finish(handle).status, h.exists(folder .. "/waiting") })
  end)

  it("by a kill leaves no half-written object", function()
    local folder = logger.folder({ ["slow-gcc"] = "#!/bin/sh\n: >start.o; touch waiting; sleep 100\n" })
    require("lope.core").make_executable(folder .. "/slow-gcc")
    local handle <close> = start(folder, "lope cc ./slow-gcc -c start.c")
    h.signal(handle:id(), "KILL")
    h.wait_until(function()
      return not h.exists(folder .. "/start.o")
    end)
  end)

  it("by a kill during the check leaves every file as it was, with its time stamp", function()
    local folder = logger.folder()
    local build = PLAIN .. "; arm-none-eabi-objcopy -O binary fw.elf fw.bin"
    logger.tune(folder, build)
    local saved, tuning = h.folder(), h.read(folder .. "/lope-tuning.json")
    local check = ("if grep -q audited $LOPE_TUNING; then touch waiting; sleep 100; fi; cp -p * '%s'"):format(saved)
    local handle <close> = start(folder, build, "--check", check)
    h.signal(handle:id(), "KILL")
    h.wait_until(function()
      return #fs.list(folder) == #fs.list(saved) + 1 and not lists.any(fs.list(saved), function(name)
        local path, copy = folder .. "/" .. name, saved .. "/" .. name
        return not h.exists(path) or not logger.sh(folder, ("cmp %s %s && ! [ %s -nt %s ]"):format(path, copy, path, copy)).ok
      end)
    end)
    assert.equal(tuning, h.read(folder .. "/lope-tuning.json"))
    assert.is_true(lfs.attributes(folder .. "/start.o", "modification") > 1)
  end)
end)
