--- Cuts a file's code into functions, and has LLVM decode them in a process of its own.
local Memory = require("lope.safety.memory")
local core = require("lope.core")
local errors = require("lope.util.errors")
local instructions = require("lope.safety.instructions")
local lists = require("lope.util.lists")
local process = require("lope.process")

--- Instructions of one instruction set, with no data between them.
---@class lope.CodeRun
---@field address integer
---@field bytes string
---@field is_thumb boolean
---@field lines string[] For each instruction its size, a space, and its text or "?".

--- The code of one function, or of the linker's stubs for a dynamic library.
---@class lope.Body
---@field symbols lope.Symbol[] Its names. The linker's stubs have none.
---@field section lope.Section
---@field address integer
---@field size integer
---@field runs lope.CodeRun[]

local disassembly = {}

local PROGRAM = core.prefix .. "/lib/lope/lope-disassembler"
local NO_DECODER = 3 -- Its exit status.

--- LLVM's names for machines whose code can be shown though the audit cannot follow it: the name for
--- 32 bits and for 64, little-endian and then big-endian.
local SHOWN_ONLY = {
  bpf = { "bpfel", "bpfel", "bpfeb", "bpfeb" },
  m68k = { "m68k", "m68k", "m68k", "m68k" },
  mips = { "mipsel", "mips64el", "mips", "mips64" },
  msp430 = { "msp430" },
  powerpc = { "powerpcle", "powerpc64le", "powerpc", "powerpc64" },
  s390 = { [4] = "s390x" },
  sparc = { "sparcel", nil, "sparc", "sparcv9" },
  xtensa = { "xtensa" },
}

--- Assembly may give a function a size and no type.
---@param symbol lope.Symbol
---@param section lope.Section
---@return boolean
local function is_function(symbol, section)
  return symbol.kind == "function" or symbol.kind == "other" and symbol.size > 0 and section.is_code
end

