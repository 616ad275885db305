--- A benchmark as clang sees it: its unoptimised bitcode, and the stock commands that build it.
local Plan = require("lope.plan")
local ask_driver = require("lope.llvm.ask_driver")
local build = require("lope.llvm.build")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local front_end = require("lope.llvm.front_end")
local fs = require("lope.util.fs")
local inputs = require("lope.inputs")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local tools = require("lope.llvm.tools")

---@class lope.Program
---@field benchmark lope.Benchmark
---@field level string
---@field flags string[] The user's, without those that are Lope's to choose.
---@field compiler string? clang, where it is not to be called by Lope's own name for it.
---@field sources string[] Those that make the module.
---@field plain_sources string[] Those that --keep names, which are compiled as they are.
---@field unused string[]? Its exported symbols that the linker will throw away.
---@field placed table<string, any>? The functions that the linker puts outside the main code region.
---@field is_in_image boolean? It is a unit of an image, or its merged module.
---@field drops_unwind boolean? Its image holds no unwind tables.
---@field is_ir boolean It is one .ll or .bc file, which needs no compiling.
---@field bitcode string
---@field key string Names the bitcode in the runtime's cache.
---@field summary lope.ModuleSummary Set by the first session.
---@field made_at number On the wall clock.
---@field reference lope.Behaviour?
---@field profiles lope.Profiles? Set by a search for run time.
---@field baseline_seconds number How long `baseline` took.
---@field private baseline_object string?
---@field private asked_driver lope.Driver?
local Program = {}
Program.__index = Program

Program.UNOPTIMISED = { "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c" }

---@param benchmark lope.Benchmark
---@param level string "-Oz" or "-O3".
---@param keep string[]? Globs for the sources that are to be compiled as they are, unless all are.
---@return lope.Program
function Program.new(benchmark, level, keep)
  local flags = compiler_flags.without(benchmark.flags, lists.join(compiler_flags.side_files, compiler_flags.levels))
  local is_ir = benchmark:has("ir") and #benchmark.sources <= 1
  if benchmark:has("cuda") then
    errors.fail("%s is CUDA; tune it with --env nvcc", benchmark.name)
  elseif benchmark:has("mlir") then
    errors.fail("%s is MLIR; tune it with --env mlir", benchmark.name)
  end
  local plain = lists.filter(benchmark.sources, function(source)
    return needs.keeps_source(keep or {}, source)
  end)
  plain = #plain < #benchmark.sources and plain or {}
  return setmetatable({
    benchmark = benchmark,
    compiler = benchmark.compiler,
    level = level,
    flags = flags,
    sources = lists.difference(benchmark.sources, plain),
    plain_sources = plain,
    is_ir = is_ir,
    made_at = core.wall_clock(),
  }, Program)
end

--- The flag that gives code the kind of addresses that a module was made for.
---@param summary lope.ModuleSummary
---@return string
local function relocation_flag(summary)
  if summary.relocation == "static" then
    return "-fno-pic"
  elseif summary.pie == 1 then
    return "-fpie"
  elseif summary.pie > 1 or summary.pic == 0 then
    return "-fPIE"
  end
  return summary.pic == 1 and "-fpic" or "-fPIC"
end

--- clang with the user's flags. For IR, the module's own target goes first.
---@param program string?
---@return string[]
function Program:clang(program)
  local summary, target = self.summary, {}
  if summary and self.benchmark:has("ir") then
    target = { "--target=" .. summary.triple, relocation_flag(summary) }
  end
  return lists.join(
    { self.compiler or tools.find(program or "clang"), self.level, "-w", "-Qunused-arguments" },
    target,
    self.flags
  )
end

--- Adds a step that compiles each of some sources, or else the generated text.
---@param plan lope.Plan
---@param sources string[]
---@param flags string[]
---@param name string The outputs', in which %d is a source's number.
---@return string[] outputs
function Program:add_compiles(plan, sources, flags, name)
  local benchmark, clang, outputs = self.benchmark, lists.join(self:clang(), flags), {}
  if benchmark.text then -- On standard input, no scratch path becomes part of the object.
    plan.files.source = benchmark.text
    local fields = { word = lists.join(clang, { "-x", benchmark.language, "-" }), stdin = { "source" } }
    return { plan:add("compile", name:format(1), fields) }
  end
  for i, source in ipairs(sources) do
    outputs[i] = plan:add("compile", name:format(i), { word = lists.join(clang, { source }) })
  end
  return outputs
end

--- Adds the steps that make unoptimised bitcode, and returns its file.
---@param plan lope.Plan
---@param more string[]? Further flags.
---@return string
function Program:add_front_end(plan, more)
  local benchmark, flags = self.benchmark, lists.join(Program.UNOPTIMISED, more or {})
  if self.is_ir then
    plan.files["source.ll"] = benchmark.text
    local input = benchmark.text and "source.ll" or benchmark.sources[1]:gsub("^[^/]*$", "./%0")
    return plan:add("copy", Plan.PROGRAM, { word = { "cp" }, input = { input } })
  elseif #self.sources <= 1 then
    return self:add_compiles(plan, self.sources, flags, Plan.PROGRAM)[1]
  end
  local units = self:add_compiles(plan, self.sources, flags, "unit%d.bc")
  return plan:add("join", Plan.PROGRAM, { word = { tools.find("llvm-link") }, input = units })
