--- A benchmark as clang sees it: its unoptimised bitcode, and the stock commands that build it.
local Recipe = require("lope.recipe")
local cache = require("lope.util.cache")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local inputs = require("lope.inputs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

local temporary = Recipe.temporary

--- One run of opt.
---@class lope.Stage
---@field passes string
---@field options string[]
---@field attributes string[] Lines for the forceattrs pass.

--- How to get from unoptimised bitcode to an object.
---@class lope.Plan
---@field [integer] lope.Stage
---@field codegen string[] Options for -mllvm.

---@class lope.Program
---@field benchmark lope.Benchmark
---@field level string
---@field flags string[] The user's, without those that are Lope's to choose.
---@field is_ir boolean It is one .ll or .bc file, which needs no compiling.
---@field bitcode string
---@field key string Names the bitcode in the runtime's cache.
---@field summary lope.ModuleSummary Set by the first session.
---@field made_at number On the wall clock.
---@field reference lope.Behaviour?
---@field links boolean? Whether the baseline links, once that is known.
---@field baseline_seconds number How long `baseline` took.
---@field private baseline_object string?
---@field private settings table?
local Program = {}
Program.__index = Program

Program.NO_PASSES = { "-Xclang", "-disable-llvm-passes" }

---@param benchmark lope.Benchmark
---@param level string "-Oz" or "-O3".
---@return lope.Program
function Program.new(benchmark, level)
  local flags = compiler_flags.without(benchmark.flags, lists.join(compiler_flags.outputs, compiler_flags.levels))
  local is_ir = benchmark:has("ir") and #benchmark.sources <= 1
  if benchmark:has("cuda") then
    errors.fail("%s is CUDA; tune it with --env nvcc", benchmark.name)
  end
  local fields = { benchmark = benchmark, level = level, flags = flags, is_ir = is_ir, made_at = core.wall_clock() }
  return setmetatable(fields, Program)
end

--- clang with the user's flags. For IR, the module's own target goes first.
---@param program string?
---@return string[]
function Program:clang(program)
  local summary, target = self.summary, {}
  if summary and self.benchmark:has("ir") then
    local model = summary.relocation == "static" and "-fno-pic"
      or summary.pie == 1 and "-fpie"
      or (summary.pie > 1 or summary.pic == 0) and "-fPIE"
      or summary.pic == 1 and "-fpic"
      or "-fPIC"
    target = { "--target=" .. summary.triple, model }
  end
  return lists.join({ tools.find(program or "clang"), self.level, "-w", "-Qunused-arguments" }, target, self.flags)
end

--- Adds the steps that make unoptimised bitcode, and returns its file.
---@param recipe lope.Recipe
---@param more string[]? Further flags.
---@return string
function Program:add_front_end(recipe, more)
  local benchmark = self.benchmark
  if self.is_ir then
    recipe.files["source.ll"] = benchmark.text
    return benchmark.text and temporary("source.ll") or benchmark.sources[1]
  end
  local command = lists.join(self:clang(), Program.NO_PASSES, { "-emit-llvm", "-c" }, more or {})
  local units = benchmark:compile_each(recipe, command, ".bc")
  if #units == 1 then
    return units[1]
  end
  recipe:add({ tools.find("llvm-link") }, units, { "-o", temporary("linked.bc") })
  return temporary("linked.bc")
end

local function fingerprint(paths, directory)
  return core.hash(table.concat(lists.map(paths, function(path)
    return core.hash(errors.protect(fs.read, fs.absolute(path, directory)) or "")
  end)))
end

--- A dataset's sources are compiled once. An entry lists the files that it was made from, headers
--- too, and counts only while their contents are unchanged.
---@private
---@return string
function Program:compile()
  local benchmark = self.benchmark
  local recipe = Recipe.new(benchmark.directory, "")
  local output = self:add_front_end(recipe, benchmark.in_dataset and { "-MD" } or nil)
  local key = benchmark.in_dataset and cache.identity(tools.find("clang")) .. recipe:commandline()
  local stored = key and cache.get(key)
  if stored then
    local header, start = string.unpack("s4", stored)
    local made_from = json.decode(header)
    if made_from.fingerprint == fingerprint(made_from.paths, benchmark.directory) then
      return stored:sub(start)
    end
  end

  local scratch <close> = fs.scratch()
  local ok, why = recipe:run(scratch.path)
  if not ok then
    errors.fail("cannot compile '%s': %s", table.concat(benchmark.sources, "', '"):gsub("^$", benchmark.uri), why)
  end
  local bitcode = fs.read(scratch.path .. output:sub(2))
  if key then
    local paths = lists.join(benchmark.sources)
    for _, name in ipairs(fs.list(scratch.path)) do
      paths = name:find("%.d$") and lists.join(paths, inputs.prerequisites(fs.read(scratch.path .. "/" .. name))) or paths
    end
    local header = json.encode({ paths = paths, fingerprint = fingerprint(paths, benchmark.directory) })
    cache.put(key, string.pack("s4", header) .. bitcode)
  end
  return bitcode
end

--- Sets `bitcode` and `key`, once.
function Program:load()
  local benchmark = self.benchmark
  if not self.bitcode then
    self.bitcode = not self.is_ir and self:compile()
      or benchmark.text
      or fs.read(fs.absolute(benchmark.sources[1], benchmark.directory))
    self.key = core.hash(self.bitcode)
  end
end

--- A source or header that has been saved since the program was made.
---@return string?
function Program:saved_input()
  return inputs.saved_since(self.benchmark, self:clang(), self.made_at)
end

--- Asks a clang for its pipeline and for what its driver tells the back end.
---@param clang string[] The compiler and its flags.
---@param directory string
---@return { pipeline: string, cpu: string, features: string, abi: string, triple: string, options: string[] }
function Program.ask_driver(clang, directory)
  local asked = compiler_flags.without(clang, { "%-[DUIWw]", "%-i[nmqsd]", "%-x", "%-std=" })
  asked =
    lists.join(asked, text.words("-Qunused-arguments -v -c -x ir /dev/null -o /dev/null -mllvm -print-pipeline-passes"))
  local key = cache.identity(clang[1]) .. text.command(asked)
  local stored = not compiler_flags.find(clang, { "%-m%a+=native" }) and cache.get(key)
  if stored then
    return json.decode(stored)
  end
  local result = process.run(asked, { directory = directory, timeout = 60 })
  if not result.ok then
    errors.fail("%s %s", clang[1], process.describe(result))
  end
  local words = text.split_command(result.stderr:match("[^\n]* %-cc1 [^\n]*") or "") or {}
  local function values(flag)
    local list = {}
    for i, word in ipairs(words) do
      list[#list + 1] = word == flag and words[i + 1] ~= "-print-pipeline-passes" and words[i + 1] or nil
    end
    return list
  end
  local settings = {
    pipeline = text.trim(result.stdout),
    triple = values("-triple")[1] or "",
    cpu = values("-target-cpu")[1] or "",
    abi = values("-target-abi")[1] or "",
    features = table.concat(values("-target-feature"), ","),
    options = json.array(values("-mllvm")),
  }
  cache.put(key, json.encode(settings))
  return settings
end

---@return { pipeline: string, cpu: string, features: string, abi: string, triple: string, options: string[] }
function Program:driver()
  self.settings = self.settings or Program.ask_driver(self:clang(), self.benchmark.directory)
  return self.settings
end

--- Adds the runs of opt, and the clang that generates code.
---@param recipe lope.Recipe
---@param input string Unoptimised bitcode.
---@param plan lope.Plan
---@param opt string[] opt and the flags that each of its runs needs.
---@param clang string[]
---@param output string
function Program.add_back_end(recipe, input, plan, opt, clang, output)
  for i, stage in ipairs(plan) do
    local attributes, made = {}, i == #plan and "tuned.bc" or ("stage%d.bc"):format(i)
    if #stage.attributes > 0 then
      local name = ("attributes%d.csv"):format(i)
      recipe.files[name] = table.concat(stage.attributes, "\n") .. "\n"
      attributes = { "-forceattrs-csv-path=" .. temporary(name) }
    end
    local step =
      recipe:add(opt, stage.options, attributes, { "-passes=" .. stage.passes, input, "-o", temporary(made) })
    step.quiet = #attributes > 0 -- forceattrs remarks on each function that has been inlined away.
    step.yields = i == #plan and made or nil
    input = temporary(made)
  end
  local options = {}
  for _, option in ipairs(plan.codegen) do
    table.move({ "-mllvm", option }, 1, 2, #options + 1, options)
  end
  recipe:add(
    compiler_flags.without(clang, { "%-x" }),
    Program.NO_PASSES,
    options,
    { "-c", "-x", "ir", input, "-o", output }
  )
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

--- The stock commands for a plan.
---@param plan lope.Plan
---@return lope.Recipe
function Program:recipe(plan)
  local recipe = Recipe.new(self.benchmark.directory, "tuned.o")
  Program.add_back_end(recipe, self:add_front_end(recipe), plan, self:opt(), self:clang(), temporary("tuned.o"))
  return recipe
end

--- Plain clang. Several sources are compiled one by one, and their objects put in one file.
---@return lope.Recipe
function Program:baseline_recipe()
  local recipe = Recipe.new(self.benchmark.directory, "tuned.o")
  local units = self.benchmark:compile_each(recipe, lists.join(self:clang(), { "-c" }), ".o")
  if #units == 1 then
    recipe.steps[1][#recipe.steps[1]] = temporary("tuned.o")
  elseif self:driver().triple:find("^wasm") then
    recipe:add({ tools.find("wasm-ld"), "-r" }, units, { "-o", temporary("tuned.o") })
  else
    recipe:add({ tools.find("ld.lld"), "-r", "--unique" }, units, { "-o", temporary("tuned.o") })
  end
  return recipe
end

--- The baseline's object, built once.
---@return string
function Program:baseline()
  if not self.baseline_object then
    local started = core.clock()
    self.baseline_object = self:baseline_recipe():build("'" .. self.benchmark.name .. "'")
    self.baseline_seconds = core.clock() - started
  end
  return self.baseline_object
end

--- Why the program cannot be linked into an executable; nil if it may be.
---@return string?
function Program:cannot_link()
  if not lists.index(lists.pluck(self.summary.functions, "name")).main then
    return "it has no main function"
  end
end

--- Adds the step that links tuned.o into `program`.
---@param recipe lope.Recipe
---@return lope.Recipe
function Program:add_link(recipe)
  local cxx = self.benchmark:has("c++") or self.benchmark:has("ir")
  local clang = compiler_flags.without(self:clang(cxx and "clang++" or "clang"), { "%-x" })
  local static = self.summary.relocation == "static" and { "-no-pie" } or {}
  recipe:add({ clang[1], temporary("tuned.o") }, lists.slice(clang, 2), static, { "-lm", "-o", temporary("program") })
  return recipe
end

--- Links an object in a folder and returns the executable's path.
---@param object string
---@param folder string
---@return string? path
---@return string? message
function Program:link(object, folder)
  local recipe = self:add_link(Recipe.new(self.benchmark.directory, "program"))
  recipe.files["tuned.o"] = object
  local ok, why = recipe:run(folder)
  return ok and folder .. "/program" or nil, why and "linking failed: " .. why
end

return Program
