-- Each source is built twice, and -DBAD gives the build that the audit must refuse.
local Auditor = require("lope.safety.auditor")
local h = require("spec.support")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local random = require("lope.util.random")
local survey = require("lope.safety.survey")

local CLANG = h.clang .. " --target="
local LLD = " -fuse-ld=lld -static"

--- For each target: how to compile, and what to add to link.
local TARGETS = {
  m4 = { CLANG .. "thumbv7em-none-eabi", LLD },
  ["m4 with long calls"] = { CLANG .. "thumbv7em-none-eabi -mlong-calls", LLD },
  ["m4, big-endian"] = { CLANG .. "thumbebv7em-none-eabi", LLD },
  ["m4 with gcc"] = { "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4", "" },
  m0 = { CLANG .. "thumbv6m-none-eabi", LLD },
  ["m0, execute-only"] = { CLANG .. "thumbv6m-none-eabi -mexecute-only", LLD },
  ["m0 with gcc"] = { "arm-none-eabi-gcc -mthumb -mcpu=cortex-m0", "" },
  ["arm with gcc"] = { "arm-none-eabi-gcc -marm -mcpu=cortex-a7", "" },
  aarch64 = { CLANG .. "aarch64-none-elf", LLD },
  rv32 = { CLANG .. "riscv32-unknown-elf -march=rv32imc", LLD },
  ["rv64 with gcc"] = { "riscv64-unknown-elf-gcc -mcmodel=medany", "" },
  x86_64 = { CLANG .. "x86_64-linux-gnu -fno-pic", LLD },
  ["x86_64, position-independent"] = { CLANG .. "x86_64-linux-gnu -fpie", LLD },
  x86 = { CLANG .. "i686-linux-gnu -fno-pic", LLD },
}
local AVR = { "avr-gcc -mmcu=atmega328p", " -Wl,--section-start=.boot=0x7000", has_own_script = true }
local WASM = { CLANG .. "wasm32 -mtail-call", " -Wl,--no-entry,--export=start,--allow-undefined", has_own_script = true }
local MSP430 = { CLANG .. "msp430" }
local MIPS = { CLANG .. "mipsel-linux-gnu -mno-abicalls -fno-pic -G0", LLD }

--- Only this script says that a function named ram_* runs from RAM. It shares a section with data.
local SCRIPT = [[
  MEMORY { FLASH : ORIGIN = 0x08000000, LENGTH = 64K  RAM : ORIGIN = 0x0c000000, LENGTH = 64K }
  ENTRY(start)
  SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > FLASH
    .data : { *(.text.ram_*) *(.data* .sdata*) } > RAM AT> FLASH
    .text : { *(.text*) *(.rodata* .srodata*) } > FLASH
    .bss : { *(.bss* .sbss*) } > RAM
    /DISCARD/ : { *(.ARM.exidx* .eh_frame* .note* .reginfo .MIPS.*) }
  }]]
local REGIONS =
  { { name = "FLASH", origin = 0x08000000, length = 0x10000 }, { name = "RAM", origin = 0x0c000000, length = 0x10000 } }

local PRELUDE = [[
  #ifdef BAD
  #define PICK(good, bad) bad
  #else
  #define PICK(good, bad) good
  #endif
  #define APART __attribute__((noinline, used))
  #define IN(name) __attribute__((section(name), noinline, used))
  volatile int v = 1;
  APART int helper(int x) { return x + v; }
]]
local SWITCH = [[switch (x) { case 0: v = 7; break; case 1: v += 9; break; case 2: v ^= 3; v = 1; break;
  case 3: v |= 44; break; case 4: v = v; break; case 5: v &= 6; break; case 6: v = 0; v = 2; break; case 7: v--; break;
  case 8: v *= 3; break; case 9: v <<= 2; break; case 10: v >>= 1; break; case 11: v = -v; break;
  case 12: v = ~v; break; case 13: v = !v; break; case 14: v = 5; v++; }]]

