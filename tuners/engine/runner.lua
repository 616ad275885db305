--- Runs a built program, and compares what two runs did.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local runner = {}

--- How long a baseline may run.
runner.TIME_LIMIT = 300

--- The options of lope.make that say how programs are run and compared.
runner.OPTIONS = { tolerance = "positive?", run_timeout = "positive?" }

---@class lope.Behaviour: lope.ProcessResult
---@field files table<string, string> A hash of each output file.
---@field each lope.Behaviour[]? What each run command did, where there are several. `seconds` is then their sum.

--- A command that needs a shell gets one. The program's path is quoted for it.
---@param command string|string[]
---@param program string
---@return string[]
local function argv_of(command, program)
  if type(command) == "string" then
    if command:find("[|&;<>()$`*?~\n]") or command:find("^%s*[%w_]+=") then
      return { "sh", "-c", (command:gsub("{}", { ["{}"] = text.quote(program) })) }
    end
    command = errors.expect(text.split_command(command))
  end
  return lists.map(command, function(word)
    return (word:gsub("{}", { ["{}"] = program }))
  end)
end

--- A benchmark's run commands. One that has none is run without arguments.
---@param benchmark lope.Benchmark
---@return (string|string[])[]
local function commands_of(benchmark)
  return lists.join({ benchmark.run or "{}" }, benchmark.more_runs or {})
end

---@param benchmark lope.Benchmark
---@param command string|string[]
---@param program string
---@param timeout number
---@return lope.Behaviour
local function run_command(benchmark, command, program, timeout)
  if benchmark.refused then
    errors.fail("%s", benchmark.refused)
  end
  if benchmark.prepare then
    errors.expect(benchmark.prepare())
  end
  local scratch <close> = benchmark.run_files and fs.scratch() or nil
  local directory = scratch and scratch.path or benchmark.directory
  for name, contents in pairs(benchmark.run_files or {}) do
    fs.write(directory .. "/" .. name, contents)
  end
  local argv = argv_of(command, program)
  local options = { directory = directory, timeout = timeout, environment = benchmark.environment }
  local result = process.run(argv, options) --[[@as lope.Behaviour]]
  result.files = {}
  for _, name in ipairs(benchmark.outputs or {}) do
    local contents = errors.protect(fs.read, directory .. "/" .. name)
    result.files[name] = contents and core.hash(contents) or "missing"
  end
  if benchmark.ignore_stdout then
    result.stdout, result.stdout_hash = "", 0
  end
  return result
end

--- Runs a program by each of its benchmark's commands, until one of them takes too long.
---@param benchmark lope.Benchmark
---@param program string
---@param timeout number For each command.
---@return lope.Behaviour behaviour That of the first command that fails, or else of the first of all.
function runner.run(benchmark, program, timeout)
  local each, seconds = {}, 0
  for i, command in ipairs(commands_of(benchmark)) do
    each[i] = run_command(benchmark, command, program, timeout)
    seconds = seconds + each[i].seconds
    if each[i].timed_out then
      break
    end
  end
  if not (benchmark.more_runs or {})[1] then
    return each[1]
  end
  local failed = lists.find(each, function(result)
    return not result.ok
  end)
  return lists.merge(failed or each[1], { each = each, seconds = seconds })
end

--- Runs the baseline, which must end by itself and print what its dataset expects.
---@param benchmark lope.Benchmark
---@param program string
---@param timeout number?
---@return lope.Behaviour? reference
---@return string? message
function runner.reference(benchmark, program, timeout)
  for _, command in ipairs(commands_of(benchmark)) do
    if fs.kind(program) and not table.concat(argv_of(command, "\0")):find("\0") then
      return nil, "its run command has no {}, so it would never run the program that is built"
    end
  end
  local result = runner.run(benchmark, program, timeout or runner.TIME_LIMIT)
  for _, one in ipairs(result.each or { result }) do
    local shell_failed = one.status == 126 or one.status == 127 or not one.ok and one.stderr:find("^sh: ")
    if one.timed_out or one.signal or shell_failed then
      return nil, "the baseline " .. process.describe(one)
    end
  end
  if benchmark.expected and result.stdout ~= benchmark.expected then
    return nil, "the baseline does not print the output that its dataset expects"
  end
  return result
