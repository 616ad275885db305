--- What the Python package asks of Lua; its other half is bindings/python/lope/_lua.py.
---
--- A question is a session parameter whose value is a JSON object. The reply is a row of parts, each after
--- its length in 8 bytes: the answer as JSON, and then any observations.
local candidates = require("lope.candidates")
local core = require("lope.core")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local values = require("lope.hosted.values")

local MOST_BENCHMARKS = 4096
local NOTHING = { observation_spaces = {}, reward_spaces = {} }

--- A compiler keeps what it has made of a benchmark for as long as somebody holds the benchmark.
---@type table<string, lope.Benchmark>
local held, held_count = {}, 0

---@param env lope.Env
---@param given string|table
---@param is_fresh boolean Its files may have been edited.
---@return lope.Benchmark
local function find_benchmark(env, given, is_fresh)
  local key = json.encode(given)
  if is_fresh or not held[key] then
    local benchmark = env.find_benchmark(given)
    if not held[key] and held_count == MOST_BENCHMARKS then
      held[next(held)] = nil
    elseif not held[key] then
      held_count = held_count + 1
    end
    held[key] = benchmark
  end
  return held[key]
end

---@param list any[]
---@return any[]
local function array(list)
  return json.array(lists.join(list))
end

--- A JSON object is a configuration even when it is empty.
---@param decoded table
---@return table
local function as_candidate(decoded)
  return getmetatable(decoded) == core.json_array and decoded or candidates.configuration(decoded)
end

---@param env lope.Env
---@param name string
---@param value any
---@return string
local function encode(env, name, value)
  return values.encode(env.observation_spaces:get(name), value)
end

--- Where a call has left an environment.
---@param env lope.Env
---@param before lope.Turn? Its last turn before the call.
---@return table
local function position(env, before)
  return {
    uri = env.benchmark.uri,
    taken = env.last and env.last ~= before and array(env.last.names) or nil,
    episode_reward = env.episode_reward,
    offered = env.first_actions and array(env.action_space.names),
  }
end

--- Each takes the environment and the question's object, and gives the answer and a list of observations.
---@type table<string, fun(env: lope.Env, asked: table): any, string[]?>
local questions = {}

function questions.describe(env)
  return {
    version = env.compiler_version,
    actions = array(env.action_space.names),
    observation_space = env.observation_space,
    reward_space = env.reward_space,
  }
end

--- It observes nothing, as Python first sends the session parameters that last.
function questions.reset(env, asked)
  local observation_space, benchmark = env.observation_space, asked.benchmark
  local _ <close> = errors.defer(function()
    env.observation_space = observation_space
  end)
  env.observation_space = nil
  if asked.adopted then
    env:adopt(asked.adopted)
  end
  env:reset(benchmark and find_benchmark(env, benchmark, asked.is_fresh))
  return position(env)
end

--- What the llvm backend needs to take this episode's steps without Lua. An action that may be withheld has
--- no text here: Python asks for it when it is taken, which is the time to warn.
function questions.program(env)
  local session = env:open() --[[@as lope.LlvmSession]]
  local portable, texts = session:portable(), {}
  for _, limit in ipairs({ "time_limit_in_ms", "memory_limit_in_bytes" }) do
    portable.settings["llvm.set_" .. limit] = session:control("llvm.get_" .. limit, "")
  end
  local is_withheld = lists.index(lists.map(portable.withheld, env.compiler.action))
  for i, text in ipairs(env.action_space.texts) do
    texts[env.action_space.names[i]] = not is_withheld[text] and text or nil
  end
  return { settings = portable.settings, texts = texts }, { session.program.bitcode }
end

function questions.text(env, asked)
  return env:prepare({ asked.action })[1]
end

function questions.step(env, asked)
  local observation, reward, done, info = env:step(asked.actions)
  if info.error_type then
    return { failure = info }
  end
  local answer = lists.merge(position(env), { reward = reward, done = done, info = info })
  return answer, { env.observation_space and encode(env, env.observation_space, observation) }
end

--- Takes the steps that Python has taken without Lua.
function questions.replay(env, asked)
  for _, actions in ipairs(asked.turns) do
    local options = asked.with_rewards and { observation_spaces = {} } or NOTHING
    local _, _, _, info = env:step(actions, options)
    errors.expect(not info.error_type, info.error_details)
  end
end

function questions.observe(env, asked)
  return nil, { encode(env, asked.name, env:observe(asked.name)) }
end

function questions.evaluate(env, asked)
  local name = asked.name or env.reward_space and env.reward_spaces:get(env.reward_space).cost
  local results, failures = env:evaluate(lists.map(asked.candidates, as_candidate), name)
  local has_failed, encoded = json.array({}), {}
  for i = 1, #asked.candidates do
    has_failed[i] = failures[i] ~= nil
    encoded[i] = has_failed[i] and "" or encode(env, assert(name), results[i])
  end
  return { name = name, has_failed = has_failed }, encoded
