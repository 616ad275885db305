--- What the prebuilt libraries cost an image. Lope does not rebuild them, but the user can choose others,
--- or call less of them. The figures come from the image's map and from who calls and reads what.
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local graph = require("lope.util.graph")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local placement = require("lope.build.placement")

--- A library routine that the user's code calls.
---@class lope.LibraryCall: lope.Advice
---@field count integer The calls of it in that code.

--- A library that could be smaller.
---@class lope.LibraryRemark
---@field name string
---@field bytes integer That it has in the image.
---@field is_for_speed boolean
---@field unused { name: string, bytes: integer }[] Members whose one section holds functions that nothing uses.

--- Which pieces of an image, and which routines, lead to which. OWN stands for all that is not a library's.
---@class lope.Uses
---@field pieces table<any, table<lope.MapPiece, boolean>>
---@field routines table<any, table<lope.Routine, boolean>>
---@field calls table<string, { piece: lope.MapPiece, count: integer }> The own code's, by the routine's name.

local library = {}

local piece_at = placement.piece_at

local OWN = "the image's own code and data"
local LEAST_BYTES, MOST_CALLS = 16, 3

--- The stored pieces that come from archives which the build has not made, by address.
---@param image lope.Image
---@return lope.MapPiece[]
local function library_pieces(image)
  local is_library, is_stored = {}, {}
  for _, input in ipairs(image.link.inputs) do
    is_library[input.name] = input.kind == "archive" and not input.objects[1]
  end
  for _, section in ipairs(image.baseline.image.layout.sections) do
    is_stored[section.name] = section.contents ~= nil
  end
  local pieces = lists.filter(image.baseline.image.pieces, function(piece)
    return is_stored[piece.output] and is_library[piece.file:match("^(.*)%b()$")]
  end)
  return lists.sort_by(pieces, function(piece)
    return piece.address
  end)
end

---@param image lope.Image
---@param pieces lope.MapPiece[]
---@return lope.Uses
local function uses_of(image, pieces)
  local listing, uses = image.baseline.auditor:listing(), { pieces = {}, routines = {}, calls = {} }
  local function add(edges, from, to)
    edges[from] = edges[from] or {}
    edges[from][to or OWN] = true
  end
  for _, routine in ipairs(listing.routines) do
    local from = piece_at(pieces, routine.body.address)
    for _, target in ipairs(lists.join(routine.edges, routine.references)) do
      -- Where flash starts at 0, a plain number looks like an address within some function.
      local is_number = target.to and target.offset ~= 0 and not target.flow
      local to = not is_number and piece_at(pieces, target.address) or nil
      add(uses.routines, from and routine or OWN, not is_number and target.to)
      if to and not from and target.to then
        uses.calls[target.name] = { piece = to, count = (uses.calls[target.name] or { count = 0 }).count + 1 }
      else
        add(uses.pieces, from or OWN, to)
      end
    end
  end
  local size = image.baseline.image.layout.pointer_size
  for _, piece in ipairs(image.baseline.image.pieces) do
    local from = piece_at(pieces, piece.address) or OWN
    for at = piece.address, piece.name:find("^%.text") and 0 or piece.address + piece.size - size, size do
      local pointer = listing.memory:pointer_at(at)
      local routine = pointer and listing.at[listing.memory:code_address(pointer)]
      local to = pointer and piece_at(pieces, routine and routine.body.address or pointer)
      if to and (routine or to.address == pointer and not to.name:find("^%.text")) then
        add(uses.pieces, from, to)
        add(uses.routines, OWN, routine)
      end
    end
  end
  return uses
end

---@param edges table<any, table<any, boolean>>
---@param starts any[]
---@return table<any, any>
local function reach(edges, starts)
  return graph.reach(lists.join({ OWN }, starts), function(from)
    local next_ones = {}
    for to in pairs(edges[from] or {}) do
      table.insert(next_ones, to)
    end
    return next_ones
  end)
end

