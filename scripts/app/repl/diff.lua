--- Shows how two listings differ, in IR or in assembly. Renumbering is no difference.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")

local diff = {}

local COLOURS = { ["+"] = "green", ["-"] = "red", ["@"] = "cyan" }

--- A listing's lines, with the function that each is in.
---@class lope.Lines
---@field lines string[]
---@field owners string[]

---@param listing string
---@param only string? The one function that is wanted.
---@return lope.Lines
function diff.read(listing, only)
  local read, owner = { lines = {}, owners = {} }, ""
  for line in listing:gmatch("[^\n]+") do
    owner = line:match('^define[^@]*@"?([^"(]+)') or line:match("^%s*%.type%s+([^,]+),%s*[@%%]function") or owner
    if owner == (only or owner) and not line:find("^; Function Attrs") then
      table.insert(read.lines, line)
      table.insert(read.owners, owner)
    end
    if line == "}" or line:find("^%s*%.size%s") then
      owner = ""
    end
  end
  return read
end

--- A line without the numbers that the compiler gives to values, blocks, labels and metadata.
---@param line string
---@return string
local function unnumbered(line)
  line = line:gsub("%s*; preds = .*", ""):gsub("^%d+:", "_:"):gsub("([%%!#])%d+%f[^%w.]", "%1_"):gsub("%%bb%.%d+", "")
  return (line:gsub("(%.L%a[%a_]*)[%d_]+", "%1"):gsub("BB%d+_%d+", "BB"))
end

--- The hunks, each headed by its function's name.
---@param before lope.Lines
---@param after lope.Lines
---@return string[]
function diff.hunks(before, after)
  local scratch <close> = fs.scratch()
  for name, side in pairs({ before = before, after = after }) do
    fs.write(scratch.path .. "/" .. name, table.concat(lists.map(side.lines, unnumbered), "\n") .. "\n")
  end
  local result = process.run(
    { "diff", "-u", "before", "after" },
    { directory = scratch.path, output_limit = 1 << 26 }
  )
  if (result.status or 2) > 1 then
    errors.fail("diff %s", process.describe(result))
  end
  local shown, old, new, heading = {}, 0, 0, nil
  for _, line in ipairs(lists.slice(text.lines(result.stdout), 3)) do
    local mark = line:sub(1, 1)
    if mark == "@" then
      old, new = line:match("%-(%d+)") + 0, line:match("%+(%d+)") + 0
      table.insert(shown, line)
      heading = #shown
    else
      local side, at = mark == "-" and before or after, mark == "-" and old or new
      table.insert(shown, mark .. (side.lines[at] or ""))
      if heading and mark ~= " " then
        local owner = side.owners[at] or ""
        shown[heading], heading = shown[heading] .. " " .. (owner ~= "" and owner or "(outside any function)"), nil
      end
      old, new = old + (mark ~= "+" and 1 or 0), new + (mark ~= "-" and 1 or 0)
    end
  end
  return shown
end

---@return string? command
local function find_pager()
  if fs.variable("PAGER") then
    return fs.variable("PAGER")
  elseif fs.which("less") then
    return "less -FRX"
  end
  return fs.which("more") and "more"
end

--- Prints hunks in colour, and on a terminal through $PAGER or less.
---@param lines string[]
function diff.show(lines)
  local painted = lists.map(lines[1] and lines or { "no change" }, function(line)
    return COLOURS[line:sub(1, 1)] and text.paint(COLOURS[line:sub(1, 1)], line) or line
  end)
  local pager = find_pager()
  if not (pager and core.terminal_width(io.stdout) and core.terminal_width(io.stdin)) then
    print(table.concat(painted, "\n"))
    return
  end
  local scratch <close> = fs.scratch()
  fs.write(scratch.path .. "/diff", table.concat(painted, "\n") .. "\n")
  io.stdout:flush()
  os.execute(("%s <%s"):format(pager, text.quote(scratch.path .. "/diff")))
end

return diff
