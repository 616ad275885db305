local Uri = require("lope.uri")
local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local web = require("spec.support.web")

local function collect(dataset)
  local uris = {}
  for uri in dataset:uris() do
    uris[#uris + 1] = uri
  end
  return uris
end

describe("a URI", function()
  it("has CompilerGym's canonical form", function()
    for written, canonical in pairs({
      ["cbench-v1/qsort"] = "benchmark://cbench-v1/qsort",
      ["BENCHMARK://cBench-v1/A/../b"] = "benchmark://cBench-v1/A/../b",
      ["x-v0/a?b=1&c=&d=x%20y&b=2#top"] = "benchmark://x-v0/a?b=1&b=2&d=x+y#top",
      ["file:///a/b.c"] = "file:///a/b.c",
    }) do
      assert.equal(canonical, tostring(Uri.parse(written)))
    end
  end)
end)

describe("a folder of files", function()
  local root = h.folder({
    ["b.c"] = '#include "n.h"\nint f(void) { return N; }',
    ["n.h"] = "#define N 1",
    ["a/z?.c"] = "int z;",
    ["c.c"] = "int c;",
  })
  local set = lope.datasets.folder({ name = "benchmark://folder-v3", path = root, suffix = ".c" })

  it("lists files before folders, and samples by a seed", function()
    assert.same({ "benchmark://folder-v3/b", "benchmark://folder-v3/c", "benchmark://folder-v3/a/z%3F" }, collect(set))
    assert.same({ 3, 3, true }, { set:size(), set.version, set:installed() })
    assert.same(set:sample(2, 7), set:sample(2, 7))
    assert.equal(2, #lists.keys(lists.index(set:sample(2, 7))))
    h.raises("unknown benchmark '../b'", set.benchmark, set, "../b")
    assert.equal("a/z?.c", set:benchmark(collect(set)[3]).sources[1])
  end)

  it("compiles a source again when a header changes", function()
    local env <close> = lope.make("llvm", { observation_space = "Ir" })
    h.contains(env:reset("folder-v3/b"), "ret i32 1")
    h.write(root .. "/n.h", "#define N 2")
    h.contains(env:reset("folder-v3/b"), "ret i32 2")
  end)

  it("keeps its cache within bounds", function()
    local home, total = h.folder(), 0
    h.ok(
      home,
      { "-e", 'for uri in lope.datasets.get("starter-v0"):uris() do lope.make("llvm"):reset(uri) end' },
      { environment = { "LOPE_HOME=" .. home, "LOPE_CACHE_BYTES=40000" } }
    )
    for name in fs.walk(home) do
      total = total + #h.read(home .. "/" .. name)
    end
    assert.is_true(total > 0 and total <= 40000)
  end)
end)

describe("the built-in datasets", function()
  it("hide the deprecated, and include CompilerGym's", function()
    local names = lists.index(lists.pluck(lope.datasets.list(), "name"))
    assert.same(
      { 1, 2 },
      { names["benchmark://starter-v0"], names["benchmark://cbench-v1"], names["benchmark://cBench-v1"] }
    )
    assert.equal("use cbench-v1", lope.datasets.get("cBench-v1").deprecated)
  end)

  it("generate programs from a seed", function()
    for _, uri in ipairs({ "generator://csmith-v0/4", "generator://llvm-stress-v0/4" }) do
      local result = h.tune({ uri, "--objective", "instcount", "--evals", "3" })
      assert.same({ uri, uri:find("csmith") == nil }, { result.benchmark, result.checked:find("^not checked") ~= nil })
    end
    h.refuses(1, "takes a seed", "/", "tune generator://csmith-v0/x")
  end)

  it("run cbench from an installation of CompilerGym's, with its inputs", function()
    local source = h.write(
      h.folder() .. "/crc32.c",
      [[
      #include <stdio.h>
      int main(int n, char **v) { return printf("%c%c", fgetc(fopen("_finfo_dataset", "r")), fgetc(fopen(v[1], "r"))) != 2; }]]
    )
    local site = h.folder({
      ["llvm-v0/benchmark/cbench-v1/.extracted"] = "",
      ["llvm-v0/benchmark/cbench-v1/contents/cBench-v1/crc32.bc"] = h.read(h.compile(source, h.RAW)),
      ["llvm-v0/cbench-v1-runtime-data/unpacked"] = "",
      ["llvm-v0/cbench-v1-runtime-data/runtime_data/telecom_data/3.pcm"] = "x",
    })
    local script =
      'local env = lope.make("llvm", { benchmark = "cbench-v1/crc32?dataset=2" }) io.write(env:open():reference().stdout)'
    assert.equal("1x", (h.ok(site, { "-e", script }, { environment = { "COMPILER_GYM_SITE_DATA=" .. site } })))
  end)
end)

describe("an archive", function()
  local server, serial = nil, 0
  local FILES = {
    ["mine/a.c"] = "int a(void) { return 1; }",
    ["mine/sub/é.c"] = "int b;",
    ["mine/pad"] = ("0123456789"):rep(3000),
  }
  setup(function()
    server = web.start()
  end)
  teardown(function()
    server.handle:close()
  end)

  local function serve(bytes)
    serial = serial + 1
    return "f" .. serial, web.sha256(h.write(server.folder .. "/f" .. serial, bytes))
  end
  local function packed(command)
    local folder = h.folder(FILES)
    h.output({ "sh", "-c", command or "tar cf out mine" }, { directory = folder, environment = { "LC_ALL=C.UTF-8" } })
    return h.read(folder .. "/" .. (h.exists(folder .. "/out") and "out" or "out.zip"))
  end

  --- The arguments of a process that declares a dataset, then prints what `action` returns.
  local function script(fields, action)
    local declaration = lists.merge(
      { name = "mine-v0", strip_prefix = "mine", suffix = ".c", first_delay = 0.01, stall_seconds = 1 },
      fields
    )
    return {
      "-e",
      ("local set = lope.datasets.tar(%s) print(%s)"):format(require("pl.pretty").write(declaration, ""), action),
    }
  end
  local function in_home(home, ...)
    return { environment = { "LOPE_HOME=" .. home, web.NO_PROXY, "COMPILER_GYM_CACHE=" .. home .. "/gym", ... } }
  end
  local function install(bytes, faults, fields, home)
    local name, sha256 = serve(bytes)
    local urls = lists.map(h.words(faults or "plain"), function(fault)
      return ("%s/%s/%s"):format(server.base, fault, name)
    end)
    home = home or h.folder()
    local printed = h.ok(
      home,
      script(
        lists.merge({ urls = urls, sha256 = sha256 }, fields or {}),
        "select(2, set:install()) or set:size(), set:installed()"
      ),
      in_home(home)
    )
    return printed, name, home
  end

  for _, command in ipairs({
    "tar czf out mine",
    "tar cjf out mine",
    "tar cJf out mine",
    "tar --zstd -cf out mine",
    "zip -qr out.zip mine",
  }) do
    it("is known by its content: " .. command, function()
      assert.equal("2\ttrue\n", (install(packed(command))))
    end)
  end

  for _, faults in ipairs({ "redirect", "error", "stall", "no-ranges", "missing plain", "corrupt plain" }) do
    it("is installed in spite of: " .. faults, function()
      assert.equal("2\ttrue\n", (install(packed(), faults)))
    end)
  end

  it("is resumed where it broke off, and retried no sooner than the server asks", function()
    local printed, name = install(packed(), "cut")
    assert.same({ "2\ttrue\n", #packed() // 2 }, { printed, server.requests("/cut/" .. name)[2].from })
    local requests = server.requests("/busy/" .. select(2, install(packed(), "busy")))
    assert.is_true(requests[2].time - requests[1].time >= 0.99)
  end)

  it("goes on resuming while the server refuses connections", function()
    local home, name, sha256 = h.folder(), serve(packed())
    local fields = { urls = { server.base .. "/restart/" .. name }, sha256 = sha256, attempts = 9, first_delay = 0.05 }
    h.contains(h.ok(home, script(fields, "set:install()"), in_home(home)), "true")
    assert.equal(#packed() // 2, server.requests("/restart/" .. name)[2].from)
  end)

  it("goes under the home folder where XDG_CACHE_HOME is relative", function()
    local home = h.folder()
    local options = { environment = { "LOPE_HOME=", "XDG_CACHE_HOME=here", "HOME=" .. home } }
    h.ok(home, { "-e", 'lope.make("llvm"):observe("size")' }, options)
    assert.same({ false, "directory" }, { h.exists(home .. "/here") or false, h.exists(home .. "/.cache/lope") })
  end)

  it("is read from a file:// URL that has spaces", function()
    local home, sha256 = h.folder({ ["my set.tar"] = packed() }), select(2, serve(packed()))
    local fields = { urls = { "file://" .. home .. "/my set.tar" }, sha256 = sha256 }
    h.contains(h.ok(home, script(fields, "set:install()"), in_home(home)), "true")
  end)

  it("comes through the environment's proxy", function()
    local name, sha256 = serve(packed())
    local home, url = h.folder(), server.base:gsub("127.0.0.1", "localhost") .. "/plain/" .. name
    h.contains(
      h.ok(
        home,
        script({ urls = { url }, sha256 = sha256 }, "set:install()"),
        in_home(home, "http_proxy=" .. server.base)
      ),
      "true"
    )
    assert.equal(1, #server.requests(url))
  end)

  it("that cannot be had names its URL, both digests and the remedy, which works", function()
    local bytes = packed()
    local printed, name, home = install(bytes, "missing corrupt to-file")
    for _, part in ipairs({
      server.base .. "/missing/",
      web.sha256(server.folder .. "/" .. name),
      web.sha256(h.write(home .. "/x", bytes:reverse())),
      "\tfalse",
    }) do
      h.contains(printed, part)
    end
    h.write(printed:match("save it as (%S+)"), bytes)
    assert.equal("2\ttrue\n", (install(bytes, "missing", {}, home)))
  end)

  for name, case in pairs({
    ["a missing prefix"] = { { { name = "other/a.c" } }, "has no folder 'mine'" },
    [".."] = { { { name = "mine/../../../x" } }, "leads outside" },
    ["an absolute path"] = { { { name = h.folder() .. "/x" } }, "leads outside" },
    ["a link that leads out"] = { { { name = "mine/l", type = "2", link = "../../x" } }, "leads outside" },
    ["an absolute link"] = { { { name = "mine/l", type = "2", link = h.folder() } }, "leads outside" },
    ["a link through a link"] = {
      { { name = "mine/up", type = "2", link = ".." }, { name = "mine/l", type = "2", link = "up/.." } },
      "leads outside",
    },
    ["a file through a link"] = { { { name = "mine/up", type = "2", link = ".." }, { name = "mine/up/x" } }, "symlink" },
    ["a hard link that leads out"] = {
      { { name = "mine/l", type = "1", link = "../../.mine-v0.lock" } },
      "not one of the archive's files",
    },
    ["a device"] = { { { name = "mine/d", type = "3" } }, "is a device" },
    ["too many bytes"] = { { { name = "mine/big", size = 1 << 32 } }, "limit of 100000 bytes" },
    ["too many files"] = { { { name = "mine/1" }, { name = "mine/2" }, { name = "mine/3" } }, "limit of 2 files" },
  }) do
    it("is refused for " .. name, function()
      local printed, _, home = install(web.tar(case[1]), "plain", { max_bytes = 100000, max_files = 2 })
      h.contains(printed, case[2])
      h.contains(printed, "\tfalse")
      assert.same({ ".mine-v0.lock" }, fs.list(home .. "/data/datasets/benchmark"))
    end)
  end

  it("is listed from its manifest alone, however that was saved", function()
    local text = h.write(h.folder() .. "/m", "\239\187\191a\r\n\r\n  sub/é \r\nlast")
    local name, sha256 = serve(h.output({ "bzip2", "-c", text }))
    local fields = {
      urls = { server.base .. "/missing/none" },
      sha256 = sha256,
      manifest_urls = { server.base .. "/plain/" .. name },
      manifest_sha256 = sha256,
    }
    local home = h.folder()
    local printed = h.ok(
      home,
      script(
        fields,
        "set:size(), set:uris()(), table.concat(set:sample(3, 1), ' '):find('mine-v0/sub/é', 1, true) ~= nil, set:installed()"
      ),
      in_home(home)
    )
    assert.same({ "3\tbenchmark://mine-v0/a\ttrue\tfalse\n", 1 }, { printed, #server.requests("/plain/" .. name) })
  end)

  it("is downloaded once for eight installers, and can be removed", function()
    local name, sha256 = serve(packed())
    local home, fields, handles =
      h.folder(), { urls = { server.base .. "/slow/" .. name }, sha256 = sha256, stall_seconds = 30 }, {}
    for i = 1, 8 do
      handles[i] = h.start(home, script(fields, "set:install(), set:size()"), in_home(home))
    end
    for _, handle in ipairs(handles) do
      assert.equal("true\t2\n", h.finish(handle).stdout)
    end
    assert.equal(1, #server.requests("/slow/" .. name))
    assert.equal("true\tfalse\n", (h.ok(home, script(fields, "set:remove(), set:installed()"), in_home(home))))
  end)

  it("never looks installed after a kill or a full disk, and then installs", function()
    local entries, random = {}, lope.random(5)
    for i = 1, 2000 do
      entries[i] = { name = ("mine/%d/%d.c"):format(i % 50, i), contents = ("x"):rep(i == 1500 and 2000000 or 9) }
    end
    local name, sha256 = serve(h.output({ "gzip" }, { input = web.tar(entries) }))
    local home, fields = h.folder(), { urls = { server.base .. "/plain/" .. name }, sha256 = sha256 }
    local function size()
      return (h.ok(home, script(fields, "set:installed() and set:size()"), in_home(home)))
    end
    local full = h.run(
      h.join(
        { "sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", h.prefix .. "/bin/lope" },
        script(fields, "set:install()")
      ),
      in_home(home)
    )
    h.contains(full.stdout, "File too large")
    assert.equal("false\n", size())
    for _ = 1, 10 do
      h.lope(
        home,
        script(fields, "set:remove(), set:install()"),
        lists.merge(in_home(home), { timeout = 0.01 + random:float() * 0.15 })
      )
      assert.truthy(({ ["false\n"] = true, ["2000\n"] = true })[size()])
    end
    h.ok(home, script(fields, "assert(set:install())"), in_home(home))
    assert.equal("2000\n", size())
  end)
end)
