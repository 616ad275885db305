--- A recipe is the stock commands that build an artifact. Lope runs it to measure a result and
--- prints it as replay.sh, so what is reported is what the user can rebuild.
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

---@class lope.RecipeStep: string[]
---@field input string? A temporary file, given as standard input.
---@field quiet boolean? What it prints matters only if it fails.
---@field yields string? The artifact that exists once this step is done.

---@class lope.Recipe
---@field directory string Where the commands run.
---@field files table<string, string> Temporary files to write first, by name.
---@field steps lope.RecipeStep[]
---@field artifact string The temporary file that is the result.
---@field last string? What the last step makes, where that may not be the result.
---@field check string? A command of the shell's that replay.sh runs first, to warn of something.
local Recipe = {}
Recipe.__index = Recipe

local BUILD_TIME_LIMIT = 600

--- Linux refuses an argument of 128 KiB.
Recipe.LONGEST_WORD = 100000

--- Stands for a temporary file within a word. No real argument can hold a zero byte.
---@param name string
---@return string
function Recipe.temporary(name)
  return "\0/" .. name
end

---@param directory string
---@param artifact string
---@return lope.Recipe
function Recipe.new(directory, artifact)
  return setmetatable({ directory = directory, files = {}, steps = {}, artifact = artifact }, Recipe)
end

--- Adds a step made of these lists of words. One that is too long for an argument goes in a response file.
---@param ... string[]
---@return lope.RecipeStep
function Recipe:add(...)
  local step = lists.join(...)
  self.steps[#self.steps + 1] = step
  for i, word in ipairs(step) do
    if #word > Recipe.LONGEST_WORD then
      local name = ("step%d-%d.rsp"):format(#self.steps, i)
      self.files[name], step[i] = word:gsub("[%s'\"\\]", "\\%0"), "@" .. Recipe.temporary(name)
    end
  end
  return step
end

--- Runs one step.
---@private
---@param step lope.RecipeStep
---@param folder string
---@param timeout number?
---@return lope.ProcessResult
---@return string? message Why it failed.
function Recipe:run_step(step, folder, timeout)
  local argv = lists.map(step, function(word)
    return (word:gsub("\0", { ["\0"] = folder }))
  end)
  local result = process.run(argv, {
    directory = self.directory,
    environment = { "TMPDIR=" .. folder },
    input = self.files[step.input],
    timeout = timeout or BUILD_TIME_LIMIT,
  })
  return result, not result.ok and ("%s %s"):format(fs.name(argv[1]), process.describe(result)) or nil
end

--- Runs the steps with their temporary files in `folder`.
---@param folder string
---@param timeout number? For each step.
---@return lope.ProcessResult? last
---@return string? message
---@return lope.ProcessResult? failed
function Recipe:run(folder, timeout)
  for name, contents in pairs(self.files) do
    fs.write(folder .. "/" .. name, contents)
  end
  local result, why
  for _, step in ipairs(self.steps) do
    result, why = self:run_step(step, folder, timeout)
    if why then
      return nil, why, result
    end
  end
  return result
end

--- Runs the recipe in a scratch folder and returns the artifact's bytes.
---@param what string What the recipe builds, for the message if it fails.
---@return string
function Recipe:build(what)
  local scratch <close> = fs.scratch()
  local ok, why = self:run(scratch.path)
  if not ok then
    errors.fail("cannot compile %s: %s", what, why)
  end
  return fs.read(scratch.path .. "/" .. self.artifact)
end

local function shell_word(word)
  if not word:find("\0") then
    return text.quote(word)
  end
  return (word:gsub("[^\0]+", text.quote):gsub("\0", '"$tmp"'))
end

local BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

--- Bytes as the lines that `base64 -d` reads.
---@param bytes string
---@return string
local function base64(bytes)
  local encoded = bytes:gsub("..?.?", function(group)
    local bits, digits = string.unpack(">I3", group .. "\0\0"), ""
    for i = 0, #group do
      local digit = (bits >> (18 - 6 * i) & 63) + 1
      digits = digits .. BASE64:sub(digit, digit)
    end
    return digits .. ("="):rep(3 - #group)
  end)
  return (encoded:gsub(("."):rep(100), "%0\n"))
end

--- The shell's commands for the recipe, given $tmp.
---@private
---@param space string What goes before each option that may start a line.
---@param after fun(step: lope.RecipeStep): string?
---@return string[]
function Recipe:commands(space, after)
  local commands = { "cd " .. text.quote(self.directory) }
  for _, name in ipairs(lists.keys(self.files)) do
    local lines, is_binary = {}, self.files[name]:find("\0") ~= nil
    local contents = is_binary and base64(self.files[name]) or self.files[name]
    for line in contents:gsub("\n$", ""):gsub("$", "\n"):gmatch("(.-)\n") do
      lines[#lines + 1] = text.quote(line)
    end
    local decoder = is_binary and " | base64 -d" or ""
    commands[#commands + 1] = ("printf '%%s\\n' %s%s >\"$tmp\"/%s"):format(table.concat(lines, space), decoder, name)
  end
  for _, step in ipairs(self.steps) do
    local command, used = "", 0
    for i, word in ipairs(lists.map(step, shell_word)) do
      local breaks = used + #word > 90 and word:find("^'?%-")
      command = command .. (i == 1 and "" or breaks and space or " ") .. word
      used = (breaks and 0 or used) + #word + 1
    end
    command = step.input and ('%s <"$tmp"/%s'):format(command, step.input) or command
    if step.quiet then
      command = ('{ %s 2>"$tmp"/log || { cat "$tmp"/log >&2; false; }; }'):format(command)
    end
    commands[#commands + 1] = command
    commands[#commands + 1] = after(step)
  end
  return commands
end

local PREAMBLE = [[
#!/bin/sh
# Rebuilds a result of Lope's with stock tools: sh replay.sh OUT
set -eu
[ $# -eq 1 ] || { echo "usage: sh $0 OUT" >&2; exit 2; }
case $1 in /*) out=$1 ;; *) out=$PWD/$1 ;; esac
tmp=$(mktemp -d)
tmp=$(cd "$tmp" && pwd)
trap 'rm -rf "$tmp"' EXIT
trap 'exit 130' HUP INT TERM
]]

--- The text of replay.sh. An OUT that ends in .bc gets the bitcode, where there is any.
---@return string
function Recipe:script()
  local commands = self:commands(" \\\n  ", function(step)
    if step.yields then
      local test = step.yields == self.artifact and "*.o) ;; *)" or "*.bc)"
      return ('case $out in %s cp "$tmp"/%s "$out"; exit ;; esac'):format(test, step.yields)
    end
  end)
  if self.check then
    table.insert(commands, 2, self.check)
  end
  return ('%s%s\ncp "$tmp"/%s "$out"\n'):format(PREAMBLE, table.concat(commands, "\n"), self.last or self.artifact)
end

--- One line for a shell, which leaves the artifact in the working directory.
---@return string
function Recipe:commandline()
  local commands = table.concat(self:commands(" ", function() end), " && ")
  return ('tmp=$(mktemp -d) && (%s) && cp "$tmp"/%s . && rm -r "$tmp"'):format(commands, self.artifact)
end

return Recipe