end

--- What has been checked of a program that did as the reference did.
---@param reference lope.Behaviour
---@param tolerance number?
---@return string
function runner.agreement(reference, tolerance)
  local said = text.printable(reference.stderr:match("[^\n]*"):sub(1, 100))
  local failure = (", which fails with status %d%s"):format(reference.status, said ~= "" and ": " .. said or "")
  return ("output%s and exit status equal the baseline's%s"):format(
    tolerance and (" (numbers within %g)"):format(tolerance) or "",
    reference.status ~= 0 and failure or ""
  )
end

--- The check of a program that can be run.
---@param reference lope.Behaviour
---@param tolerance number?
---@param difference fun(bytes: string, candidate: table): string?
---@return lope.BehaviourCheck
function runner.check(reference, tolerance, difference)
  return {
    baseline = "output and exit status are the baseline's own",
    agreement = runner.agreement(reference, tolerance),
    runs = true,
    difference = difference,
  }
end

--- The check of a program that cannot be run, which finds nothing.
---@param why string
---@return lope.BehaviourCheck
function runner.no_check(why)
  local said = "not checked: " .. why:match("[^\n]*"):gsub(":$", "")
  return { baseline = said, agreement = said, runs = false, difference = function() end }
end

--- How long a trial may run, given how long the baseline took.
---@param reference lope.Behaviour
---@return number
function runner.patience(reference)
  return 1 + 5 * reference.seconds
end

--- Whether two texts differ only in numbers that are within the relative tolerance.
local function nearly_equal(a, b, tolerance)
  local function split(output)
    local numbers = {}
    local rest = output:gsub("[-+]?%.?%d[%d.]*[eE]?[-+]?%d*", function(digits)
      numbers[#numbers + 1] = tonumber(digits)
      return tonumber(digits) and "#"
    end)
    return rest, numbers
  end
  local text_a, numbers_a = split(a)
  local text_b, numbers_b = split(b)
  if text_a ~= text_b or #numbers_a ~= #numbers_b then
    return false
  end
  for i, x in ipairs(numbers_a) do
    if math.abs(x - numbers_b[i]) > tolerance * math.max(math.abs(x), math.abs(numbers_b[i])) then
      return false
    end
  end
  return true
end

local function first_difference(a, b)
  local at = 1
  while at <= #a and a:byte(at) == b:byte(at) do
    at = at + 1
  end
  local start = (a:sub(1, at - 1):match("^.*\n()") or 1) --[[@as integer]]
  local function line(output)
    return text.printable(output:match("^[^\n]*", math.max(start, at - 40)):sub(1, 80))
  end
  return ("it prints '%s' where the baseline prints '%s'"):format(line(a), line(b))
end

--- How a run differs from the reference; nil if it does not.
---@param result lope.Behaviour
---@param reference lope.Behaviour
---@param tolerance number? Relative, for numbers in the output.
---@return lope.Failure?
function runner.difference(result, reference, tolerance)
  local function failure(kind, details)
    return { error_type = kind, error_details = details }
  end
  if result.each and reference.each then
    for i, one in ipairs(result.each) do
      local found = runner.difference(one, reference.each[i], tolerance)
      if found then
        return failure(found.error_type, ("with run command %d, %s"):format(i, found.error_details))
      end
    end
    return nil
  end
  if result.timed_out or result.status ~= reference.status then
    local kind = result.signal and "crash" or "wrong_status"
    return failure(result.timed_out and "timeout" or kind, "the program " .. process.describe(result))
  end
  local comparable = tolerance and not result.truncated and not reference.truncated
  if
    result.stdout_hash ~= reference.stdout_hash
    and not (comparable and nearly_equal(result.stdout, reference.stdout, tolerance))
  then
    return failure("wrong_output", first_difference(result.stdout, reference.stdout))
  end
  for _, name in ipairs(lists.keys(reference.files)) do
    if result.files[name] ~= reference.files[name] then
      return failure("wrong_output", ("its file %s differs from the baseline's"):format(name))
    end
  end
end

return runner
