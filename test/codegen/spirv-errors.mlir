// RUN: hetero-opt %s --split-input-file --verify-diagnostics --hetero-convert-to-spirv

// What the back end would abort on is an error with a location.

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  gpu.module @kernels {
    gpu.func @k(%m: memref<?xf32, 1>, %i: index) kernel {
      // expected-error @+1 {{a vector has 2, 3, 4, 8 or 16 elements}}
      %v = vector.load %m[%i] : memref<?xf32, 1>, vector<32xf32>
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  gpu.module @kernels {
    gpu.func @k(%x: i32) kernel {
      // expected-error @+1 {{an integer has 1, 8, 16, 32 or 64 bits}}
      %y = arith.trunci %x : i32 to i7
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu", f64 = false>} {
  gpu.module @kernels {
    gpu.func @k(%x: f32) kernel {
      // expected-error @+1 {{this spirv-gpu device has no f64}}
      %y = arith.extf %x : f32 to f64
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  gpu.module @kernels {
    gpu.func @k(%x: f32, %z: f32) kernel {
      // expected-error @+1 {{does not support 'llvm.intr.maximum'}}
      %y = arith.maximumf %x, %z : f32
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  gpu.module @kernels {
    gpu.func @k(%x: f16) kernel {
      // expected-error @+1 {{failed to legalize operation 'arith.addf'}}
      %y = arith.addf %x, %x : f16
      gpu.return
    }
  }
}

// -----

module attributes {hetero.target = #hetero.target<"spirv-gpu">} {
  gpu.module @kernels {
    gpu.func @k(%x: i1, %z: i1) kernel {
      // expected-error @+1 {{spirv-gpu does not support arithmetic on i1}}
      %y = arith.minui %x, %z : i1
      gpu.return
    }
  }
}
