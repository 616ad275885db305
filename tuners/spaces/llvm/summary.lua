--- Reads the ModuleSummary observation. The worker's summary.c says what its lines mean.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.DefinedFunction
---@field name string
---@field instructions integer
---@field uses integer
---@field traits table<string, integer>
---@field target string
---@field calls string[] A name for each call.
---@field tails string[] A name for each call that may be a tail call.
---@field parameters integer How many it has.
---@field accesses string A digest of the alias types of its loads and stores; "0" if they have none.
---@field named string[] A name for each use of a function that the module defines.

---@class lope.ModuleSummary
---@field triple string
---@field assumed boolean The module names no target.
---@field relocation string
---@field pic integer
---@field pie integer
---@field guarded boolean It is built with landing pads, return thunks or signed return addresses.
---@field assembly boolean It has assembly outside any function.
---@field exports string[] What it defines for other files.
---@field hidden boolean One of those is hidden.
---@field functions lope.DefinedFunction[]
---@field instructions integer Of them all.
---@field by_name table<string, lope.DefinedFunction>

local summary = {}

local FUNCTION = "\nfunction\t(%d+)\t(%d+)\t([^\t]*)\t([^\n]*)\ntarget\t([^\n]*)\ncalls\t([^\n]*)\ntails\t([^\n]*)"
  .. "\ntypes\t(%d+)\t(%x+)\t([^\n]*)"

---@param line string
---@return string[]
local function fields_of(line)
  local fields = {}
  for field in line:gmatch("[^\t]+") do
    table.insert(fields, field)
  end
  return fields
end

---@param written string
---@return lope.ModuleSummary
function summary.read(written)
  local function field(key)
    return written:match("%f[%a]" .. key .. "\t([^\n]*)")
  end
  local functions, by_name, total = {}, {}, 0
  for instructions, uses, traits, name, target, calls, tails, count, accesses, named in written:gmatch(FUNCTION) do
    by_name[name] = {
      name = name,
      instructions = math.tointeger(instructions),
      uses = math.tointeger(uses),
      traits = lists.index(text.words(traits)),
      target = target,
      calls = fields_of(calls),
      tails = fields_of(tails),
      parameters = math.tointeger(count),
      accesses = accesses,
      named = fields_of(named),
    }
    table.insert(functions, by_name[name])
    total = total + by_name[name].instructions
  end
  return {
    triple = field("triple"),
    assumed = field("assumed") == "1",
    relocation = field("relocation"),
    pic = math.tointeger(field("pic")),
    pie = math.tointeger(field("pie")),
    guarded = field("guarded") == "1",
    assembly = field("assembly") == "1",
    exports = fields_of(field("exports")),
    hidden = field("hidden") == "1",
    functions = functions,
    instructions = total,
    by_name = by_name,
  }
end

return summary
