--- The searches for an image that gcc builds: flags for the whole build, and then for each unit.
--- Every candidate is linked, and its cost is the size of the image.
local Auditor = require("lope.safety.auditor")
local Budget = require("lope.build.project.budget")
local audit = require("lope.safety.audit")
local batches = require("lope.batches")
local candidates = require("lope.candidates")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local gcc_unit = require("lope.build.gcc_unit")
local lists = require("lope.util.lists")
local live_bytes = require("lope.image.clang").live_bytes
local needs = require("lope.safety.needs")
local object = require("lope.object")
local process = require("lope.process")
local survey = require("lope.safety.survey")

local gcc = {}

--- The share of the budget for the whole build. Under LTO a unit's trial costs as much as that of all.
local WHOLE_SHARE, WHOLE_SHARE_WITH_LTO = 0.3, 0.85

--- A set of units that take the same flags.
---@class lope.GccGroup
---@field units lope.ImageUnit[]
---@field space lope.Parameters
---@field start lope.Configuration? What the best image so far was built with.
---@field is_whole boolean?

--- Under LTO, links as the user does and keeps the machine code that the link generates.
---@param image lope.Image
local function link_baseline(image)
  if not image.uses_lto then
    return image:set_baseline(image.recorded or image.link:try({}))
  end
  local folder = fs.make_folder(image.scratch.path .. "/baseline")
  image:set_baseline(image.link:try({ flags = { "-save-temps" } }, folder))
  -- That code's debug information refers to objects that only the LTO link has.
  image.code = { files = {}, added = {}, flags = { "-fno-lto", "-Wl,--strip-debug" } }
  for _, name in ipairs(fs.list(folder .. "/out")) do
    if name:find("%.ltrans%.o$") then
      table.insert(image.code.added, folder .. "/out/" .. name)
    end
  end
  image.code_files = image.code.added
  for _, unit in ipairs(image.units) do
    if command.uses_lto(unit.command.flags) then
      image.code.files[unit.object] = false
    end
  end
end

--- What rules flags out for some objects.
---@param image lope.Image
---@param units lope.ImageUnit[]
---@param files string[] Their machine code.
---@param flags string[]
---@return lope.Hazards
local function hazards_of(image, units, files, flags)
  local hazards = {}
  for _, unit in ipairs(units) do
    hazards.fixed_inlining = hazards.fixed_inlining or survey.fixed_inlining(unit.command)
  end
  for _, file in ipairs(files) do
    local listing = require("lope.safety.listing").read(fs.read(file))
    hazards =
      lists.merge(hazards, survey.hazards(listing, nil, { flags = flags, sources = {} }, image.options.keep or {}))
  end
  return hazards
end

--- Builds the image with a configuration for a group. Each unit takes only the flags that suit it.
---@param image lope.Image
---@param group lope.GccGroup
---@param configuration lope.Configuration
---@param jobs integer
---@return { changes: lope.LinkChanges, bytes: string, objects: table<lope.ImageUnit, string> }
local function build(image, group, configuration, jobs)
  local objects = {}
  process.map(group.units, function(unit)
    local flags = gcc_unit.with_edits(unit.space, Budget.adapt(configuration, unit.space), unit.command.flags)
    objects[unit] = command.compile(unit.command, lists.join(flags, { "-g0" }))
  end, jobs)
  local changes = image:with(objects)
  if image.uses_lto and group.is_whole then
    changes.before = gcc_unit.with_edits(group.space, configuration, {})
    changes.words = lists.map(image.link.command.words, function(word)
      return compiler_flags.matches(word, compiler_flags.levels) and "-w" or word
    end)
  end
  return { changes = changes, bytes = image.link:try(changes), objects = objects }
end

--- Audits the objects of a build without LTO, since they show more than the image does.
---@param image lope.Image
---@param objects table<lope.ImageUnit, string>
---@return lope.Failure?
local function audit_objects(image, objects)
  for _, unit in ipairs(image.uses_lto and {} or image.units) do
    local options = { freestanding = audit.is_freestanding(unit.command.flags), is_linked_next = true }
    unit.auditor = unit.auditor or Auditor.new(fs.read(unit.object), options)
    local fault = objects[unit] and unit.auditor:fault(objects[unit])
    if fault then
      return { error_type = "audit", error_details = ("%s: %s"):format(unit.file, fault) }
    end
  end
end

