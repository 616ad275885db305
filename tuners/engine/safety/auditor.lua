--- Audits files against one baseline, each at most once.
local audit = require("lope.safety.audit")
local core = require("lope.core")
local errors = require("lope.util.errors")
local listing = require("lope.safety.listing")

---@class lope.Auditor
---@field baseline string
---@field options lope.AuditOptions
---@field private listed lope.Listing?
---@field private verdicts table<string, { fault: string?, blamed: string? }> By the file's hash.
local Auditor = {}
Auditor.__index = Auditor

---@param baseline string An object or an image.
---@param options lope.AuditOptions
---@return lope.Auditor
function Auditor.new(baseline, options)
  return setmetatable({ baseline = baseline, options = options, verdicts = {} }, Auditor)
end

--- The baseline's listing.
---@return lope.Listing
function Auditor:listing()
  self.listed = self.listed or listing.read(self.baseline)
  return self.listed
end

--- What the audit cannot read in the baseline, as a sentence; nil if it reads everything. Where there
--- is such a thing, `fault` applies only the rules that remain, so its silence is not a pass.
---@return string?
function Auditor:blind_spot()
  return self:listing().blind_spot
end

--- Tells the user of a blind spot, for which the caller withholds edits.
function Auditor:warn_if_blind()
  if self:blind_spot() then
    errors.warn("%s, so the edits that rely on that are withheld", self:blind_spot())
  end
end

--- Why this file may not replace the baseline; nil if it may.
---@param bytes string
---@return string? fault
---@return string? blamed The name of the function that is at fault, if one is.
function Auditor:fault(bytes)
  if bytes == self.baseline then
    return nil
  end
  local key = core.hash(bytes)
  if not self.verdicts[key] then
    local fault, blamed = audit.fault(listing.read(bytes), self:listing(), self.options)
    self.verdicts[key] = { fault = fault, blamed = blamed }
  end
  return self.verdicts[key].fault, self.verdicts[key].blamed
end

return Auditor
