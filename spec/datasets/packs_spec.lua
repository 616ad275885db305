local fs = require("lope.util.fs")
local h = require("spec.support")
local lope = require("lope")

local GREEDY =
  "return { options = { depth = 2 }, run = function(env, run) for _ = 1, run.options.depth do env:step((run:best_of(env.action_space.names))) print(#env.actions, env:observe('Autophase')[52] == run:cost()) end end }"

--- A user with a home of their own, and a pack's folder.
local function user(files)
  local home = h.folder({
    ["pack/x.c"] = h.read(h.data("plain_loops.c")),
    ["pack/x.out"] = "168 997\n",
    ["pack/tuners/mine.lua"] = GREEDY,
  })
  h.write(
    home .. "/pack/dataset.lua",
    'return { name = "mine-v0", programs = { x = { run = "touch ' .. home .. '/ran; {}", expected = "x.out" } } }'
  )
  for name, contents in pairs(files or {}) do
    h.write(home .. "/pack/" .. name, contents)
  end
  return home, { environment = { "LOPE_HOME=" .. home } }
end

describe("a pack", function()
  it("packs to the same bytes whenever and wherever", function()
    local home, options = user()
    local first = h.ok(home, "datasets pack pack", options)
    h.output(
      { "sh", "-c", "cp -r pack copy && touch -d 2001-01-01 copy/x.c && chmod 600 copy/x.out && touch copy/.junk" },
      { directory = home }
    )
    assert.equal(first, (h.ok(home, "datasets pack copy", options)))
    assert.equal(first, h.output({ "sha256sum", "mine-v0.tar.gz" }, { directory = home }))
  end)

  it("is added by its digest, tuned by its own tuner, run only when trusted, and removed", function()
    local home, options = user()
    local digest = h.ok(home, "datasets pack pack", options):match("%x+")
    h.refuses(1, { digest, ("0"):rep(64) }, home, "datasets add mine-v0.tar.gz --sha256 " .. ("0"):rep(64), options)
    h.contains(
      h.ok(home, "datasets add mine-v0.tar.gz --sha256 " .. digest, options),
      "lope tune mine-v0/x --tuner mine-v0:mine"
    )
    local tune = "tune mine-v0/x --tuner mine-v0:mine --objective instcount --evals 200"
    local printed, said = h.ok(home, tune, options)
    h.contains(printed, "refused until you pass --trust")
    h.contains(said, "mine-v0:mine: 2 true")
    h.refuses(1, "--trust", home, "tune mine-v0/x --objective runtime", options)
    assert.is_nil(h.exists(home .. "/ran"))
    h.contains(h.ok(home, tune .. " --trust", options), "output and exit status")
    assert.truthy(h.exists(home .. "/ran"))
    h.ok(home, "datasets remove mine-v0", options)
    h.refuses(1, "unknown dataset", home, tune, options)
  end)

  it("may be a copy of starter-v0, whose tuner needs no trust", function()
    local home, options = user({ ["tuners/sweep.lua"] = h.read(h.root .. "/datasets/starter-v0/tuners/sweep.lua") })
    h.ok(home, "datasets add pack", options)
    local results = {}
    for i, tuner in ipairs({ "mine-v0:sweep", "starter-v0:sweep" }) do
      h.ok(home, "tune mine-v0/x --evals 12 --tuner " .. tuner, options)
      results[i] = h.json(home .. "/lope-out/result.json").configuration
    end
    assert.truthy(next(results[1]))
    assert.same(results[1], results[2])
  end)

  it("is not run for a stranger, though it names no run command", function()
    local home, options = user({ ["dataset.lua"] = 'return { name = "bare-v0" }' })
    h.ok(home, "datasets add pack", options)
    h.refuses(1, "--trust", home, "tune bare-v0/x --objective runtime", options)
  end)

  for declaration, message in pairs({
    ['{ name = "../up" }'] = "the name must be",
    ['{ name = "starter-v0" }'] = "already has a dataset",
    ['{ name = "a", format = 2 }'] = "upgrade Lope",
    ['{ name = "a", programs = { x = { sources = { "../pack/x.c" } } } }'] = "not in the pack",
  }) do
    it("is refused: " .. declaration, function()
      local home, options = user({ ["dataset.lua"] = "return " .. declaration })
      h.refuses(1, message, home, "datasets add pack", options)
    end)
  end

  for _, flags in ipairs({
    '"-fplugin=x.so"',
    '"-Xclang", "-load"',
    '"-Wl,-x"',
    '"-I.."',
    '"@x.out"',
    '"-MF", "x"',
    '"-B."',
  }) do
    it("may not pass " .. flags, function()
      local home, options =
        user({ ["dataset.lua"] = 'return { name = "mine-v0", flags = { "-DOK=1", "-I.", ' .. flags .. " } }" })
      h.ok(home, "datasets add pack", options)
      h.refuses(
        1,
        { "refusing the compiler flag '" .. flags:match('"(.-)"'), "--trust" },
        home,
        "tune mine-v0/x",
        options
      )
    end)
  end
end)

