--- Digests that say whether a unit or an image is still what its settings were found for.
---
--- A digest must change whenever the compiler could give other code, or else stale settings would skip
--- the audit. It should change for nothing else, or every checkout and every new comment would cost an audit.
--- So a unit's digests are of what the compiler sees: the preprocessed text, and the flags that act after
--- the preprocessor. The project's folder, white space, line numbers and dates are left out of both.
---
--- Tuning files hold these digests, so none may ever be computed in another way.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local text = require("lope.util.text")

local digests = {}

--- The macros that say where and when a line was compiled get one value.
local PLACELESS = { "-P", "-D__LINE__=0" }
for _, name in ipairs(text.words("FILE FILE_NAME BASE_FILE DATE TIME TIMESTAMP")) do
  table.insert(PLACELESS, ('-D__%s__=""'):format(name))
end

---@param written string
---@param root string
---@return string
local function digest(written, root)
  return core.hash((written:gsub(text.pattern(root), "."))):sub(1, 12)
end

--- A digest of any text, in which the project's own folder does not count.
digests.text = digest

--- A digest of the flags that decide the code, other than through the preprocessor.
---@param parsed lope.Command
---@param root string
---@return string
function digests.flags(parsed, root)
  local flags = compiler_flags.without_precompiled(parsed.flags)
  return digest(
    table.concat(compiler_flags.without(flags, compiler_flags.of_kind("output", "side", "inert", "cpp")), "\n"),
    root
  )
end

--- A digest of the text that the compiler sees, less its white space. Nil if it cannot be preprocessed.
---@param parsed lope.Command
---@param root string
---@return string?
function digests.code(parsed, root)
  local seen = command.preprocess(parsed, PLACELESS)
  return seen and digest(seen:gsub("%s+", ""), root)
end

--- A digest of the flags that say what machine some units are for, and of their definitions of macros.
--- Two builds of one image that differ in either may be for different boards.
---@param units lope.Command[]
---@param root string
---@return string target
---@return string definitions
function digests.board(units, root)
  local function digest_of(patterns)
    local found = {}
    for _, parsed in ipairs(units) do
      found[table.concat(compiler_flags.only(parsed.flags, patterns), " ")] = true
    end
    return digest(table.concat(lists.keys(found), "\n"), root)
  end
  return digest_of(compiler_flags.of_kind("target")), digest_of({ "%-[DU]" })
end

--- A digest of what the audit reads in an image: its functions' code, and where each symbol is.
--- A date or a version in its data does not count.
---@param image string
---@return string
function digests.image(image)
  local layout, parts = errors.expect(object.layout(image)), {}
  local has_functions = false
  for _, symbol in ipairs(layout.symbols) do
    local section = layout.sections[symbol.section]
    if section and symbol.size > 0 then
      local offset, is_code = symbol.address - section.address, symbol.kind == "function" and section.contents
      local code = is_code and section.contents:sub(offset + 1, offset + symbol.size) or ""
      -- What follows a dot may hold a hash of the source's path.
      table.insert(parts, ("%s %d %d "):format(symbol.name:match("^[^.]*"), symbol.address, symbol.size) .. code)
      has_functions = true
    end
  end
  table.sort(parts)
  table.insert(parts, table.concat(lists.pluck(layout.sections, "size"), " "))
  return has_functions and core.hash(table.concat(parts)):sub(1, 12) or digests.loaded(image)
end

--- A digest of every byte that is loaded from an image, other than notes such as its build id.
---@param image string
---@return string
function digests.loaded(image)
  local parts = lists.gather(errors.expect(object.layout(image)).sections, function(section)
    local place = ("%d %d %d "):format(section.address, section.load_address, section.size)
    return not section.is_note and place .. (section.contents or "")
  end)
  return core.hash(table.concat(parts)):sub(1, 12)
end

--- Format 1's digest of the flags.
---@param parsed lope.Command
---@param root string
---@return string
function digests.first_flags(parsed, root)
  return digest(
    table.concat(compiler_flags.without(parsed.flags, compiler_flags.of_kind("output", "inert")), "\n"),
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
    if path and fs.is_below(path, root) then
      found[core.hash(fs.read(path))] = true
    end
  end
  return core.hash(table.concat(lists.keys(found))):sub(1, 12)
end

return digests
