--- A list of named actions.
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.ActionSpace
---@field name string
---@field names string[]
---@field texts string[] What the compiler is given for each.
---@field positions table<string, integer>
---@field random lope.Random
---@field closed boolean? No action outside the list may be used.
local ActionSpace = {}
ActionSpace.__index = ActionSpace

---@param name string
---@param actions { name: string, text: string }[]
---@param random lope.Random
---@return lope.ActionSpace
function ActionSpace.new(name, actions, random)
  if #actions == 0 then
    errors.misuse("an action space needs at least one action")
  end
  local names = lists.pluck(actions, "name")
  return setmetatable({
    name = name,
    names = names,
    texts = lists.pluck(actions, "text"),
    positions = lists.index(names),
    random = random,
  }, ActionSpace)
end

--- The same actions, sampled from another stream.
---@param random lope.Random
---@return lope.ActionSpace
function ActionSpace:with_random(random)
  return setmetatable(lists.merge(self, { random = random }), ActionSpace)
end

--- The index of a random action.
---@return integer
function ActionSpace:sample()
  return self.random:integer(#self.names)
end

function ActionSpace:__len()
  return #self.names
end

function ActionSpace:__tostring()
  return ("%s, %s:\n%s"):format(self.name, text.count(#self, "action"), text.wrap(self.names, "  "))
end

return ActionSpace
