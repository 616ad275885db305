--- Delimited text as spreadsheets write it.
local lpeg = require("lpeg")

local csv = {}

local grammars = {}

--- One record and the position after it. A quote counts only at the start of a field.
local function record(delimiter)
  if not grammars[delimiter] then
    local P, S = lpeg.P, lpeg.S
    local space, newline = S(delimiter == "\t" and " " or " \t") ^ 0, P("\r\n") + S("\r\n")
    local quoted = space * '"' * lpeg.Cs((1 - P('"') + P('""') / '"') ^ 0) * '"' * space
    local field = quoted + lpeg.C(-(space * '"') * (1 - S(delimiter .. "\r\n")) ^ 0)
    grammars[delimiter] = lpeg.Ct(field * (delimiter * field) ^ 0) * (newline + -1) * lpeg.Cp()
  end
  return grammars[delimiter]
end

--- Iterates over records: the line on which each starts, and its fields. A record with a stray
--- quote has no fields, and the next starts on the following line.
---@param contents string
---@param delimiter string
---@return fun(): integer?, string[]?
function csv.records(contents, delimiter)
  local position, line = 1, 1
  return function()
    if position <= #contents then
      local fields, after = record(delimiter):match(contents, position)
      after = after or contents:match("^[^\r\n]*\r?\n?()", position)
      local first = line
      line = line + select(2, contents:sub(position, after - 1):gsub("\r\n", "\n"):gsub("[\r\n]", ""))
      position = after
      return first, fields
    end
  end
end

--- One line, with quotes only where they are needed.
---@param fields string[]
---@return string
function csv.line(fields)
  local written = {}
  for i, field in ipairs(fields) do
    written[i] = field:find('[,"\r\n]') and '"' .. field:gsub('"', '""') .. '"' or field
  end
  return table.concat(written, ",") .. "\n"
end

--- Text that a spreadsheet will show rather than compute.
---@param value string
---@return string
function csv.inert(value)
  return (value:find("^%s*[=+@-]") or value:find("^[\t\r]")) and "'" .. value or value
end

return csv
