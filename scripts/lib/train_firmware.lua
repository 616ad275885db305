--- Learns which of gcc's flags make firmware smaller, from a folder of preprocessed units for one target.
---
--- It tries each change on half of the units, and adds those that still pay on all of them, best first. It then
--- tries the changes again from that base, on the other half. A change's weight is what it saves in the units that
--- it suits, and its weight for a function is what it saves in the functions that it suits.
local discovery = require("lope.flags.discovery")
local fs = require("lope.util.fs")
local gcc = require("lope.flags.gcc")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local object = require("lope.object")
local process = require("lope.process")
local text = require("lope.util.text")
local training = require("lib.training")

local log, with = training.log, training.with

--- The settings that are tried, of those that the compiler has. Trying all would take ten times as long.
local SETTINGS = text.words([[
  -fcaller-saves=off -fcode-hoisting=off -fcse-follow-jumps=off -fexpensive-optimizations=off -fforward-propagate=off
  -fgcse=off -fguess-branch-probability=off -fif-conversion=off -fif-conversion2=off -finline-functions-called-once=off
  -finline-small-functions=off -fipa-cp=off -fipa-sra=off -fpartial-inlining=off -fira-algorithm=priority
  -fira-region=all -fira-hoist-pressure=off -fira-loop-pressure=on -fivopts=off -fmove-loop-invariants=off
  -foptimize-sibling-calls=off -freorder-blocks=off -frerun-cse-after-loop=off -fschedule-insns=on -fschedule-insns=off
  -fschedule-insns2=off -fshrink-wrap=off -fsplit-wide-types=off -fssa-phiopt=off -fthread-jumps=off -ftree-ch=off
  -ftree-coalesce-vars=off -ftree-dominator-opts=off -ftree-forwprop=off -ftree-fre=off -ftree-loop-im=off
  -ftree-loop-ivcanon=off -ftree-loop-optimize=off -ftree-pre=off -ftree-reassoc=off -ftree-scev-cprop=off
  -ftree-sink=off -ftree-slsr=off -ftree-tail-merge=off -ftree-ter=off -ftree-vrp=off -fauto-inc-dec=off
  -fcprop-registers=off -frename-registers=on -fweb=on -fjump-tables=off -fsection-anchors=on -mbranch-cost=0
  -mbranch-cost=1 -mbranch-cost=2 -mstrict-X=on -maccumulate-args=on -mshorten-memrefs=off fsm-scale-path-stmts=8
  sink-frequency-threshold=100 max-jump-thread-duplication-stmts=3 gcse-unrestricted-cost=0 uninlined-function-insns=8
  max-inline-insns-size=4 early-inlining-insns=1
]])

--- The least share of the bytes that a change must save to join the base, and how many may try.
local LEAST_GAIN, MOST_STAGES = 0.0007, 20

---@class training.FlagChange: training.Change
---@field key string
---@field gain number? The share of all bytes that it saves.

---@class training.Target
---@field name string
---@field compiler string
---@field flags string[]
---@field start table<string, any>? Settings that only a link can judge, and that nearly always pay.

---@param space lope.Parameters
---@return training.FlagChange[]
local function list_changes(space)
  return lists.gather(SETTINGS, function(word)
    local name, written = word:match("^(.*)=(.*)$")
    local value = tonumber(written) or written
    local option = space.by_name[name] --[[@as lope.FlagOption]]
    local is_taken = space:adapt({ [name] = value })[name] and (option.priors[written] or 1) >= 1
    return is_taken and { name = name, value = value, key = space.by_name[name].values and word or name }
  end)
end

---@param target training.Target
---@param folder string
---@return table<string, any>[] portfolio
---@return table<string, integer> weights
return function(target, folder)
  local space = gcc.space(target.compiler, target.flags)({}, needs.judge({ hazards = {}, flags = {}, without = {} }))
  local all, halves, weights = fs.list(folder), { {}, {} }, {}
  for i, name in ipairs(all) do
    table.insert(halves[i % 2 + 1], name)
  end

  local function compile(names, configuration)
    local scratch <close> = fs.scratch()
    local flags =
      lists.join({ target.compiler, "-Os", "-w", "-pipe" }, target.flags, discovery.flags(configuration, space))
    return process.map(names, function(name, i)
      local output = ("%s/%d.o"):format(scratch.path, i)
      process.output(
        lists.join(flags, { "-ffunction-sections", "-fdata-sections", "-c", folder .. "/" .. name, "-o", output })
      )
      return object.read(fs.read(output))
    end)
  end
  local function total(objects)
    local bytes = 0
    for _, each in ipairs(objects) do
      bytes = bytes + each.size
    end
    return bytes
  end

  --- Sets each change's gain, and adds to its weights.
  local function weigh(names, base, changes)
    local before = compile(names, base)
    for _, change in ipairs(changes) do
      local after, in_units, in_functions = compile(names, with(base, change)), 0, 0
      for i, old in ipairs(before) do
        in_units = in_units + math.max(old.size - after[i].size, 0)
        for name, size in pairs(old.functions) do
          in_functions = in_functions + math.max(size - (after[i].functions[name] or size), 0)
        end
      end
      change.gain, change.matters = 1 - total(after) / total(before), in_units + in_functions > 0
      weights[change.key] = (weights[change.key] or 0) + 100000 * in_units // total(before)
      if space.by_name[change.name].is_for_functions then
        local key = "function " .. change.key
        weights[key] = (weights[key] or 0) + 100000 * in_functions // total(before)
      end
    end
  end

  local base, changes = target.start or {}, list_changes(space)
  weigh(halves[1], base, changes)
  lists.sort_by(changes, function(change)
    return change.matters and -change.gain or 1
  end)
  local first, open = total(compile(all, base)), {}
  local least = first
  for i, change in ipairs(changes) do
    local size = i <= MOST_STAGES and total(compile(all, with(base, change))) or least
    if size < least * (1 - LEAST_GAIN) then
      base, least = with(base, change), size
      table.insert(
        open,
        { name = change.name, key = space.by_name[change.name].values and change.name .. "=default" or change.key }
      )
      log("%s: kept %s: %d of %d bytes", target.name, change.key, least, first)
    else
      table.insert(open, change)
    end
  end
  weigh(halves[2], base, open)
  return { base }, weights
end
