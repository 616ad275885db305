--- One of liblope's sessions, with what needs the stock tools: targets, linking and running.
local check = require("lope.util.check")
local commandline = require("lope.llvm.commandline")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local runner = require("lope.runner")
local summary = require("lope.llvm.summary")
local text = require("lope.util.text")

---@class lope.LlvmSession: lope.Session
---@field service lope.LlvmService
---@field program lope.Program
---@field space lope.EditSpace
---@field native lope.NativeSession
---@field counts table<string, integer> The session parameters that concern running.
---@field tolerance number? For numbers in the output of a run.
---@field run_timeout number?
---@field targeted boolean? Whether the worker has been told the CPU.
---@field built { path: string, seconds: number, hash: string, folder: table }?
local Session = {}
Session.__index = Session

local LEAST_COUNTS = {
  runtimes_per_observation_count = 1,
  warmup_runs_count_per_runtime_observation = 0,
  buildtimes_per_observation_count = 1,
}

local PARAMETERS = text.words([[
  llvm.apply_baseline_optimizations service.benchmark_cache.get_size_in_bytes
  service.benchmark_cache.get_max_size_in_bytes service.benchmark_cache.set_max_size_in_bytes
]])
for _, name in ipairs(lists.join(lists.keys(LEAST_COUNTS), { "time_limit_in_ms", "memory_limit_in_bytes" })) do
  PARAMETERS = lists.join(PARAMETERS, { "llvm.get_" .. name, "llvm.set_" .. name })
end

---@param program lope.Program
local function warn_about(program)
  local name, module = program.benchmark.name, program.summary
  if module.assumed and not program.benchmark.in_dataset then
    errors.warn("%s names no target; assuming %s", name, module.triple)
  end
  for _, defined in ipairs(program.benchmark:has("ir") and module.functions or {}) do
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
  local native, why, kind = service.runtime:start(program.key)
  if kind == "unknown_benchmark" then
    errors.expect(service.runtime:add_benchmark(program.key, program.bitcode))
    native, why, kind = service.runtime:start(program.key)
  end
  if kind == "interrupted" then
    error("interrupted", 0)
  elseif not native then
    local benchmark = program.benchmark
    local cause = kind == "parse" and ("LLVM %d cannot read it as IR: "):format(core.llvm_major) or ""
    errors.fail("cannot load '%s': %s%s", benchmark.sources[1] or benchmark.uri, cause, why)
  end
  local self = setmetatable({ service = service, program = program, native = native, space = space }, Session)
  self.counts = lists.merge(LEAST_COUNTS)
  if not program.summary then
    program.summary = summary.read(errors.expect(self.native:step({}, { service.indices.ModuleSummary }))[1])
    warn_about(program)
  end
  return self
end

--- An observation's index. Asking clang about the target waits until code is first generated.
---@private
---@param name string
---@return integer
function Session:index_of(name)
  local index = self.service.indices[name]
  if not self.targeted and self.service.observations[index].platform_dependent then
    for field, value in pairs(errors.protect(self.program.driver, self.program) or {}) do
      if field == "cpu" or field == "features" or field == "abi" then
        self.native:parameter("llvm.set_target_" .. field, value)
      end
    end
    self.targeted = true
  end
  return index
end

function Session:step(texts, observations)
  local indices = {}
  for i, name in ipairs(observations) do
    indices[i] = self:index_of(name)
  end
  local values, detail, kind = self.native:step(texts, indices)
  return values, values and { action_had_no_effect = detail } or { error_type = kind, error_details = detail }
end

function Session:undo(count)
  assert(self.native:undo(count))
end

function Session:fork()
  local copy = lists.merge(self, { native = errors.expect(self.native:fork()), counts = lists.merge(self.counts) })
  copy.built = nil
  return setmetatable(copy, Session)
end

function Session:close()
  self.native:close()
  if self.built then
    self.built.folder:close()
  end
end

function Session:parameters()
  return self.space:parameters()
end

function Session:permitted(action)
  return self.space:permitted(action)
end

function Session:auditor()
  return self.space:auditor()
end

--- How the stock tools would build a candidate from the start.
---@param candidate table
---@return lope.Plan
function Session:plan(candidate)
  if parameters.is_configuration(candidate) then
    return self.space:plan(candidate)
  end
  local passes = #candidate > 0 and commandline.pipeline(candidate) or "no-op-module"
  return { { passes = passes, options = {}, attributes = {} }, codegen = {} }
