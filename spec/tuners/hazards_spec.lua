package.path = "scripts/?.lua;" .. package.path
local hazards = require("lib.hazards")
local listed = require("lib.hazards_list")
local lists = require("lope.util.lists")
local lope = require("lope")

describe("a seeded slice of the hazard matrix", function()
  -- Each hazard is tried once, on the target on which it is broken below, so that both share a harness.
  local cases = lists.map(listed.programs, function(hazard)
    return hazards.cases({ hazard = hazard.name, target = hazard.breakage.target })[1]
  end)

  it("has every program, and every target", function()
    local programs = lists.filter(require("lope.util.fs").list("spec/data/hazards"), function(name)
      return name:find("%.c$") or name:find("%.cpp$")
    end)
    assert.same(programs, lists.keys(lists.index(lists.pluck(listed.programs, "source"))))
    assert.same({}, lists.difference(listed.targets, lists.pluck(cases, "target")))
  end)

  for _, case in ipairs(cases) do
    it("runs right: " .. case.name, function()
      local report = hazards.force(case, function(env)
        return hazards.groups(env, lope.random(1), 3)
      end)
      assert(report.wrong == 0 and report.run > 0, hazards.describe(report))
    end)
  end

  it("has the audit stop a tail call that has become a call in outlined code", function()
    local report = hazards.force(hazards.cases({ hazard = "tail_relay", target = "rv32" })[1], { { "sroa" } })
    assert.same({ 1, 0 }, { report.stopped, report.wrong })
  end)
end)

describe("a hazard reports its failure:", function()
  for _, hazard in ipairs(listed.programs) do
    it(("%s, after %s"):format(hazard.name, hazard.breakage.by), function()
      assert.equal(hazard.breakage.says, hazards.run_broken(hazard))
    end)
  end
end)
