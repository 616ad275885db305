--- What `lope tune` can minimise in a flag environment. Every candidate is a configuration.
local cache = require("lope.util.cache")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.inputs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local runner = require("lope.runner")
local size = require("lope.search.size")

---@param builds lope.Builds
---@return lope.BehaviourCheck
local function behaviour_check(builds)
  local _, why = builds:check_behaviour(nil)
  if why then
    return runner.no_check(why)
  end
  return runner.check(builds.reference, builds.options.tolerance, function(_, configuration)
    return (select(2, builds:check_behaviour(configuration)))
  end)
end

--- A digest of what stored trials were measured on. Trial stores hold it, so its parts are fixed.
---@param builds lope.Builds
---@param cost number? The baseline's, where it repeats.
---@return string
local function identity_of(builds, cost)
  local sources = lists.gather(builds.benchmark.sources, function(source)
    return errors.protect(fs.read, fs.absolute(source, builds.benchmark.directory))
  end)
  local commands = lists.map(builds:recipe(nil, "object").steps, function(step)
    return table.concat(step, "\n")
  end)
  -- What a header does shows in the baseline: in its bytes where they repeat, or else in its cost.
  local baseline
  if builds.auditor then
    baseline = builds.auditor.baseline
  elseif builds.toolchain.reproducible then
    baseline = builds:observe(builds.space:configuration(), "Object")
  end
  local defaults = json.encode(builds.space:complete({}))
  return core.hash(table.concat(lists.join(sources, commands, { defaults, baseline or cost or "" }), "\0"))
end

--- The size of an object that can be audited.
---@param builds lope.Builds
---@return table
local function size_objective(builds)
  local started = core.clock()
  local _, failure = builds:observe(builds.space:configuration(), "size")
  if failure then
    errors.fail("cannot build %s: %s", builds.benchmark.name, failure.error_details)
  end
  local objective = size.objective({
    auditor = builds.auditor,
    behaviour = behaviour_check(builds),
    submit = function(configurations)
      return builds:submit(configurations, "Object")
    end,
    recipe = function(configuration)
      return builds:recipe(configuration, "object")
    end,
    link = function(_, configuration)
      return builds:with_build(configuration, "program", function(built)
        return built.bytes
      end) or nil
    end,
    saved_input = function()
      local theirs = compiler_flags.without(builds.benchmark.flags, compiler_flags.outputs)
      return inputs.saved_since(builds.benchmark, lists.join(builds.toolchain.audited, theirs), builds.made_at)
    end,
  })
  objective.confirm_seconds = 2 * (core.clock() - started)
  function objective.content()
    local benchmark, compiler = builds.benchmark, assert(builds.toolchain.audited)
    local flags = compiler_flags.without(benchmark.flags, lists.join(compiler_flags.outputs, compiler_flags.side_files))
    local seen =
      process.run(lists.join(compiler, flags, { "-E" }, benchmark.sources), { directory = benchmark.directory })
    return seen.ok and core.hash(identity_of(builds, objective.baseline) .. cache.identity(compiler[1]) .. seen.stdout)
      or nil
  end
  return objective
end

--- What a result keeps of a build: its output, and the toolchain's other products.
---@param builds lope.Builds
---@param built lope.Built
---@param recipe lope.Recipe
---@return table<string, string>
local function files_of(builds, built, recipe)
  local files = { [recipe.artifact] = built.bytes }
  for _, name in ipairs(builds.toolchain.products or {}) do
    files[name] = errors.protect(fs.read, fs.folder(built.path) .. "/" .. name)
  end
  return files
end

--- An objective that the toolchain measures on whatever it builds.
---@param builds lope.Builds
---@param name string
---@return table
local function measured_objective(builds, name)
  local toolchain, started, exports = builds.toolchain, core.clock(), nil
  local function artifact_of(configuration)
    return builds:with_build(configuration, "object", function(built, recipe)
      local its_exports = toolchain.any_output and "" or table.concat(object.read(built.bytes).exports, " ")
      exports = exports or its_exports
      if its_exports ~= exports then
        return nil, "it does not export the baseline's symbols"
      end
      local cost = toolchain.measures[name](built)
      if type(cost) ~= "number" or cost ~= cost then
        return nil, ("the objective '%s' gave no number"):format(name)
      end
      local artifact = { cost = cost, files = {}, extra = toolchain.describe and toolchain.describe(built) or {} }
      if #recipe.steps > 0 then
        artifact.recipe, artifact.files = recipe, files_of(builds, built, recipe)
      end
      return artifact
    end)
  end
  local base, failure = artifact_of(nil)
  if not base then
    errors.fail("cannot build %s: %s", builds.benchmark.name, failure.error_details)
  end
  local behaviour = behaviour_check(builds)
  base.checked, base.is_checked = behaviour.baseline, behaviour.runs

  return {
    name = name,
    unit = (name == "size" or name == "spills") and "bytes" or "",
    baseline = base.cost,
    confirm_seconds = 2 * (core.clock() - started),
    submit = function(configurations)
      return builds:batch(configurations, function(configuration)
        local artifact, why = artifact_of(configuration)
        return artifact and artifact.cost, why
      end)
    end,
    vet = function(configuration)
      local difference = behaviour.difference("", configuration)
      return difference and { error_type = "behaviour", error_details = difference }
    end,
    confirm = function(configuration)
      if not configuration then
        return base
      end
      local artifact, why = artifact_of(configuration)
      if not artifact then
        return nil, why.error_details
      end
      local difference = behaviour.difference("", configuration)
      if difference then
        return nil, difference
      end
      artifact.checked, artifact.is_checked = behaviour.agreement, behaviour.runs
      return artifact
    end,
  }
end

--- The objective of a name; nil if the toolchain has none.
---@param builds lope.Builds
---@param name string
---@return table?
return function(builds, name)
  if not lists.index(builds.toolchain.objectives)[name] then
    return nil
  end
  local objective
  if name == "runtime" then
    objective = require("lope.flags.runtime")(builds)
    objective.tuner = objective.tuner or builds.toolchain.tuner
  elseif builds.toolchain.audited then
    objective = size_objective(builds)
  else
    objective = measured_objective(builds, name)
  end
  local level = compiler_flags.find(builds.benchmark.flags, compiler_flags.levels)
  return lists.merge(objective, {
    baseline_name = builds.toolchain.baseline_name:gsub("%-O%w*$", level or "%0"),
    kinds = { "configuration", "sequence" },
    tuner = objective.tuner or "bandit",
    identity = identity_of(builds, not objective.noisy and objective.baseline or nil),
  })
end
