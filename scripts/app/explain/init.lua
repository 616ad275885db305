--- lope.explain: where a result's bytes are, where they were saved, and what each setting is worth.
local Progress = require("lope.util.progress")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local object = require("lope.object")
local pieces = require("lope.explain.pieces")
local process = require("lope.process")
local text = require("lope.util.text")
local tools = require("lope.llvm.tools")

---@class lope.Change
---@field name string
---@field before integer
---@field after integer
---@field file string? Of a function, its source.
---@field demangled string? Of a function of C++, its name as the source has it.

---@class lope.Setting
---@field name string
---@field value any
---@field bytes number? What is lost without it, in the result's unit. Nil where it was not measured.
---@field description string?
---@field position integer? Of an action, in its sequence.

---@class lope.Explanation
---@field name string
---@field unit string
---@field baseline number
---@field best number
---@field parts lope.Change[] Code, unwind tables and data.
---@field functions lope.Change[] The greatest saving first.
---@field files lope.Change[]
---@field settings lope.Setting[] The most valuable first.
---@field notes string[]
---@field pieces lope.Piece[] Internal.
local Explanation = {}
Explanation.__index = Explanation

local FORMAT = 1
local DEFAULT_SECONDS = 120
local MOST_ROWS, LONGEST_NAME = 15, 70

---@param changes table<string, lope.Change>
---@param name string
---@param side "before"|"after"
---@param bytes integer
---@return lope.Change
local function tally(changes, name, side, bytes)
  changes[name] = changes[name] or { name = name, before = 0, after = 0 }
  changes[name][side] = changes[name][side] + bytes
  return changes[name]
end

---@param changes table<string, lope.Change>
---@return lope.Change[]
local function by_saving(changes)
  local list = lists.values(changes)
  return json.array(lists.sort_by(list, function(change)
    return change.after - change.before
  end))
end

---@param functions lope.Change[]
local function demangle(functions)
  local mangled = lists.filter(functions, function(change)
    return change.name:find("^_Z[%w_]+$")
  end)
  if mangled[1] then
    local input = table.concat(lists.pluck(mangled, "name"), "\n") .. "\n"
    local names =
      text.lines(process.output({ tools.find("llvm-cxxfilt") }, { input = input, output_limit = 1 << 28 }))
    for i, change in ipairs(mangled) do
      change.demangled = names[i]
    end
  end
end

