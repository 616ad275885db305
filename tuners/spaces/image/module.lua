--- An LLVM module of an image during a search: one of its units, or all that LTO has merged. Workers
--- generate its candidates; `lope cc` later builds the winner with the stock tools.
local Auditor = require("lope.safety.auditor")
local Prober = require("lope.llvm.prober")
local batches = require("lope.batches")
local errors = require("lope.util.errors")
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
---@param unused string[]? What it exports and the linker throws away, which need not be generated.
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
  if self.image.needs_stock_tools then
    local scratch <close> = fs.scratch()
    return module.generate(self.session, edits or {}, scratch.path)
  end
  local made, failures = batches.complete(self.session:submit_used({ self.parameters:configuration(edits or {}) }))
  return errors.expect(made[1], failures[1] and failures[1].error_details)
end

--- Audits an object against the one without edits. It may call whatever the image holds already.
---@param bytes string
---@return string? fault
---@return string? blamed
function Module:fault(bytes)
  if not self.auditor then
    local listing = self.image.baseline.auditor:listing()
    local linkable = not listing.object.is_dynamic and listing.symbols[1] and listing.by_name or nil
    self.auditor = Auditor.new(self:generate(), lists.merge(self.session.space:audit_options(), { linkable = linkable }))
  end
  return self.auditor:fault(bytes)
end

return Module
