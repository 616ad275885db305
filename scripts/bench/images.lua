--- Linked images against the best ordinary build.
--- An image is a folder whose Makefile takes TOOLCHAIN, LTO and LAUNCHER, and has the target `run`.
--- Its size leaves out the section .library, where a linker script may gather the prebuilt C library.
local common = require("bench.common")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local text = require("lope.util.text")

local measures = {}

local EXAMPLE = common.folder .. "/../examples/firmware"

local WITHIN_LIMITS = { "--measure", "make -s run", "--limit", "ticks=+1%", "--limit", "stack=+0%" }
local FOR_SPEED = { "--measure", "make -s run", "--objective", "ticks", "--limit", "flash=+0%" }

local PLOT = [[
set terminal svg size 640,320 noenhanced font 'sans-serif,13' background 'white'
set logscale x
set xtics (%s) nomirror
set ytics nomirror
set border 3
set key outside right top
set xlabel 'seconds of search'
set ylabel 'best ordinary size / tuned size'
plot %s
%s
]]

--- A copy of an image's folder, in which everything is built.
---@class bench.Image
---@field name string
---@field folder string
---@field home string The LOPE_HOME of its searches.
---@field library integer? The bytes of .library in its first build.

---@return bench.Image[]
local function copy_images(options, scratch)
  if not options.image[1] then
    fs.write(scratch .. "/Makefile", ("include %s/Makefile\n"):format(EXAMPLE))
    return { { name = "firmware", folder = scratch, home = scratch .. "/home" } }
  end
  return lists.map(options.image, function(path)
    process.output({ "cp", "-r", path, scratch })
    return { name = fs.name(path), folder = scratch .. "/" .. fs.name(path), home = scratch .. "/home" }
  end)
end

---@return string[]
local function make(toolchain, lto, launcher)
  return { "make", "-s", "-B", "TOOLCHAIN=" .. toolchain, "LTO=" .. lto, "LAUNCHER=" .. (launcher or "") }
end

--- Where and how an image's commands run.
---@param image bench.Image
local function options_of(image)
  return { directory = image.folder, environment = { "LOPE_HOME=" .. image.home, "LOPE_MEMORY=on" } }
end

--- Builds an image, and gives its bytes of flash.
---@param image bench.Image
---@return integer bytes
---@return string file
local function build(image, command)
  process.output(command, options_of(image))
  local file = assert(lists.find(fs.list(image.folder), function(name)
    return name:find("%.elf$")
  end))
  local read = object.read(fs.read(image.folder .. "/" .. file))
  local library = lists.find(read.sections, function(section)
    return section.name == ".library"
  end)
  image.library = image.library or library and #library.contents or 0
  return read.size - image.library, file
end

--- The bytes of the tuned image. The search goes on from the folder's tuning file and its cache.
---@param image bench.Image
---@return integer
local function tune_on(image, toolchain, lto, seconds, ...)
  local command = make(toolchain, lto, text.quote(common.lope) .. " cc")
  local _, file = build(image, make(toolchain, lto))
  local arguments = { "--build", text.command(command), "--image", file, "--seed", "1", "--time", tostring(seconds) }
  process.output(lists.join({ common.lope, "tune" }, arguments, { ... }), options_of(image))
  return (build(image, command))
end

--- The same, from nothing.
---@param image bench.Image
---@return integer
local function tune(image, ...)
  os.remove(image.folder .. "/lope-tuning.json")
  fs.remove(image.home)
  return tune_on(image, ...)
end

---@param image bench.Image
---@return integer
local function best_ordinary(image)
  local sizes = {}
  for _, toolchain in ipairs({ "clang", "gcc" }) do
    table.insert(sizes, (build(image, make(toolchain, ""))))
    table.insert(sizes, (build(image, make(toolchain, "-flto"))))
  end
  return math.min(table.unpack(sizes))
end

