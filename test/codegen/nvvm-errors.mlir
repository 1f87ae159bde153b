// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-convert-to-nvvm

// What the back end would abort on is an error with a location.

module attributes {hetero.target = #hetero.target<"sm_80">} {
  gpu.module @kernels {
    gpu.func @k(%x: f32) kernel {
      // expected-error @+1 {{sm_80 does not support 'llvm.intr.exp'; did hetero-expand-math run?}}
      %y = math.exp %x : f32
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_80">} {
  gpu.module @kernels {
    gpu.func @k() kernel {
      // expected-error @+1 {{sm_80 does not support 'nvvm.wgmma.fence.aligned', which needs sm_90a}}
      nvvm.wgmma.fence.aligned
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_80">} {
  gpu.module @kernels {
    gpu.func @k(%x: f32) kernel {
      // expected-error @+1 {{failed to legalize operation 'arith.truncf'}}
      %y = arith.truncf %x : f32 to f8E5M2
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_80">} {
  gpu.module @kernels {
    gpu.func @k() kernel {
      // expected-error @+1 {{grids and blocks have only the dimension x}}
      %y = gpu.thread_id y
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"sm_80">} {
  gpu.module @kernels {
    // expected-error @+1 {{'sinf' has no body, and kernels link to no library}}
    llvm.func @sinf()
    gpu.func @k() kernel {
      llvm.call @sinf() : () -> ()
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"host">} {
  // expected-error @+1 {{hetero-convert-to-nvvm does not serve the target host}}
  gpu.module @kernels {
    gpu.func @k() kernel {
      gpu.return
    }
  }
}
