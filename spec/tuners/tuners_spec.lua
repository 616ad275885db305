local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("the built-in tuners", function()
  it("are all listed, so that the specs which loop over them leave none out", function()
    local files = lists.gather(require("lope.util.fs").list("tuners"), function(name)
      return name:match("^(.*)%.lua$")
    end)
    assert.same(lists.keys(lists.index(files)), lists.keys(lists.index(lists.pluck(lope.tuners(), "name"))))
  end)
end)

for _, tuner in ipairs(lope.tuners()) do
  local searches = lists.index(tuner.searches)

  describe("the tuner " .. tuner.name, function()
    local function check(make, objective, evals)
      local function tune(seed)
        local env <close> = make()
        return lope.tune({ env = env, objective = objective, tuner = tuner.name, evals = evals, seed = seed })
      end
      local result, again = tune(3), tune(3)
      assert.is_true(result.evaluations > 1 and result.evaluations <= evals)
      assert.is_true(result.best <= result.baseline)
      assert.same(
        { result.best, result.evaluations, result.state.commandline },
        { again.best, again.evaluations, again.state.commandline }
      )
      return result
    end

    it("survives candidates that crash", function()
      local P, crashes = lope.parameters, 0
      local counter = lists.merge(h.COUNTER, {
        step = function(n, action)
          crashes = crashes + (action == "explode" and 1 or 0)
          return h.COUNTER.step(n, action)
        end,
      })
      local fragile = {
        parameters = { P.integer("x", 0, 50), P.integer("y", 0, 50) },
        objectives = {
          cost = function(c)
            assert(c.x + c.y == 0 or (c.x + c.y) % 2 == 1, "exploded")
            return 100 - c.x - c.y
          end,
        },
      }
      local result = check(function()
        return lope.make(searches.configuration and fragile or counter)
      end, nil, 60)
      assert.is_true(result.failed + crashes > 0 and result.best < result.baseline)
    end)

    it("keeps its budget on LLVM, and repeats itself", function()
      local actions = { "sroa", "default<Oz>", "trigger-crash-module", "gvn", "simplifycfg" }
      check(function()
        return lope.make("llvm", { benchmark = h.data("fw_proto.c"), action_space = actions })
      end, searches.sequence and "instcount" or "size", 12)
    end)

    it("finds a gain in a space in Lua, one of whose values fails", function()
      local result = check(function()
        return lope.make(searches.configuration and h.bowl() or h.COUNTER)
      end, nil, 300)
      assert.is_true(result.best < result.baseline * 0.7)
    end)
  end)
end

describe("the default search for instcount", function()
  it("opens without inlining where copies of a helper cost more than calls", function()
    local source = { "static int mix(int x, int y) { return (x * y + 3) ^ y; }" }
    for i = 1, 20 do
      source[i + 1] = ("int f%d(int x, int y) { return mix(x, y); }"):format(i)
    end
    local folder = h.folder({ ["calls.c"] = table.concat(source, "\n") })
    local result = lope.tune({ benchmark = folder .. "/calls.c", objective = "instcount", evals = 8 })
    assert.same({ 20 * 4, 20 * 2 + 4 }, { result.baseline, result.best })
  end)
end)

describe("a tuner's declaration", function()
  for source, message in pairs({
    ["return {}"] = "'run' is missing",
    ["return 3"] = "expected a table",
    ["return { run = print, optoins = {} }"] = "unknown option 'optoins'; did you mean 'options'?",
    ["return { run = print, description = 4 }"] = "'description' must be a string",
    ["return { run = print, options = { depth = { default = 'x', type = 'integer' } } }"] = "option 'depth': the default must be a whole number",
    ["return {"] = "near <eof>",
  }) do
    it("is refused by file and name: " .. source, function()
      h.refuses(1, { "mine.lua", message }, h.folder({ ["mine.lua"] = source }), "tune --tuner mine.lua")
    end)
  end

  it("takes its options from the command line, typed", function()
    local folder = h.folder({
      ["mine.lua"] = "return { options = { n = 1, x = 0.5, on = false, s = '' }, run = function(_, run) local o = run.options print(math.type(o.n), o.x, o.on, o.s) end }",
    })
    h.contains(
      h.ok(folder, "tune --evals 1 --tuner mine.lua --set n=4 --set x=2.5 --set on=true --set s=7"),
      "integer\t2.5\ttrue\t7"
    )
    h.refuses(2, "option 'n' must be a whole number", folder, "tune --tuner mine.lua --set n=many")
    h.refuses(2, "did you mean 'patience'?", folder, "tune --tuner random --set patiense=3")
  end)
end)

describe("a search", function()
  local P = lope.parameters

  it("stops when a finite space is exhausted, and spends nothing on a broken constraint", function()
    local seen = {}
    local result = lope.tune({
      time = 200,
      env = {
        parameters = { P.integer("a", 1, 4), P.integer("b", 1, 4) },
        constraints = {
          function(c)
            return c.a >= c.b
          end,
        },
        objectives = {
          cost = function(c)
            seen[c.a .. c.b] = true
            return 10 - c.a - c.b
          end,
        },
      },
    })
    assert.same({ 10, 10, 2 }, { result.evaluations, #lists.keys(seen), result.best })
  end)

  it("stops a tuner that never returns, and keeps what it found", function()
    local result = lope.tune({
      env = h.COUNTER,
      time = 0.3,
      tuner = {
        run = function(_, run)
          run:evaluate({ { "double", "double" } })
          repeat
          until false
        end,
      },
    })
    assert.same({ 96, true }, { result.best, result.overran })
  end)

  it("shrinks a configuration to the settings that earn something, or more than a slack", function()
    local gains, kept = { idle = 0, small = 1, large = 10 }, {}
    local function cost(c)
      return 20 - (c.small and gains.small or 0) - (c.large and gains.large or 0)
    end
    local function run(_, search)
      local all = search.space:with(search.space:start(), { idle = true, small = true, large = true })
      kept = { lists.keys(search:shrink(all, 9)), lists.keys(search:shrink(all, 9, 2)) }
    end
    local env = { parameters = lists.map(lists.keys(gains), P.boolean), objectives = { cost = cost } }
    lope.tune({ env = env, evals = 20, tuner = { searches = { "configuration" }, run = run } })
    assert.same({ { "large", "small" }, { "large" } }, kept)
  end)

  it("can be turned inside out, by ask and tell", function()
    local space = h.bowl()
    local asker = lope.ask_tell({ parameters = space.parameters, seed = 1, seeds = { { x = 5 } } })
    for i = 1, 400 do
      local configuration = asker:ask()
      assert.is_true(i ~= 2 or configuration.x == 5)
      asker:tell(configuration, configuration.mode ~= "broken" and space.objectives.cost(configuration))
    end
    local best, cost = asker:best()
    assert.same({ 7, true, "k" }, { best.x, best.on, best.order[1] })
    assert.is_true(cost < 0.5)
    h.raises("that ask gave", asker.tell, asker, best, 1)
  end)

  it("by ask and tell ends with its space", function()
    local asker, count = lope.ask_tell({ parameters = { P.enum("a", { 1, 2, 3 }), P.boolean("b") } }), 0
    for configuration in asker.ask, asker do
      count = count + 1
      asker:tell(configuration, configuration.a)
    end
    assert.equal(6, count)
  end)
end)
