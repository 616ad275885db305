--- Settings for single functions, as the checks force them. A space does not list them, as they are too many.
local lists = require("lope.util.lists")
local per_function = require("lope.llvm.per_function")

local function_settings = {}

local MOST_MOVED = 3

--- What each function of the program may be given.
---@param env lope.Env
---@return lope.FunctionInfo[]
local function offers(env)
  local session = env:open() --[[@as lope.LlvmSession]]
  return lists.map(session.program.summary.functions, function(defined)
    return lists.merge(session.space:choices(defined, defined), { name = defined.name })
  end)
end

--- Each step, in every function that may take it; and each function, generated apart from the rest.
---@param env lope.Env
---@return table[]
function function_settings.singles(env)
  local by_step, moves = {}, {}
  for _, info in ipairs(offers(env)) do
    for _, step in ipairs(info.steps) do
      by_step[step] = lists.merge(by_step[step] or {}, { ["passes:" .. info.name] = step })
    end
    if info.options[1] then
      table.insert(moves, { ["own:" .. info.name] = per_function.NO_OPTIONS })
    end
  end
  return lists.join(lists.values(by_step), moves)
end

--- In an image: each of gcc's flags for every function that may take it, or each function generated apart by clang.
---@param env lope.Env
---@return table[]
function function_settings.of_image(env)
  local space, names, list = assert(env.parameters), lists.keys(env:observe("SizeByFunction")), {}
  for _, parameter in ipairs(space) do
    for _, value in ipairs(parameter.is_for_functions and { "on", "off" } or {}) do
      local settings = {}
      for _, name in ipairs(names) do
        settings[("fn:%s:%s"):format(parameter.name, name)] = value
      end
      table.insert(list, space:adapt(settings))
    end
  end
  for _, name in ipairs(names) do
    table.insert(list, space:adapt({ ["own:" .. name] = per_function.NO_OPTIONS }))
  end
  return lists.filter(list, next)
end

--- Random steps for every function, and an option of their own for a few that `base` does not inline away.
---@param env lope.Env
---@param random lope.Random
---@param base lope.Configuration
---@return table settings
function function_settings.random(env, random, base)
  local settings, moved = {}, 0
  local left = env:evaluate({ base }, "SizeByFunction")[1] or {}
  for _, info in ipairs(random:shuffled(offers(env))) do
    local steps = lists.filter(info.steps, function()
      return random:chance(0.15)
    end)
    if steps[1] then
      settings["passes:" .. info.name] = table.concat(steps, " ")
    end
    if moved < MOST_MOVED and info.options[1] and left[info.name] then
      moved = moved + 1
      settings["own:" .. info.name] = random:choice(info.options)
    end
  end
  return settings
end

return function_settings
