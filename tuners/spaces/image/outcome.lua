--- What the user is told of a tuned image: the fields that its result has beyond those of any search.
local advice = require("lope.image.advice")
local compilers = require("lope.toolchains.compilers")
local json = require("lope.util.json")
local levels = require("lope.build.levels")
local lists = require("lope.util.lists")
local sizes = require("lope.build.sizes")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")
local untuned = require("lope.image.untuned")

---@class lope.ImageSummary
---@field path string
---@field image string
---@field build string
---@field baseline number Of the objective, as is `best`.
---@field best number
---@field flash { baseline: integer, best: integer }
---@field ordinary integer? What the user's build gives at the level for size, if it is at another.
---@field ram { baseline: integer, best: integer }
---@field regions table<string, lope.RegionUse>
---@field baseline_regions table<string, lope.RegionUse>
---@field over { baseline: table<string, integer>, best: table<string, integer> } Beyond a region's size or limit.
---@field bounds table<string, integer> The limits on regions.
---@field way "merged"|"link"|"units"|"none"
---@field method string The way, in words.
---@field checked string
---@field measurements lope.Measurement[]
---@field breach string? The result overflows a region, or breaks a limit.
---@field largest { name: string, bytes: integer }[]? What could be cut, if it does.
---@field untuned lope.Untuned[]
---@field advice lope.AllAdvice
---@field notes string[]

local outcome = {}

local MOST_LARGEST, MOST_PADDINGS = 8, 3

--- A search with fewer trials than this has hardly begun.
local FEWEST_TRIALS = 30

local METHODS = {
  merged = "the merged module, function by function",
  link = "flags, with your own LTO link",
  units = "each unit by itself",
  none = "nothing is tuned",
}

--- The largest functions and data that an image stores.
---@param read lope.ReadImage
---@param is_ram boolean The largest in RAM instead.
---@return { name: string, bytes: integer }[]
local function largest_of(read, is_ram)
  local found, seen = {}, {}
  for _, symbol in ipairs(read.layout.symbols) do
    local section = read.layout.sections[symbol.section]
    local is_counted = section and section[is_ram and "is_writable" or "contents"]
    if is_counted and symbol.size > 0 and not seen[symbol.address] then
      seen[symbol.address] = true
      table.insert(found, { name = symbol.name, bytes = symbol.size })
    end
  end
  lists.sort_by(found, function(thing)
    return -thing.bytes
  end)
  return lists.slice(found, 1, MOST_LARGEST)
end

---@param delivery lope.Delivery
---@param delivered lope.Delivered?
---@return string
local function describe_check(delivery, delivered)
  local blind_spot = delivery.image.baseline.auditor:blind_spot()
  local audited = blind_spot
    and ("the audit is not whole, as %s, so the edits that rely on it are withheld"):format(blind_spot)
  if not delivered then
    return delivery.own and "the image is the build's own" or "there is no image"
  elseif not delivery.check then
    return (audited or "the audit passes") .. "; not tested, as no --check command was given"
  elseif not delivered.program then
    return (audited or "the audit passes") .. "; not tested, as the image does not fit"
  elseif delivered.is_replaced then
    return (audited or "the audit passes") .. "; not checked, as the command rebuilt the image without lope cc"
  end
  local passed = audited and audited .. "; the check passes" or "the audit and the check pass"
  return passed .. (delivery.own and "" or "; --check could not be run on your own build, which does not link")
end

--- Says so where padding hides a gain: in a region that overflows, or outside any region, where it counts.
---@param image lope.Image
---@param built lope.BuiltImage
---@return string?
local function padding_note(image, built)
  local has_gained = built.sizes.flash < image.baseline.sizes.flash
  local hiding = lists.filter(sizes.padding(built.image, image.baseline.regions), function(padding)
    if padding.region then
      return built.image.overflows[padding.region]
    end
    return not has_gained and not image.baseline.regions[1]
  end)
  if not hiding[1] then
    return nil
  end
  local places = lists.map(lists.slice(hiding, 1, MOST_PADDINGS), function(padding)
    return ("%s %s"):format(text.count(padding.bytes, "byte"), padding.place)
  end)
  local line = "padding grows as the code before it shrinks, so the image gets smaller only in steps: %s"
  local remedy = hiding[1].region and "" or "; with a MEMORY region in the linker script, Lope counts it as free"
  return line:format(table.concat(places, ", ")) .. remedy
end

