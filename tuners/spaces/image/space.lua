--- The parameters of a whole image, made of those of its units or of its merged module.
---
---   level=size         builds Lope's way with no edit. Any other setting implies it.
---   NAME               an edit for every unit that may take it
---   @UNIT:NAME         the same edit for one unit, in place of the whole build's
---   fn:FLAG:FUNCTION   one of gcc's flags for one function
---
--- So the empty configuration is the user's own build.
local lists = require("lope.util.lists")
local module = require("lope.build.module")
local parameter_space = require("lope.parameter_space")
local parameters = require("lope.parameters")

local space = {}

local LEVEL = lists.merge(parameters.constructors.enum("level", { "own", "size" }), {
  description = "Builds each unit at the compiler's level for size. Any other setting implies it.",
})

--- The settings of a configuration, sorted by what they are for.
---@class lope.SortedSettings
---@field shared table<string, any> For the whole build.
---@field units table<string, table<string, any>> By the unit's name.
---@field functions table<string, table<string, any>> By the function's name.

---@param configuration lope.Configuration
---@return lope.SortedSettings
function space.sort(configuration)
  local sorted = { shared = {}, units = {}, functions = {} }
  for name, value in pairs(configuration) do
    local unit, rest = name:match("^@([^:]*):(.+)")
    local part = module.function_of(name)
    if unit then
      sorted.units[unit] = sorted.units[unit] or {}
      sorted.units[unit][rest] = value
    elseif part then
      sorted.functions[part] = sorted.functions[part] or {}
      sorted.functions[part][name] = value
    elseif name ~= "level" then
      sorted.shared[name] = value
    end
  end
  return sorted
end

--- Every parameter that any of some spaces has, with every value that any of them allows.
---@param spaces lope.Parameter[][]
---@param list lope.Parameter[] They are added to it.
---@return lope.Parameter[]
local function every_parameter(spaces, list)
  local positions = {}
  for _, each in ipairs(spaces) do
    for _, parameter in ipairs(each) do
      local known = list[positions[parameter.name]]
      if not known then
        list[#list + 1], positions[parameter.name] = parameter, #list + 1
      elseif parameter.values and known.values ~= parameter.values then
        local values = lists.join(known.values, lists.difference(parameter.values, known.values))
        list[positions[parameter.name]] = #values > #known.values and lists.merge(known, { values = values }) or known
      end
    end
  end
  return list
end

---@param spaces lope.Parameters[] Each once.
---@param units table<string, any> The names of the units that may have settings of their own.
---@param way lope.Way?
---@return lope.Parameters
function space.join(spaces, units, way)
  local joined = parameter_space.new(every_parameter(spaces, { LEVEL }))
  joined.units = lists.keys(units)
  for _, each in ipairs(spaces) do
    for key, why in pairs(each.left_out) do
      local name, value = key:match("^(.-)=(.*)$")
      local offered = joined.by_name[name or key]
      if not offered or value and not lists.index(lists.map(offered.values or {}, tostring))[value] then
        joined.left_out[key] = why
      end
    end
    for key, weight in pairs(each.priors) do
      joined.priors[key] = weight
    end
    for i, configuration in ipairs(each.portfolio) do
      joined.portfolio[i] = joined:configuration(joined.portfolio[i] or {}, configuration)
    end
  end
  joined.priors["level=own"], joined.priors["level=size"] = 0, 0
  for i, configuration in ipairs(joined.portfolio) do
    joined.portfolio[i] = next(configuration) and configuration or joined:configuration({ level = "size" })
  end
  joined.portfolio[1] = joined.portfolio[1] or spaces[1] and joined:configuration({ level = "size" })

  joined.families = every_parameter(lists.pluck(spaces, "families"), {})
  if joined.units[1] then
    local description = "Sets any parameter but level for one unit: " .. table.concat(joined.units, ", ") .. "."
    table.insert(joined.families, { name = "@UNIT:PARAMETER", kind = "same", default = "", description = description })
  end
  function joined.unlisted(name)
    local unit, rest = name:match("^@([^:]*):(.+)")
    if unit then
      return units[unit] and rest ~= "level" and joined.by_name[rest] or nil
    elseif way and way.function_parameter then
      return way:function_parameter(name)
    end
    return spaces[1] and spaces[1]:find(name)
  end
  function joined.refuses_word(parameter, word)
    local why
    for _, each in ipairs(spaces) do
      why = each.refuses_word and each.refuses_word(parameter, word)
      if not why then
        return nil
      end
    end
    return why
  end
  joined.exempts = spaces[1] and spaces[1].exempts
  function joined.describes(name, value)
    local rest = name:match("^@[^:]*:(.+)")
    return rest and joined:describe(rest, value) or spaces[1] and spaces[1]:describe(name, value)
  end
  return joined
end

return space
