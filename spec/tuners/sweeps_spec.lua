-- gcc's flags for single functions, and the tuner that searches them.
local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local logger = require("spec.support.logger")
local lope = require("lope")

local GCC = logger.GCC .. " -Os -mfloat-abi=hard -ffast-math"
local BUILDS = { ["without LTO"] = logger.build(GCC, ""), ["with LTO"] = logger.build(GCC .. " -flto", "") }

local function open(folder, build, options)
  local command = ("export %s; %s"):format(logger.PATH, build)
  return lope.make(
    "image",
    lists.merge({ build = command, image = "fw.elf", directory = folder, jobs = 1 }, options or {})
  )
end

for name, build in pairs(BUILDS) do
  describe("a flag of gcc's for one function, " .. name .. ",", function()
    local folder, env = logger.folder(), nil
    local OFF = { ["fn:-fmove-loop-invariants:stage3"] = "off" }
    lazy_setup(function()
      env = open(folder, build)
    end)
    lazy_teardown(function()
      env:close()
    end)

    it("does to it what the flag does, and nothing to the others", function()
      local back_on = { ["-fmove-loop-invariants"] = "off", ["fn:-fmove-loop-invariants:stage3"] = "on" }
      local configurations = { {}, { ["-fmove-loop-invariants"] = "off" }, OFF, back_on }
      local checked = lists.map(configurations, function(each)
        return env.parameters:check(each)
      end)
      local own, all, one, others = table.unpack((env:evaluate(checked, "SizeByFunction")))
      assert.not_equal(own.stage3, all.stage3)
      assert.same(lists.merge(own, { stage3 = all.stage3 }), one)
      assert.same(lists.merge(all, { stage3 = own.stage3 }), others)
    end)

    it("is not offered for a function that no unit defines, or for a flag that has no passes of its own", function()
      assert.is_nil(env.parameters:find("fn:-fmove-loop-invariants:absent"))
      assert.is_nil(env.parameters:find("fn:-fcaller-saves:stage3"))
    end)

    it("is built by lope cc in silence, is read back, and gives way where an edit rules it out", function()
      local printed = logger.boot(folder)
      local best = env.compiler.save(env.parameters:check(OFF)).entries.image.best
      assert.equal("", select(2, logger.must(folder, build, { "LOPE_STRICT=1" })))
      assert.same({ best, printed }, { h.size(folder .. "/fw.elf"), logger.boot(folder) })
      assert.same(OFF, lists.merge(env.compiler.project:stored_configuration()))

      -- Under -ffast-math, any pass may change how this rounds.
      local blend = "\n__attribute__((used)) float blend(float a, float b) { return a * b + a; }\n"
      fs.write(folder .. "/filter.c", fs.read(folder .. "/filter.c") .. blend)
      logger.must(folder, build)
      local edited = h.size(folder .. "/fw.elf")
      logger.must(folder, (build:gsub("lope cc ", "")))
      assert.equal(h.size(folder .. "/fw.elf"), edited)
    end)
  end)
end

describe("a flag of gcc's for one function", function()
  it("overrides neither the user's flags, nor their attributes, nor --keep", function()
    local folder = logger.folder()
    local slow = '\n__attribute__((used, optimize("O0"))) void pause(void) {}\n'
    fs.write(folder .. "/filter.c", fs.read(folder .. "/filter.c") .. slow)
    local env <close> = open(folder, logger.build(GCC .. " -flto -fno-ivopts", ""), { keep = { "start.c" } })
    assert.same({ "default", "off" }, env.parameters:find("fn:-ftree-sink:stage3").values)
    assert.is_nil(env.parameters:find("fn:-fivopts:stage3"))
    assert.is_nil(env.parameters:find("fn:-ftree-sink:reset"))
  end)

  it("works in avr-gcc with LTO", function()
    local source = [[
      volatile long port;
      __attribute__((noinline)) long mix(long a, long b) { return (a << 8 | (unsigned char)b) + port; }
      int main(void) { port = mix(port, port); }
    ]]
    local build = "lope cc avr-gcc -mmcu=atmega328p -Os -flto main.c -o fw.elf"
    local env <close> = open(h.folder({ ["main.c"] = source }), build)
    local configurations = { env.parameters:check({}), env.parameters:check({ ["fn:-fsplit-wide-types:mix"] = "off" }) }
    local own, changed = table.unpack((env:evaluate(configurations, "SizeByFunction")))
    assert.not_equal(own.mix, changed.mix)
    assert.equal(own.main, changed.main)
  end)
end)

describe("the tuner sweeps", function()
  it("keeps in each function the changes that paid there", function()
    local folder = h.folder({})
    package.path = h.root .. "/scripts/?.lua;" .. package.path
    require("lib.generated_firmware").write(folder, 3)
    local env <close> = open(folder, "make -s -B LAUNCHER='lope cc'")
    env.parameters.portfolio = {}
    local result = lope.tune({ env = env, evals = 6, seed = 1, options = { build = 0, units = 0 } })
    local functions = {}
    for key in pairs(result.configuration) do
      functions[assert(key:match("^fn:.*:(.*)$") or key == "level" and key)] = true
    end
    functions.level = nil
    assert.is_true(result.best < result.baseline)
    assert.is_true(#lists.keys(functions) > 1)
  end)
end)

describe("advice for a build by gcc", function()
  local function choices(folder)
    local result = logger.tune(folder, logger.build(GCC, ""), "--evals", "1")
    return table.concat(lists.pluck(result.advice.choices, "change"), "\n")
  end

  it("has clang with LTO only where the sources build with it", function()
    local unused = "\nint unused(int x) { return x * x / (x + 3) + window[x] * window[x + taps] / window[2]; }\n"
    local folder = logger.folder()
    fs.write(folder .. "/filter.c", fs.read(folder .. "/filter.c") .. unused)
    assert.matches("clang -Oz -flto in place of gcc", choices(folder), 1, true)
    fs.write(folder .. "/filter.c", fs.read(folder .. "/filter.c") .. "#ifdef __clang__\n#error\n#endif\n")
    assert.not_matches("clang", choices(folder), 1, true)
  end)
end)
