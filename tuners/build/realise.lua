--- Turns a step of the user's build, and the settings for it, into what is run in its place. The search,
--- `lope cc`, `--check` and `lope explain` all build through here, so what was measured is what ships.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local lists = require("lope.util.lists")
local relaxation = require("lope.build.relaxation")

--- How one unit is built. Without a role it takes LLVM's edits, or gcc's flags.
---
---   kept    as the user's command has it
---   apart   the same, but to machine code, since it must stay out of the merged module
---   merged  to unoptimised bitcode, for the merged module
---   flags   with the flags that its edits stand for
---@class lope.UnitSettings
---@field role ("kept"|"apart"|"merged"|"flags")?
---@field edits table<string, any>? None means the compiler's plain level for size.

--- How a link is run: the rung of the ladder, and the edits for the link and the code that it generates.
---@class lope.LinkSettings
---@field way "merged"|"link"|"units"
---@field edits table<string, any>?
---@field position lope.LinkPosition?
---@field choices string[]? The flags by which its units have ruled edits in or out.

local realise = {}

--- Whether a unit's edits are LLVM's, so that Lope runs its back end.
---@param parsed lope.Command
---@param settings lope.UnitSettings
---@return boolean
function realise.has_back_end(parsed, settings)
  return not settings.role and assert(compilers.identify(parsed)).family == "clang"
end

--- The flags of a unit's compilation. The user's come after those of the edits, and so win.
---@param parsed lope.Command
---@param settings lope.UnitSettings
---@param hazards lope.Hazards? What now rules edits out, where the unit has changed since they were found.
---@return string[]
function realise.flags(parsed, settings, hazards)
  if settings.role == "kept" then
    return parsed.flags
  elseif settings.role == "apart" then
    return lists.join(parsed.flags, { "-fno-lto" })
  end
  local theirs = compiler_flags.without_level(parsed.flags)
  if settings.role == "merged" then
    return lists.join(theirs, { "-Oz", "-flto=full", "-Xclang", "-disable-llvm-passes" })
  elseif realise.has_back_end(parsed, settings) then
    return lists.join(theirs, { "-Oz" })
  end
  return lists.join(require("lope.build.edit_flags").words(parsed, settings.edits or {}, hazards), theirs)
end

--- Whether a unit's settings ask for nothing but the user's own command.
---@param parsed lope.Command
---@param settings lope.UnitSettings
---@return boolean
function realise.is_unchanged(parsed, settings)
  local level = compilers.LEVELS[assert(compilers.identify(parsed)).family]
  local is_plain = (settings.role or "flags") == "flags" and not next(settings.edits or {})
  return settings.role == "kept" or is_plain and command.level(parsed) == level
end

--- What must change in a link.
---@param link lope.Link
---@param objects table<string, string|false> The tuned objects, where the link has the user's.
---@param settings lope.LinkSettings
---@param generate fun(): string Gives the path of the merged module's object.
---@return lope.LinkChanges
function realise.link(link, objects, settings, generate)
  if settings.way == "merged" then
    return require("lope.build.merged").replacing(link, objects, { generate() }, settings.position)
  end
  -- clang's LTO reads its settings from the bitcode, but gcc's takes some from the link.
  local is_gcc = compilers.is_gcc_link(link.command)
  local changes, edits = { objects = objects }, lists.merge(settings.edits or {})
  if edits[relaxation.PARAMETER] == "on" and not relaxation.settled_by(link.command) then
    changes.after, changes.relaxes = relaxation.flags(), true
  end
  edits[relaxation.PARAMETER] = nil
  if settings.way == "link" and is_gcc then
    changes.before = require("lope.build.edit_flags").words(link.command, edits)
  end
  return changes
end

return realise
