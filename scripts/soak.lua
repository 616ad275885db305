--- Takes random steps while another process kills workers at random, and checks that no result is
--- wrong, memory stays flat, and no process or scratch file is left.
---
---   build/lope scripts/soak.lua [STEPS]
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local common = require("bench.common")
local core = require("lope.core")
local fs = require("lope.util.fs")
local lope = require("lope")
local process = require("lope.process")

local steps, EPISODE = tonumber(arg[1] or "1000000"), 100

--- Kills one of its parent's workers at a time, and prints that worker's id.
local KILLER = [[
  while sleep 0.$(shuf -i 100-999 -n 1); do
    for pid in $(cat /proc/$PPID/task/*/children | tr ' ' '\n' | shuf); do
      if [ "$(cat /proc/$pid/comm 2>/dev/null)" = lope-worker ]; then kill -s KILL $pid && echo $pid; break; fi
    done
  done]]

local function walk()
  local killer <close> = assert(process.spawn({ "sh", "-c", KILLER }, { interactive = true }))
  local benchmark = lope.datasets.get("starter-v0"):benchmark("checksum"):with({ "-g" })
  local env <close> = lope.make("llvm", { benchmark = benchmark, observation_space = "IrInstructionCount", jobs = 1 })
  local judge <close> = lope.make("llvm", { benchmark = benchmark, jobs = 2 }) -- It shares no worker or cache.
  local failed, lost, wrong, early = 0, 0, 0, ""
  env:seed(1)
  env:observe("BitcodeFile")
  for episode = 1, steps // EPISODE do
    local count = env:reset()
    for _ = 1, EPISODE do
      local observed, _, done = env:step(env.action_space:sample())
      count, failed = done and count or observed, failed + (done and 1 or 0)
    end
    local expected
    for _ = 1, 5 do -- An evaluation that is killed twice fails, and a failure is no answer.
      local counts, failures = judge:evaluate({ env.actions }, "IrInstructionCount")
      expected = counts[1]
      if expected then
        break
      end
      lost = lost + 1
      io.stderr:write(("episode %d: %s\n"):format(episode, failures[1].error_details))
    end
    if expected ~= count then
      wrong = wrong + 1
      io.stderr:write(("episode %d: %s, not %s, after %s\n"):format(episode, count, expected, env:state().commandline))
    end
    early = episode == steps // EPISODE // 10 and collectgarbage() and fs.read("/proc/self/statm") or early
  end
  core.poll({ killer }, 0)
  collectgarbage()
  local growth = fs.read("/proc/self/statm"):match(" (%d+)") / early:match(" (%d+)")
  local kills = select(2, killer:read():gsub("\n", ""))
  print(
    ("%d steps, %d kills, %d failed steps, %d failed evaluations, "):format(steps, kills, failed, lost)
      .. ("%d wrong episodes; memory at the end / at a tenth: %.3f"):format(wrong, growth)
  )
  print("workers " .. process.output({ "sh", "-c", "cat /proc/$PPID/task/*/children" }))
  return wrong == 0 and growth < 1.2
end

if arg[2] == "walk" then
  os.exit(walk(), true)
end

local tmp <close> = fs.scratch()
local result = process.run(
  { common.lope, arg[0], tostring(steps), "walk" },
  { environment = { "TMPDIR=" .. tmp.path } }
)
local orphans = 0
for pid in (result.stdout:match("workers (.*)") or ""):gmatch("%d+") do
  orphans = orphans + (core.real_path("/proc/" .. pid .. "/exe") and 1 or 0)
end
print(result.stderr .. result.stdout:match("[^\n]*"))
print(("%d orphans, %d scratch files left"):format(orphans, #fs.list(tmp.path)))
os.exit(result.ok and orphans == 0 and #fs.list(tmp.path) == 0)
