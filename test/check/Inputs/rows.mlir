// The softmax of each row, with the place of each column's maximum and the product of all signs.
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
!t = tensor<?x70xf32>
func.func @rows(%x: !t) -> (!t, tensor<70xi32>, tensor<f32>) {
  %shares = linalg.softmax dimension(1) ins(%x : !t) outs(%x : !t) -> !t
  %low = arith.constant dense<0xFF800000> : tensor<70xf32>
  %none = arith.constant dense<-1> : tensor<70xi32>
  %best:2 = linalg.generic {indexing_maps = [#all, #column, #column], iterator_types = ["reduction", "parallel"]}
      ins(%x : !t) outs(%low, %none : tensor<70xf32>, tensor<70xi32>) {
  ^bb0(%in: f32, %max: f32, %at: i32):
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i32
    %wins = arith.cmpf ogt, %in, %max : f32
    %value = arith.select %wins, %in, %max : f32
    %index = arith.select %wins, %here, %at : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<70xf32>, tensor<70xi32>)
  %one = arith.constant dense<1.0> : tensor<f32>
  %sign = linalg.reduce ins(%x : !t) outs(%one : tensor<f32>) dimensions = [0, 1] (%in: f32, %acc: f32) {
    %unit = arith.constant 1.0 : f32
    %own = math.copysign %unit, %in : f32
    %next = arith.mulf %acc, %own : f32
    linalg.yield %next : f32
  }
  return %shares, %best#1, %sign : !t, tensor<70xi32>, tensor<f32>
}
