local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("several run commands", function()
  local PROGRAM = [[
#include <stdio.h>
int main(int count, char **words) {
#ifdef __FAST_MATH__
  if (words[1][0] == 'b') puts("fast");
#endif
  puts(words[1]);
}
]]

  it("are each compared with the baseline's", function()
    local benchmark = lope.benchmark({ sources = h.folder({ ["p.c"] = PROGRAM }) .. "/p.c" })
    local function failure(commands)
      local options = { benchmark = benchmark:with_runs(commands), level = "-O2", allow = { "numerics" } }
      local env <close> = lope.make("gcc", options)
      return select(2, env:evaluate({ { ["-ffast-math"] = "on" } }, "runtime"))[1]
    end
    assert.is_nil(failure({ "{} a", "{} c" }))
    h.contains(failure({ "{} a", "{} b" }).error_details, "with run command 2, it prints 'fast'")
  end)

  it("must each run the program", function()
    local folder = h.folder({ ["p.c"] = PROGRAM })
    h.refuses(1, "has no {}", folder, { "tune", "p.c", "--evals", "1", "--run", "{} a", "--run", "true" })
    h.raises("has no {}", lope.tune, { benchmark = folder .. "/p.c", evals = 1, run = { "{} a", "true" } })
  end)
end)

describe("a profile", function()
  -- `mix` is too large to be inlined before the profile is taken. The sum rounds differently in any other order.
  local PROGRAM = [[
#include <stdio.h>
#include <unistd.h>
float values[1000];
static unsigned mix(unsigned x) {
#define STEP x = x * 31 + (x >> 7) + (x >> 3) * (x >> 11);
  STEP STEP STEP STEP STEP STEP STEP STEP
  return x;
}
int main(int count, char **words) {
  unsigned noise = mix(count);
  float sum = 0;
  for (int i = 0; i < 1000; i++) values[i] = (noise = mix(noise)) % 9973 / 7.f;
  for (int round = 0; round < 20; round++)
    for (int i = 0; i < 998 + count; i++) sum += values[i];
  printf("%f\n", sum);
  fflush(stdout);
  if (count > 1) _exit(0);
}
]]

  --- An environment that has taken a profile.
  local function guided(name, folder)
    local benchmark = lope.benchmark({ sources = "p.c", directory = folder, run = "{}", flags = "-std=c99" })
    local env = lope.make(name, { benchmark = benchmark, level = "-O3" })
    local objective = env:open():objective("runtime", env)
    assert.is_nil(objective.guide().remark)
    return env
  end

  --- Runs the replay.sh of a recipe, from a folder that has nothing else.
  local function replay(recipe)
    local folder = h.folder({ ["replay.sh"] = recipe:script() })
    local result = h.run({ "sh", "replay.sh", "program" }, { directory = folder })
    assert(result.ok, result.stderr)
    return folder .. "/program", result.stderr
  end

  local function recipe_of(env, settings)
    local configuration, session = env:prepare(settings), env:open()
    if session.builds then
      return session.builds:recipe(configuration, "program")
    end
    return session.program:linked(require("lope.llvm.guided").plan(session.space, configuration))
  end

  for _, name in ipairs({ "llvm", "gcc", "clang" }) do
    it("of " .. name .. "'s is inside replay.sh, which warns once the source has changed", function()
      local folder = h.folder({ ["p.c"] = PROGRAM })
      local env <close> = guided(name, folder)
      local recipe = recipe_of(env, { profile = true })
      local program, said = replay(recipe)
      assert.equal("", said)
      assert.equal(recipe:build("p.c"), h.read(program))
      assert.are_not.equal(recipe_of(env, {}):build("p.c"), h.read(program))
      h.write(folder .. "/p.c", (PROGRAM:gsub("fflush", 'if (sum > 0) puts("changed"); fflush')))
      program, said = replay(recipe)
      h.contains(said, "a source has changed since the profile was taken")
      h.contains(h.output({ program }), "changed")
    end)
  end

  for _, name in ipairs({ "llvm", "gcc" }) do
    it("comes with whole-program in " .. name .. ", unless something else may use a symbol", function()
      local function with(more)
        return guided(name, h.folder({ ["p.c"] = PROGRAM:gsub("static ", "") .. more }))
      end
      local env <close> = with("")
      local program = replay(recipe_of(env, { profile = true, ["whole-program"] = true }))
      assert.is_nil(lists.index(h.exports(program)).mix)
      assert.equal(h.output({ (replay(recipe_of(env, {}))) }), h.output({ program }))
      assert.is_nil(env:open():objective("runtime", env).vet(env:prepare({ profile = true, ["whole-program"] = true })))
      for _, more in ipairs({ "int opterr = 0;", '__attribute__((section("table"))) int entry = 1;' }) do
        local other <close> = with(more)
        assert.is_nil(other.parameters.by_name["whole-program"], more)
      end
    end)
  end

  it("reaches gcc's static functions in every scratch folder", function()
    local env <close> = guided("gcc", h.folder({ ["p.c"] = PROGRAM }))
    local recipe = recipe_of(env, { profile = true, ["whole-program"] = true })
    recipe.steps[1] = h.join(lists.difference(recipe.steps[1], { "-w" }), { "-Werror=missing-profile" })
    assert.is_string(recipe:build("p.c"))
  end)

  it("gives each hot loop and call parameters, which change the code and not how it rounds", function()
    local env <close> = guided("llvm", h.folder({ ["p.c"] = PROGRAM }))
    local function built(settings)
      return replay(recipe_of(env, lists.merge({ profile = true, ["drop:lower-expect"] = true }, settings)))
    end
    local function is_unrolling(parameter)
      return parameter.name:find("^hot:loop%-unroll:")
    end
    local plain = built({})
    local expected = h.output({ plain })
    for kind, value in pairs({ ["loop%-unroll"] = 2, ["loop%-align"] = 64, inline = "never", ["loop%-vectorize"] = 4 }) do
      local hottest = lists.find(env.parameters, function(parameter)
        return parameter.name:find("^hot:" .. kind .. ":main:")
      end)
      local program = built({ [hottest.name] = value })
      assert.equal(expected, h.output({ program }))
      assert.is_true(kind == "loop%-vectorize" or h.read(program) ~= h.read(plain), kind)
    end
    local uncounted = built({ profile = false, [lists.find(env.parameters, is_unrolling).name] = 2 })
    assert.equal(expected, h.output({ uncounted }))
    assert.are_not.equal(h.read(uncounted), h.read((built({ [lists.find(env.parameters, is_unrolling).name] = 2 }))))
    local sizes, failures = env:evaluate({ { ["opt:-force-vector-width"] = "4" } }, "Object")
    assert.equal(expected, h.prints(h.write(h.folder() .. "/p.o", assert(sizes[1], failures[1]))))
    h.raises("only by a search for run time", env.evaluate, env, { { profile = true } }, "size")
  end)

  for _, name in ipairs({ "llvm", "gcc" }) do
    it("that a run does not write leaves " .. name .. " a note, and a search without it", function()
      local folder = h.folder({ ["p.c"] = PROGRAM })
      local result = h.tune("p.c --objective runtime --evals 2 --run '{} quit' --env " .. name, folder)
      h.contains(result.notes[1], "without a profile: the run wrote no profile")
      assert.same({ true, 2 }, { result.complete, result.evaluations })
    end)
  end

  it("needs the compiler's runtime, or else the search says so and goes on", function()
    local folder = h.folder({ ["p.c"] = PROGRAM })
    local resources = h.output({ h.clang, "-print-resource-dir" }):gsub("\n", "")
    local flags = ("-resource-dir=%s -isystem%s/include"):format(h.folder(), resources)
    local result = h.tune("p.c --objective runtime --evals 1 --run {} -- " .. flags, folder)
    h.contains(result.notes[1], "install libclang-rt")
  end)
end)

