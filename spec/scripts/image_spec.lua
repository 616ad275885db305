local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local process = require("lope.process")

local PATH = "PATH=" .. h.prefix .. "/bin:" .. os.getenv("PATH")

local function sh(folder, line, more)
  return h.run({ "sh", "-c", line }, { directory = folder, environment = h.join({ PATH }, more or {}) })
end

local function must(folder, line, more)
  local result = sh(folder, line, more)
  assert(result.ok, line .. " " .. process.describe(result) .. result.stdout)
  return result.stdout, result.stderr
end

local function tune(folder, build, image, ...)
  return h.ok(folder, h.join({ "tune", "--build", build, "--image", image }, { ... }), { environment = { PATH } })
end

describe("the builds that failed:", function()
  h.cases("builds", it, pending)
end)

--- A copy of the example firmware and the programs that it runs.
local function firmware(from)
  local top = h.folder() .. "/a checkout"
  fs.make_folder(top)
  must(from or h.root, ("cp -r --parents scripts/examples/firmware datasets/starter-v0 '%s'"):format(top))
  return top .. "/scripts/examples/firmware", top
end

describe("a firmware", function()
  local function make(toolchain, lto, launcher)
    return ("make -s CLANG=%s TOOLCHAIN=%s LTO=%s LAUNCHER='%s'"):format(h.clang, toolchain, lto, launcher or "lope cc")
  end

  for _, case in ipairs({ { "gcc", "-flto", "4" }, { "gcc", "", "4" }, { "clang", "", "4" } }) do
    it(("gets smaller with %s %s, and boots"):format(case[1], case[2]), function()
      local folder, build = firmware(), make(case[1], case[2])
      local printed = tune(folder, build .. " -B", "firmware.elf", "--evals", case[3])
      local before = h.size(folder .. "/firmware.elf")
      assert.equal("", select(2, must(folder, build .. " -B test")))
      assert.is_true(h.size(folder .. "/firmware.elf") < before, printed)
      assert.matches(("flash +%d +%d "):format(before, h.size(folder .. "/firmware.elf")), printed)
      h.contains(printed, "qsort")
    end)
  end

  describe("tuned with clang -flto", function()
    local BUILD = make("clang", "-flto")
    local folder, top, printed, plain, tuned
    setup(function()
      folder, top = firmware()
      must(folder, make("clang", "-flto", ""))
      plain = h.size(folder .. "/firmware.elf")
      printed = tune(folder, BUILD .. " -B", "firmware.elf", "--evals", "16", "--check", BUILD .. " test")
      assert.equal(plain, h.size(folder .. "/firmware.elf"))
      must(folder, BUILD .. " -B test && llvm-objcopy-" .. h.major .. " -O binary firmware.elf flash.bin")
      tuned = h.size(folder .. "/firmware.elf")
    end)

    it("is smaller, as the summary says", function()
      assert.is_true(tuned < plain)
      assert.matches(("flash +%d +%d "):format(plain, tuned), printed)
      h.contains(printed, "the audit and the check pass")
      assert.matches("Library .*qsort %d+", printed)
    end)

    it("has the same bytes in another folder, after a comment and an unused definition", function()
      local copy = firmware(top)
      h.write(copy .. "/console.c", "/* A comment. */\n" .. h.read(copy .. "/console.c"))
      h.write(copy .. "/Makefile", h.read(copy .. "/Makefile") .. "CFLAGS += -DGIT_REV=7\n")
      assert.equal("", select(2, must(copy, BUILD .. " -B", { "LOPE_STRICT=1" })))
      must(copy, "llvm-objcopy-" .. h.major .. " -O binary firmware.elf flash.bin")
      assert.is_true(h.read(copy .. "/flash.bin") == h.read(folder .. "/flash.bin"))
    end)

    it("stays tuned after an edit, with one line, and under LOPE_STRICT fails without its settings", function()
      local copy = firmware(top)
      h.write(copy .. "/board.c", (h.read(copy .. "/board.c"):gsub("PERIOD = 250", "PERIOD = 200")))
      local _, said = must(copy, BUILD .. " -B && " .. BUILD .. " test")
      assert.matches("^lope: [^\n]*board.c: its source or a header has changed[^\n]*\n$", said)
      assert.is_true(h.size(copy .. "/firmware.elf") < plain)
      assert.is_false(sh(copy, make("clang", "") .. " -B", { "LOPE_STRICT=1" }).ok)
    end)

    it("stays tuned when a function with options of its own is inlined away", function()
      local copy, json = firmware(top), require("lope").json
      local file = copy .. "/lope-tuning.json"
      h.write(file, (h.read(file):gsub('"edits": ?{', '%0"own:put_number":"-disable-lsr=true",', 1)))
      assert.is_truthy(json.decode(h.read(file)))
      must(copy, BUILD .. " -B && " .. BUILD .. " test", { "LOPE_STRICT=1" })
      assert.is_nil(require("lope.object").read(h.read(copy .. "/firmware.elf")).functions.put_number)
      assert.is_true(h.size(copy .. "/firmware.elf") < plain)
    end)

    it("is explained from its tuning file", function()
      local explained = require("lope").json.decode((h.ok(folder, "explain lope-tuning.json --json --time 3")))
      assert.same({ plain, tuned }, { explained.baseline, explained.best })
      assert.is_true(#explained.settings > 0 and #explained.files > 1)
    end)

    it("keeps its settings when a new winner fails the check", function()
      local copy = firmware(top)
      local check = ("%s && test $(llvm-size-%d firmware.elf | awk 'NR == 2 { print $1 + $2 }') -ge %d"):format(
        BUILD,
        h.major,
        tuned
      )
      tune(copy, BUILD .. " -B", "firmware.elf", "--evals", "12", "--seed", "5", "--check", check)
      must(copy, BUILD .. " -B")
      assert.equal(tuned, h.size(copy .. "/firmware.elf"))
    end)
  end)

  it("keeps within a limit, and reports what it measures", function()
    local folder, build = firmware(), make("clang", "-flto")
    local measure = make("clang", "-flto", "") .. " -o firmware.elf run"
    local function ticks()
      must(folder, build .. " -B")
      return tonumber(must(folder, measure):match("ticks (%d+)"))
    end
    local before = ticks()
    local printed =
      tune(folder, build .. " -B", "firmware.elf", "--evals", "14", "--measure", measure, "--limit", "ticks=+1%")
    assert.matches("ticks[^\n]*" .. before, printed)
    assert.is_true(ticks() <= before * 1.01)
    local own, tuned = printed:match("flash +(%d+) +(%d+)")
    assert.is_true(tonumber(tuned) < tonumber(own), printed)
  end)

  it("is left as the user built it after a kill during the check", function()
    local folder, build = firmware(), make("clang", "-flto")
    must(folder, build .. " -B && cp sort.o own.o")
    local check = "cmp -s sort.o own.o || { touch waiting; sleep 100; }"
    local arguments = { "tune", "--build", build .. " -B", "--image", "firmware.elf", "--evals", "4", "--check", check }
    local handle <close> = h.start(folder, arguments, { environment = { PATH } })
    h.wait_until(function()
      return h.exists(folder .. "/waiting")
    end, { handle })
    h.signal(handle:id(), "KILL")
    h.finish(handle)
    h.wait_until(function()
      return sh(folder, "cmp sort.o own.o").ok
    end)
    must(folder, build .. " test")
  end)
end)

describe("an image", function()
  local SOURCES = {
    ["main.c"] = "int run(void);\nint main(void) { return run(); }\n",
    ["part.c"] = "#define main run\n" .. h.read("datasets/starter-v0/interpreter.c"),
    ["bare.c"] = h.read(h.data("fw_proto.c")),
    ["throws.cpp"] = [[
      #include <cstdio>
      #include <map>
      #include <stdexcept>
      #include <string>
      static std::map<std::string, int> known = {{"one", 1}, {"two", 2}};
      static int find(const std::string &name) try { return known.at(name); } catch (std::out_of_range &) { return -1; }
      int main() { std::printf("%d %d\n", find("two"), find("six")); }]],
    ["CMakeLists.txt"] = [[
      cmake_minimum_required(VERSION 3.21)
      project(p C)
      add_library(part STATIC part.c)
      add_executable(program main.c)
      target_link_libraries(program part)]],
    ["meson.build"] = "project('p', 'c')\nexecutable('program', 'main.c', link_with: static_library('part', 'part.c'))\n",
  }
  local EXPECTED = h.read("datasets/starter-v0/interpreter.out")
  local CC = "lope cc " .. h.clang
  local CMAKE = "cmake -S . -B b -G Ninja -DCMAKE_C_COMPILER=%s -DCMAKE_C_FLAGS='%s' "
    .. "'-DCMAKE_C_COMPILER_LAUNCHER=lope;cc' '-DCMAKE_C_LINKER_LAUNCHER=lope;cc'"
  local NINJA = "ninja -C b -t clean && ninja -C b"

  local function two_steps(flags, source, link)
    return ("%s %s -c %s -o a.o && %s %s %s a.o -o image"):format(CC, flags, source, CC, flags, link)
  end
  local cases = {
    ["from CMake, with an archive and LTO"] = {
      prepare = CMAKE:format(h.clang, "-Oz -flto -fuse-ld=lld"),
      build = NINJA,
      image = "b/program",
      prints = EXPECTED,
    },
    ["from Meson, with an archive"] = {
      prepare = ("CC='%s' CFLAGS=-Oz meson setup b --buildtype=plain"):format(CC),
      build = NINJA,
      image = "b/program",
      prints = EXPECTED,
    },
    ["compiled and linked by one command"] = {
      build = CC .. " -Oz -flto -fuse-ld=lld main.c part.c -o image",
      prints = EXPECTED,
    },
    ["with ThinLTO"] = { build = two_steps("-Oz -flto=thin", "part.c", "-fuse-ld=lld main.c"), prints = EXPECTED },
    ["in C++"] = { build = two_steps("--driver-mode=g++ -Oz -flto", "throws.cpp", "-fuse-ld=lld"), prints = "2 -1\n" },
    ["that is a shared library"] = {
      build = two_steps("-Oz -flto -fPIC", "part.c", "-fuse-ld=lld -shared"),
      run = h.clang .. " main.c ./image -o program && ./program",
      prints = EXPECTED,
    },
    ["for RISC-V"] = {
      build = two_steps(
        "--target=riscv32-unknown-elf -march=rv32imc -Oz -flto -ffreestanding",
        "bare.c",
        "-nostdlib -fuse-ld=lld -Wl,-e,0,--export-dynamic,-shared,-z,notext -fPIC"
      ):gsub("%-flto", "-flto -fPIC"),
      evals = "30", -- None of the starting points gains on these few bytes.
    },
    ["for wasm"] = {
      build = two_steps(
        "--target=wasm32 -Oz -flto",
        "bare.c",
        "-nostdlib -Wl,--no-entry,--export-all,--allow-undefined"
      ),
    },
  }
  for _, name in ipairs(lists.keys(cases)) do
    it(name .. " gets smaller", function()
      local case, folder = cases[name], h.folder(SOURCES)
      local image = case.image or "image"
      must(folder, case.prepare or "true")
      local printed = tune(folder, case.build, image, "--evals", case.evals or "10")
      local size = require("lope.object").read(h.read(folder .. "/" .. image)).size
      assert.is_nil(select(2, must(folder, case.build, { "LOPE_STRICT=1" })):find("lope:"))
      local tuned = require("lope.object").read(h.read(folder .. "/" .. image)).size
      assert.is_true(tuned < size, printed)
      assert.matches(("flash +%d +%d "):format(size, tuned), printed)
      assert.equal(case.prints, case.prints and must(folder, case.run or "./" .. image))
    end)
  end

  it("that the check refuses leaves no file made from it, and keeps a copy of the old settings", function()
    local folder = h.folder(SOURCES)
    local build = two_steps("-Os -flto", "part.c", "-fuse-ld=lld main.c") .. " && cp image image.bin"
    h.contains(tune(folder, build, "image", "--evals", "3"), "the build is at -Os; its tuned units are now built at -Oz")
    must(folder, "cmp image image.bin && cp image own && cp lope-tuning.json first.json")
    h.contains(tune(folder, build, "image", "--evals", "2", "--check", "cmp image own"), "lope-tuning.old.json")
    must(folder, "cmp own image.bin && cmp first.json lope-tuning.old.json")
  end)

  it("leaves a unit at its own level for a kept function, and warns of a pattern that names nothing", function()
    local folder = h.folder(SOURCES)
    local build = two_steps("-Os", "part.c", "main.c")
    local printed, said = tune(folder, build, "image", "--evals", "2", "--keep", "push", "--keep", "absent")
    h.contains(printed, "part.c: --keep names one of its functions")
    assert.same({ "absent" }, { said:match("%-%-keep '(%a+)' names no") })
  end)

  for compiler, edit in pairs({ [CC] = "drop:gvn*", ["lope cc gcc"] = "-fgcse*" }) do
    it("warns of a --without that names no edit, beside " .. edit, function()
      local build = ("%s -Os -c part.c -o a.o && %s -Os main.c a.o -o image"):format(compiler, compiler)
      local _, said = tune(h.folder(SOURCES), build, "image", "--evals", "2", "--without=" .. edit, "--without=gnv")
      h.contains(said, "--without 'gnv' names no edit")
      assert.is_nil(said:find(edit, 1, true))
    end)
  end

  it("from g++ may lose its copies of inline functions, and is explained by their names", function()
    local folder = h.folder(SOURCES)
    local build = "lope cc g++ -Os -c throws.cpp && lope cc g++ throws.o -o image"
    assert.is_nil(tune(folder, build, "image", "--evals", "7"):find("exported symbol"))
    h.contains(h.ok(folder, "explain lope-tuning.json --time 0.1"), "std::_Rb_tree")
  end)

  it("gets measured advice on the choices that are the user's", function()
    local folder = h.folder(lists.merge(SOURCES, { ["dead.c"] = "char dead[3000] = { 1 };" }))
    local printed = tune(folder, CC .. " -Oz -fuse-ld=lld main.c part.c dead.c -o image", "image", "--evals", "2")
    for _, choice in ipairs({ "%-flto", "[^\n]*%-%-gc%-sections" }) do
      assert.is_true(tonumber(printed:match("(%d+) bytes less by " .. choice)) > 3000, printed)
    end
  end)

  it("that the build does not link through lope cc is refused with the cure", function()
    local build = ("%s -c part.c && %s main.c part.o -o image"):format(CC, h.clang)
    h.refuses(
      1,
      "before the linker too",
      h.folder(SOURCES),
      { "tune", "--build", build, "--image", "image" },
      { environment = { PATH } }
    )
  end)
end)
