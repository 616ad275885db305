--- `--check`: puts the tuned objects where the project's build expects them, runs its tests, and
--- finds the units at fault.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local tools = require("lope.llvm.tools")
local tuning_file = require("lope.project.tuning_file")

local TIME_LIMIT, PATIENCE = 3600, 10 -- The second is in runs of the untuned tests.

---@param units lope.ProjectUnit[] With `entry` set.
---@param options { check: string, jobs: integer?, root: string, compiler: string, say: fun(message: string) }
---@return string checked
return function(units, options)
  local trial = ("%s/.lope-tuning-%d.json"):format(options.root, core.pid())
  local _ <close> = errors.defer(function()
    os.remove(trial)
  end)
  local environment, built, timeout, replaced = { "LOPE_TUNING=" .. trial }, {}, TIME_LIMIT, false

  local function object_of(unit)
    return fs.absolute(unit.command.output, unit.command.directory)
  end

  --- Builds with the edits of these units alone. An object that is already right is left.
  local function place(tuned)
    local chosen = lists.index(tuned)
    tuning_file.write(
      trial,
      options.compiler,
      lists.map(units, function(unit)
        local entry = lists.merge(unit.entry)
        entry.edits = chosen[unit] and entry.edits or nil
        return entry
      end)
    )
    process.map(units, function(unit)
      local parsed, wanted = unit.command, chosen[unit] ~= nil
      if
        not built[unit]
        or built[unit].tuned ~= wanted
        or errors.protect(fs.read, object_of(unit)) ~= built[unit].bytes
      then
        fs.make_folder(fs.folder(object_of(unit)))
        local argv = lists.join(
          { process.lope, "cc", tools.find("clang") },
          parsed.flags,
          { "-c", parsed.source, "-o", parsed.output }
        )
        process.output(argv, { directory = parsed.directory, environment = environment })
        built[unit] = { tuned = wanted, bytes = fs.read(object_of(unit)) }
      end
    end, options.jobs)
  end

  local function passes(tuned)
    options.say(("checking with %d tuned units"):format(#tuned))
    place(tuned)
    local result = process.run({ "sh", "-c", options.check }, { environment = environment, timeout = timeout })
    for _, unit in ipairs(tuned) do
      replaced = replaced or (errors.protect(fs.read, object_of(unit)) or built[unit].bytes) ~= built[unit].bytes
    end
    return result.ok, result
  end

  local works, result = passes({})
  if not works then
    errors.fail(
      "the check fails with plain -Oz, so it can say nothing about tuning: it %s\n%s",
      process.describe(result),
      result.stdout:sub(-1000)
    )
  end
  timeout = 10 + PATIENCE * result.seconds

  local good, faulty = {}, 0
  local function admit(group)
    if #group == 0 or passes(lists.join(good, group)) then
      good = lists.join(good, group)
    elseif #group == 1 then
      local unit = group[1]
      unit.entry.edits, unit.entry.best, unit.note, faulty =
        nil, unit.entry.baseline, "fails the check when tuned; left at -Oz", faulty + 1
    else
      admit(lists.slice(group, 1, #group // 2))
      admit(lists.slice(group, #group // 2 + 1))
    end
  end
  admit(lists.map(units, function(unit)
    return unit.entry.edits and unit
  end))
  place(good)
  if replaced then
    return "not checked: the command rebuilt the objects without lope cc"
  end
  return "the check passes" .. (faulty > 0 and (", with %d of the units back at -Oz"):format(faulty) or "")
end
