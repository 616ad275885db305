return {
  format = 1,
  name = "linalg-v0",
  description = "Matrix products, convolutions and reductions for the mlir environment, with a tuner for them",
  license = "MIT",
}
