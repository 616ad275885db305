--- `lope cc` for a link that has tuned objects.
---
--- An image that is linked as it was when it was tuned has been audited already. Any other is compared
--- with the image that the user's own commands give, as each candidate of the search was. If it fails,
--- the user's image is what the link gives.
local Link = require("lope.build.link")
local cache = require("lope.util.cache")
local command = require("lope.toolchains.command")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local labels = require("lope.build.labels")
local levels = require("lope.build.levels")
local lfs = require("lfs")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local realise = require("lope.build.realise")
local run = require("lope.build.run")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")

---@class lope.LinkJob
---@field command lope.LinkCommand
---@field link lope.Link
---@field path string The tuning file's.
---@field root string
---@field entry lope.TunedImage
---@field is_main boolean It is the image that was tuned, and not another that shares its units.
---@field units lope.TunedUnit[] The entry's.
---@field labels table<string, lope.ObjectLabel> By hash.
---@field private store string
---@field private compared lope.Linked? The tuned image as the audit has seen it.
---@field private own table<string, string>? The user's own objects, by the hashes of the tuned ones.
---@field private session lope.LlvmSession? On the merged module.
---@field private edits table<string, any>? The entry's, less those that an edit of the sources has ruled out.
---@field private generated string? That module's object.
local LinkJob = {}
LinkJob.__index = LinkJob

--- Another Lope may have another audit, so it does not trust what this one has passed.
local AUDITED = ("audited by %s: "):format(cache.identity(process.lope))

--- Finds the link's inputs, and what `lope cc` remembers of them.
---@private
---@param traced string[]
function LinkJob:open(traced)
  local tuned_at = core.changed_at(self.path) or 0
  local options = {
    store = self.store,
    -- Looking up each member of the C library would take longer than the link.
    is_prebuilt = function(path)
      local is_within = fs.is_below(path, self.root) or path:find(self.command.directory, 1, true)
      return not is_within and (core.changed_at(path) or 0) < tuned_at
    end,
    is_unit = function(hash)
      self.labels[hash] = labels.get(hash)
      return self.labels[hash] ~= nil
    end,
  }
  local function step_of(link)
    return { command = link, inputs = inputs.find(link, link == self.command and traced or {}, options) }
  end
  self.link = Link.new(step_of(self.command), self.store, function(hash)
    local partial = options.is_unit(hash) and self.labels[hash].partial
    return partial and step_of(partial) or nil
  end)
end

--- The entry that a link belongs to: by its name, and among boards by how many of its units it has.
---@private
---@param images lope.TunedImage[]
function LinkJob:choose(images)
  local file, votes, most = command.output_from(self.command, self.root), {}, 0
  for _, label in pairs(self.labels) do
    for _, name in ipairs(label.images or {}) do
      votes[name] = (votes[name] or 0) + 1
    end
  end
  for _, image in ipairs(images) do
    local count = votes[image.name] or 0
    local is_named = image.file == file
      or count > 0 and tuning_file.lasting_name(image.file) == tuning_file.lasting_name(file)
    local score = count + (is_named and 1e6 or 0) + (image.file == file and 0.5 or 0)
    if score > most then
      self.entry, self.is_main, most = image, is_named, score
    end
  end
end

---@param link lope.LinkCommand
---@param store string An empty folder.
---@return lope.LinkJob? job Nil if no tuning file has anything to do with the link.
function LinkJob.find(link, store)
  for _, path in ipairs(tuning_file.find({ fs.folder(fs.absolute(link.output, link.directory)), link.directory })) do
    local tuning = tuning_file.read(path)
    local self = setmetatable(
      { command = link, path = path, root = tuning_file.root_of(path), labels = {}, store = store },
      LinkJob
    )
    if tuning.images[1] then
      self:open({})
      self:choose(tuning.images)
    end
    if self.entry then
      self.units = lists.filter(tuning.units, function(unit)
        return unit.image == self.entry.name
      end)
      return self
    end
  end
end

