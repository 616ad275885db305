-- The sandbox's allowances. spec/datasets/packs_spec.lua tries the doors that it keeps closed.
local h = require("spec.support")
local host = require("lope.sandbox.host")
local lope = require("lope")

describe("a file in the sandbox", function()
  it("changes only its own copies of the libraries", function()
    local source = "string.format = nil return { count = ('%d'):format(3) }" -- Lope's own code calls it so.
    assert.same({ count = "3" }, host.evaluate(source, "pack"))
  end)

  it("runs in a process that the kernel lets write no file", function()
    local limits
    host.tuner('require("lope").pack.read("weights") return {}', "pack", function()
      limits = h.read(("/proc/%s/limits"):format(h.children("lope")[1]))
      return ""
    end)
    assert.matches("Max file size +0 +0 ", limits)
  end)

  it("prints no more than a thousand lines, and nothing that would steer a terminal", function()
    local script = 'require("lope.sandbox.host").evaluate(..., "pack")'
    local _, said = h.ok("/", { "-e", script, 'for i = 1, 1100 do print("\\27[2J", i) end' })
    assert.equal(1000, select(2, said:gsub("pack: [^\n]*%d\n", "")))
    assert.is_nil(said:find("\27", 1, true))
  end)
end)

describe("a tuner in the sandbox", function()
  local function refuses(words, body)
    local env <close> = lope.make(h.COUNTER)
    env:add_observation("clock", os.clock, { type = "float", deterministic = false })
    local tuner = host.tuner("return { run = function(env, run) " .. body .. " end }", "mine")
    h.raises(words, lope.tune, { env = env, objective = "distance", tuner = tuner, evals = 5 })
  end

  it("cannot make an episode too long in several steps", function()
    refuses(
      "an episode may have 10000 actions",
      'env:step("rest") local more = {} for i = 1, 10000 do more[i] = "rest" end env:step(more)'
    )
  end)

  it("cannot save too much in many small files, each of which takes a block of the disk", function()
    refuses("a tuner may save 64 MB", 'for i = 1, 16384 do run:save(i .. ".txt", "x") end')
  end)

  it("may observe only what is the same every time, since the rest may run the program", function()
    refuses("the observation clock is refused", 'assert(env:observe("distance") == 99) env:observe("clock")')
  end)
end)
