#ifndef HETERO_ATTENTION_OPS_TD
#define HETERO_ATTENTION_OPS_TD

def Hetero_AttentionOp : Hetero_Op<"attention",
    [Pure, AttrSizedOperandSegments, IsolatedFromAbove]> {
  let summary = "A product, a softmax and a product, as one kernel (internal)";
  let description = [{
    `result = softmax(scores(Q K^T, inputs...)) V`

    `hetero-select-schedule` makes this op where it finds that graph. Its kernel
    walks the keys with online softmax, so the scores never reach memory.

    ```mlir
    // Two key heads, each shared by four query heads, and a bias for each key
    %o = hetero.attention (%q, %k[0, 2, 3], %v[0, 2, 3], %bias) {weights = f16}
        : tensor<2x4x96x64xf16>, tensor<2x512x64xf16>, tensor<2x512x64xf16>,
          tensor<512xf32> -> tensor<2x4x96x64xf16> {
    ^bb0(%product: f32, %b: f32):
      %score = arith.addf %product, %b : f32
      hetero.yield %score : f32
    }
    ```

    The first three inputs are Q, K and V. Every input has a list of axes, as
    those of `hetero.map` have. The lists count the batch axes first, and then
    these two:

    | Tensor | Last two axes |
    |---|---|
    | Q | queries, head size |
    | K | keys, head size |
    | V | keys, the values' size |
    | the other inputs, and `hetero.index` | queries, keys |
    | the result | queries, the values' size |

    With `query_axis`, the result has the queries along that axis instead, so a
    result of batch x tokens x heads x size needs no transposing.

    The region gets the product, in the accumulator type, and an element of each
    other input. It yields the score, in the same type. Tensor cores may round
    the softmax's weights to the type `weights`. A row whose scores are all
    minus infinity gives NaN, or zeros with `zero_if_masked`.

    With `slices` the keys are split. There are then three results, each with a
    leading axis for the slices: the weighted sum of the values before it is
    normalised, each row's greatest score, and the sum of each row's weights.
    `sizes` are the dynamic sizes of all results, in order.
  }];
  let arguments = (ins
    Variadic<AnyType>:$inputs, Variadic<Index>:$sizes,
    ArrayAttr:$input_axes, TypeAttr:$weights, OptionalAttr<I64Attr>:$query_axis,
    UnitAttr:$zero_if_masked, UnitAttr:$allows_tf32, UnitAttr:$slices,
    OptionalAttr<Hetero_ScheduleAttr>:$schedule);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$scores);
  let extraClassDeclaration = [{
    /// The numbers of the first inputs.
    enum Input : unsigned { Q, K, V, FirstOfScores };

    /// Of the first result.
    ::mlir::RankedTensorType getType();
    /// The number of batch axes. The lists of axes count two more.
    int64_t getBatchRank();
    /// For each axis of the result, apart from the slices, its number in the
    /// lists of axes.
    ::llvm::SmallVector<int64_t> getAxesOfResult();
    ::mlir::Type getAccumulatorType();
    ::llvm::ArrayRef<int64_t> getAxesOfInput(unsigned index);
    /// The axis of `inputs[index]` that follows the first (`side` 0) or the
    /// second (1) axis after the batch, or -1.
    int64_t findMatrixAxis(unsigned index, int64_t side);
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

#endif // HETERO_ATTENTION_OPS_TD