---@param about { source: string, target: table?, is_object: boolean?, flags: string?, bad_flags: string? }
---@return string baseline
---@return string bad
local function build(about)
  local target = about.target or TARGETS.m4
  local start = about.source:find("start%(") and "" or "\nvoid start(void) { v = 2; }"
  local folder = h.folder({ ["unit.c"] = PRELUDE .. about.source .. start, ["link.ld"] = SCRIPT })
  local link = about.is_object and " -c" or target[2] .. " -nostdlib" .. (target.has_own_script and "" or " -T link.ld")
  local command = ("%s%s -w -O2 -ffunction-sections unit.c %s"):format(target[1], link, about.flags or "")
  return table.unpack(process.map({ " -o good", " -o bad -DBAD " .. (about.bad_flags or "") }, function(more)
    h.output(h.words(command .. more), { directory = folder })
    return h.read(folder .. "/" .. more:match("%-o (%a+)"))
  end))
end

local function audit(about)
  local baseline, bad = build(about)
  assert(baseline ~= bad, "-DBAD changes nothing")
  return Auditor.new(baseline, { image = not about.is_object, regions = about.regions }):fault(bad)
end

local function refuses(about)
  local fault, blamed = audit(about)
  h.contains(fault, about.says)
  assert.equal(about.blames, blamed)
end

local TABLES = 'const int first[] = {3, 1, 4, 1, 5}, second[] = {2, 7, 1, 8, 2}; int (*volatile hook)(int);\n'

--- What code may not gain, where %s marks the function. Each is tried in a region and in a section.
local GAINS = {
  calls = { "%s int ram_f(int x) { return PICK(x, helper(x)) + 1; }", "gains a call out of it, to helper" },
  pointers = { "%s int ram_f(int x) { return PICK(x, hook(x)) + 1; }", "gains a call through a pointer" },
  constants = { "%s int ram_f(int x) { return PICK(first, second)[x]; }", "reads a new table" },
  constant_count = {
    '%s int ram_f(int x) { v = "one string"[x]; return PICK(x, "and another"[v]); }',
    "reads a new table",
  },
}

local RV32, X86 = TARGETS.rv32, TARGETS.x86_64
local VECTORS = 'void start(void) {} void tick(void) { v++; } __attribute__((section(".vectors"))) void *const table[] ='

