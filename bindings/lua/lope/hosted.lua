--- The Lua half of the backend "lua" (glue/host.c): an environment's sessions by number, with their
--- observations as the C library has them.
---
--- The backend's argument is an environment's name or file. Python gives a JSON object instead, and its
--- sessions then start and answer parameters as hosted/python.lua says. A server's client cannot choose
--- the argument, so it never reaches those calls.
local Benchmark = require("lope.benchmark")
local core = require("lope.core")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local values = require("lope.hosted.values")

--- The bits of a step's result and of an observation's needs, as host.c has them.
local NO_EFFECT, ENDED = 1, 2
local NEEDS = { code = 1, link = 2, run = 4, files = 8 }

local STATUSES = { failure = "codegen", misuse = "invalid_argument", interrupt = "interrupted" }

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
      return lists.merge(space, {
        kind = values.KINDS[space.type],
        rank = #space.shape,
        length = space.shape[1],
        width = space.shape[2],
        needs = needs,
      })
    end),
    rewards = lists.map(priced, function(space)
      return lists.merge(space, { cost = positions[space.cost], baseline = positions[space.baseline] or 0 })
    end),
  }
end

--- What differs between the programs that use the backend.
---@class lope.Guest
---@field model lope.Env Its spaces are the backend's.
---@field start fun(program: string): lope.Env
---@field control fun(env: lope.Env, key: string, value: string): string

---@param name string The environment, as lope.make takes it.
---@return lope.Guest
local function plain_guest(name)
  --- A program is "uri " and a benchmark's URI, path or options as JSON, or else bitcode or a C source.
  local function start(program)
    local env, uri = lope.make(name), program:match("^uri (.*)")
    if not uri then
      local language = program:find("^BC\xC0\xDE") and "ir" or "c"
      env:reset(Benchmark.member({ uri = "benchmark://given-v0/source", text = program, language = language }))
    elseif env.benchmark and (uri == "" or uri == Benchmark.DEFAULT) then
      env:reset()
    else
      env:reset({ benchmark = uri:find("^{") and json.decode(uri) or uri ~= "" and uri or nil })
    end
    return env
  end
  local model = lope.make(name)
  return { model = model, start = start, control = model.send_param }
end

---@param argument string
---@return table
local function host(argument)
  local request = json.decode(argument)
  local guest = type(request) == "table" and require("lope.hosted.python")(request) or plain_guest(argument)
  local model, envs, count = guest.model, {}, 0
  local function add(env)
    count = count + 1
    envs[count] = env
    return "", count
  end

  --- Each takes the session's number and two texts, and gives a text and a number.
  local calls = {}

  function calls.start(_, program)
    return add(guest.start(program))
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
    return values.encode(space, envs[number]:observe(space.name))
  end

  function calls.control(number, key, value)
    return guest.control(envs[number], key, value)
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

---@param argument string
---@param is_cancelled fun(): boolean Whether the caller in C wants the running call to end.
---@return table|string hosted Or else a status's name.
---@return string? message
return function(argument, is_cancelled)
  local is_aborting = core.is_aborting
  function core.is_aborting()
    return is_aborting() or is_cancelled()
  end
  local ok, result = errors.catch(host, argument)
  if not ok then
    return STATUSES[result.kind] or "invalid_argument", tostring(result.message)
  end
  return result
end
