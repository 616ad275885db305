--- What the measures share.
local core = require("lope.core")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local stats = require("lope.util.stats")

local common = { prefix = core.prefix, lope = process.lope, folder = fs.folder(fs.absolute(arg[0])) }

--- Calls each side in turn, again and again, and returns the median of what each gave.
---@param repeats integer
---@param sides (fun(round: integer): number)[]
---@return number ...
function common.interleave(repeats, sides)
  local results = {}
  for round = 1, repeats do
    for i, side in ipairs(sides) do
      results[i] = results[i] or {}
      results[i][round] = side(round)
    end
  end
  for i, values in ipairs(results) do
    results[i] = stats.median(values)
  end
  return table.unpack(results)
end

--- The seconds that a call takes, then its result.
---@param action function
---@return number, any
function common.time(action, ...)
  local started = lope.clock()
  local result = action(...)
  return lope.clock() - started, result
end

--- Prints a row of ratios for each program, and then their geometric means.
---@param programs { name: string }[]
---@param headings string[]
---@param measure fun(program: any): number, ...
function common.table(programs, headings, measure)
  local columns = {}
  local function row(name, cells)
    local line = ("  %-16s"):format(name)
    for i, cell in ipairs(cells) do
      line = line
        .. ("  %" .. math.max(#headings[i], 8) .. "s"):format(tonumber(cell) and ("%.4f"):format(cell) or cell)
    end
    print(line)
    io.stdout:flush()
  end
  row("", headings)
  for _, program in ipairs(programs) do
    local values = { measure(program) }
    row(program.name, values)
    for i, value in ipairs(values) do
      columns[i] = columns[i] or {}
      table.insert(columns[i], value)
    end
  end
  row("geomean", require("pl.tablex").imap(lope.geomean, columns))
end

--- The programs that --only names, or all.
---@param programs { name: string }[]
---@return table[]
function common.chosen(programs, options)
  return lists.filter(programs, function(program)
    return not options.only[1] or lists.index(options.only)[program.name]
  end)
end

common.STEPS = 50
local serial = 0

--- The default actions that really run on a program. A withheld one does nothing, which would flatter Lope.
---@param env lope.Env
---@return string[]
function common.running_actions(env)
  local session = env:open() --[[@as lope.LlvmSession]]
  return lists.difference(env.action_space.names, session:portable().withheld)
end

--- Random episodes that no cache has seen.
---@param names string[]
---@param count integer
---@return string[][]
function common.fresh_episodes(names, count)
  serial = serial + 1
  local random, episodes = lope.random(serial), {}
  for e = 1, count do
    episodes[e] = {}
    for s = 1, common.STEPS do
      episodes[e][s] = random:choice(names)
    end
  end
  return episodes
end

---@param env lope.Env
---@param episodes string[][]
---@return number total The sum of the observations that are numbers, by which sides are compared.
function common.play(env, episodes)
  local total = 0
  for _, episode in ipairs(episodes) do
    env:reset()
    for _, action in ipairs(episode) do
      total = total + (tonumber((env:step(action))) or 0)
    end
  end
  return total
end

--- The resident kilobytes of this process and its workers.
---@return integer
function common.resident()
  local total = 0
  for pid in
    (core.pid() .. " " .. process.output({ "sh", "-c", "cat /proc/$0/task/*/children", tostring(core.pid()) })):gmatch(
      "%d+"
    )
  do
    local file <close> = io.open("/proc/" .. pid .. "/status")
    total = total + (file and tonumber(file:read("a"):match("VmRSS:%s*(%d+)")) or 0)
  end
  return total
end

--- The seconds and the peak kilobytes of a command, its workers included.
---@param argv string[]
---@param environment string[]?
---@return number seconds
---@return number kilobytes
---@return string output
function common.usage(argv, environment)
  local result = process.run({ "/usr/bin/time", "-f", "%M", table.unpack(argv) }, { environment = environment })
  assert(result.ok, result.stderr)
  return result.seconds, assert(tonumber(result.stderr:match("(%d+)%s*$"))), result.stdout
end

return common
