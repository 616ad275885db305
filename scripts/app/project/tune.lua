--- lope.tune_project: tunes each unit of a compile_commands.json, and writes lope-tuning.json.
local Benchmark = require("lope.benchmark")
local Check = require("lope.project.check")
local Progress = require("lope.util.progress")
local check = require("lope.util.check")
local command = require("lope.project.command")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")
local tuning_file = require("lope.project.tuning_file")

---@class lope.ProjectUnit
---@field file string
---@field command lope.Command
---@field benchmark lope.Benchmark?
---@field entry lope.TunedUnit
---@field seconds number What one compilation takes.
---@field seed table? Its edits in the file that is being replaced.
---@field note string?

local project = {}

local DEFAULT_SECONDS = 60
local SHARED_WINNERS = 4
local FEWEST_COMPILATIONS = 5 -- A search with less time than this finds nothing.

local OPTIONS = {
  project = "string",
  time = "positive?",
  evals = "count?",
  jobs = "count?",
  seed = "integer?",
  check = "string?",
  keep = "strings?",
  without = "strings?",
  progress = "boolean?",
  notify = "boolean|function?",
  on_result = "function?",
}

---@param path string
---@param root string
---@return lope.ProjectUnit[]
local function read_units(path, root)
  path = fs.kind(path) == "directory" and path .. "/compile_commands.json" or path
  local units, seen = {}, {}
  for i, entry in ipairs(json.read(path)) do
    local where = ("%s: entry %d"):format(path, i)
    if not (type(entry) == "table" and type(entry.directory) == "string" and type(entry.file) == "string") then
      errors.fail("%s needs a 'directory' and a 'file'", where)
    end
    ---@type any, string?
    local argv, why = entry.arguments, "it needs 'arguments' or a 'command'"
    if not argv and type(entry.command) == "string" then
      argv, why = text.split_command(entry.command)
    end
    if check.fault(argv, "strings") or not argv[1] then
      errors.fail("%s: %s", where, why or "its command is empty")
    end
    local directory = fs.absolute(entry.directory, fs.absolute(fs.folder(path)))
    local parsed, other = command.parse(argv, directory)
    local file = command.relative_source(parsed or { source = entry.file, directory = directory }, root)
    local key = file .. (parsed and command.flags_digest(parsed, root) or "")
    -- bear also records the driver's own call of the front end.
    if not seen[key] and argv[2] ~= "-cc1" then
      units[#units + 1], seen[key] = { file = file, command = parsed, note = other and "skipped: " .. other }, true
    end
  end
  if not units[1] then
    errors.fail("'%s' lists no compiler commands", path)
  end
  return units
end

--- Builds a unit's baseline, and takes the digests that `lope cc` will compare.
---@param unit lope.ProjectUnit
---@param env lope.Env
---@param root string
local function measure(unit, env, root)
  local parsed, started = unit.command, core.clock()
  unit.benchmark = Benchmark.new({ sources = parsed.source, flags = parsed.flags, directory = parsed.directory })
  local size = object.read(env.compiler.warm_up(unit.benchmark) --[[@as string]]).size
  unit.seconds = core.clock() - started
  local scratch <close> = fs.scratch()
  local flags = compiler_flags.without(parsed.flags, lists.join(compiler_flags.outputs, compiler_flags.levels))
  local listing = scratch.path .. "/headers"
  process.output(
    lists.join(
      { tools.find("clang"), "-Oz", "-w" },
      flags,
      command.listing_headers(listing),
      { "-E", parsed.source, "-o", "/dev/null" }
    ),
    { directory = parsed.directory }
  )
  unit.entry = {
    file = unit.file,
    flags = command.flags_digest(parsed, root),
    source = command.source_digest(parsed, listing, root),
    baseline = size,
    best = size,
  }
end

--- The edits that this unit has parameters for.
local function adapt(edits, space)
  local kept = space:configuration()
  for name, value in pairs(edits) do
    if space.by_name[name] and not space:refusal(name, value) and not space:fault({ [name] = value }) then
      kept[name] = value
    end
  end
  return kept
end

--- The largest go first, and each gets its share by size of what is left of the budget.
---@param units lope.ProjectUnit[]
---@param env lope.Env
---@param options table
local function search(units, env, options, progress)
  local bytes, evals, winners, saved = 0, options.evals, {}, 0
  for _, unit in ipairs(units) do
    bytes = bytes + unit.entry.baseline
  end
  local total = bytes
  for i, unit in ipairs(units) do
    local entry, left = unit.entry, options.deadline - core.clock()
    local share, least = entry.baseline / math.max(bytes, 1), FEWEST_COMPILATIONS * unit.seconds
    if entry.baseline > 0 and (left < least or evals == 0) then
      unit.note = "the budget did not reach it"
    elseif entry.baseline > 0 then
      local _, why = errors.protect(function()
        local started = core.clock()
        env:reset(unit.benchmark)
        require("lope.search.tune").run({
          env = env,
          -- Its final check comes on top, and takes about two compilations.
          time = left < math.huge and math.max(left * share - (core.clock() - started) - 2 * unit.seconds, least / 2)
            or nil,
          evals = evals and math.ceil(evals * share),
          seed = (options.seed or 0) + i,
          seeds = lists.map(lists.join({ unit.seed }, winners), function(edits)
            return adapt(edits, env.parameters)
          end),
          on_tick = progress and function()
            progress:update(
              1 - bytes / total,
              "unit %d of %d, %d bytes saved: %s",
              i,
              #units,
              saved,
              text.printable(unit.file)
            )
          end,
          on_result = function(result)
            evals = evals and evals - result.evaluations
            if result.best <= entry.best then
              entry.best, entry.edits = result.best, result.configuration
              unit.note = result.new_undefined[1] and "now needs " .. table.concat(result.new_undefined, ", ")
            end
          end,
        })
      end)
      unit.note = why and "not searched: " .. why:match("[^\n]*") or unit.note
    end
    winners = lists.slice(lists.join({ entry.edits }, winners), 1, SHARED_WINNERS)
    bytes, saved, unit.benchmark = bytes - entry.baseline, saved + entry.baseline - entry.best, nil
  end
end

--- A recipe from the file that is being replaced seeds its unit's search. While nothing that it was
--- found for has changed it also stands, so that a shorter run loses nothing.
---@param all lope.ProjectUnit[]
---@param old table
---@param path string
---@param compiler string
---@return lope.TunedUnit[] unmeasured Old entries for the sources that this run has not built.
local function inherit(all, old, path, compiler)
  local unmeasured, by_file, measured = {}, {}, {}
  for _, entry in ipairs(old.units) do
    by_file[entry.file] = lists.join(by_file[entry.file] or {}, { entry })
  end
  for _, unit in ipairs(all) do
    measured[unit.file] = measured[unit.file] or unit.entry ~= nil
  end
  for _, unit in ipairs(all) do
    local entry = unit.entry
    for _, before in ipairs(tuning_file.units_for({ units = by_file[unit.file] or {} }, unit.file, path)) do
      unit.seed = unit.seed or before.edits
      if old.compiler == compiler and not measured[unit.file] then
        unmeasured[#unmeasured + 1], by_file[unit.file] = before, nil
      elseif old.compiler == compiler and entry and before.edits then
        if before.flags == entry.flags and before.source == entry.source and before.baseline == entry.baseline then
          entry.best, entry.edits, unit.seed = before.best, before.edits, before.edits
        end
      end
    end
  end
  return unmeasured
end

local function tune(options)
  local root = core.real_path(".") or fs.cwd()
  local path, all = root .. "/" .. tuning_file.NAME, read_units(options.project, root)
  local old = fs.kind(path) and tuning_file.parse(fs.read(path), path) or { units = {} }
  local env <close> =
    require("lope.environments").make("llvm", { jobs = options.jobs, keep = options.keep, without = options.without })
  local progress <close> = options.progress and Progress.new("project") or nil
  process.map(all, function(unit, i)
    if progress then
      progress:update(nil, "building with -Oz: %d of %d", i, #all)
    end
    local why = unit.command
      and (
        core.clock() > options.deadline and "the budget did not reach it"
        or select(2, errors.protect(measure, unit, env, root))
      )
    unit.note = why and "skipped: " .. text.printable(why):sub(1, 200) or unit.note
  end, options.jobs)
  local units = lists.filter(all, function(unit)
    return unit.entry
  end)
  if not units[1] then
    errors.fail("no unit of '%s' can be tuned; %s was %s", options.project, all[1].file, all[1].note)
  end
  local unmeasured = inherit(all, old, path, env.compiler_version)

  local tests <close> = options.check
    and Check.new(units, {
      command = options.check,
      jobs = options.jobs,
      root = root,
      compiler = env.compiler_version,
      say = function(message)
        if progress then
          progress:update(nil, "%s", message)
        end
      end,
    })
  if tests then
    local started = core.clock()
    tests:prove()
    options.deadline = options.deadline + core.clock() - started
  end
  local largest_first = lists.sort_by(lists.join(units), function(unit)
    return -unit.entry.baseline
  end)
  local ok, checked = errors.catch(function()
    search(largest_first, env, options, progress)
    return tests and tests:judge() or "not checked: no --check command was given"
  end)
  if not ok and checked.class ~= "interrupt" then
    errors.raise(checked)
  end
  checked = ok and checked or "not checked: the run was interrupted"
  local entries = lists.sort_by(lists.join(lists.pluck(units, "entry"), unmeasured), function(entry)
    return entry.file
  end)
  tuning_file.write(path, env.compiler_version, entries)

  local summary = { path = tuning_file.NAME, compiler = tools.find("clang"), checked = checked, baseline = 0, best = 0 }
  summary.units = lists.map(all, function(unit)
    local entry = unit.entry or {}
    summary.baseline, summary.best = summary.baseline + (entry.baseline or 0), summary.best + (entry.best or 0)
    return { file = unit.file, baseline = entry.baseline, best = entry.best, note = unit.note }
  end)
  return summary, ("%d bytes with -Oz, %d tuned"):format(summary.baseline, summary.best)
end

--- Writes lope-tuning.json in the working directory. docs/projects.md has the options.
---@param options table
---@return { path: string, baseline: integer, best: integer, checked: string, units: table[] }
function project.run(options)
  check.fields(options, OPTIONS, "lope.tune_project")
  local deadline = core.clock() + (options.time or options.evals and math.huge or DEFAULT_SECONDS)
  local summary = require("lope.notify").around(options.notify, "lope tune --project " .. options.project, function()
    return tune(lists.merge(options, { deadline = deadline }))
  end)
  if options.on_result then
    options.on_result(summary)
  end
  if core.signal() then
    errors.interrupt()
  end
  return summary
end

return project
