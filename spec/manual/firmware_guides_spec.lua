local reader = require("spec.manual.reader")

describe("a guide to firmware", function()
  reader.specs(reader.GUIDES.firmware, it, pending)
end)
