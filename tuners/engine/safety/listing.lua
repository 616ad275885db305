--- What an object or a linked image holds, and what each of its functions calls and reads.
local Memory = require("lope.safety.memory")
local Tracer = require("lope.safety.tracer")
local disassembly = require("lope.safety.disassembly")
local errors = require("lope.util.errors")
local instructions = require("lope.safety.instructions")
local lists = require("lope.util.lists")
local object = require("lope.object")

---@class lope.ListedSymbol
---@field name string
---@field section string "*UND*" where it is undefined, and "*ABS*" where it is in no section.
---@field address integer
---@field size integer
---@field binding "local"|"global"|"weak"
---@field visibility string
---@field kind string "F" for a function, "O" for data, and otherwise " ".

--- What is at an address that a function goes to or forms.
---@class lope.Target
---@field name string A section's name stands for a place in it that has no symbol.
---@field names string[] The stems of its symbols; none where it has none.
---@field address integer
---@field offset integer From the start of its symbol.
---@field section lope.Section? Nil where it is in another file, or in a chip's ROM.
---@field to lope.Routine? The function that is there.

--- A call or a jump to another function, after any veneer or stub of the linker's.
---@class lope.Edge : lope.Target
---@field flow "call"|"jump"

--- A function's machine code.
---@class lope.Routine
---@field name string
---@field names string[] With its aliases, and without the suffixes that compilers give to copies.
---@field section string
---@field body lope.Body
---@field edges lope.Edge[]
---@field counts table<lope.Flow, integer>
---@field guard string? Its first instruction, if that guards the entry.
---@field references lope.Target[] The functions and data whose addresses it forms.
---@field numbers table<integer, any> In an image, all that it forms and that might be an address.
---@field unreadable string The bytes of it that LLVM could not decode.

---@class lope.Listing
---@field object lope.Object
---@field memory lope.Memory
---@field machine string As lope.Layout names it.
---@field mnemonics table<string, true> Those of all its instructions.
---@field blind_spot string? Why the routines have no edges and no counts, or are not all there.
---@field sections table<string, integer> Bytes, by name.
---@field symbols lope.ListedSymbol[]
---@field by_name table<string, lope.ListedSymbol>
---@field routines lope.Routine[] Without the linker's veneers.
---@field routine table<string, lope.Routine> By each of its symbols.
---@field namesakes table<string, lope.Routine[]> By each of their names. Static functions may share one.
---@field at table<integer, lope.Routine> By address.
---@field dynamic table<string, string> How each symbol for the dynamic linker is defined.

local listing = {}

local KINDS = { ["function"] = "F", object = "O" }

--- How GNU ld and lld name them.
local VENEERS = { "^__.+_veneer$", "^__.+_from_arm$", "^__.+_from_thumb$", "^__%w+Thunk_" }

--- The source's name for a function, of which `name` may be a part or a copy.
---@param name string
---@return string
function listing.stem(name)
  return name:match("^[^.]+") or name
end

local COPY_SUFFIXES = { "part", "constprop", "isra", "cold", "lto_priv", "llvm", "specialized" }

--- A function's name without the suffix of a part or a copy. Unlike the stem, it keeps the number by
--- which LLVM tells two static functions apart.
---@param name string
---@return string
function listing.original(name)
  for _, suffix in ipairs(COPY_SUFFIXES) do
    name = name:gsub("%." .. suffix .. "%f[.\0].*", "")
  end
  return name
end

---@param symbols lope.Symbol[]
---@return string[]
local function stems(symbols)
  return lists.map(lists.pluck(symbols, "name"), listing.stem)
end

---@param self lope.Listing
local function read_tables(self)
  local layout = self.memory.layout
  for _, section in ipairs(layout.sections) do
    self.sections[section.name] = (self.sections[section.name] or 0) + section.size
  end
  for _, symbol in ipairs(layout.symbols) do
    local section = symbol.section and layout.sections[symbol.section].name
    if symbol.kind ~= "file" then
      local listed = {
        name = symbol.name,
        section = section or symbol.is_undefined and "*UND*" or "*ABS*",
        address = symbol.address,
        size = symbol.size,
        binding = symbol.binding,
        visibility = symbol.visibility,
        kind = KINDS[symbol.kind] or " ",
      }
      table.insert(self.symbols, listed)
      self.by_name[symbol.name] = listed
    end
  end
  for _, symbol in ipairs(layout.dynamic_symbols) do
    if not symbol.is_undefined then
      self.dynamic[symbol.name] = ("%s %s"):format(symbol.binding, symbol.visibility)
    end
  end