function measures.images(options)
  local scratch <close> = fs.scratch()
  local headings = { "best / tuned", "best / within limits", "gcc's own / tuned", "own without LTO / tuned" }
  common.table(copy_images(options, scratch.path), headings, function(image)
    local best, seconds = best_ordinary(image), 4 * options.seconds
    return best / tune(image, "clang", "-flto", seconds),
      best / tune(image, "clang", "-flto", seconds, table.unpack(WITHIN_LIMITS)),
      build(image, make("gcc", "-flto")) / tune(image, "gcc", "-flto", seconds),
      build(image, make("clang", "")) / tune(image, "clang", "", seconds)
  end)
end

--- Each image's own ticks ÷ those of the fastest build that takes no more flash.
measures["image-ticks"] = function(options)
  local scratch <close> = fs.scratch()
  common.table(copy_images(options, scratch.path), { "own ticks / tuned", "own bytes / tuned" }, function(image)
    local function ticks()
      return tonumber(process.output({ "make", "-s", "run" }, options_of(image)):match("ticks (%d+)"))
    end
    local own_bytes = build(image, make("clang", "-flto"))
    local own_ticks = ticks()
    local bytes = tune(image, "clang", "-flto", 4 * options.seconds, table.unpack(FOR_SPEED))
    return own_ticks / ticks(), own_bytes / bytes
  end)
end

--- Draws each image's ratio against the seconds of its search.
---@param path string Of an SVG file.
---@param budgets number[]
---@param curves { name: string, ratios: number[] }[]
local function plot(path, budgets, curves)
  local series, points = {}, {}
  for i, curve in ipairs(curves) do
    series[i] = ("'-' with linespoints pt 7 lw 2 title '%s'"):format((curve.name:gsub("[^%w_-]", "")))
    for b, seconds in ipairs(budgets) do
      table.insert(points, ("%g %.4f"):format(seconds, curve.ratios[b]))
    end
    table.insert(points, "e")
  end
  local script = PLOT:format(table.concat(budgets, ","), table.concat(series, ", "), table.concat(points, "\n"))
  fs.write(path, process.output({ "gnuplot" }, { input = script }))
end

measures["image-time"] = function(options)
  local scratch <close> = fs.scratch()
  local budgets, curves = { options.seconds // 6, options.seconds // 2, options.seconds * 4 }, {}
  common.table(copy_images(options, scratch.path), lists.map(budgets, tostring), function(image)
    local best = best_ordinary(image)
    local ratios = lists.map(budgets, function(seconds)
      return best / tune(image, "clang", "-flto", seconds)
    end)
    table.insert(curves, { name = image.name, ratios = ratios })
    return table.unpack(ratios)
  end)
  if options.plot then
    plot(options.plot, budgets, curves)
  end
end

--- Two searches, the second of which goes on from the first, against one of twice the time.
measures["two-searches"] = function(options)
  local scratch <close> = fs.scratch()
  common.table(copy_images(options, scratch.path), { "first", "second", "one long" }, function(image)
    local best, seconds = best_ordinary(image), 2 * options.seconds
    local first = tune(image, "clang", "-flto", seconds)
    local second = tune_on(image, "clang", "-flto", seconds)
    return best / first, best / second, best / tune(image, "clang", "-flto", 2 * seconds)
  end)
end

--- Tunes, edits the sources, and tunes again for a tenth of the time.
function measures.retune(options)
  if not (options.edit and options.image[1]) then
    return print("  skipped: give --image and --edit")
  end
  local scratch <close> = fs.scratch()
  common.table(copy_images(options, scratch.path), { "first", "edited", "tuned again" }, function(image)
    local seconds = 4 * options.seconds
    local first = best_ordinary(image) / tune(image, "clang", "-flto", seconds)
    process.output({ "sh", "-c", options.edit }, { directory = image.folder })
    local best = best_ordinary(image)
    local edited = build(image, make("clang", "-flto", text.quote(common.lope) .. " cc"))
    return first, best / edited, best / tune_on(image, "clang", "-flto", seconds / 10)
  end)
end

return measures
