local h = require("spec.support")
local json = require("lope.util.json")
local logger = require("spec.support.logger")

-- Prints how many instructions the firmware executes, which is the same on every run.
local MEASURE = "timeout 20 qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -nic none "
  .. "-semihosting -singlestep -d exec,nochain -D /dev/stdout -kernel fw.elf 2>&1 | grep -c ^Trace | sed 's/^/steps /'"

local function steps(folder)
  return tonumber(logger.must(folder, MEASURE):match("steps (%d+)"))
end

local BUILDS = {
  ["clang with LTO"] = logger.build(logger.CLANG .. " -Oz -flto", "-fuse-ld=lld"),
  gcc = logger.build(logger.GCC .. " -Os", ""),
}

describe("an image that is tuned for a measured number", function()
  for name, build in pairs(BUILDS) do
    it("is faster within its limit, with " .. name .. ", and its own build gives that image", function()
      local folder = logger.folder()
      logger.must(folder, build)
      local before, bytes, printed = steps(folder), h.size(folder .. "/fw.elf"), logger.boot(folder)
      local options = { "--measure", MEASURE, "--objective", "steps", "--limit", "FLASH=+60%", "--evals", "12" }
      local result = logger.tune(folder, build, table.unpack(options))
      assert.same({ "steps", before, bytes }, { result.objective, result.baseline, result.flash.baseline })
      assert.is_true(result.best < before)
      assert.is_true(result.flash.best <= bytes * 1.6)

      logger.must(folder, build, { "LOPE_STRICT=1" })
      assert.same({ result.best, result.flash.best }, { steps(folder), h.size(folder .. "/fw.elf") })
      assert.equal(printed, logger.boot(folder))
      local again = logger.tune(folder, nil)
      assert.equal("steps", again.objective)
      assert.is_true(again.best <= result.best)
    end)
  end

  it("is measured while over its limit, where the build goes on after the link", function()
    local folder, build = logger.folder(), BUILDS.gcc .. "; arm-none-eabi-objcopy -O binary fw.elf fw.bin"
    local options = { "--measure", MEASURE, "--objective", "steps", "--limit", "FLASH=+0%", "--evals", "4" }
    local result = logger.tune(folder, build, table.unpack(options))
    assert.same({ 4, 0 }, { result.evaluations, result.failed })
  end)

  it("is made to fit first, where the user's build does not link", function()
    local folder, build = logger.folder(), logger.build(logger.GCC .. " -O3 -funroll-loops", "")
    logger.must(folder, build)
    local room = h.size(folder .. "/fw.elf") - 100
    h.write(folder .. "/link.ld", (h.read(folder .. "/link.ld"):gsub("16K", room)))
    local result, ran = logger.tune(folder, build, "--measure", MEASURE, "--objective", "steps", "--evals", "4")
    assert.is_true(ran.ok)
    assert.is_nil(result.baseline)
    logger.must(folder, build)
    assert.equal(result.best, steps(folder))
  end)

  it("names the numbers that are printed, or the option that is lacking", function()
    local folder = logger.folder()
    local function refusal(...)
      local arguments = h.join({ "tune", "--build", BUILDS.gcc, "--image", "fw.elf" }, { ... })
      local result = h.lope(folder, arguments, { environment = { logger.PATH } })
      assert.is_false(result.ok)
      return result.stderr
    end
    h.contains(refusal("--objective", "ticks"), "'ticks' needs --measure")
    h.contains(refusal("--objective", "ticks", "--measure", "echo steps 1"), "prints no 'ticks NUMBER'; it gives steps")
    h.contains(refusal("--objective", "runtime"), "--objective runtime needs --run")
    h.contains(refusal("--run", "{}"), "--run goes with --objective runtime")
    h.contains(refusal("--objective", "runtime", "--run", "date +%N"), "two runs of your own build differ")
  end)
end)

describe("a program that is tuned for run time through its own build", function()
  local SOURCE = [[
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char **words) {
      unsigned sum = count;
      for (int i = 0; i < 100000; i++) sum = sum * 31 + i;
      printf("%u\n", sum + atoi(words[1]));
    #ifdef __OPTIMIZE__
      if (atoi(words[1]) == 2) puts("optimised");
    #endif
    }
  ]]

  it("must behave as before under every --run", function()
    local folder = h.folder({ ["app.c"] = SOURCE })
    local arguments = h.join(
      { "tune", "--build", "lope cc gcc -O0 -c app.c && lope cc gcc app.o -o app", "--image", "app", "--json" },
      { "--objective", "runtime", "--run", "{} 1", "--run", "./app 2", "--evals", "3" }
    )
    local result = json.decode(h.lope(folder, arguments, { environment = { logger.PATH } }).stdout)
    assert.same({ "runtime", "s", result.baseline }, { result.objective, result.unit, result.best })
    assert.is_nil(result.configuration)
    h.contains(table.concat(result.notes), "behaved differently, and gave way; the first: with run command 2")
  end)
end)
