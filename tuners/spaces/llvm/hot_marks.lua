--- The parameters for a hot loop or call, and the marks in the IR that their settings stand for.
---
---   hot:loop-unroll:F:LINE      hot:loop-vectorize:F:LINE      hot:loop-vectorize-interleave:F:LINE
---   hot:loop-align:F:LINE       hot:inline:F:LINE:CALLEE
---
--- LINE counts the lines of function F in the IR that has just been given its profile. No option of opt
--- names one loop or call, but IR can carry the marks that clang makes of a pragma, and awk can add
--- them. LLVM follows a mark on a loop only where that is legal, so one that meets another loop after a
--- source has changed does no harm. A mark on a call is made only if its callee is still the same.
local Plan = require("lope.plan")
local lists = require("lope.util.lists")
local parameters = require("lope.parameters")
local trained = require("lope.speed_priors")

local hot_marks = {}

--- A mark on a spot with this share of the work has its trained weight, and one on a hotter spot has more.
local USUAL_SHARE = 0.15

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
function hot_marks.parameters(spots, space)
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
        local weight = trained.marks.weights[mark.kind .. "=" .. (is_own and "trips" or value)] or 0
        weights[setting] = weight * spot.share / USUAL_SHARE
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
function hot_marks.add(plan, input, configuration)
  local lines = lists.gather(lists.keys(configuration), function(name)
    local kind, caller, line, callee = name:match("^hot:([^:]*):([^:]*):(%d+):?(.*)")
    if kind == "inline" then
      local attribute = configuration[name] == "always" and "alwaysinline" or "noinline"
      return ("%s %s %s %s"):format(caller, line, callee, attribute)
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

return hot_marks