--- The routines without whose calls the most would be left out.
---@param pieces lope.MapPiece[]
---@param uses lope.Uses
---@return lope.LibraryCall[]
local function dearest_calls(pieces, uses)
  local names = lists.keys(uses.calls)
  local function reached_without(left_out)
    return reach(
      uses.pieces,
      lists.gather(names, function(name)
        return name ~= left_out and uses.calls[name].piece
      end)
    )
  end
  local all = reached_without(nil)
  local calls = lists.gather(names, function(name)
    local rest, bytes = reached_without(name), 0
    for _, piece in ipairs(pieces) do
      bytes = bytes + (all[piece] and not rest[piece] and piece.size or 0)
    end
    return bytes >= LEAST_BYTES and { change = name, bytes = bytes, count = uses.calls[name].count }
  end)
  lists.sort_by(calls, function(call)
    return -call.bytes
  end)
  return lists.slice(calls, 1, MOST_CALLS)
end

--- What a member was compiled for, by its -O level or by the value of Arm's tag for that.
local AIMS = { ["2"] = "speed", ["3"] = "speed", s = "size", z = "size" }
AIMS["\1"], AIMS["\2"], AIMS["\3"], AIMS["\4"] = "speed", "speed", "size", "size"

--- Whether an archive's members were compiled for speed, as their debug information or Arm's tag says.
---@param path string
---@return boolean
local function is_for_speed(path)
  local speed, size = 0, 0
  for _, member in ipairs(lists.slice(object.members(errors.protect(fs.read, path) or "") or {}, 1, 60)) do
    local level = ((member.contents or ""):match("GNU C[^\0]*") or ""):match(".* %-O(%w)")
    local goal = ((object.layout(member.contents or "") or {}).attributes or ""):match("aeabi\0.....*\30([\1-\4])")
    local aim = AIMS[level or goal]
    if aim == "speed" then
      speed = speed + 1
    elseif aim == "size" then
      size = size + 1
    end
  end
  return speed > size
end

---@param image lope.Image
---@param pieces lope.MapPiece[]
---@param uses lope.Uses
---@return lope.LibraryRemark[]
local function remarks_of(image, pieces, uses)
  local used, bytes, unused = reach(uses.routines, {}), {}, {}
  for _, piece in ipairs(pieces) do
    local archive = piece.file:match("^(.*)%b()$")
    bytes[archive] = (bytes[archive] or 0) + piece.size
  end
  for _, routine in ipairs(image.baseline.auditor:listing().routines) do
    local piece = piece_at(pieces, routine.body.address)
    local symbol = piece and image.baseline.auditor:listing().by_name[routine.name]
    -- The compiler's own routines are written in assembler, and run on into each other.
    if piece and symbol and piece.name == ".text" and not used[routine] and not piece.file:find("libgcc") then
      unused[piece.file] = (unused[piece.file] or 0) + symbol.size
    end
  end
  return lists.gather(image.link.inputs, function(input)
    local members = lists.gather(lists.keys(unused), function(file)
      local archive, member = file:match("^(.*)%((.*)%)$")
      return archive == input.name and unused[file] >= LEAST_BYTES and { name = member, bytes = unused[file] }
    end)
    local is_large = (bytes[input.name] or 0) > image.baseline.sizes.flash // 50 and not input.name:find("libgcc")
    local remark =
      { name = fs.name(input.name), bytes = bytes[input.name], is_for_speed = is_large and is_for_speed(input.path) }
    remark.unused = json.array(lists.sort_by(members, function(member)
      return -member.bytes
    end))
    return (remark.is_for_speed or members[1]) and remark
  end)
end

---@param image lope.Image
---@return lope.LibraryCall[]
---@return lope.LibraryRemark[]
function library.survey(image)
  local pieces = library_pieces(image)
  if not pieces[1] or image.baseline.auditor:blind_spot() then
    return {}, {}
  end
  local uses = uses_of(image, pieces)
  return dearest_calls(pieces, uses), remarks_of(image, pieces, uses)
end

return library
