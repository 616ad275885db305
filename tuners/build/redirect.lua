--- Rewrites a link's command and its scripts for a mirror. A relative path leads into the mirror by itself,
--- since the linker runs there. An absolute path to one of the link's own files needs the mirror's root before it.
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local fs = require("lope.util.fs")
local inputs = require("lope.build.inputs")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")

local redirect = {}

--- The files that a mirror has in place of the user's, and the folders that hold those.
---@param link lope.Link
---@return table<string, boolean> files
---@return table<string, boolean> folders
local function own_paths(link)
  local files, folders = {}, {}
  for _, input in ipairs(link.inputs) do
    if input.hash or input.objects[1] then
      files[input.path], folders[fs.folder(input.path)] = true, true
    end
  end
  return files, folders
end

--- Puts the mirror's root before the absolute path in a word, if that is one of some paths.
---@param word string
---@param mirror lope.Mirror
---@param own table<string, any> Those paths.
---@return string
local function redirected(word, mirror, own)
  local prefix, path = word:match("^([^/]*)(/.*)$")
  local option = prefix and prefix:gsub("^%-Wl,", "")
  if path and (option:find("^%-?[LT]?$") or option:find("^%-.*=$")) then
    if own[inputs.path_of(path, "/")] or own[core.real_path(path) or ""] then
      return prefix .. mirror.root .. path
    end
  end
  return word
end

--- The text of a linker script, for a mirror.
---@param link lope.Link
---@param script string
---@param mirror lope.Mirror
---@return string
function redirect.script(link, script, mirror)
  local files, folders = own_paths(link)
  script = script:gsub('([%s("])(/[^%s(),;:"*]+)', function(before, path)
    return before .. redirected(path, mirror, files)
  end)
  script = script:gsub('(SEARCH_DIR%s*%(%s*"?)(/[^%s)"]+)', function(before, path)
    return before .. redirected(path, mirror, folders)
  end)
  return script
end

--- The index of the word before which objects are added.
---@param link lope.Link
---@param position lope.LinkPosition?
---@return integer
local function index_of(link, position)
  local words, found = link.command.words, nil
  for i, word in ipairs(words) do
    local name = word:gsub("^%-Wl,", "")
    local input = not name:find("^%-") and link.by_path[inputs.path_of(name, link.command.directory)]
    if input and position == "bitcode" and lists.pluck(input.objects, "is_bitcode")[1] then
      return i
    elseif input and position == "objects" and input.kind == "object" then
      found = i + 1
    end
  end
  return found or #words + 1
end

--- The indices of the words that a trial leaves out: those that strip symbols, or write other files.
---@param given lope.LinkCommand
---@return table<integer, boolean>
function redirect.untried(given)
  local omitted, index = {}, 1
  for _, group in ipairs(compiler_flags.group(given.words)) do
    local is_omitted = compiler_flags.matches(group[1], compiler_flags.of_kind("strips", "side", "output"))
    omitted[index], omitted[index + #group - 1] = is_omitted, is_omitted
    index = index + #group
  end
  for _, option in ipairs(linker.options(given, "untried")) do
    omitted[option.first], omitted[option.last] = true, true
  end
  return omitted
end

--- The words of a link after some changes. The objects that those add are placed in the mirror.
---@param link lope.Link
---@param changes lope.LinkChanges
---@param mirror lope.Mirror
---@param omitted table<integer, boolean> The indices of words to leave out.
---@return string[]
function redirect.words(link, changes, mirror, omitted)
  local given, files, folders = link.command, own_paths(link)
  for _, name in ipairs(inputs.outputs_of(given)) do
    files[inputs.path_of(name, given.directory)] = true
  end
  local is_folder = lists.index(lists.pluck(linker.options(given, "folder"), "last"))
  local words, at = lists.join(changes.before or {}), changes.added and index_of(link, changes.position)
  for i = 1, #given.words + 1 do
    for number, file in ipairs(i == at and changes.added or {}) do
      local name = ("%s.lto%s.o"):format(given.output, number > 1 and "." .. number or "") -- As lld names its own.
      mirror:place(inputs.path_of(name, given.directory), file)
      table.insert(words, name:find("^/") and mirror.root .. name or name)
    end
    local word = given.words[i]
    if word and not omitted[i] and not (changes.before and compiler_flags.matches(word, compiler_flags.levels)) then
      table.insert(words, redirected(word, mirror, is_folder[i] and folders or files))
    end
  end
  return lists.join(words, changes.after or {}, { "-o", redirected(given.output, mirror, files) })
end

return redirect
