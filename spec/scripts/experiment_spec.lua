local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local EXPERIMENT = [[return { objective = "instcount", benchmarks = { "starter-v0/checksum", "local.c" },
  tuners = { "random", { name = "hill_climb", label = "climb" } }, replicas = 2, seed = 204, evals = 12 }]]

local function project(files)
  return h.folder(lists.merge({ ["e.lua"] = EXPERIMENT, ["local.c"] = h.read(h.data("fw_proto.c")) }, files or {}))
end

local function named(folder, pattern)
  return lists.filter(fs.list(folder), function(name)
    return name:find(pattern)
  end)
end

local function outcomes(folder)
  return lists.map(named(folder, "^results%-"), function(name)
    local state = lope.states.read(folder .. "/" .. name)[1]
    return { name, state.reward, state.commandline }
  end)
end

local function identities(folder)
  local found = {}
  for _, name in ipairs(named(folder, "^results%-")) do
    found[name] = require("lfs").attributes(folder .. "/" .. name, "ino")
  end
  return found
end

local SLEEPER = {
  ["sleeper.lua"] = "return { run = function() os.execute('echo $$ >> pids; test -e awake || exec sleep 100') end }",
}
SLEEPER["e.lua"] =
  'return { objective = "instcount", benchmarks = { "local.c" }, tuners = { "sleeper.lua" }, replicas = 2, evals = 5 }'

local function sleepers(folder, handle)
  h.wait_until(function()
    return h.exists(folder .. "/pids")
  end, { handle })
  return h.words(h.read(folder .. "/pids"))
end

