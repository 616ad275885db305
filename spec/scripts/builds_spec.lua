-- Builds as people have them.
local fs = require("lope.util.fs")
local h = require("spec.support")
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
