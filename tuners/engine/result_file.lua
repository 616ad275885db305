--- Reads the result.json of a search, or an experiment's details-NNN.json, which has the same fields.
local check = require("lope.util.check")
local json = require("lope.util.json")

local result_file = {}

local FORMAT = 1

--- The fields that reports and explanations read.
---@type lope.Shape
local SHAPE = {
  baseline = "number",
  best = "number",
  name = "string",
  objective = "string",
  unit = "string",
  baseline_name = "string?",
  compiler_path = "string?",
  origin = "string?",
  reached = "number?",
  start = "number?",
  ["budget?"] = { evals = "integer?", time = "number?" },
  evaluations = "integer",
  history = { { seconds = "number", evaluations = "integer", cost = "number" } },
}

---@param path string
---@return table
function result_file.read(path)
  local result = json.read(path)
  check.format(result.format, FORMAT, path)
  check.shape(result, SHAPE, path)
  return result
end

return result_file
