--- Finds an environment's compiler by its name or its declaration.
local Env = require("lope.env")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

local environments = {}

local modules = { llvm = "lope.llvm", gcc = "lope.flags.gcc", clang = "lope.flags.clang", nvcc = "lope.flags.nvcc" }

--- CompilerGym's ids: a compiler with its spaces chosen.
local ids = { ["llvm-v0"] = { "llvm", { action_space = "PassesAll" } }, ["gcc-v0"] = { "gcc", {} } }
for short, reward in pairs({ ic = "IrInstructionCountOz", codesize = "ObjectTextSizeOz" }) do
  for prefix, observation in pairs({ [""] = false, ["autophase-"] = "Autophase", ["ir-"] = "Ir" }) do
    ids[("llvm-%s%s-v0"):format(prefix, short)] =
      { "llvm", { action_space = "PassesAll", observation_space = observation, reward_space = reward } }
  end
end

--- The built-in environments, then CompilerGym's ids.
---@return string[]
function environments.names()
  return lists.join({ "llvm", "gcc", "clang", "nvcc" }, lists.keys(ids))
end

--- Makes an environment. Nothing is compiled until it is first used.
---@param name string|table|nil A name, the path of a Lua file, or what such a file returns.
---@param options table?
---@return lope.Env
function environments.make(name, options)
  name, options = name or "llvm", options or {}
  if type(options) ~= "table" then
    errors.misuse("lope.make: the options must be a table")
  elseif ids[name] then
    name, options = ids[name][1], lists.merge(ids[name][2], options)
  end
  local module, declaration, origin = modules[name], name, nil
  if not module then
    if type(name) ~= "table" then
      origin = tostring(name):find("%.lua$") and name or check.unknown("environment", name, environments.names())
      declaration = fs.run_lua(origin)
    end
    module = type(declaration) == "table" and (declaration.step or declaration.actions) and "lope.scripted"
      or "lope.flags.custom"
  end
  local kind = require(module)
  check.fields(options, lists.merge(Env.EPISODE_OPTIONS, { jobs = "count?" }, kind.OPTIONS), "lope.make")
  options = lists.merge(options, { jobs = math.tointeger(options.jobs) or core.cores() })
  if options.jobs > 1024 then
    errors.misuse("at most 1024 jobs can run at once, not %d", options.jobs)
  end
  local env = Env.new(kind.compiler(options, declaration, origin), options)
  env.origin = origin and fs.absolute(origin)
  return env
end

return environments