---@param delivery lope.Delivery
---@param delivered lope.Delivered?
---@return string[]
local function notes_of(delivery, delivered)
  local image, remembered = delivery.image, delivery.project.remembered
  local notes = lists.join(image.reasons, delivery.notes)
  if delivered and not remembered.objective then
    local chosen = delivered.configuration["-O"] or (delivered.entries.image.edits or {})["-O"]
    notes[#notes + 1] = levels.remark(image.prevailing, chosen and "-O" .. chosen or compilers.LEVELS[image.family])
  end
  if delivered and delivered.others[1] then
    local line = "%s shares tuned units with this image, so it has changed too; it passes the same audit"
    table.insert(notes, line:format(table.concat(delivered.others, ", ")))
  end
  if image.family == "other clang" then
    local line = "your clang is %s, so it is tuned through its flags; the clang of %s would gain more"
    table.insert(notes, line:format(image.compiler.version, compilers.our_version()))
  end
  local lasting = {}
  for option, values in pairs({
    ["--objective"] = { remembered.objective },
    ["--keep"] = remembered.keep,
    ["--without"] = remembered.without,
    ["--limit"] = remembered.limits,
  }) do
    for _, value in ipairs(delivered and values or {}) do
      table.insert(lasting, option .. " " .. text.quote(value))
    end
  end
  table.sort(lasting)
  notes[#notes + 1] = lasting[1] and ("%s remembers %s"):format(tuning_file.NAME, table.concat(lasting, " ")) or nil
  return notes
end

---@param delivery lope.Delivery
---@param room lope.Room
---@param delivered lope.Delivered?
---@return lope.ImageSummary
function outcome.of(delivery, room, delivered)
  local image, limits = delivery.image, delivery.limits
  local built, before = delivered and delivered.built or image:build({}), image.baseline.sizes
  local program, faulty, ordinary = delivery.own, {}, nil
  if delivered then
    program, faulty = delivered.program, delivered.faulty or {}
    if not delivery.project.remembered.objective then
      ordinary = advice.ordinary(image, faulty)
    end
  end
  local over = room:excesses(built.sizes)
  local region, breach = lists.keys(over)[1], nil
  local measurements = limits and program and limits:report(program) or {}
  for _, each in ipairs(not delivery.own and measurements or {}) do
    each.baseline, each.low, each.high = nil, nil, nil
  end
  if region then
    breach = ("%s is still %s over"):format(region, text.count(over[region], "byte"))
  elseif limits and not delivered then
    breach = limits:baseline_breach() or nil
  end
  return {
    path = tuning_file.NAME,
    image = delivery.project.name,
    build = delivery.project.build,
    baseline = before.flash,
    best = built.sizes.flash,
    flash = { baseline = before.flash, best = built.sizes.flash },
    ordinary = ordinary,
    ram = { baseline = before.ram, best = built.sizes.ram },
    regions = built.sizes.regions,
    baseline_regions = before.regions,
    over = { baseline = room:excesses(before), best = over },
    bounds = room.bounds,
    way = image.way and image.way.name or "none",
    method = METHODS[image.way and image.way.name or "none"],
    checked = describe_check(delivery, delivered),
    measurements = json.array(measurements),
    breach = breach,
    largest = region and json.array(largest_of(built.image, region ~= before.main and region:lower() ~= "flash")),
    untuned = untuned(image, built.image, faulty),
    notes = lists.join({ padding_note(image, built) }, notes_of(delivery, delivered)),
  }
end

--- Says what a search has lacked, if it has ended too soon or found nothing.
---@param search lope.Search
---@param delivered lope.Delivered?
---@param options table
---@param better string The word for a candidate that costs less.
---@return string[]
function outcome.of_search(search, delivered, options, better)
  local image = search.env.compiler.project.image
  if not image.way or require("lope.core").signal() then
    return {}
  elseif options.time and search.evaluations < FEWEST_TRIALS and search.probes == 0 then
    local trial = math.max(options.time / math.max(search.evaluations, 1), image.graph.seconds / search.env.jobs)
    local line = "the time allowed only %s; a search of this build needs about --time %d"
    return { line:format(text.count(search.evaluations, "candidate"), math.ceil(trial * FEWEST_TRIALS)) }
  elseif not delivered and search.best.cost >= search.objective.baseline then
    local line = "none of %s was both safe and %s; a longer %s may find one"
    return { line:format(text.count(search.evaluations, "candidate"), better, options.time and "--time" or "--evals") }
  end
  return {}
end

return outcome
