--- Reads the units of a compile_commands.json.
local check = require("lope.util.check")
local command = require("lope.toolchains.command")
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

local LARGEST = 256 << 20

--- The command with a compiler that Lope can tune for. A bare `cc` names none in particular, so it
--- stands for Lope's own clang, as does a clang of another version or one that is not installed.
---@param parsed lope.Command
---@return lope.Command?
local function tunable(parsed)
  local known, name = compilers.identify(parsed), fs.name(parsed.compiler)
  local is_generic = parsed.compiler == "cc" or parsed.compiler == "c++"
  if known and (known.family == "clang" or known.family == "gcc") and not is_generic then
    return parsed
  elseif is_generic or name:find("^clang[%d.+-]*$") then
    return lists.merge(parsed, { compiler = tools.find(name:find("++", 1, true) and "clang++" or "clang") })
  end
end

---@param entry any
---@param where string
---@return string[]
local function argv_of(entry, where)
  if not (type(entry) == "table" and type(entry.directory) == "string" and type(entry.file) == "string") then
    errors.fail("%s needs a 'directory' and a 'file'", where)
  end
  ---@type any, string?
  local argv, why = entry.arguments, "it needs 'arguments' or a 'command'"
  if not argv and type(entry.command) == "string" then
    argv, why = text.split_command(entry.command)
  end
  if check.fault(argv, "strings") or not argv[1] then
    errors.fail("%s: %s", where, why or "its command is empty")
  end
  return argv
end

---@param path string The file, or its folder.
---@param root string
---@return lope.ProjectUnit[]
return function(path, root)
  if fs.kind(path) == "directory" then
    path = path .. "/compile_commands.json"
  end
  local units, seen = {}, {}
  for i, entry in ipairs(json.read(path, LARGEST)) do
    local argv = argv_of(entry, ("%s: entry %d"):format(path, i))
    local directory = fs.absolute(entry.directory, fs.absolute(fs.folder(path)))
    local own, why = command.parse(argv, directory)
    local unit = { file = command.relative(own and own.source or entry.file, directory, root), own = own }
    unit.command = own and tunable(own)
    if own and not unit.command then
      why = ("%s is not an installed gcc, nor the clang of %s"):format(own.compiler, compilers.our_version())
    elseif own and command.uses_lto(own.flags) then
      unit.command, why = nil, "it is built with -flto; tune its image with --build"
    end
    unit.note = why and "skipped: " .. why
    local key = unit.file .. "\0" .. (own and fs.absolute(own.output, directory) or "")
    if not seen[key] and argv[2] ~= "-cc1" then -- bear also records the driver's own call of the front end.
      table.insert(units, unit)
    end
    seen[key] = true
  end
  if not units[1] then
    errors.fail("'%s' lists no compiler commands", path)
  end
  return units
end
