--- The methods of the wrapper that logs transitions.
local Database = require("lope.util.database")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

local FORMAT = 1
local SCHEMA = {
  [[CREATE TABLE IF NOT EXISTS States (
    benchmark_uri TEXT NOT NULL, done INTEGER NOT NULL, ir_instruction_count_oz_reward REAL,
    state_id TEXT NOT NULL, actions TEXT NOT NULL, PRIMARY KEY (benchmark_uri, actions))]],
  [[CREATE TABLE IF NOT EXISTS Observations (
    state_id TEXT PRIMARY KEY, ir_instruction_count INTEGER NOT NULL, llvm_ir TEXT NOT NULL,
    autophase TEXT NOT NULL, instcount TEXT NOT NULL)]],
  [[CREATE TABLE IF NOT EXISTS Transitions (
    id INTEGER PRIMARY KEY, benchmark_uri TEXT NOT NULL, from_state TEXT NOT NULL, actions TEXT NOT NULL,
    to_state TEXT NOT NULL, reward REAL, done INTEGER NOT NULL, error_type TEXT)]],
}

---@param database lope.Sqlite
---@param env lope.Env
---@param done boolean
---@return string state_id
local function log_state(database, env, done)
  local id, count, first = env:observe("IrSha1"), env:observe("IrInstructionCount"), env:observe("IrInstructionCountO0")
  local reward = (first - count) / math.max(first - env:observe("IrInstructionCountOz"), 1)
  database:run(
    "INSERT OR REPLACE INTO States VALUES (?, ?, ?, ?, ?)",
    env.benchmark.uri,
    done,
    reward,
    id,
    json.encode(json.array(lists.join(env.actions)))
  )
  if #database:run("SELECT 1 AS known FROM Observations WHERE state_id = ?", id) == 0 then
    local autophase, inst_count =
      table.concat(env:observe("Autophase"), " "), table.concat(env:observe("InstCount"), " ")
    database:run(
      "INSERT OR IGNORE INTO Observations VALUES (?, ?, ?, ?, ?)",
      id,
      count,
      env:observe("Ir"),
      autophase,
      inst_count
    )
  end
  return id
end

---@param path string
---@param fork fun(wrapper: table): table
---@return table
return function(path, fork)
  local database, users = Database.open(path, FORMAT, SCHEMA), 1
  return {
    logging = true,
    reset = function(self, ...)
      local observation = self.env:reset(...)
      log_state(database, self.env, false)
      return observation
    end,
    step = function(self, action, ...)
      local from = self.env:observe("IrSha1")
      local observation, reward, done, info = self.env:step(action, ...)
      local names = lists.map(type(action) == "table" and action or { action }, function(each)
        return self.action_space.names[each] or each
      end)
      local to, paid = log_state(database, self.env, done), type(reward) == "number" and reward or nil
      database:run(
        "INSERT INTO Transitions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        self.benchmark.uri,
        from,
        json.encode(json.array(names)),
        to,
        paid,
        done,
        info.error_type
      )
      return observation, reward, done, info
    end,
    fork = function(self)
      users = users + 1
      return fork(self)
    end,
    close = function(self)
      self.env:close()
      users, self.logging = users - (self.logging and 1 or 0), false
      if users == 0 then
        database:close()
      end
    end,
  }
end
