--- What lope.tune does for an image beyond the search itself: beforehand it checks and
--- measures the baseline, and afterwards it delivers the winner and writes lope-tuning.json.
local Delivery = require("lope.image.delivery")
local Graph = require("lope.build.graph")
local Limits = require("lope.limits")
local Progress = require("lope.util.progress")
local Room = require("lope.image.room")
local advice = require("lope.image.advice")
local candidates = require("lope.candidates")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fallback = require("lope.image.fallback")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local outcome = require("lope.image.outcome")
local process = require("lope.process")
local text = require("lope.util.text")

--- What an image is tuned for. for_size.lua and for_speed.lua each have one.
---@class lope.ImageGoal
---@field objective lope.Objective
---@field is_for_size boolean
---@field better string The word for a candidate that costs less.
---@field cost fun(self: any, configuration: lope.Configuration): number As the search counts it.
---@field delivered_cost fun(self: any, delivered: lope.Delivered?): number Given nothing, that of the user's build.
---@field report fun(self: any, delivered: lope.Delivered?, summary: table) Puts its own figures in a summary.

local search = {}

--- The old limits with the new, each of which replaces any of the same name.
---@param old string[]?
---@param given string[]?
---@return string[]
local function limits_of(old, given)
  local by_name = {}
  for _, written in ipairs(lists.join(old or {}, given or {})) do
    by_name[Limits.read(written).name] = written
  end
  return lists.values(by_name)
end

--- Sets up --measure and the limits on its numbers, and measures the baseline if that can be run.
---@param delivery lope.Delivery
---@param room lope.Room
---@param measure string?
local function begin_measuring(delivery, room, measure)
  if room.others[1] and not measure then
    local message = "--limit %s names no region, and there is no --measure to print such a number; the regions are %s"
    errors.misuse(message, room.others[1], text.either(room:names()))
  end
  local limits = Limits.new(measure, room.others, function(program)
    return delivery:place(program)
  end)
  delivery.limits = limits
  if limits and delivery.own then
    delivery.image.say("measuring your build")
    limits:set_baseline(delivery.own)
  elseif limits and lists.pluck(limits.bounds, "percent")[1] then
    errors.fail("your build does not link, so it cannot be measured; give --limit a number, and not a percentage")
  end
end

--- Keeps the graph and both images, from which `lope explain` works.
---@param project lope.ImageProject
---@param delivered lope.Delivered
local function keep_for_explain(project, delivered)
  local graph, entry = project.image.graph, delivered.entries.image
  local folder = Graph.kept_in(graph.root, entry.name)
  fs.remove(folder)
  process.output({ "cp", "-r", graph.folder, fs.make_folder(fs.folder(folder)) .. "/" .. fs.name(folder) })
  fs.write_all({
    { folder .. "/baseline", project.image.baseline.image.bytes },
    { folder .. "/tuned", delivered.built.image.bytes },
    {
      folder .. "/tuned.json",
      json.encode({ best = entry.best, link = lists.index(graph.links)[project.image.step] }),
    },
  })
end

--- Delivers the first of some configurations that passes, and writes the tuning file.
---@param goal lope.ImageGoal
---@param delivery lope.Delivery
---@param room lope.Room
---@param configurations lope.Configuration[]
---@param seconds number? For advice, beyond what the build takes.
---@return table outcome
---@return lope.Delivered?
local function deliver(goal, delivery, room, configurations, seconds)
  local image, delivered = delivery.image, nil
  -- Advice is measured on the core that a build often leaves idle, unless --measure needs a quiet machine.
  local pool <close> = process.pool(delivery.limits and 1 or 2)
  local choosing = pool:start(function()
    delivered = fallback(delivery, configurations, function(each)
      return goal:delivered_cost(each)
    end)
  end)
  local found = { choices = json.array({}), calls = json.array({}), libraries = json.array({}) }
  if goal.is_for_size then
    found = advice.at_once(image)
  end
  pool:start(function()
    -- Where the build links twice, a choice could make the two links disagree, and one trial would not show it.
    if goal.is_for_size and not delivery.is_linked_twice then
      advice.measure(image, found, configurations[1])
    end
  end)
  pool:wait({ choosing })
  delivery:write(delivered)
  if delivered then
    errors.protect(keep_for_explain, delivery.project, delivered)
  end
  local project = delivery.project
  project.stored.old = delivered and delivered.entries
  local summary = outcome.of(delivery, room, delivered)
  goal:report(delivered, summary)
  image.say("measuring the flags that are yours to choose")
  pool:wait(nil, seconds)
  return lists.merge(summary, { advice = found }), delivered
end

--- Opens a delivery, and runs the user's --check and --measure on their own build.
---@param project lope.ImageProject
---@param builds lope.ImageBuilds
---@param options table
---@return lope.Delivery
local function begin(project, builds, options)
  local remembered = project.remembered
  if remembered.measure and not options.measure then
    io.stderr:write("lope: measuring with the command that was stored: ", text.printable(remembered.measure), "\n")
  end
  remembered.measure, remembered.limits =
    options.measure or remembered.measure, limits_of(remembered.limits, options.limits)
  builds.room = Room.new(project.image.baseline.sizes, remembered.limits)
  local delivery = Delivery.new(project, {
    check = options.check,
    judge = function(built)
      return builds:judge(built)
    end,
  })
  local ok, why = errors.catch(function()
    if options.check and delivery.own then
      delivery:prove()
    end
    begin_measuring(delivery, builds.room, remembered.measure)
  end)
  if not ok then
    delivery:close()
    errors.raise(why)
  end
  return delivery