describe("the sandbox", function()
  local host, folder = require("lope.sandbox.host"), h.folder({ ["module.lua"] = "return 1" })
  local target = folder .. "/escaped"

  for door, case in pairs({
    files = { ("io.open(%q, 'w')"):format(target), "'io' is not available" },
    ["other files' code"] = { ("dofile(%q)"):format(folder .. "/module.lua"), "'dofile' is not available" },
    processes = { ("os.execute(%q)"):format("touch " .. target), "'os' is not available" },
    ["the network"] = { "require('socket')", "has no module 'socket'" },
    debug = { "debug.getregistry()", "'debug' is not available" },
    ["native modules"] = { "package.loadlib('libc.so.6', '*')", "'package' is not available" },
    bytecode = { ("assert(load(%q))"):format(string.dump(function() end)), "binary chunk" },
    ["bytecode as its source"] = { string.dump(function() end), "binary chunk" },
    ["the real globals, through load"] = { "load('return io.stdout')()", "'io' is not available" },
    ["the strings' metatable"] = { "getmetatable('').__index.find = nil", "attempt to index a boolean" },
    memory = { "local t, s = {}, ('x'):rep(1 << 22) for i = 1, 1e9 do t[i] = s .. i end", "memory limit" },
    time = { "while true do pcall(function() while true do end end) end", "time limit" },
    ["time inside one call"] = { "('a'):rep(5000):find(('a-'):rep(30) .. 'b')", "time limit" },
  }) do
    it("is closed to " .. door, function()
      h.raises(case[2], host.evaluate, case[1]:gsub("^%(", "local _ = ("), "pack")
      assert.is_nil(h.exists(target))
    end)
  end

  for door, case in pairs({
    ["pipeline text"] = { "env:step('insert-gcov-profiling')", "is refused" },
    ["pipeline text in a batch"] = { "run:evaluate({ { 'sroa', 'dot-cfg' } })", "is refused" },
    ["other options"] = { "run:evaluate({ { ['codegen:-info-output-file'] = 'x' } })", "unknown parameter" },
    ["other values of an option"] = { "run:evaluate({ { ['codegen:-regalloc'] = 'basic -x' } })", "cannot be" },
    ["writing bitcode"] = { ("env:write_bitcode(%q)"):format(target), "'env.write_bitcode' is not available" },
    ["observations that write or run"] = { "env:observe('BitcodeFile')", "is refused" },
    ["session parameters"] = { "env:send_param('llvm.set_time_limit_in_ms', '1')", "not available" },
    ["a technique from a file"] = { ("run:technique(%q)"):format("../../.." .. folder .. "/module"), "unknown tuner" },
  }) do
    it("keeps a tuner from " .. door, function()
      local tuner = host.tuner("return { run = function(env, run) " .. case[1] .. " end }", "mine")
      h.raises(case[2], lope.tune, { benchmark = h.data("lanes.c"), objective = "instcount", tuner = tuner, evals = 5 })
      assert.same({ "module.lua" }, fs.list(folder))
    end)
  end
end)
