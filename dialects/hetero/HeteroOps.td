#ifndef HETERO_OPS_TD
#define HETERO_OPS_TD

include "dialects/hetero/HeteroAttrs.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Hetero_Op<string mnemonic, list<Trait> traits = []>
    : Op<Hetero_Dialect, mnemonic, traits>;

def Hetero_Precision : I32EnumAttr<"Precision", "how f32 operands are multiplied", [
    I32EnumAttrCase<"Exact", 0, "exact">,
    I32EnumAttrCase<"Tf32", 1, "tf32">,
    I32EnumAttrCase<"F32x", 2, "f32x">]> {
  let cppNamespace = "::hetero::ir";
}

def Hetero_GemmOp : Hetero_Op<"gemm",
    [Pure, AttrSizedOperandSegments, IsolatedFromAbove]> {
  let summary = "A matrix product, with elementwise work on its result";
  let description = [{
    `result = epilogue(alpha * A B + beta * C, inputs...)`

    ```mlir
    %y = hetero.gemm %x, %w transposed
        : tensor<?x64xbf16>, tensor<256x64xbf16> -> tensor<?x256xbf16>

    %z = hetero.gemm %a unsigned, %b alpha %s beta %t c %c
        : tensor<8x?x?xi8>, tensor<?x?xi8>, tensor<8x?x?xi32> -> tensor<8x?x?xf32>
        epilogue (%scale[1]) : tensor<?xf32> {
    ^bb0(%sum: i32, %rowScale: f32):
      %real = arith.sitofp %sum : i32 to f32
      %scaled = arith.mulf %real, %rowScale : f32
      hetero.yield %scaled : f32
    }
    ```

    The types after the colon are those of A, B, the ends and C.

    **Shapes.** A is `[batch x] M x K`, or `[batch x] K x M` when `transposed`.
    B is `[batch x] K x N`, or `[batch x] N x K`. An operand of rank 2 is shared
    by the whole batch. One of rank 1 has only K, and the result then lacks M or
    N. C has the result's shape.

    **Groups.** With `ends`, runs of A's rows each meet their own matrix of B,
    as the tokens of a mixture of experts do.

    ```mlir
    %y = hetero.gemm %x, %w ends %ends
        : tensor<?x64xbf16>, tensor<8x64x256xbf16>, tensor<8xi32> -> tensor<?x256xbf16>
    ```

    A then has rank 2, B has rank 3, and the result has no batch. The ends are
    an `i32` or `i64` for each matrix of B. Row `i` meets the first matrix `g`
    with `i < ends[g]`. If there is none, that row of `A B` is zero, and alpha
    is ignored. So any values are valid, and a group may be empty.

    **Types.** Integers are signless, and count as signed unless the operand is
    marked `unsigned`.

    | A and B | Accumulator, alpha and beta |
    |---|---|
    | floats, or a float and an `i8`; one of them `f64` | `f64` |
    | other floats, or a float and an `i8` | `f32` |
    | `i8`, `i16` or `i32` | `i32`, which wraps |
    | an `i64`, and any integer | `i64`, which wraps |

    C's elements are floats if the accumulator is a float, and otherwise signed
    integers. The sum is rounded once, to the result's element type.

    **alpha and beta** are 1 when left out, and follow BLAS: where alpha is 0 at
    run time, A and B are not read, and where beta is 0, C is not.

    **`precision = exact | tf32 | f32x`** is written after the operands, and
    applies to `f32` operands. `tf32` lets tensor cores round them to 10 bits of
    mantissa. `f32x` lets tensor cores take each as a sum of three `bf16` terms,
    which keeps the accuracy of `f32`.

    **The epilogue** replaces the final conversion. Its first argument is
    `alpha * A B + beta * C` in the accumulator type. The others are the
    elements of its inputs, which broadcast as those of `hetero.map` do.

    Two keywords are internal. With `planes`, A and B each have one more leading
    axis, along which `hetero-split-precision` put the narrow terms that each
    operand is the sum of. With `slices`, the result has one more leading axis,
    which holds the partial sums of `hetero-split-k`.
  }];
  let arguments = (ins
    AnyRankedTensor:$a, AnyRankedTensor:$b,
    Optional<AnyType>:$alpha, Optional<AnyType>:$beta,
    Optional<AnyRankedTensor>:$c,
    Variadic<AnyType>:$inputs,
    Optional<AnyRankedTensor>:$ends,
    DefaultValuedAttr<ArrayAttr, "{}">:$input_axes,
    UnitAttr:$transposed_a, UnitAttr:$transposed_b,
    UnitAttr:$unsigned_a, UnitAttr:$unsigned_b,
    DefaultValuedAttr<Hetero_Precision, "Precision::Exact">:$precision,
    OptionalAttr<Hetero_ScheduleAttr>:$schedule,
    UnitAttr:$planes, UnitAttr:$slices);
  let results = (outs AnyRankedTensor:$result);
  let regions = (region MaxSizedRegion<1>:$epilogue);
  let builders = [
    OpBuilder<(ins "::mlir::RankedTensorType":$type, "::mlir::Value":$a,
                   "::mlir::Value":$b)>];
  let extraClassDeclaration = [{
    /// f32, f64 or i32: the type of the accumulator, of alpha and beta, and of
    /// the epilogue's first argument.
    ::mlir::Type getAccumulatorType();
    /// The same, for operands with these element types.
    static ::mlir::Type getAccumulatorType(::mlir::Type a, ::mlir::Type b);
    /// What each axis of A, of B and of the result stands for. With `ends`,
    /// B's batch is the groups, which the result lacks.
    ::llvm::SmallVector<Role> getRolesOfA();
    ::llvm::SmallVector<Role> getRolesOfB();
    ::llvm::SmallVector<Role> getRolesOfResult();
    /// For each axis of `inputs[index]`, the result's axis that it follows, or
    /// kBroadcastAxis. Empty for a scalar.
    ::llvm::ArrayRef<int64_t> getAxesOfInput(unsigned index);
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Hetero_MapOp : Hetero_Op<"map",
    [Pure, AttrSizedOperandSegments, IsolatedFromAbove]> {
  let summary = "Scalar code, run for every element of the result";
  let description = [{
    `result[i, j] = body(inputs[i, j]...)`

    ```mlir
    // y[i, j] = t[j, i] * rows[i] + columns[j] + s
    %y = hetero.map (%t[1, 0], %rows[0], %columns, %s)
        : tensor<8x?xf32>, tensor<?xf32>, tensor<8xf32>, f32 -> tensor<?x8xf32> {
    ^bb0(%a: f32, %row: f32, %column: f32, %shift: f32):
      %scaled = math.fma %a, %row, %column : f32
      %out = arith.addf %scaled, %shift : f32
      hetero.yield %out : f32
    }
    ```

    An input is a tensor or a scalar. The list after a tensor gives, for each of
    its axes, the result's axis that it follows, or `broadcast` for an axis of
    size 1. Without a list it broadcasts as in NumPy: it follows the result's
    last axes, and a static size of 1 is `broadcast`. (`sum` is internal: that
    axis is added up, in order, before the body runs.)

    The result has rank 0 to 6. Where no input follows one of its dynamic axes,
    `sizes(%m, %n)` after the inputs gives every dynamic size.

    The body is scalar `arith` and `math` code, in plain IEEE arithmetic,
    `hetero.index` and `hetero.extract`. It sees no value from outside but its
    arguments.
  }];
  let arguments = (ins
    Variadic<AnyType>:$inputs, Variadic<Index>:$sizes,
    ArrayAttr:$input_axes,
    OptionalAttr<Hetero_ScheduleAttr>:$schedule);
  let results = (outs AnyRankedTensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let builders = [
    // Leaves the body with its arguments and without a terminator.
    OpBuilder<(ins "::mlir::RankedTensorType":$type,
                   "::mlir::ValueRange":$inputs,
                   "::llvm::ArrayRef<::llvm::SmallVector<int64_t>>":$axes,
                   CArg<"::mlir::ValueRange", "{}">:$sizes)>];
  let extraClassDeclaration = [{
    /// For each axis of `inputs[index]`, the result's axis that it follows,
    /// kBroadcastAxis or kSummedAxis. Empty for a scalar.
    ::llvm::ArrayRef<int64_t> getAxesOfInput(unsigned index);
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Hetero_ReduceOp : Hetero_Op<"reduce",
    [Pure, AttrSizedOperandSegments, IsolatedFromAbove]> {
  let summary = "Combines the elements along some axes";
  let description = [{
    `accumulators = inits; for each element along the axes: accumulators =
    body(accumulators, inputs...)`

    ```mlir
    // The sum of each row
    %sums = hetero.reduce (%x) over [1] init (%zero)
        : (tensor<?x?xf32>, f32) -> tensor<?xf32> {
    ^bb0(%acc: f32, %element: f32):
      %next = arith.addf %acc, %element : f32
      hetero.yield %next : f32
    }
    ```

    All inputs have one shape, and each result has that shape without the axes
    in `over`. There is an init for each result: a scalar, or a tensor of the
    result's shape. The result is its init where there are no elements.

    The body takes the accumulators and then one element of each input, and
    yields the next accumulators. It is scalar `arith` and `math` code. For
    indices, broadcasts and gathers, make an input with a `hetero.map`. Such a
    map runs inside the reduction's kernel, and its result never reaches memory.

    **Order.** Sums, products, maxima, minima, `and`, `or`, `xor`, arg-max and
    arg-min are recognised and run in parallel. Floats narrower than `f32` then
    accumulate in `f32`. Any other body takes the elements one by one, in
    row-major order, with one thread for each element of the result.

    `unordered`, after the inits, lets a body of your own run in parallel too.
    It promises that the body is associative and commutative, and that the inits
    may be combined any number of times, as identities may. There must be an
    input of each accumulator's type, and the inits must be scalars.

    The order of a parallel reduction depends only on the sizes and the
    schedule, so results are bitwise repeatable.

    `slices` is internal. The results then have one more leading axis, which
    holds the partial results of `hetero-split-k`.
  }];
  let arguments = (ins
    Variadic<AnyRankedTensor>:$inputs, Variadic<AnyType>:$inits,
    DenseI64ArrayAttr:$axes, UnitAttr:$unordered, UnitAttr:$slices);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let builders = [
    // Leaves the body with its arguments and without a terminator.
    OpBuilder<(ins "::mlir::ValueRange":$inputs, "::mlir::ValueRange":$inits,
                   "::llvm::ArrayRef<int64_t>":$axes)>];
  let extraClassDeclaration = [{
    /// For each axis of the results, the inputs' axis that it follows. That is
    /// kBroadcastAxis for the slices.
    ::llvm::SmallVector<int64_t> getKeptAxes();
  }];
  let assemblyFormat = [{
    ` ` `(` $inputs `)` `over` $axes `init` ` ` `(` $inits `)`
    (`unordered` $unordered^)? (`slices` $slices^)? attr-dict
    `:` functional-type(operands, results) $body
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Hetero_IndexOp : Hetero_Op<"index", [Pure]> {
  let summary = "The position of the current element along one axis";
  let description = [{
    Inside a map or an epilogue, the coordinate along an axis of the result.

    ```mlir
    // 0, 1, ..., n - 1
    %iota = hetero.map () sizes(%n) -> tensor<?xi32> {
      %i = hetero.index 0
      %value = arith.index_cast %i : index to i32
      hetero.yield %value : i32
    }
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$axis attr-dict";
  let hasVerifier = 1;
}

def Hetero_ExtractOp : Hetero_Op<"extract", [Pure,
    TypesMatchWith<"the result is an element of the tensor", "tensor", "result",
                   "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "One element of a tensor, at indices that the code computes";
  let description = [{
    A gather, inside a map or an epilogue. An input whose list says `gather` for
    every axis reaches the code as a whole tensor, with `?` for every size. Only
    this op can read it. Where an index is out of range, nothing is read and the
    result is zero.

    ```mlir
    // y[i, j] = table[ids[i], j]
    %y = hetero.map (%ids[0], %table[gather, gather])
        : tensor<?xi64>, tensor<1000x64xf32> -> tensor<?x64xf32> {
    ^bb0(%id: i64, %rows: tensor<?x?xf32>):
      %i = arith.index_cast %id : i64 to index
      %j = hetero.index 1
      %value = hetero.extract %rows[%i, %j] : tensor<?x?xf32>
      hetero.yield %value : f32
    }
    ```
  }];
  let arguments = (ins AnyRankedTensor:$tensor, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$tensor `[` $indices `]` attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

def Hetero_AssertOp : Hetero_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Reports an error that depends on the elements of tensors";
  let description = [{
    An internal op, which the importer makes of a `cf.assert` on elements. If
    `code` is not 0, the launch fails with that message, counted from 1. A kernel
    computes `code`, so all kernels still run, and the caller gets the error at
    the latest when it next waits.

    ```mlir
    hetero.assert %code, ["an index is negative", "an index is too large"] : tensor<i32>
    ```
  }];
  let arguments = (ins 0DTensorOf<[I32]>:$code, StrArrayAttr:$messages);
  let assemblyFormat = "$code `,` $messages attr-dict `:` type($code)";
}

def Hetero_YieldOp : Hetero_Op<"yield",
    [Pure, Terminator, ParentOneOf<["AttentionOp", "GemmOp", "MapOp", "ReduceOp"]>]> {
  let summary = "Gives the element that a map, an epilogue or a reduction computed";
  let description = [{
    Ends the region. It has a value for each result of the op, of that result's
    element type.

    ```mlir
    hetero.yield %out : bf16
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

include "dialects/hetero/AttentionOps.td"
include "dialects/hetero/FusedOps.td"

#endif // HETERO_OPS_TD
