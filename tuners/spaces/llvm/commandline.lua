--- Lists of actions as opt's command lines, both today's and CompilerGym's.
local Recipe = require("lope.recipe")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local commandline = {}

--- Each action is one run of LLVM's pass manager. This makes opt forget as much between them.
local SEPARATOR = ",invalidate<all>,invalidate<globals-aa>,"

--- CompilerGym's flags whose passes LLVM has since removed.
commandline.removed = lists.index(text.words("-constprop -die -ipconstprop -loop-reroll -loop-unswitch -prune-eh"))

---@param texts string[]
---@return string
function commandline.pipeline(texts)
  return table.concat(texts, SEPARATOR)
end

--- opt's command for some actions. A pipeline that is too long for one argument comes through a pipe.
---@param opt string[]
---@param texts string[]
---@return string
function commandline.format(opt, texts)
  local passes, files = "-passes=" .. commandline.pipeline(texts), { "input.bc", "-o", "output.bc" }
  if #passes <= Recipe.LONGEST_WORD then
    return text.command(lists.join(opt, #texts > 0 and { passes } or {}, files))
  end
  return ("printf %%s %s | %s"):format(text.quote(passes), text.command(lists.join(opt, { "@/dev/stdin" }, files)))
end

--- Pipeline text as opt takes it.
---@param written string
---@param names string[]? More names to suggest.
---@return string? pipeline
---@return string? message
function commandline.normalise(written, names)
  if written:find("\0") then
    return nil, "an action cannot hold a zero byte"
  end
  local pipeline, why, _, unknown = core.pipeline(written)
  if unknown then
    return nil,
      check.unknown_message(unknown == written and "action" or "pass", unknown, lists.join(names or {}, core.passes()))
  end
  return pipeline, why and ("cannot read the pipeline '%s': %s"):format(written:sub(1, 100), why)
end

--- Reads a command line, which no shell ever sees.
---@param line string
---@param legacy table<string, string> The text of each of CompilerGym's flags.
---@return string[] texts
---@return { major: integer?, legacy: boolean?, removed: string? } origin
function commandline.parse(line, legacy)
  local piped, before, after = line:match("^printf %%s (%S+) | (.*) @/dev/stdin (.*)$")
  local words = errors.expect(text.split_command(piped and table.concat({ before, piped, after }, " ") or line))
  local texts, origin, i = {}, {}, 1
  if (words[1] or ""):find("^[^-]*opt[%d-]*$") or (words[1] or ""):find("^/.*/opt[%d-]*$") then
    origin.major, i = math.tointeger(words[1]:match("opt%-(%d+)$")), 2
  end
  while words[i] do
    local word = words[i]
    local passes = word:match("^%-%-?passes=(.*)")
    if passes then
      for action in (passes .. SEPARATOR):gmatch("(.-)" .. SEPARATOR:gsub("%-", "%%-")) do
        texts[#texts + 1] = errors.expect(commandline.normalise(action))
      end
    elseif legacy[word] then
      texts[#texts + 1], origin.legacy = legacy[word], true
      origin.removed = origin.removed or commandline.removed[word] and word
    elseif word == "-o" then
      i = i + 1
    elseif not (word:find("^[^-].*%.bc$") or word:find("^%-relocation%-model=") or word:find("^%-mtriple=")) then
      errors.fail("the command line has an %s", check.unknown_message("flag", word, lists.keys(legacy)))
    end
    i = i + 1
  end
  return texts, origin
end

return commandline