--- What must change in the link. For the merged module, that is when its code is generated.
---@private
---@param position lope.LinkPosition?
---@return lope.LinkChanges
function LinkJob:changes(position)
  local entry = self.entry
  if entry.way == "merged" and not self.session and (self.is_main or next(self.link:bitcode({}))) then
    local merged, module = require("lope.build.merged"), require("lope.build.module")
    if not next(self.link:bitcode({})) and not next(self.labels) and not command.uses_lto(self.command.words) then
      errors.fail("it is built without -flto, and was tuned with")
    end
    local own = {}
    for hash, label in pairs(self.labels) do
      own[hash] = not label.is_own or nil
    end
    -- What clang has to be asked in any case is asked meanwhile, on a core that is often idle.
    local resolved = process.map({ merged.resolve, require("lope.llvm.edits").rejected_options }, function(action)
      return action(self.link, {}, own)
    end)[1]
    self:open(resolved.files)
    local path = self.store .. "/merged.bc"
    fs.write(path, resolved.bytes)
    self.session = module.open(merged.benchmark(self.command, path, entry.choices or {}), nil, entry)
    local edits = self.is_main and entry.edits or self.session.space:parameters():adapt(entry.edits or {})
    self.generated = inputs.store(self.store, module.generate(self.session, edits, self.store))
  end
  local settings = lists.merge(
    entry,
    { position = position, edits = self.edits, way = entry.way == "merged" and not self.session and "units" or nil }
  )
  return realise.link(self.link, {}, settings, function()
    return self.generated
  end)
end

--- Builds the user's own object for each tuned one. They are cached, so an edit costs only its own.
---@private
---@return table<string, string>
function LinkJob:own_objects()
  if not self.own then
    local own = {}
    process.map(lists.keys(self.labels), function(hash)
      local label = self.labels[hash]
      if label.command and not label.is_own then
        local key = ("own object for %s %s"):format(hash, label.digest)
        local bytes = cache.get(key)
        if not bytes then
          bytes = command.compile(label.command, label.command.flags)
          cache.put(key, bytes)
        end
        own[hash] = inputs.store(self.store, bytes)
      end
    end)
    self.own = own
  end
  return self.own
end

--- Fails if the link has an object that may be tuned, and that `lope cc` knows nothing of.
---@private
function LinkJob:require_labels()
  local unknown = {}
  for _, unit in ipairs(self.units) do
    unknown[fs.name(unit.output or "")] = unit.role ~= "kept" or nil
  end
  for _, label in pairs(self.labels) do
    unknown[fs.name(label.command and label.command.output or "")] = nil
  end
  local name = lists.find(lists.pluck(lists.join(self.link.inputs, self.link:objects()), "name"), function(each)
    return unknown[fs.name(each)]
  end)
  if name or not next(self.labels) then
    local message = "%s not built by this tuning, or Lope's cache has lost track, so the image cannot be audited"
    errors.fail(message .. "; rebuild from clean", name and name .. " was" or "its objects were")
  end
end

--- Leaves out the settings of single functions that the units which have changed now rule out.
---@private
---@param baseline lope.Baseline
function LinkJob:restrict(baseline)
  local edit_flags, edits = require("lope.build.edit_flags"), self.entry.edits or {}
  local is_tuned = lists.index(lists.map(self.units, function(unit)
    return unit.flags .. " " .. unit.source
  end))
  local changed = lists.gather(lists.keys(self.labels), function(hash)
    local label = self.labels[hash]
    return label.digest and not is_tuned[label.digest] and label.command
  end)
  if changed[1] and lists.any(lists.keys(edits), require("lope.flags.gcc_passes").read) then
    local hazards = edit_flags.hazards(baseline:own_code(), changed, self.entry)
    local flags = lists.join(self.command.words, table.unpack(lists.pluck(changed, "flags")))
    self.edits = lists.merge(edit_flags.part(self.command, edits, hazards, flags))
  end
end

--- Compares the tuned image with the user's, or fails with the reason why it may not replace it.
---@private
---@return lope.LinkChanges? changes Nil if the user's own link fails too.
function LinkJob:compare()
  local Baseline, sizes = require("lope.build.baseline"), require("lope.build.sizes")
  if not self.session then
    self:require_labels()
  end
  local baseline <close> = errors.protect(Baseline.new, self.link, self:own_objects())
  if not baseline then
    return nil
  elseif self.session then
    baseline:learn_from(self.session)
  else
    self:restrict(baseline)
  end
  local positions, why = { "end" }, nil
  if self.session then
    positions, why = errors.protect(baseline.reproduce_merged, baseline)
  end
  for _, position in ipairs(positions or {}) do
    local changes = self:changes(position)
    self.compared = self.link:try(changes)
    local failure = baseline:fault(sizes.read(self.compared))
    if not failure then
      return changes
    end
    why = "the audit refuses it, as " .. failure.error_details
  end
  if not self.is_main and not self.entry.is_linked_twice then
    return { objects = self:own_objects() } -- Nobody has asked for this image to be tuned.
  end
  return errors.fail("%s", why)