end

--- What `connect` needs to know of a file's code.
---@class lope.Code
---@field memory lope.Memory
---@field bodies table<lope.Section, lope.Body[]> By address.
---@field traces table<lope.Body, lope.Trace>
---@field routines table<lope.Body, lope.Routine> Veneers and stubs have none.

--- Whether a linker added the code of this name, to reach a far function.
---@param name string
---@return boolean
function listing.is_veneer(name)
  return lists.any(VENEERS, function(pattern)
    return name:find(pattern)
  end)
end

---@param code lope.Code
---@param address integer
---@param likeliest lope.Section
---@return lope.Body?
---@return lope.Section?
local function body_at(code, address, likeliest)
  local section = code.memory:section_at(address, likeliest)
  local body = section and Memory.last_at(code.bodies[section] or {}, address)
  return body and address < body.address + body.size and body or nil, section
end

--- Where a veneer leads: to the one place outside it that it jumps to, or whose address it holds.
---@param code lope.Code
---@param veneer lope.Body
---@return integer?
local function destination(code, veneer)
  local trace = code.traces[veneer]
  for _, pointer in ipairs(lists.join(lists.pluck(trace.branches, "to"), lists.keys(trace.addresses))) do
    local address = code.memory:code_address(pointer)
    if address < veneer.address or address >= veneer.address + veneer.size then
      return address
    end
  end
end

--- The symbol that a stub for a dynamic library leads to. The stub ends in a jump through a pointer,
--- which the loader fills in.
---@param code lope.Code
---@param stubs lope.Body
---@param address integer
---@return string
local function stub_name(code, stubs, address)
  local jump = lists.find(code.traces[stubs].slots, function(slot)
    return slot.from >= address
  end)
  local relocation = jump and code.memory.relocations[jump.to]
  return relocation and relocation.symbol and relocation.symbol.name or stubs.section.name
end

local MOST_VENEERS = 4 -- In a row. More would mean that they form a circle.

---@param code lope.Code
---@param address integer
---@param likeliest lope.Section
---@return lope.Target
local function target_at(code, address, likeliest)
  local memory = code.memory
  local body, section = body_at(code, address, likeliest)
  for _ = 1, MOST_VENEERS do
    local onward = body and body.symbols[1] and not code.routines[body] and destination(code, body)
    if onward then
      address = onward
      body, section = body_at(code, address, likeliest)
    end
  end
  local routine = code.routines[body]
  if routine then
    local offset = address - routine.body.address
    local name, names = routine.name, routine.names
    return { name = name, names = names, address = address, offset = offset, section = section, to = routine }
  elseif body and not body.symbols[1] then
    local name = stub_name(code, body, address)
    return { name = name, names = { name }, address = address, offset = 0 }
  end
  local symbols = section and memory:symbols_at(section, address) or { memory.undefined[address] }
  local name = symbols[1] and symbols[1].name or section and section.name or ("0x%x"):format(address)
  local offset = symbols[1] and address - symbols[1].address or 0
  return { name = name, names = stems(symbols), address = address, offset = offset, section = section }
end

--- The addresses that a function of an object forms, which its relocations give on any machine.
---@param memory lope.Memory
---@param body lope.Body
---@param trace lope.Trace?
---@return table<integer, boolean>
local function relocated_addresses(memory, body, trace)
  local addresses, sections, is_traced = {}, {}, {}
  for place = body.address, body.address + body.size - 1 do
    local symbol = memory.relocations[place] and memory.relocations[place].symbol
    local section = symbol and symbol.kind == "section" and memory.layout.sections[symbol.section]
    if section then
      sections[section] = true
    elseif symbol then
      addresses[symbol.address] = true
    end
  end
  -- A relocation that names only a section has an addend, whose meaning depends on the instruction.
  for pointer, is_outright in pairs(trace and trace.addresses or {}) do
    local section = memory:section_at(pointer)
    if section and sections[section] then
      addresses[pointer], is_traced[section] = is_outright, true
    end
  end
  for section in pairs(sections) do
    if not is_traced[section] and not (trace and section.is_code) then
      addresses[section.address] = true
    end
  end
  return addresses
end

