--- What `lope tune` can minimise in the llvm environment. Workers measure the candidates, and stock
--- tools build the winner.
local Auditor = require("lope.safety.auditor")
local Plan = require("lope.plan")
local Prober = require("lope.llvm.prober")
local batches = require("lope.batches")
local behaviour = require("lope.llvm.behaviour")
local cache = require("lope.util.cache")
local candidates = require("lope.candidates")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local observing = require("lope.env.observing")
local size = require("lope.search.size")

local objectives = {}

local SEARCHING = "not checked: the search has not ended"

--- A module of so many instructions, before the optimiser, takes some seconds to build.
local VERY_LARGE = 100000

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

--- A batch of one artifact, from the files of a candidate as the workers make them.
---@param start lope.Env At the episode's start.
---@param candidate table
---@param names table<string, string> An observation for each file.
---@param artifact fun(files: table<string, string>): lope.Artifact
---@return lope.Batch
local function preview(start, candidate, names, artifact)
  local file_names = lists.keys(names)
  local batch = batches.joined(lists.map(file_names, function(file)
    return observing.submit(start, { candidate }, names[file])
  end))
  return batches.new(function(seconds)
    return batch:wait(seconds)
  end, function()
    local files = {}
    for i, bytes in ipairs((batch:finish())) do
      if not bytes then
        return { false }, {}
      end
      files[file_names[i]] = bytes
    end
    return { artifact(files) }, {}
  end, batch.close)
end

---@param env lope.Env
---@return lope.Objective
function objectives.size(env)
  local session, program = parts_of(env)
  session:auditor() -- This builds the baseline, which is not part of the time that a check takes.
  local start, started = env:fork(), core.clock()
  local is_very_large = program.summary.instructions >= VERY_LARGE
  ---@type lope.ObjectBuilder
  local builder = lists.merge(behaviour.object_builder(session), {
    submit = function(list)
      return observing.submit(env, list, "Object")
    end,
    recipe = function(candidate)
      return (candidate and session:plan(candidate) or program:baseline_plan()):recipe(Plan.OBJECT)
    end,
  })
  return lists.merge(size.objective(builder), {
    prober = Prober.maker(session),
    baseline_name = "clang " .. program.level .. (#program.benchmark.sources > 1 and ", per unit" or ""),
    kinds = program.plain_sources[1] and { "configuration" } or { "configuration", "sequence" },
    tuner = "functions",
    large_tuner = is_very_large and "large" or nil,
    is_dear = is_very_large,
    remark = program:size_attributes()[1]
      and "the IR was not made at -Oz, so the baseline and every configuration first mark its functions minsize",
    identity = program.key,
    content = function()
      local target = lists.map({ "cpu", "features", "abi" }, function(name)
        return session:control("llvm.get_target_" .. name, "")
      end)
      local clang, space = program:clang(), session.space
      local inputs = { program.key, core.hash(program:baseline()), clang, cache.identity(clang[1]) }
      return core.hash(json.encode({ inputs, target, space.keep, space.without }))
    end,
    confirm_seconds = 1.5 * program.baseline_seconds + 0.15 + core.clock() - started,
    preview = function(candidate)
      return preview(start, candidate, { [Plan.OBJECT] = "Object", [Plan.BITCODE] = "Bitcode" }, function(files)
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

--- An observation that passes can lower, and how the same is measured on what stock tools build.
---@class lope.PassCost
---@field name string The objective's.
---@field observation string
---@field unit string
---@field measure fun(files: table<string, string>): integer

--- An objective whose baseline is default<Oz>.
---@param env lope.Env
---@param about lope.PassCost
---@return lope.Objective
local function against_oz(env, about)
  local session, program = parts_of(env)
  local start, first, started = env:fork(), env:observe(about.observation), core.clock()
  local is_of_code = env.observation_spaces[about.observation].needs.code
  local product = is_of_code and Plan.OBJECT or Plan.BITCODE
  local stock, running = { "default<Oz>" }, behaviour.check(session)

  local function build(candidate)
    return size.build(session:plan(candidate):recipe(product))
  end
  local function artifact(candidate, files, checked, baseline)
    local cost, recipe = about.measure(files), session:plan(candidate):recipe(product)
    local state = { reward = (first - cost) / math.max(first - (baseline or cost), 1) }
    if not is_of_code and candidates.kind(candidate) == "sequence" then
      state.commandline = session:commandline(candidate)
    end
    local runs = running.runs
    return { cost = cost, files = files, recipe = recipe, checked = checked, is_checked = runs, state = state }
  end
  local stock_files, failure = build(stock)
  if not stock_files[product] then
    errors.fail("cannot optimise '%s': %s", program.benchmark.name, failure)
  end
  local base = artifact(stock, stock_files, running.baseline)
  -- Where the baseline generates no code, the winner need not, and there is nothing to audit.
  local judge = stock_files[Plan.OBJECT]
    and size.judge(Auditor.new(stock_files[Plan.OBJECT], session.space:audit_options()), running)

  return {
    name = about.name,
    unit = about.unit,
    baseline = base.cost,
    baseline_name = "default<Oz>",
    start = first,
    kinds = about.observation == "TextSizeBytes" and { "sequence" } or { "sequence", "configuration" },
    tuner = "refine",
    identity = program.key,
    confirm_seconds = core.clock() - started,
    submit = function(list)
      return observing.submit(env, list, about.observation)
    end,
    vet = judge and function(candidate)
      local objects, failures = batches.complete(observing.submit(start, { candidate }, "Object"))
      return failures[1] or judge(objects[1], candidate)
    end,
    preview = function(candidate)
      return preview(start, candidate, { [product] = is_of_code and "Object" or "Bitcode" }, function(files)
        return artifact(candidate, files, SEARCHING, base.cost)
      end)
    end,
    confirm = function(candidate)
      if not candidate then
        return base
      end
      local files, why = build(candidate)
      if why and (judge or not files[Plan.BITCODE]) then
        return nil, why
      end
      local refusal = judge and judge(files[Plan.OBJECT], candidate)
      if refusal then
        return nil, refusal.error_details
      end
      return artifact(candidate, files, running.agreement, base.cost)
    end,
    changed_input = function()
      local path = program:saved_input()
      if path and build(stock)[Plan.BITCODE] ~= stock_files[Plan.BITCODE] then
        return path
      end
    end,
    close = function()
      start:close()
    end,
  }
end

for _, name in ipairs({ "instcount", "IrInstructionCount" }) do
  objectives[name] = function(env)
    local function measure(files)
      return count_instructions(env:open(), files[Plan.BITCODE])
    end
    return against_oz(
      env,
      { name = name, observation = "IrInstructionCount", unit = "instructions", measure = measure }
    )
  end
end

for _, name in ipairs({ "ObjectTextSizeBytes", "TextSizeBytes" }) do
  objectives[name] = function(env)
    local _, program = parts_of(env)
    local is_linked = name == "TextSizeBytes" and env:observe("IsBuildable")
    local function measure(files)
      local scratch <close> = fs.scratch()
      local path = is_linked and errors.expect(program:link(files[Plan.OBJECT], scratch.path))
      return object.read(path and fs.read(path) or files[Plan.OBJECT]).text
    end
    return against_oz(env, { name = name, observation = name, unit = "bytes", measure = measure })
  end
end

---@param env lope.Env
---@return lope.Objective
function objectives.runtime(env)
  return require("lope.llvm.runtime")(env, (parts_of(env)))
end

return objectives
