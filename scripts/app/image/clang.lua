--- The searches for an image that clang builds: one of the merged module under LTO, and else one of
--- each unit. Workers' objects give the costs, less what the linker drops; real links confirm them.
local Auditor = require("lope.safety.auditor")
local Link = require("lope.image.link")
local Prober = require("lope.llvm.prober")
local batches = require("lope.batches")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local merged = require("lope.image.merged")
local module = require("lope.build.module")
local object = require("lope.object")
local process = require("lope.process")
local units_of = require("lope.build.unit")

local clang = {}

local UNMERGED = { "-Oz", "-g0", "-flto=full", "-Xclang", "-disable-llvm-passes" }

--- How a module's object gets into the image.
---@class lope.Placement
---@field changes fun(object: string): lope.LinkChanges
---@field seconds number? What `rebuild` takes.
---@field rebuild (fun(session: lope.LlvmSession, edits: table): string)? Gives the object that will ship.

--- A firmware's link drops the unwind tables of objects, or merges them into an entry or two.
---@param image lope.Image
---@return boolean
local function keeps_unwind(image)
  return object.split(object.read(image.baseline)).unwind > 16
end

--- The bytes of an object that the image would store.
---@param image lope.Image
---@return fun(bytes: string): integer, lope.Object
local function measurer(image)
  local counts_unwind = keeps_unwind(image)
  return function(bytes)
    local read = object.read(bytes)
    return counts_unwind and read.size or read.size - object.split(read).unwind, read
  end
end

---@param image lope.Image
---@param placement lope.Placement
---@return fun(env: lope.Env): lope.Objective
local function objective_of(image, placement)
  return function(env)
    local session = env:open() --[[@as lope.LlvmSession]]
    local measure = measurer(image)
    local function submit(list)
      return session:submit_used(list)
    end
    local function build(candidate)
      local made, failures = batches.complete(submit({ candidate }))
      return errors.expect(made[1], failures[1] and failures[1].error_details)
    end
    -- The others are audited against the candidate without edits. Only a link shows what is a gain.
    local auditor, objective
    local function audit(product)
      if not auditor then
        local first = build(env.parameters:configuration())
        -- A new call of a static library would bring in more bytes than an object shows.
        local listing = image.auditor:listing()
        local linkable = not listing.object.is_dynamic and listing.symbols[1] and listing.by_name or nil
        auditor = Auditor.new(first, lists.merge(session.space:audit_options(), { linkable = linkable }))
        image.auditor.options.handlers = lists.merge(image.auditor.options.handlers or {}, auditor.options.handlers)
        if image.uses_lto then
          image.auditor.options.only_called = auditor.options.only_called
        end
        objective.reference = measure(first)
      end
      local fault = auditor:fault(product)
      return fault and { error_type = "audit", error_details = fault }
    end
    local has_limits = image.limits and image.limits.bounds[1] ~= nil
    objective = {
      name = "size",
      unit = "bytes",
      baseline = 2 * image.entry.baseline,
      is_exact = true,
      has_limits = has_limits,
      kinds = { "configuration" },
      tuner = has_limits and "limits" or "functions",
      confirm_seconds = placement.seconds or 0.2,
      prober = Prober.maker(session),
      measure = measure,
      submit = function(list)
        return batches.map(submit(list), function(bytes)
          local cost, read = measure(bytes)
          return cost, nil, { parts = read.functions, product = bytes }
        end)
      end,
      vet = function(_, product)
        local failure = audit(product)
        -- A merged module's first candidate is not the baseline, so only its image can be compared with that.
        if failure or not (has_limits or image.uses_lto) then
          return failure
        end
        local linked, why = errors.protect(image.link.try, image.link, placement.changes(product))
        return why and { error_type = "build", error_details = why } or image:judge(linked)
      end,
      confirm = function(candidate)
        if not candidate then
          return { cost = objective.baseline, files = {} }
        end
        local built = build(candidate)
        local shipped = placement.rebuild and placement.rebuild(session, candidate) or built
        local failure = audit(built)
        if failure then
          return nil, failure.error_details
        end
        local taken, why = image:offer(placement.changes(shipped))
        return taken and { cost = measure(built), files = {} }, why
      end,
    }
    return objective
  end
end

--- Compiles the units to unoptimised bitcode. Those that keep their level stay out of the merge.
---@param image lope.Image
---@return table<string, string> files
---@return string[] flags Of all the merged units.
local function unmerge(image)
  local files, flags = {}, {}
  process.map(image.units, function(unit)
    local parsed = unit.command
    if not unit.entry or Link.kind_of(unit.object) ~= "bitcode" then
      unit.note = unit.note or "it is built without -flto"
    elseif unit.note then
      files[unit.object], unit.role =
        image:store(command.compile(parsed, lists.join(parsed.flags, { "-fno-lto" }))), "apart"
    else
      local theirs = compiler_flags.without(compiler_flags.without_precompiled(parsed.flags), compiler_flags.levels)
      files[unit.object], unit.role = image:store(command.compile(parsed, lists.join(theirs, UNMERGED))), "merged"
      flags = lists.join(flags, merged.choices(theirs))
    end
  end, image.options.jobs)
  return files, flags
