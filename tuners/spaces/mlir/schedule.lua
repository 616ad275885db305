--- Writes the transform script that a configuration stands for.
---
--- A nest of loops is fast when it reuses its data in the caches and in the registers. So each operation
--- is tiled for the outer cache, then for the inner one, and then for the registers. A register tile
--- keeps its sums in a buffer of its own while the reduction loops run, which LLVM turns into registers.
--- One of its loops becomes the lanes of a vector, and the others are unrolled.
---
--- Where a tile does not divide a loop, the operation is first split into the part that it divides and
--- the rest. Every piece then has a static shape, so the edges are vectorised as well as the middle.
---
--- A schedule changes the order of the iterations, which is wrong where one reads what another writes.
--- Nothing here checks that: harness.lua compares the results of every run with the unscheduled kernel's.
local choices = require("lope.mlir.choices")

local schedule = {}

--- Past these, a schedule only spills registers and takes long to compile.
local MOST_ELEMENTS, MOST_STATEMENTS = 512, 400

local ANY = "!transform.any_op"

local OPENING = [[
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !transform.any_op) {
    %found = transform.structured.match interface{LinalgOp} in %module : (!transform.any_op) -> !transform.any_op
    %all = transform.structured.generalize %found : (!transform.any_op) -> !transform.any_op]]

--- Takes the loops of one iteration out of the statements in a loop. That works only on dense buffers, and on any
--- other the patterns never settle, so they are bounded.
local FOLDING = [[
    transform.apply_patterns to %s {
      transform.apply_patterns.canonicalization
      transform.apply_patterns.linalg.fold_unit_extent_dims_via_slices
    } {max_iterations = 10, max_num_rewrites = 1000} : !transform.any_op]]

--- Whatever is still a linalg operation here is a register tile. One that cannot be vectorised is left to LLVM.
local CLOSING = [[
    %functions = transform.structured.match ops{["func.func"]} in %module : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %functions { transform.apply_patterns.canonicalization } : !transform.any_op
    %vectorised = transform.structured.vectorize_children_and_apply_patterns %functions
      {disable_multi_reduction_to_contract_patterns} : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %vectorised {
      transform.apply_patterns.canonicalization
      transform.apply_patterns.vector.transfer_permutation_patterns
      transform.apply_patterns.vector.cast_away_vector_leading_one_dim
    } : !transform.any_op
    transform.yield
  }
}
]]

