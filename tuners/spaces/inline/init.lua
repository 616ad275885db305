--- The llvm-inline environment: one step for each call site that LLVM's inliner asks about at -Oz.
local Channel = require("lope.inline.channel")
local Module = require("lope.inline.module")
local Session = require("lope.inline.session")
local cache = require("lope.util.cache")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local llvm = require("lope.llvm")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

local inline = {}

inline.OPTIONS = {
  time_limit = "positive?",
  memory_limit = "count?",
  keep = "strings?",
  tolerance = "positive?",
  run_timeout = "positive?",
}

local ACTIONS = { name = "Decisions", { name = "keep", text = "keep" }, { name = "inline", text = "inline" } }

--- The names of this LLVM's features, which it states at the start of any compilation.
---@return string[]
local function feature_names()
  local clang = tools.find("clang")
  local key = "inliner features " .. cache.identity(clang)
  local known = cache.get(key)
  if not known then
    local channel <close> = Channel.open({
      clang = { clang, "-Oz", "-w" },
      module = "define void @empty() { ret void }",
      directory = "/",
      time_limit = Module.TIME_LIMIT,
      memory_limit = Module.MEMORY_LIMIT,
    })
    known = table.concat(errors.expect(channel.labels, clang .. " has no interactive inliner"), " ")
    cache.put(key, known)
  end
  return text.words(known)
end

---@param labels string[]
---@return lope.ObservationSpace[]
local function observations(labels)
  local spaces = {
    { name = "Features", type = "integer", shape = { #labels }, labels = labels },
    { name = "FeaturesDict", type = "table" },
    { name = "DefaultAction", type = "string" },
    { name = "IsDone", type = "boolean" },
    { name = "size", type = "integer" },
    { name = "SizeAtEnd", type = "integer" },
    { name = "SizeByFunction", type = "table" },
    { name = "Object", type = "bytes" },
    { name = "Ir", type = "string" },
    { name = "Bitcode", type = "bytes" },
    { name = "Assembly", type = "string" },
  }
  return lists.map(spaces, function(space)
    return lists.merge({ shape = {}, deterministic = true, platform_dependent = true }, space)
  end)
end

---@param options table
---@return lope.Compiler
function inline.compiler(options)
  local labels, modules = feature_names(), setmetatable({}, { __mode = "k" })
  local passes = llvm.compiler(lists.merge(options, { memory_limit = false, time_limit = false }))
  return {
    name = "llvm-inline",
    version = passes.version,
    jobs = options.jobs,
    action_spaces = { ACTIONS },
    observations = observations(labels),
    rewards = {
      { name = "size", cost = "SizeAtEnd", deterministic = true, platform_dependent = true },
      { name = "SizeEachStep", cost = "size", deterministic = true, platform_dependent = true },
    },
    objectives = { "size" },
    action = function(action)
      return lists.index(lists.pluck(ACTIONS, "name"))[action] and action or nil
    end,
    parse = text.words,
    start = function(benchmark)
      if not modules[benchmark] then
        local session = passes.start(benchmark) --[[@as lope.LlvmSession]]
        modules[benchmark] = Module.new(session, options)
      end
      return Session.start(modules[benchmark], labels, options.jobs)
    end,
  }
end

return inline
