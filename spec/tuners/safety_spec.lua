local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local RV32 = h.words("--target=riscv32-unknown-elf -march=rv32imc")

local function case(path)
  return h.data("cases/safety/" .. path)
end

local function make(source, flags, options)
  if source:find("[;}]") then
    source = h.write(h.folder() .. "/unit.c", source)
  end
  options = lists.merge({ benchmark = lope.benchmark({ sources = source, flags = flags }) }, options or {})
  local name = options.env
  options.env = nil
  return lope.make(name, options)
end

describe("the audit, with no edit withheld,", function()
  --- Each has a source, its flags, and what makes the bad object: more flags, or passes after clang's own.
  for rule, about in pairs({
    ["a lost symbol"] = { "#ifndef BAD\nint f(void) { return 1; }\n#endif\nint g;", says = "loses the exported symbol f" },
    ["a changed binding"] = { "#ifdef BAD\n__attribute__((weak))\n#endif\nint f(void) { return 1; }", says = "makes f weak" },
    ["a changed visibility"] = { "int f(void) { return 1; }", more = { "-fvisibility=hidden" }, says = "f global hidden" },
    ["a new library call"] = {
      "struct s { int a[9]; }; void f(struct s *a, struct s *b) {\n#ifdef BAD\n__builtin_memmove(a, b, b->a[0]);\n#endif\n}",
      flags = { "-ffreestanding" },
      says = "needs the symbol memmove",
    },
    ["a call of a function that only the optimiser removes"] = {
      "void absent(void); static int on(int x) { return x; } void f(void) { if (on(0)) absent(); }",
      more = { "-O0" },
      says = "needs the symbol absent",
    },
    ["a function that leaves its section"] = {
      '#ifndef BAD\n__attribute__((section(".text.ram")))\n#endif\nint f(void) { return 1; }',
      says = "f is no longer in the section .text.ram",
    },
    ["a section's data in another order"] = {
      '#define S __attribute__((section("calls")))\n#ifdef BAD\nS int b = 2; S int a = 1;\n#else\nS int a = 1; S int b = 2;\n#endif',
      says = "another order",
    },
    ["a new call out of a section"] = { case("ram-helpers/bus.c"), flags = h.M4, more = { "-fno-inline" }, says = "gains a call out of it" },
    ["a new table that a section reads"] = {
      '__attribute__((section(".ram"))) int f(int x) { switch (x) { case 0: return 7; case 1: return 19; case 2: return 3; case 3: return 44; case 4: return 5; } return 0; }',
      flags = h.join(h.M4, { "-fno-jump-tables" }),
      more = { "-fjump-tables" },
      says = "reads a new table",
    },
    ["a call of an interrupt handler"] = { case("interrupt-handlers/twins.c"), flags = RV32, passes = "mergefunc", says = "reaches the handler" },
    ["a call of a naked function"] = {
      case("naked-handlers/traps.c"),
      flags = { "--target=thumbv6m-none-eabi" },
      passes = "mergefunc",
      says = "reaches the handler",
    },
    ["an indirect tail call that becomes a call"] = { case("tail-calls/vm.c"), flags = h.M4, more = { "-fno-optimize-sibling-calls" }, says = "tail call of op_" },
    ["a cycle of tail calls that becomes one of calls"] = {
      "#define N __attribute__((noinline))\nvolatile int v; int odd(int); N int even(int n) { v++; return n ? odd(n - 1) : 1; } N int odd(int n) { v--; return n ? even(n - 1) : 0; }",
      more = { "-fno-optimize-sibling-calls" },
      says = "gains a recursive call",
    },
    ["a loop that becomes recursion"] = {
      "volatile int v; int f(int n) { v++; return n ? f(n - 1) : 1; }",
      flags = RV32,
      more = { "-fno-optimize-sibling-calls" },
      says = "f gains a recursive call",
    },
    ["a lost landing pad"] = { case("landing-pads/cet.c"), flags = { "-fcf-protection" }, more = { "-fcf-protection=none" }, says = "starts with endbr64" },
    ["a lost return thunk"] = {
      "int f(int x) { return x; }\n#ifdef BAD\n__attribute__((function_return(\"keep\")))\n#endif\nint g(int x) { return -x; }",
      flags = { "-mfunction-return=thunk-extern" },
      says = "without the return thunk",
    },
    ["lost unwind tables"] = { "int f(void) { return 1; }", more = { "-fno-asynchronous-unwind-tables" }, says = "loses the unwind table" },
    ["constructors that will not run"] = { case("constructors/ctor.c"), more = { "-fno-use-init-array" }, says = "constructors" },
  }) do
    it("catches " .. rule, function()
      local env <close> = make(about[1], about.flags)
      local source, flags = env.benchmark.sources[1], h.join({ "-Oz", "-c" }, about.flags or {})
      assert.is_nil(env:audit(h.read(h.compile(source, h.join(flags, { "-g" }), "good.o"))))
      local bad = about.passes and env:evaluate({ "default<Oz>," .. about.passes }, "Object")[1]
        or h.read(h.compile(source, h.join(flags, { "-DBAD" }, about.more or {}), "bad.o"))
      h.contains(env:audit(bad), about.says)
    end)
  end

  it("lets inlining move a call of a naked function", function()
    local env <close> = make([[
      __attribute__((naked)) void start(void) { __asm__("bx lr"); }
      volatile int v;
      static void schedule(void) { v = 1; start(); v = 2; }
      void boot(void) { schedule(); v = 3; }]], h.M4)
    local apart = h.compile(env.benchmark.sources[1], h.join(h.M4, { "-Oz", "-c", "-fno-inline" }), "apart.o")
    assert.is_truthy(require("lope.object").read(h.read(apart)).functions.schedule)
    assert.is_nil(env:audit(h.read(apart)))
  end)

  it("lets assembly reach a place in its own section, whichever symbol comes before that", function()
    local env <close> = make([[
      __asm__(".pushsection .ram, \"ax\"\n.type f, @function\nf: call 1f\nret\n"
      #ifdef MOVED
              ".type second, @object\nsecond: .long 0\n"
      #else
              ".type first, @object\nfirst: .long 0\n"
      #endif
              "1: ret\n.popsection");]])
    local function listing(...)
      local built = h.compile(env.benchmark.sources[1], { "-shared", "-nostdlib", ... }, "image")
      return require("lope.safety.listing").read(h.read(built))
    end
    assert.is_nil(require("lope.safety.audit").fault(listing("-DMOVED"), listing(), { image = true }))
  end)

  it("makes a failure a recorded trial, on which the search does not build", function()
    local folder = h.folder({
      ["merge.lua"] = [[return { run = function(_, run)
        print(run:evaluate({ "default<Oz>,mergefunc" })[1], select(2, run:best()))
      end }]],
    })
    local result, out, printed = h.tune(h.join({ case("interrupt-handlers/twins.c"), "--tuner", "merge.lua", "--" }, RV32), folder)
    h.contains(printed, "inf\tinf")
    h.contains(printed, "1 of 1 candidates failed the audit")
    assert.same({ result.baseline, "audit" }, { result.best, h.json(out .. "/failures.json")[1].error_type })
  end)
end)

