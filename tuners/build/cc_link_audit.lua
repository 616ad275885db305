--- Decides whether an image that `lope cc` has linked with settings may stand.
---
--- The sources may have changed since they were tuned, and an audit takes longer than a link. So an image
--- is known by a digest of its code and of all that it was linked from. One whose digest has passed before
--- stands at once. Any other is compared with the image that the user's own commands give, as each
--- candidate of the search was.
local cache = require("lope.util.cache")
local command = require("lope.toolchains.command")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lfs = require("lfs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local run = require("lope.build.run")
local tuning_paths = require("lope.build.tuning_paths")

local link_audit = {}

--- Another Lope may have another audit, so it does not trust what this one has passed.
local AUDITED = ("audited by %s: "):format(cache.identity(process.lope))

--- Fails if the link has an object that may be tuned, and that `lope cc` knows nothing of.
---@param job lope.LinkJob
local function require_labels(job)
  local unknown = {}
  for _, unit in ipairs(job.units) do
    unknown[fs.name(unit.output or "")] = unit.role ~= "kept" or nil
  end
  for _, label in pairs(job.labels) do
    unknown[fs.name(label.command and label.command.output or "")] = nil
  end
  local name = lists.find(lists.pluck(lists.join(job.link.inputs, job.link:objects()), "name"), function(each)
    return unknown[fs.name(each)]
  end)
  if name or not next(job.labels) then
    local message = "%s not built by this tuning, or Lope's cache has lost track, so the image cannot be audited"
    errors.fail(message .. "; rebuild from clean", name and name .. " was" or "its objects were")
  end
end

--- Leaves out the settings of single functions that the units which have changed now rule out.
---@param job lope.LinkJob
---@param baseline lope.Baseline
local function restrict(job, baseline)
  local edit_flags, edits = require("lope.build.edit_flags"), job.entry.edits or {}
  local is_tuned = lists.index(lists.map(job.units, function(unit)
    return unit.flags .. " " .. unit.source
  end))
  local changed = lists.gather(lists.keys(job.labels), function(hash)
    local label = job.labels[hash]
    return label.digest and not is_tuned[label.digest] and label.command
  end)
  if changed[1] and lists.any(lists.keys(edits), require("lope.flags.gcc_passes").read) then
    local hazards = edit_flags.hazards(baseline:own_code(), changed, job.entry)
    local flags = lists.join(job.command.words, table.unpack(lists.pluck(changed, "flags")))
    job.edits = lists.merge(edit_flags.part(job.command, edits, hazards, flags))
  end
end

--- Links with the merged module's object at each position in turn, until the image passes the audit.
---@param job lope.LinkJob
---@param baseline lope.Baseline
---@param positions lope.LinkPosition[]
---@return lope.LinkChanges? changes
---@return string? why The last position has failed.
local function first_passing(job, baseline, positions)
  local why
  for _, position in ipairs(positions) do
    local changes = job:changes(position)
    job.compared, why = errors.protect(job.link.try, job.link, changes)
    if job.compared then
      local failure = baseline:fault(require("lope.build.sizes").read(job.compared))
      if not failure then
        return changes
      end
      why = "the audit refuses it, as " .. failure.error_details
    end
  end
  return nil, why
end

--- Compares the tuned image with the user's, or fails with the reason why it may not replace it.
---@param job lope.LinkJob
---@return lope.LinkChanges? changes Nil if the user's own link fails too.
function link_audit.compare(job)
  local Baseline = require("lope.build.baseline")
  if not job.session then -- The merged module is generated in this very link, and needs no labels.
    require_labels(job)
  end
  local baseline <close> = errors.protect(Baseline.new, job.link, job:own_objects())
  if not baseline then
    return nil
  end
  local positions, why = { "end" }, nil
  if job.session then
    baseline:learn_from(job.session)
    positions, why = errors.protect(baseline.reproduce_merged, baseline)
  else
    restrict(job, baseline)
  end
  local changes
  if positions then
    changes, why = first_passing(job, baseline, positions)
  end
  if positions and job.session and not changes then
    changes = first_passing(job, baseline, errors.protect(baseline.reproduce_merged, baseline, positions) or {})
  end
  if changes then
    return changes
  end
  if not job.is_main and not job.entry.is_linked_twice then
    return { objects = job:own_objects() } -- Nobody has asked for this image to be tuned.
  end
  return errors.fail("%s", why)
end

--- A digest of an image and of what it was linked from: the units' code, the link's words, its scripts
--- and the sizes of its libraries. The user's image can change with any of those while ours does not.
---@param job lope.LinkJob
---@param image string
---@return string
function link_audit.digest(job, image)
  local parts = { digests.image(image) }
  for _, word in ipairs(job.command.words) do
    table.insert(parts, tuning_paths.lasting_name((word:gsub("[^=,]*/", ""))))
  end
  for _, input in ipairs(job.link.inputs) do
    if input.kind == "script" then
      table.insert(parts, digests.text(fs.read(input.path):gsub("\n#[^\n]*", ""), job.root))
    elseif input.kind == "archive" and not input.objects[1] then
      table.insert(parts, lfs.attributes(input.path, "size"))
    end
  end
  for _, object in ipairs(job.link:objects()) do
    table.insert(parts, (job.labels[object.hash] or {}).digest or "")
  end
  return digests.text(table.concat(parts, "\n"), job.root)
end

--- Whether `lope tune` is delivering this very image, from the inputs that it has recorded. It then
--- audits the image itself, as it has the user's at hand.
---@param job lope.LinkJob
---@return boolean
local function is_awaited(job)
  local file = command.output_from(job.command, job.root)
  return run.variable("LOPE_AWAITED") == job.entry.name .. " " .. tuning_paths.place_of(file)
    and not lists.any(lists.keys(job.labels), function(hash)
      return job.labels[hash].change
    end)
end

--- Whether an image needs no audit here: it has passed one, or `lope tune` is about to audit it.
---@param job lope.LinkJob
---@param changes lope.LinkChanges Those that gave the image.
---@param image string
---@param digest string
---@return boolean
function link_audit.is_settled(job, changes, image, digest)
  local audited = lists.index(job.entry.audited or {})
  if audited[digest] then
    return true
  elseif is_awaited(job) then
    if not audited[digests.image(image)] then
      job.compared = job.link:try(changes) -- `lope tune` needs its symbols and its map.
    end
    return true
  end
  return not run.variable("LOPE_RUN") and cache.get(AUDITED .. digest) ~= nil
end

--- Spares later links the audit of an image that has passed.
---@param digest string?
function link_audit.remember(digest)
  cache.put(AUDITED .. tostring(digest), "yes")
end

return link_audit