end

function questions.undo(env)
  env:undo()
  return position(env, env.last)
end

function questions.configure(env, asked)
  local before = env.last
  env:configure(asked.configuration)
  return position(env, before)
end

--- The options of lope.benchmark that give this one again in any process. Nil where its URI does, or where
--- it is the environment's own.
---@param benchmark lope.Benchmark
---@return table?
local function source_of(benchmark)
  local common = { flags = array(benchmark.flags), directory = benchmark.directory }
  if benchmark:is_text() then
    return lists.merge(common, { text = benchmark.text, language = benchmark.language })
  elseif benchmark.uri:find("^file:") then
    return lists.merge(common, { sources = benchmark.sources })
  end
end

--- A state may bring options, session parameters and a benchmark, which all last over resets.
function questions.apply(env, asked)
  local before = env.last
  env:apply(asked.state)
  return lists.merge(position(env, before), {
    adopted = env.options,
    sent = env.sent,
    source = source_of(env.benchmark),
    is_own_benchmark = env.benchmark == env.compiler.benchmark,
  })
end

function questions.send_param(env, asked)
  local before = env.last
  local reply = env:send_param(asked.key, asked.value)
  return lists.merge(position(env, before), { reply = reply })
end

function questions.state(env)
  return env:state()
end

---@param space lope.Parameters
---@param parameter lope.Parameter
---@return table
local function describe_parameter(space, parameter)
  return {
    name = parameter.name,
    kind = parameter.kind,
    default = parameter.default,
    values = parameter.values and array(parameter.values),
    min = parameter.min,
    max = parameter.max,
    cheap = parameter.cheap,
    description = space:describe(parameter.name),
  }
end

function questions.parameters(env)
  local space = env.parameters
  return space
    and {
      listed = json.array(lists.map(space, function(parameter)
        return describe_parameter(space, parameter)
      end)),
      portfolio = array(space.portfolio),
      priors = space.priors,
      units = array(space.units or {}),
      printed = tostring(space),
    }
end

function questions.find_parameter(env, asked)
  local parameter = env.parameters:find(asked.name)
  return parameter and describe_parameter(env.parameters, parameter)
end

function questions.allows(env, asked)
  return env.parameters:allows(asked.configuration)
end

function questions.tune(env, asked)
  local options = asked.options
  options.env = asked.is_on_this and env or options.env
  options.seeds = options.seeds and lists.map(options.seeds, as_candidate)
  local _ <close> = errors.defer(function()
    core.signal(true) -- Or a Ctrl-C that has ended this search would end the next.
  end)
  return lope.tune(options)
end

--- A result of lope.datasets as JSON can hold it. Failures, which come as nil and a message, raise.
---@param result any
---@param more any
---@return any
local function plain(result, more)
  errors.expect(result ~= nil or more == nil, more)
  if type(result) == "function" then
    local items = json.array({})
    for item in result do
      items[#items + 1] = item
    end
    return items
  elseif type(result) ~= "table" then
    return more and { result, more } or result
  elseif result.uri then
    return result.uri
  elseif result.kind then
    return {
      name = result.name,
      kind = result.kind,
      description = result.description,
      license = result.license,
      deprecated = result.deprecated,
    }
  end
  local items = json.array(lists.map(result, function(item)
    return plain(item)
  end))
  return more and { items, plain(more) } or items
end

--- Calls a function of lope.datasets, or a method of one dataset.
function questions.datasets(_, asked)
  if asked.dataset then
    local dataset = lope.datasets.get(asked.dataset)
    return plain(dataset[asked.call](dataset, table.unpack(asked.arguments)))
  end
  return plain(lope.datasets[asked.call](table.unpack(asked.arguments)))
end

---@param request { env: string, options: table, datasets: table[] } With the calls that declared datasets.
---@return lope.Guest
return function(request)
  for _, asked in ipairs(request.datasets) do
    lope.datasets[asked.call](table.unpack(asked.arguments))
  end
  local model = lope.make(request.env, request.options)
  return {
    model = model,
    -- To make an image is to run its build, so the model itself can be a session.
    start = function(program)
      return program == "model" and model or lope.make(request.env, json.decode(program))
    end,
    control = function(env, question, asked)
      local decoded, why = json.decode(asked)
      local answer, observations = questions[question](env, errors.expect(decoded, why))
      local parts = lists.join({ json.encode(answer) }, observations or {})
      return table.concat(lists.map(parts, function(part)
        return string.pack("<s8", part)
      end))
    end,
  }
end
