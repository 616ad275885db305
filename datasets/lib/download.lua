--- Gets one file from its mirrors: in order, with retries, resuming where a transfer broke off.
local Progress = require("lope.util.progress")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

local download = {}

--- The defaults. A dataset's declaration may change them.
download.LIMITS = {
  attempts = 5, -- Rounds over the mirrors.
  first_delay = 0.5, -- Seconds; it doubles with each round.
  stall_seconds = 30,
  max_bytes = 64 << 30,
  max_files = 2000000,
}

local LONGEST_DELAY = 120

--- A progress line for bytes, and the function that feeds it.
---@param label string
---@return lope.Progress
---@return fun(done: integer, total: integer)
function download.progress(label)
  local progress = Progress.new(label)
  return progress,
    function(done, total)
      errors.check_interrupt()
      progress:update(total > 0 and done / total or nil, "%.1f MB", done / 1e6)
    end
end

--- Why a file is not the one expected; nil if it is.
---@param path string
---@param sha256 string?
---@return string?
function download.mismatch(path, sha256)
  local found = sha256 and errors.expect(require("lope.transfer").sha256_file(path))
  return found ~= sha256 and ("its SHA-256 is %s, but %s is expected"):format(found, sha256) or nil
end

--- Without a user's name and password.
local function shown(url)
  return (url:gsub("://[^/]*@", "://"))
end

---@return string? why
---@return number? retry_after Set where another try may succeed.
local function attempt(url, sha256, part, limits)
  local _ <close>, report = download.progress("downloading " .. fs.name(url:match("[^?#]*")))
  local resumed = (require("lfs").attributes(part, "size") or 0) > 0
  local ok, why, kind, retry_after =
    require("lope.transfer").download(url:gsub(" ", "%%20"), part, limits.stall_seconds, limits.max_bytes, report)
  local mismatch = ok and download.mismatch(part, sha256)
  if mismatch or kind == "out_of_range" or (not ok and not sha256) then
    os.remove(part) -- Nothing would show that a resumed file was still the same one.
  end
  if mismatch and resumed then -- What was there before may be at fault.
    return attempt(url, sha256, part, limits)
  end
  return mismatch or why, retry_after
end

--- Downloads to `path`, which appears only when it is whole and right.
---@param urls string[]
---@param sha256 string?
---@param path string
---@param limits table?
---@param remedy string? The end of the message if it fails.
function download.fetch(urls, sha256, path, limits, remedy)
  limits = lists.merge(download.LIMITS, limits or {})
  local part, reasons, hopeful = path .. ".part", {}, urls
  for round = 1, limits.attempts do
    local delay, again = limits.first_delay * 2 ^ (round - 1), {}
    for _, url in ipairs(hopeful) do
      local why, retry_after = attempt(url, sha256, part, limits)
      if not why then
        return fs.rename(part, path)
      end
      reasons[url] = why
      if retry_after then
        table.insert(again, url)
      end
      delay = math.max(delay, retry_after or 0)
    end
    if #again == 0 or round == limits.attempts then
      break
    end
    hopeful = again
    core.poll({}, math.min(delay, LONGEST_DELAY))
    errors.check_interrupt()
  end
  local lines = lists.map(urls, function(url)
    return ("cannot download %s: %s"):format(shown(url), reasons[url])
  end)
  errors.fail("%s", table.concat(lists.join(lines, { remedy }), "\n"))
end

--- Gives `use` the path of a file with this digest, downloading it only if there is no local copy.
---@param urls string[]
---@param sha256 string
---@param limits table
---@param use fun(path: string)
function download.with_file(urls, sha256, limits, use)
  local ours = fs.make_folder(fs.home("cache") .. "/downloads") .. "/" .. sha256
  local _ <close> = fs.lock(ours .. ".lock")
  local theirs = (fs.variable("COMPILER_GYM_CACHE") or fs.expand_home("~/.local/cache/compiler_gym"))
    .. "/downloads/"
    .. sha256
  for _, path in ipairs({ ours, theirs }) do
    local mismatch = fs.kind(path) and download.mismatch(path, sha256)
    if mismatch then
      errors.warn("not using '%s': %s", path, mismatch)
    elseif fs.kind(path) then
      return use(path)
    end
  end
  local remedy = ("To supply the file by hand, fetch it elsewhere and save it as %s"):format(ours)
  download.fetch(urls, sha256, ours, limits, remedy)
  use(ours)
  os.remove(ours) -- It has served. After a failure it stays, for the next try.
end

return download
