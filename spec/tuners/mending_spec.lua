local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")

--- The baseline joins the two calls of `walk` into one. An edit that keeps them apart gains it a
--- recursive call, for which the audit refuses the whole candidate.
local WALK = [[
extern volatile int port;
struct node { struct node *left, *right; int key; };
void walk(struct node *at, int key) {
  if (!at) return;
  if (key < at->key) {
    port = 1;
    walk(at->left, key);
  } else {
    port = port + 2;
    walk(at->right, key);
  }
  port = key;
}
]]

local APART = {
  ["opt:-simplifycfg-sink-common"] = "false",
  ["codegen:-disable-branch-fold"] = "true",
  ["codegen:-branch-fold-placement"] = "false",
}

--- Without a frame pointer, each constant that these push adds to the unwind table.
local CALLERS = [[
volatile int port;
void walk(void *, int);
__attribute__((noinline)) void put(int a, int b, int c, int d) { port = a; port = b; port = c; port = d; }
#define CALLER(name, n) __attribute__((noinline)) void name(int x) { \
  put(n, 2, 3, 4); put(x, 5, n, 7); put(8, x, 9, n); put(11, 12, x, 13); put(1, 3, 5, n); put(2, 4, 6, x); port = 0; }
CALLER(one, 21) CALLER(two, 22) CALLER(three, 23)
void _start(void) { one(port); two(port); three(port); walk((void *)(long)port, port); for (;;); }
]]

local X86 = "--target=x86_64-linux-gnu"

--- Tunes with one candidate, which pays and which the audit must refuse for `walk`.
---@return table winner
local function tune_with(env, edits)
  local tuner = {
    searches = { "configuration" },
    run = function(_, run)
      local costs, details = run:evaluate({ run.space:with(run:best(), edits) })
      assert.same({ math.huge, "walk" }, { costs[1], details[1].blamed["function"] })
    end,
  }
  local result = lope.tune({ env = env, tuner = tuner, evals = 12 })
  assert.is_true(result.best < result.baseline)
  return result.configuration
end

describe("a candidate that the audit refuses for one function", function()
  local paying = lists.merge(APART, { ["all:frame-pointer"] = true })

  local function open_file(options)
    local source = h.write(h.folder() .. "/walk.c", WALK .. CALLERS:gsub("void walk[^\n]*", ""))
    return lope.make(
      "llvm",
      lists.merge(options, { benchmark = lope.benchmark({ sources = source, flags = { X86 } }) })
    )
  end

  it("keeps its gain in the rest of a file", function()
    local env <close> = open_file({})
    local winner = tune_with(env, paying)
    assert.is_true(winner["all:frame-pointer"])
  end)

  it("passes with all its edits once that function is exempt", function()
    local env <close> = open_file({})
    local exempt = env.parameters:configuration(paying, env.parameters:exemption(paying, "walk"))
    local objects = env:evaluate({ paying, exempt }, "Object")
    h.contains(env:audit(objects[1]), "walk gains a recursive call")
    assert.is_nil(env:audit(objects[2]))
  end)

  it("loses only the edits at fault, where the function cannot be exempt", function()
    local env <close> = open_file({ without = { "own:*", "passes:*" } })
    assert.is_true(tune_with(env, paying)["all:frame-pointer"])
  end)

  for way, flag in pairs({ units = "", merged = "-flto" }) do
    it("keeps its gain in the rest of an image that is tuned as " .. way, function()
      local cc = ("%s cc %s %s -Oz %s"):format(process.lope, h.clang, X86, flag)
      local folder = h.folder({ ["walk.c"] = WALK, ["callers.c"] = CALLERS })
      local build = ("C -c walk.c && C -c callers.c && C -fuse-ld=lld -nostdlib -static walk.o callers.o -o fw"):gsub(
        "C",
        cc
      )
      local env <close> = lope.make("image", { build = build, image = "fw", directory = folder })
      assert.is_true(tune_with(env, paying)["all:frame-pointer"])
    end)
  end
end)

describe("a start that breaks a limit in one function", function()
  it("keeps its edits in the others", function()
    local source = h.write(h.folder() .. "/callers.c", CALLERS)
    local listing = lope.llvm_tool("llvm-objdump") .. " -d --disassemble-symbols=two {}"
    local measure = "echo frames $((10 + $(" .. listing .. " | grep -c 'rsp, .rbp')))"
    local result = h.tune({ source, "--evals", "16", "--measure", measure, "--limit", "frames=+0%", "--", X86 })
    assert.same(
      { true, true },
      { result.configuration["all:frame-pointer"], result.configuration["fn:frame-pointer:two"] }
    )
  end)
end)