--- Gives a routine its references. A number that merely falls inside a function is not one.
---@param code lope.Code
---@param routine lope.Routine
local function add_references(code, routine)
  local memory, body, trace = code.memory, routine.body, code.traces[routine.body]
  local is_image = memory.layout.is_image
  routine.numbers = is_image and trace and trace.addresses or {}
  local addresses = is_image and routine.numbers or relocated_addresses(memory, body, trace)
  for _, pointer in ipairs(lists.keys(addresses)) do
    local is_code = body_at(code, memory:code_address(pointer), body.section) ~= nil
    local target = target_at(code, is_code and memory:code_address(pointer) or pointer, body.section)
    local counts = target.names[1] or target.section and addresses[pointer]
    if target.to then
      local lacks_thumb_bit = is_image and target.to.body.symbols[1].is_thumb and pointer & 1 == 0
      counts = target.offset == 0 and not lacks_thumb_bit and target.to ~= routine
    elseif counts and trace and trace.anchors[pointer] then -- gcc reaches many data from the address of the first.
      local reached = target_at(code, trace.anchors[pointer] --[[@as integer]], body.section)
      counts = reached.section ~= target.section or reached.to or not reached.names[1]
    end
    if counts then
      table.insert(routine.references, target)
    end
  end
end

--- Gives a routine its edges. Branches within it are dropped.
---@param code lope.Code
---@param routine lope.Routine
local function add_edges(code, routine)
  local body, trace = routine.body, code.traces[routine.body]
  routine.counts, routine.guard, routine.unreadable = trace.counts, trace.guard, trace.unreadable
  for _, branch in ipairs(trace.branches) do
    local is_within = branch.to >= body.address and branch.to < body.address + body.size
    if not is_within or branch.flow == "call" and branch.to == body.address then
      local edge = target_at(code, branch.to, body.section) --[[@as lope.Edge]]
      edge.flow = branch.flow
      table.insert(routine.edges, edge)
    end
  end
end

---@param self lope.Listing
---@param body lope.Body
---@return lope.Routine
local function add_routine(self, body)
  -- Of its aliases, one that is not weak is the one that the source defines.
  local chief = lists.find(body.symbols, function(symbol)
    return symbol.binding ~= "weak"
  end) or body.symbols[1]
  local routine = {
    name = chief.name,
    names = stems(body.symbols),
    section = body.section.name,
    body = body,
    edges = {},
    counts = {},
    references = {},
    numbers = {},
    unreadable = "",
  }
  table.insert(self.routines, routine)
  self.at[body.address] = routine
  for _, symbol in ipairs(body.symbols) do
    self.routine[symbol.name] = routine
  end
  for _, name in ipairs(routine.names) do
    self.namesakes[name] = self.namesakes[name] or {}
    table.insert(self.namesakes[name], routine)
  end
  return routine
end

--- Whether some of an image's functions have lost their symbols, so that their code was not found.
---@param self lope.Listing
---@return boolean
local function is_stripped(self)
  local layout = self.memory.layout
  local has_code = lists.any(layout.sections, function(section)
    return section.is_code and section.size > 0
  end)
  local names_sources = lists.any(layout.symbols, function(symbol)
    return symbol.kind == "file"
  end)
  if not layout.is_image or not has_code or names_sources then
    return false
  elseif layout.machine == "wasm" then -- Its bodies follow their count, with no gap.
    local named = 0
    for _, routine in ipairs(self.routines) do
      named = named + routine.body.size
    end
    return self.sections.code - named > #("%x"):format(#self.routines)
  end
  return not self.routines[1]
    or lists.any(self.routines, function(routine)
      return lists.any(routine.edges, function(edge)
        return edge.section and not edge.names[1]
      end)
    end)
end

--- Finds the routines, and what each calls and reads.
---@param self lope.Listing
---@return lope.Code
local function connect(self)
  local memory, bodies = self.memory, disassembly.bodies(self.memory)
  local layout, machine = memory.layout, instructions.machine(memory.layout.machine)
  local why = machine and disassembly.decode(layout, bodies)
  local tracer = machine and not why and Tracer.new(memory, machine, bodies)
  ---@type lope.Code
  local code = { memory = memory, bodies = {}, traces = {}, routines = {} }
  for _, body in ipairs(bodies) do
    code.bodies[body.section] = code.bodies[body.section] or {}
    table.insert(code.bodies[body.section], body)
    code.traces[body] = tracer and tracer:trace(body) or nil
    local is_veneer = layout.is_image and #body.symbols == 1 and listing.is_veneer(body.symbols[1].name)
    local is_passed_through = tracer and is_veneer and destination(code, body)
    if body.symbols[1] and not is_passed_through then
      code.routines[body] = add_routine(self, body)
    end
  end
  for _, routine in ipairs(self.routines) do
    if tracer then
      add_edges(code, routine)
    end
    add_references(code, routine)
  end
  self.mnemonics = tracer and tracer.mnemonics or {}
  if not machine then
    self.blind_spot = instructions.unread(layout.machine == "unknown" and "this architecture" or layout.machine)
  elseif why then
    self.blind_spot = "the audit cannot read the instructions, as " .. why
  elseif is_stripped(self) then
    self.blind_spot = "the audit cannot find the instructions of every function, as the image has been stripped"
  end
  return code
