--- Where datasets and packs are installed. A folder appears under its name by one rename, already
--- whole, so whatever has that name is installed.
---
---   NAME/installed.json   the format, the archive's digest, and what else its kind records
---   NAME/files/           the archive's contents
---   .NAME.lock  .NAME.partial/  .NAME.old/
local check = require("lope.util.check")
local download = require("lope.datasets.download")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

local site = {}

local FORMAT = 1

local function beside(folder, suffix)
  return ("%s/.%s.%s"):format(fs.folder(folder), fs.name(folder), suffix)
end

--- What was recorded at installation; nil if nothing is installed.
---@param folder string
---@return table?
function site.record(folder)
  local path = folder .. "/installed.json"
  local record = fs.kind(path) and json.read(path)
  if record then
    check.format(record.format, FORMAT, path)
  end
  return record or nil
end

---@param folder string
---@return file* lock
function site.lock(folder)
  fs.make_folder(fs.folder(folder))
  return fs.lock(beside(folder, "lock"))
end

--- The caller holds the lock.
---@param folder string
function site.remove(folder)
  fs.remove(beside(folder, "old"))
  if fs.kind(folder) then
    fs.rename(folder, beside(folder, "old"))
  end
  fs.remove(beside(folder, "old"))
end

--- Unpacks an archive into a new folder, "files", inside `staging`.
---@param archive string
---@param staging string
---@param name string For messages.
---@param limits table?
function site.unpack(archive, staging, name, limits)
  limits = lists.merge(download.LIMITS, limits or {})
  local _ <close>, report = download.progress("unpacking " .. name)
  local ok, why = require("lope.transfer").unpack(
    archive,
    fs.make_folder(staging .. "/files"),
    limits.max_bytes,
    limits.max_files,
    report
  )
  if not ok then
    errors.fail("cannot install %s from its archive: %s", name, why)
  end
end

--- Installs what `fill` puts in a staging folder, in place of what was there. The caller holds the lock.
---@param folder string
---@param fill fun(staging: string): table Gives what to record.
function site.install(folder, fill)
  local staging = beside(folder, "partial")
  fs.remove(staging)
  local _ <close> = errors.defer(function()
    errors.protect(fs.remove, staging)
  end)
  local record = fill(fs.make_folder(staging))
  fs.write(staging .. "/installed.json", json.pretty(lists.merge(record, { format = FORMAT })))
  site.remove(folder)
  fs.rename(staging, folder)
end

return site
