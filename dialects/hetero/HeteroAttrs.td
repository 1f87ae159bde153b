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
    All of the compiler's policy. `hetero-select-schedule` chooses it, and every
    other pass only reads it. A field that is left out has its default, which
    always means "do without".

    ```mlir
    #hetero.schedule<tile = [128, 256, 64], instruction = wgmma,
                     workers = [2, 1], promote = true, stages = 4, copy = tma>
    ```

    | Field | Default | Meaning | Read by |
    |---|---|---|---|
    | `tile` | `[16, 16, 1]` | M, N and K of a block's tile; a map ignores K | `tile` |
    | `instruction` | `fma` | `fma`, `mma_sync`, `wgmma`, or `simd`: loops of vector code in one thread of a CPU | `vectorize` |
    | `workers` | `[16, 16]` | how many threads (`fma`), warps (`mma_sync`), warpgroups (`wgmma`) or register tiles (`simd`) share the tile's M and N | `vectorize` |
    | `vector` | `1` | the most neighbouring elements that a thread moves at once | `vectorize` |
    | `swap` | `false` | computes the transposed product, so that the tile's M runs along the problem's N | `tile` |
    | `flush` | `false` | accumulator promotion: sums each K step apart and adds it by ordinary arithmetic, since tensor cores round coarsely | `tile` |
    | `pack` | `false` | first copies operands that `copy` cannot read | `pack` |
    | `split_k` | `1` | slices of K, summed by a second kernel in a fixed order | `split-k` |
    | `split_precision` | `false` | splits i32 into bytes, or f32 into three bf16 | `split-precision` |
    | `group` | `1` | rows of tiles to walk before the next column | `order-tiles` |
    | `resident` | `0` | persistent blocks to a multiprocessor | `order-tiles` |
    | `cluster` | `[1, 1]` | blocks along M and N that share their operands | `order-tiles` |
    | `promote` | `false` | operands go through shared memory | `promote` |
    | `staging` | `0` | shared buffers of 16 rows through which each warp's results leave | `promote` |
    | `stages` | `1` | pipeline stages in the ring of operand buffers | `pipeline` |
    | `copy` | `threads` | what fills the ring: `threads`, `cp_async` or `tma` | `pipeline` |
    | `specialize` | `false` | warp specialisation: a producer warp fills the ring | `specialize` |
    | `teams` | `1` | consumer groups of `workers`; two play ping-pong | `specialize` |
    | `overlap` | `false` | programmatic dependent launch: the set-up overlaps the previous kernel | `map-to-gpu` |
  }];
  let parameters = (ins AttrParameter<"::hetero::ir::Schedule", "",
                                      "const ::hetero::ir::Schedule &">:$value);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Hetero_TargetAttr : Hetero_Attr<"Target", "target"> {
  let summary = "The device that a module is compiled for";
  let description = [{
    The module's `hetero.target` attribute. The name brings the usual limits of
    its kind of device, and the fields replace them with a real device's.

    ```mlir
    #hetero.target<"sm_90a">
    #hetero.target<"spirv-gpu", multiprocessors = 24, shared_bytes = 65536>
    ```

    The fields are `multiprocessors`, `shared_bytes`, `max_threads`,
    `simd_bytes`, `cache_bytes`, `gigabytes_per_second`, `f64` and `opencl`.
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
    - `whole`: so is the size along `unit`.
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
