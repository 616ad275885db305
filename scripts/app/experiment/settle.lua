--- Checks an experiment's description, and settles it into the config.json that its jobs read.
local Benchmark = require("lope.benchmark")
local Tuner = require("lope.search.tuner")
local check = require("lope.util.check")
local config = require("lope.experiment.config")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

local FIELDS = {
  name = "string?",
  env = "string?",
  env_options = "table?",
  objective = "string?",
  benchmarks = "string|table?",
  max_benchmarks = "count?",
  tuners = "table",
  replicas = "count?",
  seed = "integer?",
  evals = "count?",
  time = "positive?",
  stall_timeout = "positive?",
  slurm = "table?",
  notify = "boolean|function?",
}

---@param path string
---@return string
local function contents_digest(path)
  return core.hash(fs.read(path))
end

--- A job is another process, so whatever only this one knows is written out in full.
---@param benchmark lope.Benchmark
---@param by_uri boolean
local function describe_benchmark(benchmark, by_uri)
  local entry = { uri = benchmark.uri, name = benchmark.name }
  if not by_uri then
    entry.fields = lists.merge(benchmark)
    entry.fields.prepare = nil
    entry.digest = table.concat(lists.map(benchmark.sources, function(source)
      return contents_digest(fs.absolute(source, benchmark.directory))
    end))
  end
  return entry
end

--- The files that a folder or a glob stands for; nil if the item is neither.
---@param item any
---@return string[]?
local function matching_files(item)
  if type(item) ~= "string" or item:find("://") or fs.kind(item) == "file" then
    return nil
  end
  local pattern = fs.expand_home(item)
  if fs.kind(pattern) == "directory" then
    pattern = pattern:gsub("[*?[\\]", "\\%0"):gsub("/*$", "/*", 1)
  elseif not item:find("[*?[]") then
    return nil
  end
  local folder, found = pattern:match("^[^*?[]*/") or "", {}
  if fs.kind(fs.expand_home(item)) then
    folder = fs.expand_home(item):gsub("/*$", "/", 1)
  end
  local is_deep = fs.kind(item) ~= nil or pattern:find("**", 1, true) ~= nil
  local depth = select(2, pattern:gsub("/", ""))
  for file in fs.walk(folder == "" and "." or folder) do
    local path = folder .. file
    local fits = is_deep or select(2, path:gsub("/", "")) == depth
    local is_wanted = not fs.kind(item) or Benchmark.language_of(path) -- A folder stands only for its programs.
    if fits and is_wanted and core.glob_matches((pattern:gsub("%*%*/", "*")), path) then
      table.insert(found, path)
    end
  end
  if not found[1] then
    errors.fail("no program matches '%s'", item)
  end
  return found
end

--- The benchmarks one by one, with lists, folders and globs opened.
---@param given any[]
---@param most integer?
---@return any[]
local function spread(given, most)
  local items = {}
  for _, item in ipairs(given) do
    local is_list = type(item) == "table" and item[1] ~= nil
    local several = is_list and item or matching_files(item)
    if several then
      items = lists.join(items, lists.slice(spread(several), 1, most))
    else
      table.insert(items, item)
    end
  end
  return items
end

--- The dataset that an item is, or is a member of.
---@param item any
---@return lope.Dataset? dataset
---@return boolean? is_whole The item is the dataset itself.
local function dataset_of(item)
  if type(item) == "table" and item.uris then
    return item, true
  end
  local uri = type(item) == "string" and not Benchmark.is_path(item) and require("lope.uri").parse(item)
  if uri and uri.scheme ~= "file" then
    return require("lope.datasets").api.get(tostring(uri)), uri.path == ""
  end
end

