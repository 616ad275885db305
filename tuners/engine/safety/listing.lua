--- What an object or a linked image holds and calls, read from llvm-objdump's listing of it.
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local instructions = require("lope.safety.instructions")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local tools = require("lope.llvm.tools")

---@class lope.ListedSymbol
---@field name string
---@field section string "*UND*" where it is undefined.
---@field address integer
---@field size integer
---@field binding "local"|"global"|"weak"
---@field visibility string
---@field kind string "F" for a function, "O" for data, "i" for an ifunc, "d" for a section.

--- A call or a jump to another function.
---@class lope.Edge
---@field flow "call"|"jump"
---@field name string
---@field offset integer
---@field address integer? Of the target, where no relocation names it.
---@field to lope.Routine? Nil where the target is in another file.

--- A function's machine code.
---@class lope.Routine
---@field name string
---@field names string[] With its aliases, and without the suffixes that compilers give to copies.
---@field section string
---@field edges lope.Edge[]
---@field counts table<lope.Flow, integer>
---@field guard string? Its first instruction, if that guards the entry.
---@field references table<string, boolean> What its relocations name, other than in edges.

---@class lope.Listing
---@field object lope.Object
---@field sections table<string, integer> Bytes, by name.
---@field symbols lope.ListedSymbol[]
---@field by_name table<string, lope.ListedSymbol>
---@field machine string As lope.Layout names it.
---@field mnemonics table<string, true> Those of all its instructions.
---@field routines lope.Routine[] None where Lope cannot read the architecture's instructions.
---@field routine table<string, lope.Routine> By each of its names.
---@field dynamic table<string, string> How each symbol for the dynamic linker is defined.
---@field constructors table<string, string> In an image, the names in each array that start-up or exit walks.

local listing = {}

--- The source's name for a function, of which `name` may be a part or a copy.
---@param name string
---@return string
function listing.stem(name)
  return name:match("^[^.]+") or name
end

---@param line string
---@return lope.ListedSymbol?
local function read_symbol(line)
  local address, flags, section, size, rest = line:match("^(%x+) (.......) (.-)\t(%x+) (.*)")
  if not address then
    return nil
  end
  local visibility, name = rest:match("^%.(%l+) (.+)")
  local binding = flags:find("^l") and "local" or "global"
  return {
    name = name or rest,
    section = section,
    address = tonumber(address, 16),
    size = tonumber(size, 16),
    binding = flags:find("^.w") and "weak" or binding,
    visibility = visibility or "default",
    kind = flags:match("[id]") or flags:sub(7),
  }
end

---@param self lope.Listing
---@param printed string
local function read_tables(self, printed)
  for name, size in printed:gmatch("\n *%d+ (%S+) +(%x+) %x+ ") do
    self.sections[name] = (self.sections[name] or 0) + tonumber(size, 16)
  end
  for line in ((printed .. "\n\n"):match("\nSYMBOL TABLE:(.-)\n\n") or ""):gmatch("[^\n]+") do
    local symbol = read_symbol(line)
    if symbol and symbol.kind ~= "d" then
      table.insert(self.symbols, symbol)
      self.by_name[symbol.name] = symbol
    end
  end
  for line in (printed:match("\nDYNAMIC SYMBOL TABLE:(.*)") or ""):gmatch("[^\n]+") do
    local symbol = read_symbol(line)
    if symbol and symbol.section ~= "*UND*" then
      self.dynamic[symbol.name:match("%S*$")] = ("%s %s"):format(symbol.binding, symbol.visibility)
    end
  end
end

--- Splits "name+0x10" or "name-0x4".
---@param target string
---@return string
---@return integer
local function split_target(target)
  local name, sign, digits = target:match("^(.-)([+-])0x(%x+)%s*$")
  if not name then
    return (target:gsub("%s+$", "")), 0
  end
  return name, tonumber(digits, 16) * (sign == "-" and -1 or 1)
end

--- Reads the lines of one function.
---@class lope.RoutineReader
---@field routine lope.Routine
---@field previous string? The last instruction.
---@field edge lope.Edge? The last instruction's.
---@field callee string? What a RISC-V auipc has just named.

