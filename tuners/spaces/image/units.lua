--- The units of an image: their entries in the tuning file, and why any of them is left alone.
local Keep = require("lope.build.keep")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local levels = require("lope.build.levels")
local lists = require("lope.util.lists")
local process = require("lope.process")
local record = require("lope.build.record")
local tuned_units = require("lope.build.unit")

---@class lope.ImageUnit: lope.UnitStep
---@field file string From the project's root.
---@field name string How a setting names it. No other unit of the image has it.
---@field entry lope.TunedUnit? Without settings. Nil where the unit cannot be built again.
---@field note string? Why it is left alone.
---@field fixed lope.UnitSettings? Those that another image has for the same compilation.

local units = {}

--- A compilation of the text that was kept of a unit, for one whose files are gone.
---@param step lope.UnitStep
---@param graph lope.Graph
---@return lope.Command
local function from_copy(step, graph)
  local parsed = step.command
  local is_cxx = require("lope.benchmark").language_of(parsed.source) == "c++"
    or compiler_flags.find(parsed.flags, { "%-xc%+%+" })
  local source = graph:file(assert(step.preprocessed)) .. (is_cxx and ".ii" or ".i")
  fs.write(source, fs.read(graph:file(assert(step.preprocessed))))
  local flags = compiler_flags.without(parsed.flags, lists.join(compiler_flags.of_kind("cpp", "folder"), { "%-x" }))
  local directory = fs.kind(parsed.directory) and parsed.directory or graph.folder
  return lists.merge(parsed, { source = source, flags = flags, directory = directory })
end

---@param entry lope.TunedUnit
---@return string
local function identity_of(entry)
  return table.concat({ entry.file, entry.output or "", entry.compiler, entry.flags, entry.source }, "\0")
end

--- Gives each unit its entry and its name.
---@param list lope.ImageUnit[]
---@param graph lope.Graph
---@param jobs integer
---@param say fun(format: string, ...)
local function describe(list, graph, jobs, say)
  process.map(list, function(unit, i)
    say("reading the units: %d of %d", i, #list)
    local is_gone = unit.preprocessed
      and lists.any(record.places_of(unit.command), function(path)
        return not fs.kind(path)
      end)
    unit.file = command.source_from(unit.command, graph.root)
    unit.entry, unit.note = errors.protect(tuned_units.entry, unit.command, graph.root, unit.source)
    if unit.entry and unit.file:find("^%.%./") and unit.preprocessed and unit.is_new then
      unit.file = "*/" .. fs.name(unit.file)
      unit.entry.file, unit.entry.output = unit.file, "*/" .. fs.name(unit.entry.output)
    end
    unit.command = is_gone and from_copy(unit, graph) or unit.command
  end, jobs)
  local counts = {}
  for _, unit in ipairs(list) do
    local name = unit.file:gsub("[:=]", "_")
    counts[name] = (counts[name] or 0) + 1
    unit.name = counts[name] > 1 and ("%s#%d"):format(name, counts[name]) or name
  end
end

--- When the build first linked some of the same units into another image.
---@param graph lope.Graph
---@param step lope.LinkStep
---@param list lope.ImageUnit[]
---@return number
local function first_use(graph, step, list)
  local ours = lists.index(lists.pluck(list, "hash"))
  local function has_ours(input)
    return lists.any(input.objects, function(object)
      return ours[object.hash]
    end)
  end
  for _, other in ipairs(graph.links) do
    if other.ended < step.ended and not other.is_partial and lists.any(other.inputs, has_ours) then
      return other.ended
    end
  end
  return math.huge
end

---@class lope.UnitSurvey
---@field list lope.ImageUnit[]
---@field prevailing string The build's level.
---@field bystanders lope.TunedUnit[] Other compilations of the same sources, which are to stay as they are.

--- The units that reach a link.
---@param graph lope.Graph
---@param step lope.LinkStep
---@param link lope.Link
---@param options { keep: string[]?, jobs: integer, say: fun(format: string, ...) }
---@return lope.UnitSurvey
function units.survey(graph, step, link, options)
  local steps = graph:units_of(link)
  local list = lists.map(steps, lists.merge) --[[@as lope.ImageUnit[] ]]
  describe(list, graph, options.jobs, options.say)
  local prevailing, keep, versions = levels.prevailing(list), Keep.new(options.keep), {}
  for _, entry in ipairs(lists.pluck(list, "entry")) do
    versions[entry.compiler] = (versions[entry.compiler] or 0) + 1
  end
  local commonest = lists.sort_by(lists.keys(versions), function(version)
    return -versions[version]
  end)[1]
  local first_link = first_use(graph, step, list)
  process.map(list, function(unit)
    local for_function = unit.entry and keep:match(unit)
    unit.note = unit.note or levels.why_kept(unit.command, prevailing, options.keep) or for_function
    if unit.note then
      return
    elseif unit.entry.compiler ~= commonest then
      unit.note = "another compiler than the rest builds it"
    elseif unit.is_new and unit.ended > first_link then
      unit.note = "the build writes its source after an earlier link"
    end
  end, options.jobs)
  keep:warn_of_idle("image")

  local files, is_ours, bystanders = lists.index(lists.pluck(list, "file")), lists.index(steps), {}
  local identities = lists.index(lists.map(lists.pluck(list, "entry"), identity_of))
  for _, other in ipairs(graph.units) do
    local parsed = other.command
    local has_our_source = not is_ours[other] and files[command.source_from(parsed, graph.root)]
    local entry = has_our_source and errors.protect(tuned_units.entry, parsed, graph.root, other.source)
    if entry and not identities[identity_of(entry)] then
      table.insert(bystanders, lists.merge(entry, { role = "kept" }))
    end
  end
  return { list = list, prevailing = prevailing, bystanders = bystanders }
end

--- Where another image has tuned a unit already, the unit keeps those settings. `lope cc` cannot tell which
--- image a compilation is for, so both must agree.
---@param list lope.ImageUnit[]
---@param others lope.TunedUnit[]
function units.fix_shared(list, others)
  local shared = {}
  for _, entry in ipairs(others) do
    shared[identity_of(entry)] = entry.image and entry
  end
  for _, unit in ipairs(list) do
    local other = unit.entry and shared[identity_of(unit.entry)]
    if other then
      unit.fixed = { role = other.role, edits = other.edits }
      unit.note = other.role ~= "merged" and ("it has the settings that were found for %s"):format(other.image) or nil
    end
  end
end

return units
