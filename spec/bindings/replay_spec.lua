local board = require("spec.support.board")
local core = require("lope.core")
local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local SUM = "int sum(int *p, int n) { int s = 0; while (n--) s += *p++ * 3; return s; }\n"
local PATH = ("PATH=%s/bin:%s"):format(core.prefix, os.getenv("PATH"))

--- A state as another process would read it.
local function saved(state)
  return assert(lope.states.parse(lope.states.format({ state }, true)))[1]
end

local function assert_valid(state, options)
  local verdict = lope.validate({ saved(state) }, lists.merge({ jobs = 1 }, options or {}))[1]
  assert.is_true(verdict.ok, verdict.message)
  assert.is_nil(verdict.unchecked)
  return verdict
end

local function refusal(state, options)
  return lope.validate({ saved(state) }, lists.merge({ jobs = 1 }, options or {}))[1].message
end

--- Runs a state's command line in a folder, and returns that.
local function built(state, files)
  local folder = h.folder(lists.merge({ ["line.sh"] = state.commandline }, files or {}))
  h.output({ "sh", "line.sh" }, { directory = folder, environment = { PATH } })
  return folder
end

describe("a saved state", function()
  local source = h.folder({ ["sum.c"] = SUM }) .. "/sum.c"

  it("keeps its level and its reward space", function()
    local env <close> = lope.make("llvm", { benchmark = source, level = "-O3", reward_space = "size", jobs = 1 })
    env:step({ "sroa", "default<O3>" })
    local state = env:state()
    assert.equal(env.episode_reward, assert_valid(state).reward)
    h.contains(refusal(lists.merge(state, { reward = state.reward + 1 })), "but the replay gives")
    local other <close> = lope.make("llvm", { jobs = 1 })
    other:apply(saved(state))
    assert.equal(env:observe("Object"), other:observe("Object"))
  end)

  it("validates as the result of a search at -O3", function()
    local options =
      { benchmark = source, objective = "instcount", env_options = { level = "-O3" }, evals = 5, jobs = 1 }
    local state = lope.tune(options).state
    assert.equal(state.reward, assert_valid(state).reward)
    assert.equal("instcount", lope.states.rebuild(state).objective)
  end)

  for _, name in ipairs({ "llvm", "gcc", "clang" }) do
    it("of a configuration validates, applies and builds in " .. name, function()
      local env <close> = lope.make(name, { benchmark = source, jobs = 1 })
      local parameter = env.parameters[1]
      env:configure({ [parameter.name] = parameter.values[2] })
      local state = env:state()
      assert_valid(state)
      local other <close> = lope.make(name, { jobs = 1 })
      other:apply(saved(state))
      assert.same(env.configuration, other.configuration)
      assert.equal(env:observe("size"), h.size(built(state) .. "/tuned.o"))
    end)
  end

  it("that followed a profile applies without it, and says so", function()
    local comment = { env = "llvm", objective = "runtime", directory = "/", candidate = { profile = true } }
    local applying = [[local env = lope.make(); env:apply({ benchmark = "starter-v0/sort", commandline = ... })]]
    local result = h.lope("/", { "-e", applying, ": # lope " .. lope.json.encode(comment) })
    assert.equal(0, result.status, result.stderr)
    h.contains(result.stderr, "it needs the profile of an earlier search")
  end)

  it("of gcc's actions validates and builds", function()
    local env <close> = lope.make("gcc", { benchmark = source, reward_space = "size", jobs = 1 })
    env:step(env.action_space.names[2])
    assert.equal(env.episode_reward, assert_valid(env:state()).reward)
    assert.equal(env:observe("size"), h.size(built(env:state()) .. "/tuned.o"))
  end)

  it("of a pipeline too long for one argument validates and builds", function()
    local env <close> = lope.make("llvm", { benchmark = source, reward_space = "IrInstructionCountOz", jobs = 1 })
    local actions = {}
    for i = 1, 3000 do
      actions[i] = i % 2 == 0 and "sroa" or "simplifycfg"
    end
    env:step(actions)
    local state = env:state()
    assert.is_true(#state.commandline > 128 * 1024)
    assert.equal(env.episode_reward, assert_valid(state).reward)
    local folder = built(state, { ["input.bc"] = env:open().program.bitcode })
    local other <close> = lope.make("llvm", { benchmark = folder .. "/output.bc", jobs = 1 })
    assert.equal(env:observe("IrInstructionCount"), other:observe("IrInstructionCount"))
    local result = require("lope.search.tune").save(env, folder .. "/out")
    assert_valid(result.state)
    assert.equal(result.best, h.size(built(result.state) .. "/tuned.o"))
  end)

  it("of a Lua file's environment validates only with trust", function()
    local path = h.folder({
      ["count.lua"] = [[return { actions = { "down" }, start = function() return 9 end,
        step = function(n) return n - 2 end, observations = { left = function(n) return n end } }]],
    }) .. "/count.lua"
    local env <close> = lope.make(path, { reward_space = "left" })
    env:step({ "down", "down" })
    h.contains(refusal(env:state()), "only with --trust")
    assert.equal(4, assert_valid(env:state(), { trust = true }).reward)
    assert_valid(lope.tune({ env = path, evals = 5, jobs = 1 }).state, { trust = true })
  end)

  it("of an image validates, applies and builds", function()
    local env <close> = lope.make("image", board.options("clang"))
    env:configure(env.parameters.portfolio[1])
    local state, size = env:state(), env:observe("size")
    env:reset()
    assert.equal(env:observe("size") / size, assert_valid(state).reward)
    env:apply(saved(state))
    assert.equal(size, env:observe("size"))
    assert.equal(size, h.size(built(state) .. "/tuned-fw.elf"))
  end)

  it("whose reward cannot be replayed is not checked, and is not counted as valid", function()
    local rows = lists.map({
      { env = "llvm", objective = "runtime" },
      { env = "image", objective = "ticks" },
      { env = "llvm", reward_space = "runtime" },
    }, function(comment)
      comment.directory = "/"
      return { benchmark = source, reward = 99, commandline = ": # lope " .. lope.json.encode(comment) }
    end)
    local folder = h.folder({ ["s.csv"] = lope.states.format(rows, true) })
    local printed = h.ok(folder, "validate s.csv --jobs 1")
    h.contains(printed, "not checked: run times vary")
    h.contains(printed, "0 valid, 0 failed, 3 not checked")
    assert.is_nil(printed:find("ok  ") or printed:find("geomean"))
    local summary = lope.json.decode(h.ok(folder, "validate s.csv --jobs 1 --json"))
    assert.same({ 0, 0, 3 }, { summary.valid, summary.failed, summary.unchecked })
  end)

  it("does not run a stranger's compiler or build", function()
    local folder = h.folder()
    for name, options in pairs({
      gcc = { compiler = folder .. "/cc" },
      image = { build = "touch ran", image = "fw.elf", directory = folder },
    }) do
      local comment = lope.json.encode({ env = name, directory = folder, options = options })
      h.contains(refusal({ benchmark = source, commandline = ": # lope " .. comment }), "only with --trust")
    end
    assert.same({}, fs.list(folder))
  end)
end)

describe("a configuration", function()
  local MAIN = "int main(int n, char **w) { int s = 0; while (n--) s += *w[n]; return s == 0; }"
  local program = lope.benchmark({ text = MAIN, language = "c", run = "{}" })

  it("has every observation that actions have, and is timed", function()
    local env <close> = lope.make("llvm", { benchmark = program, jobs = 1 })
    local settings, unoptimised = { ["drop:gvn"] = true }, env:observe("TextSizeBytes")
    local linked = env:evaluate({ settings, {} }, "TextSizeBytes")
    assert.is_true(linked[1] < unoptimised and linked[2] == unoptimised)
    assert.is_true(env:evaluate({ settings }, "Runtime")[1][1] > 0)
    env:configure(settings)
    for _, space in ipairs(env.observation_spaces) do
      assert.is_truthy(env:observe(space.name), space.name)
    end
    assert.is_true(env:observe("Buildtime")[1] > 0)
    assert.same({ linked[1], linked[1] }, { env:observe("TextSizeBytes"), env:evaluate({ {} }, "TextSizeBytes")[1] })
    h.raises("takes no actions", env.evaluate, env, { "sroa" }, "size")
  end)

  it("is the default where a search of configurations is given an empty table", function()
    local costs
    local function search(env, run)
      costs = run:evaluate({ env.parameters:configuration(), {} })
    end
    lope.tune({ benchmark = program, tuner = { searches = { "configuration" }, run = search }, evals = 4, jobs = 1 })
    assert.is_true(costs[1] < math.huge and costs[1] == costs[2])
  end)

  it("takes what is listed for each family of parameters", function()
    local env <close> = lope.make("llvm", { benchmark = program, jobs = 1 })
    assert.same({ "passes:FUNCTION", "own:FUNCTION" }, lists.pluck(env.parameters.families, "name"))
    for _, family in ipairs(env.parameters.families) do
      local setting = { [family.name:gsub("FUNCTION", "main")] = family.values[1] }
      assert.same(setting, lists.merge(env.parameters:check(setting)))
      h.contains(tostring(env.parameters), family.name)
    end
  end)
end)

describe("a pass that does not keep behaviour", function()
  it("is named by a result that has it, and by the validation of that", function()
    local text = "_Atomic int n; void count(void) { n += 1; n += 2; }"
    local env <close> = lope.make("llvm-v0", { benchmark = lope.benchmark({ text = text, language = "c" }), jobs = 1 })
    env:step({ "default<Oz>" })
    assert.same({}, assert_valid(env:state()).notes)
    env:step("-loweratomic")
    local result = require("lope.search.tune").save(env, h.folder() .. "/out")
    h.contains(result.notes[1], "lower-atomic does not keep behaviour")
    assert.same(result.notes, assert_valid(result.state).notes)
  end)
end)

describe("a benchmark of text", function()
  it("has states that another process validates and applies", function()
    local text = SUM .. 'const char *odd = " # lope {\194\160}";\n'
    local env <close> = lope.make(
      "llvm",
      { benchmark = lope.benchmark({ text = text, language = "c" }), reward_space = "size", jobs = 1 }
    )
    env:step("sroa")
    local rows = { env:state() }
    env:reset(lope.benchmark({ text = env:observe("Ir"), language = "ir" }))
    env:configure({ ["drop:gvn"] = true })
    rows[2] = env:state()
    local folder = h.folder({ ["s.csv"] = lope.states.format(rows, true) })
    h.contains(h.ok(folder, "validate s.csv --jobs 1"), "2 valid, 0 failed")
    local applying = 'local e = lope.make(); e:apply(lope.states.read("s.csv")[2]); print(e:observe("size"))'
    assert.equal(env:observe("size"), tonumber((h.ok(folder, { "-e", applying }))))
    assert.equal(env:observe("size"), h.size(built(rows[2]) .. "/tuned.o"))
  end)

  it("needs a language, and no sources", function()
    h.raises("needs a 'language'", lope.benchmark, { text = SUM })
    h.raises("not both", lope.benchmark, { text = SUM, language = "c", sources = "sum.c" })
  end)
end)
