--- Links an object with a hazard's harness, runs it, and says what went wrong.
local core = require("lope.core")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local text = require("lope.util.text")

local DATA = fs.absolute(fs.folder(debug.getinfo(1, "S").source:sub(2)) .. "/../../spec/data/hazards")
local RUN_SECONDS = 5

---@class hazards.Rig
---@field source string The path of the program.
---@field flags string[] What it is compiled with, but for the level.
---@field private plain string[] The compiler, at its level for size.
---@field private case hazards.Case
---@field private scratch { path: string, close: fun(self: table) }
---@field private harness string[] Objects and libraries.
---@field private expected string What the plain compiler's build prints.
local Rig = {}
Rig.__index = Rig

--- The files that are the same for all hazards of a target, by the target's name.
---@type table<string, string[]>
local common_files = {}
local common_scratch

--- Each hazard's own part of the harness, and what its plain build prints, by the case's compiler and name.
---@type table<string, { harness: string[], expected: string }>
local prepared = {}

---@return string
local function common_folder()
  common_scratch = common_scratch or fs.scratch()
  return common_scratch.path
end

---@param target hazards.Target
---@param source string
---@param object string
---@return string object
local function compile_harness(target, source, object)
  local options = { "-O1", "-fPIE", "-DHARNESS", "-D_GNU_SOURCE" }
  if target.board then
    options = { "-O1", "-DHARNESS" }
  end
  process.output(lists.join({ lope.llvm_tool("clang"), "-c", source, "-o", object }, target.clang_flags, options))
  return object
end

---@param target hazards.Target
---@return string[]
local function common_harness(target)
  if not common_files[target.name] then
    local files = lists.map(target.harness, function(name)
      local object = ("%s/%s-%s.o"):format(common_folder(), target.name, name:match("^[^.]*"))
      return compile_harness(target, DATA .. "/harness/" .. name, object)
    end)
    if target.board then
      local libgcc = process.output(lists.join({ target.gcc, "-print-libgcc-file-name" }, target.gcc_flags))
      table.insert(files, text.trim(libgcc))
    end
    common_files[target.name] = files
  end
  return common_files[target.name]
end

--- The commands that make `program` of `candidate.o`, in the folder that holds it.
---@private
---@return string[][]
function Rig:link_commands()
  local hazard, target = self.case.hazard, self.case.target
  if target.board then
    local addresses = ("--defsym=boot_address=%d --defsym=ram_address=%d"):format(target.board.boot, target.board.ram)
    local linker = { lope.llvm_tool("ld.lld"), "-n", "-o", "program", "candidate.o" }
    return { lists.join(linker, text.words(addresses), { "-T", DATA .. "/harness/board.ld" }, self.harness) }
  end
  local driver = lists.join({ lope.llvm_tool("clang"), "-fuse-ld=lld" }, target.clang_flags)
  local link = lists.join(driver, { "-o", "program", "-T", DATA .. "/harness/linux.ld" }, self.harness)
  if hazard.source:find("%.cpp$") then
    table.insert(link, "-lstdc++")
  end
  if hazard.shared then
    return {
      lists.join(driver, { "-shared", "-o", "library.so", "candidate.o" }),
      lists.join(link, { "./library.so" }),
    }
  end
  return { lists.join(link, { "candidate.o" }) }
end

--- Runs `program`, and gives what it prints, or nil and how it failed.
---@private
---@param folder string
---@return string? output
---@return string? fault
function Rig:run_program(folder)
  local command = lists.join(self.case.target.emulator, { "./program" })
  local result = process.run(command, { directory = folder, timeout = RUN_SECONDS })
  if result.ok then
    return result.stdout
  elseif result.stdout ~= "" then
    return nil, result.stdout:match("[^\n]*")
  end
  return nil, "it " .. process.describe(result):match("[^:]*")
end

--- What a run of this object prints, or nil and how it failed.
---@private
---@param object string
---@return string? output
---@return string? fault
function Rig:run(object)
  local folder <close> = fs.scratch()
  fs.write(folder.path .. "/candidate.o", object)
  for _, command in ipairs(self:link_commands()) do
    local linked = process.run(command, { directory = folder.path })
    if not linked.ok then
      return nil, "it does not link: " .. (linked.stderr:match("error: ([^\n]*)") or process.describe(linked))
    end
  end
  return self:run_program(folder.path)
end

