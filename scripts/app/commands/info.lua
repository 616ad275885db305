--- lope info: what this installation offers.
local cli = require("lope.cli")
local core = require("lope.core")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local text = require("lope.util.text")

local function section(title, body)
  print(("\n%s\n%s"):format(text.paint("bold", title), ("  " .. body):gsub("\n", "\n  ")))
end

---@param tuner lope.Tuner
---@return string[][]
local function tuner_rows(tuner)
  return lists.join(
    { { tuner.name, tuner.description } },
    lists.map(lists.keys(tuner.options), function(name)
      local option = tuner.options[name]
      return { "", ("  --set %s=%s  %s"):format(name, option.default, option.description or "") }
    end)
  )
end

---@param spaces table[]
---@param fields string
---@return table[]
local function with_only(spaces, fields)
  return json.array(lists.map(spaces, function(space)
    local plain = {}
    for _, field in ipairs(text.words(fields)) do
      plain[field] = space[field]
    end
    plain.shape = plain.shape and json.array(lists.join(plain.shape))
    return plain
  end))
end

---@param env lope.Env
---@return table
local function as_json(env)
  return {
    format = 1,
    lope = lope.version,
    compiler = env.compiler_version,
    lua = _VERSION,
    cores = env.jobs,
    folders = { installation = core.prefix, data = fs.home("data"), cache = fs.home("cache") },
    environments = lope.environments(),
    env = env.name,
    objectives = json.array(lists.join(env.compiler.objectives)),
    action_spaces = lists.map(env.compiler.action_spaces, function(space)
      return { name = space.name, actions = json.array(lists.pluck(space, "name")) }
    end),
    observation_spaces = with_only(env.observation_spaces, "name type shape deterministic platform_dependent"),
    reward_spaces = with_only(env.reward_spaces, "name cost baseline deterministic platform_dependent"),
    tuners = with_only(lope.tuners(), "name description searches options"),
  }
end

---@param argv string[]
return function(argv)
  local parser = cli.parser("info", "Prints versions, environments, spaces and tuners.")
  parser:option("--env", "The environment whose spaces to print. Default: llvm.")
  parser:flag("--json", "Print JSON instead of tables.")
  local given = parser:parse(argv)
  local env <close> = lope.make(given.env)
  if given.json then
    cli.print_json(as_json(env))
    return 0
  end

  local cores = text.count(env.jobs, "core")
  print(("Lope %s with %s and %s, on %s"):format(lope.version, env.compiler_version, _VERSION, cores))
  section(
    "Folders",
    text.columns({ { "installation", core.prefix }, { "data", fs.home("data") }, { "cache", fs.home("cache") } })
  )
  section("Environments", text.wrap(lope.environments(), ""))
  section("Objectives of " .. env.name, text.wrap(env.compiler.objectives, ""))
  for _, space in ipairs(env.compiler.action_spaces) do
    section(("Action space %s (%d)"):format(space.name, #space), text.wrap(lists.pluck(space, "name"), ""))
  end
  section("Observation spaces", tostring(env.observation_spaces))
  section("Reward spaces", text.wrap(lists.pluck(env.reward_spaces, "name"), ""))
  section("Tuners", text.columns(lists.join(table.unpack(lists.map(lope.tuners(), tuner_rows)))))
  return 0
end
