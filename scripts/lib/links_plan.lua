--- Draws a small build from a seed: a few freestanding C units for x86-64 Linux, and a way to link them.
--- Its program prints which definition of each symbol has won, the order of its tables and
--- constructors, and which of its functions run from the region FAST.
local lists = require("lope.util.lists")
local lope = require("lope")

local plan = {}

---@class links.Unit
---@field name string
---@field code string[] Its declarations and definitions.
---@field work string[] The statements of its function, work_NAME.
---@field is_called boolean Nothing else makes a linker take it from an archive.
---@field level string
---@field lto string? Its flag.
---@field home "direct"|"one"|"two"|"prebuilt"|"partial"|"input"|"source" `one` and `two` are archives.

---@class links.Plan
---@field compiler "clang"|"gcc"
---@field linker "lld"|"bfd"
---@field lto string?
---@field level string
---@field units links.Unit[] The first is main.
---@field has table<string, boolean> The features, by name.
---@field fast string[] What the linker script puts in the region FAST.
---@field options string[] For the link.
---@field edit { unit: links.Unit, code: string }? What is added to a source after tuning.

---@param unit links.Unit
---@param code string `@` stands for the unit's name.
---@param work string?
local function add(unit, code, work)
  table.insert(unit.code, (code:gsub("@", unit.name)))
  if work then
    table.insert(unit.work, (work:gsub("@", unit.name)))
  end
end

local STRONG_HOOK = 'void hook(void) { say("strong hook of @"); }'
local WEAK_HOOKS = {
  '__attribute__((weak)) void hook(void) { say("weak hook of @"); }',
  'void default_@(void) { say("default of @"); }\nvoid hook(void) __attribute__((weak, alias("default_@")));',
}
local ENTRY = 'static void run_#_@(void) { say("entry # of @"); }\n'
  .. '__attribute__((used, section("entries"))) static const action entry_#_@ = run_#_@;'
local CONSTRUCTOR = '__attribute__((constructor%s)) static void start_%d(void) { say("constructor %d of @"); }'
local FAST_FUNCTION = [[
__attribute__((noinline, section(".fast"))) unsigned fast_@(unsigned x) {
  WHERE("fast_@");
  return mix(x) + mix(x + input);
}]]

--- The features of the sources. Each is given the plan, and its units but main in a random order.
---@type table<string, fun(build: links.Plan, units: links.Unit[], random: lope.Random)>
local IN_SOURCES = {}

function IN_SOURCES.weak_definitions(build, units, random)
  add(build.units[1], "", "hook();")
  add(random:chance(0.5) and build.units[1] or units[3], random:choice(WEAK_HOOKS), "hook();")
  if random:chance(0.5) then
    add(units[2], random:choice(WEAK_HOOKS), "hook();")
  end
  if random:chance(0.6) then
    add(units[1], STRONG_HOOK)
  elseif build.edit then
    build.edit = { unit = units[1], code = STRONG_HOOK }
  end
end

function IN_SOURCES.weak_data(build, units)
  add(build.units[1], "__attribute__((weak)) int setting = 1;", "show(setting);")
  add(units[1], "int setting = 2;")
end

function IN_SOURCES.weak_reference(build, units, random)
  add(build.units[1], "__attribute__((weak)) void optional(void);", 'if (optional) optional(); else say("no option");')
  if random:chance(0.8) then
    add(units[1], 'void optional(void) { say("option of @"); }')
  end
end

function IN_SOURCES.table(build, _, random)
  for _, unit in ipairs(build.units) do
    for number = 1, random:choice({ 1, 1, 2 }) do
      add(unit, (ENTRY:gsub("#", number)))
    end
  end
end

function IN_SOURCES.constructors(build, _, random)
  for _, unit in ipairs(build.units) do
    for number = 1, random:choice({ 0, 1, 1, 2 }) do
      add(unit, CONSTRUCTOR:format(random:choice({ "", "", "(200)", "(300)" }), number, number))
    end
  end
end

