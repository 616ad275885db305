--- An episode of answers to LLVM's inliner.
---
--- A state is only its answers, so a fork or an undo costs nothing at once. A session keeps one
--- compilation waiting at its question. When that is not on the way to the state that is wanted, or has
--- crashed, another starts and is given the answers again.
local Channel = require("lope.inline.channel")
local Plan = require("lope.plan")
local batches = require("lope.batches")
local behaviour = require("lope.llvm.behaviour")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local size = require("lope.search.size")

--- A whole compilation.
---@class lope.InlineOutcome
---@field answers lope.Answers
---@field object string

---@class lope.InlinePosition
---@field before lope.InlinePosition?
---@field answers lope.Answers With those to the questions that were not offered.
---@field question lope.Question? Nil at the episode's end.
---@field outcome lope.InlineOutcome? If LLVM gives the remaining answers. It is made when first needed.

---@class lope.InlineSession: lope.Session
---@field module lope.InlineModule
---@field labels string[]
---@field pool lope.Pool
---@field at lope.InlinePosition
---@field private channel lope.Channel?
local Session = {}
Session.__index = Session

local ANSWERS, ACTIONS = { keep = "0", inline = "1" }, { ["0"] = "keep", ["1"] = "inline" }

--- The compilation that has had these answers.
---@private
---@param answers lope.Answers
---@return lope.Channel
function Session:reach(answers)
  if not (self.channel and self.channel:leads_to(answers)) then
    self:close()
  end
  local channel = self.channel or Channel.open(self.module.channel_options)
  self.channel = nil -- A compilation that fails, or is interrupted, is in no known state.
  local _ <close> = errors.defer(function()
    if not self.channel then
      channel:close()
    end
  end)
  channel:go_on(answers)
  self.channel = channel
  return channel
end

--- The first question after these answers that is offered. Only an answer shows which function is called,
--- so where some are protected, each question first gets LLVM's own answer.
---@private
---@param answers lope.Answers
---@return lope.InlinePosition
function Session:next_position(answers)
  while true do
    local channel = self:reach(answers)
    local question = channel.question
    if not question then
      return { answers = answers, outcome = { answers = answers, object = channel.object } }
    elseif not self.module.channel_options.names_callees then
      return { answers = answers, question = question }
    elseif self.module:offers(self:reach(answers .. question.default).remark) then
      return { answers = answers, question = question }
    end
    answers = answers .. question.default
  end
end

---@param module lope.InlineModule
---@param labels string[]
---@param jobs integer
---@return lope.InlineSession
function Session.start(module, labels, jobs)
  local self = setmetatable({ module = module, labels = labels, pool = process.pool(jobs) }, Session)
  module.start = module.start or self:next_position("")
  self.at = module.start
  return self
end

--- How the compilation ends if LLVM answers every question after a position.
---@param position lope.InlinePosition
---@return lope.InlineOutcome
function Session:outcome(position)
  if not position.outcome then
    local other <close> = self:fork() -- This session's own compilation goes on waiting.
    local channel = other:reach(position.answers)
    while channel.question do
      channel:go_on(channel.answers .. channel.question.default)
    end
    position.outcome = { answers = channel.answers, object = channel.object }
  end
  return position.outcome
end

--- The position after some actions, and how many of them came before the episode's end.
---@param from lope.InlinePosition
---@param actions string[]
---@return lope.InlinePosition
---@return integer taken
function Session:walk(from, actions)
  local at = from
  for i, action in ipairs(actions) do
    if not at.question then
      return at, i - 1
    end
    local after = self:next_position(at.answers .. ANSWERS[action])
    after.before = at
    if ANSWERS[action] == at.question.default then
      after.outcome = after.outcome or at.outcome
    end
    at = after
  end
  return at, #actions
end

--- The flags with which clang writes each of these in place of the object.
local OUTPUTS = { Ir = { "-S", "-emit-llvm" }, Bitcode = { "-c", "-emit-llvm" }, Assembly = { "-S" } }