describe("an edit is withheld", function()
  for reason, about in pairs({
    ["from an unknown attribute"] = { "__attribute__((preserve_most)) void f(void) {}", "fn:not-minsize:f", "all:not-minsize" },
    ["from a caller of setjmp"] = { "#include <setjmp.h>\njmp_buf b; int f(void) { return setjmp(b); }", "fn:frame-pointer:f" },
    ["from what inlines assembly"] = {
      'static void g(void) { __asm__ volatile("" ::: "rbp"); } void f(void) { g(); } void h(void) {}',
      "fn:frame-pointer:f",
      "fn:frame-pointer:h",
    },
    ["from a tail call into another file"] = { "int odd(int); int even(int n) { return odd(n); } int f(int n) { return n; }", "drop:tailcallelim", "fn:no-tail-calls:f" },
    ["from a static function that a loop of jumps may enter, and not from one that is only called"] = {
      h.data("hazards/tail_relay.c"),
      "fn:no-tail-calls:relay",
      "fn:no-tail-calls:aside",
    },
    ["from a reader of its return address"] = { "static void *g(void) { return __builtin_return_address(0); } void *f(void) { return g(); }", "opt:-inline-threshold" },
    ["from a protected function that an unprotected one calls"] = {
      "void use(char *); static void g(void) { char b[32]; use(b); } void f(void) { g(); }"
        .. "__attribute__((no_stack_protector)) void early(void) { g(); }",
      "opt:-inline-threshold",
      flags = { "-fstack-protector-strong" },
    },
    ["from a dynamic stack"] = { "void g(void *); void f(int n) { g(__builtin_alloca(n)); }", "late:sink" },
    ["from a volatile structure"] = { "volatile struct { int a[9]; } x, y; void f(void) { x = y; }", "codegen:-max-store-memcpy" },
    ["by -fno-slp-vectorize"] = { "int x;", "late:slp-vectorizer", "late:gvn", flags = { "-fno-slp-vectorize" } },
    ["from a tail call that it would leave apart from its return"] = { case("tail-calls/vm.c"), "late:reg2mem", "late:gvn" },
    ["by -foptimize-sibling-calls"] = { "int x;", "drop:tailcallelim", flags = { "-foptimize-sibling-calls" } },
    ["from every program, where it miscompiles"] = { "int x;", "codegen:-machine-outliner-reruns", "codegen:-regalloc", flags = h.M4 },
    ["by --without"] = { "int x;", "drop:gvn", "drop:sroa", options = { without = { "*gvn*" } } },
    ["from gcc, where tail calls loop"] = { case("tail-calls/vm.c"), "-foptimize-sibling-calls=off", "-ftree-pre=off", options = { env = "gcc" } },
    ["from gcc, where a function has no stack protector"] = {
      "__attribute__((no_stack_protector)) int f(int x) { return x; }",
      "-finline-functions-called-once=off",
      "-ftree-pre=off",
      options = { env = "gcc" },
    },
    ["from clang, where another level would inline assembly"] = { case("clobbered-frame-register/rbp.c"), "-O=3", options = { env = "clang" } },
    ["from clang, under landing pads"] = {
      case("landing-pads/cet.c"),
      "-enable-machine-outliner=always",
      flags = { "-fcf-protection" },
      options = { env = "clang" },
    },
    ["from clang, where assembly may use the frame"] = { case("clobbered-frame-register/rbp.c"), "-fomit-frame-pointer=off", options = { env = "clang" } },
  }) do
    it(reason, function()
      local env <close> = make(about[1], about.flags, about.options)
      local function is_offered(setting)
        local name, value = setting:match("^([^=]*)=?(.*)")
        local parameter = env.parameters.by_name[name]
        return parameter ~= nil and (value == "" or lists.index(parameter.values)[value] ~= nil)
      end
      assert.is_false(is_offered(about[2]))
      assert.is_string(env.parameters.left_out[about[2]])
      assert.is_true(not about[3] or is_offered(about[3]))
    end)
  end

  it("from a handler alone, so that the rest of its file still merges", function()
    local twins = h.read(case("interrupt-handlers/twins.c")) .. "void one(void) BODY void two(void) BODY"
    local env <close> = make(twins, h.join(RV32, { "-mno-outline" }))
    local before, after = table.unpack((env:evaluate({ env.parameters:configuration(), { ["finish:mergefunc"] = true } }, "SizeByFunction")))
    assert.same({ before.uart0_irq, before.uart1_irq }, { after.uart0_irq, after.uart1_irq })
    assert.is_true(after.one + after.two < before.one + before.two)
  end)

  it("as a default action too, and old scripts that name one go on with a warning", function()
    local script = [[
      local env = lope.make("llvm", { benchmark = lope.benchmark({ sources = ..., flags = "--target=riscv32" }) })
      env:step("default<Oz>")
      print(select(4, env:step("mergefunc")).action_had_no_effect, env:state().commandline:find("mergefunc"))
      local sizes = env:evaluate({ { ["finish:iroutliner"] = true }, env.parameters:configuration() }, "size")
      print(sizes[1] == sizes[2])]]
    local printed, said = h.ok(h.folder(), { "-e", script, case("interrupt-handlers/twins.c") })
    assert.equal("true\tnil\ntrue\n", printed)
    h.contains(said, "the action mergefunc is left out")
    h.contains(said, "finish:iroutliner is left out")
  end)
end)

