--- Checks that no edit breaks the programs of spec/data/hazards: forces each edit on each of them,
--- singly and in random groups, and runs the result. A failure is shrunk to its cause.
---
---   build/lope scripts/hazards.lua                                  every hazard on its targets
---   build/lope scripts/hazards.lua --fraction 0.05 --groups 4       a quick slice
---   build/lope scripts/hazards.lua --env gcc --hazard own_memcpy
---   build/lope scripts/hazards.lua --linked lto                     through the image environment
---
--- It fails if an object runs wrongly and the audit does not stop it, or if a case cannot be tried.
--- The host must be x86-64. Beside the packages of `scripts/setup test`, it needs qemu-system-arm,
--- qemu-system-misc, gcc-arm-none-eabi, gcc-riscv64-unknown-elf, g++-aarch64-linux-gnu and
--- g++-arm-linux-gnueabihf.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local argparse = require("argparse")
local hazards = require("lib.hazards")
local lists = require("lope.util.lists")
local lope = require("lope")
local text = require("lope.util.text")

local function integer(word)
  return math.tointeger(tonumber(word))
end

local parser = argparse("scripts/hazards.lua", "Forces every edit on every hazard, and runs the result.")
parser:option("--env", "The environment.", "llvm"):choices({ "llvm", "clang", "gcc" })
parser:option("--linked", "Edits the linked image, built without LTO or with clang's."):choices({ "plain", "lto" })
parser:option("--hazard", "Only these hazards, with commas between.")
parser:option("--target", "Only these targets, with commas between.")
parser:option("--seed", "Seeds the groups and the fraction.", "1", integer)
parser:option("--groups", "Random groups for each hazard on each target.", "16", integer)
parser:option("--fraction", "The share of the single edits to take.", "1", tonumber)
parser:option("--edits", "Takes only the single edits that match one of these globs."):count("*")
parser:option("--jobs", "Builds and runs at once.", tostring(require("lope.core").cores()), integer)
parser:flag("--verbose", "Prints the counts of each case.")
local options = parser:parse(arg)
if options.linked == "lto" and options.env == "gcc" then
  parser:error("the hazards are linked by lld, which cannot run gcc's LTO")
end

---@param env lope.Env
---@param case hazards.Case
---@return hazards.Candidate[]
local function choose_candidates(env, case)
  -- Each case has a stream of its own, so that a filter does not change what it is given.
  local seed = options.seed
  for _, byte in ipairs({ case.name:byte(1, -1) }) do
    seed = seed * 31 + byte
  end
  local random = lope.random(seed)
  local groups = hazards.groups(env, random, options.groups)
  local singles = lists.filter(random:shuffled(hazards.singles(env)), function(candidate)
    return not options.edits[1] or text.matches_glob(tostring((next(candidate))), options.edits)
  end)
  local taken = lists.slice(singles, 1, math.ceil(#singles * options.fraction))
  return lists.join({ env.parameters:configuration() }, taken, groups)
end

local function show_counts(counts)
  local line = "%d candidates, %d distinct objects run, %d not built, %d stopped by the audit, %d wrong"
  return line:format(counts.candidates, counts.run, counts.not_built, counts.stopped, counts.wrong)
end

local known, cases = pcall(hazards.cases, options)
if not known then
  parser:error(cases)
elseif #cases == 0 then
  parser:error("none of those hazards runs on those targets in that environment")
end

local totals, skipped = { candidates = 0, run = 0, not_built = 0, stopped = 0, wrong = 0 }, 0
for _, case in ipairs(cases) do
  local missing, started = hazards.missing(case), lope.clock()
  if missing then
    skipped = skipped + 1
    print(("skipped  %s: %s is not installed"):format(case.name, missing))
  else
    local report = hazards.force(case, function(env)
      return choose_candidates(env, case)
    end, options.jobs)
    io.write(hazards.describe(report))
    if report.untuned then
      print(("untuned  %s: %s"):format(case.name, report.untuned))
    end
    if options.verbose then
      print(("%s: %s, in %.1f s"):format(case.name, show_counts(report), lope.clock() - started))
    end
    for name, total in pairs(totals) do
      totals[name] = total + report[name]
    end
  end
  io.stdout:flush()
end
print(show_counts(totals))
os.exit(totals.wrong == 0 and skipped == 0)