---@private
---@param position lope.InlinePosition
---@param name string
---@return any
function Session:observe(position, name)
  local question = position.question
  if name == "Features" or name == "FeaturesDict" then
    local features = {}
    for i, label in ipairs(self.labels) do
      features[name == "Features" and i or label] = question and question.features[i] or 0
    end
    return features
  elseif name == "DefaultAction" then
    return question and ACTIONS[question.default] or "keep"
  elseif name == "IsDone" then
    return question == nil
  end
  local outcome = self:outcome(name == "SizeAtEnd" and question and self.module.start or position)
  if OUTPUTS[name] then
    local output = self.module:recipe(outcome.answers, OUTPUTS[name]):build("it with these answers")
    return (output:gsub("^; ModuleID = [^\n]*\n", "")) -- It names a scratch file.
  elseif name == "Object" then
    return outcome.object
  end
  return object.read(outcome.object)[name == "SizeByFunction" and "functions" or "size"]
end

---@param message string
---@return lope.Failure
local function failure_of(message)
  local kind = "crash"
  if message:find("^clang timed out") then
    kind = "timeout"
  elseif message:find("out of memory") then
    kind = "memory"
  elseif message:find("^clang exited with status 1:") then
    kind = "codegen"
  end
  return { error_type = kind, error_details = message }
end

function Session:step(actions, observations)
  local at, taken, values = self.at, 0, {}
  local ok, why = errors.try(function()
    at, taken = self:walk(self.at, actions)
    for i, name in ipairs(observations) do
      values[i] = self:observe(at, name)
    end
  end)
  if not ok and why.kind ~= "failure" then
    errors.raise(why)
  elseif not ok then
    return nil, failure_of(why.message)
  end
  self.at = at
  return values, { taken = taken, done = at.question == nil, action_had_no_effect = taken == 0 }
end

function Session:undo(count)
  for _ = 1, count do
    self.at = self.at.before
  end
end

function Session:fork()
  return setmetatable({ module = self.module, labels = self.labels, pool = self.pool, at = self.at }, Session)
end

function Session:close()
  if self.channel then
    self.channel:close()
  end
  self.channel = nil
end
Session.__close = Session.close

function Session:submit(candidates, observation)
  local start = self:fork()
  return batches.tasks(self.pool, candidates, function(actions)
    local trial <close> = start:fork()
    local values, info = trial:step(actions, { observation })
    if not values then
      return false, info
    end
    return values[1]
  end)
end

--- The stock commands for some actions from the episode's start.
---@param actions string[]
---@return lope.Recipe
function Session:recipe(actions)
  local other <close> = self:fork()
  return self.module:recipe(other:outcome((other:walk(self.module.start, actions))).answers)
end

function Session:commandline(actions)
  return self:recipe(actions):commandline()
end

function Session:check_behaviour(actions)
  return behaviour.compare(self.module.llvm, self, actions)
end

function Session:auditor()
  return self.module:auditor()
end

function Session:nameable()
  return self.module.llvm:nameable()
end

function Session.control(_, key)
  return errors.misuse("unknown session parameter '%s'; this environment has none", key)
end

function Session.tunables() end

function Session:objective(name, env)
  if name ~= "size" then
    return nil
  end
  local llvm, start = self.module.llvm, self:fork()
  local builder = lists.merge(behaviour.object_builder(llvm), {
    auditor = self:auditor(),
    submit = function(candidates)
      return env:open():submit(candidates, "Object")
    end,
    recipe = function(actions)
      return actions and start:recipe(actions) or llvm.program:baseline_plan():recipe(Plan.OBJECT)
    end,
  })
  return lists.merge(size.objective(builder), {
    baseline_name = "clang -Oz",
    kinds = { "sequence" },
    tuner = "inline-v0:search",
    identity = llvm.program.key,
    confirm_seconds = 4 * llvm.program.baseline_seconds + 0.15,
  })
end

return Session
