--- The model that train.lua fits and the pack's tuner uses.
local model = {}

local TOTAL = 52 -- Autophase's TotalInsts.

--- Each count as a share of the instructions.
function model.features(autophase)
  local features = {}
  for i, count in ipairs(autophase) do
    features[i] = count / math.max(autophase[TOTAL], 1)
  end
  return features
end

function model.predict(weights, features)
  local sum = 0
  for i, feature in ipairs(features) do
    sum = sum + (weights and weights[i] or 0) * feature
  end
  return sum
end

return model