end

---@private
---@param plan lope.Plan
---@return table
function Session:settings(plan)
  local settings = { build = true }
  local function add(key, values)
    for _, value in ipairs(values) do
      settings[#settings + 1], settings[#settings + 2] = key, value
    end
  end
  for _, stage in ipairs(plan) do
    add("option", stage.options)
    add("attribute", stage.attributes)
    add("passes", { stage.passes })
  end
  add("option", lists.join(self.program:driver().options, plan.codegen))
  return settings
end

function Session:submit(candidates, observation)
  local native = lists.map(candidates, function(candidate)
    return parameters.is_configuration(candidate) and self:settings(self:plan(candidate)) or candidate
  end)
  return errors.expect(self.native:submit(native, self:index_of(observation)))
end

function Session:parameter(key, value)
  local verb, name = key:match("^llvm%.([gs]et)_(.*)")
  if LEAST_COUNTS[name] then
    if verb == "set" then
      local count = value:find("^%d+$") and math.tointeger(tonumber(value))
      if not count or count < LEAST_COUNTS[name] then
        errors.misuse("%s needs a whole number from %d, not '%s'", key, LEAST_COUNTS[name], value)
      end
      self.counts[name] = count
    end
    return tostring(self.counts[name])
  end
  local reply, why, kind = self.native:parameter(key, value)
  if kind == "unknown_parameter" then
    check.unknown("session parameter", key, PARAMETERS)
  end
  return reply or errors.misuse("%s", why)
end

function Session:commandline(texts)
  local passes = #texts > 0 and { "-passes=" .. commandline.pipeline(texts) } or {}
  return text.command(lists.join(self.program:opt(), passes, { "input.bc", "-o", "output.bc" }))
end

--- Whether the program has a main function and a target whose executables this machine links.
---@return boolean
function Session:is_buildable()
  local program = self.program
  if program.links == nil then
    local scratch <close> = fs.scratch()
    program.links = not program:cannot_link() and program:link(program:baseline(), scratch.path) ~= nil
  end
  return program.links
end

--- The current state, linked. It is built again only when the object has changed.
---@param afresh boolean?
---@return { path: string, seconds: number }
function Session:executable(afresh)
  local started = core.clock()
  local values, info = self:step({}, { "Object" })
  local bytes = errors.expect(values, info.error_details)[1]
  if afresh or not self.built or self.built.hash ~= core.hash(bytes) then
    local folder = self.built and self.built.folder or fs.scratch()
    self.built = nil
    local path = errors.expect(self.program:link(bytes, folder.path))
    self.built = { path = path, folder = folder, hash = core.hash(bytes), seconds = core.clock() - started }
  end
  return self.built
end

--- What the baseline does when it runs.
---@return lope.Behaviour? reference
---@return string? why It cannot be run.
function Session:reference()
  local program = self.program
  local why = program:cannot_link() or program.benchmark.cannot_run
  if not program.reference and not why then
    local scratch <close> = fs.scratch()
    local path
    path, why = program:link(program:baseline(), scratch.path)
    if path then
      program.reference, why = errors.protect(runner.reference, program.benchmark, path, self.run_timeout)
    end
  end
  return program.reference, why
end

--- How an object's program differs from the baseline's, which can be run; nil if it does not.
---@param object string
---@return string?
function Session:difference(object)
  local program, reference = self.program, self.program.reference --[[@as lope.Behaviour]]
  local scratch <close> = fs.scratch()
  local path, why = program:link(object, scratch.path)
  local result = path and runner.run(program.benchmark, path, self.run_timeout or runner.patience(reference))
  local difference = result and runner.difference(result, reference, self.tolerance)
  return why or difference and difference.error_details
end

function Session:check_behaviour(candidate)
  local reference, why = self:reference()
  if not reference then
    return nil, why
  end
  local objects, failures = require("lope.spaces").complete(self:submit({ candidate }, "Object"))
  if failures[1] then
    return nil, failures[1].error_details
  end
  why = self:difference(objects[1])
  return not why, why
end

function Session.objective(_, name, env)
  local make = require("lope.llvm.objectives")[name]
  return make and make(env)
end

return Session
