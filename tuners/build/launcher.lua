--- `lope cc`: compiles and links by the settings of a tuning file. Whenever that is not certain to
--- work, it says why and the user's own command takes over, so the worst outcome is the untuned build.
local command = require("lope.toolchains.command")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local link_command = require("lope.toolchains.link_command")
local lists = require("lope.util.lists")
local process = require("lope.process")
local run = require("lope.build.run")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")
local tuning_paths = require("lope.build.tuning_paths")

local launcher = {}

--- Says that something is built untuned. Under LOPE_STRICT that is an error.
---@param name string
---@param why any
---@param is_told_later boolean? Its link will say so, in one line with the others.
local function give_up(name, why, is_told_later)
  why = text.printable(tostring(why))
  if (run.variable("LOPE_STRICT") or "0") ~= "0" then
    errors.fail("%s: cannot use its settings, and LOPE_STRICT is set: %s", name, why)
  elseif not is_told_later then
    errors.warn("%s: cannot use its settings, so it is built untuned: %s", name, why)
  end
end

--- Finds, in what a build has printed, the first file for which `lope cc` could not use the settings.
---@param printed string
---@return string? name
---@return string? why
function launcher.refusal_in(printed)
  return printed:match("lope: ([^\n]*): cannot use its settings[^:]*: ([^\n]*)")
end

---@param argv string[]
---@return lope.ProcessResult
local function run_own(argv)
  return process.run(argv, { output_limit = 1 << 28 })
end

---@param link lope.LinkCommand
---@return lope.ProcessResult
local function run_own_link(link)
  return require("lope.toolchains.linker").run(link, lists.join(link.words, { "-o", link.output }))
end

---@param parsed lope.Command
---@param argv string[]
---@return integer? status Nil where the user's own command is to run.
local function compile(parsed, argv)
  local _ <close> = run.writing(fs.absolute(parsed.output, parsed.directory))
  if run.variable("LOPE_RECORD") then
    return require("lope.build.record").compile(parsed, argv, assert(run.variable("LOPE_RECORD")))
  end
  local is_read, job = errors.try(require("lope.build.cc_unit").find, parsed)
  if not is_read then
    give_up(parsed.source, job.message)
    return nil
  elseif not job then
    return nil
  end
  local ok, result = errors.try(job.build, job)
  if not ok then
    os.remove(parsed.output)
    give_up(parsed.source, result.message, job.entry.image ~= nil)
    job.label.failure, result = text.printable(tostring(result.message)), nil
  end
  if job.entry.image then
    if not result then -- The image's link must know of the user's own object too.
      job.label.is_own, result = true, run_own(argv)
    end
    if result.ok then
      job:finish()
    end
  end
  return result and run.pass_on(result)
end

--- Runs a partial link, and labels its output for the link that reads it.
---@param link lope.LinkCommand
---@return integer? status
local function link_partially(link)
  if not tuning_paths.find({ link.directory })[1] then
    return nil
  end
  local result = run_own_link(link)
  if result.ok then
    require("lope.build.labels").put(core.hash(fs.read(link.output)), { partial = link })
  end
  return run.pass_on(result)
end

---@param link lope.LinkCommand
---@return integer? status Nil where the user's own command is to run.
local function link_objects(link)
  local _ <close> = run.writing(fs.absolute(link.output, link.directory))
  if run.variable("LOPE_RECORD") then
    return require("lope.build.record").link(link, assert(run.variable("LOPE_RECORD")))
  elseif require("lope.toolchains.linker").options(link, "partial")[1] then
    return link_partially(link)
  end
  local store <close> = fs.scratch()
  local is_read, job = errors.try(require("lope.build.cc_link").find, link, store.path)
  if not is_read then
    give_up(link.output, job.message)
    return nil
  elseif not job then
    return nil
  end
  local ok, result = errors.try(job.build, job)
  if not ok and job.entry.is_linked_twice then
    local message = "%s: cannot use its settings, and its two links must agree; tune it again or remove it from %s: %s"
    errors.fail(message, link.output, tuning_file.NAME, result.message)
  elseif not ok then
    give_up(link.output, result.message)
  end
  return run.pass_on(ok and result or job:build_untuned())
end

--- Links, having compiled by their settings any sources that the command names.
---@param whole lope.LinkCommand
---@return integer? status
local function link_all(whole)
  local scratch <close> = fs.scratch()
  local compilations, link = link_command.split(whole, scratch.path)
  local is_known = run.variable("LOPE_RECORD")
    or lists.any(compilations, function(parsed)
      return errors.protect(require("lope.build.cc_unit").find, parsed)
    end)
  if not is_known then
    return link_objects(whole)
  end
  for _, parsed in ipairs(compilations) do
    local status = compile(parsed, command.argv(parsed)) or run.pass_on(run_own(command.argv(parsed)))
    if status ~= 0 then
      return status
    end
  end
  return link_objects(link) or run.pass_on(run_own_link(link))
end

--- Does what the command would, and returns the exit status, unless the compiler replaces this process.
---@param argv string[] The compiler and its arguments.
---@return integer
function launcher.run(argv)
  local directory, status = fs.cwd(), nil
  local several, why = errors.protect(command.split, argv, directory)
  if not several then
    if run.variable("LOPE_RECORD") or tuning_paths.find({ directory })[1] then
      give_up(argv[1], why)
    end
  elseif several[1] then
    status = 0
    for _, each in ipairs(several) do
      status = math.max(status, run.pass_on(run_own(lists.join({ process.lope, "cc" }, each))))
    end
  else
    local link = link_command.parse(argv, directory)
    if link then
      status = link_all(link)
    else
      local parsed = command.parse(argv, directory)
      status = parsed and compile(parsed, argv)
    end
  end
  if status then
    return status
  end
  io.stderr:write("lope: cannot run ", select(2, core.exec(argv)), "\n")
  return 127
end

return launcher
