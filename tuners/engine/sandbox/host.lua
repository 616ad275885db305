--- Runs a stranger's Lua in another process (guest.lua), and does for it only what is harmless.
--- A process can be given a memory limit, and be killed in the middle of a pattern match.
local core = require("lope.core")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local host = {}

local LOAD_SECONDS = 3 -- To run the file.
local IDLE_SECONDS = 10 -- For a tuner to get from one new candidate to the next.
local LARGEST_MESSAGE, LONGEST_EPISODE, MOST_PRINTS = 16 << 20, 10000, 1000
local LONGEST_PIPELINE, MOST_SAVED = 4096, 64 << 20

--- Starts a guest and answers its calls, until it sends a result.
---@param request table
---@param name string
---@param calls table<string, function>
---@param overdue fun(): boolean, string? Whether to stop waiting; with a message, it is a failure.
---@return any
local function converse(request, name, calls, overdue)
  local options =
    { interactive = true, input = json.encode(request) .. "\n", output_limit = LARGEST_MESSAGE, directory = "/" }
  local guest <close> = errors.expect(process.spawn({ process.lope, "-e", "require('lope.sandbox.guest')()" }, options))
  local unread, prints = "", 0
  local function fail(why)
    errors.fail(
      "%s: %s (it ran in the sandbox; if that is the cause, pass --trust)",
      name,
      text.printable(tostring(why)):sub(1, 500)
    )
  end
  while true do
    local stop, why = overdue()
    if stop then
      return why and fail(why)
    end
    local line, rest = unread:match("^([^\n]*)\n(.*)")
    if line then
      local message = json.decode(line)
      unread = rest
      if type(message) ~= "table" or message.error then
        fail(type(message) == "table" and message.error or "it sent a garbled message")
      elseif message.print then
        prints = prints + 1
        if prints <= MOST_PRINTS then
          io.stderr:write(name, ": ", text.printable(tostring(message.print)):sub(1, 1000), "\n")
        end
      elseif message.call then
        local call = calls[message.call]
        if not call then
          fail("it made an unknown call")
        end
        local results =
          table.pack(errors.try(call, table.unpack(type(message.arguments) == "table" and message.arguments or {})))
        if not results[1] then
          fail(results[2].message)
        end
        guest:write(json.encode({ a = results[2], b = results[3], c = results[4], d = results[5] }) .. "\n")
      else
        return message.result
      end
    else
      local ended = guest:result()
      local more = guest:read()
      if ended and more == "" then
        fail("it " .. process.describe(ended))
      end
      if more == "" then
        core.poll({ guest }, 0.05)
      end
      errors.check_interrupt()
      unread = unread .. more
      if #unread > LARGEST_MESSAGE then
        fail("it sent too large a message")
      end
    end
  end
end

--- The call by which a guest gets a file of its pack.
---@param read lope.PackReader?
---@return fun(path: any): string?
local function reading(read)
  return function(path)
    local contents = read and read(path)
    return contents and text.to_hex(contents)
  end
end

---@param request table
---@param name string
---@param read lope.PackReader?
---@return any
local function run_file(request, name, read)
  local deadline = core.clock() + LOAD_SECONDS
  return converse(request, name, { read = reading(read) }, function()
    return core.clock() > deadline, ("it passed its time limit of %d s"):format(LOAD_SECONDS)
  end)
end

--- The passes and adaptors that a pipeline names.
---@param pipeline string
---@return string[]
local function passes_of(pipeline)
  return text.words((pipeline:gsub("%b<>", ""):gsub("[(),]", " ")))
end

--- What a file returns, which must be plain data.
---@param source string
---@param name string
---@return any
function host.evaluate(source, name)
  return run_file({ source = text.to_hex(source), name = name }, name)
end

