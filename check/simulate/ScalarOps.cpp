// The ops of arith, math and vector that touch only registers. Functions come
// from the C library, in f64.

#include "check/simulate/Code.h"

#include "check/reference/Functions.h"
#include "compiler/source/ElementTypes.h"
#include "passes/legalize/Activations.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;

namespace hetero::simulate {
namespace {

/// An op's operands at one lane, as the first one's format reads them.
struct Operands {
  int64_t signedX() const { return format.toSigned(x); }
  int64_t signedY() const { return format.toSigned(y); }
  double realX() const { return format.decode(x); }
  double realY() const { return format.decode(y); }
  double realZ() const { return format.decode(z); }
  /// What would trap divides by 1, as docs/numerics.md promises.
  Word divisor() const { return y ? y : 1; }
  int64_t signedDivisor() const {
    bool overflows = signedY() == -1 && signedX() == llvm::minIntN(format.bits);
    return y == 0 || overflows ? 1 : signedY();
  }
  bool shiftsAllOut() const { return y >= static_cast<Word>(format.bits); }
  APInt wholeX() const { return {static_cast<unsigned>(format.bits), x}; }
  APInt wholeY() const { return {static_cast<unsigned>(format.bits), y}; }

  const NumberFormat &format;
  Word x, y, z;
};

using IntegerFunction = Word (*)(const Operands &);
using RealFunction = double (*)(const Operands &);

#define INTEGER(name, value)                                                   \
  {name, [](const Operands &o) -> Word { return value; }}
#define REAL(name, value)                                                      \
  {name, [](const Operands &o) -> double { return value; }}
#define LIBRARY(name) REAL("math." #name, std::name(o.realX()))
/// In f64, the C library's own error in these exceeds what Hetero promises.
#define LONG(name)                                                             \
  REAL("math." #name, std::name(static_cast<long double>(o.realX())))

constexpr auto kIntegerFunctions =
    std::to_array<std::pair<StringLiteral, IntegerFunction>>({
        INTEGER("arith.addi", o.x + o.y),
        INTEGER("arith.subi", o.x - o.y),
        INTEGER("arith.muli", (o.x * o.y)),
        INTEGER("arith.andi", (o.x & o.y)),
        INTEGER("arith.ori", o.x | o.y),
        INTEGER("arith.xori", o.x ^ o.y),
        INTEGER("arith.shli", o.shiftsAllOut() ? 0 : o.x << o.y),
        INTEGER("arith.shrui", o.shiftsAllOut() ? 0 : o.x >> o.y),
        INTEGER("arith.shrsi", o.signedX() >> std::min<Word>(o.y, 63)),
        INTEGER("arith.divui", o.x / o.divisor()),
        INTEGER("arith.remui", o.x % o.divisor()),
        INTEGER("arith.divsi", o.signedX() / o.signedDivisor()),
        INTEGER("arith.remsi", o.signedX() % o.signedDivisor()),
        INTEGER("arith.ceildivui", llvm::divideCeil(o.x, o.divisor())),
        INTEGER("arith.ceildivsi",
                llvm::divideCeilSigned(o.signedX(), o.signedDivisor())),
        INTEGER("arith.floordivsi",
                llvm::divideFloorSigned(o.signedX(), o.signedDivisor())),
        INTEGER("arith.minui", std::min(o.x, o.y)),
        INTEGER("arith.maxui", std::max(o.x, o.y)),
        INTEGER("arith.minsi", std::min(o.signedX(), o.signedY())),
        INTEGER("arith.maxsi", std::max(o.signedX(), o.signedY())),
        INTEGER("arith.select", o.x ? o.y : o.z),
        INTEGER("arith.bitcast", o.x),
        INTEGER("math.absi", o.signedX() < 0 ? -o.x : o.x),
        INTEGER("math.ctpop", std::popcount(o.x)),
        INTEGER("math.ctlz", o.format.bits - std::bit_width(o.x)),
        INTEGER("math.cttz", std::min(std::countr_zero(o.x), o.format.bits)),
        INTEGER("math.isnan", std::isnan(o.realX())),
        INTEGER("math.isinf", std::isinf(o.realX())),
        INTEGER("math.isfinite", std::isfinite(o.realX())),
    });

/// IEEE 754's `maximum`: a NaN wins, and 0 is greater than -0.
double maximum(double x, double y) {
  if (x == y)
    return std::signbit(x) ? y : x;
  return std::isnan(x) || x > y ? x : y;
}

/// In the operands' own type, since going through f64 would round an f32 twice.
double multiplyAdd(const Operands &o) {
  if (o.format.bits == 64)
    return std::fma(o.realX(), o.realY(), o.realZ());
  return std::fmaf(o.realX(), o.realY(), o.realZ());
}

constexpr auto kRealFunctions =
    std::to_array<std::pair<StringLiteral, RealFunction>>({
        REAL("arith.addf", o.realX() + o.realY()),
        REAL("arith.subf", o.realX() - o.realY()),
        REAL("arith.mulf", o.realX() * o.realY()),
        REAL("arith.divf", o.realX() / o.realY()),
        REAL("arith.negf", -o.realX()),
        REAL("arith.maximumf", maximum(o.realX(), o.realY())),
        REAL("arith.minimumf", -maximum(-o.realX(), -o.realY())),
        REAL("arith.maxnumf", std::fmax(o.realX(), o.realY())),
        REAL("arith.minnumf", std::fmin(o.realX(), o.realY())),
        REAL("math.fma", multiplyAdd(o)),
        REAL("vector.fma", multiplyAdd(o)),
        REAL("math.clampf",
             -maximum(-maximum(o.realX(), o.realY()), -o.realZ())),
        REAL("math.absf", std::fabs(o.realX())),
        REAL("math.roundeven", std::nearbyint(o.realX())),
        REAL("math.rsqrt", 1 / std::sqrt(o.realX())),
        REAL("math.copysign", std::copysign(o.realX(), o.realY())),
        REAL("math.powf", std::pow(o.realX(), o.realY())),
        REAL("math.atan2", std::atan2(o.realX(), o.realY())),
        // clang-format off
    LIBRARY(floor), LIBRARY(ceil), LIBRARY(trunc), LIBRARY(round),
    LIBRARY(sqrt), LONG(cbrt), LIBRARY(erf), LIBRARY(erfc),
    LIBRARY(exp), LIBRARY(exp2), LIBRARY(expm1),
    LIBRARY(log), LIBRARY(log2), LONG(log10), LIBRARY(log1p),
    LONG(sin), LONG(cos), LONG(tan),
    LIBRARY(asin), LIBRARY(acos), LIBRARY(atan),
    LONG(sinh), LONG(cosh), LIBRARY(tanh),
    LONG(asinh), LONG(acosh), LONG(atanh),
        // clang-format on
    });

#undef LONG
#undef LIBRARY
#undef REAL
#undef INTEGER

/// Emits `function` of `operands` for each lane of `result`.
template <typename Function>
void emitLanes(Translator &t, ValueRange operands, Value result,
               Function function) {
  // A missing operand repeats the last, and a scalar serves all lanes.
  std::array<RegisterNumber, 3> from;
  std::array<size_t, 3> step;
  for (size_t i = 0; i < from.size(); ++i) {
    Value operand = operands[std::min(i, operands.size() - 1)];
    from[i] = t(operand);
    step[i] = lanesOf(operand.getType()) > 1;
  }
  t.emit([=, to = t(result), lanes = lanesOf(result.getType()),
          in = NumberFormat::of(operands[0].getType()),
          out = NumberFormat::of(result.getType())](Thread &thread) {
    for (size_t i = 0; i < lanes; ++i)
      thread[to + i] = function(Operands{in, thread[from[0] + i * step[0]],
                                         thread[from[1] + i * step[1]],
                                         thread[from[2] + i * step[2]]},
                                out);
  });
}

template <typename Function>
void emitLanes(Translator &t, Operation *op, Function function) {
  emitLanes(t, op->getOperands(), op->getResult(0), function);
}

void emitInteger(Translator &t, ValueRange operands, Value result,
                 IntegerFunction function) {
  emitLanes(t, operands, result,
            [function](const Operands &o, const NumberFormat &out) {
              return out.wrap(function(o));
            });
}

void emitReal(Translator &t, ValueRange operands, Value result,
              RealFunction function) {
  emitLanes(t, operands, result,
            [function](const Operands &o, const NumberFormat &out) {
              return out.encode(function(o));
            });
}

ElementType elementOf(Value value) {
  return compiler::toElementType(getElementTypeOrSelf(value));
}

RealFunction functionOf(passes::ActivationMatch::Kind kind) {
  if (kind == passes::ActivationMatch::Kind::Silu)
    return [](const Operands &o) { return reference::silu(o.realX()); };
  if (kind == passes::ActivationMatch::Kind::Gelu)
    return [](const Operands &o) { return reference::gelu(o.realX()); };
  return [](const Operands &o) { return reference::geluErf(o.realX()); };
}

struct ScalarOps {
  /// Lane `i` of the op's result is the register `source(i)`.
  void gather(Value result, function_ref<RegisterNumber(size_t)> source) {
    t.emit([from = llvm::map_to_vector(llvm::seq(lanesOf(result.getType())),
                                       source),
            to = t(result)](Thread &thread) {
      for (size_t i = 0; i < from.size(); ++i)
        thread[to + i] = thread[from[i]];
    });
  }

  void translate(arith::ConstantOp op) {
    NumberFormat::of(op.getType());
    auto bitsOf = [](Attribute number) {
      auto real = dyn_cast<FloatAttr>(number);
      return (real ? real.getValue().bitcastToAPInt()
                   : cast<IntegerAttr>(number).getValue())
          .getZExtValue();
    };
    size_t lanes = lanesOf(op.getType());
    std::vector<Word> words;
    if (isa<FloatAttr, IntegerAttr>(op.getValue()))
      words = {bitsOf(op.getValue())};
    else if (auto splat = dyn_cast<SplatElementsAttr>(op.getValue()))
      words.assign(lanes, bitsOf(splat.getSplatValue<Attribute>()));
    else if (auto dense = dyn_cast<DenseElementsAttr>(op.getValue()))
      llvm::transform(dense.getValues<Attribute>(), std::back_inserter(words),
                      bitsOf);
    else
      throw Fault("is not a dense constant");
    t.emit([words, to = t(op.getResult())](Thread &thread) {
      llvm::copy(words, &thread[to]);
    });
  }

  /// All ones, which in a float is a NaN.
  void translate(ub::PoisonOp op) {
    auto fragment = dyn_cast<tile::FragmentType>(op.getType());
    NumberFormat format =
        NumberFormat::of(fragment ? fragment.getElementType() : op.getType());
    t.emit([ones = format.wrap(~Word{0}), lanes = lanesOf(op.getType()),
            to = t(op.getResult())](Thread &thread) {
      std::fill_n(&thread[to], lanes, ones);
    });
  }

  void translate(arith::CmpIOp op) {
    emitLanes(t, op,
              [predicate = op.getPredicate()](const Operands &o,
                                              const NumberFormat &) -> Word {
                return arith::applyCmpPredicate(predicate, o.wholeX(),
                                                o.wholeY());
              });
  }

  void translate(arith::CmpFOp op) {
    emitLanes(t, op,
              [predicate = op.getPredicate()](const Operands &o,
                                              const NumberFormat &) -> Word {
                return arith::applyCmpPredicate(predicate, APFloat(o.realX()),
                                                APFloat(o.realY()));
              });
  }

  void translate(math::FPowIOp op) {
    emitLanes(t, op,
              [exponent = NumberFormat::of(op.getRhs().getType())](
                  const Operands &o, const NumberFormat &out) {
                return out.encode(
                    reference::integerPower(o.realX(), exponent.toSigned(o.y)));
              });
  }

  void translate(arith::TruncFOp op) {
    auto mode =
        op.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even);
    emitLanes(t, op,
              [mode = reference::roundingNamed(stringifyEnum(mode)),
               type = elementOf(op.getResult())](const Operands &o,
                                                 const NumberFormat &out) {
                return out.encode(reference::roundTo(type, o.realX(), mode));
              });
  }

  void translate(math::IsNormalOp op) {
    double least = reference::minNormalOf(elementOf(op.getOperand()));
    emitLanes(t, op, [least](const Operands &o, const NumberFormat &) -> Word {
      return std::isfinite(o.realX()) && std::fabs(o.realX()) >= least;
    });
  }

  void translate(math::SincosOp op) {
    emitReal(t, op->getOperands(), op.getSin(), [](const Operands &o) {
      return static_cast<double>(sinl(o.realX()));
    });
    emitReal(t, op->getOperands(), op.getCos(), [](const Operands &o) {
      return static_cast<double>(cosl(o.realX()));
    });
  }

  void translate(arith::AddUIExtendedOp op) {
    emitInteger(t, op->getOperands(), op.getSum(),
                [](const Operands &o) { return o.x + o.y; });
    emitInteger(t, op->getOperands(), op.getOverflow(),
                [](const Operands &o) -> Word {
                  return o.format.wrap(o.x + o.y) < o.x;
                });
  }

  void translateProduct(Operation *op, IntegerFunction high) {
    emitInteger(t, op->getOperands(), op->getResult(0),
                [](const Operands &o) { return o.x * o.y; });
    emitInteger(t, op->getOperands(), op->getResult(1), high);
  }
  void translate(arith::MulSIExtendedOp op) {
    translateProduct(op, [](const Operands &o) {
      return llvm::APIntOps::mulhs(o.wholeX(), o.wholeY()).getZExtValue();
    });
  }
  void translate(arith::MulUIExtendedOp op) {
    translateProduct(op, [](const Operands &o) {
      return llvm::APIntOps::mulhu(o.wholeX(), o.wholeY()).getZExtValue();
    });
  }

  void translate(vector::FromElementsOp op) {
    t.move(op.getElements(), op.getResult());
  }
  void translate(vector::ToElementsOp op) {
    t.move(op.getSource(), op.getResults());
  }

  void translate(vector::BroadcastOp op) {
    auto source = dyn_cast<VectorType>(op.getSourceType());
    size_t lanes = lanesOf(op.getSourceType());
    if (lanes > 1 && source.getShape() !=
                         op.getType().getShape().take_back(source.getRank()))
      throw Fault("stretches an axis, which is not simulated");
    gather(op, [&](size_t i) { return t(op.getSource()) + i % lanes; });
  }

  void translate(vector::ExtractOp op) {
    ArrayRef<int64_t> position = op.getStaticPosition();
    if (position.size() != 1 || position[0] < 0)
      throw Fault("is simulated only with one constant position");
    size_t first = position[0] * lanesOf(op.getType());
    gather(op, [&](size_t i) { return t(op.getSource()) + first + i; });
  }

  /// The first lane has the lowest bits.
  void translate(vector::BitCastOp op) {
    t.emit([from = t(op.getSource()), to = t(op.getResult()),
            lanes = lanesOf(op.getType()),
            source = NumberFormat::of(op.getSourceVectorType()),
            result = NumberFormat::of(op.getType())](Thread &thread) {
      size_t piece = std::min(source.bits, result.bits);
      std::fill_n(&thread[to], lanes, 0);
      for (size_t bit = 0; bit < lanes * result.bits; bit += piece)
        thread[to + bit / result.bits] |=
            result.wrap(thread[from + bit / source.bits] >> bit % source.bits)
            << bit % result.bits;
    });
  }

  void translate(vector::ShuffleOp op) {
    if (op.getV1VectorType().getRank() != 1)
      throw Fault("is simulated only at rank 1");
    size_t lanes = lanesOf(op.getV1VectorType());
    gather(op, [&](size_t i) {
      size_t lane = std::max<int64_t>(op.getMask()[i], 0);
      return lane < lanes ? t(op.getV1()) + lane : t(op.getV2()) + lane - lanes;
    });
  }

  Translator &t;
};

bool translateCast(Translator &t, Operation *op) {
  using namespace arith;
  bool isUnsigned = isa<ExtUIOp, IndexCastUIOp, UIToFPOp, FPToUIOp>(op);
  if (!isUnsigned &&
      !isa<ExtSIOp, TruncIOp, IndexCastOp, SIToFPOp, FPToSIOp, ExtFOp>(op))
    return false;
  emitLanes(t, op, [=](const Operands &o, const NumberFormat &out) {
    return convert(o.x, o.format, out, isUnsigned);
  });
  return true;
}

} // namespace

bool translateScalarOp(Translator &translator, Operation *op) {
  if (auto activation = passes::ActivationMatch::endingWith(op)) {
    emitReal(translator, activation->x, op->getResult(0),
             functionOf(activation->kind));
    return true;
  }
  StringRef name = op->getName().getStringRef();
  for (auto [known, function] : kIntegerFunctions)
    if (name == known) {
      emitInteger(translator, op->getOperands(), op->getResult(0), function);
      return true;
    }
  for (auto [known, function] : kRealFunctions)
    if (name == known) {
      emitReal(translator, op->getOperands(), op->getResult(0), function);
      return true;
    }
  return translateCast(translator, op) ||
         dispatch<arith::ConstantOp, ub::PoisonOp, arith::CmpIOp, arith::CmpFOp,
                  arith::TruncFOp, arith::AddUIExtendedOp,
                  arith::MulSIExtendedOp, arith::MulUIExtendedOp, math::FPowIOp,
                  math::IsNormalOp, math::SincosOp, vector::FromElementsOp,
                  vector::ToElementsOp, vector::BroadcastOp, vector::ExtractOp,
                  vector::BitCastOp, vector::ShuffleOp>(op,
                                                        ScalarOps{translator});
}

} // namespace hetero::simulate