end

--- The functions whose size in the image is not what the old entry says.
---@param image lope.Image
---@param old lope.TunedImage?
---@return string
local function changed_functions(image, old)
  local now, before = object.read(image.baseline).functions, old and old.functions or {}
  local changed = lists.filter(lists.keys(now), function(name)
    return before[name] and before[name][1] ~= now[name]
  end)
  return table.concat(changed, " ")
end

---@param image lope.Image
---@param old lope.TunedImage?
---@return lope.Subject
local function merged_subject(image, old)
  local files, flags = unmerge(image)
  local path, options = image.scratch.path .. "/merged.bc", image.options
  fs.write(path, merged.resolve(image.link, files))
  local function changes(bytes)
    local replacing = merged.replacing(image.link, image:store(bytes))
    for _, unit in ipairs(image.units) do
      if unit.role == "apart" then
        replacing.files[unit.object] = files[unit.object]
      end
    end
    return replacing
  end
  return {
    file = image.file,
    weight = 1,
    seconds = 0,
    seed = old and old.edits,
    tuner_options = {
      focus = changed_functions(image, old),
      objects = math.min(2 + image.seconds // 0.25, 24) // 1 | 0,
    },
    open = function()
      local benchmark = merged.benchmark(image.link, path, flags)
      local env = environments.make(
        "llvm",
        { benchmark = benchmark, jobs = options.jobs, keep = options.keep, without = options.without }
      )
      local session = env:open() --[[@as lope.LlvmSession]]
      session.program.drops_unwind = not keeps_unwind(image)
      return env, objective_of(image, { changes = changes })
    end,
    accept = function(result)
      if image.best ~= image.baseline then
        image.entry.edits, image.entry.choices = result.configuration or {}, json.array(merged.choices(flags))
        image.code, image.code_files = image.changes, image.changes.added
        for _, unit in ipairs(image.units) do
          if unit.role then
            unit.entry.role = unit.role
          end
        end
      end
    end,
  }
end

--- The symbols that a unit defines and the image does not need from it.
---@param image lope.Image
---@param read lope.Object
---@return string[]
local function unused_in(image, read)
  local kept = object.read(image.baseline).defined
  return lists.filter(next(kept) and read.exports or {}, function(name)
    return not kept[name]
  end)
end

--- About how many bytes of the image come from an object.
---@param image lope.Image
---@param read lope.Object
---@return integer
function clang.live_bytes(image, read)
  image.functions = image.functions or object.read(image.baseline).functions
  local bytes = 0
  for name, size in pairs(read.functions) do
    bytes = bytes + ((image.functions[name] or not next(image.functions)) and size or 0)
  end
  return bytes
end

---@param image lope.Image
---@param unit lope.ImageUnit
---@param seed table?
---@return lope.Subject
local function unit_subject(image, unit, seed)
  local read, before = object.read(fs.read(unit.object)), 0
  unit.entry.baseline = clang.live_bytes(image, read)
  unit.entry.best = unit.entry.baseline
  return {
    file = unit.file,
    weight = unit.entry.baseline,
    seconds = unit.seconds,
    seed = seed,
    tuner_options = { objects = math.min(unit.seconds // 0.2, 24) // 1 | 0 },
    open = function()
      local env = units_of.environment(unit.command, image.options)
      local session = env:open() --[[@as lope.LlvmSession]]
      session.program.unused, before = unused_in(image, read), image.entry.best
      session.program.drops_unwind = not keeps_unwind(image)
      return env,
        objective_of(image, {
          changes = function(bytes)
            return image:with({ [unit] = bytes })
          end,
          seconds = unit.seconds + 0.1,
          rebuild = function(opened, edits)
            local scratch <close> = fs.scratch()
            return module.generate(opened, edits, scratch.path, { "-g0" })
          end,
        })
    end,
    accept = function(result)
      if image.entry.best < before then
        unit.entry.role, unit.entry.edits = nil, result.configuration
        unit.entry.best = unit.entry.baseline - (before - image.entry.best)
      end
    end,
  }
end

---@param image lope.Image
---@param old lope.OldRecipes
---@return lope.Phase[]
function clang.phases(image, old)
  image:set_baseline(image.recorded or image.link:try({}))
  if image.uses_lto then
    return { { subjects = { merged_subject(image, old.image) } } }
  end
  local subjects = lists.map(image:open_units(), function(unit)
    return unit_subject(image, unit, (old.unit(unit.entry) or {}).edits)
  end)
  return { { subjects = subjects } }
end

return clang
