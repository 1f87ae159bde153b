#map = affine_map<(d0, d1) -> (d0, d1)>
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<3x4xf32>, %arg1: tensor<3x2xf32>, %arg2: tensor<10x5xf32>) -> (tensor<3x5xf32> {jax.result_info = "result"}) {
    %c0 = arith.constant 0 : index
    %0 = tensor.empty() : tensor<3x10xf32>
    %1 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel"]} outs(%0 : tensor<3x10xf32>) {
    ^bb0(%out: f32):
      %5 = linalg.index 0 : index
      %6 = linalg.index 1 : index
      %7 = linalg.index 1 : index
      %c1 = arith.constant 1 : index
      %dim = tensor.dim %arg0, %c1 : tensor<3x4xf32>
      %8 = arith.addi %c0, %dim : index
      %9 = arith.cmpi ult, %7, %8 : index
      %10 = scf.if %9 -> (f32) {
        %11 = arith.subi %7, %c0 : index
        %extracted = tensor.extract %arg0[%5, %11] : tensor<3x4xf32>
        scf.yield %extracted : f32
      } else {
        %c1_0 = arith.constant 1 : index
        %dim_1 = tensor.dim %arg1, %c1_0 : tensor<3x2xf32>
        %11 = arith.addi %8, %dim_1 : index
        %12 = arith.cmpi ult, %7, %11 : index
        %13 = scf.if %12 -> (f32) {
          %14 = arith.subi %7, %8 : index
          %extracted = tensor.extract %arg1[%5, %14] : tensor<3x2xf32>
          scf.yield %extracted : f32
        } else {
          %14 = arith.subi %7, %11 : index
          %extracted = tensor.extract %arg0[%5, %14] : tensor<3x4xf32>
          scf.yield %extracted : f32
        }
        scf.yield %13 : f32
      }
      linalg.yield %10 : f32
    } -> tensor<3x10xf32>
    %2 = tensor.empty() : tensor<3x5xf32>
    %cst = arith.constant 0.000000e+00 : f32
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<3x5xf32>) -> tensor<3x5xf32>
    %4 = linalg.matmul ins(%1, %arg2 : tensor<3x10xf32>, tensor<10x5xf32>) outs(%3 : tensor<3x5xf32>) -> tensor<3x5xf32>
    return %4 : tensor<3x5xf32>
  }
}

