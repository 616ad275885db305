--- A pack: dataset.lua, its programs and its tuners, in one folder or archive. It is a stranger's
--- code until the user trusts it.
local Benchmark = require("lope.benchmark")
local Dataset = require("lope.datasets.dataset")
local check = require("lope.util.check")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local download = require("lope.datasets.download")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local site = require("lope.datasets.site")
local text = require("lope.util.text")

---@class lope.Pack: lope.Dataset
---@field folder string Holds dataset.lua.
---@field home string? Its installation, unless it is built in.
---@field manifest table What dataset.lua returned, with `programs` filled in.
local Pack = Dataset.extend()

local FORMAT = 1
local LIMITS = { max_bytes = 4 << 30, max_files = 200000 }

local FIELDS = {
  format = "integer?",
  name = "string",
  description = "string?",
  license = "string?",
  deprecated = "string?",
  flags = "strings?",
  run = "string|strings?",
  programs = "table?",
}
local PROGRAM_FIELDS = { sources = "strings?", flags = "strings?", run = "string|strings?", expected = "string?" }

local function is_inside(folder, path)
  local real, top = core.real_path(folder .. "/" .. path), core.real_path(folder)
  return fs.stays_inside(path) and real ~= nil and (real .. "/"):sub(1, #top + 1) == top .. "/"
end

--- Runs dataset.lua and checks what it returns. Without `programs`, each source file is one.
---@param folder string
---@param trusted boolean?
---@param origin string For messages.
---@return table manifest
function Pack.read(folder, trusted, origin)
  local path, where = folder .. "/dataset.lua", origin .. ": dataset.lua"
  if not fs.kind(path) then
    errors.fail("'%s' is not a pack: it has no dataset.lua", origin)
  end
  local manifest = trusted and fs.run_lua(path) or require("lope.sandbox.host").evaluate(fs.read(path), where)
  check.fields(manifest, FIELDS, where, errors.fail)
  check.format(manifest.format or FORMAT, FORMAT, where)
  if not manifest.name:find("^[%w][%w._+-]*$") and not manifest.name:find("^benchmark://[%w][%w._+-]*$") then
    errors.fail("%s: the name must be such as mine-v0, not '%s'", where, text.printable(manifest.name))
  elseif not manifest.programs then
    manifest.programs = {}
    for file in fs.walk(folder) do
      if Benchmark.language_of(file) then
        manifest.programs[file:gsub("%.%w+$", "")] = { sources = { file } }
      end
    end
  end
  for name, program in pairs(manifest.programs) do
    if not (type(name) == "string" and not name:find("%c")) then
      errors.fail("%s: 'programs' goes by name", where)
    end
    check.fields(program, PROGRAM_FIELDS, ("%s: program '%s'"):format(where, name), errors.fail)
    program.sources = (program.sources or {})[1] and program.sources or { name .. ".c" }
    for _, file in ipairs(lists.join(program.sources, { program.expected })) do
      if not is_inside(folder, file) then
        errors.fail("%s: program '%s' names '%s', which is not in the pack", where, name, file)
      end
    end
  end
  if not next(manifest.programs) then
    errors.fail("%s: the pack has no programs", where)
  end
  return manifest
end

---@param manifest table
---@param folder string
---@param trusted boolean?
---@param home string?
---@return lope.Pack
function Pack.new(manifest, folder, trusted, home)
  local about = {
    name = manifest.name,
    description = manifest.description,
    license = manifest.license,
    deprecated = manifest.deprecated,
  }
  local self =
    Dataset.new(Pack, "pack", lists.merge(about, { members = lists.keys(manifest.programs) }), Dataset.FILE_FIELDS)
  self.manifest, self.folder, self.trusted, self.home = manifest, folder, trusted, home
  self.count = #self.declaration.members
  return self
end

--- What was recorded when a pack was added; nil if the folder has no record.
---@param home string
---@return table?
local function read_record(home)
  local record = site.record(home)
  if record then
    local shape = { prefix = "string", manifest = { name = "string", programs = "table" } }
    check.shape(record, shape, home .. "/installed.json")
  end
  return record
end

--- The packs that the user has added.
---@return lope.Pack[]
function Pack.added()
  local top = fs.home("data") .. "/packs/"
  return lists.gather(fs.list(top), function(name)
    local record, why = errors.protect(read_record, top .. name)
    if why then
      errors.warn("%s", why)
    end
    if record and not name:find("^%.") then
      local folder = fs.absolute(top .. name .. "/files/" .. record.prefix)
      return Pack.new(record.manifest, folder, record.trusted, top .. name)
    end
  end)
end

function Pack:root()
  return self.folder
end

function Pack:member(path)
  local manifest, program = self.manifest, self.manifest.programs[path]
  if not program then
    return nil
  end
  local flags, run = lists.join(manifest.flags or {}, program.flags or {}), program.run or manifest.run
  local harmful = not self.trusted
    and compiler_flags.first_harmful(flags, function(file)
      return is_inside(self.folder, file)
    end)
  if harmful then
    errors.fail(
      "refusing the compiler flag '%s' of %s, which is not trusted; read the pack, then pass --trust",
      harmful,
      self.name
    )
  end
  local what = run and "the run command" or "running a program"
  local refusal = not self.trusted and ("%s of %s is refused until you pass --trust"):format(what, self.name)
  return {
    sources = lists.map(program.sources, Benchmark.as_argument),
    directory = self.folder,
    flags = flags,
    run = not refusal and run or nil,
    cannot_run = run and refusal or nil,
    refused = refusal or nil,
    expected = program.expected and fs.read(self.folder .. "/" .. program.expected),
  }
end

--- The names of its tuners.
---@return string[]
function Pack:tuners()
  return lists.gather(fs.list(self.folder .. "/tuners"), function(file)
    return file:match("^(.*)%.lua$")
  end)
end

function Pack:tuner_file(name)
  if not lists.index(self:tuners())[name] then
    check.unknown("tuner of " .. self.name, name, self:tuners())
  end
  return ("%s/tuners/%s.lua"):format(self.folder, name)
end

function Pack:remove()
  return errors.protect(function()
    if not self.home then
      errors.fail("%s is part of Lope, and cannot be removed", self.name)
    end
    local _ <close> = site.lock(self.home)
    site.remove(self.home)
    self.removed = true
    return true
  end)
end

--- Writes a folder as an archive whose bytes depend only on its files' names and contents.
---@param folder string
---@param archive string
---@return string sha256
function Pack.write(folder, archive)
  local transfer, names = require("lope.transfer"), {}
  for file in fs.walk(folder) do
    if not ("/" .. file):find("/%.") and fs.absolute(file, fs.absolute(folder)) ~= fs.absolute(archive) then
      if not is_inside(folder, file) then
        errors.fail("'%s/%s' is a link that leads outside the pack", folder, file)
      end
      table.insert(names, file)
    end
  end
  local part = ("%s/.%s.part"):format(fs.folder(archive), fs.name(archive))
  local ok, why = transfer.pack(part, folder, names)
  if not ok then
    os.remove(part)
    errors.fail("cannot write '%s': %s", archive, why)
  end
  fs.rename(part, archive)
  return errors.expect(transfer.sha256_file(archive))
end

--- Installs a copy of a pack.
---@param source string A folder, an archive or a URL.
---@param options { sha256: string?, trust: boolean? }
---@param is_taken fun(name: string): any
---@return lope.Pack
function Pack.add(source, options, is_taken)
  local scratch <close> = fs.scratch()
  local archive, sha256 = scratch.path .. "/pack", options.sha256 and options.sha256:lower()
  if source:find("^%a+://") then
    download.fetch({ source }, sha256, archive, LIMITS, "To supply it by hand, fetch it elsewhere and add the file.")
  elseif fs.kind(source) == "directory" then
    Pack.write(source, archive)
  else
    archive = source
  end
  local mismatch = download.mismatch(archive, sha256)
  if mismatch then
    errors.fail("cannot add '%s': %s", source, mismatch)
  end

  -- The pack's name is inside it, so it is unpacked twice: here to be read, then into its place.
  site.unpack(archive, scratch.path, "'" .. source .. "'", LIMITS)
  local top = fs.list(scratch.path .. "/files")
  local prefix = #top == 1 and top[1] ~= "dataset.lua" and top[1] or "."
  local manifest = Pack.read(scratch.path .. "/files/" .. prefix, options.trust, source)
  local name = Dataset.canonical(manifest.name)
  if is_taken(name) then
    errors.fail("cannot add '%s': Lope already has a dataset called %s", source, name)
  end
  local home = fs.home("data") .. "/packs/" .. name:match("://(.*)")
  local _ <close> = site.lock(home)
  site.install(home, function(staging)
    site.unpack(archive, staging, name, LIMITS)
    local digest = errors.expect(require("lope.transfer").sha256_file(archive))
    return { sha256 = digest, prefix = prefix, trusted = options.trust or false, manifest = manifest }
  end)
  return Pack.new(json.decode(json.encode(manifest)), fs.absolute(home .. "/files/" .. prefix), options.trust, home)
end

return Pack
