--- Observation and reward spaces, and how an environment gets their values from its session.
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local process = require("lope.process")
local stats = require("lope.util.stats")

---@class lope.ObservationSpace
---@field name string
---@field type string "integer", "float", "boolean", "string", "bytes", "table" or "any".
---@field shape integer[] Empty for one value; -1 for a length that varies.
---@field deterministic boolean?
---@field platform_dependent boolean?
---@field labels string[]? The names of a vector's entries.
---@field from string? It is made from this observation of the session's, by `convert`.
---@field convert (fun(value: any): any)?
---@field compute (fun(env: lope.Env): any)? Or it is made in Lua from the environment.
---@field unsupported string? Or it cannot be made, for this reason.

---@class lope.RewardSpace
---@field name string
---@field cost string? The reward is this observation's fall,
---@field baseline string? divided by what this observation gains on the first state,
---@field normalised boolean? or by the first cost.
---@field compute (fun(env: lope.Env): number)? Or it is made in Lua from the environment.
---@field deterministic boolean?
---@field platform_dependent boolean?

local spaces = {}

--- Spaces in order and by name: `catalogue[1]`, `catalogue.Autophase`.
---@class lope.Spaces
---@field [integer] any
---@field [string] any
local Catalogue = {}

---@param what string
---@param list table[]
---@return lope.Spaces
function spaces.catalogue(what, list)
  local by_name = {}
  local self = setmetatable({}, {
    what = what,
    by_name = by_name,
    __index = function(_, key)
      return Catalogue[key] or by_name[key]
    end,
    __tostring = Catalogue.describe,
  })
  for _, space in ipairs(list) do
    self:add(space)
  end
  return self
end

