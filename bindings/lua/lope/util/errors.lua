--- Errors are plain strings. The last one raised on purpose is remembered, so that the command
--- line can print it without a traceback and choose its exit status.
local core = require("lope.core")

local errors = {}

local last_message, last_status

local function is_ours(frame)
  return frame.source:find("/share/lua/5.4/lope/", 1, true) or frame.source:find("/share/lope/commands/", 1, true)
end

--- The line outside Lope that the running call came from, as "file:line: ".
---@return string
local function caller()
  for level = 2, 60 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      break
    end
    if frame.currentline > 0 and not is_ours(frame) then
      return ("%s:%d: "):format(frame.short_src, frame.currentline)
    end
  end
  return ""
end

---@param status integer
---@param message any
---@return any never So that a call can end an `or`.
function errors.raise(status, message)
  last_message, last_status = message, status
  error(message, 0)
end

--- The input or the machine is at fault.
---@param format string
---@return any never
function errors.fail(format, ...)
  return errors.raise(1, format:format(...))
end

--- The caller is at fault.
---@param format string
---@return any never
function errors.misuse(format, ...)
  return errors.raise(2, caller() .. format:format(...))
end

--- Says so if the error being handled came from calling one of Lope's methods with a dot.
---@param thread thread? One that has failed; by default the running one.
---@return string? message
function errors.missing_colon(thread)
  thread = thread or coroutine.running()
  for level = 0, 60 do
    local frame, from = debug.getinfo(thread, level, "Sn"), debug.getinfo(thread, level + 1, "Sl")
    if not from then
      break
    end
    local first, self = debug.getlocal(thread, level, 1)
    local is_method = first == "self" and frame.namewhat == "field" and is_ours(frame) and not is_ours(from)
    if is_method and (type(self) ~= "table" or self[frame.name] == nil) then
      last_message, last_status =
        ("%s:%d: write ':%s(...)', with a colon"):format(from.short_src, from.currentline, frame.name), 2
      return last_message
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

--- The exit status for an error raised by `fail` or `misuse`; nil for any other.
---@param message any
---@return integer?
function errors.status(message)
  return message == last_message and last_status or nil
end

--- As `pcall`, but an interrupt goes on up.
---@param action function
---@return boolean ok
---@return any ...
function errors.try(action, ...)
  local results = table.pack(pcall(action, ...))
  if not results[1] and results[2] == "interrupted" then
    error("interrupted", 0)
  end
  return table.unpack(results, 1, results.n)
end

--- Calls `action` and turns an expected failure into nil and a message.
---@param action function
---@return any
---@return any
function errors.protect(action, ...)
  local ok, result, more = errors.try(action, ...)
  if ok then
    return result, more
  elseif errors.status(result) ~= 1 then
    error(result, 0)
  end
  return nil, result
end

--- For loops that wait inside coroutines, which the signal handler cannot reach.
function errors.check_interrupt()
  if core.is_aborting() then
    error("interrupted", 0)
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
