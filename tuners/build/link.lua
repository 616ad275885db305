--- The user's link, run again with other objects in place of some of theirs. It runs in a mirror, so
--- every file keeps its name and its place, and the linker resolves what it resolved before.
--- stand_ins.lua makes the files that go into the mirror, and redirect.lua the command that finds them there.
local Mirror = require("lope.build.mirror")
local StandIns = require("lope.build.stand_ins")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local lfs = require("lfs")
local linker = require("lope.toolchains.linker")
local linker_script = require("lope.toolchains.linker_script")
local lists = require("lope.util.lists")
local read_object = require("lope.object").read
local redirect = require("lope.build.redirect")
local text = require("lope.util.text")

--- Where objects are added to a link: at its end, after its last object, or at its first bitcode.
---@alias lope.LinkPosition "end"|"objects"|"bitcode"

--- How one link differs from the user's.
---@class lope.LinkChanges
---@field objects table<string, string|false>? For an object's hash, the file to link instead, or false for none.
---@field added string[]? Objects that stand for those that are left out.
---@field position lope.LinkPosition? Of those.
---@field before string[]? Flags that go first, in place of the link's level.
---@field after string[]? Flags that go last.
---@field relaxes boolean? Those flags turn on the linker's relaxation.
---@field suffix string? A trial gives not the image, but the file whose name is the image's and then this.
---@field tells_regions boolean? lld's map lacks the memory regions, so symbols are to give them.

--- What a trial of a link gives.
---@class lope.Linked
---@field bytes string The image, with its symbols.
---@field map string
---@field is_relaxed boolean? Lope has turned on the linker's relaxation.
---@field added_symbols table<string, any>? The global symbols that the added objects define.
---@field said string? What the linker has printed as warnings.
---@field overflows table<string, integer> Bytes, by region. With any, the image must never be run.
---@field files string[] Those that the linker has loaded.
---@field escaped string[] Those of them that Lope had replaced, and that the linker read all the same.

---@class lope.Link
---@field command lope.LinkCommand
---@field inputs lope.LinkInput[]
---@field by_path table<string, lope.LinkInput>
---@field store string The folder with the copies of its inputs.
---@field stand_ins lope.StandIns
---@field private partials table<string, lope.Link> The partial link that made each object, by its hash.
---@field private idle lope.Mirror[] Those that no trial is using.
---@field private scratch { path: string, close: function }
---@field private mirrors integer
---@field private forgives boolean? GNU ld is told to write an image that overflows.
local Link = {}
Link.__index = Link

---@type lope.LinkPosition[]
Link.POSITIONS = { "end", "objects", "bitcode" }

--- To make lld write an image that overflows, a region grows by what it lacks and by so many bytes more.
local SPARE_BYTES = 256

---@param step { command: lope.LinkCommand, inputs: lope.LinkInput[] }
---@param store string The folder with the copies of its inputs.
---@param maker_of (fun(hash: string): lope.LinkStep?)? Finds the partial link that made an object.
---@return lope.Link
function Link.new(step, store, maker_of)
  local self = setmetatable({ command = step.command, inputs = step.inputs, store = store }, Link)
  self.partials, self.by_path, self.idle, self.mirrors = {}, {}, {}, 0
  self.scratch = fs.scratch()
  self.stand_ins = StandIns.new(step.command, store, self.partials, self.scratch.path)
  fs.write(self.scratch.path .. "/empty", "!<arch>\n")
  local find_maker = maker_of or function(_) end
  for _, input in ipairs(step.inputs) do
    self.by_path[input.path] = input
    for _, object in ipairs(input.objects) do
      local maker = find_maker(object.hash)
      self.partials[object.hash] = maker
        and Link.new(maker, store, function(hash)
          return hash ~= object.hash and find_maker(hash) or nil
        end)
    end
  end
  return self
end

function Link:close()
  for _, partial in pairs(self.partials) do
    partial:close()
  end
  self.scratch:close()
end
Link.__close = Link.close

