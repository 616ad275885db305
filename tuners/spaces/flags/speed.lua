--- Options and priors for run time in the gcc and clang environments.
local discovery = require("lope.flags.discovery")
local lists = require("lope.util.lists")
local process = require("lope.process")
local speed_priors = require("lope.speed_priors")

local speed = {}

--- gcc's options that matter only for speed. None changes the instructions that the chip must have.
---@param program string
---@return lope.FlagOption[]
function speed.gcc_options(program)
  local options = lists.map({ "function", "loop", "jump" }, function(place)
    local option = discovery.choice(
      place .. "-alignment",
      { "-falign-" .. place .. "s=%s" },
      { 1, 32, 64 },
      { "%-f[no-]*align%-" }
    )
    return lists.merge(
      option,
      { description = ("Aligns each %s to so many bytes."):format(place == "jump" and "target of a jump" or place) }
    )
  end)
  -- The processor is named, and not called native, so that a replay elsewhere builds the same program.
  local asked = process.run(
    { program, "-Q", "--help=target", "-mtune=native" },
    { environment = { "LC_ALL=C" }, timeout = 60 }
  )
  local processor = asked.ok and asked.stdout:match("\n  %-mtune=[ \t]+([%w.-]+)")
  if processor then
    local option = discovery.choice("-mtune", { "-mtune=%s" }, { processor }, { "%-mtune=", "%-march=", "%-mcpu=" })
    table.insert(
      options,
      lists.merge(option, { is_early = true, description = "Schedules the code for this processor." })
    )
  end
  return options
end

--- What scripts/train_speed.lua has learned of LLVM's options, under the names that they have in clang's space.
---@return lope.TrainedPriors
local function of_clang()
  local trained, renamed = speed_priors.llvm, { weights = {}, portfolio = {} }
  local function rename(settings)
    return (settings:gsub("opt:", ""):gsub("codegen:", ""))
  end
  for key, weight in pairs(trained.weights) do
    renamed.weights[rename(key)] = weight
  end
  for i, listed in ipairs(trained.portfolio) do
    renamed.portfolio[i] = rename(listed)
  end
  return renamed
end

--- Gives a space the priors for run time. Its portfolio starts with the baseline.
---@param space lope.Parameters
---@param compiler "gcc"|"clang"
function speed.adopt(space, compiler)
  local trained = compiler == "gcc" and speed_priors.gcc or of_clang()
  local processor = space.by_name["-mtune"] and space.by_name["-mtune"].values[2] or "default"
  local function named(settings)
    return (settings:gsub("native", { native = processor }))
  end
  local weights = {}
  for key, weight in pairs(trained.weights) do
    weights[named(key)] = weight
  end
  space.priors = {} -- Those that it has are for size.
  space:adopt({ weights = weights, portfolio = lists.join({ "" }, lists.map(trained.portfolio, named)) })
end

return speed
