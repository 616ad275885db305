--- Reads the map that GNU ld or lld writes of a link: which file each piece of the image came from.
local link_map = {}

--- One input section in the image, or data that the linker script itself has put there.
---@class lope.MapPiece
---@field name string Such as ".text.main"; "" for the script's data.
---@field file string As the linker names it, a member as "ARCHIVE(MEMBER)".
---@field address integer
---@field size integer
---@field output string The output section.
---@field marker string The last symbol that the script has defined before it in that section, or "".

---@class lope.LinkMap
---@field pieces lope.MapPiece[] In the script's order. None if the map has a form that Lope does not know.
---@field regions lope.Region[] lld's map has none.
---@field definers table<string, string>? The file of each global symbol's definition, if the link had --cref.

local FILE_COLUMN = 50 -- In a table of cross references.

local DATA_COMMANDS = { BYTE = true, SHORT = true, LONG = true, QUAD = true, SQUAD = true }

---@param output string
---@return boolean
local function is_loaded(output)
  return not (output:find("^%.debug") or output:find("^%.stab") or output == ".comment" or output:find("attributes$"))
end

--- The symbol that a line of a script assigns.
---@param statement string
---@return string?
local function assigned(statement)
  return statement:gsub("^PROVIDE[%u_]* ?%(", ""):match("^([%a_][%w_.$]*) = ")
end

---@param written string
---@return lope.LinkMap
local function read_gnu(written)
  local map, output, marker = { pieces = {}, regions = {} }, "", ""
  local memory, body = written:match("Memory Configuration\n(.-)\n[%a ]*[Mm]emory map\n()")
  for name, origin, length in (memory or ""):gmatch("\n([%w_]+)%s+0x(%x+)%s+0x(%x+)") do
    table.insert(map.regions, { name = name, origin = tonumber(origin, 16), length = tonumber(length, 16) })
  end
  local long_name ---@type string? It stands on a line of its own, before its address.
  for line in written:gmatch("[^\n]+", body or written:match("\nMemory map\n()") or #written) do
    if line:byte() ~= (" "):byte() then
      output, marker = line:match("^%S*"), ""
    elseif is_loaded(output) then
      local name, address, size, file = line:match("^ (%S*) +0x(%x+) +0x(%x+) (%S.*)")
      if name == "" and long_name then
        name = long_name
      elseif name == "*fill*" or name == "" and not DATA_COMMANDS[file:match("^%u+")] then
        name = nil
      end
      if name and size ~= "0" then
        local piece = { name = name, file = name == "" and "" or file, output = output, marker = marker }
        piece.address, piece.size = tonumber(address, 16), tonumber(size, 16)
        table.insert(map.pieces, piece)
      elseif not size then
        marker = assigned(line:match("^ +0x%x+ +(.*)") or "") or marker
      end
    end
    long_name = line:match("^ ([^%s(]+)$")
  end
  return map
end

---@param written string
---@return lope.LinkMap
local function read_lld(written)
  local map, output, marker = { pieces = {}, regions = {} }, "", ""
  for address, size, indent, rest in written:gmatch("\n *(%x+) +%x+ +(%x+) +%d+( +)([^\n]*)") do
    if #indent == 1 then
      output, marker = rest, ""
    elseif #indent == 9 and is_loaded(output) then
      local file, name = rest:match("^(.*):%((.*)%)$")
      if size ~= "0" and (file or DATA_COMMANDS[rest:match("^%u+")]) then
        local piece = { name = name or "", file = file or "", output = output, marker = marker }
        piece.address, piece.size = tonumber(address, 16), tonumber(size, 16)
        table.insert(map.pieces, piece)
      elseif not file then
        marker = assigned(rest) or marker
      end
    end
  end
  return map
end

--- Reads the table of cross references, in which the file that defines a symbol stands on its line.
---@param references string
---@return table<string, string>
local function read_definers(references)
  local definers = {}
  for name, gap, file in references:gmatch("\n(%S+)( +)([^\n]*)") do
    if #name + #gap >= FILE_COLUMN then -- Or else it is the first word of a name of C++'s.
      definers[name] = file
    end
  end
  return definers
end

---@param written string
---@return lope.LinkMap
function link_map.read(written)
  local start = written:find("\nCross Reference Table\n", 1, true)
  local sections = written:sub(1, start)
  local map = sections:find("^ +VMA +LMA +Size") and read_lld(sections) or read_gnu(sections)
  map.definers = start and read_definers(written:sub(start))
  return map
end

return link_map
