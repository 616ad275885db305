--- The REPL's commands that choose a program and take actions. It gives all the commands, by name.
local Progress = require("lope.util.progress")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local observing = require("lope.env.observing")
local registry = require("lope.repl.registry")
local resolve = require("lope.datasets.resolve")
local show = require("lope.repl.show")
local text = require("lope.util.text")

local define = registry.define

--- How many actions are evaluated between two reports of progress.
local RANKED_AT_ONCE = 32

local function action_names(env)
  return env.action_space.names
end

local function observation_names(env)
  return lists.pluck(env.observation_spaces, "name")
end

local function reward_names(env)
  return lists.pluck(env.reward_spaces, "name")
end

--- Files, datasets, and the members of a dataset that is at hand.
local function benchmark_names(_, typed)
  local folder, prefix = typed:match("^.*/") or "", typed:match("^benchmark://") or ""
  local names = lists.map(fs.list(folder == "" and "." or folder), function(name)
    return fs.kind(folder .. name) == "directory" and folder .. name .. "/" or folder .. name
  end)
  for _, dataset in ipairs(lope.datasets.list()) do
    local short = dataset.name:gsub("^benchmark://", prefix) .. "/"
    local listed = typed:sub(1, #short) == short and dataset.kind ~= "generator" and dataset:installed()
    if listed then
      for path in dataset:paths() do
        if #names < 5000 then
          table.insert(names, short .. path)
        end
      end
    else
      names[#names + 1] = short
    end
  end
  return names
end

--- What rank, greedy and climb minimise: the reward's cost.
local function cost_name(env)
  local found = env.reward_space and env.reward_spaces:get(env.reward_space).cost
  if not found then
    errors.misuse("choose a reward that has a cost first")
  end
  return found
end

local function cost(env)
  return observing.scalar(env:observe(cost_name(env)))
end

local function report(env)
  local ok, now = errors.try(cost, env)
  print(("%s%s"):format(env.benchmark.name, ok and (": %s %s"):format(cost_name(env), show(now)) or ""))
end

local function act(env, action)
  local observation, reward, done, info = env:step(action)
  if info.error_type then
    print(text.paint("red", ("%s failed (%s): %s"):format(action, info.error_type, info.error_details)))
    return false
  end
  local effect = info.action_had_no_effect and "no effect"
    or reward and ("reward %s, total %s"):format(show(reward), show(env.episode_reward))
    or "changed"
  print(("%s: %s%s"):format(env.actions[#env.actions], effect, done and "; the episode has ended" or ""))
  if observation ~= nil then
    print(show(observation))
  end
  return true
end

local function count_of(word)
  local found = math.tointeger(tonumber(word or "1"))
  if not found or found < 1 then
    errors.misuse("expected a whole number from 1, not '%s'", word)
  end
  return found
end

--- The episode's actions again from the start, on a fork: each one's effect and reward.
local function replay(env)
  local twin <close> = env:fork()
  repeat
  until not twin:undo()
  return lists.map(env.actions, function(action)
    local _, reward, _, info = twin:step(action)
    return { action = action, changed = not info.action_had_no_effect, reward = reward, total = twin.episode_reward }
  end)
end

--- Starts again and takes these actions. If that is interrupted, the episode is as it was.
local function restart(env, actions, options)
  local twin = env:fork()
  twin:reset(options)
  if env.configuration then
    twin:configure(env.configuration)
  end
  for _, action in ipairs(actions) do
    twin:step(action)
  end
  local session = env.session
  for key in pairs(lists.merge(env, twin)) do
    rawset(env, key, rawget(twin, key))
  end
  session:close()
end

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
    for i, value in ipairs((env:evaluate(some, cost_name(env)))) do
      table.insert(rows, { name = some[i], cost = value and observing.scalar(value) or math.huge })
    end
  end
  return lists.sort_by(rows, function(row)
    return row.cost
  end)
end

define(
  "benchmark set_benchmark",
  "URI|FILE [FLAG...]",
  "start on a program; - is a random one",
  function(env, name, ...)
    name = name == "-" and lope.datasets.get("starter-v0"):sample(1, env.random:bits())[1] or name
    if name then
      env:reset(... and resolve(name):with({ ... }) or name)
    end
    env:open()
    report(env)
  end,
  benchmark_names
)

define("act action", "ACTION...", "take actions; - is a random one", function(env, ...)
  local actions = lists.map({ ... }, function(word)
    return (env:resolve(word == "-" and env.action_space:sample() or math.tointeger(tonumber(word)) or word))
  end)
  for _, action in ipairs(actions) do
    if not act(env, action) then
      return
    end
  end
end, action_names)

define("undo back", "[N]", "take back the last steps", function(env, count)
  local undone, had_settings = {}, env.configuration ~= nil
  for _ = 1, count_of(count) do
    local last = env.actions[#env.actions] or "a change of settings"
    if not env:undo() then
      break
    end
    table.insert(undone, last)
  end
  local is_listed = #undone == 1 or #undone <= 5 and not had_settings
  local what = is_listed and table.concat(undone, ", ") or text.count(#undone, "step")
  print(undone[1] and "undid " .. what or "nothing to undo")
end)

define("reset", "", "start the episode again", function(env)
  env:reset()
  report(env)
end)

define("stack", "", "show the actions so far, the newest first", function(env)
  local rows = { { "depth", "action", "effect", "reward", "total" } }
  for depth, step in ipairs(replay(env)) do
    table.insert(
      rows,
      2,
      { depth, step.action, step.changed and "yes" or "no", show(step.reward or "-"), show(step.total or "-") }
    )
  end
  print(text.columns(rows, "rllrr"))
end)

define("rank try_all_actions", "[N]", "rank the actions by what each would gain", function(env, count)
  local now, rows, idle = cost(env), { { "action", cost_name(env), "change" } }, 0
  local ranked = ranking(env)
  for _, row in ipairs(lists.slice(ranked, 1, count and count_of(count))) do
    if row.cost == now then
      idle = idle + 1
    else
      table.insert(
        rows,
        row.cost == math.huge and { row.name, "fails" } or { row.name, show(row.cost), ("%+g"):format(row.cost - now) }
      )
    end
  end
  if ranked[1].cost >= now then
    print(("no action pays: none takes %s below %s"):format(cost_name(env), show(now)))
  end
  if rows[2] then
    print(text.columns(rows, "lrr"))
  end
  if idle > 0 then
    print(("%d%s leave it at %s"):format(idle, rows[2] and " more" or "", show(now)))
  end
end)

define("greedy", "[N]", "take the best action, N times or until none pays", function(env, count)
  for _ = 1, count_of(count) do
    local best = ranking(env)[1]
    if best.cost >= cost(env) then
      return print("no action pays")
    end
    act(env, best.name)
  end
end)

define("climb hill_climb", "[N]", "try N random actions, and keep those that pay", function(env, count)
  local names = open_actions(env)
  for _ = 1, count_of(count) do
    local action = env.random:choice(names)
    local value = env:evaluate({ action }, cost_name(env))[1]
    if value and observing.scalar(value) < cost(env) then
      act(env, action)
    end
  end
  report(env)
end)

define("simplify simplify_stack", "", "drop the actions that the result does not need", function(env)
  local start <close> = env:fork()
  repeat
  until not start:undo()
  local actions, target = lists.join(env.actions), cost(env)
  for i = #actions, 1, -1 do
    local fewer = lists.join(lists.slice(actions, 1, i - 1), lists.slice(actions, i + 1))
    local value = start:evaluate({ fewer }, cost_name(env))[1]
    actions = value and observing.scalar(value) <= target and fewer or actions
  end
  print(("kept %d of %d actions"):format(#actions, #env.actions))
  restart(env, actions)
  report(env)
end)

define("commandline", "", "print the command that gives this state", function(env)
  print(env:state().commandline)
end)

define("observe observation", "[SPACE]", "print an observation", function(env, name)
  print(show(env:observe(name or env.observation_space or cost_name(env))))
end, observation_names)

define("reward", "[SPACE]", "print the episode's reward", function(env, name)
  local twin <close> = env:fork()
  twin.costs = {}
  print(show(twin:reward(name)))
end, reward_names)

for kind, names in pairs({ observation = observation_names, reward = reward_names }) do
  define(
    ("use_%s set_default_%s"):format(kind, kind),
    "[SPACE]",
    ("choose the %s of each step, or none"):format(kind),
    function(env, name)
      restart(env, env.actions, { [kind .. "_space"] = name or false })
    end,
    names
  )
end

for name, names in pairs({ actions = action_names, observations = observation_names, rewards = reward_names }) do
  define(("%s list_%s"):format(name, name), "", "list the " .. name, function(env)
    print(text.wrap(names(env), ""))
  end)
end

define("datasets list_datasets", "", "list the datasets", function()
  print(text.wrap(lists.pluck(lope.datasets.list(), "name"), ""))
end)

define("benchmarks list_benchmarks", "[DATASET]", "list a dataset's first benchmarks", function(_, name)
  local more = lope.datasets.get(name or "starter-v0"):uris()
  for _ = 1, 50 do
    local uri = more()
    if not uri then
      return
    end
    print(uri)
  end
  print("...")
end, benchmark_names)

require("lope.repl.winners")

return registry.commands
