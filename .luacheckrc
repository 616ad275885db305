std = "lua54"
max_line_length = 120
-- Specs hold whole programs and commands as strings.
files["spec"] = { std = "+busted", max_string_line_length = false, max_code_line_length = 220 }
exclude_files = { "spec/data" }
files["bindings/lua/lope/meta"] = { unused_args = false, unused = false }
-- `local _ <close> = ...` may stand twice in one scope.
ignore = { "411/_", "421/_", "431/_" }
