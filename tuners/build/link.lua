--- The user's link, run again with other objects in place of some of theirs.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lfs = require("lfs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

--- An object, alone or in an archive.
---@class lope.LinkedObject
---@field name string What a linker script may match: its path as written, or its name in the archive.
---@field file string Where its bytes are.

--- A word of the command that names objects.
---@class lope.LinkInput
---@field position integer
---@field name string
---@field objects lope.LinkedObject[]
---@field is_archive boolean?

--- How one link differs from the user's.
---@class lope.LinkChanges
---@field files table<string, string|false>? For an object's file, the one to link instead, or false for none.
---@field added string[]? Objects that stand for those that are left out.
---@field before string[]? Flags that go first.
---@field flags string[]? And last.
---@field words string[]? In place of the command's, with the inputs in the same positions.

---@class lope.Link
---@field command lope.LinkCommand
---@field inputs lope.LinkInput[]
local Link = {}
Link.__index = Link

--- Options of the linker that write a file, and those that leave the audit nothing to read.
local WRITES = text.words("%-%-?Map %-%-dependency%-file %-%-out%-implib %-%-reproduce %-%-why%-extract")
local TRIAL_OMITS =
  text.words("%-s$ %-Wl,%-s$ %-Wl,%-%-strip%-all$ %-%-?save%-temps %-M %-Wl,%-%-print%- %-fstack%-usage")

---@param file string
---@return "object"|"bitcode"|"archive"|"thin archive"|nil
function Link.kind_of(file)
  local handle <close> = fs.kind(file) == "file" and io.open(file, "rb") or nil
  local head = handle and handle:read(18) or ""
  if head:find("^BC\xC0\xDE") or head:find("^\xDE\xC0\x17\x0B") then
    return "bitcode"
  elseif head:find("^\127ELF") and head:byte(17) + head:byte(18) == 1 or head:find("^\0asm") then
    return "object"
  elseif head:find("^!<thin>") then
    return "thin archive"
  end
  return head:find("^!<arch>") and "archive" or nil
end

--- The archive that -lNAME finds in the command's own -L folders.
---@param link lope.LinkCommand
---@param name string
---@param is_static boolean
---@return string?
local function find_library(link, name, is_static)
  local words = lists.map(link.words, function(word)
    return (word:gsub("^%-Wl,", ""))
  end)
  for i, word in ipairs(words) do
    local folder = word == "-L" and words[i + 1] or word:match("^%-L(.+)")
    local path = folder and ("%s/%s"):format(folder, name:match("^:(.*)") or ("lib%s.a"):format(name))
    if path and not is_static and fs.kind(fs.absolute(path:gsub("%.a$", ".so"), link.directory)) then
      return nil
    elseif path and fs.kind(fs.absolute(path, link.directory)) then
      return path
    end
  end
end

