local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local object = require("lope.object")
local random = require("lope.util.random")

local FILES = {
  ["unit.c"] = [[
    int counter = 7, zeroed;
    __attribute__((weak)) int absent(void);
    __attribute__((section(".ram"), noinline)) static int in_ram(int x) { return x * counter + zeroed; }
    __attribute__((weak)) int start(int x) { return in_ram(x) + absent(); }]],
  ["link.ld"] = [[
    MEMORY { FLASH : ORIGIN = 0x1000, LENGTH = 4K  RAM : ORIGIN = 0x8000, LENGTH = 4K }
    ENTRY(start)
    SECTIONS {
      .text : { *(.text*) } > FLASH
      .ram : { *(.ram) *(.data* .sdata*) } > RAM AT> FLASH
      .bss : { *(.bss* .sbss*) } > RAM
      /DISCARD/ : { *(.ARM.exidx* .eh_frame*) }
    }]],
}

local function build(words)
  local folder = h.folder(FILES)
  h.output(h.join({ h.clang, "-Os", "-fno-pic", "unit.c", "-o", "out" }, h.words(words)), { directory = folder })
  return h.read(folder .. "/out")
end

local function by_name(list)
  local found = {}
  for _, item in ipairs(list) do
    found[item.name] = item
  end
  return found
end

describe("object.layout", function()
  for triple, machine in pairs({
    ["thumbv7em-none-eabi"] = "arm",
    ["thumbebv7em-none-eabi"] = "arm",
    ["aarch64_be-none-elf"] = "aarch64",
    ["riscv64-unknown-elf"] = "riscv",
  }) do
    it("gives the addresses of an image for " .. triple, function()
      local layout = assert(object.layout(build("-nostdlib -fuse-ld=lld -T link.ld --target=" .. triple)))
      local sections, symbols = by_name(layout.sections), by_name(layout.symbols)
      assert.same({ machine, true, 0x1000 }, { layout.machine, layout.is_image, layout.entry & ~1 })
      assert.same({ 0x8000, true }, { sections[".ram"].address, sections[".ram"].is_code })
      assert.is_near(0x1000 + sections[".text"].size, sections[".ram"].load_address, 7)
      assert.same({ 4 }, { sections[".bss"].size, sections[".bss"].contents })
      assert.same({ 0x1000, "weak", "function" }, { symbols.start.address, symbols.start.binding, symbols.start.kind })
      assert.same({ 0x8000, "local" }, { symbols.in_ram.address, symbols.in_ram.binding })
      assert.equal(sections[".ram"], layout.sections[symbols.counter.section])
      assert.same({ "file", "object" }, { symbols["unit.c"].kind, symbols.counter.kind })
      assert.is_nil(table.concat(lists.keys(symbols)):find("$", 1, true))
    end)
  end

  it("counts a function's unwind entry in an object that was joined from parts", function()
    local function compile(source)
      return h.compile(h.write(h.folder() .. "/part.c", source), { "--target=x86_64-linux-gnu", "-Os", "-c" }, "part.o")
    end
    local first, second = compile("int a(void) { return 1; } int b(void) { return 2; }"), compile("int c(void) { return 3; }")
    local joined = h.folder() .. "/joined.o"
    h.output({ lope.llvm_tool("ld.lld"), "-r", "--unique", first, second, "-o", joined })
    local apart = lists.merge(object.read(h.read(first)).functions, object.read(h.read(second)).functions)
    assert.same(apart, object.read(h.read(joined)).functions)
  end)

  it("names a WebAssembly module's functions, imports and exports", function()
    local layout = assert(object.layout(build("--target=wasm32 -O0 -nostdlib -Wl,--no-entry,--export=start")))
    assert.same({ "wasm", true }, { layout.machine, layout.is_image })
    assert.equal("local", by_name(layout.symbols).in_ram.binding)
    assert.same({ "memory", "start" }, lists.keys(by_name(layout.dynamic_symbols)))
    local unit = assert(object.layout(build("--target=wasm32 -c")))
    assert.same({ false, true }, { unit.is_image, by_name(unit.symbols).absent.is_undefined })
  end)

  it("gives a layout or a message, whichever bytes are damaged", function()
    local dice = random.new(1)
    for _, target in ipairs({ "x86_64", "armeb-none-eabi", "wasm32" }) do
      local bytes = build("-c --target=" .. target)
      assert.same({ nil, "the object is truncated or damaged" }, { object.layout(bytes:sub(1, -9)) })
      for _ = 1, 300 do
        local at = dice:integer(1, #bytes)
        local damaged = bytes:sub(1, at - 1) .. string.char(dice:integer(0, 255)) .. bytes:sub(at + 1)
        local layout, why = object.layout(damaged, { relocations = true })
        assert.is_truthy(layout and layout.sections or why)
      end
    end
  end)
end)

describe("object.members", function()
  local LONG = "a_name_longer_than_a_header_holds.o"

  local function archive(options)
    local folder = h.folder({ ["odd.o"] = "abc", ["deep/" .. LONG] = "defg" })
    local argv = h.join({ lope.llvm_tool("llvm-ar") }, options, { "rcs", "lib.a", "odd.o", "deep/" .. LONG })
    h.output(argv, { directory = folder })
    return h.read(folder .. "/lib.a")
  end

  it("reads GNU's and BSD's long names", function()
    for _, format in ipairs({ "gnu", "bsd" }) do
      local expected = { { name = "odd.o", contents = "abc" }, { name = LONG, contents = "defg" } }
      assert.same(expected, object.members(archive({ "--format=" .. format })))
    end
  end)

  it("gives the paths in a thin archive", function()
    assert.same({ { name = "odd.o" }, { name = "deep/" .. LONG } }, object.members(archive({ "--thin" })))
  end)

  it("refuses what is not a whole archive", function()
    assert.same({ nil, "not an archive" }, { object.members("\127ELF") })
    assert.same({ nil, "the archive is truncated or damaged" }, { object.members(archive({}):sub(1, -3)) })
  end)
end)
