--- The REPL's commands that look inside a state: what the last step has changed, and where the bytes are.
local check = require("lope.util.check")
local diff = require("lope.repl.diff")
local errors = require("lope.util.errors")
local images = require("lope.repl.images")
local lists = require("lope.util.lists")
local registry = require("lope.repl.registry")
local text = require("lope.util.text")

local define = registry.define

---@param env lope.Env
---@return string[]
local function function_names(env)
  return lists.keys(errors.protect(env.observe, env, "SizeByFunction") or {})
end

--- The state before the last step or change of settings. For a loaded result it has no settings.
---@param env lope.Env
---@return lope.Env
local function earlier(env)
  local before = env:fork()
  if not before:undo() then
    before:close()
    errors.misuse("there is no step to show yet")
  end
  if env.configuration and not before.configuration then
    before:configure({})
  end
  return before
end

define("diff", "[asm|ir] [FUNCTION]", "show what the last step changed in the IR or the assembly", function(env, ...)
  local first, second = ...
  local kind, only = first, second
  if kind ~= "asm" and kind ~= "ir" then
    kind, only = second or "ir", first
  end
  if kind ~= "asm" and kind ~= "ir" then
    errors.misuse("diff shows asm or ir, not '%s'", first)
  end
  if env.name == "image" and (first == "ir" or second == "ir") then
    errors.misuse("a linked image has no IR; try diff asm")
  end
  local name = (kind == "asm" or not env.observation_spaces.Ir) and "Assembly" or "Ir"
  local before <close> = earlier(env)
  local old, new = diff.read(before:observe(name), only), diff.read(env:observe(name), only)
  if only and not old.lines[1] and not new.lines[1] then
    local owners = lists.difference(diff.read(env:observe(name)).owners, { "" })
    check.unknown("function", only, lists.keys(lists.index(owners)))
  end
  diff.show(diff.hunks(old, new))
end, function(env)
  return lists.join({ "asm", "ir" }, function_names(env))
end)

define("sizes", "[FUNCTION]", "show the bytes of each function, or of one", function(env, only)
  local sizes = env:observe("SizeByFunction")
  if only and not sizes[only] then
    check.unknown("function", only, lists.keys(sizes))
  end
  local names = lists.sort_by(only and { only } or lists.keys(sizes), function(name)
    return -sizes[name]
  end)
  local rows = lists.map(names, function(name)
    return { sizes[name], name }
  end)
  local totals = env.name == "image" and images.totals(env)
    or { { env:observe("size"), "the whole object, with its data" } }
  print(text.columns(lists.join(rows, only and {} or totals), "r"))
end, function_names)
