local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")

describe("the fuzzer's seeds and findings", function()
  for _, target in ipairs(h.words("csv uri commandline build manifest tuning wire framing object pipeline")) do
    it("do no harm to the parser of: " .. target, function()
      local files = lists.map(fs.list("spec/fuzz/" .. target), function(name)
        return ("spec/fuzz/%s/%s"):format(target, name)
      end)
      local environment = h.join({ "LOPE_FUZZ=" .. target }, h.LUA_PATHS)
      assert.equal(
        #files .. " replayed\n",
        h.output(h.join({ h.prefix .. "/spec/fuzzer" }, files), { environment = environment })
      )
      assert.is_true(#files > 0)
    end)
  end
end)

describe("the default space", function()
  it("keeps the behaviour of random programs, here and on Arm", function()
    assert.matches("^24 candidates, 8 of them on Arm.*, 0 wrong\n$", (h.ok(h.root, "scripts/differential.lua 24 3")))
  end)
end)
