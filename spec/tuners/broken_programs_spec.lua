-- Whole searches on the programs of spec/data/cases/safety.
local h = require("spec.support")

describe("a program that a tuner once broke:", function()
  h.cases("safety", it, pending)
end)
