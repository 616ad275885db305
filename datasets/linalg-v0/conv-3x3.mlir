// A 3 x 3 convolution from 32 channels to 64, with the channels last.
func.func @conv(%image: memref<1x30x30x32xf32>, %filter: memref<3x3x32x64xf32>, %out: memref<1x28x28x64xf32>) {
  linalg.conv_2d_nhwc_hwcf
    ins(%image, %filter : memref<1x30x30x32xf32>, memref<3x3x32x64xf32>)
    outs(%out : memref<1x28x28x64xf32>)
  return
}
