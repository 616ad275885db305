local reader = require("spec.manual.reader")

describe("a guide to policies", function()
  reader.specs(reader.GUIDES.policies, it, pending)
end)
