local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("a winner", function()
  local folder, result
  setup(function()
    folder = h.folder({ ["a<b>.c"] = h.read(h.data("tokens.c")) })
    result = h.tune({ "a<b>.c", "--evals", "40" }, folder)
  end)
  local function session(input)
    return h.ok(folder, {}, { input = input })
  end

  it("is explained by part, function and setting, each of which earns a byte", function()
    local explained = lope.json.decode((h.ok(folder, "explain --json")))
    assert.same({ result.baseline, result.best }, { explained.baseline, explained.best })
    assert.equal(result.best, explained.parts[1].after + explained.parts[2].after + explained.parts[3].after)
    assert.same(lists.keys(result.configuration), lists.keys(lists.index(lists.pluck(explained.settings, "name"))))
    for _, setting in ipairs(explained.settings) do
      assert.is_true(setting.bytes > 0 and #setting.description > 10, setting.name)
    end
    assert.is_true(explained.functions[1].after < explained.functions[1].before)
  end)

  it("is explained on one page, where names stay text", function()
    h.contains(h.ok(folder, "explain lope-out --html why.html"), "Lost without each setting")
    local page = h.read(folder .. "/why.html")
    h.contains(page, "a&lt;b&gt;")
    h.contains(page, "<svg")
    assert.is_nil(page:find("a<b>", 1, true) or page:find("src=", 1, true))
  end)

  it("is loaded in the REPL, changed, saved and restored", function()
    local name = lists.keys(result.configuration)[1]
    local printed, said =
      session(("load lope-out\nunset %s\nsave less.lua\nsave less.o\nsave less\nsizes main\n"):format(name))
    assert.equal("", said)
    local first, second = printed:match("size (%d+).-size (%d+) %(%+")
    assert.same({ result.best, h.size(folder .. "/less.o") }, { tonumber(first), tonumber(second) })
    assert.equal(tonumber(second), h.json(folder .. "/less/result.json").best)
    local value = require("lope.parameters").show(result.configuration[name])
    h.contains(
      session(("load less.lua\nset '%s=%s'\n"):format(name, value):gsub("=true'", "'")),
      ("size %d (-"):format(result.best)
    )
  end)

  it("is saved as a state that validates, and never over its own figures", function()
    local _, said = session("load lope-out\nsave one.csv\nsave lope-out/result.json\nrank\n")
    assert.matches("holds more than settings.*made by settings", said)
    assert.equal(result.best, h.json(folder .. "/lope-out/result.json").best)
    assert.near(result.baseline / result.best, lope.states.read(folder .. "/one.csv")[1].reward, 1e-5)
    h.ok(folder, "validate one.csv")
  end)

  it("takes an option by its bare name, and says which way that decides", function()
    local printed = session("benchmark starter-v0/sort\nset codegen:-disable-machine-cse\nsettings\n")
    h.contains(printed, "instructions are removed: no.")
  end)

  it("has a diff that names the function of each hunk", function()
    assert.matches("\n@@[^\n]* main\n", (session("load lope-out\ndiff asm main\n")))
  end)

  it("is a state that an environment takes", function()
    local env <close> = lope.make("llvm", { benchmark = folder .. "/a<b>.c" })
    env:reset()
    env:apply(lope.states.read(folder .. "/lope-out/results.csv")[1])
    assert.equal(result.best, env:observe("size"))
  end)
end)

describe("every edit", function()
  it("has a description", function()
    local env <close> = lope.make("llvm")
    env:reset()
    for _, parameter in ipairs(env.parameters) do
      assert.is_true(#(env.parameters:describe(parameter.name) or "") > 10, parameter.name)
    end
  end)
end)

describe("a flag search's winner", function()
  it("has no flag that changes no byte", function()
    local _, out = h.tune({ h.data("tokens.c"), "--env", "gcc", "--evals", "16" })
    local explained = lope.explain(out)
    assert.is_true(#explained.settings > 0)
    for _, setting in ipairs(explained.settings) do
      assert.is_true(setting.bytes > 0, setting.name)
    end
  end)
end)
