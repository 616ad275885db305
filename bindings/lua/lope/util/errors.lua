--- Errors, which are values with a kind.
---
--- Scripts compare what they catch with `==` and call string functions on it, so they must get a string.
--- `errors.raise` therefore looks at who is waiting. If only Lope's code stands between it and one of the
--- catchers in this file, it raises the lope.Error. Otherwise it raises the message, and notes what that
--- stands for, so that the error is itself again if the script lets it pass or raises it anew.
local core = require("lope.core")

--- "failure": the input or the machine is at fault. "misuse": the caller is. "interrupt": a signal
--- came. "stop": a search's budget is spent. "bug": Lope did not raise it on purpose.
---@alias lope.ErrorKind "failure"|"misuse"|"interrupt"|"stop"|"bug"

---@class lope.Error
---@field kind lope.ErrorKind
---@field message any What was raised: a string, unless the kind is "bug".
local Error = {}

function Error:__tostring()
  return tostring(self.message)
end

local errors = {}

local INTERRUPTED = "interrupted" -- The signal handler raises this as a string.
local EXIT_STATUSES = { failure = 1, misuse = 2 }

--- The errors that have lately gone to scripts, by their messages.
local recent, older, recent_count = {}, {}, 0
local MOST_RECENT = 4096

--- How far down the stack a catcher is looked for. Reading a frame takes longer the deeper it is.
local MOST_FRAMES = 200

--- The coroutines that `errors.resume` is running.
local is_resumed_here = setmetatable({}, { __mode = "k" })

--- The sandbox takes `debug` away, and a script may replace the others.
local debug, pcall, xpcall = debug, pcall, xpcall

--- Where the modules of the package are, as Lua names the source of a function.
local PACKAGE = debug.getinfo(1, "S").source:match("^(.*)util.errors%.lua$")

