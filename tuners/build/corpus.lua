--- lope.make_dataset: makes a pack of a project's units, each with its own flags.
---
--- A unit compiles only in its build's folders and with its build's compiler, but a pack must compile
--- with clang anywhere, and outlast the project's changes. So clang lists the headers that each source
--- reads, and the pack gets a copy of all but the system's. The copies keep their places relative to each
--- other, and the flags that name folders are changed to match, so every #include finds the same file.
--- A unit is kept only if clang has then compiled it inside the pack.
local Benchmark = require("lope.benchmark")
local check = require("lope.util.check")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local datasets = require("lope.datasets").api
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.inputs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local read_database = require("lope.build.project.database")
local record = require("lope.build.record")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

---@class lope.CorpusUnit
---@field source string Its absolute path.
---@field command lope.Command
---@field flags string[]? As the pack has them.
---@field dropped string[] Those of its flags that clang does not know.
---@field skipped string? Why it is not in the pack.

local corpus = {}

local OPTIONS =
  { name = "string", project = "string?", build = "string?", directory = "string?", out = "string?", jobs = "count?" }

--- The flags whose value is a header or a folder of them.
local PATH_FLAGS = { "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-I" }

--- The environment chooses the level, what is written, and when code is generated.
local NOT_THE_UNITS = compiler_flags.of_kind("output", "side", "level", "lto")

