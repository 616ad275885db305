local h = require("spec.support")
local lope = require("lope")

local PRODUCT = [[
func.func @product(%a: memref<13x21xTYPE>, %b: memref<21x27xTYPE>, %c: memref<13x27xTYPE>) {
  linalg.matmul ins(%a, %b : memref<13x21xTYPE>, memref<21x27xTYPE>) outs(%c : memref<13x27xTYPE>)
  return
}
]]

local function kernel(element)
  return h.write(h.folder() .. "/k.mlir", (PRODUCT:gsub("TYPE", element)))
end

describe("the mlir environment", function()
  it("tunes a user's kernel, and a C program that links the result gets the right product", function()
    local folder = h.folder({
      ["k.mlir"] = "\239\187\191" .. PRODUCT:gsub("TYPE", "f32"):gsub("\n", "\r\n"),
      ["main.c"] = [[
        #include "lope-out/program.h"
        float a[13][21], b[21][27], c[13][27];
        int main(void) {
          for (int k = 0; k < 21; k++) {
            for (int i = 0; i < 13; i++) a[i][k] = i + k;
            for (int j = 0; j < 27; j++) b[k][j] = k - j;
          }
          product_call(*a, *b, *c);
          for (int i = 0; i < 13; i++)
            for (int j = 0; j < 27; j++) {
              for (int k = 0; k < 21; k++) c[i][j] -= a[i][k] * b[k][j];
              if (c[i][j] != 0) return 1;
            }
        }]],
    })
    local printed = h.ok(folder, { "tune", "k.mlir", "--env", "mlir", "--objective", "runtime", "--evals", "2" })
    h.contains(printed, "GFLOP/s")
    h.contains(h.read(folder .. "/lope-out/schedule.mlir"), "transform.structured")
    h.output({ "sh", "lope-out/replay.sh", "again.o" }, { directory = folder })
    assert.equal(h.read(folder .. "/lope-out/program.o"), h.read(folder .. "/again.o"))
    h.output({ h.clang, "main.c", "lope-out/program.o", "-o", "main" }, { directory = folder })
    assert.is_true(h.run({ folder .. "/main" }).ok)
  end)

  for _, element in ipairs({ "f64", "i32" }) do
    it("keeps the results of random schedules, in " .. element, function()
      local env <close> = lope.make("mlir", { benchmark = kernel(element) })
      local random, schedules = lope.random(23), {}
      while #schedules < 2 do
        local settings = {}
        for _, parameter in ipairs(env.parameters) do
          local draw = parameter.kind == "enum" and random.choice or random.shuffled
          settings[parameter.name] = draw(random, parameter.values)
        end
        schedules[#schedules + 1] = env.parameters:allows(settings) and settings or nil
      end
      local same, why = env:compare(schedules)
      assert.same({ { true, true }, {} }, { same, why })
    end)
  end

  it("vectorises a convolution with a stride, and keeps its results", function()
    local env <close> = lope.make("mlir", { benchmark = "linalg-v0/conv-strided" })
    env:step({ "conv_2d_nhwc_hwcf.vector.d2=3", "conv_2d_nhwc_hwcf.vector.d3=16" })
    assert.is_true(env:check_behaviour())
    local loops = env:observe("LoopNest")[1].loops
    assert.same({ 28, false, 16, true }, { loops[2].size, loops[2].is_reduction, loops[7].size, loops[7].is_reduction })
  end)

  it("refuses a schedule that changes the results", function()
    local path = h.write(
      h.folder() .. "/k.mlir",
      [[
      func.func @square(%a: memref<8x8xi32>, %b: memref<8x8xi32>) {
        linalg.matmul ins(%a, %b : memref<8x8xi32>, memref<8x8xi32>) outs(%a : memref<8x8xi32>)
        return
      }]]
    )
    local env <close> = lope.make("mlir", { benchmark = path })
    env:step("matmul.order=d2,d1,d0")
    local same, why = env:check_behaviour()
    assert.is_false(same)
    h.contains(why, "of argument 1 of square is")
  end)

  it("names the line and the operation that it cannot take", function()
    local function refuses(words, source)
      h.refuses(1, words, h.folder({ ["k.mlir"] = source }), { "tune", "k.mlir", "--env", "mlir" })
    end
    local plain = PRODUCT:gsub("TYPE", "f32")
    refuses("k.mlir:2: linalg.matmul has the dynamic shape memref<?x21xf32>", (plain:gsub("13x", "?x")))
    refuses("k.mlir:2: linalg.matmul has the type memref<13x21xf16>", (plain:gsub("f32", "f16")))
    refuses("k.mlir:2:3: error: custom op 'linalg.matmull'", (plain:gsub("matmul", "matmull")))
    local softmax = "linalg.softmax dimension(1) ins(%%c : memref<13x27xf32>) outs(%%c : memref<13x27xf32>)\n  return"
    refuses("k.mlir:3: linalg.softmax is not a nest of loops", (plain:gsub("return", softmax)))
    h.refuses(1, "tune it with --env mlir", h.folder({ ["k.mlir"] = plain }), { "tune", "k.mlir" })
  end)

  it("reads every kernel of its pack, and offers each one's own actions", function()
    local env <close> = lope.make("mlir")
    for uri in lope.datasets.get("linalg-v0"):uris() do
      env:reset(uri)
      h.contains(env.action_space.names[1], env:observe("LoopNest")[1].name .. ".")
    end
  end)
end)
