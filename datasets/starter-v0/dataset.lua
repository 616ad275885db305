local programs = {}
for _, name in ipairs({ "checksum", "codec", "graph", "interpreter", "matrix", "parser", "protocol", "sort" }) do
  programs[name] = { sources = { name .. ".c" }, expected = name .. ".out" }
end

return {
  format = 1,
  name = "starter-v0",
  description = "Small C programs that check their own results",
  license = "MIT",
  run = "{}",
  programs = programs,
}