describe("gcc's flags for run time", function()
  local FILES = {
    ["a.c"] = "int twice(int); int main(int count, char **words) { return twice(count) != 2; }",
    ["b.c"] = "int twice(int x) { return 2 * x; }",
  }

  for _, flag in ipairs({ "-Wl,--gc-sections", "-flto" }) do
    it("are audited on machine code, with " .. flag, function()
      local benchmark = lope.benchmark({ sources = { "a.c", "b.c" }, directory = h.folder(FILES), flags = flag })
      local env <close> = lope.make("gcc", { benchmark = benchmark, level = "-O3" })
      assert.truthy(env:open():auditor():listing().by_name.twice)
    end)
  end

  it("may start from the settings of a search that had a profile, when this one has none", function()
    local folder = h.folder(lists.merge(FILES, { ["seed.json"] = '{"profile": true, "-fpeel-loops": "off"}' }))
    local options = "--env gcc --objective runtime --run {} --evals 2 --without profile --seed-config seed.json"
    assert.equal(2, h.tune("a.c b.c " .. options, folder).evaluations)
  end)
end)

describe("the llvm environment at -O3", function()
  it("unrolls as far as clang does when nothing is edited", function()
    local env <close> = lope.make("llvm", { benchmark = "starter-v0/matrix", level = "-O3" })
    local function functions(bytes)
      return require("lope.object").read(bytes).functions
    end
    local built = env:evaluate({ env.parameters:configuration() }, "Object")[1]
    for name, size in pairs(functions(env:open().program:baseline())) do
      assert.near(size, functions(built)[name], 0.02 * size)
    end
  end)
end)

