--- The Lua half of the backend "lua" (glue/host.c): an environment's sessions by number, with their
--- observations as the C library has them.
local Benchmark = require("lope.benchmark")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")

--- The numbers of lope_kind, and the bits of a step's result, as host.c has them.
local KINDS = { string = 0, bytes = 1, integer = 2, float = 3, boolean = 4, table = 5, any = 5 }
local NO_EFFECT, ENDED = 1, 2
local NEEDS = { code = 1, link = 2, run = 4, files = 8 }

local STATUSES = { failure = "codegen", misuse = "invalid_argument", interrupt = "interrupted" }

---@param space lope.ObservationSpace
---@param value any
---@return string
local function encode(space, value)
  local format = ({ integer = "i8", boolean = "i8", float = "d" })[space.type]
  if not format then
    return KINDS[space.type] == KINDS.table and json.encode(value) or value
  elseif space.type == "boolean" then
    value = value and 1 or 0
  end
  return table.concat(lists.map(space.shape[1] and value or { value }, function(number)
    return string.pack(format, number)
  end))
end

---@param env lope.Env
---@return table
local function describe(env)
  local positions = lists.index(lists.pluck(env.observation_spaces, "name"))
  local priced = lists.filter(env.reward_spaces, function(space)
    return space.cost
  end)
  return {
    version = env.compiler_version,
    action_spaces = env.compiler.action_spaces,
    observations = lists.map(env.observation_spaces, function(space)
      local needs = 0
      for need in pairs(space.needs or {}) do
        needs = needs | NEEDS[need]
      end
      return lists.merge(
        space,
        { kind = KINDS[space.type], rank = #space.shape, length = space.shape[1], needs = needs }
      )
    end),
    rewards = lists.map(priced, function(space)
      return lists.merge(space, { cost = positions[space.cost], baseline = positions[space.baseline] or 0 })
    end),
  }
end

--- Session parameters by which Python has Lua find benchmarks, and write and read states.
---@type table<string, fun(env: lope.Env, value: string): string>
local QUESTIONS = {
  ["lope.describe"] = function(env)
    local session = env:open() --[[@as lope.LlvmSession]]
    local about = session.portable and session:portable() or { settings = {}, withheld = {} }
    return json.encode({ uri = env.benchmark.uri, settings = about.settings, withheld = json.array(about.withheld) })
  end,
  ["lope.program"] = function(env)
    local session = env:open() --[[@as lope.LlvmSession]]
    return session.program.bitcode
  end,
  ["lope.commandline"] = function(env, names)
    return env:open():commandline(env:prepare(json.decode(names)))
  end,
  ["lope.parse"] = function(env, commandline)
    return json.encode(json.array(env:parse_commandline(commandline)))
  end,
}

---@param name string The environment, as lope.make takes it.
---@return table
return function(name)
  local model, envs, count = lope.make(name), {}, 0
  local function add(env)
    count = count + 1
    envs[count] = env
    return "", count
  end

  --- Each takes the session's number and two texts, and gives a text and a number.
  local calls = {}

  --- A program is "uri " and a benchmark's URI, path or options as JSON, or else the text of a C source.
  function calls.start(_, program)
    local env, uri = lope.make(name), program:match("^uri (.*)")
    if not uri then
      env:reset(Benchmark.member({ uri = "benchmark://given-v0/source", text = program, language = "c" }))
    elseif env.benchmark and (uri == "" or uri == Benchmark.DEFAULT) then
      env:reset()
    else
      env:reset({ benchmark = uri:find("^{") and json.decode(uri) or uri ~= "" and uri or nil })
    end
    return add(env)
  end

  function calls.fork(number)
    return add(envs[number]:fork())
  end

  function calls.close(number)
    envs[number]:close()
    envs[number] = nil
  end

  function calls.undo(number)
    envs[number]:undo()
  end

  function calls.step(number, action)
    local _, _, done, info = envs[number]:step(action, { observation_spaces = {}, reward_spaces = {} })
    if info.error_type then
      errors.fail("%s", info.error_details)
    end
    return "", (info.action_had_no_effect and NO_EFFECT or 0) | (done and ENDED or 0)
  end

  function calls.observe(number, index)
    local space = model.observation_spaces[string.unpack("i8", index) + 1]
    return encode(space, envs[number]:observe(space.name))
  end

  function calls.control(number, key, value)
    return QUESTIONS[key] and QUESTIONS[key](envs[number], value) or envs[number]:send_param(key, value)
  end

  local hosted = describe(model)
  function hosted.call(call, ...)
    local ok, result, number = errors.catch(calls[call], ...)
    if not ok then
      return STATUSES[result.kind] or "crash", tostring(result.message), 0
    end
    return "ok", result or "", number or 0
  end
  return hosted
end
