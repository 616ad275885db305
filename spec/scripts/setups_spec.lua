-- The set-ups of docs/builds.md. Those for Make, CMake and Meson are run by firmware_spec.lua and image_spec.lua.
local h = require("spec.support")
local logger = require("spec.support.logger")

local STRICT = { "LOPE_STRICT=1" }

--- The block of code that the manual has under a heading.
local function from_manual(heading)
  return assert(h.read("docs/builds.md"):match("\n### " .. heading .. "\n.-```%a+\n(.-)```"))
end

describe("the manual's set-up", function()
  it("for SCons follows the tuning file as it comes, stays and goes", function()
    local script = [[
env = Environment(CC="arm-none-eabi-gcc", CCFLAGS="-mthumb -mcpu=cortex-m4 -O2 -ffreestanding")
env.Append(LINKFLAGS="-mthumb -mcpu=cortex-m4 -nostdlib -T link.ld")
sources = ["start.c", "filter.c"]
]] .. from_manual("SCons")
    local folder, build = logger.folder({ SConstruct = script }), "scons -c && scons --cache-disable"
    local function next_size()
      logger.must(folder, "scons", STRICT)
      return h.size(folder .. "/fw.elf")
    end
    local result = logger.tune(folder, build)
    local printed = logger.boot(folder)
    assert.is_true(result.best < result.baseline)
    assert.same({ result.best, printed }, { next_size(), logger.boot(folder) })
    h.contains(logger.must(folder, "scons"), "is up to date")

    assert.equal(logger.tune(folder, build, "--evals", "1").best, next_size())
    os.remove(folder .. "/lope-tuning.json")
    assert.equal(result.baseline, next_size())
  end)

  it("for Kbuild has dependency files that its fixdep can read, which splits them at spaces", function()
    local folder = logger.folder()
    local build = logger.build(logger.GCC .. " -O2", ""):gsub(" %-c ", " -Wp,-MD,.$u.o.d%0")
    logger.tune(folder, build)
    logger.must(folder, build, STRICT)
    local names = {}
    for word in h.read(folder .. "/.filter.o.d"):match(":(.*)"):gmatch("[^ \\\n][^ ]*") do
      table.insert(names, (word:gsub("%W+$", "")))
    end
    assert.same({ "filter.c", "lope-tuning.json", "lope-tuning.json" }, names)
  end)

  it("for Arduino puts lope cc before every tool, and has LTO objects in an archive", function()
    local folder = logger.folder({ ["main.c"] = "unsigned run(void); int main(void) { return run(); }" })
    local build = ([[
      TOOLgcc -mmcu=atmega328p -O2 -flto -w -c main.c filter.c
      rm -f core.a; TOOLgcc-ar rcs core.a filter.o
      TOOLgcc -mmcu=atmega328p -O2 -flto main.o core.a -o fw.elf
      TOOLobjcopy -O ihex fw.elf fw.hex && TOOLsize -A fw.elf]]):gsub("TOOL", "lope cc avr-")
    local result = logger.tune(folder, build)
    assert.is_true(result.best < result.baseline)
    assert.equal("", select(2, logger.must(folder, build, STRICT)))
    assert.equal(result.best, h.size(folder .. "/fw.elf"))
  end)
end)
