--- The folder that `lope tune` fills.
local Plan = require("lope.plan")
local Store = require("lope.search.store")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local states = require("lope.states")

---@class lope.Output
---@field folder string
---@field store lope.Store?
---@field private products string[] The environment's own.
---@field private lock file*
local Output = {}
Output.__index = Output

--- The files that only some results have. When a new result lacks one, the old one is removed.
Output.PRODUCTS = { Plan.OBJECT, Plan.BITCODE, Plan.EXECUTABLE, "replay.sh" }
local OPTIONAL = lists.join(Output.PRODUCTS, { "command.txt", "final_config.json", "failures.json" })

local WRITTEN = lists.join(OPTIONAL, { "result.json", "results.csv" })

--- Refuses a folder in which publishing would replace a file that is the user's own.
---@param folder string
---@param benchmark lope.Benchmark
---@param products string[]
local function refuse_others_files(folder, benchmark, products)
  local sources = lists.index(lists.map(benchmark.sources, function(source)
    return core.real_path(fs.absolute(source, benchmark.directory))
  end))
  local result = errors.protect(json.read, folder .. "/result.json")
  local ours = fs.kind(folder .. "/.lock") or type(result) == "table" and result.format and result.checked
  for _, name in ipairs(lists.join(WRITTEN, products)) do
    local path = core.real_path(folder .. "/" .. name)
    if path and sources[path] then
      errors.fail("the result would replace the input '%s/%s'; choose another --out", folder, name)
    elseif path and not ours then
      errors.fail("the result would replace '%s/%s', which Lope did not write; choose another --out", folder, name)
    end
  end
end

---@param folder string
---@param env lope.Env
---@return lope.Output
function Output.open(folder, env)
  local products = env.compiler.products or {}
  refuse_others_files(folder, env.benchmark, products)
  local lock = fs.try_lock(fs.make_folder(folder) .. "/.lock")
  if not lock then
    errors.fail("another run is writing to '%s'; choose another --out", folder)
  end
  for _, name in ipairs(fs.list(folder)) do
    if name:find("^%.lope%-.*%-%x+$") then
      os.remove(folder .. "/" .. name) -- A run that was killed has left this temporary file.
    end
  end
  return setmetatable({ folder = folder, lock = lock, products = products }, Output)
end

---@param identity table<string, string>
---@param resume boolean?
function Output:open_store(identity, resume)
  local path = self.folder .. "/trials.sqlite"
  if not resume then
    Store.remove(path)
  end
  self.store = Store.open(path, identity)
end

--- Replaces the result. result.json changes last, and only if all else could be written.
---@param result table
---@param artifact lope.Artifact
---@param final_config table?
function Output:publish(result, artifact, final_config)
  local files = lists.merge(artifact.files)
  files["results.csv"] = states.format({ result.state }, true)
  files["replay.sh"] = artifact.recipe and artifact.recipe:script()
  files["command.txt"] = artifact.recipe and artifact.recipe:commandline() .. "\n"
  files["final_config.json"] = final_config and json.pretty(final_config)
  if self.store and result.failed > 0 and result.complete then
    files["failures.json"] = json.pretty(lists.map(self.store:trials(true), function(trial)
      return lists.merge(trial.failure, { candidate = trial.candidate })
    end))
  end
  local list = lists.map(lists.keys(files), function(name)
    return { self.folder .. "/" .. name, files[name] }
  end)
  local saved = lists.merge(result)
  saved.state = nil
  list[#list + 1] = { self.folder .. "/result.json", json.pretty(saved) }
  fs.write_all(list)
  for _, name in ipairs(lists.join(OPTIONAL, self.products)) do
    if not files[name] then
      os.remove(self.folder .. "/" .. name)
    end
  end
  for _, name in ipairs({ "replay.sh", "program" }) do
    if files[name] then
      core.make_executable(self.folder .. "/" .. name)
    end
  end
end

function Output:close()
  if self.store then
    self.store:close()
  end
  self.lock:close()
end
Output.__close = Output.close

return Output
