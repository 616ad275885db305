--- The observation and reward spaces of the llvm environment that are made in Lua.
local core = require("lope.core")
local errors = require("lope.util.errors")
local features = require("lope.llvm.features")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local runner = require("lope.runner")
local text = require("lope.util.text")

local function cpu_info()
  local function read(path)
    return text.trim(errors.protect(fs.read, path) or "")
  end
  local info = { name = read("/proc/cpuinfo"):match("model name%s*: ([^\n]*)") or "", cores_count = core.cores() }
  for _, level in ipairs({ "l1i", "l1d", "l2", "l3", "l4" }) do
    info[level .. "_cache_size"], info[level .. "_cache_count"] = -1, 0
  end
  local seen, root = {}, "/sys/devices/system/cpu/"
  for _, cpu in ipairs(fs.list(root)) do
    for _, index in ipairs(cpu:find("^cpu%d") and fs.list(root .. cpu .. "/cache") or {}) do
      local folder = ("%s%s/cache/%s/"):format(root, cpu, index)
      local level = "l"
        .. read(folder .. "level")
        .. (({ Data = "d", Instruction = "i" })[read(folder .. "type")] or "")
      local identity = level .. read(folder .. "shared_cpu_list")
      if info[level .. "_cache_count"] and not seen[identity] then
        seen[identity] = true
        info[level .. "_cache_size"] = (tonumber(read(folder .. "size"):match("%d+")) or 0) * 1024
        info[level .. "_cache_count"] = info[level .. "_cache_count"] + 1
      end
    end
  end
  return info
end

---@param env lope.Env
---@return lope.LlvmSession
local function session_of(env)
  return env:open() --[[@as lope.LlvmSession]]
end

local function is_buildable(env)
  return session_of(env):is_buildable()
end

local function is_runnable(env)
  return env.benchmark.run ~= nil and is_buildable(env)
end

--- The text of the linked program; that of the object where it cannot be linked.
local function linked_size(env)
  if not is_buildable(env) then
    return env:observe("ObjectTextSizeBytes")
  end
  return object.read(fs.read(session_of(env):executable().path)).text
end

local function linked_baseline(pipeline)
  return function(env)
    local start <close> = env:fork()
    repeat
    until not start:undo()
    local _, _, _, info = start:step(pipeline, { observation_spaces = {}, reward_spaces = {} })
    errors.expect(not info.error_type, info.error_details)
    return linked_size(start)
  end
end

local function run_times(env)
  local session, times = session_of(env), {}
  local warm_ups = session.counts.warmup_runs_count_per_runtime_observation
  if not is_runnable(env) then
    return times
  end
  local reference = errors.expect(session:reference())
  for i = 1, warm_ups + session.counts.runtimes_per_observation_count do
    local result = runner.run(env.benchmark, session:executable().path, session.run_timeout or runner.TIME_LIMIT)
    local difference = runner.difference(result, reference, session.tolerance)
    if difference then
      errors.fail("%s", difference.error_details)
    end
    times[#times + 1] = i > warm_ups and result.seconds or nil
  end
  return times
end

local function build_times(env)
  local session, times = session_of(env), {}
  for i = 1, is_buildable(env) and session.counts.buildtimes_per_observation_count or 0 do
    times[i] = session:executable(i > 1).seconds
  end
  return times
end

local function bitcode_file(bitcode)
  local path = fs.scratch().path .. "/module.bc"
  fs.write(path, bitcode)
  return path
end

local function space(name, kind, deterministic, platform_dependent, how)
  local shape = kind:find("%[") and { -1 } or {}
  local about = { deterministic = deterministic, platform_dependent = platform_dependent }
  return lists.merge({ name = name, type = kind:match("%a+"), shape = shape }, about, how)
end

local observations = lists.join(features.derived, {
  space("IrSha1", "string", true, false, {
    from = "Ir",
    convert = function(ir)
      return require("lope.transfer").sha1(ir)
    end,
  }),
  space("BitcodeFile", "string", false, false, { from = "Bitcode", convert = bitcode_file }),
  space("SizeByFunction", "table", true, true, {
    from = "Object",
    convert = function(bytes)
      return object.read(bytes).functions
    end,
  }),
  space("CpuInfo", "table", true, true, { compute = cpu_info }),
  space("TextSizeBytes", "integer", true, true, { compute = linked_size }),
  space("TextSizeO0", "integer", true, true, { compute = linked_baseline({}) }),
  space("TextSizeO3", "integer", true, true, { compute = linked_baseline("default<O3>") }),
  space("TextSizeOz", "integer", true, true, { compute = linked_baseline("default<Oz>") }),
  space("IsBuildable", "boolean", true, true, { compute = is_buildable }),
  space("IsRunnable", "boolean", true, true, { compute = is_runnable }),
  space("Runtime", "float[]", false, true, { compute = run_times }),
  space("Buildtime", "float[]", false, true, { compute = build_times }),
})
for _, name in
  ipairs(
    text.words("Programl ProgramlJson Inst2vec Inst2vecPreprocessedText Inst2vecEmbeddingIndices LexedIr LexedIrTuple")
  )
do
  observations[#observations + 1] = {
    name = name,
    unsupported = ("Lope does not support CompilerGym's %s; add_observation can make one from Ir"):format(name),
  }
end

local rewards = {}
for _, family in ipairs({ "IrInstructionCount", "ObjectTextSize", "TextSize" }) do
  local sized = family ~= "IrInstructionCount"
  local common = { cost = sized and family .. "Bytes" or family, deterministic = true, platform_dependent = sized }
  rewards = lists.join(rewards, {
    lists.merge(common, { name = common.cost }),
    lists.merge(common, { name = family .. "Norm", normalised = true }),
    lists.merge(common, { name = family .. "O3", baseline = family .. "O3" }),
    lists.merge(common, { name = family .. "Oz", baseline = family .. "Oz" }),
  })
end
rewards[#rewards + 1] = { name = "size", cost = "size", deterministic = true, platform_dependent = true }
rewards[#rewards + 1] = { name = "runtime", cost = "Runtime", deterministic = false, platform_dependent = true }

return { observations = observations, rewards = rewards }
