--- The image that the user's own link gives, with which every other is compared: by where the linker
--- has put things, and by the audit of its code.
local Auditor = require("lope.safety.auditor")
local Link = require("lope.build.link")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local linker = require("lope.toolchains.linker")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local lto_faults = require("lope.build.lto_faults")
local merged = require("lope.build.merged")
local placement = require("lope.build.placement")
local relaxation = require("lope.build.relaxation")
local sizes = require("lope.build.sizes")

---@class lope.Baseline
---@field link lope.Link
---@field image lope.ReadImage
---@field regions lope.Region[]
---@field sizes lope.ImageSizes
---@field auditor lope.Auditor
---@field place lope.Placement
---@field prebuilt table<string, boolean> The symbols that come from files in which Lope can replace nothing.
---@field code string[] The objects that LLVM's LTO has generated for it.
---@field obstacle string? Why no other code may take the place of its own.
---@field private overridden string[] The weak symbols of gcc's LTO that have lost to an object without it.
---@field private objects table<string, string|false>
---@field private bitcode table<string, any> The names of its files of bitcode.
---@field private scratch { path: string, close: function }
local Baseline = {}
Baseline.__index = Baseline

---@param link lope.Link
---@param place lope.Placement
---@return table<string, boolean>
local function prebuilt_symbols(link, place)
  local is_prebuilt, is_own = {}, {}
  local ours = lists.index(lists.gather(link.inputs, function(input)
    return input.objects[1] and input.name
  end))
  for _, symbol in pairs(place.symbols) do
    if symbol then
      local is_ours = symbol.origin == placement.GENERATED or ours[symbol.origin:gsub("%b()$", "")]
      is_own[symbol.name] = is_own[symbol.name] or is_ours
      is_prebuilt[symbol.name] = not is_own[symbol.name] or nil
    end
  end
  return is_prebuilt
end

---@param link lope.Link
---@param objects table<string, string|false> The user's own objects, where the link has tuned ones.
---@return lope.Baseline
function Baseline.new(link, objects)
  local self = setmetatable({ link = link, objects = objects, scratch = fs.scratch(), bitcode = {} }, Baseline)
  local family, resolutions = linker.family(link.command), self.scratch.path .. "/resolutions"
  local questions = lto_faults.questions(link, resolutions)
  for _, name in pairs(link:bitcode(objects)) do
    self.bitcode[name] = true
  end
  if next(self.bitcode) then
    local option = family == "wasm" and "--lto-obj-path=" or "-plugin-opt=obj-path="
    table.insert(questions, option .. self.scratch.path .. "/code")
  end
  local after = linker.pass(table.unpack(questions))
  self.image = sizes.read(link:try({ objects = objects, tells_regions = family == "lld", after = after }))
  self.regions = sizes.regions_of(self.image)
  self.sizes, self.place = sizes.count(self.image, self.regions), placement.of(self.image)
  self.prebuilt = prebuilt_symbols(link, self.place)
  local regions = sizes.stretched(self.image, self.regions)
  local options = { image = true, regions = regions[1] and regions, prebuilt = self.prebuilt }
  self.auditor = Auditor.new(self.image.bytes, options)
  self.overridden, self.obstacle = lto_faults.overridden(resolutions), lto_faults.of_wrappers(self.image)
  if self.overridden[1] and not self.obstacle then
    self.obstacle = lto_faults.of_overrides(self.overridden, self.auditor:listing(), self.place)
  end
  os.remove(resolutions)
  local folder = self.scratch.path
  local names = lists.sort_by(fs.list(folder), function(name)
    return tonumber(name:match("%d+$")) or 0
  end)
  self.code = lists.gather(names, function(name)
    return #fs.read(folder .. "/" .. name) > 0 and folder .. "/" .. name
  end)
  return self
end

function Baseline:close()
  self.scratch:close()
end
Baseline.__close = Baseline.close

--- Where Lope's merged object must go in the link. It is the place at which the linker's own code for
--- that module gives the user's image again: the same bytes, or else the same symbols and tables.
---@param tried lope.LinkPosition[]? Those to pass over. An exact match ends the search, so there may be more.
---@return lope.LinkPosition[] positions The better first. It fails, with the reason, if there is none.
function Baseline:reproduce_merged(tried)
  if self.image.escaped[1] then
    errors.fail("the linker finds %s by a path that Lope cannot redirect", self.image.escaped[1])
  elseif not self.code[1] then
    errors.fail("the linker does not give the code that it generates")
  end
  local alike, reason = {}, nil
  for _, position in ipairs(lists.difference(Link.POSITIONS, tried or {})) do
    local changes = merged.replacing(self.link, self.objects, self.code, position)
    local linked, why = errors.protect(self.link.try, self.link, changes)
    if linked and digests.loaded(linked.bytes) == digests.loaded(self.image.bytes) then
      return lists.join({ position }, alike)
    elseif linked and not self.image.pieces[1] then
      why = "its bytes differ, and Lope cannot read this linker's map"
    elseif linked then
      local options = { bitcode = self.bitcode, is_same_code = true }
      why = placement.difference(placement.of(sizes.read(linked)), self.place, options)
    end
    if not why then
      table.insert(alike, position)
    end
    reason = reason or why
  end
  if not alike[1] then
    errors.fail("with one object in place of the bitcode, %s", reason)
  end
  return alike
end

--- Why an image may not replace this one; nil if it may.
---@param image lope.ReadImage
---@param now_merged table<string, any>? The files whose code that image's link generates, and this one's does not.
---@return lope.Failure?
function Baseline:fault(image, now_merged)
  local own, place = self.place, placement.of(image)
  if now_merged then
    local pieces = lists.map(self.image.pieces, function(piece)
      return now_merged[piece.file] and lists.merge(piece, { file = "image.lto.o" }) or piece
    end)
    local definers = self.image.definers and lists.merge(self.image.definers)
    for name, file in pairs(definers or {}) do
      definers[name] = now_merged[file] and "image.lto.o" or file
    end
    own = placement.of(lists.merge(self.image, { pieces = pieces, definers = definers }))
  end
  local moved = self.obstacle or placement.difference(place, own, { bitcode = self.bitcode })
  if not moved and self.overridden[1] then
    moved = lto_faults.of_overrides(self.overridden, listing.read(image.bytes), place)
  end
  if not moved and image.is_relaxed then
    moved = relaxation.hazard(self.image)
  end
  if moved then
    return { error_type = "placement", error_details = moved }
  end
  local fault, blamed = self.auditor:fault(image.bytes)
  return fault and { error_type = "audit", error_details = fault, blamed = blamed } or nil
end

--- The image's code, without that of its prebuilt libraries.
---@return lope.Listing
function Baseline:own_code()
  local whole = self.auditor:listing()
  local routines = lists.filter(whole.routines, function(routine)
    -- AVR's libgcc does not mark its routines as functions, so they are not known as prebuilt.
    return not self.prebuilt[routine.name] and not routine.name:find("^__tablejump")
  end)
  return lists.merge(whole, { routines = routines })
end

--- Tells the audit what only the IR of the merged module shows.
---@param session lope.LlvmSession
function Baseline:learn_from(session)
  local known, options = session.space:audit_options(), self.auditor.options
  options.handlers = lists.merge(options.handlers or {}, known.handlers)
  options.only_called = session.program.benchmark.is_merged and known.only_called or nil
end

return Baseline
