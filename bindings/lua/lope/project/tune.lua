--- lope.tune_project: tunes each unit of a compile_commands.json, and writes lope-tuning.json.
local Benchmark = require("lope.benchmark")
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
  return units[1] and units or errors.fail("'%s' lists no compiler commands", path)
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
    kept[name] = space.by_name[name] and not space:fault({ [name] = value }) and value or nil
  end
  return kept
end

--- The largest go first, and each gets its share by size of what is left of the budget.
---@param units lope.ProjectUnit[]
---@param env lope.Env
---@param options table
---@param earlier table<string, table> Edits from the tuning file that is being replaced, by source.
local function search(units, env, options, earlier, progress)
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
          seeds = lists.map(lists.join({ earlier[unit.file] }, winners), function(edits)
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
            entry.best, entry.edits, evals = result.best, result.configuration, evals and evals - result.evaluations
            unit.note = result.new_undefined[1] and "now needs " .. table.concat(result.new_undefined, ", ")
          end,
        })
      end)
      unit.note = why and "left at -Oz: " .. why:match("[^\n]*") or unit.note
    end
    winners = lists.slice(lists.join({ entry.edits }, winners), 1, SHARED_WINNERS)
    bytes, saved, unit.benchmark = bytes - entry.baseline, saved + entry.baseline - entry.best, nil
  end
end

local function earlier_edits(path)
  local edits = {}
  for _, unit in ipairs(fs.kind(path) and tuning_file.parse(fs.read(path), path).units or {}) do
    edits[unit.file] = type(unit.edits) == "table" and unit.edits or nil
  end
  return edits
end

local function tune(options)
  local root = core.real_path(".") or fs.cwd()
  local path, all = root .. "/" .. tuning_file.NAME, read_units(options.project, root)
  local earlier = earlier_edits(path)
  local env <close> = require("lope.environments").make("llvm", { jobs = options.jobs })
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
  local units = lists.map(all, function(unit)
    return unit.entry and unit
  end)
  if not units[1] then
    errors.fail("no unit of '%s' can be tuned; %s was %s", options.project, all[1].file, all[1].note)
  end

  local ok, why = pcall(
    search,
    lists.sort_by(lists.join(units), function(unit)
      return -unit.entry.baseline
    end),
    env,
    options,
    earlier,
    progress
  )
  if not ok and why ~= "interrupted" then
    error(why, 0)
  end
  local checked = ok and "not checked: no --check command was given" or "not checked: the run was interrupted"
  if ok and options.check then
    checked = require("lope.project.check")(units, {
      check = options.check,
      jobs = options.jobs,
      root = root,
      compiler = env.compiler_version,
      say = function(message)
        if progress then
          progress:update(nil, "%s", message)
        end
      end,
    })
  end
  tuning_file.write(
    path,
    env.compiler_version,
    lists.sort_by(lists.pluck(units, "entry"), function(entry)
      return entry.file
    end)
  )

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
  return core.signal() and error("interrupted", 0) or summary
end

return project