--- A function ends where its size says, or else where the next function or datum starts. A linker
--- script may put one among data, so the section's flags do not matter.
---@param memory lope.Memory
---@param section lope.Section
---@return lope.Body[]
local function bodies_in(memory, section)
  if section.is_code and section.name:find("^%.i?plt") then
    return { { symbols = {}, section = section, address = section.address, size = section.size } }
  end
  local bodies, finish = {}, section.address + section.size
  for _, symbol in ipairs(memory:symbols_in(section)) do
    local last, is_inside = bodies[#bodies], symbol.address >= section.address and symbol.address < finish
    local starts_function = is_inside and is_function(symbol, section)
    if last and symbol.address > last.address and (starts_function or symbol.kind == "object") then
      last.size = math.min(last.size, symbol.address - last.address)
    end
    if starts_function and last and symbol.address == last.address then
      table.insert(last.symbols, symbol)
    elseif starts_function then
      local size = finish - symbol.address
      table.insert(bodies, { symbols = { symbol }, section = section, address = symbol.address, size = size })
    end
  end
  for _, body in ipairs(bodies) do
    local stated = math.max(table.unpack(lists.pluck(body.symbols, "size")))
    body.size = stated > 0 and math.min(stated, body.size) or body.size
  end
  return bodies
end

--- How many bytes of a WebAssembly function come before its instructions: its size, and its locals.
---@param bytes string
---@return integer
local function wasm_preamble(bytes)
  local at = 1
  local function number()
    local value, shift = 0, 0
    repeat
      local byte = bytes:byte(at) or 0
      value, shift, at = value | (byte & 0x7f) << shift, shift + 7, at + 1
    until byte < 0x80
    return value
  end
  number()
  for _ = 1, math.min(2 * number(), #bytes) do -- A count and a type for each group of locals.
    number()
  end
  return at - 1
end

--- Mapping symbols mark the data within a function, and Arm's two instruction sets.
---@param body lope.Body
---@param mappings lope.Symbol[] Those of its section, by address.
---@param machine string
---@return lope.CodeRun[]
local function runs_of(body, mappings, machine)
  local runs, start, finish = {}, body.address, body.address + body.size
  local function bytes_to(address)
    return body.section.contents:sub(start - body.section.address + 1, address - body.section.address)
  end
  if machine == "wasm" then
    start = start + wasm_preamble(bytes_to(finish))
  end
  local mapping, index = Memory.last_at(mappings, start)
  local kind = mapping and mapping.name:sub(2, 2)
  if body.symbols[1] and body.symbols[1].kind == "function" then
    kind = body.symbols[1].is_thumb and "t" or "a"
  end
  while start < finish do
    index = index + 1
    local stop = math.min(mappings[index] and mappings[index].address or finish, finish)
    if kind ~= "d" and stop > start then
      table.insert(runs, { address = start, bytes = bytes_to(stop), is_thumb = kind == "t", lines = {} })
    end
    start, kind = stop, mappings[index] and mappings[index].name:sub(2, 2)
  end
  return runs
end

--- Every function of a file, in the order of its sections, with no instruction decoded yet.
---@param memory lope.Memory
---@return lope.Body[]
function disassembly.bodies(memory)
  local layout, bodies, mappings = memory.layout, {}, {}
  for _, mapping in ipairs(layout.mappings) do
    if mapping.section then
      mappings[mapping.section] = mappings[mapping.section] or {}
      table.insert(mappings[mapping.section], mapping)
    end
  end
  for index, section in ipairs(layout.sections) do
    local in_order = lists.sort_by(mappings[index] or {}, function(mapping)
      return mapping.address
    end)
    for _, body in ipairs(section.contents and bodies_in(memory, section) or {}) do
      body.runs = runs_of(body, in_order, layout.machine)
      table.insert(bodies, body)
    end
  end
  return bodies
end

--- The disassembler's command line; nil for a machine that Lope has no name of LLVM's for.
---@param layout lope.Layout
---@param is_thumb boolean
---@return string[]?
local function command(layout, is_thumb)
  local machine = instructions.machine(layout.machine)
  if not machine then
    local variant = (layout.pointer_size == 8 and 2 or 1) + (layout.is_big_endian and 2 or 0)
    local triple = (SHOWN_ONLY[layout.machine] or {})[variant]
    return triple and { PROGRAM, "2", triple, "", "" }
  end
  local argv = { PROGRAM, tostring(machine.step(is_thumb)) }
  for _, decoder in ipairs(machine.decoders(layout, is_thumb)) do
    argv = lists.join(argv, { decoder.triple, decoder.cpu or "", decoder.features or "" })
  end
  return argv
end

--- Disassemblers that are waiting for work, by their command. Starting one takes longer than a unit does.
---@type table<string, lope.Process[]>
local idle = {}

--- Has a disassembler answer some runs.
---@param argv string[]
---@param input string
---@return string? printed
---@return lope.ProcessResult? ended If it has ended instead.
local function ask(argv, input)
  local key = table.concat(argv, " ")
  idle[key] = idle[key] or {}
  local handle = table.remove(idle[key])
  if not handle or handle:result() then
    handle = errors.expect(process.spawn(argv, { interactive = true, output_limit = 1 << 31 }))
  end
  local parts, ending = {}, "\n"
  local _ <close> = errors.defer(function()
    if ending == "\n\n" then
      table.insert(idle[key], handle)
    else
      handle:close()
    end
  end)
  handle:write(input .. string.pack("s4", ""))
  while ending ~= "\n\n" and not handle:result() do
    process.await(handle)
    table.insert(parts, handle:read())
    ending = (ending .. parts[#parts]:sub(-2)):sub(-2)
  end
  if ending ~= "\n\n" then
    return nil, handle:result()
  end
  return table.concat(parts)
end

---@param argv string[]
---@param runs lope.CodeRun[]
---@return string? why
local function decode_runs(argv, runs)
  local input = lists.gather(runs, function(run)
    return run.bytes ~= "" and string.pack("s4", run.bytes)
  end)
  local printed, ended = ask(argv, table.concat(input))
  if ended and (ended.signal or ended.status == NO_DECODER) then
    return "LLVM's disassembler " .. process.describe(ended):match("[^\n]*\n?[^\n]*"):gsub("\n", " ")
  elseif not printed then
    return errors.fail("lope-disassembler %s", process.describe(assert(ended)))
  end
  local next_line = printed:gmatch("((%d+) [^\n]*)\n")
  for _, run in ipairs(runs) do
    local lines, left = run.lines, #run.bytes
    while left > 0 do
      local line, size = next_line()
      lines[#lines + 1], left = line, left - tonumber(size)
    end
  end
end

--- Fills in the lines of each run.
---@param layout lope.Layout
---@param bodies lope.Body[]
---@return string? why Nil if it could.
function disassembly.decode(layout, bodies)
  for _, is_thumb in ipairs({ true, false }) do
    local runs = {}
    for _, body in ipairs(bodies) do
      for _, run in ipairs(body.runs) do
        if run.is_thumb == is_thumb then
          table.insert(runs, run)
        end
      end
    end
    local argv = command(layout, is_thumb)
    if not argv then
      return "Lope knows no disassembler for its machine"
    end
    local why = runs[1] and decode_runs(argv, runs)
    if why then
      return why
    end
  end
end

return disassembly
