--- The loops and calls in which a program spends its time, and the parameters for each.
---
---   hot:loop-unroll:F:LINE      hot:loop-vectorize:F:LINE      hot:loop-vectorize-interleave:F:LINE
---   hot:loop-align:F:LINE       hot:inline:F:LINE:CALLEE
---
--- LINE counts the lines of function F in the IR that has just been given its profile. No option of opt
--- names one loop or call, but IR can carry the marks that clang makes of a pragma, and awk can add
--- them. LLVM follows a mark on a loop only where that is legal, so one that meets another loop after a
--- source has changed does no harm. A mark on a call is made only if its callee is still the same.
local Plan = require("lope.plan")
local Protection = require("lope.llvm.protection")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local trained = require("lope.speed_priors")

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

--- A mark on a spot with this share of the work has its trained weight, and one on a hotter spot has more.
local USUAL_SHARE = 0.15

local MOST_SPOTS, LEAST_SHARE = 8, 0.02

--- What a call is taken to cost, in instructions, with what inlining it may then simplify.
local CALL_COST = 20

--- A loop that repeats no more than this is a candidate for being unrolled by just that count.
local FEW_TRIPS = 32

--- Reads lines of "FUNCTION LINE CALLEE MARK", in which a loop's callee is "-", and then the IR. A loop's
--- marks go into its node, which follows the functions; a loop without one gets a new one. With
--- `uncounted` it also takes the profile off again, since some programs are faster without it.
local AWK = [[
BEGIN { out = ARGV[ARGC - 1]; ARGC -= 2; fresh = 900000000 }
FNR == NR { place = $1 " " $2; callee[place] = $3; sub(/^[^ ]* [^ ]* [^ ]* /, ""); mark[place] = mark[place] $0; next }
uncounted { gsub(/,? !prof ![0-9]+/, ""); sub(/!"ProfileSummary"/, "!\"NoProfileSummary\"") }
/^define / { name = substr($0, index($0, "@") + 1); sub(/\(.*/, "", name); start = FNR }
/^}/ { name = "" }
{ place = name " " (FNR - start) }
place in mark && callee[place] == "-" && $1 == "br" {
  if (!match($0, /!llvm.loop ![0-9]+/)) { $0 = $0 ", !llvm.loop !" (++fresh); added["!" fresh] = mark[place] }
  else { node = substr($0, RSTART + 11, RLENGTH - 11); more[node] = more[node] mark[place] }
}
place in mark && match($0, /@[^ (]*\(/) && substr($0, RSTART + 1, RLENGTH - 2) == callee[place] {
  end = match($0, /(, ![a-z_.]+ ![0-9]+)+$/) ? RSTART : length($0) + 1
  $0 = substr($0, 1, end - 1) " " mark[place] substr($0, end)
}
/^![0-9]/ && $1 in more { sub(/}$/, more[$1] "}") }
{ print > out }
END { for (id = 900000001; id <= fresh; id++) print "!" id " = distinct !{!" id added["!" id] "}" > out }
]]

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
    for _, loop in
      ipairs(Protection.is_nameable(name) and functions[name] and read_loops(name, functions[name], listed) or {})
    do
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

--- The count by which a loop with few trips is best unrolled; nil if it has many.
---@param loop lope.HotSpot
---@return integer?
local function own_count(loop)
  local count = loop.trips and math.floor(loop.trips + 0.5)
  return count and count > 1 and count <= FEW_TRIPS and count or nil
end

--- The kinds of mark that suit a spot, each with its values and what it does.
---@param spot lope.HotSpot
---@param space lope.EditSpace
---@return { kind: string, values: any[], does: string }[]
local function marks_for(spot, space)
  if spot.callee then
    local callee = space.program.summary.by_name[spot.callee]
    local is_free = callee and not (callee.traits.noinline or callee.traits.alwaysinline or callee.traits.replaceable)
    local is_safe = is_free
      and not (space:protection():lacks(callee, "inline") or space:protection():lacks(callee, "noinline"))
    return {
      is_safe and { kind = "inline", values = { "always", "never" }, does = "Inlines a call, or keeps it," } or nil,
    }
  end
  local counts = lists.join({ 1, 2, 4, 8 }, lists.difference({ own_count(spot) }, { 2, 4, 8 }))
  local marks = {
    { kind = "loop-unroll", values = counts, does = "Sets how often a loop is unrolled" },
    { kind = "loop-align", values = { 32, 64 }, does = "Aligns a loop" },
  }
  if spot.is_innermost then
    marks[3] = { kind = "loop-vectorize", values = { 1, 4, 8, 16 }, does = "Sets the vector width of a loop" }
    marks[4] = { kind = "loop-vectorize-interleave", values = { 1, 2, 4 }, does = "Interleaves the trips of a loop" }
  end
  return marks
end

--- The parameters for some spots, with their priors. Each configuration of the portfolio gives every spot
--- the same kind of mark.
---@param spots lope.HotSpots
---@param space lope.EditSpace
---@return lope.Parameter[]
---@return lope.TrainedPriors
function hot_spots.parameters(spots, space)
  local list, weights, unrolled, inlined = {}, {}, {}, {}
  for _, spot in ipairs(lists.join(spots.loops, spots.calls)) do
    for _, mark in ipairs(marks_for(spot, space)) do
      local name = table.concat({ "hot", mark.kind, spot.place, spot.callee }, ":")
      local values = lists.filter(mark.values, function(value)
        return not space:judge()(name, value)
      end)
      if values[1] then
        local parameter = parameters.constructors.enum(name, lists.join({ "unset" }, values))
        parameter.description = ("%s that has %.0f%% of the work."):format(mark.does, 100 * spot.share)
        parameter.trips = mark.kind == "loop-unroll" and own_count(spot) or nil
        table.insert(list, parameter)
      end
      for _, value in ipairs(values) do
        local setting, is_own = name .. "=" .. value, mark.kind == "loop-unroll" and value == own_count(spot)
        weights[setting] = (trained.marks.weights[mark.kind .. "=" .. (is_own and "trips" or value)] or 0)
          * spot.share
          / USUAL_SHARE
        unrolled[#unrolled + 1] = is_own and setting or nil
        inlined[#inlined + 1] = value == "always" and setting or nil
      end
    end
  end
  local portfolio = lists.gather({ unrolled, inlined }, function(settings)
    return settings[1] and table.concat(settings, " ")
  end)
  return list, { weights = weights, portfolio = portfolio }
end

--- The metadata that a kind of mark adds to a loop's node.
---@param kind string
---@param value integer
---@return string
local function loop_mark(kind, value)
  if kind == "loop-unroll" and value == 1 then
    return ', !{!"llvm.loop.unroll.disable"}'
  end
  local properties = {
    ["loop-unroll"] = "unroll.count",
    ["loop-align"] = "align",
    ["loop-vectorize"] = "vectorize.width",
    ["loop-vectorize-interleave"] = "interleave.count",
  }
  return (', !{!"llvm.loop.%s", i32 %d}'):format(properties[kind], value)
end

--- Adds the step that marks a configuration's hot spots, and removes the counts unless it wants them.
---@param plan lope.Plan
---@param input string IR as text.
---@param configuration lope.Configuration
---@return string output
function hot_spots.add_marks(plan, input, configuration)
  local lines = lists.gather(lists.keys(configuration), function(name)
    local kind, caller, line, callee = name:match("^hot:([^:]*):([^:]*):(%d+):?(.*)")
    if kind == "inline" then
      return ("%s %s %s %s"):format(
        caller,
        line,
        callee,
        configuration[name] == "always" and "alwaysinline" or "noinline"
      )
    end
    return kind and ("%s %s - %s"):format(caller, line, loop_mark(kind, configuration[name]))
  end)
  if not lines[1] and configuration.profile then
    return input
  end
  plan.files["marks.awk"], plan.files.marks = AWK, table.concat(lines, "\n") .. "\n"
  local awk = { "awk", "-v", "uncounted=" .. (configuration.profile and 0 or 1), "-f", Plan.own("marks.awk") }
  return plan:add("compile", "marked.ll", { word = awk, input = { "marks", input } })
end

return hot_spots
