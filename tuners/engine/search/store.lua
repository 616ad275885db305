--- Every trial of a search, in trials.sqlite. Each is committed as it comes, so a kill loses none.
local Database = require("lope.util.database")
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

---@class lope.Store
---@field private database lope.Sqlite
---@field private path string
local Store = {}
Store.__index = Store

local FORMAT = 1
local TRIAL = { candidate = "table", cost = "number", details = "table?" }
local SCHEMA = {
  "CREATE TABLE IF NOT EXISTS search (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
  [[CREATE TABLE IF NOT EXISTS trials (
    id INTEGER PRIMARY KEY, seconds REAL NOT NULL, candidate TEXT NOT NULL, cost, details TEXT,
    error_type TEXT, error_details TEXT, command TEXT)]],
}

---@param path string
function Store.remove(path)
  for _, each in ipairs({ path .. "-wal", path .. "-shm", path }) do
    fs.remove(each)
  end
end

--- Opens a store, or makes one. Costs mean something only for one input, compiler and objective,
--- so a store that was made for others is refused.
---@param path string
---@param identity table<string, string>
---@return lope.Store
function Store.open(path, identity)
  local database = Database.open(path, FORMAT, SCHEMA)
  for _, name in ipairs(lists.keys(identity)) do
    database:run("INSERT OR IGNORE INTO search VALUES (?, ?)", name, identity[name])
    if database:run("SELECT value FROM search WHERE name = ?", name)[1].value ~= identity[name] then
      database:close()
      errors.fail("cannot resume from '%s': the %s has changed; leave out --resume or choose another --out", path, name)
    end
  end
  return setmetatable({ database = database, path = path }, Store)
end

---@param trial lope.Trial
---@param seconds number
function Store:add(trial, seconds)
  local failure = trial.failure or {}
  self.database:run(
    "INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
    seconds,
    candidates.key(trial.candidate),
    not trial.failure and trial.cost or nil,
    trial.details and json.encode(trial.details),
    failure.error_type,
    failure.error_details,
    failure.command
  )
end

--- The trials in order. Their configurations are plain tables.
---@param failed_only boolean?
---@return lope.Trial[]
function Store:trials(failed_only)
  local rows =
    self.database:run("SELECT * FROM trials WHERE error_type IS NOT NULL OR NOT ? ORDER BY id", failed_only or false)
  return lists.map(rows, function(row)
    local trial = {
      candidate = json.decode(tostring(row.candidate)),
      is_configuration = tostring(row.candidate):find("^{") ~= nil,
      cost = row.cost or math.huge,
      details = row.details and json.decode(tostring(row.details)),
      failure = row.error_type
        and { error_type = row.error_type, error_details = row.error_details, command = row.command },
    }
    check.shape(trial, TRIAL, self.path, ("trial %d"):format(row.id))
    return trial
  end)
end

function Store:close()
  self.database:close()
end
Store.__close = Store.close

return Store
