-- `lope tune --project` and `lope cc` on compile commands as people have them.
local h = require("spec.support")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local logger = require("spec.support.logger")
local process = require("lope.process")

local TOKENS = h.read(h.data("tokens.c"))
local COMPILE = h.clang .. " -Os -c tokens.c -o tokens.o"

local function project(files)
  return h.folder(lists.merge({ ["tokens.c"] = TOKENS }, files or {}))
end

--- Tunes the units that these commands compile. Gives those of the tuning file, and what was printed.
local function tune(folder, commands, ...)
  local entries = lists.map(commands, function(command)
    return { directory = folder, file = command:match("%-c (%S+)"), command = command }
  end)
  h.write(folder .. "/compile_commands.json", json.encode(entries))
  local printed = h.ok(folder, h.join(h.words("tune --project compile_commands.json --jobs 1 --evals 2"), { ... }))
  return h.json(folder .. "/lope-tuning.json").units, printed
end

--- The size of the object that a command writes.
local function built(folder, command)
  logger.must(folder, command, { "LOPE_STRICT=1", "CCACHE_DIR=" .. folder .. "/ccache" })
  return h.size(folder .. "/" .. command:match("%-o (%S+)"))
end

describe("lope cc builds the tuned object", function()
  local function expect_tuned(folder, command, later)
    local unit = tune(folder, { command })[1]
    assert.equal(unit.best, built(folder, "lope cc " .. (later or command)))
    assert.is_true(unit.best < built(folder, later or command))
  end

  it("in front of ccache", function()
    expect_tuned(project(), "ccache " .. COMPILE)
  end)

  it("of a source outside the project", function()
    local top = h.folder({ ["sdk/tokens.c"] = TOKENS, ["app/main.c"] = "" })
    expect_tuned(top .. "/app", (COMPILE:gsub("tokens.c", "../sdk/%0")))
  end)

  it("after a change of a macro that the unit does not read", function()
    expect_tuned(project(), COMPILE .. " -DGIT_REV=0x1a2b3c", COMPILE .. " -DGIT_REV=0x4d5e6f")
  end)

  it("with the side file of -fstack-usage", function()
    local folder, command = project(), ("%s %s -fstack-usage"):format(COMPILE, table.concat(h.M4, " "))
    local unit = tune(folder, { command })[1]
    os.remove(folder .. "/tokens.su")
    assert.equal(unit.best, built(folder, "lope cc " .. command))
    h.contains(h.read(folder .. "/tokens.su"), "checksum")
  end)

  it("with a precompiled header from CMake", function()
    local folder = project({
      ["common.h"] = "#include <stdint.h>\n#include <string.h>\n",
      ["CMakeLists.txt"] = [[
        cmake_minimum_required(VERSION 3.16)
        project(demo C)
        add_library(demo STATIC tokens.c)
        target_precompile_headers(demo PRIVATE common.h)]],
    })
    local configure = "cmake -S . -B b -G Ninja -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "
      .. ("-DCMAKE_C_COMPILER=%s '-DCMAKE_C_COMPILER_LAUNCHER=lope;cc'"):format(h.clang)
    local object = folder .. "/b/CMakeFiles/demo.dir/tokens.c.o"
    logger.must(folder, configure .. " && cmake --build b")
    local own = h.size(object)
    h.ok(folder, "tune --project b/compile_commands.json --jobs 1 --evals 2")
    logger.must(folder, "cmake --build b --clean-first")
    assert.equal(h.json(folder .. "/lope-tuning.json").units[1].best, h.size(object))
    assert.is_true(h.size(object) < own)
  end)

  it("with the compiler's own dependency file, however that is asked for", function()
    local folder = project({ ["config.h"] = "", ["tokens.c"] = '#include "config.h"\n' .. TOKENS })
    local compile = h.clang .. " -Os %s -c tokens.c -o o/tokens.o"
    logger.must(folder, "mkdir o")
    local unit = tune(folder, { compile:format("-Wp,-MMD,o/.tokens.d") })[1]
    for _, flags in ipairs({
      "-Wp,-MD,o/.tokens.d,-MT,o/tokens.o",
      "-Wp,-MMD,o/.tokens.d",
      "-Wp,-MD,o/.tokens.d -Wp,-MT,o/tokens.o",
      "-MD",
      "-MMD -MP -MFo/x.d",
      "-MMD -MP -MT o/tokens.o -MF o/x.Tpo",
      "-Wp,-MMD",
    }) do
      local command = compile:format(flags)
      logger.must(folder, ("rm -rf o own; mkdir o; %s; mv o own; mkdir o; lope cc %s"):format(command, command))
      logger.must(folder, "diff -r -x '*.o' own o")
      assert.equal(unit.best, h.size(folder .. "/o/tokens.o"), flags)
    end
  end)
end)