describe("the final comparison", function()
  local Recipe, Timing = require("lope.recipe"), require("lope.timing")
  local configuration = require("lope.candidates").configuration

  --- What becomes of a winner, where each build takes the given times for the run commands.
  local function confirmed(times, misbehaves_once)
    local benchmark = lope.benchmark({ sources = h.data("stalls.c"), run = "true {}" })
    local Scripted = setmetatable({}, { __index = Timing })
    local timing = Timing.new({
      jobs = 1,
      benchmark = function()
        return benchmark
      end,
      recipe = function(candidate)
        return setmetatable(lists.merge(Recipe.new("/", "program"), { side = (candidate or {}).side }), Recipe)
      end,
    })
    local random = lope.random(1)
    function Scripted.lap(_, built)
      local lap = lists.map(times[built.recipe.side or "base"], function(seconds)
        return seconds * (1 + 0.03 * random:normal())
      end)
      return lists.merge(lap, { total = lap[1] + lap[2] })
    end
    setmetatable(timing, { __index = Scripted }):admit_guided(configuration({ side = "guided" }), function() end)
    local winner = configuration({ side = "winner" })
    if misbehaves_once then
      local built = timing:build(winner)
      built.benchmark = benchmark:with({}, "false {}")
      assert.is_nil((Timing.lap(timing, built)))
    end
    return timing:confirm(winner, math.huge)
  end

  it("refuses a winner that has misbehaved in any run of the search", function()
    local artifact, why = confirmed({ base = { 2, 2 }, guided = { 2, 2 }, winner = { 1, 1 } }, true)
    assert.same({ nil, "the program exited with status 1" }, { artifact, why })
  end)

  it("reports a winner against both the baseline and the profile-guided build", function()
    local artifact = confirmed({ base = { 2, 2 }, guided = { 1.5, 1.5 }, winner = { 1, 1 } })
    assert.is_nil(artifact.gives_way)
    assert.near(2, artifact.extra.speedup.ratio, 0.1)
    assert.near(1.5, artifact.extra.guided.speedup.ratio, 0.1)
  end)

  it("prefers the profile-guided build to a winner that is not clearly faster", function()
    local artifact = confirmed({ base = { 2, 2 }, guided = { 1, 1 }, winner = { 1, 1 } })
    h.contains(artifact.gives_way, "against the profile-guided build")
  end)

  it("refuses a winner that is slower with one run command", function()
    local artifact, why = confirmed({ base = { 2, 1 }, guided = { 2, 1 }, winner = { 1, 1.2 } })
    assert.same({ nil, "no gain: it is slower with run command 2" }, { artifact, why })
  end)
end)
