--- Wrappers change one thing about an environment and forward the rest, so they stack.
local ActionSpace = require("lope.action_space")
local Random = require("lope.util.random")
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")

local wrappers = {}

--- Makes a wrapper from its own methods and fields. In a method, `self.env` is what it wraps. A
--- fork has a copy of the fields.
---@param env lope.Env
---@param own table
---@return lope.Env
function wrappers.wrap(env, own)
  local self = lists.merge(own, { env = env, unwrapped = rawget(env, "unwrapped") or env })
  self.fork = own.fork or function(wrapper)
    return wrappers.fork(wrapper)
  end
  self.apply = own.apply or function(wrapper, state)
    return wrapper.unwrapped:apply(state, wrapper)
  end
  self.multistep = own.multistep
    or function(wrapper, ...)
      errors.deprecated("env:multistep", "env:step takes a list")
      return wrapper:step(...)
    end
  return setmetatable(self, {
    __index = function(_, key)
      local value = env[key]
      return type(value) == "function" and function(_, ...)
        return value(env, ...)
      end or value
    end,
    __newindex = env,
    __close = function()
      self:close()
    end,
    __tostring = function()
      return tostring(env)
    end,
  })
end

--- What `fork` does unless a wrapper has its own.
---@param wrapper table
---@return any
function wrappers.fork(wrapper)
  return wrappers.wrap(wrapper.env:fork(), wrapper)
end

local function as_list(action)
  return type(action) == "table" and action or { action }
end

--- Ends each episode after so many actions, and sets `info["TimeLimit.truncated"]`.
---@param env lope.Env
---@param limit integer
---@return lope.Env
function wrappers.time_limit(env, limit)
  check.fields({ limit = limit }, { limit = "count" }, "time_limit")
  return wrappers.wrap(env, {
    step = function(self, ...)
      local observation, reward, done, info = self.env:step(...)
      if #self.actions >= limit then
        info["TimeLimit.truncated"], done = not done, true
      end
      return observation, reward, done, info
    end,
  })
end

--- A wrapper with an action space of its own. `translate` turns its actions into the wrapped one's.
local function with_actions(env, names, translate, step)
  local actions = lists.map(names, function(name)
    return { name = name, text = name }
  end)
  return wrappers.wrap(env, {
    action_space = ActionSpace.new(env.action_space.name, actions, env.action_space.random),
    seed = function(self, seed)
      self.env:seed(seed)
      self.action_space.random = self.env.action_space.random
    end,
    fork = function(self)
      local twin = wrappers.fork(self)
      twin.action_space = self.action_space:with_random(twin.env.action_space.random)
      return twin
    end,
    step = step,
    evaluate = function(self, list, ...)
      return self.env:evaluate(
        lists.map(list, function(given)
          local candidate = candidates.read(given)
          return candidates.kind(candidate) == "configuration" and candidate or (translate(candidate))
        end),
        ...
      )
    end,
  })
end

--- Allows only these actions, numbered in this order.
---@param env lope.Env
---@param allowed lope.Action[]
---@return lope.Env
function wrappers.constrained(env, allowed)
  local names = lists.map(allowed, function(action)
    return env.action_space.names[action] or env:resolve(action)
  end)
  local positions = lists.index(names)
  local function translate(action)
    return lists.map(as_list(action), function(each)
      local found = names[each] or names[positions[each]]
      if not found then
        check.unknown("action", each, names)
      end
      return found
    end)
  end
  return with_actions(env, names, translate, function(self, action, ...)
    return self.env:step(translate(action), ...)
  end)
end

--- Adds a last action, "# end-of-episode". Those after it in a list are dropped.
---@param env lope.Env
---@return lope.Env
function wrappers.terminal_action(env)
  local names = lists.join(env.action_space.names, { "# end-of-episode" })
  local function translate(action)
    local list = as_list(action)
    for i, each in ipairs(list) do
      if each == #names or each == names[#names] then
        return lists.slice(list, 1, i - 1), true
      end
    end
    return list, false
  end
  return with_actions(env, names, translate, function(self, action, ...)
    local actions, terminal = translate(action)
    local observation, reward, done, info = self.env:step(actions, ...)
    info.terminal_action = terminal or nil
    return observation, reward, done or terminal, info
  end)
end