describe("a project is measured for its own target", function()
  for _, compiler in ipairs({ logger.GCC, "arm-linux-gnueabihf-gcc" }) do
    it("with " .. compiler, function()
      local folder, command = project(), compiler .. " -Os -c tokens.c -o tokens.o"
      assert.equal(built(folder, command), tune(folder, { command })[1].baseline)
    end)
  end

  it("with a clang that takes the target from its name", function()
    local folder = project()
    local clang = folder .. "/riscv32-unknown-elf-clang"
    logger.must(folder, ('ln -s "$(realpath "$(command -v %s)")" %s'):format(h.clang, clang))
    local command = clang .. " -Oz -c tokens.c -o tokens.o"
    local unit = tune(folder, { command })[1]
    assert.is_true(unit.best < unit.baseline)
    assert.same({ unit.baseline, unit.best }, { built(folder, command), built(folder, "lope cc " .. command) })
  end)

  it("and its cross build still works after --check", function()
    local folder = project({
      Makefile = "CC = arm-linux-gnueabihf-gcc\nCFLAGS = -Os\nLDFLAGS = -static\ntest: tokens\n\tqemu-arm ./tokens\n"
        .. "tokens: tokens.o\n",
    })
    logger.must(folder, "bear -- make -s test")
    h.contains(h.ok(folder, "tune --project compile_commands.json --evals 2 --check 'make -s test'"), "the check passes")
    assert.equal(h.read(h.data("tokens.out")), (logger.must(folder, "rm tokens; make -s test")))
  end)
end)

describe("a project's search", function()
  it("leaves alone the units that are built at -O0, and says so", function()
    local folder = project({
      ["guarded.c"] = "#ifdef __OPTIMIZE__\n#error this file needs its timing left alone\n#endif\nint one;\n",
      ["settle.c"] = "void settle(unsigned turns) { for (unsigned i = 0; i < turns; i++) {} }\n",
    })
    local guarded, settle = h.clang .. " -Os -O0 -c guarded.c -o guarded.o", h.clang .. " -Os -O0 -c settle.c -o settle.o"
    h.contains(select(2, tune(folder, { COMPILE, guarded, settle })), "guarded.c, settle.c: left alone: it keeps its -O0")
    logger.must(folder, ("lope cc %s; %s; mv settle.o own.o; lope cc %s; cmp settle.o own.o"):format(guarded, settle, settle))
  end)

  describe("after an earlier one", function()
    local first, compile = project(), (COMPILE:gsub("%-Os", "-Oz"))
    local stored
    setup(function()
      stored = tune(first, { compile }, "--check", "size tokens.o", "--without", "codegen:*")[1]
      assert.is_true(stored.best < stored.baseline)
    end)
    local function again(files)
      return project(lists.merge({ ["lope-tuning.json"] = h.read(first .. "/lope-tuning.json") }, files or {}))
    end

    it("keeps the settings of the units that it was not given", function()
      local folder = again({ ["other.c"] = "int f(int x) { return x + 1; }" })
      local units = tune(folder, { h.clang .. " -Oz -c other.c -o other.o" })
      assert.same({ "other.c", "tokens.c" }, lists.pluck(units, "file"))
      assert.same(stored, units[2])
    end)

    it("keeps the settings that pass the check, where all smaller ones fail it", function()
      local size = "$(size tokens.o | awk 'NR == 2 { print $1 + $2 }')"
      local check = ("echo %s >>seen; [ %s -ge %d ]"):format(size, size, stored.best)
      local folder = again()
      assert.same(stored, tune(folder, { compile }, "--evals", "12", "--check", check)[1])
      assert.is_true(math.min(table.unpack(lists.map(h.words(h.read(folder .. "/seen")), tonumber))) < stored.best)
    end)
  end)
end)

describe("a tuning file of 1 GiB", function()
  it("is refused before it is read", function()
    local folder = project()
    h.output({ "truncate", "-s", "1G", folder .. "/big.json" })
    local argv = h.join({ "/usr/bin/time", "-o", "kilobytes", "-f", "%M", process.lope, "cc" }, h.words(COMPILE))
    local result = h.run(argv, { directory = folder, environment = { "LOPE_TUNING=big.json" } })
    h.contains(result.stderr, "big.json")
    assert.is_true(tonumber(h.read(folder .. "/kilobytes")) < 400000)
  end)
end)
