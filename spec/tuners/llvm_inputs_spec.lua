--- Inputs that each hold a trap.
local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local function make(source, flags, run)
  return lope.make("llvm", { benchmark = lope.benchmark({ sources = source, flags = flags, run = run }) })
end

local function tune(names, flags, more)
  return h.tune(h.join(lists.map(h.words(names), h.data), h.words(more or "--evals 12"), { "--" }, flags or {}))
end

local function stock_size(name, flags)
  return h.size(h.compile(h.data(name), h.join({ "-Oz", "-c" }, flags or {}), "stock.o"))
end

local function replay(out)
  local path = h.folder() .. "/replayed.o"
  h.output({ "sh", out .. "/replay.sh", path }, { directory = "/" })
  assert.is_true(h.read(out .. "/tuned.o") == h.read(path))
  return path
end

describe("firmware", function()
  local flags = h.join(h.M4, { "-DBOARD_REV=2", "-ffunction-sections", "-fdata-sections", "-ffreestanding" })

  it("keeps its exports and its vector table, and is measured over every section", function()
    local result, out = tune("fw_main.c", flags)
    assert.equal(stock_size("fw_main.c", flags), result.baseline)
    assert.equal(h.size(replay(out)), result.best)
    assert.is_true(result.best <= result.baseline)
    assert.same({ "reset", "uart_irq" }, h.exports(out .. "/tuned.o"))
    h.contains(h.output({ lope.llvm_tool("llvm-nm"), out .. "/tuned.o" }), "vectors")
    assert.same({}, result.new_undefined)
  end)

  it("of two files says that its baseline is per unit", function()
    local result, out = tune("fw_main.c fw_proto.c", flags)
    assert.equal(stock_size("fw_main.c", flags) + stock_size("fw_proto.c", flags), result.baseline)
    h.contains(result.baseline_name, "per unit")
    assert.same({ "proto_encode", "proto_reply", "reset", "uart_irq" }, h.exports(replay(out)))
  end)

  it("is never won by deleting its symbols", function()
    local tuner = {
      run = function(_, run)
        run:evaluate({ "internalize,globaldce" })
      end,
    }
    for _, objective in ipairs({ "size", "instcount" }) do
      local result = lope.tune({
        benchmark = { sources = h.data("fw_proto.c"), flags = h.M4 },
        objective = objective,
        tuner = tuner,
        evals = 5,
      })
      assert.equal(result.baseline, result.best)
    end
  end)

  it("gains a new symbol only with a report, and never when freestanding", function()
    if h.major < 22 then
      return pending("needs -max-store-memset to apply to Arm")
    end
    local source = h.write(
      h.folder() .. "/clear.ll",
      [[
      target triple = "thumbv7em-unknown-none-eabi"
      declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
      define internal void @dead(ptr %p) { ret void }
      define void @clear(ptr %p) minsize optsize "no-builtins" {
        call void @llvm.memset.p0.i32(ptr align 4 %p, i8 0, i32 16, i1 false)
        ret void
      }]]
    )
    for _, freestanding in ipairs({ false, true }) do
      local env <close> = make(source, { freestanding and "-ffreestanding" or nil })
      local objective = require("lope.search.objective")(env, "size")
      local artifact, why = objective.confirm(env:prepare({ ["codegen:-max-store-memset"] = "1" }), 60)
      if freestanding then
        h.contains(why, "needs the symbol __aeabi_mem")
      else
        h.contains(artifact.extra.new_undefined[1], "__aeabi_mem")
      end
      assert.equal(freestanding, artifact == nil)
    end
  end)
end)

describe("the default configuration", function()
  local targets = { {}, h.M4, h.join(h.M4, { "-mno-outline" }), { "--target=riscv32-unknown-elf", "-march=rv32imac" } }
  for _, name in ipairs({ "lanes.c", "outlined.c", "fw_proto.c" }) do
    it("has the size of its replay, and of clang -Oz, on " .. name, function()
      for _, flags in ipairs(targets) do
        local env <close> = make(h.data(name), flags)
        local default = env.parameters:configuration()
        local size = env:evaluate({ default }, "size")[1]
        assert.equal(size, require("lope.search.objective")(env, "size").confirm(env:prepare(default), 60).cost)
        -- Bitcode between the stages reorders use lists, which costs LLVM 19 one RISC-V instruction.
        assert.near(stock_size(name, flags), size, h.major < 22 and 4 or 0)
      end
    end)
  end

  it("marks as cheap exactly the edits that leave the first run of the optimiser alone", function()
    local env <close> = make(h.data("outlined.c"), h.M4)
    local function first_stage(changes)
      return require("lope.util.json").encode(env:open().space:design(env.parameters:configuration(changes)).stages[1])
    end
    for _, parameter in ipairs(env.parameters) do
      local unchanged = first_stage({ [parameter.name] = parameter.values[2] }) == first_stage({})
      assert.equal(unchanged, parameter.cheap == true, parameter.name)
    end
  end)

  it("leaves alone an option that the user's flags set", function()
    local env <close> = make(h.data("outlined.c"), h.join(h.M4, { "-mno-outline", "-fomit-frame-pointer" }))
    assert.is_nil(env.parameters.by_name["codegen:-enable-machine-outliner"])
    assert.is_nil(env.parameters.by_name["all:frame-pointer"])
    assert.truthy(env.parameters.by_name["codegen:-regalloc"])
  end)
end)

