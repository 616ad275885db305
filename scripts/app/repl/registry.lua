--- The REPL's short commands, by name. Each works on the global `env`, as Lua typed at the prompt may too.
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.ReplCommand
---@field name string
---@field usage string Its arguments, as words. One that holds "..." stands for any number.
---@field summary string
---@field run fun(env: lope.Env, ...: string)
---@field completes (fun(env: lope.Env, typed: string): string[])?

local registry = {}

---@type lope.ReplCommand[]|table<string, lope.ReplCommand>
registry.commands = {}

---@param names string Its own, then CompilerGym's for the same thing.
---@param usage string
---@param summary string
---@param run fun(env: lope.Env, ...: string)
---@param completes (fun(env: lope.Env, typed: string): string[])?
function registry.define(names, usage, summary, run, completes)
  local command = { name = names:match("%S+"), usage = usage, summary = summary, completes = completes }
  function command.run(env, ...)
    local words = text.words(usage)
    if select("#", ...) > #words and not usage:find("...", 1, true) then
      local extra = select(#words + 1, ...)
      errors.misuse("%s takes %s; '%s' is one too many", command.name, words[1] and usage or "no argument", extra)
    elseif not ... and usage:find("^%u") and command.name ~= "benchmark" then
      errors.misuse("%s needs %s", command.name, usage)
    end
    run(env, ...)
  end
  table.insert(registry.commands, command)
  for name in names:gmatch("%S+") do
    registry.commands[name] = command
  end
end

--- An argument that counts something. The default is 1.
---@param word string?
---@return integer
function registry.count_of(word)
  local found = math.tointeger(tonumber(word or "1"))
  if not found or found < 1 then
    return errors.misuse("expected a whole number from 1, not '%s'", word)
  end
  return found
end

--- Completes the name of a file.
---@param _ lope.Env
---@param typed string
---@return string[]
function registry.file_names(_, typed)
  local folder = typed:match("^.*/") or ""
  return lists.map(fs.list(folder == "" and "." or folder), function(name)
    return folder .. name .. (fs.kind(folder .. name) == "directory" and "/" or "")
  end)
end

return registry
