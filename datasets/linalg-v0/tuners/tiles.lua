--- Proposes the schedules that the machine's registers and caches suggest, and then refines the best.
---
--- A fast product keeps a tile of sums in the registers: some rows, each of a few vectors. Every step of the
--- reduction loads those vectors of one input, and one number of the other for each row. So the tile should
--- be as large as the registers allow, and should divide the loops. The vectors come from a panel, which
--- should stay in the inner cache while all rows pass over it. The rows should stay in the outer cache.
--- Packing copies such a block into a dense buffer, which pays where the block is used often enough.

--- The parts that an operation's loops play.
---@class tiles.Roles
---@field lane mlir.Loop Its iterations are the lanes of vectors.
---@field row mlir.Loop? The panel is the same for each of its iterations.
---@field depth mlir.Loop? The longest reduction.
---@field panel integer? The input that is read in vectors.
---@field block integer? The input that is read for each row.

---@param operand mlir.Operand
---@param loop mlir.Loop
---@return boolean
local function uses(operand, loop)
  return table.concat(operand.indices, ","):find(loop.name .. "%f[%D]") ~= nil
end

--- Whether each operand either lies dense in memory along a loop, or does not move with it.
---@param operation mlir.Operation
---@param loop mlir.Loop
---@return boolean
local function is_dense(operation, loop)
  for _, operand in ipairs(operation.operands) do
    local last = (operand.indices[#operand.indices] or "") .. " "
    if uses(operand, loop) and not last:find(loop.name .. " [^*]") and not last:find(loop.name .. " $") then
      return false
    end
  end
  return true
end

---@param operation mlir.Operation
---@return tiles.Roles
local function assign_roles(operation)
  local roles, most = {}, -1
  for _, loop in ipairs(operation.loops) do
    -- Summing across lanes is slow, so a parallel loop comes first.
    local merit = math.min(loop.size, 8) * (is_dense(operation, loop) and 8 or 1) * (loop.is_reduction and 1 or 2)
    if merit >= most then
      roles.lane, most = loop, merit
    end
    if loop.is_reduction and loop.size >= (roles.depth or loop).size then
      roles.depth = loop
    end
  end
  for i, operand in ipairs(operation.operands) do
    if not operand.is_output and operand.indices[1] then
      roles[uses(operand, roles.lane) and "panel" or "block"] = i
    end
  end
  for _, loop in ipairs(operation.loops) do
    local shares_panel = roles.lane.is_reduction or roles.panel and not uses(operation.operands[roles.panel], loop)
    if not loop.is_reduction and loop ~= roles.lane and loop.size > 1 and shares_panel then
      roles.row = loop
    end
  end
  return roles
end

--- The cycles that a register tile needs for a whole plane of rows and lanes, on a core with two
--- multiply-adds and two loads a cycle, each multiply-add taking four.
---@param rows integer
---@param vectors integer
---@param all_rows integer
---@param all_vectors number
---@return number
local function cycles(rows, vectors, all_rows, all_vectors)
  local total = 0
  for _, down in ipairs({ { rows, all_rows // rows }, { all_rows % rows, 1 } }) do
    for _, across in ipairs({ { vectors, all_vectors // vectors }, { math.ceil(all_vectors % vectors), 1 } }) do
      local sums, loads = down[1] * across[1], down[1] + across[1]
      local each = sums > 0 and math.max(sums / 2, loads / 2, 4) + loads / 20 or 0
      total = total + each * down[2] * across[2]
    end
  end
  return total
end

--- The register tiles that fit, the likeliest first.
---@param roles tiles.Roles
---@param lanes integer Of one vector.
---@param registers integer
---@return { rows: integer, width: integer }[]
local function register_tiles(roles, lanes, registers)
  if roles.lane.is_reduction then
    return { { rows = 1, width = 256 }, { rows = 2, width = 128 }, { rows = 4, width = 64 } }
  end
  local tiles, all_rows = {}, roles.row and roles.row.size or 1
  for _, vectors in ipairs({ 1, 2, 3, 4, 8 }) do
    for _, rows in ipairs({ 1, 2, 3, 4, 5, 6, 7, 8, 12, 14 }) do
      local is_inside = rows <= all_rows and (vectors == 1 or vectors * lanes <= roles.lane.size)
      if is_inside and rows * vectors + math.min(rows, vectors) + 1 <= registers then
        local cost = cycles(rows, vectors, all_rows, roles.lane.size / lanes)
        table.insert(tiles, { rows = rows, width = vectors * lanes, cost = cost, rank = #tiles })
      end
    end
  end
  table.sort(tiles, function(a, b)
    return a.cost < b.cost or a.cost == b.cost and a.rank < b.rank
  end)
  return tiles
end

--- One operation's settings for a register tile and a use of the caches.
---@param parameters lope.Parameters
---@param operation mlir.Operation
---@param machine table
---@param tile { rows: integer, width: integer }
---@param caching "rows"|"panels"|"packed panels"|"packed blocks"
---@return table<string, any>
local function settings_for(parameters, operation, machine, tile, caching)
  local roles, settings = assign_roles(operation), {}
  for _, parameter in ipairs(parameters) do
    if parameter.name:sub(1, #operation.name + 1) == operation.name .. "." then
      settings[parameter.name] = parameter.default
    end
  end
  --- Gives a parameter its greatest value that is no more than `most` and is a multiple of `step`.
  local function set(name, loop, most, step)
    local parameter = loop and parameters.by_name[("%s.%s.%s"):format(operation.name, name, loop.name)]
    for _, value in ipairs(parameter and (name == "vector" or most < loop.size) and parameter.values or {}) do
      if value <= most and value % (step or 1) == 0 then
        settings[parameter.name] = value
      end
    end
  end
  set("vector", roles.lane, tile.width)
  set("vector", roles.row, tile.rows)
  if not (roles.depth and roles.row and roles.panel) or roles.lane.is_reduction then
    return settings
  end
  settings[operation.name .. ".unroll"] = 2
  if caching == "rows" then
    return settings
  end
  local bytes = operation.operands[roles.panel].bytes
  local depth = math.min(roles.depth.size, machine.inner_cache // (tile.width * bytes))
  set("inner", roles.lane, tile.width)
  set("outer", roles.depth, depth)
  if caching ~= "panels" then
    settings[("%s.pack.%d"):format(operation.name, roles.panel)] = "inner"
  end
  if caching == "packed blocks" and roles.block then
    set("outer", roles.row, machine.outer_cache * 3 // 4 // (depth * bytes), tile.rows)
    settings[("%s.pack.%d"):format(operation.name, roles.block)] = "outer"
  end
  return settings
end

--- The schedules worth trying for an operation, the likeliest first.
---@param parameters lope.Parameters
---@param operation mlir.Operation
---@param machine table
---@return table<string, any>[]
local function proposals(parameters, operation, machine)
  local roles, bytes = assign_roles(operation), operation.operands[#operation.operands].bytes
  local tiles = register_tiles(roles, machine.vector_bytes // bytes, machine.registers)
  local panel_bytes = roles.depth and roles.depth.size * roles.lane.size * bytes or 0
  local cachings = { "rows", "panels", "packed panels" }
  if panel_bytes > machine.inner_cache then
    cachings = { "packed panels", "packed blocks", "panels", "rows" }
  end
  local list = {}
  for i = 1, math.min(#tiles, 4) do
    for j = 1, i == 1 and #cachings or 2 do
      table.insert(list, settings_for(parameters, operation, machine, tiles[i], cachings[j]))
    end
  end
  return list
end

--- A change of one parameter to a neighbouring value. A parameter that is in use is the likelier to be chosen.
---@param env lope.Env
---@param run lope.Run
---@param best lope.Configuration
---@return table<string, any>
local function small_change(env, run, best)
  local weights = {}
  for i, parameter in ipairs(env.parameters) do
    local is_cheap_to_try = parameter.name:find("%.pack%.") or parameter.name:find("%.order$")
    weights[i] = best[parameter.name] ~= nil and 4 or is_cheap_to_try and 2 or 1
  end
  local parameter = env.parameters[run.random:weighted(weights)]
  local now, values = best[parameter.name] or parameter.default, parameter.values
  if parameter.kind == "permutation" then
    return { [parameter.name] = run.space:value(parameter, now) }
  end
  for i, value in ipairs(values) do
    if value == now then -- The whole loop, which is 0, comes after the largest tile.
      return { [parameter.name] = values[(i - 1 + run.random:choice({ -2, -1, -1, 1, 1, 2 })) % #values + 1] }
    end
  end
  return {}
end

return {
  description = "For mlir: tries the tiles that fit the registers and the caches, and then refines the best.",
  searches = { "configuration" },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local machine, lists = env:observe("Machine"), {}
    for _, operation in ipairs(env:observe("LoopNest")) do
      lists[#lists + 1] = operation.loops[1] and proposals(env.parameters, operation, machine)
    end
    local function try(changes)
      local best, candidates = run:best(), {}
      for i, change in ipairs(changes) do
        candidates[i] = run.space:with(best, change)
      end
      run:evaluate(candidates)
    end

    local opening = run.space:start()
    for _, list in ipairs(lists) do
      opening = run.space:with(opening, list[1])
    end
    run:evaluate({ opening })
    for _, list in ipairs(lists) do
      for first = 2, #list, 2 * run.jobs do
        try(table.move(list, first, math.min(first + 2 * run.jobs - 1, #list), 1, {}))
      end
    end
    while run:has_budget() do
      local changes = {}
      for i = 1, 2 * run.jobs do
        changes[i] = small_change(env, run, (run:best()))
      end
      try(changes)
    end
  end,
}