end

--- A digest of an image and of what it was linked from: the units' code, the link's words, its scripts
--- and the sizes of its libraries. The user's image can change with any of those while ours does not.
---@private
---@param image string
---@return string
function LinkJob:digest(image)
  local parts = { digests.image(image) }
  for _, word in ipairs(self.command.words) do
    table.insert(parts, tuning_file.lasting_name((word:gsub("[^=,]*/", ""))))
  end
  for _, input in ipairs(self.link.inputs) do
    if input.kind == "script" then
      table.insert(parts, digests.text(fs.read(input.path):gsub("\n#[^\n]*", ""), self.root))
    elseif input.kind == "archive" and not input.objects[1] then
      table.insert(parts, lfs.attributes(input.path, "size"))
    end
  end
  for _, object in ipairs(self.link:objects()) do
    table.insert(parts, (self.labels[object.hash] or {}).digest or "")
  end
  return digests.text(table.concat(parts, "\n"), self.root)
end

--- Says in one line for each cause which units are no longer what was tuned.
---@private
function LinkJob:tell_changes()
  local units = lists.gather(lists.keys(self.labels), function(hash)
    local label = self.labels[hash]
    local note = label.failure and "built untuned; " .. label.failure
      or label.change and label.change .. "; " .. labels.STALE
    return note and { file = label.file, note = note }
  end)
  for _, line in
    ipairs(levels.notes(lists.sort_by(units, function(unit)
      return unit.file
    end)))
  do
    io.stderr:write("lope: ", line, "\n")
  end
end

--- Whether `lope tune` is delivering this very image, from the inputs that it has recorded. It then
--- audits the image itself, as it has the user's at hand.
---@private
---@return boolean
function LinkJob:is_awaited()
  local file = command.output_from(self.command, self.root)
  return run.variable("LOPE_AWAITED") == self.entry.name .. " " .. tuning_file.place_of(file)
    and not lists.any(lists.keys(self.labels), function(hash)
      return self.labels[hash].change
    end)
end

--- Links with the entry's settings, or fails with the reason why they cannot be used.
---@return lope.ProcessResult? result Nil if the link fails without them too.
function LinkJob:build()
  local entry, compiler = self.entry, not self.command.is_bare and compilers.identify(self.command)
  if compiler and entry.way ~= "units" and compiler.version ~= entry.compiler then
    errors.fail("its settings are stale, as the compiler has changed from %s to %s", entry.compiler, compiler.version)
  end
  local changes, why = errors.protect(self.changes, self, entry.position)
  if not changes then
    return errors.protect(self.link.try, self.link, {}) and errors.fail("%s", why) or nil
  end
  local result, image, publish = self.link:run(changes)
  local digest = image and self:digest(image)
  local folder = run.variable("LOPE_RUN") -- `lope tune` wants to know of each link.
  local audited = lists.index(entry.audited or {})
  local is_audited = audited[digest] ~= nil
  if image and not is_audited and self:is_awaited() then
    self.compared, is_audited = not audited[digests.image(image)] and self.link:try(changes) or nil, true
  elseif image and not is_audited and not folder then
    is_audited = cache.get(AUDITED .. digest) ~= nil
  end
  if not is_audited and not next(linker.overflows(result.stderr)) then
    local passed = self:compare()
    if not passed then
      return nil
    elseif passed.objects == self.own then
      return self:build_untuned()
    elseif
      passed.position ~= changes.position or text.command(passed.before or {}) ~= text.command(changes.before or {})
    then
      result, image, publish = self.link:run(passed)
    end
    digest = image and self:digest(image)
    cache.put(AUDITED .. tostring(digest), "yes")
  end
  self:tell_changes()
  if not result.ok then
    os.remove(self.command.output)
  end
  publish()
  if folder and image and digest then
    local file = command.output_from(self.command, self.root)
    local linked = self.compared or { bytes = image, map = "" }
    run.report_link(
      folder,
      { image = entry.name, file = file, digest = digest, bytes = linked.bytes, map = linked.map }
    )
  end
  return result
end

--- Links the user's own objects, as far as they can be had.
---@return lope.ProcessResult
function LinkJob:build_untuned()
  local result, _, publish = self.link:run({ objects = errors.protect(self.own_objects, self) })
  self:tell_changes()
  publish()
  return result
end

return LinkJob
