--- What every environment does, whatever its compiler.
local h = require("spec.support")
local lope = require("lope")

local environments = {
  llvm = { "llvm", h.data("fw_proto.c"), "IrInstructionCount", { "sroa", "simplifycfg" } },
  gcc = { "gcc", h.data("fw_proto.c"), "size", { "-O=0", "-O=2" } },
  clang = { "clang", h.data("fw_proto.c"), "size", { "-O=0", "-O=2" } },
  image = { "image", nil, "size", { "level=size", "level=own" }, require("spec.support.board").options("clang") },
  ["llvm-inline"] = { "llvm-inline", "starter-v0/sort", "size", { "keep", "inline" }, { reward_space = "SizeEachStep" } },
  mlir = { "mlir", "linalg-v0/matmul-64", "size", { "matmul.vector.d1=8", "matmul.vector.d0=4" } },
  nvcc = { "nvcc", h.data("pressure.cu"), "size", { "ptxas:opt-level=0", "ptxas:opt-level=3" } },
  ["a space in Lua"] = { h.bowl(), nil, "cost", { "x=7", "order=k,j,i" } },
  ["a step-wise environment in Lua"] = { h.COUNTER, nil, "distance", { "add", "double" } },
  ["a backend from a shared library"] = { h.prefix .. "/spec/levels.so", h.data("fw_proto.c"), "size", { "-O2", "-funroll-loops" } },
  ["gcc, through the C library"] = { "lua", h.data("fw_proto.c"), "size", { "-O=0", "-O=2" }, { argument = "gcc" } },
  ["an environment in Lua, through the C library"] = {
    "lua",
    nil,
    "distance",
    { "add", "double" },
    { argument = h.write(h.folder() .. "/counter.lua", 'return require("spec.support").COUNTER') },
  },
}

for name, about in pairs(environments) do
  local kind, benchmark, cost, actions, more = table.unpack(about, 1, 5)
  local spec = (kind ~= "nvcc" or require("lope.util.fs").which("nvcc")) and it or pending

  describe("the contract, in " .. name, function()
    local env, first
    local function reset()
      local options = { benchmark = benchmark, observation_space = cost, reward_space = cost }
      env = env or lope.make(kind, require("lope.util.lists").merge(options, more or {}))
      first = env:reset()
    end

    spec("steps by name, by index and by list, and pays the fall in cost", function()
      reset()
      local after, reward, done, info = env:step(actions[1])
      assert.are_not.equal(first, after)
      assert.same({ first - after, false, false }, { reward, done, info.action_had_no_effect })
      local last = env:step(actions[2])
      assert.near(first - last, env:state().reward, 1e-9)
      assert.is_true(select(4, env:step({})).action_had_no_effect)
      env:reset()
      assert.equal(last, (env:step(actions)))
      local name_of_first = env.action_space.names[1]
      env:step(1)
      assert.equal(name_of_first, env.actions[3])
    end)

    spec("forks, undoes and evaluates without moving", function()
      reset()
      local costs = env:evaluate({ {}, actions[1], actions }, cost)
      assert.same({ first, first }, { costs[1], env:observe(cost) })
      env:step(actions[1])
      local twin <close> = env:fork()
      assert.equal(costs[3], (twin:step(actions[2])))
      assert.equal(costs[2], env:observe(cost))
      assert.is_true(env:undo())
      assert.same({ first, 0, false }, { env:observe(cost), env.episode_reward, env:undo() })
      assert.equal(costs[3], twin:observe(cost))
    end)

    spec("reaches a saved state again", function()
      reset()
      local last, state = env:step(actions), env:state()
      env:reset()
      env:apply(state)
      assert.same({ last, state.commandline }, { env:observe(cost), env:state().commandline })
    end)

    spec("samples by its seed", function()
      reset()
      local function draws(seed)
        env:seed(seed)
        local list = {}
        for i = 1, 20 do
          list[i] = env.action_space:sample()
        end
        return list
      end
      assert.same(draws(204), draws(204))
      assert.are_not.same(draws(204), draws(205))
    end)

    spec("raises on misuse, and stays where it was", function()
      reset()
      h.raises("unknown action", env.step, env, { actions[1], "no-such-thing" })
      h.raises("out of range", env.step, env, 0)
      h.raises(("'%s'"):format(cost), env.observe, env, cost .. "x")
      h.raises("unknown session parameter", env.send_param, env, "nothing", "1")
      h.raises("unknown option 'benchmrk'; did you mean 'benchmark'?", lope.make, kind, { benchmrk = "x" })
      assert.same({}, env.actions)
      env:close()
      h.raises("closed", env.step, env, 1)
      env = nil
    end)
  end)
end

describe("an environment that the C library hosts in a Lua state of its own", function()
  it("leaves alone the scratch folders of the script that made it", function()
    local script = [[
      local fs, files = require("lope.util.fs"), {}
      for i = 1, 20 do
        files[i] = fs.scratch().path .. "/mine"
        fs.write(files[i], "")
      end
      lope.make("lua", { argument = "gcc", benchmark = ..., observation_space = "size" }):reset()
      print(#require("lope.util.lists").filter(files, fs.kind))]]
    assert.equal("20\n", (h.ok(h.folder(), { "-e", script, h.data("fw_proto.c") })))
  end)
end)
