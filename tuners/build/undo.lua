--- Puts the user's files back with their time stamps, however a run ends. A shell script does it: Lope
--- runs the script when it is done, and a guardian that waits for Lope's lock runs it if Lope is killed.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

---@class lope.Undo
---@field folder string Also for `run.shell`, so that half-written files are found.
---@field private lock file*
local Undo = {}
Undo.__index = Undo

--- The pause lets the commands that Lope started die first.
local GUARDIAN = [[setsid flock "$0/lock" sh -c 'sleep 0.2; sh "$0/restore" && rm -rf "$0"' "$0" <&- >&- 2>&- &]]

--- A file that cannot be put back, on a full disk, is dated long ago, so that the build makes it again.
local RESTORE = [[
cd "$(dirname "$0")" || exit
cat writing-* absent 2>&- | xargs -0r rm -f
if [ -f saved.tar ]; then tar -xPf saved.tar || cp present outdated; fi
cat outdated 2>&- | xargs -0r touch -c -d @1
]]

local serial = 0

---@param paths string[]
---@return string
local function listed(paths)
  return paths[1] and table.concat(paths, "\0") .. "\0" or ""
end

--- Saves files as they are now. One that is absent will be removed.
---@param paths string[] Absolute.
---@return lope.Undo
function Undo.new(paths)
  serial = serial + 1
  local folder = fs.make_folder(("%s/undo/%s-%d-%d"):format(fs.home("cache"), core.host_name(), core.pid(), serial))
  local self = setmetatable({ folder = folder, lock = errors.expect(fs.try_lock(folder .. "/lock")) }, Undo)
  local present = lists.gather(paths, function(path)
    return fs.kind(path) == "file" and core.real_path(path)
  end)
  local absent = lists.filter(paths, function(path)
    return not fs.kind(path)
  end)
  local ok, why = errors.catch(function()
    fs.write_all({ { folder .. "/present", listed(present) }, { folder .. "/absent", listed(absent) } })
    if present[1] then
      process.output(text.words("tar --format=posix -cPf saved.tar --null -T present"), { directory = folder })
    end
    fs.write(folder .. "/restore", RESTORE)
  end)
  if not ok then
    self:cancel()
    errors.raise(why)
  end
  os.execute(text.command({ "sh", "-c", GUARDIAN, folder }))
  return self
end

--- Has these files dated long ago once they are back, so that the next build makes them again.
---@param paths string[]
function Undo:outdate(paths)
  fs.write(self.folder .. "/outdated", listed(paths))
end

--- Puts the files back now. It can be done again.
function Undo:restore()
  os.execute(text.command({ "setsid", "-w", "sh", self.folder .. "/restore" })) -- Out of reach of Ctrl-C.
end

--- Leaves the files as they now are.
function Undo:cancel()
  if io.type(self.lock) == "file" then
    fs.remove(self.folder)
    self.lock:close()
  end
end

function Undo:close()
  if io.type(self.lock) == "file" then
    self:restore()
  end
  self:cancel()
end
Undo.__close = Undo.close

return Undo
