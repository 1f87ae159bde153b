// The pass goes over the IR several times. It refuses what is not on the list
// of scalar ops, widens narrow floats and booleans, makes the integer ops
// total, fuses the activations, and then expands each function that is left.
// None of upstream's expansions is used: most lose their accuracy in part of
// the domain.

#include "dialects/hetero/HeteroAttrs.h"
#include "dialects/hetero/ScalarOps.h"
#include "passes/legalize/Elementary.h"
#include "passes/legalize/Integers.h"
#include "passes/legalize/NarrowCasts.h"
#include "passes/legalize/Passes.h"
#include "passes/legalize/Trigonometry.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <limits>

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_EXPANDMATH
#include "passes/legalize/Passes.h.inc"

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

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

LogicalResult refuse(Operation *op) {
  return emitError(op->getLoc())
         << "kernels cannot compute '" << op->getName() << "' in "
         << getElementTypeOrSelf(op->getOperand(0))
         << "; docs/numerics.md lists what they can";
}

LogicalResult checkListed(Operation *op) {
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) ||
      ir::findScalarOp(op->getName().getStringRef()))
    return success();
  return refuse(op);
}

/// Replaces a formula that ends with `op`, and erases what only it needed.
/// Constants stay, since the emitter may remember them.
void replaceFormula(Operation *op, const Number &result) {
  op->getResult(0).replaceAllUsesWith(result.value());
  llvm::SetVector<Operation *> candidates;
  candidates.insert(op);
  while (!candidates.empty()) {
    Operation *next = candidates.pop_back_val();
    if (!next->use_empty() || isa<arith::ConstantOp>(next))
      continue;
    for (Value operand : next->getOperands())
      if (Operation *source = operand.getDefiningOp())
        candidates.insert(source);
    next->erase();
  }
}

class Expander {
public:
  Expander(Operation *root, const ir::Target &target)
      : root(root), nvidia(target.kind == ir::Target::Kind::Nvidia),
        emitter(root), functions(nvidia) {}

  LogicalResult run() {
    if (failed(tryEach(checkListed)))
      return failure();
    root->walk([&](Operation *op) {
      widenFloats(op);
      widenBooleans(emitter, op);
    });
    root->walk([&](Operation *op) { expandIntegerOp(emitter, op); });
    root->walk([&](Operation *op) { fuseActivation(op); });
    root->walk([&](Operation *op) { fuseGate(op); });
    return tryEach([&](Operation *op) { return expand(op); });
  }

private:
  LogicalResult tryEach(function_ref<LogicalResult(Operation *)> step) {
    return failure(
        root->walk([&](Operation *op) { return WalkResult(step(op)); })
            .wasInterrupted());
  }

  Number operand(Operation *op, unsigned index) {
    return {emitter, op->getOperand(index)};
  }

  /// Whether a number is normal depends on its type, so that op stays narrow.
  void widenFloats(Operation *op) {
    if ((isMath(op) && !isa<math::IsNormalOp>(op)) ||
        isa<arith::FPToSIOp, arith::FPToUIOp, arith::MaximumFOp,
            arith::MinimumFOp>(op))
      widenToF32(emitter, op);
  }

  void fuseActivation(Operation *op) {
    std::optional<ActivationMatch> activation = ActivationMatch::endingWith(op);
    if (!activation)
      return;
    emitter.moveTo(op);
    replaceFormula(
        op, functions.activate(activation->kind, {emitter, activation->x}));
  }

  /// Sigmoids and other spellings of GELU sit in a GEMM's epilogue too, where
  /// every instruction counts. On NVIDIA's GPUs an IEEE division alone costs
  /// more than all of a sigmoid does this way, and branches to a slow path.
  void fuseGate(Operation *op) {
    if (!isa<arith::AddFOp, arith::DivFOp>(op) ||
        !functions.usesHardware(op->getResult(0).getType()))
      return;
    bool divides = isa<arith::DivFOp>(op);
    Value argument = divides ? matchOnePlus<math::ExpOp>(op->getOperand(1))
                             : matchOnePlus<math::TanhOp>(op->getResult(0));
    if (!argument)
      return;
    emitter.moveTo(op);
    Number x(emitter, argument);
    replaceFormula(op, divides ? Elementary::logistic(operand(op, 0), x)
                               : Elementary::onePlusTanh(x));
  }

  LogicalResult expand(Operation *op) {
    if (isa<arith::FPToSIOp, arith::FPToUIOp>(op)) {
      saturate(op);
      return success();
    }
    bool isExtremum = isa<arith::MaximumFOp, arith::MinimumFOp>(op);
    if (isExtremum ? nvidia : !isMath(op) || isNative(op))
      return success();

    emitter.moveTo(op);
    Number x = operand(op, 0);
    if (!isa<Float32Type, Float64Type>(x.element()) &&
        !isNarrowFloat(x.element()))
      return refuse(op);
    if (isa<math::SincosOp>(op)) {
      Angle angle(x);
      replace(op, {angle.sin(), angle.cos()});
      return success();
    }
    std::optional<Number> result = expandFunction(op, x);
    if (!result)
      return refuse(op);
    replace(op, *result);
    return success();
  }

