// The pass goes over the IR four times: it widens narrow floats, lets upstream
// expand what this file does not (which may give more `exp` and `log`), fuses
// the activation functions, and then expands or refuses each op that is left.

#include "dialects/hetero/HeteroAttrs.h"
#include "passes/legalize/Elementary.h"
#include "passes/legalize/NarrowCasts.h"
#include "passes/legalize/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <limits>

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_EXPANDMATH
#include "passes/legalize/Passes.h.inc"

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Upstream writes these in terms of other ops, for any float type...
constexpr StringRef kUpstreamExpansions[] = {
    "acosh", "asinh", "atanh", "clampf", "cosh", "sinh", "tan"};
/// ...and has polynomials for these, in f32 only.
constexpr StringRef kUpstreamApproximations[] = {
    "acos", "asin", "atan",  "atan2", "cbrt",
    "cos",  "erfc", "expm1", "log1p", "sin"};

bool isMath(Operation *op) {
  return isa_and_present<math::MathDialect>(op->getDialect());
}

/// Whether every back end has an instruction for the math op.
bool isNative(Operation *op) {
  return isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
             math::CountLeadingZerosOp, math::CountTrailingZerosOp,
             math::CtPopOp, math::FloorOp, math::FmaOp, math::RoundEvenOp,
             math::SqrtOp, math::TruncOp>(op);
}

bool isUpstreamMath(Operation *op) {
  StringRef name = op->getName().stripDialect();
  return isMath(op) && (llvm::is_contained(kUpstreamExpansions, name) ||
                        llvm::is_contained(kUpstreamApproximations, name));
}

void expandUpstream(MLIRContext *context, ArrayRef<Operation *> ops) {
  if (ops.empty())
    return;
  RewritePatternSet patterns(context);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  math::populateExpansionPatterns(patterns, kUpstreamExpansions);
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return name.consume_front("math.") &&
           llvm::is_contained(kUpstreamApproximations, name);
  });
  // Whatever it leaves is reported later.
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

/// The `x` of `1 + Function(x)`, if `sum` has that form.
template <typename Function>
Value matchOnePlus(Value sum) {
  auto add = sum.getDefiningOp<arith::AddFOp>();
  for (unsigned side = 0; add && side < 2; ++side)
    if (auto function = add->getOperand(side).getDefiningOp<Function>();
        function && matchPattern(add->getOperand(1 - side), m_OneFloat()))
      return function.getOperand();
  return nullptr;
}

/// Erases what computed `value`, up to `depth` ops back, as far as it is dead.
void eraseIfDead(Value value, int depth) {
  Operation *op = value.getDefiningOp();
  if (depth == 0 || !op || !op->use_empty() || isa<arith::ConstantOp>(op))
    return;
  SmallVector<Value> operands(op->getOperands());
  op->erase();
  for (Value operand : operands)
    eraseIfDead(operand, depth - 1);
}

class Expander {
public:
  Expander(Operation *root, const ir::Target &target)
      : root(root), target(target), emitter(root),
        functions(target.kind == ir::Target::Kind::Nvidia) {}

  LogicalResult run() {
    SmallVector<Operation *> upstream;
    root->walk([&](Operation *op) {
      if (isMath(op) || isa<arith::FPToSIOp, arith::FPToUIOp, arith::MaximumFOp,
                            arith::MinimumFOp>(op))
        widenToF32(emitter, op);
      guardDivision(op);
      if (isUpstreamMath(op) ||
          isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
        upstream.push_back(op);
    });
    expandUpstream(root->getContext(), upstream);
    // Upstream's driver may have erased constants that the emitter remembers.
    emitter = Emitter(root);
    root->walk([&](Operation *op) { fuseActivation(op); });
    return failure(
        root->walk([&](Operation *op) { return WalkResult(expand(op)); })
            .wasInterrupted());
  }

private:
  Number operand(Operation *op, unsigned index) {
    return {emitter, op->getOperand(index)};
  }

  /// Divides by 1 where the division would be undefined: by zero, and of the
  /// most negative number by -1.
  void guardDivision(Operation *op) {
    bool isSigned = isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
                        arith::FloorDivSIOp>(op);
    if (!isSigned &&
        !isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op))
      return;
    APInt known;
    if (matchPattern(op->getOperand(1), m_ConstantInt(&known)) &&
        known.isStrictlyPositive())
      return;
    emitter.moveTo(op);
    Number a = operand(op, 0);
    Number b = operand(op, 1);
    Number undefined = b.equals(0);
    if (isSigned)
      undefined =
          undefined | (b.equals(-1) &
                       a.equals(a.like(APInt::getSignedMinValue(a.width()))));
    op->setOperand(1, b.unless(undefined, 1).value());
  }

  /// SiLU and GELU sit in a GEMM's epilogue, where every instruction counts.
  /// An IEEE division alone costs more than all of SiLU does this way, and has
  /// a branch to a slow path.
  void fuseActivation(Operation *op) {
    if (!isa<arith::AddFOp, arith::DivFOp>(op) ||
        !functions.usesHardware(op->getResult(0).getType()))
      return;
    Value result = op->getResult(0);
    bool divides = isa<arith::DivFOp>(op);
    Value sum = divides ? op->getOperand(1) : result;
    Value argument = divides ? matchOnePlus<math::ExpOp>(sum)
                             : matchOnePlus<math::TanhOp>(sum);
    if (!argument)
      return;
    emitter.moveTo(op);
    Number x(emitter, argument);
    Number fused = divides ? Elementary::logistic(operand(op, 0), x)
                           : Elementary::onePlusTanh(x);
    result.replaceAllUsesWith(fused.value());
    eraseIfDead(result, divides ? 3 : 2);
  }

