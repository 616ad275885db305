--- Steps and candidates a second, against LLVM itself and opt.
local common = require("bench.common")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local programs = require("lib.programs")

local measures = {}

local STEPS, EPISODES = common.STEPS, 6

function measures.steps(options)
  local scratch <close> = fs.scratch()
  local module = scratch.path .. "/in.bc"
  local headings = { "Lope / bare time", "/ bare with mimalloc", "opt / Lope time", "steps a second" }
  common.table(common.chosen(programs.corpus, options), headings, function(program)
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
    local names = common.running_actions(env)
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
        episodes = common.fresh_episodes(names, EPISODES)
        local seconds
        seconds, total = common.time(common.play, env, episodes)
        return seconds
      end,
      bare_side("bare-loop"),
      bare_side("bare-loop-mimalloc"),
      function() -- A fifth of one episode, scaled up.
        local from = module
        return 5
          * EPISODES
          * common.time(
            lists.gather,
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

return measures
