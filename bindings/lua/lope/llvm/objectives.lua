--- What `lope tune` can minimise in the llvm environment. The workers scout; the stock tools decide.
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local parameters = require("lope.parameters")
local runner = require("lope.runner")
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

--- Says why an object cannot replace the baseline's. A freestanding program may have no library to
--- take a new symbol from, and a C99 inline function may have no definition anywhere.
---@param program lope.Program
---@param baseline lope.Object
---@return fun(tuned: lope.Object): string?
local function symbol_check(program, baseline)
  local freestanding = compiler_flags.find(program.flags, { "%-ffreestanding$", "%-nostdlib$" })
  local defined = lists.index(lists.pluck(program.summary.functions, "name"))
  return function(tuned)
    return object.mismatch(tuned, baseline, function(name)
      return freestanding or defined[name]
    end)
  end
end

--- Compares objects with the baseline by running them, where the program can run.
---@param session lope.LlvmSession
---@return fun(bytes: string): string?, string? Gives what was checked, or nil and the difference.
---@return number seconds About how long that takes.
local function behaviour_check(session)
  local program, started = session.program, core.clock()
  local reference, why = session:reference()
  if not reference and program.benchmark.run and not program.benchmark.in_dataset then
    errors.fail("cannot run %s: %s", program.benchmark.name, why)
  end
  return function(bytes)
    if not reference then
      return "not checked: " .. tostring(why):match("[^\n]*"):gsub(":$", "")
    elseif bytes == program:baseline() then
      return "output and exit status are the baseline's own"
    end
    local difference = session:difference(bytes)
    return not difference and runner.agreement(reference, session.tolerance) or nil, difference
  end,
    core.clock() - started
end

--- Runs a recipe and reads what it made, as far as it got.
---@param recipe lope.Recipe
---@return table<string, string> files
---@return string? why
local function build(recipe)
  local scratch <close> = fs.scratch()
  local _, why = recipe:run(scratch.path)
  local files = {}
  for _, name in ipairs({ "tuned.bc", "tuned.o" }) do
    files[name] = errors.protect(fs.read, scratch.path .. "/" .. name)
  end
  return files, why
end

--- A batch of one artifact, from the files of a candidate as the workers make them.
---@param start lope.Env At the episode's start.
---@param candidate table
---@param names table<string, string> An observation for each file.
---@param artifact fun(files: table<string, string>): lope.Artifact
---@return lope.Batch
local function scout(start, candidate, names, artifact)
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
  local baseline, start = object.read(program:baseline()), env:fork()
  local mismatch, behaves, run_seconds = symbol_check(program, baseline), behaviour_check(session)

  local function artifact(files, recipe, checked)
    local tuned = object.read(files["tuned.o"])
    local extra = { new_undefined = json.array(object.difference(tuned.undefined, baseline.undefined)) }
    return { cost = tuned.size, files = files, recipe = recipe, checked = checked, extra = extra }
  end
  return {
    name = "size",
    unit = "bytes",
    baseline = baseline.size,
    baseline_name = "clang " .. program.level .. (#program.benchmark.sources > 1 and ", per unit" or ""),
    kinds = { "configuration", "sequence" },
    tuner = "odds",
    identity = program.key,
    confirm_seconds = 1.5 * program.baseline_seconds + 0.1 + run_seconds,
    submit = function(candidates)
      return spaces.map_batch(spaces.submit(env, candidates, "Object"), function(bytes)
        local tuned = object.read(bytes)
        local why = mismatch(tuned)
        return not why and tuned.size,
          why and { error_type = "symbols", error_details = why },
          { parts = tuned.functions }
      end)
    end,
    preview = function(candidate)
      return scout(start, candidate, { ["tuned.o"] = "Object", ["tuned.bc"] = "Bitcode" }, function(files)
        return artifact(files, program:recipe(session:plan(candidate)), SEARCHING)
      end)
    end,
    confirm = function(candidate)
      if not candidate then
        return artifact({ ["tuned.o"] = program:baseline() }, program:baseline_recipe(), behaves(program:baseline()))
      end
      local recipe, checked = program:recipe(session:plan(candidate)), nil
      local files, why = build(recipe)
      why = why or mismatch(object.read(files["tuned.o"]))
      if not why then
        checked, why = behaves(files["tuned.o"])
      end
      return checked and artifact(files, recipe, checked) or nil, why
    end,
    close = function()
      start:close()
    end,
  }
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
  local stock, behaves = { "default<Oz>" }, behaviour_check(session)

  local function artifact(candidate, files, checked, baseline)
    local cost, recipe = count_instructions(session, files["tuned.bc"]), program:recipe(session:plan(candidate))
    recipe.artifact = "tuned.bc"
    local state = {
      reward = (first - cost) / math.max(first - (baseline or cost), 1),
      commandline = not parameters.is_configuration(candidate) and session:commandline(candidate) or nil,
    }
    return { cost = cost, files = files, recipe = recipe, checked = checked, state = state }
  end
  local stock_files, failure = build(program:recipe(session:plan(stock)))
  if not stock_files["tuned.bc"] then
    errors.fail("cannot optimise '%s': %s", program.benchmark.name, failure)
  end
  local base = artifact(stock, stock_files, program.reference and behaves(program:baseline()) or behaves(""))
  local mismatch = stock_files["tuned.o"] and symbol_check(program, object.read(stock_files["tuned.o"]))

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
    preview = function(candidate)
      return scout(start, candidate, { ["tuned.bc"] = "Bitcode" }, function(files)
        return artifact(candidate, files, SEARCHING, base.cost)
      end)
    end,
    confirm = function(candidate)
      if not candidate then
        return base
      end
      local files, why = build(program:recipe(session:plan(candidate)))
      if mismatch and not why then -- Where the baseline generates no code, nor need the winner.
        why = mismatch(object.read(files["tuned.o"]))
      end
      if why and (mismatch or not files["tuned.bc"]) then
        return nil, why
      end
      local checked, difference = behaves(files["tuned.o"] or "")
      return checked and artifact(candidate, files, checked, base.cost) or nil, difference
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
  local timing = require("lope.timing").new({
    jobs = env.jobs,
    tolerance = session.tolerance,
    time_limit = session.run_timeout,
    recipe = function(candidate)
      local recipe =
        program:add_link(candidate and program:recipe(session:plan(candidate)) or program:baseline_recipe())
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
    close = function()
      timing.base.folder:close()
    end,
  })
end

return objectives
