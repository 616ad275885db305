--- AVR's linker relaxation, which turns each 4-byte call or jump whose target is near into a 2-byte one.
---
--- The linker then corrects every address that has a relocation, which is all that a compiler writes.
--- It cannot correct an address that the program works out by counting bytes, as in a table of jumps
--- written in assembler. It spares only the sections .vectors and .jumptables. So the user's image is
--- read for the signs of such counting: code that no branch, symbol or switch leads to, and a jump to
--- an address that has just been added up. The toolchain's own libraries are written to be relaxed.
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local linker = require("lope.toolchains.linker")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local relaxation = { PARAMETER = "-mrelax" }

--- Beyond this, pointers to code go through stubs, which relaxation moves too.
local MOST_BYTES = 128 << 10

local LIBRARIES = text.words(".*/libgcc%.a%( .*/lib[cm]%.a%( .*/libprintf_%a+%.a%( .*/libscanf_%a+%.a%(")
local SWITCH_TABLES = text.words("%.progmem%.gcc %.jumptables")
local UNCHANGED = text.words("$ %.jumptables$ %.jumptables%.gcc %.progmem %.trampolines %.[cd]tors")
local ORDINARY_CODE = text.words("%.text %.init%d$ %.fini%d$")

local RET, RETI, IJMP, ICALL, EIND_BIT = 0x9508, 0x9518, 0x9409, 0x9509, 0x10

---@class lope.AvrInstruction
---@field address integer
---@field size integer
---@field word integer The first.
---@field target integer? Of a direct call, jump or branch.
---@field is_last boolean It never goes on to the next.
---@field is_skip boolean

--- The flag by which a link has already chosen, or cannot be relaxed.
---@param link lope.LinkCommand
---@return string?
function relaxation.settled_by(link)
  return lists.find(link.words, function(word)
    return compiler_flags.matches(word, { "%-r$", "%-Wl,%-r$", "%-%-relocatable", "%-.*%-relax%f[,\0]", "%-mrelax$" })
      or word:find("pmem-wrap-around", 1, true)
  end)
end

--- The flags that relax a link. A call before a return stays a call, as its callee may read the stack.
---@return string[]
function relaxation.flags()
  return linker.pass("--relax", "--no-call-ret-replacement")
end

--- The 16-bit word at an address in a section.
---@param section lope.Section
---@param address integer
---@return integer
local function word_at(section, address)
  local low, high = (section.contents or ""):byte(address - section.address + 1, address - section.address + 2)
  return (low or 0) | (high or 0) << 8
end

---@param section lope.Section
---@param address integer
---@return lope.AvrInstruction
local function decode(section, address)
  local word, size, target = word_at(section, address), 2, nil
  if word & 0xfe0c == 0x940c then -- jmp, call
    size = 4
    target = 2 * ((word & 0x1f0) << 13 | (word & 1) << 16 | word_at(section, address + 2))
  elseif word & 0xfc0f == 0x9000 then -- lds, sts
    size = 4
  elseif word & 0xe000 == 0xc000 then -- rjmp, rcall
    target = address + 2 + 2 * ((word & 0x7ff) - (word & 0x800))
  elseif word & 0xf800 == 0xf000 then -- A conditional branch.
    target = address + 2 + 2 * ((word >> 3 & 0x3f) - (word >> 3 & 0x40))
  end
  local is_jump = word & 0xfe0e == 0x940c or word & 0xf000 == 0xc000 or word & ~EIND_BIT == IJMP
  return {
    address = address,
    size = size,
    word = word,
    target = target,
    is_last = is_jump or word == RET or word == RETI,
    is_skip = word & 0xfc00 == 0x1000 or word & 0xfd00 == 0x9900 or word & 0xfc08 == 0xfc00, -- cpse, sbi?, sbr?
  }
end

--- Whether Z holds the result of a sum after an instruction.
---@param word integer
---@param was_sum boolean
---@return boolean
local function leaves_sum_in_z(word, was_sum)
  local is_r31 = word & 0x1f0 == 0x1f0
  local carries = is_r31 and (word & 0xfc00 == 0x1c00 or word & 0xfc00 == 0x0800) -- adc, sbc
  if carries or word & 0xf0f0 == 0x40f0 or word & 0xfe30 == 0x9630 then -- sbci, adiw, sbiw
    return true
  end
  local loads = is_r31
    and (word & 0xd200 == 0x8000 or word & 0xfe00 == 0x9000 or word & 0xfc00 == 0x2c00) -- ld, mov
  return was_sum and not (loads or word & 0xfff0 == 0x01f0 or word & 0xf0f0 == 0xe0f0) -- movw, ldi
