local h = require("spec.support")
local lope = require("lope")
local object = require("lope.object")

--- Answers every question, and gives how many there were.
local function play(env, policy)
  local count = 0
  while not env:observe("IsDone") do
    local _, _, done, info = env:step(policy(env))
    assert.is_nil(info.error_type, info.error_details)
    assert.equal(env:observe("IsDone"), done)
    count = count + 1
  end
  return count
end

local function by_default(env)
  return env:observe("DefaultAction")
end

local function contrary(env)
  return by_default(env) == "keep" and "inline" or "keep"
end

local function open(source, options)
  local path = h.write(h.folder() .. "/p.c", source)
  return lope.make("llvm-inline", require("lope.util.lists").merge({ benchmark = path }, options or {})), path
end

describe("the llvm-inline environment", function()
  it("gives clang -Oz's size when every answer is LLVM's own", function()
    for _, name in ipairs({ "starter-v0/parser", "inline-v0/words" }) do
      local env <close> = lope.make("llvm-inline-v0", { benchmark = name })
      assert.is_true(play(env, by_default) > 10)
      local plain = h.compile(env.benchmark.directory .. "/" .. env.benchmark.sources[1], { "-Oz", "-c" })
      assert.near(h.size(plain), env:observe("size"), 0.003 * h.size(plain))
      assert.equal(0, env.episode_reward)
    end
  end)

  it("names its features, and pays the bytes with the last answer", function()
    local env <close> = lope.make("llvm-inline-v0", { benchmark = "starter-v0/sort" })
    local features, named, start = env:reset(), env:observe("FeaturesDict"), env:observe("size")
    for i, label in ipairs(env.observation_spaces.Features.labels) do
      assert.equal(named[label], features[i])
    end
    assert.equal(named.inlining_default == 1, env:observe("DefaultAction") == "inline")
    assert.equal(0, (select(2, env:step("keep"))))
    play(env, contrary)
    assert.are_not.equal(0, env.episode_reward)
    assert.equal(start - env:observe("size"), env.episode_reward)
    local count, _, reward, done, info = #env.actions, env:step("inline")
    assert.same({ count, 0, true, true }, { #env.actions, reward, done, info.action_had_no_effect })
  end)

  it("saves any episode as stock commands that build its object, and keeps its behaviour", function()
    local env <close> = lope.make("llvm-inline-v0", { benchmark = "starter-v0/codec" })
    local random = lope.random(22)
    for _, length in ipairs({ 0, 3, 500 }) do
      env:reset()
      for _ = 1, length do
        env:step(random:choice({ "keep", "inline" }))
      end
      local folder = h.folder()
      h.output({ "sh", "-c", env:state().commandline }, { directory = folder })
      assert.equal(env:observe("Object"), h.read(folder .. "/tuned.o"))
      assert.is_true(env:check_behaviour())
      local verdict = lope.validate({ env:state() })[1]
      assert.is_true(verdict.ok, verdict.message)
    end
  end)

  local SAFE = "static int safe(int x) { return x * 3; } int first(int x) { return safe(x) + safe(x + 1); }\n"
  local HAZARDS = {
    ["a helper of code in its own section"] = [[
      static int helper(int x) { return x + 1; }
      __attribute__((section(".ramfunc"))) int erase(int x) { return helper(x) * helper(x + 2); }]],
    ["a function that reads its return address"] = [[
      static void *helper(void) { return __builtin_return_address(0); }
      int same(void) { return helper() == helper(); }]],
    ["a function with assembly"] = [[
      static void helper(int n) { __asm__ volatile("" :: "i"(n)); }
      void both(void) { helper(1); helper(2); }]],
  }
  for name, source in pairs(HAZARDS) do
    it("leaves to LLVM the calls of " .. name .. ", and offers the others", function()
      local env <close> = open(SAFE .. source)
      local plain = object.read(env:observe("Object")).functions
      assert.is_true(play(env, contrary) >= 2)
      local tuned = env:observe("SizeByFunction")
      assert.same({ plain.helper, true }, { tuned.helper, plain.safe == nil and tuned.safe ~= nil })
    end)
  end

  it("offers no call of a function that --keep names", function()
    local env <close> = open(SAFE, { keep = { "first" } })
    assert.is_true(env:observe("IsDone"))
    assert.is_true((select(3, env:step("keep"))))
  end)

  it("fails one step when its compiler dies, and goes on from where it stood", function()
    local env <close> = lope.make("llvm-inline-v0", { benchmark = "starter-v0/sort" })
    local twin <close> = env:fork()
    local expected = twin:step({ "keep", "inline" })
    env:step("keep")
    h.signal(env:open().channel.clang:id(), "SEGV")
    local _, _, done, info = env:step("inline")
    assert.same({ true, "crash", 1 }, { done, info.error_type, #env.actions })
    assert.same(expected, (env:step("inline")))
  end)

  it("has a pack whose model runs in the sandbox, and whose search is the default", function()
    local by_model = h.tune("inline-v0/words --env llvm-inline --tuner inline-v0:model --evals 5")
    assert.equal(1, by_model.evaluations)
    local folder = h.folder()
    local searched = h.tune("inline-v0/words --env llvm-inline --evals 6", folder)
    assert.is_true(searched.best <= by_model.best and searched.best < searched.baseline)
    h.output({ "sh", "lope-out/replay.sh", "again.o" }, { directory = folder })
    assert.equal(searched.best, h.size(folder .. "/again.o"))
  end)

  it("trains that model from programs", function()
    local folder = h.folder()
    local names = { "inline-v0", "starter-v0/sort", "starter-v0/graph", "starter-v0/codec" }
    h.contains(h.ok(folder, h.join({ h.root .. "/datasets/inline-v0/train.lua" }, names)), "-Oz / model")
    assert.is_table(lope.json.read(folder .. "/overruled.json"))
  end)
end)