--- The loop whose register tile is one vector: if possible, one along which an operand lies dense in memory.
---@param operation mlir.Operation
---@param choice mlir.Choice
---@return integer
local function lane_loop(operation, choice)
  local lane, best = #operation.loops, 0
  for i, loop in ipairs(operation.loops) do
    local merit = choice.vector[i]
    for _, operand in ipairs(merit > 1 and operation.operands or {}) do
      local is_dense = (operand.indices[#operand.indices] or ""):find(loop.name .. "%f[%D]")
      merit = merit + (is_dense and MOST_ELEMENTS or 0)
    end
    if merit >= best then
      lane, best = i, merit
    end
  end
  return lane
end

--- An operation, or a part of one, as the script has it by then.
---@alias mlir.Piece { handle: string, sizes: integer[] }

---@class mlir.Script
---@field lines string[]
---@field handles integer How many have been named.
---@field statements integer About how many vector statements the program will have.
local Script = {}
Script.__index = Script

--- Adds a transformation of one handle, and gives the handles that it makes.
---@param count integer
---@param format string
---@return string ...
function Script:add(count, format, ...)
  local handles = {}
  for i = 1, count do
    self.handles = self.handles + 1
    handles[i] = "%" .. self.handles
  end
  local types = (count == 1 and "(%s) -> %s" or "(%s) -> (%s)"):format(ANY, ANY:rep(count, ", "))
  table.insert(
    self.lines,
    ("    %s = transform.%s : %s"):format(table.concat(handles, ", "), format:format(...), types)
  )
  return table.unpack(handles)
end

---@param loop string
---@param factor integer
function Script:unroll(loop, factor)
  if factor > 1 then
    table.insert(self.lines, ("    transform.loop.unroll %s {factor = %d} : %s"):format(loop, factor, ANY))
  end
end

--- Splits a piece after so many iterations of one loop.
---@param piece mlir.Piece
---@param loop integer
---@param after integer
---@return mlir.Piece main
---@return mlir.Piece rest
function Script:split(piece, loop, after)
  local main, rest = { sizes = { table.unpack(piece.sizes) } }, { sizes = { table.unpack(piece.sizes) } }
  main.sizes[loop], rest.sizes[loop] = after, piece.sizes[loop] - after
  self.handles = self.handles + 1
  local line = "    %%%d = transform.structured.split %s after %d {dimension = %d} : %s"
  table.insert(self.lines, line:format(self.handles, piece.handle, after, loop - 1, ANY))
  main.handle, rest.handle = self:add(2, "split_handle %%%d", self.handles)
  return main, rest
end

--- Splits a piece until the tile divides each part, tiles those, and goes on with each tile.
---@param piece mlir.Piece
---@param tile integer[] 0 leaves a loop whole.
---@param order integer[]
---@param go_on fun(tiled: mlir.Piece, loops: { handle: string, trips: integer }[]) The innermost loop is last.
function Script:tile(piece, tile, order, go_on)
  local sizes = {}
  for i, size in ipairs(piece.sizes) do
    sizes[i] = tile[i] > 0 and math.min(tile[i], size) or size
    if size % sizes[i] ~= 0 then
      local main, rest = self:split(piece, i, size - size % sizes[i])
      self:tile(main, tile, order, go_on)
      return self:tile(rest, tile, order, go_on)
    end
  end
  local interchange, loops = {}, {}
  for place, i in ipairs(order) do
    interchange[place] = i - 1
  end
  local line = "structured.tile_using_for %s tile_sizes [%s] interchange = [%s]"
  local handles =
    { self:add(1 + #sizes, line, piece.handle, table.concat(sizes, ", "), table.concat(interchange, ", ")) }
  for place, i in ipairs(order) do
    loops[place] = { handle = handles[place + 1], trips = piece.sizes[i] // sizes[i] }
  end
  go_on({ handle = handles[1], sizes = sizes }, loops)
end

--- Gives some operands of a tile a dense buffer of their own.
---@param piece mlir.Piece
---@param operands integer[]
function Script:promote(piece, operands)
  local line = "structured.promote %s {operands_to_promote = [%s], alignment = 64}"
  piece.handle = self:add(1, line, piece.handle, table.concat(operands, ", "))
end

--- Tiles for one cache, and packs the inputs that are packed at that level.
---@param piece mlir.Piece
---@param choice mlir.Choice
---@param level "outer"|"inner"
---@param go_on fun(tiled: mlir.Piece)
function Script:tile_for_cache(piece, choice, level, go_on)
  local packed = choice.packed[level]
  if not packed[1] and math.max(table.unpack(choice[level])) == 0 then
    return go_on(piece)
  end
  self:tile(piece, choice[level], choice.order, function(tiled, loops)
    if packed[1] then
      self:promote(tiled, packed)
      local copies = self:add(1, 'structured.match ops{["linalg.copy"]} in %s', loops[#loops].handle)
      self:add(1, "structured.convert_to_loops %s", copies)
    end
    go_on(tiled)
  end)
end

--- Turns a register tile into statements on single vectors. LLVM handles well only vectors whose length is a
--- power of two, so a row of any other length is split into those.
---@param piece mlir.Piece
---@param lane integer
---@param promoted integer[] Operands that each statement copies. Only then can a window's indices be vectorised.
---@return integer statements
function Script:unroll_rows(piece, lane, promoted)
  local row, order, lane_last, statements = {}, {}, {}, 0
  for i in ipairs(piece.sizes) do
    row[i], order[i] = i == lane and 0 or 1, i
    lane_last[#lane_last + 1] = i ~= lane and i - 1 or nil
  end
  table.insert(lane_last, lane - 1)
  local function finish(part)
    local width = 1 << math.floor(math.log(part.sizes[lane], 2))
    if width < part.sizes[lane] then
      local main, rest = self:split(part, lane, width)
      finish(main)
      return finish(rest)
    elseif promoted[1] then
      self:promote(part, promoted)
    end
    self:add(1, "structured.interchange %s iterator_interchange = [%s]", part.handle, table.concat(lane_last, ", "))
    statements = statements + 1
  end
  self:tile(piece, row, order, function(tiled, loops)
    finish(tiled)
    if promoted[1] then
      table.insert(self.lines, FOLDING:format(loops[#loops].handle))
    end
    for place = #loops, 1, -1 do
      self:unroll(loops[place].handle, loops[place].trips)
      statements = statements * loops[place].trips
    end
  end)
  return statements
end

--- Keeps a tile of the one output in a buffer of its own, which is copied in and out by vectors.
---@param piece mlir.Piece
---@param loop string The innermost loop around it.
---@param operation mlir.Operation
---@param lane integer
function Script:hold_sums(piece, loop, operation, lane)
  local output, sizes = operation.operands[#operation.operands], {}
  local its_lane = #output.indices
  for i, index in ipairs(output.indices) do
    local number = math.tointeger(index:match("^d(%d+)$"))
    sizes[i] = number and piece.sizes[number + 1]
    its_lane = number == lane - 1 and i or its_lane
  end
  local is_only_output = not (operation.operands[#operation.operands - 1] or {}).is_output
  if is_only_output and sizes[1] and #sizes == #output.indices then
    self:promote(piece, { #operation.operands - 1 })
    local copies = self:add(1, 'structured.match ops{["linalg.copy"]} in %s', loop)
    for _, copy in ipairs({ self:add(2, "split_handle %s", (self:add(1, "structured.generalize %s", copies))) }) do
      self:unroll_rows({ handle = copy, sizes = sizes }, its_lane, {})
    end
  end
end

--- Tiles for the registers: the parallel loops first, so that the sums stay there through the reductions.
---@param piece mlir.Piece
---@param operation mlir.Operation
---@param choice mlir.Choice
function Script:tile_for_registers(piece, operation, choice)
  local lane, parallel, reductions, arrays, has_window = lane_loop(operation, choice), {}, {}, {}, false
  for i, loop in ipairs(operation.loops) do
    parallel[i] = loop.is_reduction and 0 or choice.vector[i]
    reductions[i] = loop.is_reduction and choice.vector[i] or 0
  end
  for i, operand in ipairs(operation.operands) do
    arrays[#arrays + 1] = operand.indices[1] and i - 1 or nil
    has_window = has_window or table.concat(operand.indices):find("[+*]") ~= nil
  end
  local function finish(tiled, loops)
    self.statements = self.statements + choice.unroll * self:unroll_rows(tiled, lane, has_window and arrays or {})
    for place = #loops, 1, -1 do
      if loops[place].trips > 1 then
        return self:unroll(loops[place].handle, math.min(choice.unroll, loops[place].trips))
      end
    end
  end
  if math.max(table.unpack(reductions)) == 0 then
    return self:tile(piece, parallel, choice.order, finish)
  end
  self:tile(piece, parallel, choice.order, function(tiled, loops)
    self:hold_sums(tiled, loops[#loops].handle, operation, lane)
    self:tile(tiled, reductions, choice.order, finish)
  end)
end

--- The transform script for a configuration.
---@param kernel mlir.Kernel
---@param configuration table<string, any>
---@return string script
---@return boolean is_reasonable Its register tiles and its code are not too large.
function schedule.script(kernel, configuration)
  local script = setmetatable({ lines = { OPENING }, handles = 0, statements = 0 }, Script)
  local handles, largest = { script:add(#kernel.operations, "split_handle %%all") }, 1
  for index, operation in ipairs(kernel.operations) do
    local choice, whole, elements = choices.of(operation, configuration), { handle = handles[index], sizes = {} }, 1
    for i, loop in ipairs(operation.loops) do
      whole.sizes[i], elements = loop.size, elements * choice.vector[i]
    end
    largest = math.max(largest, elements)
    table.insert(script.lines, ("    // %s, at line %d"):format(operation.name, operation.line))
    if choice.is_plain then
      script:add(1, "structured.convert_to_loops %s", whole.handle)
    else
      script:tile_for_cache(whole, choice, "outer", function(outer)
        script:tile_for_cache(outer, choice, "inner", function(inner)
          script:tile_for_registers(inner, operation, choice)
        end)
      end)
    end
  end
  table.insert(script.lines, CLOSING)
  return table.concat(script.lines, "\n"), largest <= MOST_ELEMENTS and script.statements <= MOST_STATEMENTS
end

return schedule
