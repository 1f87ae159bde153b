// A result that may take the place of an argument does not keep attention from being fused.
// DEFINE: %{plan} = hetero-opt --hetero-import-linalg --hetero-fuse --hetero-infer-signature --hetero-select-schedule=target=sm_90a

// The mask has the type of the result, and might have its shape. The result may no longer overwrite it. The batches and
// the heads of Q, K and V are equal only by size checks.
// RUN: %{plan} %s | FileCheck %s --implicit-check-not=in_place --implicit-check-not=hetero.gemm --implicit-check-not=hetero.map
// CHECK-LABEL: @masked
// CHECK:       hetero.attention (%arg0, %arg1, %arg2, %arg3)

// RUN: hetero run %s --dim 0:0=2 --dim 1:0=2 --dim 2:0=2 --dim 3:0=2 --dim 0:1=3 --dim 1:1=3 --dim 2:1=3 --dim 3:1=3 \
// RUN:   --dim 0:2=37 --dim 1:2=45 --device host --check --print-schedule | grep tile | count 1

!operand = tensor<?x?x?x16xf32>
!scores = tensor<?x?x?x?xf32>
func.func @masked(%q: !operand, %k: !operand, %v: !operand, %mask: !scores) -> !operand {
  %s = linalg.contract indexing_maps = [affine_map<(b, h, i, j, d) -> (b, h, i, d)>,
                                        affine_map<(b, h, i, j, d) -> (b, h, j, d)>,
                                        affine_map<(b, h, i, j, d) -> (b, h, i, j)>]
      ins(%q, %k : !operand, !operand) outs(%mask : !scores) -> !scores
  %p = linalg.softmax dimension(3) ins(%s : !scores) outs(%s : !scores) -> !scores
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%q : !operand) -> !operand
  %o = linalg.contract indexing_maps = [affine_map<(b, h, i, d, j) -> (b, h, i, j)>,
                                        affine_map<(b, h, i, d, j) -> (b, h, j, d)>,
                                        affine_map<(b, h, i, d, j) -> (b, h, i, d)>]
      ins(%p, %v : !scores, !operand) outs(%zeros : !operand) -> !operand
  return %o : !operand
}
