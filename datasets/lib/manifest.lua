--- Reads a manifest, one path to a line, a piece at a time and however an editor has saved it.
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local PIECE, LONGEST_LINE = 1 << 16, 4096

local function yield_paths(path, name)
  local file <close> = fs.open(path, "rb")
  local piece, rest, prefix = file:read(PIECE) or "", "", name .. "/"
  piece = text.decode(piece:sub(1, 4):find("\0") and piece .. file:read("a") or piece) -- UTF-16 is read whole.
  while piece do
    local following = file:read(PIECE)
    local whole = rest .. piece .. (following and "" or "\n")
    local cut = whole:match("^.*[\r\n]()") or 1
    rest, piece = whole:sub(cut), following
    if #rest > LONGEST_LINE then
      errors.fail("the manifest of %s has a line of over %d bytes", name, LONGEST_LINE)
    end
    for line in whole:sub(1, cut - 1):gmatch("[^\r\n]+") do
      local member = text.trim(line)
      member = member:sub(1, #prefix) == prefix and member:sub(#prefix + 1) or member
      if member ~= "" then
        coroutine.yield(member)
      end
    end
  end
end

---@param path string
---@param name string The dataset's, which may stand before each path.
---@return fun(): string?
return function(path, name)
  return lists.generate(yield_paths, path, name)
end
