--- lope validate: replays saved states.
local cli = require("lope.cli")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local stats = require("lope.util.stats")
local text = require("lope.util.text")

---@param result lope.Validation
local function print_line(result)
  local mark, said = text.paint("red", "FAIL"), result.message
  if result.unchecked then
    mark, said = "skip", "not checked: " .. result.unchecked
  elseif result.ok then
    local reward = result.reward and ("reward %.6f; "):format(result.reward) or ""
    mark, said = text.paint("green", "ok  "), reward .. result.behaviour
  end
  print(("%s %s"):format(mark, text.printable(result.state.benchmark .. "  " .. said)))
  for _, note in ipairs(result.notes) do
    print("     " .. note)
  end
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
  parser:option("--reward", "The reward space of rows that name none. Default: IrInstructionCountOz.")
  parser:option("--jobs", "Rows at once. Default: one for each core."):convert(cli.number("--jobs", "count"))
  parser:flag("--trust", "Accept any flags in the rows, and run the packs, Lua files, compilers and builds they name.")
  parser:flag("--json", "Print JSON instead of lines.")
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

  local options = { reward = given.reward, jobs = given.jobs, trust = given.trust, benchmarks = declared }
  options.on_result = not given.json and print_line or nil
  local results = lope.validate(states, options)
  local valid = lists.gather(results, function(result)
    return result.ok and not result.unchecked and result.state
  end)
  local rewards = lists.pluck(valid, "reward")
  local summary = { format = 1, valid = #valid, unchecked = #lists.pluck(results, "unchecked") }
  summary.failed, summary.results = #states - summary.valid - summary.unchecked, json.array(results)
  summary.geomean = rewards[1] and lope.geomean(rewards)
  summary.mean_walltime = valid[1] and stats.mean(lists.pluck(valid, "walltime"))
  if given.json then
    cli.print_json(summary)
  else
    local unchecked = summary.unchecked > 0 and (", %d not checked"):format(summary.unchecked) or ""
    print(("\n%d valid, %d failed%s"):format(summary.valid, summary.failed, unchecked))
    if summary.geomean then
      print(("Of the valid: geomean reward %.6f, mean walltime %.3f s"):format(summary.geomean, summary.mean_walltime))
    end
  end
  return summary.failed == 0 and 0 or 1
end
