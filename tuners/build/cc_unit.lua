--- `lope cc` for a compilation: builds one unit by its entry in a tuning file.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local labels = require("lope.build.labels")
local lists = require("lope.util.lists")
local process = require("lope.process")
local realise = require("lope.build.realise")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")
local tuning_paths = require("lope.build.tuning_paths")

--- A compilation, and what a tuning file has for it.
---@class lope.UnitJob
---@field command lope.Command
---@field compiler lope.KnownCompiler
---@field path string The tuning file's.
---@field root string
---@field entry lope.TunedUnit
---@field label lope.ObjectLabel
---@field private taken table<string, { [1]: string? }> Its digests so far.
local UnitJob = {}
UnitJob.__index = UnitJob

--- One of the unit's digests, in the format of an entry.
---@private
---@param kind "flags"|"code"
---@param entry lope.TunedUnit
---@return string?
function UnitJob:digest(kind, entry)
  local name = entry.output and kind or "first_" .. kind
  self.taken[name] = self.taken[name] or { digests[name](self.command, self.root) }
  return self.taken[name][1]
end

--- Narrows the entries to those that match best. Several are left where boards or images share the unit.
---@private
---@param entries lope.TunedUnit[]
---@return lope.TunedUnit[]
function UnitJob:closest(entries)
  local parsed = self.command
  local output = command.output_from(parsed, self.root)
  local tests = {
    function(entry)
      return entry.compiler == self.compiler.version
    end,
    function(entry)
      return entry.flags == self:digest("flags", entry)
    end,
    function(entry)
      return entry.source == self:digest("code", entry)
    end,
    function(entry)
      return entry.output == output
    end,
    function(entry)
      return entry.image
    end,
  }
  for _, test in ipairs(tests) do
    if not entries[2] then
      break -- A digest may cost a run of the preprocessor.
    end
    local passing = lists.filter(entries, test)
    entries = passing[1] and passing or entries
  end
  return entries
end

--- Finds a unit in the first tuning file that knows it. A source outside the project may be in a new
--- temporary folder each time, so it is also known by its name alone.
---@param parsed lope.Command
---@return lope.UnitJob?
function UnitJob.find(parsed)
  local folders = { fs.folder(fs.absolute(parsed.source, parsed.directory)), parsed.directory }
  for _, path in ipairs(tuning_paths.find(folders)) do
    local root = tuning_paths.root_of(path)
    local file = command.source_from(parsed, root)
    local named = tuning_file.units_named(path, fs.name(file))
    local entries = lists.filter(named, function(entry)
      return entry.file == file
    end)
    if not entries[1] then
      entries = lists.filter(named, function(entry)
        return entry.file == "*/" .. fs.name(file)
      end)
    end
    local compiler = entries[1] and compilers.identify(parsed)
    if compiler then
      local self =
        setmetatable({ command = parsed, compiler = compiler, path = path, root = root, taken = {} }, UnitJob)
      entries = self:closest(entries)
      self.entry, self.label = entries[1], { command = parsed, file = file, images = lists.pluck(entries, "image") }
      return self
    end
  end
end

--- Fails if the compiler or the flags have changed so much that the settings cannot be used at all.
---@private
function UnitJob:require_fit()
  local parsed, entry = self.command, self.entry
  local is_linked = entry.role ~= nil or (self.compiler.family == "gcc" and entry.image ~= nil)
  local flag = compiler_flags.untunable_in(parsed.flags)
  if entry.compiler ~= self.compiler.version then
    errors.fail(
      "its settings are stale, as the compiler has changed from %s to %s",
      entry.compiler,
      self.compiler.version
    )
  elseif entry.level and entry.level ~= command.level(parsed) then
    errors.fail("its settings are stale, as its flags have changed from %s to %s", entry.level, command.level(parsed))
  elseif flag and entry.role ~= "apart" then
    errors.fail("it is built with %s", flag)
  elseif command.uses_lto(parsed.flags) and not is_linked then
    errors.fail("it is built with -flto, and was tuned without")
  elseif entry.role == "merged" and not command.uses_lto(parsed.flags) then
    errors.fail("it is built without -flto, and was tuned with")
  end
end

--- What has changed since the unit was tuned; nil if nothing has that matters to its code.
---@private
---@return string?
function UnitJob:change()
  local entry = self.entry
  self.label.digest = self:digest("flags", entry) .. " " .. tostring(self:digest("code", entry))
  if self:digest("code", entry) ~= entry.source then
    return "its source or a header has changed"
  end
  return self:digest("flags", entry) ~= entry.flags and "its flags have changed" or nil
end

