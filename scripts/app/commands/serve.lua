--- lope serve: offers an environment to CompilerGym's client, over gRPC.
local cli = require("lope.cli")
local core = require("lope.core")
local environments = require("lope.environments")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

---@param address string
---@return string host "unix" for a socket's path.
---@return string port
local function split_address(address)
  local host, port = address:match("^%[?(.-)%]?:(%d+)$")
  if address:find("^unix:.") then
    return "unix", address:sub(#"unix:" + 1)
  elseif not host or host == "" or tonumber(port) > 65535 then
    errors.misuse("--listen takes HOST:PORT, such as 127.0.0.1:0, or unix:PATH; not '%s'", address)
  end
  return host, port
end

--- The backend that serves an environment, and whether loading a client's program there is harmless.
---@param name string
---@return string backend
---@return boolean takes_programs
local function backend_for(name)
  local env <close> = environments.make(name)
  if environments.expand(name) == "llvm" then
    return "llvm", true
  elseif name:find("%.so$") then
    return fs.absolute(name), true
  end
  -- An environment with parameters builds its programs, and a source can include any file.
  return "lua", env.origin ~= nil and env.compiler.any_language == nil
end

---@param argv string[]
return function(argv)
  local parser = cli.parser("serve", "Offers an environment to CompilerGym's client, over gRPC.")
  parser:option("--env", "llvm (the default), another name from `lope info`, FILE.lua or BACKEND.so.")
  parser:option("--listen", "HOST:PORT or unix:PATH. Default: 127.0.0.1 and a free port."):argname("<address>")
  parser:flag("--trust", "Let clients name files to read and commands to run.")
  parser:option("--jobs", "Compilations at once. Default: one for each core."):convert(cli.number("--jobs", "count"))
  parser:option("--max-sessions", "Default: 1024."):convert(cli.number("--max-sessions", "count"))
  parser
    :option("--session-timeout", "Seconds after which an idle session ends. Default: 1800.")
    :convert(cli.number("--session-timeout", "positive"))
  parser
    :option("--memory", "Megabytes for each compiler process. Default: 4096.")
    :convert(cli.number("--memory", "count"))
  local given = parser:parse(argv)
  local name, server = given.env or environments.DEFAULT, core.prefix .. "/lib/lope/lope-server"
  local host, port = split_address(given.listen or "127.0.0.1:0")
  if not fs.kind(server) then
    errors.fail("this Lope was built without its server, which needs nghttp2 and protobuf-c; see docs/install.md")
  end
  local backend, takes_programs = backend_for(name)
  local access = takes_programs and "programs" or "names" -- What a client may send.
  if given.trust then
    access = "trust"
  end
  local limits = {
    math.min(given.jobs or 0, 1024),
    given.max_sessions or 1024,
    given.session_timeout or 1800,
    math.min(given.memory or 4096, 1 << 40) << 20,
  }
  local _, why = core.exec(lists.join({ server, backend, name, host, port, access }, lists.map(limits, tostring)))
  errors.fail("cannot run %s", why)
end
