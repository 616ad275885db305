--- The methods by which a script adds spaces to an environment.
local check = require("lope.util.check")
local lists = require("lope.util.lists")

---@class lope.Env
local Env = {}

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

return Env
