--- Which units of a build are tuned, and which keep the level that the build gives them.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local text = require("lope.util.text")

local levels = {}

local FOR_SIZE = { ["-Os"] = true, ["-Oz"] = true }

--- The level of the build as a whole: one for size if any unit has that, or else the commonest.
---@param units { command: lope.Command }[]
---@return string
function levels.prevailing(units)
  local counts = {}
  for _, unit in ipairs(units) do
    local level = command.level(unit.command)
    counts[level] = (counts[level] or 0) + (FOR_SIZE[level] and #units + 1 or 1) -- One for size outvotes all others.
  end
  return lists.sort_by(lists.keys(counts), function(level)
    return -counts[level] + (level == "-O0" and 0.5 or 0) -- -O0 loses a tie.
  end)[1] or "-Oz"
end

--- Why a unit stays as the user's flags build it; nil if it may be tuned.
---@param parsed lope.Command
---@param prevailing string
---@param keep string[]?
---@return string?
function levels.why_kept(parsed, prevailing, keep)
  local level, flag = command.level(parsed), compiler_flags.untunable_in(parsed.flags)
  local is_chosen = compiler_flags.find(parsed.flags, compiler_flags.levels) ~= nil
  if needs.keeps_source(keep or {}, parsed.source) then
    return "--keep names it"
  elseif flag then
    return "it is built with " .. flag
  elseif level ~= prevailing and not FOR_SIZE[level] and is_chosen then
    return ("it keeps its %s"):format(level)
  end
end

--- What to tell the user if tuning moves the whole build to another level.
---@param prevailing string
---@param ours string
---@return string?
function levels.remark(prevailing, ours)
  if prevailing ~= ours then
    return ("the build is at %s; its tuned units are now built at %s"):format(prevailing, ours)
      .. (prevailing == "-Oz" and "" or ", which is part of the gain and may run slower")
  end
end

--- "a.c, b.c, c.c and 35 more".
---@param files string[]
---@return string
function levels.first_few(files)
  return table.concat(lists.slice(files, 1, 3), ", ") .. (#files > 3 and (" and %d more"):format(#files - 3) or "")
end

--- One line for each reason why units were left alone, which names the first few.
---@param units { file: string, note: string? }[]
---@return string[]
function levels.notes(units)
  local files = {}
  for _, unit in ipairs(units) do
    if unit.note then
      files[unit.note] = files[unit.note] or {}
      table.insert(files[unit.note], unit.file)
    end
  end
  return lists.map(lists.keys(files), function(note)
    return text.printable(("%s: %s"):format(levels.first_few(files[note]), note))
  end)
end

return levels
