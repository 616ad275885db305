--- The parameters of a kernel, and what a configuration chooses for each of its operations.
local P = require("lope").parameters

local choices = {}

local TILES = { 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096 }
local VECTORS = { 2, 3, 4, 5, 6, 7, 8, 12, 14, 16, 24, 32, 48, 64, 128, 256 }

---@param first integer
---@param sizes integer[]
---@param most integer
---@return integer[]
local function sizes_up_to(first, sizes, most)
  local values = { first }
  for _, size in ipairs(sizes) do
    values[#values + 1] = size <= most and size or nil
  end
  return values
end

--- The parameters of every operation. With their defaults it stays as it is.
---@param kernel mlir.Kernel
---@return lope.Parameter[]
function choices.parameters(kernel)
  local list = {}
  for _, operation in ipairs(kernel.operations) do
    local function add(name, make, values, description)
      if values[2] then
        table.insert(list, make(operation.name .. "." .. name, values))
        list[#list].description = description
      end
    end
    local names = {}
    for _, loop in ipairs(operation.loops) do
      local tiles = sizes_up_to(0, TILES, loop.size - 1)
      add("outer." .. loop.name, P.enum, tiles, "Its tile for the outer cache; 0 is the whole loop.")
      add("inner." .. loop.name, P.enum, tiles, "Its tile for the inner cache; 0 is the whole outer tile.")
      add("vector." .. loop.name, P.enum, sizes_up_to(1, VECTORS, loop.size), "Its tile in the registers.")
      names[#names + 1] = loop.size > 1 and loop.name or nil
    end
    add("order", P.permutation, names, "The order of the loops at each level, from the outermost.")
    add("unroll", P.enum, names[1] and { 1, 2, 4, 8 } or {}, "How often the innermost loop is unrolled.")
    for i, operand in ipairs(operation.operands) do
      local levels = operand.indices[1] and not operand.is_output and { "no", "outer", "inner" } or {}
      add("pack." .. i, P.enum, levels, "Copies this input's tile at that level into a dense buffer.")
    end
  end
  return list
end

--- One operation's settings. Loops count from 1.
---@class mlir.Choice
---@field outer integer[]
---@field inner integer[]
---@field vector integer[]
---@field order integer[]
---@field unroll integer
---@field packed { outer: integer[], inner: integer[] } Operands, from 0.
---@field is_plain boolean

---@param operation mlir.Operation
---@param configuration table<string, any>
---@return mlir.Choice
function choices.of(operation, configuration)
  local choice = { outer = {}, inner = {}, vector = {}, order = {}, packed = { outer = {}, inner = {} } }
  local changes = 0
  local function setting(name, default)
    local value = configuration[operation.name .. "." .. name] or default
    changes = changes + (value ~= default and 1 or 0)
    return value
  end
  local moved, order = 0, configuration[operation.name .. ".order"]
  for i, loop in ipairs(operation.loops) do
    choice.outer[i], choice.inner[i] = setting("outer." .. loop.name, 0), setting("inner." .. loop.name, 0)
    choice.vector[i], choice.order[i] = setting("vector." .. loop.name, 1), i
    if order and loop.size > 1 then
      moved = moved + 1
      choice.order[i] = math.tointeger(order[moved]:sub(2)) + 1
      changes = changes + (choice.order[i] ~= i and 1 or 0)
    end
  end
  for i in ipairs(operation.operands) do
    table.insert(choice.packed[setting("pack." .. i, "no")] or {}, i - 1)
  end
  choice.unroll = setting("unroll", 1)
  choice.is_plain = changes == 0
  return choice
end

--- Whether a configuration schedules nothing.
---@param kernel mlir.Kernel
---@param configuration table<string, any>
---@return boolean
function choices.is_plain(kernel, configuration)
  for _, operation in ipairs(kernel.operations) do
    if not choices.of(operation, configuration).is_plain then
      return false
    end
  end
  return true
end

return choices
