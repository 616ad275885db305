--- What `lope tune` can minimise in the llvm environment. Workers measure the candidates, and stock
--- tools build the winner.
local Auditor = require("lope.safety.auditor")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local runner = require("lope.runner")
local size = require("lope.search.size")
local spaces = require("lope.spaces")

local objectives = {}

local SEARCHING = "not checked: the search has not ended"

---@param env lope.Env
---@return lope.LlvmSession
---@return lope.Program
local function parts_of(env)
  local session = env:open() --[[@as lope.LlvmSession]]
  local flag = compiler_flags.find(session.program.flags, compiler_flags.untunable)
  if flag then
    errors.fail("a build with %s cannot be replayed with opt, so it cannot be tuned; leave the flag out", flag)
  end
  return session, session.program
end

--- Compares objects with the baseline by running them, where the program can run.
---@param session lope.LlvmSession
---@return lope.BehaviourCheck
local function behaviour_check(session)
  local benchmark = session.program.benchmark
  local reference, why = session:reference()
  if reference then
    return runner.check(reference, session.tolerance, function(bytes)
      return session:difference(bytes)
    end)
  elseif benchmark.run and not benchmark.in_dataset then
    errors.fail("cannot run %s: %s", benchmark.name, why)
  end
  return runner.no_check(why --[[@as string]])
end

--- A batch of one artifact, from the files of a candidate as the workers make them.
---@param start lope.Env At the episode's start.
---@param candidate table
---@param names table<string, string> An observation for each file.
---@param artifact fun(files: table<string, string>): lope.Artifact
---@return lope.Batch
local function preview(start, candidate, names, artifact)
  local batches = {}
  for file, observation in pairs(names) do
    batches[file] = spaces.submit(start, { candidate }, observation)
  end
  return spaces.batch(function(seconds)
    for _, batch in pairs(batches) do
      if not batch:wait(seconds) then
        return false
      end
    end
    return true
  end, function()
    local files, whole = {}, true
    for file, batch in pairs(batches) do
      files[file] = batch:finish()[1]
      whole = whole and files[file]
    end
    return { whole and artifact(files) }, {}
  end, function()
    for _, batch in pairs(batches) do
      batch:close()
    end
  end)
end

