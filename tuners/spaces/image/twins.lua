--- Builds that link twice: they link once, write a table from that image's addresses, and link again.
--- The other link of such a pair is the image's twin.
---
--- Such a build is right only while both links put things at the same addresses, and no audit of one image
--- shows that. A link counts as a twin if something new was built between the two, and if half of the
--- image's symbols have the same address in both. Lope cannot know what the table's maker reads, so it keeps
--- every agreement that the user's two images have: each symbol that had one address in both still has, and
--- each whose address the table holds is still there.
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local tuning_paths = require("lope.build.tuning_paths")

--- Another link of the build that agrees with the image on addresses.
---@class lope.Twin
---@field file string
---@field agreed table<string, boolean> For each such symbol, whether a later object holds its address.

local twins = {}

--- By chance, two images agree on the few things that come first.
local LEAST_SHARE = 0.5

---@param image string
---@return table<string, integer> addresses Of its functions and data.
local function addresses_of(image)
  local found = {}
  for _, symbol in ipairs((object.layout(image) or { symbols = {} }).symbols) do
    if symbol.section and symbol.size > 0 then
      found[symbol.name] = symbol.address
    end
  end
  return found
end

--- Every four bytes of the objects that a link has and an earlier one lacks, as numbers.
---@param graph lope.Graph
---@param later lope.LinkStep
---@param earlier lope.LinkStep
---@return table<integer, boolean>
local function new_words(graph, later, earlier)
  local words, old = {}, lists.index(lists.pluck(earlier.inputs, "hash"))
  for _, input in ipairs(later.inputs) do
    local layout = input.kind == "object"
      and input.hash
      and not old[input.hash]
      and object.layout(fs.read(graph:file(input.hash)))
    local format = layout and layout.is_big_endian and ">I4" or "<I4"
    for _, section in ipairs(layout and layout.sections or {}) do
      for at = 1, section.is_code and 0 or #(section.contents or "") - 3 do
        words[string.unpack(format, section.contents, at) & ~1] = true
      end
    end
  end
  return words
end

--- Whether the build has made anything between two links, as it would a table.
---@param graph lope.Graph
---@param earlier lope.LinkStep
---@param later lope.LinkStep
---@return boolean
local function is_fed(graph, earlier, later)
  local old = lists.index(lists.pluck(earlier.inputs, "hash"))
  local has_new_unit = lists.any(graph.units, function(unit)
    return unit.ended > earlier.ended and unit.ended < later.ended
  end)
  return has_new_unit or lists.any(later.inputs, function(input)
    return input.hash and not old[input.hash]
  end)
end

--- The twins of an image.
---@param image lope.Image
---@return lope.Twin[]
function twins.find(image)
  local graph, own = image.graph, addresses_of(image.baseline.image.bytes)
  return lists.gather(graph.links, function(other)
    local earlier, later = other, image.step
    if later.ended < earlier.ended then
      earlier, later = later, earlier
    end
    if other == image.step or other.is_partial or not other.hash or not is_fed(graph, earlier, later) then
      return nil
    end
    local theirs, words = addresses_of(fs.read(graph:file(other.hash))), new_words(graph, later, earlier)
    local agreed, count = {}, 0
    for name, address in pairs(own) do
      if theirs[name] == address then
        agreed[name], count = address > 0 and words[address & ~1] ~= nil, count + 1
      end
    end
    if count > 0 and count >= LEAST_SHARE * #lists.keys(own) then
      return { file = graph:output_of(other), agreed = agreed }
    end
  end)
end

--- Which agreement a tuned build has broken; nil if none.
---@param list lope.Twin[]
---@param main lope.LinkReport
---@param reports lope.LinkReport[]
---@return string?
function twins.disagreement(list, main, reports)
  local own = addresses_of(main.bytes)
  for _, twin in ipairs(list) do
    local report = lists.find(reports, function(each)
      return each ~= main and tuning_paths.place_of(each.file) == tuning_paths.place_of(twin.file)
    end)
    local theirs = report and addresses_of(report.bytes) or {}
    for _, name in ipairs(lists.keys(twin.agreed)) do
      if own[name] ~= theirs[name] or twin.agreed[name] and not own[name] then
        return ("%s and %s no longer agree on the address of %s"):format(twin.file, main.file, name)
      end
    end
  end
end

return twins
