local h = require("spec.support")

describe("the REPL, through a pipe,", function()
  local function session(input, folder)
    return h.ok(folder or h.folder(), {}, { input = input })
  end

  it("runs Lua over several lines, and goes on after errors and crashes", function()
    local printed, complained = session(
      'function f(x)\nreturn x * 2\nend\nerror("oops")\nact trigger-crash-module\nact nothing\nf(21)\nstack = 7\nstack\nenv:state()\n'
    )
    h.contains(printed, "trigger-crash-module failed (crash)")
    h.contains(printed, "42\n7\n{\n  benchmark = ")
    h.contains(complained, "oops")
    h.contains(complained, "unknown action 'nothing'")
  end)

  it("explores with its commands, and saves a script that gets there again", function()
    local folder = h.folder()
    local printed = session(
      "benchmark "
        .. h.data("plain_loops.c")
        .. " -DX\nenv:seed(1)\nact dce sroa\ndiff\ndiff asm\nrank 2\ngreedy 2\nclimb 5\nact adce\nundo\nsimplify\nstack\nsizes\nobserve InstCount\nsave again.lua\ncommandline\n",
      folder
    )
    for _, part in ipairs({ "dce: no effect", "alloca i32", "undid adce", "is_prime", "TotalInsts=", "@@" }) do
      h.contains(printed, part)
    end
    local commandline = printed:match("[^\n]*\n$")
    assert.is_nil(commandline:find("(dce)", 1, true))
    h.contains(h.ok(folder, "again.lua"), commandline)
  end)

  it("has help on commands, functions, tables and names", function()
    local printed = session('help\nhelp(env.undo)\nhelp(lope)\nhelp "gvn"\nhelp Autophase\nhelp(env)\n')
    for _, part in ipairs({
      "rank [N]",
      "Takes back the last call",
      "tune_project",
      "runs function(gvn)",
      "platform_dependent",
      "An independent environment",
    }) do
      h.contains(printed, part)
    end
  end)
end)

describe("the REPL, in a terminal,", function()
  it("completes, recalls, colours, and survives Ctrl-C", function()
    local folder = h.folder()
    local function tmux(...)
      return h.output(
        { "tmux", "-S", folder .. "/socket", "-f", "/dev/null", ... },
        { environment = { "NO_COLOR=", "LOPE_HOME=" .. folder } }
      )
    end
    local server <close> = assert(
      require("lope.process").spawn(
        { "tmux", "-S", folder .. "/socket", "-f", "/dev/null", "-D" },
        { environment = { "NO_COLOR=", "LOPE_HOME=" .. folder } }
      )
    )
    h.wait_until(function()
      return h.exists(folder .. "/socket")
    end, { server })
    tmux("new-session", "-d", "-x", "120", "-y", "500", "env", "PAGER=echo paged; cat", h.prefix .. "/bin/lope")
    local function expect(part, ...)
      if ... then
        tmux("send-keys", ...)
      end
      local screen
      local ok = pcall(h.wait_until, function()
        screen = tmux("capture-pane", "-p", "-e", "-S", "-")
        return screen:find(part, 1, true)
      end)
      assert(ok, ("no '%s' in:\n%s"):format(part, screen))
    end
    expect("lope>")
    expect("lope> benchmark starter-v0/matrix", "benchmark start", "Tab", "mat", "Tab")
    expect("starter-v0/matrix: IrInstructionCount", "Enter")
    expect("loop-rotate", "act loop-", "Tab")
    expect("mem2reg: reward", "C-u", "act mem2", "Tab", "Enter")
    expect("mem2reg: no effect", "Up", "Enter")
    expect("\27[31m-", "undo", "Enter", "diff", "Enter")
    expect("paged")
    expect('env:observe("AutophaseDict', "env:obse", "Tab", "C-u", 'env:observe("AutophaseD', "Tab")
    expect("looping", "C-u", 'print("loop" .. "ing") while true do end', "Enter")
    expect("interrupted\nlope>", "C-c")
    expect("kept 1", 'print("kept " .. #env.actions)', "Enter")
    h.contains(h.read(folder .. "/data/history"), "mem2reg")
  end)
end)
