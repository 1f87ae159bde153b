#ifndef HETERO_ATTRS_TD
#define HETERO_ATTRS_TD

include "dialects/hetero/HeteroDialect.td"
include "mlir/IR/AttrTypeBase.td"

class Hetero_Attr<string name, string keyword> : AttrDef<Hetero_Dialect, name> {
  let mnemonic = keyword;
}

def Hetero_ScheduleAttr : Hetero_Attr<"Schedule", "schedule"> {
  let summary = "How one op is carried out";
  let description = [{
    The choices that decide how fast a GEMM or a map runs.
    `hetero-select-schedule` gives a schedule to each op that has none, and the
    later passes carry it out. A pass that makes a new map, as `hetero-split-k`
    does, asks the same heuristic for that map's schedule. A field that is left
    out has its default, and every switch is off by default. The last
    column below names the pass that applies the field, without its `hetero-`.

    ```mlir
    #hetero.schedule<tile = [128, 256, 64], instruction = wgmma,
                     workers = [2, 1], promote = true, stages = 4, copy = tma>
    ```

    | Field | Default | Meaning | Pass |
    |---|---|---|---|
    | `tile` | `[16, 16, 1]` | M, N and K of a block's tile; a map ignores K | `tile` |
    | `instruction` | `fma` | `fma`, `mma_sync`, `wgmma`, `coop_matrix` (Vulkan's cooperative matrices), or on a CPU `simd` (loops of vector code in one thread) or `vnni` (the same with x86's dot products of bytes) | `vectorize` |
    | `workers` | `[16, 16]` | how many threads (`fma`), warps of 32 threads (`mma_sync`, `coop_matrix`), warpgroups (`wgmma`) or register tiles (`simd`) share the tile's M and N | `vectorize` |
    | `vector` | `1` | the most neighbouring elements that a thread moves at once | `vectorize` |
    | `swap` | `false` | computes the transposed product, so that the tile's M runs along the problem's N | `tile` |
    | `flush` | `false` | accumulator promotion: sums each K step apart and adds it by ordinary arithmetic, since tensor cores round coarsely | `tile` |
    | `pack` | `false` | first copies each operand that TMA or `cp.async` cannot read into an aligned temporary | `pack` |
    | `split_k` | `1` | split-K: slices of K, whose partial sums are added by a second kernel in a fixed order | `split-k` |
    | `split_precision` | `false` | splits i32 into bytes, or f32 into three bf16 | `split-precision` |
    | `group` | `1` | grouped tile order (threadblock swizzling): rows of tiles to walk before the next column | `order-tiles` |
    | `resident` | `0` | blocks per multiprocessor of a persistent kernel; 0 launches a block for each tile | `order-tiles` |
    | `cluster` | `[1, 1]` | blocks along M and N of a thread block cluster, which share their operands by TMA multicast | `order-tiles` |
    | `promote` | `false` | operands go through shared memory, or on a CPU are packed into panels | `promote` |
    | `staging` | `0` | the epilogue's buffers in shared memory, of 16 rows, for each warp | `promote` |
    | `stages` | `1` | pipeline stages in the *ring*, the circular buffer of operand tiles in shared memory | `pipeline` |
    | `copy` | `threads` | what fills the ring: `threads`, `cp_async` or `tma` | `pipeline` |
    | `specialize` | `false` | warp specialisation: a producer warp fills the ring | `specialize` |
    | `teams` | `1` | consumer groups, each with all the `workers`; with 2 they ping-pong, one multiplying while the other runs its epilogue | `specialize` |
    | `overlap` | `false` | programmatic dependent launch: the set-up overlaps the previous kernel | `map-to-gpu` |
    | `skip_rotation` | `false` | leaves a K loop of `mma_sync` and `cp_async` as it is, where the start of each step would move into the step before | `rotate-loops` |
  }];
  let parameters = (ins AttrParameter<"::hetero::ir::Schedule", "",
                                      "const ::hetero::ir::Schedule &">:$value);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Hetero_TargetAttr : Hetero_Attr<"Target", "target"> {
  let summary = "The device that a module is compiled for";
  let description = [{
    The module's `hetero.target` attribute. The name alone stands for a typical
    device of its kind. Each field that is given replaces one of that device's
    limits.

    ```mlir
    #hetero.target<"sm_90a">
    #hetero.target<"spirv-gpu", multiprocessors = 24, shared_bytes = 65536>
    ```

    The fields are `multiprocessors`, `shared_bytes`, `max_threads`,
    `parameter_bytes`, `simd_bytes`, `cache_bytes`, `gigabytes_per_second`,
    `f64`, `opencl` and `vnni`. `vulkan` also has `shared_pool_bytes`,
    `accumulator_registers`, `subgroup_threads`, `matrix_shape` (M and N of a
    cooperative matrix) and `matrix_depths` (its K for f16, bf16 and i8, or 0).
  }];
  let parameters = (ins AttrParameter<"::hetero::ir::Target", "",
                                      "const ::hetero::ir::Target &">:$value);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Hetero_ViewAttr : Hetero_Attr<"View", "view"> {
  let summary = "What is known about a tensor's place in memory";
  let description = [{
    The `hetero.view` attribute of a function's argument or result, or of an op
    whose result is a temporary. The JIT writes it from a launch's arguments.
    Without it a tensor is dense, row-major and starts on 16 bytes.

    - `unit`: the axis whose stride is 1, or -1.
    - `aligned`: the address and the other strides are multiples of 16 bytes.
    - `whole`: the size along `unit`, in bytes, is a multiple of 16 too.
    - `expect`: the sizes to choose a schedule for. Other sizes still run.

    ```mlir
    #hetero.view<unit = 1, aligned = true, whole = true, expect = [64, 4096]>
    ```
  }];
  let parameters = (ins "int64_t":$unit,
                        DefaultValuedParameter<"bool", "false">:$aligned,
                        DefaultValuedParameter<"bool", "false">:$whole,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$expect);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

#endif // HETERO_ATTRS_TD
