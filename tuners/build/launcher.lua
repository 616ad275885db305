--- `lope cc`: compiles and links by the recipes of a tuning file. Whenever that is not certain to
--- work, it says why and the real compiler takes over, so the worst outcome is the untuned build.
local apply = require("lope.build.apply")
local command = require("lope.toolchains.command")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local launcher = {}

--- Tries to build by a recipe.
---@param name string What is being built.
---@param action fun(): string? Gives the compiler's messages once it has built.
---@return integer? status Nil where the compiler itself is to run.
local function attempt(name, action)
  local ok, said = errors.try(action)
  if ok and said then
    io.stderr:write(said)
    return 0
  elseif ok then
    return nil
  end
  local why = text.printable(tostring(said.message))
  if (fs.variable("LOPE_STRICT") or "0") ~= "0" then
    io.stderr:write(("lope: %s: cannot use its recipe, and LOPE_STRICT is set: %s\n"):format(name, why))
    return 1
  end
  errors.warn("%s: cannot use its recipe, so it is built untuned: %s", name, why)
end

--- Runs `lope cc` for each of some commands, and passes on what they say.
---@param commands string[][]
---@return integer status
function launcher.run_each(commands)
  local status = 0
  for _, argv in ipairs(commands) do
    local result = process.run(lists.join({ process.lope, "cc" }, argv), { output_limit = 1 << 28 })
    io.stdout:write(result.stdout)
    io.stderr:write(result.stderr)
    status = result.ok and status or result.status or 1
  end
  return status
end

--- Links, having compiled by their recipes any sources that the command names.
---@param link lope.LinkCommand
---@return integer? status
local function run_link(link)
  local scratch <close> = fs.scratch()
  local compilations, words = {}, lists.join(link.words)
  for i, word in ipairs(link.words) do
    local parsed = command.is_source(word) and command.within(link, word, ("%s/%d.o"):format(scratch.path, i))
    if parsed and errors.protect(apply.entries, parsed) and apply.entries(parsed)[1] then
      table.insert(compilations, command.argv(parsed))
      words[i] = parsed.output
    end
  end
  local status = launcher.run_each(compilations)
  if status ~= 0 then
    return status
  end
  link = lists.merge(link, { words = words })
  local linked = attempt(link.output, function()
    return require("lope.image.apply")(link)
  end)
  if linked or not compilations[1] then
    return linked
  end
  local result =
    process.run(lists.join({ link.compiler }, words, { "-o", link.output }), { output_limit = 1 << 28 })
  io.stdout:write(result.stdout)
  io.stderr:write(result.stderr)
  return result.status or 1
end

--- Does what the command would, and returns the exit status, unless the compiler replaces this process.
---@param argv string[] The compiler and its arguments.
---@return integer
function launcher.run(argv)
  local directory, status = fs.cwd(), nil
  local parsed = errors.protect(command.parse, argv, directory)
  local several = errors.protect(command.split, argv, directory) or {}
  local link = errors.protect(command.parse_link, argv, directory)
  if several[1] then
    return launcher.run_each(several)
  elseif fs.variable("LOPE_RECORD") and (parsed or link) then
    return require("lope.image.record").add(argv, parsed, link)
  elseif parsed then
    status = attempt(parsed.source, function()
      local entries, root = apply.entries(parsed)
      return entries[1] and apply.build(parsed, entries, root)
    end)
  elseif link then
    status = run_link(link)
  end
  if status then
    return status
  end
  io.stderr:write("lope: cannot run ", select(2, core.exec(argv)), "\n")
  return 127
end

return launcher
