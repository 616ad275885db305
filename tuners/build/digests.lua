--- Digests of what a recipe was found for. Each is the same in every checkout of a project.
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local text = require("lope.util.text")

local digests = {}

--- Flags that change nothing in the object's code, or whose effect shows in the headers' contents.
local INERT = text.words([[
  %-W[^pa] %-Wa[^,] %-Wp[^,] %-w$ %-pedantic %-pipe$ %-g %-I %-i[sqd]
  %-f[no-]*diagnostics %-f[no-]*color %-f%a+%-prefix%-map
]])

--- Flags whose whole effect shows in the preprocessed text.
local PREPROCESSING = text.words("%-[DU] %-Wp, %-i[nm] %-%-sysroot %-v$")

--- The macros that say where and when a line was compiled get one value.
local PLACELESS = { "-w", "-D__LINE__=0" }
for _, name in ipairs(text.words("FILE FILE_NAME BASE_FILE DATE TIME TIMESTAMP")) do
  table.insert(PLACELESS, ('-D__%s__=""'):format(name))
end

---@param written string
---@param root string
---@return string
local function digest(written, root)
  return core.hash((written:gsub(root:gsub("%p", "%%%0"), "."))):sub(1, 12)
end

--- Of the flags that decide the code, other than through the preprocessor.
---@param parsed lope.Command
---@param root string
---@return string
function digests.flags(parsed, root)
  local flags = compiler_flags.without_precompiled(parsed.flags)
  return digest(
    table.concat(compiler_flags.without(flags, lists.join(compiler_flags.side_files, INERT, PREPROCESSING)), "\n"),
    root
  )
end

--- Of the text that the compiler sees, less its white space. Nil if it cannot be preprocessed.
---@param parsed lope.Command
---@param root string
---@return string?
function digests.code(parsed, root)
  local flags = compiler_flags.without(parsed.flags, lists.join(compiler_flags.side_files, { "%-g" }))
  local argv = lists.join({ parsed.compiler }, compiler_flags.without_precompiled(flags), PLACELESS)
  local result = process.run(
    lists.join(argv, { "-E", "-P", parsed.source }),
    { directory = parsed.directory, output_limit = 1 << 30 }
  )
  return result.ok and digest(result.stdout:gsub("%s+", ""), root) or nil
end

--- Of the names and sizes of an image's functions.
---@param image string
---@return string
function digests.shape(image)
  local functions = object.read(image).functions
  local lines = lists.map(lists.keys(functions), function(name)
    return name .. " " .. functions[name]
  end)
  return core.hash(table.concat(lines, "\n")):sub(1, 12)
end

--- Format 1's digest of the flags.
---@param parsed lope.Command
---@param root string
---@return string
function digests.first_flags(parsed, root)
  return digest(
    table.concat(compiler_flags.without(parsed.flags, lists.join(compiler_flags.outputs, INERT)), "\n"),
    root
  )
end

--- Format 1's digest of the source, and of the project's headers that it includes.
---@param parsed lope.Command
---@param root string
---@return string?
function digests.first_code(parsed, root)
  local scratch <close> = fs.scratch()
  local listing = scratch.path .. "/headers"
  local flags = compiler_flags.without(parsed.flags, lists.join(compiler_flags.side_files, compiler_flags.levels))
  local listed = { "-Oz", "-w", "-Xclang", "-header-include-file", "-Xclang", listing, "-E", parsed.source }
  if not process.run(lists.join({ parsed.compiler }, flags, listed), { directory = parsed.directory }).ok then
    return nil
  end
  local found = { [core.hash(fs.read(fs.absolute(parsed.source, parsed.directory)))] = true }
  for line in (errors.protect(fs.read, listing) or ""):gmatch("[^\n]+") do
    local path = core.real_path(fs.absolute(line:gsub("\\(.)", "%1"), parsed.directory))
    if path and path:sub(1, #root + 1) == root .. "/" then
      found[core.hash(fs.read(path))] = true
    end
  end
  return core.hash(table.concat(lists.keys(found))):sub(1, 12)
end

return digests
