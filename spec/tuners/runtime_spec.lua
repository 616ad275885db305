local h = require("spec.support")
local lope = require("lope")

describe("several run commands", function()
  local PROGRAM = [[
#include <stdio.h>
int main(int count, char **words) {
#ifdef __FAST_MATH__
  if (words[1][0] == 'b') puts("fast");
#endif
  puts(words[1]);
}
]]

  it("are each compared with the baseline's", function()
    local benchmark = lope.benchmark({ sources = h.folder({ ["p.c"] = PROGRAM }) .. "/p.c" })
    local function failure(commands)
      local options = { benchmark = benchmark:with_runs(commands), level = "-O2", allow = { "numerics" } }
      local env <close> = lope.make("gcc", options)
      return select(2, env:evaluate({ { ["-ffast-math"] = "on" } }, "runtime"))[1]
    end
    assert.is_nil(failure({ "{} a", "{} c" }))
    h.contains(failure({ "{} a", "{} b" }).error_details, "with run command 2, it prints 'fast'")
  end)

  it("must each run the program", function()
    local folder = h.folder({ ["p.c"] = PROGRAM })
    h.refuses(1, "has no {}", folder, { "tune", "p.c", "--evals", "1", "--run", "{} a", "--run", "true" })
    h.raises("has no {}", lope.tune, { benchmark = folder .. "/p.c", evals = 1, run = { "{} a", "true" } })
  end)
end)