function IN_SOURCES.calls_between_units(_, units)
  for i, unit in ipairs(units) do
    local callee = units[i % #units + 1].name
    add(unit, 'void leaf_@(void) { say("leaf of @"); }')
    if i < #units then
      add(unit, ("void leaf_%s(void);"):format(callee), ("leaf_%s();"):format(callee))
    end
  end
end

function IN_SOURCES.wrap(build, units)
  add(units[1], 'void device(void) { say("device of @"); }')
  add(units[2], 'void __real_device(void);\nvoid __wrap_device(void) { say("wrapper of @"); __real_device(); }')
  add(build.units[1], "void device(void);", "device();")
  table.insert(build.options, "-Wl,--wrap=device")
end

function IN_SOURCES.forced_member(build, units)
  table.insert(build.options, "-Wl,-u,work_" .. units[1].name)
end

function IN_SOURCES.fast_by_attribute(build, units)
  add(units[1], FAST_FUNCTION, "x += fast_@(x);")
  build.has.script = true
end

function IN_SOURCES.fast_by_file(build, units)
  table.insert(build.fast, ("*%s.o(.text .text.*)"):format(units[1].name))
  build.has.script = true
end

function IN_SOURCES.fast_by_section(build, units)
  table.insert(build.fast, ("*(.text.work_%s)"):format(units[1].name))
  build.has.script, build.has.sections = true, true
end

--- The chance of each feature. links_files.lua has those that are not of the sources.
local CHANCES = {
  weak_definitions = 0.6,
  weak_data = 0.25,
  weak_reference = 0.4,
  table = 0.5,
  constructors = 0.4,
  calls_between_units = 0.3,
  wrap = 0.1,
  fast_by_attribute = 0.15,
  fast_by_file = 0.15,
  fast_by_section = 0.1,
  script = 0.4,
  no_header = 0.1,
  sections = 0.7,
  archives = 0.6,
  prebuilt = 0.2,
  partial_link = 0.12,
  input_command = 0.12,
  thin_archive = 0.2,
  whole_archive = 0.25,
  equal_member_names = 0.15,
  group = 0.4,
  stub_library = 0.15,
  library_search = 0.4,
  response_file = 0.2,
  absolute_paths = 0.3,
  parent_paths = 0.15,
  strip = 0.08,
  folding = 0.15,
  forced_member = 0.15,
  source_in_link = 0.08,
  mixed_lto = 0.3,
  mixed_levels = 0.25,
  second_image = 0.15,
  map = 0.3,
  edit = 0.25,
}

--- Chooses how a unit is compiled, and by which route it reaches the link.
---@param build links.Plan
---@param name string
---@param random lope.Random
---@return links.Unit
local function draw_unit(build, name, random)
  local has = build.has
  local unit = { name = name, code = {}, work = {}, is_called = true, home = "direct" }
  unit.level, unit.lto = build.level, build.lto
  if name == "main" then
    return unit
  end
  if has.mixed_levels and random:chance(0.4) then
    unit.level = random:choice({ "-O0", "-O1", "-O3" })
  end
  if has.mixed_lto and random:chance(0.4) then
    unit.lto = nil
  end
  local homes = lists.join(
    { "direct" },
    has.archives and { "one", "one", "two" } or {},
    has.prebuilt and { "prebuilt", "prebuilt" } or {},
    has.partial_link and { "partial", "partial", "partial" } or {},
    has.source_in_link and { "source", "source" } or {},
    has.input_command and { "input", "input" } or {}
  )
  unit.home, unit.is_called = random:choice(homes), random:chance(0.75)
  return unit
end

---@param random lope.Random
---@return links.Plan
local function draw(random)
  local build = { has = {}, fast = {}, options = {}, level = random:choice({ "-O2", "-O2", "-Os" }) }
  build.compiler = random:choice({ "clang", "clang", "gcc" })
  if build.compiler == "clang" then
    build.lto = random:choice({ "-flto", "-flto", "-flto=thin", false }) or nil
    build.linker = random:choice({ "lld", "lld", "bfd" })
  else
    build.lto = random:choice({ "-flto", false }) or nil
    build.linker = build.lto and "bfd" or random:choice({ "lld", "bfd", "bfd" }) -- lld cannot run gcc's LTO.
  end
  for _, name in ipairs(lists.keys(CHANCES)) do
    build.has[name] = random:chance(CHANCES[name]) or nil
  end
  build.units = lists.map({ "main", "left", "middle", "right" }, function(name)
    return draw_unit(build, name, random)
  end)
  if build.has.edit then
    local code = random:choice({ ENTRY:gsub("#", "9") .. "", CONSTRUCTOR:format("", 9, 9) })
    build.edit = { unit = random:choice(build.units), code = code }
  end
  for _, name in ipairs(lists.keys(IN_SOURCES)) do
    if build.has[name] then
      IN_SOURCES[name](build, random:shuffled(lists.slice(build.units, 2)), random)
    end
  end
  return build
end

--- The plans of a seed, one for each call. A later one stands in for one that does not link.
---@param seed integer
---@return fun(): links.Plan
function plan.stream(seed)
  local random = lope.random(seed)
  return function()
    return draw(random)
  end
end

--- The toolchain in a few words, such as "clang -flto, lld".
---@param build links.Plan
---@return string
function plan.toolchain(build)
  return ("%s%s, %s"):format(build.compiler, build.lto and " " .. build.lto or "", build.linker)
end

return plan
