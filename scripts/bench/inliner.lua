--- The model of the pack inline-v0 against -Oz, in one compilation of each program.
local common = require("bench.common")
local lists = require("lope.util.lists")
local lope = require("lope")
local object = require("lope.object")
local programs = require("lib.programs")

local measures = {}

function measures.inliner(options)
  local folder = lope.datasets.get("inline-v0"):root()
  local model, overruled = dofile(folder .. "/model.lua"), lope.json.read(folder .. "/overruled.json")
  local given = lists.map(options.program, function(path)
    return { name = path:match("[^/]*$"), path = path, flags = {} }
  end)
  local headings = { "-Oz / default answers", "-Oz / model" }
  common.table(given[1] and given or common.chosen(programs.corpus, options), headings, function(program)
    local env <close> = lope.make("llvm-inline", { benchmark = programs.benchmark(program) })
    local plain, by_default = object.read(env:open():auditor().baseline).size, env:observe("size")
    model.play(env, overruled)
    return plain / by_default, plain / env:observe("size")
  end)
end

return measures
