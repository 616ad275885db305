--- Checks the image tuner on generated builds: weak symbols, archives, tables, linker scripts, LTO and
--- so on. It tunes each, builds it again through `lope cc`, and compares the result with the untuned one.
---
---   build/lope scripts/links.lua --count 500                 the builds of the seeds 1 to 500
---   build/lope scripts/links.lua --seed 17 --keep builds     one build, which stays in builds/17
---
--- It fails if a tuned image differs, or if tuning fails. The host must be x86-64 Linux.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local argparse = require("argparse")
local fs = require("lope.util.fs")
local links = require("lib.links")
local lists = require("lope.util.lists")
local plan = require("lib.links_plan")

local function integer(word)
  return math.tointeger(tonumber(word))
end

local parser = argparse("scripts/links.lua", "Tunes generated builds, and compares each with its untuned image.")
parser:option("--seed", "That of the first build. Each later one has the next.", "1", integer)
parser:option("--count", "How many builds.", "1", integer)
parser:option("--keep", "Keeps each build in this folder, under its seed, in place of any that is there.")
local options = parser:parse(arg)

local tallies, wrong = {}, 0
for seed = options.seed, options.seed + options.count - 1 do
  local folder = options.keep and fs.absolute(("%s/%d"):format(options.keep, seed))
  local report = links.try(seed, folder)
  print(links.describe(report))
  io.stdout:flush()
  local key = ("%s: %s"):format(plan.toolchain(report.plan), report.way)
  local tally = tallies[key] or { builds = 0, smaller = 0 }
  tallies[key] = { builds = tally.builds + 1, smaller = tally.smaller + (report.has_gained and 1 or 0) }
  wrong = wrong + (report.fault and 1 or 0)
end
for _, key in ipairs(lists.keys(tallies)) do
  print(("%-32s %4d builds, %4d smaller"):format(key, tallies[key].builds, tallies[key].smaller))
end
print(("%d builds, %d wrong"):format(options.count, wrong))
os.exit(wrong == 0)