--- One example for each rule, by the rule's name.
local RULES = {
  readable_file = { source = "", bad_flags = "-s", says = "has been stripped" },
  symbols = { source = "PICK(, static) int f(void) { return 1; }", is_object = true, says = "loses the exported symbol f" },
  imports = {
    source = "void *memcpy(void *, void *, unsigned long); void start(void *a) { v = PICK(1, (int)memcpy(a, 0, v)); }",
    target = WASM,
    flags = "-fno-builtin",
    says = "it imports memcpy",
    blames = "start",
  },
  undefined = {
    source = "int absent(void); int f(void) { return PICK(1, absent()); }",
    is_object = true,
    says = "needs the symbol absent",
    blames = "f",
  },
  constructors = {
    source = "void a(void) { v = 3; } void b(void) { v = 4; }"
      .. '__attribute__((section(".init_array"), used)) void *list[] = { PICK(a, b), PICK(b, a) };',
    says = "constructors or destructors in .init_array",
  },
  entry = { source = "", bad_flags = "-Wl,-e,helper", says = "no longer starts at start" },
  vectors = { source = VECTORS .. "{ (void *)0x0c001000, start, 0, PICK(tick, start) };", says = "vector 3 no longer leads to tick" },
  weak_defaults = { source = "PICK(, __attribute__((weak))) void tick(void) {}", says = "a weak definition of tick", blames = "tick" },
  readable_functions = {
    source = 'void f(void) { __asm__(PICK("nop", ".insn r CUSTOM_0, 0, 0, a0, a0, a0")); }',
    target = RV32,
    says = "f has an instruction that the audit cannot read",
    blames = "f",
  },
  region_departures = {
    source = "static PICK(APART, inline) int ram_f(int x) { return x * v; } int g(int x) { return ram_f(x) + 1; }",
    says = "ram_f no longer runs from the region at 0xc000000",
    blames = "ram_f",
  },
  region_arrivals = {
    source = 'PICK(APART, IN(".text.ram_f")) int f(int x) { return x * v; }',
    regions = REGIONS,
    says = "f runs from the region RAM, and in the baseline from the region FLASH",
    blames = "f",
  },
  section_members = {
    source = 'static PICK(IN(".boot"), inline) int f(int x) { return x * v; } int g(int x) { return f(x) + 1; }',
    regions = REGIONS,
    is_object = true,
    says = "f is no longer in the section .boot",
    blames = "f",
  },
  section_order = {
    source = '#define S __attribute__((section("calls")))\nS int PICK(a, b) = 1; S int PICK(b, a) = 2;',
    is_object = true,
    says = "the data in the section calls has another order",
  },
  unread_code = {
    source = "APART int ram_f(int x) { return PICK(x, helper(x)) + 1; }",
    target = MIPS,
    says = "has changed, and the audit cannot read the instructions of mips",
    blames = "ram_f",
  },
  handler_calls = {
    source = '__attribute__((naked, noinline)) void __vector_3(void) { __asm__("jmp 0"); } void f(void) { PICK(v = 3, __vector_3()); }',
    target = AVR,
    says = "f reaches the handler __vector_3",
    blames = "f",
  },
  gained_special_return = {
    source = "PICK(, __attribute__((interrupt))) void f(void) { v++; }",
    target = RV32,
    says = "f returns as a handler does",
    blames = "f",
  },
  lost_special_return = {
    source = "PICK(__attribute__((signal)), ) void __vector_3(void) { v++; }",
    target = AVR,
    says = "__vector_3 no longer returns as a handler does",
    blames = "__vector_3",
  },
  tail_calls = {
    source = "void (*next[4])(int); void start(int x) { next[x](v); }",
    target = WASM,
    bad_flags = "-fno-optimize-sibling-calls",
    says = "a tail call of start becomes a call",
    blames = "start",
  },
  recursion = {
    source = "int start(int n) { v++; return n ? start(n - 1) : 1; }",
    target = WASM,
    bad_flags = "-fno-optimize-sibling-calls",
    says = "start gains a recursive call",
    blames = "start",
  },
  landing_pads = {
    source = "",
    target = X86,
    flags = "-fcf-protection",
    bad_flags = "-fcf-protection=none",
    says = "helper no longer starts with endbr64",
    blames = "helper",
  },
  return_thunk = {
    source = 'PICK(, __attribute__((function_return("keep")))) int f(int x) { return -x; }',
    target = X86,
    is_object = true,
    flags = "-mfunction-return=thunk-extern",
    says = "f returns without the return thunk",
    blames = "f",
  },
  unwind_tables = {
    source = "",
    target = X86,
    is_object = true,
    bad_flags = "-fno-asynchronous-unwind-tables",
    says = "loses the unwind table .eh_frame",
  },
}
for name, gain in pairs(GAINS) do
  RULES["region_" .. name] = {
    source = TABLES .. gain[1]:format("APART"),
    regions = REGIONS,
    says = "ram_f, in the region RAM, " .. gain[2],
    blames = "ram_f",
  }
  RULES["section_" .. name] = {
    source = TABLES .. gain[1]:format('IN(".boot")'),
    is_object = true,
    says = "ram_f, in the section .boot, " .. gain[2],
    blames = "ram_f",
  }
end

describe("the audit's rule", function()
  for _, name in ipairs(lists.keys(RULES)) do
    it(name .. " refuses its example", function()
      refuses(RULES[name])
    end)
  end
end)

