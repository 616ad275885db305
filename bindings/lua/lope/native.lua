--- A backend of the C library as a lope.Compiler: the llvm environment's base, and all that a backend
--- from a shared library needs.
local bare_session = require("lope.bare_session")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local native = { OPTIONS = { argument = "string?" } }

--- A runtime, with its spaces.
---@class lope.Service
---@field runtime lope.Runtime
---@field name string
---@field action_spaces lope.ActionList[]
---@field observations lope.ObservationSpace[]
---@field rewards lope.RewardSpace[]
---@field indices table<string, integer> Where each observation is in its list.

---@param jobs integer
---@param backend string A name, or the path of a shared library.
---@param argument string?
---@return lope.Service
function native.service(jobs, backend, argument)
  local runtime, name = errors.expect(core.runtime(jobs, backend, argument)), backend
  local action_spaces, observations, rewards = runtime:spaces()
  if backend:find("/") then
    name = fs.name(backend):gsub("%.so$", "")
  end
  return {
    runtime = runtime,
    name = name,
    action_spaces = action_spaces,
    observations = observations,
    rewards = rewards,
    indices = lists.index(lists.pluck(observations, "name")),
  }
end

--- Starts a session on a program, which is added to the runtime's cache if it is not there.
---@param service lope.Service
---@param key string Names the program.
---@param program string
---@return lope.NativeSession? session
---@return string? message
---@return string? status
function native.start(service, key, program)
  local session, why, status = service.runtime:start(key)
  if status == "unknown_benchmark" then
    errors.expect(service.runtime:add_benchmark(key, program))
    session, why, status = service.runtime:start(key)
  end
  if status == "interrupted" then
    errors.interrupt()
  end
  return session, why, status
end

---@class lope.BackendSession: lope.Session
---@field service lope.Service
---@field native lope.NativeSession
local Session = lists.merge(bare_session)
Session.__index = Session
native.Session = Session

--- The keys of its session parameters, as far as they are known, for suggestions.
Session.CONTROLS = {}

---@param name string An observation's.
---@return integer
function Session:index_of(name)
  return self.service.indices[name]
end

function Session:step(texts, observations)
  local indices = {}
  for i, name in ipairs(observations) do
    indices[i] = self:index_of(name)
  end
  local values, info, status = self.native:step(texts, indices)
  if not values then
    return nil, { error_type = status, error_details = info }
  end
  return values, info
end

function Session:undo(count)
  errors.expect(self.native:undo(count))
end

function Session:fork()
  return setmetatable(lists.merge(self, { native = errors.expect(self.native:fork()) }), getmetatable(self))
end

function Session:close()
  self.native:close()
end

function Session:submit(prepared, observation)
  return errors.expect(self.native:submit(prepared, self:index_of(observation)))
end

function Session:control(key, value)
  local reply, why, status = self.native:control(key, value)
  if status == "unknown_parameter" then
    check.unknown("session parameter", key, self.CONTROLS)
  elseif not reply then
    errors.misuse("%s", why)
  end
  return reply
end

--- What a backend is given of a benchmark: the text of its one source. The backend "lua" resolves
--- benchmarks by itself, and is given the URI.
---@param service lope.Service
---@param benchmark lope.Benchmark
---@return string
local function program_of(service, benchmark)
  if service.name == "lua" then
    return "uri " .. benchmark.uri
  elseif #benchmark.sources > 1 then
    errors.fail("the backend %s takes one source, and %s has %d", service.name, benchmark.name, #benchmark.sources)
  end
  return benchmark.text or fs.read(fs.absolute(benchmark.sources[1], benchmark.directory))
end

---@param options { jobs: integer, argument: string? }
---@param backend string
---@return lope.Compiler
function native.compiler(options, backend)
  local service = native.service(options.jobs, backend, options.argument)
  return {
    name = service.name,
    version = service.runtime:version(),
    jobs = options.jobs,
    action_spaces = service.action_spaces,
    observations = service.observations,
    rewards = service.rewards,
    objectives = lists.pluck(service.rewards, "cost"),
    action = function(action)
      return action -- The backend knows what its states take.
    end,
    parse = function(line)
      return errors.expect(text.split_command(line))
    end,
    start = function(benchmark)
      local program = program_of(service, benchmark)
      local session, why = native.start(service, core.hash(program), program)
      if not session then
        errors.fail("cannot load '%s': %s", benchmark.name, why)
      end
      return setmetatable({ service = service, native = session }, Session)
    end,
  }
end

return native
