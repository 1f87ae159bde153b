// What a whole block does to a tile.

#ifndef TILE_BLOCK_OPS_TD
#define TILE_BLOCK_OPS_TD

include "dialects/hetero/HeteroAttrs.td"
include "dialects/tile/TileTypes.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Tile : FixedVectorOfRankAndType<[2], [AnyInteger, AnyFloat]>;
def Tile_AnyTile : AnyTypeOf<[Tile_Tile, Tile_Registers], "tile", "::mlir::ShapedType">;

def Tile_KernelOp : Tile_Op<"kernel", [AttrSizedOperandSegments,
    IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "One kernel, with the tensors that it reads and writes";
  let description = [{
    The body has an argument for each input, a view where that is a tensor, and
    then a view of each result. `sizes` are the results' dynamic sizes, in order.

    ```mlir
    %c = tile.kernel (%a, %b) sizes(%m) {schedule = #hetero.schedule<...>}
        : (tensor<?x64xf32>, tensor<64x64xf32>, index) -> tensor<?x64xf32> {
    ^bb0(%viewA: !tile.view<...>, %viewB: !tile.view<...>, %viewC: !tile.view<...>):
      ...
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<Index>:$sizes,
                       Hetero_ScheduleAttr:$schedule);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    ` ` `(` $inputs `)` (`sizes` `(` $sizes^ `)`)? attr-dict `\n`
    ` ` ` ` ` ` ` ` `:` functional-type(operands, results) $region
  }];
  let extraClassDeclaration = [{
    /// For each result, the axis of unit stride that its view states.
    ::llvm::SmallVector<int64_t> getUnits();
  }];
  let hasRegionVerifier = 1;
}

def Tile_LaunchOp : Tile_Op<"launch", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a `gpu.func` to compute tensors";
  let description = [{
    What `hetero-map-to-gpu` leaves of a `tile.kernel`: all that the runtime
    needs to know, as data. `units` has each result's axis of unit stride.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<Index>:$sizes,
    SymbolRefAttr:$kernel,
    TypedArrayAttrBase<Tile_ArgumentAttr, "arguments">:$arguments,
    TypedArrayAttrBase<Tile_GridAxisAttr, "grid axes">:$grid,
    I64Attr:$threads, I64Attr:$shared_bytes, DenseI64ArrayAttr:$units,
    DefaultValuedAttr<I64Attr, "1">:$cluster,
    DefaultValuedAttr<I64Attr, "0">:$resident, UnitAttr:$programmatic_launch);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel `(` $inputs `)` (`sizes` `(` $sizes^ `)`)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tile_DimOp : Tile_Op<"dim", [Pure]> {
  let summary = "A view's size along one axis";
  let arguments = (ins Tile_View:$view, I64Attr:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$view `,` $axis attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

def Tile_ClipOp : Tile_Op<"clip", [Pure]> {
  let summary = "A view that ends early along one axis";
  let description = [{
    The result has the same elements at the same coordinates, but its size along
    `axis` is `end`, which must not exceed the view's. A tile may start anywhere
    along that axis, so the result promises neither a unit stride nor alignment
    there.

    A tensor map describes the whole view. So where `tile.load` gives zeros past
    `end`, TMA loads what the view holds, and results leave without TMA.

    ```mlir
    %rows = tile.clip %A axis 0 to %end
        : !tile.view<tensor<512x64xf32>, ...> -> !tile.view<tensor<?x64xf32>, ...>
    ```
  }];
  let arguments = (ins Tile_View:$view, I32:$end, I64Attr:$axis);
  let results = (outs Tile_View:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$view, "::mlir::Value":$end, "int64_t":$axis)>];
  let assemblyFormat = [{
    $view `axis` $axis `to` $end attr-dict
    `:` qualified(type($view)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Tile_GridOp : Tile_Op<"grid", [Pure]> {
  let summary = "Shares the tiles of an index space among the blocks";
  let description = [{
    The space has the given `sizes`, and is cut into `count` tiles of the given
    `shape`. This block takes tiles `first`, `first + step`, and so on.

    With `resident` = 0 there is a block for each tile. Otherwise the kernel is
    persistent, and has at most `resident` blocks per multiprocessor. With a
    `cluster`, all of its blocks get the same tiles and divide each among them.

    A kernel whose tiles depend on its data leaves `count` unused, and counts
    them by `tile.count`. The space then only says how many blocks to launch.
  }];
  let arguments = (ins Variadic<I32>:$sizes, DenseI64ArrayAttr:$shape,
    DefaultValuedAttr<I64Attr, "0">:$resident,
    OptionalAttr<ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>,
        DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>>:$cluster);
  let results = (outs I32:$first, I32:$count, I32:$step);
  let assemblyFormat = "` ` `(` $sizes `)` `by` $shape attr-dict";
  let extraClassDeclaration = [{
    /// Blocks along M and N.
    std::array<int64_t, 2> getClusterShape();
    int64_t getClusterBlocks();
  }];
  let hasVerifier = 1;
}

def Tile_CountOp : Tile_Op<"count", [Pure]> {
  let summary = "The number of tiles that cover an index space";
  let arguments = (ins Variadic<I32>:$sizes, DenseI64ArrayAttr:$shape);
  let results = (outs I32:$result);
  let assemblyFormat = "` ` `(` $sizes `)` `by` $shape attr-dict";
  let hasVerifier = 1;
}

def Tile_OriginOp : Tile_Op<"origin", [Pure]> {
  let summary = "The first element of a numbered tile, in row-major order";
  let arguments = (ins I32:$number, Variadic<I32>:$sizes, DenseI64ArrayAttr:$shape);
  let results = (outs Variadic<I32>:$origin);
  let assemblyFormat = "$number `of` ` ` `(` $sizes `)` `by` $shape attr-dict `:` type($origin)";
  let hasVerifier = 1;
}

// A window is a tile's place in a view. For each axis of the view, `origin` is
// where it starts, `axes` says which of the tile's two axes runs along it (or
// -1), and `in_bounds` promises that it does not reach past the end.
defvar Tile_Window = (ins Tile_View:$view, Variadic<I32>:$origin,
                          DenseI64ArrayAttr:$axes, DenseBoolArrayAttr:$in_bounds);
defvar Tile_WindowFormat = "$view `[` $origin `]` `axes` $axes `in_bounds` $in_bounds ";

def Tile_LoadOp : Tile_Op<"load", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "Reads a tile from a view";
  let description = [{
    For each axis of the view, `origin` is where the tile starts; `axes` says
    which of the tile's two axes runs along it, or -1; and `in_bounds` promises
    that the tile does not reach past the end. The origin is a multiple of the
    tile's size, except along the axis of a `tile.clip`.

    Elements past the end are zero, and so are all if `condition` is false. A
    tile axis that runs along no axis of the view repeats its elements.

    ```mlir
    // tile[k, n] = B[batch, n0 + n, k0 + k]
    %b = tile.load %B[%batch, %n0, %k0] axes [-1, 1, 0] in_bounds [true, false, true]
        : !tile.view<...> -> vector<64x256xbf16>
    ```
  }];
  let arguments = !con(Tile_Window, (ins Optional<I1>:$condition));
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = Tile_WindowFormat # [{
    (`if` $condition^)? attr-dict `:` qualified(type($view)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_StoreOp : Tile_Op<"store", [AttrSizedOperandSegments, MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a tile to a view";
  let description = [{
    The reverse of `tile.load`. Elements past the view's end are dropped, as are
    all but the first along a tile axis that the view lacks. With `staging`,
    each warp gathers its part in that buffer and writes whole lines.
  }];
  let arguments = !con((ins Tile_AnyTile:$value), Tile_Window,
                       (ins Optional<Tile_Buffer>:$staging));
  let assemblyFormat = !strconcat("$value `to` ", Tile_WindowFormat) # [{
    (`through` $staging^)? attr-dict
    `:` type($value) `,` qualified(type($view)) (`,` type($staging)^)?
  }];
  let hasVerifier = 1;
}

def Tile_MapOp : Tile_Op<"map", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Scalar code, run for every element of a tile";
  let description = [{
    The body's arguments are the element's row and column in the tile, and then
    one element of each input. An input of size 1 along an axis is broadcast.
  }];
  let arguments = (ins Variadic<Tile_AnyTile>:$inputs);
  let results = (outs Tile_Tile:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "` ` `(` $inputs `)` attr-dict `:` functional-type(operands, results) $region";
  let hasRegionVerifier = 1;
}

def Tile_ExtractOp : Tile_Op<"extract", [NoMemoryEffect,
    TypesMatchWith<"the result is an element of the view", "view", "result",
                   "::llvm::cast<ViewType>($_self).getTensor().getElementType()">]> {
  let summary = "Inside a `tile.map`, reads one element of a view, or zero outside it";
  let description = [{
    The kernel must not write the view, so the op may run at any time.
  }];
  let arguments = (ins Tile_View:$view, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$view `[` $indices `]` attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

def Tile_ReduceOp : Tile_Op<"reduce", [AttrSizedOperandSegments,
    RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Combines the elements along one axis of a tile";
  let description = [{
    The inits and the results have size 1 along `axis`. The body takes the
    accumulators, which start as the inits, and then one element of each input.
    Only the first `count` elements along the axis take part; by default all do.

    Without `identity`, the elements are taken in order, and one thread must
    hold all of them. With it the order is free, and the identities stand in for
    the elements that do not take part.

    ```mlir
    %max = tile.reduce (%x) axis 1 init (%old) count %n identity (%low)
        : (vector<4x256xf32>, vector<4x1xf32>, i32, f32) -> vector<4x1xf32> {
    ^bb0(%acc: f32, %element: f32):
      %next = arith.maxnumf %acc, %element : f32
      tile.yield %next : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_AnyTile>:$inputs, Variadic<Tile_AnyTile>:$inits,
    Optional<I32>:$count, Variadic<AnyType>:$identities,
    ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$axis);
  let results = (outs Variadic<Tile_AnyTile>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    ` ` `(` $inputs `)` `axis` $axis `init` ` ` `(` $inits `)` (`count` $count^)?
    (`identity` ` ` `(` $identities^ `)`)? attr-dict
    `:` functional-type(operands, results) $region
  }];
  let hasRegionVerifier = 1;
}

def Tile_KeepOp : Tile_Op<"keep", [AllTypesMatch<["value", "result"]>,
    MemoryEffects<[MemRead]>]> {
  let summary = "Computes a tile here, and keeps it";
  let description = [{
    Loads and maps otherwise run again for each op that consumes them. The
    result stays in a buffer on a CPU. On a GPU it stays in registers, since
    `hetero-assign-layouts` makes the op a `tile.convert_layout`.
  }];
  let arguments = (ins Tile_AnyTile:$value);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator,
    ParentOneOf<["MapOp", "ReduceOp"]>]> {
  let summary = "Gives the elements that a `tile.map` or a `tile.reduce` computed";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Tile_ConvertLayoutOp : Tile_Op<"convert_layout", [MemoryEffects<[MemRead]>]> {
  let summary = "Holds a tile in registers, in the layout of the result's type";
  let description = [{
    A tile that has no layout is computed here. One that has another layout
    stays where it is if each thread already has the elements that it needs, and
    otherwise goes through shared memory.

    ```mlir
    %a = tile.convert_layout %p : !tile.registers<vector<64x64xf16>, <wgmma accumulator>>
                               to !tile.registers<vector<64x64xf16>, <wgmma a>>
    ```
  }];
  let arguments = (ins Tile_AnyTile:$value);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$value attr-dict `:` type($value) `to` qualified(type($result))";
  let hasVerifier = 1;
}

def Tile_Operand : AnyTypeOf<[Tile_Tile, Tile_Registers, Tile_Buffer]>;

def Tile_MmaOp : Tile_Op<"mma", [AllTypesMatch<["acc", "result"]>]> {
  let summary = "`acc + a b`, for tiles or buffers of MxK and KxN";
  let description = [{
    With `promote_acc` (accumulator promotion), the product is summed from zero
    and then added by ordinary arithmetic. Tensor cores can then take a `scale`,
    a tile like `acc`, which makes it `acc + scale * (a b)`. With `async`, the op
    only starts the work: until a `tile.mma_wait`, its buffers are in use and its
    result can go only to another `tile.mma`.

    `instruction` carries the op out, and is by default that of the kernel's
    schedule.

    ```mlir
    %next = tile.mma %a, %b, %acc
        : vector<64x16xf16>, vector<16x64xf16>, vector<64x64xf32> using <wgmma>
    ```
  }];
  let arguments = (ins Tile_Operand:$a, Tile_Operand:$b, Tile_AnyTile:$acc,
    Optional<Tile_AnyTile>:$scale,
    UnitAttr:$unsigned_a, UnitAttr:$unsigned_b, UnitAttr:$promote_acc, UnitAttr:$async,
    OptionalAttr<Tile_InstructionAttr>:$instruction);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $acc (`scale` `(` $scale^ `:` type($scale) `)`)? attr-dict
    `:` type($a) `,` type($b) `,` type($acc) (`using` $instruction^)?
  }];
  let builders = [
    OpBuilder<(ins "::mlir::Value":$a, "::mlir::Value":$b, "::mlir::Value":$acc,
        "bool":$unsignedA, "bool":$unsignedB, "bool":$promoteAcc, "bool":$async,
        "InstructionAttr":$instruction), [{
      build($_builder, $_state, acc.getType(), a, b, acc, ::mlir::Value(),
            unsignedA, unsignedB, promoteAcc, async, instruction);
    }]>];
  let extraClassDeclaration = [{
    /// The op's own instruction, or else its kernel's.
    ::hetero::ir::Instruction resolveInstruction();
  }];
  let hasVerifier = 1;
}

