package.path = "scripts/?.lua;" .. package.path
local h = require("spec.support")
local linker = require("lope.toolchains.linker")
local linker_script = require("lope.toolchains.linker_script")
local links = require("lib.links")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local text = require("lope.util.text")

describe("a generated build", function()
  -- Without the comparison of placements, the first two have their table in another order.
  for _, seed in ipairs({ 1005, 1009, 1019, 1022, 1025 }) do
    it(("is smaller and behaves as before once it is tuned, for the seed %d"):format(seed), function()
      local report = links.try(seed)
      assert(report.has_gained and not report.fault, links.describe(report))
    end)
  end
end)

describe("the image of a link", function()
  local CLANG = text.command({ process.lope, "cc", h.clang, "-O2", "-fno-pic" })
  local GCC = text.command({ process.lope, "cc", "gcc", "-O2", "-fno-pic" })
  local STATIC = " -nostdlib -static "
  local LLD = " -fuse-ld=lld" .. STATIC
  local SOURCES = {
    ["main.c"] = "int device(int); volatile int x; void _start(void) { for (;;) x = device(x); }",
    ["device.c"] = "int device(int x) { return x + 1; }",
    ["wrapper.c"] = "int __real_device(int); int __wrap_device(int x) { return __real_device(x) * 3; }",
  }

  ---@return lope.Env
  ---@return lope.Image
  local function open(folder, ...)
    local build = table.concat({ ... }, " && ")
    local env = lope.make("image", { build = build, image = "first", directory = folder, jobs = 1 })
    return env, env.compiler.project.image
  end

  it("is left alone where GNU ld's LTO has a function that is wrapped", function()
    local _ <close>, image = open(
      h.folder(SOURCES),
      GCC .. " -flto -c main.c device.c wrapper.c",
      GCC .. " -flto" .. STATIC .. "-Wl,--wrap=device main.o device.o wrapper.o -o first"
    )
    assert.is_nil(image.way)
    h.contains(image.reasons[1], "which calls of device reach its wrapper")
  end)

  it("is tuned where a wrapped function is built without LTO", function()
    local _ <close>, image = open(
      h.folder(SOURCES),
      GCC .. " -flto -c main.c wrapper.c",
      GCC .. " -c device.c",
      GCC .. " -flto" .. STATIC .. "-Wl,--wrap=device main.o device.o wrapper.o -o first"
    )
    assert.equal("link", image.way.name)
  end)

  for _, case in ipairs({
    { use = "for (;;) { hook(); hook(); }", outcome = "left alone where gcc's LTO calls" },
    { use = "static void (*volatile p)(void) = hook; p();", outcome = "tuned where gcc's LTO only names", way = "link" },
  }) do
    it(("is %s a weak function that an object without LTO overrides"):format(case.outcome), function()
      local weak = "volatile int x; __attribute__((weak)) void hook(void) { %s }"
      local main = weak:format(("x = x * 3 + 1;"):rep(40)) .. (" void _start(void) { %s }"):format(case.use)
      local _ <close>, image = open(
        h.folder({ ["main.c"] = main, ["hook.c"] = "void hook(void) {}" }),
        GCC .. " -flto -c main.c",
        GCC .. " -c hook.c",
        GCC .. " -flto" .. STATIC .. "main.o hook.o -o first"
      )
      assert.equal(case.way, image.way and image.way.name)
      assert.equal(not case.way, table.concat(image.reasons):find("inline the weak default of hook") ~= nil)
    end)
  end

  it("is tuned where another image of its units may not be, which stays the user's own", function()
    local folder = h.folder(SOURCES)
    local steps = {
      GCC .. " -flto -c main.c device.c wrapper.c",
      GCC .. " -flto" .. STATIC .. "-Wl,--wrap=device,-Ttext=0x800000 main.o device.o wrapper.o -o second",
      GCC .. " -flto" .. STATIC .. "main.o device.o -o first",
    }
    local env <close> = open(folder, table.unpack(steps))
    local own = h.read(folder .. "/second")
    assert.truthy(env.compiler.save(env.parameters:configuration({ level = "size" })))
    h.output({ "sh", "-c", table.concat(steps, " && ") }, { directory = folder, environment = { "LOPE_STRICT=1" } })
    assert.is_true(own == h.read(folder .. "/second"))
  end)

  it("has every unit tuned where its script selects a function by its section", function()
    local script = "SECTIONS { .near : { *(.text.device) } .text : { *(.text .text.*) } }"
    local _ <close>, image = open(
      h.folder(lists.merge(SOURCES, { ["image.ld"] = script })),
      CLANG .. " -ffunction-sections -c main.c device.c",
      CLANG .. LLD .. "-T image.ld main.o device.o -o first"
    )
    assert.equal(2, #image:open_units())
  end)

  it("is tuned where a script names an object by its absolute path", function()
    local folder = h.folder(SOURCES)
    h.write(folder .. "/inputs.ld", ("INPUT(%s/device.o)"):format(folder))
    local _ <close>, image = open(folder, GCC .. " -c main.c device.c", GCC .. STATIC .. "main.o inputs.ld -o first")
    assert.same({}, image.reasons)
    assert.equal(2, #image:open_units())
  end)

  it("says why it keeps the linker's LTO where a partial link generates all the code", function()
    local _ <close>, image = open(
      h.folder(SOURCES),
      CLANG .. " -flto -c main.c device.c",
      CLANG .. " -flto -fuse-ld=lld -nostdlib -r main.o device.o -o partial.o",
      CLANG .. " -flto" .. LLD .. "partial.o -o first"
    )
    h.contains(image.reasons[1], "no unit that may be tuned reaches the link as bitcode")
  end)

  it("has its module merged where a prebuilt object is ThinLTO's", function()
    local folder = h.folder(SOURCES)
    h.output({ h.clang, "-O2", "-fno-pic", "-flto=thin", "-c", "device.c" }, { directory = folder })
    local _ <close>, image =
      open(folder, CLANG .. " -flto -c main.c", CLANG .. " -flto" .. LLD .. "main.o device.o -o first")
    assert.same({}, image.reasons)
    assert.equal("merged", image.way.name)
  end)
end)

describe("linker_script.named_files", function()
  it("finds inputs, libraries and included scripts, but not what a comment names", function()
    local script = 'INCLUDE memory.ld /* INPUT(old.o) */ STARTUP(start.o) GROUP(a.o, "b.o" -lm) ENTRY(reset)'
    assert.same({ "memory.ld", "start.o", "a.o", "b.o", "libm.a" }, linker_script.named_files(script))
  end)
end)

describe("linker.complaint", function()
  it("begins with the cause, unless a warning is all that was said", function()
    local warning = "ld: warning: first has a LOAD segment with RWX permissions"
    assert.equal("ld: cannot find -lm", linker.complaint(warning .. "\nld: cannot find -lm\n"))
    assert.equal(warning, linker.complaint(warning .. "\n"))
  end)
end)
