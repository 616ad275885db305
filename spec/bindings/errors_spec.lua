local Search = require("lope.search.search")
local errors = require("lope.util.errors")
local h = require("spec.support")
local lope = require("lope")
local process = require("lope.process")

describe("an error", function()
  it("is a value with a kind inside Lope, whatever its text", function()
    local _, failure = errors.catch(errors.fail, "the same words")
    local _, misuse = errors.catch(errors.raise, { kind = "misuse", message = "the same words" })
    assert.same({ "failure", "misuse", "the same words" }, { failure.kind, misuse.kind, tostring(failure) })
    assert.equal(failure, select(2, errors.catch(errors.raise, failure)))
    assert.equal("bug", select(2, errors.catch(error, "the same words", 0)).kind)
    assert.equal("failure", select(2, errors.catch(errors.fail, "interrupted")).kind)
  end)

  it("is a string wherever a script can see it", function()
    local function fails()
      lope.parameters.integer("n", 2, 1)
    end
    local seen = {
      select(2, pcall(lope.parameters.integer, "n", 2, 1)),
      select(2, xpcall(fails, function(raised)
        return raised
      end)),
      select(2, coroutine.resume(coroutine.create(lope.parameters.integer), "n", 2, 1)),
      (select(2, pcall(process.map, { 1 }, fails))),
    }
    errors.catch(function()
      table.insert(seen, (select(2, pcall(fails))))
      local _ <close> = errors.defer(function(_, raised)
        table.insert(seen, raised)
      end)
      fails()
    end)
    assert.equal(6, #seen)
    for _, raised in ipairs(seen) do
      assert.equal("string", type(raised))
      h.contains(raised, "needs a least and a greatest")
    end
  end)

  it("keeps its exit status when a script raises it again", function()
    local script = "error(select(2, pcall(lope.parameters.integer, 'n', 2, 1)), 0)"
    h.refuses(2, "a least and a greatest", "/", { "-e", script })
  end)

  it("of a script's own passes through a task unchanged", function()
    local own = { kind = "failure" }
    assert.equal(own, select(2, pcall(process.map, { own }, error)))
  end)

  it("of a script's own is not taken for one of Lope's", function()
    h.contains(h.lope("/", { "-e", "error('interrupted', 0)" }).stderr, "lope: interrupted")
  end)
end)

describe("a failure is shown", function()
  local function warnings_of(action)
    local warn = stub(errors, "warn")
    local _ <close> = errors.defer(function()
      warn:revert()
    end)
    action()
    assert.equal(1, #warn.calls)
    return string.format(table.unpack(warn.calls[1].refs))
  end

  it("when a search cannot make its prober", function()
    local env <close> = lope.make("llvm", { benchmark = h.data("fw_proto.c") })
    local objective = { baseline = 1 }
    function objective.prober()
      errors.fail("the module cannot be split")
    end
    local search =
      Search.new({ env = env, objective = objective, kind = "configuration", started = 0, deadline = math.huge, limit = 1 })
    local said = warnings_of(function()
      assert.same({}, search:functions({}))
    end)
    h.contains(said, "the module cannot be split")
  end)

  it("when a task cannot clean up", function()
    local said = warnings_of(function()
      local pool <close> = process.pool(1)
      pool:start(function()
        local _ <close> = errors.defer(function()
          errors.fail("the disk is full")
        end)
        process.pause()
      end)
      pool:wait(nil, 0)
    end)
    h.contains(said, "the disk is full")
  end)
end)
