--- The calls of `step` that an episode is made of. A fork shares those made before it.

--- One call of `step`, with all that undoing it puts back. It never changes.
---@class lope.Turn
---@field before lope.Turn?
---@field depth integer The number of actions before it.
---@field names string[]
---@field texts string[]
---@field reward number?
---@field costs table<string, number>
---@field configuration lope.Configuration?
---@field action_space lope.ActionSpace

local episode = {}

---@param last lope.Turn?
---@return integer
function episode.depth(last)
  return last and last.depth + #last.texts or 0
end

--- The names or the texts of all the actions up to a turn.
---@param last lope.Turn?
---@param field "names"|"texts"
---@return string[]
function episode.list(last, field)
  local turns, list = {}, {}
  while last do
    table.insert(turns, last)
    last = last.before
  end
  for i = #turns, 1, -1 do
    table.move(turns[i][field], 1, #turns[i][field], #list + 1, list)
  end
  return list
end

return episode
