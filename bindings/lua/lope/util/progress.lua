--- Progress on standard error: one live line on a terminal, a plain line now and then elsewhere.
local core = require("lope.core")
local text = require("lope.util.text")

---@class lope.Progress
---@field private label string
---@field private is_closed boolean?
---@field private live boolean
---@field private due number
---@field private drawn boolean?
---@field package stage string? What `Progress.beat` repeats.
---@field package since number When that began.
local Progress = {}
Progress.__index = Progress

local BAR = 20

---@param label string
---@return lope.Progress
function Progress.new(label)
  local live = core.terminal_width(io.stderr) ~= nil and os.getenv("TERM") ~= "dumb"
  local due = core.clock() + (live and 0 or 1)
  return setmetatable({ label = text.printable(label), live = live, due = due }, Progress)
end

---@param fraction number? Nil when the end is not known.
---@param format string
function Progress:update(fraction, format, ...)
  local now = core.clock()
  if now < self.due then
    return
  end
  self.due = now + (self.live and 0.1 or 5)
  local filled = math.floor(math.min(fraction or 0, 1) * BAR + 0.5)
  local bar = self.live and ("[%s%s] "):format(("#"):rep(filled), ("-"):rep(BAR - filled))
    or ("%3d%% "):format(filled * 100 // BAR)
  local line = ("%s %s%s"):format(self.label, fraction and bar or "", format:format(...))
  if self.live then
    local cut = utf8.offset(line, core.terminal_width(io.stderr) or 80) or #line + 1
    io.stderr:write("\r", line:sub(1, cut - 1), "\27[K")
    self.drawn = true
  else
    io.stderr:write(line, "\n")
  end
end

--- The progress that is in a stage, if any is.
---@type lope.Progress?
local staged

--- Shows what is going on, and goes on showing it for as long as Lope waits for other processes.
---@param format string
function Progress:say(format, ...)
  if self.is_closed then
    return
  end
  local stage = format:format(...)
  self.since = stage == self.stage and self.since or core.clock()
  self.stage, staged = stage, self
  Progress.beat()
end

--- Shows the current stage again, with the time that it has taken so far.
function Progress.beat()
  if staged then
    local seconds = math.floor(core.clock() - staged.since)
    staged:update(nil, seconds >= 2 and "%s (%d s)" or "%s", staged.stage, seconds)
  end
end

function Progress:close()
  staged = staged ~= self and staged or nil
  self.is_closed = true
  if self.drawn then
    io.stderr:write("\r\27[K")
    self.drawn = false
  end
end
Progress.__close = Progress.close

return Progress
