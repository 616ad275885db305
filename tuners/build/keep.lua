--- Matches the patterns of --keep with the sources and functions of a project or an image.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local object = require("lope.object")
local text = require("lope.util.text")

---@class lope.Keep
---@field private patterns string[]
---@field private matched table<string, boolean> Those that have named something.
local Keep = {}
Keep.__index = Keep

---@param patterns string[]?
---@return lope.Keep
function Keep.new(patterns)
  return setmetatable({ patterns = patterns or {}, matched = {} }, Keep)
end

--- The functions that a unit's source defines, those that are always inlined too.
---@param unit { command: lope.Command }
---@return string[]
function Keep.functions_of(unit)
  local flags = lists.join(compiler_flags.without_precompiled(unit.command.flags), { "-O0", "-fno-lto", "-g0" })
  local plain = errors.protect(command.compile, unit.command, flags)
  -- Some inline assembly compiles only when optimised.
  plain = plain or errors.protect(command.compile, unit.command, lists.join(flags, { "-O1", "-fno-inline" }))
  return plain and lists.keys(object.read(plain).functions) or {}
end

--- Notes which patterns name a unit's source or its functions.
---@param unit { command: lope.Command }
---@return string? why The reason, if the whole unit must stay as it is because one of its functions must.
function Keep:match(unit)
  local names, has_kept = self.patterns[1] and Keep.functions_of(unit) or {}, false
  for _, pattern in ipairs(self.patterns) do
    local names_function = lists.any(names, function(name)
      return text.matches_glob(name, { pattern })
    end)
    if names_function or needs.keeps_source({ pattern }, unit.command.source) then
      self.matched[pattern], has_kept = true, has_kept or names_function
    end
  end
  if not has_kept then
    return nil
  end
  -- One function can be spared only where the rest of its unit keeps its level, and takes no flags.
  if compilers.family(unit.command) ~= "clang" or command.level(unit.command) ~= compilers.LEVELS.clang then
    return "--keep names one of its functions"
  end
end

--- Warns of each pattern that has named nothing.
---@param whole string "image" or "project".
function Keep:warn_of_idle(whole)
  for _, pattern in ipairs(self.patterns) do
    if not self.matched[pattern] then
      errors.warn("--keep '%s' names no source or function of the %s", pattern, whole)
    end
  end
end

return Keep
