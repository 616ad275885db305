std = "lua54"
max_line_length = 120
files["spec"] = { std = "+busted" }
files["bindings/lua/lope/meta"] = { unused_args = false, unused = false }
-- `local _ <close> = ...` may stand twice in one scope.
ignore = { "411/_", "421/_", "431/_" }