--- Builds the program as the plain compiler does, but for one way of breaking it.
---@param breakage hazards.Breakage
---@return string object Its bytes.
function Rig:build_broken(breakage)
  local compiler = lists.join(self.plain, self.flags, text.words(breakage.flags or ""))
  local object = self.scratch.path .. "/broken.o"
  if not breakage.opt and not breakage.changes then
    process.output(lists.join(compiler, { "-c", self.source, "-o", object }))
    return fs.read(object)
  end

  local no_passes, module = { "-Xclang", "-disable-llvm-passes" }, self.scratch.path .. "/broken.ll"
  local ir = process.output(lists.join(compiler, no_passes, { "-S", "-emit-llvm", self.source, "-o", "-" }))
  for _, change in ipairs(breakage.changes or {}) do
    if not ir:find(change.from) then
      error(("%s: its IR has no '%s' to change"):format(self.case.name, change.from), 0)
    end
    ir = ir:gsub(change.from, change.to)
  end
  fs.write(module, ir)
  if breakage.opt then
    local optimised = self.scratch.path .. "/broken.bc"
    process.output(lists.join({ lope.llvm_tool("opt"), module, "-o", optimised }, text.words(breakage.opt)))
    process.output(lists.join(compiler, no_passes, { "-c", optimised, "-o", object }))
  else
    process.output(lists.join(compiler, { "-c", module, "-o", object }))
  end
  return fs.read(object)
end

--- Writes a build of the hazard's program, for the image environment.
---@return table options Those of lope.make.
function Rig:write_build()
  local commands = self:link_commands()
  local compile = lists.join(self.plain, self.flags, { "-c", self.source, "-o", "candidate.o" })
  if self.case.linked == "lto" then
    table.insert(compile, "-flto")
  end
  local lines = lists.map(lists.join({ compile }, commands), function(command)
    return text.command(lists.join({ process.lope, "cc" }, command))
  end)
  local directory = fs.make_folder(self.scratch.path .. "/project")
  return { build = table.concat(lines, " && "), image = self:image_name(), directory = directory }
end

--- The file that holds the hazard's code once it is linked.
---@private
---@return string
function Rig:image_name()
  return self.case.hazard.shared and "library.so" or "program"
end

--- What a run prints with this image in place of that of `write_build`, or nil and how it failed.
---@private
---@param image string
---@return string? output
---@return string? fault
function Rig:run_image(image)
  local folder <close> = fs.scratch()
  fs.write(folder.path .. "/program", fs.read(self.scratch.path .. "/project/program"))
  fs.write(folder.path .. "/" .. self:image_name(), image)
  core.make_executable(folder.path .. "/program")
  return self:run_program(folder.path)
end

--- How this object goes wrong; nil if it runs as the plain compiler's does.
---@param object string Its bytes; those of the image, if the case is a linked one.
---@return string?
function Rig:fault(object)
  local run = self.case.linked and self.run_image or self.run
  local output, fault = run(self, object)
  if output and output ~= self.expected then
    return "it computes something else"
  end
  return fault
end

function Rig:close()
  self.scratch:close()
end
Rig.__close = Rig.close

--- Builds the harness, and runs the plain compiler's build with it. Raises unless that passes.
---@private
---@return { harness: string[], expected: string }
function Rig:prepare()
  local hazard, target = self.case.hazard, self.case.target
  local own_harness = ("%s/%s-of-%s.o"):format(common_folder(), target.name, hazard.name)
  self.harness = lists.join({ compile_harness(target, self.source, own_harness) }, common_harness(target))

  local object = self.scratch.path .. "/plain.o"
  process.output(lists.join(self.plain, self.flags, { "-c", self.source, "-o", object }))
  local output, fault = self:run(fs.read(object))
  if not output then
    error(("%s: the plain build is wrong: %s"):format(self.case.name, fault), 0)
  end
  return { harness = self.harness, expected = output }
end

--- Raises unless the plain compiler's build passes the harness.
---@param case hazards.Case
---@return hazards.Rig
function Rig.new(case)
  local hazard, target = case.hazard, case.target
  local family, plain, flags = "clang", { lope.llvm_tool("clang"), "-Oz" }, target.clang_flags
  if case.env == "gcc" then
    family, plain, flags = "gcc", { target.gcc, "-Os" }, target.gcc_flags
  end
  for _, key in ipairs({ "all", family, target.name }) do
    flags = lists.join(flags, text.words((hazard.flags or {})[key] or ""))
  end

  local self = setmetatable({ case = case, source = DATA .. "/" .. hazard.source, flags = flags }, Rig)
  self.plain, self.scratch = plain, fs.scratch()
  local key = family .. " " .. case.name
  prepared[key] = prepared[key] or self:prepare()
  self.harness, self.expected = prepared[key].harness, prepared[key].expected
  return self
end

return Rig
