--- Links and runs the objects of a session's program, and compares what they do with what the baseline does.
local batches = require("lope.batches")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local runner = require("lope.runner")

local behaviour = {}

--- What the baseline does when it runs.
---@param session lope.LlvmSession
---@return lope.Behaviour? reference
---@return string? why It cannot be run.
function behaviour.reference(session)
  local program = session.program
  local why = program:cannot_link() or program.benchmark.cannot_run
  if not program.reference and not why then
    local scratch <close> = fs.scratch()
    local path
    path, why = program:link(program:baseline(), scratch.path)
    if path then
      program.reference, why = errors.protect(runner.reference, program.benchmark, path, session.run_timeout)
    end
  end
  return program.reference, why
end

--- How an object's program differs from the baseline's; nil if it does not. The baseline must have been run.
---@param session lope.LlvmSession
---@param object string
---@return string?
local function difference_of(session, object)
  local program, reference = session.program, session.program.reference --[[@as lope.Behaviour]]
  local scratch <close> = fs.scratch()
  local path, why = program:link(object, scratch.path)
  local result = path and runner.run(program.benchmark, path, session.run_timeout or runner.patience(reference))
  local difference = result and runner.difference(result, reference, session.tolerance)
  return why or difference and difference.error_details
end

--- Compares objects with the baseline by running them, where the program can run.
---@param session lope.LlvmSession
---@return lope.BehaviourCheck
function behaviour.check(session)
  local benchmark = session.program.benchmark
  local reference, why = behaviour.reference(session)
  if reference then
    return runner.check(reference, session.tolerance, function(bytes)
      return difference_of(session, bytes)
    end)
  elseif benchmark.run and not benchmark.in_dataset then
    errors.fail("cannot run %s: %s", benchmark.name, why)
  end
  return runner.no_check(why --[[@as string]])
end

--- The fields of a lope.ObjectBuilder that do not depend on how candidates are built.
---@param session lope.LlvmSession
---@return table
function behaviour.object_builder(session)
  local program = session.program
  return {
    auditor = session:auditor(),
    behaviour = behaviour.check(session),
    link = function(bytes)
      local scratch <close> = fs.scratch()
      local path = not program:cannot_link() and program:link(bytes, scratch.path)
      return path and fs.read(path) or nil
    end,
    saved_input = function()
      return program:saved_input()
    end,
  }
end

--- Builds one candidate, and compares its behaviour with the baseline's.
---@param session lope.LlvmSession
---@param builder lope.Session It builds the candidate, of the same program.
---@param candidate table
---@return boolean? same Nil where the two cannot be compared.
---@return string? why
function behaviour.compare(session, builder, candidate)
  local reference, why = behaviour.reference(session)
  if not reference then
    return nil, why
  end
  local objects, failures = batches.complete(builder:submit({ candidate }, "Object"))
  if failures[1] then
    return nil, failures[1].error_details
  end
  why = difference_of(session, objects[1])
  return not why, why
end

return behaviour
