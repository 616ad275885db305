local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("liblope, from C", function()
  for _, name in ipairs({ "sessions", "misuse", "cache", "threads", "backend" }) do
    it("passes its check of " .. name, function()
      assert.equal(name .. " holds\n", h.output({ h.prefix .. "/spec/service-check", name }))
    end)
  end
end)

describe("a worker's failure", function()
  local function fails_alone(env, action, kind)
    env:step("mem2reg")
    local before, reward = env:observe("Ir"), env.episode_reward
    local observation, paid, done, info = env:step(action)
    assert.same({ true, kind, 0, -reward }, { done, info.error_type, observation, paid })
    assert.same({ { "mem2reg" }, reward, before }, { env.actions, env.episode_reward, env:observe("Ir") })
    assert.is_false((select(3, env:step("simplifycfg"))))
    return info.error_details
  end
  local function make(options)
    local common =
      { benchmark = "starter-v0/sort", observation_space = "IrInstructionCount", reward_space = "IrInstructionCount" }
    return lope.make("llvm", lists.merge(common, options or {}))
  end

  it("by a crash costs one step, and undoes its other actions", function()
    local env <close> = make()
    h.contains(fails_alone(env, { "gvn", "trigger-crash-module" }, "crash"), "SIGABRT")
  end)

  it("by invalid IR costs one step", function()
    local env <close> = make()
    h.contains(fails_alone(env, "trigger-verifier-error", "invalid_ir"), "invalid")
    env:reset()
    fails_alone(env, "function(trigger-verifier-error)", "invalid_ir")
  end)

  it("costs one candidate of a batch", function()
    local env <close> = make()
    local costs, errors =
      env:evaluate({ "dce", "trigger-crash-module", "adce", "trigger-verifier-error", "sroa", "dse" })
    assert.same({ "crash", "invalid_ir" }, { errors[2].error_type, errors[4].error_type })
    assert.same({ false, false, 4 }, { costs[2], costs[4], #lists.gather(costs, tonumber) })
    assert.is_true(costs[5] < costs[1])
  end)

  it("by being stopped is a timeout", function()
    local others = lists.index(h.children("lope-worker"))
    local env <close> = make({ jobs = 5 })
    env:observe("Ir")
    local ours = lists.filter(h.children("lope-worker"), function(pid)
      return not others[pid]
    end)
    env:send_param("llvm.set_time_limit_in_ms", 300)
    h.signal(ours[1], "STOP")
    assert.equal("timeout", select(4, env:step("sroa")).error_type)
    h.all_gone(ours)
    env:send_param("llvm.set_time_limit_in_ms", 60000)
    assert.is_false((select(3, env:step("sroa"))))
  end)

  it("by passing the memory limit says so", function()
    local env <close> = make({ memory_limit = 1 << 20 })
    assert.equal("memory", select(4, env:step("default<O3>")).error_type)
    env:send_param("llvm.set_memory_limit_in_bytes", 4 << 30)
    assert.is_false((select(3, env:step("default<O3>"))))
  end)
end)

describe("when Lope ends", function()
  local SCRIPT = 'env = lope.make("llvm", { benchmark = "starter-v0/sort" }) env:observe("BitcodeFile") '
  local function start(tmp, rest)
    local handle = h.start(
      tmp,
      { "-e", SCRIPT .. 'io.open("ready", "w"):close() ' .. rest },
      { environment = { "TMPDIR=" .. tmp } }
    )
    h.wait_until(function()
      return os.remove(tmp .. "/ready")
    end)
    return handle
  end

  it("by SIGKILL, even a stopped worker dies, and the next start sweeps", function()
    local tmp = h.folder()
    local handle <close> = start(tmp, "while true do end")
    local workers = h.children("lope-worker", handle:id())
    h.signal(workers[1], "STOP")
    h.signal(handle:id(), "KILL")
    h.all_gone(workers)
    h.finish(handle)
    assert.equal(1, #fs.list(tmp))
    h.ok(tmp, { "-e", "" }, { environment = { "TMPDIR=" .. tmp } })
    assert.same({}, fs.list(tmp))
  end)

  for ending, status in pairs({ ["error('x')"] = 1, ["os.exit(7)"] = 7, [""] = 0, INT = 130, TERM = 143 }) do
    it(("by '%s', no scratch file is left"):format(ending), function()
      local tmp = h.folder()
      local handle <close> = start(tmp, status > 128 and "while true do end" or ending)
      if status > 128 then
        h.signal(handle:id(), ending)
      end
      assert.equal(status, h.finish(handle).status)
      assert.same({}, fs.list(tmp))
    end)
  end
end)

describe("a list of random actions", function()
  local function count(path)
    local env <close> = lope.make("llvm", { benchmark = path })
    return env:observe("IrInstructionCount")
  end
  local programs = {
    "starter-v0/parser",
    "starter-v0/codec",
    h.data("unwind.cpp"),
    { sources = h.data("fw_proto.c"), flags = h.join(h.M4, { "-g" }) },
  }

  for seed = 1, 12 do
    it("gives one instruction count by every route, seed " .. seed, function()
      local random, benchmark = lope.random(seed), programs[seed % #programs + 1]
      -- Environments with different jobs share no cache, so each route does its own work.
      local env <close> = lope.make("llvm", { benchmark = benchmark, jobs = 1 })
      local batch <close> = lope.make("llvm", { benchmark = env.benchmark, jobs = 2 })
      local hurt <close> = lope.make("llvm", { benchmark = env.benchmark, jobs = 3 })
      local probed <close> = lope.make("llvm", { benchmark = env.benchmark, jobs = 4 })
      local actions, half, folder = {}, random:integer(3, 12), h.folder()
      for i = 1, 25 do
        actions[i] = random:choice(env.action_space.names)
      end
      local head, tail = lists.slice(actions, 1, half), lists.slice(actions, half + 1)

      local ir = env:observe("Ir")
      for _, action in ipairs(actions) do
        local info, before = select(4, env:step(action)), ir
        ir = env:observe("Ir")
        assert.is_true(ir == before or not info.action_had_no_effect, action)
      end
      local expected = env:observe("IrInstructionCount")

      batch:step(head)
      batch:step("default<O3>")
      batch:undo()
      local twin <close> = batch:fork()
      batch:step("reg2mem")
      twin:step(tail)
      assert.equal(ir, twin:observe("Ir"))

      hurt:step(head)
      local workers = h.children("lope-worker")
      assert.is_true(#workers > 0)
      for _, pid in ipairs(workers) do
        h.signal(pid, "KILL")
      end
      hurt:step(tail)
      assert.equal(ir, hurt:observe("Ir"))

      probed:step(head)
      assert.equal(expected, probed:evaluate({ "dce", tail }, "IrInstructionCount")[2])
      h.write(folder .. "/input.bc", probed:open().program.bitcode)
      h.output({ "sh", "-c", env:state().commandline }, { directory = folder })
      assert.equal(expected, count(folder .. "/output.bc"))
    end)
  end
end)
