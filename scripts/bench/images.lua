--- Linked images against the best ordinary build.
--- An image is a folder whose Makefile takes TOOLCHAIN, LTO and LAUNCHER, and has the target `run`.
local common = require("bench.common")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local object = require("lope.object")
local process = require("lope.process")
local text = require("lope.util.text")

local measures = {}

local EXAMPLE = common.folder .. "/../examples/firmware"

--- A copy of an image's folder, in which everything is built.
---@class bench.Image
---@field name string
---@field folder string

---@return bench.Image[]
local function copy_images(options, scratch)
  if not options.image[1] then
    fs.write(scratch .. "/Makefile", ("include %s/Makefile\n"):format(EXAMPLE))
    return { { name = "firmware", folder = scratch } }
  end
  return lists.map(options.image, function(path)
    process.output({ "cp", "-r", path, scratch })
    return { name = fs.name(path), folder = scratch .. "/" .. fs.name(path) }
  end)
end

---@return string[]
local function make(toolchain, lto, launcher)
  return { "make", "-s", "-B", "TOOLCHAIN=" .. toolchain, "LTO=" .. lto, "LAUNCHER=" .. (launcher or "") }
end

--- Builds an image, and gives its bytes of flash.
---@param image bench.Image
---@return integer bytes
---@return string file
local function build(image, command)
  process.output(command, { directory = image.folder })
  local file = assert(lists.find(fs.list(image.folder), function(name)
    return name:find("%.elf$")
  end))
  return object.read(fs.read(image.folder .. "/" .. file)).size, file
end

--- The bytes of the tuned image.
---@param image bench.Image
---@return integer
local function tune(image, toolchain, lto, seconds, ...)
  local command = make(toolchain, lto, text.quote(common.lope) .. " cc")
  local _, file = build(image, make(toolchain, lto))
  local arguments = { "--build", text.command(command), "--image", file, "--seed", "1", "--time", tostring(seconds) }
  process.output(lists.join({ common.lope, "tune" }, arguments, { ... }), { directory = image.folder })
  local bytes = build(image, command)
  os.remove(image.folder .. "/lope-tuning.json")
  return bytes
end

---@param image bench.Image
---@return integer
local function best_ordinary(image)
  local sizes = {}
  for _, toolchain in ipairs({ "gcc", "clang" }) do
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
      best / tune(image, "clang", "-flto", seconds, "--measure", "make -s run", "--limit", "ticks=+1%"),
      build(image, make("gcc", "-flto")) / tune(image, "gcc", "-flto", seconds),
      build(image, make("clang", "")) / tune(image, "clang", "", seconds)
  end)
end

measures["image-time"] = function(options)
  local scratch <close> = fs.scratch()
  local budgets = { options.seconds / 8, options.seconds / 2, options.seconds * 4 }
  common.table(copy_images(options, scratch.path), lists.map(budgets, tostring), function(image)
    local best = best_ordinary(image)
    return table.unpack(lists.map(budgets, function(seconds)
      return best / tune(image, "clang", "-flto", seconds)
    end))
  end)
end

return measures
