-- Images that are too large.
local h = require("spec.support")
local logger = require("spec.support.logger")

local function set_flash(folder, bytes)
  h.write(folder .. "/link.ld", (h.read(folder .. "/link.ld"):gsub("(ORIGIN = 0, LENGTH = )%w+", "%1" .. bytes)))
end

describe("a link that overflows", function()
  for name, build in pairs({
    ["GNU ld"] = logger.build(logger.GCC .. " -O2", ""),
    ["GNU ld and LTO"] = logger.build(logger.GCC .. " -O2 -flto", ""),
    ["lld"] = logger.build(logger.CLANG .. " -O2", "-fuse-ld=lld"),
    ["lld and LTO"] = logger.build(logger.CLANG .. " -O2 -flto", "-fuse-ld=lld"),
  }) do
    it("is made to fit with " .. name, function()
      local folder = logger.folder()
      logger.must(folder, build)
      local size, printed = h.size(folder .. "/fw.elf"), logger.boot(folder)
      set_flash(folder, size - 8)
      os.remove(folder .. "/fw.elf")
      local result, ended = logger.tune(folder, build, "--check", "true")
      assert.same(
        { 0, size, { FLASH = 8 }, {} },
        { ended.status, result.baseline, result.over.baseline, result.over.best }
      )
      h.contains(result.checked, "--check could not be run on your own build")
      assert.is_nil(h.exists(folder .. "/fw.elf"))
      logger.must(folder, build, { "LOPE_STRICT=1" })
      assert.same({ result.best, printed }, { h.size(folder .. "/fw.elf"), logger.boot(folder) })
    end)
  end

  for name, compiler in pairs({ ["GNU ld"] = logger.GCC, lld = logger.CLANG .. " -fuse-ld=lld -w" }) do
    it("into the next region is made to fit with " .. name, function()
      local folder, build = logger.folder(), logger.build(compiler .. " -O2", "")
      logger.must(folder, build)
      local script, bytes = h.read(folder .. "/link.ld"), (h.size(folder .. "/fw.elf") - 8) // 4 * 4
      local memory = ("LENGTH = 1 ? %d : 0  KEYS (r) : ORIGIN = %d, LENGTH = 64"):format(bytes, bytes)
      script = script:gsub("LENGTH = 16K", memory):gsub("/DISCARD/", ".keys : { LONG(1) LONG(2) } > KEYS %0")
      h.write(folder .. "/link.ld", (script:gsub("\n", "\r\n")))
      local result, ended = logger.tune(folder, build)
      assert.same({ 0, { used = 8, size = 64 } }, { ended.status, result.regions.KEYS })
      logger.must(folder, build, { "LOPE_STRICT=1" })
    end)
  end

  it("is measured where an old linker does not say by how much", function()
    local folder = logger.folder({ ["main.c"] = "unsigned run(void); int main(void) { return run(); }" })
    local build = "lope cc avr-gcc -mmcu=atmega328p -O3 -w main.c filter.c -o fw.elf"
    logger.must(folder, build)
    build = build .. " -Wl,--defsym=__TEXT_REGION_LENGTH__=" .. h.size(folder .. "/fw.elf") - 10
    local result, ended = logger.tune(folder, build)
    assert.same({ 0, { text = 10 } }, { ended.status, result.over.baseline })
  end)

  it("that cannot be made to fit keeps its settings, and says what is largest", function()
    local folder, build = logger.folder(), logger.build(logger.GCC .. " -O2", "")
    set_flash(folder, 100)
    local ended = logger.sh(folder, ("lope tune --evals 2 --image fw.elf --build '%s'"):format(build))
    assert.equal(1, ended.status)
    local was, is = ended.stdout:match("^FLASH was (%d+) bytes over; it is still (%d+) over")
    assert.is_true(tonumber(is) < tonumber(was))
    assert.matches("Largest +stage%d %d+", ended.stdout)
    h.contains(logger.sh(folder, build).stderr, ("overflowed by %d bytes"):format(is))
    assert.is_nil(h.exists(folder .. "/fw.elf"))
  end)

  it("takes the functions beyond the region's end to be in it", function()
    local folder, build = logger.folder(), logger.build(logger.GCC .. " -O2", "")
    local script = h.read(folder .. "/link.ld"):gsub("%*%(%.text%*%)", "*(.text)") -- Each function is then a section.
    h.write(folder .. "/link.ld", (script:gsub("RAM %(rwx%)", "SPARE (r) : ORIGIN = 601, LENGTH = 400 %0")))
    set_flash(folder, 601)
    local result = logger.tune(folder, build)
    assert.same({ 0, true }, { result.failed, result.best < result.baseline })
    assert.is_nil(h.json(folder .. "/lope-tuning.json").images[1].placed)
  end)

  it("counts the data that a script places by its address, which the linker does not", function()
    local folder, build = logger.folder(), logger.build(logger.GCC .. " -O2", "")
    h.write(folder .. "/filter.c", (h.read(folder .. "/filter.c"):gsub("window%[32%]", "%0 = {1}")))
    local script = h.read(folder .. "/link.ld"):gsub("%.data :", "%0 AT(SIZEOF(.text))"):gsub("AT> FLASH", "")
    h.write(folder .. "/link.ld", script)
    logger.must(folder, build)
    local size = h.size(folder .. "/fw.elf")
    for _, over in ipairs({ 8, 136 }) do -- The link fails only once the code itself is over.
      set_flash(folder, size - over)
      assert.same({ used = size, size = size - over, over = over }, logger.tune(folder, build, "--evals", "1").baseline_regions.FLASH)
    end
  end)

  it("leaves no copy for the flash of an image that has failed the check", function()
    local folder = logger.folder()
    local build = logger.build(logger.GCC .. " -O2", "") .. " && arm-none-eabi-objcopy -O binary fw.elf fw.bin"
    logger.must(folder, build)
    set_flash(folder, h.size(folder .. "/fw.elf") - 8)
    logger.must(folder, "rm fw.elf fw.bin")
    logger.tune(folder, build, "--check", "cp fw.bin seen; false")
    assert.truthy(h.exists(folder .. "/seen"))
    assert.is_nil(h.exists(folder .. "/fw.bin"))
  end)

  it("beside another fault is shown as the linker printed it", function()
    local folder = logger.folder({ ["filter.c"] = "unsigned absent(void); unsigned run(void) { return absent(); }" })
    set_flash(folder, 8)
    local ended = logger.sh(folder, ("lope tune --image fw.elf --build '%s'"):format(logger.build(logger.GCC, "")))
    assert.equal(1, ended.status)
    h.contains(ended.stderr, "undefined reference to `absent'")
  end)
end)

describe("padding that hides a gain is named", function()
  local BUILD = logger.build(logger.GCC .. " -O2", "")

  it("in a region that overflows", function()
    local folder = logger.folder()
    local last = ".last ALIGN(2048) : { LONG(1) } > FLASH %0"
    h.write(folder .. "/link.ld", (h.read(folder .. "/link.ld"):gsub("%.data :", last)))
    set_flash(folder, 2048)
    local result = logger.tune(folder, BUILD)
    assert.same({ FLASH = 4 }, result.over.best)
    h.contains(result.notes[1], ("only in steps: %d bytes before .last"):format(2048 + 4 - result.best))
  end)

  it("in a script without regions", function()
    local script = "ENTRY(reset) SECTIONS { .text : { *(.vectors .text* .rodata*) . = ALIGN(4096); } }"
    local result = logger.tune(logger.folder({ ["link.ld"] = script }), BUILD)
    assert.equal(result.baseline, result.best)
    assert.matches("only in steps: 3%d%d%d bytes in %.text; with a MEMORY region", result.notes[1])
  end)
end)
