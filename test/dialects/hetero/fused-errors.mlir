// RUN: hetero-opt %s --split-input-file --verify-diagnostics

// A fused op holds only what can be one kernel.

!m = tensor<8x8xf32>
func.func @nothing_shared(%a: !m, %b: !m) -> (!m, !m) {
  // expected-error @+1 {{its products share neither A nor B}}
  %y:2 = hetero.fused -> !m, !m {
    %p = hetero.gemm %a, %b : !m, !m -> !m
    %q = hetero.gemm %b, %a : !m, !m -> !m
    hetero.return %p, %q : !m, !m
  }
  return %y#0, %y#1 : !m, !m
}

// -----

!m = tensor<8x8xf32>
func.func @chained(%a: !m, %b: !m) -> !m {
  // expected-error @+1 {{a product is neither only returned, nor only read in place}}
  %y = hetero.fused -> !m {
    %p = hetero.gemm %a, %b : !m, !m -> !m
    %q = hetero.gemm %a, %p : !m, !m -> !m
    hetero.return %q : !m
  }
  return %y : !m
}

// -----

!m = tensor<8x8xf32>
func.func @passed_through(%a: !m) -> !m {
  // expected-error @+1 {{must return different values from its own body}}
  %y = hetero.fused -> !m {
    hetero.return %a : !m
  }
  return %y : !m
}