---@param env lope.Env
---@return lope.Objective
function objectives.size(env)
  local session, program = parts_of(env)
  local auditor, start, started = session:auditor(), env:fork(), core.clock()
  ---@type lope.ObjectBuilder
  local builder = {
    auditor = auditor,
    behaviour = behaviour_check(session),
    submit = function(candidates)
      return spaces.submit(env, candidates, "Object")
    end,
    recipe = function(candidate)
      return candidate and program:recipe(session:plan(candidate)) or program:baseline_recipe()
    end,
    saved_input = function()
      return program:saved_input()
    end,
  }
  return lists.merge(size.objective(builder), {
    baseline_name = "clang " .. program.level .. (#program.benchmark.sources > 1 and ", per unit" or ""),
    kinds = { "configuration", "sequence" },
    tuner = "odds",
    identity = program.key,
    confirm_seconds = 1.5 * program.baseline_seconds + 0.15 + core.clock() - started,
    preview = function(candidate)
      return preview(start, candidate, { [size.OBJECT] = "Object", [size.BITCODE] = "Bitcode" }, function(files)
        return size.artifact(builder, files, candidate, SEARCHING)
      end)
    end,
    close = function()
      start:close()
    end,
  })
end

--- Counts the instructions of bitcode.
---@param session lope.LlvmSession
---@param bitcode string
---@return integer
local function count_instructions(session, bitcode)
  local runtime, key = session.service.runtime, core.hash(bitcode)
  errors.expect(runtime:add_benchmark(key, bitcode))
  local counted <close> = errors.expect(runtime:start(key))
  return errors.expect(counted:step({}, { session.service.indices.IrInstructionCount }))[1]
end

---@param env lope.Env
---@return lope.Objective
function objectives.instcount(env)
  local session, program = parts_of(env)
  local start, first, started = env:fork(), env:observe("IrInstructionCount"), core.clock()
  local stock, behaviour = { "default<Oz>" }, behaviour_check(session)

  local function build(candidate)
    return size.build(program:recipe(session:plan(candidate)))
  end
  local function artifact(candidate, files, checked, baseline)
    local cost, recipe = count_instructions(session, files[size.BITCODE]), program:recipe(session:plan(candidate))
    recipe.artifact = size.BITCODE
    local state = { reward = (first - cost) / math.max(first - (baseline or cost), 1) }
    if not parameters.is_configuration(candidate) then
      state.commandline = session:commandline(candidate)
    end
    return { cost = cost, files = files, recipe = recipe, checked = checked, state = state }
  end
  local stock_files, failure = build(stock)
  if not stock_files[size.BITCODE] then
    errors.fail("cannot optimise '%s': %s", program.benchmark.name, failure)
  end
  local base = artifact(stock, stock_files, behaviour.baseline)
  -- Where the baseline generates no code, the winner need not, and there is nothing to audit.
  local judge = stock_files[size.OBJECT]
    and size.judge(Auditor.new(stock_files[size.OBJECT], session.space:audit_options()), behaviour)

  return {
    name = "instcount",
    unit = "instructions",
    baseline = base.cost,
    baseline_name = "default<Oz>",
    kinds = { "sequence", "configuration" },
    tuner = "refine",
    identity = program.key,
    confirm_seconds = core.clock() - started,
    submit = function(candidates)
      return spaces.submit(env, candidates, "IrInstructionCount")
    end,
    vet = judge and function(candidate)
      local objects, failures = spaces.complete(spaces.submit(start, { candidate }, "Object"))
      return failures[1] or judge(objects[1], candidate)
    end,
    preview = function(candidate)
      return preview(start, candidate, { [size.BITCODE] = "Bitcode" }, function(files)
        return artifact(candidate, files, SEARCHING, base.cost)
      end)
    end,
    confirm = function(candidate)
      if not candidate then
        return base
      end
      local files, why = build(candidate)
      if why and (judge or not files[size.BITCODE]) then
        return nil, why
      end
      local refusal = judge and judge(files[size.OBJECT], candidate)
      if refusal then
        return nil, refusal.error_details
      end
      return artifact(candidate, files, behaviour.agreement, base.cost)
    end,
    changed_input = function()
      local path = program:saved_input()
      if path and build(stock)[size.BITCODE] ~= stock_files[size.BITCODE] then
        return path
      end
    end,
    close = function()
      start:close()
    end,
  }
end

---@param env lope.Env
---@return lope.Objective
function objectives.runtime(env)
  local session, program = parts_of(env)
  local why = program:cannot_link()
  if why then
    errors.fail("cannot time %s: %s", program.benchmark.name, why)
  end
  local function recipe_of(candidate)
    return candidate and program:recipe(session:plan(candidate)) or program:baseline_recipe()
  end
  local timing = require("lope.timing").new({
    jobs = env.jobs,
    tolerance = session.tolerance,
    time_limit = session.run_timeout,
    recipe = function(candidate)
      local recipe = program:add_link(recipe_of(candidate))
      recipe.artifact = "program"
      return recipe
    end,
    benchmark = function()
      return program.benchmark
    end,
  })
  return lists.merge(timing:objective(), {
    baseline_name = "clang " .. program.level,
    kinds = { "configuration", "sequence" },
    tuner = "bandit",
    identity = program.key,
    submit = function(candidates)
      return timing:submit(lists.map(candidates, function(candidate)
        return parameters.is_configuration(candidate) and candidate or lists.join(env.texts, candidate)
      end))
    end,
    vet = function(candidate)
      local files, failure = size.build(recipe_of(candidate))
      local fault = failure or session:auditor():fault(files[size.OBJECT])
      return fault and { error_type = "audit", error_details = fault }
    end,
    changed_input = function()
      local path = program:saved_input()
      if path and size.build(recipe_of(nil))[size.OBJECT] ~= program:baseline() then
        return path
      end
    end,
    close = function()
      timing.base.folder:close()
    end,
  })
end

return objectives
