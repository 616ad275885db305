--- A build as data, which workers can run as a candidate and stock tools as a recipe. The C library
--- interprets it; docs/c-api.md says what each kind of step does.
local Recipe = require("lope.recipe")
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")

--- The settings of one step. A file whose name has no slash is one of the plan's own.
---@class lope.StepFields
---@field word string[]? The stock tool and its flags.
---@field input string[]?
---@field option string[]?
---@field implied string[]? Options that the tool's driver adds by itself.
---@field attribute string[]?
---@field passes string[]?
---@field symbol string[]?
---@field stdin string[]?

---@class lope.Plan
---@field directory string Where its commands run.
---@field files table<string, string> Its own files that exist from the start, by name.
---@field check string? For its recipe.
---@field settings string[] Keys and values in turn, as the C library takes them.
local Plan = {}
Plan.__index = Plan

--- The file that is the session's own program. Workers skip the steps that make it.
Plan.PROGRAM = "program.bc"

--- The files that a result has.
Plan.OBJECT, Plan.BITCODE, Plan.EXECUTABLE = "tuned.o", "tuned.bc", "program"

local ORDER = { "word", "input", "implied", "option", "attribute", "passes", "symbol", "stdin" }

--- Stands for the scratch folder in the commands that the C library writes.
local FOLDER = "\2"

--- Stands for one of the plan's own files, at the end of a word.
---@param name string
---@return string
function Plan.own(name)
  return FOLDER .. "/" .. name
end

---@param directory string
---@return lope.Plan
function Plan.new(directory)
  return setmetatable({ directory = directory, files = {}, settings = { build = true } }, Plan)
end

--- Adds settings to the last step.
---@param fields lope.StepFields
function Plan:extend(fields)
  local settings = self.settings
  for _, key in ipairs(ORDER) do
    for _, value in ipairs(fields[key] or {}) do
      settings[#settings + 1], settings[#settings + 2] = key, value
    end
  end
end

--- Adds a step.
---@param kind string
---@param output string
---@param fields lope.StepFields
---@return string output
function Plan:add(kind, output, fields)
  local opening = { "step", kind, "output", output, "directory", self.directory }
  table.move(opening, 1, #opening, #self.settings + 1, self.settings)
  self:extend(fields)
  return output
end

--- The stock commands.
---@param artifact string The file that is wanted.
---@return lope.Recipe
function Plan:recipe(artifact)
  local recipe = Recipe.new(self.directory, artifact)
  recipe.files, recipe.check = lists.merge(self.files), self.check
  for _, record in ipairs(errors.expect(core.plan_commands(self.settings, FOLDER))) do
    local kind, name, text = table.unpack(record, 1, 3)
    if kind == "file" then
      recipe.files[name] = text
    else
      local step = recipe:add(lists.map(lists.slice(record, 4), function(word)
        return (word:gsub(FOLDER .. "/(.*)", Recipe.temporary))
      end))
      step.input, step.quiet = text ~= "" and text or nil, kind == "chatty"
      step.yields = name == Plan.BITCODE and name or nil
      recipe.last = name
    end
  end
  return recipe
end

return Plan
