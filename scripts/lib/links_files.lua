--- Writes the files of a plan: its sources, its linker script, and two shell scripts. prebuild.sh makes
--- what the build finds ready. build.sh makes the images, and takes the compiler's launcher as its arguments.
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")

local files = {}

local FREESTANDING = "-ffreestanding -fno-pic -fno-stack-protector -fno-asynchronous-unwind-tables"

local HEADER = [[
typedef void (*action)(void);
extern volatile unsigned input;
extern const char *volatile fast_places[32];
extern volatile unsigned fast_count;
void say(const char *line), show(unsigned number), hook(void);

/* Notes that this code runs from FAST. It makes no call, since that would leave the region. */
#define WHERE(name) do { \
    unsigned long place; \
    static char text[] = "fast " name; \
    __asm__ volatile("lea 0(%%rip), %0" : "=r"(place)); \
    if (place >> 20 == 5) fast_places[fast_count++] = text; \
  } while (0)

static inline unsigned mix(unsigned x) {
  for (int i = 0; i < 6; i++) x = x * 33 + (x >> 7) + input;
  return x;
}
]]

local RUNTIME = [[
volatile unsigned input = 3, fast_count;
const char *volatile fast_places[32];
extern const action __init_array_start[], __init_array_end[];
extern const action __start_entries[] __attribute__((weak)), __stop_entries[] __attribute__((weak));

static void call(long number, long first, const volatile void *second, long third) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
}
void say(const char *line) {
  for (; *line; line++) call(1, 1, line, 1);
  call(1, 1, "\n", 1);
}
void show(unsigned number) {
  for (char digit; number; number /= 10) digit = '0' + number % 10, call(1, 1, &digit, 1);
  say("");
}
static void run_all(const action *volatile first, const action *volatile last) {
  for (; first != last; first++) (*first)();
}
unsigned work_main(unsigned);
__attribute__((force_align_arg_pointer)) void _start(void) {
  run_all(__init_array_start, __init_array_end);
  show(work_main(input));
  run_all(__start_entries, __stop_entries);
  for (unsigned i = 0; i < fast_count; i++) say(fast_places[i]);
  call(60, 0, 0, 0);
}
]]

local WORK = [[
unsigned work_%s(unsigned x) {
  WHERE("work_%s");
  %s
  return mix(x) ^ mix(x + %d);
}
]]

local SCRIPT = [[
MEMORY {
  FLASH (rx) : ORIGIN = 0x400000, LENGTH = 64K
  FAST (rwx) : ORIGIN = 0x500000, LENGTH = 64K
  RAM (rw) : ORIGIN = 0x600000, LENGTH = 64K
}
PHDRS { flash PT_LOAD FLAGS(7); fast PT_LOAD FLAGS(7); ram PT_LOAD FLAGS(6); }
ENTRY(_start)
SECTIONS {
  .fast : { BYTE(0) *(.fast) %s } > FAST :fast
  .text : { %s *(.text .text.*) } > FLASH :flash
  .rodata : { *(.rodata .rodata.*) } > FLASH
  entries : { KEEP(*(entries)) } > FLASH
  .init_array : ALIGN(8) {
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array))
    __init_array_end = .;
  } > FLASH
  .data : { *(.data .data.*) *(.got .got.plt) } > RAM :ram
  .bss : { *(.bss .bss.* COMMON) } > RAM
  /DISCARD/ : { *(.note*) *(.eh_frame) }
}
]]

--- A library that comes last, and whose definitions must lose to every other.
local STUBS = 'void hook(void) { say("stub hook"); }\n'

--- A unit that only the second image has.
local SECOND = [[
static void announce(void) { say("second image"); }
__attribute__((used, section("entries"))) static const action second_entry = announce;
]]

