--- What the ways of training priors share.
local lists = require("lope.util.lists")

local training = {}

--- A change to a configuration, which training tries.
---@class training.Change
---@field name string The parameter's.
---@field value any Nil takes its setting away.
---@field key string? That of its weight.

---@param format string
function training.log(format, ...)
  io.stderr:write(format:format(...), "\n")
end

--- A setting as the files of priors write it.
---@param name string
---@param value any
---@return string
function training.key_of(name, value)
  return value == true and name or name .. "=" .. tostring(value)
end

--- A copy of a configuration with some changes.
---@param configuration table<string, any>
---@param ... training.Change
---@return table<string, any>
function training.with(configuration, ...)
  local changed = lists.merge(configuration)
  for _, change in ipairs({ ... }) do
    changed[change.name] = change.value
  end
  return changed
end

return training
