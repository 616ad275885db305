--- A step-wise environment written in Lua. Its state is whatever its actions give from `start`, so
--- fork, undo and recovery from an error all replay them. docs/flags.md has the fields.
local Benchmark = require("lope.benchmark")
local bare_session = require("lope.bare_session")
local batches = require("lope.batches")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local scripted = { OPTIONS = {} }

local FIELDS = {
  name = "string?",
  actions = "strings",
  start = "function",
  step = "function",
  observations = "table",
  objective = "string?",
}

---@class lope.ScriptedSession: lope.Session
---@field declaration table
---@field benchmark lope.Benchmark
---@field texts string[]
---@field live { state: any }? Absent when it has to be replayed.
local Session = lists.merge(bare_session)
Session.__index = Session

--- Applies one action. A step may change the state in place, or return a new one.
---@private
---@return boolean done
function Session:apply(action)
  local state, done = self.declaration.step(self.live.state, action)
  if state ~= nil then
    self.live.state = state
  end
  return done == true
end

--- Text that is equal for equal states. A state that is not plain data gets a table, which equals nothing else.
local function snapshot(state)
  local ok, written = errors.try(json.encode, state)
  return ok and written or {}
end

---@private
function Session:advance(texts, observations)
  if not self.live then
    self.live = { state = self.declaration.start(self.benchmark) }
    for _, action in ipairs(self.texts) do
      self:apply(action)
    end
  end
  local info, values = { action_had_no_effect = true }, {}
  for i, action in ipairs(texts) do
    if not info.done then
      info.taken = i
      local before = info.action_had_no_effect and snapshot(self.live.state)
      info.done = self:apply(action)
      info.action_had_no_effect = before and before == snapshot(self.live.state)
    end
  end
  for i, name in ipairs(observations) do
    values[i] = self.declaration.observations[name](self.live.state)
  end
  return values, info
end

function Session:step(texts, observations)
  local ok, values, info = errors.catch(self.advance, self, texts, observations)
  if not ok then
    self.live = nil
    if values.kind == "interrupt" or values.kind == "stop" then
      errors.raise(values)
    end
    return nil, { error_type = "crash", error_details = tostring(values.message) }
  end
  self.texts = lists.join(self.texts, lists.slice(texts, 1, info.taken))
  return values, info
end

function Session:undo(count)
  self.texts, self.live = lists.slice(self.texts, 1, #self.texts - count), nil
end

function Session:fork()
  return setmetatable({ declaration = self.declaration, benchmark = self.benchmark, texts = self.texts }, Session)
end

function Session:submit(candidates, observation)
  local start = self:fork()
  return batches.serial(#candidates, function(i)
    local values, info = start:fork():step(candidates[i], { observation })
    return values and values[1], not values and info or nil
  end)
end

function Session.control(_, key)
  return errors.misuse("unknown session parameter '%s'; this environment has none", key)
end

function Session.close() end

---@param options table
---@param declaration any
---@param path string?
---@return lope.Compiler
function scripted.compiler(options, declaration, path)
  local origin = path or "the environment"
  check.fields(declaration, FIELDS, origin, errors.fail)
  local name = declaration.name or path and fs.name(path):sub(1, -5) or "custom"
  local names = lists.keys(declaration.observations)
  if not names[1] then
    errors.fail("%s: it needs an observation", origin)
  end
  for _, each in ipairs(names) do
    if type(declaration.observations[each]) ~= "function" then
      errors.fail("%s: the observation '%s' must be a function", origin, each)
    end
  end
  local actions = lists.map(declaration.actions, function(action)
    return { name = action, text = action }
  end)
  return {
    name = name,
    version = name,
    jobs = options.jobs,
    benchmark = Benchmark.member({ uri = "environment://" .. name }),
    action_spaces = { lists.merge(actions, { name = "Actions" }) },
    observations = lists.map(names, function(each)
      return { name = each, type = "any", shape = {}, deterministic = true, platform_dependent = false }
    end),
    rewards = lists.map(names, function(each)
      return { name = each, cost = each, deterministic = true, platform_dependent = false }
    end),
    objectives = { declaration.objective or names[1] },
    action = function(action)
      return lists.index(declaration.actions)[action] and action or nil
    end,
    parse = function(line)
      return errors.expect(text.split_command(line))
    end,
    start = function(benchmark)
      return setmetatable({ declaration = declaration, benchmark = benchmark, texts = {} }, Session)
    end,
  }
end

return scripted
