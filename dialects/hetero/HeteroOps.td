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
  }];
  let arguments = (ins
    AnyRankedTensor:$a, AnyRankedTensor:$b,
    Optional<AnyType>:$alpha, Optional<AnyType>:$beta,
    Optional<AnyRankedTensor>:$c,
    Variadic<AnyType>:$inputs,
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
    /// f32, f64 or i32: the type of the sums, of alpha and beta, and of the
    /// epilogue's first argument.
    ::mlir::Type getSumType();
    /// What each axis of A, of B and of the result stands for.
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

def Hetero_IndexOp : Hetero_Op<"index", [Pure]> {
  let summary = "The position of the current element along one axis";
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$axis attr-dict";
  let hasVerifier = 1;
}

def Hetero_YieldOp : Hetero_Op<"yield",
    [Pure, Terminator, ParentOneOf<["GemmOp", "MapOp"]>]> {
  let summary = "Gives the element that a map or an epilogue computed";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

#endif // HETERO_OPS_TD
