--- The datasets that this process knows: Lope's own, the packs added, and those that a script declares.
local Dataset = require("lope.datasets.dataset")
local Pack = require("lope.datasets.pack")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

local datasets, api = {}, {}
datasets.api = api

local BUILT_IN = core.prefix .. "/share/lope/datasets/"

---@type table<string, lope.Dataset>?
local known
local loaded = false

---@return table<string, lope.Dataset>
local function registry()
  if not known then
    known = {}
    for _, name in ipairs(fs.list(BUILT_IN)) do
      if name:find("%.lua$") then
        fs.run_lua(BUILT_IN .. name)
      else
        local pack = Pack.new(Pack.read(BUILT_IN .. name, true, name), BUILT_IN .. name, true)
        known[pack.name], pack.sort_order = pack, name == "starter-v0" and -2 or 0
        pack.keeps_sandbox = true
      end
    end
    for _, pack in ipairs(Pack.added()) do
      known[pack.name] = known[pack.name] or pack
    end
    loaded = true
  end
  return known
end

---@param dataset lope.Dataset
---@return lope.Dataset
local function register(dataset)
  registry()[dataset.name], dataset.from_script = dataset, loaded and dataset.kind ~= "pack"
  return dataset
end

---@class lope.FolderDataset: lope.Dataset
local Folder = Dataset.extend()

function Folder:root()
  return self.declaration.path
end

--- Declares the files under a folder as a dataset. So do the next two; a name that is declared
--- again is replaced.
---@param declaration table
---@return lope.Dataset
function api.folder(declaration)
  local self = Dataset.new(Folder, "folder", declaration, lists.merge(Dataset.FILE_FIELDS, { path = "string" }))
  self.declaration = lists.merge(declaration, { path = fs.absolute(fs.expand_home(declaration.path)) })
  if fs.kind(self:root()) ~= "directory" then
    errors.fail("%s: '%s' is not a folder", self.name, declaration.path)
  end
  return register(self)
end

---@param declaration table
---@return lope.Dataset
function api.tar(declaration)
  return register(require("lope.datasets.archive").new(declaration))
end

---@param declaration table
---@return lope.Dataset
function api.generator(declaration)
  return register(require("lope.datasets.generator").new(declaration))
end

---@param options { deprecated: boolean? }? Whether to include those that are.
---@return lope.Dataset[]
function api.list(options)
  check.fields(options or {}, { deprecated = "boolean?" }, "lope.datasets.list")
  local list = lists.gather(lists.keys(registry()), function(name)
    local dataset = registry()[name]
    return not dataset.removed and (not dataset.deprecated or (options or {}).deprecated) and dataset
  end)
  return lists.sort_by(list, function(dataset)
    return dataset.sort_order
  end)
end

--- The dataset of this name, with or without its "benchmark://". An unknown name raises.
---@param name string
---@return lope.Dataset
function api.get(name)
  local dataset = registry()[Dataset.canonical(name)]
  if not dataset or dataset.removed then
    errors.fail("%s", check.unknown_message("dataset", Dataset.canonical(name), lists.pluck(api.list(), "name")))
  end
  return dataset
end

--- Installs a pack for this user.
---@param source string A folder, an archive or a URL.
---@param options { sha256: string?, trust: boolean? }?
---@return lope.Dataset? pack
---@return string? message
function api.add(source, options)
  check.fields(options or {}, { sha256 = "string?", trust = "boolean?" }, "lope.datasets.add")
  return errors.protect(function()
    return register(Pack.add(source, options or {}, function(name)
      local pack = registry()[name] --[[@as lope.Pack?]]
      return pack and not pack.home -- Only a pack that the user has added may be replaced.
    end))
  end)
end

--- Checks a pack's folder and writes it as a reproducible archive.
---@param folder string
---@param options { output: string?, trust: boolean? }? By default NAME.tar.gz, here.
---@return string? path
---@return string sha256_or_message
function api.pack(folder, options)
  check.fields(options or {}, { output = "string?", trust = "boolean?" }, "lope.datasets.pack")
  return errors.protect(function()
    local manifest = Pack.read(folder, (options or {}).trust, folder)
    local path = (options or {}).output or Dataset.canonical(manifest.name):match("://(.*)") .. ".tar.gz"
    return path, Pack.write(folder, path)
  end)
end

--- Trusts a pack until this process ends.
---@param name string
function api.trust(name)
  local dataset = api.get(name)
  dataset.trusted, dataset.keeps_sandbox = true, nil
end

return datasets