--- Each reset takes the benchmark that `pick` gives for the number of resets so far.
local function over_benchmarks(env, pick, options)
  options = options or {}
  check.fields(options, { fork_shares_iterator = "boolean?", seed = "integer?" }, "the wrapper")
  return wrappers.wrap(env, {
    position = { count = 0 },
    reset = function(self, given)
      if given and (type(given) ~= "table" or given.benchmark or given.uri) then
        errors.misuse("this wrapper chooses the benchmark, so reset takes none")
      end
      self.position.count = self.position.count + 1
      local benchmark = pick(self.position.count)
      if not benchmark then
        errors.fail("there are no benchmarks left")
      end
      return self.env:reset(lists.merge(given or {}, { benchmark = benchmark }))
    end,
    fork = function(self)
      local twin = wrappers.fork(self)
      twin.position = options.fork_shares_iterator and self.position or lists.merge(self.position)
      return twin
    end,
  })
end

--- The nth of a list, an iterator or a dataset, read no further than needed; then the count so far.
---@return fun(n: number): any, integer
local function lazy_list(benchmarks)
  benchmarks = type(benchmarks) == "string" and require("lope.datasets").api.get(benchmarks) or benchmarks
  local more = type(benchmarks) == "function" and benchmarks or benchmarks.uris and benchmarks:uris()
  local list = more and {} or benchmarks
  return function(n)
    while more and #list < n do
      local benchmark = more()
      list[#list + 1], more = benchmark, benchmark and more
    end
    return list[n], #list
  end
end

--- Goes through the benchmarks once.
---@param env lope.Env
---@param benchmarks any A list, an iterator or a dataset.
---@param options { fork_shares_iterator: boolean? }?
---@return lope.Env
function wrappers.iterate_benchmarks(env, benchmarks, options)
  return over_benchmarks(env, lazy_list(benchmarks), options)
end

--- Goes through the benchmarks again and again.
---@param env lope.Env
---@param benchmarks any
---@param options { fork_shares_iterator: boolean? }?
---@return lope.Env
function wrappers.cycle_benchmarks(env, benchmarks, options)
  local nth = lazy_list(benchmarks)
  return over_benchmarks(env, function(n)
    local benchmark, count = nth(n)
    return benchmark or count > 0 and nth((n - 1) % count + 1)
  end, options)
end

--- Draws a benchmark for each episode, with replacement.
---@param env lope.Env
---@param benchmarks any
---@param options { seed: integer?, fork_shares_iterator: boolean? }?
---@return lope.Env
function wrappers.sample_benchmarks(env, benchmarks, options)
  benchmarks = type(benchmarks) == "string" and require("lope.datasets").api.get(benchmarks) or benchmarks
  local nth, seed = lazy_list(benchmarks), Random.new((options or {}).seed or 0):bits()
  return over_benchmarks(env, function(n)
    if type(benchmarks) == "table" and benchmarks.sample then
      return benchmarks:sample(1, seed + n)[1]
    end
    local count = select(2, nth(math.huge))
    return count > 0 and nth(Random.new(seed + n):integer(count))
  end, options)
end

--- Runs the program after each step, and ends the episode if its behaviour has changed.
---@param env lope.Env
---@param penalty number? That step's reward; -1000 by default.
---@return lope.Env
function wrappers.validate_each_step(env, penalty)
  return wrappers.wrap(env, {
    step = function(self, ...)
      local observation, reward, done, info = self.env:step(...)
      if not info.error_type then
        local same, why = self.env:check_behaviour()
        if same == false then
          reward, done, info.error_type, info.error_details = penalty or -1000, true, "validation", why
        end
      end
      return observation, reward, done, info
    end,
  })
end

--- Counts calls in `env.counters`: reset, step, fork and close. Forks share the counts.
---@param env lope.Env
---@return lope.Env
function wrappers.counter(env)
  local own = { counters = {} } ---@type table<string, any>
  for _, name in ipairs({ "reset", "step", "fork", "close" }) do
    own.counters[name] = 0
    own[name] = function(self, ...)
      self.counters[name] = self.counters[name] + 1
      if name == "fork" then
        return wrappers.fork(self)
      end
      return self.env[name](self.env, ...)
    end
  end
  return wrappers.wrap(env, own)
end

--- Logs every transition of an llvm environment to an SQLite file. docs/lua.md has the tables.
---@param env lope.Env
---@param path string
---@return lope.Env
function wrappers.sqlite_logger(env, path)
  return wrappers.wrap(env, require("lope.transitions")(path, wrappers.fork))
end

return wrappers
