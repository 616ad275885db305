--- What a tuner that is a file may load: the modules and data of its own pack, and nothing outside it.
--- The sandbox and a trusted run both use this, so a tuner behaves alike in the two.
local Random = require("lope.util.random")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local stats = require("lope.util.stats")
local text = require("lope.util.text")

--- Gives the contents of a file of the pack, or nil if it has none such.
---@alias lope.PackReader fun(path: string): string?

local bundle = {}

local LARGEST_FILE = 64 << 20

--- The pack that a tuner's file is in, or else that file's folder.
---@param path string
---@return string
local function root_of(path)
  local folder = fs.folder(fs.absolute(path))
  return fs.kind(folder .. "/../dataset.lua") and fs.folder(folder) or folder
end

---@param root string
---@return lope.PackReader
function bundle.reader(root)
  local top = (core.real_path(root) or root):gsub("/?$", "/")
  return function(path)
    local real = type(path) == "string" and fs.stays_inside(path) and (core.real_path(top .. path) or top .. path)
    if not real or real:sub(1, #top) ~= top then
      return errors.fail("'%s' is outside the pack", tostring(path))
    end
    return fs.kind(real) == "file" and fs.read_at_most(real, LARGEST_FILE) or nil
  end
end

--- Gives a tuner's globals a `require` that looks in the pack, and `lope.pack`.
---@param globals table
---@param read lope.PackReader
---@param whole table? All of `lope`, for a tuner that is trusted. Its `require` then looks elsewhere too.
function bundle.equip(globals, read, whole)
  local pack = {}
  function pack.read(path)
    return read(path) or error(("the pack has no file '%s'"):format(path), 2)
  end
  local lope = setmetatable({ pack = pack }, {
    __index = whole or {
      version = core.version,
      json = { encode = json.api.encode, decode = json.api.decode },
      random = Random.new,
      geomean = stats.geomean,
    },
  })
  local loaded = { lope = lope }
  globals.lope = lope
  function globals.require(name)
    if loaded[name] ~= nil then
      return loaded[name]
    end
    local stem = tostring(name):gsub("%.", "/")
    for _, path in ipairs({ stem .. ".lua", stem .. "/init.lua", "tuners/" .. stem .. ".lua" }) do
      local source = fs.stays_inside(path) and read(path)
      if source then
        loaded[name] = text.load(source, path, globals)(name) or {}
        return loaded[name]
      end
    end
    if whole then
      return require(name)
    end
    error(("the pack has no module '%s', and others are not available in the sandbox"):format(name), 2)
  end
end

--- Runs a trusted tuner's file. `math.random` is seeded for each search, as it is in the sandbox.
---@param path string
---@return any declaration
function bundle.run(path)
  local globals = setmetatable({}, { __index = _G })
  bundle.equip(globals, bundle.reader(root_of(path)), require("lope"))
  local declaration = fs.run_lua(path, globals)
  if type(declaration) ~= "table" or type(declaration.run) ~= "function" then
    return declaration
  end
  return lists.merge(declaration, {
    run = function(env, run)
      math.randomseed(run.seed)
      return declaration.run(env, run)
    end,
  })
end

return bundle
