// Casts whose results an f64 cannot hold, or lie where a signed byte wraps.

#same = affine_map<(i) -> (i)>

func.func @casts(%x: tensor<64xf32>) -> (tensor<64xi64>, tensor<64xi8>) {
  %huge = arith.constant 1.0e19 : f32
  %middle = arith.constant 127.5 : f32
  %longs = tensor.empty() : tensor<64xi64>
  %saturated = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<64xf32>) outs(%longs : tensor<64xi64>) {
  ^bb0(%value: f32, %unused: i64):
    %scaled = arith.mulf %value, %huge : f32
    %whole = arith.fptosi %scaled : f32 to i64
    linalg.yield %whole : i64
  } -> tensor<64xi64>
  %bytes = tensor.empty() : tensor<64xi8>
  %unsigned = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<64xf32>) outs(%bytes : tensor<64xi8>) {
  ^bb0(%value: f32, %unused: i8):
    %moved = arith.addf %value, %middle : f32
    %whole = arith.fptoui %moved : f32 to i8
    linalg.yield %whole : i8
  } -> tensor<64xi8>
  return %saturated, %unsigned : tensor<64xi64>, tensor<64xi8>
}