describe("WebAssembly", function()
  it("counts data as well as code, so a table can lose to a switch", function()
    local result, out = tune(
      "table_switch.c",
      { "--target=wasm32" },
      "--evals 4 --seed-config " .. h.write(h.folder() .. "/c.json", '{"all:no-jump-tables": true}')
    )
    assert.is_true(result.baseline > 200 and result.best < 170)
    assert.same({ "pulse_width" }, h.exports(replay(out)))
  end)
end)

describe("IR as input", function()
  it("from -O0 gets a warning with the right flags, and still runs", function()
    local folder = h.folder()
    local _, warned =
      h.ok(folder, { "tune", h.compile(h.data("plain_loops.c"), h.words("-O0 -emit-llvm -c")), "--evals", "3" })
    h.contains(warned, "-Oz -Xclang -disable-llvm-passes -emit-llvm -c")
    assert.equal("168 997\n", h.prints(folder .. "/lope-out/tuned.o"))
  end)

  it("has one count and size with and without -g, and keeps its debug information", function()
    local plain <close>, debug = make(h.data("plain_loops.c")), make(h.data("plain_loops.c"), { "-g" })
    for _, name in ipairs({ "IrInstructionCount", "IrInstructionCountOz", "ObjectTextSizeOz" }) do
      assert.equal(plain:observe(name), debug:observe(name))
    end
    local _, out = tune("plain_loops.c", { "-g" })
    h.contains(h.output({ lope.llvm_tool("llvm-dwarfdump"), replay(out) }), "is_prime")
  end)

  it("with typed pointers loads, says which target it assumes, and exits 42", function()
    local folder = h.folder()
    local _, warned = h.ok(folder, { "tune", h.data("typed_pointers.ll"), "--evals", "3", "--run", "{}" })
    h.contains(warned, "names no target; assuming")
    h.output({ h.clang, folder .. "/lope-out/tuned.o", "-o", folder .. "/program" })
    assert.equal(42, h.run({ folder .. "/program" }).status)
  end)

  it("from rustc loads, and says why it cannot be timed", function()
    local major = fs.which("rustc") and tonumber(h.run({ "rustc", "-vV" }).stdout:match("LLVM version: (%d+)"))
    if not major or major > h.major then
      return pending("needs a rustc whose LLVM is no newer than ours")
    end
    local folder = h.folder()
    h.output(
      h.join(
        h.words("rustc --crate-type=lib --emit=llvm-bc -Ccodegen-units=1 -Copt-level=z -Cno-prepopulate-passes"),
        { h.data("window.rs") }
      ),
      { directory = folder }
    )
    local env <close> = make(folder .. "/window.bc")
    assert.is_true(env:observe("ObjectTextSizeOz") < env:observe("ObjectTextSizeO0") / 2)
    h.refuses(1, "no main function", folder, "tune window.bc --objective runtime")
  end)
end)

describe("bad input", function()
  local bitcode = h.read(h.compile(h.data("plain_loops.c"), h.RAW))
  local folder = h.folder({
    ["empty.c"] = "",
    ["empty.ll"] = "",
    ["cut.bc"] = bitcode:sub(1, 900),
    ["noise.bc"] = "\1\2\3 noise",
    ["new.ll"] = "define void @f() from_the_future { ret void }",
    ["broken.c"] = "int f(void) { return missing; }",
    ["invalid.ll"] = h.read(h.data("use_before_def.ll")),
    ["notes.txt"] = "hello",
    ["folder.c/x"] = "",
  })
  for name, cause in pairs({
    ["absent.c"] = "No such file",
    ["empty.c"] = "empty",
    ["empty.ll"] = "empty",
    ["cut.bc"] = "cannot read it as IR",
    ["noise.bc"] = "cannot read it as IR",
    ["new.ll"] = "cannot read it as IR",
    ["broken.c"] = "undeclared identifier",
    ["invalid.ll"] = "does not dominate all uses",
    ["notes.txt"] = "is not a .c",
    ["folder.c"] = "Is a directory",
  }) do
    it("is named, with its cause: " .. name, function()
      h.refuses(1, { name, cause }, folder, { "tune", name })
      assert.is_nil(h.exists(folder .. "/lope-out"))
    end)
  end

  it("from a newer LLVM names its producer and reader", function()
    if h.major >= 22 or not fs.which("clang-22") then
      return pending("needs a clang newer than our LLVM")
    end
    h.output(h.join({ "clang-22", h.data("plain_loops.c"), "-o", folder .. "/newer.bc" }, h.RAW))
    h.refuses(1, { "newer.bc", "Producer: 'LLVM22", "Reader: 'LLVM " .. h.major }, folder, "tune newer.bc")
  end)
end)

