// The ops of arith, math and vector that touch only registers. Functions come
// from the C library, in f64.

#include "codegen/simulate/Code.h"

#include "mlir/Dialect/UB/IR/UBOps.h"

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
  Word shift() const { return y % format.bits; }

  const Format &format;
  Word x, y, z;
};

using IntegerFunction = Word (*)(const Operands &);
using RealFunction = double (*)(const Operands &);

#define INTEGER(name, value)                                                   \
  {name, [](const Operands &o) -> Word { return value; }}
#define REAL(name, value)                                                      \
  {name, [](const Operands &o) -> double { return value; }}
#define LIBRARY(name) REAL("math." #name, std::name(o.realX()))

constexpr auto kIntegerFunctions =
    std::to_array<std::pair<StringLiteral, IntegerFunction>>({
        INTEGER("arith.addi", o.x + o.y),
        INTEGER("arith.subi", o.x - o.y),
        INTEGER("arith.muli", (o.x * o.y)),
        INTEGER("arith.andi", (o.x & o.y)),
        INTEGER("arith.ori", o.x | o.y),
        INTEGER("arith.xori", o.x ^ o.y),
        INTEGER("arith.shli", o.x << o.shift()),
        INTEGER("arith.shrui", o.x >> o.shift()),
        INTEGER("arith.shrsi", o.signedX() >> o.shift()),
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
        REAL("math.fma", std::fma(o.realX(), o.realY(), o.realZ())),
        REAL("vector.fma", std::fma(o.realX(), o.realY(), o.realZ())),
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
    LIBRARY(sqrt), LIBRARY(cbrt), LIBRARY(erf), LIBRARY(erfc),
    LIBRARY(exp), LIBRARY(exp2), LIBRARY(expm1),
    LIBRARY(log), LIBRARY(log2), LIBRARY(log10), LIBRARY(log1p),
    LIBRARY(sin), LIBRARY(cos), LIBRARY(tan),
    LIBRARY(asin), LIBRARY(acos), LIBRARY(atan),
    LIBRARY(sinh), LIBRARY(cosh), LIBRARY(tanh),
    LIBRARY(asinh), LIBRARY(acosh), LIBRARY(atanh),
        // clang-format on
    });

#undef LIBRARY
#undef REAL
#undef INTEGER

/// Emits `function` for each lane of `op`'s result.
template <typename Function>
void emitLanes(Translator &t, Operation *op, Function function) {
  // A missing operand repeats the last, and a scalar serves all lanes.
  std::array<Register, 3> from;
  std::array<size_t, 3> step;
  for (unsigned i = 0; i < from.size(); ++i) {
    Value operand = op->getOperand(std::min(i, op->getNumOperands() - 1));
    from[i] = t(operand);
    step[i] = lanesOf(operand.getType()) > 1;
  }
  Value result = op->getResult(0);
  t.emit([=, to = t(result), lanes = lanesOf(result.getType()),
          in = Format::of(op->getOperand(0).getType()),
          out = Format::of(result.getType())](Thread &thread) {
    for (size_t i = 0; i < lanes; ++i)
      thread[to + i] = function(Operands{in, thread[from[0] + i * step[0]],
                                         thread[from[1] + i * step[1]],
                                         thread[from[2] + i * step[2]]},
                                out);
  });
}

struct ScalarOps {
  /// Lane `i` of the op's result is the register `source(i)`.
  void gather(Value result, function_ref<Register(size_t)> source) {
    t.emit([from = llvm::map_to_vector(llvm::seq(lanesOf(result.getType())),
                                       source),
            to = t(result)](Thread &thread) {
      for (size_t i = 0; i < from.size(); ++i)
        thread[to + i] = thread[from[i]];
    });
  }

  void translate(arith::ConstantOp op) {
    Format::of(op.getType());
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
    Format format =
        Format::of(fragment ? fragment.getElementType() : op.getType());
    t.emit([ones = format.wrap(~Word{0}), lanes = lanesOf(op.getType()),
            to = t(op.getResult())](Thread &thread) {
      std::fill_n(&thread[to], lanes, ones);
    });
  }

  void translate(arith::CmpIOp op) {
    emitLanes(t, op,
              [predicate = op.getPredicate()](const Operands &o,
                                              const Format &) -> Word {
                return arith::applyCmpPredicate(predicate,
                                                APInt(o.format.bits, o.x),
                                                APInt(o.format.bits, o.y));
              });
  }

  void translate(arith::CmpFOp op) {
    emitLanes(t, op,
              [predicate = op.getPredicate()](const Operands &o,
                                              const Format &) -> Word {
                return arith::applyCmpPredicate(predicate, APFloat(o.realX()),
                                                APFloat(o.realY()));
              });
  }

  void translate(math::FPowIOp op) {
    emitLanes(t, op,
              [exponent = Format::of(op.getRhs().getType())](
                  const Operands &o, const Format &out) {
                return out.encode(std::pow(o.realX(), exponent.toSigned(o.y)));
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
  if (!isUnsigned && !isa<ExtSIOp, TruncIOp, IndexCastOp, SIToFPOp, FPToSIOp,
                          ExtFOp, TruncFOp>(op))
    return false;
  emitLanes(t, op, [=](const Operands &o, const Format &out) {
    return convert(o.x, o.format, out, isUnsigned);
  });
  return true;
}

} // namespace

bool translateScalarOp(Translator &translator, Operation *op) {
  StringRef name = op->getName().getStringRef();
  for (auto [known, function] : kIntegerFunctions)
    if (name == known) {
      emitLanes(translator, op,
                [function](const Operands &o, const Format &out) {
                  return out.wrap(function(o));
                });
      return true;
    }
  for (auto [known, function] : kRealFunctions)
    if (name == known) {
      emitLanes(translator, op,
                [function](const Operands &o, const Format &out) {
                  return out.encode(function(o));
                });
      return true;
    }
  return translateCast(translator, op) ||
         dispatch<arith::ConstantOp, ub::PoisonOp, arith::CmpIOp, arith::CmpFOp,
                  math::FPowIOp, vector::FromElementsOp, vector::ToElementsOp,
                  vector::BroadcastOp, vector::ExtractOp, vector::ShuffleOp>(
             op, ScalarOps{translator});
}

} // namespace hetero::simulate