  std::optional<Number> expandFunction(Operation *op, const Number &x) {
    Number y(emitter, op->getOperands().back());
    return llvm::TypeSwitch<Operation *, std::optional<Number>>(op)
        .Case([&](math::ExpOp) { return functions.exp(x); })
        .Case([&](math::Exp2Op power) {
          return bitEnumContainsAll(power.getFastmath(),
                                    arith::FastMathFlags::afn)
                     ? functions.quickExp2(x)
                     : Elementary::exp2(x);
        })
        .Case([&](math::ExpM1Op) { return Elementary::expm1(x); })
        .Case([&](math::LogOp) { return Elementary::log(x); })
        .Case([&](math::Log2Op) { return Elementary::log2(x); })
        .Case([&](math::Log10Op) { return Elementary::log10(x); })
        .Case([&](math::Log1pOp) { return Elementary::log1p(x); })
        .Case([&](math::PowFOp) { return Elementary::pow(x, y); })
        .Case([&](math::FPowIOp) {
          return Elementary::powInteger(
              x, y.element().isIndex()
                     ? y.to<arith::IndexCastOp>(emitter.getI64Type())
                     : y);
        })
        .Case([&](math::RsqrtOp) { return x.like(1) / sqrt(x); })
        .Case([&](math::CbrtOp) { return Elementary::cbrt(x); })
        .Case([&](math::SinOp) { return Angle(x).sin(); })
        .Case([&](math::CosOp) { return Angle(x).cos(); })
        .Case([&](math::TanOp) { return Angle(x).tan(); })
        .Case([&](math::AsinOp) { return asin(x); })
        .Case([&](math::AcosOp) { return acos(x); })
        .Case([&](math::AtanOp) { return atan(x); })
        .Case([&](math::Atan2Op) { return atan2(x, y); })
        .Case([&](math::SinhOp) { return Elementary::sinh(x); })
        .Case([&](math::CoshOp) { return Elementary::cosh(x); })
        .Case([&](math::TanhOp) { return functions.tanh(x); })
        .Case([&](math::AsinhOp) { return Elementary::asinh(x); })
        .Case([&](math::AcoshOp) { return Elementary::acosh(x); })
        .Case([&](math::AtanhOp) { return Elementary::atanh(x); })
        .Case([&](math::ErfOp) { return functions.erf(x); })
        .Case([&](math::ErfcOp) { return Elementary::erfc(x); })
        .Case([&](arith::MaximumFOp) { return extremum(x, y, true); })
        .Case([&](arith::MinimumFOp) { return extremum(x, y, false); })
        .Case([&](math::ClampFOp) {
          return extremum(extremum(x, operand(op, 1), true), y, false);
        })
        .Case([&](math::RoundOp) {
          Number whole = x.apply<math::TruncOp>();
          return whole.unless(abs(x - whole) >= 0.5,
                              whole + copysign(x.like(1), x));
        })
        .Case([&](math::IsNaNOp) { return x.isNan(); })
        .Case([&](math::IsInfOp) { return abs(x).equals(kInfinity); })
        .Case([&](math::IsFiniteOp) { return abs(x) < kInfinity; })
        .Case([&](math::IsNormalOp) { return isNormal(x); })
        .Default(std::nullopt);
  }

  static Number isNormal(const Number &x) {
    APInt least =
        APFloat::getSmallestNormalized(x.semantics()).bitcastToAPInt();
    APInt most = APFloat::getLargest(x.semantics()).bitcastToAPInt();
    Number bits = x.bits();
    Number size = bits & bits.like(APInt::getSignedMaxValue(x.width()));
    return (size >= bits.like(least)) & (bits.like(most) >= size);
  }

  /// Out of range, LLVM's cast gives poison and each device something else.
  void saturate(Operation *op) {
    emitter.moveTo(op);
    Number x = operand(op, 0);
    Number result(emitter, op->getResult(0));
    unsigned width = result.width();
    bool isSigned = isa<arith::FPToSIOp>(op);
    // SPIR-V cannot convert to a boolean.
    Type type = width == 1 ? emitter.getI8Type() : result.element();
    Number cast =
        (isSigned ? x.to<arith::FPToSIOp>(type) : x.to<arith::FPToUIOp>(type))
            .to<arith::TruncIOp>(result.element());
    double end = std::ldexp(1.0, static_cast<int>(width - isSigned));
    Number least = cast.like(isSigned ? APInt::getSignedMinValue(width)
                                      : APInt::getMinValue(width));
    Number most = cast.like(isSigned ? APInt::getSignedMaxValue(width)
                                     : APInt::getMaxValue(width));
    replace(op, cast.unless(x < (isSigned ? -end : 0.0), least)
                    .unless(x >= end, most)
                    .unless(x.isNan(), 0));
  }

  /// IEEE 754's `maximum` or `minimum`. Only NVPTX has them: the SPIR-V back
  /// end would select `fmax`, which loses a NaN.
  Number extremum(const Number &a, const Number &b, bool isMaximum) const {
    if (nvidia)
      return isMaximum ? a.apply<arith::MaximumFOp>(b)
                       : a.apply<arith::MinimumFOp>(b);
    // Equal numbers differ at most in the sign of zero.
    Number tie = isMaximum ? a.bits() & b.bits() : a.bits() | b.bits();
    return b.unless((isMaximum ? a > b : a < b) | a.isNan(), a)
        .unless(a.equals(b), tie.as(a.element()));
  }

  Operation *root;
  bool nvidia;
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
