--- The observations of a configuration that workers cannot make, since they link only a session's own module.
local Plan = require("lope.plan")
local batches = require("lope.batches")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")

--- A configuration's object, and its linked program if it links.
---@param session lope.LlvmSession
---@param configuration lope.Configuration
---@return string? object
---@return string|lope.Failure|nil program Or why there is no object.
local function build(session, configuration)
  local objects, failures = batches.complete(session:submit({ configuration }, "Object"))
  if failures[1] then
    return nil, failures[1]
  end
  local scratch <close> = fs.scratch()
  local path = not session.program:cannot_link() and session.program:link(objects[1], scratch.path)
  return objects[1], path and fs.read(path) or nil
end

---@type table<string, fun(session: lope.LlvmSession, configuration: lope.Configuration): any, any>
local configured = {}

function configured.CpuInfo(session)
  return errors.expect(session:step({}, { "CpuInfo" }))[1]
end

function configured.IsBuildable(session, configuration)
  local built, program = build(session, configuration)
  return built ~= nil and program ~= nil
end

function configured.TextSizeBytes(session, configuration)
  local built, program = build(session, configuration)
  if not built then
    return nil, program
  end
  return object.read(program --[[@as string?]] or built).text
end

--- As for actions, it times the way from the optimised module to the program.
function configured.Buildtime(session, configuration)
  local times = {}
  if not configured.IsBuildable(session, configuration) then
    return times
  end
  local scratch <close> = fs.scratch()
  local recipe = session.program:linked(session:plan(configuration))
  errors.expect(recipe:run(scratch.path))
  for i, step in ipairs(recipe.steps) do
    if step.yields == Plan.BITCODE then
      recipe.steps = lists.slice(recipe.steps, i + 1)
      break
    end
  end
  for i = 1, tonumber(session:control("llvm.get_buildtimes_per_observation_count", "")) do
    local started = core.clock()
    errors.expect(recipe:run(scratch.path))
    times[i] = core.clock() - started
  end
  return times
end

return configured
