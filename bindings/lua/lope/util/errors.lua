--- Errors, and their classes. Scripts catch plain strings, so that is what is raised; Lope's own code
--- catches with `errors.try`, which gives the lope.Error that a string stands for.
local core = require("lope.core")

--- "failure": the input or the machine is at fault. "misuse": the caller is. "interrupt": a signal
--- came. "stop": a search's budget is spent. "bug": Lope did not raise it on purpose.
---@alias lope.ErrorKind "failure"|"misuse"|"interrupt"|"stop"|"bug"

---@class lope.Error
---@field kind lope.ErrorKind
---@field message any What was raised: a string, unless the class is "bug".

local errors = {}

local INTERRUPTED, STOPPED = "interrupted", "the budget is spent" -- The signal handler raises the first too.
local FIXED = { [INTERRUPTED] = "interrupt", [STOPPED] = "stop" }
local EXIT_STATUSES = { failure = 1, misuse = 2 }

--- The classes of the messages raised lately, so that one keeps its class when a script raises it again.
local recent, older, recent_count = {}, {}, 0
local MOST_RECENT = 4096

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

---@param caught lope.Error
local function remember(caught)
  if recent_count == MOST_RECENT then
    recent, older, recent_count = {}, recent, 0
  end
  recent[caught.message], recent_count = caught.kind, recent_count + 1
end

--- The error that a raised value stands for.
---@param raised any
---@return lope.Error
function errors.classify(raised)
  return { kind = FIXED[raised] or recent[raised] or older[raised] or "bug", message = raised }
end

---@param caught lope.Error
---@return any never
function errors.raise(caught)
  if EXIT_STATUSES[caught.kind] then
    remember(caught)
  end
  error(caught.message, 0)
end

--- The input or the machine is at fault.
---@param format string
---@return any never
function errors.fail(format, ...)
  return errors.raise({ kind = "failure", message = format:format(...) })
end

--- The caller is at fault.
---@param format string
---@return any never
function errors.misuse(format, ...)
  return errors.raise({ kind = "misuse", message = caller() .. format:format(...) })
end

--- A signal has come.
function errors.interrupt()
  error(INTERRUPTED, 0)
end

--- Ends a tuner that asks for more when its budget is spent.
function errors.stop()
  error(STOPPED, 0)
end

--- The command's exit status for a failure or a misuse; nil for any other class.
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
      return { kind = "misuse", message = message }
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
