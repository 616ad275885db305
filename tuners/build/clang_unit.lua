--- `lope cc` for a unit that clang compiles without LTO.
local Auditor = require("lope.safety.auditor")
local Program = require("lope.llvm.program")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local module = require("lope.build.module")
local process = require("lope.process")
local realise = require("lope.build.realise")
local text = require("lope.util.text")

local clang_unit = {}

--- Only the user's own command writes the files of these flags where they belong.
local NEEDS_OWN_RUN = compiler_flags.of_kind("own_run")

---@param parsed lope.Command
---@param suffix string
---@return string path Beside the object.
local function beside(parsed, suffix)
  return parsed.output:gsub("%.[^./]*$", "") .. suffix
end

--- The front end writes to a scratch file, so the dependency file must be told the real one's name.
--- The driver reads a name from -Wp,-MD only if nothing follows it.
---@param parsed lope.Command
---@return string[]
local function dependency_flags(parsed)
  local function has(...)
    return compiler_flags.find(parsed.flags, { ... })
  end
  local flags = {}
  if not has("%-MM?D$", "%-Wp,%-MM?D", "%-%-write%-[%a-]*dependencies") then
    return flags
  elseif not has("%-MF", "%-Wp,%-MM?D,[^,]*$") then
    flags = { "-MF", beside(parsed, ".d") }
  end
  return has("%-MT", "%-MQ") and flags or lists.join(flags, { "-MQ", parsed.output })
end

---@param folder string
---@param suffix string A pattern.
---@return string[] contents Of the files that end so.
local function read_all(folder, suffix)
  return lists.gather(fs.list(folder), function(name)
    return name:find(suffix .. "$") and fs.read(folder .. "/" .. name)
  end)
end

--- Writes what -fstack-usage, -ftime-trace and -save-temps ask for, about the code that was built.
---@param parsed lope.Command
---@param folder string
---@param session lope.LlvmSession
---@param edits table<string, any>
local function write_side_files(parsed, folder, session, edits)
  if compiler_flags.find(parsed.flags, { "%-fstack%-usage$" }) then
    local lines = table.concat(read_all(folder, "%.su"))
    lines = lines:gsub(text.pattern(folder) .. "/%w+%.bc", (parsed.source:gsub("%%", "%%%%")))
    fs.write(beside(parsed, ".su"), lines)
  end
  local trace = compiler_flags.find(parsed.flags, { "%-ftime%-trace$", "%-ftime%-trace=" })
  if trace then
    local events, path = {}, trace:match("=(.+)") or beside(parsed, ".json")
    for _, written in ipairs(read_all(folder, "%.json")) do
      events = lists.join(events, json.decode(written).traceEvents)
    end
    if fs.kind(path) == "directory" then
      path = path .. "/" .. fs.name(beside(parsed, ".json"))
    end
    fs.write(path, json.encode({ traceEvents = json.array(events) }))
  end
  local temps = compiler_flags.find(parsed.flags, { "%-%-?save%-temps" })
  if temps then
    local configuration = session.space:parameters():check(edits)
    local assembly = require("lope.batches").complete(session:submit({ configuration }, "Assembly"))[1]
    local name = fs.name(parsed.source):gsub("%.[^.]*$", ".s")
    fs.write(temps:find("=obj") and fs.folder(parsed.output) .. "/" .. name or name, assembly or "")
  end
end

--- Runs the front end with the user's diagnostics and dependency files.
---@param parsed lope.Command
---@param folder string
---@param colour string[]
---@return lope.ProcessResult
function clang_unit.front_end(parsed, folder, colour)
  local flags = compiler_flags.without(realise.flags(parsed, {}), lists.join(NEEDS_OWN_RUN, { "%-ftime%-trace=" }))
  if compiler_flags.find(parsed.flags, { "%-ftime%-trace=" }) then
    table.insert(flags, "-ftime-trace")
  end
  flags = lists.join(flags, colour, dependency_flags(parsed), Program.UNOPTIMISED)
  return process.run(command.argv(parsed, flags, folder .. "/unit.bc"), { output_limit = 1 << 28 })
end

--- Builds the object from what the front end left in the folder. A failure leaves the output alone.
---@param parsed lope.Command
---@param folder string
---@param edits table<string, any>
---@param is_changed boolean The unit is not what was tuned, so its object must pass the audit.
---@param options lope.ModuleOptions
function clang_unit.back_end(parsed, folder, edits, is_changed, options)
  local more = lists.gather({ "-fstack-usage", "-ftime-trace" }, function(flag)
    return compiler_flags.find(parsed.flags, { flag:gsub("%-", "%%-") .. "%f[=\0]" }) and flag
  end)
  local session = module.open(module.of_unit(parsed), fs.read(folder .. "/unit.bc"), options)
  local built = module.generate(session, edits, folder, more)
  if is_changed then
    local fault = Auditor.new(session.program:baseline(), session.space:audit_options()):fault(built)
    if fault then
      errors.fail("the audit refuses it, as %s", fault)
    end
  end
  if compiler_flags.find(parsed.flags, NEEDS_OWN_RUN) then
    process.output(command.argv(parsed))
  end
  write_side_files(parsed, folder, session, edits)
  fs.write(parsed.output, built)
end

return clang_unit
