--- Steps and candidates a second, against LLVM itself, opt and CompilerGym.
local common = require("bench.common")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local programs = require("lib.programs")

local measures = {}

local STEPS, EPISODES, GREEDY_DEPTH = 50, 6, 2
local UNOPTIMISED =
  { "-w", "-c", "-emit-llvm", "-O1", "-Xclang", "-disable-llvm-passes", "-I/usr/include/x86_64-linux-gnu" }

local serial = 0

--- Episodes that no cache has seen.
local function fresh_episodes(names, count)
  serial = serial + 1
  local random, episodes = lope.random(serial), {}
  for e = 1, count do
    episodes[e] = {}
    for s = 1, STEPS do
      episodes[e][s] = random:choice(names)
    end
  end
  return episodes
end

---@return integer total The sum of the instruction counts, by which the sides are compared.
local function play(env, episodes)
  local total = 0
  for _, episode in ipairs(episodes) do
    env:reset()
    for _, action in ipairs(episode) do
      total = total + env:step(action)
    end
  end
  return total
end

function measures.steps(options)
  local scratch <close> = fs.scratch()
  local module = scratch.path .. "/in.bc"
  local headings = { "Lope / bare time", "/ bare with mimalloc", "opt / Lope time", "steps a second" }
  common.table(programs.corpus, headings, function(program)
    local env <close> =
      lope.make("llvm", { benchmark = programs.benchmark(program), observation_space = "IrInstructionCount" })
    fs.write(
      module,
      env
        :open()--[[@as lope.LlvmSession]]
        .program
        .bitcode
    )
    env:step("default<Oz>")
    local space, episodes, total = env.action_space, {}, nil
    local function text_of(name)
      return space.texts[space.positions[name]]
    end
    local function bare_side(name)
      return function()
        local input = table.concat(lists.map(episodes, function(episode)
          return table.concat(lists.map(episode, text_of), "\n") .. "\n\n"
        end))
        local output = process.output({ common.prefix .. "/spec/" .. name, module }, { input = input })
        local seconds, counted = output:match("(%S+) (%d+)")
        assert(tonumber(counted) == total, "the two sides did different work")
        return assert(tonumber(seconds))
      end
    end
    local ours, bare, bare_mimalloc, opt = common.interleave(options.repeats, {
      function()
        episodes = fresh_episodes(space.names, EPISODES)
        local seconds
        seconds, total = common.time(play, env, episodes)
        return seconds
      end,
      bare_side("bare-loop"),
      bare_side("bare-loop-mimalloc"),
      function() -- A fifth of one episode, scaled up.
        local from = module
        return 5
          * EPISODES
          * common.time(
            lists.map,
            lists.slice(episodes[1], STEPS // 2, STEPS // 2 + STEPS // 5 - 1),
            function(name)
              process.output({
                lope.llvm_tool("opt"),
                "-relocation-model=pic",
                "-passes=" .. text_of(name),
                from,
                "-o",
                module .. ".out",
              })
              from = module .. ".out"
            end
          )
      end,
    })
    return ours / bare, ours / bare_mimalloc, opt / ours, STEPS * EPISODES / ours
  end)
end

function measures.startup(options)
  local function side(argv)
    return function()
      return process.run(argv).seconds
    end
  end
  local ours, opt = common.interleave(
    options.repeats * 10,
    { side({ common.lope, "-e", "" }), side({ lope.llvm_tool("opt"), "--version" }) }
  )
  print(("  lope -e '' / opt --version: %.3f (%.1f ms and %.1f ms)"):format(ours / opt, ours * 1000, opt * 1000))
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
  -- The flags whose passes are among Lope's defaults.
  local defaults, all = lope.make("llvm").action_space, lope.make("llvm-v0").action_space
  local names = lists.filter(all.names, function(name)
    return lists.index(defaults.names)[name:sub(2)]
  end)
  local scratch <close> = fs.scratch()
  common.table(programs.corpus, { "steps: gym / Lope time", "greedy: gym / Lope time" }, function(program)
    -- A module records its source's path, so each spelling of that is a new program to Lope's caches.
    local function compile(copy)
      local module = ("%s/%s%d.bc"):format(scratch.path, program.name, copy)
      local source = ("/."):rep(copy) .. program.path
      process.output(lists.join({ options.clang_10 }, UNOPTIMISED, program.flags, { source, "-o", module }))
      return module
    end
    local module = compile(0)
    local peer <close> = assert(
      process.spawn({ options.compiler_gym, common.folder .. "/compilergym_side.py", module }, { interactive = true })
    )
    local function ask(request)
      local reply = ""
      peer:write(json.encode(request) .. "\n")
      while not reply:find("\n") do
        assert(not peer:result(), peer:result() and peer:result().stderr)
        process.await(peer)
        reply = reply .. peer:read()
      end
      return assert(tonumber(reply))
    end
    local env <close> = lope.make("llvm-v0", { benchmark = module, observation_space = "IrInstructionCount" })
    local episodes = fresh_episodes(names, 1)
    ask({ episodes = episodes })
    env:evaluate(episodes, "IrInstructionCount")
    env:evaluate(names, "Autophase") -- Starts every worker.
    local our_steps, their_steps, our_greedy, their_greedy = common.interleave(options.repeats, {
      function()
        episodes = fresh_episodes(names, 3)
        return (common.time(play, env, episodes))
      end,
      function()
        return ask({ episodes = episodes })
      end,
      function(round)
        local fresh <close> = lope.make("llvm-v0", { benchmark = compile(round) })
        return (common.time(greedy, fresh, names))
      end,
      function()
        return ask({ actions = names, depth = GREEDY_DEPTH })
      end,
    })
    return their_steps / our_steps, their_greedy / our_greedy
  end)
end

return measures
