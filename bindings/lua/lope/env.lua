--- The one environment contract. Everything particular to a compiler is in its lope.Compiler.
local ActionSpace = require("lope.action_space")
local Benchmark = require("lope.benchmark")
local Random = require("lope.util.random")
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local core = require("lope.core")
local episode = require("lope.env.episode")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local observing = require("lope.env.observing")
local spaces = require("lope.spaces")

---@alias lope.Action string|integer
---@alias lope.Candidate lope.Action|lope.Action[]|lope.Configuration

---@class lope.State
---@field benchmark string
---@field reward number?
---@field walltime number
---@field commandline string

---@class lope.Env
---@field name string
---@field jobs integer
---@field compiler_version string
---@field benchmark lope.Benchmark
---@field action_space lope.ActionSpace
---@field observation_space string? What `step` and `reset` observe.
---@field reward_space string?
---@field observation_spaces lope.Spaces
---@field reward_spaces lope.Spaces
---@field actions string[] The names of the episode's actions.
---@field episode_reward number?
---@field configuration lope.Configuration? What the state is built by, after `configure`.
---@field parameters lope.Parameters? Made when first read.
---@field compiler lope.Compiler Internal, as are all below.
---@field session lope.Session?
---@field texts string[]
---@field last lope.Turn?
---@field first_actions lope.ActionSpace? The action space that an episode starts with, once one has changed it.
---@field find_benchmark fun(given: any, source: string?): lope.Benchmark
---@field options table Those of lope.make that decide what is built.
---@field remake (fun(defaults: table): lope.Compiler, table)? Gives `compiler` and `options` over new defaults.
---@field costs table<string, number> The cost when each reward was last read.
---@field initial table<string, any> Observations of the episode's first state.
---@field sent table<string, string> Session parameters, sent again after each reset.
---@field random lope.Random
---@field started number
---@field closed boolean?
---@field origin string? The Lua file or the library that it is in.
local Env = {}

for _, part in ipairs({ "evaluating", "saving", "extending" }) do
  for name, method in pairs(require("lope.env." .. part)) do
    Env[name] = method
  end
end

--- The fields that list the episode's actions are made when they are first read, so a fork is cheap.
local LISTS = { actions = "names", texts = "texts" }

function Env.__index(self, key)
  if key == "parameters" then
    return self:open():tunables()
  elseif LISTS[key] then
    self[key] = episode.list(self.last, LISTS[key])
    return self[key]
  end
  return Env[key]
end

local EPISODE_OPTIONS = {
  benchmark = "string|table?",
  action_space = "string|table?",
  observation_space = "string|boolean?",
  reward_space = "string|boolean?",
}
Env.EPISODE_OPTIONS = EPISODE_OPTIONS

---@param compiler lope.Compiler
---@param options table
---@param find_benchmark fun(given: any, source: string?): lope.Benchmark
---@return lope.Env
function Env.new(compiler, options, find_benchmark)
  local self = setmetatable({
    name = compiler.name,
    jobs = compiler.jobs,
    compiler = compiler,
    compiler_version = compiler.version,
    observation_spaces = spaces.catalogue("observation space", compiler.observations),
    reward_spaces = spaces.catalogue("reward space", compiler.rewards),
    random = Random.new(os.time() ~ core.pid() << 20 ~ math.floor(core.clock() * 1e6)),
    find_benchmark = find_benchmark,
    options = {},
    sent = {},
  }, Env)
  self:choose(lists.merge({ action_space = compiler.action_spaces[1].name }, options))
  self.benchmark = self.benchmark or compiler.benchmark
  return self
end

---@private
---@param given string|table
---@return lope.ActionSpace
function Env:make_action_space(given)
  if type(given) == "string" then
    local names = lists.pluck(self.compiler.action_spaces, "name")
    local space = self.compiler.action_spaces[lists.index(names)[given]]
    if not space then
      check.unknown("action space", given, names)
    end
    return ActionSpace.new(given, space, self.random)
  end
  local actions = lists.map(given, function(action)
    local named = type(action) == "table"
    local _, text = self:resolve(named and action.text or action)
    return { name = named and action.name or action, text = text }
  end)
  return ActionSpace.new("custom", actions, self.random)
end

--- Sets the benchmark and the spaces. Nothing changes unless all of them are valid.
---@private
---@param options table
function Env:choose(options)
  for kind, catalogue in pairs({ observation = self.observation_spaces, reward = self.reward_spaces }) do
    if options[kind .. "_space"] then
      catalogue:get(options[kind .. "_space"])
    end
  end
  local benchmark = options.benchmark and self.find_benchmark(options.benchmark)
  if options.action_space then
    self.action_space, self.first_actions = self:make_action_space(options.action_space), nil
  end
  self.benchmark = benchmark or self.benchmark
  for _, key in ipairs({ "observation_space", "reward_space" }) do
    if options[key] ~= nil then
      self[key] = options[key] or nil
    end
  end
