--- Which functions mergefunc may join without mixing their alias types.
---
--- mergefunc compares instructions, but not the types that say which loads and stores may touch the
--- same memory. Of two functions it keeps one, and the code generator then trusts that one's types
--- for the callers of both: a load may pass the store that it should read.
---
--- So each function gets a class, and only functions of one class are joined. The module is not yet
--- optimised, and any function that another names may be inlined into it. Two functions therefore
--- share a class if their own accesses have the same types in the same order, and the functions that
--- they name share classes in turn. A function that can come to hold no typed access has no class.
local lists = require("lope.util.lists")

local alias_types = {}

---@type table<lope.ModuleSummary, table<string, integer>>
local known = setmetatable({}, { __mode = "k" })

--- The class of each function that has one, by the function's name.
---@param summary lope.ModuleSummary
---@return table<string, integer>
function alias_types.classes(summary)
  if known[summary] then
    return known[summary]
  end
  local classes, states, numbers, count = {}, {}, {}, 0
  local function visit(defined)
    states[defined] = "open"
    local parts, is_typed = { defined.accesses }, defined.accesses ~= "0"
    for _, name in ipairs(defined.named) do
      local other = summary.by_name[name]
      if other and not states[other] then
        visit(other)
      end
      -- A function on a cycle of calls has no class yet, so it stands only for itself.
      local part = states[other] == "open" and other ~= defined and "@" .. name or classes[name]
      is_typed = is_typed or part ~= nil
      table.insert(parts, part or "-")
    end
    local key = table.concat(parts, "\t")
    if is_typed and not numbers[key] then
      count = count + 1
      numbers[key] = count
    end
    states[defined], classes[defined.name] = "done", numbers[key]
  end
  for _, defined in ipairs(summary.functions) do
    if not states[defined] then
      visit(defined)
    end
  end
  known[summary] = classes
  return classes
end

--- Why mergefunc may not be left to choose among these functions by itself; nil if it may.
---@param summary lope.ModuleSummary
---@param test (fun(defined: lope.DefinedFunction): any)? Picks the functions. The default is all.
---@return string?
function alias_types.mixed(summary, test)
  local classes, first_with = alias_types.classes(summary), {}
  for _, defined in ipairs(test and lists.filter(summary.functions, test) or summary.functions) do
    if classes[defined.name] then
      local first = first_with[defined.parameters] or defined
      if classes[first.name] ~= classes[defined.name] then
        return ("%s and %s may come to differ only in their alias types"):format(first.name, defined.name)
      end
      first_with[defined.parameters] = first
    end
  end
end

return alias_types
