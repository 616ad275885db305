--- What a search may do to one program: its edits and default actions, less those that are unsafe for
--- it or that the user has ruled out. Each part is made when it is first needed.
local Auditor = require("lope.safety.auditor")
local Protection = require("lope.llvm.protection")
local audit = require("lope.safety.audit")
local build = require("lope.llvm.build")
local designs = require("lope.llvm.designs")
local edits = require("lope.llvm.edits")
local errors = require("lope.util.errors")
local graph = require("lope.util.graph")
local knobs = require("lope.llvm.knobs")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local object = require("lope.object")
local per_function = require("lope.llvm.per_function")
local text = require("lope.util.text")

---@class lope.EditSpace
---@field program lope.Program
---@field keep string[] Globs for sources and functions.
---@field without string[] Globs for edits.
---@field private actions table<string, string> The name of each default action, by its text.
---@field private permits table<string, string> What `permitted` has answered.
---@field private made table<string, any> The protection, the parameters, the auditor and what they need.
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
    local protection = Protection.new(self.program.summary, self:kept_names(), self.program.placed)
    local source = lists.find(self.program.sources, function(path)
      return needs.keeps_source(self.keep, path)
    end)
    protection.hazards.kept_whole = source and source .. " is named by --keep" or protection.hazards.kept_whole
    if not build.can_split(self.program.summary) then
      protection.hazards.inseparable = "the module cannot be split"
      protection.hazards.kept_inseparable = protection.hazards.kept
    end
    self.made.protection = protection
  end
  return self.made.protection
end

--- Says why an edit may not be used on this program.
---@return fun(name: string, value: any): string?
function EditSpace:judge()
  self.made.judge = self.made.judge
    or needs.judge({ hazards = self:protection().hazards, flags = self.program.flags, without = self.without })
  return self.made.judge
end

--- Each "-option=value" of the code generator that is on offer.
---@private
---@return string[]
function EditSpace:options()
  if not self.made.options then
    self.made.options = {}
    for _, parameter in ipairs(self:parameters()) do
      for _, value in ipairs(parameter.name:find("^codegen:") and lists.slice(parameter.values, 2) or {}) do
        table.insert(self.made.options, parameter.name:sub(#"codegen:" + 1) .. "=" .. value)
      end
    end
  end
  return self.made.options
end

--- Why a step or an option in the setting of one function may not be used; nil if it may.
---@private
---@param parameter lope.Parameter
---@param word string
---@return string?
function EditSpace:word_refusal(parameter, word)
  local defined, is_step = self.program.summary.by_name[parameter.part], parameter.name:find("^passes:")
  if not defined then
    return ("the program has no function %s"):format(parameter.part)
  elseif not is_step and word ~= per_function.NO_OPTIONS and not self.made.is_option[word] then
    return ("the option %s is not on offer for this program"):format(word)
  end
  return per_function.refusal(defined, is_step and word or nil, self:protection(), self:judge())
end

---@return lope.Parameters
function EditSpace:parameters()
  if not self.made.parameters then
    local space, known_options = edits.parameters(self.program, self:protection(), self:judge()), {}
    for _, option in ipairs(knobs.codegen) do
      for _, value in ipairs(option.values) do
        table.insert(known_options, option.name .. "=" .. value)
      end
    end
    function space.unlisted(name)
      return per_function.parameter(name, known_options)
    end
    function space.refuses_word(parameter, word)
      return self:word_refusal(parameter, word)
    end
    space.exempts = per_function.exemption
    function space.describes(name, value)
      return require("lope.llvm.descriptions").edit(name, value)
    end
    self.made.parameters = space
    self.made.is_option = lists.index(self:options())
    local steps = lists.filter(lists.pluck(per_function.steps, "name"), function(name)
      return not self:judge()("passes:" .. name, true)
    end)
    space.families = per_function.families(steps, self:options())
  end
  return self.made.parameters
end

--- What one function may be given.
---@param defined lope.DefinedFunction As the program has it.
---@param optimised lope.DefinedFunction As it is once the module is optimised.
---@return table fields Of a lope.FunctionInfo.
function EditSpace:choices(defined, optimised)
  local by_name, protection, judge = self:parameters().by_name, self:protection(), self:judge()
  local steps = lists.filter(per_function.steps, function(step)
    return (not step.only or optimised.traits[step.only])
      and not per_function.refusal(defined, step.name, protection, judge)
  end)
  local traits = lists.filter(designs.LATE_TRAITS, function(trait)
    return not trait.is_shared and by_name[("fn:%s:%s"):format(trait.name, defined.name)]
  end)
  return {
    steps = lists.pluck(steps, "name"),
    traits = lists.pluck(traits, "name"),
    options = per_function.refusal(defined, nil, protection, judge) and {} or self:options(),
    can_inline = by_name["fn:inline:" .. defined.name] ~= nil,
  }
end

---@param configuration lope.Configuration
---@return lope.Design
function EditSpace:design(configuration)
  local design, kept = designs.of(configuration, self.program, self:protection()), self:protection().kept
  design.layers, design.parts = per_function.design(configuration)
  if kept[1] and design.codegen[1] then
    table.insert(design.parts, { functions = lists.pluck(kept, "name"), codegen = {} })
  end
  -- Running passes on single functions takes the mark off those that had it from the start.
  local unoptimised = lists.gather(design.layers[1] and self.program.summary.functions or {}, function(defined)
    return defined.traits.optnone and defined.name .. ",optnone"
  end)
  design.closing = unoptimised[1] and { passes = "forceattrs", options = {}, attributes = unoptimised }
  return design
end

--- Why a default action is withheld; nil if it is not.
---@param name string
---@return string?
function EditSpace:refusal(name)
  if text.matches_glob(name, self.without) then
    return "--without names it"
  end
  return self:judge()("action:" .. name, true)
end

--- The action, or an idle one where it is a default action that is withheld.
---@param action string Its text.
---@return string
function EditSpace:permitted(action)
  local name = self.actions[action]
  if name and not self.permits[action] then
    local why = self:refusal(name)
    self.permits[action] = why and IDLE_ACTION or action
    if why then
      errors.warn("the action %s is left out: %s", name, why)
    end
  end
  return self.permits[action] or action
end

---@return lope.AuditOptions
function EditSpace:audit_options()
  local only_called = {}
  for _, defined in ipairs(self.program.summary.functions) do
    local stem = listing.stem(defined.name) -- Static functions of two units may share it.
    local is_only_called = defined.traits.internal ~= nil and not defined.traits.addressed
    only_called[stem] = is_only_called and only_called[stem] ~= false
  end
  return {
    freestanding = audit.is_freestanding(self.program.flags),
    handlers = self:protection().handlers,
    only_called = only_called,
  }
end

---@return lope.Auditor
function EditSpace:auditor()
  if not self.made.auditor then
    self.made.auditor = Auditor.new(self.program:baseline(), self:audit_options())
    if self:protection().blind_spot then
      self.made.auditor:warn_if_blind()
    end
  end
  return self.made.auditor
end

return EditSpace
