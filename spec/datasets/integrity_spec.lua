-- What the installer checks before it trusts a file. Every archive here is a local one.
local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local web = require("spec.support.web")

--- The path and the digest of a new archive, whose files each hold so many bytes.
local function archive(names, bytes)
  local entries = lists.map(names, function(name)
    return { name = name, contents = (" "):rep(bytes or 1) }
  end)
  local path = h.write(h.folder() .. "/set.tar", web.tar(entries))
  return path, web.sha256(path)
end

--- Runs some Lua in which `set` is a dataset with these fields, and gives what it prints and says.
local function with_set(home, fields, code)
  local declaration = lope.json.encode(lists.merge({ name = "mine-v0", suffix = ".c" }, fields))
  local script = "local set = lope.datasets.tar(lope.json.decode((...))) " .. code
  return h.ok(home, { "-e", script, declaration }, { environment = { "LOPE_HOME=" .. home } })
end

local function declared(path, sha256)
  return { urls = { "file://" .. path }, sha256 = sha256 }
end

local LIST = "print(set:installed()) for uri in set:uris() do print(uri) end"

describe("a dataset", function()
  it("is not installed from a copy that has another digest", function()
    local other = archive({ "b.c" })
    local code = ("print(select(2, set:install({ archive = %q })), set:installed())"):format(other)
    local printed = with_set(h.folder(), declared(archive({ "a.c" })), code)
    assert.matches("is not the archive of benchmark://mine%-v0: its SHA%-256 is %x+, .*\tfalse\n$", printed)
  end)

  it("is installed again once its declaration names another archive", function()
    local home = h.folder()
    assert.equal("false\nbenchmark://mine-v0/a\n", (with_set(home, declared(archive({ "a.c" })), LIST)))
    assert.equal("false\nbenchmark://mine-v0/b\n", (with_set(home, declared(archive({ "b.c" })), LIST)))
  end)

  it("is not installed from a wrong file in the folder of downloads", function()
    local home, path, sha256 = h.folder(), archive({ "a.c" })
    h.write(home .. "/cache/downloads/" .. sha256, h.read((archive({ "b.c" }))))
    local printed, said = with_set(home, declared(path, sha256), LIST)
    assert.equal("false\nbenchmark://mine-v0/a\n", printed)
    h.contains(said, "not using '")
  end)

  it("that a later Lope has installed is neither read nor replaced", function()
    local home, fields = h.folder(), declared(archive({ "a.c" }))
    local record = h.write(home .. "/data/datasets/benchmark/mine-v0/installed.json", '{"format": 2}')
    h.contains(with_set(home, fields, "print(select(2, set:install()))"), "upgrade Lope")
    assert.equal('{"format": 2}', h.read(record))
  end)

  it("is refused where its files are over the limit only together", function()
    local transfer, path = require("lope.transfer"), archive({ "a.c", "b.c", "c.c" }, 400)
    local function unpack(most_bytes)
      return transfer.unpack(path, h.folder(), most_bytes, 10, function() end)
    end
    assert.truthy(unpack(1200))
    h.contains(select(2, unpack(1199)), "more than the limit of 1199 bytes")
  end)

  it("that cannot be had is named without the password in its URL", function()
    local fields = { urls = { "file://anna:secret@/absent.tar" }, sha256 = ("0"):rep(64), attempts = 1 }
    local printed, said = with_set(h.folder(), fields, "print(select(2, set:install()))")
    h.contains(printed, "cannot download file:///absent.tar")
    assert.is_nil((printed .. said):find("secret"))
  end)

  it("has every line of a long manifest whole", function()
    local home, lines = h.folder(), {}
    for i = 1, 9000 do
      lines[i] = ("folder/program-%d"):format(i)
    end
    local manifest = h.write(home .. "/manifest", table.concat(lines, "\n") .. "\n")
    local fields = declared(archive({ "a.c" }))
    fields.manifest_urls, fields.manifest_sha256 = { "file://" .. manifest }, web.sha256(manifest)
    local printed = with_set(home, fields, 'for uri in set:uris() do print(uri:match("mine%-v0/(.*)")) end')
    assert.is_true(printed == h.read(manifest))
  end)
end)

describe("a pack", function()
  it("does not take in a file from outside its folder through a link", function()
    local home = h.folder({ ["private.c"] = "int a;", ["pack/dataset.lua"] = 'return { name = "mine-v0" }' })
    h.output({ "ln", "-s", "../private.c", home .. "/pack/a.c" })
    local options = { environment = { "LOPE_HOME=" .. home .. "/home" } }
    h.refuses(1, "a.c", home, "datasets pack pack", options)
    h.refuses(1, "is a link that leads outside the pack", home, "datasets add pack", options)
    assert.is_nil(fs.kind(home .. "/mine-v0.tar.gz"))
  end)
end)