end

--- The objective of a goal, with its delivery.
---@param goal lope.ImageGoal
---@param delivery lope.Delivery
---@param room lope.Room
---@param options table
---@return lope.Objective
local function objective_of(goal, delivery, room, options)
  local project, objective = delivery.project, goal.objective
  return lists.merge(objective, {
    deliver = function(candidate, searched, notes)
      local progress <close> = options.progress and Progress.new(fs.name(project.name)) or nil
      project.progress = progress
      local seconds = core.clock() - searched.started
      local queue = { candidate }
      -- A search that has ended early may not have got as far as the old settings, or even the plain ones.
      for _, other in ipairs({ project:stored_configuration(), not candidate and objective.first or nil }) do
        local is_new = next(other) and not (queue[1] and candidates.key(other) == candidates.key(queue[1]))
        local cost = is_new and goal:cost(other) or math.huge
        if cost < objective.baseline then
          table.insert(queue, candidate and cost < searched.best.cost and 1 or #queue + 1, other)
        end
      end
      local found, delivered = deliver(goal, delivery, room, queue, options.time and 2)
      found.seconds = seconds
      if not candidate and not delivered then
        notes[#notes + 1] = searched:breach_note()
      end
      local lacks = outcome.of_search(searched, delivered, options, goal.better)
      found.notes = json.array(lists.join(found.notes, project.image.way and notes or {}, lacks))
      local artifact =
        { cost = found.best, baseline = found.baseline, checked = found.checked, files = {}, extra = found }
      artifact.is_checked = delivered ~= nil and options.check ~= nil and not delivered.is_replaced
      return artifact, delivered and delivered.configuration
    end,
  })
end

--- Settles the objective and the commands that it times. Those of the last tuning stand unless others are given.
---@param remembered table
---@param options table
---@return string name
local function choose_objective(remembered, options)
  local name = options.objective or remembered.objective or "size"
  if type(name) ~= "string" then
    errors.misuse("an image's objective is size, runtime, or the name of a number that --measure prints")
  elseif options.run and name ~= "runtime" then
    errors.misuse("on an image, --run goes with --objective runtime; give a test to --check")
  elseif name == "runtime" and remembered.run and not options.run then
    local commands = text.printable(table.concat(remembered.run, "; "))
    io.stderr:write(("lope: timing the command that was stored: %s\n"):format(commands))
  end
  remembered.objective = name ~= "size" and name or nil
  remembered.run = name == "runtime" and (options.run or remembered.run) or nil
  return name
end

---@param project lope.ImageProject
---@param builds lope.ImageBuilds
---@param options table Those of lope.tune.
---@return lope.Preparation
function search.prepare(project, builds, options)
  local name = choose_objective(project.remembered, options)
  local progress <close> = options.progress and Progress.new(fs.name(project.name)) or nil
  project.progress = progress
  local delivery, old = begin(project, builds, options), project:stored_configuration()
  project.progress = nil
  local changed = lists.merge(options, {
    objective = function(env)
      local plain = assert(env:open():objective("size", env))
      local goal
      if name == "size" then
        goal = require("lope.image.for_size").new(plain, delivery, builds)
      else
        goal = require("lope.image.for_speed").new(name, plain, delivery, builds)
      end
      return objective_of(goal, delivery, builds.room, options)
    end,
    seeds = lists.join({ next(old) and old }, options.seeds or {}),
    out = options.out or Graph.kept_in(project.image.graph.root, project.stored.identity.name) .. "-search",
  })
  changed.measure, changed.limits, changed.keep, changed.without = nil, nil, nil, nil
  -- Where opening the image has taken much longer than its build, the search gives up some of that.
  local seconds = project.seconds - 1.6 * project.image.graph.seconds - 0.05 * (options.time or 0) - 1
  seconds = math.max(math.min(seconds, (options.time or 0) / 2), 0)
  project.seconds = 0
  return setmetatable({ options = changed, seconds = seconds }, {
    __close = function()
      delivery:close()
    end,
  })
end

--- Audits a configuration in the user's own build, and stores it, whatever its size.
---@param project lope.ImageProject
---@param builds lope.ImageBuilds
---@param configuration lope.Configuration
---@return lope.Delivered? delivered Nil for the empty configuration, which takes the image out of the file.
function search.save(project, builds, configuration)
  local delivery <close> = begin(project, builds, {})
  local delivered = not project.image:is_own(configuration) and delivery:try(configuration) or nil
  delivery:write(delivered)
  project.stored.old = delivered and delivered.entries
  if delivered then
    errors.protect(keep_for_explain, project, delivered)
  end
  return delivered
end

return search
