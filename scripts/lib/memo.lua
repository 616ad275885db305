--- Takes the same random steps with the LLVM backend's memo and without it, and compares all that they give.
local lists = require("lope.util.lists")
local lope = require("lope")

local memo = {}

local EPISODE_STEPS, ON_POLICY, UNDO_CHANCE = 40, 0.8, 0.02
local COUNTS = { observation_spaces = { "IrInstructionCount", "InstCount", "Autophase" } }

--- All that a step gives, as text.
---@param env lope.Env
---@param action string
---@return string
local function outcome(env, action)
  local counts, _, failed, info = env:step(action, COUNTS)
  if failed then
    return info.error_type
  end
  return ("%d instructions, no effect: %s, InstCount %s, Autophase %s"):format(
    counts[1],
    info.action_had_no_effect,
    table.concat(counts[2], " "),
    table.concat(counts[3], " ")
  )
end

--- Most actions follow one policy, as in training, so that the memo knows many of the steps.
---@param options table For `lope.make("llvm", ...)`.
---@param episodes integer
---@param seed integer
---@return string[] differences The first of each episode that has any.
---@return integer steps
function memo.compare(options, episodes, seed)
  -- Environments with different jobs share no cache.
  local with <close> = lope.make("llvm", lists.merge(options, { jobs = 1 }))
  local without <close> = lope.make("llvm", lists.merge(options, { jobs = 2 }))
  without:send_param("llvm.set_memo", 0)
  local random, policy, differences, steps = lope.random(seed), {}, {}, 0
  -- The attributor gives different results in two runs, with or without a memo.
  local names = lists.difference(with.action_space.names, { "-attributor", "-insert-gcov-profiling" })

  ---@return string? difference
  local function play()
    for step = 1, EPISODE_STEPS do
      policy[step] = policy[step] or random:choice(names)
      local action = random:chance(ON_POLICY) and policy[step] or random:choice(names)
      local got, expected = outcome(with, action), outcome(without, action)
      steps = steps + 1
      if got ~= expected then
        return ("%s, and not %s"):format(got, expected)
      elseif random:chance(UNDO_CHANCE) then
        with:undo()
        without:undo()
      end
    end
    if with:observe("IrSha1") ~= without:observe("IrSha1") then
      return "other IR"
    end
  end

  for _ = 1, episodes do
    with:reset()
    without:reset()
    local difference = play()
    if difference then
      table.insert(differences, ("after %s the memo gives %s"):format(table.concat(with.actions, " "), difference))
    end
  end
  return differences, steps
end

return memo
