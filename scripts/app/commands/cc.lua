--- lope cc: a compiler launcher, as ccache is. Every argument after the compiler's name is its own.
local USAGE = [[
Usage: lope cc COMPILER ARGS...

Compiles and links with the settings that `lope tune --build` or `--project` found. Any other command
goes to the compiler unchanged. The settings are in the nearest lope-tuning.json at or above the
source's folder or the working directory, or in the file that LOPE_TUNING names.
With LOPE_STRICT=1, it fails where it would otherwise warn and build without them.

  make CC="lope cc clang-%d"
  cmake "-DCMAKE_C_COMPILER_LAUNCHER=lope;cc" ...
]]

---@param argv string[]
return function(argv)
  local usage = USAGE:format(require("lope.core").llvm_major)
  if argv[1] == "--help" or argv[1] == "-h" then
    io.stdout:write(usage)
    return 0
  elseif not argv[1] or argv[1]:find("^%-") then
    io.stderr:write("lope: the compiler's name is missing after lope cc\n\n", usage)
    return 2
  end
  return require("lope.build.launcher").run(argv)
end
