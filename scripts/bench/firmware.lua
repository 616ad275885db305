--- Whole projects, tuned through their own builds. Each figure is of the whole flash.
local common = require("bench.common")
local fs = require("lope.util.fs")
local generated_firmware = require("lib.generated_firmware")
local json = require("lope.util.json")
local lope = require("lope")
local process = require("lope.process")

local measures = {}

--- Tunes a folder afresh. `lope` in the command is the one that is being measured.
---@param folder string
---@param build string
---@param image string
---@param seconds number
---@return number ratio The flash of its own build ÷ that of the tuned one.
local function tune(folder, build, image, seconds)
  os.remove(folder .. "/lope-tuning.json")
  local argv =
    { common.lope, "tune", "--json", "--seed", "1", "--time", tostring(seconds), "--build", build, "--image", image }
  local path = ("PATH=%s:%s"):format(fs.folder(common.lope), os.getenv("PATH"))
  local started = lope.clock()
  local result = json.decode(process.output(argv, { directory = folder, environment = { path }, timeout = 3600 }))
  local ratio = result.baseline / result.best
  print(
    ("  %s: %d / %d bytes = %.4f, in %.0f s"):format(
      fs.name(folder),
      result.baseline,
      result.best,
      ratio,
      lope.clock() - started
    )
  )
  return ratio
end

function measures.project(options)
  if not (options.project and options.build and options.output) then
    return print("  skipped: give --project, --build and --output")
  end
  local scratch <close> = fs.scratch()
  local copy = scratch.path .. "/" .. fs.name(assert(require("lope.core").real_path(options.project)))
  process.output({ "cp", "-a", options.project .. "/.", copy })
  tune(copy, options.build, options.output, 4 * options.seconds)
end

--- How much of the gain is left when the same time must do for ten times as many units.
measures["many-units"] = function(options)
  local scratch <close> = fs.scratch()
  local saved = {}
  for i, count in ipairs({ 50, 500 }) do
    local folder = fs.make_folder(("%s/%d-units"):format(scratch.path, count))
    generated_firmware.write(folder, count)
    saved[i] = 1 - 1 / tune(folder, "make -s -B -j2 LAUNCHER='lope cc'", "fw.elf", 4 * options.seconds)
  end
  print(("  the share that 500 units save / that of 50: %.2f"):format(saved[2] / saved[1]))
end

return measures
