#ifndef HETERO_VECTORIZE_PASSES_TD
#define HETERO_VECTORIZE_PASSES_TD

include "mlir/Pass/PassBase.td"

def AssignLayoutsPass : Pass<"hetero-assign-layouts", "::mlir::func::FuncOp"> {
  let summary = "Gives a layout to each tile that is held in registers";
  let description = [{
    Accumulators, the tiles that loops carry and the results of reductions get
    the type `!tile.registers`, with the layout of the instruction's
    accumulator. An operand that is not in shared memory gets the layout in
    which the instruction takes it. Wherever a tile needs another layout than it
    has, the pass adds a `tile.convert_layout`. Loads and maps keep their plain
    `vector` type, and are computed in their consumer's layout.

    ```mlir
    %o = tile.mma %p, %v, %acc : vector<64x64xf16>, !buffer, vector<64x128xf32>
    // becomes
    %a = tile.convert_layout %p : ... to !tile.registers<vector<64x64xf16>, <wgmma a>>
    %o = tile.mma %a, %v, %acc : ..., !tile.registers<vector<64x128xf32>, <wgmma accumulator>>
    ```

    `hetero-vectorize` does the same first, so a pipeline may leave this pass
    out. A CPU's kernels keep their tiles in memory, and are left alone.
  }];
}

// It runs on a function or on a whole module. On a module, the limit on the
// size of the code covers the outlined kernels too.
def VectorizePass : Pass<"hetero-vectorize"> {
  let summary = "Shares each tile among the block's threads";
  let description = [{
    Replaces every op on whole tiles with what one thread does to its part. A
    tile's layout says which elements the thread holds; loads and maps are then
    computed at just those places, in the widest vectors that the schedule and
    the memory's alignment allow. A tile's work is unrolled, except that a long
    K step of FMAs becomes a loop on NVIDIA's GPUs.
    For `mma.sync`, copies and reads are spread among the instructions.

    ```mlir
    %next = tile.mma %bufferA, %bufferB, %acc : ..., vector<64x64xf32>
    // becomes, with 16x16 workers
    %a = vector.load %sharedA[%i] : memref<1088xf32, ...>, vector<4xf32>
    %b = vector.load %sharedB[%j] : memref<1088xf32, ...>, vector<4xf32>
    %next00 = math.fma %a0, %b0, %acc00 : f32
    ...
    ```

    With `instruction = simd` one thread has the whole tile, and goes over it in
    loops. The accumulator moves to a buffer, a `tile.mma` becomes loops round a
    micro-kernel of `tile / workers` accumulators, and a `tile.local_store` or a
    `tile.store` becomes a loop nest that computes its maps on vectors.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect"];
}

def RotateLoopsPass : Pass<"hetero-rotate-loops", "::mlir::func::FuncOp"> {
  let summary = "Moves the start of each K step into the step before it";
  let description = [{
    In a vectorised loop of `mma.sync` with three or more pipeline stages that
    `cp.async` fills, the wait for the next stage and its first reads move in
    front of the last instructions of this step. The tensor cores then have work
    while those reads are under way. Any other loop is left alone, as are all
    loops of a schedule with `skip_rotation`.

    ```mlir
    scf.for %k ... { wait; read 0; read 1; mma 0; mma 1 }
    // becomes
    wait; read 0
    scf.for %k ... { read 1; mma 0; wait; read 0; mma 1 }
    ```
  }];
}

#endif // HETERO_VECTORIZE_PASSES_TD
