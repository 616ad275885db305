--- Objectives: an environment's own, or any numeric observation.
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local observing = require("lope.env.observing")

local NUMERIC = lists.index({ "integer", "float", "any" })

--- Minimises an observation. Its baseline is the first state's, and there is nothing to build.
---@param env lope.Env
---@param name string
---@return lope.Objective
local function of_observation(env, name)
  local baseline = env:observe(name)
  if type(baseline) ~= "number" then
    errors.misuse("%s cannot be an objective, as it is not one number", name)
  end
  local start = env:fork()
  return {
    name = name,
    unit = "",
    baseline = baseline,
    baseline_name = "the start",
    kinds = env.parameters and { "sequence", "configuration" } or { "sequence" },
    tuner = "refine",
    confirm_seconds = 0,
    identity = tostring(baseline),
    submit = function(list)
      return observing.submit(env, list, name)
    end,
    confirm = function(candidate)
      local cost, why = baseline, nil
      if candidate then
        local values, failures = start:evaluate({ candidate }, name)
        cost, why = values[1], failures[1] and failures[1].error_details
      end
      if not cost then
        return nil, why
      end
      return { cost = cost, checked = "not checked: no program is built", files = {} }
    end,
    close = function()
      start:close()
    end,
  }
end

---@param env lope.Env Just reset.
---@param name string?
---@return lope.Objective
return function(env, name)
  name = name or env.compiler.objectives[1]
  local own = env:open():objective(name, env)
  if not own and not env.observation_spaces[name] then
    local listed = lists.index(env.compiler.objectives)
    local numeric = lists.gather(env.observation_spaces, function(space)
      return NUMERIC[space.type] and not space.shape[1] and not listed[space.name] and space.name
    end)
    check.unknown("objective", name, lists.join(env.compiler.objectives, numeric))
  end
  return own or of_observation(env, name)
end
