--- Measures single functions of a module that a configuration has optimised.
---
--- A search by function tries thousands of settings, and to build the whole module for each would take
--- hours. But those settings act only after the module's optimiser. So the module is optimised once, and a
--- probe cuts out the functions that it names and generates code for those alone. Its cost does not grow
--- with the module.
---
--- A probe is only an estimate, since it misses what functions share, such as outlined code and constants.
--- That cannot make a result wrong: a tuner only chooses by probes, and each candidate is built whole.
local Plan = require("lope.plan")
local batches = require("lope.batches")
local build = require("lope.llvm.build")
local core = require("lope.core")
local designs = require("lope.llvm.designs")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local native = require("lope.native")
local per_function = require("lope.llvm.per_function")
local summary = require("lope.llvm.summary")

---@class lope.Prober
---@field private session lope.LlvmSession
---@field private base lope.Configuration
---@field private module lope.ModuleSummary Of the optimised module.
---@field private native lope.NativeSession On that module, without its debug information.
---@field private hash string Of that module.
---@field private positions table<string, integer> Of its functions.
---@field private instructions integer
---@field private callers table<string, string[]>
local Prober = {}
Prober.__index = Prober

--- A function is cut out of the module in rounds, each keeping one part in so many. Every round's
--- module is cached, so all the functions together cost a few readings of the whole.
local FAN_OUT = 8

--- What the optimiser would go on to do to a caller after inlining.
local AFTER_INLINING = "always-inline,function(sroa,early-cse<memssa>,jump-threading,correlated-propagation,"
  .. "instcombine,simplifycfg<hoist-common-insts;sink-common-insts>,gvn<no-pre;no-load-pre>,dse,adce,instcombine)"

---@param session lope.LlvmSession
---@param base lope.Configuration
---@return lope.Prober
function Prober.new(session, base)
  local program, service = session.program, session.service
  local plan = Plan.new(program.benchmark.directory)
  local whole = session.space:design(designs.without_late_traits(base))
  local optimised = build.add_optimiser(plan, program, Plan.PROGRAM, { stages = whole.stages, codegen = {} })
  plan:add("isolate", "bare.bc", { input = { build.add_discard(plan, program, optimised) }, symbol = { "*" } })
  local made, failures = batches.complete(native.Session.submit(session, { plan.settings }, "Bitcode"))
  if not made[1] then
    errors.fail("%s", failures[1].error_details)
  end
  local hash = core.hash(made[1])
  local handle = errors.expect(native.start(service, hash, made[1]))
  session:index_of("Object")
  for _, name in ipairs({ "cpu", "features", "abi" }) do
    handle:control("llvm.set_target_" .. name, session:control("llvm.get_target_" .. name, ""))
  end
  local module = summary.read(errors.expect(handle:step({}, { service.indices.ModuleSummary }))[1])
  local callers, instructions = {}, 1
  for _, caller in ipairs(module.functions) do
    instructions = instructions + caller.instructions
    for _, name in ipairs(lists.keys(lists.index(caller.calls))) do
      callers[name] = lists.join(callers[name] or {}, { caller.name })
    end
  end
  local positions = lists.index(lists.pluck(module.functions, "name"))
  local fields = { session = session, base = base, module = module, native = handle, positions = positions }
  return setmetatable(lists.merge(fields, { hash = hash, callers = callers, instructions = instructions }), Prober)
end

--- A lope.Objective's `prober`. Each one that it makes closes the one before.
---@param session lope.LlvmSession
---@return fun(base: lope.Configuration): lope.Prober
function Prober.maker(session)
  local last ---@type lope.Prober?
  return function(base)
    if last then
      last:close()
    end
    last = nil
    last = Prober.new(session, base)
    return last
  end
end

