--- Saves what it can of a configuration that would have been the best, had the audit not refused it.
---
--- The problem. The audit usually blames one function, and the gain is usually in all the others.
---
--- The idea. The search tries the configuration again, with less and less of it applied to that function. First the
--- function loses its own settings. Then it is exempt from the module's too. Then its whole unit is built as in the
--- best so far. If the audit now blames another function, that one is given back in the same way. If none of this
--- helps, the settings of the whole program are bisected to find the few that are at fault.
---
--- Why it is right. Each attempt is an ordinary trial, and is audited like any other. So a poor guess costs only time.
local candidates = require("lope.candidates")
local lists = require("lope.util.lists")

local mending = {}

--- A configuration that has faults in more functions than this is given up.
local MOST_BLAMED = 6

--- A refused configuration is mended if it is cheaper than the best by this share.
local WORTH_MENDING = 0.001

--- What the audit blames, as far as that is known.
---@class lope.Blame
---@field function string?
---@field unit string?

--- A configuration that has been measured.
---@class lope.Attempt
---@field candidate lope.Configuration
---@field cost number
---@field blamed lope.Blame? Set if the audit refused it.

--- What a search lends to the mending.
---@class lope.Mender
---@field parameters lope.Parameters
---@field safe lope.Configuration The best so far.
---@field try fun(list: lope.Configuration[]): lope.Attempt[] Gives none once the budget is spent.

---@param setting string
---@return string? name Of the function that it is for.
local function function_of(setting)
  return setting:match("fn:[^:]*:(.+)") or setting:match("passes:(.+)") or setting:match("own:(.+)")
end

--- The names of the settings in which a configuration differs from the safe one, as far as they pass a test.
---@param mender lope.Mender
---@param candidate lope.Configuration
---@param test fun(setting: string): any
---@return string[]
local function differences(mender, candidate, test)
  return lists.filter(lists.keys(lists.merge(candidate, mender.safe)), function(setting)
    return candidate[setting] ~= mender.safe[setting] and setting ~= "level" and test(setting)
  end)
end

--- A configuration with some settings as the safe one has them.
---@param mender lope.Mender
---@param candidate lope.Configuration
---@param settings string[]
---@return lope.Configuration
local function taken_back(mender, candidate, settings)
  local copy = lists.merge(candidate)
  for _, setting in ipairs(settings) do
    copy[setting] = mender.safe[setting]
  end
  return mender.parameters:configuration(copy)
end

--- A configuration in which one unit is built as in the safe one.
---@param mender lope.Mender
---@param candidate lope.Configuration
---@param unit string
---@return lope.Configuration
local function without_unit(mender, candidate, unit)
  local prefix, parameters, safe = "@" .. unit .. ":", mender.parameters, mender.safe
  local own = differences(mender, candidate, function(setting)
    return setting:sub(1, #prefix) == prefix
  end)
  local shared = differences(mender, candidate, function(setting)
    return not function_of(setting) and parameters.by_name[setting] and safe[prefix .. setting] == nil
  end)
  local overrides = {}
  for _, setting in ipairs(shared) do
    overrides[prefix .. setting] = safe[setting] or parameters.by_name[setting].default
  end
  return parameters:configuration(taken_back(mender, candidate, own), parameters:adapt(overrides))
end

--- The ways to give back what is blamed, from the least to the most.
---@param mender lope.Mender
---@param refused lope.Attempt
---@return lope.Configuration[]
local function concessions(mender, refused)
  local parameters, blamed = mender.parameters, refused.blamed or {}
  local name, candidate, list = blamed["function"], refused.candidate, {}
  if name then
    local own = differences(mender, candidate, function(setting)
      return function_of(setting) == name
    end)
    candidate = taken_back(mender, candidate, own)
    table.insert(list, candidate)
    table.insert(list, parameters:configuration(candidate, parameters:exemption(candidate, name)))
  end
  if blamed.unit then
    table.insert(list, without_unit(mender, candidate, blamed.unit))
  end
  local known = lists.index({ candidates.key(refused.candidate), candidates.key(mender.safe) })
  return lists.filter(list, function(concession)
    return not known[candidates.key(concession)]
  end)
end

--- Whether an attempt is rid of the fault for which another was refused. It may have a new one.
---@param attempt lope.Attempt?
---@param refused lope.Attempt
---@return boolean
local function is_progress(attempt, refused)
  if not attempt then
    return false
  elseif not attempt.blamed then
    return attempt.cost < math.huge
  end
  return attempt.blamed["function"] ~= refused.blamed["function"] or attempt.blamed.unit ~= refused.blamed.unit
end

--- Takes back half of the settings, then half of the half that helped, and so on.
---@param mender lope.Mender
---@param refused lope.Attempt
---@return lope.Attempt? mended The attempt that got rid of the fault with the fewest settings taken back.
local function bisect(mender, refused)
  local suspects = differences(mender, refused.candidate, function(setting)
    return not function_of(setting) or setting:find("inline:")
  end)
  local mended
  while #suspects > 1 do
    local halves = { lists.slice(suspects, 1, #suspects // 2), lists.slice(suspects, #suspects // 2 + 1) }
    local attempts = mender.try(lists.map(halves, function(half)
      return taken_back(mender, refused.candidate, half)
    end))
    if is_progress(attempts[1], refused) then
      mended, suspects = attempts[1], halves[1]
    elseif is_progress(attempts[2], refused) then
      mended, suspects = attempts[2], halves[2]
    else
      break
    end
  end
  return mended
end

--- The cheapest of some trials that the audit has refused, if it is worth mending.
---@param trials lope.Trial[]
---@param to_beat number
---@return lope.Attempt?
function mending.choose(trials, to_beat)
  local refused, bar = nil, to_beat * (1 - WORTH_MENDING)
  for _, trial in ipairs(trials) do
    local details, is_configuration = trial.details or {}, candidates.kind(trial.candidate) == "configuration"
    if details.blamed and (details.size or math.huge) < bar and is_configuration then
      refused, bar = { candidate = trial.candidate, cost = math.huge, blamed = details.blamed }, details.size
    end
  end
  return refused
end

--- Tries to mend a refused configuration. What passes the audit becomes the search's best by itself.
---@param mender lope.Mender
---@param refused lope.Attempt
function mending.mend(mender, refused)
  for _ = 1, MOST_BLAMED do
    local mended
    for _, concession in ipairs(concessions(mender, refused)) do
      local attempt = mender.try({ concession })[1]
      if is_progress(attempt, refused) then
        mended = attempt
        break
      end
    end
    mended = mended or bisect(mender, refused)
    if not mended or not mended.blamed then
      return
    end
    refused = mended
  end
end

return mending
