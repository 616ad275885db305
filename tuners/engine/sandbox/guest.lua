--- The sandbox's process. It reads one request, gives up what it can, and runs the stranger's file
--- with nothing in reach but pure functions and a line to host.lua.
local ActionSpace = require("lope.action_space")
local Random = require("lope.util.random")
local Run = require("lope.search.run")
local Tuner = require("lope.search.tuner")
local bundle = require("lope.search.bundle")
local candidates = require("lope.candidates")
local core = require("lope.core")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local parameter_space = require("lope.parameter_space")
local text = require("lope.util.text")

local MEMORY_LIMIT = 256 << 20

local PURE_FUNCTIONS = [[
  assert error getmetatable ipairs next pairs pcall rawequal rawget rawlen rawset select setmetatable
  tonumber tostring type xpcall
]]

local stdin, stdout, load, exit = io.stdin, io.stdout, load, os.exit

local function send(message)
  stdout:write(json.encode(message), "\n"):flush()
end

local function call(name, ...)
  send({ call = name, arguments = json.array({ ... }) })
  local values = json.decode(stdin:read("l") or exit(0))
  return values.a, values.b, values.c, values.d
end

local function refusal(name)
  local function refuse()
    error(("'%s' is not available in the sandbox"):format(name), 2)
  end
  return setmetatable({}, { __index = refuse, __call = refuse, __metatable = false })
end

--- Copies of the libraries, so that nothing the stranger changes reaches the code around it.
local function make_globals()
  local globals = { _VERSION = _VERSION } ---@type table<string, any>
  for name in PURE_FUNCTIONS:gmatch("%S+") do
    globals[name] = _G[name]
  end
  for _, name in ipairs({ "string", "table", "math", "utf8", "coroutine" }) do
    globals[name] = lists.merge(_G[name])
  end
  for _, name in ipairs({ "io", "os", "debug", "package", "dofile", "loadfile", "collectgarbage" }) do
    globals[name] = refusal(name)
  end
  globals._G = globals
  bundle.equip(globals, function(path)
    local digits = call("read", path)
    return digits and text.from_hex(digits)
  end)
  function globals.load(chunk, name, _, own)
    return load(chunk, name, "t", own or globals)
  end
  function globals.print(...)
    local words = table.pack(...)
    for i = 1, words.n do
      words[i] = tostring(words[i])
    end
    send({ print = table.concat(words, " ") })
  end
  return globals
end

--- Loads all that the tuner's `run` may need, then removes the ways to load or open anything.
local function lock_down()
  Tuner.list()
  assert(core.confine(MEMORY_LIMIT))
  debug.sethook(function()
    if collectgarbage("count") * 1024 > MEMORY_LIMIT then
      error("not enough memory", 0)
    end
  end, "", 100)
  rawset(string, "dump", nil)
  getmetatable("").__metatable = false
  for _, name in ipairs({ "io", "os", "debug", "package", "dofile", "loadfile", "lope" }) do
    _G[name] = nil
  end
end

--- An empty list has to be marked, or it would travel as the default configuration.
local function portable(given)
  if type(given) ~= "table" then
    return given
  end
  local candidate = candidates.read(given)
  return candidates.kind(candidate) == "sequence" and json.array(lists.join(candidate)) or candidate
end

local function make_env(request)
  local actions = lists.map(request.env.actions, function(name)
    return { name = name, text = name }
  end)
  ---@type table<string, any>
  local env = {
    name = request.env.name,
    action_space = ActionSpace.new(request.env.action_space, actions, Random.new(request.about.seed)),
    observation_spaces = lists.index(request.env.observations),
  }
  if request.space then
    env.parameters = parameter_space.new(request.space.list)
    env.parameters.priors, env.parameters.units = request.space.priors, request.space.units
    env.parameters.families = request.space.families
    if request.space.has_unlisted then -- Such as the settings of single units, which only the host can name.
      local known = {}
      function env.parameters.unlisted(name)
        known[name] = known[name] or call("parameter", name)
        return known[name]
      end
      function env.parameters.refuses_word() end -- The host leaves out what is unsafe.
    end
    env.parameters.portfolio = lists.map(request.space.portfolio, function(configuration)
      return env.parameters:configuration(configuration)
    end)
  end
  function env.evaluate()
    error("in the sandbox, candidates are measured by run:evaluate", 2)
  end
  for _, name in ipairs({ "step", "observe", "reset", "undo" }) do
    env[name] = function(_, argument)
      return call(name, portable(argument))
    end
  end
  return setmetatable(env, {
    __index = function(_, key)
      if key == "actions" then
        return (call("actions"))
      elseif key ~= "parameters" then
        return refusal("env." .. tostring(key))
      end
    end,
  })
end

local function make_run(request, env)
  local function plain(name)
    return function()
      return (call(name))
    end
  end
  return Run.new({
    has_budget = plain("has_budget"),
    progress = plain("progress"),
    cost = function()
      return call("cost") or math.huge
    end,
    best = function()
      local candidate, cost, details = call("best")
      return env.parameters and env.parameters:configuration(candidate) or lists.join(candidate),
        cost or math.huge,
        details
    end,
    functions = function(base)
      return lists.join((call("functions", base)))
    end,
    check_all = function(is_wanted)
      call("check_all", is_wanted)
    end,
    save = function(name, contents)
      return (call("save", name, type(contents) == "string" and text.to_hex(contents) or nil))
    end,
    submit = function(list)
      return (call("submit", json.array(lists.map(list, portable))))
    end,
    collect = function(ticket)
      local costs, details = call("collect", ticket)
      for i = 1, #costs do
        costs[i], details[i] = costs[i] or math.huge, details[i] or nil
      end
      return costs, details
    end,
  }, env, request.about)
end

local function serve(request)
  local result = text.load(text.from_hex(request.source), request.name, make_globals())()
  if request.about then
    local env = make_env(request)
    math.randomseed(request.about.seed)
    result.run(env, make_run(request, env))
    result = nil
  elseif request.tuner and type(result) == "table" and type(result.run) == "function" then
    result = lists.merge(result, { run = true })
  end
  if not pcall(json.encode, { result }) then
    error("it must return plain data, without functions", 0)
  end
  send({ result = result })
end

return function()
  local request = json.decode(stdin:read("l"))
  lock_down()
  local ok, why = pcall(serve, request)
  if not ok then
    why = why == "not enough memory" and ("it passed its memory limit of %d MB"):format(MEMORY_LIMIT >> 20) or why
    send({ error = type(why) == "string" and why or "it raised an error that is not text" })
  end
  exit(0)
end
