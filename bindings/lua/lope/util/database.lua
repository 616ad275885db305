--- An SQLite file of Lope's, whose format is its user_version.
local check = require("lope.util.check")
local errors = require("lope.util.errors")

---@class lope.Sqlite
---@field path string
---@field private native lope.Database
local Database = {}
Database.__index = Database

---@param path string
---@param format integer
---@param schema string[]? The statements that make the tables. Without them it is only read.
---@return lope.Sqlite
function Database.open(path, format, schema)
  local native, why = require("lope.sqlite").open(path, schema ~= nil)
  if not native then
    errors.fail("cannot open '%s': %s", path, why)
  end
  local self = setmetatable({ path = path, native = native }, Database)
  local found = self:run("PRAGMA user_version")[1].user_version
  if schema and found == 0 and #self:run("SELECT name FROM sqlite_master") == 0 then
    self:run("BEGIN IMMEDIATE")
    for _, statement in ipairs(schema) do
      self:run(statement)
    end
    self:run("PRAGMA user_version = " .. format)
    self:run("COMMIT")
  else
    check.format(found, format, path)
  end
  return self
end

---@param sql string
---@param ... any Its parameters.
---@return table[] rows
function Database:run(sql, ...)
  local rows, why = self.native:run(sql, ...)
  if not rows then
    return errors.fail("cannot use '%s': %s", self.path, why)
  end
  return rows
end

function Database:close()
  self.native:close()
end
Database.__close = Database.close

return Database
