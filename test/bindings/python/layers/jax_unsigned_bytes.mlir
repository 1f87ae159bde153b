#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<5x9xui8>, %arg1: tensor<9x4xf32>) -> (tensor<5x4xf32> {jax.result_info = "result[0]"}, tensor<5x9xui8> {jax.result_info = "result[1]"}) {
    %0 = builtin.unrealized_conversion_cast %arg0 : tensor<5x9xui8> to tensor<5x9xi8>
    %1 = tensor.empty() : tensor<5x9xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%0 : tensor<5x9xi8>) outs(%1 : tensor<5x9xf32>) {
    ^bb0(%in: i8, %out: f32):
      %21 = arith.uitofp %in : i8 to f32
      linalg.yield %21 : f32
    } -> tensor<5x9xf32>
    %cst = arith.constant dense<2.550000e+02> : tensor<f32>
    %3 = tensor.empty() : tensor<5x9xf32>
    %4 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<f32>) outs(%3 : tensor<5x9xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<5x9xf32>
    %5 = tensor.empty() : tensor<5x9xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%2, %4 : tensor<5x9xf32>, tensor<5x9xf32>) outs(%5 : tensor<5x9xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %21 = arith.divf %in, %in_3 : f32
      linalg.yield %21 : f32
    } -> tensor<5x9xf32>
    %7 = tensor.empty() : tensor<5x4xf32>
    %cst_0 = arith.constant 0.000000e+00 : f32
    %8 = linalg.fill ins(%cst_0 : f32) outs(%7 : tensor<5x4xf32>) -> tensor<5x4xf32>
    %9 = linalg.matmul ins(%6, %arg1 : tensor<5x9xf32>, tensor<9x4xf32>) outs(%8 : tensor<5x4xf32>) -> tensor<5x4xf32>
    %cst_1 = arith.constant dense<4> : tensor<i8>
    %10 = tensor.empty() : tensor<5x9xi8>
    %11 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_1 : tensor<i8>) outs(%10 : tensor<5x9xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<5x9xi8>
    %12 = tensor.empty() : tensor<5x9xi8>
    %13 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%0, %11 : tensor<5x9xi8>, tensor<5x9xi8>) outs(%12 : tensor<5x9xi8>) {
    ^bb0(%in: i8, %in_3: i8, %out: i8):
      %c0_i8 = arith.constant 0 : i8
      %21 = arith.shrui %in, %in_3 : i8
      %c8_i8 = arith.constant 8 : i8
      %22 = arith.cmpi ugt, %c8_i8, %in_3 : i8
      %23 = arith.select %22, %21, %c0_i8 : i8
      linalg.yield %23 : i8
    } -> tensor<5x9xi8>
    %cst_2 = arith.constant dense<15> : tensor<i8>
    %14 = tensor.empty() : tensor<5x9xi8>
    %15 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<i8>) outs(%14 : tensor<5x9xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<5x9xi8>
    %16 = tensor.empty() : tensor<5x9xi8>
    %17 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%0, %15 : tensor<5x9xi8>, tensor<5x9xi8>) outs(%16 : tensor<5x9xi8>) {
    ^bb0(%in: i8, %in_3: i8, %out: i8):
      %21 = arith.andi %in, %in_3 : i8
      linalg.yield %21 : i8
    } -> tensor<5x9xi8>
    %18 = tensor.empty() : tensor<5x9xi8>
    %19 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%13, %17 : tensor<5x9xi8>, tensor<5x9xi8>) outs(%18 : tensor<5x9xi8>) {
    ^bb0(%in: i8, %in_3: i8, %out: i8):
      %21 = arith.addi %in, %in_3 : i8
      linalg.yield %21 : i8
    } -> tensor<5x9xi8>
    %20 = builtin.unrealized_conversion_cast %19 : tensor<5x9xi8> to tensor<5x9xui8>
    return %9, %20 : tensor<5x4xf32>, tensor<5x9xui8>
  }
}

