--- Random programs, without end. The path is the seed.
local lope = require("lope")

lope.datasets.generator({
  name = "generator://csmith-v0",
  description = "Random C programs from Csmith, which print a checksum",
  license = "BSD",
  package = "csmith and libcsmith-dev",
  command = function(seed)
    return { "csmith", "--seed", tostring(seed) }
  end,
  language = "c",
  flags = { "-I/usr/include/csmith", "-Wno-incompatible-pointer-types" },
  run = "{}",
})

lope.datasets.generator({
  name = "generator://llvm-stress-v0",
  description = "Random LLVM IR from llvm-stress",
  license = "Apache 2.0 with LLVM Exceptions",
  package = "LLVM's tools",
  command = function(seed)
    return { lope.llvm_tool("llvm-stress"), "--seed=" .. seed, "-o", "-" }
  end,
  language = "ir",
})
