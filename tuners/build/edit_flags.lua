--- The flags that edits stand for, where a compiler is tuned through its command line: gcc, a clang of
--- another version, and Lope's own clang where its LTO is left to the linker.
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local discovery = require("lope.flags.discovery")
local driver = require("lope.flags.driver")
local errors = require("lope.util.errors")
local gcc_passes = require("lope.flags.gcc_passes")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local process = require("lope.process")
local text = require("lope.util.text")

local edit_flags = {}

--- The registers that RISC-V's shared prologues save, and the one in which they are called.
local SAVED_REGISTERS = text.words("s%d fp$ t0$ x?[589]$ x?1[89]$ x?2[0-7]$")

---@type table<string, any>
local known = {}

--- Calls `space` or `listed` of flags/gcc.lua or flags/clang.lua for a command's compiler, and remembers the answer.
---@param question "space"|"listed"
---@param parsed lope.Command|lope.LinkCommand
---@param flags string[]
---@return any
local function ask(question, parsed, flags)
  local family = errors.expect(compilers.identify(parsed), parsed.compiler .. " is not installed").family
  local program, target = compilers.locate(parsed.compiler, parsed.directory), driver.target_flags(flags)
  local key = text.command(lists.join({ question, program }, target))
  if not known[key] then
    local compiler = family == "gcc" and require("lope.flags.gcc") or require("lope.flags.clang")
    if question == "space" then
      known[key] = compiler.space(program, target)
    else
      known[key] = compiler.listed(program, compilers.LEVELS[family], target)
    end
  end
  return known[key]
end

--- Looks up some options by name, and leaves out any that the compiler does not list. The cache has an entry
--- for each, since decoding the whole list would take as long as a small unit does to compile.
---@param parsed lope.Command|lope.LinkCommand
---@param flags string[]
---@param names string[]
---@return table[] options Each with its `position` in the list.
local function options_named(parsed, flags, names)
  local program, target = compilers.locate(parsed.compiler, parsed.directory), driver.target_flags(flags)
  return lists.gather(names, function(name)
    local key = text.command(lists.join({ "option", name, program }, target))
    known[key] = known[key]
      or discovery.remembered(program, key, function()
        local listed = ask("listed", parsed, flags)
        local position = lists.index(lists.pluck(listed, "name"))[name]
        return position and lists.merge(listed[position], { position = position }) or {}
      end)
    return known[key].name and known[key]
  end)
end

--- The flags that may be searched.
---@param parsed lope.Command
---@param about lope.Circumstances
---@return lope.Parameters
function edit_flags.space(parsed, about)
  return ask("space", parsed, parsed.flags)(about.flags, needs.judge(about))
end

--- Divides some edits into those for a whole command, and those for single functions that are not ruled out.
---@param parsed lope.Command|lope.LinkCommand
---@param edits table<string, any>
---@param hazards lope.Hazards?
---@param theirs string[] The user's flags.
---@return table<string, any> whole
---@return table<string, any> of_functions
function edit_flags.part(parsed, edits, hazards, theirs)
  local whole, of_functions, flags = {}, {}, {}
  for name, value in pairs(edits) do
    local flag = gcc_passes.read(name)
    if flag then
      of_functions[name], flags[flag] = value, true
    else
      whole[name] = value
    end
  end
  if not next(flags) or compiler_flags.find(theirs, gcc_passes.FIXED_BY) then
    return whole, {}
  end
  local judge = needs.judge({ hazards = hazards or {}, flags = theirs, without = {} })
  local options = options_named(parsed, parsed.flags or parsed.words, lists.keys(flags))
  local space = discovery.space(options)(compiler_flags.without_level(theirs), judge)
  gcc_passes.offer(space, compilers.locate(parsed.compiler, parsed.directory), judge)
  return whole, space:adapt(of_functions)
end

--- The level for size and the flags of some edits, less those that are ruled out. The edits may come
--- from a tuning file, so each must be an optimisation that this compiler lists.
---@param parsed lope.Command|lope.LinkCommand
---@param edits table<string, any>
---@param hazards lope.Hazards?
---@return string[]
function edit_flags.words(parsed, edits, hazards)
  local theirs, level = parsed.flags or parsed.words, compilers.LEVELS[assert(compilers.identify(parsed)).family]
  if not next(edits) then
    return { level }
  end
  local whole, of_functions = edit_flags.part(parsed, edits, hazards, theirs)
  local options = lists.sort_by(options_named(parsed, theirs, lists.keys(whole)), function(option)
    return option.position
  end)
  local make_space = discovery.space(options)
  local space = make_space({}, needs.judge({ hazards = hazards or {}, flags = theirs, without = {} }))
  local fault = space:fault(whole)
  if fault then
    errors.fail("%s", fault)
  end
  local unsettled = make_space(compiler_flags.without_level(theirs)):adapt(space:check(whole))
  local passes = gcc_passes.words(compilers.locate(parsed.compiler, parsed.directory), of_functions)
  return lists.join({ level }, discovery.flags(unsettled, space), passes)
end

--- Why a unit for RISC-V cannot use the shared prologues, which restore whole runs of registers; nil if it can.
---@param source string
---@param seen string? Its text, preprocessed.
---@return string?
local function own_registers(source, seen)
  if not seen then
    return ("%s could not be preprocessed to see how it uses registers"):format(source)
  end
  for name in seen:gmatch('%f[%w_]register%s[^;{}=]-asm_*%s*%(%s*"(%w+)"') do
    if compiler_flags.matches(name, SAVED_REGISTERS) then
      return ("%s keeps a variable in the register %s"):format(source, name)
    end
  end
end

--- Why no pass may be turned on for a function of a unit.
---@param source string
---@param seen string? Its text, preprocessed.
---@return string?
local function own_options(source, seen)
  if not seen or seen:find("optimize_*%s*%(") or seen:find("GCC%s+optimize") then
    return ("%s may give a function optimisation options of its own"):format(source)
  end
end

--- Finds the hazards of some units, in their machine code and in their sources.
---@param listing lope.Listing Of their machine code.
---@param units lope.Command[]
---@param options { keep: string[]?, placed: string[]?, jobs: integer? }
---@return lope.Hazards
function edit_flags.hazards(listing, units, options)
  local survey = require("lope.safety.survey") -- It loads the whole audit, which most compilations do not need.
  local about = { flags = lists.join(table.unpack(lists.pluck(units, "flags"))), sources = {} }
  local hazards = survey.hazards(listing, nil, about, options.keep or {}, lists.index(options.placed or {}))
  local of_sources = process.map(units, function(parsed)
    local fixed_inlining, seen = survey.fixed_inlining(parsed)
    return {
      fixed_inlining = fixed_inlining,
      own_options = own_options(parsed.source, seen),
      own_registers = listing.machine == "riscv" and own_registers(parsed.source, seen) or nil,
    }
  end, options.jobs or 1)
  for _, found in ipairs(of_sources) do
    hazards = lists.merge(found, hazards)
  end
  return hazards
end

return edit_flags
