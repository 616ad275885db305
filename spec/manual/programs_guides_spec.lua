local reader = require("spec.manual.reader")

describe("a guide to programs", function()
  reader.specs(reader.GUIDES.programs, it, pending)
end)
