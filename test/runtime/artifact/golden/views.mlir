// result = x.reshape(-1, 4)[:, 1:].reshape(-1) * 2, for at most 100 rows.
func.func @views(%x: tensor<?x?x4xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c100 = arith.constant 100 : index
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x4xf32> into tensor<?x4xf32>
  %count = tensor.dim %rows, %c0 : tensor<?x4xf32>
  %few = arith.cmpi ule, %count, %c100 : index
  cf.assert %few, "too many rows"
  %part = tensor.extract_slice %rows[0, 1] [%count, 3] [1, 1] : tensor<?x4xf32> to tensor<?x3xf32>
  %twice = arith.addf %part, %part : tensor<?x3xf32>
  %flat = tensor.collapse_shape %twice [[0, 1]] : tensor<?x3xf32> into tensor<?xf32>
  return %flat : tensor<?xf32>
}
