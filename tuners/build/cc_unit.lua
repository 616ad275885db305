--- Compiles one unit by its recipe in a tuning file.
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local compilers = require("lope.toolchains.compilers")
local core = require("lope.core")
local digests = require("lope.build.digests")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local process = require("lope.process")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")

local apply = {}

--- A unit's entries in the first tuning file that has any.
---@param parsed lope.Command
---@return lope.TunedUnit[]
---@return string root That file's folder.
function apply.entries(parsed)
  local folders = { fs.folder(fs.absolute(parsed.source, parsed.directory)), parsed.directory }
  for _, path in ipairs(tuning_file.find(folders)) do
    local root = core.real_path(fs.folder(path)) or fs.folder(path)
    local entries = tuning_file.entries(path, "units", command.relative(parsed.source, parsed.directory, root))
    if entries[1] then
      return entries, root
    end
  end
  return {}, "/"
end

--- The entries that pass a test, or all of them if none does.
---@param entries lope.TunedUnit[]
---@param field string
---@param value fun(entry: lope.TunedUnit): any
---@return lope.TunedUnit[]
local function prefer(entries, field, value)
  local matching = #entries > 1 and lists.filter(entries, function(entry)
    return entry[field] == value(entry)
  end) or {}
  return matching[1] and matching or entries
end

--- The digests of a command, each taken when it is first asked for, in the format of an entry.
---@param parsed lope.Command
---@param root string
---@return fun(entry: lope.TunedUnit): string flags
---@return fun(entry: lope.TunedUnit): string? code
local function digests_of(parsed, root)
  local taken = {}
  local function digest(name)
    taken[name] = taken[name] or { digests[name](parsed, root) }
    return taken[name][1]
  end
  return function(entry)
    return digest(entry.output and "flags" or "first_flags")
  end, function(entry)
    return digest(entry.output and "code" or "first_code")
  end
end

--- Asks for colour where the compiler's messages will be passed on to a terminal.
---@param flags string[]
---@return string[]
function apply.colour(flags)
  local is_chosen = compiler_flags.find(flags, { "%-f[no-]*color", "%-f[no-]*diagnostics%-color" })
  return text.has_colour(io.stderr) and not is_chosen and { "-fdiagnostics-color" } or {}
end

--- The flags of a unit whose recipe is nothing more than flags.
---@param parsed lope.Command
---@param entry lope.TunedUnit
---@param family string
---@param is_changed boolean
---@return string[]
local function flags_for(parsed, entry, family, is_changed)
  if entry.role == "apart" then
    return lists.join(parsed.flags, { "-fno-lto" })
  elseif family == "gcc" and is_changed then
    return require("lope.build.gcc_unit").audited_flags(parsed, entry.edits or {})
  elseif family == "gcc" then
    return require("lope.build.gcc_unit").flags(parsed, entry.edits or {}, parsed.flags)
  end
  local flags = compiler_flags.without(compiler_flags.without_precompiled(parsed.flags), compiler_flags.levels)
  local merging = entry.role == "merged" and { "-flto=full", "-Xclang", "-disable-llvm-passes" } or {}
  return lists.join(flags, { "-Oz" }, merging)
end

--- Fails unless a recipe can be used at all.
---@param parsed lope.Command
---@param entry lope.TunedUnit
---@param compiler lope.KnownCompiler
local function require_fit(parsed, entry, compiler)
  local is_linked = entry.role ~= nil or (compiler.family == "gcc" and entry.image ~= nil)
  local flag = compiler_flags.untunable_in(parsed.flags)
  if entry.compiler ~= compiler.version then
    errors.fail("it is stale, as the compiler has changed from %s to %s", entry.compiler, compiler.version)
  elseif entry.level and entry.level ~= command.level(parsed) then
    errors.fail("it is stale, as its flags have changed from %s to %s", entry.level, command.level(parsed))
  elseif flag then
    errors.fail("it is built with %s", flag)
  elseif command.uses_lto(parsed.flags) and not is_linked then
    errors.fail("it is built with -flto, and was tuned without")
  elseif entry.role == "merged" and not command.uses_lto(parsed.flags) then
    errors.fail("it is built without -flto, and was tuned with")
  end
end

--- Builds the object, or fails with the reason why the recipe cannot be used.
---@param parsed lope.Command
---@param entries lope.TunedUnit[]
---@param root string
---@return string? diagnostics Nil where the compiler itself is to run.
function apply.build(parsed, entries, root)
  local compiler, flags_digest, code_digest = compilers.identify(parsed), digests_of(parsed, root)
  if not compiler then
    return nil
  end
  entries = prefer(entries, "compiler", function()
    return compiler.version
  end)
  entries = prefer(prefer(entries, "flags", flags_digest), "source", code_digest)
  local entry = prefer(entries, "output", function()
    return command.relative(parsed.output, parsed.directory, root)
  end)[1]
  if entry.role == "kept" then
    return nil
  end
  require_fit(parsed, entry, compiler)

  local scratch <close> = fs.scratch()
  local has_back_end = compiler.family == "clang" and entry.edits ~= nil
  local function compile(is_changed)
    if has_back_end then
      return require("lope.build.clang_unit").front_end(parsed, scratch.path, apply.colour(parsed.flags))
    end
    local flags = lists.join(flags_for(parsed, entry, compiler.family, is_changed), apply.colour(parsed.flags))
    return process.run(lists.join(parsed.prefix, command.argv(parsed, flags)), { output_limit = 1 << 28 })
  end
  -- gcc writes the user's object itself, so it must be known beforehand whether that needs the audit.
  local is_early = compiler.family == "clang" and entry.output ~= nil
  local result = process.map({ code_digest, is_early and compile or nil }, function(action)
    return action(action == code_digest and entry)
  end, 2)[2]
  if not code_digest(entry) then
    return nil
  end

  local change = code_digest(entry) ~= entry.source and "its source or a header has changed"
    or flags_digest(entry) ~= entry.flags and "its flags have changed"
  if change and not entry.output then
    errors.fail("it is stale, as %s", change)
  end
  result = result or compile(change ~= false)
  if not result.ok then
    return nil
  elseif has_back_end then
    require("lope.build.clang_unit").back_end(parsed, scratch.path, entry.edits, change ~= false)
  end
  io.stdout:write(result.stdout)
  if change and entry.role ~= "apart" then
    local line = "lope: %s: %s; its recipe is stale, and still applies under the audit\n"
    return result.stderr .. line:format(text.printable(parsed.source), change)
  end
  return result.stderr
end

return apply
