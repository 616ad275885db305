--- The REPL's commands that load a result and save a state.
local candidates = require("lope.candidates")
local episode = require("lope.repl.episode")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local images = require("lope.repl.images")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local rebuild = require("lope.rebuild")
local registry = require("lope.repl.registry")
local states = require("lope.states")
local text = require("lope.util.text")
local winner = require("lope.winner")

local define = registry.define

local SAVED = "-- Saved from Lope's REPL."

--- The observation that each suffix of `save` stands for.
local OBSERVED = { ll = "Ir", bc = "Bitcode", o = "Object", s = "Assembly" }

---@param path string
---@return lope.Winner
local function open_saved(path)
  if fs.kind(path) == "directory" or fs.name(path) == "result.json" then
    return (winner.load(path, {}))
  end
  local written = text.decode(fs.read(path))
  local comment = written:sub(1, #SAVED) == SAVED and written:match("\n%-%- state ([^\r\n]*)")
  local state = comment and json.decode(comment)
  if not state and path:lower():find("%.csv$") then
    state = errors.expect(states.parse(written))[1]
  end
  if type(state) ~= "table" or type(state.commandline) ~= "string" then
    errors.fail("'%s' is not a folder of lope tune, nor a .json, .csv or .lua that save has written", path)
  end
  return winner.open(state, { origin = state.origin })
end

--- The settings in a .json that `save` has written.
---@param path string
---@return table
local function read_settings(path)
  local settings = json.read(path)
  if type(settings) == "table" and settings.format and settings.units then
    errors.misuse("'%s' is a tuning file; to load it, name it lope-tuning.json in the folder of its build", path)
  end
  return settings
end

local LOAD_SUMMARY = "start from a result of lope tune, an image in lope-tuning.json, or a saved .lua, .csv or .json"

define("load", "DIR|FILE [IMAGE]", LOAD_SUMMARY, function(env, path, image)
  path = fs.expand_home(path)
  if images.is_tuning_file(path) then
    local opened = images.open(env, path, image)
    rawset(_G, "env", opened)
    episode.show_size(opened, opened.compiler.project.image.baseline.sizes.flash)
    return
  elseif image then
    errors.misuse("only lope-tuning.json has images to choose from; '%s' is one too many", image)
  elseif path:lower():find("%.json$") and fs.name(path) ~= "result.json" then
    return episode.reconfigure(env, read_settings(path))
  end
  local found = open_saved(path)
  local loaded = found.env
  local reward_space = found.reward_space or env.reward_space or ""
  loaded:reset({ reward_space = loaded.reward_spaces[reward_space] and reward_space or false })
  if candidates.kind(found.candidate) == "configuration" or (not found.candidate and loaded.parameters) then
    loaded:configure(found.candidate or {})
  end
  for _, action in ipairs(found.candidate or {}) do
    loaded:step(action)
  end
  rawset(_G, "env", loaded)
  episode.show_size(loaded)
end, registry.file_names)

---@param value any
---@return string
local function literal(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local items = value[1] and lists.map(value, literal)
    or lists.map(lists.keys(value), function(key)
      return ("[%q] = %s"):format(key, literal(value[key]))
    end)
  return "{ " .. table.concat(items, ", ") .. " }"
end

--- A configuration's score as `lope validate` finds it: the baseline's cost over its own.
---@param env lope.Env
---@return number?
local function score_of(env)
  local start <close> = env:fork()
  start:reset()
  local objective = require("lope.search.objective")(start, nil)
  local cost = not objective.noisy and env:observe(objective.name)
  return cost and cost > 0 and objective.baseline / cost or nil
end

--- Writes settings, in place of nothing but other settings.
---@param env lope.Env
---@param path string
local function save_settings(env, path)
  local old = fs.kind(path) == "file" and errors.protect(json.read, path)
  if type(old) == "table" and (old.format or old[1]) then
    errors.fail("'%s' holds more than settings; choose another name", path)
  end
  fs.write_over_own(path, json.pretty(errors.expect(env.configuration, "a .json holds settings, and none is set")))
end

--- A script that reaches the state. `load` reads its comment, and does not run it.
---@param env lope.Env
---@param state lope.State
---@return string
local function script_of(env, state)
  local benchmark = env.benchmark
  local source = benchmark.in_dataset and literal(benchmark.uri)
    or ("lope.benchmark(%s)"):format(literal({
      sources = not benchmark.text and benchmark.sources or nil,
      text = benchmark.text,
      language = benchmark.language,
      flags = benchmark.flags,
      directory = benchmark.directory,
    }))
  local making = "local env <close> = lope.make(%q, {\n  benchmark = %s,\n  reward_space = %q,\n%s})\nenv:reset()"
  local options = lists.map(lists.keys(env.options), function(name)
    return ("  %s = %s,\n"):format(name, literal(env.options[name]))
  end)
  local lines = {
    SAVED,
    "-- state " .. json.encode(lists.merge(state, { origin = env.origin })),
    'local lope = require("lope")\n',
    making:format(env.origin or env.name, source, env.reward_space, table.concat(options)),
    env.configuration and ("env:configure(%s)"):format(literal(env.configuration)),
  }
  for _, action in ipairs(env.actions) do
    table.insert(lines, ("env:step(%q)"):format(action))
  end
  return table.concat(lines, "\n") .. "\nprint(env:state().reward, env:state().commandline)\n"
end

--- Writes the program as it now is, but never over its own source.
---@param env lope.Env
---@param path string
---@param given string That path, as the user has typed it.
---@param observation string
local function save_observation(env, path, given, observation)
  for _, source in ipairs(env.benchmark.sources) do
    if fs.absolute(source, env.benchmark.directory) == fs.absolute(path) then
      errors.fail("'%s' is the program's own source; choose another name", given)
    end
  end
  fs.write(path, env:observe(observation))
end

--- Writes a folder as `lope tune` does.
---@param env lope.Env
---@param path string
local function save_result(env, path)
  local old = errors.protect(json.read, path .. "/result.json")
  local result = require("lope.search.tune").save(env, path)
  if old then
    print(("replaced a result of %s %s"):format(old.objective, old.best))
  end
  local line = "%s %s, against %s with %s; %s"
  print(line:format(result.objective, result.best, result.baseline, result.baseline_name, result.checked))
end

local SAVE_SUMMARY = "write a .lua, .csv, .json, .ll, .bc, .o or .s, lope-tuning.json, or a folder as lope tune does"

define("save", "FILE|DIR", SAVE_SUMMARY, function(env, given)
  local path, state = fs.expand_home(given), env:state()
  local suffix = fs.kind(path) ~= "directory" and path:match("[^/]%.(%w+)$")
  if images.is_tuning_file(path) then
    return images.save(env, path)
  elseif env.name == "image" and suffix ~= "json" and suffix ~= "s" and suffix ~= "csv" then
    errors.misuse("an image cannot be saved as '%s'; save lope-tuning.json, another .json, a .csv or a .s", given)
  elseif suffix == "lua" or suffix == "csv" then
    if env.configuration then
      state.reward = score_of(env)
    end
    rebuild.vouch(rebuild.identity(state, suffix == "lua" and env.origin or nil))
    fs.write_over_own(path, suffix == "lua" and script_of(env, state) or states.format({ state }, true))
  elseif suffix == "json" then
    save_settings(env, path)
  elseif OBSERVED[suffix] then
    save_observation(env, path, given, OBSERVED[suffix])
  elseif suffix then
    errors.misuse("save writes .lua, .csv, .json, .ll, .bc, .o, .s and folders; '%s' is of another kind", given)
  else
    save_result(env, path)
  end
  print("wrote " .. given)
end, registry.file_names)
