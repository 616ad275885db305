--- The benchmark's command line. Each measure runs all its sides in this one run and prints ratios.
package.path = arg[0]:gsub("bench/[^/]*$", "?.lua;") .. package.path
local tablex = require("pl.tablex")

local measures = tablex.union(require("bench.speed"), require("bench.search"))
for _, name in ipairs({ "scale", "peers", "images", "firmware", "runtime", "inliner", "linalg" }) do
  tablex.update(measures, require("bench." .. name))
end
local names = tablex.keys(measures)
table.sort(names)

local parser = require("argparse")("scripts/benchmark")
parser:argument("measures", "Default: all."):args("*"):choices(names)
parser:option("--repeats", "Interleaved repeats of a timing.", 5):convert(tonumber)
parser:option("--seconds", "The long budget of a search.", 30):convert(tonumber)
parser:option("--episodes", "Of training, for each program.", 2000):convert(tonumber)
parser:option("--only", "A program's name, for steps, compilergym and runtime."):count("*")
parser:option("--program", "A file to use in place of the twelve C files, for inliner."):count("*")
parser:option("--image", "A folder to use in place of the example firmware."):count("*")
parser:option("--edit", "A shell command that changes a function of that image, for retune.")
parser:option("--project", "A project's folder, for the measure of that name. It is copied.")
parser:option("--build", "The command that builds all of it through lope cc.")
parser:option("--output", "The image that the command links, from that folder.")
parser:option("--plot", "An SVG file for image-time to draw.")
parser:option("--amalgamation", "A large C file, such as sqlite3.c.")
parser:option("--stock-search", "A tuner with the arguments of `lope tune`, to compare sizes with.")
parser:option("--compiler-gym", "A Python that can import compiler_gym.")
parser:option("--clang-10", "The clang that makes bitcode for CompilerGym.")
parser:option("--opentuner", "A Python that can import opentuner.")
local options = parser:parse()

for _, name in ipairs(options.measures[1] and options.measures or names) do
  print("\n" .. name)
  measures[name](options)
end
