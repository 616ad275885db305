--- Walks over a directed graph, which is given by a function from a node to its successors.
local graph = {}

---@alias lope.Successors fun(node: any): any[]

--- The nodes that can be reached from `starts`, those included.
---@param starts any[]
---@param successors lope.Successors
---@return table<any, boolean>
function graph.reach(starts, successors)
  local reached, waiting = {}, table.move(starts, 1, #starts, 1, {})
  while #waiting > 0 do
    local node = table.remove(waiting)
    if not reached[node] then
      reached[node] = true
      local next_nodes = successors(node)
      table.move(next_nodes, 1, #next_nodes, #waiting + 1, waiting)
    end
  end
  return reached
end

--- The same graph with every edge turned round.
---@param nodes any[]
---@param successors lope.Successors
---@return lope.Successors
function graph.reverse(nodes, successors)
  local predecessors = {}
  for _, node in ipairs(nodes) do
    for _, successor in ipairs(successors(node)) do
      predecessors[successor] = predecessors[successor] or {}
      table.insert(predecessors[successor], node)
    end
  end
  return function(node)
    return predecessors[node] or {}
  end
end

--- The strongly connected components that hold a cycle, by Tarjan's method.
---@param nodes any[]
---@param successors lope.Successors
---@return table<any, any[]> cycles For each node on a cycle, the list of its component's nodes.
function graph.cycles(nodes, successors)
  local order, lowest, stack, on_stack, cycles, count = {}, {}, {}, {}, {}, 0
  local function visit(node)
    count = count + 1
    order[node], lowest[node], on_stack[node] = count, count, true
    table.insert(stack, node)
    local loops = false
    for _, successor in ipairs(successors(node)) do
      loops = loops or successor == node
      if not order[successor] then
        visit(successor)
      end
      if on_stack[successor] then
        lowest[node] = math.min(lowest[node], lowest[successor])
      end
    end
    if lowest[node] ~= order[node] then
      return
    end
    local component = {}
    repeat
      local member = table.remove(stack)
      on_stack[member] = nil
      table.insert(component, member)
    until member == node
    if loops or #component > 1 then
      for _, member in ipairs(component) do
        cycles[member] = component
      end
    end
  end
  for _, node in ipairs(nodes) do
    if not order[node] then
      visit(node)
    end
  end
  return cycles
end

return graph
