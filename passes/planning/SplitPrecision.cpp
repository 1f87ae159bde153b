// Splits operands that are too wide for tensor cores into narrow *planes*:
//
//   the i32 0x12345678          becomes the bytes 0x78, 0x56, 0x34, 0x12
//   the f32 1 + 2^-10 + 2^-20   becomes the bf16s 1, 2^-10, 2^-20
//
//  1. A map writes each operand's planes to a temporary, along a new leading
//     axis. The GEMM is marked `planes`, and hetero-tile loops over the pairs.
//  2. An integer is widened to i32, and its bytes are unsigned. The products
//     are then right modulo 2^32, whatever the signs.
//  3. Each bf16 is the nearest to what the planes before it left over. The
//     first is truncated instead where rounding would make it infinite.
//  4. An infinity or a NaN goes to the last plane, with 1 or -1 in the first.

#include "dialects/hetero/Fused.h"
#include "passes/planning/Passes.h"
#include "passes/planning/Rewrites.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_SPLITPRECISIONPASS
#include "passes/planning/Passes.h.inc"

namespace {

/// Byte `plane` of a 32-bit integer, the lowest first.
Value byteOf(Builder &builder, Value x, Int plane) {
  return (Int(builder, x) >> plane * 8).to(builder.getI8Type());
}

/// Part `plane` of an f32, the largest first. Each is the nearest bf16 to what
/// the ones before it left over, so that three hold all 24 bits.
Value partOf(Builder &builder, Value x, Int plane) {
  constexpr int64_t kMagnitude = 0x7FFFFFFF, kInfinity = 0x7F800000;
  constexpr int64_t kRoundsToInfinity = 0x7F7F8000, kOne = 0x3F800000;
  Type f32 = builder.getF32Type(), bf16 = builder.getBF16Type();
  auto round = [&](Value value) -> Value {
    return arith::TruncFOp::create(builder, bf16, value);
  };
  auto subtract = [&](Value value, Value part) -> Value {
    return arith::SubFOp::create(builder, value,
                                 arith::ExtFOp::create(builder, f32, part));
  };
  auto select = [&](Value condition, Value yes, Value no) -> Value {
    return arith::SelectOp::create(builder, condition, yes, no);
  };

  Int bits(
      builder,
      arith::BitcastOp::create(builder, builder.getI32Type(), x).getResult());
  Int magnitude = bits & kMagnitude;
  Int overflows =
      (magnitude - kRoundsToInfinity) < kInfinity - kRoundsToInfinity;
  Value cut = arith::BitcastOp::create(builder, f32, bits >> 16 << 16);
  // Rule 4. An infinity in the first plane would be multiplied by the other
  // operand's later planes, which may be zero, and give NaN. The last plane is
  // multiplied only by the other's first. The 1 or -1 keeps the sign of the
  // product right when the other operand is infinite too.
  Int finite = magnitude < kInfinity;
  Value sign =
      arith::BitcastOp::create(builder, f32, (bits ^ magnitude) + kOne);
  Value high = round(select(finite, select(overflows, cut, x), sign));
  Value rest = select(finite, subtract(x, high), zeroOf(builder, f32));
  Value middle = round(rest);
  Value low = round(select(finite, subtract(rest, middle), x));
  return select(plane.equals(0), high, select(plane.equals(1), middle, low));
}

void split(Operation *op, const ir::Schedule &, const ir::Target &target) {
  SmallVector<ir::GemmOp> products = ir::productsOf(op);
  if (products.front().getPlanes())
    return;
  Problem problem = Problem::of(op);
  for (int64_t side : {0, 1}) {
    const Matrix &operand = side == 0 ? problem.a : problem.b;
    replaceOperands(
        op, side, problem.planesOf(operand), problem.numPlanes(), target,
        [&](Builder &builder, Value element) {
          Int plane =
              Int(builder,
                  ir::IndexOp::create(builder, builder.getIndexType(), 0)
                      .getResult())
                  .to(builder.getI32Type());
          Value x =
              ir::convertScalar(builder, builder.getLoc(), element,
                                problem.accumulatorType, operand.isUnsigned);
          return problem.accumulatorType.isInteger()
                     ? byteOf(builder, x, plane)
                     : partOf(builder, x, plane);
        });
  }
  for (ir::GemmOp gemm : products) {
    gemm.setPlanes(true);
    gemm.setPrecision(ir::Precision::Exact);
  }
}

struct SplitPrecisionPass : impl::SplitPrecisionPassBase<SplitPrecisionPass> {
  void runOnOperation() override {
    if (failed(
            rewriteGemms(getOperation(), &ir::Schedule::splitPrecision, split)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
