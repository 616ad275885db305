--- Finds the files that a link reads, and keeps copies of those that Lope may have to replace.
---
--- A link's command does not name them all: libraries are searched for, and scripts name more files. So
--- the linker's own trace comes first, and the command and the scripts add what a trace leaves out.
--- A build may copy, rename or archive an object after it has compiled it. An object is therefore known
--- by the hash of its bytes, which leads back to its unit under any name and in any archive.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local linker = require("lope.toolchains.linker")
local linker_script = require("lope.toolchains.linker_script")
local lists = require("lope.util.lists")
local object = require("lope.object")

--- An object, alone or in an archive.
---@class lope.LinkedObject
---@field name string Its path as the linker has it, or its name in the archive.
---@field hash string
---@field is_bitcode boolean?

---@class lope.LinkInput
---@field name string As the linker has it.
---@field path string Absolute, through no link to a folder.
---@field kind "object"|"archive"|"script"|"other"
---@field hash string? That of its copy. A file that the build has not written is read where it is.
---@field objects lope.LinkedObject[] None for an archive that holds nothing for Lope to replace.

---@class lope.InputOptions
---@field store string The folder for copies, each named by its hash.
---@field is_unit fun(hash: string): boolean Whether Lope could replace this object.
---@field is_prebuilt (fun(path: string): boolean)? Whether an archive is known to hold no such object.
---@field since number? Files that were written from then on are copied.

local inputs = {}

local LARGEST_SCRIPT = 4 << 20

--- Keeps a copy of some bytes. Equal files have one copy.
---@param store string
---@param bytes string
---@return string hash
function inputs.keep(store, bytes)
  local hash = core.hash(bytes)
  if not fs.kind(store .. "/" .. hash) then
    fs.write(store .. "/" .. hash, bytes)
  end
  return hash
end

--- As `keep`, but it gives the copy's path.
---@param store string
---@param bytes string
---@return string path
function inputs.store(store, bytes)
  return store .. "/" .. inputs.keep(store, bytes)
end

--- An object's name in the linker's map.
---@param input lope.LinkInput
---@param linked { name: string } One of the input's objects.
---@return string
function inputs.name_in_map(input, linked)
  return input.kind == "archive" and ("%s(%s)"):format(input.name, linked.name) or linked.name
end

--- A path whose folder is spelt as the disk has it.
---@param name string
---@param directory string
---@return string
function inputs.path_of(name, directory)
  local path = fs.absolute(name, directory)
  return fs.absolute(fs.name(path), core.real_path(fs.folder(path)) or fs.folder(path))
end

--- The files that a link writes, the image first.
---@param link lope.LinkCommand
---@return string[] names
function inputs.outputs_of(link)
  local names = { link.output }
  for _, option in ipairs(linker.options(link, "writes")) do
    if option.value and option.value ~= "-" and not option.value:find("^/dev/[^/]*$") then
      local is_folder = fs.kind(fs.absolute(option.value, link.directory)) == "directory"
      table.insert(names, is_folder and ("%s/%s.map"):format(option.value, fs.name(link.output)) or option.value)
    end
  end
  return names
end

---@param bytes string
---@return boolean
function inputs.is_bitcode(bytes)
  return bytes:find("^BC\xC0\xDE") ~= nil or bytes:find("^\xDE\xC0\x17\x0B") ~= nil
end

---@param bytes string
---@return boolean
local function is_object(bytes)
  local is_relocatable_elf = bytes:find("^\127ELF" .. ("."):rep(12) .. "\0?\1") ~= nil
  return is_relocatable_elf or inputs.is_bitcode(bytes) or bytes:find("^\0asm") ~= nil
end

