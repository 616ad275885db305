--- The REPL: real Lua, with `lope` and `env` at hand, and short commands beside it.
local commands = require("lope.repl.commands")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local help = require("lope.repl.help")
local lists = require("lope.util.lists")
local lope = require("lope")
local show = require("lope.repl.show")
local text = require("lope.util.text")

local repl = {}

local SIGINT, MOST_CHOICES = 2, 150
local LEAVING = lists.index({ "exit", "quit" })

local function overview()
  local sorted = lists.sort_by(lists.join(commands), function(command)
    return command.name
  end)
  local rows = lists.map(sorted, function(command)
    return { "  " .. command.name .. " " .. command.usage, command.summary }
  end)
  table.insert(rows, { "  help(x)", "explain a function, a table, an action, a parameter or a space" })
  table.insert(rows, { "  exit", "or Ctrl-D" })
  return "Type Lua, or one of these commands. `env` is the environment that they work on.\n" .. text.columns(rows)
end

--- Whether a line that starts with this name is Lua's. `load` is both, and Lua's takes no bare word.
---@param name string
---@param rest string
---@return boolean
local function is_variable(name, rest)
  if rawget(_G, name) == load then
    return rest:find("^%s*[\"'{[]") ~= nil and not fs.kind(rest:match("^%s*.(.*).%s*$") or "")
  end
  return rawget(_G, name) ~= nil
end

--- The command that a line starts with, and its arguments. Lua wins where the line could be either,
--- unless it starts with a colon.
---@param line string
---@return lope.ReplCommand?
---@return string
local function as_command(line)
  local colon, name, rest = line:match("^%s*(:?)([%a_]+)(.*)$")
  if not commands[name] then
    return nil, ""
  end
  local has_only_words = rest:find("^%s*$") or rest:find("^%s+[^%s=,(]")
  if colon == ":" or (has_only_words and not is_variable(name, rest)) then
    return commands[name], rest
  end
  return nil, ""
end

--- What could stand at the end of the line, and how much of it is typed.
---@param line string
---@return string[] choices
---@return string typed
local function choices_for(line)
  local env, command, rest = rawget(_G, "env"), as_command(line)
  local quoted = line:match("[\"']([^\"']*)$")
  if command and rest:find("^%s") then
    local typed = line:match("%S*$")
    return command.completes and command.completes(env, typed) or {}, typed
  elseif quoted and select(2, line:gsub("[\"']", "")) % 2 == 1 then
    local names = lists.map({ "act", "observe", "reward", "benchmark" }, function(name)
      return commands[name].completes(env, quoted)
    end)
    return lists.join(table.unpack(names)), quoted
  end
  local path, typed = line:match("([%w_.:]-)([%w_]*)$")
  local value = _G ---@type any
  for name in path:gmatch("[%w_]+") do
    value = type(value) == "table" and value[name] or nil
  end
  local starts_line = line:find("^%s*:?[%w_]*$")
  return lists.join(help.fields(value), starts_line and lists.pluck(commands, "name") or {}), typed
end

--- The text to insert, and the choices to show where there is none.
---@param line string
---@return string
---@return string?
function repl.complete(line)
  local choices, typed = choices_for(line)
  local matches = lists.keys(lists.index(lists.filter(choices, function(choice)
    return choice:sub(1, #typed) == typed
  end)))
  local common = matches[1] or typed
  while matches[1] and matches[#matches]:sub(1, #common) ~= common do
    common = common:sub(1, -2)
  end
  local listing = #matches > 1 and common == typed and text.wrap(lists.slice(matches, 1, MOST_CHOICES), "")
  return common:sub(#typed + 1), listing or nil
end

local function print_all(...)
  local values = table.pack(...)
  for i = 1, values.n do
    values[i] = show(values[i])
  end
  if values.n > 0 then
    print(table.concat(values, "\t"))
  end
end

--- Turns "help" and "help TOPIC" into calls of help. Any other line stays as it is.
---@param line string
---@return string
local function with_help_as_call(line)
  local topic = line:match("^%s*:?help%s+([%w_.:#$@/-]+)%s*$")
  if line:find("^%s*:?help%s*$") then
    return "help()"
  elseif not topic then
    return line
  elseif not commands[topic] and rawget(_G, topic:match("^[^.:]*")) then -- It is a value, such as env:step.
    return ("help(%s)"):format((topic:gsub(":", ".")))
  end
  return ("help(%q)"):format(topic)
end

--- Reads one command or chunk, of as many lines as it takes, and runs it.
---@param read fun(prompt: string): string?
---@return boolean more
local function turn(read)
  local source = read("lope> ")
  if not source or LEAVING[source:match("^%s*:?(%a+)%s*$")] then
    return false
  end
  local command, rest = as_command(source)
  if command then
    command.run(rawget(_G, "env"), table.unpack(errors.expect(text.split_command(rest))))
    return true
  end
  source = with_help_as_call(source)
  while true do
    -- With a variable to close there is no tail call, so an error can still name the call.
    local chunk, why = load("local _lope <close> = nil return " .. source, "=input", "t")
    if not chunk then
      chunk, why = load(source, "=input", "t")
    end
    if chunk then
      print_all(chunk())
      return true
    end
    source = source .. "\n" .. errors.expect(tostring(why):find("<eof>$") and read("  ... "), why)
  end
end

local function open_terminal()
  local history = errors.protect(fs.make_folder, fs.home("data")) and fs.home("data") .. "/history" or ""
  local editor = require("lope.lineedit").open(history)
  return function(prompt)
    return editor:read(prompt, repl.complete)
  end
end

---@return integer status
function repl.run()
  local interactive = core.terminal_width(io.stdin) and core.terminal_width(io.stdout)
  local read = interactive and open_terminal() or function()
    return (io.read("l"))
  end
  rawset(_G, "lope", lope)
  rawset(_G, "env", lope.make("llvm", { reward_space = "IrInstructionCountOz" }))
  rawset(_G, "help", function(topic)
    local command = commands[type(topic) == "string" and topic]
    if topic == nil then
      print(overview())
    elseif command then
      print(("%s %s: %s"):format(command.name, command.usage, command.summary))
    else
      print(help.about(topic, rawget(_G, "env")))
    end
  end)
  if interactive then
    print(("Lope %s with %s. Type help, or try: act sroa"):format(lope.version, rawget(_G, "env").compiler_version))
  end

  local function guarded_turn()
    local ok, more = xpcall(turn, function(why)
      return errors.missing_colon() or errors.classify(why)
    end, read)
    io.stdout:flush()
    if not ok then
      local caught = more --[[@as lope.Error]]
      io.stderr:write(caught.kind == "interrupt" and "\ninterrupted" or "error: " .. tostring(caught.message), "\n")
    end
    return not ok or more
  end
  repeat
    local ok, more = pcall(guarded_turn) -- Ctrl-C may come at any moment, even while reporting another.
    debug.sethook()
    if core.signal() == SIGINT then
      core.signal(true)
    end
  until ok and not more or core.signal()
  if interactive then
    print()
  end
  return 0
end

return repl
