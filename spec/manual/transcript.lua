--- Reads the console blocks of the manual, and compares the output that they show with a real one.
---
--- Only the shape is compared: Lope's words, in their order. What a search finds depends on its budget,
--- on the machine and on the priors, so both sides lose their findings before they are compared.
local h = require("spec.support")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class manual.Command
---@field line string What follows the `$ `.
---@field input string[] The lines that are typed at the REPL's prompt.
---@field shown string[] The output, with `...` where lines are left out.
---@field is_interrupted boolean? The reader ends it with Ctrl-C.

---@class manual.Block
---@field language string
---@field code string
---@field file string? The name in its first line, under which the reader saves it.

local transcript = {}

--- Each pattern is a finding, and is replaced in this order.
local FINDINGS = {
  { "^(%s*Flags%s).*", "%1<flags>" },
  { "%(no change%)", "(0)" },
  { "; %d+ probes? of single functions$", "" },
  { "no gain: the baseline stands$", "<verdict>" },
  { "[%d.]+%% smaller$", "<verdict>" },
  { "[%d.]+%% less time$", "<verdict>" },
  { "%f[^%s'\0]/[^%s',\"]+", "<path>" },
  { "%f[%w]" .. ("%x"):rep(16) .. "%x*", "<hash>" },
  { "\t *%x+(\t%a)", " 0%1" }, -- The column in which `size` prints hexadecimal.
  { "[-+]?%d[%d.]*e[-+]%d+", "0" },
  { "[-+]?%d[%d.]*", "0" },
  { ", 0 failed in", " in" },
  { "0 (%a+)s%f[%A]", "0 %1" },
  { "%s+", " " },
}

--- The headings of tables that rank what a search found. Their rows, up to a blank line, are findings.
local RANKINGS = { "^function +before +after", "^file +before +after", "^Lost without each", "^tuner +against" }

--- The labels of the lines that a summary has only after a gain.
local AFTER_A_GAIN = { "^with a profile ", "^Speed ", "^Flags ", "^Why " }

local function matches_any(line, patterns)
  return lists.any(patterns, function(pattern)
    return line:find(pattern)
  end)
end

--- The lines of an output, without their findings. A ranking becomes its heading and one `<rows>`.
---@param lines string[]
---@return string[]
local function shape(lines)
  local shaped, is_ranking = {}, false
  for _, line in ipairs(lines) do
    if line == "" or text.trim(line) == "..." then
      is_ranking = false
    elseif not is_ranking then
      is_ranking = matches_any(line, RANKINGS)
      for _, finding in ipairs(FINDINGS) do
        line = line:gsub(finding[1], finding[2])
      end
      table.insert(shaped, text.trim(line))
    elseif shaped[#shaped] ~= "<rows>" then
      table.insert(shaped, "<rows>")
    end
  end
  return shaped
end

local function lines_of(whole)
  local lines = {}
  for line in whole:gsub("\n?$", "\n", 1):gmatch("(.-)\n") do
    table.insert(lines, line)
  end
  return lines
end

--- The shape of the first shown line that the output lacks, or has out of order; nil if there is none.
---@param shown string[]
---@param output string
---@return string?
function transcript.missing(shown, output)
  local printed, at = shape(lines_of(output)), 0
  local has_gained = not output:find("no gain: the baseline stands", 1, true)
  for _, line in ipairs(shape(shown)) do
    if has_gained or not matches_any(line, AFTER_A_GAIN) then
      repeat
        at = at + 1
      until printed[at] == line or at > #printed
      if at > #printed then
        return line
      end
    end
  end
end

--- A page's blocks of code, in order.
---@param page string
---@return manual.Block[]
function transcript.blocks(page)
  local blocks = {}
  for language, code in h.read(page):gmatch("```(%a*)\n(.-)```") do
    table.insert(blocks, { language = language, code = code, file = code:match("^%-%- (%S+%.lua)\n") })
  end
  return blocks
end

--- The commands of a console block. A line that ends with a backslash goes on in the next.
---@param code string
---@return manual.Command[]
function transcript.commands(code)
  local commands = {}
  for _, line in ipairs(lines_of((code:gsub("\\\n%s*", "")))) do
    local last = commands[#commands]
    if line:find("^%$ ") then
      table.insert(commands, { line = line:sub(#"$ " + 1), input = {}, shown = {} })
    elseif not last then
      error("a console block starts with a command, not with: " .. line)
    elseif line:find("^lope> ") then
      table.insert(last.input, line:sub(#"lope> " + 1))
    elseif line == "^C" then
      last.is_interrupted = true
    else
      table.insert(last.shown, line)
    end
  end
  return commands
end

return transcript
