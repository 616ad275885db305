--- An LLVM module of an image during a search: one of its units, or all that LTO has merged.
local Auditor = require("lope.safety.auditor")
local Prober = require("lope.llvm.prober")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local module = require("lope.build.module")

---@class lope.ImageModule
---@field session lope.LlvmSession
---@field parameters lope.Parameters
---@field prober fun(base: lope.Configuration): lope.Prober
---@field private image lope.Image
---@field private auditor lope.Auditor?
local Module = {}
Module.__index = Module

---@param image lope.Image
---@param benchmark lope.Benchmark
---@param unused string[]? What it exports and the linker throws away, and so is not worth a probe.
---@return lope.ImageModule
function Module.open(image, benchmark, unused)
  local session = module.open(benchmark, nil, lists.merge(image.options, { placed = image.placed }))
  session.program.unused, session.program.drops_unwind = unused, image.drops_unwind
  local fields = { image = image, session = session, prober = Prober.maker(session) }
  return setmetatable(lists.merge(fields, { parameters = session.space:parameters() }), Module)
end

--- The object that some edits give.
---@param edits table<string, any>?
---@return string
function Module:generate(edits)
  local scratch <close> = fs.scratch()
  return module.generate(self.session, edits or {}, scratch.path)
end

--- Audits an object against the one without edits. It may call whatever the image holds already.
---@param bytes string
---@return string? fault
---@return string? blamed
function Module:fault(bytes)
  if not self.auditor then
    local listing = self.image.baseline.auditor:listing()
    local linkable = not listing.object.is_dynamic and listing.symbols[1] and listing.by_name or nil
    self.auditor =
      Auditor.new(self:generate(), lists.merge(self.session.space:audit_options(), { linkable = linkable }))
  end
  return self.auditor:fault(bytes)
end

return Module
