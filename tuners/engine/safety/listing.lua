--- What an object or a linked image holds, and what each of its functions calls and reads.
local Memory = require("lope.safety.memory")
local Tracer = require("lope.safety.tracer")
local disassembly = require("lope.safety.disassembly")
local errors = require("lope.util.errors")
local instructions = require("lope.safety.instructions")
local lists = require("lope.util.lists")
local names = require("lope.safety.names")
local object = require("lope.object")
local printing = require("lope.safety.printing")
local targets = require("lope.safety.targets")

---@class lope.ListedSymbol
---@field name string
---@field section string "*UND*" where it is undefined, and "*ABS*" where it is in no section.
---@field address integer
---@field size integer
---@field binding "local"|"global"|"weak"
---@field visibility string
---@field kind string "F" for a function, "O" for data, and otherwise " ".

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

local listing = { stem = names.stem, original = names.original, is_explicit = names.is_explicit }

local KINDS = { ["function"] = "F", object = "O" }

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
    names = names.stems(body.symbols),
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
    local is_veneer = layout.is_image and #body.symbols == 1 and names.is_veneer(body.symbols[1].name)
    local is_passed_through = tracer and is_veneer and targets.destination(code, body)
    if body.symbols[1] and not is_passed_through then
      code.routines[body] = add_routine(self, body)
    end
  end
  for _, routine in ipairs(self.routines) do
    if tracer then
      targets.add_edges(code, routine)
    end
    targets.add_references(code, routine)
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
    return lists.filter(file.namesakes[names.stem(name)] or {}, function(each)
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
    texts[routine.name] = (texts[routine.name] or "") .. table.concat(printing.lines(code, routine), "\n") .. "\n"
  end
  return texts
end

return listing