---@param image lope.Image
---@param group lope.GccGroup
---@return fun(env: lope.Env): lope.Objective
local function objective_of(image, group)
  return function(env)
    local pool, baseline, passed = process.pool(env.jobs), image.entry.best, {}
    return {
      name = "size",
      unit = "bytes",
      baseline = baseline,
      kinds = { "configuration" },
      tuner = "odds",
      is_exact = true,
      has_limits = image.limits and image.limits.bounds[1] ~= nil,
      confirm_seconds = 0.1,
      submit = function(list)
        return batches.tasks(pool, list, function(configuration)
          if group.start and candidates.key(configuration) == candidates.key(group.start) then
            return baseline
          end
          local built, why = errors.protect(build, image, group, configuration, 1)
          if not built then
            return false, { error_type = "build", error_details = why }
          end
          return object.read(built.bytes).size, nil, { product = built }
        end)
      end,
      vet = function(candidate, built)
        local failure = audit_objects(image, built.objects) or image:judge(built.bytes)
        passed[candidates.key(candidate)] = not failure and built or nil
        return failure
      end,
      confirm = function(candidate)
        if not candidate then
          return { cost = baseline, files = {} }
        end
        local built = passed[candidates.key(candidate)] or build(image, group, candidate, env.jobs)
        local failure = audit_objects(image, built.objects)
        if failure then
          return nil, failure.error_details
        end
        local taken, why = image:offer(built.changes, built.bytes)
        return taken and { cost = image.entry.best, files = {} }, why
      end,
    }
  end
end

---@param image lope.Image
---@param group lope.GccGroup
---@param fields table Of a lope.Subject.
---@return lope.Subject
local function subject_of(image, group, fields)
  local subject, before = lists.merge(fields), 0
  function subject.open()
    local declaration = { name = "gcc", parameters = lists.join(group.space), objectives = { size = core.clock } }
    local env = environments.make(declaration, { jobs = image.options.jobs })
    local start = group.units[1].entry.edits
    env.parameters.priors, env.parameters.portfolio = group.space.priors, start and {} or group.space.portfolio
    env.parameters.left_out = group.space.left_out
    local is_plain = not start and image.prevailing == "-Os"
    group.start = (start or is_plain) and env.parameters:configuration(start or {}) or nil
    subject.start, before = start, image.entry.best
    return env, objective_of(image, group)
  end
  function subject.accept(result)
    if image.entry.best == before then
      return
    end
    for _, unit in ipairs(group.units) do
      unit.entry.role, unit.entry.edits = nil, Budget.adapt(result.configuration or {}, unit.space)
    end
    if group.is_whole and image.uses_lto then
      image.entry.edits = result.configuration or {}
    end
  end
  return subject
end

---@param image lope.Image
---@param old lope.OldRecipes
---@return lope.Phase[]
function gcc.phases(image, old)
  local link, units, flags = image.link.command, image:open_units(), {}
  local make_space = require("lope.flags.gcc").space(compilers.locate(link.compiler, link.directory))
  link_baseline(image)
  local function space_of(hazards, theirs)
    theirs = compiler_flags.without(theirs, compiler_flags.levels)
    return make_space(theirs, needs.judge({ hazards = hazards, flags = theirs, without = image.options.without or {} }))
  end
  for _, unit in ipairs(units) do
    flags = lists.join(flags, compiler_flags.without(unit.command.flags, { "%-[^f-]" }))
    flags = lists.keys(lists.index(flags))
  end
  local whole = image.uses_lto and space_of(hazards_of(image, units, image.code_files, flags), flags)
    or space_of({}, {})
  local subjects = process.map(units, function(unit)
    local theirs = unit.command.flags
    unit.space = image.uses_lto and whole or space_of(hazards_of(image, { unit }, { unit.object }, theirs), theirs)
    local read = object.read(fs.read(unit.object))
    local weight = image.uses_lto and #fs.read(unit.object) or live_bytes(image, read)
    local its_seconds = image.uses_lto and image.seconds / 2 or unit.seconds
    local fields =
      { file = unit.file, weight = weight, seconds = its_seconds, seed = (old.unit(unit.entry) or {}).edits }
    return subject_of(image, { units = { unit }, space = unit.space }, fields)
  end, image.options.jobs)
  local seed = old.image and old.image.edits or units[1] and (old.unit(units[1].entry) or {}).edits
  local fields = { file = image.file, weight = 1, seconds = 0, seed = seed }
  local phases = { { subjects = { subject_of(image, { units = units, space = whole, is_whole = true }, fields) } } }
  if #units > 1 then
    phases[1].portion = image.uses_lto and WHOLE_SHARE_WITH_LTO or WHOLE_SHARE
    phases[2] = { subjects = subjects, is_optional = true }
  end
  return phases
end

return gcc
