--- Finds an environment's compiler by its name, its file or its declaration. The built-in ones are the
--- modules in lope/environments/, and the shared libraries in lib/lope/backends.
local Env = require("lope.env")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local rebuild = require("lope.rebuild")

--- What a module in lope/environments/ returns.
---@class lope.Registration
---@field module string It has `OPTIONS`, and `compiler(options, declaration, path)`.
---@field declaration string? The module that returns its declaration, where it is written as a user's would be.
---@field order integer Its place in lists.
---@field ids table<string, table>? Other names for it, each with options of lope.make.

--- How to make one environment.
---@class lope.Found
---@field module string
---@field declaration any
---@field path string? The Lua file or the library that it is in.
---@field options table

local environments = { DEFAULT = "llvm" }

---@type table<string, lope.Registration>?
local registered

---@return table<string, lope.Registration>
local function registry()
  if not registered then
    registered = {}
    local folder = package.searchpath("lope.environments", package.path):gsub("%.lua$", "")
    for _, file in ipairs(fs.list(folder)) do
      local name = file:gsub("%.lua$", "")
      registered[name] = require("lope.environments." .. name)
    end
  end
  return registered
end

--- The names of the installed shared libraries, less the one that leads back to Lua.
---@return string[]
local function backends()
  local names = lists.map(fs.list(core.prefix .. "/lib/lope/backends"), function(file)
    return (file:gsub("%.so$", ""))
  end)
  return lists.difference(names, { "lua" })
end

--- The built-in environments, then the installed backends, then the other names for the first.
---@return string[]
function environments.names()
  local ids = {}
  for _, registration in pairs(registry()) do
    ids = lists.merge(ids, registration.ids or {})
  end
  local names = lists.sort_by(lists.keys(registry()), function(name)
    return registry()[name].order
  end)
  return lists.join(names, backends(), lists.keys(ids))
end

---@param name any
---@return boolean
function environments.is_built_in(name)
  return registry()[name] ~= nil
end

--- Whether a name alone finds an environment: it is built in, or an installed backend.
---@param name string
---@return boolean
function environments.is_installed(name)
  return environments.is_built_in(name) or lists.index(backends())[name] ~= nil
end

--- The built-in environment that an id stands for, with the options that the id sets.
---@param id string
---@return string? name
---@return table? options
function environments.expand(id)
  for name, registration in pairs(registry()) do
    if name == id or (registration.ids or {})[id] then
      return name, (registration.ids or {})[id] or {}
    end
  end
end

---@param name string|table
---@return lope.Found
local function find(name)
  local declaration, path = name, nil
  if type(name) ~= "table" then
    name = tostring(name)
    local built_in, options = environments.expand(name)
    if built_in then
      local registration = registry()[built_in]
      local declared = registration.declaration and require(registration.declaration)
      return { module = registration.module, declaration = declared, options = options }
    elseif name:find("%.so$") then
      return { module = "lope.native", declaration = fs.absolute(name), path = name, options = {} }
    elseif name == "lua" or lists.index(backends())[name] then
      return { module = "lope.native", declaration = name, options = {} }
    elseif not name:lower():find("%.lua$") then
      for _, file in ipairs({ name .. ".lua", name .. ".so" }) do
        if fs.kind(file) then
          errors.misuse("unknown environment '%s'; did you mean the file '%s'?", name, file)
        end
      end
      check.unknown("environment", name, environments.names())
    end
    declaration, path = fs.run_lua(name), name
  end
  local is_stepwise = type(declaration) == "table" and (declaration.step or declaration.actions)
  local module = is_stepwise and "lope.scripted" or "lope.flags.custom"
  return { module = module, declaration = declaration, path = path, options = {} }
end

--- Whether a built-in environment takes this option of lope.make.
---@param name any
---@param option string
---@return boolean
function environments.accepts(name, option)
  local registration = registry()[environments.expand(name) or ""]
  return registration ~= nil and require(registration.module).OPTIONS[option] ~= nil
end

--- Makes an environment. Nothing is compiled until it is first used.
---@param name string|table|nil A name, the path of a Lua file or a backend, or what a Lua file returns.
---@param options table?
---@return lope.Env
function environments.make(name, options)
  if type(options or {}) ~= "table" then
    errors.misuse("lope.make: the options must be a table")
  end
  local found = find(name or environments.DEFAULT)
  local kind = require(found.module)
  options = lists.merge(found.options, options or {})
  check.fields(options, lists.merge(Env.EPISODE_OPTIONS, { jobs = "count?" }, kind.OPTIONS), "lope.make")
  options.jobs = math.tointeger(options.jobs) or core.cores()
  if options.jobs > 1024 then
    errors.misuse("at most 1024 jobs can run at once, not %d", options.jobs)
  end
  local function make_compiler(defaults)
    local given = lists.merge(rebuild.pick(defaults, kind.OPTIONS), options)
    local compiler = kind.compiler(given, found.declaration, found.path)
    local deciding = rebuild.pick(lists.merge(given, compiler.options or {}), rebuild.OPTIONS)
    deciding.level = deciding.level ~= kind.LEVEL and deciding.level or nil
    return compiler, deciding
  end
  local compiler, deciding = make_compiler({})
  local any_language = compiler.any_language or found.module == "lope.scripted"
  local env = Env.new(compiler, options, function(given, source)
    return require("lope.datasets.resolve")(given, false, any_language, source)
  end)
  env.options, env.remake = deciding, not compiler.project and make_compiler or nil
  env.origin = found.path and fs.absolute(found.path)
  return env
end

return environments
