-- lope experiment scripts/examples/compare_tuners.lua --out comparison
return {
  env = "llvm",
  objective = "instcount",
  benchmarks = { "starter-v0" },
  tuners = { "random", "greedy", "refine" },
  replicas = 3,
  seed = 204,
  evals = 400,
}
