--- Compares a candidate's machine code with the baseline's, and says why it may not take its place.
---
--- The problem. Most firmware cannot run where it is tuned, and nobody can prove two programs equal. Yet a program
--- relies on some things that the language does not promise and the optimiser does not know: that a function in RAM
--- calls nothing in flash, or that a tail call keeps the stack flat.
---
--- The idea. Each rule reads one such property from both files, and refuses a candidate that has lost what the
--- baseline had. This file runs the rules in order. Most of them are in the files beside it, by subject.
---
--- Why it is right. A rule needs no knowledge of what the program is meant to do, because the user's own build is the
--- standard. Each errs towards refusing, since that costs only bytes, and new code that cannot be read is refused
--- too. The audit is no proof of equality: docs/safety.md lists the rules, and what they leave out.
local compiler_flags = require("lope.compiler_flags")
local control = require("lope.safety.control")
local crossings = require("lope.safety.crossings")
local linkage = require("lope.safety.linkage")
local listing = require("lope.safety.listing")
local placement = require("lope.safety.placement")
local startup = require("lope.safety.startup")

---@class lope.AuditOptions
---@field freestanding boolean? No library will supply a new symbol.
---@field linkable table<string, any>? If given, exactly these may be new undefined symbols.
---@field handlers table<string, any>? Naked functions and handlers, whose code may not show what they are.
---@field only_called table<string, any>? Local functions whose address is never taken.
---@field discardable table<string, any>? Inline functions, of which each file that needs one has its own copy.
---@field is_linked_next boolean? The object's link is tried and audited too, which shows what it must define.
---@field prebuilt table<string, any>? The symbols of an image that come from machine code which the build has not made.
---@field is_whole_program boolean? Nothing outside the object refers to its symbols, but for main.
---@field image boolean? The files are linked, so unused symbols may come and go.
---@field regions lope.Region[]? The linker script's. Without them, they are inferred from the image's addresses.

--- A rule gives a fault and the function that it blames, or nothing.
---@alias lope.AuditRule fun(tuned: lope.Listing, baseline: lope.Listing, options: lope.AuditOptions): string?, string?

local audit = {}

--- Whether these flags build a program that may have no library.
---@param flags string[]
---@return boolean
function audit.is_freestanding(flags)
  return compiler_flags.find(flags, { "%-ffreestanding$", "%-nostdlib$", "%-nodefaultlibs$" }) ~= nil
end

--- The baseline's blind spot is known beforehand, and edits are withheld for it. A new one is not.
---@type lope.AuditRule
local function readable_file(tuned, baseline)
  return not baseline.blind_spot and tuned.blind_spot or nil
end

--- An instruction that LLVM does not know may be a call. It is safe only where the baseline has it too.
---@type lope.AuditRule
local function readable_functions(tuned, baseline)
  for _, routine in ipairs(tuned.routines) do
    local twin = routine.unreadable ~= "" and listing.counterpart(routine, tuned, baseline)
    if routine.unreadable ~= (twin and twin.unreadable or "") then
      return ("%s has an instruction that the audit cannot read"):format(routine.name), routine.name
    end
  end
end

--- Where two would refuse a file, the one with the plainer reason comes first.
---@type lope.AuditRule[]
local RULES = {
  readable_file,
  linkage.symbols,
  linkage.imports,
  linkage.undefined,
  startup.constructors,
  startup.entry,
  startup.vectors,
  startup.weak_defaults,
  readable_functions,
  placement.region_departures,
  placement.region_arrivals,
  placement.section_members,
  placement.section_order,
  crossings.region_calls,
  crossings.section_calls,
  crossings.region_constants,
  crossings.section_constants,
  crossings.region_constant_count,
  crossings.section_constant_count,
  crossings.region_pointers,
  crossings.section_pointers,
  placement.unread_code,
  control.handler_calls,
  control.gained_special_return,
  control.lost_special_return,
  control.tail_calls,
  control.recursion,
  control.landing_pads,
  control.return_thunk,
  control.unwind_tables,
}

--- Why `tuned` may not replace `baseline`, and the function that is to blame if one is; nil if it may.
---@type lope.AuditRule
function audit.fault(tuned, baseline, options)
  for _, rule in ipairs(RULES) do
    local fault, blamed = rule(tuned, baseline, options)
    if fault then
      return fault, blamed and listing.original(blamed)
    end
  end
end

return audit
