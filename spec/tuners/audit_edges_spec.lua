-- The edges of the audit's rules. audit_spec.lua has the plain example of each.
local Auditor = require("lope.safety.auditor")
local h = require("spec.support")
local lope = require("lope")
local placement = require("lope.build.placement")
local sizes = require("lope.build.sizes")
local survey = require("lope.safety.survey")

local CLANG = h.clang .. " --target=thumbv7em-none-eabi -O2 -w "

--- The bytes that a command makes of a source.
local function build(command, source)
  local folder = h.folder({ ["unit.c"] = source })
  h.output(h.words(command .. " unit.c -o out"), { directory = folder })
  return h.read(folder .. "/out")
end

local function object(source, flags)
  return build(CLANG .. "-c " .. (flags or ""), source)
end

local function fault(baseline, candidate)
  return (Auditor.new(baseline, {}):fault(candidate))
end

describe("the audit refuses", function()
  it("one more recursive call in a function that had one already", function()
    local source = "volatile int v; void walk(int n) { if (n > 0) { v++; walk(n - 1); walk(n - 2); } }"
    h.contains(fault(object(source), object(source, "-fno-optimize-sibling-calls")), "walk gains a recursive call")
  end)

  it("the loss of Arm's unwind table", function()
    local gcc, source = "arm-none-eabi-gcc -O2 -c", "int f(void) { return 1; }"
    local baseline = build(gcc .. " -funwind-tables", source)
    h.contains(fault(baseline, build(gcc, source)), "loses the unwind table .ARM.exidx")
  end)

  it("a jump through a pointer from placed code, as it does a call", function()
    local source = 'int (*hook)(int); __attribute__((section(".boot"))) int f(int x) { return %s; }'
    h.contains(fault(object(source:format("x")), object(source:format("hook(x)"))), "gains a call through a pointer")
  end)

  it("a list of constructors that has lost or gained its last entry", function()
    local source = 'void a(void), b(void); __attribute__((section(".init_array"))) void *list[] = { %s };'
      .. "volatile int v; void a(void) { v = 1; } void b(void) { v = 2; }"
    local short, long = object(source:format("a")), object(source:format("a, b"))
    h.contains(fault(long, short), "its constructors or destructors in .init_array")
    h.contains(fault(short, long), "its constructors or destructors in .init_array")
  end)

  it("a bad file after it has passed a good one of the same length", function()
    local source = "int %s(void) { return %d; }"
    local auditor = Auditor.new(object(source:format("first", 1)), {})
    local good, bad = object(source:format("first", 2)), object(source:format("other", 2))
    assert.equal(#good, #bad)
    assert.is_nil((auditor:fault(good)))
    h.contains(auditor:fault(bad), "loses the exported symbol first")
  end)
end)

describe("a linker script", function()
  local SOURCE = "volatile int v; void early(void) { v = 1; } void late(void) { v = 2; }"
  local function link(script)
    local folder = h.folder({ ["unit.o"] = object(SOURCE, "-ffunction-sections"), ["link.ld"] = script })
    h.output(h.words(lope.llvm_tool("ld.lld") .. " unit.o -T link.ld -e 0 -Map=map -o out"), { directory = folder })
    return { bytes = h.read(folder .. "/out"), map = h.read(folder .. "/map") }
  end

  it("may name part of a region again, and code there is in the smaller one", function()
    local script = "SECTIONS { .text 0x1000 : { *(.text.late) } .text.early 0x1100 : { *(.text.early) } }"
    local image = link(script).bytes
    local whole, part = { name = "ALL", origin = 0, length = 0x10000 }, { name = "NEAR", origin = 0x1100, length = 16 }
    assert.same({}, survey.placed(image, { whole }))
    assert.same({ early = true }, survey.placed(image, { whole, part }))
    assert.same({ early = true }, survey.placed(image, { part, whole }))
  end)

  it("keeps each function on its side of the script's symbols", function()
    local function placed(contents)
      return placement.of(sizes.read(link(("SECTIONS { .text : { %s } }"):format(contents))))
    end
    local own, options = placed("*(.text.early) boundary = .; *(.text*)"), { bitcode = {} }
    assert.is_nil(placement.difference(own, own, options))
    local moved = placed("boundary = .; *(.text*)")
    assert.equal("early lies on the other side of boundary", (placement.difference(moved, own, options)))
  end)
end)

describe("reg2mem", function()
  it("is withheld where its stores could come between an exclusive load and store", function()
    local source = [[
      int swap(int *word, int value) {
        int old, failed;
        do {
          __asm__ volatile("ldrex %0, [%1]" : "=r"(old) : "r"(word));
          __asm__ volatile("strex %0, %2, [%1]" : "=&r"(failed) : "r"(word), "r"(value));
        } while (failed);
        return old;
      }]]
    local benchmark = lope.benchmark({ sources = h.write(h.folder() .. "/swap.c", source), flags = h.M4 })
    local env <close> = lope.make("llvm", { benchmark = benchmark, jobs = 1 })
    h.contains(env.parameters.left_out["late:reg2mem"], "swap may hold inline assembly")
  end)
end)