  LogicalResult expand(Operation *op) {
    if (auto add = dyn_cast<arith::AddUIExtendedOp>(op)) {
      expandCarry(add);
      return success();
    }
    if (isa<arith::FPToSIOp, arith::FPToUIOp>(op)) {
      saturate(op);
      return success();
    }
    // The SPIR-V back end would select `fmax`, which loses a NaN.
    if (isa<arith::MaximumFOp, arith::MinimumFOp>(op) &&
        target.kind != ir::Target::Kind::Nvidia) {
      expandExtremum(op);
      return success();
    }
    if (!isa<arith::RemFOp>(op) && (!isMath(op) || isNative(op)))
      return success();

    emitter.moveTo(op);
    Number x = operand(op, 0);
    std::optional<Number> result;
    if (x.element().isF32() || x.element().isF64())
      result = expandFunction(op, x);
    if (!result)
      return emitError(op->getLoc())
             << "kernels cannot compute '" << op->getName() << "' in "
             << x.element() << "; docs/numerics.md lists what they can";
    replace(op, *result);
    return success();
  }

  std::optional<Number> expandFunction(Operation *op, const Number &x) {
    return llvm::TypeSwitch<Operation *, std::optional<Number>>(op)
        .Case([&](math::ErfOp) { return functions.erf(x); })
        .Case([&](math::ExpOp) { return functions.exp(x); })
        .Case([&](math::Exp2Op) { return Elementary::exp2(x); })
        .Case([&](math::LogOp) { return Elementary::log(x); })
        .Case([&](math::Log2Op) { return Elementary::log2(x); })
        .Case([&](math::Log10Op) { return Elementary::log10(x); })
        .Case([&](math::PowFOp) { return Elementary::pow(x, operand(op, 1)); })
        .Case([&](math::FPowIOp) {
          // As a float, a large exponent may no longer be odd.
          Number n = operand(op, 1);
          Number size =
              Elementary::pow(abs(x), n.to<arith::SIToFPOp>(x.element()));
          return size.unless((n & 1).differs(0), copysign(size, x));
        })
        .Case([&](math::TanhOp) { return functions.tanh(x); })
        .Case(
            [&](math::RsqrtOp) { return x.like(1) / x.apply<math::SqrtOp>(); })
        .Case([&](math::RoundOp) {
          Number whole = x.apply<math::TruncOp>();
          return whole.unless(abs(x - whole) >= 0.5,
                              whole + copysign(x.like(1), x));
        })
        .Case([&](math::IsNaNOp) { return x.isNan(); })
        .Case([&](math::IsInfOp) { return abs(x).equals(kInfinity); })
        .Case([&](math::IsFiniteOp) { return abs(x) < kInfinity; })
        .Default(std::nullopt);
  }

  /// Out of range, LLVM's cast gives poison and each device something else.
  void saturate(Operation *op) {
    emitter.moveTo(op);
    Number x = operand(op, 0);
    Number cast(emitter, emitter.clone(*op)->getResult(0));
    unsigned width = cast.width();
    bool isSigned = isa<arith::FPToSIOp>(op);
    double end = std::ldexp(1.0, static_cast<int>(width - isSigned));
    Number least = cast.like(isSigned ? APInt::getSignedMinValue(width)
                                      : APInt::getMinValue(width));
    Number most = cast.like(isSigned ? APInt::getSignedMaxValue(width)
                                     : APInt::getMaxValue(width));
    replace(op, cast.unless(x < (isSigned ? -end : 0.0), least)
                    .unless(x >= end, most)
                    .unless(x.isNan(), 0));
  }

  void expandCarry(arith::AddUIExtendedOp add) {
    emitter.moveTo(add);
    Value sum = (operand(add, 0) + operand(add, 1)).value();
    Value carry = arith::CmpIOp::create(emitter, arith::CmpIPredicate::ult, sum,
                                        add.getLhs());
    add->replaceAllUsesWith(ValueRange{sum, carry});
    add.erase();
  }

  void expandExtremum(Operation *op) {
    emitter.moveTo(op);
    Number a = operand(op, 0);
    Number b = operand(op, 1);
    bool isMaximum = isa<arith::MaximumFOp>(op);
    // Equal numbers differ at most in the sign of zero.
    Number tie = isMaximum ? a.bits() & b.bits() : a.bits() | b.bits();
    replace(op, b.unless((isMaximum ? a > b : a < b) | a.isNan(), a)
                    .unless(a.equals(b), tie.as(a.element())));
  }

  Operation *root;
  ir::Target target;
  Emitter emitter;
  Elementary functions;
};

struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    FailureOr<ir::Target> target = ir::findTarget(getOperation());
    if (failed(target) || failed(Expander(getOperation(), *target).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
