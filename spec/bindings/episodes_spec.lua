local h = require("spec.support")
local lope = require("lope")

describe("an episode", function()
  it("undoes a step of no actions by itself", function()
    local env <close> = lope.make("llvm")
    env:step("sroa")
    env:step({})
    assert.is_true(env:undo())
    assert.same({ "sroa" }, env.actions)
  end)

  it("keeps no action that came after its end", function()
    local env <close> = lope.make({
      actions = { "a", "stop" },
      start = function()
        return 0
      end,
      step = function(n, action)
        return action == "a" and n + 1 or n, action == "stop"
      end,
      observations = { n = tonumber },
    })
    env:step({ "a", "stop", "a", "a" })
    assert.same({ 1, { "a", "stop" } }, { env:fork():observe("n"), env.actions })
  end)

  it("is shared by its forks", function()
    local script = [[
      local function resident() return select(2, io.open("/proc/self/statm"):read("n", "n")) * 4096 end
      local env, forks = lope.make("llvm", { benchmark = ... }), {}
      for _ = 1, 10000 do env:step("no-op-module") end
      local before = resident()
      for i = 1, 1000 do forks[i] = env:fork() end
      print(resident() - before < 100e6, #forks[1000].actions)]]
    assert.equal("true\t10000\n", (h.ok("/", { "-e", script, h.data("lanes.c") })))
  end)

  it("takes a saved state through its wrappers", function()
    local plain <close> = lope.make("llvm")
    plain:step({ "sroa", "gvn" })
    local counted <close> = lope.wrappers.counter(lope.make("llvm"))
    counted:apply(plain:state())
    assert.equal(1, counted.counters.step)
    local narrow <close> = lope.wrappers.constrained(lope.make("llvm"), { "sroa" })
    h.raises("unknown action 'gvn'", narrow.apply, narrow, plain:state())
  end)
end)

describe("the llvm environment", function()
  it("gives each function's size on wasm32", function()
    local env <close> = lope.make("llvm", { benchmark = { sources = h.data("fw_proto.c"), flags = "--target=wasm32" } })
    local total = 0
    for _, size in pairs(env:observe("SizeByFunction")) do
      total = total + size
    end
    assert.equal(env:observe("ObjectTextSizeBytes") - 1, total) -- The section starts with their number.
  end)

  it("refuses a candidate that is of both kinds", function()
    local env <close> = lope.make("llvm")
    h.raises("both actions and 'drop:nonsense'", env.evaluate, env, { { "sroa", ["drop:nonsense"] = true } }, "size")
  end)

  it("keeps the CPU that a script has set", function()
    local env <close> = lope.make("llvm")
    env:send_param("llvm.set_target_cpu", "haswell")
    env:observe("size")
    assert.equal("haswell", env:send_param("llvm.get_target_cpu"))
  end)

  it("tunes the linked text against default<Oz>, checks it, and writes a replay", function()
    local result, out = h.tune("starter-v0/sort --objective TextSizeBytes --evals 6")
    local env <close> = lope.make("llvm", { benchmark = "starter-v0/sort" })
    assert.near(env:observe("TextSizeOz"), result.baseline, 16)
    assert.same({ "default<Oz>", true, "file" }, { result.baseline_name, result.is_checked, h.exists(out .. "/replay.sh") })
  end)
end)

describe("an error", function()
  it("keeps its exit status when it is raised again after another", function()
    local script = 'local _, first = pcall(lope.make, "nothing") pcall(lope.benchmark, { sources = "absent.c" }) error(first, 0)'
    h.refuses(2, "unknown environment", "/", { "-e", script })
  end)
end)

describe("text", function()
  it("is read as UTF-16 by its mark alone", function()
    local decode = require("lope.util.text").decode
    assert.same({ "a😀", "a" }, { decode("\xFF\xFEa\0\x3D\xD8\0\xDE"), decode("\xFE\xFF\0a") })
    h.raises("byte order mark", decode, "a\0b\0")
    h.raises("not valid UTF-16", decode, "\xFF\xFE\x3D\xD8")
  end)
end)
