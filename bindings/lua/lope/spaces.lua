--- Observation and reward spaces, and the catalogues that hold them.
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")

---@class lope.ObservationSpace
---@field name string
---@field type string "integer", "float", "boolean", "string", "bytes", "table" or "any".
---@field shape integer[] Empty for one value; -1 for a length that varies.
---@field deterministic boolean?
---@field platform_dependent boolean?
---@field labels string[]? The names of a vector's entries.
---@field needs table<string, boolean>? Which of "code", "link", "run" and "files" it takes.
---@field compute (fun(env: lope.Env): any)? It is made in Lua from the environment, and not by the session.
---@field unsupported string? Why it cannot be observed.

---@class lope.RewardSpace
---@field name string
---@field cost string? An observation. The reward is how far that has fallen.
---@field baseline string? Another. The fall is then divided by the first state's cost less this.
---@field normalised boolean? Without a baseline, the fall is divided by the first state's cost.
---@field compute (fun(env: lope.Env): number)? Gives the reward of a space that has no `cost`.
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
  if not space.unsupported then
    table.insert(self, space)
  end
end

--- The space of this name. An unknown name raises.
---@param name string
---@return any
function Catalogue:get(name)
  local about = getmetatable(self)
  local space = about.by_name[name]
  if not space then
    check.unknown(about.what, name, lists.pluck(self, "name"))
  end
  if space.unsupported then
    errors.misuse("%s", space.unsupported)
  end
  return space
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

return spaces
