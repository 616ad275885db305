--- The REPL's commands that choose a program and take actions. It gives all the commands, by name.
local episode = require("lope.repl.episode")
local lists = require("lope.util.lists")
local lope = require("lope")
local registry = require("lope.repl.registry")
local resolve = require("lope.datasets.resolve")
local show = require("lope.repl.show")
local text = require("lope.util.text")

local define = registry.define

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
local function benchmark_names(env, typed)
  local names, prefix = registry.file_names(env, typed), typed:match("^benchmark://") or ""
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

--- The episode's actions again from the start, on a fork: each one's effect and reward.
local function replay(env)
  local twin <close> = episode.start_of(env)
  return lists.map(env.actions, function(action)
    local _, reward, _, info = twin:step(action)
    return { action = action, changed = not info.action_had_no_effect, reward = reward, total = twin.episode_reward }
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
    episode.report(env)
  end,
  benchmark_names
)

define("act action", "ACTION...", "take actions; - is a random one", function(env, ...)
  local actions = lists.map({ ... }, function(word)
    if word == "-" then
      return (env:resolve(env.action_space:sample()))
    end
    return (env:resolve(math.tointeger(tonumber(word)) or word))
  end)
  for _, action in ipairs(actions) do
    if not episode.act(env, action) then
      return
    end
  end
end, action_names)

define("undo back", "[N]", "take back the last steps", function(env, count)
  local undone, had_settings = {}, env.configuration ~= nil
  for _ = 1, registry.count_of(count) do
    local last = env.actions[#env.actions] or "a change of settings"
    if not env:undo() then
      break
    end
    table.insert(undone, last)
  end
  local is_listed = #undone == 1 or (#undone <= 5 and not had_settings)
  local what = is_listed and table.concat(undone, ", ") or text.count(#undone, "step")
  print(undone[1] and "undid " .. what or "nothing to undo")
end)

define("reset", "", "start the episode again", function(env)
  env:reset()
  episode.report(env)
end)

define("stack", "", "show the actions so far, the newest first", function(env)
  local rows = { { "depth", "action", "effect", "reward", "total" } }
  for depth, step in ipairs(replay(env)) do
    local effect = step.changed and "yes" or "no"
    table.insert(rows, 2, { depth, step.action, effect, show(step.reward or "-"), show(step.total or "-") })
  end
  print(text.columns(rows, "rllrr"))
end)

define("commandline", "", "print the command that gives this state", function(env)
  print(env:state().commandline)
end)

define("observe observation", "[SPACE]", "print an observation", function(env, name)
  print(show(env:observe(name or env.observation_space or episode.cost_name(env))))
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
      episode.restart(env, env.actions, { [kind .. "_space"] = name or false })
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

require("lope.repl.files")
require("lope.repl.inspecting")
require("lope.repl.searching")
require("lope.repl.settings")

return registry.commands