--- The members of an archive, if Lope could replace any.
---@param path string
---@param bytes string
---@param options lope.InputOptions
---@return lope.LinkedObject[]
local function members_of(path, bytes, options)
  local is_wanted = bytes:find("^!<thin>") ~= nil
  if options.is_prebuilt and options.is_prebuilt(path) and not is_wanted and not bytes:find("BC\xC0\xDE", 1, true) then
    return {}
  end
  local members = object.members(bytes) or {}
  for _, member in ipairs(members) do
    member.contents = member.contents or errors.protect(fs.read, fs.absolute(member.name, fs.folder(path))) or ""
    is_wanted = is_wanted or inputs.is_bitcode(member.contents) or options.is_unit(core.hash(member.contents))
  end
  return lists.map(is_wanted and members or {}, function(member)
    local hash = inputs.keep(options.store, member.contents)
    return { name = fs.name(member.name), hash = hash, is_bitcode = inputs.is_bitcode(member.contents) or nil }
  end)
end

---@param name string
---@param path string
---@param bytes string
---@param options lope.InputOptions
---@return lope.LinkInput
local function describe(name, path, bytes, options)
  local input = { name = name, path = path, kind = "other", objects = {} }
  local is_copied = options.since ~= nil and (core.changed_at(path) or 0) >= options.since
  if bytes:find("^!<arch>") or bytes:find("^!<thin>") then
    input.kind, input.objects = "archive", members_of(path, bytes, options)
  elseif is_object(bytes) then
    input.kind = "object"
    if is_copied or inputs.is_bitcode(bytes) or options.is_unit(core.hash(bytes)) then
      input.objects[1] = { name = name, hash = core.hash(bytes), is_bitcode = inputs.is_bitcode(bytes) or nil }
    end
  elseif #bytes <= LARGEST_SCRIPT and not bytes:find("\0", 1, true) then
    input.kind = "script"
  end
  if is_copied or input.kind == "script" or (input.kind == "object" and input.objects[1]) then
    input.hash = inputs.keep(options.store, bytes)
  end
  return input
end

--- Every word of a link that may be the name of a file.
---@param link lope.LinkCommand
---@return string[]
local function named_in(link)
  local names = {}
  for _, written in ipairs(link.words) do
    local word = written:gsub("^%-Wl,", "")
    names[#names + 1] = word:match("^%-T(.+)") or word:match("^%-[^=]*=(.+)") or word:match("^[^-].*")
  end
  for _, option in ipairs(linker.options(link, "library")) do
    names[#names + 1] = option.value and (option.value:match("^:(.+)") or ("lib%s.a"):format(option.value))
  end
  return names
end

--- The inputs of a link.
---@param link lope.LinkCommand
---@param traced string[] The files that the linker has said that it loads.
---@param options lope.InputOptions
---@return lope.LinkInput[]
function inputs.find(link, traced, options)
  local found, seen, folders = {}, {}, lists.pluck(linker.options(link, "folder"), "value")
  for _, name in ipairs(inputs.outputs_of(link)) do
    seen[inputs.path_of(name, link.directory)] = true
  end
  local function add(name) -- As a linker does, it looks in the working directory, and then in each -L folder.
    for i = 0, name:find("^/") and 0 or #folders do
      local spelt = i == 0 and name or folders[i] .. "/" .. name
      local path = inputs.path_of(spelt, link.directory)
      if not seen[path] and fs.kind(path) == "file" then
        -- A library is large, and what it holds matters only once the linker has said that it uses it.
        local is_skipped = not traced[1] and path:find("%.a$") and options.is_prebuilt and options.is_prebuilt(path)
        local bytes = is_skipped and "!<arch>\n" or fs.read(path)
        seen[path] = true
        local input = describe(spelt, path, bytes, options)
        table.insert(found, input)
        if input.kind == "script" then
          for _, included in ipairs(linker_script.named_files(bytes)) do
            add(included)
          end
        end
      end
      if seen[path] then
        return
      end
    end
  end
  for _, name in ipairs(lists.join(traced, named_in(link))) do
    add(name)
  end
  return found
end

return inputs
