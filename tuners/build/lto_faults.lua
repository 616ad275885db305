--- Links in which the optimiser's choices decide which definition a call reaches. An edit could change
--- such a program and leave every symbol where it was, so no comparison of two images would show it.
---
---   - GNU ld wraps only the calls that go from one object to another. Where its LTO has the function
---     itself, a call that is inlined, or moved to another object, is wrapped no longer or at last.
---   - gcc's LTO may inline a weak function although an object without LTO has overridden it.
local compilers = require("lope.toolchains.compilers")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local placement = require("lope.build.placement")

local lto_faults = {}

--- The options that make a linker tell what the functions below need.
---@param link lope.Link
---@param resolutions string The file in which gcc's LTO is to say which definitions have won.
---@return string[]
function lto_faults.questions(link, resolutions)
  if linker.family(link.command) ~= "gnu" then
    return {}
  end
  local questions = lists.map(lists.pluck(linker.options(link.command, "wrap"), "value"), function(name)
    return "--trace-symbol=" .. name
  end)
  local is_gcc = compilers.is_gcc_link(link.command)
  local given = lists.index(link.command.words)
  if is_gcc and not given["-fno-lto"] and not given["-fno-use-linker-plugin"] and link:has_gcc_lto() then
    table.insert(questions, "-plugin-opt=-fresolution=" .. resolutions)
  end
  return questions
end

--- Why a wrapped function rules out every edit; nil if none does.
---@param linked lope.Linked
---@return string?
function lto_faults.of_wrappers(linked)
  local name = linker.defined_for_lto(linked.said or "")[1]
  local reason = "which calls of %s reach its wrapper depends on how LTO optimises; build it without -flto"
  return name and reason:format(name)
end

--- The symbols that gcc's LTO defines, and that an object without LTO overrides. Those of C++ are left
--- out, since they are copies of one inline function.
---@param resolutions string
---@return string[]
function lto_faults.overridden(resolutions)
  local names = {}
  for name in (errors.protect(fs.read, resolutions) or ""):gmatch(" PREEMPTED_REG (%S+)") do
    if not name:find("^_Z") then
      table.insert(names, name)
    end
  end
  return names
end

--- Whether the code that LTO has generated calls a function. Where the code cannot be read, it may.
---@param name string
---@param code lope.Listing
---@param place lope.Placement
---@return boolean
local function is_called(name, code, place)
  if code.blind_spot then
    return code.by_name[name] ~= nil and code.by_name[name].kind == "F"
  end
  local callee = code.routine[name]
  return callee ~= nil
    and lists.any(code.routines, function(routine)
      local caller = place.symbols[routine.name]
      return (not caller or caller.origin == placement.GENERATED)
        and lists.any(routine.edges, function(edge)
          return code.routine[edge.name] == callee
        end)
    end)
end

--- Why a call of an overridden function rules an image out; nil if it has none.
---@param overridden string[]
---@param code lope.Listing
---@param place lope.Placement
---@return string?
function lto_faults.of_overrides(overridden, code, place)
  local name = lists.find(overridden, function(each)
    return is_called(each, code, place)
  end)
  local reason = "gcc's LTO may inline the weak default of %s in place of the function that overrides it; "
    .. "build the default without -flto"
  return name and reason:format(name)
end

return lto_faults
