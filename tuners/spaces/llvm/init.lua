--- The llvm environment's compiler: liblope's sessions, with the spaces that they offer.
local EditSpace = require("lope.llvm.edit_space")
local Program = require("lope.llvm.program")
local Session = require("lope.llvm.session")
local commandline = require("lope.llvm.commandline")
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local native = require("lope.native")
local offered = require("lope.llvm.observations")

local llvm = { LEVEL = "-Oz" }

llvm.OPTIONS = {
  time_limit = "positive?",
  memory_limit = "count?",
  level = "string?",
  keep = "strings?",
  without = "strings?",
  tolerance = "positive?",
  run_timeout = "positive?",
}

---@class lope.LlvmService: lope.Service
---@field offered lope.ObservationSpace[]
---@field default_actions table<string, string> The name of each, by its text.
---@field legacy table<string, string>

--- Environments with the same number of jobs share workers and caches.
---@type table<integer, lope.LlvmService>
local services = {}

---@param jobs integer
---@return lope.LlvmService
function llvm.service(jobs)
  if services[jobs] then
    return services[jobs]
  end
  local service = native.service(jobs, "llvm")
  local action_spaces = service.action_spaces
  local legacy, default_actions = {}, {}
  for _, space in ipairs(action_spaces) do
    for _, action in ipairs(space) do
      action.text = core.pipeline(action.text) or "no-op-module" -- Not a pass of this LLVM.
      legacy[action.name] = space.name == "PassesAll" and action.text or nil
    end
  end
  for _, action in ipairs(action_spaces[1]) do
    default_actions[action.text] = action.name
  end
  services[jobs] = lists.merge(
    service,
    { offered = offered(service.observations), legacy = legacy, default_actions = default_actions }
  )
  return services[jobs]
end

--- By level, then by benchmark. A benchmark is compiled once for as long as somebody holds it.
local programs = { ["-Oz"] = setmetatable({}, { __mode = "k" }), ["-O3"] = setmetatable({}, { __mode = "k" }) }

---@param options table
---@return lope.Compiler
function llvm.compiler(options)
  local service, level = llvm.service(options.jobs), options.level or llvm.LEVEL
  local known = programs[level]
  if not known then
    errors.misuse("lope.make: 'level' must be -Oz or -O3, not '%s'", level)
  end
  if options.keep then
    known = setmetatable({}, { __mode = "k" })
  end
  local function program_of(benchmark)
    known[benchmark] = known[benchmark] or Program.new(benchmark, level, options.keep)
    return known[benchmark]
  end
  local edit_spaces = setmetatable({}, { __mode = "k" })
  return {
    name = "llvm",
    version = service.runtime:version(),
    jobs = options.jobs,
    action_spaces = service.action_spaces,
    observations = service.offered,
    rewards = service.rewards,
    objectives = { "size", "instcount", "runtime" },
    action = function(text)
      if service.legacy[text] then
        return service.legacy[text]
      end
      local default = service.action_spaces[1]
      local names = lists.pluck(default, "name")
      local listed = default[lists.index(names)[text]]
      return commandline.normalise(listed and listed.text or text, names)
    end,
    parse = function(line)
      return (commandline.parse(line, service.legacy))
    end,
    warm_up = function(benchmark, objective)
      if (objective or "size") == "size" and not benchmark:has("ir") then
        return program_of(benchmark):baseline()
      end
    end,
    start = function(benchmark)
      local program = program_of(benchmark)
      edit_spaces[benchmark] = edit_spaces[benchmark] or EditSpace.new(program, service.default_actions, options)
      local session = Session.start(service, program, edit_spaces[benchmark])
      session.tolerance, session.run_timeout = options.tolerance, options.run_timeout
      if options.time_limit then
        session:control("llvm.set_time_limit_in_ms", tostring(math.ceil(options.time_limit * 1000)))
      end
      if options.memory_limit then
        session:control("llvm.set_memory_limit_in_bytes", ("%d"):format(options.memory_limit))
      end
      return session
    end,
  }
end

return llvm
