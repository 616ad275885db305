--- The `lope` command: runs a script, a subcommand or the REPL, and turns errors into exit statuses.
local core = require("lope.core")
local errors = require("lope.util.errors")

local cli = {}

local USAGE = [[
Lope is a compiler you can script.

Usage:
  lope                      explore in the REPL
  lope SCRIPT.lua [ARGS]    run a script
  lope -e CODE              run a line of Lua
  lope COMMAND [ARGS]       see lope COMMAND --help

Commands:
  tune        make a program smaller or faster than the compiler's default does
  cc          compile and link with the settings that `tune --build` or `--project` found
  explain     show why a result is smaller
  datasets    list, make, add, install, remove and pack sets of benchmarks
  validate    replay saved states and check their rewards
  experiment  run tuners on benchmarks, here or on a cluster
  report      summarise experiments and saved states
  serve       offer an environment to CompilerGym's client, over gRPC
  info        print versions, environments, spaces and tuners
]]

local COMMANDS = { "tune", "cc", "explain", "datasets", "validate", "experiment", "report", "serve", "info" }

--- An argument parser whose errors are misuse.
---@param name string
---@param description string
---@param hint string? What to say of an unknown option that has one dash, or is like none of the command's.
---@return any
function cli.parser(name, description, hint)
  local parser = require("argparse")("lope " .. name, description):help_max_width(100):usage_max_width(100)
  function parser.error(_, message)
    local unknown = message:match("^unknown option '%-[^-']*'") or message:match("^unknown option '[^']*'$")
    if hint and unknown then
      message = unknown .. "; " .. hint
    end
    message = message:gsub("\nDid you mean", "; did you mean")
    message = message:find("%?$") and message or ("%s; see lope %s --help"):format(message, name)
    errors.raise({ kind = "misuse", message = message })
  end
  return parser
end

--- A converter for an option that takes a number.
---@param option string
---@param expected string As lope.util.check names types.
---@return fun(word: string): number?, string?
function cli.number(option, expected)
  return function(word)
    local value = tonumber(word) or word
    local fault = require("lope.util.check").fault(value, expected)
    if fault then
      return nil, option .. " " .. fault
    end
    return math.tointeger(value) or value --[[@as number]]
  end
end

--- Prints what --json asks for.
---@param value table
function cli.print_json(value)
  io.stdout:write(require("lope.util.json").pretty(value))
end

--- Scripts see `lope` and `arg` as globals.
local function run_chunk(chunk, name, arguments)
  _G.lope, _G.arg =
    require("lope"), table.move(arguments, 1, #arguments, 1, { [-1] = core.prefix .. "/bin/lope", [0] = name })
  chunk(table.unpack(arguments))
end

---@param argv string[]
---@return integer?
local function dispatch(argv)
  local first, rest = argv[1], table.move(argv, 2, #argv, 1, {})
  for _, name in ipairs(COMMANDS) do
    if first == name then
      return require("lope.commands." .. name)(rest)
    end
  end
  if not first then
    return require("lope.repl").run()
  elseif first == "--help" or first == "-h" or first == "help" then
    io.write(USAGE)
  elseif first == "--version" then
    print("lope " .. core.version)
  elseif first == "-e" then
    local code = table.remove(rest, 1)
    if not code then
      errors.misuse("-e needs a line of Lua")
    end
    run_chunk(errors.expect(load(code, "=(command line)", "t")), "-e", rest)
  elseif first:find("^%-.") then
    errors.misuse("unknown option '%s'; see lope --help", first)
  else
    local fs, text = require("lope.util.fs"), require("lope.util.text")
    if first ~= "-" and not fs.kind(first) and not first:find("[./]") then
      require("lope.util.check").unknown("command", first, COMMANDS)
    elseif require("lope.benchmark").language_of(first) then
      errors.misuse("'%s' is not a Lua script; did you mean lope tune %s?", first, text.quote(first))
    end
    run_chunk(text.load(first == "-" and io.read("a") or fs.read(first), first), first, rest)
  end
  return 0
end

--- An error that Lope did not raise on purpose keeps its traceback.
---@param raised lope.Error
---@return lope.Error
local function explain(raised)
  local caught = errors.missing_colon() or raised
  if caught.kind == "bug" then
    -- The frames from here down are the same for every error, and say nothing.
    local here = debug.getinfo(1, "S").short_src:gsub("%p", "%%%0")
    return { kind = "bug", message = debug.traceback(tostring(raised), 3):gsub("\n[^\n]*" .. here .. ".*", "") }
  end
  return caught
end

---@param argv string[]
---@return integer status
function cli.main(argv)
  core.on_signal("raise")
  local ok, result = errors.trace(dispatch, explain, argv)
  ---@cast result any -- A status, or else a lope.Error.
  debug.sethook()
  if not ok and result.kind ~= "interrupt" then
    io.stdout:flush()
    io.stderr:write("lope: ", result.message, "\n")
  end
  if core.signal() then
    return 128 + core.signal()
  elseif ok and not io.stdout:flush() then
    io.stderr:write("lope: cannot write to standard output\n")
    return 1
  end
  return ok and (result or 0) or errors.exit_status(result) or 1
end

return cli
