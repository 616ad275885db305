local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")

local AVR = "avr-gcc -mmcu=atmega328p"
local RISCV = "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -ffreestanding -nostdlib -e main"

-- Functions that keep many values across calls, and so save many registers.
local SOURCE = [[
volatile int in, out;
__attribute__((noinline)) void put(int value) { out = value; }
#define STAGE(n) __attribute__((noinline)) int stage##n(int a) { \
  int b = in, c = in, d = in, e = in, f = in, g = in; \
  put(n); put(a); put(b); put(c); put(d); put(e); put(f); return a + g; }
STAGE(1) STAGE(2) STAGE(3) STAGE(4) STAGE(5) STAGE(6) STAGE(7) STAGE(8)
STAGE(9) STAGE(10) STAGE(11) STAGE(12) STAGE(13) STAGE(14) STAGE(15) STAGE(16)
int main(void) {
  for (;;) out = stage1(stage2(stage3(stage4(stage5(stage6(stage7(stage8(in))))))));
}
]]

local JUMP_TABLE = [[__attribute__((naked, used)) void table(void) { __asm__("jmp stage1\n jmp stage2"); }]]

local function open(compiler, more_source, linking)
  local cc = ("%s cc %s -Os"):format(process.lope, compiler)
  local build = ("%s -c a.c && %s a.o %s -o fw.elf"):format(cc, cc, linking or "")
  local folder = h.folder({ ["a.c"] = (more_source or "") .. "\n" .. SOURCE })
  local env = lope.make("image", { build = build, image = "fw.elf", directory = folder })
  return env, env.compiler.project.image, folder, build
end

local function advice_for(image)
  local found = { choices = {} }
  require("lope.image.advice").measure(image, found, { level = "size" })
  return table.concat(lists.pluck(found.choices, "change"), "\n")
end

describe("a target's own option", function()
  for _, case in ipairs({
    { AVR, "", "-mrelax -mcall-prologues" },
    { AVR .. " -flto", "", "-mrelax -mcall-prologues" },
    { RISCV, "-lgcc", "-msave-restore" },
  }) do
    it("is in the first trial, pays and passes the audit with " .. case[1], function()
      local env <close>, image = open(case[1], nil, case[2])
      for _, name in ipairs(h.words(case[3])) do
        assert.equal("on", env.parameters.portfolio[1][name])
        local built = image:build({ [name] = "on" })
        assert.is_true(built.sizes.flash < image.baseline.sizes.flash, name)
        assert.is_nil(image:fault(built))
      end
    end)
  end

  for _, case in ipairs({
    { "-msave-restore", "neither libgcc", RISCV },
    { "-msave-restore", "in the register s2", RISCV, 'register int current __asm__("s2");', "-lgcc" },
    { "-mcall-prologues", "section .boot", AVR, '__attribute__((section(".boot"))) void boot(void) {}' },
    { "-mrelax", "--no-relax has settled", AVR, "", "-Wl,--no-relax" },
    { "-mrelax", "works out where", AVR, [[void go(void) { __asm__("add r30, r24\n adc r31, r1\n ijmp"); }]] },
  }) do
    it(("%s is withheld for '%s'"):format(case[1], case[2]), function()
      local env <close> = open(case[3], case[4], case[5])
      h.contains(env.parameters:refusal(case[1], "on"), case[2])
    end)
  end

  it("is advice, with its condition, where it is withheld", function()
    local env <close>, image = open(AVR, JUMP_TABLE)
    h.contains(env.parameters:refusal("-mrelax", "on"), "table of jumps")
    h.contains(advice_for(image), "-mrelax, if no code counts on")
  end)

  it("is advice where it exchanges the C library", function()
    local source = '#include <stdio.h>\nvoid show(int value) { printf("%d", value); }'
    local _ <close>, image = open("arm-none-eabi-gcc -mthumb -mcpu=cortex-m4", source, "--specs=nosys.specs")
    h.contains(advice_for(image), "--specs=nano.specs")
  end)

  it("is not searched for a single file, whose link is unknown", function()
    local benchmark = { sources = h.folder({ ["a.c"] = SOURCE }) .. "/a.c", flags = { "-mmcu=atmega328p" } }
    local env <close> = lope.make("gcc", { benchmark = benchmark, compiler = "avr-gcc" })
    assert.is_not_nil(env.parameters.by_name["-mstrict-X"])
    assert.is_nil(env.parameters.by_name["-mcall-prologues"] or env.parameters.by_name["-mrelax"])
  end)
end)

describe("a relaxed link", function()
  it("is what lope cc gives, until an edit adds a table of jumps", function()
    local env <close>, _, folder, build = open(AVR)
    local result = lope.tune({ env = env, evals = 2, out = h.folder({}) .. "/out" })
    local function calls()
      local built = h.run({ "sh", "-c", build }, { directory = folder })
      assert.is_true(built.ok, built.stderr)
      return h.output({ "avr-objdump", "-d", folder .. "/fw.elf" }):find("\tcall\t") ~= nil, built.stderr
    end
    assert.equal("on", result.configuration["-mrelax"])
    assert.is_false((calls()))
    h.write(folder .. "/a.c", SOURCE .. JUMP_TABLE)
    local has_long_calls, said = calls()
    assert.is_true(has_long_calls)
    h.contains(said, "table of jumps")
  end)
end)
