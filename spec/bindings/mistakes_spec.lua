local h = require("spec.support")

local PROGRAM = "int main(void) { return 0; }\n"
local STATES = "benchmark,reward,walltime,commandline\n%s,1,1,opt input.bc -o output.bc\n"

describe("a new user's mistake", function()
  local folder = h.folder({
    ["a.c"] = PROGRAM,
    ["db.json"] = "[]",
    ["one.csv"] = STATES:format("benchmark://one-v0/a"),
    ["two.csv"] = STATES:format("benchmark://two-v0/b"),
    ["own/results.csv"] = STATES:format("environment://counter"),
    ["dot.lua"] = "return { run = function(_, run)\n  run.evaluate({ 'sroa' })\nend }",
    ["script.lua"] = "print(1)",
    ["raises.lua"] = "return { run = function() error('exploded') end }",
  })

  for arguments, expected in pairs({
    ["tune a.c --time 5s"] = { 2, "lope: --time must be" },
    ["tune a.c -Iinclude"] = { 2, "lope: unknown option '-I'; compiler flags go after --" },
    ["tune a.c --target=wasm32"] = { 2, "lope: unknown option '--target'; compiler flags go after --" },
    ["cc -c a.c"] = { 2, "the compiler's name is missing" },
    ["tune a.c --tim 5"] = { 2, "lope: unknown option '--tim'; did you mean" },
    ["tune a.c --compiler gcc"] = { 2, "--compiler goes with --env" },
    ["tune db.json"] = { 2, "did you mean --project db.json?" },
    ["tune a.c --env gcc --objective instcount"] = { 2, "choose from size, runtime\n" },
    ["tune a.c --evals 1 --run '{} < absent.txt'"] = { 1, "absent.txt" },
    ["tune a.c --evals 1 --objective instcount --tuner dot.lua"] = { 2, "dot.lua:2: write ':evaluate(...)'" },
    ["tune a.c --tuner dot"] = { 2, "did you mean the file 'dot.lua'?" },
    ["tune a.c --env dot"] = { 2, "did you mean the file 'dot.lua'?" },
    ["tune a.c --tuner script.lua"] = { 1, "the file returns nothing" },
    ["tune starter-v0"] = { 1, "is a dataset; name one of its benchmarks, such as benchmark://starter-v0/" },
    ["experiment script.lua --out out --time 10"] = { 1, "--time is ignored" },
    ["datasets add absent.tgz"] = { 1, "cannot read 'absent.tgz'" },
    ["report one.csv --baseline two.csv --fail-on-regression"] = { 1, "nothing was compared" },
    ["-e 'lope.make().step(\"sroa\")'"] = { 2, "write ':step(...)', with a colon" },
    ["-e 'lope.make().action_space.sample()'"] = { 2, "write ':sample(...)', with a colon" },
    ["-e 'lope.make():step()'"] = { 2, "step needs an action" },
    ['-e \'lope.datasets.tar({ name = "a-v0", urls = { "/a.tar" }, sha256 = ("0"):rep(64) })\''] = { 2, "file:///" },
  }) do
    it("is named: " .. arguments, function()
      h.refuses(expected[1], expected[2], folder, arguments)
    end)
  end

  it("replaces no source and no states", function()
    h.contains(h.lope(folder, {}, { input = "save a.c\n" }).stderr, "of another kind")
    h.refuses(1, "of another kind", folder, "report one.csv --csv one.csv")
    h.refuses(1, "of another kind", folder, "report one.csv --html a.c")
    assert.equal(PROGRAM, h.read(folder .. "/a.c"))
    assert.equal(STATES:format("benchmark://one-v0/a"), h.read(folder .. "/one.csv"))
  end)

  it("is not assumed where an output replaces an earlier one", function()
    assert.equal("", h.lope(folder, {}, { input = "save s.lua\nact sroa\nsave s.lua\n" }).stderr)
    h.contains(h.read(folder .. "/s.lua"), "sroa")
    h.ok(folder, "report one.csv --csv table.csv")
    h.ok(folder, "report two.csv --csv table.csv")
    h.contains(h.read(folder .. "/table.csv"), "two-v0")
  end)

  it("is named in the REPL too", function()
    h.contains(h.lope(folder, {}, { input = "env.reset()\n" }).stderr, "write ':reset(...)', with a colon")
  end)

  it("is named when a folder to validate is from an environment in Lua", function()
    h.contains(h.lope(folder, "validate own").stdout, "an environment in a Lua file")
  end)

  it("in a tuner counts as a failure in a report", function()
    assert.equal(1, h.lope(folder, "tune a.c --evals 1 --tuner raises.lua --out raised").status)
    assert.matches("the search failed: [^\n]*exploded", (h.ok(folder, "report raised")))
  end)

  it("in a source reaches the report with the compiler's words", function()
    local broken = h.folder({
      ["b.c"] = "int f(void) { return absent; }",
      ["e.lua"] = "return { benchmarks = { 'b.c' }, tuners = { 'random' }, evals = 1 }",
    })
    assert.equal(1, h.lope(broken, "experiment e.lua --out out").status)
    h.contains(h.ok(broken, "report out"), "undeclared identifier 'absent'")
  end)
end)
