--- The one environment contract. Everything particular to a compiler is in its lope.Compiler.
local ActionSpace = require("lope.action_space")
local Benchmark = require("lope.benchmark")
local Random = require("lope.util.random")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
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
---@field parameters lope.Parameters? Made when first read.
---@field compiler lope.Compiler Internal, as are all below.
---@field session lope.Session?
---@field texts string[]
---@field history { depth: integer, reward: number?, costs: table }[] One for each step.
---@field costs table<string, number> The cost when each reward was last read.
---@field initial table<string, any> Observations of the episode's first state.
---@field sent table<string, string> Session parameters, sent again after each reset.
---@field random lope.Random
---@field started number
---@field closed boolean?
---@field origin string? The Lua file that declares it.
local Env = {}

function Env.__index(self, key)
  if key == "parameters" then
    return self:open():parameters()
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
---@return lope.Env
function Env.new(compiler, options)
  local self = setmetatable({
    name = compiler.name,
    jobs = compiler.jobs,
    compiler = compiler,
    compiler_version = compiler.version,
    observation_spaces = spaces.catalogue("observation space", compiler.observations),
    reward_spaces = spaces.catalogue("reward space", compiler.rewards),
    random = Random.new(os.time() ~ core.pid() << 20 ~ math.floor(core.clock() * 1e6)),
    actions = {},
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
    return ActionSpace.new(given, space or check.unknown("action space", given, names), self.random)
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
  local benchmark = options.benchmark and Benchmark.resolve(options.benchmark)
  self.action_space = options.action_space and self:make_action_space(options.action_space) or self.action_space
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
      or errors.misuse("action %s is out of range: %s has 1 to %d", index, space.name, #space.names)
    return name, space.texts[index]
  elseif type(action) ~= "string" then
    errors.misuse("an action is a name, an index or text, not %s", type(action))
  end
  local text, why = nil, nil
  if not (space and space.closed) then
    text, why = self.compiler.action(action)
  end
  return action,
    text or errors.misuse("%s", why or check.unknown_message("action", action, space and space.names or {}))
end

--- The texts of actions, with one that does nothing in place of each that is withheld. Internal.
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
  local benchmark = Benchmark.resolve(self.benchmark or Benchmark.DEFAULT)
  local session = self.compiler.start(benchmark)
  if self.session then
    self.session:close()
  end
  self.session, self.benchmark, self.started = session, benchmark, core.clock()
  self.actions, self.texts, self.history, self.costs, self.initial = {}, {}, {}, {}, {}
  self.episode_reward = self.reward_space and 0 or nil
  for key, value in pairs(self.sent) do
    session:parameter(key, value)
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
  local ok, why = pcall(self.start, self)
  if not ok then
    for key in pairs(EPISODE_OPTIONS) do
      self[key] = before[key]
    end
    error(why, 0)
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
  name = name or self.observation_space or errors.misuse("name an observation space")
  local values, failure = spaces.step(self, {}, { name })
  return (values or errors.fail("cannot observe %s: %s", name, failure.error_details))[1]
end

--- The reward since this reward space was last read.
---@param name string?
---@return number
function Env:reward(name)
  local space = self.reward_spaces:get(name or self.reward_space or errors.misuse("name a reward space"))
  self:open()
  return self:collect(space, space.cost and self:observe(space.cost))
end

---@private
---@param space lope.RewardSpace
---@param cost any
---@return number
function Env:collect(space, cost)
  local reward = spaces.reward(self, space, cost)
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
  if parameters.is_configuration(action) then
    errors.misuse("step takes actions; give a configuration to evaluate")
  elseif action == nil then
    errors.misuse("step needs an action")
  end
  for i, each in ipairs(type(action) == "table" and action or { action }) do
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

  local values, info = spaces.step(self, self:permitted(texts), wanted, names)
  local observations, paid, position = {}, {}, #observed
  for i, name in ipairs(observed) do
    observations[i] = (values or {})[i]
    if not values then
      observations[i] = spaces.default(self.observation_spaces:get(name))
    end
  end
  for i, space in ipairs(rewards) do
    position = position + (space.cost and 1 or 0)
    paid[i] = values and self:collect(space, values[position]) or 0 - (self.episode_reward or 0)
  end
  local done = not values or info.done == true
  info.done = nil
  return options.observation_spaces and observations or observations[1],
    options.reward_spaces and paid or paid[1],
    done,
    info
end

--- Records actions that the session has taken. Internal.
---@param names string[]
---@param texts string[]
function Env:push(names, texts)
  local depth = #self.texts
  self.history[#self.history + 1] = { depth = depth, reward = self.episode_reward, costs = lists.merge(self.costs) }
  table.move(names, 1, #names, depth + 1, self.actions)
  table.move(texts, 1, #texts, depth + 1, self.texts)
end

--- Takes back the last call of `step`, and says whether there was one.
---@return boolean
function Env:undo()
  local session, last = self:open(), table.remove(self.history)
  if not last then
    return false
  end
  session:undo(#self.texts - last.depth)
  for i = #self.texts, last.depth + 1, -1 do
    self.texts[i], self.actions[i] = nil, nil
  end
  self.episode_reward, self.costs = last.reward, lists.merge(last.costs)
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
  for _, key in ipairs({ "actions", "texts", "history", "costs", "sent" }) do
    twin[key] = lists.merge(self[key])
  end
  return twin
end

--- A candidate as sessions take it: a checked configuration or a list of texts. Internal.
---@param candidate lope.Candidate
---@return table
function Env:prepare(candidate)
  if parameters.is_configuration(candidate) then
    local space = self.parameters or errors.misuse("the %s environment has no parameters", self.name)
    return space:check(candidate --[[@as table]])
  end
  local texts = {}
  for i, action in ipairs(type(candidate) == "table" and candidate or { candidate }) do
    texts[i] = select(2, self:resolve(action))
  end
  return self:permitted(texts)
end

--- Observes what each candidate would give, on every core, and stays where it is. Actions go on
--- from the current state; a configuration builds the benchmark from its start.
---@param candidates lope.Candidate[]
---@param name string? An observation space; by default the cost of the reward space.
---@return any[] values False where a candidate failed.
---@return table<integer, lope.Failure> errors
function Env:evaluate(candidates, name)
  if type(candidates) ~= "table" or parameters.is_configuration(candidates) then
    errors.misuse("evaluate takes a list of candidates")
  end
  name = name
    or self.reward_space and self.reward_spaces:get(self.reward_space).cost
    or errors.misuse("name the observation space to evaluate")
  local prepared = {}
  for i, candidate in ipairs(candidates) do
    prepared[i] = self:prepare(candidate)
  end
  local values, failures = spaces.complete(spaces.submit(self, prepared, name))
  for _, failure in pairs(failures) do
    if failure.error_type == "invalid_argument" then
      errors.misuse("%s", failure.error_details)
    end
  end
  return values, failures
end

--- Sends a session parameter, and returns the reply. What is set lasts over resets.
---@param key string
---@param value string|number|nil
---@return string
function Env:send_param(key, value)
  value = tostring(value or "")
  if key == "llvm.apply_baseline_optimizations" and self.name == "llvm" then
    if not value:find("^%-O[z3]$") then
      errors.misuse("%s takes -Oz or -O3, not '%s'", key, value)
    end
    local text = ("default<%s>"):format(value:sub(2))
    local values, info = spaces.step(self, { text }, {}, { text })
    return errors.expect(values, info.error_details) and info.action_had_no_effect and "0" or "1"
  end
  local reply = self:open():parameter(key, value)
  self.sent[key] = key:find("%.set_") and not key:find("^service%.") and value or nil
  return reply
end

---@return lope.State
function Env:state()
  local commandline = self:open():commandline(self.texts)
  return {
    benchmark = self.benchmark.uri,
    reward = self.episode_reward,
    walltime = core.clock() - self.started,
    commandline = commandline,
  }
end

--- The actions that a state's command line stands for.
---@param commandline string
---@return string[]
function Env:parse_commandline(commandline)
  local by_text = lists.index(self.action_space.texts)
  return lists.map(self.compiler.parse(commandline), function(text)
    return self.action_space.names[by_text[text]] or text
  end)
end

--- Takes a state's actions on top of the current episode. With none running, it starts one on the
--- state's benchmark.
---@param state lope.State
function Env:apply(state)
  local actions = self:parse_commandline(state.commandline)
  if not self.session then
    self:reset(state.benchmark ~= tostring(self.benchmark) and state.benchmark or nil)
  elseif state.benchmark and tostring(require("lope.uri").parse(state.benchmark)) ~= self.benchmark.uri then
    errors.warn("applying a state of %s to %s", state.benchmark, self.benchmark.uri)
  end
  local _, _, _, info = self:step(actions)
  if info.error_type then
    errors.fail("cannot apply the state: %s", info.error_details)
  end
end

--- Compares the program as it now is with its baseline, by running both.
---@return boolean? same Nil where it cannot be built or run.
---@return string? why
function Env:check_behaviour()
  local same, why = self:compare({ {} })
  return same[1], why[1]
end

--- As `check_behaviour`, for each candidate.
---@param candidates lope.Candidate[]
---@return table<integer, boolean> same
---@return table<integer, string> why
function Env:compare(candidates)
  local session, same, why = self:open(), {}, {}
  require("lope.process").map(candidates, function(candidate, i)
    same[i], why[i] = session:check_behaviour(self:prepare(candidate))
  end, self.jobs)
  return same, why
end

--- Why this object may not replace the baseline's; nil if the audit finds nothing.
---@param object string Its bytes.
---@return string?
function Env:audit(object)
  check.fields({ object = object }, { object = "string" }, "audit")
  local session = self:open()
  local auditor = session.auditor and session:auditor()
  if not auditor then
    errors.misuse("the %s environment builds no object to audit", self.name)
  end
  return auditor:fault(object)
end

--- Adds an observation space.
---@param name string
---@param compute fun(env: lope.Env): any
---@param about { type: string?, shape: integer[]?, deterministic: boolean?, platform_dependent: boolean? }?
function Env:add_observation(name, compute, about)
  local space = lists.merge({ name = name, compute = compute }, about or {})
  check.fields(space, {
    name = "string",
    compute = "function",
    type = "string?",
    shape = "table?",
    deterministic = "boolean?",
    platform_dependent = "boolean?",
  }, "add_observation")
  self.observation_spaces:add(lists.merge({ type = "any", shape = {} }, space))
end

--- Adds a reward space. A function gives each step's reward; the name of an observation makes the
--- reward its fall.
---@param name string
---@param definition string|fun(env: lope.Env): number
function Env:add_reward(name, definition)
  check.fields(
    { name = name, definition = definition },
    { name = "string", definition = "string|function" },
    "add_reward"
  )
  local cost = type(definition) == "string" and self.observation_spaces:get(definition) or nil
  self.reward_spaces:add({
    name = name,
    cost = cost and cost.name,
    compute = not cost and definition or nil,
    deterministic = cost and cost.deterministic,
    platform_dependent = cost and cost.platform_dependent,
  })
end

---@param path string
---@return string path
function Env:write_bitcode(path)
  fs.write(fs.expand_home(path), self:observe("Bitcode"))
  return fs.expand_home(path)
end

---@param path string
---@return string path
function Env:write_ir(path)
  fs.write(fs.expand_home(path), self:observe("Ir"))
  return fs.expand_home(path)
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
end
Env.__close = Env.close

function Env:__tostring()
  return ("%s environment on %s, %d actions taken"):format(
    self.name,
    self.benchmark or Benchmark.DEFAULT,
    #self.actions
  )
end

return Env