describe("a search", function()
  it("runs each new best, so that a broken one does not capture it", function()
    local folder = h.folder({
      ["bad.lua"] = [[return { run = function(_, run)
        run:evaluate({ "function(lower-invoke,simplifycfg),default<Oz>" })
        print(select(2, run:best()))
      end }]],
    })
    local result, _, printed = h.tune({ h.data("unwind.cpp"), "--tuner", "bad.lua", "--run", "{}" }, folder)
    assert.same({ "inf", result.baseline }, { printed:match("%S+"), result.best })
  end)

  for _, env in ipairs({ "llvm", "gcc" }) do
    it("in " .. env .. " fails when a header changes under it, and not when it is only saved", function()
      for value, status in pairs({ ["77"] = 0, ["78"] = 1 }) do
        local folder = h.folder({
          ["a.c"] = '#include "a.h"\nint f(int x) { return x * N; }',
          ["a.h"] = "#define N 77",
          ["edit.lua"] = ('return { run = function() io.open("a.h", "w"):write("#define N %s"):close() end }'):format(value),
        })
        local result = h.lope(folder, "tune a.c --tuner edit.lua --env " .. env)
        assert.same({ status, status == 1 }, { result.status, result.stderr:find("a.h' changed during the search") ~= nil })
      end
    end)
  end

  it("fails when the machine runs out of descriptors or scratch space", function()
    for _, limit in ipairs({ "-n 14", "-n 18", "-f 12" }) do
      local command = ("ulimit %s; exec \"$0\" tune starter-v0/sort --evals 9"):format(limit)
      local result = h.run({ "bash", "-c", command, h.prefix .. "/bin/lope" }, { directory = h.folder() })
      assert.is_true(result.status == 1 or result.stdout:find("smaller") ~= nil, limit .. result.stdout)
    end
  end)

  it("says so when many candidates crash", function()
    local actions = { "trigger-crash-module", "sroa" }
    local env <close> = lope.make("llvm", { benchmark = h.data("lanes.c"), action_space = actions })
    local tuner = {
      run = function(_, run)
        run:evaluate({ { 1 }, { 2, 1 }, { 1, 2 }, { 2 } })
      end,
    }
    h.contains(lope.tune({ env = env, tuner = tuner }).notes[1], "3 of 4 candidates failed (crash); the first:")
  end)
end)
