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
      "%s: %s (it runs in the sandbox until you pass --trust)",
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

local function run_file(request, name)
  local deadline = core.clock() + LOAD_SECONDS
  return converse(request, name, {}, function()
    return core.clock() > deadline, ("it passed its time limit of %d s"):format(LOAD_SECONDS)
  end)
end

local function hex(source)
  return (source:gsub(".", function(character)
    return ("%02x"):format(character:byte())
  end))
end

--- What a file returns, which must be plain data.
---@param source string
---@param name string
---@return any
function host.evaluate(source, name)
  return run_file({ source = hex(source), name = name }, name)
end

--- What a tuner in the sandbox may ask of the environment and the search.
---@param env lope.Env
---@param run lope.Run
---@return table<string, function>
local function tuner_calls(env, run)
  local default = env.compiler.action_spaces[1]
  local allowed = lists.index(lists.join(lists.pluck(default, "name"), lists.pluck(default, "text")))
  local function candidate_of(given)
    if type(given) == "table" and getmetatable(given) ~= core.json_array then
      return env.parameters:configuration(given)
    end
    local list = type(given) == "table" and given or { given }
    if #list + #env.actions > LONGEST_EPISODE then
      errors.fail("an episode may have %d actions", LONGEST_EPISODE)
    end
    return lists.map(list, function(action)
      local name = env.action_space.names[action] or action
      if not allowed[name] then
        errors.fail("the action '%s' is refused, as it is not a default one", name)
      end
      return name
    end)
  end

  local tickets = {}
  local calls = {
    submit = function(candidates)
      tickets[#tickets + 1] = run:submit(lists.map(candidates, candidate_of))
      return #tickets
    end,
    collect = function(ticket)
      local costs, details = run:collect(tickets[ticket] or errors.fail("there is no such ticket"))
      tickets[ticket] = false
      for i = 1, #costs do
        details[i] = details[i] or false
      end
      return json.array(costs), json.array(details)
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
---@return table
function host.tuner(source, name)
  local declaration = run_file({ source = hex(source), name = name, tuner = true }, name)
  if type(declaration) ~= "table" or declaration.run ~= true then
    return declaration
  end
  ---@param env lope.Env
  ---@param run lope.Run
  function declaration.run(env, run)
    local space = run.kind == "configuration" and env.parameters or nil
    local request = {
      source = hex(source),
      name = name,
      tuner = true,
      about = {
        kind = run.kind,
        seed = run.random:bits(),
        options = run.options,
        jobs = run.jobs,
        baseline = run.baseline,
        noisy = run.noisy,
      },
      env = {
        name = env.name,
        actions = env.action_space.names,
        observations = lists.pluck(env.observation_spaces, "name"),
      },
      space = space and { list = lists.join(space), priors = space.priors, portfolio = space.portfolio },
    }
    local progress, since, spent = run:progress(), core.clock(), nil
    converse(request, name, tuner_calls(env, run), function()
      local now = core.clock()
      since, progress = run:progress() > progress and now or since, run:progress()
      spent = spent or not run:has_budget() and now
      if now - since > IDLE_SECONDS then
        return true, ("it passed its time limit of %d s without a new candidate"):format(IDLE_SECONDS)
      end
      return spent and now - math.max(spent, since) > 1 or false
    end)
  end
  return declaration
end

return host
