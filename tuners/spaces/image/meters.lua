--- How the speed of an image is read: from a number that --measure prints, or by timing --run.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local runner = require("lope.runner")
local text = require("lope.util.text")

---@class lope.Meter
---@field unit string
---@field is_noisy fun(): boolean Whether two readings of one image can differ.
---@field read fun(program: string): lope.Lap Runs an image once. It fails if the image misbehaves.
---@field agreement string? What each run has checked, in words.

local meters = {}

--- One of the numbers that --measure prints.
---@param delivery lope.Delivery
---@param name string
---@return lope.Meter
function meters.of_number(delivery, name)
  local limits = delivery.limits
  if not limits then
    local message = "an image is tuned for size, for runtime, or for a number that --measure prints; "
      .. "'%s' needs --measure, the command that prints '%s NUMBER'"
    return errors.misuse(message, name, name)
  end
  local function read(program)
    if not limits.baseline then -- The user's own build does not link, so the first image that runs stands in.
      limits:set_baseline(program)
    end
    local sample = limits.is_noisy[name] and limits:run(program) or limits:sample(program, 1)[1]
    if not sample[name] then
      local found = next(sample) and text.either(lists.keys(sample)) or "no line 'NAME NUMBER'"
      errors.fail("the --measure command prints no '%s NUMBER'; it gives %s", name, found)
    end
    return { sample[name], total = sample[name] }
  end
  return {
    unit = name,
    read = read,
    is_noisy = function()
      return limits.is_noisy[name] or false
    end,
  }
end

--- The seconds that some commands take in all. Each must do what it does with the user's own image.
---@param delivery lope.Delivery
---@param commands string[]?
---@return lope.Meter
function meters.of_runs(delivery, commands)
  if not commands or not commands[1] then
    errors.misuse("--objective runtime needs --run, the command that runs the image")
  elseif not delivery.own then
    errors.fail("your build does not link, so --run has nothing to compare with; use --measure and --objective NAME")
  end
  ---@cast commands -nil
  local benchmark = { run = commands[1], more_runs = lists.slice(commands, 2), directory = delivery.image.graph.root }
  local function run(program, timeout)
    local path = delivery:place(program)
    core.make_executable(path)
    local placed = fs.read(path)
    local result = runner.run(benchmark, path, timeout)
    if errors.protect(fs.read, path) ~= placed then
      errors.fail("the --run command built '%s' again; it must only run it", delivery.project.name)
    end
    return result
  end

  local reference = run(delivery.own, runner.TIME_LIMIT)
  if not reference.ok then
    errors.fail("with your own build, the --run command %s", process.describe(reference))
  end
  local difference = runner.difference(run(delivery.own, runner.patience(reference)), reference)
  if difference then
    local message = "two runs of your own build differ, so --run cannot check a tuned one: %s"
    errors.fail(message, difference.error_details)
  end
  return {
    unit = "s",
    agreement = "on every run, " .. runner.agreement(reference),
    is_noisy = function()
      return true
    end,
    read = function(program)
      local result = run(program, runner.patience(reference))
      local failure = runner.difference(result, reference)
      if failure then
        errors.fail("%s", failure.error_details)
      end
      return lists.merge(lists.pluck(result.each or { result }, "seconds"), { total = result.seconds })
    end,
  }
end

return meters
