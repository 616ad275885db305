--- A dataset in an archive, perhaps with a manifest that lists it without the archive.
local Dataset = require("lope.datasets.dataset")
local download = require("lope.datasets.download")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local read_manifest = require("lope.datasets.manifest")
local site = require("lope.datasets.site")
local text = require("lope.util.text")

---@class lope.ArchiveDataset: lope.Dataset
---@field private limits table
local Archive = Dataset.extend()

local LARGEST_MANIFEST = 1 << 30

local LIMIT_FIELDS = {
  attempts = "count?",
  first_delay = "positive?",
  stall_seconds = "count?",
  max_bytes = "count?",
  max_files = "count?",
}

local FIELDS = lists.merge(Dataset.FILE_FIELDS, LIMIT_FIELDS, {
  urls = "strings",
  sha256 = "string",
  strip_prefix = "string?",
  manifest_urls = "strings?",
  manifest_sha256 = "string?",
  compiler_gym = "table?",
})

---@param declaration table
---@return lope.ArchiveDataset
function Archive.new(declaration)
  local self = Dataset.new(Archive, "tar", declaration, FIELDS)
  self.declaration, self.limits = lists.merge(declaration), {}
  for urls, digest in pairs({ urls = "sha256", manifest_urls = "manifest_sha256" }) do
    if declaration[urls] or declaration[digest] then
      if not (declaration[urls] or {})[1] or not (declaration[digest] or ""):find("^" .. ("%x"):rep(64) .. "$") then
        errors.misuse("%s: '%s' needs a URL, and '%s' 64 hexadecimal digits", self.name, urls, digest)
      end
      for _, url in ipairs(declaration[urls]) do
        if not url:find("^%a+://") then
          errors.misuse("%s: '%s' is not a URL; for a local file write file:///FULL/PATH", self.name, url)
        end
      end
      self.declaration[digest] = declaration[digest]:lower()
    end
  end
  if not fs.stays_inside(declaration.strip_prefix or "") then
    errors.misuse("%s: 'strip_prefix' must be a folder inside the archive", self.name)
  end
  for key in pairs(LIMIT_FIELDS) do
    self.limits[key] = declaration[key]
  end
  return self
end

---@private
---@return string
function Archive:folder()
  return fs.home("data") .. "/datasets/" .. self.name:gsub("://", "/")
end

--- Where CompilerGym keeps this dataset.
---@private
---@return string folder
---@return string? contents If it is unpacked there.
function Archive:at_compiler_gym()
  local top = fs.absolute(fs.variable("COMPILER_GYM_SITE_DATA") or fs.expand_home("~/.local/share/compiler_gym"))
    .. "/llvm-v0/"
  local layout = self.declaration.compiler_gym
    or { folder = self.name:gsub("://", "/"), contents = "contents", markers = { ".extracted" } }
  for _, marker in ipairs(layout.markers) do
    if fs.kind(top .. layout.folder .. "/" .. marker) then
      return top .. layout.folder, top .. layout.folder .. "/" .. layout.contents
    end
  end
  return top .. layout.folder
end

---@private
---@return boolean
function Archive:is_ours()
  return (site.record(self:folder()) or {}).sha256 == self.declaration.sha256
end

function Archive:root()
  local contents = not self:is_ours() and select(2, self:at_compiler_gym()) or self:folder() .. "/files"
  return fs.absolute(self.declaration.strip_prefix or ".", contents)
end

function Archive:installed()
  return (self:is_ours() or select(2, self:at_compiler_gym()) ~= nil) and fs.kind(self:root()) == "directory"
end

--- Installs the dataset unless it is there. Many processes may do so at once; one does the work.
---@param options { archive: string? }? A local copy to use.
---@return boolean? ok
---@return string? message
function Archive:install(options)
  local declaration, given = self.declaration, (options or {}).archive
  local function unpack(archive)
    site.install(self:folder(), function(staging)
      site.unpack(archive, staging, self.name, self.limits)
      if fs.kind(staging .. "/files/" .. (declaration.strip_prefix or "")) ~= "directory" then
        local top = table.concat(lists.slice(fs.list(staging .. "/files"), 1, 5), ", ")
        errors.fail(
          "cannot install %s: its archive has no folder '%s' (strip_prefix); it holds %s",
          self.name,
          declaration.strip_prefix,
          text.printable(top)
        )
      end
      return { sha256 = declaration.sha256 }
    end)
  end
  return errors.protect(function()
    if self:installed() then
      return true
    end
    if self.deprecated then
      errors.deprecated(self.name, self.deprecated)
    end
    local _ <close> = site.lock(self:folder())
    if self:installed() then
      return true
    elseif given then
      local mismatch = download.mismatch(given, declaration.sha256)
      if mismatch then
        errors.fail("'%s' is not the archive of %s: %s", given, self.name, mismatch)
      end
      unpack(given)
    else
      download.with_file(declaration.urls, declaration.sha256, self.limits, unpack)
    end
    return true
  end)
end

---@private
---@return string
function Archive:manifest_path()
  return ("%s/manifests/%s.txt"):format(fs.home("data"), self.declaration.manifest_sha256)
end

function Archive:remove()
  return errors.protect(function()
    local _ <close> = site.lock(self:folder())
    site.remove(self:folder())
    if self.declaration.manifest_sha256 then
      os.remove(self:manifest_path())
    end
    local theirs, unpacked = self:at_compiler_gym()
    if unpacked then
      errors.fail("%s is still in CompilerGym's folder '%s', which Lope leaves alone", self.name, theirs)
    end
    return true
  end)
end

--- The manifest, decompressed, fetched if need be.
---@private
---@return string path
function Archive:manifest()
  local declaration, path = self.declaration, self:manifest_path()
  local theirs = ("%s/manifest-%s.txt"):format(self:at_compiler_gym(), declaration.manifest_sha256)
  if not fs.kind(path) and fs.kind(theirs) then
    return theirs
  elseif not fs.kind(path) then
    local _ <close> = site.lock(path)
    if not fs.kind(path) then
      download.with_file(declaration.manifest_urls, declaration.manifest_sha256, self.limits, function(packed)
        local ok, why = require("lope.transfer").decompress(packed, path .. ".part", LARGEST_MANIFEST)
        if not ok then
          os.remove(path .. ".part")
          errors.fail("cannot read the manifest of %s: %s", self.name, why)
        end
        fs.rename(path .. ".part", path)
      end)
    end
  end
  return path
end

function Archive:paths()
  return self.declaration.manifest_urls and read_manifest(self:manifest(), self.name) or Dataset.paths(self)
end

return Archive
