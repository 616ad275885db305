--- The setting `whole-program`, which makes every symbol but main local to the object. The compiler then
--- sees each use of a function, so it can inline one that is called once and specialise one for its arguments.
---
--- That is right only if nothing else in the executable refers to those symbols. A shared library that does
--- makes the linker export the symbol, which the baseline's executable shows. Whatever else could (another
--- object or archive, the start-up code, a call that the code generator adds, assembly, or a table that the
--- linker gathers from a section) rules the setting out.
local Auditor = require("lope.safety.auditor")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local library = require("lope.safety.library")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local object = require("lope.object")

local whole_program = {}

local NAME = "whole-program"

--- Its prior is set by judgement, as few of the training programs export anything.
local WEIGHT = 300

--- Patterns for the flags of a link, and for files among the flags.
local LINKED_MORE = lists.join(compiler_flags.of_kind("linking"), { "[^-]" })

--- Whether something outside the baseline's object may refer to its symbols.
---@param baseline string The object.
---@param timing lope.Timing
---@return boolean
local function may_be_referred_to(baseline, timing)
  local flags = lists.difference(timing.base.benchmark.flags, { "-lm", "-pthread" })
  local dynamic = lists.index(lists.pluck(object.layout(fs.read(timing.base.path)).dynamic_symbols, "name"))
  local function is_known_outside(name)
    return dynamic[name] or library.has(name) or name:find("^_[^Z]")
  end
  local layout = errors.expect(object.layout(baseline))
  local function is_placed(symbol)
    return symbol.section and listing.is_explicit(layout.sections[symbol.section].name, symbol.name)
  end
  return compiler_flags.find(flags, LINKED_MORE) ~= nil
    or lists.any(object.read(baseline).exports, is_known_outside)
    or lists.any(layout.symbols, is_placed)
end

--- Adds the parameter and its priors to those of a profile, where it is safe and could change anything.
---@param offer lope.Offer
---@param auditor lope.Auditor
---@param timing lope.Timing
---@param judge lope.Judge
function whole_program.add_to(offer, auditor, timing, judge)
  local exports = lists.difference(object.read(auditor.baseline).exports, { "main" })
  if not exports[1] or judge(NAME, true, true) or may_be_referred_to(auditor.baseline, timing) then
    return
  end
  table.insert(offer.parameters, {
    name = NAME,
    kind = "enum",
    values = { false, true },
    default = false,
    form = { "-fwhole-program" },
    description = "Makes every symbol but main local, so that the compiler sees all its uses.",
  })
  offer.priors.weights[NAME] = WEIGHT
  table.insert(offer.priors.portfolio, 1, NAME)
end

--- A function that audits a candidate's object, and lets it lose its exports if it has the setting.
---@param auditor lope.Auditor
---@return fun(bytes: string, candidate: table): string?
function whole_program.audit(auditor)
  local lenient = Auditor.new(auditor.baseline, lists.merge(auditor.options, { is_whole_program = true }))
  return function(bytes, candidate)
    return ((candidate[NAME] and lenient or auditor):fault(bytes))
  end
end

return whole_program
