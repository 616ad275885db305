return {
  gcc = { weights = {}, portfolio = {} },
  llvm = { weights = {}, portfolio = {} },
  marks = { weights = {}, portfolio = {} },
}
