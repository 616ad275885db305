--- `lope cc` for a link that has tuned objects: finds its entry in a tuning file, and links by that.
--- If the image fails the audit of cc_link_audit.lua, the link gives the user's own image instead.
local Link = require("lope.build.link")
local cache = require("lope.util.cache")
local command = require("lope.toolchains.command")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local labels = require("lope.build.labels")
local levels = require("lope.build.levels")
local link_audit = require("lope.build.cc_link_audit")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local realise = require("lope.build.realise")
local run = require("lope.build.run")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")
local tuning_paths = require("lope.build.tuning_paths")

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
---@field compared lope.Linked? The tuned image as the audit has seen it.
---@field private own table<string, string>? The user's own objects, by the hashes of the tuned ones.
---@field session lope.LlvmSession? On the merged module.
---@field edits table<string, any>? The entry's, less those that an edit of the sources has ruled out.
---@field private generated string? That module's object.
local LinkJob = {}
LinkJob.__index = LinkJob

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
    -- A name counts for more than any number of units, and the very same name breaks a tie.
    local count = votes[image.name] or 0
    local is_named = image.file == file
      or (count > 0 and tuning_paths.lasting_name(image.file) == tuning_paths.lasting_name(file))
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
  for _, path in ipairs(tuning_paths.find({ fs.folder(fs.absolute(link.output, link.directory)), link.directory })) do
    local tuning = tuning_file.read(path)
    local self = setmetatable(
      { command = link, path = path, root = tuning_paths.root_of(path), labels = {}, store = store },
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

--- Has the linker merge the bitcode, and generates the merged module's object with the entry's settings.
---@private
function LinkJob:generate_merged()
  local entry, merged, module = self.entry, require("lope.build.merged"), require("lope.build.module")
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

--- What must change in the link. The first call generates the merged module's code.
---@param position lope.LinkPosition?
---@return lope.LinkChanges
function LinkJob:changes(position)
  local settings = lists.merge(self.entry, { position = position, edits = self.edits })
  if settings.way == "merged" and not self.session then
    if self.is_main or next(self.link:bitcode({})) then
      self:generate_merged()
    else
      settings.way = "units" -- Another image shares some units with the tuned one, but has no bitcode.
    end
  end
  return realise.link(self.link, {}, settings, function()
    return self.generated
  end)
end

--- Builds the user's own object for each tuned one. They are cached, so an edit costs only its own.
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

--- Says in one line for each cause which units are no longer what was tuned.
---@private
function LinkJob:tell_changes()
  local units = {}
  for _, label in ipairs(lists.values(self.labels)) do
    if label.failure then
      table.insert(units, { file = label.file, note = "built untuned; " .. label.failure })
    elseif label.change then
      table.insert(units, { file = label.file, note = label.change .. "; " .. labels.STALE })
    end
  end
  lists.sort_by(units, function(unit)
    return unit.file
  end)
  for _, line in ipairs(levels.notes(units)) do
    io.stderr:write("lope: ", line, "\n")
  end
end

--- Tells `lope tune` of the image, if it is running this build.
---@private
---@param image string
---@param digest string
function LinkJob:report(image, digest)
  local folder, linked = run.variable("LOPE_RUN"), self.compared or { bytes = image, map = "" }
  if folder then
    local file = command.output_from(self.command, self.root)
    local report = { image = self.entry.name, file = file, digest = digest, bytes = linked.bytes, map = linked.map }
    run.report_link(folder, report)
  end
end

---@param these lope.LinkChanges
---@param those lope.LinkChanges
---@return boolean
local function is_same_link(these, those)
  return these.position == those.position and text.command(these.before or {}) == text.command(those.before or {})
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
    if errors.protect(self.link.try, self.link, {}) then
      errors.fail("%s", why)
    end
    return nil
  end
  local result, image, publish = self.link:run(changes)
  local digest = image and link_audit.digest(self, image)
  local is_settled = image and digest and link_audit.is_settled(self, changes, image, digest)
  if not is_settled and not next(linker.overflows(result.stderr)) then
    local passed = link_audit.compare(self)
    if not passed then
      return nil
    elseif passed.objects == self.own then
      return self:build_untuned()
    elseif not is_same_link(passed, changes) then
      result, image, publish = self.link:run(passed)
    end
    digest = image and link_audit.digest(self, image)
    link_audit.remember(digest)
  end
  self:tell_changes()
  if not result.ok then
    os.remove(self.command.output)
  end
  publish()
  if image and digest then
    self:report(image, digest)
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
