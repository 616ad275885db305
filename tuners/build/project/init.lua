--- lope.tune_project: tunes each unit of a compile_commands.json, and writes lope-tuning.json.
local Budget = require("lope.build.project.budget")
local Check = require("lope.build.project.check")
local Graph = require("lope.build.graph")
local Keep = require("lope.build.keep")
local Progress = require("lope.util.progress")
local check = require("lope.util.check")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local levels = require("lope.build.levels")
local lfs = require("lfs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local read_database = require("lope.build.project.database")
local text = require("lope.util.text")
local tuned_units = require("lope.build.unit")
local tuning_file = require("lope.build.tuning_file")

---@class lope.ProjectUnit: lope.BudgetShare
---@field own lope.Command? As the build has it.
---@field command lope.Command? With the compiler that is tuned for.
---@field entry lope.TunedUnit?
---@field standing lope.TunedUnit? Its old entry, if nothing that this was found for has changed.

---@class lope.ProjectSummary
---@field path string
---@field compiler string
---@field level string
---@field baseline integer
---@field best integer
---@field checked string
---@field units { file: string, baseline: integer?, best: integer?, note: string? }[]
---@field notes string[]

local project = {}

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

---@param unit lope.ProjectUnit
---@return string
local function level_of(unit)
  return compilers.LEVELS[compilers.family(unit.command)]
end

--- Builds a unit's baseline, and gives it what the budget needs to search it.
---@param unit lope.ProjectUnit
---@param old fun(entry: lope.TunedUnit): lope.TunedUnit?
---@param root string
---@param options table
local function measure(unit, old, root, options)
  local parsed, started = assert(unit.command), core.clock()
  local flags = compiler_flags.without_level(parsed.flags)
  local size = object.read(command.compile(parsed, lists.join(flags, { level_of(unit) }))).size
  unit.seconds = core.clock() - started
  local entry = lists.merge(tuned_units.entry(parsed, root), { baseline = size, best = size })
  local before = old(entry) or {}
  unit.entry, unit.weight, unit.seed = entry, size, before.edits
  local is_same = not lists.any({ "compiler", "flags", "source", "baseline" }, function(field)
    return before[field] ~= entry[field]
  end)
  if is_same and before.edits then
    unit.standing, entry.best, entry.edits = before, before.best, before.edits
  end
  function unit.open()
    return tuned_units.environment(parsed, options)
  end
  function unit.accept(result)
    if result.best < entry.best or (result.best == entry.best and not entry.edits) then
      entry.best, entry.edits = result.best, result.configuration
      unit.note = result.new_undefined[1] and "now needs " .. table.concat(result.new_undefined, ", ")
    end
  end
end

--- Measures as many units as the budget could search, the longest sources first.
---@param all lope.ProjectUnit[]
---@param budget lope.Budget
---@param prepare fun(unit: lope.ProjectUnit)
---@param jobs integer?
---@return lope.ProjectUnit[] measured
local function measure_all(all, budget, prepare, jobs)
  local open = lists.filter(all, function(unit)
    return unit.command and not unit.note
  end)
  lists.sort_by(open, function(unit)
    return -(lfs.attributes(fs.absolute(unit.command.source, unit.command.directory), "size") or 0)
  end)
  local promised = 0 -- The seconds that the searches of the units so far will need.
  process.map(open, function(unit, i)
    budget:say("building the baseline: %d of %d", i, #open)
    if core.clock() + promised > budget.deadline then
      unit.note = Budget.UNREACHED
      return
    end
    local _, why = errors.protect(prepare, unit)
    unit.note = why and "skipped: " .. text.printable(why):sub(1, 200)
    promised = promised + Budget.least(unit.seconds or 0)
  end, jobs)
  return lists.filter(all, function(unit)
    return unit.entry
  end)
end

---@param all lope.ProjectUnit[]
---@param first lope.ProjectUnit One that was measured.
---@param prevailing string
---@param budget lope.Budget
---@return lope.ProjectSummary
local function summarise(all, first, prevailing, budget)
  local summary =
    { path = tuning_file.NAME, compiler = first.command.compiler, level = level_of(first), baseline = 0, best = 0 }
  summary.units = lists.map(all, function(unit)
    local entry = unit.entry or {}
    summary.baseline, summary.best = summary.baseline + (entry.baseline or 0), summary.best + (entry.best or 0)
    return { file = unit.file, baseline = entry.baseline, best = entry.best, note = unit.note }
  end)
  summary.notes = lists.join({ levels.remark(prevailing, summary.level) }, { budget:shortfall(all) })
  return summary
end

---@param options table
---@return lope.ProjectSummary
---@return string line
local function tune(options)
  local progress <close> = options.progress and Progress.new("project") or nil
  local budget, root = Budget.new(options, progress), core.real_path(".") or fs.cwd()
  local path, all = root .. "/" .. tuning_file.NAME, read_database(options.project, root)
  local tuning, kept = tuning_file.read(path), {}
  local old = tuned_units.finder(tuning.units)
  local compiled = lists.filter(all, function(unit)
    return unit.command
  end)
  local prevailing, keep = levels.prevailing(compiled), Keep.new(options.keep)
  local for_functions = process.map(compiled, function(unit)
    return keep:match(unit) or false
  end, options.jobs)
  keep:warn_of_idle("project")
  for i, unit in ipairs(compiled) do
    local why = levels.why_kept(unit.command, prevailing, options.keep) or for_functions[i] or nil
    local entry = why and errors.protect(tuned_units.entry, unit.command, root)
    unit.note = why and "left alone: " .. why
    if entry then
      table.insert(kept, lists.merge(entry, { role = "kept", baseline = 0, best = 0 }))
    end
  end
  local units = measure_all(all, budget, function(unit)
    measure(unit, old, root, options)
  end, options.jobs)
  if not units[1] then
    errors.fail("no unit of '%s' can be tuned; %s was %s", options.project, all[1].file, all[1].note)
  end

  local started = core.clock()
  local tests <close> = options.check
    and Check.new(units, {
      command = options.check,
      jobs = options.jobs,
      root = root,
      say = function(message)
        budget:say("%s", message)
      end,
    })
  if tests then
    tests:prove(level_of(units[1]))
    budget.deadline = budget.deadline + core.clock() - started
  end
  local ok, checked = errors.catch(function()
    budget:spend(units)
    budget:warn_of_idle()
    return tests and tests:judge() or "not checked: no --check command was given"
  end)
  if not ok and checked.kind ~= "interrupt" then
    errors.raise(checked)
  end
  tuning.units = tuned_units.replacing(tuning.units, lists.join(lists.pluck(units, "entry"), kept))
  tuning_file.write(path, tuning)
  errors.protect(function() -- `lope explain` builds the units again from these.
    local folder = Graph.kept_in(root)
    fs.make_folder(folder .. "/steps")
    for _, unit in ipairs(units) do
      Graph.add(folder, { command = unit.command, hash = "", seconds = unit.seconds })
    end
  end)

  local summary = summarise(all, units[1], prevailing, budget)
  summary.checked = ok and checked or "not checked: the run was interrupted"
  return summary, ("%d bytes with %s, %d tuned"):format(summary.baseline, summary.level, summary.best)
end

--- Writes lope-tuning.json in the working directory. docs/projects.md has the options.
---@param options table
---@return lope.ProjectSummary
function project.run(options)
  check.fields(options, OPTIONS, "lope.tune_project")
  local summary = require("lope.notify").around(options.notify, "lope tune --project " .. options.project, function()
    return tune(options)
  end)
  if options.on_result then -- It is told of the result even after Ctrl-C.
    options.on_result(summary)
  end
  if core.signal() then
    errors.interrupt()
  end
  return summary
end

return project
