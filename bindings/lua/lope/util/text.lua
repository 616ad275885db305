--- Text in and out: encodings, shell words, numbers and tables.
local core = require("lope.core")
local errors = require("lope.util.errors")

local text = {}

--- A file as an editor may have saved it, as UTF-8 with no byte order mark.
---@param bytes string
---@return string
function text.decode(bytes)
  if bytes:find("^\xFF\xFE") or bytes:find("^\xFE\xFF") then
    return errors.expect(core.from_utf16(bytes), "the file starts as UTF-16 does, but is not valid UTF-16")
  elseif bytes:sub(1, 2):find("\0") then
    errors.fail("the file starts with a zero byte; if it is UTF-16, save it as UTF-8 or with a byte order mark")
  end
  return (bytes:gsub("^\xEF\xBB\xBF", ""))
end

---@param value string
---@return string
function text.trim(value)
  local first = value:find("%S")
  return first and value:match("^.*%S", first) or ""
end

---@param value string
---@return string[]
function text.words(value)
  local words = {}
  for word in value:gmatch("%S+") do
    words[#words + 1] = word
  end
  return words
end

--- The lines that are not empty.
---@param value string
---@return string[]
function text.lines(value)
  local lines = {}
  for line in value:gmatch("[^\n]+") do
    table.insert(lines, line)
  end
  return lines
end

--- The Lua pattern that matches just this text.
---@param value string
---@return string
function text.pattern(value)
  return (value:gsub("%p", "%%%0"))
end

--- Whether any of some Lua patterns is found in the text.
---@param value string
---@param patterns string[]
---@return boolean
function text.has_any(value, patterns)
  for _, pattern in ipairs(patterns) do
    if value:find(pattern) then
      return true
    end
  end
  return false
end

--- Whether any of the globs matches the whole text.
---@param value string
---@param globs string[]
---@return boolean
function text.matches_glob(value, globs)
  for _, glob in ipairs(globs) do
    if core.glob_matches(glob, value) then
      return true
    end
  end
  return false
end

--- One word for a POSIX shell.
---@param word string
---@return string
function text.quote(word)
  if word:find("^[A-Za-z0-9_@%%+=:,./-]+$") then
    return word
  end
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param words string[]
---@return string
function text.command(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = text.quote(word)
  end
  return table.concat(quoted, " ")
end

--- Splits a command into words by the shell's rules for quotes and backslashes. It expands nothing.
---@param line string
---@return string[]? words
---@return string? message
function text.split_command(line)
  local words, parts, quote, at = {}, nil, nil, 1
  local function end_word()
    if parts then
      table.insert(words, table.concat(parts))
    end
    parts = nil
  end
  while at <= #line do
    local piece = line:match(quote == "'" and "^[^']+" or "^[^%s'\"\\]+", at) or line:sub(at, at)
    at = at + #piece
    if piece == quote then
      quote, piece = nil, ""
    elseif not quote and (piece == "'" or piece == '"') then
      quote, piece = piece, ""
    elseif piece == "\\" and quote ~= "'" and (not quote or line:find('^["\\$`\n]', at)) then
      piece, at = line:sub(at, at):gsub("\n", ""), at + 1
    elseif not quote and piece:find("^%s") then
      end_word()
      piece = nil
    end
    if piece then
      parts = parts or {}
      parts[#parts + 1] = piece
    end
  end
  if quote then
    return nil, ("a %s quote is never closed"):format(quote == "'" and "single" or "double")
  end
  end_word()
  return words
end

--- `string.format` for one number, with a point whatever the locale.
---@param format string
---@param value number
---@return string
function text.number(format, value)
  return (format:format(value):gsub(",", "."))
end

--- The shortest text that reads back as this float, as Python writes it.
---@param value number
---@return string
function text.float(value)
  if value ~= value or math.abs(value) == math.huge then
    return value ~= value and "nan" or value > 0 and "inf" or "-inf"
  end
  local written
  for digits = 0, 16 do
    written = text.number("%." .. digits .. "e", value)
    if tonumber(written) == value + 0.0 then
      local exponent = tonumber(written:match("e(.*)"))
      if exponent >= -4 and exponent < 16 then
        return text.number("%." .. math.max(digits - exponent, 1) .. "f", value)
      end
      break
    end
  end
  return written
end

--- Any bytes as text that JSON can carry.
---@param bytes string
---@return string
function text.to_hex(bytes)
  return (bytes:gsub(".", function(character)
    return ("%02x"):format(character:byte())
  end))
end

---@param digits string
---@return string
function text.from_hex(digits)
  return (digits:gsub("%x%x", function(pair)
    return string.char(tonumber(pair, 16))
  end))
end

--- Somebody else's text, made safe for a terminal and for one line.
---@param value string
---@return string
function text.printable(value)
  return (value:gsub("[\0-\31\127]", " "))
end

--- Whether to colour what goes to this file.
---@param file file*
---@return boolean
function text.has_colour(file)
  return core.terminal_width(file) ~= nil and (os.getenv("NO_COLOR") or "") == "" and os.getenv("TERM") ~= "dumb"
end

local colours = { bold = 1, red = 31, green = 32, cyan = 36 }

--- Coloured if standard output takes colour.
---@param colour "bold"|"red"|"green"|"cyan"
---@param value string
---@return string
function text.paint(colour, value)
  return text.has_colour(io.stdout) and ("\27[%dm%s\27[0m"):format(colours[colour], value) or value
end

local function width(cell)
  return utf8.len(cell) or #cell
end

--- Rows in columns.
---@param rows any[][]
---@param alignment string? "l" or "r" for each column; left by default.
---@return string
function text.columns(rows, alignment)
  local widths, cells, lines = {}, {}, {}
  for r, row in ipairs(rows) do
    cells[r] = {}
    for c, cell in ipairs(row) do
      cells[r][c] = text.printable(tostring(cell))
      widths[c] = math.max(widths[c] or 0, width(cells[r][c]))
    end
  end
  for r, row in ipairs(cells) do
    for c, cell in ipairs(row) do
      local padding = (" "):rep(widths[c] - width(cell))
      row[c] = (alignment or ""):sub(c, c) == "r" and padding .. cell or cell .. padding
    end
    lines[r] = table.concat(row, "  "):match("^.*%S") or ""
  end
  return table.concat(lines, "\n")
end

--- Words in lines of at most 100 columns.
---@param words string[]
---@param indent string
---@return string
function text.wrap(words, indent)
  local lines = {}
  for _, word in ipairs(words) do
    if #lines > 0 and #lines[#lines] + #word < 100 then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      lines[#lines + 1] = indent .. word
    end
  end
  return table.concat(lines, "\n")
end

--- Compiles a user's Lua source. Bytecode is refused.
---@param source string
---@param name string
---@param globals table?
---@return function
function text.load(source, name, globals)
  local code = text.decode(source):gsub("^#[^\n]*", "")
  return errors.expect(load(code, "@" .. name, "t", globals or _G))
end

--- "a", "a or b", "a, b or c".
---@param words string[]
---@return string
function text.either(words)
  if #words < 2 then
    return words[1] or ""
  end
  return table.concat(words, ", ", 1, #words - 1) .. " or " .. words[#words]
end

--- "1 job", "2 jobs".
---@param count integer
---@param noun string
---@return string
function text.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

return text
