--- Starts http_server.lua, and makes archives for it to serve.
local h = require("spec.support")

local web = {}

--- For child processes: a proxy in the environment must not stand between them and loopback.
web.NO_PROXY = "no_proxy=127.0.0.1"

function web.start()
  local folder = h.folder()
  local handle = h.start(folder, { h.root .. "/spec/support/http_server.lua", folder }, { timeout = 1200 })
  h.wait_until(function()
    return h.exists(folder .. "/port")
  end)
  local server = { folder = folder, handle = handle, base = "http://127.0.0.1:" .. h.read(folder .. "/port") }

  --- The requests for one target: where each asked to start, and when.
  function server.requests(target)
    local list = {}
    for asked, from, time in h.read(folder .. "/requests"):gmatch("(%S+) (%d+) (%S+)\n") do
      list[#list + 1] = asked == target and { from = tonumber(from), time = tonumber(time) } or nil
    end
    return list
  end
  return server
end

function web.sha256(path)
  return h.output({ "sha256sum", path }):match("%x+")
end

--- A tar file, entry by entry, with whatever names and types are asked for.
---@param entries { name: string, type: string?, link: string?, contents: string?, size: integer? }[]
function web.tar(entries)
  local blocks = {}
  for _, entry in ipairs(entries) do
    local contents = entry.contents or ""
    local before =
      string.pack("c100c8c8c8c12c12", entry.name, "0000644", "0", "0", ("%011o"):format(entry.size or #contents), "0")
    local after = string.pack("c1c100c6c2c247", entry.type or "0", entry.link or "", "ustar", "00", "")
    local sum = 8 * 32
    for character in (before .. after):gmatch(".") do
      sum = sum + character:byte()
    end
    blocks[#blocks + 1] = before .. ("%06o\0 "):format(sum) .. after .. contents .. ("\0"):rep(-#contents % 512)
  end
  return table.concat(blocks) .. ("\0"):rep(1024)
end

return web
