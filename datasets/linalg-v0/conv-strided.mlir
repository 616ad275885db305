// A 3 x 3 convolution with a stride of 2.
func.func @conv(%image: memref<1x57x57x16xf32>, %filter: memref<3x3x16x32xf32>, %out: memref<1x28x28x32xf32>) {
  linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
    ins(%image, %filter : memref<1x57x57x16xf32>, memref<3x3x16x32xf32>)
    outs(%out : memref<1x28x28x32xf32>)
  return
}
