--- One of liblope's sessions, with what only Lua knows: clang's target, the edits, and how a candidate is built.
local Plan = require("lope.plan")
local batches = require("lope.batches")
local behaviour = require("lope.llvm.behaviour")
local build = require("lope.llvm.build")
local candidates = require("lope.candidates")
local commandline = require("lope.llvm.commandline")
local configured = require("lope.llvm.configured")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local native = require("lope.native")
local summary = require("lope.llvm.summary")
local text = require("lope.util.text")
local unsound = require("lope.llvm.unsound")

---@class lope.LlvmSession: lope.BackendSession
---@field service lope.LlvmService
---@field program lope.Program
---@field space lope.EditSpace
---@field tolerance number? For numbers in the output of a run.
---@field run_timeout number?
---@field targeted boolean? Whether the worker has been told the target and how to link.
local Session = setmetatable({}, native.Session)
Session.__index = Session

Session.CONTROLS = text.words([[
  llvm.apply_baseline_optimizations service.benchmark_cache.get_size_in_bytes
  service.benchmark_cache.get_max_size_in_bytes service.benchmark_cache.set_max_size_in_bytes
]])
for name in
  ([[
  runtimes_per_observation_count warmup_runs_count_per_runtime_observation buildtimes_per_observation_count
  time_limit_in_ms memory_limit_in_bytes target_cpu target_features target_abi memo trusted_pass
]]):gmatch("%S+")
do
  Session.CONTROLS = lists.join(Session.CONTROLS, { "llvm.get_" .. name, "llvm.set_" .. name })
end

---@param program lope.Program
local function warn_about(program)
  local name, module = program.benchmark.name, program.summary
  if module.assumed and not program.benchmark.in_dataset then
    errors.warn("%s names no target; assuming %s", name, module.triple)
  end
  local is_users_ir = program.benchmark:has("ir") and not program.benchmark.is_merged
  for _, defined in ipairs(is_users_ir and module.functions or {}) do
    if defined.traits.optnone then
      return errors.warn(
        "%s has optnone functions, which passes skip; make the IR with"
          .. " clang -Oz -Xclang -disable-llvm-passes -emit-llvm -c",
        name
      )
    end
  end
end

---@param service lope.LlvmService
---@param program lope.Program
---@param space lope.EditSpace
---@return lope.LlvmSession
function Session.start(service, program, space)
  program:load()
  local handle, why, kind = native.start(service, program.key, program.bitcode)
  if not handle then
    local benchmark = program.benchmark
    local cause = kind == "parse" and ("LLVM %d cannot read it as IR: "):format(core.llvm_major) or ""
    errors.fail("cannot load '%s': %s%s", benchmark.sources[1] or benchmark.uri, cause, why)
  end
  local self = setmetatable({ service = service, program = program, native = handle, space = space }, Session)
  if not program.summary then
    program.summary = summary.read(errors.expect(self.native:step({}, { service.indices.ModuleSummary }))[1])
    warn_about(program)
  end
  return self
end

--- Tells the backend the target and how to link, as far as the script has not.
---@private
function Session:send_target()
  local program = self.program
  local driver = errors.protect(program.driver, program) or {}
  local values = {
    target_cpu = driver.cpu,
    target_features = driver.features,
    target_abi = driver.abi,
    target_options = driver.options and table.concat(driver.options, "\n"),
    link_command = json.encode(program:link_command()),
    directory = program.benchmark.directory,
  }
  for name, value in pairs(values) do
    if self.native:control("llvm.get_" .. name, "") == "" then
      self.native:control("llvm.set_" .. name, value)
    end
  end
  self.targeted = true
end

--- Asking clang about the target waits until code is first generated.
function Session:index_of(name)
  local index = self.service.indices[name]
  if not self.targeted and self.service.observations[index].needs.code then
    self:send_target()
  elseif self.service.observations[index].needs.files then
    self.native:control("llvm.set_file_folder", fs.scratch().path) -- It goes even if the script calls os.exit.
  end
  return index
end

