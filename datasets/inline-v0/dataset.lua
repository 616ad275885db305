return {
  format = 1,
  name = "inline-v0",
  description = "A small model for the llvm-inline environment, its tuners, and a C++ program to try them on",
  license = "MIT",
  run = "{}",
  programs = { words = { sources = { "words.cpp" }, expected = "words.out" } },
}
