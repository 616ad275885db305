--- Compares the times of two programs that were run in the same rounds.
local paired = require("lope.paired")

--- The seconds that each run command took in one round, and their `total`.
---@alias lope.Lap { [integer]: number, total: number }

local lap_times = {}

--- Two copies of one program can differ by less than this, through their layout alone.
lap_times.LEAST_GAIN = 1.01

--- In each round, the time of some laps over that of others.
---@param laps lope.Lap[]
---@param others lope.Lap[]
---@param command integer? All together by default.
---@return number[]
function lap_times.ratios(laps, others, command)
  local ratios = {}
  for round = 1, math.min(#laps, #others) do
    ratios[round] = laps[round][command or "total"] / others[round][command or "total"]
  end
  return ratios
end

--- The first of several run commands with which a program takes over `bound` times as long as its rival.
---@param laps lope.Lap[]
---@param rival lope.Lap[]
---@param bound number
---@return integer?
function lap_times.lost_command(laps, rival, bound)
  for command = 1, #laps[1] > 1 and #laps[1] or 0 do
    if paired.typical(lap_times.ratios(laps, rival, command)) > bound then
      return command
    end
  end
end

return lap_times
