// Every cast that involves a narrow float goes through f32, which holds each
// narrow value exactly. So there are only two to expand: from a narrow float to
// f32, and back.

#include "dialects/hetero/HeteroAttrs.h"
#include "passes/legalize/NarrowCasts.h"
#include "passes/legalize/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_EXPANDNARROWFLOATS
#include "passes/legalize/Passes.h.inc"

namespace {

/// Whether LLVM turns `arith.extf` and `arith.truncf` into one instruction.
bool hasNativeCast(const ir::Target &target, Type type) {
  return target.kind == ir::Target::Kind::Nvidia &&
         (type.isF16() || (type.isBF16() && target.chip >= 80));
}

/// A host with 32-byte vectors has F16C, whose `vcvtph2ps` extends f16.
bool hasNativeExtension(const ir::Target &target, Type type) {
  return hasNativeCast(target, type) ||
         (target.kind == ir::Target::Kind::Host && target.simdBytes >= 32 &&
          type.isF16());
}

/// NVIDIA's GPUs subtract and multiply two 16-bit floats at once.
bool hasPairInstruction(const ir::Target &target, Operation *op) {
  if (!isa<arith::SubFOp, arith::MulFOp>(op))
    return false;
  auto pair = dyn_cast<VectorType>(op->getResult(0).getType());
  return pair && pair.getNumElements() == 2 &&
         hasNativeCast(target, pair.getElementType());
}

/// From sm_89 on, `cvt` takes pairs of fp8. It always saturates, so it cannot
/// produce an e5m2, which overflows to infinity.
bool hasFp8Pairs(const ir::Target &target, const Number &x) {
  return target.kind == ir::Target::Kind::Nvidia && target.chip >= 89 &&
         !isa<VectorType>(x.value().getType());
}

Number extend(const Number &x, const ir::Target &target) {
  Emitter &builder = x.builder();
  if (hasNativeExtension(target, x.element()))
    return x.to<arith::ExtFOp>(builder.getF32Type());
  if (x.width() != 8 || !hasFp8Pairs(target, x))
    return decodeNarrow(x);
  Number pair = callIntrinsic(
      isa<Float8E5M2Type>(x.element()) ? "llvm.nvvm.e5m2x2.to.f16x2.rn"
                                       : "llvm.nvvm.e4m3x2.to.f16x2.rn",
      VectorType::get(2, builder.getF16Type()),
      x.bits().to<arith::ExtUIOp>(builder.getI16Type()));
  return Number(builder, vector::ExtractOp::create(builder, pair.value(), 0))
      .to<arith::ExtFOp>(builder.getF32Type());
}

Number truncate(const Number &x, FloatType type, const ir::Target &target) {
  if (hasNativeCast(target, type))
    return x.to<arith::TruncFOp>(type);
  if (!isa<Float8E4M3FNType>(type) || !hasFp8Pairs(target, x))
    return encodeNarrow(x, type);
  return callIntrinsic("llvm.nvvm.ff.to.e4m3x2.rn", x.builder().getI16Type(),
                       {x, x})
      .to<arith::TruncIOp>(x.builder().getI8Type())
      .as(type);
}

/// The operand of `cast`, as an f32 that gives the cast the same result.
Number operandInF32(Operation *cast, const Number &x,
                    const ir::Target &target) {
  if (isNarrowFloat(x.element()))
    return extend(x, target);
  if (x.element().isInteger())
    return roundIntegerToOdd(x, isa<arith::SIToFPOp>(cast));
  return x.element().isF32() ? x : roundDoubleToOdd(x);
}

void expandCast(Emitter &emitter, Operation *op, const ir::Target &target) {
  Number x(emitter, op->getOperand(0));
  auto to = cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  if (!isNarrowFloat(x.element()) && !isNarrowFloat(to))
    return;
  emitter.moveTo(op);
  Number wide = operandInF32(op, x, target);
  replace(op, isNarrowFloat(to) ? truncate(wide, to, target)
                                : wide.to<arith::ExtFOp>(to));
}

void expandRoundingMode(Emitter &emitter, arith::TruncFOp op) {
  std::optional<arith::RoundingMode> mode = op.getRoundingmode();
  if (!mode)
    return;
  emitter.moveTo(op);
  auto type = cast<FloatType>(getElementTypeOrSelf(op.getType()));
  replace(op, truncateWithMode({emitter, op.getIn()}, type, *mode));
}

bool isCast(Operation *op) {
  return isa<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::UIToFPOp>(
      op);
}

LogicalResult checkFloatTypes(Operation *op) {
  for (Value value : {op->getOperand(0), Value(op->getResult(0))}) {
    Type element = getElementTypeOrSelf(value);
    if (isa<FloatType>(element) && !isNarrowFloat(element) &&
        !element.isF32() && !element.isF64())
      return emitError(op->getLoc())
             << "kernels cannot compute in " << element
             << "; the floats are f64, f32, f16, bf16, f8E4M3FN and f8E5M2";
  }
  return success();
}

struct ExpandNarrowFloats : impl::ExpandNarrowFloatsBase<ExpandNarrowFloats> {
  void runOnOperation() override {
    Operation *root = getOperation();
    FailureOr<ir::Target> target = ir::findTarget(root);
    if (failed(target))
      return signalPassFailure();

    Emitter emitter(root);
    root->walk([&](Operation *op) {
      if (!hasPairInstruction(*target, op))
        widenToF32(emitter, op);
    });
    auto check = [](Operation *op) {
      return WalkResult(isCast(op) ? checkFloatTypes(op) : success());
    };
    if (root->walk(check).wasInterrupted())
      return signalPassFailure();
    root->walk([&](arith::TruncFOp op) { expandRoundingMode(emitter, op); });
    root->walk([&](Operation *op) {
      if (isCast(op))
        expandCast(emitter, op, *target);
    });
  }
};

} // namespace
} // namespace hetero::passes
