--- help(x). A function's help is the comment above it, so the two cannot drift apart.
local descriptions = require("lope.llvm.descriptions")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local show = require("lope.repl.show")
local text = require("lope.util.text")

local help = {}

--- The names that can follow a dot or a colon, through metatables and lazy fields.
---@param value any
---@return string[]
function help.fields(value)
  local names, seen = {}, {}
  local function add(holder)
    if type(holder) ~= "table" or seen[holder] then
      return
    end
    seen[holder] = true
    for key in next, holder do
      names[type(key) == "string" and key:match("^%a[%w_]*$") or ""] = true
    end
    local meta = getmetatable(holder)
    if type(meta) == "table" then
      add(meta.names)
      add(meta.by_name)
      add(meta.__index)
      if type(meta.__index) == "function" and not meta.by_name then
        add(meta)
      end
      add(rawget(holder, "unwrapped"))
    end
  end
  add(type(value) == "string" and string or value)
  names[""] = nil
  return lists.keys(names)
end

--- The declaration of a Lua function, and the lines of the comment above it.
---@param action function
---@return string? signature
---@return string[] comment
local function documentation(action)
  local about, lines, comment = debug.getinfo(action, "S"), {}, {}
  for line in (about.source:find("^@") and errors.protect(fs.read, about.source:sub(2)) or ""):gmatch("([^\n]*)\n") do
    lines[#lines + 1] = line
  end
  local at = about.linedefined - 1
  while (lines[at] or ""):find("^%s*%-%-%-") do
    local line = lines[at]:gsub("^%s*%-%-%- ?", ""):gsub("^@param ", "  "):gsub("^@return ", "  returns ")
    table.insert(comment, 1, line)
    at = at - 1
  end
  return lines[about.linedefined] and lines[about.linedefined]:gsub("^.-function ", ""), comment
end

local function about_table(value)
  local rows = lists.gather(help.fields(value), function(name)
    local field = value[name]
    if type(field) ~= "function" then
      return { name, type(field) }
    end
    local comment = table.concat(select(2, documentation(field)), " ")
    if not comment:find("@private") and not comment:find("Internal%.") then
      return { name, comment:match("^%u.-%.%f[ \0]") or "function" } -- Its first sentence.
    end
  end)
  return text.columns(rows)
end

---@param name string
---@param env lope.Env
local function about_name(name, env)
  local space, position = env.observation_spaces[name] or env.reward_spaces[name], env.action_space.positions[name]
  if type(space) == "table" then
    local labels = space.labels and table.concat(space.labels, " ")
    return space.unsupported or (name .. " " .. show(lists.merge(space, { labels = labels })))
  elseif position then
    local pipeline = env.action_space.texts[position]
    local effect = descriptions.pipeline(pipeline)
    local said = ("%s is action %d of %s, and runs %s"):format(name, position, env.action_space.name, pipeline)
    return effect and ("%s\nIt %s."):format(said, effect) or said
  end
  local parameter = (name:find("[:-]") or env.name ~= "llvm") and env.parameters and env.parameters:find(name)
  if parameter then
    local sentence = env.parameters:describe(name, (env.configuration or {})[name]) or ""
    return ("%s takes %s. %s"):format(name, require("lope.parameters").range(parameter), sentence)
  elseif descriptions.edit(name) or descriptions.pipeline(name) then
    return ("%s: %s"):format(name, descriptions.edit(name) or ("It %s."):format(descriptions.pipeline(name)))
  end
  for _, tuner in ipairs(lope.tuners()) do
    if tuner.name == name then
      return ("the tuner %s: %s"):format(name, tuner.description)
    end
  end
  return ("There is no help on '%s'. Try help, help(lope) or help(env)."):format(name)
end

---@param value any A function, a table, or the name of an action, a space or a tuner.
---@param env lope.Env
---@return string
function help.about(value, env)
  if type(value) == "function" then
    local signature, comment = documentation(value)
    return signature and table.concat(lists.join({ signature }, comment), "\n") or "a function with no documentation"
  elseif type(value) == "table" then
    return about_table(value)
  end
  return type(value) == "string" and about_name(value, env) or "a " .. type(value)
end

return help
