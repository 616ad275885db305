--- What the specs share. They run under the lope executable, from the checkout's root.
local assert = require("luassert")
local core = require("lope.core")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local text = require("lope.util.text")

local h = { read = fs.read, json = json.read, exists = fs.kind, join = lists.join, words = text.words }

h.root, h.prefix, h.major = fs.cwd(), core.prefix, core.llvm_major
h.clang, h.opt = lope.llvm_tool("clang"), lope.llvm_tool("opt")
h.M4 = { "--target=thumbv7em-none-eabi", "-mcpu=cortex-m4" }
h.LUA_PATHS = {
  ("LUA_PATH=%s/share/lua/5.4/?.lua;%s/share/lua/5.4/?/init.lua;;"):format(h.prefix, h.prefix),
  "LUA_CPATH=" .. h.prefix .. "/lib/lua/5.4/?.so;;",
}
h.RAW = h.words("-Oz -Xclang -disable-llvm-passes -emit-llvm -c")

function h.data(name)
  return h.root .. "/spec/data/" .. name
end

--- A new folder with these files, which goes when the specs end.
function h.folder(files)
  local path = fs.scratch().path
  for name, contents in pairs(files or {}) do
    h.write(path .. "/" .. name, contents)
  end
  return path
end

function h.write(path, contents)
  fs.make_folder(fs.folder(path))
  fs.write(path, contents)
  return path
end

function h.run(argv, options)
  return process.run(argv, lists.merge({ timeout = 240, output_limit = 1 << 26 }, options or {}))
end

--- The output of a command that must succeed.
function h.output(argv, options)
  local result = h.run(argv, options)
  assert(result.ok, ("%s %s\n%s"):format(text.command(argv), process.describe(result), result.stdout:sub(-500)))
  return result.stdout
end

--- Runs the lope command in a folder. A string is split into words.
function h.lope(folder, arguments, options)
  arguments = type(arguments) == "string" and text.split_command(arguments) or arguments
  return h.run(h.join({ process.lope }, arguments), lists.merge({ directory = folder }, options or {}))
end

function h.ok(folder, arguments, options)
  local result = h.lope(folder, arguments, options)
  assert(result.ok, process.describe(result) .. "\n" .. result.stdout:sub(-1500))
  return result.stdout, result.stderr
end

--- Asserts that the command fails with this status and these words, and shows no traceback.
function h.refuses(status, words, folder, arguments, options)
  local result = h.lope(folder, arguments, options)
  assert.equal(status, result.status, result.stderr)
  for _, word in ipairs(type(words) == "table" and words or { words }) do
    h.contains(result.stderr, word)
  end
  assert.is_nil(result.stderr:find("traceback"), result.stderr)
end

function h.contains(whole, part)
  assert(tostring(whole):find(part, 1, true), ("expected '%s' in: %s"):format(part, tostring(whole):sub(1, 3000)))
end

function h.raises(part, action, ...)
  local ok, why = pcall(action, ...)
  assert.is_false(ok)
  h.contains(why, part)
end

--- Runs `lope tune` in a new folder, and returns result.json and the output folder.
function h.tune(arguments, folder)
  folder = folder or h.folder()
  local printed =
    h.ok(folder, h.join({ "tune" }, type(arguments) == "string" and text.split_command(arguments) or arguments))
  return h.json(folder .. "/lope-out/result.json"), folder .. "/lope-out", printed
end

--- Text plus data, from the stock tool.
function h.size(path)
  local code, data = h.output({ lope.llvm_tool("llvm-size"), path }):match("\n%s*(%d+)%s+(%d+)")
  return tonumber(code) + tonumber(data)
end

function h.exports(path)
  return h.words(h.output({ lope.llvm_tool("llvm-nm"), "--extern-only", "--defined-only", "--just-symbol-name", path }))
end

--- What an object prints once it is linked.
function h.prints(object, compiler)
  local program = h.folder() .. "/program"
  h.output({ compiler or h.clang, object, "-o", program })
  return h.output({ program })
