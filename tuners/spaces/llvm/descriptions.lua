--- A sentence for each edit and each action of the llvm environment.
local glossary = require("lope.llvm.glossary")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local descriptions = {}

local PLACES = {
  first = "at the start",
  early = "before the main simplifications",
  middle = "in the middle of the optimiser",
  last = "near the optimiser's end",
  late = "after the optimiser",
}

--- What a pipeline does, by the passes that it names; nil if none is known.
---@param pipeline string
---@return string?
function descriptions.pipeline(pipeline)
  local level = pipeline:match("default<(O.)>")
  local effects = { level and ("runs all of -%s"):format(level) }
  for name in pipeline:gsub("<[^>]*>", ""):gmatch("[%w-]+") do
    if glossary.passes[name] and not lists.index(effects)[glossary.passes[name]] then
      table.insert(effects, glossary.passes[name])
    end
  end
  return effects[1] and table.concat(effects, "; then ") or nil
end

--- What one of LLVM's options controls.
---@param option string Such as "-inline-threshold".
---@param value any Where it is true or false, the sentence says which way that decides.
---@return string?
function descriptions.option(option, value)
  local controlled = glossary.options[option]
  if controlled and controlled:find("^whether ") and (value == "true" or value == "false") then
    local is_negated = option:find("disable") ~= nil or option:find("^%-no%-") ~= nil
    return ("Decides %s: %s."):format(controlled, (value == "true") ~= is_negated and "yes" or "no")
  end
  return controlled and ("Controls %s."):format(controlled)
end

---@param name string The function's.
---@param value any
---@return string
local function of_steps(name, value)
  local chosen = lists.index(text.words(type(value) == "string" and value or ""))
  local effects = lists.gather(require("lope.llvm.per_function").steps, function(step)
    return chosen[step.name] and (glossary.passes[step.name] or descriptions.pipeline(step.passes))
  end)
  return ("Runs more passes on %s alone%s."):format(
    name,
    effects[1] and ": one " .. table.concat(effects, "; one ") or ""
  )
end

---@param name string The function's.
---@param value any
---@return string
local function of_own_options(name, value)
  local controlled = lists.gather(text.words(type(value) == "string" and value or ""), function(word)
    return glossary.options[word:match("^[^=]*")]
  end)
  local options = controlled[1] and "options of its own, for " .. table.concat(controlled, "; ")
    or "none of the module's options"
  return ("Generates the code of %s apart, with %s."):format(name, options)
end

--- What a parameter does.
---@param name string
---@param value any Its value in a configuration, where there is one.
---@return string?
function descriptions.edit(name, value)
  local family, rest = name:match("^(%l+):(.+)$")
  local pass, occurrence = (rest or ""):match("^([^#]*)#?(.*)$")
  if family == "opt" or family == "codegen" then
    return descriptions.option(rest, value)
  elseif family == "passes" then
    return of_steps(rest, value)
  elseif family == "own" then
    return of_own_options(rest, value)
  elseif family == "all" or family == "fn" then
    local trait, holder = rest:match("^([^:]*):?(.*)$")
    return glossary.traits[trait] and glossary.traits[trait]:format(holder ~= "" and holder or "every function")
  elseif not glossary.passes[pass] then
    return nil
  elseif family == "drop" then
    return ("Leaves out %s the pass that %s."):format(
      occurrence ~= "" and ("run %s of"):format(occurrence) or "every run of",
      glossary.passes[pass]
    )
  elseif family == "finish" then
    return ("Ends with the pass that %s."):format(glossary.passes[pass])
  end
  return PLACES[family] and ("Adds, %s, the pass that %s."):format(PLACES[family], glossary.passes[pass])
end

return descriptions