--- What a session of the C library alone needs to behave as this one does.
---@return { settings: table<string, string>, withheld: string[] }
function Session:portable()
  local settings, benchmark = {}, self.program.benchmark
  self:index_of("Object")
  for _, name in ipairs(text.words("target_cpu target_features target_abi target_options link_command directory")) do
    settings["llvm.set_" .. name] = self.native:control("llvm.get_" .. name, "")
  end
  local run = not benchmark.run_files and benchmark.run
  settings["llvm.set_run_command"] = run and json.encode(type(run) == "string" and text.split_command(run) or run)
    or nil
  local withheld = lists.filter(lists.pluck(self.service.action_spaces[1], "name"), function(name)
    return self.space:refusal(name)
  end)
  return { settings = settings, withheld = withheld }
end

---@return lope.Nameable
function Session:nameable()
  local functions, actions = lists.pluck(self.program.summary.functions, "name"), self.service.action_spaces[1]
  local edits = lists.keys(self.space:parameters().left_out)
  for _, name in ipairs(functions) do
    table.insert(edits, "passes:" .. name)
    table.insert(edits, "own:" .. name)
  end
  for _, step in ipairs(require("lope.llvm.per_function").steps) do
    table.insert(edits, "passes:" .. step.name)
  end
  for _, action in ipairs(actions) do
    table.insert(edits, action.name)
    table.insert(edits, "action:" .. action.name)
  end
  return { functions = functions, edits = edits }
end

function Session:tunables()
  return self.space:parameters()
end

function Session:permitted(action)
  return self.space:permitted(action)
end

function Session.cautions(_, candidate)
  return candidates.kind(candidate) == "sequence" and unsound.notes(candidate) or {}
end

function Session:auditor()
  return self.space:auditor()
end

--- How a candidate is built from the start.
---@param candidate table
---@return lope.Plan
function Session:plan(candidate)
  if candidates.kind(candidate) == "configuration" then
    return build.plan(self.program, self.space:design(candidate))
  end
  local passes = #candidate > 0 and commandline.pipeline(candidate) or "no-op-module"
  return build.plan(self.program, { stages = { { passes = passes, options = {}, attributes = {} } }, codegen = {} })
end

---@param candidate table
---@return boolean
local function is_configuration(candidate)
  return candidates.kind(candidate) == "configuration"
end

--- Makes one of the observations of configured.lua, for one candidate after another.
---@private
---@return lope.Batch
function Session:submit_in_turn(prepared, observation)
  local start = self:fork()
  return batches.serial(#prepared, function(i)
    local _ <close> = i == #prepared and errors.defer(function()
      start:close()
    end) or nil
    if is_configuration(prepared[i]) then
      return configured[observation](start, prepared[i])
    end
    local values, failures = batches.complete(start:submit({ prepared[i] }, observation))
    return values[1], failures[1]
  end)
end

function Session:submit(prepared, observation)
  if configured[observation] and lists.any(prepared, is_configuration) then
    return self:submit_in_turn(prepared, observation)
  end
  local submitted = lists.map(prepared, function(candidate)
    if self.program.profiles and require("lope.llvm.guided").is_wanted(candidate) then
      errors.fail("a configuration that follows a profile can be built only by a search for run time")
    end
    return is_configuration(candidate) and self:plan(candidate).settings or candidate
  end)
  return native.Session.submit(self, submitted, observation)
end

function Session.as_action(_, key, value)
  if key ~= "llvm.apply_baseline_optimizations" then
    return nil
  elseif not value:find("^%-O[z3]$") then
    errors.misuse("%s takes -Oz or -O3, not '%s'", key, value)
  end
  return ("default<%s>"):format(value:sub(2))
end

function Session:commandline(candidate)
  if candidates.kind(candidate) == "configuration" then
    return self:plan(candidate):recipe(Plan.OBJECT):commandline()
  end
  return commandline.format(self.program:opt(), candidate)
end

--- Steps that observe only counts are not verified. Asking for the IR's digest verifies them all.
function Session:verify()
  local values, info = self:step({}, { "IrSha1" })
  if not values and info.error_type == "invalid_ir" then
    errors.fail("cannot save the state: %s", info.error_details)
  end
end

Session.reference = behaviour.reference

function Session:check_behaviour(candidate)
  return behaviour.compare(self, self, candidate)
end

function Session.objective(_, name, env)
  local make = require("lope.llvm.objectives")[name]
  return make and make(env)
end

return Session
