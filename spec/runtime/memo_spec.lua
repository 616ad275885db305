local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local memo = require("scripts.lib.memo")

describe("the memo", function()
  for seed, options in ipairs({
    { benchmark = "starter-v0/sort" },
    { benchmark = "starter-v0/sort", action_space = "PassesAll" },
    { benchmark = { sources = h.data("fw_proto.c"), flags = h.join(h.M4, { "-g" }) } },
  }) do
    it("changes no result of random steps, seed " .. seed, function()
      assert.same({ {}, 160 }, { memo.compare(options, 4, seed) })
    end)
  end

  it("answers without a worker where episodes differ only in idle actions", function()
    local others = lists.index(h.children("lope-worker"))
    local env <close> = lope.make("llvm", { benchmark = "starter-v0/sort", observation_space = "Autophase", jobs = 6 })
    env:reset()
    env:step("sroa")
    assert.is_true(select(4, env:step("mem2reg")).action_had_no_effect)
    local expected = env:step("simplifycfg")
    for _, pid in ipairs(h.children("lope-worker")) do
      if not others[pid] then
        h.signal(pid, "STOP")
      end
    end
    env:send_param("llvm.set_time_limit_in_ms", 300)
    env:reset()
    env:step("sroa")
    assert.same(expected, (env:step("simplifycfg")))
    assert.equal("timeout", select(4, env:step("gvn")).error_type)
  end)

  it("names the trusted pass that left invalid IR, once IR or code is wanted", function()
    local env <close> = lope.make("llvm", { benchmark = "starter-v0/sort" })
    env:send_param("llvm.set_trusted_pass", "trigger-verifier-error")
    env:step("sroa")
    assert.is_false((select(3, env:step("trigger-verifier-error"))))
    for _, observation in ipairs({ "Ir", "size" }) do
      local info = select(4, env:step("dce", { observation_spaces = { observation } }))
      assert.equal("invalid_ir", info.error_type)
      h.contains(info.error_details, "after action 2, trigger-verifier-error: the IR is invalid")
    end
    h.raises("cannot save the state: after action 2", env.state, env)
    env:undo()
    h.contains(env:observe("Ir"), "define")
  end)
end)