describe("passes", function()
  it("run in any order and nesting, and the object links as PIE", function()
    local env <close> = make(h.data("plain_loops.c"), {}, "{}")
    for _, text in ipairs({
      "mem2reg,globaldce",
      "mem2reg,inline",
      "loop-rotate,licm",
      "function(licm,loop(indvars,licm))",
      "cgscc(inline, gvn)",
    }) do
      assert.is_nil(select(4, env:step(text)).error_type)
    end
    assert.equal("168 997\n", h.prints(h.write(h.folder() .. "/a.o", env:observe("Object"))))
  end)

  it("that are written wrongly raise", function()
    local env <close> = make(h.data("plain_loops.c"))
    for text, message in pairs({
      mem2rg = "did you mean 'mem2reg'?",
      ["function(sroa"] = "never closed",
      ["sroa,,gvn"] = "a pass is missing",
      [""] = "a pass is missing",
      ["gvn<wrong>"] = "wrong",
      [("module("):rep(40)] = "nests deeper",
    }) do
      h.raises(message, env.step, env, text)
    end
  end)

  it("include an instcombine that needs no fixpoint", function()
    local env <close> = make(h.data("second_round.c"))
    assert.is_nil(select(4, env:step("function(instcombine)")).error_type)
    h.contains(env:state().commandline, "instcombine<no-verify-fixpoint>")
  end)

  it("that change behaviour or vary are no default actions", function()
    local env <close> = lope.make("llvm")
    local texts = table.concat(env.action_space.texts, " ")
    for _, name in
      ipairs(
        h.words("attributor newgvn lower-invoke mergereturn gvn-sink lower-atomic internalize strip-nondebug gcov")
      )
    do
      assert.is_nil(texts:find(name, 1, true), name)
    end
  end)

  it("may be needed before any code can be generated", function()
    local env <close> = lope.make("llvm", { benchmark = h.data("needs_passes.c"), reward_space = "ObjectTextSizeOz" })
    h.raises("code generation failed", env.observe, env, "size")
    assert.is_false((select(3, env:step("sroa"))))
    assert.is_true(env:observe("ObjectTextSizeO0") >= env:observe("ObjectTextSizeOz"))
    for _, more in ipairs({ "--evals 20", "--evals 20 --objective instcount", "--evals 20 --tuner greedy" }) do
      assert.equal("", h.prints(select(2, tune("needs_passes.c", {}, more .. " --run {}")) .. "/tuned.o"))
    end
  end)
end)

describe("a pass that breaks the program", function()
  it("with invalid IR fails its step", function()
    local env <close> = make(h.data("mergereturn_musttail.c"))
    local info = select(4, env:step("mergereturn"))
    assert.equal(h.major >= 22 and "invalid_ir" or info.error_type, info.error_type)
  end)

  for name, pipeline in pairs({
    ["unwind.cpp"] = "function(lower-invoke,simplifycfg),default<Oz>",
    ["attributor_wrong.c"] = "attributor,default<Oz>",
    ["newgvn_wrong.c"] = "function(dse,newgvn),default<Oz>",
  }) do
    it("never wins on " .. name, function()
      local linker = lope.llvm_tool("clang++")
      local expected = h.prints(h.compile(h.data(name), { "-Oz", "-c" }, "a.o"), linker)
      local tuner = h.write(
        h.folder() .. "/bad.lua",
        ("return { run = function(_, run) run:evaluate({ %q }) end }"):format(pipeline)
      )
      for _, more in ipairs({ "--evals 10", "--evals 3 --objective instcount --tuner " .. tuner }) do
        assert.equal(expected, h.prints(select(2, tune(name, {}, more .. " --run {}")) .. "/tuned.o", linker))
      end
    end)
  end

  it("gives way to the best that does not", function()
    local tuner = {
      run = function(_, run)
        local costs = run:evaluate({
          "function(lower-invoke,simplifycfg),default<Oz>",
          { "default<Oz>", "function(reg2mem,gvn-hoist,sroa)" },
        })
        assert.equal(math.huge, costs[1])
      end,
    }
    local result = lope.tune({
      benchmark = { sources = h.data("unwind.cpp"), run = "{}" },
      objective = "instcount",
      tuner = tuner,
      evals = 5,
    })
    h.contains(result.notes[1], "gave way")
    assert.is_nil(result.state.commandline:find("lower-invoke", 1, true))
  end)
end)
