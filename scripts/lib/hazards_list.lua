--- The hazard programs of spec/data/hazards, the machines that run them, and a way to break each.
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
---@field breakage hazards.Breakage

--- One way to do the damage that a hazard guards against, which shows that its check can fail. Where an
--- edit that Lope withholds does that damage, it is that edit. Otherwise a change of the IR imitates one.
---@class hazards.Breakage
---@field by string What is done, in words.
---@field target string
---@field env "gcc"? clang builds it otherwise.
---@field flags string? For the compiler, after the hazard's own.
---@field opt string? The arguments of `opt`, which then optimises in place of clang.
---@field changes { from: string, to: string }[]? Patterns and their replacements, for the unoptimised IR.
---@field says string How the program then fails.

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
---@param more { breakage: hazards.Breakage, flags: table<string, string>?, shared: boolean?, clang_only: boolean? }
---@return hazards.Hazard
local function hazard(source, on, more)
  return lists.merge({ name = source:match("^[^.]*"), source = source, targets = words(on) }, more)
end

--- The failures that a program does not put in words of its own.
local FAULTED, OTHER_RESULT = "the processor faulted", "it computes something else"

---@param target string
---@param says string
---@return hazards.Breakage
local function merging(target, says)
  return { by = "merging equal functions", opt = "-passes=default<Oz>,mergefunc", target = target, says = says }
end

---@param flags string
---@param target string
---@param says string
---@return hazards.Breakage
local function with_flags(flags, target, says)
  return { by = flags, flags = flags, target = target, says = says }
end

local OUTLINER = "-mllvm -enable-machine-outliner=always"

