--- Looks at an image of a generated build, and compares two such images. It shares nothing with Lope's own
--- comparison: it runs each image, and reads it with llvm-objdump.
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")

local linked = {}

--- What is seen of one image.
---@class links.Seen
---@field behaviour string What it prints, but for the lines about FAST.
---@field runs_fast table<string, boolean> The functions that say that they run from FAST.
---@field regions table<string, integer> That of each global function, as its address in MiB.
---@field uses_flash table<string, boolean> For each function in FAST, whether it names an address in FLASH.
---@field stored integer Its bytes of code and data.
---@field has_map boolean
---@field starts_flash boolean? Its entry point is where a chip would start.

local FLASH, FAST = 4, 5

---@param path string
---@return links.Seen? seen Nil if the program fails.
function linked.look_at(path)
  local ran = process.run({ path }, { timeout = 20 })
  if not ran.ok then
    return nil
  end
  local seen = { runs_fast = {}, regions = {}, uses_flash = {}, stored = 0, has_map = fs.kind(path .. ".map") ~= nil }
  seen.behaviour = ran.stdout:gsub("fast (%S+)\n", function(name)
    seen.runs_fast[name] = true
    return ""
  end)
  local listing = process.output({ lope.llvm_tool("llvm-objdump"), "-h", "-d", "--no-show-raw-insn", path })
  local current ---@type string? The function in FAST that is being read.
  for line in listing:gmatch("[^\n]+") do
    local address, name = line:match("^(%x+) <(.*)>:$")
    local size, kind = line:match("^ +%d+ %S+ +(%x+) .* (%u+)$")
    if address then
      seen.regions[name] = tonumber(address, 16) >> 20
      seen.starts_flash = seen.starts_flash or name == "_start" and tonumber(address, 16) == FLASH << 20
      current = seen.regions[name] == FAST and name or nil
      seen.uses_flash[name] = current and false
    elseif kind == "TEXT" or kind == "DATA" then
      seen.stored = seen.stored + tonumber(size, 16)
    elseif current and line:find(("0x%d%s%%f[%%X]"):format(FLASH, ("%x"):rep(5))) then
      seen.uses_flash[current] = true
    end
  end
  return seen
end

--- The first way in which a tuned image differs from the untuned one.
---@param tuned links.Seen
---@param plain links.Seen
---@return string?
function linked.difference(tuned, plain)
  if tuned.behaviour ~= plain.behaviour then
    local message = "it prints [%s], and untuned [%s]"
    return message:format(tuned.behaviour:gsub("\n", "; "), (plain.behaviour:gsub("\n", "; ")))
  elseif tuned.has_map ~= plain.has_map then
    return "its map is lost"
  elseif plain.starts_flash and not tuned.starts_flash then
    return "its entry point is no longer the start of FLASH"
  end
  for _, name in ipairs(lists.keys(plain.runs_fast)) do
    if not tuned.runs_fast[name] then
      return name .. " no longer runs from FAST"
    end
  end
  for _, name in ipairs(lists.keys(plain.regions)) do
    local is_unique = name:find("^work_") or name:find("^fast_") or name:find("^leaf_") or name == "hook"
    if is_unique and tuned.regions[name] and tuned.regions[name] ~= plain.regions[name] then
      return name .. " lies in another region"
    elseif is_unique and tuned.uses_flash[name] and plain.uses_flash[name] == false then
      return name .. " runs from FAST, and now uses FLASH"
    end
  end
end

return linked
