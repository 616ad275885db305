local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

local MODULE = [[
define internal i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}
define i32 @"say \22so\22"() {
  %z = call i32 @twice(i32 7)
  ret i32 %z
}
]]

describe("the observations for models", function()
  local function open(benchmark)
    local env = lope.make("llvm", { benchmark = benchmark or h.write(h.folder() .. "/a.ll", MODULE) })
    env:reset()
    return env
  end

  it("have a graph with control, data and call edges", function()
    local env <close> = open()
    local graph, edges = env:observe("ProgramlJson"), {}
    for _, link in ipairs(graph.links) do
      local edge = ("%d %s>%s"):format(link.flow, graph.nodes[link.source + 1].text, graph.nodes[link.target + 1].text)
      edges[edge] = (edges[edge] or 0) + 1
    end
    assert.same({ 1, 1, 1, 1 }, { edges["0 add>ret"], edges["0 call>ret"], edges["2 call>add"], edges["2 ret>call"] })
  end)

  it("sum by function to the module's counts, after any steps", function()
    local env <close> = open("starter-v0/codec")
    env:seed(16)
    for _ = 1, 25 do
      env:step(env.action_space:sample())
      for name, index in pairs({ InstCount = 1, Autophase = 52 }) do
        local sum = 0
        for _, counts in pairs(env:observe(name .. "ByFunction")) do
          sum = sum + counts[index]
        end
        assert.same({ sum, sum }, { env:observe(name)[index], env:observe("IrInstructionCount") })
      end
    end
  end)

  it("have tokens, alike as columns and as tuples", function()
    local env <close> = open()
    local columns, tuples = env:observe("LexedIr"), env:observe("LexedIrTuple")
    assert.same(columns.token_id, lists.pluck(tuples, 1))
    assert.truthy(lists.index(columns.token_value).twice)
  end)
end)