--- The functions that are left once the module is optimised, and what each may be given.
---@return lope.FunctionInfo[]
function Prober:functions()
  local space, original = self.session.space, self.session.program.summary.by_name
  return lists.gather(self.module.functions, function(defined)
    if not original[defined.name] then
      return nil
    end
    local callers = self.callers[defined.name] or {}
    local is_enclosed = original[defined.name].traits.internal and not defined.traits.addressed
    return lists.merge(space:choices(original[defined.name], defined), {
      name = defined.name,
      instructions = defined.instructions,
      has_loops = defined.traits.loops ~= nil,
      callers = callers,
      can_vanish = is_enclosed and callers[1] ~= nil and not lists.index(callers)[defined.name],
    })
  end)
end

--- The instructions that a probe generates code for, as a share of the module's.
---@param probe lope.Probe
---@return number
function Prober:share(probe)
  local its = 0
  for _, name in ipairs(lists.join({ probe.of }, probe.inlined and self.callers[probe.of] or {})) do
    its = its + self.module.by_name[name].instructions
  end
  return its / self.instructions
end

--- Adds the steps that cut some functions out of the module.
---@private
---@param plan lope.Plan
---@param names string[]
---@return string bitcode
function Prober:add_isolation(plan, names)
  local functions, input = self.module.functions, Plan.PROGRAM
  local low, high = math.huge, 0
  for _, name in ipairs(names) do
    low, high = math.min(low, self.positions[name]), math.max(high, self.positions[name])
  end
  local span = #functions // FAN_OUT
  while span >= FAN_OUT // 2 and (low - 1) // span == (high - 1) // span do
    local first = (low - 1) // span * span + 1
    local kept = lists.pluck(lists.slice(functions, first, first + span - 1), "name")
    input = plan:add("isolate", ("within%d.bc"):format(span), { input = { input }, symbol = kept })
    span = span // FAN_OUT
  end
  return plan:add("isolate", "alone.bc", { input = { input }, symbol = names })
end

---@private
---@param probe lope.Probe
---@return lope.Plan
function Prober:plan(probe)
  local name, program, space = probe.of, self.session.program, self.session.space
  if not self.positions[name] then
    errors.misuse("there is no function '%s' among those that run:functions gave", name)
  end
  local settings = space:parameters():check(probe.settings or {})
  local function setting(key)
    if (probe.settings or {})[key] ~= nil then
      return settings[key]
    end
    return self.base[key]
  end

  local plan = Plan.new(program.benchmark.directory)
  local names = probe.inlined and self.callers[name] or { name }
  local input = self:add_isolation(plan, probe.inlined and lists.join({ name }, names) or names)
  ---@type lope.Design
  local design = { stages = {}, codegen = designs.chosen_options(self.base, "codegen:") }
  if probe.inlined ~= nil then
    local inlines = probe.inlined and { name .. ",alwaysinline" } or {}
    local options = { ("-force-remove-attribute=%s:noinline"):format(name) }
    design.stages = { { passes = "forceattrs," .. AFTER_INLINING, attributes = inlines, options = options } }
  else
    design.layers = per_function.design({ ["passes:" .. name] = setting("passes:" .. name) })
    design.codegen = setting("own:" .. name) and per_function.options(setting("own:" .. name)) or design.codegen
  end
  design.closing = designs.late_traits(setting, names, space:protection(), program.summary)
  input = build.add_optimiser(plan, program, input, design)
  if probe.inlined then
    input = plan:add("discard", "callers.bc", { input = { input }, symbol = { name } })
  end
  build.add_generator(plan, program, input, design.codegen, Plan.OBJECT)
  return plan
end

--- Text that is equal for two probes of a program only if they make the same object.
---@param probe lope.Probe
---@return string
function Prober:key(probe)
  return self.hash .. table.concat(self:plan(probe).settings, "\0")
end

--- Starts making the object of each probe.
---@param probes lope.Probe[]
---@return lope.Batch
function Prober:submit(probes)
  local plans = lists.map(probes, function(probe)
    return self:plan(probe).settings
  end)
  return errors.expect(self.native:submit(plans, self.session.service.indices.Object))
end

function Prober:close()
  self.native:close()
end

return Prober