end

--- The first sign that some code counts on the sizes of its instructions.
---@param code lope.AvrInstruction[]
---@param entries table<integer, boolean> The addresses that the linker knows to be entered.
---@param starts table<integer, boolean> Those at which a function starts.
---@return string?
local function counting_in(code, entries, starts)
  local is_sum = false
  for i, this in ipairs(code) do
    local last, before_last = code[i - 1], code[i - 2] or { word = 0 }
    -- -mcall-prologues loads Z with the address after its jump, which has a relocation.
    local is_resumed = before_last.is_skip or last and last.size == 4 and before_last.word & 0xf0f0 == 0xe0f0
    if last and last.is_last and not is_resumed and not entries[this.address] and not starts[this.address] then
      return ("the code at 0x%x may be an entry of a table of jumps"):format(this.address)
    elseif is_sum and (this.word & ~EIND_BIT == IJMP or this.word & ~EIND_BIT == ICALL) then
      return ("the code at 0x%x works out where to jump"):format(this.address)
    elseif this.size == 4 and this.target == this.address + 4 and code[i + 1] and not starts[this.target] then
      return ("the jump at 0x%x may be there for its time"):format(this.address)
    end
    is_sum = not this.is_last and leaves_sum_in_z(this.word, is_sum)
  end
end

--- Why an image's code must keep its calls and jumps as they are; nil if it need not.
---@param image lope.ReadImage The user's.
---@return string?
function relaxation.hazard(image)
  local sections, entries, starts, runs = {}, {}, {}, {}
  if image.layout.machine ~= "avr" or not image.pieces[1] then
    return "Lope relaxes only an image for AVR whose map it can read"
  end
  for _, section in ipairs(image.layout.sections) do
    sections[section.name] = section.is_code and section or nil
  end
  for _, symbol in ipairs(image.layout.symbols) do
    starts[symbol.address] = starts[symbol.address] or symbol.kind == "function"
  end
  for _, piece in ipairs(image.pieces) do
    local section, finish = piece.size > 0 and sections[piece.output], piece.address + piece.size
    if section and finish > MOST_BYTES then
      return "its code reaches beyond 128 KiB"
    elseif section and compiler_flags.matches(piece.name, SWITCH_TABLES) then
      for address = piece.address, finish - 2, 2 do
        entries[2 * word_at(section, address)] = true
      end
    end
    local is_unchanged = compiler_flags.matches(piece.name, UNCHANGED)
    if section and not is_unchanged and not compiler_flags.matches(piece.file, LIBRARIES) then
      local is_spared = piece.name == ".vectors"
      if not is_spared and (piece.output ~= ".text" or not compiler_flags.matches(piece.name, ORDINARY_CODE)) then
        return ("the section %s may have entries at fixed addresses"):format(piece.name)
      end
      local code, address = {}, piece.address
      while address < finish do
        local instruction = decode(section, address)
        table.insert(code, instruction)
        entries[instruction.target or piece.address], address = true, address + instruction.size
      end
      table.insert(runs, is_spared and {} or code)
    end
  end
  for _, code in ipairs(runs) do
    local sign = counting_in(code, entries, starts)
    if sign then
      return sign
    end
  end
end

--- Why a link's linker is not trusted to relax; nil if it is. GNU ld has kept both the alignment of
--- code and the differences between labels since version 2.26.
---@param link lope.LinkCommand
---@return string?
function relaxation.distrust(link)
  local program = compilers.locate(link.compiler, link.directory)
  if not link.is_bare then
    program = text.trim(process.run({ program, "-print-prog-name=ld" }).stdout)
  end
  local major, minor = process.run({ program, "--version" }).stdout:match("^GNU ld %b() (%d+)%.(%d+)")
  if linker.family(link) ~= "gnu" or not major or tonumber(major) * 1000 + tonumber(minor) < 2026 then
    return "only GNU ld 2.26 or later is known to relax rightly"
  end
end

return relaxation