---@param reader lope.RoutineReader
---@param classify lope.Classifier
---@param instruction string
local function read_instruction(reader, classify, instruction)
  local routine, mnemonic, operands = reader.routine, instruction:match("^(%S*)%s*(.*)")
  if not reader.previous and instructions.guards_entry(mnemonic, operands) then
    routine.guard = mnemonic
  end
  local flow = classify(mnemonic, operands, reader.previous or "")
  reader.previous, reader.edge = instruction, nil
  if flow == "call" or flow == "jump" then
    local name, offset = split_target(reader.callee or operands:match("<(.*)>") or "")
    local address = tonumber(operands:match("0x(%x+) <") or "", 16)
    reader.edge = { flow = flow == "call" and "call" or "jump", name = name, offset = offset, address = address }
    reader.callee = nil
    table.insert(routine.edges, reader.edge)
  elseif flow then
    routine.counts[flow] = (routine.counts[flow] or 0) + 1
  end
end

---@param reader lope.RoutineReader
---@param kind string
---@param target string
local function read_relocation(reader, kind, target)
  local name, offset = split_target(target)
  if kind:find("^R_RISCV_CALL") then
    reader.callee = target
  elseif reader.edge and name ~= "*ABS*" then
    -- x86 counts from the end of the instruction.
    reader.edge.name, reader.edge.offset = name, kind:find("^R_X86") and offset + 4 or offset
    reader.edge.address = nil
  elseif name ~= "*ABS*" then
    reader.routine.references[name] = true
  end
end

---@param self lope.Listing
---@param printed string
---@param classify lope.Classifier
---@return table<string, lope.Routine> places By label, and by "section+address".
local function read_code(self, printed, classify)
  local places, section, reader = {}, "", nil
  for line in printed:gmatch("[^\n]+") do
    local instruction = line:match("^ *%x+:[ %x]*\t(.*)")
    local kind, target = line:match("^\t+%x+:%s+(%S+)\t(.*)")
    if instruction and reader then
      self.mnemonics[instruction:match("^%S*")] = true
      read_instruction(reader, classify, instruction)
    elseif kind and reader then
      read_relocation(reader, kind, target)
    elseif line:find("^Disassembly") then
      section, reader = line:match("section (.*):"), nil
    else
      local address, label = line:match("^(%x+) <(.*)>:$")
      local symbol = self.by_name[label]
      if symbol and (symbol.kind == "F" or symbol.kind == "i") then
        local routine = { name = label, names = {}, section = section, edges = {}, counts = {}, references = {} }
        table.insert(self.routines, routine)
        places[label], places[section .. "+" .. tonumber(address, 16)] = routine, routine
        reader = { routine = routine }
      elseif label and (not symbol or symbol.kind == "O") then
        reader = nil -- Data, or a stub of the linker's.
      end
    end
  end
  return places
end

--- Gives each routine its names, and each edge its routine. Branches within a routine are dropped.
---@param self lope.Listing
---@param places table<string, lope.Routine>
---@param is_image boolean
local function connect(self, places, is_image)
  for _, symbol in ipairs(self.symbols) do
    local at_address = places[symbol.section .. "+" .. symbol.address]
    local routine = is_image and at_address or places[symbol.name] or at_address
    if routine and symbol.kind == "F" then
      local stem = listing.stem(symbol.name)
      table.insert(routine.names, stem)
      self.routine[symbol.name] = routine
    end
  end
  for _, routine in ipairs(self.routines) do
    for _, edge in ipairs(routine.edges) do
      local named = self.routine[edge.name]
      if named and is_image and edge.address then -- Two static functions may share a name.
        edge.to = places[named.section .. "+" .. edge.address - edge.offset] or named
      elseif named then
        edge.to = named
      elseif self.sections[edge.name] then
        edge.to, edge.offset = places[edge.name .. "+" .. edge.offset], 0
      end
      edge.name = edge.to and edge.to.name or edge.name:gsub("@plt$", "")
    end
    routine.edges = lists.filter(routine.edges, function(edge)
      if edge.to == routine then
        return edge.flow == "call" and edge.offset == 0
      end
      return edge.to ~= nil or not edge.name:find("^[.$]")
    end)
  end
end