def Tile_MmaWaitOp : Tile_Op<"mma_wait", [AllTypesMatch<["acc", "result"]>]> {
  let summary = "Waits until at most `pending` asynchronous `tile.mma`s still run";
  let arguments = (ins Tile_AnyTile:$acc, ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$acc `pending` $pending attr-dict `:` type($acc)";
}

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A buffer that lives as long as the block";
  let results = (outs Res<Tile_Buffer, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "attr-dict `:` qualified(type($buffer))";
}

def Tile_LocalStoreOp : Tile_Op<"local_store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a tile to a buffer";
  let arguments = (ins Tile_AnyTile:$value, Tile_Buffer:$buffer);
  let assemblyFormat = [{
    $value `to` $buffer attr-dict `:` custom<StoredTypes>(type($value), type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_CopyOp : Tile_Op<"copy", [AttrSizedOperandSegments]> {
  let summary = "Starts to fill a ring's buffer from a view";
  let description = [{
    A `tile.load` and a `tile.local_store` in one, by `cp.async` or TMA, so that
    the data passes through no register. The data has landed once `tile.wait`
    returns the stage. With `multicast`, the blocks along that axis of the
    cluster want the same tile, and each fetches a part of it for all.
  }];
  let arguments = !con(Tile_Window, (ins Optional<I1>:$condition,
    Tile_Buffer:$buffer,
    OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>>:$multicast));
  let assemblyFormat = Tile_WindowFormat # [{
    (`if` $condition^)? `to` $buffer attr-dict
    `:` qualified(type($view)) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_RingOp : Tile_Op<"ring"> {
  let summary = "Allocates a ring of pipeline stages for the life of the block";
  let description = [{
    Each use of a stage has four steps. The stage is filled between
    `tile.acquire` and `tile.commit`, and read between `tile.wait` and
    `tile.release`. `signal` says how the threads wait for each other:

    - `mbarriers` is for TMA. Each stage has one mbarrier that says that it is
      full, and one that says that it is empty. There is no further rule.
    - `barriers` is for plain stores, and uses the block's barrier. Nothing
      waits for a release, so a stage may be acquired again only after a later
      `tile.wait` or a `tile.drain`.
    - `groups` is for `cp.async`, and adds its commit groups to that barrier.
      The same rule holds. Also, a wait leaves the last `stages - 2` groups in
      flight, so that many must have been committed after the awaited stage.
  }];
  let arguments = (ins Tile_Signal:$signal);
  let results = (outs Res<Tile_Ring, "", [MemAlloc]>:$ring);
  let assemblyFormat = "$signal attr-dict `:` qualified(type($ring))";
}

class Tile_StageOp<string mnemonic, list<Trait> traits = []> : Tile_Op<mnemonic, traits> {
  let arguments = (ins Tile_Ring:$ring, I32:$position);
  let assemblyFormat = "$ring `[` $position `]` attr-dict `:` qualified(type($ring))";
}

class Tile_OpenStageOp<string mnemonic> : Tile_StageOp<mnemonic, [
    RangedTypesMatchWith<"the buffers are the ring's", "ring", "buffers",
                         "::llvm::cast<RingType>($_self).getBuffers()">]> {
  let results = (outs Variadic<Tile_Buffer>:$buffers);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$ring, "::mlir::Value":$position), [{
      $_state.addOperands({ring, position});
      ::llvm::append_range($_state.types,
                           ::llvm::cast<RingType>(ring.getType()).getBuffers());
    }]>];
}

def Tile_AcquireOp : Tile_OpenStageOp<"acquire"> {
  let summary = "Waits until a stage is free, and gives its buffers to fill";
}

def Tile_CommitOp : Tile_StageOp<"commit"> {
  let summary = "Says that all writes to a stage have been started";
}

def Tile_WaitOp : Tile_OpenStageOp<"wait"> {
  let summary = "Waits until a stage is full, and gives its buffers to read";
}

def Tile_ReleaseOp : Tile_StageOp<"release"> {
  let summary = "Says that a stage has been read";
}

def Tile_DrainOp : Tile_Op<"drain"> {
  let summary = "Waits for all copies and readers, and makes every stage free";
  let arguments = (ins Tile_Ring:$ring);
  let assemblyFormat = "$ring attr-dict `:` qualified(type($ring))";
}

def Tile_AdvanceOp : Tile_Op<"advance", [Pure]> {
  let summary = "The position that is `count` stages further on";
  let arguments = (ins Tile_Ring:$ring, I32:$position, I32:$count);
  let results = (outs I32:$result);
  let assemblyFormat = "$ring `[` $position `]` `by` $count attr-dict `:` qualified(type($ring))";
}

def Tile_WarpSpecializeOp : Tile_Op<"warp_specialize", [NoTerminator, SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Runs a producer and its consumers side by side";
  let description = [{
    Warp specialisation. One thread of the producer warp runs `producer`. Each
    consumer group, which is the warps that compute one tile, runs `consumers`
    with the group's number as its argument.

    The consumers' accumulators take `accumulator_bytes` for each element of the
    schedule's tile. That decides whether the producer hands them its registers.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<2>]>:$consumer_groups,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1024>]>, "4">:$accumulator_bytes);
  let regions = (region SizedRegion<1>:$producer, SizedRegion<1>:$consumers);
  let assemblyFormat = "`producer` $producer `consumers` $consumer_groups $consumers attr-dict";
  let hasRegionVerifier = 1;
}

class Tile_PingPongOp<string mnemonic> : Tile_Op<mnemonic> {
  let arguments = (ins I32:$consumer_group);
  let assemblyFormat = "$consumer_group attr-dict";
}

def Tile_PingPongWaitOp : Tile_PingPongOp<"ping_pong_wait"> {
  let summary = "Makes `consumer_group` wait for the other group's `tile.ping_pong_arrive`";
}

def Tile_PingPongArriveOp : Tile_PingPongOp<"ping_pong_arrive"> {
  let summary = "Says that `consumer_group` has left its K loop, so that the other may start";
}

#endif // TILE_BLOCK_OPS_TD