--- Writes an archive's members to a folder.
---@param path string
---@param folder string
---@return lope.LinkedObject[]
local function unpack_archive(path, folder)
  local archiver, at, members = tools.find("llvm-ar"), 1, {}
  local contents = process.output({ archiver, "p", path })
  for size, name in process.output({ archiver, "tv", path }):gmatch("%d+/%d+ +(%d+) %a+ +%d+ [%d:]+ %d+ ([^\n]+)") do
    local file = ("%s/%d"):format(fs.make_folder(folder), #members)
    fs.write(file, contents:sub(at, at + size - 1))
    table.insert(members, { name = fs.name(name), file = file })
    at = at + size
  end
  return members
end

--- Finds the objects of a command.
---@param link lope.LinkCommand
---@param folder string For the members of archives.
---@param is_wanted fun(archive: string): boolean Others pass through.
---@return lope.Link
function Link.open(link, folder, is_wanted)
  local inputs, is_static = {}, compiler_flags.find(link.words, { "%-static" }) ~= nil
  for position, word in ipairs(link.words) do
    local name = word:gsub("^%-Wl,", "")
    if name == "-Bstatic" or name == "-Bdynamic" then
      is_static = name == "-Bstatic"
    elseif name:find("^%-l.") then
      name = find_library(link, name:sub(3), is_static) or name
    end
    local path = fs.absolute(name, link.directory)
    local kind = not name:find("^%-") and Link.kind_of(path)
    if kind == "object" or kind == "bitcode" then
      table.insert(inputs, { position = position, name = name, objects = { { name = name, file = path } } })
    elseif kind == "thin archive" or kind == "archive" and is_wanted(path) then
      local members = unpack_archive(path, ("%s/members%d"):format(folder, position))
      table.insert(inputs, { position = position, name = name, objects = members, is_archive = true })
    end
  end
  return Link.new(link, inputs)
end

---@param link lope.LinkCommand
---@param inputs lope.LinkInput[]
---@return lope.Link
function Link.new(link, inputs)
  return setmetatable({ command = link, inputs = inputs }, Link)
end

---@return lope.LinkedObject[]
function Link:objects()
  return lists.join(table.unpack(lists.pluck(self.inputs, "objects")))
end

---@return boolean
function Link:is_wasm()
  local target = compiler_flags.find(self.command.words, { "%-%-target=wasm", "wasm%d+" })
  return target ~= nil or fs.name(self.command.compiler):find("^wasm") ~= nil
end

--- Gives a file a path in a folder that ends as its name does, for the patterns of a linker script.
---@param folder string
---@param name string
---@return string
local function place_for(folder, name)
  local path = fs.absolute(name:gsub("^/", ""):gsub("%.%./", "up/"), folder)
  fs.make_folder(fs.folder(path))
  return path
end

--- The index of gcc's LTO objects needs gcc's own archiver.
---@private
---@return string[]
function Link:archiver()
  local link = self.command
  local compiler = compilers.locate(link.compiler, link.directory)
  if (compilers.identify(link) or {}).family ~= "gcc" then
    return { tools.find("llvm-ar") }
  end
  local function ask(question)
    return text.trim(process.output({ compiler, question }))
  end
  self.gcc_archiver = self.gcc_archiver
    or { ask("-print-prog-name=ar"), "--plugin", ask("-print-file-name=liblto_plugin.so") }
  return self.gcc_archiver
end

--- Puts an input in a folder, as it is after the changes.
---@private
---@param input lope.LinkInput
---@param files table<string, string|false>
---@param folder string
---@return string? path Nil if nothing is left of it.
function Link:lay_out(input, files, folder)
  local paths = {}
  for i, object in ipairs(input.objects) do
    if files[object.file] ~= false then
      table.insert(paths, place_for(("%s/%d"):format(folder, i), object.name))
      errors.expect(lfs.link(files[object.file] or object.file, paths[#paths], true))
    end
  end
  if not input.is_archive or not paths[1] then
    return paths[1]
  end
  local archive = place_for(folder, input.name)
  fs.write(folder .. "/members", text.command(paths))
  process.output(lists.join(self:archiver(), { "qcs", archive, "@" .. folder .. "/members" }))
  return archive
end

--- The words after the changes. The added objects go where the linker's own LTO would put its output:
--- last for lld, and in place of the first bitcode for the GNU linkers.
---@param changes lope.LinkChanges
---@param folder string
---@return string[]
function Link:words(changes, folder)
  local files, words, first = changes.files or {}, {}, nil
  for position, word in ipairs(changes.words or self.command.words) do
    words[position] = { word }
  end
  for _, input in ipairs(self.inputs) do
    local path = self:lay_out(input, files, ("%s/%d"):format(folder, input.position))
    local prefix = words[input.position][1]:match("^%-Wl,") or ""
    words[input.position] = { path and prefix .. path }
    if not first and lists.any(input.objects, function(object)
      return files[object.file] == false
    end) then
      first = input.position
    end
  end
  if changes.added and first and not self:uses_lld() then
    words[first] = lists.join(changes.added, words[first])
  elseif changes.added then
    table.insert(words, changes.added)
  end
  local flat = lists.join(changes.before or {})
  for _, group in ipairs(words) do
    table.move(group, 1, #group, #flat + 1, flat)
  end
  return lists.join(flat, changes.flags or {})
end

---@return boolean
function Link:uses_lld()
  if self.is_lld == nil then
    local link = self.command
    local chosen = compiler_flags.find(link.words, { "%-fuse%-ld=", "%-%-ld%-path=" })
    local argv = lists.join({ link.compiler, "-###" }, command.compiling_flags(link), { "-lc" })
    local linker = chosen
      or process.run(argv, { directory = link.directory }).stderr:match('\n "([^"]*)"[^\n]*\n$')
      or ""
    self.is_lld = linker:find("lld[^/]*$") ~= nil or linker:find("wasm%-ld") ~= nil
  end
  return self.is_lld
end

--- The words of a trial, which writes none of the user's files and keeps the symbols.
---@param words string[]
---@return string[]
local function for_trial(words)
  local kept, skips = {}, false
  for _, word in ipairs(compiler_flags.without(words, TRIAL_OMITS)) do
    local writes = word:find("^%-Wl,") ~= nil and compiler_flags.matches(word:sub(5), WRITES)
    if not writes and not skips then
      table.insert(kept, word)
    end
    skips = writes and not word:find("=")
  end
  return kept
end

--- Runs the compiler. The words go through a file, since they may be many.
---@param words string[]
---@param output string
---@param folder string
---@return lope.ProcessResult
function Link:execute(words, output, folder)
  local link = self.command
  local quoted = lists.map(words, function(word)
    return '"' .. word:gsub('["\\]', "\\%0") .. '"'
  end)
  fs.write(folder .. "/words", table.concat(quoted, "\n"))
  local options = { directory = link.directory, environment = { "TMPDIR=" .. folder }, output_limit = 1 << 28 }
  return process.run({ link.compiler, "@" .. folder .. "/words", "-o", output }, options)
end

--- Links into a scratch folder.
---@param changes lope.LinkChanges
---@param keep_in string? A folder in which to leave all that the link writes.
---@return string image
function Link:try(changes, keep_in)
  local scratch <close> = fs.scratch()
  local folder = keep_in or scratch.path
  local output = ("%s/%s"):format(fs.make_folder(folder .. "/out"), fs.name(self.command.output))
  local words = for_trial(self:words(lists.merge(changes, { flags = {} }), folder))
  local result = self:execute(lists.join(words, changes.flags or {}), output, folder)
  if not result.ok then
    errors.fail("the link %s", process.describe(result))
  end
  return fs.read(output)
end

return Link
