--- Reads a kernel file: its public functions, and the loop nest of each linalg operation.
--- mlir-opt parses it, and prints every operation in the one form of linalg.generic, which is read here.
local lope = require("lope")

---@class mlir.Type
---@field element string Such as "f32".
---@field shape integer[]? Nil for a scalar.

---@class mlir.Loop
---@field name string As MLIR's indexing maps have it: d0, d1 and so on.
---@field size integer
---@field is_reduction boolean

---@class mlir.Operand
---@field indices string[] The expression for each dimension, such as "d0" or "d1 + d4".
---@field bytes integer Of one element.
---@field is_output boolean

---@class mlir.Operation
---@field name string Starts the names of its parameters.
---@field line integer
---@field loops mlir.Loop[]
---@field operands mlir.Operand[]
---@field flops integer Arithmetic operations in all.

---@class mlir.Kernel
---@field text string
---@field functions { name: string, arguments: mlir.Type[] }[]
---@field operations mlir.Operation[] In the order of the file.

local kernel = {}

local ELEMENT_BYTES = { f32 = 4, f64 = 8, i8 = 1, i16 = 2, i32 = 4, i64 = 8 }

--- These move or convert a value, and count as no arithmetic.
local NOT_ARITHMETIC = { "constant", "ext", "trunc", "index_cast", "sitofp", "uitofp", "fpto", "bitcast" }

