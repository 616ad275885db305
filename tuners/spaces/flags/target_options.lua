--- The -m options that are searched for each target. None changes the ABI, the instructions that the
--- chip must have, or a floating-point result. safety/needs.lua has their conditions, and
--- image/choices.lua has the options that are only offered as advice.
local discovery = require("lope.flags.discovery")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local target_options = {}

---@class lope.TargetOption
---@field name string Without its -m.
---@field values any[] Each of "on" and "off" that is searched, or the numbers that it takes.
---@field prior number
---@field description string
---@field fixed_by string? Patterns for the user's flags that settle it, besides its own, as words.
---@field is_early boolean?
---@field needs_image boolean? Only a link shows whether it is safe and what it saves.
---@field is_in_clang boolean? Otherwise only gcc has it.

--- gcc also asks the cost of a branch when it first simplifies && and ||, so this one is early.
---@type lope.TargetOption
local BRANCH_COST = {
  name = "branch-cost",
  values = { 0, 1, 2, 3, 4 },
  prior = 60,
  is_early = true,
  description = "Sets how many instructions a branch is taken to cost.",
}

--- The shared prologues save whole runs of registers, whatever the user has set some of them aside for.
local OWN_REGISTERS = "%-ffixed%- %-fcall%-used%- %-fcall%-saved%- %-fzero%-call%-used%-regs"
local OWN_FRAMES = " %-foptimize%-sibling%-calls %-fsanitize= %-fcf%-protection %-pg?$ %-fstack%-check %-fstack%-limit"

---@type table<string, lope.TargetOption[]>
local OPTIONS = {
  avr = {
    {
      name = "call-prologues",
      values = { "on" },
      prior = 1500,
      needs_image = true,
      fixed_by = OWN_REGISTERS .. OWN_FRAMES,
      description = "Saves and restores registers in routines of libgcc that all functions share.",
    },
    {
      name = "relax",
      values = { "on" },
      prior = 300,
      needs_image = true,
      fixed_by = "%-Wa,.*no%-link%-relax",
      description = "Has the linker shorten each call and jump whose target is near.",
    },
    {
      name = "strict-X",
      values = { "on" },
      prior = 800,
      description = "Uses the X register only in the ways that the hardware addresses with it.",
    },
    {
      name = "accumulate-args",
      values = { "on" },
      prior = 200,
      fixed_by = "%-f[no-]*defer%-pop",
      description = "Makes room for the arguments of all calls once, in the prologue.",
    },
    BRANCH_COST,
  },
  riscv = {
    {
      name = "save-restore",
      values = { "on" },
      prior = 1500,
      needs_image = true,
      is_in_clang = true,
      fixed_by = OWN_REGISTERS .. OWN_FRAMES,
      description = "Saves and restores registers in routines of the runtime library that all functions share.",
    },
    {
      name = "shorten-memrefs",
      values = { "off" },
      prior = 100,
      description = "Rebases loads and stores so that more of them have a compressed form.",
    },
    -- Turning it on is not safe: under -mcmodel=medany two accesses may then share an auipc that suits only one.
    {
      name = "explicit-relocs",
      values = { "off" },
      prior = 30,
      description = "Forms an address with separate instructions, and not with an assembler macro.",
    },
    BRANCH_COST,
  },
  arm = {
    {
      name = "sched-prolog",
      values = { "off" },
      prior = 30,
      fixed_by = "%-fsched",
      description = "Lets the scheduler mix the prologue with the body.",
    },
    BRANCH_COST,
  },
  x86 = {
    { name = "stv", values = { "off" }, prior = 30, description = "Moves integer arithmetic into vector registers." },
    {
      name = "align-stringops",
      values = { "off" },
      prior = 10,
      description = "Aligns the destination of an inlined string operation.",
    },
    BRANCH_COST,
  },
}

--- For each target, the options that usually pay, and the configurations to try after the first trained one.
---@type table<string, { usual: string, first: string[] }>
local PORTFOLIOS = {
  avr = {
    usual = "-mrelax=on -mcall-prologues=on -mstrict-X=on",
    first = {
      "-mrelax=on -mcall-prologues=on -mstrict-X=on",
      "-mrelax=on -mstrict-X=on",
    },
  },
  riscv = { usual = "-msave-restore=on", first = { "-msave-restore=on" } },
}

--- The family of targets that a triple belongs to.
---@param triple string
---@return string
function target_options.family(triple)
  return triple:find("^avr") and "avr" or require("lope.llvm.knobs").family(triple)
end

---@param row lope.TargetOption
---@return lope.FlagOption
local function flag_option(row)
  local name, pattern = "-m" .. row.name, text.pattern(row.name)
  local fixed_by = lists.join({ "%-m" .. pattern .. "%f[=\0]", "%-mno%-" .. pattern }, text.words(row.fixed_by or ""))
  local form = type(row.values[1]) == "number" and { name .. "=%s" } or {}
  local option = discovery.choice(name, form, row.values, fixed_by)
  option.description, option.is_early, option.needs_image = row.description, row.is_early, row.needs_image
  option.priors = {}
  for _, value in ipairs(row.values) do
    option.priors[tostring(value)] = row.prior
  end
  return option
end

--- The options for a target. An older compiler may not accept them all.
---@param compiler "gcc"|"clang"
---@param triple string
---@return lope.FlagOption[]
function target_options.listed(compiler, triple)
  return lists.gather(OPTIONS[target_options.family(triple)] or {}, function(row)
    return (compiler == "gcc" or row.is_in_clang) and flag_option(row)
  end)
end

--- Trained priors, with the target's own options in their portfolio. The second trained configuration
--- goes without those, since a small program may not repay the routines that they bring in.
---@param triple string
---@param trained { weights: table<string, number>, portfolio: string[] }
---@return { weights: table<string, number>, portfolio: string[] }
function target_options.priors(triple, trained)
  local own = PORTFOLIOS[target_options.family(triple)]
  if not own then
    return trained
  end
  local portfolio = lists.join(own.first)
  for i, listed in ipairs(trained.portfolio) do
    if i == 1 then
      table.insert(portfolio, 1, own.usual .. " " .. listed)
    elseif i == 2 then
      table.insert(portfolio, listed)
    else
      table.insert(portfolio, own.usual .. " " .. listed)
    end
  end
  return { weights = trained.weights, portfolio = portfolio }
end

return target_options
