--- The flags that a recipe stands for with gcc.
local Auditor = require("lope.safety.auditor")
local audit = require("lope.safety.audit")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local discovery = require("lope.flags.discovery")
local errors = require("lope.util.errors")
local gcc = require("lope.flags.gcc")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local survey = require("lope.safety.survey")

local gcc_unit = {}

--- The user's flags, with those of some edits in place of their level. Theirs come last, and so win.
---@param space lope.Parameters
---@param edits lope.Configuration
---@param theirs string[]
---@return string[]
function gcc_unit.with_edits(space, edits, theirs)
  return lists.join({ "-Os" }, discovery.flags(edits, space), compiler_flags.without(theirs, compiler_flags.levels))
end

--- As `with_edits`, for edits from a tuning file: each must be an optimisation that this gcc lists.
---@param parsed { compiler: string, directory: string }
---@param edits table<string, any>
---@param theirs string[]
---@param hazards lope.Hazards?
---@return string[]
function gcc_unit.flags(parsed, edits, theirs, hazards)
  local options = gcc.listed(compilers.locate(parsed.compiler, parsed.directory), "-Os")
  options = lists.filter(options, function(option)
    return edits[option.name] ~= nil
  end)
  local space = discovery.space(options)({}, needs.judge({ hazards = hazards or {}, flags = theirs, without = {} }))
  local fault = space:fault(edits)
  if fault then
    errors.fail("%s", fault)
  end
  return gcc_unit.with_edits(space, space:check(edits), theirs)
end

--- The flags for a unit that is not what was tuned: less those that it now rules out, and audited.
---@param parsed lope.Command
---@param edits table<string, any>
---@return string[]
function gcc_unit.audited_flags(parsed, edits)
  local function compile(flags)
    return command.compile(parsed, lists.join(flags, { "-fno-lto", "-g0" }))
  end
  local auditor = Auditor.new(compile(parsed.flags), { freestanding = audit.is_freestanding(parsed.flags) })
  local hazards = survey.hazards(auditor:listing(), nil, { flags = parsed.flags, sources = {} }, {})
  hazards.fixed_inlining = hazards.fixed_inlining or survey.fixed_inlining(parsed)
  local flags = gcc_unit.flags(parsed, edits, parsed.flags, hazards)
  local fault = auditor:fault(compile(flags))
  if fault then
    errors.fail("the audit refuses it, as %s", fault)
  end
  return flags
end

return gcc_unit
