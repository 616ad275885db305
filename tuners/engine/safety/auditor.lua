--- Audits files against one baseline, each at most once.
local audit = require("lope.safety.audit")
local core = require("lope.core")
local listing = require("lope.safety.listing")

---@class lope.Auditor
---@field baseline string
---@field options lope.AuditOptions
---@field private listed lope.Listing?
---@field private verdicts table<string, string|false> By the file's hash.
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

--- Why this file may not replace the baseline; nil if it may.
---@param bytes string
---@return string?
function Auditor:fault(bytes)
  local key = core.hash(bytes)
  if self.verdicts[key] == nil and bytes ~= self.baseline then
    self.verdicts[key] = audit.fault(listing.read(bytes), self:listing(), self.options) or false
  end
  return self.verdicts[key] or nil
end

return Auditor