---@param build links.Plan
---@param unit links.Unit
---@return string
local function source_of(build, unit)
  local code, work = lists.join(unit.code), lists.join(unit.work)
  if unit.name == "main" then
    table.insert(code, RUNTIME)
    for _, other in ipairs(lists.slice(build.units, 2)) do
      if other.is_called then
        table.insert(code, ("unsigned work_%s(unsigned);"):format(other.name))
        table.insert(work, ("x += work_%s(x);"):format(other.name))
      end
    end
  end
  table.insert(code, WORK:format(unit.name, unit.name, table.concat(work, "\n  "), #unit.name))
  return '#include "common.h"\n' .. table.concat(code, "\n")
end

--- Writes the commands of a plan.
---@class links.Writer
---@field build links.Plan
---@field top string What goes before each path.
---@field lines { build: string[], prebuild: string[] }
---@field compiler string
---@field archiver string
local Writer = {}
Writer.__index = Writer

---@param script "build"|"prebuild"
---@param format string
function Writer:line(script, format, ...)
  table.insert(self.lines[script], format:format(...))
end

---@param script "build"|"prebuild"
---@param unit { name: string, level: string, lto: string?, home: string? }
---@return string input Its object, or else its source for the link to compile.
function Writer:compile(script, unit)
  local source = ("%ssrc/%s.c"):format(self.top, unit.name)
  if unit.home == "source" then
    return source .. " " .. FREESTANDING
  end
  local has, object = self.build.has, ("%sout/%s.o"):format(self.top, unit.name)
  if has.equal_member_names and unit.home == "one" then
    self:line(script, "mkdir -p out/%s", unit.name)
    object = ("%sout/%s/member.o"):format(self.top, unit.name)
  end
  local flags = lists.join(
    { unit.level, FREESTANDING, unit.lto },
    has.sections and { "-ffunction-sections -fdata-sections" } or {}
  )
  self:line(script, '"$@" %s %s -c %s -o %s', self.compiler, table.concat(flags, " "), source, object)
  return object
end

--- Makes an archive.
---@param script "build"|"prebuild"
---@param name string
---@param objects string[]
---@return string word By which the link names it.
function Writer:archive(script, name, objects)
  local has, path = self.build.has, ("%slib/lib%s.a"):format(self.top, name)
  local mode = has.thin_archive and name == "two" and "qcsT" or "qcs"
  self:line(script, "rm -f %s && %s %s %s %s", path, self.archiver, mode, path, table.concat(objects, " "))
  local word = has.library_search and "-l" .. name or path
  if has.whole_archive and name == "one" then
    return ("-Wl,--whole-archive %s -Wl,--no-whole-archive"):format(word)
  end
  return word
end

--- The driver, with the flags that choose the linker and its LTO.
---@return string
function Writer:driver()
  local build = self.build
  local linker = "-fuse-ld=" .. build.linker
  if build.compiler == "clang" and build.linker == "lld" then
    linker = linker .. " --ld-path=" .. fs.which(lope.llvm_tool("ld.lld"))
  end
  return table.concat({ '"$@"', self.compiler, linker, build.level, "-nostdlib -no-pie", build.lto }, " ")
end

--- Builds the units, and whatever holds them.
---@param folder string
---@return string[] words The inputs of the link.
function Writer:inputs(folder)
  local build, homes = self.build, {}
  for _, unit in ipairs(build.units) do
    homes[unit.home] = homes[unit.home] or {}
    table.insert(homes[unit.home], self:compile(unit.home == "prebuilt" and "prebuild" or "build", unit))
  end
  local words = lists.join(homes.direct, homes.source or {})
  if homes.partial then
    self:line("build", "%s -r %s -o %sout/partial.o", self:driver(), table.concat(homes.partial, " "), self.top)
    table.insert(words, self.top .. "out/partial.o")
  end
  if homes.input then
    fs.write(folder .. "/inputs.ld", ("INPUT(%s)\n"):format(table.concat(homes.input, " ")))
    table.insert(words, self.top .. "inputs.ld")
  end
  local archives = lists.gather({ "one", "prebuilt", "two" }, function(name)
    return homes[name] and self:archive(name == "prebuilt" and "prebuild" or "build", name, homes[name])
  end)
  if build.has.group and archives[1] then
    archives = lists.join({ "-Wl,--start-group" }, archives, { "-Wl,--end-group" })
  end
  if build.has.stub_library then
    local stubs = self:compile("prebuild", { name = "stubs", level = "-Os" })
    table.insert(archives, self:archive("prebuild", "stubs", { stubs }))
  end
  return lists.join(words, build.has.library_search and { "-L" .. self.top .. "lib" } or {}, archives)
end

--- Links an image.
---@param name string
---@param inputs string
function Writer:link(name, inputs)
  local has = self.build.has
  local options = lists.join(
    { "-static" },
    self.build.options,
    has.script and { "-T", self.top .. "image.ld" } or {},
    has.sections and { "-Wl,--gc-sections", "-Wl,-z,nostart-stop-gc" } or {},
    has.strip and { "-s" } or {},
    has.folding and self.build.linker == "lld" and { "-Wl,--icf=safe" } or {},
    has.map and { ("-Wl,-Map=%s%s.map"):format(self.top, name) } or {}
  )
  self:line("build", "%s %s %s -o %s%s", self:driver(), table.concat(options, " "), inputs, self.top, name)
end

--- Writes a plan's files into an empty folder.
---@param build links.Plan
---@param folder string Absolute, with no character that a shell would read.
---@return string[] images Their names. The first is the one to tune.
function files.write(build, folder)
  local writer = setmetatable({ build = build, top = "" }, Writer)
  if build.has.absolute_paths then
    writer.top = folder .. "/"
  elseif build.has.parent_paths then
    writer.top = ("../%s/"):format(fs.name(folder))
  end
  writer.lines = { build = { "set -e" }, prebuild = { "set -e", "mkdir -p out lib" } }
  writer.compiler, writer.archiver = "gcc", "gcc-ar"
  if build.compiler == "clang" then
    writer.compiler, writer.archiver = lope.llvm_tool("clang"), lope.llvm_tool("llvm-ar")
  end

  local sources = fs.make_folder(folder .. "/src")
  fs.write(sources .. "/common.h", HEADER)
  fs.write(sources .. "/stubs.c", '#include "common.h"\n' .. STUBS)
  fs.write(sources .. "/second.c", '#include "common.h"\n' .. SECOND)
  for _, unit in ipairs(build.units) do
    fs.write(("%s/%s.c"):format(sources, unit.name), source_of(build, unit))
  end
  local header = build.has.no_header and "" or "QUAD(_start)"
  fs.write(folder .. "/image.ld", SCRIPT:format(table.concat(build.fast, " "), header))

  local images, inputs = { "first" }, table.concat(writer:inputs(folder), " ")
  if build.has.response_file then
    fs.write(folder .. "/inputs.rsp", inputs)
    inputs = "@" .. writer.top .. "inputs.rsp"
  end
  writer:link("first", inputs)
  if build.has.second_image then
    local own = writer:compile("build", { name = "second", level = build.level, lto = build.lto })
    writer:link("second", own .. " " .. inputs)
    table.insert(images, "second")
  end
  for name, lines in pairs(writer.lines) do
    fs.write(("%s/%s.sh"):format(folder, name), table.concat(lines, "\n") .. "\n")
  end
  return images
end

--- Makes a plan's edit to its source.
---@param build links.Plan
---@param folder string
function files.edit(build, folder)
  local edit = assert(build.edit)
  local path = ("%s/src/%s.c"):format(folder, edit.unit.name)
  fs.write(path, fs.read(path) .. edit.code:gsub("@", edit.unit.name) .. "\n")
end

return files
