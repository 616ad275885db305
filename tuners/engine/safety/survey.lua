--- Finds a file's hazards in its machine code, for the compilers whose IR Lope does not read.
local audit = require("lope.safety.audit")
local compiler_flags = require("lope.compiler_flags")
local control = require("lope.safety.control")
local listing = require("lope.safety.listing")
local lists = require("lope.util.lists")
local needs = require("lope.safety.needs")
local process = require("lope.process")
local rounding = require("lope.safety.rounding")
local text = require("lope.util.text")
local zoning = require("lope.safety.zoning")

local survey = {}

--- What a function that has one of these does depends on whether it shares a frame with another.
local FRAME_WORDS = text.words("__builtin_return_address __builtin_frame_address no_stack_protector no-stack-protector")

local LOOP_ROUTINES = lists.index(text.words("memcpy memmove memset memcmp strlen"))

--- The hazards that only instructions show. Where those cannot be read, each may be there.
local SHOWN_BY_INSTRUCTIONS =
  text.words("tail_loops fixed_inlining placed handlers guarded own_library mergeable unshielded fusable")

--- The functions of an image that run outside its main region, or in a section of their own.
---@param image string Its bytes.
---@param regions lope.Region[]? The linker script's.
---@return table<string, boolean> names Their symbols, and the names that those have in the source.
function survey.placed(image, regions)
  local names = {}
  for routine in pairs(zoning.placed(listing.read(image), regions)) do
    for _, symbol in ipairs(routine.body.symbols) do
      names[symbol.name], names[listing.original(symbol.name)] = true, true
    end
  end
  return names
end

---@param baseline lope.Listing Of an object or of a linked image.
---@param assembly string? The same code as the compiler writes it, where that can be had.
---@param benchmark { flags: string[], sources: string[] }
---@param keep string[] Globs for sources and functions.
---@param placed table<string, any>? What `survey.placed` gives for the image that this code goes into.
---@return lope.Hazards
function survey.hazards(baseline, assembly, benchmark, keep, placed)
  local hazards = rounding.hazards(baseline, benchmark.flags)
  for _, symbol in ipairs(baseline.symbols) do
    if symbol.name:find("^__%l+_chk$") then
      hazards.fortified = "it could drop a check of a buffer's size, such as " .. symbol.name
    end
  end
  for _, hazard in ipairs(baseline.blind_spot and SHOWN_BY_INSTRUCTIONS or {}) do
    hazards[hazard] = baseline.blind_spot
  end
  local exits, places = control.open_exits(baseline), zoning.placed(baseline)
  for _, routine in ipairs(baseline.routines) do
    local name = routine.name
    if exits[routine].jump > 0 and name ~= "main" then
      hazards.tail_loops = name .. " may need its tail calls to keep the stack flat"
    end
    local is_named = lists.any(routine.body.symbols, function(symbol)
      return placed and (placed[symbol.name] or placed[listing.original(symbol.name)])
    end)
    if places[routine] or is_named then
      hazards.placed = ("%s is in %s"):format(name, places[routine] or "a special region of the image")
      hazards.fixed_inlining, hazards.handlers = hazards.placed, hazards.placed
      if baseline.blind_spot then -- Any flag might make it call a helper.
        hazards.kept_whole = ("%s, and %s"):format(hazards.placed, baseline.blind_spot)
      end
    end
    if control.is_handler(routine) then
      hazards.handlers = name .. " is a handler"
    end
    if routine.guard or baseline.by_name.__x86_return_thunk then
      hazards.guarded = "the code has landing pads or guarded returns"
    end
    if LOOP_ROUTINES[name] or audit.is_freestanding(benchmark.flags) then
      hazards.own_library = "it may define memcpy or memset"
    end
    if text.matches_glob(name, keep) then
      hazards.kept_whole = name .. " is named by --keep, and flags change a whole file"
    end
  end
  for _, source in ipairs(benchmark.sources) do
    if needs.keeps_source(keep, source) then
      hazards.kept_whole = source .. " is named by --keep"
    end
  end
  -- Compilers mark inline assembly with a comment: "APP", or gcc's line number on some targets.
  if not assembly or assembly:find("[#@/]APP\n") or assembly:find('\n[#@/ ]+%d+ "[^\n]*" 1\n') then
    hazards.assembly = "it may hold inline assembly"
  end
  hazards.volatile_blocks = "it may copy a volatile structure, which its machine code does not show"
  return hazards
end

--- Why the inlining of a source must stay as it is, for a reason that its machine code does not show.
---@param unit { compiler: string, flags: string[], source: string, directory: string? }
---@return string? why
---@return string? text The source, preprocessed.
function survey.fixed_inlining(unit)
  local flags = compiler_flags.without(compiler_flags.without_precompiled(unit.flags), compiler_flags.side_files)
  local argv = lists.join({ unit.compiler }, flags, { "-w", "-E", "-P", unit.source })
  local preprocessed = process.run(argv, { directory = unit.directory, output_limit = 1 << 30 })
  if not preprocessed.ok then
    return ("%s could not be preprocessed to see how it uses its frames"):format(unit.source)
  end
  for _, word in ipairs(FRAME_WORDS) do
    if preprocessed.stdout:find(word, 1, true) then
      return ("%s uses %s"):format(unit.source, word), preprocessed.stdout
    end
  end
  return nil, preprocessed.stdout
end

return survey