--- Names the functions in an image's arrays of constructors and destructors, in order.
---@param self lope.Listing
---@param printed string The part of the listing that has the dynamic relocations.
---@param width integer Of a pointer.
local function read_constructors(self, printed, width)
  local at_address, relocated = {}, {}
  for _, symbol in ipairs(self.symbols) do
    if symbol.kind == "F" then
      at_address[symbol.address] = listing.stem(symbol.name)
    end
  end
  for place, value in printed:gmatch("\n(%x+) +R_%S+_RELATIVE +%*ABS%*%+0x(%x+)") do
    relocated[tonumber(place, 16)] = tonumber(value, 16)
  end
  for _, section in ipairs(self.object.sections) do
    if section.name:find("^%.%a+_array$") then
      local start, names = tonumber(printed:match(" %" .. section.name .. " +%x+ (%x+) "), 16), {}
      for offset = 0, #section.contents - width, width do
        local address = relocated[start + offset] or string.unpack("<I" .. width, section.contents, offset + 1)
        table.insert(names, at_address[address] or at_address[address & ~1] or "?")
      end
      self.constructors[section.name] = table.concat(names, " ")
    end
  end
end

---@param bytes string An object or an image.
---@return lope.Listing
function listing.read(bytes)
  ---@type lope.Listing
  local self = {
    object = object.read(bytes),
    machine = errors.expect(object.layout(bytes)).machine,
    mnemonics = {},
    sections = {},
    symbols = {},
    by_name = {},
    routines = {},
    routine = {},
    dynamic = {},
    constructors = {},
  }
  if not bytes:find("^\127ELF") then
    return self
  end
  local scratch <close> = fs.scratch()
  local path, is_image = scratch.path .. "/file", bytes:byte(17) ~= 1
  fs.write(path, bytes)
  local argv = { tools.find("llvm-objdump"), "-htdr", "--no-show-raw-insn", path }
  if self.object.is_dynamic then
    table.insert(argv, "-TR")
  end
  -- It fails on an architecture that it cannot disassemble, but only after it has listed the rest.
  local result = process.run(argv, { output_limit = 1 << 31, environment = { "LC_ALL=C" } })
  local format = result.stdout:match("file format (%S+)")
  local classify = format and instructions.classifier(format)
  if not format or (classify and not result.ok) then
    errors.fail("llvm-objdump %s", process.describe(result))
  end
  local cut = result.stdout:find("\nDisassembly of", 1, true) or #result.stdout
  local tables = result.stdout:sub(1, cut)
  read_tables(self, tables)
  if classify then
    connect(self, read_code(self, result.stdout:sub(cut), classify), is_image)
  end
  if is_image then
    read_constructors(self, tables, format:find("^elf64") and 8 or 4)
  end
  return self
end

local USUAL_SECTIONS = lists.index({ "text", "rodata", "data", "bss", "sdata", "sbss", "srodata", "tdata", "tbss" })
local LINKERS_SECTIONS = lists.index({ "init", "fini", "plt", "iplt", "got", "init_array", "fini_array" })
local CLASSES = { "unlikely", "startup", "hot", "exit", "rel%.ro%.local", "rel%.ro", "rel%.local", "rel" }

--- Whether the program, and not the compiler, chose this section for a symbol.
---@param section string
---@param name string The symbol's.
---@return boolean
function listing.is_explicit(section, name)
  local kind, rest = section:match("^%.([^.]+)(.*)")
  if section:find("^%*") or LINKERS_SECTIONS[kind] then
    return false
  elseif not USUAL_SECTIONS[kind] then
    return true
  end
  -- The compiler adds a class, and with -ffunction-sections a symbol's name, which may be an alias's.
  local suffixes = { rest }
  for _, class in ipairs(CLASSES) do
    table.insert(suffixes, (rest:gsub("^%." .. class .. "%f[.\0]", "")))
  end
  for _, suffix in ipairs(suffixes) do
    local is_pool = suffix:find("^%.str%d") or suffix:find("^%.cst%d") or suffix:find("^%.%.?L")
    if suffix == "" or suffix == "." or is_pool or listing.stem(suffix:sub(2)) == listing.stem(name) then
      return false
    end
  end
  return true
end

return listing
