--- An explanation as one page: a picture of the bytes, the tables, and each function's assembly.
local html = require("lope.report.html")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local object = require("lope.object")
local pieces = require("lope.explain.pieces")

local STYLE = [[
body { max-width: 72rem; }
summary { cursor: pointer; font-variant-numeric: tabular-nums; }
.sides { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem; }
.sides pre { overflow-x: auto; background: #f6f6f6; padding: 0.5rem; font-size: 12px; tab-size: 8; margin: 0; }
svg text { font-size: 13px; fill: #222; }]]

local MOST_BARS, LONGEST_LABEL, MOST_LISTED = 24, 34, 2000
local LABELS, SPAN, ROW = 260, 560, 22
local KEPT, SAVED, GROWN = "#0072b2", "#009e73", "#d55e00"

--- A bar for each change: what is left of it, and what was saved or added.
---@param changes lope.Change[]
---@return string svg
local function bars(changes)
  local widest, lines = 1, {}
  for _, change in ipairs(changes) do
    widest = math.max(widest, change.before, change.after)
  end
  local function rectangle(x, y, width, colour)
    table.insert(lines, ('<rect x="%d" y="%d" width="%d" height="15" fill="%s"/>'):format(x, y, width, colour))
  end
  local function label(x, y, words, anchor)
    table.insert(
      lines,
      ('<text x="%d" y="%d" text-anchor="%s">%s</text>'):format(x, y + 12, anchor, html.escape(words))
    )
  end
  for i, key in ipairs({ { KEPT, "kept" }, { SAVED, "saved" }, { GROWN, "added" } }) do
    rectangle(LABELS + 90 * (i - 1), 0, 15, key[1])
    label(LABELS + 90 * (i - 1) + 20, 0, key[2], "start")
  end
  for i, change in ipairs(changes) do
    local kept = math.min(change.before, change.after) * SPAN // widest
    local whole = math.max(change.before, change.after) * SPAN // widest
    local name = change.demangled or change.name
    label(LABELS - 8, i * ROW, #name > LONGEST_LABEL and name:sub(1, LONGEST_LABEL - 3) .. "..." or name, "end")
    rectangle(LABELS, i * ROW, kept, KEPT)
    rectangle(LABELS + kept, i * ROW, whole - kept, change.after < change.before and SAVED or GROWN)
    label(LABELS + whole + 6, i * ROW, ("%d to %d"):format(change.before, change.after), "start")
  end
  return ('<svg viewBox="0 0 960 %d" role="img">\n%s\n</svg>'):format((#changes + 1) * ROW, table.concat(lines, "\n"))
end

--- Adds the instructions of each function of an object or an image.
---@param texts table<string, string> By the function's name in the source, with its parts and copies.
---@param bytes string? Bitcode, which a build with LTO gives, has none.
local function disassemble(texts, bytes)
  local by_symbol = bytes and object.layout(bytes) and listing.text(bytes) or {}
  for _, symbol in ipairs(lists.keys(by_symbol)) do
    local name = pieces.function_of(symbol)
    texts[name] = (texts[name] or "") .. by_symbol[symbol]
  end
end

---@param explanation lope.Explanation
---@return string[]
local function assembly(explanation)
  local before, after, lines, shown = {}, {}, {}, {}
  for _, piece in ipairs(explanation.pieces) do
    disassemble(before, piece.before)
    disassemble(after, piece.after)
  end
  local function side(title, text)
    local body = text and html.escape(text) or "(inlined, merged or absent)"
    return ("<div><b>%s</b><pre>%s</pre></div>"):format(title, body)
  end
  for _, change in ipairs(lists.slice(explanation.functions, 1, MOST_LISTED)) do
    local name = change.name
    if (before[name] or after[name]) and not shown[name] then
      local row = '<details><summary>%s: %d to %d</summary><div class="sides">%s%s</div></details>'
      table.insert(
        lines,
        row:format(
          html.escape(change.demangled or name),
          change.before,
          change.after,
          side("Before", before[name]),
          side("After", after[name])
        )
      )
    end
    shown[name] = true
  end
  return lines[1] and lists.join({ "<h2>Assembly</h2>" }, lines) or {}
end

---@param explanation lope.Explanation
---@return string
return function(explanation)
  local largest = lists.sort_by(lists.join(explanation.functions), function(change)
    return -math.max(change.before, change.after)
  end)
  local pictures = explanation.parts[1] and { "<h2>Where the bytes are</h2>", bars(explanation.parts) } or {}
  if largest[1] then
    pictures = lists.join(pictures, { "<h2>The largest functions</h2>", bars(lists.slice(largest, 1, MOST_BARS)) })
  end
  local tables = lists.map(explanation:tables(math.huge), html.table)
  table.insert(tables, 1, table.remove(tables)) -- The settings come before the long lists.
  return html.page(
    "Why it is smaller",
    STYLE,
    lists.join(html.paragraphs(explanation:remarks()), pictures, tables, assembly(explanation))
  )
end
