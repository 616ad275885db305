--- What a search may do to one program: its edits and default actions, less those that are unsafe for
--- it or that the user has ruled out. Each part is made when it is first needed.
local Auditor = require("lope.safety.auditor")
local Protection = require("lope.llvm.protection")
local audit = require("lope.safety.audit")
local edits = require("lope.llvm.edits")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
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

---@return lope.Protection
function EditSpace:protection()
  if not self.made.protection then
    local keeps_all = lists.any(self.program.benchmark.sources, function(source)
      return needs.keeps_source(self.keep, source)
    end)
    self.made.protection = Protection.new(self.program.summary, keeps_all and { "*" } or self.keep)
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
---@return lope.Plan
function EditSpace:plan(configuration)
  return edits.plan(configuration, self.program, self:protection())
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