end

--- An action's name and text. Internal.
---@param action any
---@return string name
---@return string text
function Env:resolve(action)
  local space = self.action_space
  local index = type(action) == "number" and action or space and space.positions[action]
  if index then
    local name = space.names[index]
    if not name then
      errors.misuse("action %s is out of range: %s has 1 to %d", index, space.name, #space.names)
    end
    return name, space.texts[index]
  elseif type(action) ~= "string" then
    errors.misuse("an action is a name, an index or text, not %s", type(action))
  end
  local text, why = nil, nil
  if not (space and space.closed) then
    text, why = self.compiler.action(action)
  end
  if not text then
    errors.misuse("%s", why or check.unknown_message("action", action, space and space.names or {}))
  end
  return action, text --[[@as string]]
end

--- The same actions, but each that is withheld is replaced by one that does nothing. Internal.
---@param texts string[]
---@return string[]
function Env:permitted(texts)
  local session = self:open()
  if not session.permitted or self.action_space.name == "PassesAll" then
    return texts
  end
  return lists.map(texts, function(action)
    return session:permitted(action)
  end)
end

--- The session, started if need be. Internal.
---@return lope.Session
function Env:open()
  if not self.session then
    self:start()
  end
  return self.session
end

---@private
function Env:start()
  if self.closed then
    errors.misuse("the environment is closed")
  end
  local benchmark = self.find_benchmark(self.benchmark or Benchmark.DEFAULT)
  local session = self.compiler.start(benchmark)
  if self.session then
    self.session:close()
  end
  self.session, self.benchmark, self.started = session, benchmark, core.clock()
  self.actions, self.texts, self.last, self.costs, self.initial = nil, nil, nil, {}, {}
  self.configuration = nil
  if self.first_actions then
    self.action_space, self.first_actions = self.first_actions:with_random(self.random), nil
  end
  local listed = session.actions and session:actions()
  if listed and listed.name == self.action_space.name then
    self.action_space = ActionSpace.new(listed.name, listed, self.random)
  end
  self.episode_reward = self.reward_space and 0 or nil
  for key, value in pairs(self.sent) do
    session:control(key, value)
  end
end

--- Starts an episode and returns its first observation. Options that are left out keep their values.
---@param options string|table|nil A benchmark, or any of benchmark, action_space, observation_space
--- and reward_space.
---@return any
function Env:reset(options)
  if type(options) == "string" or getmetatable(options) == Benchmark then
    options = { benchmark = options }
  end
  local before = lists.merge(self)
  if options then
    check.fields(options, EPISODE_OPTIONS, "reset")
    self:choose(options --[[@as table]])
  end
  local ok, why = errors.catch(self.start, self)
  if not ok then
    for key in pairs(EPISODE_OPTIONS) do
      self[key] = before[key]
    end
    errors.raise(why)
  end
  return self.observation_space and self:observe(self.observation_space)
end

--- Seeds `action_space:sample()`.
---@param seed integer
function Env:seed(seed)
  local fault = check.fault(seed, "integer")
  if fault then
    errors.misuse("the seed %s", fault)
  end
  self.random = Random.new(seed)
  self.action_space.random = self.random
end

--- Observes the current state. A failure raises.
---@param name string?
---@return any
function Env:observe(name)
  name = name or self.observation_space
  if not name then
    errors.misuse("name an observation space")
  end
  local values, failure = observing.step(self, { name })
  if not values then
    return errors.fail("cannot observe %s: %s", name, failure.error_details)
  end
  return values[1]
end

--- The reward since this reward space was last read.
---@param name string?
---@return number
function Env:reward(name)
  name = name or self.reward_space
  if not name then
    errors.misuse("name a reward space")
  end
  local space = self.reward_spaces:get(name --[[@as string]])
  self:open()
  return self:collect(space, space.cost and self:observe(space.cost))
end

---@private
---@param space lope.RewardSpace
---@param cost any
---@return number
function Env:collect(space, cost)
  local reward = observing.reward(self, space, cost)
  if space.name == self.reward_space then
    self.episode_reward = (self.episode_reward or 0) + reward
  end
  return reward
end

--- Applies one action or a list. If the compiler fails, none is applied: `done` is true and `info`
--- says why.
---@param action lope.Action|lope.Action[]
---@param options { observation_spaces: string[]?, reward_spaces: string[]? }? With a list, the
--- matching result is a list.
---@return any observation
---@return any reward
---@return boolean done
---@return table info
function Env:step(action, options)
  local names, texts = {}, {}
  local list = candidates.read(action)
  if candidates.kind(list) == "configuration" then
    errors.misuse("step takes actions; give a configuration to evaluate")
  elseif action == nil then
    errors.misuse("step needs an action")
  end
  for i, each in ipairs(list) do
    names[i], texts[i] = self:resolve(each)
  end
  if options then
    check.fields(options, { observation_spaces = "strings?", reward_spaces = "strings?" }, "step")
  end
  options = options or {}
  local observed = options.observation_spaces or { self.observation_space }
  local wanted, rewards = lists.join(observed), {}
  for i, name in ipairs(options.reward_spaces or { self.reward_space }) do
    rewards[i] = self.reward_spaces:get(name)
    wanted[#wanted + 1] = rewards[i].cost
  end

  local values, info = observing.step(self, wanted, self:permitted(texts), names)
  local observations, paid, position = {}, {}, #observed
  for i, name in ipairs(observed) do
    if values then
      observations[i] = values[i]
    else
      observations[i] = spaces.default(self.observation_spaces:get(name))
    end
  end
  for i, space in ipairs(rewards) do
    position = position + (space.cost and 1 or 0)
    -- A step that fails takes back all that the episode has earned.
    paid[i] = values and self:collect(space, values[position]) or 0 - (self.episode_reward or 0)
  end
  local done = not values or info.done == true
  info.done = nil
  return options.observation_spaces and observations or observations[1],
    options.reward_spaces and paid or paid[1],
    done,
    info
end

--- Records a turn that the session has taken. Internal.
---@param names string[]
---@param texts string[]
---@param new_actions lope.ActionList? The action space that it has led to.
function Env:push(names, texts, new_actions)
  local depth = episode.depth(self.last)
  self.last = {
    before = self.last,
    depth = depth,
    names = names,
    texts = texts,
    reward = self.episode_reward,
    costs = self.costs,
    configuration = self.configuration,
    action_space = self.action_space,
  }
  for key, field in pairs(LISTS) do
    if rawget(self, key) then
      table.move(self.last[field], 1, #texts, depth + 1, self[key])
    end
  end
  if new_actions then
    self.first_actions = self.first_actions or self.action_space
    self.action_space = ActionSpace.new(new_actions.name, new_actions, self.random)
  end
end

--- Takes back the last call of `step`, and says whether there was one.
---@return boolean
function Env:undo()
  local session, last = self:open(), self.last
  if not last then
    return false
  end
  session:undo(#last.texts)
  for key in pairs(LISTS) do
    table.move({}, 1, #last.texts, last.depth + 1, rawget(self, key) or {})
  end
  self.last, self.episode_reward, self.costs = last.before, last.reward, last.costs
  self.configuration = last.configuration
  if self.first_actions then
    self.action_space = last.action_space:with_random(self.random)
  end
  return true
end

--- An independent environment in the same state.
---@return lope.Env
function Env:fork()
  local session = self:open():fork()
  local twin = setmetatable(lists.merge(self), Env)
  twin.session, twin.random = session, self.random:copy()
  twin.action_space = self.action_space:with_random(twin.random)
  twin.observation_spaces, twin.reward_spaces = self.observation_spaces:copy(), self.reward_spaces:copy()
  twin.actions, twin.texts, twin.sent = nil, nil, lists.merge(self.sent)
  return twin
end

--- Sends a session parameter, and returns the reply. What is set lasts over resets.
---@param key string
---@param value string|number|nil
---@return string
function Env:send_param(key, value)
  value = tostring(value or "")
  local session = self:open()
  local action = session.as_action and session:as_action(key, value)
  if action then
    local values, info = observing.step(self, {}, { action })
    errors.expect(values, info.error_details)
    return info.action_had_no_effect and "0" or "1"
  end
  local reply = session:control(key, value)
  self.sent[key] = key:find("%.set_") and not key:find("^service%.") and value or nil
  return reply
end

--- CompilerGym's name for `step` with a list.
function Env:multistep(...)
  errors.deprecated("env:multistep", "env:step takes a list")
  return self:step(...)
end

--- CompilerGym's name for `state().commandline`.
function Env:commandline()
  errors.deprecated("env:commandline", "use env:state().commandline")
  return self:state().commandline
end

function Env:close()
  if self.session then
    self.session:close()
  end
  self.session, self.closed = nil, true
  if self.compiler.release then
    self.compiler.release()
  end
end
Env.__close = Env.close

function Env:__tostring()
  local taken = require("lope.util.text").count(#self.actions, "action")
  return ("%s environment on %s, %s taken"):format(self.name, self.benchmark or Benchmark.DEFAULT, taken)
end

return Env
