local Plan = require("lope.plan")
local batches = require("lope.batches")
local build = require("lope.llvm.build")
local fs = require("lope.util.fs")
local h = require("spec.support")
local lope = require("lope")
local object = require("lope.object")

local CHECK = h.prefix .. "/spec/environment-check"

describe("a C program", function()
  it("opens a source, and reads the observations and rewards that Lua does", function()
    local source = h.data("plain_loops.c")
    local env <close> = lope.make("llvm", { benchmark = { sources = source, flags = "-DUNUSED=1", run = "{}" } })
    env:step("sroa,simplifycfg")
    local counts = { observation = 0, reward = 0 }
    for kind, name, shown in h.output({ CHECK, "spaces", source }):gmatch("(%a+) (%w+) ([-%d]%S*)\n") do
      local space = env[kind .. "_spaces"][name]
      counts[kind] = counts[kind] + 1
      if kind == "reward" and space.deterministic then
        assert.near(env:reward(name), tonumber(shown), 1e-12, name)
      elseif space.deterministic and (space.type == "integer" or space.type == "float") then
        local value = env:observe(name)
        assert.equal(space.shape[1] and value[1] or value, tonumber(shown), name)
      elseif kind == "observation" then
        assert.is_true(tonumber(shown) > 0, name)
      end
    end
    assert.same({ #env.observation_spaces, 14 }, { counts.observation, counts.reward })
  end)

  for name, argument in pairs({ cancel = h.data("plain_loops.c"), tables = "", pool = CHECK }) do
    it("passes its check of " .. name, function()
      assert.equal(name .. " holds\n", h.output({ CHECK, name, argument }))
    end)
  end

  it("may be written in C++", function()
    local source = ""
    for _, name in ipairs(fs.list("runtime/include/lope")) do
      source = ("%s#include <lope/%s>\n"):format(source, name)
    end
    local folder = h.folder({ ["a.cpp"] = source .. "int main() { lope_flag flag{0}; return flag + !lope_cores(); }" })
    h.output({ "g++", "-Wall", "-Werror", "-Iruntime/include", "-c", folder .. "/a.cpp", "-o", folder .. "/a.o" })
    h.contains(table.concat(object.read(h.read(folder .. "/a.o")).undefined, " ") .. " ", "lope_cores ")
  end)
end)

describe("a backend from a shared library", function()
  it("changes its action space and ends its episode, and undo takes both back", function()
    local env <close> = lope.make(h.prefix .. "/spec/levels.so", { benchmark = h.data("fw_proto.c") })
    local _, _, done, info = env:step("-O2")
    assert.same({ false, true, "Flags" }, { done, info.new_action_space, env.action_space.name })
    assert.is_true((select(3, env:step({ 1, "done", 2 }))))
    assert.same({ "-O2", "-fno-inline-functions", "done" }, env.actions)
    assert.is_true(env:undo() and env:undo())
    assert.equal("Levels", env.action_space.name)
    env:step("-Os")
    env:reset()
    assert.equal("Levels", env.action_space.name)
  end)

  for _, tuner in ipairs({ "random", "beam", "q_learning", "greedy", "refine" }) do
    it("is offered only the actions of its current action space by " .. tuner, function()
      local source = h.folder({ ["a.c"] = "int twice(int x) { return 2 * x; }" }) .. "/a.c"
      local env <close> = lope.make(h.prefix .. "/spec/levels.so", { benchmark = source })
      local result = lope.tune({ env = env, tuner = tuner, evals = 10 })
      assert.equal(0, result.failed)
      assert.is_true(result.best < result.baseline)
    end)
  end

  it("is refused by name where it is none", function()
    h.raises("it has no lope_backend_module", lope.make, h.prefix .. "/lib/liblope.so")
    h.raises("cannot load a backend", lope.make, "./absent.so")
  end)
end)

describe("a plan", function()
  local function both_ways(env, plan, artifact)
    local made, failures = batches.complete(env:open().native:submit({ plan.settings }, env:open():index_of("Object")))
    assert(made[1], failures[1] and failures[1].error_details)
    return made[1], plan:recipe(artifact):build("the plan")
  end

  it("refines single functions, splits, joins and links alike in workers and stock tools", function()
    local source = h.write(
      h.folder() .. "/a.c",
      [[
      int printf(const char *, ...);
      static volatile int seed = 3;
      __attribute__((noinline)) static int f(int n) { int s = 0; for (int i = 0; i < n; i++) s += i * seed; return s; }
      __attribute__((noinline)) int g(int n) { int s = 1; for (int i = 0; i < n; i++) s ^= f(i); return s; }
      int main(void) { printf("%d %d\n", f(9), g(7)); }]]
    )
    local env <close> = lope.make("llvm", { benchmark = { sources = source, flags = "-g" } })
    local program, design = env:open().program, env:open().space:design(env.parameters:configuration())
    local plain = object.read((both_ways(env, build.plan(program, design), Plan.OBJECT)))
    design.layers = { { passes = "reg2mem", functions = { "g" } } }
    design.parts = { { functions = { "f" }, codegen = { "-disable-lsr" } } }
    local plan = build.plan(program, design)
    local ours, theirs = both_ways(env, plan, Plan.OBJECT)
    assert.same(object.read(theirs).functions, object.read(ours).functions)
    assert.same(plain.exports, object.read(theirs).exports)
    assert.is_true(object.read(theirs).functions.g > plain.functions.g)

    program:linked(plan)
    for _, bytes in ipairs({ both_ways(env, plan, Plan.EXECUTABLE) }) do
      local path = h.write(h.folder() .. "/program", bytes)
      require("lope.core").make_executable(path)
      assert.equal("108 42\n", h.output({ path }))
    end
  end)

  it("names what is wrong with it", function()
    local plan = Plan.new("/")
    plan:add("polish", "a.o", {})
    h.raises("no kind of step 'polish'", plan.recipe, plan, "a.o")
  end)
end)
