--- lope info: what this installation offers.
local cli = require("lope.cli")
local core = require("lope.core")
local fs = require("lope.util.fs")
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

---@param argv string[]
return function(argv)
  local parser = cli.parser("info", "Prints versions, environments, spaces and tuners.")
  parser:option("--env", "The environment whose spaces to print. Default: llvm.")
  local env <close> = lope.make(parser:parse(argv).env)

  print(("Lope %s with %s and %s, on %d cores"):format(lope.version, env.compiler_version, _VERSION, env.jobs))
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
