package.path = "scripts/?.lua;" .. package.path
local hazards = require("lib.hazards")
local lope = require("lope")

describe("a seeded slice of the hazard matrix", function()
  local random = lope.random(11)
  local chosen, seen = {}, {}
  for _, case in ipairs(random:shuffled(hazards.cases({}))) do -- Each hazard once, on one of its targets.
    if not seen[case.hazard] then
      seen[case.hazard] = true
      table.insert(chosen, case)
    end
  end
  for _, case in ipairs(chosen) do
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