---@param space table
function Catalogue:add(space)
  local about = getmetatable(self)
  if about.by_name[space.name] then
    errors.misuse("there is already a %s called '%s'", about.what, space.name)
  end
  about.by_name[space.name] = space
  self[#self + 1] = not space.unsupported and space or nil
end

--- The space of this name. An unknown name raises.
---@param name string
---@return any
function Catalogue:get(name)
  local about = getmetatable(self)
  local space = about.by_name[name] or check.unknown(about.what, name, lists.pluck(self, "name"))
  return space.unsupported and errors.misuse("%s", space.unsupported) or space
end

---@return lope.Spaces
function Catalogue:copy()
  local copy = spaces.catalogue(getmetatable(self).what, {})
  table.move(self, 1, #self, 1, copy)
  for name, space in pairs(getmetatable(self).by_name) do
    getmetatable(copy).by_name[name] = space
  end
  return copy
end

---@return string
function Catalogue:describe()
  return require("lope.util.text").columns(lists.map(self, function(space)
    local length = (space.shape or {})[1]
    return {
      space.name,
      (space.type or "float") .. (length and ("[%s]"):format(length < 0 and "n" or length) or ""),
      space.deterministic and "deterministic" or "varies",
      space.platform_dependent and "platform dependent" or "",
    }
  end))
end

--- What a failed step observes.
---@param space lope.ObservationSpace
---@return any
function spaces.default(space)
  local zero = ({ integer = 0, float = 0.0, boolean = false, string = "", bytes = "", table = {} })[space.type]
  if not space.shape[1] then
    return zero
  end
  local vector = {}
  for i = 1, space.shape[1] do
    vector[i] = zero
  end
  return vector
end

local Vector = {}

local function finish(space, value)
  if space.convert then
    value = space.convert(value)
  end
  if space.labels then
    Vector[space] = Vector[space] or { labels = space.labels }
    setmetatable(value, Vector[space])
  end
  return value
end

--- Steps the environment's session and observes. A failure undoes the step.
---@param env lope.Env
---@param texts string[]
---@param wanted string[]
---@param names string[]? Those of the actions.
---@return any[]? values
---@return table info
function spaces.step(env, texts, wanted, names)
  local session, asked, list = env:open(), {}, {}
  for i, name in ipairs(wanted) do
    list[i] = env.observation_spaces:get(name)
    asked[#asked + 1] = not list[i].compute and (list[i].from or name) or nil
  end
  local answers, info = session:step(texts, asked)
  if not answers then
    if info.error_type == "invalid_argument" then
      errors.misuse("%s", info.error_details)
    elseif info.error_type == "interrupted" then
      error("interrupted", 0)
    end
    return nil, info
  elseif #texts > 0 then
    env:push(names or texts, texts)
  end

  local values, position = {}, 0
  for i, space in ipairs(list) do
    if space.compute then
      local ok, value = pcall(space.compute, env)
      if not ok then
        if #texts > 0 then
          env:undo()
        end
        local expected = errors.status(value) == 1 or error(value, 0)
        return nil, expected and { error_type = "observation", error_details = value }
      end
      values[i] = value
    else
      position = position + 1
      values[i] = finish(space, answers[position])
    end
  end
  info.new_action_space = false
  return values, info
end

--- A batch whose work is done one candidate at a time, while somebody waits for it.
---@param count integer
---@param evaluate fun(index: integer): any, lope.Failure?
---@return lope.Batch
function spaces.serial_batch(count, evaluate)
  local clock = require("lope.core").clock
  local values, failures = {}, {}
  return spaces.batch(function(seconds)
    local deadline = clock() + seconds
    while #values < count do
      local index = #values + 1
      local value, failure = evaluate(index)
      values[index], failures[index] = value or false, failure
      if clock() >= deadline then
        break
      end
    end
    return #values == count
  end, function()
    return spaces.cancel_rest(values, failures, count)
  end)
end

--- Marks the candidates that have no value as cancelled.
---@param values any[]
---@param failures table<integer, lope.Failure>
---@param count integer
---@return any[]
---@return table<integer, lope.Failure>
function spaces.cancel_rest(values, failures, count)
  for i = 1, count do
    if values[i] == nil then
      values[i], failures[i] = false, { error_type = "interrupted", error_details = "cancelled" }
    end
  end
  return values, failures
end

--- A lope.Batch from its two functions. `finish` is called at most once.
---@param wait fun(seconds: number): boolean
---@param finish_once fun(): any[], table<integer, lope.Failure>, table[]?
---@param cancel function? Frees a batch whose results nobody wants.
---@return lope.Batch
function spaces.batch(wait, finish_once, cancel)
  local finished = false
  local function close()
    if not finished and cancel then
      cancel()
    end
    finished = true
  end
  return setmetatable({
    wait = function(_, seconds)
      return wait(seconds)
    end,
    finish = function()
      finished = true
      return finish_once()
    end,
    close = close,
  }, { __close = close })
end

--- Waits for a batch and finishes it. In a task, the other tasks go on meanwhile.
---@param batch lope.Batch
---@return any[] values
---@return table<integer, lope.Failure>
function spaces.complete(batch)
  local _ <close> = batch
  while not batch:wait(0.002) do
    errors.check_interrupt()
    process.pause()
  end
  local values, failures = batch:finish()
  return values, failures
end

--- The same batch, with `change` applied to each value. It may turn a value into a failure.
---@param batch lope.Batch
---@param change fun(value: any): any, lope.Failure?, table?
---@return lope.Batch
function spaces.map_batch(batch, change)
  return spaces.batch(function(seconds)
    return batch:wait(seconds)
  end, function()
    local values, failures = batch:finish()
    local details = {}
    for i, value in ipairs(values) do
      if not failures[i] then
        values[i], failures[i], details[i] = change(value)
      end
    end
    return values, failures, details
  end, function()
    batch:close()
  end)
end

--- Starts observing prepared candidates.
---@param env lope.Env
---@param candidates table[]
---@param name string
---@return lope.Batch
function spaces.submit(env, candidates, name)
  local space = env.observation_spaces:get(name)
  if not space.compute then
    return spaces.map_batch(env:open():submit(candidates, space.from or name), function(value)
      return finish(space, value)
    end)
  end
  local start = env:fork()
  return spaces.serial_batch(#candidates, function(i)
    if parameters.is_configuration(candidates[i]) then
      errors.misuse("%s can be evaluated for actions, but not for a configuration", name)
    end
    local twin <close> = start:fork()
    local values, info = spaces.step(twin, candidates[i], { name })
    if i == #candidates then
      start:close()
    end
    return values and values[1], not values and info or nil
  end)
end

--- A cost as one number: the median, where it is a list of measurements.
---@param value number|number[]
---@return number
function spaces.scalar(value)
  if type(value) ~= "table" then
    return value
  end
  return #value > 0 and stats.median(value) or errors.fail("the benchmark cannot be run, so it has no run time")
end

--- An observation of the episode's first state; false if it cannot be made.
---@param env lope.Env
---@param name string
---@return number|false
function spaces.initial(env, name)
  if env.initial[name] == nil then
    local start <close> = env:fork()
    repeat
    until not start:undo()
    local values = spaces.step(start, {}, { name })
    env.initial[name] = values and spaces.scalar(values[1]) or false
  end
  return env.initial[name]
end

--- The reward since the space was last read, given the cost now.
---@param env lope.Env
---@param space lope.RewardSpace
---@param observed any
---@return number
function spaces.reward(env, space, observed)
  if space.compute then
    return space.compute(env)
  end
  local cost = spaces.scalar(observed)
  local first = spaces.initial(env, space.cost) or cost
  local fall = (env.costs[space.name] or first) - cost
  env.costs[space.name] = cost
  if space.baseline then
    env.initial[space.baseline] = env.initial[space.baseline] or env:observe(space.baseline)
    return fall / math.max(first - env.initial[space.baseline], 1)
  end
  return space.normalised and fall / math.max(first, 1) or fall
end

return spaces