---@private
function Explanation:count_bytes()
  local parts, functions, files = {}, {}, {}
  for _, piece in ipairs(self.pieces) do
    for i, side in ipairs({ "before", "after" }) do
      local read, sizes = piece[side] and object.read(piece[side]), {}
      for part, bytes in pairs(read and object.split(read) or {}) do
        tally(parts, part, side, bytes)
      end
      for name, both in pairs(not read and piece.functions or {}) do
        sizes[name] = both[i]
      end
      for symbol, bytes in pairs(read and read.functions or sizes) do
        local name = pieces.function_of(symbol)
        local file = piece.sources[name] or (name == pieces.OUTLINED and name or piece.elsewhere)
        tally(functions, #self.pieces > 1 and name .. "\0" .. file or name, side, bytes).file = file
        tally(files, file, side, bytes)
      end
    end
  end
  for _, change in pairs(functions) do
    change.name = change.name:match("^[^\0]*")
  end
  self.parts = json.array(lists.gather({ "code", "unwind", "data" }, function(part)
    return parts[part]
  end))
  self.functions, self.files = by_saving(functions), by_saving(files)
  demangle(self.functions)
end

--- Measures the settings. One that several units have is listed once, with the sum of its worth.
---@private
---@param options { time: number?, progress: boolean? }
function Explanation:weigh_settings(options)
  local progress <close> = options.progress and Progress.new("explain") or nil
  local deadline, found, unmeasured = core.clock() + (options.time or DEFAULT_SECONDS), {}, 0
  for _, piece in ipairs(self.pieces) do
    local function goes_on()
      if progress then
        progress:update(nil, "building without each setting: %s", text.printable(piece.name))
      end
      return core.clock() < deadline
    end
    for _, setting in ipairs(piece.weigh(goes_on)) do
      local key = setting.position and tostring(setting.position) or setting.name .. "=" .. tostring(setting.value)
      if found[key] and setting.bytes then
        setting.bytes = setting.bytes + (found[key].bytes or 0)
      end
      found[key], unmeasured = setting, unmeasured + (setting.bytes and 0 or 1)
    end
  end
  self.settings = json.array(lists.sort_by(lists.values(found), function(setting)
    return -(setting.bytes or -1)
  end))
  if unmeasured > 0 and core.clock() >= deadline then
    table.insert(self.notes, ("%s not measured in the time; raise --time"):format(text.count(unmeasured, "setting")))
  end
end

---@param path string A folder of `lope tune`, or a tuning file.
---@param options { time: number?, jobs: integer?, trust: boolean?, progress: boolean? }?
---@return lope.Explanation
function Explanation.new(path, options)
  options = options or {}
  check.fields(
    options,
    { time = "positive?", jobs = "count?", trust = "boolean?", progress = "boolean?" },
    "lope.explain"
  )
  if fs.kind(path) == "directory" and not fs.kind(path .. "/result.json") and fs.kind(path .. "/lope-tuning.json") then
    path = path .. "/lope-tuning.json"
  elseif not fs.kind(path) then
    errors.fail("cannot read '%s': No such file or directory", path)
  end
  local is_result = fs.kind(path) == "directory" or fs.name(path) == "result.json"
  local list = (is_result and pieces.of_result or pieces.of_tuning)(path, options)
  local self = setmetatable({ pieces = list, baseline = 0, best = 0, unit = list[1].unit, notes = {} }, Explanation)
  self.name = #list == 1 and list[1].name or path
  for _, piece in ipairs(list) do
    self.baseline, self.best = self.baseline + piece.baseline, self.best + piece.best
    if piece.note and not lists.index(self.notes)[piece.note] then
      table.insert(self.notes, piece.note)
    end
  end
  self:count_bytes()
  self:weigh_settings(options)
  return self
end

--- A setting as one would type it.
---@param setting lope.Setting
---@return string
local function shown(setting)
  local value = require("lope.parameters").show(setting.value)
  return (setting.value == nil or setting.value == true) and setting.name or setting.name .. "=" .. value
end

---@param change lope.Change
---@return string
local function label_of(change)
  if change.name == "unwind" then
    return "unwind tables"
  elseif change.demangled and #change.demangled > LONGEST_NAME then
    return change.demangled:sub(1, LONGEST_NAME - 3) .. "..."
  end
  return change.demangled or change.name
end

--- The tables, as text and HTML both show them. Internal.
---@param most number Rows in each.
---@return lope.ShownTable[]
function Explanation:tables(most)
  local function of_changes(title, heading, changes)
    local rows, rest = { { heading, "before", "after", "saved" } }, nil
    for i, change in ipairs(changes) do
      if i > most and #changes > most + 1 then
        rest = rest or { name = text.count(#changes - most, "other"), before = 0, after = 0 }
        rest.before, rest.after = rest.before + change.before, rest.after + change.after
      else
        table.insert(rows, { label_of(change), change.before, change.after, change.before - change.after })
      end
    end
    rows[#rows + 1] = rest and { rest.name, rest.before, rest.after, rest.before - rest.after }
    return rows[2] and { title = title, alignment = "lrrr", rows = rows }
  end
  local settings = { { self.unit == "" and "worth" or self.unit, "setting", "what it does" } }
  for _, setting in ipairs(lists.slice(self.settings, 1, math.min(3 * most, #self.settings))) do
    local worth = setting.bytes and text.number("%.10g", setting.bytes) or "?"
    table.insert(settings, { worth, shown(setting), setting.description or "" })
  end
  return lists.join(
    { of_changes("Bytes of code and data", "", self.parts) },
    { of_changes("Bytes by source file", "file", self.files) },
    { of_changes("Bytes by function", "function", self.functions) },
    { settings[2] and { title = "Lost without each setting", alignment = "rll", rows = settings } }
  )
end

--- What a reader must know before the tables. Internal.
---@return string[]
function Explanation:remarks()
  local saved = self.baseline ~= 0 and 100 * (self.baseline - self.best) / self.baseline or 0
  local line = text.number("%.10g", self.baseline) .. " -> " .. text.number("%.10g", self.best) .. " " .. self.unit
  local overlap = self.settings[2]
    and "Settings help and hinder each other, so their worths need not add up to the saving."
  local unwind = lists.any(self.parts, function(part)
    return part.name == "unwind" and part.before > 0
  end) and "A function's bytes take in its entry in .eh_frame, if it has one."
  local headline = ("%s: %s, %.1f%% less"):format(self.name, text.trim(line), saved)
  return lists.join({ headline }, { overlap }, { unwind or nil }, self.notes)
end

function Explanation:__tostring()
  local sections = { table.concat(lists.map(self:remarks(), text.printable), "\n") }
  for _, each in ipairs(self:tables(MOST_ROWS)) do
    local body = text.columns(each.rows, each.alignment)
    if each.alignment == "rll" then -- A sentence does not fit beside a long name.
      body = table.concat(
        lists.map(lists.slice(each.rows, 2), function(row)
          local sentence = row[3] ~= "" and "\n" .. text.wrap(text.words(row[3]), (" "):rep(10)) or ""
          return ("%6s  %s%s"):format(row[1], text.printable(row[2]), sentence)
        end),
        "\n"
      )
      local hidden = #self.settings - #each.rows + 1
      body = body .. (hidden > 0 and ("\n        and %d more; --json and --html have all"):format(hidden) or "")
    end
    table.insert(sections, text.paint("bold", each.title) .. "\n" .. body)
  end
  return table.concat(sections, "\n\n")
end

---@return string
function Explanation:json()
  local plain = lists.merge(self, { format = FORMAT, notes = json.array(self.notes) })
  plain.pieces = nil
  return json.pretty(plain)
end

--- One page that needs no other file.
---@return string
function Explanation:html()
  return require("lope.explain.page")(self)
end

return Explanation
