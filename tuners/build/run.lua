--- Runs a command of the user's, such as their build, and tells each `lope cc` within it what Lope wants.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local run = {}

--- How long an interrupted build may take to delete its half-written files.
local CLEANING_SECONDS = 5

local MOST_KEPT, MOST_ANCESTORS = 1 << 20, 64

---@type table<string, string>?
local inherited

--- The variables of the nearest process above this one that Lope has started with `run.shell`.
---@return table<string, string>
local function variables_of_run()
  local pid = "self"
  for _ = 1, MOST_ANCESTORS do
    pid = (errors.protect(fs.read, ("/proc/%s/stat"):format(pid)) or ""):match("^.*%) %S (%d+)")
    local listed = pid and errors.protect(fs.read, ("/proc/%s/environ"):format(pid))
    if not listed then
      break
    end
    local variables = {}
    for name, value in ("\0" .. listed):gmatch("\0(LOPE_[%u_]+)=([^\0]+)") do
      variables[name] = value
    end
    if variables.LOPE_RUN then
      return variables
    end
  end
  return {}
end

--- One of Lope's variables. Some build systems, such as SCons, clear the environment of their
--- commands, so those that `run.shell` has set are also looked for in the processes above.
---@param name string
---@return string?
function run.variable(name)
  if not fs.variable("LOPE_RUN") then
    inherited = inherited or variables_of_run()
  end
  return fs.variable(name) or inherited and inherited[name]
end

--- Notes, until the result is closed, that a file is being written. If Lope is killed meanwhile, the
--- guardian of undo.lua removes that file, which the next build would otherwise trust.
---@param path string
---@return table
function run.writing(path)
  local folder = run.variable("LOPE_RUN")
  local mark = folder and ("%s/writing-%d"):format(folder, core.pid())
  if mark then
    errors.protect(fs.write, mark, path .. "\0")
  end
  return errors.defer(function(_, raised)
    if raised and fs.kind(path) == "file" and mark then
      os.remove(path)
    end
    if mark then
      os.remove(mark)
    end
  end)
end

--- An image that `lope cc` has linked with tuned objects, and that has passed the audit.
---@class lope.LinkReport
---@field image string The name of the entry whose settings it has.
---@field file string
---@field digest string
---@field bytes string
---@field map string Empty if the image was known by its digest.

local REPORT = "s4 s4 s4 s4 s4"

---@param folder string
---@param report lope.LinkReport
function run.report_link(folder, report)
  local packed = REPORT:pack(report.image, report.file, report.digest, report.bytes, report.map)
  fs.write(("%s/linked-%.6f"):format(folder, core.wall_clock()), packed)
end

--- Takes the reports out of a folder, in order.
---@param folder string
---@return lope.LinkReport[]
function run.take_link_reports(folder)
  return lists.gather(fs.list(folder), function(name)
    if name:find("^linked%-") then
      local image, file, digest, bytes, map = REPORT:unpack(fs.read(folder .. "/" .. name))
      os.remove(folder .. "/" .. name)
      return { image = image, file = file, digest = digest, bytes = bytes, map = map }
    end
  end)
end

---@class lope.ShellOptions
---@field folder string Where `lope cc` writes its reports for the caller.
---@field environment string[]
---@field directory string?
---@field show fun(latest: string) Called often, with the last line that the command has printed.
---@field timeout number?

--- Passes Ctrl-C on to a command, and waits for it to clean up.
---@param handle lope.Process
local function interrupt(handle)
  if not handle:result() then
    os.execute(("kill -s INT -- -%d 2>&-"):format(handle:id()))
    local deadline = core.clock() + CLEANING_SECONDS
    while not handle:result() and core.clock() < deadline do
      core.poll({ handle }, 0.05)
    end
  end
end

--- Runs a shell command. Its result has the end of all that it printed, as `stdout`.
---@param line string
---@param options lope.ShellOptions
---@return lope.ProcessResult
function run.shell(line, options)
  local environment = lists.join({ "LOPE_RUN=" .. options.folder }, options.environment)
  local handle <close> = errors.expect(process.spawn({ "sh", "-c", "exec 2>&1; " .. line }, {
    environment = environment,
    directory = options.directory,
    timeout = options.timeout,
    output_limit = 1 << 26,
  }))
  local _ <close> = errors.defer(function()
    interrupt(handle)
  end)
  local printed, was_signalled = "", core.signal()
  repeat
    process.await(handle, 0.1)
    if core.is_aborting() or core.signal() and not was_signalled then
      errors.interrupt()
    end
    printed = (printed .. handle:read()):sub(-MOST_KEPT)
    local lines = text.lines((printed:sub(-2000):gsub("\r", "\n"):gsub("\27%[[%d;]*%a", "")))
    options.show(text.printable(lines[#lines] or ""):sub(1, 100))
  until handle:result()
  return lists.merge(handle:result(), { stdout = printed .. handle:read() })
end

--- Prints what a compiler has printed, and gives its exit status.
---@param result lope.ProcessResult
---@return integer
function run.pass_on(result)
  io.stdout:write(result.stdout)
  io.stderr:write(result.stderr)
  return result.status or 1
end

return run
