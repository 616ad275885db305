--- Saved states, in CompilerGym's CSV.
local check = require("lope.util.check")
local csv = require("lope.util.csv")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local rebuild = require("lope.rebuild")
local text = require("lope.util.text")

local states = {}

local COLUMNS = { "benchmark", "reward", "walltime", "commandline" }
local DELIMITERS = { ",", ";", "\t", "|" }
local MOST_TITLE_LINES = 50

--- States as the text of a file.
---@param list lope.State[]
---@param header boolean?
---@return string
function states.format(list, header)
  local lines = { header and csv.line(COLUMNS) or "" }
  for _, state in ipairs(list) do
    local fields = { benchmark = "string", reward = "number?", walltime = "number?", commandline = "string" }
    for _, name in ipairs(COLUMNS) do
      local fault = check.fault(state[name], fields[name])
      if fault then
        errors.misuse("a state's %s %s", name, fault)
      end
    end
    local reward, walltime = state.reward and text.float(state.reward) or "", text.float(state.walltime or 0)
    lines[#lines + 1] = csv.line({ state.benchmark, reward, walltime, state.commandline })
  end
  return table.concat(lines)
end

---@class lope.StateWriter
---@field private file file*
---@field private name string
---@field private header boolean Still to be written.
---@field private flush boolean?
local Writer = {}
Writer.__index = Writer

--- Opens a file for states. The header goes before the first row, unless the file has rows already.
---@param target string|file* A path, "-" or an open file.
---@param options { header: boolean?, flush: boolean?, append: boolean? }?
---@return lope.StateWriter
function states.writer(target, options)
  options = options or {}
  check.fields(options, { header = "boolean?", flush = "boolean?", append = "boolean?" }, "lope.states.writer")
  local file = target ---@type any
  if target == "-" then
    file = io.stdout
  elseif type(target) == "string" then
    file = fs.open(target, options.append and "ab" or "wb")
  end
  local header = options.header ~= false and not (options.append and (file:seek("end") or 0) > 0)
  return setmetatable({ file = file, name = tostring(target), header = header, flush = options.flush }, Writer)
end

---@private
function Writer:check(ok, why)
  if not ok then
    errors.fail("cannot write '%s': %s", self.name, why)
  end
end

---@param state lope.State
---@param options { flush: boolean? }?
function Writer:write(state, options)
  self:check(self.file:write(states.format({ state }, self.header)))
  self.header = false
  if self.flush or (options or {}).flush then
    self:check(self.file:flush())
  end
end

function Writer:close()
  if self.file == io.stdout then
    self:check(self.file:flush())
  elseif io.type(self.file) == "file" then
    self:check(self.file:close())
  end
end
Writer.__close = Writer.close

local function clean(field)
  return text.trim((field:gsub("\194\160", " ")))
end

--- Where each column is, if these fields are a header. A header that lacks a column is an error.
local function columns_of(fields, fail)
  local found, count = {}, 0
  for i, field in ipairs(fields) do
    local name = clean(field):lower():gsub("[%s_-]", "")
    if lists.index(COLUMNS)[name] then
      if found[name] then
        fail("two columns are called '%s'", name)
      end
      found[name], count = i, count + 1
    end
  end
  for _, name in ipairs(count >= 2 and COLUMNS or {}) do
    if not found[name] then
      fail("the header has no '%s' column", name)
    end
  end
  return count >= 2 and found or nil
end

--- The last word of a row that a spreadsheet's user adds under the data.
local SUMMARIES = lists.index({ "total", "totals", "subtotal", "sum", "average", "mean", "geomean", "median" })

local function is_blank(fields)
  return clean(table.concat(fields)) == ""
end

--- Finds the header, which may come after some lines of title, and the delimiter that it uses. In a file without a
--- header, the delimiter is the first that divides a row into four fields.
---@return string delimiter
---@return table<string, integer>? columns
---@return integer line That of the header, or 0.
---@return integer width
local function find_layout(contents, fail_at)
  local headless
  for _, delimiter in ipairs(DELIMITERS) do
    for line, fields in csv.records(contents, delimiter) do
      local columns = fields and columns_of(fields, fail_at(line))
      if columns then
        return delimiter, columns, line, #fields
      elseif line > MOST_TITLE_LINES then
        break
      end
      headless = headless or fields and #fields == #COLUMNS and not is_blank(fields) and delimiter
    end
  end
  return headless or ",", nil, 0, #COLUMNS
end

--- The decimal marks that a file's numbers have shown so far. One file may use a comma or a point, but not both.
---@class lope.DecimalMarks
---@field sure table<string, boolean> Those in a number that can be read in only one way.
---@field doubtful table<string, function> Those in a number such as 1,234. The function reports the first such number.

---@param marks lope.DecimalMarks
---@param fail fun(format: string, ...)
local function read_number(field, column, marks, fail)
  local written = field:gsub("^\226\136\146", "-")
  local point, comma = written:find(".", 1, true), written:find(",", 1, true)
  local mark = point and "." or comma and ","
  if point and comma then -- The later one is the decimal mark, and the other groups thousands.
    mark = point > comma and "." or ","
    local whole = written:match("^[-+]?([^" .. mark .. "]*)")
    local grouped = whole:gsub("[.,]%d%d%d", ""):find("^%d%d?%d?$")
    written = grouped and written:gsub(mark == "." and "," or "%.", "") or ""
  end
  written = written:gsub(",", ".")
  local value = written:find("^[-+]?[%d.]+[eE]?[-+]?%d*$") and tonumber(written)
  if not value or math.abs(value) == math.huge then
    fail("the %s '%s' is not a number", column, field)
  elseif mark and not field:find("^[-+]?[1-9]%d?%d?[.,]%d%d%d$") then
    marks.sure[mark] = true
  elseif mark and not marks.doubtful[mark] then
    marks.doubtful[mark] = function()
      fail("the %s '%s' is ambiguous: is '%s' a decimal mark or does it group thousands?", column, field, mark)
    end
  end
  return value + 0.0
end

--- Refuses a doubtful number, unless the rest of the file shows that its mark is the decimal one. Where nothing
--- speaks against it, a point is taken to be decimal, and so is a comma in a file that semicolons divide.
---@param marks lope.DecimalMarks
---@param delimiter string
local function check_marks(marks, delimiter)
  for mark, other in pairs({ [","] = ".", ["."] = "," }) do
    local is_usual = (mark == "." or delimiter == ";") and not marks.doubtful[other]
    local is_decimal = (marks.sure[mark] or is_usual) and not marks.sure[other]
    if marks.doubtful[mark] and not is_decimal then
      marks.doubtful[mark]()
    end
  end
end

--- Reads the text of a states file.
---@param bytes string
---@param name string? For messages.
---@return lope.State[]? states
---@return string? message
function states.parse(bytes, name)
  return errors.protect(function()
    local function fail_at(line)
      return function(format, ...)
        errors.fail("%s:%d: %s", name or "states", line, text.printable(format:format(...)):sub(1, 300))
      end
    end
    local contents = text.decode(bytes)
    if contents:find("\0", 1, true) then
      fail_at(1)("this is not a text file; save it as CSV")
    end
    local delimiter, columns, header_line, width = find_layout(contents, fail_at)
    local list, marks = {}, { sure = {}, doubtful = {} }
    for line, fields in csv.records(contents, delimiter) do
      local fail = fail_at(line)
      if line > header_line and not (fields and (is_blank(fields) or columns_of(fields, fail))) then
        if not fields then
          fail("a quoted field is never closed, or has text after its closing quote")
        end
        local row = {}
        for i, column in ipairs(COLUMNS) do
          local field = fields[columns and columns[column] or i]
          if not field then
            fail("the row has %d of %d fields, and so no %s", #fields, width, column)
          end
          row[column] = clean(field)
        end
        if not is_blank(lists.slice(fields, width + 1)) then
          fail("the row has %d fields where %d are expected; quote a field that holds '%s'", #fields, width, delimiter)
        end
        if row.benchmark == "" then
          fail("the benchmark is empty")
        elseif row.commandline == "" and SUMMARIES[row.benchmark:lower():match("^[%a ]-(%a+):?$")] then
          fail("the row '%s' is a summary and not a state; delete it", row.benchmark)
        end
        row.reward = row.reward ~= "" and read_number(row.reward, "reward", marks, fail) or nil
        row.walltime = row.walltime ~= "" and read_number(row.walltime, "walltime", marks, fail) or 0.0
        if row.walltime < 0 then
          fail("the walltime is negative")
        end
        list[#list + 1] = row
      end
    end
    check_marks(marks, delimiter)
    return list
  end)
end

--- Reads a states file.
---@param source string A path, "-" for standard input, or an http or https URL.
---@return lope.State[]? states
---@return string? message
function states.read(source)
  return errors.protect(function()
    local bytes
    if source:find("^https?://") then
      local scratch <close> = fs.scratch()
      require("lope.datasets.download").fetch({ source }, nil, scratch.path .. "/states.csv")
      bytes = fs.read(scratch.path .. "/states.csv")
    else
      bytes = source == "-" and io.read("a") or fs.read(source)
    end
    return states.parse(bytes, source)
  end)
end

--- What the comment of a state's command line says; nil for a bare line of actions.
states.rebuild = rebuild.read

--- A command line that ends with the comment of rebuild.lua, for a state that an objective scores.
---@param env lope.Env
---@param configuration lope.Configuration?
---@param actions string[]? Where there is no configuration.
---@param objective string?
---@param commands string? What builds it.
---@return string
function states.commented(env, configuration, actions, objective, commands)
  return rebuild.line(env, commands, {
    objective = objective or env.compiler.objectives[1],
    candidate = configuration or actions and json.array(lists.join(actions)),
  })
end

return states
