--- What a search may do to one program: its edits and default actions, less those that are unsafe for
--- it or that the user has ruled out. Each part is made when it is first needed.
local Auditor = require("lope.safety.auditor")
local Protection = require("lope.llvm.protection")
local audit = require("lope.safety.audit")
local build = require("lope.llvm.build")
local edits = require("lope.llvm.edits")
local errors = require("lope.util.errors")
local graph = require("lope.util.graph")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local object = require("lope.object")
local text = require("lope.util.text")

---@class lope.EditSpace
---@field program lope.Program
---@field keep string[] Globs for sources and functions.
---@field without string[] Globs for edits.
---@field private actions table<string, string> The name of each default action, by its text.
---@field private permits table<string, string> What `permitted` has answered.
---@field private made { protection: lope.Protection?, parameters: lope.Parameters?, auditor: lope.Auditor? }
local EditSpace = {}
EditSpace.__index = EditSpace

local IDLE_ACTION = "no-op-module"

---@param program lope.Program
---@param actions table<string, string>
---@param options { keep: string[]?, without: string[]? }
---@return lope.EditSpace
function EditSpace.new(program, actions, options)
  return setmetatable({
    program = program,
    actions = actions,
    keep = options.keep or {},
    without = options.without or {},
    permits = {},
    made = {},
  }, EditSpace)
end

--- The functions that --keep names. One that the baseline has inlined away stands for its callers.
---@private
---@return table<string, any>
function EditSpace:kept_names()
  local program, kept = self.program, {}
  local named = lists.filter(program.summary.functions, function(defined)
    return text.matches_glob(defined.name, self.keep)
  end)
  if not named[1] then
    return kept
  end
  local surviving = object.read(program:baseline()).functions
  local callers = graph.reverse(lists.keys(program.summary.by_name), function(name)
    return program.summary.by_name[name].calls
  end)
  local holders = graph.reach(lists.pluck(named, "name"), function(name)
    return surviving[name] and {} or callers(name)
  end)
  for name in pairs(holders) do
    kept[name] = surviving[name]
  end
  return kept
end

---@return lope.Protection
function EditSpace:protection()
  if not self.made.protection then
    local protection = Protection.new(self.program.summary, self:kept_names())
    local source = lists.find(self.program.sources, function(path)
      return needs.keeps_source(self.keep, path)
    end)
    protection.hazards.kept_whole = source and source .. " is named by --keep"
    if not build.can_split(self.program.summary) then
      protection.hazards.kept_inseparable = protection.hazards.kept
    end
    self.made.protection = protection
  end
  return self.made.protection
end

---@private
---@return fun(name: string, value: any): string?
function EditSpace:judge()
  return needs.judge({ hazards = self:protection().hazards, flags = self.program.flags, without = self.without })
end

---@return lope.Parameters
function EditSpace:parameters()
  self.made.parameters = self.made.parameters or edits.parameters(self.program, self:protection(), self:judge())
  return self.made.parameters
end

---@param configuration lope.Configuration
---@return lope.Design
function EditSpace:design(configuration)
  local design, kept = edits.design(configuration, self.program, self:protection()), self:protection().kept
  if kept[1] and design.codegen[1] then
    design.parts = { { functions = lists.pluck(kept, "name"), codegen = {} } }
  end
  return design
end

--- The action, or an idle one where it is a default action that is withheld.
---@param action string Its text.
---@return string
function EditSpace:permitted(action)
  local name = self.actions[action]
  if name and not self.permits[action] then
    local why = text.matches_glob(name, self.without) and "--without names it" or self:judge()("action:" .. name, true)
    self.permits[action] = why and IDLE_ACTION or action
    if why then
      errors.warn("the action %s is left out: %s", name, why)
    end
  end
  return self.permits[action] or action
end

---@return lope.AuditOptions
function EditSpace:audit_options()
  return { freestanding = audit.is_freestanding(self.program.flags), handlers = self:protection().handlers }
end

---@return lope.Auditor
function EditSpace:auditor()
  self.made.auditor = self.made.auditor or Auditor.new(self.program:baseline(), self:audit_options())
  return self.made.auditor
end

return EditSpace
