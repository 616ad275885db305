--- The goal of making an image small, within the limits on what --measure prints.
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local object = require("lope.object")

local for_size = {}

--- The options of the default tuner: how many sets of options are worth an object of their own, and which
--- functions have changed since the last tuning.
---@param project lope.ImageProject
---@return table
local function tuner_options(project)
  local image, old = project.image, project.stored.old
  if not (image.way and image.way.prober) then
    return {}
  end
  local now, before = object.read(image.baseline.image.bytes).functions, old and old.image.functions or {}
  local changed = lists.filter(lists.keys(now), function(name)
    return before[name] and before[name][1] ~= now[name]
  end)
  return { focus = table.concat(changed, " "), objects = math.floor(math.min(2 + image.graph.seconds / 0.25, 24)) }
end

---@param plain lope.Objective The size, without those limits.
---@param delivery lope.Delivery
---@param builds lope.ImageBuilds
---@return lope.ImageGoal
function for_size.new(plain, delivery, builds)
  local image, limits = delivery.image, delivery.limits
  local has_limits = limits ~= nil and limits.bounds[1] ~= nil
  local goal = { better = "smaller", is_for_size = true, report = function() end }
  goal.objective = lists.merge(plain, {
    has_limits = has_limits,
    tuner = has_limits and plain.prober and "limits" or plain.tuner,
    tuner_options = tuner_options(delivery.project),
    vet = function(candidate, built)
      local failure = plain.vet(candidate, built)
      if failure or not limits or not has_limits or next(built.image.overflows) then
        return failure
      end
      local program = delivery:program_of(candidate, built)
      if not limits.baseline then -- The user's own build does not link, so the first image that fits stands in.
        local _, why = errors.protect(limits.set_baseline, limits, program)
        if why then
          return { error_type = "measurement", error_details = why }
        end
      end
      return limits:judge(program)
    end,
  })
  function goal.cost(_, configuration)
    local built = errors.protect(image.build, image, configuration, { jobs = image.options.jobs })
    return built and builds.room:cost(built.sizes) or math.huge
  end
  function goal.delivered_cost(_, delivered)
    return delivered and builds.room:cost(delivered.built.sizes) or plain.baseline
  end
  return goal
end

return for_size
