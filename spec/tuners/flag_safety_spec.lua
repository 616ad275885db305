local Random = require("lope.util.random")
local discovery = require("lope.flags.discovery")
local gcc = require("lope.flags.gcc")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local needs = require("lope.safety.needs")

local M4F = "-mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"
local FILTER = [[
  static float gain(float x, float k) { return x * k; }
  float smooth(const float *in, int n, float k) {
    float sum = 0;
    for (int i = 0; i < n; i++) {
      float scaled = gain(in[i], k);
      sum = in[i] > 1 ? sum + scaled : sum * k - scaled;
    }
    return sum + k * k;
  }]]

local function offers(space, setting)
  local name, value = setting:match("^([^=]*)=?(.*)")
  local parameter = space.by_name[name]
  return parameter ~= nil and (value == "" or lists.index(parameter.values)[tonumber(value) or value] ~= nil)
end

local function space_for(name, source, flags, options)
  local benchmark = { sources = h.folder({ ["a.c"] = source }) .. "/a.c", flags = h.words(flags) }
  local env <close> = lope.make(name, lists.merge({ benchmark = benchmark }, options or {}))
  return env.parameters, benchmark.sources
end

describe("a flag that could change how numbers round", function()
  local ARM = { compiler = "arm-none-eabi-gcc" }
  -- The flags and the compiler, and whether an early and a late flag are then on offer.
  for _, case in ipairs({
    { M4F, ARM, false, true },
    { M4F .. " -ffp-contract=off", ARM, true, true },
    { M4F .. " -std=c11", ARM, true, true },
    { M4F, { compiler = ARM.compiler, allow = { "numerics" } }, true, true },
    { "-mfloat-abi=soft", ARM, true, true },
    { "-mfloat-abi=soft -ffast-math", ARM, false, false },
    { "-march=rv32imafc -mabi=ilp32f", { compiler = "riscv64-unknown-elf-gcc" }, false, true },
    { "", { compiler = "aarch64-linux-gnu-gcc" }, false, true },
    { "-march=x86-64", {}, true, true },
    { "-march=haswell", {}, false, true },
    { "-m32 -mfpmath=387", {}, false, false },
    { "-mmcu=atmega328p", { compiler = "avr-gcc" }, true, true },
  }) do
    it(("is judged rightly for %s %s"):format(case[2].compiler or "gcc", case[1]), function()
      local space = space_for("gcc", FILTER, case[1], case[2])
      assert.equal(case[3], offers(space, "-fexpensive-optimizations=off"))
      assert.equal(case[4], offers(space, "-fcaller-saves=off"))
    end)
  end

  it("is withheld from clang too", function()
    assert.is_true(offers(space_for("clang", FILTER, "-march=x86-64"), "-O=2"))
    local fused = space_for("clang", FILTER, "-march=x86-64 -mfma")
    assert.same({ false, true }, { offers(fused, "-O=2"), offers(fused, "-disable-machine-licm") })
    assert.equal(0, #space_for("clang", FILTER, "-march=x86-64 -mfma -ffp-contract=fast"))
  end)

  it("is the only kind that changes the trees in which gcc fuses", function()
    local space, source = space_for("gcc", FILTER, M4F, ARM)
    local function trees(flags)
      local dump = { "-S", source, "-o", "/dev/null", "-fdump-tree-widening_mul=stdout" }
      return h.output(lists.join({ ARM.compiler, "-Os", "-w" }, flags, h.words(M4F), dump))
    end
    local baseline, random = trees({}), Random.new(1)
    h.contains(baseline, ".FMA")
    for _ = 1, 8 do
      local configuration = {}
      for _, parameter in ipairs(space) do
        configuration[parameter.name] = require("lope.parameters").from_unit(parameter, random:float())
      end
      assert.equal(baseline, trees(discovery.flags(space:configuration(configuration), space)))
    end
  end)
end)

describe("a searched flag", function()
  local function space(compiler, flags)
    return gcc.space(compiler)(flags, needs.judge({ hazards = {}, flags = flags, without = {} }))
  end

  for flag, settings in pairs({
    ["-fno-tree-vectorize"] = "-ftree-loop-vectorize=on -ftree-slp-vectorize=on",
    ["-ftree-vectorize"] = "-ftree-loop-vectorize=off -ftree-loop-optimize=off -O=0",
    ["-fno-unroll-loops"] = "-funroll-all-loops=on -fpeel-loops=on -O=3",
    ["-fno-ipa-icf"] = "-fipa-icf-functions=on -fipa-icf-variables=on",
    ["-finline-limit=9"] = "max-inline-insns-single -finline-small-functions=off",
    ["-mindirect-branch=thunk"] = "-fjump-tables=on",
    ["-fzero-call-used-regs=all"] = "-finline-functions=on -foptimize-sibling-calls=on",
    ["-D_FORTIFY_SOURCE=2"] = "-O=0 -ftree-ccp=off -fearly-inlining=off",
    ["-falign-functions=32"] = "-flimit-function-alignment=on",
    ["-fpeephole2"] = "-O=0",
  }) do
    it("does not undo " .. flag, function()
      local plain, asked = space("gcc", {}), space("gcc", { flag })
      for _, setting in ipairs(h.words(settings)) do
        assert.same({ setting, true, false }, { setting, offers(plain, setting), offers(asked, setting) })
      end
      assert.is_true(offers(asked, "-fcaller-saves=off"))
    end)
  end

  it("does not drop the checks of a source that fortifies itself", function()
    local source = "#define _FORTIFY_SOURCE 2\n#include <string.h>\nchar to[8];\nvoid put(char *s) { strcpy(to, s); }"
    assert.is_false(offers(space_for("gcc", source, ""), "-O=0"))
  end)

  for _, compiler in ipairs({ "gcc", "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "avr-gcc" }) do
    it("of " .. compiler .. " is no part of a flag that the user gave, as gcc itself tells", function()
      local function states(flag)
        return lists.index(require("lope.util.text").lines(discovery.ask({ compiler, "-O2", flag, "-Q", "--help=optimizers" })))
      end
      local parts = 0
      for _, name in ipairs(h.words("tree-vectorize unroll-loops unroll-all-loops ipa-icf profile-use fast-math")) do
        local off, open = states("-fno-" .. name), space(compiler, { "-f" .. name })
        for line in pairs(states("-f" .. name)) do
          if not off[line] then
            parts = parts + 1
            assert.is_nil(open.by_name[line:match("[%w-]+")], line)
          end
        end
      end
      assert.is_true(parts > 20)
    end)

    it("of " .. compiler .. " changes neither the language nor the ABI", function()
      local open = space(compiler, {})
      for _, setting in ipairs(h.words([[
        -fshort-double -fstrict-overflow -fstrict-aliasing=on -funsafe-loop-optimizations -fwrapv -fshort-enums
        -ftree-loop-if-convert-stores allow-store-data-races -fstack-protector -ffp-contract
      ]])) do
        assert.is_false(offers(open, setting), setting)
      end
      assert.is_true(offers(open, "-fira-region=all") and offers(open, "sink-frequency-threshold"))
      assert.is_true(#open > 200)
    end)
  end
end)

describe("clang.space", function()
  it("drops an unknown option that clang takes for a request for help", function()
    local options = lists.map({ "-hoist-nothing", "-no-such-option", "-hoist-cheap-insts" }, function(name)
      return discovery.choice(name, { "-mllvm", name .. "=%s" }, { "true" }, {})
    end)
    local command = { require("lope.llvm.tools").find("clang"), "-xc", "-S", "-", "-o", "-" }
    assert.same({ "-hoist-cheap-insts" }, lists.pluck(discovery.accepted(options, command), "name"))
  end)

  it("offers what that clang takes for the target, less what the user's flags have settled", function()
    local program, target = require("lope.llvm.tools").find("clang"), { "--target=thumbv7em-none-eabi" }
    local flags = { "-fno-unroll-loops" }
    local judge = needs.judge({ hazards = { handlers = "it has a handler" }, flags = flags, without = {} })
    local space = require("lope.flags.clang").space(program, target)(flags, judge)
    assert.is_true(offers(space, "-arm-use-mulops"))
    for _, setting in ipairs(h.words("-x86-cmov-converter -unroll-optsize-threshold -enable-machine-outliner=always")) do
      assert.is_false(offers(space, setting), setting)
    end
    local first = discovery.flags(space.portfolio[1], space)
    assert.is_true(#first > 0)
    h.output(lists.join({ program, "-Oz", "-c", "-xc", "-", "-o", "/dev/null" }, target, first), { input = FILTER })
  end)
end)
