--- Has Lope ask the compilers that many spec files use which flags they accept, which takes seconds for each.
--- scripts/test runs this once, and starts every file with a copy of the cache that it fills.
local clang = require("lope.flags.clang")
local gcc = require("lope.flags.gcc")
local h = require("spec.support")
local lope = require("lope")
local process = require("lope.process")

process.map({
  function()
    gcc.space("gcc")
    lope.make("gcc", { level = "-O3" }):close()
  end,
  function()
    gcc.space("arm-none-eabi-gcc")
    clang.space(h.clang)
    clang.space(h.clang, h.M4)
  end,
}, function(discover)
  discover()
end)