--- A group of flags as the flag and its path, if it names one.
---@param group string[]
---@return string? flag
---@return string? path
local function path_in(group)
  for _, flag in ipairs(PATH_FLAGS) do
    if group[1] == flag then
      return flag, group[2]
    elseif not group[2] and group[1]:sub(1, #flag) == flag then
      return flag, group[1]:sub(#flag + 1)
    end
  end
end

--- What clang must be told to compile as a cross compiler does: its target, and its library's headers.
---@param parsed lope.Command
---@return string[]
local function cross_flags(parsed)
  local name = fs.name(parsed.compiler):gsub("%-[%d.]+$", "")
  local target = name:match("^(.+)%-gcc$") or name:match("^(.+)%-[gc]%+%+$") or name:match("^(.+)%-clang%+*$")
  if not target or text.trim(process.output({ "uname", "-m" })) .. "-linux-gnu" == target then
    return {}
  end
  local language = Benchmark.language_of(parsed.source) == "c++" and "-xc++" or "-xc"
  local machine = compiler_flags.only(parsed.flags, { "%-m", "%-%-?specs", "%-%-sysroot", "%-nostdinc" })
  local asked = process.run(
    lists.join({ parsed.compiler }, machine, { language, "-E", "-v", "/dev/null" }),
    { directory = parsed.directory }
  )
  local flags = { "--target=" .. target }
  for _, line in ipairs(text.lines(asked.stderr:match("<%.%.%.> search starts here:(.-)End of search") or "")) do
    local folder = core.real_path(text.trim(line))
    if folder and not folder:find("/gcc[^/]*/[^/]+/[^/]+/include[%a-]*$") then -- clang has its own of those.
      flags = lists.join(flags, { "-idirafter", folder })
    end
  end
  return flags
end

--- Runs clang on a source. A flag that it does not know is dropped from the unit, and it runs again.
---@param unit lope.CorpusUnit
---@param flags string[]
---@param more string[]
---@param directory string
---@return string printed
local function run_clang(unit, flags, more, directory)
  local known = lists.difference(flags, unit.dropped)
  local result = process.run(
    lists.join({ tools.find("clang"), "-w", "-Qunused-arguments" }, known, more),
    { directory = directory, output_limit = 1 << 26 }
  )
  local unknown = lists.filter(known, function(flag)
    return result.stderr:find("unknown argument: '" .. flag .. "'", 1, true)
      or result.stderr:find("unknown argument '" .. flag .. "'", 1, true)
      or result.stderr:find("unsupported option '" .. flag .. "'", 1, true)
  end)
  if unknown[1] then
    unit.dropped = lists.join(unit.dropped, unknown)
    return run_clang(unit, flags, more, directory)
  elseif not result.ok then
    errors.fail("clang cannot compile it: %s", result.stderr:match("error: ([^\n]*)") or process.describe(result))
  end
  return result.stdout
end

--- Where a file's copy lies in the pack. A pack leaves out hidden names, so they are changed.
---@param path string
---@param root string
---@return string
local function place_of(path, root)
  local place = "outside" .. path
  if root == "/" then
    place = "project" .. path
  elseif path == root or fs.is_below(path, root) then
    place = "project" .. path:sub(#root + 1)
  end
  return (place:gsub("/%.", "/_."))
end

--- Copies a unit's files into the pack, sets its flags, and proves that it compiles there.
---@param unit lope.CorpusUnit
---@param root string
---@param folder string
local function copy_unit(unit, root, folder)
  local parsed, cross = unit.command, cross_flags(unit.command)
  local own = compiler_flags.without(compiler_flags.without_precompiled(parsed.flags), NOT_THE_UNITS)
  local listing, packed = {}, {}
  for _, group in ipairs(compiler_flags.group(own)) do
    local flag, path = path_in(group)
    local absolute = path and fs.absolute(path, parsed.directory)
    if absolute and fs.kind(absolute) then
      -- clang -MM leaves out the headers of system folders, so it is given these as ordinary ones.
      listing = lists.join(listing, { (flag == "-isystem" or flag == "-idirafter") and "-I" or flag, absolute })
      packed = lists.join(packed, { flag, place_of(absolute, root) })
    else
      listing, packed = lists.join(listing, group), lists.join(packed, group)
    end
  end
  local rule = run_clang(unit, lists.join(cross, listing), { "-MM", unit.source }, parsed.directory)
  for _, path in ipairs(lists.join({ unit.source }, inputs.prerequisites(rule))) do
    path = fs.absolute(path, parsed.directory)
    local copy = folder .. "/" .. place_of(path, root)
    if not fs.kind(copy) then
      fs.make_folder(fs.folder(copy))
      fs.write(copy, fs.read(path))
    end
  end
  run_clang(unit, lists.join(cross, packed), { "-fsyntax-only", place_of(unit.source, root) }, folder)
  unit.flags = lists.difference(lists.join(cross, packed), unit.dropped)
end

--- The units of a compile_commands.json, or of a build that is run now.
---@param options table
---@param scratch string
---@return lope.CorpusUnit[]
local function units_of(options, scratch)
  local directory, units = fs.absolute(options.directory or "."), {}
  local listed
  if options.project then
    listed = read_database(fs.absolute(options.project, directory), directory)
  else
    listed = lists.map(record.run(options.build, directory, scratch .. "/graph", function() end).units, function(step)
      return { own = step.command }
    end)
  end
  if not listed[1] then
    errors.fail("the build compiled nothing through lope cc; try 'make -B CC=\"lope cc gcc\"'")
  end
  for i, each in ipairs(listed) do
    local own = each.own
    local source = own and fs.absolute(own.source, own.directory) or fs.absolute(each.file, directory)
    units[i] = { source = source, command = own, dropped = {} }
    if not own then
      units[i].skipped = each.note:gsub("^skipped: ", "")
    elseif not fs.kind(source) then
      units[i].skipped = "its source does not exist"
    end
  end
  return lists.sort_by(units, function(unit)
    return unit.source .. "\0" .. table.concat(unit.command and unit.command.flags or {}, " ")
  end)
end

--- The nearest folder that holds every unit's source.
---@param units lope.CorpusUnit[]
---@return string
local function common_folder(units)
  local root = fs.folder(units[1].source)
  for _, unit in ipairs(units) do
    while root ~= "/" and not fs.is_below(unit.source, root) do
      root = fs.folder(root)
    end
  end
  return root
end

--- The text of dataset.lua. A source that is built in several ways is several programs.
---@param name string
---@param units lope.CorpusUnit[]
---@param root string
---@return string
local function manifest_of(name, units, root)
  local lines, taken, seen = {}, {}, {}
  for _, unit in ipairs(units) do
    local quoted = lists.map(unit.flags, function(flag)
      return ("%q"):format(flag)
    end)
    local source = place_of(unit.source, root)
    local fields = ("{ sources = { %q }, flags = { %s } }"):format(source, table.concat(quoted, ", "))
    local stem = source:gsub("^%a+/", ""):gsub("%.%w+$", ""):gsub("%c", "_")
    local program, count = stem, 1
    while taken[program] do
      count = count + 1
      program = ("%s-%d"):format(stem, count)
    end
    if not seen[fields] then
      seen[fields], taken[program] = true, true
      table.insert(lines, ("    [%q] = %s,\n"):format(program, fields))
    end
  end
  local template = "return {\n  format = 1,\n  name = %q,\n  description = %q,\n  programs = {\n%s  },\n}\n"
  return template:format(name, "The units of " .. fs.name(root), table.concat(lines))
end

--- Makes a pack of a project's units, and adds it for this user. docs/datasets.md lists the options.
---@param options table
---@return lope.Dataset pack
---@return string[] notes What was left out, and why.
function corpus.make(options)
  check.fields(options, OPTIONS, "lope.make_dataset")
  if (options.project == nil) == (options.build == nil) then
    errors.misuse("give either the project's compile_commands.json or the command that builds it")
  elseif not options.name:find("^%w[%w._+-]*$") then
    errors.misuse("the name must be such as mine-v0, not '%s'", text.printable(options.name))
  elseif options.out and fs.kind(options.out) and (fs.kind(options.out) ~= "directory" or fs.list(options.out)[1]) then
    errors.fail("'%s' is in the way; choose a new folder for the pack", options.out)
  end
  local scratch <close> = fs.scratch()
  local units = units_of(options, scratch.path)
  local folder = fs.absolute(fs.make_folder(options.out or scratch.path .. "/pack"))
  local wanted = lists.filter(units, function(unit)
    return not unit.skipped
  end)
  local root = wanted[1] and common_folder(wanted) or "/"
  process.map(wanted, function(unit)
    unit.skipped = select(2, errors.protect(copy_unit, unit, root, folder))
  end, options.jobs or core.cores())

  local kept, dropped, notes = {}, {}, {}
  for _, unit in ipairs(units) do
    if unit.skipped then
      table.insert(notes, ("%s is left out: %s"):format(unit.source, unit.skipped))
    else
      table.insert(kept, unit)
      dropped = lists.merge(dropped, lists.index(unit.dropped))
    end
  end
  if not kept[1] then
    errors.fail("no unit can be used; %s", notes[1])
  elseif next(dropped) then
    table.insert(notes, "clang does not take these flags, so they are left out: " .. text.command(lists.keys(dropped)))
  end
  fs.write(folder .. "/dataset.lua", manifest_of(options.name, kept, root))
  return errors.expect(datasets.add(folder, { trust = true })), notes
end

return corpus
