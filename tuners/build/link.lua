--- The user's link, run again with other objects in place of some of theirs. It runs in a mirror, so
--- every file keeps its name and its place, and the linker resolves what it resolved before.
local Mirror = require("lope.build.mirror")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local lfs = require("lfs")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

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
---@field suffix string? What a trial gives is the file that has this after the image's name.
---@field tells_regions boolean? lld's map lacks the memory regions, so symbols are to give them.

--- What a trial of a link gives.
---@class lope.Linked
---@field bytes string The image, with its symbols.
---@field map string
---@field is_relaxed boolean? Lope has turned on the linker's relaxation.
---@field said string? What the linker has printed as warnings.
---@field overflows table<string, integer> Bytes, by region. With any, the image must never be run.
---@field files string[] Those that the linker has loaded.
---@field escaped string[] Those of them that Lope had replaced, and that the linker read all the same.

---@class lope.Link
---@field command lope.LinkCommand
---@field inputs lope.LinkInput[]
---@field private store string
---@field private partials table<string, lope.Link> The partial link that made each object, by its hash.
---@field private by_path table<string, lope.LinkInput>
---@field private idle lope.Mirror[]
---@field private made table<string, string> What each file in `scratch` was last made of.
---@field private scratch { path: string, close: function }
---@field private mirrors integer
---@field private forgives boolean? GNU ld is told to write an image that overflows.
local Link = {}
Link.__index = Link

---@type lope.LinkPosition[]
Link.POSITIONS = { "end", "objects", "bitcode" }

--- What is added to a region of lld's, beyond what it lacks.
local SPARE_BYTES = 256

---@param step { command: lope.LinkCommand, inputs: lope.LinkInput[] }
---@param store string The folder with the copies of its inputs.
---@param maker_of (fun(hash: string): lope.LinkStep?)? Finds the partial link that made an object.
---@return lope.Link
function Link.new(step, store, maker_of)
  local self = setmetatable({ command = step.command, inputs = step.inputs, store = store }, Link)
  self.partials, self.by_path, self.idle, self.made, self.mirrors = {}, {}, {}, {}, 0
  self.scratch = fs.scratch()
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

--- A file of the mirror's that is made again only when what it is made of has changed.
---@private
---@param name string
---@param parts string[]
---@param make fun(path: string)
---@return string path
function Link:product(name, parts, make)
  local path, key = self.scratch.path .. "/" .. core.hash(name), core.hash(table.concat(parts, "\0"))
  if self.made[path] ~= key then
    self.made[path] = nil
    os.remove(path)
    make(path)
    self.made[path] = key
  end
  return path
end

--- The file that stands for an object after the changes; false if it is left out.
---@private
---@param object lope.LinkedObject
---@param objects table<string, string|false>
---@return string|false
function Link:file_of(object, objects)
  local partial, parts, is_changed = self.partials[object.hash], { object.hash }, false
  for i, inner in ipairs(partial and partial:objects() or {}) do
    parts[i + 1] = objects[inner.hash] or ""
    is_changed = is_changed or objects[inner.hash] ~= nil
  end
  if is_changed then
    return self:product(table.concat(parts), {}, function(path)
      fs.write(path, partial:try({ objects = objects }).bytes)
    end)
  elseif objects[object.hash] == nil then
    return self.store .. "/" .. object.hash
  end
  return objects[object.hash]
end

--- Some replacements, and one for each other object of ThinLTO's, which a linker keeps out of the module
--- that it merges. Such an object is an ordinary one once opt has written it again without its summary.
---@param objects table<string, string|false>
---@param own table<string, any> The objects that Lope has compiled for the merged module, by hash.
---@return table<string, string|false>
function Link:without_thin_lto(objects, own)
  local replaced = lists.merge(objects)
  for hash in pairs(self:bitcode(objects)) do
    local file = objects[hash] or self.store .. "/" .. hash
    -- Bitcode for full LTO has a module flag of this name, which is off. ThinLTO's has none.
    if not own[hash] and not fs.read(file):find("ThinLTO", 1, true) then
      replaced[hash] = self:product("full " .. file, {}, function(path)
        process.output({ tools.find("opt"), "-preserve-bc-uselistorder", file, "-o", path })
      end)
    end
  end
  return replaced
end

--- The index of gcc's LTO objects needs gcc's own archiver.
---@private
---@return string[]
function Link:archiver()
  local compiler = compilers.locate(self.command.compiler, self.command.directory)
  if not compilers.is_gcc_link(self.command) then
    return { tools.find("llvm-ar") }
  end
  local function ask(question)
    return text.trim(process.output({ compiler, question }))
  end
  self.gcc_archiver = self.gcc_archiver
    or { ask("-print-prog-name=ar"), "--plugin", ask("-print-file-name=liblto_plugin.so") }
  return self.gcc_archiver
end

--- Makes an archive of its members as they are after the changes.
---@private
---@param input lope.LinkInput
---@param objects table<string, string|false>
---@param mirror lope.Mirror
---@return string path
function Link:archive(input, objects, mirror)
  local files, names = {}, {}
  for _, member in ipairs(input.objects) do
    local file = self:file_of(member, objects)
    if file then
      table.insert(files, file)
      table.insert(names, member.name)
    end
  end
  return self:product(mirror.root .. input.path, files, function(path)
    local scratch <close> = fs.scratch()
    local paths, copies = {}, {}
    for i, name in ipairs(names) do
      copies[name] = (copies[name] or 0) + 1 -- Two members may have one name.
      paths[i] = fs.make_folder(scratch.path .. "/" .. copies[name]) .. "/" .. name
      errors.expect(lfs.link(files[i], paths[i], true))
    end
    fs.write(scratch.path .. "/members", text.command(paths))
    fs.write(path, "!<arch>\n")
    if paths[1] then
      process.output(lists.join(self:archiver(), { "-qcs", path, "@" .. scratch.path .. "/members" }))
    end
  end)
