--- The REPL's commands that try many actions, and keep those that pay.
local Progress = require("lope.util.progress")
local episode = require("lope.repl.episode")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local observing = require("lope.env.observing")
local registry = require("lope.repl.registry")
local show = require("lope.repl.show")
local text = require("lope.util.text")

local define = registry.define

--- How many actions are evaluated between two reports of progress.
local RANKED_AT_ONCE = 32

--- The actions that may be tried next. Those that are withheld from the program would do nothing.
local function open_actions(env)
  if env.configuration then
    errors.misuse("this state is made by settings, and takes no actions; use set and unset, or reset first")
  end
  local session = env:open()
  return lists.difference(env.action_space.names, session.portable and session:portable().withheld or {})
end

--- Every action with the cost that it would leave, the best first.
local function ranking(env)
  local names, rows = open_actions(env), {}
  local progress <close> = Progress.new("actions")
  for first = 1, #names, RANKED_AT_ONCE do
    progress:update(#rows / #names, "%d of %d tried", #rows, #names)
    local some = lists.slice(names, first, math.min(first + RANKED_AT_ONCE - 1, #names))
    for i, value in ipairs((env:evaluate(some, episode.cost_name(env)))) do
      table.insert(rows, { name = some[i], cost = value and observing.scalar(value) or math.huge })
    end
  end
  return lists.sort_by(rows, function(row)
    return row.cost
  end)
end

define("rank try_all_actions", "[N]", "rank the actions by what each would gain", function(env, count)
  local now, rows, idle = episode.cost(env), { { "action", episode.cost_name(env), "change" } }, 0
  local ranked = ranking(env)
  for _, row in ipairs(lists.slice(ranked, 1, count and registry.count_of(count))) do
    if row.cost == now then
      idle = idle + 1
    elseif row.cost == math.huge then
      table.insert(rows, { row.name, "fails" })
    else
      table.insert(rows, { row.name, show(row.cost), ("%+g"):format(row.cost - now) })
    end
  end
  if ranked[1].cost >= now then
    print(("no action pays: none takes %s below %s"):format(episode.cost_name(env), show(now)))
  end
  if rows[2] then
    print(text.columns(rows, "lrr"))
  end
  if idle > 0 then
    print(("%d%s leave it at %s"):format(idle, rows[2] and " more" or "", show(now)))
  end
end)

define("greedy", "[N]", "take the best action, N times or until none pays", function(env, count)
  for _ = 1, registry.count_of(count) do
    local best = ranking(env)[1]
    if best.cost >= episode.cost(env) then
      return print("no action pays")
    end
    episode.act(env, best.name)
  end
end)

define("climb hill_climb", "[N]", "try N random actions, and keep those that pay", function(env, count)
  local names = open_actions(env)
  for _ = 1, registry.count_of(count) do
    local action = env.random:choice(names)
    local value = env:evaluate({ action }, episode.cost_name(env))[1]
    if value and observing.scalar(value) < episode.cost(env) then
      episode.act(env, action)
    end
  end
  episode.report(env)
end)

define("simplify simplify_stack", "", "drop the actions that the result does not need", function(env)
  local start <close> = episode.start_of(env)
  local actions, target = lists.join(env.actions), episode.cost(env)
  for i = #actions, 1, -1 do
    local fewer = lists.join(lists.slice(actions, 1, i - 1), lists.slice(actions, i + 1))
    local value = start:evaluate({ fewer }, episode.cost_name(env))[1]
    actions = value and observing.scalar(value) <= target and fewer or actions
  end
  print(("kept %d of %s"):format(#actions, text.count(#env.actions, "action")))
  episode.restart(env, actions)
  episode.report(env)
end)
