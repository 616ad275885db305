--- Finds the loops and calls in which a program spends its time. It reads the text of IR that has a profile,
--- and what opt prints of its loops and its blocks. hot_marks.lua has the parameters for them.
local Protection = require("lope.llvm.protection")
local lists = require("lope.util.lists")

---@class lope.HotSpot
---@field place string "F:LINE"
---@field share number Of the instructions that the program ran, as far as they are the spot's own.
---@field trips number? How often a loop repeats, on average.
---@field is_innermost boolean?
---@field node string? A loop's metadata, such as "!45".
---@field callee string?

---@class lope.HotSpots
---@field loops lope.HotSpot[] The hottest first.
---@field calls lope.HotSpot[]
---@field functions table<string, number> Each one's share of the instructions.

---@class lope.CountedBlock
---@field instructions integer
---@field last integer The line of its last instruction.
---@field count number
---@field loop table? The innermost that it is in.

---@class lope.CountedFunction
---@field lines string[]
---@field work number How many instructions it ran.
---@field blocks lope.CountedBlock[]
---@field labelled table<string, lope.CountedBlock>
---@field block_at table<integer, lope.CountedBlock> By line.

local hot_spots = {}

local MOST_SPOTS, LEAST_SHARE = 8, 0.02

--- What a call is taken to cost, in instructions, with what inlining it may then simplify.
local CALL_COST = 20

--- The functions of a module's text, by name. Their blocks have no counts yet.
---@param module string
---@return table<string, lope.CountedFunction>
local function read_functions(module)
  local functions = {}
  for name, body in module:gmatch("\ndefine [^\n@]*@([^\n(]*)[^\n]*\n(.-\n)}") do
    local block = { instructions = 0, count = 0 }
    local read = { work = 0, lines = {}, blocks = { block }, labelled = {}, block_at = {} }
    for line in body:gmatch("(.-)\n") do
      table.insert(read.lines, line)
      local label = line:match("^([^ ;][^ ]*):")
      if label and #read.lines > 1 then
        block = { instructions = 0, count = 0 }
        table.insert(read.blocks, block)
        read.labelled[label] = block
      elseif line:find("^  [%%%a]") and not line:find("= phi ") then
        block.instructions, block.last, read.block_at[#read.lines] = block.instructions + 1, #read.lines, block
      end
    end
    functions[name] = read
  end
  return functions
end

--- Gives each block its count, and returns how many instructions ran in all.
---@param functions table<string, lope.CountedFunction>
---@param analysis string
---@return number
local function read_counts(functions, analysis)
  local total = 0
  for name, listed in analysis:gmatch("block%-frequency%-info: ([^\n]*)(\n.-\n)\n") do
    local blocks, index, work = (functions[name] or {}).blocks or {}, 0, 0
    for line in listed:gmatch("\n %- [^\n]*") do
      index = index + 1
      if blocks[index] then
        blocks[index].count = tonumber(line:match("count = (%d+)") or 0) + 0.0
        work = work + blocks[index].count * blocks[index].instructions
      end
    end
    if work > 0 then
      functions[name].work, total = work, total + work
    end
  end
  return total
end

--- Whether a loop's node already says how to transform it, as a pragma or a flag of the user's does.
---@param module string
---@param node string?
---@return boolean
local function is_settled(module, node)
  local function operands(id)
    return module:match("\n" .. id .. " = [^\n]*!{([^\n]*)") or ""
  end
  for operand in (node and operands(node) or ""):gmatch("!%d+") do
    local property = operands(operand):match('^!"llvm%.loop%.(%a+)')
    if property and property ~= "mustprogress" then
      return true
    end
  end
  return false
end

--- The loops of one function. LLVM lists each before those inside it.
---@param name string
---@param read lope.CountedFunction
---@param listed string
---@return table[]
local function read_loops(name, read, listed)
  local loops = {}
  for members in listed:gmatch("containing: ([^\n]*)") do
    local loop = { work = 0, is_innermost = true, latches = {} }
    for label, roles in members:gmatch("%%([^,<]*)([^,]*)") do
      local block = read.labelled[label] or {}
      if block.loop then
        block.loop.is_innermost = false
      end
      block.loop = loop
      loop.header = roles:find("header") and block or loop.header
      loop.latches[#loop.latches + 1] = roles:find("latch") and block or nil
    end
    table.insert(loops, loop)
  end
  for _, block in ipairs(read.blocks) do
    if block.loop then
      block.loop.work = block.loop.work + block.count * block.instructions
    end
  end
  return lists.filter(loops, function(loop)
    local latch = #loop.latches == 1 and loop.latches[1] or {}
    local branch = read.lines[latch.last] or ""
    if not branch:find("^  br ") then
      return false
    end
    loop.place, loop.node = ("%s:%d"):format(name, latch.last), branch:match("!llvm%.loop (!%d+)")
    if branch:find("^  br label") and loop.header.count > latch.count then
      loop.trips = latch.count / (loop.header.count - latch.count)
    end
    return true
  end)
end

--- The few spots that matter, the hottest first.
---@param spots table[] Each has its `work`, in instructions.
---@param total number
---@return lope.HotSpot[]
local function hottest(spots, total)
  local hot = lists.filter(spots, function(spot)
    spot.share = math.min(spot.work / math.max(total, 1), 1)
    return spot.share >= LEAST_SHARE
  end)
  table.sort(hot, function(a, b)
    return a.work > b.work or a.work == b.work and a.place < b.place
  end)
  return lists.slice(hot, 1, MOST_SPOTS)
end

---@param module string IR, as text, that has been given a profile.
---@param analysis string What opt's print<loops> and print<block-freq> say of it.
---@return lope.HotSpots
function hot_spots.find(module, analysis)
  local functions = read_functions(module)
  local total, loops, calls, by_node = read_counts(functions, analysis), {}, {}, {}
  for name, listed in analysis:gmatch("Loop info for function '([^\n]*)':\n(.-)Printing analysis") do
    local is_markable = Protection.is_nameable(name) and functions[name]
    for _, loop in ipairs(is_markable and read_loops(name, functions[name], listed) or {}) do
      local twin = by_node[loop.node] -- The inlined copies of a loop may share its node, and so its marks.
      if twin then
        twin.work = twin.work + loop.work
      else
        by_node[loop.node or loop] = loop
        table.insert(loops, loop)
      end
    end
  end
  local shares = {}
  for name, read in pairs(functions) do
    shares[name] = read.work / math.max(total, 1)
    for line, block in pairs(Protection.is_nameable(name) and read.block_at or {}) do
      local code = read.lines[line]
      local callee = (code:find(" call ") or code:find(" invoke ")) and code:match("^[^@]*@([%w_.$]+)%(")
      if functions[callee] and callee ~= name and not (code:find("musttail") or code:find('%[ "')) then
        table.insert(calls, { place = ("%s:%d"):format(name, line), callee = callee, work = block.count * CALL_COST })
      end
    end
  end
  loops = lists.filter(hottest(loops, total), function(loop)
    return not is_settled(module, loop.node)
  end)
  return { loops = loops, calls = hottest(calls, total), functions = shares }
end

return hot_spots