end

--- The files that a mirror has in place of the user's, and the folders that hold those.
---@private
---@return table<string, boolean> files
---@return table<string, boolean> folders
function Link:own_paths()
  local files, folders = {}, {}
  for _, input in ipairs(self.inputs) do
    if input.hash or input.objects[1] then
      files[input.path], folders[fs.folder(input.path)] = true, true
    end
  end
  return files, folders
end

--- A linker script in which each absolute path to one of those leads into a mirror.
---@private
---@param script string
---@param mirror lope.Mirror
---@return string
function Link:redirected_script(script, mirror)
  local files, folders = self:own_paths()
  local with_files = script:gsub('([%s("])(/[^%s(),;:"*]+)', function(before, path)
    return before .. Link.redirected(path, mirror, files)
  end)
  return (
    with_files:gsub('(SEARCH_DIR%s*%(%s*"?)(/[^%s)"]+)', function(before, path)
      return before .. Link.redirected(path, mirror, folders)
    end)
  )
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
      file = self:archive(input, changes.objects or {}, mirror)
    elseif input.objects[1] then
      file = self:file_of(input.objects[1], changes.objects or {}) or self.scratch.path .. "/empty"
    elseif file and input.kind == "script" then
      local script = self:redirected_script(fs.read(file), mirror)
      if next(extra) or changes.tells_regions then
        script = linker.edit_memory(script, extra, changes.tells_regions == true)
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

--- The position among the words before which objects are added.
---@private
---@param position lope.LinkPosition?
---@return integer
function Link:index_of(position)
  local words, found = self.command.words, nil
  for i, word in ipairs(words) do
    local name = word:gsub("^%-Wl,", "")
    local input = not name:find("^%-") and self.by_path[inputs.path_of(name, self.command.directory)]
    if input and position == "bitcode" and lists.pluck(input.objects, "is_bitcode")[1] then
      return i
    elseif input and position == "objects" and input.kind == "object" then
      found = i + 1
    end
  end
  return found or #words + 1
end

--- A word in which an absolute path to one of the link's own files leads into a mirror.
---@private
---@param word string
---@param mirror lope.Mirror
---@param own table<string, any> Those files, and the folders that the linker searches for them.
---@return string
function Link.redirected(word, mirror, own)
  local prefix, path = word:match("^([^/]*)(/.*)$")
  local option = prefix and prefix:gsub("^%-Wl,", "")
  if path and (option:find("^%-?[LT]?$") or option:find("^%-.*=$")) then
    if own[inputs.path_of(path, "/")] or own[core.real_path(path) or ""] then
      return prefix .. mirror.root .. path
    end
  end
  return word
end

--- The words of the link after the changes.
---@private
---@param changes lope.LinkChanges
---@param mirror lope.Mirror
---@param omitted table<integer, boolean> Positions of words to leave out.
---@return string[]
function Link:words(changes, mirror, omitted)
  local link, own, folders = self.command, self:own_paths()
  for _, name in ipairs(inputs.outputs_of(link)) do
    own[inputs.path_of(name, link.directory)] = true
  end
  local searched = {}
  for _, option in ipairs(linker.options(link, "folder")) do
    searched[option.last] = folders
  end
  local words, at = lists.join(changes.before or {}), changes.added and self:index_of(changes.position)
  for i = 1, #link.words + 1 do
    for number, file in ipairs(i == at and changes.added or {}) do
      local name = ("%s.lto%s.o"):format(link.output, number > 1 and "." .. number or "") -- As lld names its own.
      mirror:place(inputs.path_of(name, link.directory), file)
      table.insert(words, name:find("^/") and mirror.root .. name or name)
    end
    local word = link.words[i]
    if word and not omitted[i] and not (changes.before and compiler_flags.matches(word, compiler_flags.levels)) then
      table.insert(words, Link.redirected(word, mirror, searched[i] or own))
    end
  end
  return lists.join(words, changes.after or {}, { "-o", Link.redirected(link.output, mirror, own) })
end

---@private
---@return lope.Mirror
function Link:new_mirror()
  self.mirrors = self.mirrors + 1
  return Mirror.new(fs.make_folder(("%s/mirror%d"):format(self.scratch.path, self.mirrors)))
end

--- The positions of the words that a trial leaves out.
---@private
---@return table<integer, boolean>
function Link:untried()
  local omitted, position = {}, 1
  for _, group in ipairs(compiler_flags.group(self.command.words)) do
    local is_omitted = compiler_flags.matches(group[1], compiler_flags.of_kind("strips", "side", "output"))
    omitted[position], omitted[position + #group - 1] = is_omitted, is_omitted
    position = position + #group
  end
  for _, option in ipairs(linker.options(self.command, "untried")) do
    omitted[option.first], omitted[option.last] = true, true
  end
  return omitted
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
    return linker.run(link, lists.join(self:words(changes, mirror, self:untried()), linker.TRACE, more), directory)
  end

  local result = attempt({})
  local overflows = linker.overflows(result.stderr)
  if not result.ok and next(overflows) then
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
  local result = linker.run(link, self:words(changes, mirror, {}), mirror.root .. link.directory)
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
