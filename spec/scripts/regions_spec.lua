-- What a chip holds of an image.
local h = require("spec.support")
local logger = require("spec.support.logger")

describe("the regions of an image", function()
  local SCRIPT = [[
    MEMORY {
      FLASH (rx) : ORIGIN = 0, LENGTH = 4K
      RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 8K
      EEPROM (r) : ORIGIN = 0x8080000, LENGTH = 1K
    }
    ENTRY(reset)
    SECTIONS {
      .settings : { LONG(7) } > EEPROM
      .fast : { *(.text.stage1) } > RAM AT> FLASH
      .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(2048); LONG(1) } > FLASH
      .bss (NOLOAD) : { *(.bss*) } > RAM
      /DISCARD/ : { *(.ARM.exidx*) }
    }]]
  for name, compiler in pairs({ gcc = logger.GCC .. " -Os", clang = logger.CLANG .. " -Oz -fuse-ld=lld -w" }) do
    it("count code in RAM twice, and neither fill nor EEPROM as flash, with " .. name, function()
      local folder = logger.folder({ ["link.ld"] = SCRIPT })
      local result = logger.tune(folder, logger.build(compiler, ""), "--evals", "1")
      local regions = result.baseline_regions
      local fast = require("lope.object").read(h.read(folder .. "/fw.elf")).functions.stage1
      assert.same({ 4096, 8192, { used = 4, size = 1024 } }, { regions.FLASH.size, regions.RAM.size, regions.EEPROM })
      assert.equal(result.baseline, regions.FLASH.used)
      assert.is_true(result.baseline > 4 * fast and result.baseline < 1000)
      assert.near(fast + 33 * 4, regions.RAM.used, 32) -- The linker may add a veneer.
    end)
  end

  it("take a limit without --measure, which the tuning file remembers", function()
    local folder, build = logger.folder(), logger.build(logger.GCC .. " -O2", "")
    local result, ended = logger.tune(folder, build, "--limit", "FLASH=100", "--limit", "RAM=+0%")
    assert.same({ 1, { FLASH = result.best - 100 } }, { ended.status, result.over.best })
    assert.equal(1, select(2, logger.tune(folder, nil)).status)
    result, ended = logger.tune(folder, nil, "--limit", "FLASH=" .. result.best)
    assert.same({ 0, {} }, { ended.status, result.over.best })
    h.contains(ended.stderr, "running the build that lope-tuning.json has stored: " .. build)
    h.contains(logger.sh(folder, "lope tune --image fw.elf --limit ROM=1").stderr, "the regions are FLASH or RAM")
  end)
end)
