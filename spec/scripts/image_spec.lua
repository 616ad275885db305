-- Images of every kind: from CMake and Meson, shared libraries, C++, other targets.
local h = require("spec.support")
local lists = require("lope.util.lists")
local logger = require("spec.support.logger")

local must = logger.must

local function tune(folder, build, image, ...)
  return h.ok(folder, h.join({ "tune", "--build", build, "--image", image }, { ... }), { environment = { logger.PATH } })
end

describe("an image", function()
  local SOURCES = {
    ["main.c"] = "int run(void);\nint main(void) { return run(); }\n",
    ["part.c"] = "#define main run\n" .. h.read(h.data("tokens.c")),
    ["bare.c"] = h.read(h.data("fw_proto.c")),
    ["throws.cpp"] = [[
      #include <exception>
      extern "C" int printf(const char *, ...), strcmp(const char *, const char *);
      struct Absent : std::exception { const char *what() const noexcept override { return "absent"; } };
      template <typename Value> struct Table {
        struct Entry { const char *name; Value value; Entry *next; } *first = nullptr;
        ~Table() { while (Entry *entry = first) first = entry->next, delete entry; }
        Table &add(const char *name, Value value) { first = new Entry{name, value, first}; return *this; }
        Value at(const char *name) const {
          for (Entry *entry = first; entry; entry = entry->next) if (!strcmp(entry->name, name)) return entry->value;
          throw Absent();
        }
      };
      static struct Known : Table<int> { Known() { add("one", 1).add("two", 2).add("ten", 10); } } known;
      static int find(const char *name) try { return known.at(name); } catch (std::exception &) { return -1; }
      int main() { printf("%d %d\n", find("two"), find("six")); }]],
    ["CMakeLists.txt"] = [[
      cmake_minimum_required(VERSION 3.21)
      project(p C)
      add_library(part STATIC part.c)
      add_executable(program main.c)
      target_link_libraries(program part)]],
    ["meson.build"] = "project('p', 'c')\nexecutable('program', 'main.c', link_with: static_library('part', 'part.c'))\n",
  }
  local EXPECTED = h.read(h.data("tokens.out"))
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
      local printed = tune(folder, case.build, image, "--evals", case.evals or "3")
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
    local printed, said = tune(folder, build, "image", "--evals", "2", "--keep", "checksum", "--keep", "absent")
    h.contains(printed, "part.c: --keep names one of its functions")
    assert.same({ "absent" }, { said:match("%-%-keep '(%a+)' names no") })
  end)

  for compiler, edit in pairs({ [CC] = "drop:gvn*", ["lope cc gcc"] = "-fgcse*" }) do
    it("warns of a --without that names no edit, beside " .. edit, function()
      local build = ("%s -Os -c part.c -o a.o && %s -Os main.c a.o -o image"):format(compiler, compiler)
      local _, said = tune(h.folder(SOURCES), build, "image", "--evals", "1", "--without=" .. edit, "--without=gnv")
      h.contains(said, "--without 'gnv' names no edit")
      assert.is_nil(said:find(edit, 1, true))
    end)
  end

  it("from g++ may lose its copies of inline functions, and is explained by their names", function()
    local folder = h.folder(SOURCES)
    local build = "lope cc g++ -Os -c throws.cpp && lope cc g++ throws.o -o image"
    assert.is_nil(tune(folder, build, "image", "--evals", "7"):find("exported symbol"))
    h.contains(h.ok(folder, "explain lope-tuning.json --time 0.1"), "Table<int>::")
  end)

  it("gets measured advice on the choices that are the user's", function()
    local folder = h.folder(lists.merge(SOURCES, { ["dead.c"] = "char dead[3000] = { 1 };" }))
    local printed = tune(folder, CC .. " -Oz -fuse-ld=lld main.c part.c dead.c -o image", "image", "--evals", "1")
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
      { environment = { logger.PATH } }
    )
  end)
end)
