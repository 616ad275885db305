--- lope validate: replays saved states.
local cli = require("lope.cli")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local stats = require("lope.util.stats")
local text = require("lope.util.text")

---@param result lope.Validation
local function print_line(result)
  local reward = result.reward and ("reward %.6f; "):format(result.reward) or ""
  local said = result.ok and reward .. result.behaviour or result.message
  print(
    ("%s %s"):format(
      result.ok and text.paint("green", "ok  ") or text.paint("red", "FAIL"),
      text.printable(result.state.benchmark .. "  " .. said)
    )
  )
  io.stdout:flush()
end

--- The files of states in an experiment's or a search's folder; any other source is its own.
---@param source string
---@return string[]
local function files_of(source)
  return fs.kind(source) ~= "directory" and { source }
    or lists.gather(fs.list(source), function(name)
      return name:find("^results%-?%d*%.csv$") and source .. "/" .. name
    end)
end

---@param argv string[]
return function(argv)
  local parser =
    cli.parser("validate", "Replays saved states, compares their rewards, and runs each program against its baseline.")
  parser:argument("files", "CSV files of states, folders of results, URLs, or - for standard input."):args("+")
  parser:option("--reward", "The rows' reward space. Default: IrInstructionCountOz.")
  parser:option("--jobs", "Rows at once. Default: one for each core."):convert(cli.number("--jobs", "count"))
  parser:flag("--trust", "Accept any compiler flags in the rows, and trust the packs that they name.")
  local given, states, declared = parser:parse(argv), {}, {}
  for _, source in ipairs(given.files) do
    declared = lists.merge(declared, require("lope.experiment.config").declared(source, given.trust))
    for _, file in ipairs(files_of(source)) do
      local read = errors.expect(lope.states.read(file))
      table.move(read, 1, #read, #states + 1, states)
    end
  end
  if not states[1] then
    errors.fail("there are no states in %s", table.concat(given.files, ", "))
  end

  local valid = lists.gather(
    lope.validate(
      states,
      { reward = given.reward, jobs = given.jobs, trust = given.trust, benchmarks = declared, on_result = print_line }
    ),
    function(result)
      return result.ok and result.state
    end
  )
  print(("\n%d valid, %d failed"):format(#valid, #states - #valid))
  if valid[1] then
    local rewards, times = lists.pluck(valid, "reward"), lists.pluck(valid, "walltime")
    print(("Of the valid: geomean reward %.6f, mean walltime %.3f s"):format(lope.geomean(rewards), stats.mean(times)))
  end
  return #valid == #states and 0 or 1
end
