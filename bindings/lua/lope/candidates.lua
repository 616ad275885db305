--- A candidate is a sequence of actions or a configuration. What a script passes is read once, by
--- `candidates.read`; from then on a configuration carries its kind in its metatable.
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

---@alias lope.CandidateKind "sequence"|"configuration"

local candidates = {}

local Configuration = { kind = "configuration" }

--- Marks a table of settings as a configuration.
---@param settings table<string, any>
---@return lope.Configuration
function candidates.configuration(settings)
  return setmetatable(settings, Configuration)
end

--- The kind of a candidate that Lope has made or read.
---@param candidate any
---@return lope.CandidateKind
function candidates.kind(candidate)
  return getmetatable(candidate) == Configuration and "configuration" or "sequence"
end

--- What a script passed, as a list of actions or as a marked configuration.
---@param given lope.Candidate
---@return table
function candidates.read(given)
  if type(given) ~= "table" then
    return { given }
  end
  for key in pairs(given) do
    if type(key) == "string" and given[1] ~= nil then
      errors.misuse("a candidate is a list of actions or a configuration, and this has both actions and '%s'", key)
    elseif type(key) == "string" then
      return candidates.configuration(lists.merge(given))
    end
  end
  return given
end

--- Text that is equal for equal candidates.
---@param candidate table
---@return string
function candidates.key(candidate)
  if candidates.kind(candidate) == "configuration" then
    return json.encode(candidate)
  end
  return json.encode(json.array(lists.join(candidate)))
end

return candidates
