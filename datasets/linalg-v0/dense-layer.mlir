// out = max(input * weights + bias, 0): three operations, each with a schedule of its own.
func.func @dense(%input: memref<100x300xf32>, %weights: memref<300x200xf32>, %bias: memref<200xf32>,
                 %out: memref<100x200xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%out : memref<100x200xf32>)
  linalg.matmul ins(%input, %weights : memref<100x300xf32>, memref<300x200xf32>) outs(%out : memref<100x200xf32>)
  linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]
  } ins(%bias : memref<200xf32>) outs(%out : memref<100x200xf32>) {
  ^bb0(%b: f32, %x: f32):
    %sum = arith.addf %x, %b : f32
    %rectified = arith.maximumf %sum, %zero : f32
    linalg.yield %rectified : f32
  }
  return
}
