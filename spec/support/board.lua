--- A firmware of two small units, for the specs of the image environment.
local h = require("spec.support")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local board = {}

local FILES = {
  ["main.c"] = [[
int checksum(const char *bytes, int count);
int scale(int value);
volatile int port = 1;
__attribute__((used)) char buffer[64];
void reset(void) {
  for (;;) port = scale(checksum(buffer, port)) + scale(port);
}
__attribute__((section(".vectors"), used)) void (*const vectors[])(void) = {0, reset};
]],
  ["sums.c"] = [[
extern volatile int port;
__attribute__((noinline)) int checksum(const char *bytes, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum = sum * 31 + bytes[i];
  return sum;
}
__attribute__((noinline)) int scale(int value) {
  for (int i = 0; i < 6; i++) port = value * i + port;
  return value / 7;
}
]],
  ["link.ld"] = [[
MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 64K  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 8K }
ENTRY(reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .data : { *(.data*) } > RAM AT > FLASH
  .bss (NOLOAD) : { *(.bss*) } > RAM
  /DISCARD/ : { *(.ARM.exidx*) }
}
]],
}

local CLANG = text.command(h.join({ h.clang }, h.M4)) .. " -fuse-ld=lld -Wno-unused-command-line-argument"
local COMPILERS = { clang = CLANG, lto = CLANG .. " -flto", gcc = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4" }

-- It is built for speed, so that every search has something to gain.
local BUILD = [[
set -e
cc="%s cc %s -O2 -ffunction-sections"
$cc -c main.c -o "$1-main.o"
$cc -c sums.c -o "$1-sums.o"
$cc -nostdlib -T link.ld -Wl,--gc-sections "$1-main.o" "$1-sums.o" -o "$1.elf"
]]

--- Writes the firmware in a new folder, and gives the options of lope.make for it.
--- There, `sh build.sh NAME` builds NAME.elf.
---@param toolchain "clang"|"lto"|"gcc"
function board.options(toolchain)
  local folder = h.folder(lists.merge(FILES, { ["build.sh"] = BUILD:format(process.lope, COMPILERS[toolchain]) }))
  return { build = "sh build.sh fw", image = "fw.elf", directory = folder }
end

return board
