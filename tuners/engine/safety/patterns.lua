--- Finds the patterns of --keep and --without that name nothing in one program. A mistyped one
--- would otherwise protect nothing, without a word.
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local text = require("lope.util.text")

local patterns = {}

--- What a pattern can name.
---@class lope.Nameable
---@field functions string[]
---@field edits string[] Those that are left out of the space, and any others that --without acts on.

---@param pattern string
---@param names string[]
---@return boolean
local function names_any(pattern, names)
  return lists.any(names, function(name)
    return text.matches_glob(name, { pattern })
  end)
end

--- The patterns of --without that name none of some edits.
---@param without string[]
---@param nameable lope.Nameable
---@return string[]
function patterns.idle_withouts(without, nameable)
  return lists.filter(without, function(pattern)
    return not names_any(pattern, nameable.edits)
  end)
end

---@param given { keep: string[]?, without: string[]? }
---@param sources string[]
---@param nameable lope.Nameable
function patterns.warn_of_idle(given, sources, nameable)
  for _, pattern in ipairs(given.keep or {}) do
    local names_source = lists.any(sources, function(source)
      return needs.keeps_source({ pattern }, source)
    end)
    if not names_source and not names_any(pattern, nameable.functions) then
      errors.warn("--keep '%s' names no source, and no function that the compiler keeps", pattern)
    end
  end
  for _, pattern in ipairs(patterns.idle_withouts(given.without or {}, nameable)) do
    errors.warn("--without '%s' names no edit; --print-space lists them", pattern)
  end
end

return patterns