local function settle_benchmarks(given, most, origin, find)
  local entries = {}
  for _, item in ipairs(spread(given, most)) do
    local dataset, is_whole = dataset_of(item)
    if dataset and is_whole then
      if dataset.kind == "generator" and not most then
        errors.fail("%s: %s has no end; set max_benchmarks", origin, dataset.name)
      end
      local left = most or config.MOST_JOBS + 1
      errors.expect(dataset:install())
      for each in dataset:uris() do
        if dataset.from_script then
          table.insert(entries, describe_benchmark(dataset:benchmark(each), false))
        else
          table.insert(entries, { uri = each, name = each:match("://(.*)") })
        end
        left = left - 1
        if left == 0 then
          break
        end
      end
    else
      table.insert(entries, describe_benchmark(find(item), dataset ~= nil and not dataset.from_script))
    end
  end
  if not entries[1] then
    errors.fail("%s: 'benchmarks' is empty", origin)
  end
  return entries
end

--- A pack's tuner may read any file of the pack.
---@param root string
---@return string
local function pack_digest(root)
  local digests = {}
  for path in fs.walk(root) do
    table.insert(digests, path .. " " .. contents_digest(root .. "/" .. path))
  end
  return core.hash(table.concat(digests, "\n"))
end

local function settle_tuners(given, kinds, origin)
  local labels = {}
  local entries = lists.map(given, function(item)
    item = type(item) == "string" and { name = item } or item
    if type(item) == "table" and item.run then
      errors.fail("%s: jobs are separate processes, so give a tuner as a file", origin)
    end
    check.fields(item, { name = "string", options = "table?", label = "string?" }, origin .. ": a tuner", errors.fail)
    local tuner, is_file = Tuner.resolve(item.name), item.name:find("%.lua$")
    tuner:choose_kind(kinds, "the environment of " .. origin)
    local label = item.label or tuner.name
    if labels[label] then
      errors.fail("%s: two tuners are called '%s'; give one a label", origin, label)
    end
    labels[label] = true
    return {
      label = label,
      name = is_file and fs.absolute(item.name) or item.name,
      options = tuner:settle(item.options or {}),
      digest = is_file and contents_digest(item.name),
      pack_digest = tuner.pack and pack_digest(tuner.pack),
    }
  end)
  if not entries[1] then
    errors.fail("%s: 'tuners' is empty", origin)
  end
  return entries
end

--- All that decides the results. Where and how fast the jobs run is left out.
---@param given any
---@param origin string
---@return table
return function(given, origin)
  check.fields(given, FIELDS, origin, errors.fail)
  check.fields(given.slurm or {}, config.SLURM_FIELDS, origin .. ": slurm", errors.fail)
  if not given.evals and not given.time then
    errors.fail("%s: give each job a budget, 'evals' or 'time'", origin)
  end
  local name = given.env or "llvm"
  local env <close> = require("lope.search.tune").environment({
    env = name,
    env_options = given.env_options,
    objective = given.objective,
    jobs = 1,
  })
  local objective = given.objective or env.compiler.objectives[1]
  if not lists.index(env.compiler.objectives)[objective] and not env.observation_spaces[objective] then
    errors.fail("%s: %s", origin, check.unknown_message("objective", objective, env.compiler.objectives))
  end
  if not given.benchmarks and not env.benchmark then
    errors.fail("%s: 'benchmarks' is missing", origin)
  end
  local step_wise = name:find("%.lua$") and not env.parameters
  local kinds = { "sequence", not step_wise and "configuration" or nil }
  local settled = {
    format = config.FORMAT,
    name = given.name,
    env = name:find("%.lua$") and fs.absolute(name) or name,
    env_digest = name:find("%.lua$") and contents_digest(name),
    env_options = given.env_options,
    objective = objective,
    benchmarks = settle_benchmarks(
      type(given.benchmarks) == "string" and { given.benchmarks } or given.benchmarks or { env.benchmark },
      given.max_benchmarks,
      origin,
      env.find_benchmark
    ),
    tuners = settle_tuners(given.tuners, kinds, origin),
    replicas = math.tointeger(given.replicas or 1),
    seed = math.tointeger(given.seed or 0),
    evals = math.tointeger(given.evals),
    time = given.time,
    versions = { lope = core.version, compiler = env.compiler_version, lua = _VERSION },
  }
  if config.count(settled) > config.MOST_JOBS then
    errors.fail("%s: an experiment may have %d jobs at most", origin, config.MOST_JOBS)
  end
  return json.decode(json.encode(settled))
end
