--- A function's instructions, for a person to read.
local lists = require("lope.util.lists")
local targets = require("lope.safety.targets")

local printing = {}

--- The lines of one function. They hold no addresses of code, so that two builds can be compared.
---@param code lope.Code
---@param routine lope.Routine
---@return string[]
function printing.lines(code, routine)
  local body, trace = routine.body, code.traces[routine.body]
  local lines, labels, destinations = { routine.name .. ":" }, {}, {}
  for _, branch in ipairs(trace and trace.branches or {}) do
    destinations[branch.from] = targets.at(code, branch.to, body.section)
    if destinations[branch.from].to == routine and branch.to ~= body.address then
      labels[branch.to] = true
    end
  end
  for number, address in ipairs(lists.keys(labels)) do
    labels[address] = ".Llabel" .. number
  end
  for _, run in ipairs(body.runs) do
    local at = run.address
    for _, line in ipairs(run.lines) do
      local digits, words = line:match("^(%d+) (.*)")
      local size = math.tointeger(digits)
      local target, relocation = destinations[at], nil
      for place = at, at + size - 1 do
        relocation = relocation or code.memory.relocations[place]
      end
      if target then
        local name = labels[target.address] or target.name
        words = (words:match("^(.* )[#.+-]*%d+$") or words .. "  ; ") .. name
      elseif relocation and relocation.symbol then
        local symbol = relocation.symbol
        local section = symbol.kind == "section" and code.memory.layout.sections[symbol.section]
        words = words .. "  ; " .. (section and section.name or symbol.name)
      end
      if labels[at] then
        table.insert(lines, labels[at] .. ":")
      end
      table.insert(lines, "  " .. words)
      at = at + size
    end
  end
  return lines
end

return printing