end

function h.compile(source, flags, name)
  local path = h.folder() .. "/" .. (name or "in.bc")
  h.output(h.join({ h.clang, "-w" }, flags, { source, "-o", path }))
  return path
end

function h.start(folder, arguments, options)
  return assert(
    process.spawn(
      h.join({ process.lope }, arguments),
      lists.merge({ directory = folder, timeout = 240 }, options or {})
    )
  )
end

function h.wait_until(condition, handles)
  local deadline = core.clock() + 230
  while not condition() do
    assert(core.clock() < deadline, "waited too long")
    core.poll(handles or {}, 0.02)
  end
end

function h.finish(handle)
  h.wait_until(function()
    return handle:result()
  end, { handle })
  return handle:result()
end

function h.signal(pid, name)
  h.output({ "sh", "-c", 'kill -s "$0" "$1"', name, tostring(pid) })
end

local function stat(pid)
  local file <close> = io.open("/proc/" .. pid .. "/stat")
  return (file and file:read("a") or ""):match("%((.*)%) (%a) (%d+)")
end

function h.alive(pid)
  local _, state = stat(pid)
  return state ~= nil and state ~= "Z" and state ~= "X"
end

--- The live children of a process, by default this one, that have this name.
function h.children(name, parent)
  return lists.filter(fs.list("/proc"), function(pid)
    local its_name, state, its_parent = stat(pid)
    return pid:find("^%d+$")
      and its_name == name
      and state ~= "Z"
      and tonumber(its_parent) == (parent or core.pid())
  end)
end

function h.all_gone(pids)
  assert(#pids > 0)
  h.wait_until(function()
    return #lists.gather(pids, h.alive) == 0
  end)
end

--- One spec for each folder of spec/data/cases/KIND. Its check.sh runs in a copy of that folder, may use
--- $LOPE, $DATA and `fail MESSAGE`, and exits 0 when Lope is right.
function h.cases(kind, it, pending)
  local top = h.data("cases/" .. kind)
  for _, name in ipairs(fs.list(top)) do
    it(name:gsub("%-", " "), function()
      if h.major ~= 22 then
        return pending("its commands name LLVM 22's tools")
      end
      local script = 'set -u; fail() { echo "$*"; exit 1; }; cp -r "$0"/. . && . ./check.sh'
      local environment = { "LOPE=" .. process.lope, "DATA=" .. h.data("") }
      h.output({ "bash", "-c", script, top .. "/" .. name }, { directory = h.folder(), environment = environment })
    end)
  end
end

--- A step-wise environment: reach 100 by adding and doubling. One action raises.
h.COUNTER = {
  name = "counter",
  actions = { "add", "double", "rest", "explode" },
  start = function()
    return 1
  end,
  step = function(n, action)
    return assert(({ add = n + 1, double = n * 2 % 1000, rest = n })[action], "exploded")
  end,
  observations = {
    distance = function(n)
      return math.abs(100 - n)
    end,
  },
}

--- A space of every kind of parameter, whose cost is 0 at one point. One value fails.
function h.bowl()
  local P = lope.parameters
  return {
    name = "bowl",
    parameters = {
      P.integer("x", -20, 20),
      P.log_integer("y", 1, 1000),
      P.float("z", 0, 1),
      P.power_of_two("block", 1, 64),
      P.boolean("on"),
      P.flag("flag"),
      P.enum("mode", { "a", "b", "broken" }),
      P.permutation("order", { "i", "j", "k" }),
    },
    objectives = {
      cost = function(c)
        assert(c.mode ~= "broken", "exploded")
        local discrete = math.abs(math.log(c.block / 8, 2)) + (c.on and 0 or 3) + (c.order[1] == "k" and 0 or 2)
        return math.abs(c.x - 7) + math.abs(math.log(c.y / 30)) + (c.z - 0.5) ^ 2 + discrete
      end,
    },
  }
end

return h
