#ifndef HETERO_TILING_PASSES_TD
#define HETERO_TILING_PASSES_TD

include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::hetero::tile::TileDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect"];
}

def TilePass : KernelPass<"hetero-tile"> {
  let summary = "Turns each GEMM and map into a kernel that loops over tiles";
  let description = [{
    Makes a kernel's loops: one over the result's tiles, which are divided among
    the blocks, and for a GEMM the main loop over K. Loads give zeros past an
    edge and stores stop there, so ragged sizes need no other code.

    A map that only concatenates other kernels' results gets no kernel. It
    becomes `tensor.insert_slice`s, whose parts those kernels write in place.

    ```mlir
    %first, %count, %step = tile.grid (%m, %n) by [128, 256]
    scf.for %t = %first to %count step %step {
      %i, %j = tile.origin %t of (%m, %n) by [128, 256]
      %result = scf.for %k = %c0 to %depth step %c64 iter_args(%acc = %zero) {
        %a = tile.load %A[%i, %k] ... -> vector<128x64xbf16>
        %b = tile.load %B[%k, %j] ... -> vector<64x256xbf16>
        %next = tile.mma %a, %b, %acc
        scf.yield %next
      }
      %c = tile.map (%result) { ... the epilogue ... }
      tile.store %c to %C[%i, %j] ...
    }
    ```
  }];
}

def OutlineKernelsPass : Pass<"hetero-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Gives equal kernels one function, so that they are lowered once";
  let description = [{
    The layers of a network repeat. Kernels that agree in their types, layouts,
    schedule and code become calls of one private function, so the later passes
    do their work once. A kernel that has no equal stays where it is.

    ```mlir
    %x = tile.kernel (%a, %w0) {...}
    %y = tile.kernel (%x, %w1) {...}
    // becomes
    %x = call @f_kernel(%a, %w0)
    %y = call @f_kernel(%x, %w1)
    ```
  }];
}

def OrderTilesPass : KernelPass<"hetero-order-tiles"> {
  let summary = "Decides which block takes which tile, and when";
  let description = [{
    Blocks that run together should read the same operands, so that these come
    from the cache. `group` numbers tiles down a band of rows before the next
    column; `resident` makes the kernel persistent, so that a block takes many
    tiles; `cluster` gives neighbouring tiles to blocks that can share their
    loads.

    ```
    row-major     0  1  2  3      group = 2     0  2  4  6
                  4  5  6  7                    1  3  5  7
                  8  9 10 11                   14 12 10  8
                 12 13 14 15                   15 13 11  9
    ```
  }];
}

def PromotePass : KernelPass<"hetero-promote"> {
  let summary = "Takes operands through shared memory";
  let description = [{
    Each element of a tile is used by many threads. With `promote`, the block
    fetches it once, into a buffer that is padded or swizzled to suit the
    instruction. With `staging`, results leave through a buffer too.

    ```mlir
    %next = tile.mma %a, %b, %acc
    // becomes
    tile.local_store %a to %bufferA
    tile.local_store %b to %bufferB
    gpu.barrier
    %next = tile.mma %bufferA, %bufferB, %acc
    gpu.barrier
    ```
  }];
}

def PipelinePass : KernelPass<"hetero-pipeline"> {
  let summary = "Fetches later K steps while the current one is multiplied";
  let description = [{
    Software pipelining. With `stages` above 1, the buffers that the K loop writes
    become a *ring*, a circular buffer of pipeline stages, and the loop is skewed so
    that copies run ahead of their use. Its other ops keep their step. With `copy` = `cp_async` or `tma`, they
    bypass the registers. With `tma` and without `flush`, each `wgmma` is waited
    for one K step later, so that the next has already been issued.

    ```mlir
    scf.for %k = ... iter_args(%acc, %position) {
      %ahead = tile.advance %ring[%position] by %c3
      %toA, %toB = tile.acquire %ring[%ahead]
      tile.copy %A[%i, %kAhead] ... to %toA
      tile.copy %B[%kAhead, %j] ... to %toB
      tile.commit %ring[%ahead]
      %a, %b = tile.wait %ring[%position]
      %next = tile.mma %a, %b, %acc
      tile.release %ring[%position]
    }
    ```
  }];
}

def SpecializePass : KernelPass<"hetero-specialize"> {
  let summary = "Warp specialisation: splits a kernel into a producer and consumers";
  let description = [{
    With `specialize`, the loops are written twice: one thread of a producer
    warp only fills the pipeline stages, and the consumer warps only read them.
    The producer then runs ahead across tiles. With `teams` = 2, two consumer
    groups ping-pong: they take alternate tiles, so that one runs its epilogue
    while the other keeps the tensor cores busy.

    ```mlir
    tile.warp_specialize producer {
      scf.for ... { scf.for ... { tile.acquire, tile.copy, tile.commit } }
    } consumers 1 {
      scf.for ... { scf.for ... { tile.wait, tile.mma, tile.release } tile.store }
    }
    ```
  }];
}

def MapToGpuPass : Pass<"hetero-map-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Turns vectorised kernels into `gpu.func`s and launches";
  let description = [{
    Gives each kernel what a GPU kernel has: flat arguments, block and thread
    numbers, offsets in shared memory, and barriers in place of its ring. What
    the runtime must know goes into a `tile.launch`. Equal kernels, outlined or
    not, share one `gpu.func`.

    ```mlir
    gpu.module @kernels {
      gpu.func @matmul_0(%a: memref<?xf32, 1>, %lda: i64, ...) kernel { ... }
    }
    func.func @matmul(%a: tensor<...>, %b: tensor<...>) -> tensor<...> {
      %c = tile.launch @kernels::@matmul_0(%a, %b) {arguments = [...], grid = [...], threads = 256}
    }
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect"];
}

#endif // HETERO_TILING_PASSES_TD
