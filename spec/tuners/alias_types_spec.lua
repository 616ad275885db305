local h = require("spec.support")
local lope = require("lope")

--- Two exported functions that store through a helper and then load, each through its own type.
local function twins(first, second)
  local twin = [[
    static void set_N(T *to, long value) { *to = value * 7 - 3; }
    long twin_N(T *to, long *from, long value) { set_N(to, value); return *from * 9 + value * value * value; }
  ]]
  local source = twin:gsub("[NT]", { N = "a", T = first }) .. twin:gsub("[NT]", { N = "b", T = second })
  local benchmark = { sources = h.folder({ ["a.c"] = source }) .. "/a.c", flags = { "--target=aarch64-linux-gnu" } }
  return lope.make("llvm", { benchmark = benchmark })
end

local function merges(env)
  local sizes = env:evaluate({ env.parameters:configuration(), { ["finish:mergefunc"] = true } }, "size")
  return sizes[2] < sizes[1]
end

describe("mergefunc", function()
  it("joins functions whose accesses have the same alias types", function()
    local env <close> = twins("long", "unsigned long")
    assert.is_true(merges(env))
    env:step("default<Oz>")
    assert.is_false(select(4, env:step("mergefunc")).action_had_no_effect)
  end)

  it("keeps apart functions that differ only in the alias type of an inlined store", function()
    local env <close> = twins("long", "long long")
    assert.is_false(merges(env))
    env:step("default<Oz>")
    assert.is_true(select(4, env:step("mergefunc")).action_had_no_effect)
  end)
end)
