--- What Lope knows about the linkers: what their options mean, and how to read what they print.
local cache = require("lope.util.cache")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local linker = {}

--- The options, without their dashes. Those that have a value take it after "=" or as the next word.
---
---   writes     its value is a file that the link writes
---   folder     its value is a folder of libraries and scripts
---   library    its value is a library in one of those
---   partial    the output is an object, for a later link
---   untried    a trial leaves it out: it strips symbols, or keeps state between links
---   wrap       references to its value go to __wrap_VALUE
---   llvm       its value is an option for the linker's own LLVM
---   own_lto    it asks for work that only the linker's own LTO does
---@type table<string, { kind: string, has_value: boolean }>
local OPTIONS = {}
for kind, names in pairs({
  writes = "Map= dependency-file= out-implib= why-extract= reproduce= print-archive-stats= print-symbol-order=",
  folder = "L= library-path=",
  library = "l= library=",
  partial = "r i relocatable Ur",
  untried = "s strip-all x discard-all save-temps M print-map cref thinlto-cache-dir= retain-symbols-file=",
  wrap = "wrap=",
  llvm = "mllvm= plugin-opt=",
  own_lto = [[
    lto-newpm-passes= lto-aa-pipeline= load-pass-plugin= lto-sample-profile= lto-cs-profile-file=
    lto-cs-profile-generate lto-basic-block-sections= lto-whole-program-visibility lto-O0 fat-lto-objects
  ]],
}) do
  for _, name in ipairs(text.words(names)) do
    OPTIONS[name:gsub("=$", "")] = { kind = kind, has_value = name:find("=$") ~= nil }
  end
end

--- One of those options in a command.
---@class lope.LinkerOption
---@field kind string
---@field name string
---@field value string?
---@field first integer Its position among the words.
---@field last integer That of its value.

--- The options of one kind that a link has.
---@param link lope.LinkCommand
---@param kind string
---@return lope.LinkerOption[]
function linker.options(link, kind)
  local found = {}
  for position, written in ipairs(link.words) do
    -- A driver hands these few on by itself.
    local word = written:match("^%-Wl,(.*)") or written:match("^%-[Ll].*") or written:match("^%-r$") or ""
    local name, value = word:match("^%-%-?([^=]+)=(.*)")
    name = name or word:match("^%-%-?(.+)")
    if not OPTIONS[name] and word:find("^%-[Ll].") then
      name, value = word:sub(2, 2), word:sub(3)
    end
    if OPTIONS[name] and OPTIONS[name].kind == kind then
      local option = { kind = kind, name = name, value = value, first = position, last = position }
      if OPTIONS[name].has_value and not value and link.words[position + 1] then
        option.value, option.last = link.words[position + 1]:gsub("^%-Wl,", ""), position + 1
      end
      table.insert(found, option)
    end
  end
  return found
end

--- Words for the linker, as a lope.LinkCommand holds them.
---@param ... string
---@return string[]
function linker.pass(...)
  return lists.map({ ... }, function(word)
    return "-Wl," .. word
  end)
end

--- Runs a link. Its words go through a file, since they may be many.
---@param link lope.LinkCommand
---@param words string[] In place of its own.
---@param directory string? In place of its own.
---@return lope.ProcessResult
function linker.run(link, words, directory)
  local scratch <close> = fs.scratch()
  local lines = {}
  for _, word in ipairs(words) do
    local passed = word:match("^%-Wl,(.*)")
    if passed and (link.is_bare or passed:find(",")) then
      table.insert(lines, link.is_bare and "" or "-Xlinker")
      word = passed
    end
    table.insert(lines, '"' .. word:gsub('["\\]', "\\%0") .. '"')
  end
  fs.write(scratch.path .. "/words", table.concat(lines, "\n"))
  local result = process.run({ compilers.locate(link.compiler, link.directory), "@" .. scratch.path .. "/words" }, {
    directory = directory or link.directory,
    environment = { "TMPDIR=" .. scratch.path, "LANGUAGE=C" },
    output_limit = 1 << 28,
  })
  result.stderr = compilers.without_pass_notes(result.stderr)
  return result
end

