-- Builds as people have them, and life in a project once it is tuned.
local fs = require("lope.util.fs")
local h = require("spec.support")
local lfs = require("lfs")
local lists = require("lope.util.lists")
local logger = require("spec.support.logger")

local GCC = logger.GCC .. " -O2"
local UNITS = logger.build(GCC)
local LINK = "lope cc " .. GCC .. " -nostdlib -T link.ld "
local PLAIN = logger.build(GCC, "")

--- Tunes a build, and checks that its next run gives the smaller image, which does what it did.
local function gains(folder, build, ...)
  logger.must(folder, build)
  local printed, result = logger.boot(folder), logger.tune(folder, build, ...)
  assert.is_true(result.best < result.baseline, table.concat(result.notes, "\n"))
  assert.equal("", select(2, logger.must(folder, build, { "LOPE_STRICT=1" })))
  assert.same({ result.best, printed }, { h.size(folder .. "/fw.elf"), logger.boot(folder) })
  return result
end

describe("a build gains", function()
  local builds = {
    ["that links by a bare ld"] = UNITS .. "; lope cc arm-none-eabi-ld -T link.ld start.o filter.o -o fw.elf",
    ["that links bitcode by a bare lld"] = logger.build(logger.CLANG .. " -O2 -flto")
      .. ("; lope cc ld.lld-%d -T link.ld start.o filter.o -o fw.elf"):format(h.major),
    ["with a partial link in a thin archive"] = UNITS
      .. "; lope cc arm-none-eabi-ld -r filter.o -o part.o; rm -f l.a; arm-none-eabi-ar rcsT l.a part.o; "
      .. LINK
      .. "start.o l.a -o fw.elf",
    ["whose options take the next word"] = logger.build(GCC .. " --specs nano.specs --define-macro A", "--entry reset"),
    ["whose image is a stripped copy"] = PLAIN .. "; mv fw.elf full.elf; arm-none-eabi-strip full.elf -o fw.elf",
    ["that clears the environment"] = ("env -i PATH=\"$PATH\" LOPE_HOME=\"$LOPE_HOME\" sh -c '%s'"):format(PLAIN),
    ["in a new folder each time, which it removes"] = 'here=$PWD; t=$(mktemp -d); cp *.c link.ld "$t"; '
      .. ('for u in start filter; do lope cc %s -c "$t/$u.c" -o "$t/$u.o"; done; '):format(GCC)
      .. ('lope cc %s -nostdlib -T "$t/link.ld" "$t"/*.o -o "$t/a.elf"; cp "$t/a.elf" fw.elf; rm -r "$t"'):format(GCC),
  }
  for _, name in ipairs(lists.keys(builds)) do
    it(name, function()
      gains(logger.folder(), builds[name])
    end)
  end

  it("with a clang of another version, and is told of the one that would gain more", function()
    local other = h.major == 19 and "clang-22" or "clang-19"
    local build = logger.build(other .. " --target=thumbv7em-none-eabi -O2")
      .. "; lope cc arm-none-eabi-ld -T link.ld -z noexecstack start.o filter.o -o fw.elf"
    h.contains(table.concat(gains(logger.folder(), build).notes), ("the clang of LLVM %d"):format(h.major))
  end)

  it("that links twice under one name, with a table of the first link's addresses", function()
    local compiler = logger.CLANG .. " -O2 -flto"
    local function link(entry)
      local table = ("echo \"__attribute__((used)) const unsigned entry = %s;\" >table.c"):format(entry)
      return ("; %s; lope cc %s -c table.c; lope cc %s -fuse-ld=lld -nostdlib -T link.ld start.o filter.o table.o -o fw.elf")
        :format(table, compiler, compiler)
    end
    local address = ("0x$(llvm-nm-%d fw.elf | awk '/stage5/ { print $1 }')"):format(h.major)
    local folder = logger.folder()
    gains(folder, logger.build(compiler) .. link("1") .. link(address))
    assert.equal(logger.must(folder, "echo " .. address):match("%w+"), h.read(folder .. "/table.c"):match("0x%x+"))
  end)

  it("on the host, where the linker's own tables are not blamed on the start-up files", function()
    local folder = logger.folder({ ["main.c"] = "unsigned run(void); int main(void) { return run(); }" })
    h.write(folder .. "/table.c", "void *table[200] = { [0 ... 199] = table };") -- It needs 200 relocations.
    local result = logger.tune(folder, "lope cc gcc -O2 -fPIE -pie main.c filter.c table.c -o fw.elf")
    assert.same({ "it is prebuilt", true }, { result.untuned[1].reason, result.untuned[1].bytes < 1000 })
  end)

  it("at gcc's -Oz, and stays at that level", function()
    -- The stages leave the first flags nothing to gain, but gcc copies code to get from one switch to the next.
    local switches = [[
      struct device { volatile unsigned data; unsigned char buffer[32]; unsigned short count; int mode; };
      unsigned drive(struct device *d, unsigned a, unsigned b) {
        if (d->buffer[13] <= 4) d->data = window[a & 31];
        else switch (d->mode) {
          case 0: a = b >> 3; break;
          case 1: a = a * 21 + b; break;
          case 3: b += a * 19 + b; break;
          default: d->mode = 27;
        }
        if (b > 7) d->count += d->count;
        else switch (d->mode) {
          case 0: d->count += b; break;
          case 1: d->data = d->buffer[19]; break;
          case 3: a = d->buffer[2]; break;
          default: d->mode = 13;
        }
        return a + b;
      }
    ]]
    local folder = logger.folder()
    h.write(folder .. "/filter.c", fs.read(folder .. "/filter.c") .. switches)
    local result = gains(folder, logger.build(logger.GCC .. " -Oz", ""))
    local stored = h.json(folder .. "/lope-tuning.json").images[1].edits
    assert.same({ "z", {} }, { stored["-O"], lists.join(result.notes) })
  end)

  it("whose --measure needs what is made after the link", function()
    local build = PLAIN .. "; cksum <fw.elf >fw.sum"
    local measure = 'cksum <fw.elf | cmp - fw.sum && echo "signed 1"'
    local result = gains(logger.folder(), build, "--measure", measure, "--limit", "signed=1")
    assert.equal(1, result.measurements[1].best)
  end)
end)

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
