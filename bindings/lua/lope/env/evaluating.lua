--- The methods of an environment that try candidates and leave it where it is.
local batches = require("lope.batches")
local candidates = require("lope.candidates")
local check = require("lope.util.check")
local errors = require("lope.util.errors")
local observing = require("lope.env.observing")
local process = require("lope.process")

---@class lope.Env
local Env = {}

--- A candidate as sessions take it: a checked configuration or a list of texts. Internal.
---@param given lope.Candidate
---@return table
function Env:prepare(given)
  local candidate = candidates.read(given)
  if candidates.kind(candidate) == "configuration" then
    local space = self.parameters
    if not space then
      return errors.misuse("the %s environment has no parameters", self.name)
    end
    return space:check(candidate --[[@as table]])
  end
  local texts = {}
  for i, action in ipairs(candidate) do
    texts[i] = select(2, self:resolve(action))
  end
  return self:permitted(texts)
end

--- As `prepare`, for a candidate that goes on from the current state. Internal.
---@param given lope.Candidate
---@return table
function Env:prepare_here(given)
  local prepared = self:prepare(given)
  if not self.configuration or candidates.kind(prepared) == "configuration" then
    return prepared
  elseif prepared[1] then
    errors.misuse("a configuration has built this state, so it takes no actions; reset first")
  end
  return self.configuration
end

--- Observes what each candidate would give, on every core, and stays where it is. Actions go on
--- from the current state; a configuration builds the benchmark from its start.
---@param list lope.Candidate[]
---@param name string? An observation space; by default the cost of the reward space.
---@return any[] values False where a candidate failed.
---@return table<integer, lope.Failure> errors
function Env:evaluate(list, name)
  if type(list) ~= "table" or candidates.kind(candidates.read(list)) == "configuration" then
    errors.misuse("evaluate takes a list of candidates")
  end
  name = name or self.reward_space and self.reward_spaces:get(self.reward_space).cost
  if not name then
    errors.misuse("name the observation space to evaluate")
  end
  local prepared = {}
  for i, candidate in ipairs(list) do
    prepared[i] = self:prepare_here(candidate)
  end
  local values, failures = batches.complete(observing.submit(self, prepared, assert(name)))
  for _, failure in pairs(failures) do
    if failure.error_type == "invalid_argument" then
      errors.misuse("%s", failure.error_details)
    end
  end
  return values, failures
end

--- Compares the program as it now is with its baseline, by running both.
---@return boolean? same Nil where it cannot be built or run.
---@return string? why
function Env:check_behaviour()
  local same, why = self:compare({ {} })
  return same[1], why[1]
end

--- As `check_behaviour`, for each candidate.
---@param list lope.Candidate[]
---@return table<integer, boolean> same
---@return table<integer, string> why
function Env:compare(list)
  local session, same, why = self:open(), {}, {}
  process.map(list, function(candidate, i)
    same[i], why[i] = session:check_behaviour(self:prepare_here(candidate))
  end, self.jobs)
  return same, why
end

--- Why this object may not replace the baseline's; nil if the audit finds nothing.
---@param object string Its bytes.
---@return string?
function Env:audit(object)
  check.fields({ object = object }, { object = "string" }, "audit")
  local session = self:open()
  local auditor = session.auditor and session:auditor()
  if not auditor then
    return errors.misuse("the %s environment builds no object to audit", self.name)
  end
  return auditor:fault(object)
end

return Env
