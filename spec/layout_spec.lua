local fs = require("lope.util.fs")
local graph = require("lope.util.graph")
local h = require("spec.support")
local lists = require("lope.util.lists")

describe("the modules", function()
  it("require each other in no circle", function()
    local root, needs = h.prefix .. "/share/lua/5.4/", {}
    for path in h.output({ "find", "-L", "lope", "-name", "*.lua" }, { directory = root }):gmatch("[^\n]+") do
      local name = path:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
      needs[name] = {}
      for needed in h.read(root .. path):gmatch('require%("(lope[%w_.]*)"%)') do
        table.insert(needs[name], needed)
      end
    end
    assert.same({}, lists.keys(graph.cycles(lists.keys(needs), function(name)
      return needs[name] or {}
    end)))
  end)

  it("of the runtime include only what is in their layer or above it", function()
    local layers = lists.index(h.words("base process object transfer pool core benchmarks plans backends server"))
    for path in fs.walk("runtime") do
      for included in h.read("runtime/" .. path):gmatch('#include "(%a+)/') do
        assert.is_true(layers[included] <= layers[path:match("^%a+")], path)
      end
    end
  end)
end)