local VARIADIC_THUNK = [[
define i32 @log_error(ptr %%format, ...) {
  %%sum = call i32 (ptr, ...) @log_info(ptr %%format)
  ret i32 %%sum
}
define %1@replaced(]]

---@type hazards.Hazard[]
local programs = {
  hazard("naked.c", "cortex-m0 cortex-m4 rv32", {
    -- Unrelaxed, a thunk's jump overwrites t1, as it does wherever its target is far away.
    flags = { rv32 = "-mno-relax" },
    breakage = merging("rv32", "a naked handler lost a register"),
  }),
  -- Plain gcc -Os folds equal handlers and entries, and so breaks these two by itself.
  hazard("handlers.c", "cortex-m0 cortex-m4 rv32", {
    flags = { gcc = "-fno-ipa-icf" },
    breakage = merging("rv32", FAULTED),
  }),
  hazard("secure_entry.c", "cortex-m55", {
    flags = { all = "-mcmse", gcc = "-fno-ipa-icf" },
    breakage = merging("cortex-m55", "secure code calls an entry"),
  }),
  hazard("own_address.c", "x86-64 arm cortex-m0 rv32", {
    breakage = merging("arm", "sample scheduled another task"),
  }),
  hazard("return_address.c", "x86-64 aarch64 cortex-m4 rv32", {
    breakage = {
      by = "outlining in the IR",
      opt = "-passes=default<Oz>,iroutliner",
      target = "cortex-m4",
      says = "the return address is another frame's",
    },
  }),
  hazard("interposition.c", "x86-64 aarch64 arm", {
    flags = { all = "-fPIC" },
    shared = true,
    breakage = merging("x86-64", "overriding one function changed another"),
  }),
  hazard("weak_symbols.c", "x86-64 cortex-m0 rv32", {
    breakage = {
      by = "taking the file for the whole program",
      opt = "-passes=internalize,default<Oz> -internalize-public-api-list=boot,crc,crc_v1,on_can,unhandled,revision",
      target = "cortex-m0",
      says = "a weak default is used in place of its replacement",
    },
  }),
  hazard("ram_section.c", "x86-64 cortex-m0 cortex-m4 rv32", {
    breakage = with_flags("-fno-inline", "cortex-m4", FAULTED),
  }),
  hazard("tail_calls.c", "x86-64 aarch64 cortex-m4 rv32", {
    flags = { all = "-foptimize-sibling-calls" },
    breakage = with_flags("-fno-optimize-sibling-calls", "cortex-m4", "the stack grows with the input"),
  }),
  hazard("tail_relay.c", "x86-64 aarch64 cortex-m4 rv32", {
    breakage = with_flags("-fno-optimize-sibling-calls", "rv32", "the stack grows with the input"),
  }),
  hazard("target_attribute.c", "x86-64", {
    breakage = {
      by = "forcing a function into a caller that lacks its features",
      opt = "-passes=forceattrs,default<Oz> -force-attribute=blend_wide:alwaysinline",
      target = "x86-64",
      says = OTHER_RESULT,
    },
  }),
  hazard("frame_register.c", "x86-64 arm cortex-m4 rv32", {
    breakage = with_flags("-fno-omit-frame-pointer", "rv32", FAULTED),
  }),
  hazard("landing_pads.c", "x86-64 aarch64", {
    flags = { ["x86-64"] = "-fcf-protection=full", aarch64 = "-mbranch-protection=bti" },
    breakage = with_flags(OUTLINER, "x86-64", "a function has no landing pad"),
  }),
  hazard("return_thunks.c", "x86-64", {
    flags = { all = "-mfunction-return=thunk-extern" },
    breakage = with_flags(OUTLINER, "x86-64", "a return bypasses the thunk"),
  }),
  hazard("own_memcpy.c", "cortex-m4 rv32", {
    breakage = lists.merge(with_flags("-ftree-loop-distribute-patterns", "rv32", "a routine calls itself"), {
      env = "gcc",
    }),
  }),
  hazard("no_vectors.c", "x86-64", {
    flags = { clang = "-fno-slp-vectorize -fno-vectorize", gcc = "-fno-tree-vectorize" },
    breakage = with_flags("-fslp-vectorize", "x86-64", "the code is vectorised"),
  }),
  hazard("no_outlining.c", "aarch64 cortex-m4", {
    flags = { all = "-mno-outline" },
    clang_only = true,
    breakage = with_flags("-moutline", "cortex-m4", "the code is outlined"),
  }),
  hazard("setjmp.c", "x86-64 aarch64 arm", {
    breakage = {
      by = "forgetting that setjmp returns twice",
      changes = { { from = " returns_twice", to = "" } },
      target = "arm",
      says = "a value was overwritten after setjmp",
    },
  }),
  hazard("computed_goto.c", "x86-64 cortex-m0 cortex-m4", {
    breakage = {
      by = "losing a label that only a table names",
      changes = { { from = "%[ptr blockaddress%(@second, %%[%w.]+%)", to = "[ptr inttoptr (i32 -1 to ptr)" } },
      target = "cortex-m4",
      says = FAULTED,
    },
  }),
  hazard("varargs.c", "x86-64 aarch64 cortex-m0", {
    breakage = {
      by = "making one variadic function a thunk for its equal",
      changes = { { from = "define ([^@]*)@log_error%(", to = VARIADIC_THUNK } },
      target = "cortex-m0",
      says = OTHER_RESULT,
    },
  }),
  hazard("volatile_widths.c", "aarch64 rv32", {
    breakage = {
      by = "taking volatile stores for plain ones",
      changes = { { from = "store volatile", to = "store" } },
      target = "aarch64",
      says = "an access is paired or uses a vector register",
    },
  }),
  hazard("atomics.c", "x86-64 cortex-m0 cortex-m4 rv32", {
    breakage = {
      by = "making atomic operations plain",
      opt = "-passes=default<Oz>,lower-atomic",
      target = "cortex-m4",
      says = "an update was lost",
    },
  }),
  hazard("thread_locals.c", "x86-64 aarch64 arm", {
    flags = { all = "-fPIC" },
    shared = true,
    breakage = {
      by = "merging functions that differ only in their thread-local variable",
      changes = { { from = "@writes%)", to = "@reads)" } },
      target = "aarch64",
      says = "threads share a variable",
    },
  }),
  hazard("exceptions.cpp", "x86-64 aarch64 arm", {
    breakage = {
      by = "making each invoke a plain call",
      opt = "-passes=function(lower-invoke),default<Oz>",
      target = "x86-64",
      says = OTHER_RESULT,
    },
  }),
  hazard("stack_protector.c", "x86-64 cortex-m4", {
    flags = { all = "-fstack-protector-strong", ["x86-64"] = "-mstack-protector-guard=global" },
    breakage = with_flags("-mllvm -inline-threshold=2000", "cortex-m4", "a bad canary went unnoticed"),
  }),
  hazard("pointer_authentication.c", "aarch64", {
    flags = { all = "-mbranch-protection=pac-ret" },
    breakage = with_flags("-mbranch-protection=none", "aarch64", "a return address is on the stack unsigned"),
  }),
  hazard("constructors.c", "x86-64 rv32", {
    breakage = with_flags("-fno-use-init-array", "x86-64", "the constructors did not run in order"),
  }),
}

return { targets = targets, programs = programs }