--- Whether a frame of the stack is in one of Lope's own modules.
---@param frame debuginfo
---@return boolean
function errors.is_ours(frame)
  return frame.source:sub(1, #PACKAGE) == PACKAGE
end

--- The line outside Lope that the running call came from, as "file:line: ".
---@return string
local function caller()
  for level = 2, 60 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      break
    end
    if frame.currentline > 0 and not errors.is_ours(frame) then
      return ("%s:%d: "):format(frame.short_src, frame.currentline)
    end
  end
  return ""
end

--- Whether what the running code raises would reach a catcher in this file, and no script on its way.
---@return boolean
local function stays_inside()
  for level = 2, MOST_FRAMES do
    local frame = debug.getinfo(level, "Sf")
    if not frame then
      return is_resumed_here[coroutine.running()] == true
    elseif frame.func == pcall or frame.func == xpcall then
      local catcher = (debug.getinfo(level + 1, "f") or {}).func
      return catcher == errors.catch or catcher == errors.trace
    elseif frame.what ~= "C" and not errors.is_ours(frame) then
      return false
    end
  end
  return false
end

---@param kind lope.ErrorKind
---@param message any
---@return lope.Error
local function new(kind, message)
  return setmetatable({ kind = kind, message = message }, Error)
end

--- The error that a raised value is, or stands for.
---@param raised any
---@return lope.Error
function errors.classify(raised)
  if getmetatable(raised) == Error then
    return raised
  elseif raised == INTERRUPTED and core.signal() then
    return new("interrupt", raised)
  end
  return recent[raised] or older[raised] or new("bug", raised)
end

---@param caught lope.Error Or any table with its fields.
---@return any never
function errors.raise(caught)
  caught = getmetatable(caught) == Error and caught or new(caught.kind, caught.message)
  if stays_inside() then
    error(caught)
  elseif caught.kind ~= "bug" then
    if recent_count == MOST_RECENT then
      recent, older, recent_count = {}, recent, 0
    end
    recent[caught.message], recent_count = caught, recent_count + 1
  end
  error(caught.message, 0)
end

--- The input or the machine is at fault.
---@param format string
---@return any never
function errors.fail(format, ...)
  return errors.raise(new("failure", format:format(...)))
end

--- The caller is at fault.
---@param format string
---@return any never
function errors.misuse(format, ...)
  return errors.raise(new("misuse", caller() .. format:format(...)))
end

--- A signal has come.
function errors.interrupt()
  errors.raise(new("interrupt", INTERRUPTED))
end

--- Ends a tuner that asks for more when its budget is spent.
function errors.stop()
  errors.raise(new("stop", "the budget is spent"))
end

--- The command's exit status for a failure or a misuse; nil for any other kind.
---@param caught lope.Error
---@return integer?
function errors.exit_status(caught)
  return EXIT_STATUSES[caught.kind]
end

--- The misuse, if the error being handled came from calling one of Lope's methods with a dot.
---@param thread thread? One that has failed; by default the running one.
---@return lope.Error?
function errors.missing_colon(thread)
  thread = thread or coroutine.running()
  for level = 0, 60 do
    local frame, from = debug.getinfo(thread, level, "Sn"), debug.getinfo(thread, level + 1, "Sl")
    if not from then
      break
    end
    local first, self = debug.getlocal(thread, level, 1)
    local is_method = first == "self" and frame.namewhat == "field" and errors.is_ours(frame)
    if is_method and not errors.is_ours(from) and (type(self) ~= "table" or self[frame.name] == nil) then
      local message = ("%s:%d: write ':%s(...)', with a colon"):format(from.short_src, from.currentline, frame.name)
      return new("misuse", message)
    end
  end
end

--- As `assert`, for a call that returns nil and a message on an expected failure.
---@generic T
---@param value T?
---@param message any?
---@return T
function errors.expect(value, message)
  if not value then
    errors.fail("%s", message)
  end
  return value
end

local function classified(ok, ...)
  if ok then
    return true, ...
  end
  return false, errors.classify((...))
end

--- As `pcall`, but what it catches is a lope.Error.
---@param action function
---@return boolean ok
---@return any ...
function errors.catch(action, ...)
  return classified(pcall(action, ...))
end

--- As `catch`, but `explain` sees the error while the stack that raised it still stands, and may
--- give another in its place.
---@param action function
---@param explain fun(caught: lope.Error): lope.Error
---@return boolean ok
---@return any ...
function errors.trace(action, explain, ...)
  return classified(xpcall(action, function(raised)
    local caught = explain(errors.classify(raised))
    return new(caught.kind, caught.message)
  end, ...))
end

local function resumed(thread, ...)
  is_resumed_here[thread] = nil
  return classified(...)
end

--- As `coroutine.resume`, but what it catches is a lope.Error.
---@param thread thread
---@return boolean ok
---@return any ...
function errors.resume(thread, ...)
  is_resumed_here[thread] = true
  return resumed(thread, coroutine.resume(thread, ...))
end

local function unless_interrupted(ok, result, ...)
  if not ok and (result.kind == "interrupt" or result.kind == "stop") then
    errors.raise(result)
  end
  return ok, result, ...
end

--- As `catch`, but an interrupt or the end of a budget goes on up.
---@param action function
---@return boolean ok
---@return any ...
function errors.try(action, ...)
  return unless_interrupted(errors.catch(action, ...))
end

--- Calls `action` and turns an expected failure into nil and a message.
---@param action function
---@return any
---@return any
function errors.protect(action, ...)
  local ok, result, more = errors.catch(action, ...)
  if ok then
    return result, more
  elseif result.kind ~= "failure" then
    errors.raise(result)
  end
  return nil, result.message
end

--- For loops that wait inside coroutines, which the signal handler cannot reach.
function errors.check_interrupt()
  if core.is_aborting() then
    errors.interrupt()
  end
end

local warned = {}

--- Warns once for each text.
---@param format string
function errors.warn(format, ...)
  local text = format:format(...)
  if not warned[text] then
    warned[text] = true
    io.stderr:write("lope: warning: ", text, "\n")
  end
end

--- Closes a coroutine, and warns if one of its `<close>` variables fails.
---@param thread thread
---@param caught lope.Error? What the coroutine has died of, which closing it gives again.
function errors.close(thread, caught)
  local ok, closing = classified(coroutine.close(thread))
  if not ok and closing.kind ~= "interrupt" and not (caught and rawequal(caught.message, closing.message)) then
    errors.warn("could not clean up: %s", closing)
  end
end

--- Warns once for each name, at the line that used it.
---@param name string
---@param advice string
function errors.deprecated(name, advice)
  if not warned[name] then
    warned[name] = true
    io.stderr:write(("lope: warning: %s%s is deprecated; %s\n"):format(caller(), name, advice))
  end
end

--- A value for `<close>` that calls `action` when its scope ends.
---@param action function
---@return table
function errors.defer(action)
  return setmetatable({}, { __close = action })
end

return errors
