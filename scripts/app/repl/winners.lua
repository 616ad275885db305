--- The REPL's commands that load a result, change its settings, look inside a state, and save one.
local define = require("lope.repl.registry").define
local diff = require("lope.repl.diff")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local images = require("lope.repl.images")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local rebuild = require("lope.rebuild")
local states = require("lope.states")
local text = require("lope.util.text")
local winner = require("lope.winner")

local SAVED = "-- Saved from Lope's REPL."

--- The observation that each suffix of `save` stands for.
local OBSERVED = { ll = "Ir", bc = "Bitcode", o = "Object", s = "Assembly" }

---@param _ lope.Env
---@param typed string
---@return string[]
local function file_names(_, typed)
  local folder = typed:match("^.*/") or ""
  return lists.map(fs.list(folder == "" and "." or folder), function(name)
    return folder .. name .. (fs.kind(folder .. name) == "directory" and "/" or "")
  end)
end

---@param env lope.Env
---@param before number?
local function show_size(env, before)
  local name = env.observation_spaces.size and "size" or env.compiler.objectives[1]
  local now, count = env:observe(name), #lists.keys(env.configuration or {})
  local change = before and now ~= before and (" (%+g)"):format(now - before) or before and " (no change)" or ""
  local made = env.configuration and text.count(count, "setting") or text.count(#env.actions, "action")
  print(("%s: %s %s%s, with %s"):format(env.benchmark.name, name, now, change, made))
  return now
end

--- Takes a configuration, and shows what that does to the size. One that does not build is not taken.
---@param env lope.Env
---@param configuration table
local function reconfigure(env, configuration)
  if #env.actions > 0 then
    errors.misuse("settings build the program from its start; reset first, or save the actions")
  end
  local name = env.observation_spaces.size and "size" or env.compiler.objectives[1]
  local costs, failures = env:evaluate(
    { env.parameters:configuration(env.configuration or {}), env.parameters:configuration(configuration) },
    name
  )
  if failures[2] then
    errors.fail("that does not build: %s", failures[2].error_details)
  end
  env:configure(configuration)
  show_size(env, costs[1] or nil)
end

---@param path string
---@return lope.Winner
local function open_saved(path)
  if fs.kind(path) == "directory" or fs.name(path) == "result.json" then
    return (winner.load(path, {}))
  end
  local written = text.decode(fs.read(path))
  local comment = written:sub(1, #SAVED) == SAVED and written:match("\n%-%- state ([^\r\n]*)")
  local is_csv = path:lower():find("%.csv$")
  local state = comment and json.decode(comment) or is_csv and errors.expect(states.parse(written))[1]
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
    show_size(opened, opened.compiler.project.image.baseline.sizes.flash)
    return
  elseif image then
    errors.misuse("only lope-tuning.json has images to choose from; '%s' is one too many", image)
  elseif path:lower():find("%.json$") and fs.name(path) ~= "result.json" then
    return reconfigure(env, read_settings(path))
  end
  local found = open_saved(path)
  local loaded = found.env
  local reward_space = found.reward_space or env.reward_space or ""
  loaded:reset({ reward_space = loaded.reward_spaces[reward_space] and reward_space or false })
  if
    require("lope.candidates").kind(found.candidate) == "configuration" or not found.candidate and loaded.parameters
  then
    loaded:configure(found.candidate or {})
  end
  for _, action in ipairs(found.candidate or {}) do
    loaded:step(action)
  end
  rawset(_G, "env", loaded)
  show_size(loaded)
end, file_names)

---@param env lope.Env
---@param typed string
---@return string[]
local function parameter_names(env, typed)
  local unit, rest = typed:match("^(@[^:]*:)(.*)")
  if unit then
    return lists.map(parameter_names(env, rest), function(name)
      return unit .. name
    end)
  elseif typed:find("^@") then
    return lists.map(images.unit_names(env), function(name)
      return "@" .. name .. ":"
    end)
  end
  local parameter = env.parameters and env.parameters.by_name[typed:match("^(.-)=")]
  return lists.map(parameter and parameter.values or lists.pluck(env.parameters or {}, "name"), function(word)
    return parameter and parameter.name .. "=" .. parameters.show(word) or word
  end)
end

--- NAME=VALUE, or a bare name, which means true.
---@param space lope.Parameters
---@param word string
---@return string name
---@return any value
local function read_setting(space, word)
  local name, written = word:match("^(.-)=(.*)$")
  name, written = name or word, written or "true"
  local parameter = space:find(name) or {}
  for _, value in ipairs(parameter.kind == "enum" and parameter.values or {}) do
    if parameters.show(value) == written then
      return name, value
    end
  end
  if written == "true" or written == "false" then
    return name, written == "true"
  end
  return name, parameter.min and tonumber(written) or written
end

define("set", "PARAMETER[=VALUE]...", "add settings to the configuration, and show the size", function(env, ...)
  local space, configuration =
    errors.expect(env.parameters, "this environment has no parameters"), lists.merge(env.configuration or {})
  for _, word in ipairs({ ... }) do
    local name, value = read_setting(space, word)
    images.check_unit_setting(env, name)
    local fault = space:fault({ [name] = value }) or space:refusal(name, value)
    if fault and fault ~= "" then
      errors.misuse("%s", fault)
    end
    local negation, rest = name:match("^fn:(n?o?)inline:(.*)")
    if rest then -- A function cannot be both.
      configuration[(negation == "" and "fn:noinline:" or "fn:inline:") .. rest] = nil
    end
    configuration[name] = value
  end
  reconfigure(env, configuration)
end, parameter_names)

define("unset", "PARAMETER...", "take settings out of the configuration, and show the size", function(env, ...)
  local configuration = lists.merge(env.configuration or {})
  for _, name in ipairs({ ... }) do
    if configuration[name] == nil then
      errors.misuse("%s", require("lope.util.check").unknown_message("setting", name, lists.keys(configuration)))
    end
    configuration[name] = nil
  end
  reconfigure(env, configuration)
end, function(env)
  return lists.keys(env.configuration or {})
end)

define("settings", "", "list the configuration's settings", function(env)
  local configuration = env.configuration or {}
  for _, name in ipairs(lists.keys(configuration)) do
    local value = configuration[name]
    print(text.printable(value == true and name or name .. "=" .. parameters.show(value)))
    print(text.wrap(text.words(env.parameters:describe(name, value) or ""), "    "))
  end
  if not next(configuration) then
    print("the configuration has no settings; try set, or load")
  end
end)

---@param env lope.Env
---@return string[]
local function function_names(env)
  return lists.keys(errors.protect(env.observe, env, "SizeByFunction") or {})
end

--- The state before the last step or change of settings. For a loaded result it has no settings.
---@param env lope.Env
---@return lope.Env
local function earlier(env)
  local before = env:fork()
  if not before:undo() then
    before:close()
    errors.misuse("there is no step to show yet")
  end
  if env.configuration and not before.configuration then
    before:configure({})
  end
  return before
end

define(
  "diff",
  "[asm|ir] [FUNCTION]",
  "show what the last step changed in the IR or the assembly",
  function(env, first, second)
    local kind, only = first, second
    if kind ~= "asm" and kind ~= "ir" then
      kind, only = second or "ir", first
    end
    if kind ~= "asm" and kind ~= "ir" then
      errors.misuse("diff shows asm or ir, not '%s'", first)
    end
    if env.name == "image" and (first == "ir" or second == "ir") then
      errors.misuse("a linked image has no IR; try diff asm")
    end
    local name = (kind == "asm" or not env.observation_spaces.Ir) and "Assembly" or "Ir"
    local before <close> = earlier(env)
    local old, new = diff.read(before:observe(name), only), diff.read(env:observe(name), only)
    if only and not old.lines[1] and not new.lines[1] then
      require("lope.util.check").unknown(
        "function",
        only,
        lists.keys(lists.index(lists.difference(diff.read(env:observe(name)).owners, { "" })))
      )
    end
    diff.show(diff.hunks(old, new))
  end,
  function(env)
    return lists.join({ "asm", "ir" }, function_names(env))
  end
)

define("sizes", "[FUNCTION]", "show the bytes of each function, or of one", function(env, only)
  local sizes = env:observe("SizeByFunction")
  if only and not sizes[only] then
    require("lope.util.check").unknown("function", only, lists.keys(sizes))
  end
  local names = lists.sort_by(only and { only } or lists.keys(sizes), function(name)
    return -sizes[name]
  end)
  local rows = lists.map(names, function(name)
    return { sizes[name], name }
  end)
  local totals = env.name == "image" and images.totals(env)
    or { { env:observe("size"), "the whole object, with its data" } }
  print(text.columns(lists.join(rows, only and {} or totals), "r"))
end, function_names)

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

define(
  "save",
  "FILE|DIR",
  "write a .lua, .csv, .json, .ll, .bc, .o or .s, lope-tuning.json, or a folder as lope tune does",
  function(env, given)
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
      if
        lists.any(env.benchmark.sources, function(source)
          return fs.absolute(source, env.benchmark.directory) == fs.absolute(path)
        end)
      then
        errors.fail("'%s' is the program's own source; choose another name", given)
      end
      fs.write(path, env:observe(OBSERVED[suffix]))
    elseif suffix then
      errors.misuse("save writes .lua, .csv, .json, .ll, .bc, .o, .s and folders; '%s' is of another kind", given)
    else
      local old = errors.protect(json.read, path .. "/result.json")
      local result = require("lope.search.tune").save(env, path)
      if old then
        print(("replaced a result of %s %s"):format(old.objective, old.best))
      end
      print(
        ("%s %s, against %s with %s; %s"):format(
          result.objective,
          result.best,
          result.baseline,
          result.baseline_name,
          result.checked
        )
      )
    end
    print("wrote " .. given)
  end,
  file_names
)
