local h = require("spec.support")
local lope = require("lope")
local web = require("spec.support.web")

local HEADER = "benchmark,reward,walltime,commandline\n"
local STATE = { benchmark = "benchmark://cbench-v0/foo", reward = 2, walltime = 5, commandline = "-a -b -c" }

describe("the states writer", function()
  it("writes CompilerGym's bytes", function()
    local path = h.folder() .. "/states.csv"
    do
      local writer <close> = lope.states.writer(path, { flush = true })
      writer:write(STATE)
      assert.equal(HEADER .. "benchmark://cbench-v0/foo,2.0,5.0,-a -b -c\n", h.read(path))
    end
    do
      local writer <close> = lope.states.writer(path, { append = true })
      writer:write({ benchmark = "=b", walltime = 1e-5, commandline = 'a,"b"' })
    end
    assert.equal('=b,,1e-05,"a,""b"""\n', h.read(path):match("[^\n]*\n$"))
    assert.is_nil(lope.states.read(path)[2].reward)
  end)

  it("round-trips random states", function()
    local random, states = lope.random(4), {}
    for i = 1, 300 do
      local odd = random:choice({ ",", '"', "\n", ";", "\t", "é", "'" })
      states[i] = {
        benchmark = "b" .. odd .. i,
        reward = random:normal() * 10.0 ^ random:integer(-20, 20),
        walltime = random:integer(9999) / 1000,
        commandline = "x" .. odd .. "y",
      }
    end
    assert.same(states, lope.states.parse(lope.states.format(states, true)))
  end)

  it("writes and reads points under a locale with a decimal comma", function()
    local folder = h.folder()
    if not h.run({ "localedef", "-i", "de_DE", "-f", "UTF-8", folder .. "/de_DE.UTF-8" }).ok then
      return pending("needs the locales package")
    end
    local script = [[assert(os.setlocale("")) assert(("%.1f"):format(0.5) == "0,5")
      local written = lope.states.format({ { benchmark = "b", reward = 1.25, walltime = 0.5, commandline = "c" } })
      io.write(written, tostring(lope.states.parse(written)[1].reward == 1.25))
      lope.tune({ objective = "instcount", evals = 3, out = "out" })]]
    local options = { environment = { "LOCPATH=" .. folder, "LC_ALL=de_DE.UTF-8" } }
    assert.equal("b,1.25,0.5,c\ntrue", (h.ok(folder, { "-e", script }, options)))
    assert.equal("float", math.type(h.json(folder .. "/out/result.json").seconds))
  end)
end)

describe("the states reader", function()
  local clean = HEADER .. "a,1.5,2.25,opt -x\nb,,0.5,-y\n"
  local function utf16(text, order)
    return (text:gsub(".", function(character)
      return string.pack(order .. "I2", character:byte())
    end))
  end

  for name, variant in pairs({
    ["a BOM and CRLF"] = "\239\187\191" .. clean:gsub("\n", "\r\n"),
    ["CR and no last newline"] = clean:gsub("\n", "\r"):sub(1, -2),
    ["UTF-16"] = "\255\254" .. utf16(clean, "<"),
    ["UTF-16, big-endian"] = "\254\255" .. utf16(clean, ">"),
    ["no header"] = clean:sub(#HEADER + 1),
    ["other columns, in any order and case"] = "Note,Command Line,WALLTIME,Benchmark,Reward\nhi,opt -x,2.25,a,1.5\n,-y,0.5,b,\n",
    ["a title and blank rows"] = 'My "results", May\n\n' .. clean:gsub("\nb", "\n,,,\n \nb") .. "\n",
    ["spaces and quotes"] = ' benchmark , reward,walltime,commandline\n "a" , 1.5 ,"2.25", opt -x \nb, ,.5,-y\n',
    ["semicolons and decimal commas"] = clean:gsub(",", ";"):gsub("%.", ","),
    ["tabs"] = clean:gsub(",", "\t"),
    ["two files joined"] = clean:gsub("\nb,", "\n" .. HEADER .. "b,"),
  }) do
    it("reads " .. name, function()
      local expected = {
        { benchmark = "a", reward = 1.5, walltime = 2.25, commandline = "opt -x" },
        { benchmark = "b", walltime = 0.5, commandline = "-y" },
      }
      assert.same({ expected }, { lope.states.parse(variant) })
    end)
  end

  for rows, message in pairs({
    ["a,high,1,x"] = "f:2: the reward 'high' is not a number",
    ["a,0x10,1,x"] = "not a number",
    ["a,1,-1,x"] = "f:2: the walltime is negative",
    ["\na,1,1"] = "f:3: the row has 3 of 4 fields",
    ["a,1,5,2,x"] = "f:2: the row has 5 fields",
    ['a,1,1,"x'] = "f:2: a quoted field is never closed",
    ['a,1.5,"1,234",x'] = "f:2: the walltime '1,234' is ambiguous",
    ["a,1,1,x\nGrand Total:,1,1,"] = "f:3: the row 'Grand Total:' is a summary",
    [",1,1,x"] = "the benchmark is empty",
  }) do
    it("refuses, with its line: " .. rows:gsub("\n", ""), function()
      local states, why = lope.states.parse(HEADER .. rows .. "\n", "f")
      assert.is_nil(states)
      h.contains(why, message)
    end)
  end

  it("reads standard input and URLs", function()
    local server = web.start()
    local _ <close> = server.handle
    h.write(server.folder .. "/s.csv", clean)
    for _, source in ipairs({ "-", server.base .. "/redirect/s.csv" }) do
      assert.equal(
        "2\n",
        (
          h.ok(
            "/",
            { "-e", "print(#assert(lope.states.read(...)))", source },
            { input = clean, environment = { web.NO_PROXY } }
          )
        )
      )
    end
  end)
end)

describe("lope validate", function()
  it("prints a line for each row, says why one fails, and starts no shell", function()
    local env <close> = lope.make("llvm", { benchmark = "starter-v0/codec", reward_space = "IrInstructionCountOz" })
    env:step({ "sroa", "gvn" })
    local good, folder = env:state(), h.folder()
    local function row(reward, commandline, benchmark)
      return { benchmark = benchmark or good.benchmark, reward = reward, walltime = 1, commandline = commandline }
    end
    local rows = {
      good,
      row(nil, "opt -mem2reg input.bc -o output.bc"),
      row(0.1, good.commandline),
      row(0.1, "opt -sroa input.bc -o output.bc"),
      row(0.1, "opt -sroa -loop-reroll input.bc -o output.bc"),
      row(0.1, "opt $(touch pwned); touch pwned"),
      row(0.1, "opt", "file://" .. h.data("lanes.c") .. "?flag=-fplugin%3Devil.so"),
      row(0.1, "opt", "benchmark://starter-v0/absent"),
    }
    local result = h.lope(folder, "validate -", { input = lope.states.format(rows, true) })
    local expected = {
      "ok .*output as the baseline's",
      "ok ",
      "FAIL .*the replay gives 0",
      "FAIL .*from LLVM 10",
      "FAIL .*removed %-loop%-reroll",
      "FAIL .*unknown flag",
      "FAIL .*is refused inside a URI",
      "FAIL .*unknown benchmark",
      "2 valid, 6 failed",
    }
    local lines = result.stdout:gmatch("[^\n]+")
    for _, pattern in ipairs(expected) do
      assert.matches("^" .. pattern, lines())
    end
    assert.same({ 1 }, { result.status, h.exists(folder .. "/pwned") })
  end)
end)
