// A large product of each width, and one with few rows. The last kernel's 32 threads would not fill AMD's usual subgroup.
func.func @products(%a: tensor<2048x2048xf32>, %h: tensor<2048x2048xf16>, %b: tensor<2048x2048xi8>,
                    %row: tensor<1x2048xf16>)
    -> (tensor<2048x2048xf32>, tensor<2048x2048xf32>, tensor<2048x2048xi32>, tensor<1x2048xf32>) {
  %0 = hetero.gemm %a, %a : tensor<2048x2048xf32>, tensor<2048x2048xf32> -> tensor<2048x2048xf32>
  %1 = hetero.gemm %h, %h transposed : tensor<2048x2048xf16>, tensor<2048x2048xf16> -> tensor<2048x2048xf32>
  %2 = hetero.gemm %b, %b transposed : tensor<2048x2048xi8>, tensor<2048x2048xi8> -> tensor<2048x2048xi32>
  %3 = hetero.gemm %row, %h : tensor<1x2048xf16>, tensor<2048x2048xf16> -> tensor<1x2048xf32>
  %4 = hetero.map (%3) {schedule = #hetero.schedule<tile = [1, 32, 1], workers = [1, 32]>}
      : tensor<1x2048xf32> -> tensor<1x2048xf32> {
  ^bb0(%x: f32):
    %y = math.exp %x : f32
    hetero.yield %y : f32
  }
  return %0, %1, %2, %4 : tensor<2048x2048xf32>, tensor<2048x2048xf32>, tensor<2048x2048xi32>, tensor<1x2048xf32>
}
