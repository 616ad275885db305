local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("features", function()
  local env = lope.make("llvm", { benchmark = h.data("features.ll") })

  it("match the Autophase test vector", function()
    local expected =
      "0 1 2 1 1 1 0 0 0 1 1 1 0 3 1 2 1 3 6 7 1 3 4 1 1 0 0 1 0 0 4 0 2 2 0 0 0 0 0 0 1 1 0 0 0 1 0 0 1 0 4 11 4 3 4 1"
    assert.equal(expected, table.concat(env:observe("Autophase"), " "))
    assert.equal(7, env:observe("AutophaseDict").const32Bit)
  end)

  it("count each opcode in its place", function()
    local counts, present = env:observe("InstCount"), {}
    for name, count in pairs(env:observe("InstCountDict")) do
      present[name:gsub("Count$", "")] = count > 0 and count or nil
    end
    assert.same({
      TotalInsts = 11,
      TotalBlocks = 4,
      TotalFuncs = 3,
      Ret = 1,
      Br = 2,
      Switch = 1,
      Xor = 1,
      Alloca = 1,
      Store = 1,
      PHI = 1,
      Call = 2,
      Freeze = 1,
    }, present)
    assert.same({ 70, 1, 2 }, { #counts, counts[70], counts[59] })
    assert.near(4 / 11, env:observe("InstCountNorm")[1], 1e-7)
    assert.near(2 / 11, env:observe("InstCountNormDict").CallDensity, 1e-7)
  end)
end)

describe("the llvm environment", function()
  local env
  before_each(function()
    env = lope.make("llvm", { benchmark = "starter-v0/checksum" })
  end)
  after_each(function()
    env:close()
  end)

  it("observes what each space says of itself", function()
    local types = { integer = "number", float = "number", bytes = "string" }
    env:send_param("llvm.set_runtimes_per_observation_count", 2)
    for _, space in ipairs(env.observation_spaces) do
      local value = env:observe(space.name)
      assert.equal(types[space.type] or space.type, type(space.shape[1] and value[1] or value), space.name)
      assert.is_true((space.shape[1] or -1) < 0 or #value == space.shape[1], space.name)
      assert.same({ "boolean", "boolean" }, { type(space.deterministic), type(space.platform_dependent) })
    end
    assert.equal(2, #env:observe("Runtime"))
    assert.matches("^" .. ("%x"):rep(40) .. "$", env:observe("IrSha1"))
    assert.is_true(env:observe("TextSizeOz") > env:observe("ObjectTextSizeOz"))
    assert.equal(env:observe("Bitcode"), h.read(env:observe("BitcodeFile")))
    h.raises("does not support CompilerGym's Inst2vec", env.observe, env, "Inst2vec")
  end)

  it("runs nothing of a user's without a run command", function()
    env:reset(h.data("plain_loops.c"))
    assert.same({ true, false, {} }, { env:observe("IsBuildable"), env:observe("IsRunnable"), env:observe("Runtime") })
    env:reset(h.data("lanes.c"))
    assert.same(
      { false, env:observe("ObjectTextSizeBytes") },
      { env:observe("IsBuildable"), env:observe("TextSizeBytes") }
    )
  end)

  it("pays all twelve rewards by their formulas", function()
    for _, family in ipairs({ "IrInstructionCount", "ObjectTextSize", "TextSize" }) do
      local cost = family == "IrInstructionCount" and family or family .. "Bytes"
      env:reset()
      local first = env:observe(cost)
      local _, rewards = env:step(
        { "sroa", "simplifycfg" },
        { reward_spaces = { cost, family .. "Norm", family .. "O3", family .. "Oz" } }
      )
      local fall = first - env:observe(cost)
      assert.is_true(fall > 0)
      assert.equal(first, env:observe(family .. "O0"))
      local function scaled(level)
        return fall / math.max(first - env:observe(family .. level), 1)
      end
      assert.same({ fall, fall / first, scaled("O3"), scaled("Oz") }, rewards)
      assert.equal(0, env:reward(cost))
    end
  end)

  it("tells a change of flags or attributes from none", function()
    env:step({ "sroa", "simplifycfg", "instcombine" })
    local count = env:observe("IrInstructionCount")
    for _, action in ipairs({ "function-attrs", "instnamer", "tailcallelim" }) do
      assert.is_false(select(4, env:step(action)).action_had_no_effect, action)
    end
    assert.equal(count, env:observe("IrInstructionCount"))
    assert.is_true(select(4, env:step({ "instnamer", "mem2reg" })).action_had_no_effect)
  end)

  it("has CompilerGym's ids, flags and parameters", function()
    local gym <close> = lope.make("llvm-autophase-ic-v0", { benchmark = "starter-v0/checksum" })
    local names = gym.action_space.names
    assert.same(
      { 56, 124, "-add-discriminators", "-mem2reg", "-mergereturn" },
      { #gym:reset(), #names, names[1], names[104], names[124] }
    )
    assert.same({}, select(2, gym:evaluate(names)))
    assert.equal("1", gym:send_param("llvm.apply_baseline_optimizations", "-Oz"))
    assert.equal(1, gym:reward())
    h.raises("from 1", gym.send_param, gym, "llvm.set_runtimes_per_observation_count", "0")
    assert.equal("3", gym:send_param("llvm.set_warmup_runs_count_per_runtime_observation", "3"))
    gym:reset()
    assert.equal("3", gym:send_param("llvm.get_warmup_runs_count_per_runtime_observation"))
    gym:apply({ commandline = "opt -sroa -simplifycfg input.bc -o output.bc" })
    assert.same({ "-sroa", "-simplifycfg" }, gym.actions)
  end)

  it("takes a script's own actions, observations and rewards", function()
    env:add_observation("Loads", function(at)
      return at:observe("InstCountDict").LoadCount
    end)
    env:add_reward("FewerLoads", "Loads")
    env:add_reward("Depth", function(at)
      return -#at.actions
    end)
    local loads = env:reset({
      action_space = { "dce", { name = "tidy", text = "sroa,gvn" } },
      observation_space = "Loads",
      reward_space = "FewerLoads",
    })
    local expected = env:evaluate({ "tidy" })[1]
    assert.same({ expected, loads - expected }, lists.slice({ env:step(2) }, 1, 2))
    assert.same({ { "tidy" }, -1 }, { env.actions, env:reward("Depth") })
  end)

  it("warns once of a deprecated name, at the caller's line", function()
    local folder =
      h.folder({ ["old.lua"] = 'local env = lope.make("llvm")\nfor _ = 1, 2 do\nenv:multistep({ 1 })\nend' })
    assert.equal(
      "lope: warning: old.lua:3: env:multistep is deprecated; env:step takes a list\n",
      select(2, h.ok(folder, "old.lua"))
    )
  end)
end)

describe("a wrapper", function()
  local wrappers = lope.wrappers
  local function base()
    return lope.make("llvm", { benchmark = "starter-v0/sort", reward_space = "IrInstructionCount" })
  end

  it("stacks with others, and so do its forks", function()
    local env <close> = wrappers.counter(
      wrappers.time_limit(wrappers.terminal_action(wrappers.constrained(base(), { "gvn", "sroa" })), 2)
    )
    assert.same({ "gvn", "sroa", "# end-of-episode" }, env.action_space.names)
    env:reset()
    assert.is_false((select(3, env:step(2))))
    local twin <close> = env:fork()
    assert.is_true(select(4, twin:step(1))["TimeLimit.truncated"])
    local _, _, done, info = env:step({ 3, 1 })
    assert.same({ true, true, { "sroa" } }, { done, info.terminal_action, env.actions })
    h.raises("unknown action 'dce'", env.step, env, "dce")
    assert.equal(twin:observe("IrInstructionCount"), env:evaluate({ 1 })[1])
    assert.same({ reset = 1, step = 4, fork = 1, close = 0 }, env.counters)
  end)

  it("iterates, cycles and samples over benchmarks", function()
    local two = { "starter-v0/sort", "starter-v0/graph" }
    local function visits(env, count)
      local names = {}
      for i = 1, count do
        env:reset()
        names[i] = env.benchmark.name
      end
      return names
    end
    local once <close> = wrappers.iterate_benchmarks(base(), two)
    assert.same(two, visits(once, 2))
    h.raises("no benchmarks left", once.reset, once)
    h.raises("chooses the benchmark", once.reset, once, two[1])
    assert.same(h.join(two, two), visits(wrappers.cycle_benchmarks(base(), two), 4))
    local drawn = visits(wrappers.sample_benchmarks(base(), "starter-v0", { seed = 1 }), 6)
    assert.same(drawn, visits(wrappers.sample_benchmarks(base(), "starter-v0", { seed = 1 }), 6))
    assert.is_true(#lists.keys(lists.index(drawn)) > 1)
  end)

  it("ends an episode whose program has changed", function()
    local env <close> = wrappers.validate_each_step(base())
    env:reset({ benchmark = { sources = h.data("unwind.cpp"), run = "{}" } })
    assert.is_false((select(3, env:step("sroa"))))
    local _, reward, done, info = env:step("lower-invoke,simplifycfg")
    assert.same({ -1000, true, "validation" }, { reward, done, info.error_type })
  end)

  it("changes nothing in a reset that fails", function()
    local env <close> = base()
    local function chosen()
      return { env.benchmark, env.action_space, env.observation_space or false, env.reward_space or false }
    end
    local before, broken = chosen(), h.folder({ ["a.c"] = "#error" }) .. "/a.c"
    h.raises(
      "cannot compile",
      env.reset,
      env,
      { benchmark = broken, action_space = { "gvn" }, observation_space = "Ir", reward_space = "size" }
    )
    for i, value in ipairs(chosen()) do
      assert.is_true(value == before[i])
    end
  end)

  it("times no program that has gone wrong", function()
    local env <close> = lope.make("llvm", { benchmark = { sources = h.data("unwind.cpp"), run = "{}" } })
    assert.equal(1, #env:observe("Runtime"))
    env:step("lower-invoke,simplifycfg")
    h.raises("the program", env.observe, env, "Runtime")
  end)

  it("logs transitions to SQLite", function()
    local path = h.folder() .. "/log'; DROP.sqlite"
    local env = wrappers.sqlite_logger(base(), path)
    env:reset()
    local _, reward = env:step("sroa")
    env:step("mem2reg")
    env:close()
    local database <close> = require("lope.util.database").open(path, 1)
    local rows = database:run("SELECT * FROM Transitions ORDER BY id")
    assert.same({ '["sroa"]', reward + 0.0, rows[1].to_state }, { rows[1].actions, rows[1].reward, rows[2].to_state })
    assert.same({ 3, 2 }, { #database:run("SELECT * FROM States"), #database:run("SELECT * FROM Observations") })
  end)
end)