--- Splits a list at the commas that are outside all brackets.
---@param list string
---@return string[]
local function split(list)
  local items, depth, start = {}, 0, 1
  for at, mark in (list .. ","):gmatch("()([%[%]<>(){},])") do
    ---@cast at any
    if mark:find("[%[<({]") then
      depth = depth + 1
    elseif mark ~= "," and list:sub(at - 1, at) ~= "->" then
      depth = depth - 1
    elseif mark == "," and depth == 0 then
      items[#items + 1], start = list:sub(start, at - 1):match("%S.*"), at + 1
    end
  end
  return items
end

--- Raises what is wrong with a type, if Lope cannot generate values of it.
---@param written string
---@return mlir.Type
local function read_type(written)
  local dimensions, element = written:match("^memref<([%dx?*]*)(%a%w*)[,>]")
  if not ELEMENT_BYTES[element or written] then
    error(("has the type %s; Lope takes memrefs of f32, f64, i8, i16, i32 and i64"):format(written), 0)
  elseif dimensions and dimensions:find("[?*]") then
    error(("has the dynamic shape %s; give every dimension a size"):format(written), 0)
  end
  local shape = dimensions and {}
  for size in (dimensions or ""):gmatch("%d+") do
    table.insert(shape, math.tointeger(size))
  end
  return { element = element or written, shape = shape }
end

---@param body string
---@return integer
local function count_arithmetic(body)
  local count = 0
  for dialect, name in body:gmatch("= (%a+)%.([%w_]+)") do
    local counts = dialect == "arith" or dialect == "math"
    for _, start in ipairs(NOT_ARITHMETIC) do
      counts = counts and name:sub(1, #start) ~= start
    end
    count = count + (counts and (name == "fma" and 2 or 1) or 0)
  end
  return count
end

---@param head string The first line of a linalg.generic.
---@param body string
---@return mlir.Operation
local function read_operation(head, body)
  local operation, maps = { loops = {}, operands = {}, flops = count_arithmetic(body) }, {}
  for results in head:gmatch("affine_map<%b() %-> (%b())>") do
    table.insert(maps, split(results:sub(2, -2)))
  end
  for kind in head:match("iterator_types = (%b[])"):gmatch("%a+") do
    table.insert(operation.loops, { name = "d" .. #operation.loops, is_reduction = kind == "reduction" })
  end
  for side, list in head:gmatch(" (%a+)(%b())") do
    for _, written in ipairs((side == "ins" or side == "outs") and split(list:match(" : (.*)%)")) or {}) do
      local given, indices = read_type(written), maps[#operation.operands + 1]
      for i, index in ipairs(indices) do
        local number = index:match("^d(%d+)$")
        if number then
          operation.loops[number + 1].size = given.shape[i]
        end
      end
      local operand = { indices = indices, bytes = ELEMENT_BYTES[given.element], is_output = side == "outs" }
      table.insert(operation.operands, operand)
    end
  end
  for _, loop in ipairs(operation.loops) do
    operation.flops = operation.flops * loop.size
  end
  return operation
end

---@param head string The first line of a func.func.
---@return { name: string, arguments: mlir.Type[] }
local function read_function(head)
  local name, list, rest = head:match("@([%a_][%w_]*)(%b())(.*)")
  if not name then
    error("has a name that C cannot call", 0)
  elseif rest:find("^ %->") then
    error("returns a value; write its results to memref arguments", 0)
  end
  local arguments = {}
  for i, argument in ipairs(split(list:sub(2, -2))) do
    local written = argument:match("^%S+ (%w+%b<>)") or argument:match("^%S+ (%S+)")
    arguments[i] = read_type(written)
    if written:find(",") then
      error(("has the argument %s; Lope takes only the default layout"):format(written), 0)
    end
  end
  return { name = name, arguments = arguments }
end

--- What the user wrote at a line and column, such as "linalg.matmul".
---@param text string
---@param line integer
---@param column integer
---@return string
local function written_at(text, line, column)
  local source, number = "", 0
  for each in (text .. "\n"):gmatch("(.-)\n") do
    number = number + 1
    source = number == line and each or source
  end
  return source:match("linalg%.[%w_]+", column) or source:match("@[%w_]+") or "the operation"
end

--- Calls `visit` with the first line, the body and the place of each operation whose name matches.
---@param printed string
---@param name string
---@param visit fun(head: string, body: string, line: integer, column: integer)
local function each_operation(printed, name, visit)
  for start, indent, head in printed:gmatch("\n()( +)([^\n]*)") do
    ---@cast start any
    if head:gsub("^%%[^=]*= ", ""):find(name) then
      local body, last = "", head
      if head:find("{$") then
        body, last = printed:match(("\n(.-)\n%s}([^\n]*)"):format(indent), start)
      end
      local line, column = last:match('loc%("<stdin>":(%d+):(%d+)%)$')
      visit(head, body, math.tointeger(line) or 0, math.tointeger(column) or 1)
    end
  end
end

--- Reads a kernel. A message names the file, the line and the operation.
---@param text string
---@param name string Of the file.
---@param mlir_opt string
---@return mlir.Kernel?
---@return string? message
function kernel.read(text, name, mlir_opt)
  local flags = { "--linalg-generalize-named-ops", "--mlir-print-debuginfo", "--mlir-print-local-scope" }
  local parsed = lope.run({ mlir_opt, table.unpack(flags) }, { input = text, output_limit = 1 << 28 })
  if not parsed.ok then
    return nil, (parsed.stderr:gsub("<stdin>", { ["<stdin>"] = name }):gsub("%s+$", ""))
  end
  local self, counts, message = { text = text, functions = {}, operations = {} }, {}, nil
  local function attempt(line, column, read, ...)
    local ok, result = pcall(read, ...)
    if not ok then
      message = message or ("%s:%d: %s %s"):format(name, line, written_at(text, line, column), result)
    end
    return ok and result or nil
  end

  each_operation(parsed.stdout, "^linalg%.", function(head, body, line, column)
    if head:find("linalg%.generic ") then
      local operation = attempt(line, column, read_operation, head, body) or {}
      local kind = written_at(text, line, column):match("^linalg%.(.*)") or "generic"
      counts[kind] = (counts[kind] or 0) + 1
      operation.name, operation.line = counts[kind] > 1 and kind .. "#" .. counts[kind] or kind, line
      table.insert(self.operations, operation)
    elseif not head:find("linalg%.yield") and not head:find("linalg%.index") then
      attempt(line, column, error, "is not a nest of loops that Lope can schedule", 0)
    end
  end)
  each_operation(parsed.stdout, "^func%.func @", function(head, _, line, column)
    self.functions[#self.functions + 1] = attempt(line, column, read_function, head)
  end)
  if not message and not (self.functions[1] and self.operations[1]) then
    message = name .. " needs a public function, and a linalg operation to schedule"
  end
  return not message and self or nil, message
end

return kernel
