--- A table of the kinds of call site at which it pays to overrule LLVM.
---
--- Most of what inlining saves comes only once every call of a function is inlined, and its body can go.
--- So a model that weighed each call alone would learn little. This one sorts calls into kinds by a few
--- features that the calls of one function share, and gives all calls of a kind the same answer.
local model = {}

--- The upper ends of the bands into which each feature is sorted.
local USERS, COSTS = { 1, 2, 3, 4, 7 }, { -20, 0, 5, 15, 30, 50, 80, 130, 250, 600 }

--- What LLVM takes off the cost of a static function's last call.
local LAST_CALL_BONUS = 15000

---@param value integer
---@param ends integer[]
---@return string
local function band(value, ends)
  for _, most in ipairs(ends) do
    if value <= most then
      return "<=" .. most
    end
  end
  return ">" .. ends[#ends]
end

--- The kind of a call site, such as "keep users<=2 cost<=30 branches".
---@param features table<string, integer> The observation FeaturesDict.
---@return string
function model.kind(features)
  local cost = features.cost_estimate + LAST_CALL_BONUS * features.last_call_to_static_bonus
  return table.concat({
    features.inlining_default == 1 and "inline" or "keep",
    "users" .. band(features.callee_users, USERS),
    "cost" .. band(cost, COSTS),
    features.is_multiple_blocks == 1 and "branches" or "straight",
  }, " ")
end

--- Answers every question that is left in an episode.
---@param env lope.Env
---@param overruled table<string, boolean> The kinds that get the opposite of LLVM's answer.
---@return table<string, boolean> kinds Those that it met.
function model.play(env, overruled)
  local kinds, is_done = {}, false
  while not is_done do
    local features = env:observe("FeaturesDict")
    local kind = model.kind(features)
    local inlines = (features.inlining_default == 1) ~= (overruled[kind] == true)
    kinds[kind], is_done = true, select(3, env:step(inlines and "inline" or "keep"))
  end
  return kinds
end

return model