end

---@param bytes string
---@return lope.Listing
---@return lope.Code
local function read(bytes)
  local sizes, layout = object.read(bytes), errors.expect(object.layout(bytes, { relocations = true }))
  ---@type lope.Listing
  local self = {
    object = sizes,
    memory = Memory.new(layout),
    machine = layout.machine,
    mnemonics = {},
    sections = {},
    symbols = {},
    by_name = {},
    routines = {},
    routine = {},
    namesakes = {},
    at = {},
    dynamic = {},
  }
  read_tables(self)
  return self, connect(self)
end

---@param bytes string An object or an image.
---@return lope.Listing
function listing.read(bytes)
  local self = read(bytes)
  for _, routine in ipairs(self.routines) do
    routine.body.runs = {} -- The text of the instructions is most of the memory.
  end
  return self
end

--- The routine of another listing that goes by one of this one's names. Of several, one in the same
--- section is preferred, and then the one with the same place among its namesakes.
---@param routine lope.Routine
---@param own lope.Listing
---@param other lope.Listing
---@return lope.Routine?
function listing.counterpart(routine, own, other)
  local function with_symbol(file, name)
    return lists.filter(file.namesakes[listing.stem(name)] or {}, function(each)
      return each.name == name and each.section == routine.section
    end)
  end
  local ours, theirs = with_symbol(own, routine.name), with_symbol(other, routine.name)
  local found = #ours == #theirs and theirs[lists.index(ours)[routine]] or theirs[1] or other.routine[routine.name]
  for _, name in ipairs(routine.names) do
    found = found or other.routine[name]
  end
  return found
end

--- The lines of one function. They hold no addresses of code, so that two builds can be compared.
---@param code lope.Code
---@param routine lope.Routine
---@return string[]
local function text_of(code, routine)
  local body, trace = routine.body, code.traces[routine.body]
  local lines, labels, destinations = { routine.name .. ":" }, {}, {}
  for _, branch in ipairs(trace and trace.branches or {}) do
    destinations[branch.from] = target_at(code, branch.to, body.section)
    if destinations[branch.from].to == routine and branch.to ~= body.address then
      labels[branch.to] = true
    end
  end
  for number, address in ipairs(lists.keys(labels)) do
    labels[address] = ".Llabel" .. number
  end
  for _, run in ipairs(body.runs) do
    local at = run.address
    for _, line in ipairs(run.lines) do
      local digits, words = line:match("^(%d+) (.*)")
      local size = math.tointeger(digits)
      local target, relocation = destinations[at], nil
      for place = at, at + size - 1 do
        relocation = relocation or code.memory.relocations[place]
      end
      if target then
        local name = labels[target.address] or target.name
        words = (words:match("^(.* )[#.+-]*%d+$") or words .. "  ; ") .. name
      elseif relocation and relocation.symbol then
        local symbol = relocation.symbol
        local section = symbol.kind == "section" and code.memory.layout.sections[symbol.section]
        words = words .. "  ; " .. (section and section.name or symbol.name)
      end
      if labels[at] then
        table.insert(lines, labels[at] .. ":")
      end
      table.insert(lines, "  " .. words)
      at = at + size
    end
  end
  return lines
end

--- The disassembly of each function, by its symbol. Static functions that share a name follow each other.
---@param bytes string An object or an image.
---@return table<string, string> texts Each starts with a line "NAME:", and ends with a newline.
function listing.text(bytes)
  local self, code = read(bytes)
  local layout, texts = self.memory.layout, {}
  if not instructions.machine(layout.machine) and disassembly.decode(layout, lists.pluck(self.routines, "body")) then
    return texts
  end
  for _, routine in ipairs(self.routines) do
    texts[routine.name] = (texts[routine.name] or "") .. table.concat(text_of(code, routine), "\n") .. "\n"
  end
  return texts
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
