local fs = require("lope.util.fs")
local h = require("spec.support")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

local LOPE = h.prefix .. "/bin/lope"

local function make_project(clang)
  local root = h.folder({
    ["src/main.c"] = '#include "config.h"\n' .. h.read(h.data("plain_loops.c")) .. "static int unused;\n",
    ["src/my proto.c"] = h.read(h.data("fw_proto.c")),
    ["src/start.S"] = "",
    ["include/config.h"] = "#define LIMIT 1\n",
    ["build/flags.rsp"] = '-Os "-DNAME=a b" -I../include',
  })
  h.write(
    root .. "/build/compile_commands.json",
    json.encode({
      {
        directory = root .. "/build",
        file = "../src/main.c",
        arguments = { clang or "clang", "@flags.rsp", "-c", "../src/main.c", "-o", "main.o" },
      },
      {
        directory = root .. "/build",
        file = "../src/my proto.c",
        command = 'ccache cc -Os -g -c "' .. root .. '/src/my proto.c" -o proto.o',
      },
      { directory = root .. "/build", file = "../src/start.S", command = "cc -c ../src/start.S" },
    })
  )
  return root
end

describe("a tuned project", function()
  local root, printed, tuning
  local MAIN = h.words("@flags.rsp -c ../src/main.c -o main.o")
  setup(function()
    root = make_project()
    printed = h.ok(root, "tune --project build/compile_commands.json --evals 30")
    tuning = h.json(root .. "/lope-tuning.json")
  end)

  --- A copy of the project somewhere else, as a colleague's checkout is.
  local function checkout()
    local copy = h.folder() .. "/a 'b' $é"
    h.output({ "cp", "-r", root, copy })
    return copy, copy .. "/build"
  end
  local function cc(folder, ...)
    return h.lope(folder, h.join({ "cc", h.clang }, ...))
  end
  local function plain(folder, ...)
    return h.run(h.join({ h.clang }, ...), { directory = folder })
  end

  it("has a file with relative paths and no commands, and a summary", function()
    assert.same({ "src/main.c", "src/my proto.c" }, lists.pluck(tuning.units, "file"))
    assert.is_nil(h.read(root .. "/lope-tuning.json"):find(root, 1, true))
    assert.is_true(tuning.units[1].best < tuning.units[1].baseline)
    h.contains(printed, "skipped: it does not compile one C or C++ file")
    assert.matches("total +" .. tuning.units[1].baseline + tuning.units[2].baseline, printed)
  end)

  it("builds to the tuned sizes in another checkout, with debug information", function()
    local copy, build = checkout()
    assert.equal("", cc(build, MAIN).stderr)
    assert.equal("", cc(build, { "-Os", "-g", "-c", copy .. "/src/my proto.c" }).stderr)
    assert.same(
      { tuning.units[1].best, tuning.units[2].best },
      { h.size(build .. "/main.o"), h.size(build .. "/my proto.o") }
    )
    assert.equal("168 997\n", h.prints(build .. "/main.o"))
    h.contains(h.read(build .. "/my proto.o"), ".debug_info")
  end)

  it("keeps the compiler's dependency files, warnings and exit statuses", function()
    local _, build = checkout()
    for _, more in ipairs({ "-MD -Wall", "-MMD -MP -MF main.d -MT x", "-Wp,-MMD,main.d", "-MD -Wall -Werror" }) do
      local ours = cc(build, h.words(more), MAIN)
      local rule, size = h.read(build .. "/main.d"), ours.ok and h.size(build .. "/main.o")
      local theirs = plain(build, h.words(more), MAIN)
      assert.same({ theirs.status, theirs.stderr, h.read(build .. "/main.d") }, { ours.status, ours.stderr, rule })
      assert.equal(ours.ok and tuning.units[1].best, size)
    end
  end)

  it("passes everything else straight through", function()
    local _, build = checkout()
    for _, arguments in ipairs({
      "@flags.rsp -E ../src/main.c",
      "--version",
      "@flags.rsp -flto -c ../src/main.c -o -",
      "@flags.rsp ../src/main.c -o program",
      "-c absent.c",
    }) do
      local ours, theirs = cc(build, h.words(arguments)), plain(build, h.words(arguments))
      assert.same({ theirs.status, theirs.stdout, theirs.stderr }, { ours.status, ours.stdout, ours.stderr })
    end
    h.contains(select(2, h.ok(build, h.join({ "cc", "gcc" }, MAIN))), "the compiler has changed")
    h.contains(h.read(build .. "/main.o"), "GCC")
    assert.equal(127, h.lope(build, "cc no-such-compiler").status)
  end)

  for change, case in pairs({
    ["a flag"] = { "stale", "build/flags.rsp", "%-Os", "-O1" },
    ["the compiler"] = { "stale", "lope-tuning.json", "LLVM %d+", "LLVM 9" },
    ["an edit, to one that is not ours"] = {
      "unknown parameter",
      "lope-tuning.json",
      '"edits": ?{',
      '"edits": { "codegen:-load": "evil.so",',
    },
    ["the format"] = { "upgrade Lope", "lope-tuning.json", '"format": 3', '"format": 4' },
    ["the file, to a merge conflict"] = { "not valid JSON", "lope-tuning.json", "^", "<<<<<<<" },
  }) do
    it("warns and builds untuned after a change of " .. change, function()
      local copy, build = checkout()
      h.write(copy .. "/" .. case[2], (h.read(copy .. "/" .. case[2]):gsub(case[3], case[4])))
      local result = cc(build, MAIN)
      h.contains(result.stderr, case[1])
      local ours = h.read(build .. "/main.o")
      assert.is_true(result.ok and plain(build, MAIN).ok and ours == h.read(build .. "/main.o"))
    end)
  end

  it("keeps its settings after an edit, and speaks only if the compiler sees other code", function()
    local copy, build = checkout()
    h.write(copy .. "/include/config.h", "#define LIMIT 2 /* Nothing uses it. */\n")
    assert.equal("", cc(build, MAIN).stderr)
    h.write(copy .. "/src/main.c", (h.read(copy .. "/src/main.c"):gsub("1000", "900")))
    assert.matches("^lope: [^\n]*has changed[^\n]*\n$", cc(build, MAIN).stderr)
    assert.equal(tuning.units[1].best, h.size(build .. "/main.o"))
  end)

  it("advises more of the budget that has run out", function()
    local Budget = require("lope.build.project.budget")
    local units = { { seconds = 0.1 }, { note = Budget.UNREACHED } }
    h.contains(Budget.new({ time = 5 }):shortfall(units), "1 of 2 units; a search of each needs about --time 10")
    h.contains(h.ok(make_project(), "tune --project build --evals 1"), "a search of each needs more --evals")
  end)

  it("is found by LOPE_TUNING too", function()
    local copy, build = checkout()
    fs.rename(copy .. "/lope-tuning.json", copy .. "/other.json")
    h.ok(build, h.join({ "cc", h.clang }, MAIN), { environment = { "LOPE_TUNING=../other.json" } })
    assert.equal(tuning.units[1].best, h.size(build .. "/main.o"))
  end)

  it("returns the unit that fails the check to the baseline", function()
    local place = make_project()
    local check = ("%s build/main.o | grep -qw %d"):format(
      require("lope").llvm_tool("llvm-size"),
      tuning.units[1].baseline
    )
    h.contains(
      h.output({ LOPE, "tune", "--project", "build", "--evals", "30", "--check", check }, { directory = place }),
      "fails the check when tuned"
    )
    local units = h.json(place .. "/lope-tuning.json").units
    assert.same({ false, true }, { units[1].edits ~= nil, units[2].edits ~= nil })
    h.refuses(1, "fails with plain -Oz", place, "tune --project build --evals 4 --check false")
    assert.same(units, h.json(place .. "/lope-tuning.json").units)
  end)

  it("refuses a check that never links the objects, and leaves them whole", function()
    local place = make_project(h.clang)
    plain(place .. "/build", MAIN)
    local own = h.read(place .. "/build/main.o")
    h.refuses(1, "passes whatever the objects hold", place, "tune --project build --evals 4 --check true")
    assert.is_true(own == h.read(place .. "/build/main.o"))
  end)

  it("loses no settings to a shorter run, or to a unit that does not build just now", function()
    local copy = checkout()
    local commands = h.read(root .. "/build/compile_commands.json"):gsub(root:gsub("%p", "%%%0"), "..")
    h.write(copy .. "/build/compile_commands.json", (commands:gsub('"%.%./build"', '"."')))
    h.write(copy .. "/src/my proto.c", "#error")
    h.ok(copy, "tune --project build --evals 1")
    assert.same(tuning.units, h.json(copy .. "/lope-tuning.json").units)
  end)

  it("keeps the search when Ctrl-C comes during the check", function()
    local place = make_project()
    local check = "grep -q ELF build/main.o && if grep -q edits $LOPE_TUNING; then touch waiting; sleep 100; fi"
    local handle <close> = h.start(place, { "tune", "--project", "build", "--evals", "30", "--check", check })
    h.wait_until(function()
      return h.exists(place .. "/waiting")
    end, { handle })
    h.signal(handle:id(), "INT")
    assert.equal(130, h.finish(handle).status)
    h.contains(handle:result().stdout, "not checked: the run was interrupted")
    assert.equal(tuning.units[1].best, h.json(place .. "/lope-tuning.json").units[1].best)
  end)

  it("leaves a unit at its own level for a kept function, and warns of a pattern that names nothing", function()
    local place = make_project(h.clang)
    local patterns = "--keep main --keep absent --without drop:gvn* --without gnv"
    local result = h.lope(place, h.words("tune --project build --evals 2 " .. patterns))
    assert.equal("gnv", result.stderr:match("%-%-without '(.-)' names no"))
    h.contains(result.stdout, "--keep names one of its functions")
    assert.same({ "absent" }, { result.stderr:match("%-%-keep '(%a+)' names no") })
    local own = h.folder() .. "/main.o"
    plain(place .. "/build", MAIN)
    assert(os.rename(place .. "/build/main.o", own))
    cc(place .. "/build", MAIN)
    assert.is_true(h.read(own) == h.read(place .. "/build/main.o"))
  end)

  it("takes no option that is for one program", function()
    for _, option in ipairs({ "--out x", "--resume", "--print-space", "--seed-config x", "--tolerance 1" }) do
      h.refuses(2, ("leave out '%s'"):format(option:match("%S+")), root, "tune --project build " .. option)
    end
  end)
end)