describe("an experiment", function()
  local folder, expected
  setup(function()
    folder = project()
    h.ok(folder, "experiment e.lua --out one --jobs 1")
    expected = outcomes(folder .. "/one")
  end)

  it("gives the same results with two jobs, and after three kills", function()
    assert.equal(8, #expected)
    h.ok(folder, "experiment e.lua --out two --jobs 2")
    assert.same(expected, outcomes(folder .. "/two"))

    local out, kept = folder .. "/killed", {}
    for round = 1, 3 do
      local handle <close> = h.start(folder, h.words("experiment e.lua --out killed --resume --jobs 1"))
      h.wait_until(function()
        return #named(out, "^results%-") >= round
      end)
      h.signal(handle:id(), "KILL")
      h.finish(handle)
      kept = lists.merge(identities(out), kept)
    end
    h.ok(folder, "experiment e.lua --out killed --resume")
    assert.same(expected, outcomes(out))
    assert.same(identities(out), lists.merge(identities(out), kept))
    h.contains(h.read(out .. "/config.json"), "LLVM " .. h.major)
  end)

  it("shares no folder by accident, and resumes no changed configuration", function()
    h.refuses(1, "already holds an experiment", folder, "experiment e.lua --out one")
    h.write(folder .. "/changed.lua", (EXPERIMENT:gsub("204", "205")))
    h.refuses(1, "'seed' has changed", folder, "experiment changed.lua --out one --resume")
    assert.same(expected, outcomes(folder .. "/one"))
  end)

  it("refuses a tuner that its environment cannot use, before it starts", function()
    local place = h.folder({
      ["steps.lua"] = 'return { actions = { "a" }, start = os.time, step = os.time, observations = { n = tonumber } }',
      ["e.lua"] = 'return { env = "steps.lua", tuners = { "nelder_mead" }, evals = 5 }',
    })
    h.refuses(2, "offers only sequences", place, "experiment e.lua --out out")
    assert.is_nil(h.exists(place .. "/out"))
  end)

  for wrong, message in pairs({
    replicas = { "replica", "did you mean 'replicas'?" },
    ["local.c"] = { "absent.c", "absent.c" },
    instcount = { "instcnt", "did you mean 'instcount'?" },
  }) do
    it("is checked before it starts: " .. message[1], function()
      local place = project({ ["e.lua"] = EXPERIMENT:gsub(wrong, message[1]) })
      h.refuses(1, message[2], place, "experiment e.lua --out out")
      assert.is_nil(h.exists(place .. "/out"))
    end)
  end

  it("loses one job to a tuner that raises, crashes or never returns, and reports each", function()
    local place = project({
      ["raises.lua"] = "return { run = function() error('no idea') end }",
      ["crashes.lua"] = "return { run = function() os.execute('kill -s KILL $PPID') end }",
      ["loops.lua"] = "return { run = function() while true do end end }",
      ["e.lua"] = 'return { objective = "instcount", benchmarks = { "local.c" }, evals = 5, stall_timeout = 3, tuners = { "loops.lua", "raises.lua", "crashes.lua", "greedy" } }',
    })
    assert.equal(1, h.lope(place, "experiment e.lua --out out").status)
    for number, kind in ipairs({ "timeout", "error", "crash" }) do
      assert.equal(kind, h.json(("%s/out/errors-%03d.json"):format(place, number)).error_type)
    end
    local report = lope.report(place .. "/out")
    assert.same({ 1, 3 }, { report.count, report.failures })
    h.contains(tostring(report), "3 of 4 jobs have no result")
    h.contains(tostring(report), "no idea")
  end)

  it("ends its jobs when it is killed", function()
    local place = project(SLEEPER)
    local handle <close> = h.start(place, h.words("experiment e.lua --out out"))
    local pids = sleepers(place, handle)
    h.refuses(1, "another run is using", place, "experiment e.lua --out out --resume")
    h.signal(handle:id(), "KILL")
    h.all_gone(pids)
  end)

  it("runs from a script, on a dataset that only the script knows, and calls its hook", function()
    local set, events = lope.datasets.folder({ name = "scripted-v0", path = folder, suffix = ".c" }), {}
    local summary = lope.experiment(
      { objective = "instcount", benchmarks = { set }, tuners = { "greedy" }, evals = 3 },
      {
        out = h.folder(),
        notify = function(event)
          events[#events + 1] = event.outcome
        end,
      }
    )
    assert.same({ 1, 0, { "finished" } }, { summary.jobs, summary.failed, events })
  end)

  describe("on Slurm", function()
    local spec = os.getenv("LOPE_SPEC_SLURM") and it or pending

    spec("gives the same results, in arrays of the site's size, whatever squeue's defaults hide", function()
      local out = "slurm 100%'; $(x)"
      h.ok(folder, {
        "experiment",
        "e.lua",
        "--out",
        out,
        "--executor",
        "slurm",
        "--partition",
        "lope",
        "--cores",
        "1",
        "--memory",
        "100",
        "--time",
        "5",
      }, { environment = { "SQUEUE_STATES=CD", "SQUEUE_PARTITION=other", "SQUEUE_USERS=nobody" } })
      assert.same(expected, outcomes(folder .. "/" .. out))
      h.refuses(1, "invalid partition", folder, "experiment e.lua --out nowhere --executor slurm --partition absent")
    end)

    spec("cancels on Ctrl-C, and retries cancelled tasks on resume", function()
      local place, command = project(SLEEPER), h.words("experiment e.lua --out out --executor slurm --resume")
      local first <close> = h.start(place, command)
      local pids = sleepers(place, first)
      h.signal(first:id(), "INT")
      assert.equal(130, h.finish(first).status)
      h.all_gone(pids)
      h.wait_until(function()
        return h.output({ "squeue", "--noheader" }) == ""
      end)

      os.remove(place .. "/pids")
      local second <close> = h.start(place, command)
      sleepers(place, second)
      h.output({ "scancel", "--partition=lope" })
      assert.equal(1, h.finish(second).status)
      assert.equal("slurm_cancelled", h.json(place .. "/out/errors-001.json").error_type)
      h.write(place .. "/awake", "")
      h.ok(place, command)
      assert.same({ 2, 0 }, { #named(place .. "/out", "^results"), #named(place .. "/out", "^errors") })
    end)
  end)

  it("is reported by tuner, as a ratio too, with plots", function()
    local report = require("lope.util.json").decode((h.ok(folder, "report one --json --html page.html")))
    local rewards = lists.pluck(expected, 2)
    assert.near(lope.geomean(rewards), report.geomean, 1e-12)
    assert.same(
      { 8, { "random", "climb" }, 4 },
      { report.count, lists.pluck(report.tuners, "tuner"), #report.benchmarks }
    )
    h.contains(report.score, "leaderboard")
    h.contains(h.ok(folder, "report one --score ratio"), "baseline / result")
    assert.equal(3, select(2, h.read(folder .. "/page.html"):gsub("<svg", "")))
  end)
end)

describe("a report", function()
  local NASTY = "=<script>'`touch x`\"&%s"
  local function states(rewards)
    return lope.states.format(
      lists.map(rewards, function(reward)
        return { benchmark = NASTY, reward = reward > 0 and reward or nil, walltime = 2, commandline = "opt" }
      end),
      true
    )
  end
  local folder = h.folder({ ["@new.csv"] = states({ 1, 2, 4, 0 }), ["old.csv"] = states({ 2.1, 2.1, 0 }) })

  it("gives a t interval, and counts a row without a reward", function()
    local report = lope.report(folder .. "/@new.csv")
    assert.same({ 3, 1, 2 }, { report.count, report.failures, report.mean_walltime })
    assert.near(2, report.geomean, 1e-12)
    assert.near(2 * math.exp(4.302653 * math.log(2) / math.sqrt(3)), report.high, 1e-4)
  end)

  it("keeps names as text in HTML, CSV and plots, with one benchmark and one tuner", function()
    h.ok(folder, "report ./@new.csv --html page.html --csv table.csv")
    local page = h.read(folder .. "/page.html")
    assert.same({}, { page:find("<script"), h.exists(folder .. "/x") })
    assert.is_true(select(2, page:gsub("=&lt;script&gt;&#39;`touch x`&quot;&amp;%%s", "")) >= 2)
    assert.matches("\n\"'=<script>.*,'@new,3,1,2,", h.read(folder .. "/table.csv"))
  end)

  it("can fail on a regression", function()
    local function status(more)
      return h.lope(folder, "report ./@new.csv --baseline old.csv " .. more).status
    end
    assert.same(
      { 0, 1, 0 },
      { status(""), status("--fail-on-regression"), status("--fail-on-regression --threshold 10") }
    )
    h.contains(h.ok(folder, "report ./@new.csv --baseline old.csv"), "-4.76%  regression")
  end)
end)

describe("a notification", function()
  local function free_port()
    local listener = assert(require("socket").bind("127.0.0.1", 0))
    local _, port = listener:getsockname()
    listener:close()
    return port
  end
  local function settings(folder, port)
    return {
      environment = {
        "LOPE_SMTP_URL=smtp://127.0.0.1:" .. port,
        "LOPE_MAIL_TO=me@example.org",
        "LOPE_SMTP_CA_FILE=" .. folder .. "/cert",
        "no_proxy=127.0.0.1",
      },
    }
  end

  it("is one mail over TLS, for a run that finishes and for one that crashes", function()
    local folder, port = project({ ["raises.lua"] = "return { run = function() error('no idea') end }" }), free_port()
    h.output(
      h.words(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=lope -addext subjectAltName=IP:127.0.0.1"
      ),
      { directory = folder }
    )
    local argv = h.words(
      "/usr/bin/python3 -m aiosmtpd -n --tlscert cert --tlskey key -l 127.0.0.1:"
        .. port
        .. " -c aiosmtpd.handlers.Mailbox mail"
    )
    local server <close> = assert(require("lope.process").spawn(argv, { directory = folder }))
    h.wait_until(function()
      local client = require("socket").connect("127.0.0.1", port)
      return client and client:close()
    end, { server })
    for outcome, more in pairs({ finished = "", crashed = " --tuner raises.lua" }) do
      h.lope(folder, "tune local.c --evals 2 --notify" .. more, settings(folder, port))
      local mails = fs.list(folder .. "/mail/new")
      assert.equal(1, #mails)
      h.contains(
        h.read(folder .. "/mail/new/" .. mails[1]),
        ("Subject: lope tune local.c %s on %s"):format(outcome, require("lope.core").host_name())
      )
      os.remove(folder .. "/mail/new/" .. mails[1])
    end
  end)

  it("that fails is a warning, which shows no secret and loses no result", function()
    local folder = project()
    local options = settings(folder, free_port())
    options.environment = h.join(options.environment, { "LOPE_SMTP_USER=me", "LOPE_SMTP_PASSWORD=hunter2" })
    local _, warned = h.ok(folder, "tune local.c --evals 2 --notify", options)
    h.contains(warned, "could not send the notification")
    assert.same(
      { true },
      { h.json(folder .. "/lope-out/result.json").complete, warned:find("hunter2"), (warned:find("127.0.0.1")) }
    )
  end)
end)
