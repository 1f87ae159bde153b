// (a, with its columns shifted by three) times b, plus a table's entry for every fifth column.
func.func @f(%a: tensor<20x24xf32>, %b: tensor<24x33xf32>, %table: tensor<6xf32>) -> tensor<20x33xf32> {
  %shifted = hetero.map (%a[gather, gather]) : tensor<20x24xf32> -> tensor<20x24xf32> {
  ^bb0(%whole: tensor<?x?xf32>):
    %c3 = arith.constant 3 : index
    %i = hetero.index 0
    %j = hetero.index 1
    %k = arith.subi %j, %c3 : index
    %value = hetero.extract %whole[%i, %k] : tensor<?x?xf32>
    hetero.yield %value : f32
  }
  %y = hetero.gemm %shifted, %b : tensor<20x24xf32>, tensor<24x33xf32> -> tensor<20x33xf32>
      epilogue (%table[gather]) : tensor<6xf32> {
  ^bb0(%sum: f32, %whole: tensor<?xf32>):
    %c5 = arith.constant 5 : index
    %j = hetero.index 1
    %group = arith.divui %j, %c5 : index
    %term = hetero.extract %whole[%group] : tensor<?xf32>
    %value = arith.addf %sum, %term : f32
    hetero.yield %value : f32
  }
  return %y : tensor<20x33xf32>
}
