-- What `lope cc` notices when a project is no longer what was tuned.
local board = require("spec.support.board")
local command = require("lope.toolchains.command")
local digests = require("lope.build.digests")
local h = require("spec.support")
local lope = require("lope")
local tuning_file = require("lope.build.tuning_file")

local function replace(path, old, new)
  local written, count = h.read(path):gsub(old, new)
  assert(count > 0, ("%s has no '%s'"):format(path, old))
  h.write(path, written)
end

--- `scale` is then a function in the user's own image, and inlined in one that is built for size.
local INLINED_FOR_SIZE = [[
#ifdef __OPTIMIZE_SIZE__
__attribute__((always_inline))
#else
__attribute__((noinline))
#endif
int scale]]

--- Stores the level for size for the firmware, and gives a function that makes a copy of that project.
local function tuned(toolchain)
  local folder
  return function()
    if not folder then
      local options = board.options(toolchain)
      if toolchain == "lto" then
        replace(options.directory .. "/sums.c", "__attribute__%(%(noinline%)%) int scale", INLINED_FOR_SIZE)
      end
      local env <close> = lope.make("image", options)
      assert.truthy(env.compiler.save(env.parameters:configuration({ level = "size" })))
      folder = options.directory
    end
    local copy = h.folder() .. "/copy"
    h.output({ "cp", "-r", folder, copy })
    return copy
  end
end

--- Runs the user's build, and gives what Lope has said.
local function build(folder)
  local result = h.run({ "sh", "build.sh", "fw" }, { directory = folder })
  assert(result.ok, result.stderr)
  return result.stderr
end

describe("an image that is tuned unit by unit", function()
  local checkout = tuned("gcc")

  it("says that its flags have changed, though its level has not", function()
    local folder = checkout()
    replace(folder .. "/build.sh", "%-O2", "-O2 -fwrapv")
    h.contains(build(folder), "main.c, sums.c: its flags have changed")
  end)

  it("builds a changed unit untuned where the audit refuses it", function()
    local folder = checkout()
    -- gcc inlines `mix` at -O2, and calls it at -Os.
    h.write(folder .. "/sums.c", h.read(folder .. "/sums.c") .. [[
      static inline void mix(int x) { port = x * 3; port ^= x; port += 7; port |= x >> 2; }
      __attribute__((section(".ramcode"))) void erase(int x) { mix(x); mix(x + 9); mix(port); }]])
    h.contains(build(folder), "sums.c: built untuned; the audit refuses it, as erase, in the section .ramcode, gains")
  end)

  it("does not pass a link whose objects it knows nothing of", function()
    local folder = checkout()
    replace(folder .. "/build.sh", "\n%$cc %-nostdlib", "\nLOPE_HOME=$PWD/other-home $cc -nostdlib")
    h.contains(build(folder), "so the image cannot be audited; rebuild from clean")
  end)
end)

describe("an image that is tuned as a merged module", function()
  local checkout = tuned("lto")

  it("is linked untuned where the link's compiler is another", function()
    local folder = checkout()
    local tuning = tuning_file.read(folder .. "/lope-tuning.json")
    tuning.images[1].compiler = "LLVM 9.0.1"
    tuning_file.write(folder .. "/lope-tuning.json", tuning)
    h.contains(build(folder), "stale, as the compiler has changed from LLVM 9.0.1")
    assert.equal(tuning.images[1].baseline, h.size(folder .. "/fw.elf"))
  end)

  it("is audited again after a change of its script that only the user's own image shows", function()
    local folder = checkout()
    replace(folder .. "/link.ld", "  %.text :", "  .fast : { *(.text.scale) } > RAM AT > FLASH\n%0")
    h.contains(build(folder), "the audit refuses it, as scale no longer runs from the region RAM")
  end)
end)

describe("a digest", function()
  it("of a unit's code is the same after its lines have moved", function()
    local function digest_of(source)
      local folder = h.folder({ ["a.c"] = source })
      return assert(digests.code(command.parse({ h.clang, "-c", "a.c" }, folder), folder))
    end
    local digest = digest_of("int line = __LINE__;")
    assert.equal(digest, digest_of("/* A comment. */\nint line = __LINE__;"))
    assert.are_not.equal(digest, digest_of("int line = __LINE__ + 1;"))
  end)

  it("of an image changes with its code, and not with a version in its data", function()
    local function digest_of(value, version)
      local source = ('const char version[] = "%s"; int f(void) { return %d; }'):format(version, value)
      local flags = h.join(h.M4, h.words("-O2 -nostdlib -fuse-ld=lld -Wl,-e,f"))
      return digests.image(h.read(h.compile(h.write(h.folder() .. "/a.c", source), flags, "image")))
    end
    local digest = digest_of(1, "1.0")
    assert.equal(digest, digest_of(1, "1.1"))
    assert.are_not.equal(digest, digest_of(2, "1.0"))
  end)
end)

describe("a unit's entry", function()
  local function write(path, digest)
    local image = { name = "fw", file = "fw", compiler = "gcc 12", baseline = 9, best = 8, way = "units" }
    image.keep, image.placed = { "reset" }, { "erase" }
    local tuning = { images = { image }, units = {} }
    for i = 1, 400 do -- So many that the file is indexed.
      tuning.units[i] = { file = i .. ".c", output = i .. ".o", image = "fw", flags = "a", source = digest }
    end
    tuning_file.write(path, tuning)
    return path
  end

  it("is that of the file as it now is, and not of an earlier index", function()
    local path = h.folder() .. "/lope-tuning.json"
    for _, digest in ipairs({ "before", "after!" }) do
      assert.equal(digest, tuning_file.units_named(write(path, digest), "7.c")[1].source)
    end
  end)

  it("has the functions that its image keeps, and those that it places", function()
    local entry = tuning_file.units_named(write(h.folder() .. "/lope-tuning.json", "b"), "7.c")[1]
    assert.same({ { "reset" }, { "erase" } }, { entry.keep, entry.placed })
  end)
end)
