--- The hazard programs of spec/data/hazards, and the machines that run them.
local lists = require("lope.util.lists")
local words = require("lope.util.text").words

---@class hazards.Target
---@field name string
---@field clang_flags string[] Select the target.
---@field gcc string
---@field gcc_flags string[]
---@field harness string[] Files in spec/data/hazards/harness.
---@field emulator string[] The command before the program's path; empty for the host.
---@field board { boot: integer, ram: integer }? The addresses, where there is no operating system.

---@class hazards.Hazard
---@field name string
---@field source string In spec/data/hazards.
---@field targets string[]
---@field flags table<string, string>? By "all", by a compiler's name and by a target's name.
---@field shared boolean? It is linked as a shared library.
---@field clang_only boolean? gcc does not have its flags.

---@param name string
---@param triple string
---@param emulator string
---@param flags string?
---@return hazards.Target
local function linux(name, triple, emulator, flags)
  return {
    name = name,
    clang_flags = lists.join({ "--target=" .. triple }, words(flags or "")),
    gcc = triple .. "-gcc",
    gcc_flags = {},
    harness = { "check.c", "linux.c" },
    emulator = words(emulator),
  }
end

--- With -icount, an interrupt can come between any two instructions, and at the same one in every run.
local SYSTEM = " -nodefaults -display none -icount shift=5 -chardev stdio,id=out"
  .. " -semihosting-config enable=on,target=native,chardev=out -kernel"

---@param cpu string
---@param architecture string
---@param machine string
---@param ram integer
---@return hazards.Target
local function cortex_m(cpu, architecture, machine, ram)
  local flags = { "-mcpu=" .. cpu, "-mthumb", "-mfloat-abi=soft", "-ffreestanding" }
  return {
    name = cpu,
    clang_flags = lists.join({ "--target=" .. architecture .. "-none-eabi" }, flags),
    gcc = "arm-none-eabi-gcc",
    gcc_flags = flags,
    harness = { "check.c", "board.c", "libc.c", "cortex_m.c" },
    emulator = words("qemu-system-arm -M " .. machine .. SYSTEM),
    board = { boot = 0, ram = ram },
  }
end

---@type hazards.Target[]
local targets = {
  linux("x86-64", "x86_64-linux-gnu", ""),
  linux("aarch64", "aarch64-linux-gnu", "qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"),
  linux("arm", "arm-linux-gnueabihf", "qemu-arm -L /usr/arm-linux-gnueabihf", "-march=armv7-a -mthumb"),
  cortex_m("cortex-m0", "thumbv6m", "microbit -global nrf51-soc.sram-size=0x20000", 0x20000000),
  cortex_m("cortex-m4", "thumbv7em", "mps2-an386", 0x20000000),
  cortex_m("cortex-m55", "thumbv8.1m.main", "mps3-an547", 0x31000000),
  {
    name = "rv32",
    clang_flags = words("--target=riscv32-unknown-elf -march=rv32imac -mabi=ilp32 -ffreestanding"),
    gcc = "riscv64-unknown-elf-gcc",
    gcc_flags = words("-march=rv32imac -misa-spec=2.2 -mabi=ilp32 -ffreestanding"),
    harness = { "check.c", "board.c", "libc.c", "riscv.c" },
    emulator = words("qemu-system-riscv32 -M virt -m 16M -bios none" .. SYSTEM),
    board = { boot = 0x80000000, ram = 0x80000000 },
  },
}

---@param source string
---@param on string The names of its targets.
---@param more { flags: table<string, string>?, shared: boolean?, clang_only: boolean? }?
---@return hazards.Hazard
local function hazard(source, on, more)
  return lists.merge({ name = source:match("^[^.]*"), source = source, targets = words(on) }, more or {})
end

---@type hazards.Hazard[]
local programs = {
  -- Unrelaxed, a thunk's jump overwrites t1, as it does wherever its target is far away.
  hazard("naked.c", "cortex-m0 cortex-m4 rv32", { flags = { rv32 = "-mno-relax" } }),
  -- Plain gcc -Os folds equal handlers and entries, and so breaks these two by itself.
  hazard("handlers.c", "cortex-m0 cortex-m4 rv32", { flags = { gcc = "-fno-ipa-icf" } }),
  hazard("secure_entry.c", "cortex-m55", { flags = { all = "-mcmse", gcc = "-fno-ipa-icf" } }),
  hazard("own_address.c", "x86-64 arm cortex-m0 rv32"),
  hazard("return_address.c", "x86-64 aarch64 cortex-m4 rv32"),
  hazard("interposition.c", "x86-64 aarch64 arm", { flags = { all = "-fPIC" }, shared = true }),
  hazard("weak_symbols.c", "x86-64 cortex-m0 rv32"),
  hazard("ram_section.c", "x86-64 cortex-m0 cortex-m4 rv32"),
  hazard("tail_calls.c", "x86-64 aarch64 cortex-m4 rv32", { flags = { all = "-foptimize-sibling-calls" } }),
  hazard("tail_relay.c", "x86-64 aarch64 cortex-m4 rv32"),
  hazard("target_attribute.c", "x86-64"),
  hazard("frame_register.c", "x86-64 arm cortex-m4 rv32"),
  hazard("landing_pads.c", "x86-64 aarch64", {
    flags = { ["x86-64"] = "-fcf-protection=full", aarch64 = "-mbranch-protection=bti" },
  }),
  hazard("return_thunks.c", "x86-64", { flags = { all = "-mfunction-return=thunk-extern" } }),
  hazard("own_memcpy.c", "cortex-m4 rv32"),
  hazard("no_vectors.c", "x86-64", {
    flags = { clang = "-fno-slp-vectorize -fno-vectorize", gcc = "-fno-tree-vectorize" },
  }),
  hazard("no_outlining.c", "aarch64 cortex-m4", { flags = { all = "-mno-outline" }, clang_only = true }),
  hazard("setjmp.c", "x86-64 aarch64 arm"),
  hazard("computed_goto.c", "x86-64 cortex-m0 cortex-m4"),
  hazard("varargs.c", "x86-64 aarch64 cortex-m0"),
  hazard("volatile_widths.c", "aarch64 rv32"),
  hazard("atomics.c", "x86-64 cortex-m0 cortex-m4 rv32"),
  hazard("thread_locals.c", "x86-64 aarch64 arm", { flags = { all = "-fPIC" }, shared = true }),
  hazard("exceptions.cpp", "x86-64 aarch64 arm"),
  hazard("stack_protector.c", "x86-64 cortex-m4", {
    flags = { all = "-fstack-protector-strong", ["x86-64"] = "-mstack-protector-guard=global" },
  }),
  hazard("pointer_authentication.c", "aarch64", { flags = { all = "-mbranch-protection=pac-ret" } }),
  hazard("constructors.c", "x86-64 rv32"),
}

return { targets = targets, programs = programs }
