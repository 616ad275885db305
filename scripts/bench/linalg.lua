--- Loop schedules against OpenBLAS and against clang. Each winner is linked with its peer, and the two take turns.
local common = require("bench.common")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")

local measures = {}

--- Rows, columns and depth.
local SHAPES =
  { { 64, 64, 64 }, { 256, 256, 256 }, { 1024, 1024, 1024 }, { 127, 251, 509 }, { 2048, 32, 256 }, { 24, 768, 384 } }

local MATMUL = [[
func.func @matmul(%a: memref<MxKxf32>, %b: memref<KxNxf32>, %out: memref<MxNxf32>) {
  linalg.matmul ins(%a, %b : memref<MxKxf32>, memref<KxNxf32>) outs(%out : memref<MxNxf32>)
  return
}
]]

local SGEMM = "cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, M, N, K, 1, a, K, b, N, 1, out, N);"

--- Kernels of the pack, with the same loops in C.
local LOOPS = {
  {
    name = "conv-3x3",
    call = "conv_call(a, b, out)",
    peer = [[
      for (int y = 0; y < 28; y++) for (int x = 0; x < 28; x++) for (int f = 0; f < 64; f++)
        for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++) for (int c = 0; c < 32; c++)
          out[(y * 28 + x) * 64 + f] += a[((y + i) * 30 + x + j) * 32 + c] * b[((i * 3 + j) * 32 + c) * 64 + f];]],
  },
  {
    name = "row-norms",
    call = "row_norms_call(a, out)",
    peer = "for (int i = 0; i < 256; i++) for (int j = 0; j < 1000; j++) out[i] += a[i * 1000 + j] * a[i * 1000 + j];",
  },
}

--- Prints the peer's least time ÷ ours, over a second of calls in turn.
local DRIVER = [[
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include "program.h"
static _Alignas(64) float first[1 << 20], second[1 << 20], third[1 << 20];
__attribute__((noinline)) void peer(float *restrict a, float *restrict b, float *restrict out) { %s }
static void ours(float *a, float *b, float *out) { %s; }
static double now(void) {
  struct timespec at;
  clock_gettime(CLOCK_MONOTONIC, &at);
  return at.tv_sec + at.tv_nsec * 1e-9;
}
int main(void) {
  for (int i = 0; i < 1 << 20; i++) first[i] = i %% 7 - 3, second[i] = i %% 5 - 2;
  double least[2] = {INFINITY, INFINITY};
  for (double until = now() + 1; now() < until;)
    for (int side = 0; side < 2; side++) {
      double start = now();
      (side ? ours : peer)(first, second, third);
      least[side] = fmin(least[side], now() - start);
    }
  printf("%%g\n", least[0] / least[1] + 0 * third[0]);
}
]]

---@return number ratio
---@return number gflops
local function race(benchmark, peer, call, seconds)
  local scratch <close> = fs.scratch()
  local result = lope.tune({ env = "mlir", benchmark = benchmark, time = seconds, seed = 1, out = scratch.path })
  fs.write(scratch.path .. "/driver.c", DRIVER:format(peer, call))
  local here = { directory = scratch.path, environment = { "OPENBLAS_NUM_THREADS=1" } }
  process.output(
    { lope.llvm_tool("clang"), "-O3", "-march=native", "driver.c", "program.o", "-lopenblas", "-lm" },
    here
  )
  return assert(tonumber(process.output({ "./a.out" }, here))), result.gflops.best
end

function measures.sgemm(options)
  local scratch <close> = fs.scratch()
  local shapes = lists.map(SHAPES, function(shape)
    return { name = table.concat(shape, "x"), M = shape[1], N = shape[2], K = shape[3] }
  end)
  common.table(common.chosen(shapes, options), { "ours / OpenBLAS", "GFLOP/s" }, function(shape)
    local path = ("%s/%s.mlir"):format(scratch.path, shape.name)
    fs.write(path, (MATMUL:gsub("[MNK]", shape)))
    return race(path, (SGEMM:gsub("%f[%w][MNK]%f[%W]", shape)), "matmul_call(a, b, out)", 2 * options.seconds)
  end)
end

function measures.loops(options)
  common.table(common.chosen(LOOPS, options), { "ours / clang", "GFLOP/s" }, function(kernel)
    return race("linalg-v0/" .. kernel.name, kernel.peer, kernel.call, 2 * options.seconds)
  end)
end

--- The trials that the pack's tuner needs to come within 5% of the best of 200 random ones.
function measures.tiles()
  local function search(tuner, evals)
    return lope.tune({ env = "mlir", benchmark = "linalg-v0/matmul-256", tuner = tuner, evals = evals, seed = 1 })
  end
  local random, tiles = search("random", 200), search("linalg-v0:tiles", 25)
  local near = lists.find(tiles.history, function(best)
    return best.cost <= 1.05 * random.best
  end)
  local line = "  random: %.1f GFLOP/s; tiles: %.1f, and within 5%% after %s trials"
  print(line:format(random.gflops.best, tiles.gflops.best, near and near.evaluations or "more than 25"))
end

return measures