--- What a tuner in the sandbox may ask of the environment and the search.
---@param env lope.Env
---@param run lope.Run
---@return table<string, function>
local function tuner_calls(env, run)
  local default = env.compiler.action_spaces[1]
  local allowed = lists.index(lists.join(lists.pluck(default, "name"), lists.pluck(default, "text")))
  local default_passes = lists.join(passes_of(table.concat(lists.pluck(default, "text"), ",")), { "default" })
  local function is_allowed(action)
    if allowed[action] or type(action) ~= "string" then
      return allowed[action] ~= nil
    end
    local pipeline = env.name == "llvm" and #action <= LONGEST_PIPELINE and env.compiler.action(action)
    return pipeline and not lists.difference(passes_of(pipeline), default_passes)[1]
  end
  local function candidate_of(given)
    if type(given) == "table" and type(given.of) == "string" and not env.parameters.by_name.of then
      return { of = given.of, settings = given.settings, inlined = given.inlined }
    end
    if type(given) == "table" and getmetatable(given) ~= core.json_array then
      return env.parameters:configuration(given)
    end
    local list = type(given) == "table" and given or { given }
    if #list + #env.actions > LONGEST_EPISODE then
      errors.fail("an episode may have %d actions", LONGEST_EPISODE)
    end
    return lists.map(list, function(action)
      local name = env.action_space.names[action] or action
      if not is_allowed(name) then
        errors.fail("the action '%s' is refused, as it is not a default one, nor a pipeline of default passes", name)
      end
      return name
    end)
  end

  local tickets, saved = {}, 0
  local calls = {
    submit = function(candidates)
      tickets[#tickets + 1] = run:submit(lists.map(candidates, candidate_of))
      return #tickets
    end,
    collect = function(ticket)
      local costs, details = run:collect(errors.expect(tickets[ticket], "there is no such ticket"))
      tickets[ticket] = false
      ---@cast costs any[] -- JSON has no infinity.
      for i = 1, #costs do
        costs[i], details[i] = costs[i] < math.huge and costs[i], details[i] or false
      end
      return json.array(costs), json.array(details)
    end,
    functions = function(base)
      return json.array(run:functions(env.parameters:configuration(base)))
    end,
    parameter = function(name)
      return env.parameters:find(name)
    end,
    check_all = function(is_wanted)
      run:check_all(is_wanted == true)
    end,
    save = function(name, digits)
      saved = saved + #(digits or "") // 2 + 4096
      if saved > MOST_SAVED then
        errors.fail("a tuner may save %d MB", MOST_SAVED >> 20)
      end
      return run:save(name, digits and text.from_hex(digits))
    end,
    step = function(action)
      return env:step(candidate_of(action))
    end,
    observe = function(name)
      local space = env.observation_spaces:get(name)
      if not (space.deterministic and space.type ~= "bytes") then
        errors.fail("the observation %s is refused", name)
      end
      return env:observe(name)
    end,
  }
  for _, name in ipairs({ "has_budget", "progress", "cost", "best" }) do
    calls[name] = function()
      return run[name](run)
    end
  end
  for _, name in ipairs({ "reset", "undo" }) do
    calls[name] = function()
      return env[name](env)
    end
  end
  function calls.actions()
    return json.array(lists.join(env.actions))
  end
  return calls
end

--- A tuner's declaration whose `run` works in the sandbox.
---@param source string
---@param name string
---@param read lope.PackReader?
---@return table
function host.tuner(source, name, read)
  local declaration = run_file({ source = text.to_hex(source), name = name, tuner = true }, name, read)
  if type(declaration) ~= "table" or declaration.run ~= true then
    return declaration
  end
  ---@param env lope.Env
  ---@param run lope.Run
  function declaration.run(env, run)
    local space = run.kind == "configuration" and env.parameters or nil
    local request = {
      source = text.to_hex(source),
      name = name,
      tuner = true,
      about = {
        kind = run.kind,
        seed = run.seed,
        timed = run.timed,
        limited = run.limited,
        options = run.options,
        jobs = run.jobs,
        baseline = run.baseline,
        noisy = run.noisy,
      },
      env = {
        name = env.name,
        action_space = env.action_space.name,
        actions = env.action_space.names,
        observations = lists.pluck(env.observation_spaces, "name"),
      },
      space = space and {
        list = lists.join(space),
        priors = space.priors,
        units = space.units,
        families = space.families,
        portfolio = space.portfolio,
        has_unlisted = space.unlisted ~= nil,
      },
    }
    -- `since` is when the search last made progress, and `spent` is when its budget ended.
    local progress, since, spent = run:progress(), core.clock(), nil
    local calls = lists.merge(tuner_calls(env, run), { read = reading(read) })
    local collect = calls.collect
    function calls.collect(ticket) -- A long wait for a measurement is not the tuner's time.
      local started = core.clock()
      local costs, details = collect(ticket)
      local waited = core.clock() - started
      since = since + (waited > 1 and waited or 0)
      return costs, details
    end
    converse(request, name, calls, function()
      local now = core.clock()
      if run:progress() > progress then
        since = now
      end
      progress = run:progress()
      if not spent and not run:has_budget() then
        spent = now
      end
      if now - since > IDLE_SECONDS * (spent and 6 or 1) then
        return true, ("it passed its time limit of %d s without a new candidate"):format(IDLE_SECONDS)
      end
      return run.timed and spent and now - math.max(spent, since) > 1 or false
    end)
  end
  return declaration
end

return host
