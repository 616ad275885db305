--- Learns which edits to clang's pipeline, or which of gcc's flags, tend to make code smaller.
---
---   mkdir sources && (cd sources && apt-get source lua5.4 bzip2 libyaml cjson mbedtls zlib libgsm speexdsp)
---   build/lope scripts/train.lua sources llvm [FAMILY...]    rewrites tuners/spaces/llvm/priors.lua
---   build/lope scripts/train.lua sources gcc [FAMILY...]     rewrites tuners/spaces/flags/gcc_priors.lua
---
--- gcc's families thumb1, thumb2, avr and riscv are trained on firmware instead: sources/FAMILY must hold units that
--- have been preprocessed for that target, as -save-temps leaves them. See lib/train_firmware.lua.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local programs = require("lib.programs")
local tablex = require("pl.tablex")
local text = require("lope.util.text")
local training = require("lib.training")

local NEWLIB = "-isystem/usr/include/newlib"
local CORTEX_M4F = { "--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", NEWLIB }

--- `every` takes only each so-manyth program, where a family has less time. A family `for_images` is
--- trained on whole programs, by lib/train_images.lua. One with `programs` of its own is slow to build,
--- so it tries only the settings that already have a weight.
local TARGETS = {
  llvm = {
    { name = "arm", flags = programs.CORTEX_M4, every = 1 },
    { name = "arm_image", flags = CORTEX_M4F, for_images = true },
    { name = "x86", flags = {}, every = 1 },
    { name = "x86_large", flags = {}, every = 1, programs = programs.training_large },
    { name = "thumb1", flags = { "--target=thumbv6m-none-eabi", NEWLIB }, every = 2 },
    { name = "riscv", flags = { "--target=riscv32-unknown-elf", "-march=rv32imac", NEWLIB }, every = 2 },
    { name = "wasm", flags = { "--target=wasm32", "-D__IEEE_LITTLE_ENDIAN", "-D_JBLEN=8", NEWLIB }, every = 2 },
  },
  gcc = {
    { name = "arm", flags = { "-mcpu=cortex-m4", "-mthumb" }, compiler = "arm-none-eabi-gcc", every = 1 },
    { name = "x86", flags = {}, every = 2 },
    { name = "thumb1", flags = { "-mcpu=cortex-m0", "-mthumb" }, compiler = "arm-none-eabi-gcc", is_firmware = true },
    { name = "thumb2", flags = { "-mcpu=cortex-m4", "-mthumb" }, compiler = "arm-none-eabi-gcc", is_firmware = true },
    {
      name = "avr",
      flags = { "-mmcu=atmega328p" },
      compiler = "avr-gcc",
      start = { ["-mcall-prologues"] = "on" },
      is_firmware = true,
    },
    {
      name = "riscv",
      flags = { "-march=rv32imac_zicsr", "-mabi=ilp32" },
      compiler = "riscv64-unknown-elf-gcc",
      start = { ["-msave-restore"] = "on" },
      is_firmware = true,
    },
  },
}
local FILES = { llvm = "tuners/spaces/llvm/priors.lua", gcc = "tuners/spaces/flags/gcc_priors.lua" }
local LEAST_WEIGHT = 3

local function write(path, families)
  local file <close> = assert(io.open(path, "w"))
  file:write(
    "--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.\nreturn {\n"
  )
  for family, trained in tablex.sort(families) do
    file:write(("  %s = {\n    portfolio = {\n"):format(family))
    for _, listed in ipairs(trained.portfolio) do
      file:write(("      [[\n%s\n      ]],\n"):format(text.wrap(text.words(listed), "        ")))
    end
    file:write("    },\n    weights = {\n")
    for key, weight in tablex.sort(trained.weights) do
      file:write(weight >= LEAST_WEIGHT and ("      [%q] = %d,\n"):format(key, weight) or "")
    end
    file:write("    },\n  },\n")
  end
  file:write("}\n")
end

local sources, environment = arg[1], arg[2]
local targets = assert(TARGETS[environment], "usage: lope scripts/train.lua SOURCES llvm|gcc [FAMILY...]")
local path = arg[0]:gsub("[^/]*$", "../") .. FILES[environment]
for _, target in ipairs(targets) do
  if not arg[3] or tablex.find(arg, target.name) then
    local portfolio, weights
    if target.for_images then
      portfolio, weights = require("lib.train_images")(sources, target.flags)
    elseif target.is_firmware then
      portfolio, weights = require("lib.train_firmware")(target, sources .. "/" .. target.name)
    else
      portfolio, weights = require("lib.train_units")(target, environment, sources)
    end
    local families = dofile(path)
    families[target.name] = { portfolio = {}, weights = weights }
    for i, configuration in ipairs(portfolio) do
      local listed = tablex.pairmap(training.key_of, configuration)
      table.sort(listed)
      families[target.name].portfolio[i] = table.concat(listed, " ")
    end
    write(path, families)
  end
end
