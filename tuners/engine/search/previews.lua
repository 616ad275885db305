--- Makes the files of each new best while the search goes on. The search does not wait for them: they queue behind
--- the candidates in flight, and by the time that they were ready the workers would have run out of work.

---@class lope.Previews
---@field private objective lope.Objective
---@field private publish fun(artifact: lope.Artifact, candidate: table)
---@field private wanted table? The latest best, while an earlier one is being made.
---@field private making { candidate: table, batch: lope.Batch }?
local Previews = {}
Previews.__index = Previews

---@param objective lope.Objective One that has `preview`.
---@param publish fun(artifact: lope.Artifact, candidate: table)
---@return lope.Previews
function Previews.new(objective, publish)
  return setmetatable({ objective = objective, publish = publish }, Previews)
end

---@param candidate table
function Previews:want(candidate)
  self.wanted = candidate
end

--- Publishes what is ready, and starts on what is wanted.
---@param seconds number How long to wait for each.
function Previews:advance(seconds)
  while self.making or self.wanted do
    if not self.making then
      self.making, self.wanted = { candidate = self.wanted, batch = self.objective.preview(self.wanted) }, nil
    end
    local making = self.making --[[@as table]]
    if not making.batch:wait(seconds) then
      return
    end
    self.making = nil
    local artifact = making.batch:finish()[1]
    if artifact then
      self.publish(artifact, making.candidate)
    end
  end
end

function Previews:close()
  if self.making then
    self.making.batch:close()
  end
  self.making, self.wanted = nil, nil
end

return Previews