end

--- Sets `bitcode` and `key`, once.
function Program:load()
  local benchmark = self.benchmark
  if self.bitcode then
    return
  elseif self.is_ir then
    self.bitcode = benchmark.text or fs.read(fs.absolute(benchmark.sources[1], benchmark.directory))
  else
    self.bitcode = front_end(self)
  end
  self.key = core.hash(self.bitcode)
end

--- A source or header that has been saved since the program was made.
---@return string?
function Program:saved_input()
  return inputs.saved_since(self.benchmark, self:clang(), self.made_at)
end

---@return lope.Driver
function Program:driver()
  self.asked_driver = self.asked_driver or ask_driver(self:clang(), self.benchmark.directory)
  return self.asked_driver
end

--- The passes that clang runs at -O3, with the user's flags.
---@return string
function Program:pipeline_for_speed()
  local clang = self:clang()
  clang[2] = "-O3"
  return ask_driver(clang, self.benchmark.directory).pipeline
end

--- opt, told what the worker knows about the target.
---@return string[]
function Program:opt()
  return {
    tools.find("opt"),
    "-relocation-model=" .. self.summary.relocation,
    self.summary.assumed and "-mtriple=" .. self.summary.triple or nil,
  }
end

--- IR that was not made at -Oz lacks the attributes by which passes and the code generator know that
--- size matters. The baseline and every configuration then add them, as lines for forceattrs.
---@return string[]
function Program:size_attributes()
  local functions, lines = self.summary and self.summary.functions or {}, {}
  local is_marked = lists.any(functions, function(defined)
    return defined.traits.minsize
  end)
  if self.level ~= "-Oz" or not self.is_ir or self.benchmark.is_merged or is_marked then
    return lines
  end
  for _, defined in ipairs(functions) do
    if not defined.traits.optnone and defined.name:find("^[%w_.$]+$") then
      table.move({ defined.name .. ",minsize", defined.name .. ",optsize" }, 1, 2, #lines + 1, lines)
    end
  end
  return lines
end

--- Adds the steps that make unoptimised bitcode with those attributes, and returns its file.
---@param plan lope.Plan
---@return string
function Program:add_marked_module(plan)
  local input, attributes = self:add_front_end(plan), self:size_attributes()
  if not attributes[1] then
    return input
  end
  local fields = { word = self:opt(), input = { input }, attribute = attributes, passes = { "forceattrs" } }
  return plan:add("optimise", "marked.bc", fields)
end

--- Plain clang. Several sources are compiled one by one, and their objects put in one file.
---@param more string[]? Further flags.
---@return lope.Plan
function Program:baseline_plan(more)
  local flags = lists.join({ "-c" }, more or {})
  local plan, sources = Plan.new(self.benchmark.directory), self.benchmark.sources
  if self:size_attributes()[1] then
    local marked = self:add_marked_module(plan)
    plan:add("compile", Plan.OBJECT, { word = lists.join(self:clang(), flags), input = { marked } })
  elseif #sources <= 1 then
    self:add_compiles(plan, sources, flags, Plan.OBJECT)
  else
    build.add_join(plan, self, self:add_compiles(plan, sources, flags, "unit%d.o"), Plan.OBJECT)
  end
  return plan
end

--- The baseline's object, built once.
---@return string
function Program:baseline()
  if not self.baseline_object then
    local started = core.clock()
    self.baseline_object = self:baseline_plan():recipe(Plan.OBJECT):build("'" .. self.benchmark.name .. "'")
    self.baseline_seconds = core.clock() - started
  end
  return self.baseline_object
end

--- Why the program cannot be linked into an executable; nil if it may be.
---@return string?
function Program:cannot_link()
  if not self.summary.by_name.main and not self.plain_sources[1] then
    return "it has no main function"
  end
end

--- The linker's driver, and then the words that follow the object.
---@return string[]
function Program:link_command()
  local cxx = self.benchmark:has("c++") or self.benchmark:has("ir")
  local clang = compiler_flags.without(self:clang(cxx and "clang++" or "clang"), { "%-x" })
  return lists.join(clang, self.summary.relocation == "static" and { "-no-pie" } or {}, { "-lm" })
end

--- The recipe of a plan that ends with the object, with a step that links it.
---@param plan lope.Plan
---@param more string[]? Further flags.
---@return lope.Recipe
function Program:linked(plan, more)
  local command = lists.join(self:link_command(), more or {})
  local fields = { word = { command[1] }, input = { Plan.OBJECT }, option = lists.slice(command, 2) }
  return plan:recipe(plan:add("link", Plan.EXECUTABLE, fields))
end

--- Links an object in a folder and returns the executable's path.
---@param object string
---@param folder string
---@return string? path
---@return string? message
function Program:link(object, folder)
  local plan = Plan.new(self.benchmark.directory)
  plan.files[Plan.OBJECT] = object
  local _, why = self:linked(plan):run(folder)
  if why then
    return nil, "linking failed: " .. why
  end
  return folder .. "/" .. Plan.EXECUTABLE
end

return Program
