-- A small Cortex-M4 firmware, and shell commands that build it, for the specs of images.
local h = require("spec.support")
local lists = require("lope.util.lists")
local process = require("lope.process")

local logger = {}

logger.PATH = "PATH=" .. h.prefix .. "/bin:" .. os.getenv("PATH")
logger.GCC = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4"
logger.CLANG = h.clang .. " --target=thumbv7em-none-eabi -mcpu=cortex-m4"

local FILES = {
  ["start.c"] = [[
    unsigned run(void);
    static void call_host(int request, const void *data) {
      register int r0 __asm__("r0") = request;
      register const void *r1 __asm__("r1") = data;
      __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    }
    void reset(void) {
      char line[10];
      unsigned sum = run();
      for (int i = 0; i < 8; i++, sum >>= 4) line[i] = 'a' + (sum & 15);
      line[8] = '\n', line[9] = 0;
      call_host(4, line);
      for (;;) call_host(0x18, (void *)0x20026);
    }
    __attribute__((section(".vectors"), used)) const void *const vectors[] = {(void *)0x20002000, reset};
  ]],
  ["filter.c"] = [[
    volatile unsigned taps;
    int window[32];
    #define STAGE(n) __attribute__((noinline)) unsigned stage##n(unsigned seed) { \
      unsigned count = 20 + taps, sum = 0; \
      for (unsigned i = 0; i < count; i++) window[i] = (seed = seed * 69069 + n) >> 20; \
      for (unsigned i = 1; i < count; i++) sum += window[i] > window[i - 1] ? window[i] / (n + 2) : window[i] * n; \
      return sum; \
    }
    STAGE(1) STAGE(3) STAGE(5) STAGE(7)
    unsigned run(void) { return stage7(stage5(stage3(stage1(9)))); }
  ]],
  ["link.ld"] = [[
    MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 16K  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 8K }
    ENTRY(reset)
    SECTIONS {
      .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
      .data : { *(.data*) } > RAM AT> FLASH
      .bss : { *(.bss*) } > RAM
      /DISCARD/ : { *(.ARM.exidx*) }
    }
  ]],
}

-- A folder with the sources, and any other files.
function logger.folder(more)
  return h.folder(lists.merge(FILES, more or {}))
end

function logger.sh(folder, line, environment)
  return h.run({ "sh", "-ec", line }, { directory = folder, environment = h.join({ logger.PATH }, environment or {}) })
end

function logger.must(folder, line, environment)
  local result = logger.sh(folder, line, environment)
  assert(result.ok, line .. " " .. process.describe(result) .. result.stdout)
  return result.stdout, result.stderr
end

-- The commands that compile both units, and with `linking` those that link fw.elf too.
function logger.build(compiler, linking)
  local cc = "lope cc " .. compiler
  local compile = ("for u in start filter; do %s -ffreestanding -ffunction-sections -c $u.c || exit; done"):format(cc)
  return linking and ("%s; %s %s -nostdlib -T link.ld start.o filter.o -o fw.elf"):format(compile, cc, linking)
    or compile
end

-- Runs lope tune --json, and gives the result and the process's.
function logger.tune(folder, build, ...)
  local arguments = h.join(
    { "tune", "--json", "--evals", "2", "--jobs", "1" },
    build and { "--build", build } or {},
    { ... }
  )
  arguments = lists.index(arguments)["--image"] and arguments or h.join(arguments, { "--image", "fw.elf" })
  local result = h.lope(folder, arguments, { environment = { logger.PATH } })
  return assert(require("lope.util.json").decode(result.stdout), result.stderr), result
end

-- What an image prints when it is booted.
function logger.boot(folder, image)
  local qemu = "qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -nic none -semihosting"
  return (
    logger.must(folder, ("timeout 20 %s -kernel %s 2>&1 | grep -x '[a-p]*'"):format(qemu, image or "fw.elf"))
  )
end

return logger