--- The objects that it reads.
---@param is_direct boolean? Leaves out those that reach it through a partial link.
---@return lope.LinkedObject[]
function Link:objects(is_direct)
  local all = {}
  for _, input in ipairs(self.inputs) do
    for _, object in ipairs(input.objects) do
      local within = not is_direct and self.partials[object.hash] and self.partials[object.hash]:objects() or {}
      table.insert(all, object)
      table.move(within, 1, #within, #all + 1, all)
    end
  end
  return all
end

--- Whether a partial link of the build has made an object.
---@param object lope.LinkedObject
---@return boolean
function Link:is_partial(object)
  return self.partials[object.hash] ~= nil
end

--- The objects that are bitcode once some are replaced.
---@param objects table<string, string|false>
---@return table<string, string> names As a map has them, by hash.
function Link:bitcode(objects)
  local names = {}
  for _, input in ipairs(self.inputs) do
    for _, object in ipairs(input.objects) do
      local file = objects[object.hash]
      local is_bitcode = object.is_bitcode
      if file ~= nil then
        is_bitcode = file and inputs.is_bitcode(fs.read(file))
      end
      if is_bitcode then
        names[object.hash] = inputs.name_in_map(input, object)
      end
    end
  end
  return names
end

--- Whether any of its objects is for gcc's LTO.
---@return boolean
function Link:has_gcc_lto()
  return lists.any(self:objects(true), function(object)
    return fs.read(self.store .. "/" .. object.hash):find(".gnu.lto_", 1, true)
  end)
end

--- Puts each input in a mirror, as it is after the changes.
---@private
---@param mirror lope.Mirror
---@param changes lope.LinkChanges
---@param extra table<string, integer> Bytes to add to the regions of its scripts.
function Link:lay_out(mirror, changes, extra)
  local directory = self.command.directory
  mirror:open(directory)
  for _, input in ipairs(self.inputs) do
    local file = input.hash and self.store .. "/" .. input.hash
    if input.kind == "archive" and input.objects[1] then
      file = self.stand_ins:archive(input, changes.objects or {}, mirror)
    elseif input.objects[1] then
      file = self.stand_ins:file_of(input.objects[1], changes.objects or {}) or self.scratch.path .. "/empty"
    elseif file and input.kind == "script" then
      local script = redirect.script(self, fs.read(file), mirror)
      if next(extra) or changes.tells_regions then
        script = linker_script.edit_memory(script, extra, changes.tells_regions == true)
      end
      file = inputs.store(self.scratch.path, script)
    end
    if file then
      mirror:open(fs.folder(fs.absolute(input.name, directory)))
      mirror:place(input.path, file)
    end
  end
  for _, name in ipairs(inputs.outputs_of(self.command)) do
    mirror:open(fs.folder(fs.absolute(name, directory)))
    mirror:clear(inputs.path_of(name, directory))
  end
end

---@private
---@return lope.Mirror
function Link:new_mirror()
  self.mirrors = self.mirrors + 1
  return Mirror.new(fs.make_folder(("%s/mirror%d"):format(self.scratch.path, self.mirrors)))
end

---@param paths string[] Of objects.
---@return table<string, any>
local function symbols_of(paths)
  local names = {}
  for _, path in ipairs(paths) do
    names = lists.join(names, read_object(fs.read(path)).exports)
  end
  return lists.index(names)
end

--- Links in a mirror, and writes none of the user's files. A region may overflow.
---@param changes lope.LinkChanges
---@return lope.Linked
function Link:try(changes)
  local mirror = table.remove(self.idle) or self:new_mirror()
  local _ <close> = errors.defer(function()
    table.insert(self.idle, mirror)
  end)
  local link, map = self.command, mirror.root .. ".map"
  local directory, output = mirror.root .. link.directory, inputs.path_of(link.output, link.directory)
  output = output .. (changes.suffix or "")
  local function attempt(extra)
    mirror:clear(output)
    self:lay_out(mirror, changes, extra)
    os.remove(map)
    local more = linker.pass("-Map=" .. map, self.forgives and "--noinhibit-exec" or nil)
    if next(extra) then
      more = lists.join(more, linker.pass("--no-check-sections")) -- It may now run into the next region.
    end
    local words = redirect.words(self, changes, mirror, redirect.untried(link))
    if linker.folds(link, words) then
      more = lists.join(more, linker.pass("--cref"))
    end
    return linker.run(link, lists.join(words, linker.TRACE, more), directory)
  end

  local result = attempt({})
  local overflows = linker.overflows(result.stderr)
  if not result.ok and next(overflows) then
    -- GNU ld can be told to write the image all the same. For lld, the regions must be made larger.
    local extra = {}
    self.forgives = linker.family(link) == "gnu"
    for region, bytes in pairs(self.forgives and {} or overflows) do
      extra[region] = bytes + SPARE_BYTES
    end
    result = attempt(extra)
  end
  local has_hidden_fault = self.forgives and linker.has_other_fault(result.stderr)
  if not result.ok or has_hidden_fault or not fs.kind(mirror.root .. output) then
    errors.fail("the link fails: %s", linker.complaint(mirror:unmask(result.stderr)))
  end

  local files, escaped = linker.read_trace(result.stdout, directory).files, {}
  for i, name in ipairs(files) do
    local input = name:find("^/") and self.by_path[inputs.path_of(name, "/")]
    if input and input.objects[1] then
      table.insert(escaped, name)
    end
    files[i] = mirror:unmask(name)
  end
  return {
    bytes = fs.read(mirror.root .. output),
    map = mirror:unmask(errors.protect(fs.read, map) or ""),
    said = result.stderr,
    added_symbols = symbols_of(changes.added or {}),
    is_relaxed = changes.relaxes,
    overflows = overflows,
    files = files,
    escaped = escaped,
  }
end

--- A dependency file without an added object, which the next build would look for.
---@param written string
---@param name string
---@return string
local function without_dependency(written, name)
  local pattern = text.pattern(name)
  local without_rule = written:gsub("\n" .. pattern .. ":\n", "")
  return (without_rule:gsub(" \\\n +" .. pattern .. "%f[%s]", ""))
end

--- Links as the user asked, with every output. They stay in the mirror until `publish` is called.
---@param changes lope.LinkChanges
---@return lope.ProcessResult result
---@return string? image
---@return function publish
function Link:run(changes)
  local link, mirror = self.command, self:new_mirror()
  self:lay_out(mirror, changes, {})
  local result = linker.run(link, redirect.words(self, changes, mirror, {}), mirror.root .. link.directory)
  result.stdout, result.stderr = mirror:unmask(result.stdout), mirror:unmask(result.stderr)
  local output = inputs.path_of(link.output, link.directory)
  local function publish()
    for _, path in ipairs(mirror:written()) do
      local bytes = fs.read(mirror.root .. path)
      if not bytes:find("\0", 1, true) then
        bytes = mirror:unmask(bytes)
        if changes.added then
          bytes = without_dependency(bytes, link.output .. ".lto.o")
        end
      end
      fs.write(path, bytes)
      if lfs.attributes(mirror.root .. path, "permissions"):find("x") then
        core.make_executable(path)
      end
    end
  end
  return result, result.ok and errors.protect(fs.read, mirror.root .. output) or nil, publish
end

return Link
