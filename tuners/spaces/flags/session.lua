--- A session whose state is a configuration. An action sets one parameter: "name=value".
local batches = require("lope.batches")
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")

---@class lope.FlagSession: lope.Session
---@field builds lope.Builds|lope.ImageBuilds
---@field stack lope.Configuration[] The start, then the state after each action.
local Session = {}
Session.__index = Session

--- What each open session builds with.
---@type table<lope.FlagSession, lope.Builds|lope.ImageBuilds>
local open_sessions = setmetatable({}, { __mode = "k" })

---@param builds lope.Builds|lope.ImageBuilds
---@param stack lope.Configuration[]
---@return lope.FlagSession
local function new(builds, stack)
  local self = setmetatable({ builds = builds, stack = stack }, Session)
  open_sessions[self] = builds
  return self
end

--- Whether any session, or any fork of one, still builds with these.
---@param builds lope.Builds|lope.ImageBuilds
---@return boolean
function Session.any_uses(builds)
  for _, used in pairs(open_sessions) do
    if used == builds then
      return true
    end
  end
  return false
end

--- The setting that an action stands for.
---@param space lope.Parameters
---@param action string
---@return table<string, any>? setting
---@return string? message
function Session.read_action(space, action)
  local name, written = action:match("^(.-)=(.*)$")
  local parameter = space:find(name)
  if space.left_out[name] then
    return { [name] = written }
  elseif not parameter then
    return nil,
      check.unknown_message("action", name or action, lists.pluck(space, "name")) .. " An action is NAME=VALUE."
  end
  local by_text = lists.index(lists.map(parameter.values or {}, parameters.show))
  local value = tonumber(written) or written
  if parameter.kind == "permutation" then
    value = {}
    for item in written:gmatch("[^,]+") do
      value[#value + 1] = parameter.values[by_text[item]]
    end
  elseif by_text[written] then
    value = parameter.values[by_text[written]]
  end
  local fault = space:fault({ [name] = value })
  if fault then
    return nil, fault
  end
  return { [name] = value }
end

---@param builds lope.Builds|lope.ImageBuilds
---@return lope.FlagSession
function Session.start(builds)
  return new(builds, { builds.space:configuration() })
end

--- The configuration that a candidate leads to. What the user has fixed, no action changes.
---@param candidate table
---@param from lope.Configuration?
---@return lope.Configuration
function Session:reach(candidate, from)
  if candidates.kind(candidate) == "configuration" then
    return candidate
  end
  local space, configuration = self.builds.space, from or self.stack[#self.stack]
  for _, action in ipairs(candidate) do
    configuration = space:check(lists.merge(configuration, Session.read_action(space, action) or {}))
  end
  return configuration
end

---@return lope.Nameable
function Session:nameable()
  local routines = self.builds.auditor and self.builds.auditor:listing().routines or {}
  return { functions = lists.pluck(routines, "name"), edits = lists.keys(self.builds.space.left_out) }
end

function Session:step(texts, observations)
  local states, unchanged = { [0] = self.stack[#self.stack] }, true
  for i, action in ipairs(texts) do
    states[i] = self:reach({ action }, states[i - 1])
    unchanged = unchanged and candidates.key(states[i]) == candidates.key(states[i - 1])
  end
  local values = {}
  for i, name in ipairs(observations) do
    local results, failures = batches.complete(self.builds:submit({ states[#texts] }, name))
    if failures[1] then
      return nil, failures[1]
    end
    values[i] = results[1]
  end
  table.move(states, 1, #texts, #self.stack + 1, self.stack)
  return values, { action_had_no_effect = unchanged }
end

function Session:undo(count)
  self.stack = lists.slice(self.stack, 1, #self.stack - count)
end

function Session:fork()
  return new(self.builds, lists.join(self.stack))
end

function Session:close()
  open_sessions[self] = nil
end

---@param list table[]
---@return lope.Configuration[]
function Session:reach_all(list)
  return lists.map(list, function(candidate)
    return self:reach(candidate)
  end)
end

function Session:submit(list, observation)
  return self.builds:submit(self:reach_all(list), observation)
end

function Session.control(_, key)
  return errors.misuse("unknown session parameter '%s'; this environment has none", key)
end

function Session:tunables()
  return self.builds.space
end

function Session:actions()
  return self.builds.actions
end

function Session:auditor()
  return self.builds.auditor
end

function Session:commandline(candidate)
  return self.builds:commandline(self:reach(candidate, self.stack[1]))
end

function Session:check_behaviour(candidate)
  return self.builds:check_behaviour(self:reach(candidate))
end

function Session:objective(name, env)
  local objective = self.builds:objective(name)
  if not objective then
    return nil
  end
  local function from_start(candidate)
    return candidate and self:reach(candidate, self.stack[1])
  end
  return lists.merge(objective, {
    submit = function(list)
      local current = env:open() --[[@as lope.FlagSession]]
      return objective.submit(current:reach_all(list))
    end,
    vet = function(candidate, product)
      return objective.vet(from_start(candidate), product)
    end,
    follow = objective.follow and function(candidate, cost)
      objective.follow(from_start(candidate), cost)
    end,
    program = objective.program and function(candidate, product)
      return objective.program(from_start(candidate), product)
    end,
    confirm = function(candidate, seconds)
      local configuration = from_start(candidate)
      local artifact, why = objective.confirm(configuration, seconds)
      if artifact then
        artifact.extra = lists.merge(artifact.extra or {}, { flags = self.builds:flags(configuration) })
      end
      return artifact, why
    end,
  })
end

return Session
