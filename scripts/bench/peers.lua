--- Steps a second beside real CompilerGym, on the same bitcode and passes.
local common = require("bench.common")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local programs = require("lib.programs")

local measures = {}

local GREEDY_DEPTH, TRAINING_STEPS, ON_POLICY = 2, 45, 0.8
local UNOPTIMISED =
  { "-w", "-c", "-emit-llvm", "-O1", "-Xclang", "-disable-llvm-passes", "-I/usr/include/x86_64-linux-gnu" }

local COUNTING = { observation_space = "IrInstructionCount" }
local LEARNING = { observation_space = "Autophase", reward_space = "IrInstructionCountOz" }
local GRAPHS = { observation_space = "Programl" }

--- The flags whose passes are among the default actions that Lope runs on a module.
---@param module string
---@return string[]
local function shared_flags(module)
  local env <close> = lope.make("llvm", { benchmark = module })
  local defaults = lists.index(common.running_actions(env))
  return lists.filter(lope.make("llvm-v0").action_space.names, function(name)
    return defaults[name:sub(2)]
  end)
end

--- A module records its source's path, so each copy, with another spelling of that, is new to Lope's caches.
---@return string path
local function compile(options, program, folder, copy)
  local module = ("%s/%s%d.bc"):format(folder, program.name, copy)
  local source = ("/."):rep(copy) .. program.path
  process.output(lists.join({ options.clang_10 }, UNOPTIMISED, program.flags, { source, "-o", module }))
  return module
end

---@return string
local function read_line(handle)
  local line = ""
  while not line:find("\n") do
    assert(not handle:result(), handle:result() and handle:result().stderr)
    process.await(handle)
    line = line .. handle:read()
  end
  return line
end

--- A Python process, as a function from a request to its seconds.
---@return fun(request: table): number
---@return any handle
local function python_side(python, module, service)
  local environment = {
    "LOPE_PREFIX=" .. common.prefix,
    "PYTHONDONTWRITEBYTECODE=1",
    "PYTHONPATH=" .. common.folder .. "/../../bindings/python",
  }
  local argv = { python, common.folder .. "/compilergym_side.py", module, service }
  local handle = assert(process.spawn(argv, { interactive = true, environment = environment }))
  return function(request)
    handle:write(json.encode(request) .. "\n")
    return assert(tonumber(read_line(handle)))
  end,
    handle
end

---@return fun(request: table): number
local function lua_side(module)
  return function(request)
    local env <close> = lope.make("llvm-v0", lists.merge(request.spaces, { benchmark = module }))
    env:reset()
    return (common.time(common.play, env, request.episodes))
  end
end

--- Episodes in which most actions come from one fixed policy.
local function training_episodes(names, count)
  local random, episodes = lope.random(count), {}
  local policy = common.fresh_episodes(names, 1)[1]
  for e = 1, count do
    episodes[e] = {}
    for s = 1, TRAINING_STEPS do
      episodes[e][s] = random:chance(ON_POLICY) and policy[s] or random:choice(names)
    end
  end
  return episodes
end

--- Takes the best action at each depth, whether or not it pays, so both sides do equal work.
local function greedy(env, names)
  env:reset()
  for _ = 1, GREEDY_DEPTH do
    local costs = env:evaluate(names, "IrInstructionCount")
    env:step(names[lists.index(costs)[math.min(table.unpack(lists.gather(costs, tonumber)))]])
  end
end

function measures.compilergym(options)
  if not options.compiler_gym or not options.clang_10 then
    return print("  skipped: give --compiler-gym and --clang-10")
  end
  local python = process.output({ common.folder .. "/../python-tools" }):gsub("\n", "/bin/python")
  local scratch <close> = fs.scratch()
  local server <close> = assert(process.spawn({ common.lope, "serve" }, { interactive = true }))
  local address = read_line(server):match("(%S+)%s*$")
  print("  CompilerGym's time / Lope's")
  local headings = { "Lua", "Python", "its client", "Programl", "training", "greedy" }
  common.table(common.chosen(programs.corpus, options), headings, function(program)
    local module = compile(options, program, scratch.path, 0)
    local names = shared_flags(module)
    local theirs, their_process = python_side(options.compiler_gym, module)
    local served, served_process = python_side(options.compiler_gym, module, address)
    local packaged, packaged_process = python_side(python, module, "python")
    local _ <close>, lua = their_process, lua_side(module)
    local _ <close> = served_process
    local _ <close> = packaged_process

    --- Their median time over that of each of our sides. Each round has a request of its own.
    local function ratios(repeats, make_request, ours)
      local requests = {}
      local times = {
        common.interleave(
          repeats,
          lists.map(lists.join({ theirs }, ours), function(side)
            return function(round)
              requests[round] = requests[round] or make_request()
              return side(requests[round])
            end
          end)
        ),
      }
      return lists.map(lists.slice(times, 2), function(seconds)
        return times[1] / seconds
      end)
    end
    local steps = ratios(options.repeats, function()
      return { spaces = COUNTING, episodes = common.fresh_episodes(names, 3) }
    end, { lua, packaged, served })
    local graphs = ratios(options.repeats, function()
      return { spaces = GRAPHS, episodes = { lists.slice(common.fresh_episodes(names, 1)[1], 1, 2) } }
    end, { packaged })
    local training = ratios(1, function()
      return { spaces = LEARNING, episodes = training_episodes(names, options.episodes) }
    end, { packaged })
    local copies = 0
    local searches = ratios(options.repeats, function()
      return { spaces = COUNTING, actions = names, depth = GREEDY_DEPTH }
    end, {
      function()
        copies = copies + 1
        local fresh <close> = lope.make("llvm-v0", { benchmark = compile(options, program, scratch.path, copies) })
        return (common.time(greedy, fresh, names))
      end,
    })
    return table.unpack(lists.join(steps, graphs, training, searches))
  end)
end

return measures
