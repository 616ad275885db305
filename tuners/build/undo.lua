--- Puts the user's files back, however a run ends. A shell script does it: Lope runs the script when
--- it is done, and a guardian that waits for Lope's lock runs it if Lope is killed.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

--- A file to put back.
---@class lope.Saved
---@field path string
---@field is_fresh boolean? It gets a new time stamp, so that whatever was made from a trial is made again.
---@field source string? If this is saved meanwhile, the file is out of date and is removed instead.

---@class lope.Undo
---@field private folder string
---@field private lock file*
local Undo = {}
Undo.__index = Undo

--- The pause lets the commands that Lope started die first.
local GUARDIAN = [[setsid flock "$0/lock" sh -c 'sleep 0.2; sh "$0/restore" && rm -rf "$0"' "$0" <&- >&- 2>&- &]]

--- $1 is the copy, $2 the file, $3 its source and $4 "touch" or "true".
local PUT_BACK = [[
put_back() {
  if [ ! -e "$1" ] || [ -n "$(find "$3" -newer "$1" 2>&-)" ]; then rm -f "$2"; return; fi
  if cmp -s "$1" "$2" && [ "$4" = true ]; then return; fi
  cp -p "$1" "$2.lope" && mv -f "$2.lope" "$2" && "$4" "$2"
}
]]

--- Saves files as they are now. One that is absent will be removed.
---@param files lope.Saved[]
---@return lope.Undo
function Undo.new(files)
  local folder = fs.make_folder(("%s/undo/%s-%d"):format(fs.home("cache"), core.host_name(), core.pid()))
  local self = setmetatable({ folder = folder, lock = errors.expect(fs.try_lock(folder .. "/lock")) }, Undo)
  local saving, restoring = { "set -e" }, { PUT_BACK }
  for i, file in ipairs(files) do
    local copy = ("%s/%d"):format(folder, i)
    if fs.kind(file.path) then
      table.insert(saving, text.command({ "cp", "-p", file.path, copy }))
    end
    table.insert(
      restoring,
      text.command({ "put_back", copy, file.path, file.source or copy, file.is_fresh and "touch" or "true" })
    )
  end
  process.output({ "sh" }, { input = table.concat(saving, "\n") })
  fs.write(folder .. "/restore", table.concat(lists.join(restoring, { "true\n" }), "\n"))
  os.execute(text.command({ "sh", "-c", GUARDIAN, folder }))
  return self
end

function Undo:__close()
  os.execute(text.command({ "setsid", "-w", "sh", self.folder .. "/restore" })) -- Out of reach of Ctrl-C.
  fs.remove(self.folder)
  self.lock:close()
end

return Undo
