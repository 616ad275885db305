--- `lope cc` for the link of an image whose code is generated then, by LTO.
local Auditor = require("lope.safety.auditor")
local Link = require("lope.image.link")
local command = require("lope.toolchains.command")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local tuning_file = require("lope.build.tuning_file")

---@param parsed lope.LinkCommand
---@return lope.TunedImage?
local function entry_of(parsed)
  local folder = fs.folder(fs.absolute(parsed.output, parsed.directory))
  for _, path in ipairs(tuning_file.find({ folder, parsed.directory })) do
    local root = core.real_path(fs.folder(path)) or fs.folder(path)
    local entry = tuning_file.entries(path, "images", command.relative(parsed.output, parsed.directory, root))[1]
    if entry then
      return entry
    end
  end
end

--- Builds the merged module by its recipe. Unless that gives the functions that were tuned, the
--- image must pass the audit against the linker's own LTO.
---@param link lope.Link
---@param entry lope.TunedImage
---@param folder string
---@return lope.LinkChanges
local function build_merged(link, entry, folder)
  local merged = require("lope.image.merged")
  fs.write(folder .. "/merged.bc", merged.resolve(link))
  local benchmark = merged.benchmark(link, folder .. "/merged.bc", entry.choices or {})
  local built, session = require("lope.build.module").build(benchmark, nil, entry.edits, folder)
  local changes = merged.replacing(link, folder .. "/" .. require("lope.plan").OBJECT)
  local shape, asked = require("lope.build.digests").shape(built), fs.variable("LOPE_SHAPE")
  if asked and not entry.shape then
    fs.write(asked, shape) -- `lope tune` is delivering this recipe, and audits the image itself.
  elseif shape ~= entry.shape then
    local auditor = Auditor.new(link:try({}), { image = true, handlers = session.space:protection().handlers })
    local fault = auditor:fault(link:try(changes))
    if fault then
      errors.fail("the audit refuses it, as %s", fault)
    end
  end
  return changes
end

--- A linker's dependency file must name the user's objects, and not the copies.
---@param link lope.Link
local function mend_dependencies(link)
  local words = link.command.words
  for i, word in ipairs(words) do
    local path = word == "-Wl,--dependency-file" and words[i + 1]:sub(5)
      or word:match("^%-Wl,%-%-dependency%-file=(.+)")
    if path then
      local scratch = core.scratch():gsub("%p", "%%%0")
      fs.write(path, (fs.read(path):gsub("\n" .. scratch .. "%S*:", ""):gsub(scratch .. "%S*", "")))
    end
  end
end

--- Links, or fails with the reason why the recipe cannot be used.
---@param parsed lope.LinkCommand
---@return string? diagnostics Nil where the compiler itself is to run.
return function(parsed)
  local entry, compiler = entry_of(parsed), nil
  if entry and entry.edits then
    compiler = compilers.identify(parsed)
  end
  if not entry or not compiler then
    return nil
  elseif compiler.version ~= entry.compiler then
    errors.fail("it is stale, as the compiler has changed from %s to %s", entry.compiler, compiler.version)
  end
  local scratch <close> = fs.scratch()
  local link = Link.new(parsed, {})
  local words
  if compiler.family == "gcc" then
    words = require("lope.build.gcc_unit").flags(parsed, entry.edits, parsed.words)
  else
    link = Link.open(parsed, scratch.path, function(archive)
      return fs.read(archive):find("\nBC\xC0\xDE", 1, true) ~= nil
    end)
    if not lists.any(link:objects(), function(object)
      return Link.kind_of(object.file) == "bitcode"
    end) then
      errors.fail("it is built without -flto, and was tuned with")
    end
    words = link:words(build_merged(link, entry, scratch.path), scratch.path)
  end
  local result = link:execute(words, parsed.output, scratch.path)
  if not result.ok then
    errors.fail("the link %s", require("lope.process").describe(result))
  end
  mend_dependencies(link)
  io.stdout:write(result.stdout)
  return result.stderr
end