describe("code in RAM", function()
  for _, name in ipairs(lists.keys(TARGETS)) do
    local target = TARGETS[name]

    it("gains no call and no table on " .. name, function()
      for _, gain in ipairs({ GAINS.calls, GAINS.constants }) do
        refuses({ source = TABLES .. gain[1]:format("APART"), target = target, says = gain[2], blames = "ram_f" })
      end
    end)

    it("keeps what it needed while flash changes around it on " .. name, function()
      local source = TABLES
        .. ("const char moves[PICK(4, %d)] = {1}; int before(int x) { PICK(, v = v * v;) return moves[x]; }"):format(
          random.new(#name):integer(5, 300)
        )
        .. "static APART int ram_g(int x) { return helper(x) + first[x]; }"
        .. 'int ram_f(int x) { v = 0x08000010; v = "a string"[x]; return ram_g(x) + before(hook(x)); }'
      assert.is_nil(audit({ source = source, target = target, regions = REGIONS }))
    end)
  end

  it("may not call what only another function in RAM called", function()
    local source = "int ram_log(int x) { return helper(x) + 2; }" .. GAINS.calls[1]:format("")
    refuses({ source = source, says = "gains a call out of it, to helper", blames = "ram_f" })
  end)

  it("may move a call into a new function in RAM, but not the blame for a new call", function()
    local part = 'static PICK(inline, IN(".text.ram_part")) int part(int x) { return %s * v; }'
      .. "int ram_f(int x) { return part(x) + 1; }"
    assert.is_nil(audit({ source = part:format("helper(x)") }))
    refuses({ source = part:format("PICK(x, helper(x))"), says = "to helper", blames = "ram_f" })
  end)

  it("may not be called from flash where it was not, since start-up may not have copied it yet", function()
    local source = "APART int ram_f(int x) { return x + v; } int late(void) { return ram_f(1) + 1; }"
      .. "void start(void) { v = PICK(helper, ram_f)(2); }"
    refuses({ source = source, says = "start, in the main region, gains a call out of it, to ram_f", blames = "start" })
  end)

  it("gains no table for a switch", function()
    local source = ("void ram_f(int x) { %s }"):format(SWITCH)
    for _, target in ipairs({ RV32, X86, TARGETS.aarch64, TARGETS["m0 with gcc"] }) do
      local flags = { flags = "-fno-jump-tables", bad_flags = "-fjump-tables" }
      refuses(lists.merge(flags, { source = source, target = target, says = "reads a new table", blames = "ram_f" }))
    end
  end)

  it("is found by the script's regions, where its addresses do not show it", function()
    local image = build({ source = "int ram_f(void) { return v; }" })
    assert.same({ ram_f = true }, survey.placed(image))
    assert.same({ ram_f = true }, survey.placed(image, REGIONS))
    assert.same({}, survey.placed(image, { { name = "ALL", origin = 0, length = 1 << 32 } }))
  end)
end)

describe("an image's explicit section", function()
  it("keeps a function that could be inlined, and a table that no code names", function()
    refuses(lists.merge(RULES.section_members, { is_object = false }))
    local source = 'PICK(__attribute__((section(".vectors"))) const int options[2] = {1};, )'
    refuses({ source = source, target = RV32, says = "options is no longer in the section .vectors" })
  end)
end)

describe("an AVR's boot section", function()
  for gain, source in pairs({
    ["gains a call out of it, to helper"] = GAINS.calls[1],
    ["gains a call through a pointer"] = TABLES .. GAINS.pointers[1],
    ["reads a new table"] = "const __flash char table[] = {3, 1, 4}; %s int ram_f(int x) { return PICK(x, table[x]); }",
  }) do
    it("is refused where it " .. gain, function()
      refuses({ source = source:format('IN(".boot")'), target = AVR, says = gain, blames = "ram_f" })
    end)
  end
end)

describe("a jump through a table", function()
  local SOURCE = ("void (*const next[])(int) = { (void *)helper, 0, (void *)helper }; void f(int x) { next[x](x); }\n"
    .. "void g(int x) { %s }"):format(SWITCH)

  for _, name in ipairs({ "m4", "m4 with gcc", "arm with gcc", "aarch64", "rv32", "rv64 with gcc", "x86_64", "x86", "x86_64, position-independent" }) do
    it("is a tail call or a switch, by where the table leads, on " .. name, function()
      for _, is_object in ipairs({ true, false }) do
        local routine = listing.read((build({ source = SOURCE, target = TARGETS[name], is_object = is_object }))).routine
        assert.same({ 1 }, { routine.f.counts["indirect jump"], routine.f.counts.table })
        assert.same({ 1 }, { routine.g.counts.table, routine.g.counts["indirect jump"] })
      end
    end)
  end
end)

describe("a blind spot", function()
  local NO_SOURCES = { flags = {}, sources = {} }

  it("is named, for an unknown machine and for a stripped image, and there is none otherwise", function()
    local function blind_spot(about)
      return Auditor.new((build(lists.merge({ source = "" }, about))), {}):blind_spot()
    end
    h.contains(blind_spot({ target = MSP430, is_object = true }), "cannot read the instructions of msp430")
    h.contains(blind_spot({ flags = "-s" }), "stripped")
    h.contains(blind_spot({ target = WASM, source = "void start(void) { v = helper(v); }", flags = "-s" }), "stripped")
    assert.same({}, { blind_spot({}), blind_spot({ target = AVR }), (blind_spot({ target = WASM })) })
  end)

  it("is a fault where the disassembler dies on a candidate", function()
    local baseline, bad = build(RULES.region_arrivals)
    local auditor, await = Auditor.new(baseline, { image = true }), process.await
    assert.is_nil(auditor:blind_spot())
    finally(function()
      process.await = await
    end)
    process.await = function(handle)
      os.execute("kill -s KILL " .. handle:id())
      repeat
        await(handle)
      until handle:result()
      handle:read()
    end
    h.contains(auditor:fault(bad), "cannot read the instructions, as LLVM's disassembler died of SIGKILL")
  end)

  it("counts as every hazard that instructions would show", function()
    local code = listing.read((build({ source = "", target = MSP430, is_object = true })))
    local hazards = survey.hazards(code, "", NO_SOURCES, {})
    assert.same({ code.blind_spot, code.blind_spot }, { hazards.tail_loops, hazards.handlers, hazards.kept_whole })
    h.contains(survey.hazards(code, "", NO_SOURCES, {}, { helper = true }).kept_whole, "helper is in a special region")
  end)

  it("withholds edits, and says so", function()
    local script = [[
      for _, name in ipairs({ "llvm", "clang" }) do
        local env = lope.make(name, { benchmark = lope.benchmark({ sources = "unit.c", flags = "--target=msp430" }) })
        local left_out = env.parameters.left_out
        print(left_out["finish:mergefunc"] or left_out["-foptimize-sibling-calls=off"])
      end]]
    local printed, said = h.ok(h.folder({ ["unit.c"] = PRELUDE }), { "-e", script })
    assert.equal(2, select(2, printed:gsub("cannot read the instructions of msp430", "")), printed)
    h.contains(said, "so the edits that rely on that are withheld")
  end)
end)

describe("a function that only the linker places", function()
  local SOURCE = "static int part(int x) { return x * v; } int ram_f(int x) { return part(x) + part(v); }"

  it("is a hazard of the image, and of its object", function()
    local image, unit = build({ source = SOURCE }), build({ source = SOURCE, is_object = true })
    local function hazard(bytes, placed)
      return survey.hazards(listing.read(bytes), "", { flags = {}, sources = {} }, {}, placed).fixed_inlining
    end
    h.contains(hazard(image), "ram_f is in the region at 0xc000000")
    h.contains(hazard(unit, survey.placed(image)), "ram_f is in a special region")
    assert.is_nil(hazard(unit))
  end)

  it("is protected in the llvm environment", function()
    local source = h.write(h.folder() .. "/unit.c", PRELUDE .. SOURCE)
    local env <close> = lope.make("llvm", { benchmark = lope.benchmark({ sources = source, flags = h.M4 }) })
    local program = env:open().program
    local function lacks_noinline(placed)
      local space = require("lope.llvm.edit_space").new(setmetatable({ placed = placed }, { __index = program }), {}, {})
      return space:protection():lacks(program.summary.by_name.part, "noinline")
    end
    h.contains(lacks_noinline({ ram_f = true }), "may be inlined into")
    assert.is_nil(lacks_noinline(nil))
  end)
end)

describe("listing.text", function()
  it("names the targets of calls, so that code which has only moved reads the same", function()
    local source = "void first(void) { PICK(, v = 3;) } int f(int x) { while (v) {} return helper(x) + 1; }"
    local before, after = table.unpack(lists.map({ build({ source = source }) }, listing.text))
    assert.matches("^f:\n.*%.Llabel1:\n.*  bne %.Llabel1\n.*  bl helper\n", before.f)
    assert.equal(before.f, after.f)
    assert.are_not.equal(before.first, after.first)
  end)

  it("shows the code of a machine that the audit cannot follow", function()
    h.contains(listing.text((build({ source = "", target = MSP430, is_object = true }))).helper, "  ret\n")
  end)
end)

describe("a number in code that runs from RAM", function()
  local source = [[
    APART int ram_f(void) { return PICK(BEFORE, 0x08000401); }
    __attribute__((aligned(PICK(4, 1024)))) APART int f(void) { return v; } /* It moves all of .text. */]]

  it("stays a number when a function comes to lie at that address, unless it is new", function()
    assert.is_nil((audit({ source = source, flags = "-DBEFORE=0x08000401" })))
    refuses({ source = source, flags = "-DBEFORE=7", says = "gains a call out of it, to helper", blames = "ram_f" })
  end)
end)
