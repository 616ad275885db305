--- The size objective, for any compiler that builds objects.
local Plan = require("lope.plan")
local batches = require("lope.batches")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")

--- How an objective compares a program's behaviour with the baseline's.
---@class lope.BehaviourCheck
---@field baseline string What to say of the baseline itself.
---@field agreement string What to say of a candidate that passes.
---@field runs boolean Whether the program can be run.
---@field difference fun(bytes: string, candidate: table): string?

--- What a compiler gives the objective.
---@class lope.ObjectBuilder
---@field auditor lope.Auditor It holds the baseline's object.
---@field behaviour lope.BehaviourCheck
---@field submit fun(candidates: table[]): lope.Batch Gives objects, in the quickest way.
---@field recipe fun(candidate: table?): lope.Recipe The stock commands; for nil, the baseline's.
---@field link fun(object: string, candidate: table?): string? The executable, where there can be one.
---@field saved_input fun(): string? A source or header that was saved after the baseline was built.

local size = {}

--- Runs a recipe and reads what it made, as far as it got.
---@param recipe lope.Recipe
---@return table<string, string> files
---@return string? why
function size.build(recipe)
  local scratch <close> = fs.scratch()
  local _, why = recipe:run(scratch.path)
  local files = {}
  for _, name in ipairs({ Plan.BITCODE, Plan.OBJECT }) do
    files[name] = errors.protect(fs.read, scratch.path .. "/" .. name)
  end
  return files, why
end

--- A function that audits an object and then runs it. Each object is judged once.
---@param auditor lope.Auditor
---@param behaviour lope.BehaviourCheck
---@return fun(bytes: string, candidate: table): lope.Failure?
function size.judge(auditor, behaviour)
  local differences = {}
  return function(bytes, candidate)
    local key, fault, blamed = core.hash(bytes), auditor:fault(bytes)
    if fault then
      return { error_type = "audit", error_details = fault, blamed = blamed }
    elseif differences[key] == nil then
      differences[key] = behaviour.difference(bytes, candidate) or false
    end
    if differences[key] then
      return { error_type = "behaviour", error_details = differences[key] }
    end
  end
end

--- What result.json says of an object, beside its size.
---@param tuned lope.Object
---@param baseline lope.Object
---@return table
local function describe(tuned, baseline)
  return {
    new_undefined = json.array(lists.difference(tuned.undefined, baseline.undefined)),
    sizes = { baseline = object.split(baseline), best = object.split(tuned) },
  }
end

--- The result that these files are.
---@param builder lope.ObjectBuilder
---@param files table<string, string>
---@param candidate table?
---@param checked string
---@return lope.Artifact
function size.artifact(builder, files, candidate, checked)
  local tuned = object.read(files[Plan.OBJECT])
  local extra = describe(tuned, object.read(builder.auditor.baseline))
  return {
    cost = tuned.size,
    files = files,
    recipe = builder.recipe(candidate),
    checked = checked,
    is_checked = builder.behaviour.runs,
    extra = extra,
  }
end

--- The fields of a lope.Objective that do not depend on the compiler.
---@param builder lope.ObjectBuilder
---@return table
function size.objective(builder)
  local baseline, judge = builder.auditor.baseline, size.judge(builder.auditor, builder.behaviour)
  return {
    name = "size",
    unit = "bytes",
    is_exact = true,
    program = function(candidate, bytes)
      return builder.link(bytes or baseline, candidate) or bytes or baseline
    end,
    baseline = object.read(baseline).size,
    submit = function(candidates)
      return batches.map(builder.submit(candidates), function(bytes)
        local tuned = object.read(bytes)
        return tuned.size, nil, { parts = tuned.functions, product = bytes }
      end)
    end,
    measure = function(bytes)
      return object.read(bytes).size
    end,
    vet = function(candidate, product)
      return judge(product --[[@as string]], candidate)
    end,
    confirm = function(candidate)
      if not candidate then
        return size.artifact(builder, { [Plan.OBJECT] = baseline }, nil, builder.behaviour.baseline)
      end
      local files, why = size.build(builder.recipe(candidate))
      if why then
        return nil, why
      end
      local failure = judge(files[Plan.OBJECT], candidate)
      if failure then
        return nil, failure.error_details
      end
      return size.artifact(builder, files, candidate, builder.behaviour.agreement)
    end,
    changed_input = function()
      local path = builder.saved_input()
      if path and size.build(builder.recipe(nil))[Plan.OBJECT] ~= baseline then
        return path
      end
    end,
  }
end

return size