--- Which linker a command runs.
---@param link lope.LinkCommand
---@return "lld"|"wasm"|"gnu"
function linker.family(link)
  local choosing = { "%-fuse%-ld", "%-%-ld%-path", "%-B", "%-%-target=", "%-target$", "%-%-config" }
  local words = lists.join(compiler_flags.only(link.words, choosing), linker.pass("--version"))
  local program = compilers.locate(link.compiler, link.directory)
  local key = ("linker %s %s %s"):format(program, cache.identity(program), text.command(words))
  local family = cache.get(key)
  if not family then
    local said = linker.run(link, words, fs.kind(link.directory) and link.directory or "/").stdout
    family = "gnu"
    if said:find("LLD") then
      family = said:find("compatible with GNU") and "lld" or "wasm"
    end
    cache.put(key, family)
  end
  return family --[[@as "lld"|"wasm"|"gnu"]]
end

--- Whether a link with these words folds equal functions, so that a function may lie in another file's code.
--- Only lld and gold do that and write a map that Lope reads.
---@param link lope.LinkCommand
---@param words string[]
---@return boolean
function linker.folds(link, words)
  if not compiler_flags.find(words, { "%-Wl,%-%-?icf" }) then
    return false
  end
  return linker.family(link) == "lld" or text.command(lists.join({ link.compiler }, words)):find("gold") ~= nil
end

--- Whether a link makes WebAssembly. Most say that they do not, which spares running the linker.
---@param link lope.LinkCommand
---@return boolean
function linker.is_for_wasm(link)
  local target = table.concat(compiler_flags.only(link.words, { "%-%-target=", "%-target$" }))
  return (target == "" or target:find("wasm") ~= nil) and linker.family(link) == "wasm"
end

--- The words that make a linker print each file that it loads. GNU ld needs the second for members.
linker.TRACE = linker.pass("--trace", "--trace")

--- What a linker has printed of its inputs.
---@class lope.Trace
---@field files string[] As the linker names them, each once.
---@field members table<string, boolean> Those that it took from archives, as "ARCHIVE(MEMBER)".
---@field rest string The lines that are about something else.

---@param printed string
---@param directory string Where the linker ran.
---@return lope.Trace
function linker.read_trace(printed, directory)
  local trace, seen, rest = { files = {}, members = {} }, {}, {}
  local function is_file(path)
    return path ~= nil and (seen[path] or fs.kind(fs.absolute(path, directory)) == "file")
  end
  for line in printed:gmatch("[^\n]*\n?") do
    local path = line:gsub("\n$", ""):gsub("^%-l%S+ %((.*)%)$", "%1")
    local archive, member = path:match("^%((.*)%)([^)]+)$")
    if not archive then
      archive, member = path:match("^(.*)%(([^(]+)%)$")
    end
    if is_file(archive) then
      path, trace.members[("%s(%s)"):format(archive, member)] = archive, true
    end
    if is_file(path) and not seen[path] then
      seen[path] = true
      table.insert(trace.files, path)
    elseif not seen[path] and not path:find("^/.*%.o$") and not path:find("ld[%w.]*: mode %w+$") then
      table.insert(rest, line) -- An object that is gone was the driver's own.
    end
  end
  trace.rest = table.concat(rest)
  return trace
end

--- The symbols that GNU ld, asked with --trace-symbol, has said that an input of its LTO defines.
---@param said string
---@return string[]
function linker.defined_for_lto(said)
  local names = {}
  for name in said:gmatch("%(symbol from plugin%): definition of (%S+)") do
    table.insert(names, name)
  end
  return names
end

--- By how many bytes each memory region overflows, as a linker has said it. An old GNU ld says only
--- that one does, which counts as 1.
---@param said string
---@return table<string, integer>
function linker.overflows(said)
  local over = {}
  for region, bytes in said:gmatch("region [`']([^']+)':? overflowed by (%d+) byte") do
    over[region] = math.max(over[region] or 0, math.tointeger(bytes))
  end
  for region in said:gmatch("in region `([^']+)'") do
    over[region] = over[region] or 1
  end
  return over
end

--- What GNU ld says of the faults that --noinhibit-exec lets pass, other than an overflow.
local OTHER_FAULTS = { "undefined reference", "multiple definition", "relocation truncated", "ld[%w.]*: error" }

---@param said string
---@return boolean
function linker.has_other_fault(said)
  return text.has_any(said, OTHER_FAULTS)
end

local LONGEST_COMPLAINT = 2000

--- What a failed link has said, without the warnings that would hide its cause.
---@param said string
---@return string
function linker.complaint(said)
  local lines = lists.filter(text.lines(said), function(line)
    return not line:find(": warning: ") and not line:find(": in function ")
  end)
  return text.trim((lines[1] and table.concat(lines, "\n") or said):sub(1, LONGEST_COMPLAINT))
end

return linker
