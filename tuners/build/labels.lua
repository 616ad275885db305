--- What `lope cc` remembers of each object that it has built for an image, by the object's hash. With
--- these a link knows which image it is, and can build the user's own objects again to compare.
local cache = require("lope.util.cache")
local json = require("lope.util.json")

---@class lope.ObjectLabel
---@field command lope.Command? Its compilation.
---@field partial lope.LinkCommand? Or else the partial link that made it.
---@field images string[]? The names of those whose entries it matches.
---@field file string? Its source, from the project's root.
---@field is_own boolean? It is what the user's command gives.
---@field digest string? Of its flags and its code.
---@field change string? What has changed since it was tuned.
---@field failure string? Why it was built untuned.

local labels = {}

--- What the user is told of a unit that has changed since it was tuned.
labels.STALE = "its settings are stale, so Lope uses them only if the audit passes"

---@param hash string
---@param label lope.ObjectLabel
function labels.put(hash, label)
  cache.put("label of " .. hash, json.encode(label))
end

---@param hash string
---@return lope.ObjectLabel?
function labels.get(hash)
  local stored = cache.get("label of " .. hash)
  return stored and json.decode(stored) or nil
end

return labels
