--- An HTTP server on loopback that misbehaves on request: lope http_server.lua FOLDER
---
--- /FAULT/FILE serves FOLDER/FILE. It writes FOLDER/port, and a line a request to FOLDER/requests.
local socket = require("socket")

local folder, seen, held = arg[1], {}, {}
local server = assert(socket.bind("127.0.0.1", 0))
local log = assert(io.open(folder .. "/requests", "a"))
require("lope.util.fs").write(folder .. "/port", tostring(select(2, server:getsockname())))

local function serve(client)
  local target, from = (client:receive() or ""):match("^GET (%S+)"), 0
  repeat
    local line = client:receive()
    from = math.tointeger((line or ""):match("^Range: bytes=(%d+)")) or from
  until not line or line == ""
  log:write(("%s %d %.3f\n"):format(target, from, socket.gettime())):flush()
  local fault, name = (target or ""):match("([^/]+)/([^/]+)$")
  local file <close> = name and io.open(folder .. "/" .. name, "rb")
  seen[target or ""] = (seen[target or ""] or 0) + 1
  local first = seen[target or ""] == 1

  local function reply(status, headers, body, length)
    client:send(
      ("HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %d\r\n%s\r\n%s"):format(
        status,
        length or #body,
        headers,
        body
      )
    )
  end
  if not file or fault == "missing" then
    return reply("404 Not Found", "", "")
  elseif fault == "redirect" or fault == "to-file" then
    return reply(
      "302 Found",
      ("Location: %s/%s\r\n"):format(fault == "redirect" and "/plain" or "file://" .. folder, name),
      ""
    )
  elseif first and (fault == "busy" or fault == "error") then
    return reply(
      fault == "busy" and "429 Too Many Requests" or "503 Unavailable",
      fault == "busy" and "Retry-After: 1\r\n" or "",
      ""
    )
  end
  local body = file:read("a")
  if first and (fault == "cut" or fault == "restart" or fault == "no-ranges" or fault == "stall") then
    reply("200 OK", "", body:sub(1, fault == "stall" and 0 or #body // 2), #body)
    held[client] = fault == "stall" or nil
    if fault == "restart" then
      local _, port = server:getsockname()
      server:close()
      client:close()
      socket.sleep(0.5)
      server = assert(socket.bind("127.0.0.1", port))
    end
  elseif from > 0 and fault ~= "no-ranges" then
    reply(
      "206 Partial Content",
      ("Content-Range: bytes %d-%d/%d\r\n"):format(from, #body - 1, #body),
      body:sub(from + 1)
    )
  else
    socket.sleep(fault == "slow" and 0.5 or 0)
    reply("200 OK", "", fault == "corrupt" and body:reverse() or body)
  end
end

while true do
  local client = server:accept()
  client:settimeout(10)
  serve(client)
  if not held[client] then
    client:close()
  end
end
