--- Tells somebody that a long task has ended: by one mail, or by a Lua function.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local text = require("lope.util.text")

local notify = {}

--- A header's value, in RFC 2047's encoding where it is not plain ASCII.
local function header(value)
  value = text.printable(value):sub(1, 200)
  if not value:find("[\128-\255]") and not value:find("=?", 1, true) then
    return value
  end
  return "=?UTF-8?Q?"
    .. value:gsub("[^A-Za-z0-9]", function(character)
      return ("=%02X"):format(character:byte())
    end)
    .. "?="
end

---@param event { task: string, machine: string, outcome: string, details: string }
local function send_mail(event)
  local url, to = fs.variable("LOPE_SMTP_URL"), fs.variable("LOPE_MAIL_TO")
  if not url or not to then
    errors.fail("set LOPE_SMTP_URL and LOPE_MAIL_TO")
  end
  local from = fs.variable("LOPE_MAIL_FROM") or to
  if (to .. from):find("[%c<>]") then
    errors.fail("LOPE_MAIL_TO and LOPE_MAIL_FROM must be bare addresses")
  end
  local message = table.concat({
    "From: " .. from,
    "To: " .. to,
    "Subject: " .. header(("%s %s on %s"):format(event.task, event.outcome, event.machine)),
    "Date: " .. os.date("!%a, %d %b %Y %H:%M:%S +0000"),
    "MIME-Version: 1.0",
    "Content-Type: text/plain; charset=utf-8",
    "Content-Transfer-Encoding: 8bit",
    "",
    "Task: " .. text.printable(event.task),
    "Machine: " .. event.machine,
    "Outcome: " .. event.outcome,
    "",
    event.details:sub(1, 900):gsub("\r?\n", "\r\n") .. "\r\n",
  }, "\r\n")
  local user, password = fs.variable("LOPE_SMTP_USER"), fs.variable("LOPE_SMTP_PASSWORD")
  errors.expect(
    require("lope.transfer").send_mail(url, from, to, message, user, password, fs.variable("LOPE_SMTP_CA_FILE"))
  )
end

--- Calls `action`, which returns a result and a line about it, and then reports how it ended.
---@param how boolean|function|nil True for mail.
---@param task string
---@param action fun(): any, string, string? The last is an outcome other than "finished".
---@return any
function notify.around(how, task, action)
  if not how then
    return (action())
  end
  local ok, result, details, outcome = errors.catch(action)
  if core.signal() then
    outcome = "was interrupted"
  elseif not ok then
    outcome = "crashed"
  end
  local sent, why = pcall(how == true and send_mail or how --[[@as function]], {
    task = task,
    machine = core.host_name(),
    outcome = outcome or "finished",
    details = tostring(ok and details or result.message),
  })
  if not sent then
    errors.warn("could not send the notification: %s", why)
  end
  if not ok then
    errors.raise(result)
  end
  return result
end

return notify