--- The flags for a unit that is not what was tuned: less those that it now rules out, and audited.
---@private
---@return string[]
function UnitJob:audited_flags()
  local parsed = self.command
  local function compile(flags)
    return command.compile(parsed, lists.join(flags, { "-fno-lto", "-g0" }))
  end
  local freestanding = require("lope.safety.audit").is_freestanding(parsed.flags)
  local options = { freestanding = freestanding, is_linked_next = self.entry.image ~= nil }
  local auditor = require("lope.safety.auditor").new(compile(parsed.flags), options)
  local hazards = require("lope.build.edit_flags").hazards(auditor:listing(), { parsed }, self.entry)
  local flags = realise.flags(parsed, self.entry, hazards)
  local fault = auditor:fault(compile(flags))
  if fault then
    errors.fail("the audit refuses it, as %s", fault)
  end
  return flags
end

--- Builds the object, or fails with the reason why the entry cannot be used.
---@return lope.ProcessResult? result Nil where the user's own command is to run.
function UnitJob:build()
  local parsed, entry = self.command, self.entry
  if entry.role ~= "kept" then
    self:require_fit()
  end
  if entry.role == "kept" or entry.image and realise.is_unchanged(parsed, entry) then
    return nil
  end
  local is_chosen = compiler_flags.find(parsed.flags, { "%-f[no-]*color", "%-f[no-]*diagnostics%-color" })
  local colour = text.has_colour(io.stderr) and not is_chosen and { "-fdiagnostics-color" } or {}
  local scratch <close> = fs.scratch()
  local has_back_end = realise.has_back_end(parsed, entry) and entry.edits ~= nil
  local function compile(flags)
    if has_back_end then
      return require("lope.build.clang_unit").front_end(parsed, scratch.path, colour)
    end
    local argv = lists.join(parsed.prefix, command.argv(parsed, lists.join(flags, colour)))
    local result = process.run(argv, { output_limit = 1 << 28 })
    result.stderr = compilers.without_pass_notes(result.stderr)
    return result
  end

  -- The unit has seldom changed, so it is compiled while that is found out.
  local change, result
  process.map({
    function()
      change = self:change()
    end,
    function()
      result = compile(realise.flags(parsed, entry))
    end,
  }, function(action)
    action()
  end, 2)
  if not result.ok then
    return nil
  elseif change and not entry.output then
    errors.fail("its settings are stale, as %s", change)
  elseif has_back_end then
    require("lope.build.clang_unit").back_end(parsed, scratch.path, entry.edits, change ~= nil, entry)
  elseif change and (entry.role == "flags" or self.compiler.family == "gcc") then
    os.remove(parsed.output)
    result = compile(self:audited_flags())
  end
  self.label.change = entry.role ~= "apart" and change or nil -- Such a unit has no settings that could be stale.
  if change and not entry.image then
    result.stderr = result.stderr .. ("lope: %s: %s; %s\n"):format(text.printable(parsed.source), change, labels.STALE)
  end
  return result.ok and result or nil
end

--- The dependency file that the compilation writes, if any.
---@param parsed lope.Command
---@return string?
local function dependency_file(parsed)
  local path = compiler_flags.find(parsed.flags, { "%-MM?D$" }) and parsed.output:gsub("%.[^./]*$", "") .. ".d"
  for _, group in ipairs(compiler_flags.group(parsed.flags)) do
    if group[1] == "-MF" then
      path = group[2] or path
    else
      path = group[1]:match("^%-Wp,%-MM?D,([^,]+)") or group[1]:match("^%-MF(.+)") or path
    end
  end
  return path or nil
end

--- Labels the object for its image's link. It also adds the tuning file to the dependency file, so that the
--- build makes the object again when the settings change.
function UnitJob:finish()
  local parsed = self.command
  local bytes = fs.read(parsed.output)
  -- An untuned object needs no digest, unless the link is still to generate its code with the image's settings.
  if self.label.is_own and command.uses_lto(parsed.flags) then
    self:change()
  end
  labels.put(core.hash(bytes), self.label)
  local path = dependency_file(parsed)
  local rules = path and fs.kind(path) == "file" and fs.read(path)
  local ending = rules and rules:find("[^\\]\n")
  if path and rules and ending and fs.name(self.path) == tuning_file.NAME then
    local name = command.relative(self.path, "/", core.real_path(parsed.directory) or parsed.directory)
    name = name:gsub("[ #]", "\\%0"):gsub("%$", "$$")
    -- With a rule of its own the file may be deleted. An older Kbuild's fixdep ends a name only at a space.
    fs.write(path, ("%s \\\n %s %s%s:\n"):format(rules:sub(1, ending), name, rules:sub(ending + 1), name))
  end
end

return UnitJob
